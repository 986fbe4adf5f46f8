//! Numbers as people read them.

/// `value` to `digits` significant digits, or to its units if it has more; very large and small ones get an exponent.
pub fn significant(value: f64, digits: usize) -> String {
    to_precision_of(value, value, digits)
}

/// `value` with as many decimals as show `digits` significant digits of `scale`, so that a row of figures agrees.
pub fn to_precision_of(value: f64, scale: f64, digits: usize) -> String {
    if !value.is_finite() {
        return if value.is_nan() {
            "-"
        } else if value > 0.0 {
            "Inf"
        } else {
            "-Inf"
        }
        .into();
    }
    let magnitude = |x: f64| if x.is_normal() { x.abs().log10().floor() as i32 } else { 0 };
    let decimals = digits as i32 - 1 - magnitude(scale);
    if value == 0.0 {
        "0".into()
    } else if value.abs() >= 1e9 || (decimals > 6 && value.abs() < 1e-3) {
        format!("{value:.*e}", (magnitude(value) + decimals).clamp(1, 8) as usize)
    } else {
        format!("{value:.*}", decimals.clamp(0, 9) as usize)
    }
}

/// `value` with a fixed number of decimals.
pub fn fixed(value: f64, decimals: usize) -> String {
    if value.abs() < 1e9 { format!("{value:.decimals$}") } else { significant(value, 3) }
}

/// `12345` as `12,345`.
pub fn count(count: usize) -> String {
    if count < 1000 { count.to_string() } else { format!("{},{:03}", self::count(count / 1000), count % 1000) }
}

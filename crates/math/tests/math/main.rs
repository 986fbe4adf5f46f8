mod dense;
mod lanes;
mod special;

/// Asserts a relative error within `tolerance`, where sizes below `floor` count as `floor`.
#[track_caller]
fn assert_close(got: f64, want: f64, tolerance: f64, floor: f64, context: impl std::fmt::Debug) {
    let is_close = want.is_finite() && (got - want).abs() <= tolerance * want.abs().max(floor);
    assert!(is_close || got == want || (got.is_nan() && want.is_nan()), "{context:?}: got {got:e}, want {want:e}");
}

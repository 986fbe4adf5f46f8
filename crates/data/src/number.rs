//! Decimal numbers, read exactly and quickly.

const POWERS_OF_TEN: [f64; 20] =
    [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19];

/// The finite decimal number at the start of `bytes`, and its length.
#[inline]
pub(crate) fn scan(bytes: &[u8]) -> Option<(f64, usize)> {
    let sign = usize::from(matches!(bytes.first()?, b'-' | b'+'));
    let mut mantissa = 0;
    let mut end = take_digits(bytes, sign, &mut mantissa);
    let mut digits = end - sign;
    let mut decimals = 0;
    if bytes.get(end) == Some(&b'.') {
        let after = take_word_of_digits(bytes, end + 1, &mut mantissa);
        decimals = take_digits(bytes, after, &mut mantissa) - end - 1;
        digits += decimals;
        end += 1 + decimals;
    }
    if digits == 0 {
        return None;
    }
    let exponent_end = skip_exponent(bytes, end);
    if exponent_end == end && digits <= 19 && mantissa < 1 << 53 {
        // Both operands are exact, so their quotient is correctly rounded.
        let magnitude = mantissa as f64 / POWERS_OF_TEN[decimals];
        return Some((if bytes[0] == b'-' { -magnitude } else { magnitude }, end));
    }
    let value: f64 = str::from_utf8(&bytes[..exponent_end]).ok()?.parse().ok()?;
    value.is_finite().then_some((value, exponent_end))
}

/// The number that is the whole of `bytes`.
#[inline]
pub(crate) fn parse(bytes: &[u8]) -> Option<f64> {
    scan(bytes).filter(|&(_, length)| length == bytes.len()).map(|(value, _)| value)
}

/// `value` as a count or extent.
pub(crate) fn whole(value: f64) -> Option<usize> {
    (value >= 0.0 && value.fract() == 0.0).then_some(value as usize)
}

#[inline]
fn take_digits(bytes: &[u8], mut at: usize, mantissa: &mut u64) -> usize {
    while let Some(digit @ b'0'..=b'9') = bytes.get(at) {
        *mantissa = mantissa.wrapping_mul(10).wrapping_add(u64::from(digit - b'0'));
        at += 1;
    }
    at
}

/// Takes up to eight digits with no branch on how many there are, which the processor could not predict.
#[inline]
fn take_word_of_digits(bytes: &[u8], at: usize, mantissa: &mut u64) -> usize {
    const EACH: u64 = 0x0101_0101_0101_0101;
    let Some(&word) = bytes.get(at..).and_then(|rest| rest.first_chunk()) else { return at };
    let word = u64::from_le_bytes(word) ^ (EACH * u64::from(b'0'));
    // A byte above 9 has its top bit set, before or after adding 118.
    let count = ((word | word.wrapping_add(EACH * 118)) & (EACH * 128)).trailing_zeros() / 8;
    let digits = word.checked_shl(64 - 8 * count).unwrap_or(0);
    let pairs = (digits * 10 + (digits >> 8)) & 0x00FF_00FF_00FF_00FF;
    let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_FFFF_0000_FFFF;
    let value = (fours & 0xFFFF) * 10_000 + (fours >> 32);
    *mantissa = mantissa.wrapping_mul(POWERS_OF_TEN[count as usize] as u64).wrapping_add(value);
    at + count as usize
}

#[inline]
fn skip_exponent(bytes: &[u8], at: usize) -> usize {
    if !matches!(bytes.get(at), Some(b'e' | b'E')) {
        return at;
    }
    let first = at + 1 + usize::from(matches!(bytes.get(at + 1), Some(b'-' | b'+')));
    let end = take_digits(bytes, first, &mut 0);
    if end > first { end } else { at }
}

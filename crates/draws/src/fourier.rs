//! Autocovariances at every lag, by the fast Fourier transform.

use std::f64::consts::PI;

/// Complex numbers, with the parts apart so that loops over them vectorise.
#[derive(Default)]
struct Complexes {
    re: Vec<f64>,
    im: Vec<f64>,
}

#[derive(Default)]
pub(crate) struct Fourier {
    /// For each power of two `half`, `exp(-i pi k / half)` stands at `half + k`.
    roots: Complexes,
    signal: Complexes,
}

impl Fourier {
    /// Sets `sums[lag]` to the sum of `x[i] * x[i + lag]` within each of the chains of `length` in `centred`.
    pub fn lagged_sums(&mut self, centred: &[f64], length: usize, sums: &mut Vec<f64>) {
        // Padding to twice the length stops the products from wrapping round.
        let size = (2 * length).next_power_of_two();
        for position in self.roots.re.len()..size {
            let half = 1 << position.max(1).ilog2();
            let (sin, cos) = (PI * (position % half) as f64 / half as f64).sin_cos();
            self.roots.re.push(cos);
            self.roots.im.push(-sin);
        }
        let mut powers = vec![0.0; size];
        // The real part of the autocovariance of a + ib is the sum of those of a and b.
        for pair in centred.chunks(2 * length) {
            self.transform(&pair[..length], &pair[length..], size);
            for (power, (re, im)) in powers.iter_mut().zip(self.signal.re.iter().zip(&self.signal.im)) {
                *power += re * re + im * im;
            }
        }
        let mirror = |i: usize| i.reverse_bits() >> (usize::BITS - size.ilog2());
        let powers: Vec<f64> = (0..size).map(|frequency| powers[mirror(frequency)]).collect();
        self.transform(&powers, &[], size);
        sums.clear();
        sums.extend((0..length).map(|lag| self.signal.re[mirror(lag)] / size as f64));
    }

    /// Radix 2, on the input padded with zeros. Each frequency ends up at the position that has its bits reversed.
    fn transform(&mut self, re: &[f64], im: &[f64], size: usize) {
        for (part, values) in [(&mut self.signal.re, re), (&mut self.signal.im, im)] {
            part.clear();
            part.extend(values);
            part.resize(size, 0.0);
        }
        for half in (0..size.ilog2()).rev().map(|stage| 1 << stage) {
            let (cos, sin) = (&self.roots.re[half..][..half], &self.roots.im[half..][..half]);
            for (re, im) in self.signal.re.chunks_exact_mut(2 * half).zip(self.signal.im.chunks_exact_mut(2 * half)) {
                let ((low_re, high_re), (low_im, high_im)) = (re.split_at_mut(half), im.split_at_mut(half));
                for k in 0..half {
                    let (x, y) = (low_re[k] - high_re[k], low_im[k] - high_im[k]);
                    low_re[k] += high_re[k];
                    low_im[k] += high_im[k];
                    (high_re[k], high_im[k]) = (x * cos[k] - y * sin[k], x * sin[k] + y * cos[k]);
                }
            }
        }
    }
}

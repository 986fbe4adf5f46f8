//! Autocovariances at every lag, by the fast Fourier transform.

use std::f64::consts::TAU;

type Complex = (f64, f64);

#[derive(Default)]
pub(crate) struct Fourier {
    /// The first half of the roots of unity of the current size.
    roots: Vec<Complex>,
    signal: Vec<Complex>,
}

impl Fourier {
    /// Sets `sums[lag]` to the sum of `x[i] * x[i + lag]` within each of the chains of `length` in `centred`.
    pub fn lagged_sums(&mut self, centred: &[f64], length: usize, sums: &mut Vec<f64>) {
        // Padding to twice the length stops the products from wrapping round.
        let size = (2 * length).next_power_of_two();
        if self.roots.len() != size / 2 {
            self.roots =
                (0..size / 2).map(|k| (TAU * k as f64 / size as f64).sin_cos()).map(|(sin, cos)| (cos, -sin)).collect();
        }
        sums.clear();
        sums.resize(size, 0.0);
        // The real part of the autocovariance of a + ib is the sum of those of a and b.
        for pair in centred.chunks(2 * length) {
            let (real, imaginary) = pair.split_at(length);
            self.signal.clear();
            self.signal.extend(real.iter().enumerate().map(|(i, &x)| (x, imaginary.get(i).copied().unwrap_or(0.0))));
            self.signal.resize(size, (0.0, 0.0));
            self.transform();
            for (power, (re, im)) in sums.iter_mut().zip(&self.signal) {
                *power += re * re + im * im;
            }
        }
        self.signal.clear();
        self.signal.extend(sums.iter().map(|&power| (power, 0.0)));
        self.transform();
        sums.clear();
        sums.extend(self.signal[..length].iter().map(|(re, _)| re / size as f64));
    }

    /// Radix 2, in place.
    fn transform(&mut self) {
        let size = self.signal.len();
        for i in 0..size {
            let mirror = i.reverse_bits() >> (usize::BITS - size.ilog2());
            if i < mirror {
                self.signal.swap(i, mirror);
            }
        }
        for half in (0..size.ilog2()).map(|stage| 1 << stage) {
            for block in self.signal.chunks_exact_mut(2 * half) {
                let (low, high) = block.split_at_mut(half);
                for ((a, b), root) in low.iter_mut().zip(high).zip(self.roots.iter().step_by(size / (2 * half))) {
                    let turned = (b.0 * root.0 - b.1 * root.1, b.0 * root.1 + b.1 * root.0);
                    (*a, *b) = ((a.0 + turned.0, a.1 + turned.1), (a.0 - turned.0, a.1 - turned.1));
                }
            }
        }
    }
}

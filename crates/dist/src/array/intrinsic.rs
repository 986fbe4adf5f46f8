//! Normal laws of the differences between neighbours, which say nothing of the level.

use super::{ArrayLaw, Gradient, check_each, position};
use crate::parameter::{Checked, Domain, require};
use crate::{Rng, draw};
use polya_math::LN_SQRT_2PI;
use polya_math::dense::{add_scaled, dot};

/// The log density of `rank` free differences with this sum of squares, and its derivative by the
/// precision.
fn of_squares(squares: f64, rank: usize, precision: f64) -> (f64, f64) {
    let rank = rank as f64;
    (rank * (0.5 * precision.ln() - LN_SQRT_2PI) - 0.5 * precision * squares, 0.5 * (rank / precision - squares))
}

pub(super) struct RandomWalk;

impl ArrayLaw for RandomWalk {
    fn check(&self, params: &[&[f64]]) -> Checked {
        check_each(params, 0, Domain::Positive)?;
        check_each(params, 1, Domain::Real)?;
        require(params[1].is_sorted_by(|a, b| (b - a - 1.0).abs() < 1e-8), 1, "spaced 1 apart, in increasing order")
    }

    fn ln_density(&self, x: &[f64], params: &[&[f64]], gradient: Option<Gradient>) -> Option<f64> {
        self.check(params).ok()?;
        let precision = params[0][0];
        let steps = || x.windows(2).map(|pair| pair[1] - pair[0]);
        let (value, slope) = of_squares(steps().map(|step| step * step).sum(), x.len() - 1, precision);
        if let Some([by_x, by_precision, ..]) = gradient {
            by_precision[0] = slope;
            for (i, step) in steps().enumerate() {
                by_x[i] += precision * step;
                by_x[i + 1] -= precision * step;
            }
        }
        Some(value)
    }

    fn draw(&self, params: &[&[f64]], out: &mut [f64], rng: &mut Rng) -> Option<()> {
        self.check(params).ok()?;
        let (sd, mut level) = (1.0 / params[0][0].sqrt(), 0.0);
        out.fill_with(|| {
            level += sd * draw::normal(rng);
            level
        });
        let mean = out.iter().sum::<f64>() / out.len() as f64;
        out.iter_mut().for_each(|x| *x -= mean);
        Some(())
    }
}

/// Each entry of `adj` that names an area, as its position, its own area and that neighbour.
fn links<'a>(adj: &'a [f64], num: &'a [f64]) -> impl Iterator<Item = (usize, usize, usize)> + 'a {
    let areas = num.iter().enumerate().flat_map(|(area, &count)| std::iter::repeat_n(area, count as usize));
    areas.zip(adj).enumerate().filter_map(|(link, (area, &label))| Some((link, area, position(label, num.len())?)))
}

/// The connected component of each area of a map, numbered from 0 in order of first appearance.
/// Area `i` has `num[i]` neighbours, listed in turn in `adj` and counted from 1.
pub fn car_components(adj: &[f64], num: &[f64]) -> Vec<usize> {
    // Union-find in which a parent always comes before its child.
    let mut parents: Vec<usize> = (0..num.len()).collect();
    for (_, area, neighbour) in links(adj, num) {
        let [a, b] = [area, neighbour].map(|mut node| {
            while parents[node] != node {
                parents[node] = parents[parents[node]];
                node = parents[node];
            }
            node
        });
        parents[a.max(b)] = a.min(b);
    }
    let (mut components, mut count) = (Vec::with_capacity(num.len()), 0);
    for (area, parent) in parents.into_iter().enumerate() {
        components.push(if parent == area { count } else { components[parent] });
        count += usize::from(parent == area);
    }
    components
}

pub(super) struct CarNormal;

impl CarNormal {
    /// All of `check` but the symmetry of the map, which takes a sort.
    fn check_values(params: &[&[f64]]) -> Checked {
        let (adj, num) = (params[0], params[2]);
        check_each(params, 2, Domain::Count)?;
        require(num.iter().sum::<f64>() == adj.len() as f64, 2, "counts that add up to the length of adj")?;
        let proper = links(adj, num).filter(|(_, area, neighbour)| area != neighbour).count();
        require(proper == adj.len(), 0, "the numbers, from 1, of other areas")?;
        check_each(params, 1, Domain::Positive)?;
        check_each(params, 3, Domain::Positive)
    }

    /// Adds `factor Q x` to `out`, where `Q` is the map's weighted Laplacian.
    fn add_laplacian(params: &[&[f64]], factor: f64, x: &[f64], out: &mut [f64]) {
        for (link, i, j) in links(params[0], params[2]) {
            let pull = 0.5 * factor * params[1][link] * (x[i] - x[j]);
            out[i] += pull;
            out[j] -= pull;
        }
    }
}

impl ArrayLaw for CarNormal {
    fn check(&self, params: &[&[f64]]) -> Checked {
        Self::check_values(params)?;
        let mut listed: Vec<_> = links(params[0], params[2]).map(|(link, i, j)| ((i, j), params[1][link])).collect();
        listed.sort_by_key(|&(pair, _)| pair);
        require(listed.is_sorted_by(|a, b| a.0 != b.0), 0, "free of repeats among an area's neighbours")?;
        for &((i, j), weight) in &listed {
            let mirror = listed.binary_search_by_key(&(j, i), |&(pair, _)| pair);
            require(mirror.is_ok(), 0, "symmetric: each area a neighbour of its neighbours")?;
            require(
                mirror.is_ok_and(|at| (listed[at].1 - weight).abs() <= 1e-7 * weight),
                1,
                "symmetric: the same for a pair of areas in both directions",
            )?;
        }
        Ok(())
    }

    fn ln_density(&self, x: &[f64], params: &[&[f64]], gradient: Option<Gradient>) -> Option<f64> {
        Self::check_values(params).ok()?;
        let (adj, weights, num, precision) = (params[0], params[1], params[2], params[3][0]);
        // Each pair is listed twice.
        let half_squares = || links(adj, num).map(|(_, i, j)| 0.5 * (x[i] - x[j]).powi(2));
        let squares = half_squares().zip(weights).map(|(square, weight)| square * weight).sum();
        let components = car_components(adj, num).into_iter().max()? + 1;
        let (value, slope) = of_squares(squares, x.len() - components, precision);
        if let Some([by_x, _, by_weight, _, by_precision]) = gradient {
            Self::add_laplacian(params, -precision, x, by_x);
            by_weight.iter_mut().zip(half_squares()).for_each(|(slope, square)| *slope = -0.5 * precision * square);
            by_precision[0] = slope;
        }
        Some(value)
    }

    fn draw(&self, params: &[&[f64]], out: &mut [f64], rng: &mut Rng) -> Option<()> {
        // Noise on the links has covariance Q, so solving Q x = noise gives x the precision Q. Conjugate
        // gradients stay in the range of Q, where each component sums to zero.
        Self::check_values(params).ok()?;
        let mut residual = vec![0.0; out.len()];
        for (link, i, j) in links(params[0], params[2]) {
            let noise = (0.5 * params[1][link] / params[3][0]).sqrt() * draw::normal(rng);
            residual[i] += noise;
            residual[j] -= noise;
        }
        out.fill(0.0);
        let (mut direction, mut image) = (residual.clone(), vec![0.0; out.len()]);
        let mut size = dot(&residual, &residual);
        let enough = 1e-22 * size;
        for _ in 0..100 * out.len() {
            if size <= enough {
                return Some(());
            }
            image.fill(0.0);
            Self::add_laplacian(params, 1.0, &direction, &mut image);
            let step = size / dot(&direction, &image);
            add_scaled(out, step, &direction);
            add_scaled(&mut residual, -step, &image);
            let last_size = std::mem::replace(&mut size, dot(&residual, &residual));
            direction.iter_mut().zip(&residual).for_each(|(d, r)| *d = r + size / last_size * *d);
        }
        None
    }
}

//! The integrator: leapfrog steps, each split into smaller ones where the target is too sharp.
//!
//! A step whose energy changes too much is halved until it does not. It is kept only if the same
//! search from its far end would split it as finely, which keeps the trajectory reversible (the
//! within-orbit adaptation of Bou-Rabee, Carpenter, Kleppe and Liu). So the neck of a funnel, or a
//! wall, gets the small steps that it needs, and nothing else pays for them.
//!
//! Kicks of `tan(h / 2)` and a drift of `sin(h)` stand for `h / 2` and `h`. They turn a normal target with the metric's
//! covariance through the angle `h` exactly, so only the target's departure from it limits the step. This is split
//! Hamiltonian Monte Carlo (Shahbaba, Lan, Johnson and Neal, 2014), in a form that needs no centre.

use multiversion::multiversion;

use super::metric::{MOST_DIRECTIONS, Metric};
use crate::Target;
use crate::lanes::{Padded, WIDTH, add_scaled, lane_by_lane, lanes, lanes_mut, plus_times, total};

/// A step is halved at most this many times.
const MOST_HALVINGS: u32 = 9;
/// A step that still leaves the support after this many halvings has met its edge, and no overflow.
const HALVINGS_OUTSIDE: u32 = 2;

/// Why a trajectory ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    Turned,
    Diverged,
    LeftSupport,
    /// A step would have been split less finely from its other end.
    Irreversible,
    DepthLimit,
}

/// What a step adds of the gradient at each of its ends, and of the velocity between them.
#[derive(Clone, Copy)]
pub struct Step {
    kick: f64,
    pub drift: f64,
    is_fitted: bool,
}

impl Step {
    /// Far from the bulk the metric fits nothing, and plain leapfrog steps keep the energy better.
    pub fn new(size: f64, is_fitted: bool) -> Step {
        let kick = if is_fitted { (0.5 * size).tan() } else { 0.5 * size };
        Step { kick, drift: 2.0 * kick / if is_fitted { 1.0 + kick * kick } else { 1.0 }, is_fitted }
    }

    pub fn reversed(self) -> Step {
        Step { kick: -self.kick, drift: -self.drift, ..self }
    }

    fn part(self, count: f64) -> Step {
        Step::new(2.0 * if self.is_fitted { self.kick.atan() } else { self.kick } / count, self.is_fitted)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Point {
    pub position: Padded,
    pub momentum: Padded,
}

impl Point {
    pub fn new(dim: usize) -> Self {
        Self { position: Padded::zeros(dim), momentum: Padded::zeros(dim) }
    }
}

/// The target and the metric, with room to apply it.
pub struct System<'a> {
    pub target: &'a mut dyn Target,
    pub metric: &'a Metric,
    pub scratch: &'a mut Scratch,
    pub gradients: u32,
}

#[derive(Clone, Debug, Default)]
pub struct Scratch {
    pub acceleration: Padded,
    pub weights: Vec<f64>,
}

impl Scratch {
    pub fn new(dim: usize) -> Self {
        Self { acceleration: Padded::zeros(dim), weights: vec![0.0; MOST_DIRECTIONS] }
    }
}

/// The end of a trajectory that grows.
#[derive(Clone, Debug, Default)]
pub struct Front {
    /// These have had the half kick that starts the next step.
    momentum: Padded,
    pub velocity: Padded,
    pub gradient: Padded,
    pub log_density: f64,
    pub energy: f64,
}

impl Front {
    pub fn new(dim: usize) -> Self {
        let zeros = || Padded::zeros(dim);
        Self { momentum: zeros(), velocity: zeros(), gradient: zeros(), log_density: 0.0, energy: 0.0 }
    }

    /// Gets ready to step from `from`, given its gradient, velocity and acceleration in place.
    #[inline(always)]
    pub fn first_kick(&mut self, from: &Point, acceleration: &[f64], step: Step) {
        for ((out, p), g) in
            lanes_mut(&mut self.momentum).iter_mut().zip(lanes(&from.momentum)).zip(lanes(&self.gradient))
        {
            *out = plus_times(*p, [step.kick; WIDTH], *g);
            lane_by_lane();
        }
        add_scaled(&mut self.velocity, step.kick, acceleration);
    }

    /// Gets ready to step from `from`, given only its gradient in place.
    #[inline(always)]
    fn restart(&mut self, from: &Point, step: Step, system: &mut System) {
        let Scratch { acceleration, weights } = system.scratch;
        for (out, x) in [(&mut self.velocity, &from.momentum), (acceleration, &self.gradient)] {
            system.metric.apply(out, x, weights);
        }
        self.first_kick(from, &system.scratch.acceleration, step);
    }

    /// One leapfrog step from `from` to `to`.
    #[inline(always)]
    pub fn advance(&mut self, from: &Point, to: &mut Point, step: Step, system: &mut System) {
        for ((to, from), v) in
            lanes_mut(&mut to.position).iter_mut().zip(lanes(&from.position)).zip(lanes(&self.velocity))
        {
            *to = plus_times(*from, [step.drift; WIDTH], *v);
            lane_by_lane();
        }
        self.complete(to, step, system);
    }

    /// Makes the half kick that completes `leaf`, and the one that starts the next step.
    #[inline(always)]
    fn complete(&mut self, leaf: &mut Point, step: Step, system: &mut System) {
        let dim = system.metric.dim();
        self.log_density = system.target.log_density_gradient(&leaf.position[..dim], &mut self.gradient[..dim]);
        system.gradients += 1;
        let Scratch { acceleration, weights } = system.scratch;
        system.metric.apply(acceleration, &self.gradient, weights);
        let (half, mut kinetic) = ([step.kick; WIDTH], [0.0; WIDTH]);
        let moving = lanes_mut(&mut self.momentum).iter_mut().zip(lanes_mut(&mut self.velocity));
        let forces = lanes(&self.gradient).iter().zip(lanes(acceleration));
        for (((p, v), (&g, &a)), copy) in moving.zip(forces).zip(lanes_mut(&mut leaf.momentum)) {
            let (momentum, velocity) = (plus_times(*p, half, g), plus_times(*v, half, a));
            kinetic = plus_times(kinetic, momentum, velocity);
            (*p, *v, *copy) = (plus_times(momentum, half, g), plus_times(velocity, half, a), momentum);
        }
        self.energy = 0.5 * total(kinetic) - self.log_density;
    }
}

/// Where a step starts.
pub struct Origin<'a> {
    pub point: &'a Point,
    pub gradient: &'a [f64],
    pub energy: f64,
}

/// One step, and the range within which it must keep the energy.
#[derive(Clone, Copy)]
pub struct Stride {
    pub step: Step,
    pub tolerance: f64,
}

/// Takes a step in `2^halvings` parts, and returns whether the energy kept within the tolerance.
#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2+fma"))]
fn attempt(
    front: &mut Front,
    from: &Origin,
    to: &mut Point,
    stride: Stride,
    halvings: u32,
    system: &mut System,
) -> Result<bool, Stop> {
    let part = stride.step.part(f64::from(1 << halvings));
    front.gradient.copy_from_slice(from.gradient);
    front.restart(from.point, part, system);
    to.position.copy_from_slice(&from.point.position);
    let (mut least, mut most) = (from.energy, from.energy);
    for _ in 0..1 << halvings {
        add_scaled(&mut to.position, part.drift, &front.velocity);
        front.complete(to, part, system);
        if !front.log_density.is_finite() && halvings >= HALVINGS_OUTSIDE {
            return Err(Stop::LeftSupport);
        }
        (least, most) = (least.min(front.energy), most.max(front.energy));
        if !front.energy.is_finite() || most - least > stride.tolerance {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Takes in parts a step that failed whole. `spare` is for the check from the far end.
#[cold]
pub fn split(
    front: &mut Front,
    from: &Origin,
    to: &mut Point,
    stride: Stride,
    spare: &mut (Front, Point),
    system: &mut System,
) -> Result<(), Stop> {
    let mut halvings = 1;
    while !attempt(front, from, to, stride, halvings, system)? {
        halvings += 1;
        if halvings > MOST_HALVINGS {
            return Err(Stop::Diverged);
        }
    }
    let end = Origin { point: to, gradient: &front.gradient, energy: front.energy };
    let back = Stride { step: stride.step.reversed(), ..stride };
    for fewer in (0..halvings).rev() {
        if attempt(&mut spare.0, &end, &mut spare.1, back, fewer, system) != Ok(false) {
            return Err(Stop::Irreversible);
        }
    }
    front.restart(to, stride.step, system);
    Ok(())
}

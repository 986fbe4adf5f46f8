//! One multinomial NUTS trajectory, built leaf by leaf without recursion or allocation.
//!
//! A stretch from `a` to `b` has turned when `(q_b - q_a) . p` is negative at either end. That is
//! the same in every linear parameterisation, and needs only positions and momenta to be kept.

use std::mem::swap;

use multiversion::multiversion;
use polya_dist::{Rng, draw};
use serde::{Deserialize, Serialize};

use super::metric::{MOST_DIRECTIONS, Metric};
use super::secants::Recorder;
use crate::Target;
use crate::lanes::{Padded, WIDTH, add_scaled, dot, lanes, lanes_mut, plus_times, total};

pub const MOST_DEPTH: u32 = 10;
/// An error in the energy beyond this is a divergence.
const DIVERGENCE: f64 = 1000.0;
/// Weights are rescaled before their log passes this.
const LARGEST_LOG_WEIGHT: f64 = 300.0;

/// A position, with the target's answer there.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct State {
    pub position: Padded,
    pub gradient: Padded,
    pub log_density: f64,
}

impl State {
    pub fn new(dim: usize) -> Self {
        Self { position: Padded::zeros(dim), gradient: Padded::zeros(dim), log_density: 0.0 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    Turned,
    Diverged,
    LeftSupport,
    DepthLimit,
}

#[derive(Clone, Copy, Debug)]
pub struct Outcome {
    pub stop: Stop,
    pub leapfrogs: u32,
    pub depth: u32,
    /// The mean of `min(1, weight)` over the leaves.
    pub accept: f64,
    /// The mean of `2 min(1, weight) / (1 + weight)`: the same in expectation, with less noise.
    pub symmetric_accept: f64,
    pub energy: f64,
    pub moved: bool,
}

#[derive(Clone, Debug, Default)]
struct Point {
    position: Padded,
    momentum: Padded,
}

impl Point {
    fn new(dim: usize) -> Self {
        Self { position: Padded::zeros(dim), momentum: Padded::zeros(dim) }
    }
}

/// Where the integrator stands at one end, with the half kick of its next step already made.
#[derive(Clone, Debug, Default)]
struct Front {
    point: Point,
    velocity: Padded,
}

/// Buffers that hold nothing between transitions.
#[derive(Clone, Debug, Default)]
pub struct Workspace {
    dim: usize,
    fronts: [Front; 2],
    ends: [Point; 2],
    /// The leaves of the growing subtree that a later check will need; see [`slot`].
    leaves: Vec<Point>,
    gradient: Padded,
    acceleration: Padded,
    weights: Vec<f64>,
    candidate: State,
    /// The draw, if the outcome says that it moved.
    pub chosen: State,
}

impl Workspace {
    pub fn prepare(&mut self, dim: usize) {
        if self.weights.is_empty() {
            let front = || Front { point: Point::new(dim), velocity: Padded::zeros(dim) };
            *self = Self {
                dim,
                fronts: [front(), front()],
                ends: [Point::new(dim), Point::new(dim)],
                leaves: Vec::new(),
                gradient: Padded::zeros(dim),
                acceleration: Padded::zeros(dim),
                weights: vec![0.0; MOST_DIRECTIONS],
                candidate: State::new(dim),
                chosen: State::new(dim),
            };
        }
    }
}

/// An even leaf opens subtrees and an odd leaf closes them, as many as it has trailing zeros or
/// ones. It is needed only until the next leaf with the same count comes.
#[inline(always)]
fn slot(leaf: u32) -> usize {
    match leaf {
        0 => 0,
        _ if leaf.is_multiple_of(2) => 2 * leaf.trailing_zeros() as usize,
        _ => 2 * leaf.trailing_ones() as usize - 1,
    }
}

/// Whether the stretch from `from` to `to`, travelled with the sign of `step`, has turned.
#[inline(always)]
fn turned(from: &Point, to: &Point, step: f64) -> bool {
    let (mut at_from, mut at_to) = ([0.0; WIDTH], [0.0; WIDTH]);
    let positions = lanes(&from.position).iter().zip(lanes(&to.position));
    let momenta = lanes(&from.momentum).iter().zip(lanes(&to.momentum));
    for ((q0, q1), (p0, p1)) in positions.zip(momenta) {
        let travel = plus_times(*q1, [-1.0; WIDTH], *q0);
        at_from = plus_times(at_from, travel, *p0);
        at_to = plus_times(at_to, travel, *p1);
    }
    step * total(at_from) <= 0.0 || step * total(at_to) <= 0.0
}

/// Whether two adjacent subtrees, each given by its first and last leaf, have turned: as a whole,
/// or either one with the nearest leaf of the other, which catches a whole orbit.
#[inline(always)]
fn joined_turned(old: [&Point; 2], new: [&Point; 2], depth: u32, step: f64) -> bool {
    turned(old[0], new[1], step) || depth > 0 && (turned(old[0], new[0], step) || turned(old[1], new[1], step))
}

/// Whether any subtree that ends at `leaf` has turned.
#[inline(always)]
fn closes_a_turn(leaves: &[Point], leaf: u32, step: f64) -> bool {
    for depth in 0..leaf.trailing_ones() {
        let middle = leaf - (1 << depth);
        let old = [&leaves[slot(middle + 1 - (1 << depth))], &leaves[slot(middle)]];
        if joined_turned(old, [&leaves[slot(middle + 1)], &leaves[slot(leaf)]], depth, step) {
            return true;
        }
    }
    false
}

impl Front {
    /// Moves the position a whole step, and copies it to `leaf`.
    #[inline(always)]
    fn drift(&mut self, leaf: &mut Point, step: f64) {
        let positions = lanes_mut(&mut self.point.position).iter_mut();
        let copies = lanes_mut(&mut leaf.position).iter_mut();
        for ((q, copy), v) in positions.zip(copies).zip(lanes(&self.velocity)) {
            let moved = plus_times(*q, [step; WIDTH], *v);
            (*q, *copy) = (moved, moved);
        }
    }

    /// Makes the half kick that completes `leaf` and the one that starts the next step. Returns the
    /// kinetic energy between them.
    #[inline(always)]
    fn kick(&mut self, leaf: &mut Point, gradient: &[f64], acceleration: &[f64], step: f64) -> f64 {
        let half = [0.5 * step; WIDTH];
        let mut kinetic = [0.0; WIDTH];
        let moving = lanes_mut(&mut self.point.momentum).iter_mut().zip(lanes_mut(&mut self.velocity));
        let forces = lanes(gradient).iter().zip(lanes(acceleration));
        for (((p, v), (&g, &a)), copy) in moving.zip(forces).zip(lanes_mut(&mut leaf.momentum)) {
            let (momentum, velocity) = (plus_times(*p, half, g), plus_times(*v, half, a));
            kinetic = plus_times(kinetic, momentum, velocity);
            (*p, *v, *copy) = (plus_times(momentum, half, g), plus_times(velocity, half, a), momentum);
        }
        0.5 * total(kinetic)
    }
}

impl Workspace {
    /// Draws a momentum and sets both ends at `start`. Returns the energy.
    #[inline(always)]
    fn launch(&mut self, start: &State, metric: &Metric, step: f64, rng: &mut Rng) -> f64 {
        let Self { fronts: [backward, forward], ends, acceleration, weights, .. } = self;
        let noise = &mut self.candidate.gradient;
        for z in &mut noise[..self.dim] {
            *z = draw::normal(rng);
        }
        let squares = dot(noise, noise);
        metric.momentum(&mut ends[0].momentum, noise, weights);
        let [first, second] = ends;
        second.momentum.copy_from_slice(&first.momentum);
        for (out, x) in [(&mut forward.velocity, &first.momentum), (acceleration, &start.gradient)] {
            metric.apply(out, x, weights);
        }
        backward.velocity.copy_from_slice(&forward.velocity);
        for (front, end, half) in [(backward, first, -0.5 * step), (forward, second, 0.5 * step)] {
            end.position.copy_from_slice(&start.position);
            front.point.position.copy_from_slice(&start.position);
            front.point.momentum.copy_from_slice(&end.momentum);
            add_scaled(&mut front.point.momentum, half, &start.gradient);
            add_scaled(&mut front.velocity, half, &self.acceleration);
        }
        0.5 * squares - start.log_density
    }
}

/// How a trajectory is integrated.
pub struct Dynamics<'a> {
    pub metric: &'a Metric,
    pub step: f64,
    pub most_depth: u32,
}

/// Doubles a trajectory through `start` until it stops, and leaves a draw in `work.chosen`.
#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2+fma"))]
pub fn run(
    work: &mut Workspace,
    dynamics: &Dynamics,
    start: &State,
    target: &mut dyn Target,
    mut recorder: Option<&mut Recorder>,
    rng: &mut Rng,
) -> Outcome {
    let dim = work.dim;
    let start_energy = work.launch(start, dynamics.metric, dynamics.step, rng);
    let mut outcome = Outcome {
        stop: Stop::DepthLimit,
        leapfrogs: 0,
        depth: 0,
        accept: 0.0,
        symmetric_accept: 0.0,
        energy: start_energy,
        moved: false,
    };
    // A leaf weighs exp(start_energy - energy - shift).
    let (mut tree_weight, mut shift) = (1.0, 0.0);
    let sides = (draw::uniform(rng) * f64::from(1 << MOST_DEPTH)) as usize;
    'tree: while outcome.depth < dynamics.most_depth {
        let depth = outcome.depth;
        let side = sides >> depth & 1;
        let step = if side == 1 { dynamics.step } else { -dynamics.step };
        while work.leaves.len() <= 2 * depth as usize {
            work.leaves.push(Point::new(dim));
        }
        let (mut subtree_weight, mut candidate_energy) = (0.0, 0.0);
        for index in 0..1 << depth {
            let (front, leaf) = (&mut work.fronts[side], &mut work.leaves[slot(index)]);
            front.drift(leaf, step);
            let log_density = target.log_density_gradient(&leaf.position[..dim], &mut work.gradient[..dim]);
            outcome.leapfrogs += 1;
            if !log_density.is_finite() {
                outcome.stop = Stop::LeftSupport;
                break 'tree;
            }
            dynamics.metric.apply(&mut work.acceleration, &work.gradient, &mut work.weights);
            let energy = front.kick(leaf, &work.gradient, &work.acceleration, step) - log_density;
            let gain = start_energy - energy;
            if !gain.is_finite() || gain < -DIVERGENCE {
                outcome.stop = Stop::Diverged;
                break 'tree;
            }
            if gain - shift > LARGEST_LOG_WEIGHT {
                let factor = (shift - gain).exp();
                (tree_weight, subtree_weight, shift) = (tree_weight * factor, subtree_weight * factor, gain);
            }
            let weight = (gain - shift).exp();
            let ratio = if shift == 0.0 { weight } else { gain.min(LARGEST_LOG_WEIGHT).exp() };
            outcome.accept += ratio.min(1.0);
            outcome.symmetric_accept += 2.0 * ratio.min(1.0) / (1.0 + ratio);
            if let Some(recorder) = &mut recorder {
                recorder.leaf(outcome.leapfrogs, gain, start, &leaf.position, &work.gradient);
            }
            subtree_weight += weight;
            if index == 0 || draw::uniform(rng) * subtree_weight < weight {
                work.candidate.position.copy_from_slice(&leaf.position);
                swap(&mut work.candidate.gradient, &mut work.gradient);
                (work.candidate.log_density, candidate_energy) = (log_density, energy);
            }
            if closes_a_turn(&work.leaves, index, step) {
                outcome.stop = Stop::Turned;
                break 'tree;
            }
        }
        outcome.depth += 1;
        // Favouring the new half keeps the target and moves further than a fair choice would.
        if draw::uniform(rng) * tree_weight < subtree_weight {
            swap(&mut work.chosen, &mut work.candidate);
            (outcome.energy, outcome.moved) = (candidate_energy, true);
        }
        tree_weight += subtree_weight;
        let last = slot((1 << depth) - 1);
        let old = [&work.ends[1 - side], &work.ends[side]];
        if joined_turned(old, [&work.leaves[0], &work.leaves[last]], depth, step) {
            outcome.stop = Stop::Turned;
            break;
        }
        swap(&mut work.ends[side], &mut work.leaves[last]);
    }
    outcome.accept /= f64::from(outcome.leapfrogs);
    outcome.symmetric_accept /= f64::from(outcome.leapfrogs);
    outcome
}

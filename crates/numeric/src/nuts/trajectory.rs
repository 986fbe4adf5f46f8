//! One multinomial NUTS trajectory, built leaf by leaf without recursion or allocation.
//!
//! A stretch from `a` to `b` has turned when `(q_b - q_a) . p` is negative at either end. That is
//! the same in every linear parameterisation, and needs only positions and momenta to be kept.

use std::mem::swap;

use multiversion::multiversion;
use polya_dist::{Rng, draw};
use serde::{Deserialize, Serialize};

use super::leapfrog::{Front, Origin, Point, Scratch, Step, Stop, Stride, System, split};
use super::metric::Metric;
use super::secants::Recorder;
use crate::Target;
use crate::lanes::{Padded, WIDTH, copy, dot, lanes, plus_times, total};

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

#[derive(Clone, Copy, Debug)]
pub struct Outcome {
    pub stop: Stop,
    pub gradients: u32,
    /// Whole steps, each of which makes a leaf.
    pub leapfrogs: u32,
    pub depth: u32,
    /// The mean of `min(1, weight)` over the leaves, counting as zero those whose step was split.
    pub accept: f64,
    /// The mean of `2 min(1, weight) / (1 + weight)`: the same in expectation, with less noise.
    pub symmetric_accept: f64,
    pub energy: f64,
    pub moved: bool,
}

/// Buffers that hold nothing between transitions.
#[derive(Clone, Debug, Default)]
pub struct Workspace {
    tree: Tree,
    scratch: Scratch,
}

#[derive(Clone, Debug, Default)]
struct Tree {
    dim: usize,
    fronts: [Front; 2],
    ends: [Point; 2],
    /// The leaves of the growing subtree that a later check will need; see [`slot`].
    leaves: Vec<Point>,
    /// The gradient where the latest step began.
    gradient: Padded,
    spare: Option<(Front, Point)>,
    candidate: State,
    chosen: State,
}

impl Workspace {
    pub fn prepare(&mut self, dim: usize) {
        if self.scratch.weights.is_empty() {
            self.scratch = Scratch::new(dim);
            self.tree = Tree {
                dim,
                fronts: [Front::new(dim), Front::new(dim)],
                ends: [Point::new(dim), Point::new(dim)],
                leaves: vec![Point::new(dim)],
                gradient: Padded::zeros(dim),
                spare: None,
                candidate: State::new(dim),
                chosen: State::new(dim),
            };
        }
    }

    /// The draw, if the outcome says that it moved.
    pub fn chosen(&mut self) -> &mut State {
        &mut self.tree.chosen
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

impl Tree {
    /// Draws a momentum and sets both ends at `start`. Returns the energy.
    #[inline(always)]
    fn launch(&mut self, start: &State, step: Step, system: &mut System, rng: &mut Rng) -> f64 {
        let Self { fronts: [backward, forward], ends: [first, second], .. } = self;
        let Scratch { acceleration, weights } = system.scratch;
        let noise = &mut self.candidate.gradient;
        for z in &mut noise[..self.dim] {
            *z = draw::normal(rng);
        }
        let energy = 0.5 * dot(noise, noise) - start.log_density;
        system.metric.momentum(&mut first.momentum, noise, weights);
        copy(&mut second.momentum, &first.momentum);
        for (out, x) in [(&mut forward.velocity, &first.momentum), (acceleration, &start.gradient)] {
            system.metric.apply(out, x, weights);
        }
        copy(&mut backward.velocity, &forward.velocity);
        for (front, end, step) in [(backward, first, step.reversed()), (forward, second, step)] {
            copy(&mut end.position, &start.position);
            copy(&mut front.gradient, &start.gradient);
            front.first_kick(end, &system.scratch.acceleration, step);
            front.energy = energy;
        }
        energy
    }

    /// Makes this leaf of the subtree on this side. Returns whether its step was whole.
    #[inline(always)]
    fn grow(&mut self, side: usize, index: u32, stride: Stride, system: &mut System) -> Result<bool, Stop> {
        let (from, leaf) = if index == 0 {
            (&self.ends[side], &mut self.leaves[0])
        } else {
            let slots = self.leaves.get_disjoint_mut([slot(index - 1), slot(index)]);
            let [from, leaf] = slots.expect("neighbouring leaves have different slots");
            (&*from, leaf)
        };
        let front = &mut self.fronts[side];
        let energy = front.energy;
        swap(&mut front.gradient, &mut self.gradient);
        front.advance(from, leaf, stride.step, system);
        if front.energy.is_finite() && (front.energy - energy).abs() <= stride.tolerance {
            Ok(true)
        } else if stride.tolerance.is_finite() {
            let spare = self.spare.get_or_insert_with(|| (Front::new(self.dim), Point::new(self.dim)));
            let origin = Origin { point: from, gradient: &self.gradient, energy };
            split(front, &origin, leaf, stride, spare, system).map(|()| false)
        } else if front.log_density.is_finite() {
            Err(Stop::Diverged)
        } else {
            Err(Stop::LeftSupport)
        }
    }
}

/// How a trajectory is integrated.
pub struct Dynamics<'a> {
    pub metric: &'a Metric,
    pub step: Step,
    pub most_depth: u32,
    /// A step that changes the energy by more is split. Infinity splits none.
    pub tolerance: f64,
}

/// Doubles a trajectory through `start` until it stops, and leaves a draw in the workspace.
#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2+fma"))]
pub fn run(
    work: &mut Workspace,
    dynamics: &Dynamics,
    start: &State,
    target: &mut dyn Target,
    mut recorder: Option<&mut Recorder>,
    rng: &mut Rng,
) -> Outcome {
    let Workspace { tree: work, scratch } = work;
    let mut system = System { target, metric: dynamics.metric, scratch, gradients: 0 };
    let dim = work.dim;
    let start_energy = work.launch(start, dynamics.step, &mut system, rng);
    let mut outcome = Outcome {
        stop: Stop::DepthLimit,
        gradients: 0,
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
        let step = if side == 1 { dynamics.step } else { dynamics.step.reversed() };
        while work.leaves.len() <= 2 * depth as usize {
            work.leaves.push(Point::new(dim));
        }
        let (mut subtree_weight, mut candidate_energy) = (0.0, 0.0);
        for index in 0..1 << depth {
            outcome.leapfrogs += 1;
            let was_whole = match work.grow(side, index, Stride { step, tolerance: dynamics.tolerance }, &mut system) {
                Ok(was_whole) => was_whole,
                Err(stop) => {
                    outcome.stop = stop;
                    break 'tree;
                }
            };
            let (front, leaf) = (&work.fronts[side], &work.leaves[slot(index)]);
            let gain = start_energy - front.energy;
            if gain < -DIVERGENCE {
                outcome.stop = Stop::Diverged;
                break 'tree;
            }
            if gain - shift > LARGEST_LOG_WEIGHT {
                let factor = (shift - gain).exp();
                (tree_weight, subtree_weight, shift) = (tree_weight * factor, subtree_weight * factor, gain);
            }
            let weight = (gain - shift).exp();
            if was_whole {
                let ratio = if shift == 0.0 { weight } else { gain.min(LARGEST_LOG_WEIGHT).exp() };
                outcome.accept += ratio.min(1.0);
                outcome.symmetric_accept += 2.0 * ratio.min(1.0) / (1.0 + ratio);
            }
            if let Some(recorder) = &mut recorder {
                recorder.leaf(outcome.leapfrogs, gain, &leaf.position, &front.gradient);
            }
            subtree_weight += weight;
            if index == 0 || draw::uniform(rng) * subtree_weight < weight {
                copy(&mut work.candidate.position, &leaf.position);
                copy(&mut work.candidate.gradient, &front.gradient);
                (work.candidate.log_density, candidate_energy) = (front.log_density, front.energy);
            }
            if closes_a_turn(&work.leaves, index, step.drift) {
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
        if joined_turned(old, [&work.leaves[0], &work.leaves[last]], depth, step.drift) {
            outcome.stop = Stop::Turned;
            break;
        }
        swap(&mut work.ends[side], &mut work.leaves[last]);
    }
    outcome.gradients = system.gradients;
    outcome.accept /= f64::from(outcome.leapfrogs);
    outcome.symmetric_accept /= f64::from(outcome.leapfrogs);
    outcome
}

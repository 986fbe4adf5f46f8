//! Reversible jumps (Green, 1995) that switch the coefficients of any smooth likelihood on and off.
//!
//! A coefficient that is off has no data, so it is integrated out for the jumps and then drawn from its prior. One that
//! comes on is proposed around a Newton step from zero, while the others make room. That shear keeps volumes.

mod learning;
mod quadratic;

use std::sync::Arc;

use polya_dist::{Family, Rng, draw};
use polya_graph::UnknownId;
use polya_math::dense::{add_scaled, dot};
use polya_tile::Evaluator;

use self::learning::Tuning;
use self::quadratic::Direction;
use crate::{Forward, Kernel, Statistics, decode, encode};

/// The degrees of freedom of a proposal.
const FREEDOM: f64 = 7.0;
/// Without this, indicators that are always accepted would flip in step for ever.
const SHARE_SKIPPED: f64 = 0.1;

pub struct Indicator {
    pub id: UnknownId,
    pub off: f64,
    pub on: f64,
}

pub struct Coefficient {
    /// The places of the indicators that must all be on.
    pub indicators: Vec<usize>,
    /// The unknowns through which NUTS's coordinate is told the information and the pull of the data.
    pub tuning: [UnknownId; 2],
}

pub struct Switchboard {
    pub indicators: Vec<Indicator>,
    pub coefficients: Vec<Coefficient>,
    /// Those that are always on, then the coefficients, each with its range. Every program varies in these.
    pub unknowns: Vec<(UnknownId, f64, f64)>,
}

#[derive(Clone)]
pub struct Programs {
    /// The log density of all but the coefficients' priors, then of each of those.
    pub densities: Evaluator,
    /// The first of those, with its gradient.
    pub slopes: Evaluator,
    /// The centre and the precision of each prior.
    pub slabs: Evaluator,
    /// For each coefficient, a draw from its prior.
    pub priors: Vec<Forward>,
}

#[derive(Clone)]
pub struct Jumps {
    board: Arc<Switchboard>,
    programs: Programs,
    tuning: Tuning,
}

/// A coefficient that is off is at zero.
#[derive(Clone)]
struct Point {
    is_on: Vec<bool>,
    position: Vec<f64>,
    log_density: f64,
    /// The slopes there, once they have been needed.
    slopes: Option<Slopes>,
}

/// What proposals are made from. It is taken with every indicator on, so it is the same from either side of a jump.
#[derive(Clone)]
struct Slopes {
    /// With the priors of the coefficients taken as normal.
    gradient: Vec<f64>,
    /// Each prior's centre and precision.
    slabs: Vec<[f64; 2]>,
}

impl Slopes {
    /// The parameters of the t distribution that proposes the amount of a direction.
    fn proposal(&self, direction: &Direction) -> [f64; 3] {
        let precision = direction.information + self.slabs[direction.coefficient][1];
        let step = dot(&direction.vector, &self.gradient) / precision;
        [if step.is_finite() { step } else { 0.0 }, precision, FREEDOM]
    }
}

impl Switchboard {
    fn always_on(&self) -> usize {
        self.unknowns.len() - self.coefficients.len()
    }

    fn is_active(&self, coefficient: usize, is_on: &[bool]) -> bool {
        self.coefficients[coefficient].indicators.iter().all(|&indicator| is_on[indicator])
    }

    fn write_indicators(&self, is_on: &[bool], state: &mut [f64]) {
        for (indicator, &is_on) in self.indicators.iter().zip(is_on) {
            state[indicator.id as usize] = if is_on { indicator.on } else { indicator.off };
        }
    }
}

impl Jumps {
    pub fn new(board: Switchboard, programs: Programs) -> Jumps {
        Jumps { tuning: Tuning::new(&board), board: Arc::new(board), programs }
    }

    fn point(&mut self, is_on: Vec<bool>, position: Vec<f64>, state: &mut [f64]) -> Point {
        let (board, first) = (&*self.board, self.board.always_on());
        let is_inside = |(place, (&x, &(_, lower, upper))): (usize, (&f64, &(UnknownId, f64, f64)))| {
            (lower < x && x < upper) || (place >= first && !board.is_active(place - first, &is_on))
        };
        let mut log_density = f64::NEG_INFINITY;
        if position.iter().zip(&board.unknowns).enumerate().all(is_inside) {
            board.write_indicators(&is_on, state);
            self.programs.densities.load(state);
            let logs = self.programs.densities.evaluate(&position);
            let priors = logs[1..].iter().enumerate().filter(|prior| board.is_active(prior.0, &is_on));
            log_density = priors.fold(logs[0], |total, prior| total + prior.1);
        }
        Point { is_on, position, log_density, slopes: None }
    }

    fn slopes(&mut self, position: &[f64]) -> Slopes {
        let (mut gradient, first) = (vec![0.0; position.len()], self.board.always_on());
        self.programs.slopes.gradient(position, &mut gradient);
        let slabs = self.programs.slabs.evaluate(position).as_chunks().0.to_vec();
        for ((slope, x), [centre, precision]) in gradient[first..].iter_mut().zip(&position[first..]).zip(&slabs) {
            *slope += precision * (centre - x);
        }
        gradient.iter_mut().filter(|slope| !slope.is_finite()).for_each(|slope| *slope = 0.0);
        Slopes { gradient, slabs }
    }

    /// Tries to flip some indicators, by way of the point at which only the coefficients of both sides are on.
    fn jump(&mut self, flipped: &[usize], here: &mut Point, state: &mut [f64], rng: &mut Rng) {
        let (board, mut is_on) = (self.board.clone(), here.is_on.clone());
        flipped.iter().for_each(|&indicator| is_on[indicator] ^= true);
        let [kept, removed, added] = [(true, true), (true, false), (false, true)].map(|fate| {
            let has_fate = |&k: &usize| (board.is_active(k, &here.is_on), board.is_active(k, &is_on)) == fate;
            Vec::from_iter((0..board.coefficients.len()).filter(has_fate))
        });
        let [removed, added] = [removed, added].map(|changed| self.tuning.quadratic.directions(&kept, &changed));
        let (mut position, mut amounts) = (here.position.clone(), Vec::new());
        for direction in removed.iter().rev() {
            let amount = position[board.always_on() + direction.coefficient];
            add_scaled(&mut position, -amount, &direction.vector);
            amounts.push((direction, amount));
        }
        let known = if removed.is_empty() { here.slopes.take() } else { None };
        let (slopes, mut log_odds) = (known.unwrap_or_else(|| self.slopes(&position)), -here.log_density);
        for (direction, amount) in amounts {
            log_odds += Family::StudentT.log_density(amount, &slopes.proposal(direction));
        }
        for direction in &added {
            let proposal = slopes.proposal(direction);
            let amount = Family::StudentT.draw(&proposal, rng);
            add_scaled(&mut position, amount, &direction.vector);
            log_odds -= Family::StudentT.log_density(amount, &proposal);
        }
        let there = self.point(is_on, position, state);
        let is_accepted = there.log_density.is_finite()
            && (log_odds + there.log_density).is_finite()
            && draw::uniform(rng).ln() < log_odds + there.log_density;
        if is_accepted {
            *here = Point { slopes: added.is_empty().then_some(slopes), ..there };
        } else if removed.is_empty() {
            here.slopes = Some(slopes);
        }
    }

    fn read(&mut self, state: &mut [f64]) -> Point {
        let (board, first) = (self.board.clone(), self.board.always_on());
        let is_on: Vec<bool> = board.indicators.iter().map(|of| state[of.id as usize] == of.on).collect();
        let mut position: Vec<f64> = board.unknowns.iter().map(|unknown| state[unknown.0 as usize]).collect();
        (0..board.coefficients.len()).filter(|&k| !board.is_active(k, &is_on)).for_each(|k| position[first + k] = 0.0);
        board.write_indicators(&vec![true; is_on.len()], state);
        self.programs.slopes.load(state);
        self.programs.slabs.load(state);
        self.point(is_on, position, state)
    }

    fn write(&mut self, point: &Point, state: &mut [f64], rng: &mut Rng) {
        let (board, first) = (&*self.board, self.board.always_on());
        board.write_indicators(&point.is_on, state);
        board.unknowns.iter().zip(&point.position).for_each(|(unknown, &x)| state[unknown.0 as usize] = x);
        for (k, coefficient) in board.coefficients.iter().enumerate() {
            let is_active = board.is_active(k, &point.is_on);
            if !is_active {
                self.programs.priors[k].step(state, rng, &mut Statistics::default());
                let (id, lower, upper) = board.unknowns[first + k];
                state[id as usize] = crate::inside(state[id as usize], lower, upper);
            }
            let values = if is_active { self.tuning.likelihoods[k] } else { [0.0; 2] };
            coefficient.tuning.into_iter().zip(values).for_each(|(id, value)| state[id as usize] = value);
        }
    }
}

impl Kernel for Jumps {
    fn step(&mut self, state: &mut [f64], rng: &mut Rng, _: &mut Statistics) {
        let mut here = self.read(state);
        self.learn(&here);
        for indicator in 0..here.is_on.len() {
            if draw::uniform(rng) > SHARE_SKIPPED {
                self.jump(&[indicator], &mut here, state, rng);
            }
            let rivals = &self.tuning.rivals[indicator];
            let rival = rivals.get((draw::uniform(rng) * rivals.len() as f64) as usize).copied();
            if let Some(rival) = rival.filter(|&rival| here.is_on[rival] != here.is_on[indicator])
                && draw::uniform(rng) < 0.5
            {
                self.jump(&[indicator, rival], &mut here, state, rng);
            }
        }
        self.write(&here, state, rng);
    }

    fn is_adapted(&self) -> bool {
        self.tuning.is_finished()
    }

    fn finish_adaptation(&mut self) {
        self.tuning.finish();
    }

    fn save(&self) -> Vec<u8> {
        encode(&self.tuning)
    }

    fn restore(&mut self, saved: &[u8], _: &[f64]) -> Option<()> {
        self.tuning = decode(saved).filter(|saved: &Tuning| saved.quadratic.has_size_of(&self.tuning.quadratic))?;
        Some(())
    }
}

//! The numbers that decide the contest in warm-up. Costs are counts of simple operations, of which some four make a
//! nanosecond.

/// Draws with this autocorrelation time give four chains of 1,000 an effective size of 800, which leaves room for a
/// time that warm-up has understated by half.
pub const TRUSTED_TIME: f64 = 5.0;
/// The most that repeated sweeps may cost for one draw, so that they add about four seconds to a run at most.
pub const DRAW_BUDGET: f64 = 4e6;
/// A short warm-up may never meet a slow tail, and so understate the time severalfold. Cheap sweeps are therefore repeated
/// until it seems to be the first, for at most the second many operations a draw.
pub const CHEAP_CAUTION: (f64, f64) = (2.0, 0.25 * DRAW_BUDGET);
/// Repeats that only save the cost of storing draws gain little past this many.
pub const MOST_CHEAP_REPEATS: u32 = 8;

/// A series of this many autocorrelation times gives that time to within about a half, and a random walk seldom passes for one.
pub const TIMES_FOR_ESTIMATE: f64 = 30.0;
/// Cheap sweeps are measured for as long as it takes to store this many draws, which a run hardly notices.
pub const MEASURED_DRAWS: f64 = 8.0;
/// About what it takes to measure the slowest entry whose draws `DRAW_BUDGET` can still make trusted.
pub const MEASURING_BUDGET: f64 = 20.0 * TRUSTED_TIME * DRAW_BUDGET;
/// A series that is too short to be believed even then understates its price by about this factor.
pub const UNDERSTATEMENT: f64 = 2.0;
/// A challenger is measured for at least this share of the whole contest.
pub const MEASURED_SHARE: f64 = 0.2;
/// An entry that is not tuned after this many sweeps probably mixes slowly. It is then measured, and taken to cost the
/// second share of what that shows.
pub const SLOW_TUNING: u64 = 200;
pub const UNTUNED_SHARE: f64 = 0.5;
/// Past the first in all and the second for a sweep, to be surer of a warm-up would cost as much as the draws, whose own
/// diagnostics then tell the same. Very many cheaper sweeps show a hard posterior, which needs the care.
pub const DEAR_WARMUP: (f64, f64) = (6e9, 1e7);
/// An entry that is not tuned after this many sweeps is stuck, and is measured as it is.
pub const LONGEST_TUNING: u64 = 3_000;
/// A warm-up of set length with fewer steps left could not tune a challenger and measure it.
pub const FEWEST_STEPS_FOR_TRIAL: u64 = 100;

/// The favourite's tuning may cost as much as this many effective draws by another entry, which is about what a chain
/// needs in all.
pub const FAVOURITE_TUNING: f64 = 150.0;
/// A challenger's tuning may cost as much as this many, since it starts in the bulk of the posterior and may be wasted.
pub const CHALLENGER_TUNING: f64 = 50.0;
/// A challenger must be cheaper by this factor, so that noise seldom unseats the favourite.
pub const CHALLENGER_HANDICAP: f64 = 1.25;

/// An entry is in trouble if more than this share of its trajectories fail.
pub const FAILURE_SHARE: f64 = 0.015;
/// An entry in trouble may be missing a neck or a tail, so it loses to one that costs up to this many times as much.
pub const TROUBLE_PENALTY: f64 = 5.0;
/// An entry that covers less than this share of the range that another covers is stuck. Chance seldom halves a range.
pub const NARROWEST_SHARE: f64 = 0.5;

//! The evidence of a model: the density of its data, with every unknown integrated out.

use polya_dist::{ArrayFamily, Family};
use polya_graph::{Law, Network, Site};
use polya_plan::{Fault, Plan, Posterior, Role};

use crate::modes::{self, Evidence, Failure, fitted_sites};
use crate::start;
use crate::starter::relabelling;

/// These rules leave labels to kernels that keep the density to themselves, or that a sum would serve better.
const WITHOUT: [&str; 3] = ["collapse", "logistic-normal", "spike-slab"];
/// The mixture has a full covariance matrix, fitted to draws.
const MOST_UNKNOWNS: usize = 400;

fn refusal(site: &Site, message: &str, help: &str) -> Fault {
    Fault::at(site.origin, format!("the evidence is not defined, because {message}"), help)
}

/// What must be added to the log of the landscape's integral, unless the prior has no total.
fn log_constant(posterior: &Posterior) -> Result<f64, Fault> {
    let mut total = 0.0;
    for (id, site) in fitted_sites(posterior) {
        let parameters: Option<Vec<f64>> = site.parameters.iter().map(|parameter| parameter.as_constant()).collect();
        match (site.law, site.bounds, parameters) {
            _ if posterior.fields.spelt_out.contains(&id) || posterior.fields.pseudo.contains(&id) => {
                let message =
                    "the evidence needs the normalising constant of this element, which is too wide to sum over";
                return Err(Fault::at(site.origin, message, "compare such models by `polya compare` on their LOO"));
            }
            _ if site.observed => {}
            (Law::Scalar(Family::Flat), ..) => {
                return Err(refusal(
                    &site,
                    "this element has the improper prior `dflat`",
                    "give it a proper prior, whose width the evidence will depend on",
                ));
            }
            (Law::Array(ArrayFamily::CarNormal | ArrayFamily::RandomWalk1), ..) => {
                return Err(refusal(
                    &site,
                    "the intrinsic prior of this element is improper",
                    "use a proper prior, such as `dmnorm` with a full precision matrix",
                ));
            }
            // `I(,)` on a prior with fixed parameters truncates it.
            (Law::Scalar(family), Some(bounds), Some(parameters)) if bounds.censors => {
                let ends = bounds.lower.as_constant().zip(bounds.upper.as_constant());
                total -= ends
                    .map_or(0.0, |(lower, upper)| family.log_interval(family.just_below(lower), upper, &parameters));
            }
            _ => {}
        }
    }
    Ok(total)
}

/// `effort` multiplies the work that is spent.
pub fn evidence(network: Network, seed: u64, effort: f64) -> Result<Evidence, Fault> {
    let mut plan: Plan = polya_plan::plan_with(network, &WITHOUT.map(String::from), true)?;
    let constant = log_constant(&plan.posterior)?;
    let failure = |message: String, help: &str| Fault { message, help: Some(help.into()), site: None };
    let count = plan.posterior.with_role(Role::Sampled).count();
    if count > MOST_UNKNOWNS {
        let message = format!(
            "the evidence can be estimated for up to {MOST_UNKNOWNS} unknowns that cannot be summed or integrated out, and this model has {count}"
        );
        return Err(failure(message, "`polya compare` ranks such models by their LOO"));
    }
    let (relabelling, _) = relabelling(&mut plan);
    let terrain = modes::terrain(&mut plan.posterior, &relabelling);
    let (mut rng, mut kernels) = (polya_dist::rng(seed, u64::MAX), plan.kernels());
    let state = start::search(&plan, plan.network().graph.unknown_count(), &[], &mut kernels, &mut rng)?;
    let terrain = terrain.ok_or(Failure::NoPossibleDraw);
    match terrain.and_then(|mut terrain| modes::evidence(&mut terrain, &kernels, &state, effort, rng)) {
        Ok(found) if found.log.is_finite() => Ok(Evidence { log: found.log + constant, ..found }),
        Err(Failure::TooManyModes) => Err(failure(
            "the evidence could not be estimated, because the posterior has too many modes".into(),
            "`polya compare` ranks such models by their LOO",
        )),
        _ => Err(failure(
            "the evidence could not be estimated, because no draw from a fit to the posterior was possible".into(),
            "look for unknowns that an observed sum ties together",
        )),
    }
}

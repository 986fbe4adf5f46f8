//! A plan: the moves that the rules return, in the order of the list.

use polya_graph::{Graph, Network, Site, UnknownId};

use crate::Fault;
use crate::explain::{Step, steps};
use crate::moves::{Declined, Move, Verdict};
use crate::posterior::{Options, Posterior, Reducer, Role};
use crate::rules::{Conditionals, Pass, RULES, Target, optional_rules};

/// Goes up whenever a kernel's saved state changes its layout or meaning, so that an older one is never misread.
pub const REVISION: u32 = 4;

pub struct Plan {
    pub posterior: Posterior,
    pub moves: Vec<Move>,
    declined: Vec<Declined>,
    /// How much of the graph's unknowns a chain's state holds.
    pub state_len: usize,
    /// Unknowns that drift along a ridge which the data say nothing of, in order. Warm-up does not judge by them.
    pub unidentified: Vec<UnknownId>,
    /// Copies of observed sites, with unknowns for their values.
    pub(crate) replicates: Vec<Site>,
}

impl Options {
    /// `without` names rules to leave out; `all` leaves only the fallbacks. With `pseudo_likelihood`, a wide field with
    /// unknown scores is fitted approximately, and not refused.
    pub fn new(without: &[String], pseudo_likelihood: bool) -> Result<Options, Fault> {
        let names: Vec<&str> = optional_rules().map(|rule| rule.name).collect();
        if let Some(name) = without.iter().find(|name| *name != "all" && !names.contains(&name.as_str())) {
            let help = Some(format!("the rules are {}; `all` turns every one off", names.join(", ")));
            return Err(Fault { message: format!("there is no rule named `{name}`"), help, site: None });
        }
        Ok(Options { without: without.to_vec(), pseudo_likelihood, ..Options::default() })
    }
}

pub fn plan(network: Network, without: &[String]) -> Result<Plan, Fault> {
    plan_with(network, without, false)
}

pub fn plan_with(network: Network, without: &[String], pseudo_likelihood: bool) -> Result<Plan, Fault> {
    Plan::new(Posterior::new(network, Options::new(without, pseudo_likelihood)?))
}

impl Plan {
    /// Runs the rules that serve the posterior's goal.
    pub fn new(mut posterior: Posterior) -> Result<Plan, Fault> {
        crate::rounding::keep_finely(&mut posterior.network);
        let mut plan = Plan {
            posterior,
            moves: Vec::new(),
            declined: Vec::new(),
            state_len: 0,
            unidentified: Vec::new(),
            replicates: Vec::new(),
        };
        let (mut conditionals, mut target) = (None, None);
        for listed in RULES {
            if !listed.serves(&plan.posterior) {
                continue;
            }
            if !matches!(listed.pass, Pass::Reduce(_) | Pass::Variant) {
                plan.freeze();
            }
            let Plan { posterior, moves, .. } = &mut plan;
            let verdicts = match listed.pass {
                Pass::Reduce(reduce) => reduce(&mut Reducer::new(posterior))?,
                Pass::Sample(offer) => offer(posterior, moves)?,
                Pass::Gibbs(offer) => {
                    let part = conditionals.get_or_insert_with(|| Conditionals::of(posterior, moves));
                    part.as_mut().map_or_else(Vec::new, |part| offer(posterior, part))
                }
                Pass::Smooth(offer) => offer(posterior, target.get_or_insert_with(|| Target::of(posterior, moves))),
                Pass::Variant => Vec::new(),
            };
            verdicts.into_iter().for_each(|verdict| plan.accept(verdict));
        }
        plan.freeze();
        plan.state_len = plan.posterior.network.graph.unknown_count();
        Ok(plan)
    }

    /// Ends the reductions, and makes the moves that waited for that.
    fn freeze(&mut self) {
        self.posterior.freeze();
        for chosen in &mut self.moves {
            if let Some(make) = chosen.deferred.take() {
                *chosen = make(&mut self.posterior);
            }
        }
    }

    pub fn accept(&mut self, verdict: Verdict) {
        match verdict {
            Ok(chosen) => {
                chosen.role.into_iter().for_each(|role| self.posterior.assign(&chosen.unknowns, role));
                self.moves.push(chosen);
            }
            Err(declined) => self.declined.push(declined),
        }
    }

    pub fn network(&self) -> &Network {
        &self.posterior.network
    }

    pub fn graph_mut(&mut self) -> &mut Graph {
        &mut self.posterior.network.graph
    }

    pub fn steps(&self) -> Vec<Step> {
        steps(self.network(), &self.moves, &self.declined)
    }

    /// The challengers that `steps` leaves out, since they serve no unknowns in particular.
    pub fn reserves(&self) -> impl Iterator<Item = &Move> {
        self.moves.iter().filter(|chosen| chosen.is_challenger() && chosen.unknowns.is_empty())
    }

    /// The unknowns that kernels hold. The others are drawn again from these when they are recorded.
    pub fn sampled(&self) -> Vec<UnknownId> {
        self.posterior.with_role(Role::Sampled).collect()
    }
}

//! Puts the updates that a survey has chosen in order, as one kernel.

use polya_graph::{Term, UnknownId};
use polya_infer::{Priced, Sweep, draw_cost};

use super::NO_KNOWN_FORM;
use super::posterior::Posterior;
use super::survey::{Kind, Survey, Update};
use crate::planner::{Block, Planner, Role};
use crate::rules::gaussian::{self, Normal};
use crate::rules::{conjugate, marginal, rescale, single_site};

/// Sweeps of warm-up where one normal block at most alternates with its scales, where several alternate, and where
/// normal unknowns are drawn one at a time.
const WARMUP: [u64; 3] = [100, 200, 500];
/// Unknowns of each relation whose autocorrelation decides how often the sweep is repeated.
const MOST_WATCHED: usize = 3;
/// Integrating out one of several large blocks that alternate gains little, and is tried only below this cost.
const DEAREST_ALTERNATING: f64 = 50_000.0;
/// A block of fewer unknowns hardly holds back a conjugate scale of its data.
const FEWEST_THAT_SLOW: usize = 16;
/// Pairs of relations that are tried for a move of their relative size.
const MOST_PAIRS: usize = 6;
const KNOWN_FORM: &str = "given the rest, that is exactly their distribution";

struct Assembly<'a> {
    planner: &'a mut Planner,
    survey: &'a Survey,
    total: Term,
    switches: &'a [UnknownId],
    kernels: Vec<Box<dyn Priced>>,
    draw_cost: f64,
    warmup: u64,
}

pub fn add(
    planner: &mut Planner,
    survey: &Survey,
    posterior: Posterior,
    mut updates: Vec<(Vec<UnknownId>, Update)>,
    switches: &[UnknownId],
) {
    if updates.is_empty() {
        return;
    }
    let taken = || survey.with_fate(true).map(|entry| &entry.0.unknowns);
    let unknowns: Vec<UnknownId> = taken().flatten().chain(switches).copied().collect();
    let (total, draw_cost) = (posterior.total, draw_cost(unknowns.len()));
    let mut sweep = Assembly { planner, survey, total, switches, kernels: Vec::new(), draw_cost, warmup: WARMUP[0] };
    sweep.add_slices();
    // Other kernels have these weights integrated out, so they are drawn afresh just before those that use them.
    if let Some(weights) = posterior.weights_for(sweep.planner, &unknowns) {
        sweep.kernels.push(Box::new(weights));
    }
    updates.sort_by_key(|entry| matches!(entry.1, Update::Normal(_)));
    for (unknowns, update) in updates {
        match update {
            Update::Table(table) => {
                sweep.planner.claim(conjugate::RULE.name, &unknowns, Role::Sampled, table.method(), KNOWN_FORM);
                sweep.kernels.push(Box::new(table.kernel(&sweep.planner.network.graph)));
            }
            Update::Normal(normal) => sweep.add_normal(&unknowns, *normal),
        }
    }
    sweep.add_rescalings();
    let Assembly { kernels, warmup, .. } = sweep;
    // Repeats cannot hurry what waits for discrete unknowns, and a lone update is exact.
    let is_discrete = |id: UnknownId| planner.network.unknowns()[id as usize].discrete;
    let waits = planner.with_role(Role::Open).chain(planner.with_role(Role::Sampled)).any(is_discrete);
    let some =
        |ids: &'_ Vec<UnknownId>| ids.iter().step_by(ids.len().div_ceil(MOST_WATCHED)).copied().collect::<Vec<_>>();
    let watched = if waits || kernels.len() == 1 { Vec::new() } else { taken().flat_map(some).collect() };
    planner.add_kernel(Sweep::new(kernels, watched, draw_cost), warmup);
}

impl<'a> Assembly<'a> {
    fn add_slices(&mut self) {
        for (block, _) in self.survey.with_fate(true).filter(|entry| *entry.1 == Kind::Other) {
            self.kernels.push(Box::new(single_site::continuous(self.planner, &block.unknowns)));
            self.planner.decline(conjugate::RULE.name, &block.unknowns, NO_KNOWN_FORM);
            let reason = "each is cheap to move alone, and the unknowns around them have exact updates";
            self.planner.claim("fallback", &block.unknowns, Role::Sampled, "slice sampling, one at a time", reason);
        }
    }

    fn add_normal(&mut self, unknowns: &[UnknownId], normal: Normal) {
        let planner = &mut *self.planner;
        let is_block = planner.allows(gaussian::RULE.name);
        let (jointly, coefficients) = (is_block || normal.is_diagonal, normal.coefficients.clone());
        if is_block && !(normal.is_diagonal && planner.allows(conjugate::RULE.name)) {
            let (method, reason) =
                ("drawn as one normal block, by Cholesky factorisation", "given the rest, they are jointly normal");
            planner.claim(gaussian::RULE.name, unknowns, Role::Sampled, method, reason);
        } else {
            let method = "Gibbs sampling, from a normal distribution";
            planner.claim(conjugate::RULE.name, unknowns, Role::Sampled, method, KNOWN_FORM);
        }
        let kernel = normal.kernel(&planner.network.graph, jointly);
        if !jointly {
            self.warmup = WARMUP[2];
            return self.kernels.push(Box::new(kernel));
        }
        let partners = self.survey.partners(unknowns[0]);
        self.warmup = self.warmup.max(WARMUP[usize::from(!partners.is_empty())]);
        let has_large_partner = partners.iter().any(|block| block.unknowns.len() > marginal::MOST_COORDINATES);
        let is_dear = has_large_partner && kernel.cost() > DEAREST_ALTERNATING;
        let scales = if is_dear { Vec::new() } else { self.scales(unknowns, partners) };
        let other_cost = self.draw_cost + self.kernels.iter().map(|kernel| kernel.cost()).sum::<f64>();
        let setting =
            marginal::Setting { total: self.total, unknowns, scales: &scales, switches: self.switches, other_cost };
        self.kernels.push(marginal::kernel(self.planner, kernel, &coefficients, setting));
    }

    /// The blocks that a normal block of these unknowns could hold back. Smaller `partners` count, as an
    /// autoregression's coefficient does beside its states.
    fn scales(&self, unknowns: &[UnknownId], mut partners: Vec<&'a Block>) -> Vec<&'a Block> {
        partners.retain(|block| block.unknowns.len() < unknowns.len());
        let scales = self.survey.with_fate(true).filter(|entry| !matches!(entry.1, Kind::Normal(_)));
        let scales: Vec<(&Block, &Kind)> = scales.collect();
        let network = &self.planner.network;
        let governs = || {
            let sites = unknowns.iter().map(|&id| network.site_of(id));
            let read = network.graph.unknowns_of(&sites.flat_map(|site| site.parameters).collect::<Vec<Term>>());
            scales.iter().flat_map(|entry| &entry.0.unknowns).any(|id| read.binary_search(id).is_ok())
        };
        let may_be_slow =
            unknowns.len() >= FEWEST_THAT_SLOW || scales.iter().any(|entry| *entry.1 == Kind::Other) || governs();
        scales.into_iter().map(|entry| entry.0).filter(|_| may_be_slow).chain(partners).collect()
    }

    fn add_rescalings(&mut self) {
        if !self.planner.allows(rescale::RULE.name) {
            return;
        }
        let blocks: Vec<&Block> = self.survey.with_fate(true).map(|entry| entry.0).collect();
        for pair in self.survey.alternating_pairs().take(MOST_PAIRS) {
            if let Some(kernel) = rescale::kernel(self.planner, pair, &blocks, self.total) {
                self.kernels.push(Box::new(kernel));
            }
        }
    }
}

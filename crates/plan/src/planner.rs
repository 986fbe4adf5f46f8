//! The posterior as rules see and change it.

use polya_graph::{Density, Graph, Law, Marks, Network, Site, SiteId, Substitution, Term, UnknownId};
use polya_infer::Kernel;
use polya_tile::{Evaluator, Program};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::Step;

/// One part of the log posterior.
#[derive(Clone, Copy, PartialEq)]
pub enum Factor {
    Site(SiteId),
    /// What a rule made of some sites, named after one of them.
    Term(Term, SiteId),
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Role {
    /// No rule has taken it yet.
    Open,
    Sampled,
    /// Out of the posterior, and drawn again by a [`Removal`].
    Removed,
    /// Out of the posterior, and drawn from its parents.
    Forward,
}

/// Unknowns that a rule has summed or integrated out.
pub trait Removal: Send + Sync {
    fn unknowns(&self) -> &[UnknownId];

    /// A kernel that draws them exactly, given the sampled unknowns and those of later removals.
    fn recovery(&self, network: &mut Network) -> Box<dyn Kernel>;

    /// A kernel that gives them their jointly most probable values, where they are discrete.
    fn most_probable(&self, network: &mut Network) -> Box<dyn Kernel> {
        self.recovery(network)
    }

    /// Observed sites that go together once these unknowns are summed out, with their joint log likelihood.
    fn likelihoods(&self, _network: &mut Network) -> Vec<(Vec<SiteId>, Term)> {
        Vec::new()
    }

    /// Observed sites that have become one factor, which is named after the first of them.
    fn merged_sites(&self) -> &[Vec<SiteId>] {
        &[]
    }
}

/// The open unknowns of one relation.
#[derive(Clone)]
pub struct Block {
    pub law: Law,
    pub discrete: bool,
    pub sites: Vec<SiteId>,
    pub unknowns: Vec<UnknownId>,
}

/// What planning must know of the fields.
#[derive(Default)]
pub struct Fields {
    /// Whether the user accepts pseudo-likelihood for a wide field with unknown scores.
    pub allows_pseudo: bool,
    /// Those that are too wide to eliminate.
    pub wide: FxHashSet<SiteId>,
    /// Those whose scores are plain factors: the prior of their labels.
    pub spelt_out: FxHashSet<SiteId>,
    /// Those fitted by pseudo-likelihood. Their factors serve the parameters alone, and their labels follow `scores`.
    pub pseudo: FxHashSet<SiteId>,
    pub scores: Vec<Factor>,
    pub labels: Vec<UnknownId>,
}

pub struct Planner {
    pub network: Network,
    /// The log posterior of the open and sampled unknowns.
    pub factors: Vec<Factor>,
    pub roles: Vec<Role>,
    /// In the order of a sweep.
    pub kernels: Vec<Box<dyn Kernel>>,
    /// The unknowns that NUTS moves together, in order.
    pub joint: Vec<UnknownId>,
    /// Coefficients that are switched on and off, each with the information and the pull of its data.
    pub switched: FxHashMap<UnknownId, (Term, Term)>,
    /// The place of a kernel whose density has every factor.
    pub scorer: Option<usize>,
    pub removals: Vec<Box<dyn Removal>>,
    /// Sweeps that a chain makes at least before warm-up may end.
    pub least_warmup: u64,
    /// Whether discrete unknowns are summed out whatever that costs, as optimisation needs.
    pub sums_everything: bool,
    pub fields: Fields,
    pub steps: Vec<Step>,
    without: Vec<String>,
    declined: Vec<(u32, &'static str, String)>,
}

impl Factor {
    pub fn site(self) -> SiteId {
        match self {
            Factor::Site(site) | Factor::Term(_, site) => site,
        }
    }

    /// The terms that it depends on.
    pub fn terms(self, network: &Network) -> SmallVec<[Term; 6]> {
        match self {
            Factor::Site(site) => network.site(site).terms().collect(),
            Factor::Term(term, _) => SmallVec::from_slice(&[term]),
        }
    }

    pub fn add_to(self, density: &mut Density, network: &mut Network) {
        match self {
            Factor::Site(site) => {
                let site = network.site(site);
                density.add_site(&mut network.graph, &site);
            }
            Factor::Term(term, _) => density.add(1.0, term),
        }
    }

    pub fn add_rewritten(self, density: &mut Density, network: &mut Network, substitution: &mut Substitution) {
        match self {
            Factor::Site(site) => {
                let site = network.site(site);
                let site = substitution.apply_to_site(&mut network.graph, &site);
                density.add_site(&mut network.graph, &site);
            }
            Factor::Term(term, _) => density.add(1.0, substitution.apply(&mut network.graph, term)),
        }
    }
}

/// An evaluator of `outputs` in which nothing varies.
pub fn evaluator(graph: &Graph, outputs: &[Term]) -> Evaluator {
    Evaluator::new(Program::new(graph, outputs, &[]))
}

impl Planner {
    /// Starts with every site in the posterior and every unknown open.
    pub fn new(network: Network, without: &[String]) -> Planner {
        Planner {
            factors: (0..network.site_count() as SiteId).map(Factor::Site).collect(),
            roles: vec![Role::Open; network.unknowns().len()],
            network,
            kernels: Vec::new(),
            joint: Vec::new(),
            switched: FxHashMap::default(),
            scorer: None,
            removals: Vec::new(),
            least_warmup: 0,
            sums_everything: false,
            fields: Fields::default(),
            steps: Vec::new(),
            without: without.to_vec(),
            declined: Vec::new(),
        }
    }

    pub fn allows(&self, rule: &str) -> bool {
        !self.without.iter().any(|name| name == rule || name == "all")
    }

    pub fn with_role(&self, role: Role) -> impl Iterator<Item = UnknownId> + '_ {
        (0..).zip(&self.roles).filter(move |entry| *entry.1 == role).map(|entry| entry.0)
    }

    /// The open unknowns, by relation, in order of first appearance.
    pub fn blocks(&self) -> Vec<Block> {
        self.blocks_of(self.with_role(Role::Open))
    }

    /// `unknowns` must be in order.
    pub fn blocks_of(&self, unknowns: impl Iterator<Item = UnknownId>) -> Vec<Block> {
        let (mut blocks, mut places) = (Vec::<Block>::new(), FxHashMap::default());
        for id in unknowns {
            let unknown = self.network.unknowns()[id as usize];
            let Site { law, origin, .. } = self.network.site(unknown.site);
            let place = *places.entry(origin.relation).or_insert(blocks.len());
            if place == blocks.len() {
                blocks.push(Block { law, discrete: unknown.discrete, sites: Vec::new(), unknowns: Vec::new() });
            }
            blocks[place].unknowns.push(id);
            if blocks[place].sites.last() != Some(&unknown.site) {
                blocks[place].sites.push(unknown.site);
            }
        }
        blocks
    }

    pub fn marks(&self, unknowns: &[UnknownId]) -> Marks {
        Marks::new(&self.network.graph, unknowns.iter().copied())
    }

    pub fn touches(&self, factor: Factor, marks: &Marks) -> bool {
        match factor {
            Factor::Site(site) => marks.any(self.network.site(site).terms()),
            Factor::Term(term, _) => marks.has(term),
        }
    }

    /// The factors that depend on marked unknowns.
    pub fn factors_of(&self, marks: &Marks) -> Vec<Factor> {
        self.factors.iter().copied().filter(|&factor| self.touches(factor, marks)).collect()
    }

    /// The sum of some factors, as one term.
    pub fn log_density(&mut self, factors: &[Factor]) -> Term {
        let mut density = Density::default();
        factors.iter().for_each(|factor| factor.add_to(&mut density, &mut self.network));
        density.take(&mut self.network.graph)
    }

    fn relations(&self, unknowns: &[UnknownId]) -> Vec<u32> {
        let site = |&id: &UnknownId| self.network.site_of(id);
        let mut relations: Vec<u32> = unknowns.iter().map(|id| site(id).origin.relation).collect();
        relations.sort_unstable();
        relations.dedup();
        relations
    }

    /// Notes for `explain` why a rule passed these unknowns over.
    pub fn decline(&mut self, rule: &'static str, unknowns: &[UnknownId], reason: impl Into<String>) {
        let reason = reason.into();
        for relation in self.relations(unknowns) {
            if !self.declined.iter().any(|earlier| earlier.0 == relation && earlier.1 == rule) {
                self.declined.push((relation, rule, reason.clone()));
            }
        }
    }

    /// Gives unknowns their role, and tells `explain` by what method and why.
    pub fn claim(&mut self, rule: &'static str, unknowns: &[UnknownId], role: Role, method: &str, reason: &str) {
        unknowns.iter().for_each(|&id| self.roles[id as usize] = role);
        self.describe(rule, unknowns, method, reason);
    }

    /// Adds a step to the explanation.
    pub fn describe(&mut self, rule: &'static str, unknowns: &[UnknownId], method: &str, reason: &str) {
        let relations = self.relations(unknowns);
        let mut declined = Vec::new();
        for (_, other, why) in self.declined.extract_if(.., |entry| relations.contains(&entry.0)) {
            if other != rule && !declined.contains(&(other, why.clone())) {
                declined.push((other, why));
            }
        }
        if !unknowns.is_empty() {
            let (method, reason) = (method.to_owned(), reason.to_owned());
            self.steps.push(Step { rule, method, reason, relations, unknowns: unknowns.len(), declined });
        }
    }

    /// Adds a kernel to the sweep, which must then be made at least `least_warmup` times in warm-up.
    pub fn add_kernel(&mut self, kernel: impl Kernel + 'static, least_warmup: u64) {
        self.kernels.push(Box::new(kernel));
        self.least_warmup = self.least_warmup.max(least_warmup);
    }
}

//! The part of a posterior in which the density is smooth: the target of the moves that follow gradients.

use std::cell::LazyCell;
use std::sync::Arc;

use polya_graph::{Graph, Term, UnknownId};
use polya_infer::{Hamiltonian, NutsBlock};
use polya_numeric::curvature::WIDEST_CLIQUE;

use super::noncentre::{Effects, Joints};
use super::{interweave, nuts};
use crate::coordinates::Coordinates;
use crate::limits::EASY_GRADIENTS;
use crate::moves::Move;
use crate::posterior::{Posterior, Role, differentiator};
use crate::sparsity::sparsity;

pub struct Target {
    /// In order. Empty if there is no such part.
    pub unknowns: Vec<UnknownId>,
    /// The continuous unknowns that are left out, because the density jumps in them.
    pub rough: Vec<UnknownId>,
    /// The unknowns that form chains of effects, in order.
    pub chained: Vec<UnknownId>,
    /// The normal fits that earlier moves learn.
    pub fits: Vec<(UnknownId, (Term, Term))>,
    /// The unknowns that the graph had before any coordinates. Earlier kernels may keep some up to date, such as counts.
    written: usize,
    density: Option<Density>,
    /// The effects that the coordinates rescale, until the kernel is compiled.
    effects: Option<Effects>,
    pub joints: Joints,
    kernel: Option<Hamiltonian>,
    /// Whether NUTS has been split into independent groups.
    pub is_split: bool,
}

/// The log density, in unconstrained coordinates.
pub struct Density {
    pub coordinates: Coordinates,
    pub total: Term,
    pub has_every_factor: bool,
}

impl Target {
    pub fn of(posterior: &Posterior, moves: &[Move]) -> Target {
        let (unknowns, rough) = if posterior.allows(nuts::RULE.name) { split(posterior) } else { Default::default() };
        Target {
            chained: interweave::chained(posterior, &unknowns),
            unknowns,
            rough,
            fits: moves.iter().flat_map(|chosen| &chosen.fits).copied().collect(),
            written: posterior.network.graph.unknown_count(),
            density: None,
            effects: None,
            joints: Joints::default(),
            is_split: false,
            kernel: None,
        }
    }

    /// `None` if there are no such unknowns. Unless a rule has chosen the coordinates, they are the usual ones.
    pub fn density(&mut self, posterior: &mut Posterior) -> Option<&mut Density> {
        if self.density.is_none() && !self.unknowns.is_empty() {
            self.write_in(posterior, Effects::among(posterior, &[], &[], &self.fits));
        }
        self.density.as_mut()
    }

    /// NUTS on the density as it is written by now.
    pub fn kernel(&mut self, posterior: &mut Posterior) -> Option<Hamiltonian> {
        if self.kernel.is_none() {
            let Density { coordinates, total, .. } = self.density(posterior)?;
            let block = block(&mut posterior.network.graph, *total, coordinates.ids.clone());
            let chart = coordinates.chart(&posterior.network);
            let reads_others = block.program().fixed().iter().any(|&id| (id as usize) < self.written);
            let kernel = Hamiltonian::of(chart, block, reads_others || !self.joints.sliced.is_empty());
            let mut centrings = self.effects.take()?.learners(posterior);
            centrings.extend(self.joints.learners(posterior));
            self.kernel = Some(kernel.with_centrings(centrings));
        }
        self.kernel.clone()
    }

    /// The gradients that NUTS takes for an effective draw from an easy target of this size.
    pub fn easy_gradients(&self) -> f64 {
        EASY_GRADIENTS * (self.unknowns.len() as f64).powf(0.25)
    }

    /// Writes the density in coordinates that rescale these effects and the joint ones. Returns those of the first kind.
    pub fn write_in(&mut self, posterior: &mut Posterior, mut effects: Effects) -> Vec<UnknownId> {
        let factors = posterior.factors_of(&self.unknowns);
        let mut coordinates = Coordinates::with(posterior, &self.unknowns, |chart, network, site| {
            self.joints.claim(chart, network, site) || effects.offer(chart, network, site)
        });
        let total = self.joints.log_density(&mut coordinates, &mut posterior.network, &factors);
        self.density = Some(Density { coordinates, total, has_every_factor: factors.len() == posterior.factors.len() });
        self.effects.insert(effects).ids()
    }
}

/// NUTS on `total`, with a metric from its curvature where that pays.
pub fn block(graph: &mut Graph, total: Term, coordinates: Vec<UnknownId>) -> NutsBlock {
    let density = differentiator(graph, total, &coordinates);
    let sparsity =
        (coordinates.len() > WIDEST_CLIQUE).then(|| sparsity(graph, total, &coordinates).map(Arc::new)).flatten();
    NutsBlock::new(coordinates, density).with_curvature(sparsity)
}

/// The open continuous unknowns in which the density has no jump.
pub fn smooth_unknowns(posterior: &Posterior) -> Vec<UnknownId> {
    split(posterior).0
}

/// The open continuous unknowns in which the density has no jump, and the others.
fn split(posterior: &Posterior) -> (Vec<UnknownId>, Vec<UnknownId>) {
    let network = &posterior.network;
    let terms = posterior.factors.iter().flat_map(|factor| factor.terms(network));
    let mut is_rough = vec![false; network.site_count()];
    for id in network.graph.unknowns_under_jumps(terms) {
        if let Some(unknown) = network.unknowns().get(id as usize) {
            is_rough[unknown.site as usize] = true;
        }
    }
    let of = |id: &UnknownId| network.unknowns()[*id as usize];
    // Each limit that a summed-out label may choose is a step in the sum, which stops NUTS but not an optimiser.
    if !posterior.removals.is_empty() && !posterior.sums_everything() {
        let removed = LazyCell::new(|| posterior.marks(&posterior.with_role(Role::Removed).collect::<Vec<_>>()));
        for id in posterior.with_role(Role::Open) {
            let site = network.site_of(id);
            is_rough[of(&id).site as usize] |= site.limits().any(|limit| !limit.is_constant() && removed.has(limit));
        }
    }
    posterior.with_role(Role::Open).filter(|id| !of(id).discrete).partition(|id| !is_rough[of(id).site as usize])
}

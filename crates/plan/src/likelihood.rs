//! The log likelihood of the data, as terms to record.

use polya_graph::{Density, SiteId, Term};
use rustc_hash::FxHashSet;

use crate::Plan;
use crate::planner::Factor;

impl Plan {
    /// One term for each observed site, or for each group that shares summed-out unknowns, named by its first site.
    pub fn log_likelihoods(&mut self) -> Vec<(SiteId, Term)> {
        let planner = &mut self.planner;
        let (mut terms, mut covered) = (Vec::new(), FxHashSet::default());
        for removal in planner.removals.iter().rev() {
            for (sites, term) in removal.likelihoods(&mut planner.network) {
                if sites.first().is_some_and(|first| !covered.contains(first)) {
                    terms.push((sites[0], term));
                    covered.extend(sites);
                }
            }
        }
        for id in (0..planner.network.site_count() as SiteId).filter(|id| !covered.contains(id)) {
            let site = planner.network.site(id);
            if site.observed {
                terms.push((id, site.log_density(&mut planner.network.graph)));
            }
        }
        terms.sort_unstable();
        terms
    }

    /// Minus twice the log likelihood given every unknown, latent ones included.
    pub fn deviance(&mut self) -> Term {
        let (network, mut density) = (&mut self.planner.network, Density::default());
        for id in 0..network.site_count() as SiteId {
            if network.site(id).observed {
                Factor::Site(id).add_to(&mut density, network);
            }
        }
        let total = density.take(&mut network.graph);
        network.graph.scale(-2.0, total)
    }
}

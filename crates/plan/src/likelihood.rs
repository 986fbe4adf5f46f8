//! The log likelihood of the data, as terms to record.

use polya_graph::{Density, Law, Network, Site, SiteId, Term};
use rustc_hash::FxHashSet;

use crate::Plan;
use crate::planner::Factor;
use crate::rules::field;

/// The log probability of the known labels of each observed field that is not `covered`.
fn of_fields(network: &mut Network, covered: &FxHashSet<SiteId>) -> Vec<(SiteId, Term)> {
    let is_wanted = |(id, site): &(SiteId, Site)| site.law == Law::Field && site.observed && !covered.contains(id);
    let (ids, sites): (Vec<SiteId>, Vec<Site>) = network.sites().filter(is_wanted).unzip();
    ids.into_iter().zip(field::log_likelihoods(&mut network.graph, &sites)).collect()
}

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
            for sites in removal.merged_sites() {
                if covered.contains(&sites[0]) {
                    covered.extend(sites);
                }
            }
        }
        for id in (0..planner.network.site_count() as SiteId).filter(|id| !covered.contains(id)) {
            let site = planner.network.site(id);
            if site.observed && site.law != Law::Field {
                terms.push((id, site.log_density(&mut planner.network.graph)));
            }
        }
        terms.extend(of_fields(&mut planner.network, &covered));
        terms.sort_unstable();
        terms
    }

    /// A site's log density given every unknown, and the elements of each of its parameters and bounds.
    pub fn density_and_inputs(&mut self, site: &Site) -> (Term, Vec<Vec<Term>>) {
        let graph = &mut self.planner.network.graph;
        (site.log_density(graph), site.inputs().map(|input| graph.elements(input)).collect())
    }

    /// Minus twice the log likelihood given every unknown, latent ones included; but a field's missing labels are
    /// summed out.
    pub fn deviance(&mut self) -> Term {
        let (network, mut density) = (&mut self.planner.network, Density::default());
        for id in 0..network.site_count() as SiteId {
            let site = network.site(id);
            if site.observed && site.law != Law::Field {
                Factor::Site(id).add_to(&mut density, network);
            }
        }
        of_fields(network, &FxHashSet::default()).into_iter().for_each(|(_, term)| density.add(1.0, term));
        let total = density.take(&mut network.graph);
        network.graph.scale(-2.0, total)
    }
}

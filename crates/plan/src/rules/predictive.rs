//! Sites with no observed descendant leave the posterior, and are simulated when they are monitored.

use polya_dist::Family;
use polya_graph::{Law, UnknownId};
use polya_infer::unseen_nodes;

use crate::Fault;
use crate::planner::{Factor, Planner, Role};

pub fn apply(planner: &mut Planner) -> Result<(), Fault> {
    let network = &planner.network;
    let (mut read, mut nodes) = (vec![false; network.graph.node_count()], Vec::new());
    let (mut factors, mut predictive) = (Vec::new(), Vec::<UnknownId>::new());
    for (id, site) in network.sites().rev() {
        // Censoring bounds are data, and a wide field can be drawn only by a Markov chain.
        let is_data =
            site.observed || site.bounds.is_some_and(|bounds| bounds.censors) || planner.fields.wide.contains(&id);
        let is_read = |unknown| network.graph.unknown(unknown).node().is_some_and(|node| read[node]);
        if is_data || network.unknowns_of(id).any(is_read) {
            nodes.clear();
            unseen_nodes(&network.graph, site.inputs(), &mut read, &mut nodes);
            factors.push(Factor::Site(id));
        } else if site.law == Law::Scalar(Family::Flat) {
            let message = "no data depend on this element, so its flat prior leaves it with no distribution";
            return Err(Fault::at(site.origin, message, "give it a proper prior, such as `dnorm(0, 1.0E-6)`"));
        } else {
            predictive.extend(network.unknowns_of(id));
        }
    }
    factors.reverse();
    planner.factors = factors;
    planner.claim(
        "predictive",
        &predictive,
        Role::Forward,
        "simulated forwards when monitored",
        "no data depend on them",
    );
    Ok(())
}

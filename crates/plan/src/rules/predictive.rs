//! Sites with no observed descendant leave the posterior, and are simulated when they are monitored.

use polya_dist::Family;
use polya_graph::{Law, Reach, UnknownId};

use crate::Fault;
use crate::planner::{Factor, Planner, Role};

pub fn apply(planner: &mut Planner) -> Result<(), Fault> {
    let network = &planner.network;
    let (mut read, mut factors, mut predictive) = (Reach::new(&network.graph), Vec::new(), Vec::<UnknownId>::new());
    for (id, site) in network.sites().rev() {
        // A wide field can be drawn only by a Markov chain.
        if site.is_data() || planner.fields.wide.contains(&id) || network.is_reached(id, &read) {
            read.add(&network.graph, site.inputs());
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

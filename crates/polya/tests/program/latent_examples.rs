//! The examples with binary data or discrete unknowns, run as their pages say, recover what they were simulated from.

use crate::desk::{Desk, figure, in_repository};

const TRUTHS: [(&str, &[(&str, f64)]); 6] = [
    ("logistic-regression", &[("base", -1.0), ("per.mg", 0.03), ("per.year", -0.04)]),
    ("naive-bayes", &[("share", 0.4), ("rate[1,3]", 0.5), ("rate[2,1]", 0.6)]),
    ("mixture", &[("share[1]", 0.65), ("centre[1]", 22.0), ("centre[2]", 31.0), ("spread[2]", 3.0)]),
    ("hmm", &[("rate[1]", 2.0), ("rate[2]", 7.0), ("move[1,1]", 0.95)]),
    ("occupancy", &[("base", 0.3), ("slope", 1.0), ("detection", 0.35)]),
    ("capture-recapture", &[("survival", 0.7), ("capture", 0.5)]),
];

#[test]
fn each_recovers_its_truth() {
    for (name, truths) in TRUTHS {
        let folder = format!("examples/{name}/");
        let page = std::fs::read_to_string(in_repository(&folder).join("README.md")).unwrap();
        let command = page.split("```").nth(1).unwrap().trim_start_matches("sh\npolya");
        let fit = Desk::copy_of(&folder).json(&(command.replace(&folder, "").replace(['\\', '"'], "") + " --seed 1"));
        for &(element, truth) in truths {
            assert!(figure(&fit, element, "rhat") < 1.01, "{name}: {element} has not mixed");
            let error = (figure(&fit, element, "mean") - truth) / figure(&fit, element, "sd");
            assert!(error.abs() < 3.5, "{name}: {element} is off by {error} standard deviations");
        }
    }
}

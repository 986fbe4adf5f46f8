//! The commands of docs/tutorial.md, and what it says that they show.

use std::fs;

use crate::desk::{Desk, assert_says, figure, in_repository};

#[test]
fn the_tutorial_runs_as_written() {
    let (desk, page) =
        (Desk::copy_of("examples/tutorial"), fs::read_to_string(in_repository("docs/tutorial.md")).unwrap());
    assert_says(&page, &desk.read("clinics.bug"));
    assert_says(&page, &desk.read("new.csv"));
    let commands: Vec<&str> = page.lines().filter_map(|line| line.strip_prefix("polya ")).collect();
    let said: String = commands.iter().map(|line| desk.ok(line)).map(|outcome| outcome.out + &outcome.err).collect();
    for note in page.lines().filter(|line| line.starts_with("note: ")) {
        assert_says(&said, note);
    }
    assert_says(&desk.read("clinics/report.html"), "u[Leeds]");

    // The data were simulated with these values.
    let fit = desk.json("summary clinics");
    for (name, truth) in [("slope", -0.4), ("base[gel]", 0.52), ("spread", 0.8), ("age.sd", 12.0)] {
        assert!((figure(&fit, name, "mean") - truth).abs() < 3.0 * figure(&fit, name, "sd"), "{name}");
    }
    let predicted = desk.json("predict clinics --data new.csv --monitor p");
    assert!(figure(&predicted, "p[1]", "mean") > figure(&predicted, "p[2]", "mean"));
    assert!(figure(&predicted, "p[3]", "sd") > 1.5 * figure(&predicted, "p[1]", "sd"));
    let second = &desk.json("compare clinics pooled")["runs"][1];
    assert_eq!(second["name"], "pooled");
    assert!(-second["elpd_diff"]["value"].as_f64().unwrap() > 2.0 * second["elpd_diff"]["se"].as_f64().unwrap());
}

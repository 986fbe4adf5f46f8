//! The examples of topic models and of a time series recover what their data were simulated from.

use serde_json::Value;

use crate::desk::{Desk, figure, in_repository};

fn run(example: &str, data: &str, options: &str) -> Value {
    let read = |name: &str| std::fs::read_to_string(in_repository(&format!("examples/{example}/{name}"))).unwrap();
    let desk = Desk::with(&[("model.bug", &read("model.bug")), (data, &read(data))]);
    desk.json(&format!("run model.bug --data {data} --seed 1 {options}"))
}

fn topic_of(word: &str, topics: usize, fit: &Value) -> usize {
    let share = |topic: &usize| figure(fit, &format!("phi[{topic},{word}]"), "mean");
    (1..=topics).max_by(|a, b| share(a).total_cmp(&share(b))).unwrap()
}

#[test]
fn lda_finds_three_topics() {
    let fit = run("lda", "tokens.csv", "--set K=3 --chains 1 --monitor phi");
    let mut topics = [["flour", "butter", "oven"], ["goal", "match", "team"], ["orbit", "planet", "rocket"]]
        .map(|words| words.map(|word| topic_of(word, 3, &fit)));
    topics.sort_unstable();
    assert_eq!(topics, [[1; 3], [2; 3], [3; 3]]);
}

#[test]
fn ctm_finds_the_topics_that_go_together() {
    let fit = run("ctm", "tokens.csv", "--set K=4 --chains 1 --monitor phi,correlation");
    let [baking, cooking, sport] = ["flour", "onion", "goal"].map(|word| topic_of(word, 4, &fit));
    assert_ne!(baking, cooking);
    assert!(figure(&fit, &format!("correlation[{baking},{cooking}]"), "mean") > 0.3);
    assert!(figure(&fit, &format!("correlation[{baking},{sport}]"), "mean") < -0.3);
}

#[test]
fn arma_recovers_its_parameters() {
    let fit = run("arma", "series.csv", "--draws 300 --monitor intercept,ar,ma,sigma,forecast");
    for (name, truth) in [("intercept", 1.0), ("ar", 0.7), ("ma", 0.4), ("sigma", 1.0)] {
        let (mean, sd) = (figure(&fit, name, "mean"), figure(&fit, name, "sd"));
        assert!(sd < 0.2 && (mean - truth).abs() < 3.0 * sd, "{name}: mean {mean}, sd {sd}");
    }
}

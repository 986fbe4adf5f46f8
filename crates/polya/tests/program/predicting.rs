//! `polya predict`: what carries over from the fit, and what must not.

use serde_json::Value;

use crate::desk::{Desk, SIGMAS, assert_mean, assert_says, element, figure};

/// A desk with `model` fitted to `data`, in `fit`.
fn fitted(model: &str, (name, data): (&str, &str)) -> (Desk, Value) {
    let desk = Desk::with(&[("m.bug", model), (name, data)]);
    let summary = desk.json(&format!("run m.bug --data {name} --seed 1 --chains 2 --threads 1 --out fit"));
    (desk, summary)
}

fn predict(desk: &Desk, name: &str, new: &str, options: &str) -> Value {
    desk.write(name, new);
    desk.json(&format!("predict fit --data {name} {options}"))
}

fn names(document: &Value) -> Vec<&str> {
    document["summary"].as_array().unwrap().iter().map(|row| row["label"].as_str().unwrap()).collect()
}

/// Holds the sd of nearly normal draws to its exact value.
#[track_caller]
fn assert_sd(document: &Value, name: &str, exact: f64) {
    let (sd, size) = (figure(document, name, "sd"), figure(document, name, "ess_tail"));
    assert!((sd / exact - 1.0).abs() < SIGMAS / (2.0 * size).sqrt(), "{name}: sd {sd}, exact {exact}");
}

/// On y = 1 + 2 x, with noise too small to matter.
const LINE: (&str, &str) = ("d.R", "N <- 4; x <- c(1, 2, 3, 4); y <- c(3, 5, 7, 9)");

#[test]
fn new_rows_lie_on_the_fitted_line_however_the_covariate_is_centred() {
    let plain = |mean: &str, more: &str| format!("model {{ for (i in 1:N) {{ y[i] ~ dnorm({mean}, 1.0E6) }} {more}");
    let models = [
        plain("a + b * x[i]", ""),
        plain("a + b * (x[i] - mean(x)) / sd(x[])", ""),
        plain("a + b * (x[i] - centre)", "centre <- sum(x[1:N]) / N"),
        plain("a + b * x[i] / max(x) - N / 2", ""),
        plain("a + b * (w[i] - mean(w[]))", "for (i in 1:N) { w[i] <- 3 * x[i] }"),
        "data { m <- mean(y) }".to_owned() + &plain("m + a + b * x[i]", ""),
        plain("mu[i]", "mu <- a + b * (x - mean(x))"),
        "data { m <- mean(x)  for (i in 1:N) { z[i] <- x[i] - m } }".to_owned() + &plain("a + b * z[i]", ""),
    ];
    for model in models {
        let (desk, _) = fitted(&format!("{model} a ~ dnorm(0, 1.0E-4)  b ~ dnorm(0, 1.0E-4) }}"), LINE);
        for (new, first) in [("x\n10\n20\n", 21.0), ("x\n1\n2\n3\n4\n5\n6\n", 3.0), ("x,y\n7,0\n8,0\n", 15.0)] {
            let predicted = predict(&desk, "new.csv", new, "");
            assert_eq!(names(&predicted).len(), new.lines().count() - 1, "{model}");
            assert_mean(&predicted, "y[1]", first);
        }
        assert_mean(&desk.json("predict fit --data d.R"), "y[4]", 9.0);
    }
}

#[test]
fn a_new_row_has_none_of_the_old_rows_unknowns() {
    let model = "model { for (i in 1:length(x)) { e[i] ~ dnorm(0, 0.25)  y[i] ~ dnorm(x[i] + e[i], 100) } }";
    let (desk, _) = fitted(model, ("d.csv", "x,y\n0,9\n0,NA\n1,-9\n"));
    for new in ["x\n5\n6\n7\n", "x\n0\n0\n1\n"] {
        let predicted = predict(&desk, "new.csv", new, "--monitor e,y");
        assert_mean(&predicted, "e[1]", 0.0);
        assert_sd(&predicted, "y[3]", 4.01f64.sqrt());
        assert_says(&predicted["notes"].to_string(), "drawn afresh: `e`, `y`");
    }
    let shrunk = 9.0 * 100.0 / 100.25;
    assert_mean(&predict(&desk, "new.csv", "x\n5\n6\n7\n", "--keep e"), "y[1]", 5.0 + shrunk);
    let replicated = desk.json("predict fit --data d.csv");
    assert_mean(&replicated, "y[3]", 1.0 - 10.0 * 100.0 / 100.25);
    assert_sd(&replicated, "y[2]", 4.01f64.sqrt());
}

const CLINICS: (&str, &str) = ("d.csv", "clinic,y\nYork,10\nBath,-10\nYork,10\nLeeds,3\nBath,-10\nLeeds,3\n");

#[test]
fn old_groups_keep_their_effects_and_new_ones_come_from_the_hierarchy() {
    for (groups, effect) in [("max(clinic)", "u[clinic[i]]"), ("J", "u[clinic[i]] - mean(u[]) + 1")] {
        let model = format!(
            "model {{ for (i in 1:length(y)) {{ y[i] ~ dnorm({effect}, 1.0E6) }}
             for (j in 1:{groups}) {{ u[j] ~ dnorm(mu, 0.01) }}  mu ~ dnorm(0, 1.0E-8) }}"
        );
        let desk = Desk::with(&[("m.bug", &model), CLINICS]);
        desk.ok("run m.bug --data d.csv --set J=3 --seed 1 --chains 2 --out fit");
        let predicted = predict(&desk, "new.csv", "clinic\nLeeds\nAyr\nYork\n", "");
        assert_mean(&predicted, "y[1]", 3.0);
        assert_mean(&predicted, "y[3]", 10.0);
        assert_mean(&predicted, "y[2]", 1.0);
        assert_sd(&predicted, "y[2]", (100.0f64 + 100.0 / 3.0).sqrt());
        assert_says(&predicted["notes"].to_string(), "`u[Ayr]`");
        assert_mean(&predict(&desk, "new.csv", "clinic\nBath\nBath\n", ""), "y[2]", -10.0);
    }
}

#[test]
fn a_new_level_with_no_hierarchy_is_warned_of() {
    let model = "model { for (i in 1:length(y)) { y[i] ~ dnorm(u[clinic[i]], 1) }
                 for (j in 1:max(clinic)) { u[j] ~ dnorm(0, 1.0E-4) } }";
    let predicted = predict(&fitted(model, CLINICS).0, "new.csv", "clinic\nyork\n", "");
    assert_says(&predicted["warnings"].to_string(), "the fit says nothing of `u[york]`");
}

#[test]
fn a_forecast_goes_on_from_the_end_of_the_series() {
    let walk = "model { s[1] ~ dnorm(0, 0.01)  for (t in 2:T) { s[t] ~ dnorm(s[t - 1], 1) }
                for (t in 1:T) { y[t] ~ dnorm(s[t], 1.0E6) } }";
    let (desk, _) = fitted(walk, ("d.R", "T <- 3; y <- c(1, 2, 5)"));
    let forecast = desk.json("predict fit --set T=7");
    assert_eq!(names(&forecast), ["y[4]", "y[5]", "y[6]", "y[7]"]);
    assert_mean(&forecast, "y[7]", 5.0);
    assert_sd(&forecast, "y[7]", 2.0);
    let updated = predict(&desk, "new.R", "y <- c(1, 2, 5, 8, NA)", "");
    assert_eq!(names(&updated), ["y[5]"]);
    assert_mean(&updated, "y[5]", 8.0);

    let driven = "model { for (t in 2:length(x)) { y[t] ~ dnorm(r * y[t - 1] + x[t], 1.0E6) }  r ~ dnorm(0, 1) }";
    let (desk, _) = fitted(driven, ("d.csv", "x,y\n0,8\n0,4\n2,4\n"));
    assert_mean(&predict(&desk, "new.csv", "x\n1\n0\n", "--append"), "y[5]", 1.5);
    assert_mean(&predict(&desk, "new.csv", "x\n0\n0\n2\n1\n0\n", ""), "y[5]", 1.5);
}

#[test]
fn later_times_of_the_same_units_keep_the_units_effects() {
    let model = "model { for (i in 1:N) { a[i] ~ dnorm(0, 0.01)
                 for (j in 1:T) { y[i, j] ~ dnorm(a[i] + x[j], 1.0E8) } } }";
    let (desk, _) = fitted(model, ("d.R", "N <- 2; T <- 2; x <- c(0, 1); y <- matrix(c(3, -3, 4, -2), 2)"));
    let later = predict(&desk, "new.R", "x <- c(5, 6, 7)", "");
    assert_mean(&later, "y[2,3]", 4.0);
    let another = desk.json("predict fit --set N=3");
    assert_eq!(names(&another), ["y[3,1]", "y[3,2]"]);
    assert_sd(&another, "y[3,2]", 10.0);
}

#[test]
fn a_class_is_predicted_from_its_features() {
    let model = "model { for (i in 1:length(x)) { class[i] ~ dcat(w[])  x[i] ~ dbern(p[class[i]]) }
                 w[1] <- 1  w[2] <- 3  for (k in 1:2) { p[k] ~ dbeta(1.0E6 * k, 1.0E6 * (4 - k)) } }";
    let (desk, _) = fitted(model, ("d.csv", "class,x\n=ham,1\nspam,0\n"));
    let predicted = predict(&desk, "new.csv", "x\n1\n0\n0\n", "--out new");
    assert_mean(&predicted, "class[1]", 1.0 + 1.5 / 1.75);
    assert_mean(&predicted, "class[2]", 1.0 + 1.5 / 2.25);
    assert_eq!(predicted["most_probable"][0]["text"], "spam");
    assert_eq!(predicted["warnings"].as_array().unwrap().len(), 0);
    assert_says(&desk.read("new/most-probable.csv"), "class[1],spam,0.8");
    assert_eq!(desk.columns("new/chain-2.csv")["class[3]"].len(), 1000);
}

#[test]
fn a_new_group_follows_the_responses_that_it_is_given() {
    let model = "model { for (i in 1:length(y)) { y[i] ~ dnorm(u[clinic[i]], 4) }
                 for (j in 1:max(clinic)) { u[j] ~ dnorm(0, 1) } }";
    let (desk, _) = fitted(model, CLINICS);
    let predicted = predict(&desk, "new.csv", "clinic,y\nAyr,2\nAyr,NA\n", "--given y");
    assert_mean(&predicted, "y[2]", 1.6);
    assert_sd(&predicted, "y[2]", 0.45f64.sqrt());
    assert_eq!(predicted["warnings"][0]["kind"], "approximation");
    assert_mean(&desk.json("predict fit --data new.csv"), "y[2]", 0.0);
}

#[test]
fn new_teams_at_home_and_away_are_told_apart_by_name() {
    let model = "model { for (i in 1:length(y)) { edge[i] <- u[home[i]] - u[away[i]]  y[i] ~ dnorm(edge[i], 1) }
                 for (j in 1:max(home, away)) { u[j] ~ dnorm(0, 1) } }";
    let (desk, _) = fitted(model, ("d.csv", "home,away,y\nAyr,Hull,1\nHull,York,0\n"));
    let predicted = predict(&desk, "new.csv", "home,away\nBath,Wick\nDeal,Deal\n", "--monitor edge");
    assert_sd(&predicted, "edge[1]", 2f64.sqrt());
    assert_eq!(figure(&predicted, "edge[2]", "sd"), 0.0);
}

#[test]
fn a_censored_time_is_replicated_without_its_bound() {
    let model = "model { for (i in 1:length(t)) { late[i] ~ dinterval(t[i], 5)  t[i] ~ dexp(1) } }";
    let (desk, _) = fitted(model, ("d.csv", "late,t\n0,1\n1,NA\n"));
    assert_mean(&desk.json("predict fit --data d.csv"), "t[2]", 1.0);
}

#[test]
fn a_transformed_response_is_predicted_on_its_own_scale() {
    let model =
        "model { for (i in 1:N) { z[i] <- 10 * y[i]  z[i] ~ dnorm(10 + b * x[i], 1.0E6) }  b ~ dnorm(0, 1.0E-4) }";
    assert_mean(&predict(&fitted(model, LINE).0, "new.csv", "x\n10\n20\n", ""), "z[2]", 410.0);
}

#[test]
fn new_sentences_are_tagged_from_a_run_or_a_mode() {
    let model = "model {
      for (s in 1:length(first)) { tag[first[s]:last[s]] ~ dfield(max(tag)) {
        for (t in first[s]:last[s]) { score emit[word[t], tag[t]] }
        for (t in (first[s] + 1):last[s]) { score step[tag[t - 1], tag[t]] } } }
      for (k in 1:max(tag)) { for (w in 1:max(word)) { emit[w, k] ~ dnorm(0, 0.1) }
                              for (j in 1:max(tag)) { step[j, k] ~ dnorm(0, 0.1) } } }";
    let words = "word,tag\n".to_owned() + &"the,=D\ndog,N\nruns,V\ndog,N\nruns,V\n".repeat(6);
    let ends = "first <- c(seq(1, 26, by = 5), seq(4, 29, by = 5)); last <- c(seq(3, 28, by = 5), seq(5, 30, by = 5))";
    let new = "word <- c('dog', 'runs', 'the', 'cat', 'runs'); first <- c(1, 3); last <- c(2, 5)";
    let desk = Desk::with(&[("m.bug", model), ("d.csv", &words), ("ends.R", ends), ("new.R", new)]);
    for (command, field) in [("run --chains 1 --draws 200", "most_probable"), ("optimize", "optimum")] {
        desk.ok(&format!("{command} m.bug --data d.csv --data ends.R --seed 1 --out fit --force"));
        let predicted = desk.json("predict fit --data new.R --out new --force");
        let tags: Vec<&str> =
            predicted[field].as_array().unwrap().iter().map(|of| of["text"].as_str().unwrap()).collect();
        assert_eq!(tags, ["N", "V", "=D", "N", "V"]);
        assert_says(&desk.read("new/most-probable.csv"), "tag[3],'=D,");
    }
}

#[test]
fn new_data_that_would_be_misread_are_refused() {
    let model = "model { for (i in 1:N) { y[i] ~ dnorm(b * x[i] + c * sex[i] + u[g[i]], 1) }
                 for (j in 1:2) { u[j] ~ dnorm(size[j], 1) }  b ~ dnorm(0, 1)  c ~ dnorm(0, 1) }";
    let data = "N <- 3; x <- 1:3; y <- c(1, 2, 2); sex <- c('f', 'm', 'f'); g <- c(1, 2, 2); size <- c(1, 5)";
    let (desk, _) = fitted(model, ("d.R", data));
    let rows = "x <- c(4, 5, 6); sex <- c('m', 'm', 'f'); g <- c(2, 1, 1)";
    for (new, words) in [
        ("x <- c(4, 5, 6)", "the new data lack `g`"),
        ("X <- 1", "uses none of the new data"),
        ("x <- 1; g <- 1; sex <- 'M'", "`sex` has the label \"M\", which the fit never saw"),
        ("x <- 1; g <- 3; sex <- 'm'", "the new data lack `size`"),
        ("x <- 1; g <- 1; sex <- 2", "held text"),
        (&format!("{rows}; size <- c(7, 7)"), "`--keep u`"),
    ] {
        desk.write("new.R", new);
        desk.fails("predict fit --data new.R", 1, words);
    }
    assert_eq!(element(&desk.json("predict fit --data new.R --redraw u --monitor u"), "u[1]")["name"], "u[1]");
    desk.fails("predict fit --data new.R --keep uu", 1, "does not stand left");
    desk.fails("predict fit --data new.R --out fit --force", 1, "never replace");
    desk.fails("predict fit", 2, "no new data");
}

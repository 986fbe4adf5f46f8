use polya_draws::{Pointwise, Summariser, Summary, rank};
use polya_report::number::{count, significant};
use polya_report::{Rows, comparison_table, summary_table};

fn summary(draws: &[f64]) -> Summary {
    Summariser::new().summarise(&[draws])
}

#[test]
fn a_row_has_the_precision_of_its_spread() {
    let names = ["alpha", "u[東京]", "k"];
    let table = summary_table(
        &names,
        &[summary(&[1000.0, 1100.5, 1300.0]), summary(&[0.0125, 0.0131, 0.0]), summary(&[3.0; 3])],
        Rows::All,
    );
    let expected = [
        "            mean       sd     2.5%      50%    97.5%  mcse  ess_bulk  ess_tail  rhat  histogram",
        "alpha       1134      153     1005     1100     1290     -         -         -     -  █   █      █",
        "u[東京]  0.00853  0.00740  0.00063  0.01250  0.01307     -         -         -     -  ▄          █",
        "k              3        0        3        3        3     0         -         -     -",
    ];
    assert_eq!(table.lines().collect::<Vec<_>>(), expected);
}

#[test]
fn a_long_variable_is_cut_but_its_worst_element_is_shown() {
    let names: Vec<String> = (1..=5000).map(|i| format!("u[{i}]")).chain(["sigma".into()]).collect();
    let mut summaries = vec![Summary { ess_bulk: 900.0, ..summary(&[1.0, 2.0]) }; names.len()];
    summaries[3210].ess_bulk = 12.0;
    let table = summary_table(&names, &summaries, Rows::Brief);
    let starts: Vec<&str> = table.lines().skip(10).map(|line| line.split("  ").next().unwrap()).collect();
    assert_eq!(starts, ["u[10]", "… 4,990 more of u; this one mixed worst:", "u[3211]", "sigma"]);
    assert_eq!(summary_table(&names, &summaries, Rows::All).lines().count(), 5002);
}

#[test]
fn a_label_cannot_steer_the_terminal() {
    let table = summary_table(&[format!("u[\x1b[2J\n{}]", "x".repeat(500))], &[summary(&[1.0])], Rows::All);
    assert!(!table.contains('\x1b') && table.lines().count() == 2 && table.len() < 300);
}

#[test]
fn the_best_fit_heads_the_comparison() {
    let fits = [-2.0, -1.0].map(|log_likelihood| {
        let mut pointwise = Pointwise::new();
        (1..=2).for_each(|i| pointwise.add(&[[f64::from(i) * log_likelihood; 100]]));
        pointwise.finish()
    });
    let table = comparison_table(&["poor", "good"], &fits, &rank(&fits).unwrap());
    let rows: Vec<Vec<&str>> = table.lines().skip(1).map(|line| line.split_whitespace().take(4).collect()).collect();
    assert_eq!(rows, [["good", "0.0", "0.0", "-3.0"], ["poor", "-3.0", "1.0", "-6.0"]]);
}

#[test]
fn numbers_of_any_size_stay_short() {
    let shown = [0.0, 0.012345, -12.345, 123456.7, 1.2345e-9, 6.02e23, f64::NEG_INFINITY].map(|x| significant(x, 3));
    assert_eq!(shown, ["0", "0.0123", "-12.3", "123457", "1.23e-9", "6.02e23", "-Inf"]);
    assert_eq!(count(1_002_030), "1,002,030");
}

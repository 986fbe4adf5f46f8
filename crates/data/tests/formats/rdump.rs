use crate::*;

fn value(expression: &str) -> Array {
    read("d.R", &format!("x <- {expression}")).remove("x").unwrap()
}

#[test]
fn names_may_be_bare_or_quoted() {
    let data = read("d.txt", "# note\n\"a\" <-\n1; `b.c` = 2L\r\n'd_1'<--3 # last");
    assert_eq!(data, Data::from_iter([("a", 1.), ("b.c", 2.), ("d_1", -3.)].map(|(name, x)| (name, Array::scalar(x)))));
}

#[test]
fn vectors() {
    let cases: &[(&str, &[f64])] = &[
        ("c(1e-3, .5, 2., -4L, +1E2, NA, NA_real_, NaN)", &[1e-3, 0.5, 2., -4., 100., NA, NA, NA]),
        ("c(TRUE, F, Inf, -Inf)", &[1., 0., f64::INFINITY, f64::NEG_INFINITY]),
        ("c(a = 1, `b c` = 2, NAME = 3)", &[1., 2., 3.]),
        ("c(-1:1, 3:2, c(7, 8))", &[-1., 0., 1., 3., 2., 7., 8.]),
        ("as.integer(c(1, 2))", &[1., 2.]),
        ("numeric(0)", &[]),
        ("rep(1:2, 2)", &[1., 2., 1., 2.]),
        ("rep(1:2, each = 2)", &[1., 1., 2., 2.]),
        ("rep(c(5, 6), times = c(1, 3))", &[5., 6., 6., 6.]),
        ("rep(1:2, length.out = 3)", &[1., 2., 1.]),
        ("seq(0, 1, by = 0.5)", &[0., 0.5, 1.]),
        ("seq(0, 1, length.out = 3)", &[0., 0.5, 1.]),
        ("c(1/4, 0x1.8p+1, -0x1p-2)", &[0.25, 3., -0.25]),
        ("structure(c(1, 2), .Names = c('a', 'b'), tsp = c(1, 2, 1), class = 'ts')", &[1., 2.]),
    ];
    for (text, values) in cases {
        assert_eq!(value(text), vector(values), "{text}");
    }
}

#[test]
fn matrices_are_column_major() {
    for text in [
        "structure(c(1, 4, 2, 5, 3, 6), .Dim = c(2L, 3L))",
        "structure(.Data = c(1, 4, 2, 5, 3, 6), .Dim = 2:3)",
        "structure(c(1, 4, 2, 5, 3, 6), dim = 2:3, dimnames = list(NULL, c('a', 'b', 'c')))",
        "matrix(c(1, 4, 2, 5, 3, 6), 2)",
        "matrix(1:6, ncol = 3, byrow = TRUE)",
        "array(c(1, 4, 2, 5, 3, 6), dim = c(2, 3))",
        "rbind(1:3, 4:6)",
        "cbind(c(1, 4), c(2, 5), c(3, 6))",
    ] {
        assert_eq!(value(text), two_by_three(), "{text}");
    }
    assert_eq!(value("matrix(NA, 1, 2)"), array(&[1, 2], &[NA, NA]));
}

#[test]
fn factors_keep_their_levels_and_text_is_sorted() {
    let low_high = factor(&[2., 1., NA], &["low", "high"]);
    assert_eq!(value("structure(c(2L, 1L, NA), levels = c('low', 'high'), class = 'factor')"), low_high);
    assert_eq!(value("structure(c(2L, 1L, NA), .Label = c('low', 'high'), class = 'factor')"), low_high);
    assert_eq!(value("factor(c('high', 'low', NA), levels = c('low', 'high'))"), low_high);
    assert_eq!(value("c('low', NA, 'h\\u00e9\\'')"), factor(&[2., NA, 1.], &["hé'", "low"]));
    assert_eq!(value("factor(c(10, 9, 10))"), factor(&[2., 1., 2.], &["9", "10"]));
}

#[test]
fn data_frames_give_their_columns() {
    let expected = Data::from_iter([("y", vector(&[1.5, 2.])), ("g", factor(&[2., 1.], &["a", "b"]))]);
    for text in [
        "d <- structure(list(y = c(1.5, 2), g = c('b', 'a')), class = 'data.frame', row.names = c(NA, -2L))",
        "structure(list(c(1.5, 2), c('b', 'a')), .Names = c('y', 'g'))",
        "d <- data.frame(y = c(1.5, 2), g = c('b', 'a'), stringsAsFactors = TRUE)",
    ] {
        assert_eq!(read("d", text), expected, "{text}");
    }
}

#[test]
fn faults_are_located() {
    assert_refused("d.R", "a <- 1\nx <- c(1, 2 3)", (2, 13), "expected `,` or `)`");
    assert_refused("d.R", "x <- c(1,,2)", (1, 10), "expected a value");
    assert_refused("d.R", "x <- c(1, 2\n", (1, 12), "cut short");
    assert_refused("d.R", "x <- c(1.2.3)", (1, 8), "`1.2.3` is not a number");
    assert_refused("d.R", "x <- 1e999", (1, 6), "not a number");
    assert_refused("d.R", "x <- 5 - 1", (1, 8), "no name");
    assert_refused("d.R", "N <- length(y)", (1, 13), "not run as R code");
    assert_refused("d.R", "x <- structure(1:5, .Dim = 2:3)", (1, 21), "needs 6 values, but there are 5");
    assert_refused("d.R", "x <- structure(1:6, .dim = 2:3)", (1, 21), ".Dim");
    assert_refused("d.R", "x <- c(1, 2, 'three')", (1, 14), "`three`");
    assert_refused("d.R", "\u{201c}x\u{201d} <- 1", (1, 1), "word processor");
}

#[test]
fn a_huge_line_is_shown_in_part() {
    let error = refusal("d.R", &format!("x <- c({}oops{})", "1, ".repeat(10_000), ", 1".repeat(10_000)));
    assert_eq!(error.column, 30_008);
    assert!(error.excerpt.len() < 110 && error.excerpt[error.caret..].starts_with("oops"));
}

#[test]
fn sizes_and_nesting_are_limited() {
    for text in [
        "1:1e12",
        "rep(0, 1e12)",
        "matrix(0, 1e9, 1e9)",
        "numeric(1e300)",
        "seq(0, 1, 1e-300)",
        "rep(1:2, each = 1e18)",
    ] {
        assert!(refusal("d.R", &format!("x <- {text}")).message.contains("limit"), "{text}");
    }
    assert!(refusal("d.R", &format!("x <- {}", "c(".repeat(100_000))).message.contains("nested"));
}

#[test]
fn generator_entries_are_kept_aside_and_written_back() {
    let text = "\".RNG.name\" <- \"base::Super-Duper\"\n.RNG.seed <- 7\n`.RNG.state` <- c(1, -2)\nmu <- c(NA, 3)";
    let inits = polya_data::read_inits("i.txt", text.as_bytes()).unwrap();
    assert_eq!(inits[0].values, Data::from_iter([("mu", vector(&[NA, 3.]))]));
    let generator =
        polya_data::Generator { name: Some("base::Super-Duper".into()), seed: Some(7.), state: Some(vec![1., -2.]) };
    assert_eq!(inits[0].generator, generator);
    assert_eq!(polya_data::read_inits("i.R", inits[0].to_r_dump().as_bytes()).unwrap(), inits);
}

//! Large, deep and damaged input.

use crate::{compiled, errors, try_compile, values};

#[test]
fn a_long_chain_that_runs_backwards_needs_no_deep_stack() {
    let model = compiled("model { for (t in 1:299999) { x[t] <- x[t + 1] + 1 }  x[300000] ~ dnorm(0, 1) }", "");
    assert_eq!(values(&model, "x", &[0.5])[0], 299_999.5);
}

#[test]
fn a_long_chain_of_names_needs_no_deep_stack() {
    let statements: String = (0..20_000).map(|i| format!("a{i} <- a{} + 1\n", i + 1)).collect();
    assert_eq!(values(&compiled(&format!("model {{ {statements} }}"), "a20000 <- 0"), "a0", &[]), [20_000.0]);
}

#[test]
fn nesting_is_accepted_up_to_the_limit_and_refused_past_it() {
    let shapes = [("abs(", ")"), ("k[", "]"), ("-", ""), ("1 + (", ")"), ("1 ^ ", ""), ("", " * 1"), ("sum(1 + ", ")")];
    for (open, close) in shapes {
        let nested = |depth: usize| {
            try_compile(&format!("model {{ x <- {}1{} }}", open.repeat(depth), close.repeat(depth)), "k <- 1")
        };
        let deepest = (1..=200).rev().find(|&depth| nested(depth).is_ok());
        assert!(deepest >= Some(99), "{open}");
        assert!(nested(100_000).err().unwrap().message().contains("limit"), "{open}");
    }
    let loops = |depth: usize| {
        try_compile(&format!("model {{ {} x <- i {} }}", "for (i in 1:1) {".repeat(depth), "}".repeat(depth)), "")
    };
    assert!(loops(32).is_ok());
    assert!(loops(100_000).err().unwrap().message().contains("limit"));
}

#[test]
fn a_long_sum_is_not_nested() {
    assert_eq!(values(&compiled(&format!("model {{ x <- 0{} }}", " + 1".repeat(5000)), ""), "x", &[]), [5000.0]);
}

#[test]
fn shared_slices_keep_the_trace_linear() {
    let model = "model {
      for (k in 1:5) { phi[k, 1:V] ~ ddirch(1) }
      for (n in 1:V) {
        z[n] ~ dcat(rep(1, 5))
        w[n] ~ dcat(phi[z[n], ])
        u[n] ~ dnorm(0, 1)
        y[n] ~ dnorm(u[n] - mean(u[]) + sum(phi[z[n], ]) + inprod(u, phi[1 + step(n - 9), ]), 1)
      }
    }";
    let size = |count: usize| compiled(model, &format!("V <- {count}")).trace.network.graph.size();
    let (small, large) = (size(500), size(5000));
    assert!(large <= 11 * small, "{small} grew to {large}");
}

/// Each piece of each faulty model is in turn dropped, and swapped for others.
#[test]
fn damaged_models_are_accepted_or_refused_without_a_panic() {
    const PIECES: [&str; 24] = [
        "",
        "0",
        "-1",
        "0.5",
        "2:1",
        "1:2",
        "[",
        "]",
        "[]",
        "[,]",
        ",",
        "(",
        ")",
        "é",
        "x",
        "y",
        "i",
        "c(1, 2)",
        "rep(1, 0)",
        "1 / 0",
        "0 / 0",
        "<-",
        "dmnorm",
        "ddirch",
    ];
    let (mut accepted, mut turn) = (0, 0);
    for (model, data) in
        errors::cases().map(|case| (case.model, case.data)).chain(crate::agreement::CASES.iter().copied())
    {
        // Cases on the limits would, once damaged, build models just within them.
        if model.contains("1e") {
            continue;
        }
        let data = crate::data(data);
        let is_word = |c: char| c.is_alphanumeric() || c == '.';
        let edges = model.char_indices().filter(|&(at, c)| !(is_word(c) && model[..at].ends_with(is_word)));
        let edges: Vec<usize> = edges.map(|(at, _)| at).chain([model.len()]).collect();
        for piece in edges.windows(2).filter(|piece| !model[piece[0]..piece[1]].trim().is_empty()) {
            for _ in 0..7 {
                turn += 1;
                let damaged = [&model[..piece[0]], PIECES[turn % PIECES.len()], &model[piece[1]..]].concat();
                match std::panic::catch_unwind(|| polya_bugs::compile("model.bug", &damaged, data.clone(), 1).map(drop))
                {
                    Ok(Ok(())) => accepted += 1,
                    Ok(Err(error)) => assert!(error.to_string().contains("model.bug:"), "{damaged}\n{error}"),
                    Err(_) => panic!("compiling panicked on {damaged}"),
                }
            }
        }
    }
    assert!(accepted > 100, "only {accepted} damaged models got past the checks");
}

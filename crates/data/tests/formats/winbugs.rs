use polya_data::{Loader, read_inits};

use crate::*;

#[test]
fn the_spelling_inside_a_list_decides_the_order() {
    for matrix in
        ["structure(.Data = c(1, 2, 3, 4, 5, 6), .Dim = c(2, 3))", "structure(c(1, 4, 2, 5, 3, 6), dim = 2:3)"]
    {
        assert_eq!(read("d.txt", &format!("list(N = 2, M = {matrix})")).get("M"), Some(&two_by_three()));
    }
    assert_refused("d.txt", "list(M = structure(1:6, .Dim = 2:3))", (1, 10), "ambiguous");
    assert_refused("d.txt", "list(M = structure(.Data = 1:6, dim = 2:3))", (1, 10), "ambiguous");
}

#[test]
fn the_last_of_three_indices_runs_fastest() {
    let data = read("d.txt", "list(A = structure(.Data = 1:12, .Dim = c(2, 3, 2)))");
    assert_eq!(data.get("A"), Some(&array(&[2, 3, 2], &[1., 7., 3., 9., 5., 11., 2., 8., 4., 10., 6., 12.])));
}

#[test]
fn a_table_may_follow_a_list() {
    let data = read("d.txt", "list(N = 2)\n\ny[]\tM[,1] M[, 2] M[,3] # study\n7 1 2 3 # first\nNA 4 5 6\nEND\n");
    assert_eq!(data, Data::from_iter([("N", Array::scalar(2.)), ("y", vector(&[7., NA])), ("M", two_by_three())]));
}

#[test]
fn several_tables_fill_one_array() {
    let mut loader = Loader::new();
    loader.file("a.txt", b"A[,1,1] A[,2,1]\n1 3\n2 4\nEND").unwrap();
    loader.file("b.txt", b"A[,2,2]\n7\n8\nEND").unwrap();
    assert!(loader.file("c.txt", b"A[,2,2]\n9\n9\nEND").unwrap_err().message.contains("twice"));
    let data = loader.finish(|_| true).unwrap().data;
    assert_eq!(data.get("A"), Some(&array(&[2, 2, 2], &[1., 2., 3., 4., NA, NA, 7., 8.])));
}

#[test]
fn a_short_row_is_refused_even_if_a_long_one_makes_up_for_it() {
    assert_refused("d.txt", "a[] b[]\n1 2\n3\n4 5 6\n7 8\nEND", (3, 1), "2 columns");
    assert_refused("d.txt", "a[,999999999999]\n1\nEND", (1, 1), "more than");
}

#[test]
fn each_list_of_initial_values_is_a_chain() {
    for (path, text) in [
        ("i.txt", "list(mu = 1)\nlist(mu = 2)"),
        ("i.R", "inits <- list(list(mu = 1), list(mu = 2))"),
        ("i.json", r#"[{"mu": 1}, {"mu": 2}]"#),
    ] {
        let starts: Vec<f64> = read_inits(path, text.as_bytes())
            .unwrap()
            .iter()
            .map(|inits| inits.values.get("mu").unwrap().values[0])
            .collect();
        assert_eq!(starts, [1., 2.]);
    }
}

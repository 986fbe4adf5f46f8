use crate::*;

#[test]
fn nested_arrays_are_rows() {
    let data =
        read("d.json", r#"{"N": 2, "M": [[1, 2, 3], [4, 5, 6]], "y": [null, true, "-Inf"], "g": ["b", "a"], "e": []}"#);
    let expected = [
        ("N", Array::scalar(2.)),
        ("M", two_by_three()),
        ("y", vector(&[NA, 1., f64::NEG_INFINITY])),
        ("g", factor(&[2., 1.], &["a", "b"])),
        ("e", vector(&[])),
    ];
    assert_eq!(data, Data::from_iter(expected));
}

#[test]
fn an_array_of_objects_is_a_table() {
    let data = read("d", r#"[{"y": 1}, {"g": "a", "y": 2}, {"g": "b"}]"#);
    assert_eq!(data, Data::from_iter([("y", vector(&[1., 2., NA])), ("g", factor(&[NA, 1., 2.], &["a", "b"]))]));
}

#[test]
fn faults_are_located() {
    assert_refused("d.json", "{\"M\": [[1, 2],\n [3]]}", (2, 4), "rows of `M` differ");
    assert_refused("d.json", r#"{"M": [[], 1]}"#, (1, 12), "rows of `M` differ");
    assert_refused("d.json", r#"{"y": [1, NaN]}"#, (1, 11), "write null");
    assert_refused("d.json", r#"{"y": [1, 2, "n/a"]}"#, (1, 15), "`n/a`");
    assert_refused("d.json", r#"{"y": 1, "y": 2}"#, (1, 11), "twice");
}

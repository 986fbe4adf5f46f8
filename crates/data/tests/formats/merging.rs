use polya_data::{Loader, recode};

use crate::*;

#[test]
fn files_may_agree_but_not_clash() {
    let load = |second: &str| {
        let mut loader = Loader::new();
        loader.file("a.R", b"N <- 2").unwrap();
        loader.file("b.json", second.as_bytes()).unwrap();
        loader.finish(|_| true)
    };
    assert_eq!(load(r#"{"N": 2, "K": 3}"#).unwrap().data.len(), 2);
    let expected = "b.json:1:3: `N` is given twice, with different values: here and in a.R\n 1 | {\"N\": 3}\n   |   ^\nhelp: remove or rename one of them";
    assert_eq!(load(r#"{"N": 3}"#).unwrap_err().to_string(), expected);
}

#[test]
fn a_setting_replaces_a_file_and_says_so() {
    let mut loader = Loader::new();
    loader.set("K=3").unwrap();
    loader.set("w = 1/4,0.75").unwrap();
    loader.file("a.R", b"K <- 2").unwrap();
    for wrong in ["K", "K=", "K=three", "K=3 4", "=3"] {
        assert_eq!(&*loader.set(wrong).unwrap_err().path, "--set");
    }
    let loaded = loader.finish(|_| true).unwrap();
    assert_eq!(loaded.data, Data::from_iter([("K", Array::scalar(3.)), ("w", vector(&[0.25, 0.75]))]));
    assert_eq!(loaded.notes, ["--set replaces the `K` given by a.R"]);
}

#[test]
fn the_coding_of_text_is_told() {
    let mut loader = Loader::new();
    loader.file("d.csv", b"g,h\nYork,a\nyork,b\n").unwrap();
    let (_, notes) = loader.finish(|name| name == "g").unwrap().into_parts();
    assert_eq!(notes, ["`g` is text, coded 1 = `york`, 2 = `York`; `york` and `York` count as different groups"]);
}

#[test]
fn new_data_take_the_earlier_codes() {
    let earlier = read("a.R", "g <- c('Leeds', 'York'); dose <- factor(c(10, 20)); x <- 1:2");
    let mut new = read("b.csv", "g,dose\nYork,20\nBath,20\nNA,10\n");
    assert_eq!(recode(&mut new, &earlier).unwrap(), [("g".to_owned(), vec!["Bath".to_owned()])]);
    assert_eq!(new.get("g"), Some(&factor(&[2., 3., NA], &["Leeds", "York", "Bath"])));
    assert_eq!(new.get("dose"), Some(&factor(&[2., 2., 1.], &["10", "20"])));
    assert!(recode(&mut read("c.csv", "x\nhigh\n"), &earlier).is_err());
    assert!(recode(&mut read("c.csv", "g\n1\n"), &earlier).is_err());
}

//! A run of cells that may be numbers or text, and the decision which they are.

use std::collections::HashSet;

use indexmap::IndexMap;
use unicode_normalization::UnicodeNormalization;

use crate::error::{Fault, Parsed, quoted};
use crate::{Array, labels, number};

/// Numbers, until the first text arrives. From then on each value is a position in `texts`. NaN is always missing.
#[derive(Clone, Default)]
pub(crate) struct Cells {
    pub values: Vec<f64>,
    /// Each distinct text, with the byte at which it first stands.
    texts: IndexMap<String, usize>,
}

/// How a file writes one and a half.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum DecimalMark {
    Point,
    Comma,
    /// The file has only numbers like `1,234` or `1.234`, in which the mark may separate thousands.
    Unknown,
}

impl Cells {
    pub fn numbers(values: Vec<f64>) -> Self {
        Self { values, texts: IndexMap::new() }
    }

    pub fn is_text(&self) -> bool {
        !self.texts.is_empty()
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.texts.keys().map(String::as_str)
    }

    /// The cell whose entry in `values` is `value`, as text.
    pub fn text_of(&self, value: f64) -> Option<String> {
        match self.texts.get_index(value as usize) {
            _ if value.is_nan() => None,
            Some((text, _)) => Some(text.clone()),
            None => Some(value.to_string()),
        }
    }

    #[inline]
    pub fn push_number(&mut self, value: f64, at: usize) {
        if self.is_text() && !value.is_nan() {
            self.push_text(&value.to_string(), || at);
        } else {
            self.values.push(value);
        }
    }

    pub fn push_text(&mut self, text: &str, at: impl Fn() -> usize) {
        if !self.is_text() {
            for i in 0..self.values.len() {
                if !self.values[i].is_nan() {
                    self.values[i] = self.intern(&self.values[i].to_string(), &at);
                }
            }
        }
        // An accent may be one character or two, and the difference is invisible.
        let position =
            if text.is_ascii() { self.intern(text, &at) } else { self.intern(&text.nfc().collect::<String>(), &at) };
        self.values.push(position);
    }

    pub fn append(&mut self, other: Self, at: usize) {
        if self.values.is_empty() && !self.is_text() {
            *self = other;
            return;
        }
        for &value in &other.values {
            match other.texts.get_index(value as usize) {
                Some((text, &first)) if !value.is_nan() => self.push_text(text, || first),
                _ => self.push_number(value, at),
            }
        }
    }

    fn intern(&mut self, text: &str, at: &impl Fn() -> usize) -> f64 {
        let known = self.texts.get_index_of(text);
        known.unwrap_or_else(|| self.texts.insert_full(text.to_owned(), at()).0) as f64
    }

    /// Reads text as numbers, as truth values or as the names of groups, and refuses what looks like damaged numbers.
    pub fn into_array(mut self, name: &str, dims: Vec<usize>, mark: DecimalMark) -> Parsed<Array> {
        self.values.shrink_to_fit();
        if !self.is_text() {
            return Ok(Array::new(dims, self.values));
        }
        let mut meanings: Vec<_> = self.texts().map(|text| as_number(text, mark)).collect();
        // `F` alone is far more often female than false.
        let letters_are_truth = self.texts.contains_key("T") && self.texts.contains_key("F");
        let truths: Vec<_> = self.texts().map(|text| as_truth(text, letters_are_truth)).collect();
        if truths.iter().all(Option::is_some) {
            meanings = truths;
        } else if meanings.contains(&None) {
            self.refuse_damaged_numbers(name, &meanings, &truths, mark)?;
            return self.into_factor(dims, None);
        }
        self.translate(&meanings);
        Ok(Array::new(dims, self.values))
    }

    /// Codes the cells from 1, by `levels` or else in sorted order. As in R, a cell that is not a level is missing.
    pub fn into_factor(mut self, dims: Vec<usize>, levels: Option<Vec<String>>) -> Parsed<Array> {
        if let Some((text, &at)) = self.texts.iter().find(|(text, _)| text.contains(char::REPLACEMENT_CHARACTER)) {
            let help = "save the file as UTF-8 (in Excel, as \"CSV UTF-8\")";
            return Err(Fault::new(at, format!("{} is not UTF-8 text", quoted(text)), help));
        }
        let levels = levels.unwrap_or_else(|| self.sorted_levels());
        let codes = labels::codes(&levels);
        for i in 0..self.values.len() {
            let text = self.text_of(self.values[i]);
            self.values[i] = text.and_then(|text| codes.get(text.as_str()).copied()).unwrap_or(f64::NAN);
        }
        Ok(Array { dims, values: self.values, labels: Some(levels) })
    }

    fn sorted_levels(&self) -> Vec<String> {
        if self.is_text() {
            let mut levels: Vec<_> = self.texts().filter(|text| !is_blank(text)).map(String::from).collect();
            labels::sort(&mut levels);
            return levels;
        }
        let mut numbers: Vec<_> = self.values.iter().copied().filter(|value| !value.is_nan()).collect();
        numbers.sort_by(f64::total_cmp);
        numbers.dedup();
        numbers.iter().map(f64::to_string).collect()
    }

    fn translate(&mut self, meanings: &[Option<f64>]) {
        for value in self.values.iter_mut().filter(|value| !value.is_nan()) {
            *value = meanings[*value as usize].unwrap_or(f64::NAN);
        }
    }

    /// Coding `12 kg` or `1,234` as a group would give a model that runs and is wrong.
    fn refuse_damaged_numbers(
        &self,
        name: &str,
        numbers: &[Option<f64>],
        truths: &[Option<f64>],
        mark: DecimalMark,
    ) -> Parsed<()> {
        let mut counts = vec![0; self.texts.len()];
        for value in self.values.iter().filter(|value| !value.is_nan()) {
            counts[*value as usize] += 1;
        }
        // `5g` and `10g` have a unit, but `1A` and `1B` are names.
        let letters: HashSet<char> = self.texts().filter_map(letter_after_digits).collect();
        let (mut numeric, mut truthful, mut wordy) = (0, 0, 0);
        for (i, text) in self.texts().enumerate() {
            match (numbers[i], truths[i]) {
                (Some(value), _) if value.is_nan() => {}
                (Some(_), _) => numeric += counts[i],
                (_, Some(_)) => truthful += counts[i],
                _ if letters.len() > 1 && letter_after_digits(text).is_some() => wordy += counts[i],
                _ if blemish(text, mark).is_some() => numeric += counts[i],
                _ if is_placeholder(text) => {}
                _ => wordy += counts[i],
            }
        }
        if numeric + truthful == 0 || numeric + truthful < wordy {
            return Ok(());
        }
        let (kind, meanings) = if truthful > numeric { ("TRUE and FALSE", truths) } else { ("numbers", numbers) };
        let Some(((text, &at), _)) = self.texts.iter().zip(meanings).find(|(_, meaning)| meaning.is_none()) else {
            return Ok(());
        };
        let (name, cell) = (quoted(name), quoted(text));
        Err(match blemish(text, mark) {
            Some((what, help)) => Fault::new(at, format!("{name} has the cell {cell}, which {what}"), help),
            None => Fault::new(
                at,
                format!("{name} holds {kind}, but this cell is the text {cell}"),
                "correct the cell, or write NA if it is missing; if the cells name groups, start each with a letter",
            ),
        })
    }
}

fn letter_after_digits(text: &str) -> Option<char> {
    let (&last, digits) = text.as_bytes().split_last()?;
    (last.is_ascii_alphabetic() && !digits.is_empty() && digits.iter().all(u8::is_ascii_digit))
        .then_some(char::from(last))
}

fn is_blank(text: &str) -> bool {
    matches!(text, "" | "NA" | "#N/A")
}

/// What people type for a missing number. However many there are, they do not make a column text.
fn is_placeholder(text: &str) -> bool {
    let words = ["na", "n/a", "n.a.", "nd", "null", "none", "missing"];
    text.starts_with('#')
        || !text.contains(char::is_alphanumeric)
        || words.iter().any(|word| text.eq_ignore_ascii_case(word))
}

fn as_truth(text: &str, letters_count: bool) -> Option<f64> {
    let is = |word: &str| text.eq_ignore_ascii_case(word) || (letters_count && text == &word[..1]);
    match text {
        _ if is_blank(text) => Some(f64::NAN),
        _ if is("TRUE") => Some(1.0),
        _ if is("FALSE") => Some(0.0),
        _ => None,
    }
}

pub(crate) fn as_number(text: &str, mark: DecimalMark) -> Option<f64> {
    match text {
        _ if is_blank(text) => return Some(f64::NAN),
        "NaN" | "nan" => return Some(f64::NAN),
        "Inf" | "+Inf" | "inf" | "Infinity" => return Some(f64::INFINITY),
        "-Inf" | "-inf" | "-Infinity" => return Some(f64::NEG_INFINITY),
        _ => {}
    }
    let text = text.replace('\u{2212}', "-");
    match mark {
        DecimalMark::Point => number::parse(text.as_bytes()),
        DecimalMark::Comma if !text.contains('.') => number::parse(text.replace(',', ".").as_bytes()),
        DecimalMark::Unknown if !text.contains('.') => number::parse(text.as_bytes()),
        _ => None,
    }
}

/// For text that is a number in all but spelling: what is wrong with it, and the mend.
fn blemish(text: &str, mark: DecimalMark) -> Option<(&'static str, &'static str)> {
    let text: String = text.nfkc().collect();
    let start = text.find(|c: char| c.is_ascii_digit())?;
    let end = text.rfind(|c: char| c.is_ascii_digit())? + 1;
    let (before, digits, after) = (&text[..start], &text[start..end], text[end..].trim());
    let marks: String = digits.chars().filter(|c| !c.is_ascii_digit()).collect();
    if before.contains(char::is_alphabetic) || before.contains('[') {
        return None;
    }
    let year_first = digits.bytes().take_while(u8::is_ascii_digit).count() == 4;
    let year_last = digits.bytes().rev().take_while(u8::is_ascii_digit).count() == 4;
    let months = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
    let has_month = months.iter().any(|month| marks.trim_start_matches([' ', '-']).to_lowercase().starts_with(month));
    if (has_month || marks.starts_with("//") || (year_last && matches!(marks.as_str(), ".." | "--"))) && !year_first {
        return Some(("is a date that would not sort by time", "write dates as 2024-01-31, or as a number of days"));
    }
    let is_ordinal = matches!(after, "st" | "nd" | "rd" | "th");
    let is_interval = before == "(" && after == "]";
    if !marks.chars().all(|c| ".,' ".contains(c)) || is_ordinal || is_interval || after.chars().count() > 8 {
        return None;
    }
    Some(match (before.trim_matches(['-', '+', '.']), after) {
        ("", "") if marks.is_empty() => ("is not written in plain digits", "retype the number"),
        ("", "") if mark == DecimalMark::Unknown && marks.len() == 1 => (
            "is ambiguous: its mark may be a decimal mark or may separate thousands",
            "save the file with commas between cells, decimal points and no thousands separators",
        ),
        ("", "") => (
            "has a thousands separator, or another decimal mark than the rest of the file",
            "write numbers without thousands separators, and with one decimal mark throughout",
        ),
        ("<" | ">" | "<=" | ">=" | "\u{2264}" | "\u{2265}", _) => (
            "is a bound, not a number",
            "for a censored value write NA and give the limit in another column; if the cells name groups, start each with a letter",
        ),
        ("(", ")") | ("", "-") => ("may be a negative number", "write negative numbers with a minus sign in front"),
        _ => (
            "is a number with a unit or symbol",
            "leave only the number in each cell; if the cells name groups, start each with a letter",
        ),
    })
}

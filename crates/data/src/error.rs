//! Faults in data files, and where they are.

use std::fmt;

/// Characters of a long line that are shown on each side of the fault.
const CONTEXT: usize = 48;

/// A fault in a data file: its place, its line, and what would mend it.
#[derive(Clone, Debug, PartialEq)]
pub struct Error {
    pub path: Box<str>,
    /// From 1.
    pub line: usize,
    /// From 1, in characters.
    pub column: usize,
    pub message: Box<str>,
    pub help: Box<str>,
    /// The line, shortened around the fault if it is long.
    pub excerpt: Box<str>,
    /// The number of characters of `excerpt` that precede the fault.
    pub caret: usize,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { path, line, column, message, help, excerpt, caret } = self;
        let margin = " ".repeat(line.to_string().len());
        writeln!(f, "{path}:{line}:{column}: {message}")?;
        if !excerpt.is_empty() {
            writeln!(f, " {line} | {excerpt}")?;
            writeln!(f, " {margin} | {}^", " ".repeat(*caret))?;
        }
        write!(f, "help: {help}")
    }
}

impl std::error::Error for Error {}

/// An error before it is located: readers count bytes, and lines are counted only if one is reported.
#[derive(Clone, Debug)]
pub(crate) struct Fault {
    at: usize,
    message: String,
    help: String,
}

pub(crate) type Parsed<T> = Result<T, Fault>;

impl Fault {
    pub fn new(at: usize, message: impl Into<String>, help: impl Into<String>) -> Self {
        Self { at, message: message.into(), help: help.into() }
    }

    pub fn locate(self, path: &str, text: &str) -> Error {
        let (before, after) = text.split_at(text.floor_char_boundary(self.at));
        let head = &before[before.rfind(['\n', '\r']).map_or(0, |end| end + 1)..];
        let tail = &after[..after.find(['\n', '\r']).unwrap_or(after.len())];
        let head_length = head.chars().count();
        let hidden = head_length.saturating_sub(CONTEXT);
        let mut excerpt = String::from(if hidden > 0 { "..." } else { "" });
        excerpt.extend(head.chars().skip(hidden).map(printable));
        let caret = excerpt.chars().count();
        excerpt.extend(tail.chars().take(CONTEXT).map(printable));
        if tail.chars().nth(CONTEXT).is_some() {
            excerpt.push_str("...");
        }
        Error {
            path: path.into(),
            line: line_of(text, before.len()),
            column: head_length + 1,
            message: self.message.into(),
            help: self.help.into(),
            excerpt: excerpt.into(),
            caret,
        }
    }
}

/// The line, from 1, that holds byte `at`. Lines may end in LF, CRLF or CR.
pub(crate) fn line_of(text: &str, at: usize) -> usize {
    let bytes = text.as_bytes();
    let ends_line = |&i: &usize| bytes[i] == b'\n' || (bytes[i] == b'\r' && bytes.get(i + 1) != Some(&b'\n'));
    (0..at.min(bytes.len())).filter(ends_line).count() + 1
}

/// The user's text, fit to stand in a message: in backticks, short, and unable to steer a terminal.
pub(crate) fn quoted(text: &str) -> String {
    let shown: String = text.chars().take(CONTEXT).map(printable).collect();
    let more = if text.chars().nth(CONTEXT).is_some() { "..." } else { "" };
    format!("`{shown}{more}`")
}

fn printable(c: char) -> char {
    if c.is_control() { ' ' } else { c }
}

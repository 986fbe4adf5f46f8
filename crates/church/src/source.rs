//! Program texts, and places in them.

use std::fmt;
use std::path::{Path, PathBuf};

/// A range of bytes in one of the [`Sources`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Span {
    pub file: u32,
    pub start: u32,
    pub end: u32,
}

/// A place in a program, with the line that it is on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    pub file: String,
    /// From 1.
    pub line: usize,
    /// From 1, in characters.
    pub column: usize,
    pub line_text: String,
    /// How many characters of the line belong to the expression.
    pub width: usize,
}

impl Place {
    /// The expression, as far as the end of its first line.
    pub fn excerpt(&self) -> String {
        self.line_text.chars().skip(self.column - 1).take(self.width).collect()
    }
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{}:{}", self.file, self.line, self.column)
    }
}

#[derive(Default)]
pub(crate) struct Sources {
    files: Vec<(String, String)>,
}

impl Sources {
    pub fn add(&mut self, name: &str, text: &str) -> u32 {
        self.files.push((name.into(), text.strip_prefix('\u{feff}').unwrap_or(text).into()));
        self.files.len() as u32 - 1
    }

    pub fn text(&self, file: u32) -> &str {
        &self.files[file as usize].1
    }

    /// A path that `file` names, which is relative to the folder that `file` is in.
    pub fn beside(&self, file: u32, path: &str) -> PathBuf {
        Path::new(&self.files[file as usize].0).parent().unwrap_or(Path::new("")).join(path)
    }

    pub fn place(&self, span: Span) -> Place {
        let (name, text) = &self.files[span.file as usize];
        let start = span.start as usize;
        let line_start = text[..start].rfind(['\n', '\r']).map_or(0, |at| at + 1);
        let line_end = text[start..].find(['\n', '\r']).map_or(text.len(), |at| start + at);
        let before = &text[..line_start];
        Place {
            file: name.clone(),
            line: 1 + before.matches(['\n', '\r']).count() - before.matches("\r\n").count(),
            column: 1 + text[line_start..start].chars().count(),
            line_text: text[line_start..line_end].into(),
            width: text[start..line_end.min(span.end as usize)].chars().count().max(1),
        }
    }
}

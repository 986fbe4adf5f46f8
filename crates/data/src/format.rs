//! Telling a file's format from its extension and its first words.

use std::borrow::Cow;
use std::path::Path;

use crate::entry::Contents;
use crate::error::{Error, Fault, Parsed};
use crate::{json, rdump, sheet};

/// How files that are not text begin, what they are, and how to get text from them.
const BINARY: [(&[u8], &str, &str); 5] = [
    (b"PK\x03\x04", "a spreadsheet workbook or a zip archive", "save the sheet as \"CSV UTF-8\""),
    (b"\xd0\xcf\x11\xe0", "an Excel workbook", "save the sheet as \"CSV UTF-8\""),
    (
        b"\x1f\x8b",
        "compressed, as .gz, .rds and .RData files are",
        "unpack it, or write it from R with dump() or write.csv()",
    ),
    (b"RDX3\nX", "an R workspace", "write it from R with dump() or write.csv()"),
    (b"CDOo", "a WinBUGS compound document", "open it in WinBUGS and save it as plain text"),
];

/// The text of a file. Bytes that are not text become U+FFFD, which is refused in labels and harmless in comments.
pub(crate) fn decode<'a>(path: &str, bytes: &'a [u8]) -> Result<Cow<'a, str>, Error> {
    if let Some((_, what, help)) = BINARY.iter().find(|(magic, ..)| bytes.starts_with(magic)) {
        return Err(Fault::new(0, format!("this file is not text: it is {what}"), *help).locate(path, ""));
    }
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    let fault = match text.find('\0') {
        Some(at) => Fault::new(at, "this file holds a NUL byte, so it is not UTF-8 text", "save it as UTF-8"),
        None if text.trim_start().starts_with("```") => {
            Fault::new(0, "this file starts with a Markdown code fence", "delete the lines with the three backticks")
        }
        None => return Ok(text),
    };
    Err(fault.locate(path, &text))
}

pub(crate) enum Format {
    /// R dumps, and the lists and tables of WinBUGS.
    RDump,
    Json,
    Sheet,
}

impl Format {
    pub fn of(path: &str, text: &str) -> Self {
        match extension(path).as_str() {
            "json" => Self::Json,
            "csv" | "tsv" | "tab" => Self::Sheet,
            _ if text.trim_start().starts_with(['{', '[']) => Self::Json,
            "r" | "rdump" => Self::RDump,
            _ if rdump::recognises(text) => Self::RDump,
            _ => Self::Sheet,
        }
    }

    pub fn read(self, path: &str, text: &str) -> Parsed<Contents> {
        match self {
            Self::RDump => rdump::read(text),
            Self::Json => json::read(text, json::ListOfObjects::Rows),
            Self::Sheet => sheet::read_columns(text, &extension(path)),
        }
    }
}

pub(crate) fn extension(path: &str) -> String {
    Path::new(path).extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

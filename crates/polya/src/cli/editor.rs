//! Editing one Church entry, of any number of lines, with history.

use std::io;
use std::path::PathBuf;

use console::{Key, Term, measure_text_width};

const MOST_HISTORY: usize = 1_000;
const CTRL_D: char = '\x04';
const CTRL_K: char = '\x0b';
const CTRL_U: char = '\x15';

/// An entry's text, on either side of the cursor.
#[derive(Default)]
struct Entry {
    before: String,
    after: String,
}

impl Entry {
    fn text(&self) -> String {
        format!("{}{}", self.before, self.after)
    }

    fn line_start(&self) -> usize {
        self.before.rfind('\n').map_or(0, |at| at + 1)
    }

    fn line_end(&self) -> usize {
        self.before.len() + self.after.find('\n').unwrap_or(self.after.len())
    }

    fn move_to(&mut self, byte: usize) {
        self.before = self.text();
        self.after = self.before.split_off(self.before.floor_char_boundary(byte));
    }

    /// Extends the name before the cursor as far as the names that start so agree.
    fn complete(&mut self, names: &[String]) {
        let start = self.before.trim_end_matches(|c: char| !c.is_whitespace() && !"()[]'`,".contains(c)).len();
        let endings = names.iter().filter_map(|name| name.strip_prefix(&self.before[start..]));
        let shared =
            |a: String, b: String| a.chars().zip(b.chars()).map_while(|(a, b)| (a == b).then_some(a)).collect();
        let ending = endings.map(String::from).reduce(shared).unwrap_or_default();
        let is_indent = start == self.before.len();
        self.before += if is_indent { "  " } else { &ending };
    }

    fn edit(&mut self, key: &Key, names: &[String]) {
        let (cursor, start) = (self.before.len(), self.line_start());
        match *key {
            Key::Enter => self.before.push('\n'),
            Key::Tab => self.complete(names),
            Key::Backspace => drop(self.before.pop()),
            Key::Del | Key::Char(CTRL_D) if !self.after.is_empty() => drop(self.after.remove(0)),
            Key::ArrowLeft => self.move_to(cursor.saturating_sub(1)),
            Key::ArrowRight => self.move_to(cursor + self.after.chars().next().map_or(0, char::len_utf8)),
            Key::Home => self.move_to(start),
            Key::End => self.move_to(self.line_end()),
            Key::ArrowUp | Key::ArrowDown => {
                self.move_to(if *key == Key::ArrowUp { start.saturating_sub(1) } else { self.line_end() + 1 });
                self.move_to(self.line_end().min(self.line_start() + cursor - start));
            }
            Key::Char(CTRL_K) => drop(self.after.drain(..self.line_end() - cursor)),
            Key::Char(CTRL_U) => self.before.truncate(start),
            Key::Char(c) if !c.is_control() => self.before.push(c),
            _ => {}
        }
    }
}

/// The rows that text takes on a screen, each behind its prompt. None reaches the edge and wraps.
fn rows(text: &str, columns: usize) -> Vec<String> {
    let mut rows = vec![String::from("> ")];
    for c in text.chars() {
        if c == '\n' || rows.last().is_some_and(|row| measure_text_width(row) + 3 > columns) {
            rows.push("  ".into());
        }
        if c != '\n'
            && let Some(row) = rows.last_mut()
        {
            row.push(c);
        }
    }
    rows
}

pub(super) struct Editor {
    term: Term,
    history: Vec<String>,
    file: Option<PathBuf>,
    /// How many rows of the entry are above the cursor.
    rows_above: usize,
}

impl Editor {
    /// A history that cannot be read or written is done without.
    pub fn new(file: Option<PathBuf>) -> Editor {
        let stored = file.as_ref().and_then(|file| serde_json::from_slice(&std::fs::read(file).ok()?).ok());
        Editor { term: Term::buffered_stderr(), history: stored.unwrap_or_default(), file, rows_above: 0 }
    }

    fn draw(&mut self, entry: &Entry) -> io::Result<()> {
        let (height, columns) = self.term.size();
        let (all, before) = (rows(&entry.text(), columns.into()), rows(&entry.before, columns.into()));
        // An entry taller than the screen shows the part about the cursor.
        let first = before.len().saturating_sub(height.max(1).into());
        let shown = &all[first..all.len().min(first + usize::from(height.max(1)))];
        self.term.move_cursor_up(self.rows_above)?;
        self.term.clear_to_end_of_screen()?;
        self.term.write_str(&(shown.join("\n") + "\r"))?;
        self.rows_above = before.len() - 1 - first;
        self.term.move_cursor_up(shown.len() - 1 - self.rows_above)?;
        self.term.move_cursor_right(before.last().map_or(0, |row| measure_text_width(row)))?;
        self.term.flush()
    }

    fn leave(&mut self, before: String) -> io::Result<()> {
        self.draw(&Entry { before, after: String::new() })?;
        self.rows_above = 0;
        self.term.write_line("").and_then(|()| self.term.flush())
    }

    fn remember(&mut self, text: &String) {
        if !text.trim().is_empty() && self.history.last() != Some(text) {
            self.history.push(text.clone());
            self.history.drain(..self.history.len().saturating_sub(MOST_HISTORY));
            let stored = serde_json::json!(self.history).to_string();
            if let Some(file) = &self.file {
                std::fs::write(file, stored).ok();
            }
        }
    }

    /// The next entry whose brackets are closed, or `None` at Ctrl-D. Tab completes `names`.
    pub fn read(&mut self, names: &[String]) -> io::Result<Option<String>> {
        let (mut entry, mut drafts, mut at) = (Entry::default(), self.history.clone(), self.history.len());
        drafts.push(String::new());
        loop {
            self.draw(&entry)?;
            let (key, text) = (self.term.read_key_raw()?, entry.text());
            let recalled = match key {
                Key::ArrowUp if !entry.before.contains('\n') => at.saturating_sub(1),
                Key::ArrowDown if !entry.after.contains('\n') => self.history.len().min(at + 1),
                Key::Char(CTRL_D) if text.is_empty() => return self.leave(text).map(|()| None),
                Key::CtrlC => return self.leave(text).map(|()| Some(String::new())),
                Key::Enter if !polya_church::is_unfinished(&text) => {
                    self.remember(&text);
                    return self.leave(text.clone()).map(|()| Some(text));
                }
                _ => {
                    entry.edit(&key, names);
                    continue;
                }
            };
            drafts[at] = text;
            (at, entry) = (recalled, Entry { before: drafts[recalled].clone(), after: String::new() });
        }
    }
}

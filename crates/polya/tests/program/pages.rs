//! The pages of the manual, split into prose and fenced blocks.

use std::fs;

use crate::desk::{in_repository, names_in};

pub struct Page {
    /// From the root of the repository.
    pub path: String,
    pub prose: String,
    pub blocks: Vec<Block>,
}

/// What stands between fences. The opening fence gives the language, and may then name a file.
pub struct Block {
    /// As `PATH:LINE`.
    pub place: String,
    pub language: String,
    pub file: Option<String>,
    pub text: String,
}

impl Page {
    /// The README, and every page in `docs` and `examples`.
    pub fn all() -> Vec<Page> {
        let paths = [names_in("docs"), names_in("examples"), example_files(), vec!["README.md".to_owned()]].concat();
        paths.iter().filter(|path| path.ends_with(".md")).map(|path| Page::read(path)).collect()
    }

    pub fn read(path: &str) -> Page {
        let text = fs::read_to_string(in_repository(path)).unwrap_or_else(|error| panic!("{path}: {error}"));
        let mut page = Page { path: path.to_owned(), prose: String::new(), blocks: Vec::new() };
        let mut lines = text.lines().zip(1..);
        while let Some((line, number)) = lines.next() {
            let Some(opening) = line.trim_start().strip_prefix("```") else {
                page.prose.extend([line, "\n"]);
                continue;
            };
            let mut words = opening.split_whitespace().map(str::to_owned);
            let inside = lines.by_ref().map(|(line, _)| line).take_while(|line| line.trim() != "```");
            page.blocks.push(Block {
                place: format!("{path}:{number}"),
                language: words.next().unwrap_or_default(),
                file: words.next(),
                text: inside.flat_map(|line| [line, "\n"]).collect(),
            });
        }
        page
    }

    /// What stands between backticks in the prose.
    pub fn code_spans(&self) -> impl Iterator<Item = &str> {
        self.prose.split('`').skip(1).step_by(2)
    }

    pub fn headings(&self) -> impl Iterator<Item = &str> {
        self.prose.lines().filter(|line| line.starts_with('#')).map(|line| line.trim_start_matches(['#', ' ']))
    }

    /// The targets of the links.
    pub fn links(&self) -> impl Iterator<Item = &str> {
        let outside_code = self.prose.split('`').step_by(2);
        outside_code.flat_map(|text| text.split("](").skip(1)).filter_map(|rest| Some(rest.split_once(')')?.0))
    }
}

/// The files of all the examples, without the runs that a reader may have stored beside them.
pub fn example_files() -> Vec<String> {
    let folders = names_in("examples").into_iter().filter(|path| in_repository(path).is_dir());
    folders.flat_map(|folder| names_in(&folder)).filter(|path| in_repository(path).is_file()).collect()
}

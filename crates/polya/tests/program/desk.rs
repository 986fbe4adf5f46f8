//! A scratch folder to run the program in, and checks of what it leaves there.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_polya");
/// Monte Carlo errors that a mean may be off by: one false alarm in 1.7 million.
pub const SIGMAS: f64 = 5.0;

/// A path from the root of the repository.
pub fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

/// The paths in a folder of the repository, from its root and in order.
pub fn names_in(folder: &str) -> Vec<String> {
    let entries = fs::read_dir(in_repository(folder)).unwrap();
    let mut paths: Vec<_> = entries.map(|entry| format!("{folder}/{}", entry.unwrap().file_name().display())).collect();
    paths.sort_unstable();
    paths
}

pub struct Desk(tempfile::TempDir);

/// A process that has ended. `status` is `None` if a signal ended it.
#[derive(Debug)]
pub struct Outcome {
    pub status: Option<i32>,
    pub out: String,
    pub err: String,
}

impl From<std::process::Output> for Outcome {
    fn from(output: std::process::Output) -> Outcome {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Outcome { status: output.status.code(), out: text(output.stdout), err: text(output.stderr) }
    }
}

impl Desk {
    /// A new folder with these files, each a name and its text.
    pub fn with(files: &[(&str, &str)]) -> Desk {
        let desk = Desk(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, text)| desk.write(name, text));
        desk
    }

    /// A new folder with a copy of one in the repository.
    pub fn copy_of(folder: &str) -> Desk {
        let (desk, root, mut pending) = (Desk::with(&[]), in_repository(folder), vec![String::from(".")]);
        while let Some(name) = pending.pop() {
            match fs::read_dir(root.join(&name)) {
                Ok(entries) => {
                    pending.extend(entries.map(|entry| format!("{name}/{}", entry.unwrap().file_name().display())))
                }
                Err(_) => desk.write(&name, fs::read(root.join(&name)).unwrap()),
            }
        }
        desk
    }

    /// A new folder with an example's files, and none of the runs that a reader may have stored beside them.
    pub fn example(name: &str) -> Desk {
        let desk = Desk::with(&[]);
        for path in names_in(&format!("examples/{name}")).iter().filter(|path| in_repository(path).is_file()) {
            desk.write(path.rsplit('/').next().unwrap(), fs::read(in_repository(path)).unwrap());
        }
        desk
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    /// The program, in this folder, with the words of `line` as its arguments.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(PROGRAM);
        command.args(line.split_whitespace()).current_dir(self.0.path());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn run(&self, line: &str) -> Outcome {
        self.command(line).output().unwrap().into()
    }

    /// Runs with `input`, which must be short, on standard input.
    pub fn feed(&self, line: &str, input: &str) -> Outcome {
        let mut child = self.command(line).stdin(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        child.wait_with_output().unwrap().into()
    }

    /// Runs a command that must succeed.
    #[track_caller]
    pub fn ok(&self, line: &str) -> Outcome {
        let outcome = self.run(line);
        assert_eq!(outcome.status, Some(0), "polya {line}\n{}", outcome.err);
        outcome
    }

    /// Runs a command that must succeed, with `--json`.
    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.ok(&format!("{line} --json")).out).unwrap()
    }

    /// Runs a command that must end with `status`, and say `words` on standard error.
    #[track_caller]
    pub fn fails(&self, line: &str, status: i32, words: &str) {
        let outcome = self.run(line);
        assert_eq!(outcome.status, Some(status), "polya {line}\n{}", outcome.err);
        assert_says(&outcome.err, words);
    }

    /// The columns of a table of draws, by name.
    pub fn columns(&self, name: &str) -> BTreeMap<String, Vec<f64>> {
        let mut reader = csv::Reader::from_path(self.path(name)).unwrap();
        let rows: Vec<Vec<f64>> = reader.deserialize().map(Result::unwrap).collect();
        let column = |(at, name): (usize, &str)| (name.to_owned(), rows.iter().map(|row| row[at]).collect());
        reader.headers().unwrap().iter().enumerate().map(column).collect()
    }
}

#[track_caller]
pub fn assert_says(text: &str, words: &str) {
    assert!(text.contains(words), "expected {words:?} in:\n{text}");
}

/// The row of a `--json` summary for the element with this name or label.
#[track_caller]
pub fn element<'a>(document: &'a Value, name: &str) -> &'a Value {
    let found = document["summary"].as_array().unwrap().iter().find(|row| row["name"] == name || row["label"] == name);
    found.unwrap_or_else(|| panic!("no {name} in {document}"))
}

/// One figure of an element, such as `mean` or `rhat`.
#[track_caller]
pub fn figure(document: &Value, name: &str, figure: &str) -> f64 {
    element(document, name)[figure].as_f64().unwrap_or(f64::NAN)
}

/// Holds an element's mean to its exact value, within Monte Carlo error.
#[track_caller]
pub fn assert_mean(document: &Value, name: &str, exact: f64) {
    let (mean, error) = (figure(document, name, "mean"), figure(document, name, "mcse"));
    assert!((mean - exact).abs() <= SIGMAS * error, "{name}: mean {mean}, exact {exact}, mcse {error}");
}

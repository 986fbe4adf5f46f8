//! Reading the files that a command names.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use polya_model::limits::TEXT_BYTES;

use super::args::{DataArgs, ModelArgs, StartArgs};
use super::output::remark;
use crate::{Data, DataReader, Error, Model, ModelBuilder, Result, Settings, read_inits};

/// The name that messages use for a model or program, and its text.
pub(super) fn read_source(path: &Path) -> Result<(String, String)> {
    let (name, file): (String, Box<dyn Read>) = if path == Path::new("-") {
        ("<stdin>".into(), Box::new(std::io::stdin()))
    } else {
        (path.to_string_lossy().into_owned(), Box::new(File::open(path).map_err(Error::file("read", path))?))
    };
    let mut bytes = Vec::new();
    file.take(TEXT_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(Error::file("read", Path::new(&name)))?;
    if bytes.len() > TEXT_BYTES {
        return Err(Error::run(format!("{name} is larger than {} MB, which is the limit", TEXT_BYTES >> 20)));
    }
    // A byte-order mark decides the encoding; a stray byte in a comment does no harm, and elsewhere is an error.
    Ok((name, encoding_rs::UTF_8.decode(&bytes).0.into_owned()))
}

impl DataArgs {
    /// Each file's text is dropped before the next is read.
    pub fn read(&self, model_text: &str) -> Result<(Data, Vec<String>)> {
        let mut reader = DataReader::new();
        for path in &self.data {
            match path.to_str().and_then(|text| text.split_once('=')).filter(|_| !path.exists()) {
                Some((name, file)) => reader.matrix(name, file)?,
                None => reader.file(path)?,
            };
        }
        for assignment in &self.set {
            reader.set(assignment)?;
        }
        reader.finish_for(model_text)
    }
}

impl ModelArgs {
    pub fn compile(&self, seed: u64) -> Result<Model> {
        self.compile_source(read_source(&self.model)?, seed)
    }

    pub fn builder(&self, (name, text): (String, String), seed: u64) -> Result<ModelBuilder> {
        if self.is_church() {
            let error = Error::settings(format!("{name} is a Church program, and this command is for BUGS models"));
            return Err(error.with_help("use `polya run`"));
        }
        let (data, notes) = self.data.read(&text)?;
        notes.iter().for_each(|note| remark(format_args!("note: {note}")));
        Ok(self.builder_with((name, text), data, seed))
    }

    fn builder_with(&self, (name, text): (String, String), data: Data, seed: u64) -> ModelBuilder {
        let builder = Model::builder(text).name(name).data(data).seed(seed);
        builder.without(&self.without).pseudo_likelihood(self.pseudo_likelihood)
    }

    pub fn compile_source(&self, source: (String, String), seed: u64) -> Result<Model> {
        let (data, mut notes) = self.data.read(&source.1)?;
        let model = self.builder_with(source, data, seed).compile();
        // A yes/no response is coded again as 0/1, and has a note of its own.
        for variable in model.iter().flat_map(|model| &model.relations().variables).filter(|of| of.labels.is_none()) {
            notes.retain(|note| !note.starts_with(&format!("`{}` is text, coded", variable.name)));
        }
        notes.iter().for_each(|note| remark(format_args!("note: {note}")));
        let model = model?;
        model.notes().iter().for_each(remark);
        Ok(model)
    }
}

impl StartArgs {
    /// Settings with these monitors and initial values. A `seed` overrides any that the files give.
    pub fn settings(self, seed: Option<u64>) -> Result<Settings> {
        let mut inits = self.inits.iter().map(read_inits).collect::<Result<Vec<_>>>()?.concat();
        if seed.is_some() {
            inits.iter_mut().for_each(|inits| inits.generator = Default::default());
        }
        let chains = if inits.len() > 1 { inits.len() } else { Settings::default().chains };
        Ok(Settings { monitors: self.monitor, inits, chains, seed, ..Settings::default() })
    }
}

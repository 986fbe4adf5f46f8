//! What `run.json` and `inputs.bin` say of a run. Both are part of the stored format.

use std::borrow::Cow;

use polya_draws::store::{Folder, StoreError, checksum};
use serde::{Deserialize, Serialize};

use crate::{Array, Data, Error, Generator, Inits, Method, Optimum, Result, Variable, Warning};

/// How a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Status {
    /// It is going on, or its process was killed.
    Running,
    Finished,
    Interrupted,
    OutOfTime,
}

/// What a model is compiled from, apart from its data.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Recipe {
    pub name: String,
    pub text: String,
    /// For the random values of a `data` block.
    pub seed: u64,
    pub without: Vec<String>,
    pub pseudo_likelihood: bool,
}

/// What never changes in a run, and is the same in all runs whose chains can be merged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Design {
    pub model: Recipe,
    pub columns: Vec<Variable>,
    /// The unknowns that the trail holds. They go by name, since their numbers may change between versions.
    pub stored: Vec<Variable>,
    /// The trail holds them for the first draw and for each `stride`th after it.
    pub stride: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct StoredSettings {
    pub chains: Vec<u64>,
    pub warmup: Option<usize>,
    /// The draws that each chain is making for, which `until_ess` raises.
    pub draws: usize,
    pub thin: usize,
    pub until_ess: Option<f64>,
    pub monitors: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Manifest {
    /// The version that began the run.
    pub polya: String,
    pub status: Status,
    pub seed: u64,
    pub settings: StoredSettings,
    pub plan: Vec<Method>,
    pub warnings: Vec<Warning>,
    pub notes: Vec<String>,
    pub design: Design,
    /// Of [`identity`](Self::identity), when the run began.
    pub checksum: u32,
}

impl Manifest {
    /// A checksum of everything that decides a chain's draws, but for its number, the data and the initial values.
    pub fn identity(&self) -> u32 {
        let Design { model, columns, stored, stride } = &self.design;
        let settings = (self.seed, self.settings.warmup, self.settings.thin);
        checksum(&(&model.text, model.seed, &model.without, columns, stored, stride, settings))
    }

    pub fn read(folder: &Folder) -> Result<Manifest> {
        let manifest: Manifest = folder.read_manifest().map_err(|error| match Optimum::is_stored(folder.path()) {
            true => Error::run(format!("{} holds a posterior mode, and no draws", folder.path().display()))
                .with_help("`polya summary` and `polya predict` read it; `polya run` makes draws"),
            false => error.into(),
        })?;
        let StoredSettings { chains, draws, .. } = &manifest.settings;
        if manifest.checksum != manifest.identity()
            || *draws == 0
            || chains.is_empty()
            || !chains.is_sorted_by(|a, b| a < b)
        {
            let fault = "its model or settings have been changed since it was written";
            return Err(StoreError::damaged(&folder.path().join("run.json"), fault).into());
        }
        Ok(manifest)
    }
}

/// An array that is written without being copied.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct StoredArray<'a> {
    pub name: Cow<'a, str>,
    pub dims: Cow<'a, [usize]>,
    pub values: Cow<'a, [f64]>,
    pub labels: Option<Cow<'a, [String]>>,
}

impl<'a> StoredArray<'a> {
    /// The arrays that compile to `relations` again.
    pub fn given(given: &'a polya_bugs::Given, relations: &'a polya_model::Model) -> Vec<Self> {
        let stored = given.arrays(relations).map(|array| StoredArray {
            name: array.name.into(),
            dims: array.dims.into(),
            values: array.values.into(),
            labels: array.labels.map(Cow::from),
        });
        stored.collect()
    }

    pub fn all_of(data: &'a Data) -> Vec<Self> {
        let stored = |(name, array): (&'a str, &'a Array)| StoredArray {
            name: name.into(),
            dims: array.dims[..].into(),
            values: array.values[..].into(),
            labels: array.labels.as_deref().map(Cow::from),
        };
        data.iter().map(stored).collect()
    }

    pub fn into_data(arrays: Vec<Self>) -> Data {
        let named = |StoredArray { name, dims, values, labels }| {
            (name, Array { dims: dims.into(), values: values.into(), labels: labels.map(Cow::into_owned) })
        };
        arrays.into_iter().map(named).collect()
    }
}

#[derive(Serialize, Deserialize)]
struct StoredInits<'a> {
    chain: u64,
    values: Vec<StoredArray<'a>>,
    seed: Option<f64>,
    state: Option<Vec<f64>>,
}

/// The data, and each chain's initial values.
#[derive(Serialize, Deserialize)]
pub(crate) struct Inputs<'a> {
    pub data: Vec<StoredArray<'a>>,
    inits: Vec<StoredInits<'a>>,
}

impl<'a> Inputs<'a> {
    pub fn new(data: Vec<StoredArray<'a>>, starts: &'a [(u64, Inits)]) -> Self {
        let stored = |(chain, Inits { values, generator }): &'a (u64, Inits)| StoredInits {
            chain: *chain,
            values: StoredArray::all_of(values),
            seed: generator.seed,
            state: generator.state.clone(),
        };
        Inputs { data, inits: starts.iter().map(stored).collect() }
    }

    /// Takes in the initial values of another run's chains.
    pub fn add_starts(&mut self, other: Inputs<'a>) {
        self.inits.extend(other.inits);
        self.inits.sort_by_key(|inits| inits.chain);
    }

    pub fn into_parts(self) -> (Data, Vec<(u64, Inits)>) {
        let start = |StoredInits { chain, values, seed, state }| {
            (chain, Inits { values: StoredArray::into_data(values), generator: Generator { name: None, seed, state } })
        };
        (StoredArray::into_data(self.data), self.inits.into_iter().map(start).collect())
    }
}

//! Turns factors and an order into a schedule.

use rustc_hash::FxHashMap;

use super::factors::{Factors, Lists};
use super::schedule::{Block, Matrix, NO_VARIABLE, Run, Schedule, Shape};
use super::{TooWide, order};

/// A block takes further components until its potentials are this many.
const BLOCK_POTENTIALS: usize = 768;
const NO_MESSAGE: u32 = u32::MAX;

/// Numbers lists in the order in which they are first seen.
#[derive(Default)]
struct Interner {
    ids: FxHashMap<Box<[u32]>, u32>,
    /// Neighbouring buckets are mostly alike, which saves the hashing.
    latest: Option<(Vec<u32>, u32)>,
}

impl Interner {
    /// The list's number, and whether it is new.
    fn intern(&mut self, key: &[u32]) -> (u32, bool) {
        if let Some((latest, id)) = &self.latest
            && latest == key
        {
            return (*id, false);
        }
        let next = self.ids.len() as u32;
        let id = self.ids.get(key).copied().unwrap_or(next);
        if id == next {
            self.ids.insert(key.into(), id);
        }
        let latest = self.latest.get_or_insert_default();
        key.clone_into(&mut latest.0);
        latest.1 = id;
        (id, id == next)
    }
}

/// A message on its way, in a linked list of those for the same bucket.
struct Sent {
    offset: u32,
    earlier: u32,
}

/// The inputs of the bucket in hand.
#[derive(Default)]
struct Inputs {
    separator: Vec<u32>,
    tables: Vec<u32>,
    messages: Vec<u32>,
    wide: Vec<u32>,
    wide_maps: Vec<u32>,
    /// Pairs of map and offset.
    matrix: Vec<u32>,
}

struct Builder<'a> {
    cardinalities: &'a [u32],
    schedule: Schedule,
    block: Block,
    shapes: Interner,
    maps: Interner,
    matrices: Interner,
    key: Vec<u32>,
}

fn narrow(place: usize) -> Result<u32, TooWide> {
    u32::try_from(place).map_err(|_| TooWide { size: place as f64 })
}

impl Builder<'_> {
    /// The map from the states of a bucket into a table over `scope`.
    fn map(&mut self, variable: u32, separator: &[u32], scope: &[u32]) -> u32 {
        // The key is each variable's cardinality and stride, in the order in which they vary.
        self.key.clear();
        for &wanted in separator.iter().chain([&variable]) {
            let (mut stride, mut step) = (0, 1);
            for &member in scope {
                stride += if member == wanted { step } else { 0 };
                step *= self.cardinalities[member as usize];
            }
            self.key.extend([self.cardinalities[wanted as usize], stride]);
        }
        let (id, is_new) = self.maps.intern(&self.key);
        if is_new {
            let mut map = vec![0];
            for &[cardinality, stride] in self.key.as_chunks().0 {
                map = (0..cardinality).flat_map(|state| map.iter().map(move |at| at + state * stride)).collect();
            }
            self.schedule.maps.push(map);
        }
        id
    }

    fn shape(&mut self, states: u32, inputs: &Inputs) -> u32 {
        let separator = inputs.separator.iter().map(|&v| self.cardinalities[v as usize]);
        let counts = [inputs.tables.len(), inputs.messages.len(), inputs.wide.len(), inputs.matrix.len().min(1)];
        self.key.clear();
        self.key.extend(counts.map(|count| count as u32));
        self.key.extend(separator.clone().chain([states]).chain(inputs.wide_maps.iter().copied()));
        let (id, is_new) = self.shapes.intern(&self.key);
        if is_new {
            self.schedule.shapes.push(Shape {
                states: states as usize,
                width: separator.clone().map(|k| k as usize).product(),
                separator: separator.collect(),
                tables: inputs.tables.len(),
                messages: inputs.messages.len(),
                has_matrix: !inputs.matrix.is_empty(),
                wide: inputs.wide_maps.clone(),
            });
        }
        id
    }

    /// Appends a bucket, and returns the offset of its message.
    fn bucket(&mut self, variable: u32, states: u32, inputs: &Inputs) -> Result<u32, TooWide> {
        let id = self.shape(states, inputs);
        let (schedule, block) = (&mut self.schedule, &mut self.block);
        let shape = &schedule.shapes[id as usize];
        let strides = shape.strides();
        let mut matrix = 0;
        if shape.has_matrix {
            // Buckets share a matrix only if they pad it alike.
            self.key.clone_from(&inputs.matrix);
            self.key.push(u32::from(shape.is_small()));
            let is_new;
            (matrix, is_new) = self.matrices.intern(&self.key);
            if is_new {
                schedule.matrices.push(Matrix {
                    start: schedule.matrix_room,
                    transpose: schedule.transpose_room,
                    shape: id,
                });
                schedule.matrix_tables.push(inputs.matrix.iter().copied());
                schedule.transpose_room += if shape.is_small() { 0 } else { shape.width * strides.0 };
                schedule.matrix_room += shape.states * strides.1;
            }
        }
        let message = narrow(block.messages)?;
        match schedule.runs[block.runs.start..].last_mut() {
            Some(run) if run.shape == id => run.count += 1,
            _ => schedule.runs.push(Run {
                shape: id,
                count: 1,
                record: schedule.records.len(),
                potential: narrow(block.potentials)?,
                message,
                index: block.buckets as u32,
            }),
        }
        for part in [&[variable, matrix][..], &inputs.tables, &inputs.messages, &inputs.wide, &inputs.separator] {
            schedule.records.extend_from_slice(part);
        }
        schedule.entries += shape.states * shape.width;
        schedule.table_room = schedule.table_room.max(shape.states * strides.1);
        block.potentials += strides.0;
        block.messages += strides.1;
        block.buckets += 1;
        if shape.is_root() {
            block.components.end += 1;
            if block.potentials >= BLOCK_POTENTIALS {
                self.end_block();
            }
        }
        Ok(message)
    }

    fn end_block(&mut self) {
        let (runs, components) = (self.schedule.runs.len(), self.block.components.end);
        let next = Block { runs: runs..runs, components: components..components, ..Block::default() };
        let mut block = std::mem::replace(&mut self.block, next);
        block.runs.end = runs;
        let largest = &mut self.schedule.largest;
        largest.potentials = largest.potentials.max(block.potentials);
        largest.messages = largest.messages.max(block.messages);
        largest.buckets = largest.buckets.max(block.buckets);
        self.schedule.blocks.push(block);
    }
}

/// The scopes without their variables of one state, which index nothing.
fn effective_scopes(cardinalities: &[u32], factors: &Factors) -> Result<Lists, TooWide> {
    let mut scopes = Lists::default();
    for (factor, &offset) in factors.offsets.iter().enumerate() {
        let scope = factors.scopes.get(factor);
        let size: f64 = scope.iter().map(|&v| f64::from(cardinalities[v as usize])).product();
        TooWide::check(offset as f64 + size, u32::MAX as usize)?;
        scopes.push(scope.iter().copied().filter(|&v| cardinalities[v as usize] > 1));
    }
    Ok(scopes)
}

impl Schedule {
    /// Plans the elimination of variables with these numbers of states, none of them zero. No table
    /// over a variable and its separator may have more than `table_limit` entries.
    pub fn new(cardinalities: &[u32], factors: &Factors, table_limit: usize) -> Result<Self, TooWide> {
        assert!(!cardinalities.contains(&0), "a variable needs at least one state");
        let count = narrow(cardinalities.len())?;
        let scopes = effective_scopes(cardinalities, factors)?;
        let order = order::greedy(cardinalities, &scopes, table_limit.min(u32::MAX as usize))?;
        let mut rank = vec![0; order.len()];
        (0..count).zip(&order).for_each(|(at, &variable)| rank[variable as usize] = at);
        let owner = |factor: u32| scopes.get(factor as usize).iter().map(|&v| rank[v as usize]).min().unwrap_or(count);
        let owned = Lists::grouped(order.len() + 1, (0..narrow(scopes.len())?).map(|factor| (owner(factor), factor)));
        let offset = |factor: u32| factors.offsets[factor as usize] as u32;

        let mut builder = Builder {
            cardinalities,
            schedule: Schedule { component_of: vec![0; order.len()], ..Schedule::default() },
            block: Block::default(),
            shapes: Interner::default(),
            maps: Interner::default(),
            matrices: Interner::default(),
            key: Vec::new(),
        };
        let mut inputs = Inputs::default();
        let (mut sent, mut separators) = (Vec::<Sent>::new(), Lists::default());
        let mut latest_for = vec![NO_MESSAGE; order.len()];
        for (at, &variable) in order.iter().enumerate() {
            let earlier = |&message: &u32| Some(sent.get(message as usize)?.earlier);
            let received = std::iter::successors(Some(latest_for[variable as usize]), earlier)
                .take_while(|&message| message != NO_MESSAGE)
                .map(|message| (separators.get(message as usize), sent[message as usize].offset));
            let tables = owned.get(at).iter().map(|&factor| (scopes.get(factor as usize), offset(factor)));
            let Inputs { separator, tables: unary, messages, wide, wide_maps, matrix } = &mut inputs;
            [&mut *separator, unary, messages, wide, wide_maps, matrix].into_iter().for_each(Vec::clear);
            for (scope, _) in tables.clone().chain(received.clone()) {
                separator.extend(scope.iter().filter(|&&other| other != variable));
            }
            separator.sort_unstable_by_key(|&v| rank[v as usize]);
            separator.dedup();
            for (scope, offset) in tables {
                match scope {
                    [_] => unary.push(offset),
                    _ => matrix.extend([builder.map(variable, separator, scope), offset]),
                }
            }
            for (scope, offset) in received {
                if scope.len() == 1 {
                    messages.push(offset);
                } else {
                    wide.push(offset);
                    wide_maps.push(builder.map(variable, separator, scope));
                }
            }
            builder.schedule.component_of[variable as usize] = builder.block.components.end as u32;
            let offset = builder.bucket(variable, cardinalities[variable as usize], &inputs)?;
            if let Some(&receiver) = inputs.separator.first() {
                let earlier = std::mem::replace(&mut latest_for[receiver as usize], sent.len() as u32);
                sent.push(Sent { offset, earlier });
                separators.push(inputs.separator.iter().copied());
            }
        }
        for &constant in owned.get(order.len()) {
            builder.bucket(NO_VARIABLE, 1, &Inputs { tables: vec![offset(constant)], ..Inputs::default() })?;
        }
        if builder.block.buckets > 0 {
            builder.end_block();
        }
        Ok(builder.schedule)
    }
}

//! Finds the node that has a given form.
//!
//! In a large graph each look at a hash table misses the cache, so a node is filed with its newest operand if it can
//! be: that is at hand already.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use crate::store::{Form, Store};

/// A node within so many places of its newest operand is found by looking there.
const NEAR: usize = 3;

#[derive(Clone, Default)]
pub(crate) struct Index {
    /// For each node, the first that is not near it and has it as its newest operand; 0 for none.
    first_far: Vec<u32>,
    /// All other nodes, each with 32 bits of its hash so that growing the table reads no node.
    others: HashTable<(u32, u32)>,
}

fn widen(hash: u32) -> u64 {
    u64::from(hash).wrapping_mul(0x9E37_79B9_7F4A_7C15)
}

impl Index {
    /// If there is none, the caller must make it as the store's next node.
    #[inline]
    pub fn find_or_expect(&mut self, store: &Store, form: Form) -> Option<usize> {
        let next = store.len();
        if let Some(newest) = form.operands.iter().max().and_then(|term| term.node()) {
            let found = (newest + 1..next).take(NEAR).find(|&node| store.has_form(node, form));
            if found.is_some() || next <= newest + NEAR {
                return found;
            }
            if self.first_far.len() <= newest {
                self.first_far.resize(newest + 1, 0);
            }
            match self.first_far[newest] as usize {
                0 => {
                    self.first_far[newest] = next as u32;
                    return None;
                }
                node if store.has_form(node, form) => return Some(node),
                _ => {}
            }
        }
        let full = FxBuildHasher.hash_one(form);
        let hash = (full ^ (full >> 32)) as u32;
        let found = self.others.find(widen(hash), |entry| entry.1 == hash && store.has_form(entry.0 as usize, form));
        let found = found.map(|entry| entry.0 as usize);
        if found.is_none() {
            self.others.insert_unique(widen(hash), (next as u32, hash), |entry| widen(entry.1));
        }
        found
    }
}

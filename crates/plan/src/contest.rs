//! Lays a plan's moves out as a sweep, and as the challengers that warm-up may try against it.

use polya_graph::UnknownId;
use polya_infer::{Challenger, Contest, Kernel, Watched, draw_cost};

use crate::Plan;
use crate::limits::{MOST_WATCHED, MOST_WATCHED_OF_BLOCK};
use crate::moves::{Move, Place, Standing};
use crate::posterior::Role;

/// The favourite's kernels in the order of a sweep, each with the number of the move whose turn it takes.
type Sweep<'a> = Vec<(usize, &'a Box<dyn Kernel>)>;

impl Plan {
    fn answering_for(&self, unknown: UnknownId) -> usize {
        let answers = |chosen: &Move| chosen.role.is_some() && chosen.unknowns.contains(&unknown);
        self.moves.iter().position(answers).expect("only a move that has been made is displaced")
    }

    /// For each move, the favourite that takes its turn: itself, or one that displaces it.
    fn turns(&self) -> Vec<Option<&Move>> {
        let takes_own_turn = |chosen: &&Move| chosen.place == Place::InTurn && !chosen.is_challenger();
        let mut turns = Vec::from_iter(self.moves.iter().map(|chosen| Some(chosen).filter(takes_own_turn)));
        for chosen in self.moves.iter().filter(|chosen| !chosen.is_challenger()) {
            if let Place::InsteadOf(unknown) = chosen.place {
                turns[self.answering_for(unknown)] = Some(chosen);
            }
        }
        turns
    }

    fn sweep(&self) -> Sweep<'_> {
        let turns = self.turns().into_iter().enumerate().filter_map(|(turn, chosen)| Some((turn, chosen?)));
        turns.flat_map(|(turn, chosen)| chosen.kernels.iter().map(move |kernel| (turn, kernel))).collect()
    }

    pub fn has_kernels(&self) -> bool {
        !self.sweep().is_empty()
    }

    /// A chain's own copy of the favourite's kernels, in the order of a sweep.
    pub fn kernels(&self) -> Vec<Box<dyn Kernel>> {
        self.sweep().into_iter().map(|(_, kernel)| kernel.clone()).collect()
    }

    /// The place among those of one that can score a start.
    pub fn scorer(&self) -> Option<usize> {
        self.sweep().iter().position(|&(turn, _)| self.moves[turn].scores_starts)
    }

    /// For a chain of [`kernels`](Self::kernels). Any that are appended to those run whatever the verdict is.
    pub fn contest(&self) -> Contest {
        let sampled = self.sampled();
        Contest {
            challengers: self.challengers(),
            watched: self.watched(),
            draw_cost: draw_cost(sampled.len()),
            least_warmup: self.turns().iter().flatten().map(|chosen| chosen.least_warmup).max().unwrap_or(0),
        }
    }

    fn challengers(&self) -> Vec<Challenger> {
        let sweep = self.sweep();
        let least_cost: f64 = sweep.iter().map(|(_, kernel)| kernel.cost()).sum();
        let mut challengers = Vec::<Challenger>::new();
        for (number, chosen) in self.moves.iter().enumerate() {
            let displaced =
                if let Place::InsteadOf(unknown) = chosen.place { Some(self.answering_for(unknown)) } else { None };
            let (entrant, hope, mends_failures) = match (chosen.standing, displaced) {
                (Standing::Challenger { hope, mends_failures }, _) => (chosen, hope, mends_failures),
                (Standing::Defender { challengers_hope }, Some(displaced)) => {
                    (&self.moves[displaced], challengers_hope, false)
                }
                _ => continue,
            };
            let is_dropped = |&place: &usize| chosen.place == Place::InsteadOfAll || displaced == Some(sweep[place].0);
            let drops = Vec::from_iter((0..sweep.len()).filter(is_dropped));
            let last_before = sweep.iter().rposition(|&(turn, _)| turn < number);
            let Some(after) = drops.last().copied().or(last_before) else { continue };
            let adds = entrant.kernels.iter().map(|kernel| (after, kernel.clone()));
            match challengers.last_mut().filter(|last| last.rule == entrant.rule && displaced.is_some()) {
                Some(last) => {
                    last.drops.extend(drops);
                    last.adds.extend(adds);
                }
                None => challengers.push(Challenger {
                    rule: entrant.rule,
                    method: entrant.method.clone(),
                    hope: hope * least_cost,
                    mends_failures,
                    is_foreign: chosen.place == Place::InsteadOfAll,
                    drops,
                    adds: adds.collect(),
                }),
            }
        }
        challengers
    }

    /// A few unknowns of each block. Small blocks come first, since they hold the parameters that users read.
    fn watched(&self) -> Vec<Watched> {
        let is_identified = |id: &UnknownId| self.unidentified.binary_search(id).is_err();
        let mut blocks = self.posterior.blocks_of(self.posterior.with_role(Role::Sampled).filter(is_identified));
        blocks.sort_by_key(|block| block.size_and_rank());
        let each = (MOST_WATCHED / blocks.len().max(1)).clamp(1, MOST_WATCHED_OF_BLOCK);
        let mut watched = Vec::new();
        for block in blocks.iter().take(2 * MOST_WATCHED) {
            let some = block.unknowns.iter().step_by(block.unknowns.len().div_ceil(each));
            watched.extend(some.map(|&id| Watched { id, is_discrete: block.discrete }));
        }
        watched
    }
}

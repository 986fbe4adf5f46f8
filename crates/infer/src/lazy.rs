//! A kernel that is compiled when the first chain needs it, as a challenger's are.

use std::sync::{Arc, LazyLock};

use polya_dist::Rng;

use crate::{Kernel, Statistics, decode, encode};

type Compiled = Option<Box<dyn Kernel>>;
type Compile = Box<dyn FnOnce() -> Compiled + Send>;

#[derive(Clone)]
pub struct Lazy {
    fresh: Arc<LazyLock<Compiled, Compile>>,
    own: Compiled,
    /// Whether compiling found that there is no such kernel.
    is_void: bool,
}

impl Lazy {
    pub fn new(compile: impl FnOnce() -> Compiled + Send + 'static) -> Lazy {
        // Other chains wait for the result, so the work must not be stopped half way.
        let compile: Compile = Box::new(|| polya_watch::shield(compile));
        Lazy { fresh: Arc::new(LazyLock::new(compile)), own: None, is_void: false }
    }

    fn compiled(&mut self) -> Option<&mut Box<dyn Kernel>> {
        if self.own.is_none() {
            self.own.clone_from(&self.fresh);
            self.is_void = self.own.is_none();
        }
        self.own.as_mut()
    }
}

impl Kernel for Lazy {
    fn step(&mut self, state: &mut [f64], rng: &mut Rng, statistics: &mut Statistics) {
        self.compiled().into_iter().for_each(|kernel| kernel.step(state, rng, statistics));
    }

    fn cost(&self) -> f64 {
        self.own.as_ref().map_or(0.0, |kernel| kernel.cost())
    }

    fn moved(&mut self, state: &[f64]) {
        self.own.iter_mut().for_each(|kernel| kernel.moved(state));
    }

    fn plan_warmup(&mut self, steps: usize) {
        self.compiled().into_iter().for_each(|kernel| kernel.plan_warmup(steps));
    }

    fn hurry(&mut self) {
        self.compiled().into_iter().for_each(|kernel| kernel.hurry());
    }

    fn is_adapted(&self) -> bool {
        self.own.as_ref().is_none_or(|kernel| kernel.is_adapted())
    }

    fn is_finer_than_values(&mut self, state: &[f64]) -> bool {
        self.own.as_mut().is_some_and(|kernel| kernel.is_finer_than_values(state))
    }

    fn withdraws(&self) -> bool {
        self.is_void || self.own.as_ref().is_some_and(|kernel| kernel.withdraws())
    }

    fn finish_adaptation(&mut self) {
        self.own.iter_mut().for_each(|kernel| kernel.finish_adaptation());
    }

    fn save(&self) -> Vec<u8> {
        encode(&self.own.as_ref().map(|kernel| kernel.save()))
    }

    fn restore(&mut self, saved: &[u8], state: &[f64]) -> Option<()> {
        self.own = None;
        decode::<Option<Vec<u8>>>(saved)?.map_or(Some(()), |saved| self.compiled()?.restore(&saved, state))
    }
}

//! The value of an expression: one term, or an array of them.

use std::cell::{Cell, OnceCell};
use std::rc::Rc;

use polya_graph::{Graph, Term};
use smallvec::SmallVec;

use crate::Dims;

pub(crate) type Terms = SmallVec<[Term; 16]>;

/// An array of one element is always a `Scalar`.
#[derive(Clone)]
pub(crate) enum Value {
    Scalar(Term),
    Array(Rc<Array>),
}

/// Has its elements, or one term for them all, or both: either is made from the other when first wanted.
pub(crate) struct Array {
    dims: Dims,
    elements: OnceCell<Terms>,
    whole: OnceCell<Term>,
    /// Whether a cache keeps it alive, so that its address identifies it.
    kept: Cell<bool>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Identity {
    Scalar(Term),
    Array(*const Array),
}

/// A shape without its dimensions of one.
pub(crate) fn without_ones(dims: impl Iterator<Item = usize>) -> Dims {
    dims.filter(|&extent| extent != 1).collect()
}

impl Value {
    #[inline]
    pub fn array(dims: Dims, elements: Terms) -> Value {
        match elements[..] {
            [only] => Value::Scalar(only),
            _ => Value::Array(Rc::new(Array {
                dims,
                elements: elements.into(),
                whole: OnceCell::new(),
                kept: false.into(),
            })),
        }
    }

    pub fn vector(elements: impl IntoIterator<Item = Term>) -> Value {
        let elements: Terms = elements.into_iter().collect();
        Value::array(Dims::from_slice(&[elements.len()]), elements)
    }

    /// The value that the graph's one term `whole` stands for.
    pub fn from_whole(dims: &[usize], whole: Term) -> Value {
        if dims.is_empty() {
            return Value::Scalar(whole);
        }
        let dims = Dims::from_slice(dims);
        Value::Array(Rc::new(Array { dims, elements: OnceCell::new(), whole: whole.into(), kept: false.into() }))
    }

    #[inline]
    pub fn dims(&self) -> &[usize] {
        match self {
            Value::Scalar(_) => &[],
            Value::Array(array) => &array.dims,
        }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.dims().iter().product()
    }

    #[inline]
    pub fn terms(&self, graph: &mut Graph) -> &[Term] {
        match self {
            Value::Scalar(term) => std::slice::from_ref(term),
            Value::Array(array) => array
                .elements
                .get_or_init(|| array.whole.get().map_or_else(Terms::new, |&whole| graph.elements(whole).into())),
        }
    }

    /// The element at `position`; a scalar stretches to any.
    #[inline]
    pub fn at(&self, graph: &mut Graph, position: usize) -> Term {
        match self {
            Value::Scalar(term) => *term,
            Value::Array(_) => self.terms(graph)[position],
        }
    }

    /// The elements' values, NaN for any that is not constant.
    pub fn numbers(&self, graph: &mut Graph) -> Vec<f64> {
        self.terms(graph).iter().map(|term| term.value()).collect()
    }

    /// One term for the whole value.
    pub fn whole(&self, graph: &mut Graph) -> Term {
        match self {
            Value::Scalar(term) => *term,
            Value::Array(array) => {
                *array.whole.get_or_init(|| graph.list(array.elements.get().map_or(&[], |terms| terms)))
            }
        }
    }

    /// The one term for a row that an unknown index picks, whose elements have not been needed yet.
    pub fn as_picked_row(&self) -> Option<Term> {
        match self {
            Value::Array(array) if array.elements.get().is_none() => array.whole.get().copied(),
            _ => None,
        }
    }

    /// A copy for a cache, which must keep it for good.
    pub fn kept(&self) -> Value {
        if let Value::Array(array) = self {
            array.kept.set(true);
        }
        self.clone()
    }

    pub fn identity(&self) -> Option<Identity> {
        match self {
            Value::Scalar(term) => Some(Identity::Scalar(*term)),
            Value::Array(array) => array.kept.get().then_some(Identity::Array(Rc::as_ptr(array))),
        }
    }
}

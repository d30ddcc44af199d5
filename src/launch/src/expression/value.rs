//! Compiled expressions: closures over a frame, each of a type known beforehand.

use std::any::Any;
use std::sync::Arc;

use super::error::Error;
use crate::{Element, Number};
use base::Cancel;
use dispatch::Pages;

/// How many variables may be in scope at once, `i` among them.
pub const SLOTS: usize = 32;

pub type Eval<T> = Box<dyn Fn(&mut Frame) -> T + Send + Sync>;

/// Integers are wide enough to hold any element exactly; they wrap only when stored.
pub enum Typed {
    Int(Eval<i128>),
    Float(Eval<f64>),
}

/// The state of one thread's evaluation.
pub struct Frame<'a> {
    pub ints: [i128; SLOTS],
    pub floats: [f64; SLOTS],
    /// How many steps the part being evaluated may take.
    pub budget: u64,
    /// The first thing that went wrong. Evaluation goes on with zeros, which keeps it free of branches.
    pub fault: Option<Error>,
    pub cancel: &'a Cancel,
    /// For each read of a lazy buffer that has run, the copy that is kept of it, if any.
    pub pages: Vec<Option<Option<Arc<Pages>>>>,
    /// What reductions remember from one element to the next.
    memories: Vec<Option<Box<dyn Any>>>,
}

/// One of the two types that expressions compute in.
pub trait Scalar: Copy + Default + Send + Sync + 'static {
    fn typed(eval: Eval<Self>) -> Typed;
    fn slots<'f>(frame: &'f mut Frame) -> &'f mut [Self; SLOTS];
    fn decode(element: Element, bits: u64) -> Self;
    /// A value of a type that it holds exactly.
    fn from_exact(value: f32) -> Self;
    fn add_product(self, a: Self, b: Self) -> Self;
}

impl Scalar for i128 {
    fn typed(eval: Eval<Self>) -> Typed {
        Typed::Int(eval)
    }

    fn slots<'f>(frame: &'f mut Frame) -> &'f mut [Self; SLOTS] {
        &mut frame.ints
    }

    #[inline(always)]
    fn from_exact(value: f32) -> Self {
        (value as i32).into()
    }

    #[inline(always)]
    fn decode(element: Element, bits: u64) -> Self {
        match element.decode(bits) {
            Number::Int(value) => value,
            Number::Float(value) => value as i128,
        }
    }

    fn add_product(self, a: Self, b: Self) -> Self {
        self.wrapping_add(a.wrapping_mul(b))
    }
}

impl Scalar for f64 {
    fn typed(eval: Eval<Self>) -> Typed {
        Typed::Float(eval)
    }

    fn slots<'f>(frame: &'f mut Frame) -> &'f mut [Self; SLOTS] {
        &mut frame.floats
    }

    #[inline(always)]
    fn from_exact(value: f32) -> Self {
        value.into()
    }

    #[inline(always)]
    fn decode(element: Element, bits: u64) -> Self {
        match element {
            Element::F32 => f32::from_bits(bits as u32).into(),
            _ => element.decode(bits).to_f64(),
        }
    }

    fn add_product(self, a: Self, b: Self) -> Self {
        self + a * b
    }
}

impl<'a> Frame<'a> {
    pub fn new(budget: u64, cancel: &'a Cancel) -> Self {
        Self {
            ints: [0; SLOTS],
            floats: [0.0; SLOTS],
            budget,
            fault: None,
            cancel,
            pages: Vec::new(),
            memories: Vec::new(),
        }
    }

    /// What was last remembered under this number.
    pub fn take_memory<T: 'static>(&mut self, number: usize) -> Option<Box<T>> {
        self.memories.get_mut(number)?.take()?.downcast().ok()
    }

    pub fn remember<T: 'static>(&mut self, number: usize, memory: Box<T>) {
        if self.memories.len() <= number {
            self.memories.resize_with(number + 1, || None);
        }
        self.memories[number] = Some(memory);
    }

    #[cold]
    pub fn fail<T: Default>(&mut self, error: Error) -> T {
        self.fault.get_or_insert(error);
        T::default()
    }
}

pub fn typed<T: Scalar>(eval: impl Fn(&mut Frame) -> T + Send + Sync + 'static) -> Typed {
    T::typed(Box::new(eval))
}

impl Typed {
    pub fn constant(value: Number) -> Self {
        match value {
            Number::Int(value) => typed(move |_| value),
            Number::Float(value) => typed(move |_| value),
        }
    }

    pub fn evaluate(&self, frame: &mut Frame) -> Number {
        match self {
            Self::Int(eval) => Number::Int(eval(frame)),
            Self::Float(eval) => Number::Float(eval(frame)),
        }
    }

    pub fn float(self) -> Eval<f64> {
        match self {
            Self::Int(eval) => Box::new(move |frame| Number::Int(eval(frame)).to_f64()),
            Self::Float(eval) => eval,
        }
    }

    /// `role` names what needs an integer, for the error.
    pub fn int(self, role: &str) -> Result<Eval<i128>, Error> {
        match self {
            Self::Int(eval) => Ok(eval),
            Self::Float(_) => {
                Err(Error::Misuse(format!("{role} needs an integer; convert with `int(...)`")))
            }
        }
    }

    pub fn truth(self) -> Eval<bool> {
        match self {
            Self::Int(eval) => Box::new(move |frame| eval(frame) != 0),
            Self::Float(eval) => Box::new(move |frame| eval(frame) != 0.0),
        }
    }
}

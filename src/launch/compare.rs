//! Buffers after a launch, held against what was expected of them.

use std::sync::Arc;

use rayon::prelude::*;

use super::{Buffer, Element, Number, Written};
use crate::diagnostic::Span;

/// How far an element may be from its expected value. The default asks for the same value, with
/// any NaN equal to any other and the two zeros equal.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tolerance {
    pub abs: f64,
    /// A fraction of the expected value, added to `abs`.
    pub rel: f64,
    /// Steps between neighbouring values. Being this near is enough by itself.
    pub ulp: u64,
    /// Whether only the same bits will do.
    pub bitwise: bool,
}

/// What a buffer should hold.
#[derive(Clone, Debug)]
pub struct Expected {
    pub bytes: Arc<Vec<u8>>,
    pub span: Option<Span>,
    /// The run that gave it, unless it comes from `expect`.
    pub from: Option<String>,
}

/// One buffer after a launch. Clones are cheap.
#[derive(Clone, Debug)]
pub struct Contents {
    pub name: String,
    pub element: Element,
    pub shape: Vec<usize>,
    pub before: Arc<Vec<u8>>,
    pub after: Arc<Vec<u8>>,
    pub expected: Option<Arc<Vec<u8>>>,
    /// How many elements are not as expected.
    pub wrong: usize,
    /// How many elements started poisoned and were never stored to.
    pub unwritten: usize,
    pub first_wrong: Option<usize>,
    /// The wrong element that is furthest from its expected value, unwritten ones aside.
    pub worst_wrong: Option<usize>,
    pub(super) tolerance: Tolerance,
    /// Whether it was given no contents.
    pub poisoned: bool,
    written: Option<Arc<Written>>,
}

/// One element after a launch. [`Element::show`] turns its bits into text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cell {
    pub actual: u64,
    pub expected: Option<u64>,
    pub wrong: bool,
    pub unwritten: bool,
}

impl Tolerance {
    fn accepts(&self, element: Element, actual: u64, expected: u64) -> bool {
        if actual == expected || self.bitwise {
            return actual == expected;
        }
        let [got, want] = [actual, expected].map(|bits| element.decode(bits).to_f64());
        if !got.is_finite() || !want.is_finite() {
            return got.is_nan() && want.is_nan();
        }
        distance(element, actual, expected) <= self.abs + self.rel * want.abs()
            || ulps(element, actual, expected) <= self.ulp.into()
    }
}

/// The absolute difference, which is infinite if only one is a number.
pub fn distance(element: Element, a: u64, b: u64) -> f64 {
    match (element.decode(a), element.decode(b)) {
        (Number::Int(a), Number::Int(b)) => a.abs_diff(b) as f64,
        (a, b) => (a.to_f64() - b.to_f64()).abs().min(f64::INFINITY),
    }
}

/// How many steps between neighbouring values lead from one to the other.
pub fn ulps(element: Element, a: u64, b: u64) -> u128 {
    let rank = |bits: u64| match element.decode(bits) {
        Number::Int(value) => value,
        Number::Float(value) => i128::from(bits & element.mask() >> 1) * value.signum() as i128,
    };
    rank(a).abs_diff(rank(b))
}

/// What is wrong in a stretch of a buffer.
#[derive(Clone, Copy, Default)]
struct Tally {
    wrong: usize,
    unwritten: usize,
    first: Option<usize>,
    worst: Option<(f64, usize)>,
}

impl Tally {
    fn then(self, later: Self) -> Self {
        let worse = later.worst.map(|(gap, _)| gap) > self.worst.map(|(gap, _)| gap);
        Self {
            wrong: self.wrong + later.wrong,
            unwritten: self.unwritten + later.unwritten,
            first: self.first.or(later.first),
            worst: if worse { later.worst } else { self.worst },
        }
    }
}

impl Contents {
    pub(super) fn new(
        buffer: &Buffer,
        after: Vec<u8>,
        written: Option<Written>,
        tolerance: Tolerance,
    ) -> Self {
        let unchanged = after == *buffer.bytes;
        Self {
            name: buffer.name.clone(),
            element: buffer.element,
            shape: buffer.shape.clone(),
            before: Arc::clone(&buffer.bytes),
            after: if unchanged { Arc::clone(&buffer.bytes) } else { Arc::new(after) },
            expected: None,
            wrong: 0,
            unwritten: 0,
            first_wrong: None,
            worst_wrong: None,
            tolerance,
            poisoned: buffer.poisoned,
            written: written.map(Arc::new),
        }
    }

    /// Counts what is wrong and what is unwritten.
    pub(super) fn expecting(mut self, expected: Option<&Arc<Vec<u8>>>) -> Self {
        self.expected = expected.cloned();
        let needs_a_look = self.poisoned || expected.is_some_and(|bytes| *bytes != self.after);
        let Tally { wrong, unwritten, first, worst } =
            if needs_a_look { self.tally() } else { Tally::default() };
        let worst_wrong = worst.map(|(_, index)| index);
        Self { wrong, unwritten, first_wrong: first, worst_wrong, ..self }
    }

    fn tally(&self) -> Tally {
        let one = |index| {
            let Cell { actual, expected, wrong, unwritten } = self.cell(index);
            let gap = expected.filter(|_| wrong && !unwritten);
            Tally {
                wrong: wrong.into(),
                unwritten: unwritten.into(),
                first: wrong.then_some(index),
                worst: gap.map(|expected| (distance(self.element, actual, expected), index)),
            }
        };
        let indices = (0..self.count()).into_par_iter().with_min_len(1 << 14);
        indices.map(one).reduce(Tally::default, Tally::then)
    }

    /// How many elements it holds.
    pub fn count(&self) -> usize {
        self.after.len() / self.element.size()
    }

    /// Element `index`. Past the end, it reads as zero.
    pub fn cell(&self, index: usize) -> Cell {
        let (element, size) = (self.element, self.element.size());
        let actual = element.load(&self.after, index).unwrap_or(0);
        let expected = self.expected.as_ref().and_then(|bytes| element.load(bytes, index));
        let is_poison = |bits| self.poisoned && bits == element.poison();
        let unwritten = is_poison(actual)
            && match &self.written {
                Some(written) => !written.any(index * size..(index + 1) * size),
                // A GPU cannot tell, and one byte in 256 equals the poison by chance.
                None => size > 2 || expected != Some(actual),
            };
        // Poison is a NaN, but it stands for no value: it equals only itself.
        let wrong = expected.is_some_and(|expected| match unwritten || is_poison(expected) {
            true => actual != expected,
            false => !self.tolerance.accepts(element, actual, expected),
        });
        Cell { actual, expected, wrong, unwritten }
    }

    /// Whether element `index` has other bits than it had after an earlier run.
    pub fn differs_from(&self, older: &Self, index: usize) -> bool {
        let bits = |of: &Self| of.element.load(&of.after, index);
        self.element == older.element && bits(older).is_some() && bits(self) != bits(older)
    }

    /// Whether the kernel was meant to write it or did.
    pub fn is_output(&self) -> bool {
        self.poisoned || !Arc::ptr_eq(&self.before, &self.after)
    }

    /// An element as the user would write it: `y[3]`, or `c[1, 2]`.
    pub fn label(&self, index: usize) -> String {
        label(&self.name, &self.shape, index)
    }

    /// Reads `3`, `[3]` or `c[1, 2]`: one index into the whole buffer, or one for each dimension.
    pub fn index_of(&self, text: &str) -> Option<usize> {
        let inside = text.split_once('[').map_or(text, |(_, inside)| inside);
        let words = inside.split([',', ' ', '[', ']']).filter(|word| !word.is_empty());
        let indices: Vec<usize> = words.map(|word| word.parse().ok()).collect::<Option<_>>()?;
        let shape = if indices.len() == 1 { &vec![self.count()] } else { &self.shape };
        let step = |flat, (&index, &extent)| (index < extent).then(|| flat * extent + index);
        indices.iter().zip(shape).try_fold(0, step).filter(|_| indices.len() == shape.len())
    }

    /// A sentence on what an element holds, and whether it should.
    pub fn describe(&self, index: usize) -> String {
        let (cell, label) = (self.cell(index), self.label(index));
        let value =
            if cell.unwritten { "unwritten".into() } else { self.element.show(cell.actual) };
        match cell.expected.map(|bits| self.element.show(bits)) {
            Some(expected) if cell.wrong => format!("{label} is {value}, expected {expected}."),
            Some(_) => format!("{label} is {value}, as expected."),
            None => format!("{label} is {value}."),
        }
    }
}

pub(super) fn label(name: &str, shape: &[usize], mut index: usize) -> String {
    let mut indices = vec![0; shape.len()];
    for (slot, &extent) in indices.iter_mut().zip(shape).rev() {
        (*slot, index) = (index % extent.max(1), index / extent.max(1));
    }
    format!("{name}{indices:?}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tolerances_accept_these() {
        let exact = Tolerance::default();
        let tiny = f32::from_bits(1);
        for (tolerance, got, want, accepted) in [
            (exact, 1.0, 1f32.next_up(), false),
            (exact, -0.0, 0.0, true),
            (exact, f32::NAN, -f32::NAN, true),
            (Tolerance { bitwise: true, ..exact }, -0.0, 0.0, false),
            (Tolerance { ulp: 2, ..exact }, -tiny, tiny, true),
            (Tolerance { ulp: 1, ..exact }, -tiny, tiny, false),
            (Tolerance { ulp: 9, ..exact }, f32::INFINITY, f32::MAX, false),
            (Tolerance { abs: 1e9, ..exact }, f32::NAN, 1.0, false),
            (Tolerance { rel: 0.1, ..exact }, 1.0, f32::INFINITY, false),
            (Tolerance { rel: 0.1, ..exact }, 111.0, 100.0, false),
            (Tolerance { rel: 0.1, abs: 1.0, ..exact }, 111.0, 100.0, true),
        ] {
            let [actual, expected] = [got, want].map(|value| value.to_bits().into());
            assert_eq!(tolerance.accepts(Element::F32, actual, expected), accepted, "{got} {want}");
        }
        assert!(!exact.accepts(Element::U64, u64::MAX, u64::MAX - 1));
    }
}

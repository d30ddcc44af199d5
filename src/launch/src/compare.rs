//! Buffers after a launch, held against what was expected of them.

use std::sync::Arc;

use rayon::prelude::*;

use super::expectation::{Basis, Expected};
use super::{Buffer, Deviation, Element, Tolerance, Written};
use diagnostic::Span;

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
    /// The largest error in each measure, over the elements that were written and compared.
    pub largest_error: Deviation,
    pub tolerance: Tolerance,
    pub(super) expectation: Option<Expected>,
    /// Whether it was given no contents.
    pub poisoned: bool,
    /// Absent if the device cannot tell.
    pub(super) written: Option<Arc<Written>>,
}

/// One element after a launch. [`Element::show`] turns its bits into text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cell {
    pub actual: u64,
    pub expected: Option<u64>,
    pub wrong: bool,
    pub unwritten: bool,
}

/// What is wrong in a stretch of a buffer.
#[derive(Clone, Copy, Default)]
struct Summary {
    wrong: usize,
    unwritten: usize,
    first: Option<usize>,
    worst: Option<(f64, usize)>,
    largest: Deviation,
}

impl Summary {
    fn then(self, later: Self) -> Self {
        let worse = later.worst.map(|(gap, _)| gap) > self.worst.map(|(gap, _)| gap);
        Self {
            wrong: self.wrong + later.wrong,
            unwritten: self.unwritten + later.unwritten,
            first: self.first.or(later.first),
            worst: if worse { later.worst } else { self.worst },
            largest: self.largest.max(later.largest),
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
            largest_error: Deviation::default(),
            expectation: None,
            tolerance,
            poisoned: buffer.poisoned,
            written: written.map(Arc::new),
        }
    }

    /// Counts what is wrong and what is unwritten.
    pub(super) fn expecting(mut self, expected: Option<Expected>) -> Self {
        self.expected = expected.as_ref().map(|expected| Arc::clone(&expected.bytes));
        self.expectation = expected;
        let differs = self.expected.as_ref().is_some_and(|bytes| *bytes != self.after);
        let summary = if self.poisoned || differs { self.summary() } else { Summary::default() };
        Self {
            wrong: summary.wrong,
            unwritten: summary.unwritten,
            first_wrong: summary.first,
            worst_wrong: summary.worst.map(|(_, index)| index),
            largest_error: summary.largest,
            ..self
        }
    }

    /// These results, as what another run should give.
    pub(super) fn as_expected(&self, basis: Basis, span: Option<Span>) -> Expected {
        let unwritten = match self.unwritten {
            0 => Arc::default(),
            _ => (0..self.count()).map(|index| self.cell(index).unwritten).collect(),
        };
        Expected { bytes: Arc::clone(&self.after), unwritten, span, basis }
    }

    fn summary(&self) -> Summary {
        let one = |index| {
            let Cell { actual, expected, wrong, unwritten } = self.cell(index);
            let compared = expected.filter(|&expected| !unwritten && expected != actual);
            let error = compared.map(|it| Deviation::between(self.element, actual, it));
            let error = error.unwrap_or_default();
            Summary {
                wrong: wrong.into(),
                unwritten: unwritten.into(),
                first: wrong.then_some(index),
                worst: (wrong && !unwritten).then_some((error.abs, index)),
                largest: error,
            }
        };
        let indices = (0..self.count()).into_par_iter().with_min_len(1 << 14);
        indices.map(one).reduce(Summary::default, Summary::then)
    }

    /// How many elements it holds.
    pub fn count(&self) -> usize {
        self.after.len() / self.element.size()
    }

    /// Element `index`. Past the end, it reads as zero.
    pub fn cell(&self, index: usize) -> Cell {
        let element = self.element;
        let size = self.element.size();
        let actual = element.load(&self.after, index).unwrap_or(0);
        let expected = self.expected.as_ref().and_then(|bytes| element.load(bytes, index));
        let is_poison = self.poisoned && actual == element.poison();
        let unwritten = match &self.written {
            Some(written) => self.poisoned && !written.all(index * size..(index + 1) * size),
            None => is_poison,
        };
        let should_be_unwritten =
            self.expectation.as_ref().is_some_and(|it| it.is_unwritten(index));
        let wrong = expected.is_some_and(|expected| {
            if should_be_unwritten || unwritten {
                return !(should_be_unwritten && unwritten && is_poison);
            }
            // Poison that was copied is a NaN, but stands for no value. An 8-bit float has too few
            // NaNs to tell them apart.
            let is_copied_poison = is_poison && size > 1 && actual != expected;
            is_copied_poison || !self.tolerance.accepts(element, actual, expected)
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
        self.poisoned || self.is_changed() || self.was_stored_to()
    }

    /// Whether the launch left other bytes in it than it found.
    pub fn is_changed(&self) -> bool {
        !Arc::ptr_eq(&self.before, &self.after)
    }

    /// Whether the device saw a store to it, whatever the value.
    pub(super) fn was_stored_to(&self) -> bool {
        self.written.as_ref().is_some_and(|written| !written.is_empty())
    }

    /// Its largest error beside its tolerance, if it was compared and is right.
    pub fn accuracy(&self) -> Option<String> {
        let error = self.tolerance.measure(self.largest_error);
        let is_right = self.expected.is_some() && self.wrong == 0;
        is_right.then(|| format!("largest error {error}, tolerance {}", self.tolerance))
    }

    /// An element as the user would write it: `y[3]`, or `c[1, 2]`.
    pub fn label(&self, index: usize) -> String {
        dispatch::label(&self.name, &self.shape, index)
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
        let cell = self.cell(index);
        let label = self.label(index);
        let value =
            if cell.unwritten { "unwritten".into() } else { self.element.show(cell.actual) };
        match cell.expected.map(|bits| self.element.show(bits)) {
            Some(expected) if cell.wrong => format!("{label} is {value}, expected {expected}."),
            Some(_) => format!("{label} is {value}, as expected."),
            None => format!("{label} is {value}."),
        }
    }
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
            (Tolerance { bits: true, ..exact }, -0.0, 0.0, false),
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

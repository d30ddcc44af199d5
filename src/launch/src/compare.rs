//! Buffers after a launch, held against what was expected of them.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

use super::expectation::{Basis, Expected};
use super::watchdog::Progress;
use super::{Buffer, ByteSet, Data, Deviation, Element, Tolerance};
use diagnostic::{Span, counted};

/// How many elements are read, or worked out, at a time.
const STRETCH: usize = 1024;

/// One buffer after a launch. Clones are cheap.
#[derive(Clone, Debug)]
pub struct Contents {
    pub name: String,
    pub element: Element,
    pub shape: Vec<usize>,
    pub before: Data,
    pub after: Data,
    pub expected: Option<Data>,
    /// How many elements are not as expected.
    pub wrong: usize,
    /// How many more are not, but few and near enough for the tolerance to let them by.
    pub outliers: usize,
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
    pub(super) written: Option<Arc<ByteSet>>,
    /// After a sample, the only elements that count, in order.
    pub sampled: Option<Arc<[Range<usize>]>>,
}

/// One element after a launch. [`Element::show`] turns its bits into text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cell {
    pub actual: u64,
    pub expected: Option<u64>,
    pub wrong: bool,
    /// Whether it misses the tolerance, but not the cap for outliers.
    pub outlier: bool,
    pub unwritten: bool,
    pub should_be_unwritten: bool,
}

/// What is wrong in a stretch of a buffer.
#[derive(Clone, Copy, Default)]
struct Summary {
    wrong: usize,
    outliers: usize,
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
            outliers: self.outliers + later.outliers,
            unwritten: self.unwritten + later.unwritten,
            first: self.first.or(later.first),
            worst: if worse { later.worst } else { self.worst },
            largest: self.largest.max(later.largest),
        }
    }
}

impl Contents {
    /// After a sample, only the elements that it wrote whole count.
    pub(super) fn new(
        buffer: &Buffer,
        after: Data,
        written: Option<ByteSet>,
        is_sample: bool,
        tolerance: Tolerance,
    ) -> Self {
        let before = buffer.bytes.clone();
        let runs =
            written.as_ref().filter(|_| is_sample || before.held().is_none()).map(ByteSet::runs);
        let whole = 0..before.len() as u64;
        let is_same = |run: &Range<u64>| {
            stretches(run.start as usize..run.end as usize)
                .all(|it| before.slice(it.clone()) == after.slice(it))
        };
        let is_unchanged = after.is(&before)
            || runs.as_deref().unwrap_or(std::slice::from_ref(&whole)).iter().all(is_same);
        let sampled =
            runs.filter(|_| is_sample).map(|runs| whole_elements(runs, buffer.element).collect());
        Self {
            name: buffer.name.clone(),
            element: buffer.element,
            shape: buffer.shape.clone(),
            after: if is_unchanged { before.clone() } else { after },
            before,
            expected: None,
            wrong: 0,
            outliers: 0,
            unwritten: 0,
            first_wrong: None,
            worst_wrong: None,
            largest_error: Deviation::default(),
            expectation: None,
            tolerance,
            poisoned: buffer.poisoned,
            written: written.map(Arc::new),
            sampled,
        }
    }

    /// Counts what is wrong and what is unwritten. After a cancel, the counts mean nothing.
    pub(super) fn expecting(mut self, expected: Option<Expected>, progress: &Progress) -> Self {
        self.expected = expected.as_ref().map(|expected| expected.bytes.clone());
        self.expectation = expected;
        self.outliers = 0;
        let mut summary = match (&self.expected, &self.written) {
            (None, _) if !self.poisoned || self.sampled.is_some() => Summary::default(),
            (None, Some(written)) => {
                let written: usize =
                    whole_elements(written.runs(), self.element).map(|it| it.len()).sum();
                Summary { unwritten: self.count() - written, ..Summary::default() }
            }
            _ => self.summary(progress),
        };
        // Only the count of outliers tells whether they are wrong.
        if (1..=self.tolerance.most_outliers(self.counted_elements())).contains(&summary.outliers) {
            self.outliers = summary.outliers;
            summary =
                self.summary(&Progress { cancel: progress.cancel.clone(), ..Progress::default() });
        }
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
        let results = Self { expected: None, expectation: None, ..self.clone() };
        let flags = move |start: u64, into: &mut [u8]| {
            let cells = results.cells(start as usize..start as usize + into.len());
            into.iter_mut().zip(cells).for_each(|(flag, (_, cell))| *flag = cell.unwritten.into());
        };
        let unwritten = (self.unwritten > 0).then(|| Data::lazy(self.count(), Arc::new(flags)));
        let known = self.sampled.as_ref().map(|sampled| {
            let mut known = ByteSet::default();
            sampled.iter().for_each(|it| known.add(self.bytes_of(it.clone())));
            Arc::new(known)
        });
        Expected { bytes: self.after.clone(), unwritten, known, span, basis }
    }

    fn summary(&self, progress: &Progress) -> Summary {
        let one = |(index, cell): (usize, Cell)| {
            let Cell { actual, expected, wrong, outlier, unwritten, .. } = cell;
            let compared = expected.filter(|&expected| !unwritten && expected != actual);
            let error = compared.map(|it| Deviation::between(self.element, actual, it));
            let error = error.unwrap_or_default();
            Summary {
                wrong: wrong.into(),
                outliers: outlier.into(),
                unwritten: unwritten.into(),
                first: wrong.then_some(index),
                worst: (wrong && !unwritten).then_some((error.abs, index)),
                largest: error,
            }
        };
        let of_stretch = |stretch: Range<usize>| {
            progress.elements_done.fetch_add(stretch.len() as u64, Relaxed);
            self.read(stretch).map(one).fold(Summary::default(), Summary::then)
        };
        // Taking some at a time bounds the list, and the wait after a cancel.
        let mut all =
            self.counted().flat_map(stretches).take_while(|_| !progress.cancel.is_cancelled());
        let batches = std::iter::from_fn(|| {
            Some(all.by_ref().take(128).collect::<Vec<_>>()).filter(|it| !it.is_empty())
        });
        let of_batch = |batch: Vec<Range<usize>>| match batch.len() {
            1 => batch.into_iter().map(of_stretch).fold(Summary::default(), Summary::then),
            _ => batch.into_par_iter().map(of_stretch).reduce(Summary::default, Summary::then),
        };
        batches.map(of_batch).fold(Summary::default(), Summary::then)
    }

    /// How many elements it holds.
    pub fn count(&self) -> usize {
        self.element.count_in(self.after.len())
    }

    /// The elements that count: all of them, or those that a sample wrote.
    pub fn counted(&self) -> impl DoubleEndedIterator<Item = Range<usize>> {
        let whole = self.sampled.is_none().then(|| 0..self.count());
        self.sampled.iter().flat_map(|it| it.iter().cloned()).chain(whole)
    }

    /// How many those are.
    pub fn counted_elements(&self) -> usize {
        self.counted().map(|it| it.len()).sum()
    }

    /// Each of those, with its index.
    pub fn counted_cells(&self) -> impl Iterator<Item = (usize, Cell)> {
        self.counted().flat_map(|indices| self.cells(indices))
    }

    /// Element `index`. Past the end, it reads as zero.
    pub fn cell(&self, index: usize) -> Cell {
        self.read(index..index.saturating_add(1)).next().map(|it| it.1).unwrap_or_default()
    }

    /// Some elements, each with its index. This is much quicker than taking them one by one.
    pub fn cells(&self, indices: Range<usize>) -> impl DoubleEndedIterator<Item = (usize, Cell)> {
        stretches(indices).flat_map(|stretch| self.read(stretch))
    }

    /// The first element that is wrong among some, or the last.
    pub fn find_wrong(&self, indices: Range<usize>, is_forward: bool) -> Option<usize> {
        let within = self.counted().map(|it| it.start.max(indices.start)..it.end.min(indices.end));
        let mut wrong = within.flat_map(|it| self.cells(it)).filter(|it| it.1.wrong).map(|it| it.0);
        if is_forward { wrong.next() } else { wrong.next_back() }
    }

    fn read(
        &self,
        indices: Range<usize>,
    ) -> impl DoubleEndedIterator<Item = (usize, Cell)> + use<'_> {
        let element = self.element;
        let indices = indices.start..indices.end.min(self.count());
        let actual = self.after.elements(element, indices.clone());
        let whole = self.bytes_of(indices.clone());
        let written = self.written.as_deref();
        let is_all_written = written.is_some_and(|it| it.all(whole.clone()));
        // What a sample has left alone is not worth working out.
        let is_left = self.sampled.is_some() && !written.is_some_and(|it| it.any(whole));
        let expectation = self.expectation.as_ref().filter(|_| !is_left);
        let expected = expectation.map(|it| it.bytes.elements(element, indices.clone()));
        let flags =
            expectation.and_then(|it| it.unwritten.as_ref()).map(|it| it.slice(indices.clone()));
        let first = indices.start;
        indices.map(move |index| {
            let at = index - first;
            let bytes = self.bytes_of(index..index + 1);
            let actual = element.load(&actual, at).unwrap_or(0);
            let is_poison = self.poisoned && actual == element.poison();
            let is_written = match written {
                Some(written) => is_all_written || written.all(bytes.clone()),
                None => !is_poison,
            };
            let is_known =
                expectation.and_then(|it| it.known.as_ref()).is_none_or(|it| it.all(bytes));
            let expected =
                expected.as_ref().filter(|_| is_known && (is_written || self.sampled.is_none()));
            let expected = expected.and_then(|bytes| element.load(bytes, at));
            let unwritten = self.poisoned && !is_written;
            let should_be_unwritten = flags.as_ref().is_some_and(|it| it.get(at) == Some(&1));
            let wrong = expected.is_some_and(|expected| {
                if should_be_unwritten || unwritten {
                    return !(should_be_unwritten && unwritten && is_poison);
                }
                // Poison that was copied is a NaN, but stands for no value. An 8-bit float has too
                // few NaNs to tell them apart.
                let is_copied_poison = is_poison && element.size() > 1 && actual != expected;
                is_copied_poison || !self.tolerance.accepts(element, actual, expected)
            });
            let is_near = |expected| self.tolerance.is_outlier(element, actual, expected);
            let outlier =
                wrong && !unwritten && !should_be_unwritten && expected.is_some_and(is_near);
            let wrong = wrong && !(outlier && self.outliers > 0);
            (index, Cell { actual, expected, wrong, outlier, unwritten, should_be_unwritten })
        })
    }

    pub(super) fn bytes_of(&self, indices: Range<usize>) -> Range<u64> {
        let bytes = self.element.bytes_of(indices);
        bytes.start as u64..bytes.end as u64
    }

    /// Whether element `index` has other bits than it had after an earlier run.
    pub fn differs_from(&self, older: &Self, index: usize) -> bool {
        let bits = |of: &Self| of.after.load(of.element, index);
        self.element == older.element && bits(older).is_some() && bits(self) != bits(older)
    }

    /// Whether the kernel was meant to write it or did.
    pub fn is_output(&self) -> bool {
        self.poisoned || self.is_changed() || self.was_stored_to()
    }

    /// Whether the launch left other bytes in it than it found.
    pub fn is_changed(&self) -> bool {
        !self.before.is(&self.after)
    }

    /// Whether the device saw a store to it, whatever the value.
    pub(super) fn was_stored_to(&self) -> bool {
        self.written.as_ref().is_some_and(|written| !written.is_empty())
    }

    /// Its largest error beside its tolerance, if it was compared and is right.
    pub fn accuracy(&self) -> Option<String> {
        let error = self.tolerance.measure(self.largest_error);
        let is_right = self.expected.is_some() && self.wrong == 0;
        let outliers =
            (self.outliers > 0).then(|| format!(", {}", counted(self.outliers, "outlier")));
        let outliers = outliers.unwrap_or_default();
        is_right.then(|| format!("largest error {error}{outliers}, tolerance {}", self.tolerance))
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
            Some(expected) if cell.outlier => {
                format!("{label} is {value}, an outlier from {expected}.")
            }
            Some(_) => format!("{label} is {value}, as expected."),
            None => format!("{label} is {value}."),
        }
    }
}

/// Cuts a range at each multiple of [`STRETCH`].
fn stretches(Range { start, end }: Range<usize>) -> impl DoubleEndedIterator<Item = Range<usize>> {
    let numbers = start / STRETCH..if start < end { end.div_ceil(STRETCH) } else { 0 };
    numbers.map(move |it| start.max(it * STRETCH)..end.min((it + 1) * STRETCH))
}

/// The elements that lie wholly within runs of bytes.
fn whole_elements(runs: Vec<Range<u64>>, element: Element) -> impl Iterator<Item = Range<usize>> {
    let of_run = move |run: Range<u64>| {
        (8 * run.start as usize).div_ceil(element.bits())..element.count_in(run.end as usize)
    };
    runs.into_iter().map(of_run).filter(|it| !it.is_empty())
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

//! Sums of products of two buffers' elements: a GEMM's inner loop.
//!
//! Each sum adds in order, so one alone waits for every addition and misses the cache on every row.
//! Neighbouring elements' sums nearly always start evenly apart. Once that shows, the next few are
//! worked out side by side, which gives the same bits. The next row of a GEMM needs the same
//! stretch of one factor, so that is kept, decoded and in the order in which it is read.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use super::access::Access;
use super::value::{Frame, Scalar};

/// The sums that are worked out together, and the trips that they take at a time.
const WIDTH: usize = 32;
const DEPTH: usize = 32;

/// How much is kept of the factors.
const KEPT_BYTES: usize = 48 << 20;

/// A factor's elements for each trip of several sums.
type Panel<T> = Arc<[[T; WIDTH]]>;

/// Which factor it is of, with that factor's first element, its stride and its step.
type Key = (usize, [isize; 3]);

/// The panels that a sum has used lately.
pub struct Panels<T>(Mutex<HashMap<Key, Panel<T>>>);

impl<T> Default for Panels<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

/// What one thread remembers of a sum from one element to the next.
pub struct Lookahead<T> {
    last: Walks,
    /// How far the two factors' first elements moved, the last time.
    steps: [isize; 2],
    /// The sums that follow if they keep moving so, from the furthest to the next.
    ahead: Vec<T>,
}

/// The elements that the two factors take.
#[derive(Clone, Copy, Default, PartialEq)]
struct Walks {
    firsts: [isize; 2],
    strides: [isize; 2],
    trips: usize,
}

/// The sum over `range` of the variable in `slot`, in which both factors' indices are linear.
pub fn sum<T: Scalar>(
    factors: &[Access; 2],
    panels: &Panels<T>,
    slot: usize,
    range: Range<i128>,
    frame: &mut Frame,
) -> T {
    if range.is_empty() {
        return T::default();
    }
    let mut walks = Walks { trips: (range.end - range.start) as usize, ..Walks::default() };
    // The two ends give the stride, and check all that lies between.
    for (side, factor) in factors.iter().enumerate() {
        let [first, last] = [range.start, range.end - 1].map(|k| {
            frame.ints[slot] = k;
            (factor.index)(frame) as isize
        });
        walks.firsts[side] = first;
        walks.strides[side] = (last - first) / (walks.trips as isize - 1).max(1);
    }
    if frame.fault.is_some() {
        return T::default();
    }
    let number = factors[0].number;
    let mut known = frame.take_memory::<Lookahead<T>>(number).unwrap_or_else(|| {
        Box::new(Lookahead { last: Walks::default(), steps: [0; 2], ahead: Vec::new() })
    });
    let steps = [0, 1].map(|side| walks.firsts[side] - known.last.firsts[side]);
    let goes_on = steps == known.steps && walks == Walks { firsts: walks.firsts, ..known.last };
    if !goes_on || known.ahead.is_empty() {
        known.ahead = match goes_on {
            true => side_by_side(factors, panels, walks, steps, frame),
            false => vec![alone(factors, walks, frame)],
        };
    }
    let sum = known.ahead.pop().unwrap_or_default();
    known.last = walks;
    known.steps = steps;
    frame.remember(number, known);
    sum
}

/// One sum.
fn alone<T: Scalar>(factors: &[Access; 2], walks: Walks, frame: &mut Frame) -> T {
    let mut sum = T::default();
    for done in (0..walks.trips).step_by(DEPTH) {
        let [a, b] = [0, 1].map(|side| stretch::<T>(&factors[side], walks, side, done, frame));
        let pairs = a.into_iter().zip(b).take(walks.trips - done);
        sum = pairs.fold(sum, |sum, (a, b)| sum.add_product(a, b));
    }
    sum
}

/// One factor's elements for the trips from `done` on.
#[inline(always)]
fn stretch<T: Scalar>(
    factor: &Access,
    walks: Walks,
    side: usize,
    done: usize,
    frame: &mut Frame,
) -> [T; DEPTH] {
    let stride = walks.strides[side];
    let first = walks.firsts[side] + done as isize * stride;
    let mut values = [T::default(); DEPTH];
    let depth = DEPTH.min(walks.trips - done);
    factor.each(frame, first, stride, depth, |trip, value| values[trip % DEPTH] = value);
    values
}

/// Up to [`WIDTH`] sums whose first elements are `steps` apart, the last first.
fn side_by_side<T: Scalar>(
    factors: &[Access; 2],
    panels: &Panels<T>,
    walks: Walks,
    steps: [isize; 2],
    frame: &mut Frame,
) -> Vec<T> {
    let lanes_inside = |side: usize| {
        let is_inside = |lane: &usize| {
            let first = walks.firsts[side] + *lane as isize * steps[side];
            let last = first + (walks.trips as isize - 1) * walks.strides[side];
            let count = factors[side].element.count_in(factors[side].data.len());
            first.min(last) >= 0 && (first.max(last) as usize) < count
        };
        (0..WIDTH).take_while(is_inside).count()
    };
    // Only a factor that moves while the other stands still comes round again.
    let moving = steps.iter().position(|&step| step != 0).filter(|_| steps.contains(&0));
    let is_small = walks.trips * size_of::<[T; WIDTH]>() <= KEPT_BYTES / 8;
    let Some(side) = moving.filter(|_| is_small) else { return vec![alone(factors, walks, frame)] };
    let lanes = lanes_inside(side);
    let panel = panels.get(side, walks, steps[side], || {
        let mut panel = vec![[T::default(); WIDTH]; walks.trips];
        for (done, rows) in (0..).step_by(DEPTH).zip(panel.chunks_mut(DEPTH)) {
            for lane in 0..lanes {
                let firsts = walks.firsts.map(|first| first + lane as isize * steps[side]);
                let values = stretch(&factors[side], Walks { firsts, ..walks }, side, done, frame);
                rows.iter_mut().zip(values).for_each(|(row, value)| row[lane] = value);
            }
        }
        panel.into()
    });
    let mut sums = [T::default(); WIDTH];
    for (done, rows) in (0..).step_by(DEPTH).zip(panel.chunks(DEPTH)) {
        let still = stretch::<T>(&factors[1 - side], walks, 1 - side, done, frame);
        for (row, value) in rows.iter().zip(still) {
            for lane in 0..WIDTH {
                sums[lane] = sums[lane].add_product(value, row[lane]);
            }
        }
    }
    sums[..lanes].iter().rev().copied().collect()
}

impl<T> Panels<T> {
    /// A panel that is kept, or else a new one.
    fn get(
        &self,
        side: usize,
        walks: Walks,
        step: isize,
        make: impl FnOnce() -> Panel<T>,
    ) -> Panel<T> {
        let kept = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (side, [walks.firsts[side], walks.strides[side], step]);
        if let Some(panel) = kept().get(&key).filter(|panel| panel.len() == walks.trips) {
            return panel.clone();
        }
        let panel = make();
        let mut kept = kept();
        if kept.values().next().is_some_and(|it| it.len() != walks.trips)
            || (kept.len() + 1) * size_of_val(&*panel) > KEPT_BYTES
        {
            kept.clear();
        }
        kept.insert(key, panel.clone());
        panel
    }
}

//! Sums of products of two buffers' elements: a GEMM's inner loop.
//!
//! Each sum adds in order, so one alone waits for every addition and misses the cache on every row.
//! Neighbouring elements' sums nearly always start evenly apart. Once that shows, the next few are
//! worked out side by side, which gives the same bits.

use std::ops::Range;

use super::access::Access;
use super::value::{Frame, Scalar};

/// The sums that are worked out together, and the trips that they take at a time.
const WIDTH: usize = 32;
const DEPTH: usize = 32;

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
            true => side_by_side::<T, WIDTH>(factors, walks, steps, frame),
            false => side_by_side::<T, 1>(factors, walks, steps, frame),
        };
    }
    let sum = known.ahead.pop().unwrap_or_default();
    known.last = walks;
    known.steps = steps;
    frame.remember(number, known);
    sum
}

/// Up to `N` sums whose first elements are `steps` apart, the last first.
fn side_by_side<T: Scalar, const N: usize>(
    factors: &[Access; 2],
    walks: Walks,
    steps: [isize; 2],
    frame: &mut Frame,
) -> Vec<T> {
    let is_inside = |lane: &usize| {
        (0..2).all(|side| {
            let first = walks.firsts[side] + *lane as isize * steps[side];
            let last = first + (walks.trips as isize - 1) * walks.strides[side];
            let count = factors[side].data.len() / factors[side].element.size();
            first.min(last) >= 0 && (first.max(last) as usize) < count
        })
    };
    let lanes = (0..N).take_while(is_inside).count();
    let mut sums = [T::default(); N];
    let mut tiles = [[[T::default(); N]; DEPTH]; 2];
    for done in (0..walks.trips).step_by(DEPTH) {
        let depth = DEPTH.min(walks.trips - done);
        for (side, tile) in tiles.iter_mut().enumerate() {
            let stride = walks.strides[side];
            let step = steps[side];
            let first = walks.firsts[side] + done as isize * stride;
            let factor = &factors[side];
            if step == 0 {
                factor.each(frame, first, stride, depth, |trip, value| {
                    tile[trip % DEPTH] = [value; N]
                });
            } else if N > 1 && step.abs() < stride.abs() {
                for (trip, row) in (0..).zip(&mut tile[..depth]) {
                    factor.each(frame, first + trip * stride, step, lanes, |lane, value| {
                        row[lane % N] = value
                    });
                }
            } else {
                for lane in 0..lanes {
                    let first = first + lane as isize * step;
                    factor.each(frame, first, stride, depth, |trip, value| {
                        tile[trip % DEPTH][lane % N] = value
                    });
                }
            }
        }
        for (a, b) in tiles[0].iter().zip(&tiles[1]).take(depth) {
            for lane in 0..N {
                sums[lane] = sums[lane].add_product(a[lane], b[lane]);
            }
        }
    }
    sums[..lanes].iter().rev().copied().collect()
}

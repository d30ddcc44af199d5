//! Which workgroups stand for a grid: its corners, its edges and some seeded others, each with those
//! that it belongs together with.

use std::collections::BTreeSet;
use std::num::NonZero;

use code_object::Program;
use emulator::{Context, Options};
use launch::{ByteSet, Dispatch, End, Outcome, Sample};

/// How many workgroups run in place of a launch that is too large, or ahead of a slow one.
pub const USUAL_SAMPLE: u64 = 8;
/// A sample may grow to this many workgroups, to take in those that belong together.
const MOST_TOGETHER: u64 = 256;

/// A launch is large if it is more work than emulating this many instructions.
const LARGE_WORK: u64 = 60_000_000;
/// Of workgroups that are each more work than this, two make a sample.
const HEAVY_WORK: u64 = 1_000_000;

/// For each axis, whether the workgroups along it belong together.
type Together = [bool; 3];

/// Emulates a dispatch.
pub type Emulate<'a> = &'a mut dyn FnMut(&Dispatch, &Options) -> Outcome;

/// How many workgroups to sample, if the launch is large. The answer does not depend on the host.
pub fn if_large(program: &Program, dispatch: &Dispatch, options: &Options) -> Option<NonZero<u64>> {
    let workgroups = Some(dispatch.workgroups()).filter(|&it| it > USUAL_SAMPLE)?;
    let context = Context::new(program, dispatch, options).ok()?;
    let work = inspect::recording::work_of_first(&context, HEAVY_WORK.max(LARGE_WORK / workgroups));
    context.finish(Outcome::default());
    let count = if work >= HEAVY_WORK { 2 } else { USUAL_SAMPLE };
    NonZero::new(count).filter(|_| work >= LARGE_WORK / workgroups)
}

/// The dispatch that ran as this sample.
pub fn dispatch_of(dispatch: &Dispatch, sample: Sample) -> Dispatch {
    let chosen = choose(dispatch.grid.map(u64::from), sample.workgroups, sample.together);
    Dispatch { sample: Some(chosen), ..dispatch.clone() }
}

/// Emulates about `count` workgroups. If they cannot do without the rest, it ends as [`End::Waiting`].
pub fn run(
    dispatch: &Dispatch,
    count: u64,
    options: &Options,
    emulate: Emulate,
) -> (Outcome, Sample) {
    let mut sampler = Sampler { dispatch, options: *options, emulate };
    let grid = dispatch.grid.map(u64::from);
    let of = dispatch.workgroups();
    let chosen = choose(grid, count, [false; 3]);
    let mut sample = Sample {
        workgroups: chosen.len() as u64,
        of,
        lacks_sharers: false,
        together: [false; 3],
        is_telling: false,
    };
    let outcome = sampler.run(chosen, true);
    let shares = outcome.end == End::Waiting
        || outcome.end == End::Finished && outcome.updated.contains(&true);
    if !shares || sample.workgroups == of {
        return (outcome, sample);
    }
    let most = MOST_TOGETHER.max(count);
    let together = sampler.find_together(most).filter(|&it| size(grid, it) <= most);
    let whole = (of <= most).then_some([true; 3]);
    for together in together.into_iter().chain(whole) {
        let chosen = choose(grid, count, together);
        let workgroups = chosen.len() as u64;
        let outcome = sampler.run(chosen, true);
        if outcome.end != End::Waiting {
            return (outcome, Sample { workgroups, together, ..sample });
        }
    }
    sample.lacks_sharers = true;
    (outcome, sample)
}

struct Sampler<'a> {
    dispatch: &'a Dispatch,
    options: Options,
    emulate: Emulate<'a>,
}

impl Sampler<'_> {
    fn run(&mut self, chosen: Vec<u64>, is_checked: bool) -> Outcome {
        let is_several = chosen.len() > 1;
        let dispatch = Dispatch { sample: Some(chosen), ..self.dispatch.clone() };
        let options = Options { sanitize: self.options.sanitize && is_checked, ..self.options };
        let outcome = (self.emulate)(&dispatch, &options);
        // Only a single thread can tell a wait that will end from one that will not.
        if outcome.end != End::Waiting || !is_several || options.threads == NonZero::new(1) {
            return outcome;
        }
        self.options.threads = NonZero::new(1);
        (self.emulate)(&dispatch, &Options { threads: self.options.threads, ..options })
    }

    /// Holds the first workgroup against its neighbour along each axis. Gives nothing unless each
    /// neighbour shares all of what the first reaches with atomics, or none of it, and one shares.
    fn find_together(&mut self, most: u64) -> Option<Together> {
        let grid = self.dispatch.grid.map(u64::from);
        let first = self.run(vec![0], false);
        let mut together = [false; 3];
        for axis in (0..3).rev().filter(|&axis| grid[axis] > 1) {
            let mut line = [false; 3];
            line[axis] = true;
            if first.end == End::Waiting {
                if grid[axis] <= most && self.run(choose(grid, 1, line), false).end != End::Waiting
                {
                    return Some(line);
                }
                continue;
            }
            let next = self.run(vec![grid[..axis].iter().product()], false);
            let pairs =
                || updated(&first).zip(updated(&next)).filter(|(a, b)| a.is_some() || b.is_some());
            let is_same = pairs().next().is_some() && pairs().all(|(a, b)| a == b);
            let meets = |(a, b): (Option<&ByteSet>, Option<&ByteSet>)| {
                a.zip(b).is_some_and(|(a, b)| a.runs().into_iter().any(|run| b.any(run)))
            };
            together[axis] = is_same || next.end == End::Waiting;
            if !together[axis] && pairs().any(meets) {
                return None;
            }
        }
        together.contains(&true).then_some(together)
    }
}

/// For each buffer that atomics reached, the bytes that were written.
fn updated(outcome: &Outcome) -> impl Iterator<Item = Option<&ByteSet>> {
    outcome
        .written
        .iter()
        .zip(&outcome.updated)
        .map(|(written, &is_updated)| is_updated.then_some(written))
}

/// How many workgroups belong together.
fn size(grid: [u64; 3], together: Together) -> u64 {
    (0..3).filter(|&axis| together[axis]).fold(1, |all, axis| all.saturating_mul(grid[axis]))
}

/// About `count` workgroups in whole groups, by their places in dispatch order.
fn choose(grid: [u64; 3], count: u64, together: Together) -> Vec<u64> {
    let apart: [u64; 3] = std::array::from_fn(|axis| if together[axis] { 1 } else { grid[axis] });
    let within: [u64; 3] = std::array::from_fn(|axis| grid[axis] / apart[axis]);
    let members = size(grid, together);
    let mut chosen = Vec::new();
    for group in spread(apart, (count / members).max(1)) {
        for member in 0..members {
            let [x, y, z] = std::array::from_fn(|axis| group[axis] + point(within, member)[axis]);
            chosen.push(
                z.saturating_mul(grid[1])
                    .saturating_add(y)
                    .saturating_mul(grid[0])
                    .saturating_add(x),
            );
        }
    }
    chosen.sort_unstable();
    chosen
}

/// `count` points of a grid: the first and the last, the other corners, the middles of the edges,
/// and then others that are the same every time.
pub fn spread(grid: [u64; 3], count: u64) -> BTreeSet<[u64; 3]> {
    let total = size(grid, [true; 3]);
    if count >= total {
        return (0..total).map(|index| point(grid, index)).collect();
    }
    let corner =
        |bits: usize| std::array::from_fn(|axis| (bits >> axis & 1) as u64 * (grid[axis] - 1));
    let corners = [0, 7, 1, 2, 4, 3, 5, 6].map(corner);
    let edges = corners.into_iter().flat_map(|corner: [u64; 3]| {
        (0..3).map(move |along| {
            std::array::from_fn(|axis| if axis == along { grid[axis] / 2 } else { corner[axis] })
        })
    });
    let others = (0..).map(|draw| point(grid, launch::random_bits(0, draw) % total));
    let mut points = BTreeSet::new();
    for point in corners.into_iter().chain(edges).chain(others) {
        if points.len() as u64 == count {
            break;
        }
        points.insert(point);
    }
    points
}

fn point([x, y, _]: [u64; 3], index: u64) -> [u64; 3] {
    [index % x, index / x % y, index / x / y]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn corners_come_before_edges_and_groups_stay_whole() {
        let apart = [false; 3];
        assert_eq!(choose([10, 10, 1], 2, apart), [0, 99]);
        assert_eq!(choose([10, 10, 1], 8, apart), [0, 5, 9, 50, 59, 90, 95, 99]);
        assert_eq!(choose([100, 1, 1], 20, apart).len(), 20);
        assert_eq!(choose([2, 2, 1], 9, apart), [0, 1, 2, 3]);
        assert_eq!(choose([5, 2, 3], 7, [false, false, true]), [0, 9, 10, 19, 20, 29]);
    }
}

//! The usual causes of a mismatch, each tried against the results.
//!
//! A cause is named only if it accounts for every element that is looked at.

use std::ops::Range;

use super::{Contents, Deviation, Element, Number};
use diagnostic::counted;

/// How many elements a cause is tried on.
const PROBES: usize = 512;
/// Fewer than this can fit a cause by chance.
const FEWEST_PROBES: usize = 4;
/// How far from a value its expected place is looked for, besides whole rows.
const FURTHEST_SHIFT: isize = 256;
/// Up to this size, every element is looked at to see where the wrong ones lie.
const MOST_SURVEYED: usize = 1 << 26;

/// A buffer with a mismatch, and the elements that stand for it.
struct Suspect<'a> {
    contents: &'a Contents,
    /// Indices of written elements, spread over the buffer, with the first and the worst wrong one.
    probes: Vec<usize>,
}

/// What the pattern of wrong elements in one of a launch's buffers points to.
pub fn of_mismatch(contents: &Contents, all: &[Contents]) -> Option<String> {
    let name = &contents.name;
    if contents.worst_wrong.is_none() {
        let advice = "check the grid, `exec` and the width of the store";
        return Some(last_tile(contents).map_or(advice.into(), |tile| format!("{tile}; {advice}")));
    }
    if !contents.is_changed() {
        return Some(match &contents.written {
            Some(written) if written.is_empty() => format!("the kernel left `{name}` as it was"),
            Some(_) => format!("the kernel stored to `{name}`, but only what it already held"),
            None => format!("`{name}` holds what it held before the launch"),
        });
    }
    let suspect = Suspect::new(contents);
    rounding(contents)
        .or_else(|| suspect.transposed())
        .or_else(|| suspect.shifted())
        .or_else(|| Some(format!("{}; check the bounds and masks there", last_tile(contents)?)))
        .or_else(|| suspect.scaled(all))
}

fn rounding(contents: &Contents) -> Option<String> {
    let element = contents.element;
    let cell = contents.cell(contents.worst_wrong?);
    let Deviation { abs, rel: relative, ulp: steps } =
        Deviation::between(element, cell.actual, cell.expected?);
    // A few steps span much of the range of the narrowest floats.
    let few_steps = if element.size() > 1 { 4 } else { 1 };
    let is_near = steps <= few_steps || relative > 0.0 && relative < 1e-4;
    let could_be_rounding = element.is_float() && abs > 0.0 && abs.is_finite() && is_near;
    could_be_rounding.then(|| {
        format!("the worst is off by {steps} ulp, or {relative:.1e} relative; if that is rounding, set `tolerance`")
    })
}

impl<'a> Suspect<'a> {
    fn new(contents: &'a Contents) -> Self {
        // An odd stride visits every column of a matrix whose sides are powers of two.
        let spread =
            contents.counted().flatten().step_by((contents.counted_elements() / PROBES) | 1);
        let mut probes: Vec<usize> =
            contents.worst_wrong.into_iter().chain(contents.first_wrong).chain(spread).collect();
        probes.retain(|&index| !contents.cell(index).unwritten);
        Self { contents, probes }
    }

    fn actual(&self, index: usize) -> u64 {
        self.contents.cell(index).actual
    }

    /// After a sample too, where a cell has no expected value outside it.
    fn expected(&self, index: usize) -> Option<u64> {
        self.contents.expected.as_ref()?.load(self.contents.element, index)
    }

    fn value(&self, bits: u64) -> f64 {
        self.contents.element.decode(bits).to_f64()
    }

    /// Whether the tolerance, or a rounding or two, explains the difference.
    fn is_near(&self, actual: u64, expected: u64) -> bool {
        let Contents { element, tolerance, .. } = *self.contents;
        let is_rounded = element.is_float() && element.size() > 1;
        tolerance.accepts(element, actual, expected)
            || is_rounded && Deviation::between(element, actual, expected).ulp <= 2
    }

    /// Whether each result is what was expected at `source` of its index. Some may have no source.
    fn is_moved(&self, source: impl Fn(usize) -> Option<usize>) -> bool {
        let mut explained = Vec::new();
        for &index in &self.probes {
            let Some(expected) = source(index).and_then(|it| self.expected(it)) else { continue };
            if !self.is_near(self.actual(index), expected) {
                return false;
            }
            explained.extend(self.contents.cell(index).wrong.then_some(expected));
        }
        // Zeros where there should be results are also some other place's zeros.
        explained.sort_unstable();
        explained.dedup();
        explained.len() >= FEWEST_PROBES
    }

    fn transposed(&self) -> Option<String> {
        let Contents { name, shape, .. } = self.contents;
        let side = self.contents.count().isqrt();
        let [rows, columns] = match shape[..] {
            [.., rows, columns] => [rows, columns],
            _ => Some([side; 2]).filter(|_| side * side == self.contents.count())?,
        };
        let matrix = rows * columns;
        let is_read_as = |[rows, columns]: [usize; 2]| {
            self.is_moved(|index| {
                let place = index % matrix;
                Some(index - place + place % rows * columns + place / rows)
            })
        };
        (is_read_as([rows, columns]) || is_read_as([columns, rows]))
            .then(|| format!("`{name}` holds the expected values transposed"))
    }

    fn shifted(&self) -> Option<String> {
        let Contents { name, shape, .. } = self.contents;
        let row = shape.last().filter(|_| shape.len() > 1).map(|&it| it as isize);
        let rows = row.into_iter().flat_map(|row| (1..=64).map(move |count| count * row));
        let mut shifts = (1..=FURTHEST_SHIFT).chain(rows).flat_map(|by| [by, -by]);
        let by = shifts.find(|&by| self.is_moved(|index| index.checked_add_signed(by)))?;
        let distance = match row.filter(|row| by % row == 0) {
            Some(row) => counted((by / row).unsigned_abs(), "row"),
            None => counted(by.unsigned_abs(), "element"),
        };
        let way = if by > 0 { "early" } else { "late" };
        Some(format!("`{name}` holds the expected values shifted: each is {distance} too {way}"))
    }

    fn scaled(&self, all: &[Contents]) -> Option<String> {
        let Contents { name, element, .. } = self.contents;
        let pair = |&index: &usize| Some((self.actual(index), self.value(self.expected(index)?)));
        let mut pairs: Vec<(u64, f64)> = self.probes.iter().filter_map(pair).collect();
        let eight_bit =
            all.iter().filter(|it| OCP.contains(&it.element) || FNUZ.contains(&it.element));
        let eight_bit = eight_bit.count();
        // What is minus zero in one encoding is a NaN in the other.
        pairs.retain(|&(actual, _)| eight_bit == 0 || !self.value(actual).is_nan());
        let &(actual, largest) = pairs.iter().max_by(|a, b| a.1.abs().total_cmp(&b.1.abs()))?;
        let ratio = self.value(actual) / largest;
        let fits = |factor: f64| {
            let tolerance = self.contents.tolerance;
            // The tolerance is that of the expected values, so the results are scaled back.
            let undone = |actual| element.encode(Number::Float(self.value(actual) / factor));
            let is_scaled = |&(actual, expected): &(u64, f64)| {
                let scaled = element.encode(Number::Float(factor * expected));
                self.is_near(actual, scaled)
                    || element.is_float()
                        && tolerance.accepts(
                            *element,
                            undone(actual),
                            element.encode(Number::Float(expected)),
                        )
            };
            let telling = pairs.iter().filter(|it| it.1 != 0.0).count();
            factor.is_normal() && telling >= FEWEST_PROBES && pairs.iter().all(is_scaled)
        };
        let power = ratio.log2().round();
        if (1.0..=eight_bit as f64).contains(&power.abs()) && fits(power.exp2()) {
            let (given, read) = if power < 0.0 { ("OCP", "FNUZ") } else { ("FNUZ", "OCP") };
            return Some(format!(
                "`{name}` is {} times what was expected, as when {given} 8-bit floats are read as \
                 {read}; gfx942 has FNUZ, and later targets OCP",
                power.exp2()
            ));
        }
        let short: f64 = format!("{ratio:.3e}").parse().ok()?;
        (short != 1.0 && (fits(short) || fits(ratio)))
            .then(|| format!("`{name}` holds the expected values scaled by {short}"))
    }
}

const OCP: [Element; 2] = [Element::Fp8, Element::Bf8];
const FNUZ: [Element; 2] = [Element::Fp8Fnuz, Element::Bf8Fnuz];

/// Says so if the wrong elements fill much of the last tile along an axis or two, and no other.
fn last_tile(contents: &Contents) -> Option<String> {
    let count = Some(contents.count()).filter(|&it| it <= MOST_SURVEYED)?;
    let first = contents.first_wrong.filter(|_| contents.sampled.is_none())?;
    let (rows, columns) = match contents.shape[..] {
        [.., rows, columns] => (rows, columns),
        _ => (1, count),
    };
    let tails = |extent: usize| {
        let starts = (2..=10).map(move |power| (extent - 1) >> power << power);
        [extent].into_iter().chain(starts.filter(move |&start| 2 * start >= extent))
    };
    // Each candidate is the last rows and the last columns together, or their corner alone.
    let mut candidates = Vec::new();
    for (row, column) in tails(rows).flat_map(|row| tails(columns).map(move |it| (row, it))) {
        let corner = (rows - row) * (columns - column);
        candidates.push((rows * columns - row * column, false, row..rows, column..columns));
        candidates.push((corner, true, row..rows, column..columns));
    }
    let matrices = count / (rows * columns);
    candidates.retain(|it| (contents.wrong..=2 * contents.wrong).contains(&(it.0 * matrices)));
    candidates.sort_by_key(|it| it.0);
    for (index, _) in contents.cells(first..count).filter(|it| it.1.wrong) {
        candidates.retain(|(_, is_corner, in_rows, in_columns)| {
            let inside = [
                in_rows.contains(&(index / columns % rows)),
                in_columns.contains(&(index % columns)),
            ];
            if *is_corner { inside == [true; 2] } else { inside.contains(&true) }
        });
        candidates.first()?;
    }
    let (_, is_corner, in_rows, in_columns) = candidates.into_iter().next()?;
    let part = |what: &str, range: Range<usize>| {
        (!range.is_empty()).then(|| format!("{what} from {} on", range.start))
    };
    let across = if contents.shape.len() > 1 { "columns" } else { "elements" };
    let parts: Vec<_> = part("rows", in_rows).into_iter().chain(part(across, in_columns)).collect();
    Some(format!(
        "only the last tile is wrong: {}",
        parts.join(if is_corner { " in " } else { " and " })
    ))
}

//! The values that scalar registers may still have, given how they compared with constants.
//!
//! A register that is a copy of another plus a constant shares what is known of that one, which is
//! how a count that is copied, stepped down and tested says something of the original.

use smallvec::SmallVec;

use isa::Register;

/// What is known of each register. One that is not listed may hold anything.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Numbers {
    copies: Vec<Offset>,
    /// Sorted by register.
    ranges: Vec<Range>,
}

/// `register` holds `origin + by`. An origin is never itself a copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Offset {
    register: Register,
    origin: Register,
    by: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Range {
    register: Register,
    values: Values,
    /// Whether it has been added to, and so would never settle round a loop.
    moved: bool,
}

/// A set of dwords, as the sorted places where it starts and stops.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Values(SmallVec<[u32; 4]>);

impl Values {
    /// The dwords that pass a test whose answer changes only at `edges`.
    pub fn passing(edges: impl IntoIterator<Item = u32>, test: impl Fn(u32) -> bool) -> Self {
        let mut edges: SmallVec<[u32; 4]> = edges.into_iter().chain([0]).collect();
        edges.sort_unstable();
        let mut inside = false;
        edges.retain(|&mut edge| std::mem::replace(&mut inside, test(edge)) != inside);
        Self(edges)
    }

    fn contains(&self, value: u32) -> bool {
        self.0.partition_point(|&edge| edge <= value) % 2 == 1
    }

    fn combined(&self, other: &Self, keep: fn(bool, bool) -> bool) -> Self {
        let edges = self.0.iter().chain(&other.0).copied();
        Self::passing(edges, |it| keep(self.contains(it), other.contains(it)))
    }

    fn plus(&self, by: u32) -> Self {
        let edges = self.0.iter().map(|edge| edge.wrapping_add(by)).chain([by]);
        Self::passing(edges, |it| self.contains(it.wrapping_sub(by)))
    }
}

impl Numbers {
    /// Records that `register` is now `source + by`.
    pub fn copy(&mut self, register: Register, source: Register, by: u32) {
        let (origin, offset) = self.origin(source);
        let by = by.wrapping_add(offset);
        if origin != register {
            self.forget(register);
            return self.copies.push(Offset { register, origin, by });
        }
        for copy in self.copies.iter_mut().filter(|it| it.origin == register) {
            copy.by = copy.by.wrapping_sub(by);
        }
        if let Some(range) = self.ranges.iter_mut().find(|it| it.register == register) {
            range.values = range.values.plus(by);
            range.moved = true;
        }
    }

    /// Records that registers now hold anything.
    pub fn forget(&mut self, written: Register) {
        self.copies.retain(|it| !it.register.overlaps(written) && !it.origin.overlaps(written));
        self.ranges.retain(|it| !it.register.overlaps(written));
    }

    /// Drops what would differ on every turn of a loop.
    pub fn go_round(&mut self) {
        self.ranges.retain(|it| !it.moved);
    }

    /// Keeps only these values of a register, and says whether any is left.
    pub fn narrow(&mut self, register: Register, values: &Values) -> bool {
        let (register, offset) = self.origin(register);
        let values = values.plus(offset.wrapping_neg());
        let place = self.ranges.binary_search_by_key(&register, |it| it.register);
        let place = place.unwrap_or_else(|place| {
            self.ranges.insert(place, Range { register, values: values.clone(), moved: false });
            place
        });
        let known = &mut self.ranges[place].values;
        *known = known.combined(&values, |a, b| a && b);
        !known.0.is_empty()
    }

    /// Keeps what holds on either of two paths, and says whether anything was lost.
    pub fn join(&mut self, other: &Self) -> bool {
        let before = (self.copies.len(), self.ranges.len());
        let mut widened = false;
        self.copies.retain(|copy| other.copies.contains(copy));
        self.ranges.retain_mut(|range| {
            let Some(theirs) = other.ranges.iter().find(|it| it.register == range.register) else {
                return false;
            };
            let values = range.values.combined(&theirs.values, |a, b| a || b);
            let either = Range { values, moved: range.moved || theirs.moved, ..*range };
            widened |= either != *range;
            *range = either;
            *range.values.0 != [0]
        });
        widened || before != (self.copies.len(), self.ranges.len())
    }

    fn origin(&self, register: Register) -> (Register, u32) {
        let copy = self.copies.iter().find(|it| it.register == register);
        copy.map_or((register, 0), |it| (it.origin, it.by))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_wrap_round_when_added_to() {
        let up_to_two = Values::passing([3], |it| it < 3).plus(u32::MAX);
        let held = [u32::MAX - 1, u32::MAX, 0, 1, 2].map(|it| up_to_two.contains(it));
        assert_eq!(held, [false, true, true, true, false]);
    }
}

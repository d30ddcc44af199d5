//! Why a wave does not issue.

use std::ops::{AddAssign, Index, IndexMut};

use serde::{Serialize, Serializer};

/// One reason.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Stall {
    Memory,
    Lds,
    Scalar,
    Barrier,
    Matrix,
    Valu,
    Dependency,
    Issue,
    Fetch,
}

/// Each with its name in JSON, and what the wave waits for.
const WORDS: [(Stall, &str, &str); 9] = [
    (Stall::Memory, "memory", "global memory"),
    (Stall::Lds, "lds", "LDS"),
    (Stall::Scalar, "scalar", "a scalar load"),
    (Stall::Barrier, "barrier", "the other waves"),
    (Stall::Matrix, "matrix", "the matrix unit"),
    (Stall::Valu, "valu", "the vector unit"),
    (Stall::Dependency, "dependency", "an earlier instruction"),
    (Stall::Issue, "issue", "its turn to issue"),
    (Stall::Fetch, "fetch", "its code"),
];

impl Stall {
    /// In one word.
    pub fn name(self) -> &'static str {
        WORDS[self as usize].1
    }

    /// What follows "waits for".
    pub fn awaited(self) -> &'static str {
        WORDS[self as usize].2
    }
}

/// Cycles for each reason.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Stalls([f64; WORDS.len()]);

impl Stalls {
    /// Each reason with its cycles.
    pub fn iter(&self) -> impl Iterator<Item = (Stall, f64)> {
        WORDS.iter().map(|it| it.0).zip(self.0)
    }

    /// For all reasons together.
    pub fn total(&self) -> f64 {
        self.0.iter().sum()
    }

    /// The reason with the most, if any has some.
    pub fn worst(&self) -> Option<(Stall, f64)> {
        self.iter().filter(|it| it.1 > 0.0).max_by(|a, b| a.1.total_cmp(&b.1))
    }

    pub(crate) fn scaled(self, by: f64) -> Self {
        Self(self.0.map(|cycles| cycles * by))
    }
}

impl Index<Stall> for Stalls {
    type Output = f64;

    fn index(&self, stall: Stall) -> &f64 {
        &self.0[stall as usize]
    }
}

impl IndexMut<Stall> for Stalls {
    fn index_mut(&mut self, stall: Stall) -> &mut f64 {
        &mut self.0[stall as usize]
    }
}

impl AddAssign for Stalls {
    fn add_assign(&mut self, other: Self) {
        other.iter().for_each(|(stall, cycles)| self[stall] += cycles);
    }
}

impl Serialize for Stalls {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer
            .collect_map(self.iter().map(|(stall, cycles)| (stall.name(), cycles.round() as u64)))
    }
}

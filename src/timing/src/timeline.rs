//! What each wave and each unit of one compute unit did, over time.

use super::Stall;
use super::rules::SIMDS;

/// A timeline stops growing at this many slices.
const MOST_SLICES: usize = 400_000;

/// The first workgroups of a launch on one compute unit.
#[derive(Clone, Debug, Default)]
pub struct Timeline {
    /// The units, and then the wave slots.
    pub tracks: Vec<Track>,
    /// Where it ends, in cycles.
    pub cycles: u64,
    /// Whether it was cut short for its size.
    pub is_cut: bool,
    slices: usize,
}

/// One unit or one wave slot.
#[derive(Clone, Debug)]
pub struct Track {
    pub name: String,
    /// In order, and never overlapping.
    pub slices: Vec<Slice>,
}

/// A stretch of cycles with one activity.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slice {
    pub start: u64,
    pub end: u64,
    pub activity: Activity,
    /// The first instruction, by its index in the program.
    pub pc: u32,
}

/// What is being issued or worked on, or else what a wave waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    Matrix,
    Valu,
    Lds,
    Memory,
    Scalar,
    Stalled(Stall),
}

impl Activity {
    /// In a word or two.
    pub fn name(self) -> String {
        match self {
            Self::Matrix => "matrix".into(),
            Self::Valu => "valu".into(),
            Self::Lds => "lds".into(),
            Self::Memory => "memory".into(),
            Self::Scalar => "scalar".into(),
            Self::Stalled(stall) => format!("wait: {}", stall.name()),
        }
    }
}

/// Where the tracks start.
pub(crate) const MATRIX: usize = 0;
pub(crate) const VALU: usize = SIMDS;
pub(crate) const LDS: usize = 2 * SIMDS;
pub(crate) const PATH: usize = LDS + 1;
pub(crate) const WAVES: usize = PATH + 1;

impl Timeline {
    pub(crate) fn new(groups: usize, waves: usize) -> Self {
        let of_simds = |unit| (0..SIMDS).map(move |simd| format!("{unit} {simd}"));
        let slots = (0..groups * waves).map(|slot| match groups {
            1 => format!("wave {slot}"),
            _ => format!("wave {}.{}", slot / waves, slot % waves),
        });
        let units =
            of_simds("matrix").chain(of_simds("valu")).chain(["lds".into(), "memory".into()]);
        let tracks = units.chain(slots).map(|name| Track { name, slices: Vec::new() }).collect();
        Self { tracks, ..Self::default() }
    }

    /// Adds a slice, or lengthens the last if this goes on with it.
    pub(crate) fn add(&mut self, track: usize, mut slice: Slice) {
        self.is_cut |= self.slices >= MOST_SLICES;
        let slices = &mut self.tracks[track].slices;
        slice.start = slice.start.max(slices.last().map_or(0, |last| last.end));
        if self.is_cut || slice.start >= slice.end {
            return;
        }
        self.cycles = self.cycles.max(slice.end);
        let is_stall = matches!(slice.activity, Activity::Stalled(_));
        match slices.last_mut() {
            Some(last)
                if (last.end, last.activity) == (slice.start, slice.activity)
                    && (!is_stall || last.pc == slice.pc) =>
            {
                last.end = slice.end;
            }
            _ => {
                slices.push(slice);
                self.slices += 1;
            }
        }
    }
}

impl Track {
    /// The slices that overlap these cycles.
    pub fn during(&self, start: u64, end: u64) -> &[Slice] {
        let rest = &self.slices[self.slices.partition_point(|it| it.end <= start)..];
        &rest[..rest.partition_point(|it| it.start < end)]
    }
}

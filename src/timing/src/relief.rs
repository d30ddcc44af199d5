//! What a replay can be told to do without.

/// Something that a replay does without.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relief {
    Conflicts,
    Scatter,
    MemoryWaits,
    LdsWaits,
    ScalarWaits,
    Barriers,
    Fetch,
    /// The limit on workgroups in a compute unit, by one.
    Occupancy,
}

impl Relief {
    /// The change, as advice.
    pub fn advice(self) -> &'static str {
        match self {
            Self::Conflicts => "remove the bank conflicts",
            Self::Scatter => "use whole cache lines",
            Self::MemoryWaits => "start global loads earlier",
            Self::LdsWaits => "start LDS accesses earlier",
            Self::ScalarWaits => "start scalar loads earlier",
            Self::Barriers => "have fewer barriers",
            Self::Fetch => "shorten the code",
            Self::Occupancy => "fit another workgroup on each compute unit",
        }
    }
}

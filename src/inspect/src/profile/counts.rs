//! What is counted of an instruction or a line, and the phrases that report it.

use std::ops::AddAssign;

use serde::Serialize;

use diagnostic::counted;

/// Counts for some instructions, over every wave of a launch. None of them is a time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Counts {
    /// Wave-instructions.
    pub count: u64,
    /// Over the instructions that obey EXEC: the lanes that were on, and all that there were.
    pub active_lanes: u64,
    pub lanes: u64,
    /// LDS cycles that conflicts added.
    pub bank_conflicts: u64,
    /// LDS cycles, conflicts included.
    pub lds_cycles: u64,
    pub lds_bytes: u64,
    /// Wave-instructions that reached global memory.
    pub accesses: u64,
    /// The cache lines that each of those touched, added up.
    pub cache_lines: u64,
    /// The same, had each one's bytes been next to one another and aligned.
    pub fewest_cache_lines: u64,
    pub bytes_loaded: u64,
    /// Atomics count here.
    pub bytes_stored: u64,
    pub scratch_bytes: u64,
    pub flops: u64,
}

impl AddAssign for Counts {
    fn add_assign(&mut self, more: Self) {
        self.count += more.count;
        self.active_lanes += more.active_lanes;
        self.lanes += more.lanes;
        self.bank_conflicts += more.bank_conflicts;
        self.lds_cycles += more.lds_cycles;
        self.lds_bytes += more.lds_bytes;
        self.accesses += more.accesses;
        self.cache_lines += more.cache_lines;
        self.fewest_cache_lines += more.fewest_cache_lines;
        self.bytes_loaded += more.bytes_loaded;
        self.bytes_stored += more.bytes_stored;
        self.scratch_bytes += more.scratch_bytes;
        self.flops += more.flops;
    }
}

impl Counts {
    /// The share of lanes that were on, such as "50%". Only all of them make 100%.
    pub fn activity(&self) -> Option<String> {
        let percent = (u128::from(self.active_lanes) * 100).checked_div(self.lanes.into())?;
        Some(if percent == 0 && self.active_lanes > 0 {
            "<1%".into()
        } else {
            format!("{percent}%")
        })
    }

    /// How many times as long conflicts make LDS take, if there are any.
    pub fn conflict_ways(&self) -> Option<String> {
        (self.bank_conflicts > 0)
            .then(|| ratio(self.lds_cycles, self.lds_cycles - self.bank_conflicts))
    }

    /// The cache lines that an access touches on average, if there are accesses.
    pub fn lines_per_access(&self) -> Option<String> {
        (self.accesses > 0).then(|| ratio(self.cache_lines, self.accesses))
    }

    /// Whether accesses touch over twice the cache lines that their bytes would fill. Up to twice
    /// may be misalignment alone.
    pub fn is_scattered(&self) -> bool {
        self.cache_lines > 2 * self.fewest_cache_lines
    }

    /// A phrase for each thing that was counted.
    pub fn phrases(&self) -> Vec<String> {
        let some = |count: u64, what: &str| {
            (count > 0).then(|| format!("{} {what}", counted(count, "byte")))
        };
        let conflicts =
            |ways| format!("{} ({ways}-way)", counted(self.bank_conflicts, "bank conflict"));
        let lines = |lines| {
            let fewest = ratio(self.fewest_cache_lines, self.accesses);
            let ending = if lines == "1" { "" } else { "s" };
            let remark = self.is_scattered().then(|| format!(" where {fewest} would do"));
            format!("{lines} cache line{ending} an access{}", remark.unwrap_or_default())
        };
        let phrases = [
            Some(counted(self.count, "instruction")),
            self.activity().map(|share| format!("{share} of lanes active")),
            (self.flops > 0).then(|| counted(self.flops, "FLOP")),
            some(self.bytes_loaded, "loaded"),
            some(self.bytes_stored, "stored"),
            self.lines_per_access().map(lines),
            some(self.scratch_bytes, "of scratch"),
            some(self.lds_bytes, "through LDS"),
            self.conflict_ways()
                .map(conflicts)
                .or((self.lds_cycles > 0).then(|| "no bank conflicts".into())),
        ];
        phrases.into_iter().flatten().collect()
    }
}

fn ratio(amount: u64, unit: u64) -> String {
    let ratio = amount as f64 / unit.max(1) as f64;
    if amount.is_multiple_of(unit) || ratio >= 10.0 {
        format!("{ratio:.0}")
    } else {
        format!("{ratio:.1}")
    }
}

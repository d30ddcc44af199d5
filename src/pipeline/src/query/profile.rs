//! What a profile's counts mean.

use inspect::{Counts, Profile};

/// What a line wastes, if anything.
pub fn waste(counts: &Counts) -> Option<String> {
    let lines = || counts.lines_per_access().filter(|_| counts.is_scattered());
    let conflict = counts.conflict_ways().map(|ways| format!("{ways}-way bank conflict"));
    conflict.or_else(|| Some(format!("{} cache lines an access", lines()?)))
}

/// The bank conflicts of a line that uses the LDS.
pub fn bank_conflicts(counts: &Counts) -> Option<u64> {
    (counts.lds_cycles > 0).then_some(counts.bank_conflicts)
}

/// Each kind of instruction with its count, and that as a percentage of all.
pub fn mix(profile: &Profile) -> impl Iterator<Item = (&str, u64, f64)> {
    let all = profile.total.count as f64;
    profile.mix.iter().map(move |&(kind, count)| (kind, count, 100.0 * count as f64 / all))
}

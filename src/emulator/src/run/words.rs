//! Sets of lanes and waves, in words.

use crate::state::lanes_of;
use diagnostic::listed;

/// "lane 5", "lanes 36 to 63", "lanes 0, 2 and 4 to 7", or "20 lanes from lane 1 on".
pub fn describe_lanes(lanes: u64) -> String {
    describe_set("lane", lanes)
}

/// The same for anything else that a mask numbers.
pub fn describe_set(noun: &str, members: u64) -> String {
    // A run starts at a set bit with none below it, and ends at one with none above.
    let starts = members & !(members << 1);
    let runs = lanes_of(starts).zip(lanes_of(members & !(members >> 1))).map(|(first, last)| {
        if first == last { first.to_string() } else { format!("{first} to {last}") }
    });
    match (members.count_ones(), starts.count_ones()) {
        (1, _) => format!("{noun} {}", members.trailing_zeros()),
        (_, ..=4) => format!("{noun}s {}", listed(runs)),
        (count, _) => format!("{count} {noun}s from {noun} {} on", members.trailing_zeros()),
    }
}

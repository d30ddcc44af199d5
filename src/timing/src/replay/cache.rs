//! Which lines a cache holds, and from when.

/// Holds the lines that came in last. Sets are not modelled, so no stride is worse than another.
pub struct Cache {
    /// Hashed, and several times larger than the cache, so that few lines displace each other.
    slots: Vec<Slot>,
    lines: f64,
    /// How many lines have come in.
    filled: f64,
}

#[derive(Clone, Copy)]
struct Slot {
    line: u64,
    arrival: f64,
    filled: f64,
}

impl Cache {
    pub fn new(lines: u64) -> Self {
        let empty = Slot { line: 0, arrival: 0.0, filled: f64::NEG_INFINITY };
        let slots = (8 * lines).clamp(64, 1 << 15).next_power_of_two() as usize;
        Self { slots: vec![empty; slots], lines: lines as f64, filled: 0.0 }
    }

    /// When a line that it holds arrived, or will.
    #[inline]
    pub fn find(&mut self, line: u64) -> Option<f64> {
        let place = self.place(line);
        let slot = &mut self.slots[place];
        let is_held = slot.line == line && self.filled - slot.filled < self.lines;
        is_held.then(|| {
            slot.filled = self.filled;
            slot.arrival
        })
    }

    /// Takes in a line. One that others share takes only a part of a line's `room`.
    #[inline]
    pub fn fill(&mut self, line: u64, arrival: f64, room: f64) {
        let place = self.place(line);
        self.filled += room;
        self.slots[place] = Slot { line, arrival, filled: self.filled };
    }

    #[inline]
    fn place(&self, line: u64) -> usize {
        (line.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - self.slots.len().ilog2())) as usize
    }
}

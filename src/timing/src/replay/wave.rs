//! A recorded wave on its way through the compute unit.

use std::collections::VecDeque;

use smallvec::SmallVec;

use inspect::recording::{Line, RecordedWave, Step};
use isa::{Counter, Register};

/// An operation in flight.
#[derive(Clone, Copy, Debug)]
pub struct Flight {
    pub done: u64,
    pub pc: u32,
}

#[derive(Default)]
pub struct Wave<'a> {
    /// What it has yet to do.
    pub steps: &'a [Step],
    pub lines: &'a [Line],
    pub simd: usize,
    /// Of its workgroup among those replayed. Lower ones are older.
    pub copy: u64,
    pub priority: u8,
    pub started: u64,
    /// When its next instruction became that.
    pub since: u64,
    /// How much work its SIMD had been given by then.
    pub simd_work: u64,
    /// Its last instruction, and how long that waited for room in a queue.
    pub queued: (u32, u64),
    /// The line of code that it has fetched.
    pub code_line: Option<u64>,
    /// When a scalar instruction, and a memory one, may follow its last VALU instruction.
    pub scalar_ready: u64,
    pub memory_ready: u64,
    /// When each register's value is ready, where hardware keeps track.
    pub registers: Vec<u64>,
    /// How many barriers it has arrived at, and whether that counts its next instruction.
    pub arrivals: u64,
    pub has_arrived: bool,
    /// Since when it has waited at a barrier that is not complete.
    pub parked: Option<u64>,
    pub matrix_cycles: u64,
    /// For each loop that it is in: the branch, and the time and the matrix cycles when it went back.
    pub loops: SmallVec<[(u32, u64, u64); 4]>,
    /// For each counter, in the order in which they complete.
    flights: [VecDeque<Flight>; Counter::ALL.len()],
}

impl<'a> Wave<'a> {
    pub fn new(record: &'a RecordedWave, tracks_registers: bool) -> Self {
        let registers = vec![0; if tracks_registers { Register::SLOTS } else { 0 }];
        Self { steps: &record.steps, lines: &record.lines, registers, ..Self::default() }
    }

    /// The operation whose completion leaves at most `most` in flight.
    #[inline]
    pub fn awaited(&self, counter: Counter, most: u8) -> Option<Flight> {
        let flights = &self.flights[counter as usize];
        flights.len().checked_sub(usize::from(most) + 1).map(|index| flights[index])
    }

    /// Adds an operation. One that keeps its order is not done before those ahead of it.
    pub fn launch(&mut self, now: u64, counter: Counter, mut flight: Flight, is_ordered: bool) {
        let flights = &mut self.flights[counter as usize];
        while flights.pop_front_if(|it| it.done <= now).is_some() {}
        if is_ordered && counter != Counter::Lds {
            flight.done = flight.done.max(flights.back().map_or(0, |it| it.done));
        }
        flights.insert(flights.partition_point(|it| it.done <= flight.done), flight);
    }

    /// When nothing is left in flight.
    pub fn drained(&self) -> u64 {
        self.flights.iter().filter_map(|it| Some(it.back()?.done)).max().unwrap_or(0)
    }

    /// When the last of these registers has its value.
    pub fn ready(&self, registers: &[Register]) -> u64 {
        let slots = registers.iter().filter_map(|it| self.registers.get(it.slots()));
        slots.flatten().copied().max().unwrap_or(0)
    }

    pub fn set_ready(&mut self, registers: &[Register], time: u64) {
        for register in registers {
            self.registers.get_mut(register.slots()).into_iter().for_each(|it| it.fill(time));
        }
    }
}

//! The address path and L1 of one compute unit, and its share of everything beyond.
//!
//! The other compute units are taken to do the same at the same time. So each level gives this one
//! an equal share of its bandwidth, and a line that six neighbours load costs it a sixth.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::cache::Cache;
use crate::cost::Transfer;
use crate::rules::Rules;
use inspect::recording::Line;

const SCALAR_CACHE_LINES: u64 = 256;
const CODE_CACHE_LINES: u64 = 512;
const CODE_LINE_BYTES: u64 = 128;
/// What L1 takes from L2 in a cycle, at most.
pub const L1_FILL_BYTES: f64 = 64.0;

/// What one compute unit gets. Rates are bytes a cycle, and latencies are cycles.
#[derive(Clone, Debug)]
pub struct Share {
    pub line_bytes: u64,
    pub l1_lines: u64,
    pub l1_misses: usize,
    pub l2_lines: u64,
    pub l1_latency: f64,
    pub l2_latency: f64,
    pub l2_rate: f64,
    pub atomic_rate: f64,
    pub last_rate: f64,
    pub memory_rate: f64,
    /// Of a line of code that this unit has not run yet.
    pub fetch_latency: f64,
    pub regions: FxHashMap<u16, Traffic>,
    /// For scratch.
    pub other: Traffic,
}

/// What becomes of a region's lines that this unit has not had before.
#[derive(Clone, Copy, Debug)]
pub struct Traffic {
    /// How much of each it must bring into L2, and out of memory.
    pub into_l2: f64,
    pub from_memory: f64,
    pub latency: f64,
    /// Whether every workgroup has the same lines.
    pub is_common: bool,
}

/// Something that serves one request after another.
#[derive(Clone, Copy, Debug, Default)]
pub struct Server {
    free: f64,
    pub busy: f64,
}

impl Server {
    /// When it has finished a request.
    #[inline]
    fn serve(&mut self, from: f64, cycles: f64) -> f64 {
        self.busy += cycles;
        self.free = self.free.max(from) + cycles;
        self.free
    }
}

pub struct Memory<'a> {
    share: &'a Share,
    rules: &'a Rules,
    l1: Cache,
    l2: Cache,
    scalar: Cache,
    code: Cache,
    /// When each instruction that is queued leaves the address path.
    queue: VecDeque<f64>,
    /// When each line that L1 waits for arrives.
    misses: VecDeque<f64>,
    /// Loads return in order, whichever waves they belong to.
    last_load: f64,
    pub path: Server,
    pub to_l2: Server,
    pub to_last: Server,
    pub to_memory: Server,
}

/// One wave's access.
pub struct Request<'a> {
    pub lines: &'a [Line],
    pub bytes: u64,
    /// Sets a replayed copy of a workgroup apart from the others.
    pub copy: u64,
}

impl<'a> Memory<'a> {
    pub fn new(share: &'a Share, rules: &'a Rules) -> Self {
        Self {
            share,
            rules,
            l1: Cache::new(share.l1_lines),
            l2: Cache::new(share.l2_lines),
            scalar: Cache::new(SCALAR_CACHE_LINES),
            code: Cache::new(CODE_CACHE_LINES),
            queue: VecDeque::new(),
            misses: VecDeque::new(),
            last_load: 0.0,
            path: Server::default(),
            to_l2: Server::default(),
            to_last: Server::default(),
            to_memory: Server::default(),
        }
    }

    /// When the address path has room for another instruction.
    pub fn has_room(&self) -> u64 {
        let oldest = self.queue.front().filter(|_| self.queue.len() >= self.rules.memory_queue);
        oldest.map_or(0, |&time| time as u64)
    }

    /// Gives when an access holds the address path, and when it is done.
    pub fn access(&mut self, now: u64, transfer: Transfer, request: &Request) -> ([u64; 2], u64) {
        let Share { l1_latency, l2_latency, line_bytes, .. } = *self.share;
        let start = self.path.free.max(now as f64);
        let lines = request.lines.len() as u64;
        let cycles = (request.bytes / self.rules.path_bytes).max(lines).max(self.rules.turn) as f64;
        let mut time = start;
        let mut arrived: f64 = 0.0;
        for &line in request.lines {
            let (line, traffic) = self.locate(line, request.copy);
            let arrival = match transfer {
                Transfer::Load if let Some(arrival) = self.l1.find(line) => arrival,
                Transfer::Load | Transfer::Coherent => {
                    if self.misses.len() >= self.share.l1_misses {
                        time = time.max(self.misses.pop_front().unwrap_or_default());
                    }
                    let arrival = self.load(time, line, line_bytes as f64, traffic) - l1_latency;
                    self.misses.push_back(arrival);
                    self.l1.fill(line, arrival, 1.0);
                    arrival
                }
                Transfer::Store | Transfer::Atomic => {
                    let bytes = (request.bytes / lines).min(line_bytes) as f64;
                    let taken = self.store(time, line, bytes, transfer, traffic);
                    // What lies beyond holds back the path once its buffers are full.
                    time = time.max(taken - traffic.latency);
                    let latency =
                        if transfer == Transfer::Store { l2_latency } else { traffic.latency };
                    taken + latency - l1_latency
                }
            };
            arrived = arrived.max(arrival);
        }
        let left = self.path.serve(time, cycles);
        if self.queue.len() >= self.rules.memory_queue {
            self.queue.pop_front();
        }
        self.queue.push_back(left);
        // The measured latency includes the least time in the path, and the wait's own turn.
        let mut done =
            arrived.max(left - self.rules.turn as f64) + l1_latency - self.rules.turn as f64;
        if matches!(transfer, Transfer::Load | Transfer::Coherent) {
            done = done.max(self.last_load);
            self.last_load = done;
        }
        ([start as u64, left as u64], done as u64)
    }

    /// When a scalar access is done.
    pub fn scalar(&mut self, now: u64, request: &Request) -> u64 {
        let mut arrived = now as f64;
        for &line in request.lines {
            let (line, traffic) = self.locate(line, request.copy);
            let arrival = self.scalar.find(line).unwrap_or(now as f64 + traffic.latency);
            self.scalar.fill(line, arrival, f64::from(arrival > now as f64));
            arrived = arrived.max(arrival);
        }
        arrived as u64 + self.rules.scalar_latency
    }

    /// Which line of code holds an address.
    pub fn code_line(address: u64) -> u64 {
        address / CODE_LINE_BYTES
    }

    /// When a line of code is at hand.
    pub fn fetch(&mut self, now: u64, line: u64) -> u64 {
        let mut fetch = |line| {
            self.code.find(line).unwrap_or_else(|| {
                let arrival = now as f64 + self.share.fetch_latency;
                self.code.fill(line, arrival, 1.0);
                arrival
            })
        };
        (1..=self.rules.fetch_ahead).for_each(|ahead| _ = fetch(line + ahead));
        fetch(line) as u64
    }

    #[inline]
    fn locate(&self, line: Line, copy: u64) -> (u64, &'a Traffic) {
        let traffic = self.share.regions.get(&line.region()).unwrap_or(&self.share.other);
        (if traffic.is_common { line.0 } else { line.0 ^ copy.reverse_bits() }, traffic)
    }

    /// When a line that L1 lacks reaches the wave.
    fn load(&mut self, now: f64, line: u64, bytes: f64, traffic: &Traffic) -> f64 {
        let served = self.to_l2.serve(now, bytes / self.share.l2_rate);
        if let Some(arrival) = self.l2.find(line) {
            return arrival.max(served + self.share.l2_latency);
        }
        let arrival = self.beyond_l2(served, bytes, traffic) + traffic.latency;
        self.l2.fill(line, arrival, traffic.into_l2);
        arrival
    }

    /// When L2 has taken some bytes of a line. It joins them up, and passes each on once.
    fn store(&mut self, now: f64, line: u64, bytes: f64, kind: Transfer, traffic: &Traffic) -> f64 {
        let rate =
            if kind == Transfer::Atomic { self.share.atomic_rate } else { self.share.l2_rate };
        let served = self.to_l2.serve(now, bytes.max(L1_FILL_BYTES) / rate);
        if self.l2.find(line).is_some() {
            return served;
        }
        self.l2.fill(line, served, 1.0);
        self.beyond_l2(served, self.share.line_bytes as f64, traffic)
    }

    fn beyond_l2(&mut self, now: f64, bytes: f64, traffic: &Traffic) -> f64 {
        let crossed = self.to_last.serve(now, bytes * traffic.into_l2 / self.share.last_rate);
        self.to_memory.serve(crossed, bytes * traffic.from_memory / self.share.memory_rate)
    }
}

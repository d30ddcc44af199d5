//! LDS: two ports, each shared by two SIMDs, in front of one array of banks.

use std::collections::VecDeque;

use crate::rules::Rules;

#[derive(Default)]
pub struct Lds {
    /// For each port, when each queued instruction leaves it.
    queues: [VecDeque<u64>; 2],
    banks_free: u64,
    pub port_cycles: u64,
    pub bank_cycles: u64,
}

impl Lds {
    /// When a SIMD's port has room for another instruction.
    pub fn has_room(&self, simd: usize, rules: &Rules) -> u64 {
        let queue = &self.queues[simd / 2];
        queue.front().filter(|_| queue.len() >= rules.lds_queue).copied().unwrap_or(0)
    }

    /// Gives when an instruction starts and ends, if it needs the port and the banks for so long.
    pub fn access(
        &mut self,
        now: u64,
        simd: usize,
        [port, banks]: [u64; 2],
        rules: &Rules,
    ) -> [u64; 2] {
        let queue = &mut self.queues[simd / 2];
        let start = queue.back().map_or(now, |&free| free.max(now));
        // The banks serve both ports in the order of issue, so a busy port leaves them to the other.
        self.banks_free = self.banks_free.max(now) + banks;
        let end = self.banks_free.max(start + port.max(banks));
        if queue.len() >= rules.lds_queue {
            queue.pop_front();
        }
        queue.push_back(end);
        self.port_cycles += port;
        self.bank_cycles += banks;
        [start, end]
    }
}

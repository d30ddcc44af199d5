//! What one compute unit gets of the memory system, and what its neighbours save it.

use std::collections::BTreeMap;

use super::Model;
use super::replay::memory::{L1_FILL_BYTES, Share, Traffic};
use inspect::recording::{Recording, Reuse};
use isa::Processor;

impl Model {
    /// What one unit gets of the memory system.
    pub(crate) fn share(&self, mhz: f64) -> Share {
        let gpu = &self.gpu;
        let active = self.active_units();
        let dies = f64::from(gpu.dies).min(active);
        let per_die = active / dies;
        let per_cycle = |per_second: f64| per_second / (mhz * 1e6) / active;
        let line_bytes = self.program.object.target.processor.cache_line_bytes();
        // Beyond L2, time does not follow the shader clock.
        let loaded = gpu.loaded_latency * active / self.units();
        let beyond = |latency: f64| (latency + loaded - gpu.l2_latency) * mhz / gpu.peak_mhz;
        let [to_last, to_memory] = [gpu.last_latency, gpu.memory_latency].map(beyond);
        let rounds = (self.groups_per_unit() as f64 / self.resident as f64).max(1.0);
        let all_bytes: u64 = self.recording.regions.values().map(|it| it.bytes).sum();
        let traffic = |(&region, reuse): (&u16, &Reuse)| {
            let bytes = reuse.bytes as f64;
            let wanted = self.touched.get(&region).copied().unwrap_or(0.0) * self.workgroups as f64;
            // A region that stays in a cache comes into it only once.
            let once = |copies: f64, fits: bool| if fits { copies * bytes / wanted } else { 1.0 };
            let shared = 1.0 / reuse.sharers;
            let into_l2 = shared.min(once(dies, reuse.bytes <= gpu.l2_bytes / 2));
            let fits_last = reuse.bytes <= gpu.last_bytes / 2 || all_bytes <= gpu.last_bytes;
            let from_memory = into_l2.min(once(1.0, fits_last));
            // Neighbours keep abreast, so all of them wait for a line that one has to bring.
            let new_to_l2 = into_l2 / shared;
            let new_to_chip = (from_memory / shared * dies).min(new_to_l2);
            let new_to_chip = if rounds > 1.0 { new_to_chip } else { new_to_l2 };
            let latency =
                gpu.l2_latency + new_to_l2 * to_last + new_to_chip * (to_memory - to_last);
            (region, Traffic { into_l2, from_memory, latency, is_common: reuse.is_common })
        };
        let compute_units = f64::from(self.rules.compute_units);
        Share {
            line_bytes,
            l1_lines: gpu.l1_bytes * u64::from(self.rules.compute_units) / line_bytes,
            l1_misses: gpu.l1_misses * self.rules.compute_units as usize,
            l2_lines: (gpu.l2_bytes as f64 / per_die) as u64 / line_bytes,
            l1_latency: gpu.l1_latency,
            l2_latency: gpu.l2_latency,
            l2_rate: (gpu.l2_bytes_per_cycle / per_die).min(L1_FILL_BYTES * compute_units),
            atomic_rate: (gpu.atomic_bytes_per_cycle / per_die).min(L1_FILL_BYTES),
            last_rate: per_cycle(gpu.last_bytes_per_second) * dies / f64::from(gpu.dies),
            memory_rate: per_cycle(gpu.memory_bytes_per_second),
            fetch_latency: gpu.l2_latency,
            regions: self.recording.regions.iter().map(traffic).collect(),
            other: Traffic {
                into_l2: 1.0,
                from_memory: 0.0,
                latency: gpu.l2_latency + to_last,
                is_common: false,
            },
        }
    }
}

/// For each region, the bytes of the different lines that a workgroup reaches.
pub fn touched_bytes(recording: &Recording, processor: &Processor) -> BTreeMap<u16, f64> {
    let mut touched = BTreeMap::new();
    let each = processor.cache_line_bytes() as f64 / recording.workgroups.len() as f64;
    for waves in &recording.workgroups {
        let mut lines: Vec<_> = waves.iter().flat_map(|wave| &wave.lines).copied().collect();
        lines.sort_unstable();
        lines.dedup();
        lines.iter().for_each(|line| *touched.entry(line.region()).or_default() += each);
    }
    touched
}

//! The registers and memory that a kernel uses, against what it is given.

use serde::Serialize;

use super::Cfg;
use super::liveness::{Live, Pressure, entry_registers};
use super::occupancy::{Demand, Limiter};
use super::registers::{RegisterSet, whole};
use code_object::{Kernel, Program};
use diagnostic::counted;
use isa::{Feature, File, Register, Target};

/// A kernel's resources. Counts of used registers are made as in a compiler's metadata.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Resources {
    /// One past the highest VGPR that the code names, with the AGPRs where they share a file.
    pub vgprs: u32,
    /// One past the highest AGPR that the code names.
    pub agprs: u32,
    /// One past the highest SGPR, and those set aside for VCC, flat scratch and the XNACK mask.
    pub sgprs: u32,
    /// Bytes for each workgroup: the fixed ones, and the dynamic ones once [`Self::launched`].
    pub lds: u32,
    /// Fixed bytes for each work-item.
    pub scratch: u32,
    /// Waves per SIMD, which follow from what is allocated and not from what is used.
    pub occupancy: u32,
    /// What allows no more waves. It is empty at the processor's maximum.
    pub limited_by: Vec<Limiter>,
    /// What the descriptor asks for.
    pub allocated_vgprs: u32,
    /// What the descriptor asks for. From gfx10 on, every wave has them all.
    pub allocated_sgprs: Option<u32>,
    /// The most registers that hold a value at one time.
    pub peak_live: Live,
    /// Every register that the code names, or that holds something at entry.
    #[serde(skip)]
    pub named: RegisterSet,
    #[serde(skip)]
    pub demand: Demand,
    /// One past the highest VGPR, whatever the AGPRs. This is the count that people are shown.
    #[serde(skip)]
    pub plain_vgprs: u32,
    #[serde(skip)]
    accum_offset: Option<u32>,
}

impl Resources {
    /// Counts the registers in the reachable code, and reads the rest from the descriptor.
    pub fn of(program: &Program, kernel: &Kernel, cfg: &Cfg, pressure: &Pressure) -> Self {
        let mut named = entry_registers(kernel);
        for index in cfg.instructions() {
            let instruction = &program.code[index].instruction;
            instruction.reads.iter().chain(&instruction.writes).for_each(|&it| named.insert(it));
        }
        let next_free = |file| named.runs(whole(file)).last().map_or(0, |it| u32::from(it.end()));
        let vgprs = next_free(File::Vgpr);
        let agprs = next_free(File::Agpr);
        let shared = kernel.descriptor.processor().has(Feature::UnifiedVgprs) && agprs > 0;
        let demand = demand(kernel, agprs > 0);
        let occupancy = demand.occupancy();
        Self {
            vgprs: if shared { vgprs.next_multiple_of(4) + agprs } else { vgprs.max(agprs) },
            agprs,
            sgprs: next_free(File::Scalar) + reserved_sgprs(program.object.target, &named),
            lds: kernel.lds_bytes(),
            scratch: kernel.scratch_bytes(),
            occupancy: occupancy.waves,
            limited_by: occupancy.limits.iter().map(|limit| limit.0).collect(),
            allocated_vgprs: kernel.descriptor.vgprs(),
            allocated_sgprs: kernel.descriptor.sgprs(),
            peak_live: pressure.peak(),
            named,
            demand,
            plain_vgprs: vgprs,
            accum_offset: kernel.descriptor.accum_offset(),
        }
    }

    /// The same kernel with one launch's workgroup and dynamic LDS.
    pub fn launched(&self, workgroup: [u32; 3], lds_bytes: u32) -> Self {
        let demand = self.demand.launched(workgroup, lds_bytes);
        let occupancy = demand.occupancy();
        Self {
            lds: demand.lds_bytes,
            occupancy: occupancy.waves,
            limited_by: occupancy.limits.iter().map(|limit| limit.0).collect(),
            demand,
            ..self.clone()
        }
    }

    /// The registers that the code uses, each counted once: "72 VGPRs", "64 AGPRs", "13 SGPRs".
    pub fn registers(&self) -> Vec<String> {
        let agprs = (self.agprs > 0).then(|| counted(self.agprs, "AGPR"));
        let vgprs = counted(self.plain_vgprs, "VGPR");
        [vgprs].into_iter().chain(agprs).chain([counted(self.sgprs, "SGPR")]).collect()
    }

    /// For each resource: what is allocated, what is used and the most that is live, where known.
    pub fn table(&self) -> Vec<(&'static str, [Option<u32>; 3])> {
        let Live { vgprs, agprs, sgprs } = self.peak_live;
        let row =
            |name, allocated, used, live: u16| (name, [allocated, Some(used), Some(live.into())]);
        let mut rows = match (self.agprs, self.accum_offset) {
            (0, _) => vec![row("VGPRs", Some(self.allocated_vgprs), self.plain_vgprs, vgprs)],
            (_, offset) => {
                let rest = self.allocated_vgprs.saturating_sub(offset.unwrap_or(0));
                vec![
                    row("VGPRs", offset.or(Some(rest)), self.plain_vgprs, vgprs),
                    row("AGPRs", Some(rest), self.agprs, agprs),
                ]
            }
        };
        rows.push(row("SGPRs", self.allocated_sgprs, self.sgprs, sgprs));
        let memories = [("LDS bytes", self.lds), ("scratch bytes", self.scratch)];
        rows.extend(memories.map(|(name, bytes)| (name, [Some(bytes), None, None])));
        rows
    }

    /// A remark, if declaring no more registers than the code names would gain waves.
    pub fn slack(&self) -> Option<String> {
        let sgprs = self.sgprs.min(self.demand.sgprs);
        let waves = Demand { vgprs: self.vgprs, sgprs, ..self.demand.clone() }.occupancy().waves;
        let remark =
            || format!("declaring only the registers that are used would give {waves} waves");
        (waves > self.occupancy).then(remark)
    }
}

/// On gfx9 these lie at the top of the allocation in a fixed order, so each brings the ones above.
fn reserved_sgprs(target: Target, named: &RegisterSet) -> u32 {
    let processor = target.processor;
    let are_allocated = processor.has(Feature::AllocatedSgprs);
    if are_allocated
        && (processor.has(Feature::ArchitectedScratch) || named.intersects(Register::FLAT_SCRATCH))
    {
        6
    } else if are_allocated && target.xnack != Some(false) {
        4
    } else {
        2 * u32::from(named.intersects(Register::VCC))
    }
}

fn demand(kernel: &Kernel, has_agprs: bool) -> Demand {
    let descriptor = &kernel.descriptor;
    let metadata = kernel.metadata.as_ref();
    // The descriptor rounds up to 8, across the step at 100. The metadata may say where it was.
    let rounded = descriptor.sgprs().unwrap_or(0);
    let exact = metadata.map(|it| it.sgpr_count).filter(|it| it.div_ceil(8) == rounded / 8);
    let required = metadata.and_then(|it| it.required_workgroup);
    let required = required.map(|size| size.into_iter().fold(1, u32::saturating_mul));
    let largest = metadata.map(|it| it.max_flat_workgroup_size).filter(|&size| size > 0);
    Demand {
        processor: descriptor.processor(),
        wave_size: kernel.wave_size(),
        wgp_mode: descriptor.wgp_mode(),
        vgprs: descriptor.vgprs(),
        has_agprs,
        sgprs: exact.unwrap_or(rounded),
        lds_bytes: kernel.lds_bytes(),
        workgroup: required.map_or(1..=largest.unwrap_or(u32::MAX), |size| size..=size),
    }
}

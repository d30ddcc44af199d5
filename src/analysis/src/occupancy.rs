//! How many waves of a kernel one SIMD can hold, what limits that, and what would raise it.
//!
//! The figure is the one that LLVM prints for the same resources.

use std::fmt;
use std::ops::RangeInclusive;

use serde::Serialize;

use isa::{Feature, Processor};

/// What a kernel asks of the machine.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Demand {
    pub processor: &'static Processor,
    pub wave_size: u32,
    /// Whether a workgroup has a pair of CUs to spread over, which only RDNA offers.
    pub wgp_mode: bool,
    /// With the AGPRs, where they share a file.
    pub vgprs: u32,
    pub has_agprs: bool,
    /// With those set aside for VCC, flat scratch and the XNACK mask.
    pub sgprs: u32,
    pub lds_bytes: u32,
    /// The sizes that it may be launched with.
    pub workgroup: RangeInclusive<u32>,
}

/// Something that runs out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Limiter {
    Vgprs,
    Sgprs,
    Lds,
    /// Whole workgroups of this size do not fill the wave slots, or there are too few barriers.
    Workgroup,
}

/// The waves that fit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Occupancy {
    pub waves: u32,
    /// The most that the processor holds of any kernel.
    pub most: u32,
    /// Each thing that allows no more, with the amount that would allow one more wave. There is no
    /// such amount for the workgroup's size.
    pub limits: Vec<(Limiter, Option<u32>)>,
}

/// On gfx9, the most SGPRs that allow 10, 9 and 8 waves.
const SGPR_STEPS: [(u32, u32); 3] = [(10, 80), (9, 88), (8, 100)];

const LARGEST_WORKGROUP: u32 = 1024;

impl Demand {
    /// Works out the waves per SIMD.
    pub fn occupancy(&self) -> Occupancy {
        let most = self.processor.max_waves_per_simd;
        let allowed = [
            (Limiter::Vgprs, self.waves_by_vgprs(self.vgprs)),
            (Limiter::Sgprs, self.waves_by_sgprs(self.sgprs)),
            (Limiter::Lds, self.waves_by_workgroups(self.lds_bytes)),
            (Limiter::Workgroup, self.waves_by_workgroups(0)),
        ];
        let waves = allowed.iter().fold(most, |least, limit| least.min(limit.1));
        let binding = allowed.into_iter().filter(|limit| limit.1 == waves && waves < most);
        let limits = binding.map(|(limiter, _)| (limiter, self.most_for(limiter, waves + 1)));
        let limits = limits.filter(|limit| limit.1.is_some() || limit.0 == Limiter::Workgroup);
        Occupancy { waves, most, limits: limits.collect() }
    }

    /// The same kernel with one launch's workgroup and dynamic LDS.
    pub fn launched(&self, workgroup: [u32; 3], lds_bytes: u32) -> Self {
        let size = workgroup.into_iter().fold(1, u32::saturating_mul);
        let lds_bytes = self.lds_bytes.saturating_add(lds_bytes);
        Self { workgroup: size..=size, lds_bytes, ..self.clone() }
    }

    /// A sentence for each limit, with how much must go to gain a wave. All of them must be met.
    pub fn advice(&self) -> Vec<String> {
        let sentence = |(limiter, most): (Limiter, Option<u32>)| {
            let now = self.amount(limiter);
            let unit = if limiter == Limiter::Lds { " bytes" } else { "" };
            let is_shared = self.has_agprs && self.processor.has(Feature::UnifiedVgprs);
            let also =
                if limiter == Limiter::Vgprs && is_shared { " and AGPRs together" } else { "" };
            match most {
                Some(most) => format!(
                    "limited by {limiter}{also}: {} of {now}{unit} must go to gain a wave",
                    now - most
                ),
                None => format!("limited by {limiter}: groups of {now} do not fill the wave slots"),
            }
        };
        self.occupancy().limits.into_iter().map(sentence).collect()
    }

    /// How much of something the kernel takes now.
    fn amount(&self, limiter: Limiter) -> u32 {
        match limiter {
            Limiter::Vgprs => self.vgprs,
            Limiter::Sgprs => self.sgprs,
            Limiter::Lds => self.lds_bytes,
            Limiter::Workgroup => *self.workgroup.end(),
        }
    }

    /// The most of something that allows this many waves, if any amount does.
    fn most_for(&self, limiter: Limiter, waves: u32) -> Option<u32> {
        let allows = |amount| match limiter {
            Limiter::Vgprs => self.waves_by_vgprs(amount) >= waves,
            Limiter::Sgprs => self.waves_by_sgprs(amount) >= waves,
            Limiter::Lds => self.waves_by_workgroups(amount) >= waves,
            Limiter::Workgroup => false,
        };
        let mut enough = 0;
        let mut too_much = self.amount(limiter);
        while too_much - enough > 1 {
            let middle = enough.midpoint(too_much);
            *(if allows(middle) { &mut enough } else { &mut too_much }) = middle;
        }
        // LLVM counts LDS by the byte, and hardware hands it out in blocks.
        let granule = if limiter == Limiter::Lds { self.processor.lds_granule_bytes } else { 1 };
        allows(enough).then_some(enough - enough % granule)
    }

    fn waves_by_vgprs(&self, vgprs: u32) -> u32 {
        let width = (self.wave_size / self.processor.default_wave_size()).max(1);
        let granules = vgprs.div_ceil(self.processor.vgpr_granule / width).max(1);
        (self.processor.vgpr_file / self.processor.vgpr_granule / granules).max(1)
    }

    fn waves_by_sgprs(&self, sgprs: u32) -> u32 {
        if !self.processor.has(Feature::AllocatedSgprs) {
            return u32::MAX;
        }
        SGPR_STEPS.into_iter().find(|step| sgprs <= step.1).map_or(7, |step| step.0)
    }

    /// How many workgroups of the largest size four SIMDs hold together.
    pub fn workgroups(&self) -> u32 {
        let waves = self.waves_in(self.workgroup.end());
        let per_simd = self.waves_by_vgprs(self.vgprs).min(self.waves_by_sgprs(self.sgprs));
        let lds_bytes = self.lds_bytes.next_multiple_of(self.processor.lds_granule_bytes);
        let groups = self.groups_of(waves, lds_bytes).min(self.simds() * per_simd / waves);
        groups.max(1) * 4 / self.simds()
    }

    /// The SIMDs that one workgroup spreads over.
    fn simds(&self) -> u32 {
        if self.processor.has(Feature::WgpMode) && !self.wgp_mode { 2 } else { 4 }
    }

    fn waves_in(&self, size: &u32) -> u32 {
        size.clamp(&1, &LARGEST_WORKGROUP).div_ceil(self.wave_size)
    }

    /// How many workgroups of so many waves those SIMDs have slots, barriers and LDS for.
    fn groups_of(&self, waves: u32, lds_bytes: u32) -> u32 {
        let processor = self.processor;
        let barriers = if processor.has(Feature::WgpMode) && self.wgp_mode { 32 } else { 16 };
        let slots = self.simds() * processor.max_waves_per_simd;
        let by_lds = processor.lds_pool_bytes / 4 * self.simds() / lds_bytes.max(1);
        // A workgroup of one wave needs no barrier.
        by_lds.min(if waves == 1 { slots } else { barriers.min(slots / waves) })
    }

    fn waves_by_workgroups(&self, lds_bytes: u32) -> u32 {
        let simds = self.simds();
        let slots = simds * self.processor.max_waves_per_simd;
        let groups_of = |waves| self.groups_of(waves, lds_bytes);
        // LLVM weighs only the two ends of the range. If the small end holds more waves, its
        // groups may grow for as long as the same number of them fits.
        let [fewest, most] =
            [self.workgroup.start(), self.workgroup.end()].map(|it| self.waves_in(it));
        let small_groups = groups_of(fewest);
        let resident = match most * groups_of(most) {
            resident if resident >= fewest * small_groups => resident,
            _ => small_groups * most.min(slots / small_groups),
        };
        resident.div_ceil(simds).max(1)
    }
}

impl fmt::Display for Limiter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Vgprs => "VGPRs",
            Self::Sgprs => "SGPRs",
            Self::Lds => "LDS",
            Self::Workgroup => "workgroup size",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use isa::Target;

    fn check(target: &str, [vgprs, sgprs, lds_bytes, size]: [u32; 4], expected: &str) {
        let processor = target.parse::<Target>().unwrap().processor;
        let wave_size = processor.default_wave_size();
        let workgroup = size..=size;
        let demand = Demand {
            processor,
            wave_size,
            wgp_mode: true,
            vgprs,
            has_agprs: false,
            sgprs,
            lds_bytes,
            workgroup,
        };
        let Occupancy { waves, most, limits } = demand.occupancy();
        assert_eq!(format!("{waves}/{most} {limits:?}"), expected);
    }

    #[test]
    fn the_limiter_comes_with_the_amount_that_gains_a_wave() {
        check("gfx942", [64, 100, 0, 256], "8/8 []");
        check("gfx942", [136, 16, 0, 256], "3/8 [(Vgprs, Some(128))]");
        check("gfx900", [24, 90, 0, 256], "8/10 [(Sgprs, Some(88))]");
        check("gfx942", [256, 16, 32768, 256], "2/8 [(Vgprs, Some(168)), (Lds, Some(21504))]");
        check("gfx900", [8, 16, 0, 1024], "8/10 [(Workgroup, None)]");
        check("gfx1100", [104, 106, 0, 256], "12/16 [(Vgprs, Some(96))]");
    }
}

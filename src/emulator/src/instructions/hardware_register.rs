//! The hardware registers behind `s_getreg` and `s_setreg`.
//!
//! Those that only serve trap handlers and debuggers read as zero and ignore writes.

use crate::state::{PRIVATE_APERTURE, SHARED_APERTURE, Slot, Wave, low_bits};
use isa::{Feature, Processor};

/// Some bits of a hardware register.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    register: HardwareRegister,
    shift: u32,
    mask: u32,
}

#[derive(Clone, Copy, Debug)]
enum HardwareRegister {
    Mode,
    Status,
    /// The wave's slot and SIMD. A workgroup's waves are dealt round four SIMDs.
    WaveId {
        simd_shift: u32,
    },
    LdsAllocation,
    FlatScratch(Slot),
    Cluster,
    Cycles {
        shift: u32,
    },
    Fixed(u32),
}

impl Field {
    /// The field that the immediate of `s_getreg` or `s_setreg` names.
    pub fn decode(processor: &Processor, simm16: u16) -> Self {
        use HardwareRegister as R;
        // The immediate holds the register's id, the field's first bit, and its width less one.
        let register = match simm16 & 0x3f {
            1 => R::Mode,
            2 => R::Status,
            4 if !processor.has(Feature::HwId1) => R::WaveId { simd_shift: 4 },
            6 => R::LdsAllocation,
            15 if processor.has(Feature::MemoryBasesRegister) => {
                R::Fixed((SHARED_APERTURE >> 32 | PRIVATE_APERTURE >> 48) as u32)
            }
            id @ (20 | 21) if processor.has(Feature::HwId1) => {
                R::FlatScratch(Slot::FLAT_SCRATCH.plus(id as u8 - 20))
            }
            23 if processor.has(Feature::HwId1) => R::WaveId { simd_shift: 8 },
            28 if processor.has(Feature::Clusters) => R::Cluster,
            29 if processor.has(Feature::CyclesRegister) => R::Cycles { shift: 0 },
            30 if processor.has(Feature::WideCyclesRegister) => R::Cycles { shift: 32 },
            _ => R::Fixed(0),
        };
        let shift = u32::from(simm16 >> 6 & 31);
        let width = u32::from(simm16 >> 11) + 1;
        Self { register, shift, mask: (low_bits(width) << shift) as u32 }
    }

    pub fn read(self, wave: &Wave) -> u32 {
        let whole = match self.register {
            HardwareRegister::Mode => wave.mode.0,
            HardwareRegister::Status => {
                let execz = u32::from(wave.exec() == 0);
                let vccz = u32::from(wave.vcc() == 0);
                // Bit 16 says that the wave is valid.
                u32::from(wave.scc()) | execz << 9 | vccz << 10 | 1 << 16
            }
            HardwareRegister::WaveId { simd_shift } => {
                (wave.index / 4) | (wave.index % 4) << simd_shift
            }
            // The size is in units of 256 bytes, from bit 12 on.
            HardwareRegister::LdsAllocation => (wave.lds_bytes / 256) << 12,
            HardwareRegister::FlatScratch(slot) => wave.sgpr(slot),
            HardwareRegister::Cluster => wave.sgpr(Slot::CLUSTER),
            HardwareRegister::Cycles { shift } => (wave.steps >> shift) as u32,
            HardwareRegister::Fixed(value) => value,
        };
        (whole & self.mask) >> self.shift
    }

    pub fn write(self, wave: &mut Wave, value: u32) {
        let value = value << self.shift & self.mask;
        match self.register {
            HardwareRegister::Mode => wave.mode.set(self.mask, value),
            HardwareRegister::FlatScratch(slot) => {
                wave.set_sgpr(slot, wave.sgpr(slot) & !self.mask | value)
            }
            _ => {}
        }
    }
}

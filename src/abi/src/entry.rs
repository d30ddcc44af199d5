//! Which register holds what when a wave starts.
//!
//! The rules are those of "Initial Kernel Execution State" in LLVM's `AMDGPUUsage`. Every
//! register that is not listed is undefined.

use std::fmt;
use std::ops::Range;

use code_object::{Descriptor, Kernel, UserSgpr};
use isa::{Feature, Register};

/// The names of dimensions 0, 1 and 2.
pub const AXES: [&str; 3] = ["x", "y", "z"];

/// The registers that hold something when a wave starts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct EntryState {
    /// SGPRs in order, then TTMPs, then VGPRs.
    pub registers: Vec<EntryRegister>,
    /// How many user SGPRs the descriptor asks for. It may be more than the dispatcher fills.
    pub user_sgprs_wanted: u32,
}

/// One value, and where it arrives.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EntryRegister {
    pub place: Place,
    pub value: EntryValue,
}

/// Whole SGPRs, or some bits of one other register.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Place {
    Sgprs(Range<u32>),
    Ttmp { index: u32, bits: Range<u32> },
    Vgpr { index: u32, bits: Range<u32> },
}

/// Something that the dispatcher puts in a register. Dimensions count from 0 for x.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum EntryValue {
    User(UserSgpr),
    /// A raw copy of the kernarg segment from this byte on, which only preloading firmware makes.
    Preloaded {
        offset_bytes: u32,
    },
    WorkgroupId(usize),
    /// Bit 31 is set in a workgroup's first wave, and bits 5:0 count its waves.
    WorkgroupInfo,
    ScratchWaveOffset,
    /// The wave's index in its workgroup.
    WaveIndex,
    /// The workgroup's place in its cluster, and the cluster's size.
    ClusterPlace,
    WorkitemId(usize),
}

impl EntryState {
    /// The entry state of a kernel.
    pub fn of(kernel: &Kernel) -> Self {
        Self::from_descriptor(&kernel.descriptor)
    }

    /// The entry state that a descriptor asks for.
    pub fn from_descriptor(descriptor: &Descriptor) -> Self {
        let mut state = Self::default();
        state.add_user_sgprs(descriptor);
        state.add_system_registers(descriptor);
        let packed = descriptor.processor().has(Feature::PackedWorkitemIds);
        for axis in 0..descriptor.workitem_id_dimensions() {
            let (index, bits) = if packed { (0, 10 * axis..10 * axis + 10) } else { (axis, 0..32) };
            state.add(Place::Vgpr { index, bits }, EntryValue::WorkitemId(axis as usize));
        }
        state
    }

    fn add(&mut self, place: Place, value: EntryValue) {
        self.registers.push(EntryRegister { place, value });
    }

    fn add_user_sgprs(&mut self, descriptor: &Descriptor) {
        let enabled = UserSgpr::ALL.into_iter().filter(|&value| descriptor.enables(value));
        let preloaded = EntryValue::Preloaded { offset_bytes: descriptor.preload_offset() * 4 };
        let limit = descriptor.processor().max_user_sgprs().min(descriptor.user_sgpr_count());
        for (value, dwords) in enabled
            .map(|value| (EntryValue::User(value), value.dwords()))
            .chain([(preloaded, descriptor.preload_length())])
        {
            let first = self.user_sgprs_wanted;
            self.user_sgprs_wanted += dwords;
            let filled = first..self.user_sgprs_wanted.min(limit);
            if !filled.is_empty() {
                self.add(Place::Sgprs(filled), value);
            }
        }
    }

    fn add_system_registers(&mut self, descriptor: &Descriptor) {
        let processor = descriptor.processor();
        let in_ttmps = processor.has(Feature::WorkgroupIdsInTtmps);
        let [x, y, z] = descriptor.workgroup_ids();
        let wave_offset =
            descriptor.scratch_enabled() && !processor.has(Feature::ArchitectedScratch);
        let system = [
            (x, EntryValue::WorkgroupId(0)),
            (y, EntryValue::WorkgroupId(1)),
            (z, EntryValue::WorkgroupId(2)),
            (descriptor.workgroup_info(), EntryValue::WorkgroupInfo),
            (wave_offset, EntryValue::ScratchWaveOffset),
        ];
        let enabled = system.into_iter().filter_map(|(on, value)| on.then_some(value));
        // The count field decides, not the sum of the user SGPRs: clang pads it on gfx1100.
        for (sgpr, value) in (descriptor.user_sgpr_count()..).zip(enabled) {
            // No manual says that ids which arrive in TTMPs reach SGPRs as well.
            if !(in_ttmps && matches!(value, EntryValue::WorkgroupId(_))) {
                self.add(Place::Sgprs(sgpr..sgpr + 1), value);
            }
        }
        if in_ttmps {
            for (enabled, index, bits, value) in [
                (x, 9, 0..32, EntryValue::WorkgroupId(0)),
                (y, 7, 0..16, EntryValue::WorkgroupId(1)),
                (z, 7, 16..32, EntryValue::WorkgroupId(2)),
                (true, 8, 25..30, EntryValue::WaveIndex),
                (processor.has(Feature::Clusters), 6, 0..28, EntryValue::ClusterPlace),
            ] {
                if enabled {
                    self.add(Place::Ttmp { index, bits }, value);
                }
            }
        }
    }

    /// Where a value arrives, if it does.
    pub fn place(&self, value: EntryValue) -> Option<&Place> {
        self.registers.iter().find(|it| it.value == value).map(|it| &it.place)
    }

    /// The SGPRs in which a value arrives, if it does.
    pub fn sgprs(&self, value: EntryValue) -> Option<Range<u32>> {
        self.place(value)?.sgprs()
    }

    /// The SGPRs that hold the kernarg segment's address.
    pub fn kernarg_ptr(&self) -> Option<Range<u32>> {
        self.sgprs(EntryValue::User(UserSgpr::KernargPtr))
    }

    /// Each preloaded SGPR, with the byte offset of the dword that it holds.
    pub fn preloaded(&self) -> impl Iterator<Item = (u32, u32)> {
        let block = self.registers.iter().find_map(|register| match register.value {
            EntryValue::Preloaded { offset_bytes } => Some((register.place.sgprs()?, offset_bytes)),
            _ => None,
        });
        let (sgprs, offset_bytes) = block.unwrap_or_default();
        sgprs.zip((offset_bytes..).step_by(4))
    }

    /// One more than the last SGPR that holds something.
    pub fn sgpr_count(&self) -> u32 {
        self.registers.iter().filter_map(|it| Some(it.place.sgprs()?.end)).max().unwrap_or(0)
    }
}

impl Place {
    /// Its registers, if they are SGPRs.
    pub fn sgprs(&self) -> Option<Range<u32>> {
        match self {
            Self::Sgprs(range) => Some(range.clone()),
            _ => None,
        }
    }
}

impl Place {
    /// The registers that it is, or is part of.
    pub fn register(&self) -> Register {
        match *self {
            Self::Sgprs(ref range) => Register::sgprs(range.start as u16, range.len() as u16),
            Self::Ttmp { index, .. } => Register::ttmp(index as u16),
            Self::Vgpr { index, .. } => Register::vgprs(index as u16, 1),
        }
    }

    /// Which bits of each.
    pub fn bits(&self) -> Range<u32> {
        match self {
            Self::Sgprs(_) => 0..32,
            Self::Ttmp { bits, .. } | Self::Vgpr { bits, .. } => bits.clone(),
        }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let part = |file: &str, index: u32, bits: &Range<u32>| match bits.len() {
            32 => format!("{file}{index}"),
            _ => format!("{file}{index} bits {}:{}", bits.end - 1, bits.start),
        };
        f.pad(&match self {
            Self::Sgprs(range) if range.len() <= 1 => format!("s{}", range.start),
            Self::Sgprs(range) => format!("s[{}:{}]", range.start, range.end - 1),
            Self::Ttmp { index, bits } => part("ttmp", *index, bits),
            Self::Vgpr { index, bits } => part("v", *index, bits),
        })
    }
}

impl fmt::Display for EntryValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::User(UserSgpr::PrivateSegmentBuffer) => f.pad("private segment buffer"),
            Self::User(UserSgpr::DispatchPtr) => f.pad("dispatch pointer"),
            Self::User(UserSgpr::QueuePtr) => f.pad("queue pointer"),
            Self::User(UserSgpr::KernargPtr) => f.pad("kernarg pointer"),
            Self::User(UserSgpr::DispatchId) => f.pad("dispatch id"),
            Self::User(UserSgpr::FlatScratchInit) => f.pad("flat scratch init"),
            Self::User(UserSgpr::PrivateSegmentSize) => f.pad("private segment size"),
            Self::Preloaded { .. } => f.pad("preloaded arguments"),
            Self::WorkgroupId(axis) => f.pad(&format!("workgroup id {}", AXES[axis % 3])),
            Self::WorkgroupInfo => f.pad("workgroup info"),
            Self::ScratchWaveOffset => f.pad("scratch wave offset"),
            Self::WaveIndex => f.pad("wave index"),
            Self::ClusterPlace => f.pad("place in the cluster"),
            Self::WorkitemId(axis) => f.pad(&format!("work-item id {}", AXES[axis % 3])),
        }
    }
}

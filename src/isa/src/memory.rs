//! The table's rows for memory: scalar, global, flat, scratch, buffer and LDS.
//!
//! These mnemonics are built from parts (a space, a verb, a size), so the rows list the parts.

use super::names::is_among;
use super::{Generation, Half, Instruction, Op, Operand, Register, Type};

/// A memory operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoryOp {
    pub space: Space,
    pub action: Action,
}

/// How an instruction forms its address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    Scalar,
    ScalarBuffer,
    Global,
    Flat,
    Scratch,
    Buffer,
    Lds,
}

/// What it does there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Load(Data),
    Store(Data),
    /// `Type::F16` and `Type::Bf16` are packed pairs.
    Atomic(Atomic, Type),
    /// Two swaps, at offsets that count in this many elements.
    SwapPair {
        bytes: u8,
        stride: u8,
    },
    /// A load that transposes elements of `element_bits` across lanes.
    Transpose {
        bytes: u8,
        element_bits: u8,
    },
    /// Each lane sends its value to the lane that its address names.
    Permute,
    /// Each lane fetches from the lane that its address names; `inactive` lets it read those that are off.
    BackwardPermute {
        inactive: bool,
    },
    Swizzle,
    Append,
    Consume,
    /// Writes back or invalidates a cache.
    Cache,
}

/// The data that a load or store moves for each lane.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Data {
    /// Bytes in memory, for each address. Zero where the buffer's format decides.
    pub bytes: u8,
    pub signed: bool,
    /// The half of the register that a `d16` form uses. Formats pack from the low half on.
    pub half: Option<Half>,
    /// For LDS's two-address forms, the elements that each unit of offset stands for: 1 or 64.
    pub pair_stride: Option<u8>,
    /// How many channels a `format` form converts.
    pub channels: u8,
    /// Whether the lane's number takes the place of an address register.
    pub add_lane_id: bool,
    /// What takes it between global memory and LDS, if it passes through no register.
    pub copier: Option<Copier>,
}

/// A part of gfx1250 that copies between global memory and LDS, beside the wave.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Copier {
    /// Each lane gives two addresses.
    Lanes,
    /// SGPRs describe a tile, and EXEC plays no part.
    Tensor,
}

impl Data {
    /// The size of gfx12's `block` forms, which move the dwords that M0's bits choose.
    pub const BLOCK_BYTES: u8 = 128;
}

/// How an atomic changes the value in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Atomic {
    Swap,
    CompareSwap,
    Add,
    Sub,
    ReverseSub,
    /// Subtracts, stopping at zero.
    SubClamp,
    /// Subtracts unless that would go below zero.
    SubIf,
    Min,
    Max,
    And,
    Or,
    Xor,
    Increment,
    Decrement,
    MaskOr,
    Wrap,
    /// Swaps in each dword whose top bit is set, less that bit.
    SwapMarked,
    /// Counts down a barrier in LDS.
    Arrive,
    /// The same by one, behind the wave's asynchronous loads.
    ArriveAfterCopies,
}

/// A memory instruction's operands by role, whatever order its family prints them in.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct MemoryOperands {
    /// Where the result goes. An atomic has one only if it returns the old value.
    pub destination: Option<Register>,
    /// The values that it stores or combines, as printed.
    pub data: [Option<Register>; 2],
    /// The VGPRs that hold each lane's address, offset or index.
    pub address: Option<Register>,
    /// The SGPRs that hold the base address or the buffer descriptor.
    pub base: Option<Register>,
    /// The SGPR or constant offset of a buffer or scalar instruction.
    pub scalar_offset: Option<Operand>,
    /// The `offset:` modifier.
    pub offset: i64,
    /// Whether a load goes straight into LDS: at M0, unless a copier takes it.
    pub to_lds: bool,
    pub copier: Option<Copier>,
    /// The VGPR that holds each lane's place in LDS, for a copier.
    pub lds_address: Option<Register>,
}

const SPACES: [(&str, Space); 10] = [
    ("s_buffer_", Space::ScalarBuffer),
    ("s_", Space::Scalar),
    ("global_", Space::Global),
    ("cluster_", Space::Global),
    ("tensor_", Space::Global),
    ("flat_", Space::Flat),
    ("scratch_", Space::Scratch),
    ("buffer_", Space::Buffer),
    ("tbuffer_", Space::Buffer),
    ("ds_", Space::Lds),
];

/// Sizes: names, bytes, and whether a load sign-extends.
const SIZES: &[(&str, u8, bool)] = &[
    ("ubyte byte u8 b8", 1, false),
    ("sbyte i8", 1, true),
    ("ushort short u16 b16", 2, false),
    ("sshort i16", 2, true),
    ("dword b32", 4, false),
    ("dwordx2 b64", 8, false),
    ("dwordx3 b96", 12, false),
    ("dwordx4 b128", 16, false),
    ("dwordx8 b256", 32, false),
    ("dwordx16 b512", 64, false),
    ("block", Data::BLOCK_BYTES, false),
];

/// Atomics: names, and the type when the mnemonic has no suffix for it.
#[rustfmt::skip]
const ATOMICS: &[(&str, Atomic, Type, &str)] = &[
    ("swap wrxchg storexchg", Atomic::Swap, Type::B32, "Atomically replaces the value in memory."),
    ("cmpswap cmpst cmpstore", Atomic::CompareSwap, Type::B32, "Atomically replaces the value if it equals the one expected."),
    ("fcmpswap", Atomic::CompareSwap, Type::F32, "Atomically replaces the value if it equals the one expected."),
    ("add pk_add", Atomic::Add, Type::U32, "Atomically adds to memory."),
    ("sub", Atomic::Sub, Type::U32, "Atomically subtracts from memory."),
    ("rsub", Atomic::ReverseSub, Type::U32, "Atomically replaces memory with the data less memory."),
    ("csub sub_clamp", Atomic::SubClamp, Type::U32, "Atomically subtracts from memory, stopping at zero."),
    ("cond_sub", Atomic::SubIf, Type::U32, "Atomically subtracts from memory unless that would go below zero."),
    ("min umin min_num", Atomic::Min, Type::U32, "Atomically keeps the smaller value."),
    ("smin", Atomic::Min, Type::I32, "Atomically keeps the smaller value."),
    ("fmin", Atomic::Min, Type::F32, "Atomically keeps the smaller value."),
    ("max umax max_num", Atomic::Max, Type::U32, "Atomically keeps the larger value."),
    ("smax", Atomic::Max, Type::I32, "Atomically keeps the larger value."),
    ("fmax", Atomic::Max, Type::F32, "Atomically keeps the larger value."),
    ("and", Atomic::And, Type::B32, "Atomically clears the bits that the data lacks."),
    ("or", Atomic::Or, Type::B32, "Atomically sets the data's bits."),
    ("xor", Atomic::Xor, Type::B32, "Atomically flips the data's bits."),
    ("inc", Atomic::Increment, Type::U32, "Atomically counts up, wrapping to zero after the data."),
    ("dec", Atomic::Decrement, Type::U32, "Atomically counts down, wrapping from zero to the data."),
    ("mskor", Atomic::MaskOr, Type::B32, "Atomically clears one mask's bits and sets another's."),
    ("atomic_barrier_arrive", Atomic::Arrive, Type::B64, "Counts down a barrier in LDS, whose phase changes when the count runs out."),
    ("atomic_async_barrier_arrive", Atomic::ArriveAfterCopies, Type::B64, "Counts down a barrier in LDS by one, once the wave's asynchronous loads have landed."),
    ("condxchg32", Atomic::SwapMarked, Type::B64, "Atomically replaces each dword whose new value has its top bit set."),
    ("wrap", Atomic::Wrap, Type::B32, "Atomically subtracts the first value if it fits, else adds the second."),
];

#[rustfmt::skip]
const OTHERS: &[(&str, Action, &str)] = &[
    ("permute_b32", Action::Permute, "Sends each lane's value to lane address / 4. It uses no LDS."),
    ("bpermute_b32", Action::BackwardPermute { inactive: false }, "Fetches the value of lane address / 4. It uses no LDS."),
    ("bpermute_fi_b32", Action::BackwardPermute { inactive: true }, "Fetches the value of lane address / 4, active or not."),
    ("swizzle_b32", Action::Swizzle, "Exchanges values between lanes in a fixed pattern. It uses no LDS."),
    ("append", Action::Append, "Adds the number of active lanes to a counter and returns its old value."),
    ("consume", Action::Consume, "Takes the number of active lanes from a counter and returns its old value."),
    ("read_b64_tr_b4 load_tr4_b64", Action::Transpose { bytes: 8, element_bits: 4 }, TRANSPOSE),
    ("read_b96_tr_b6 load_tr6_b96", Action::Transpose { bytes: 12, element_bits: 6 }, TRANSPOSE),
    ("read_b64_tr_b8 load_tr_b64 load_tr8_b64", Action::Transpose { bytes: 8, element_bits: 8 }, TRANSPOSE),
    ("read_b64_tr_b16", Action::Transpose { bytes: 8, element_bits: 16 }, TRANSPOSE),
    ("load_tr_b128 load_tr16_b128", Action::Transpose { bytes: 16, element_bits: 16 }, TRANSPOSE),
    ("wrxchg2_rtn_b32 storexchg_2addr_rtn_b32", Action::SwapPair { bytes: 4, stride: 1 }, SWAP_PAIR),
    ("wrxchg2_rtn_b64 storexchg_2addr_rtn_b64", Action::SwapPair { bytes: 8, stride: 1 }, SWAP_PAIR),
    ("wrxchg2st64_rtn_b32 storexchg_2addr_stride64_rtn_b32", Action::SwapPair { bytes: 4, stride: 64 }, SWAP_PAIR),
    ("wrxchg2st64_rtn_b64 storexchg_2addr_stride64_rtn_b64", Action::SwapPair { bytes: 8, stride: 64 }, SWAP_PAIR),
    ("wbinvl1 wbinvl1_vol wbl2 invl2 inv wb wbinv gl0_inv gl1_inv", Action::Cache, "Writes back or invalidates a cache."),
    ("prefetch_b8", Action::Cache, "Warms a cache."),
];
const TRANSPOSE: &str = "Loads a tile and transposes it across lanes, for a matrix instruction.";
const SWAP_PAIR: &str = "Atomically replaces the values at two offsets.";

/// The row for a whole mnemonic.
pub(super) fn lookup(mnemonic: &str) -> Option<(MemoryOp, &'static str)> {
    let (name, space) = SPACES
        .into_iter()
        .find_map(|(prefix, space)| Some((mnemonic.strip_prefix(prefix)?, space)))?;
    if let Some((action, summary)) = copy(name) {
        return Some((MemoryOp { space, action }, summary));
    }
    let (action, summary) = match OTHERS.iter().find(|(names, ..)| is_among(name, names)) {
        Some(&(_, action, summary)) => (action, summary),
        None if space == Space::Lds => {
            let stem = name.replace("write_src2", "swap").replace("_src2", "").replace("_rtn", "");
            transfer(name).or_else(|| atomic(&stem))?
        }
        None => transfer(name).or_else(|| atomic(name.strip_prefix("atomic_")?))?,
    };
    Some((MemoryOp { space, action }, summary))
}

type CopyRow = (&'static str, fn(Data) -> Action, Copier, &'static str);

#[rustfmt::skip]
const COPIES: &[CopyRow] = &[
    ("load_async_to_lds", Action::Load, Copier::Lanes, "Copies global memory to LDS in the background."),
    ("store_async_from_lds", Action::Store, Copier::Lanes, "Copies LDS to global memory in the background."),
    ("load_to_lds", Action::Load, Copier::Tensor, "Copies a tile of a tensor to LDS in the background."),
    ("store_from_lds", Action::Store, Copier::Tensor, "Copies a tile of a tensor from LDS in the background."),
];

fn copy(name: &str) -> Option<(Action, &'static str)> {
    let &(stem, action, copier, summary) = COPIES.iter().find(|row| name.starts_with(row.0))?;
    let size = name[stem.len()..].trim_start_matches('_');
    let bytes = SIZES.iter().find(|row| is_among(size, row.0)).map_or(0, |row| row.1);
    Some((action(Data { bytes, copier: Some(copier), ..Data::default() }), summary))
}

fn transfer(name: &str) -> Option<(Action, &'static str)> {
    let mut parts = name.split('_');
    let verb = parts.next()?;
    let (verb, pair_stride) = match (verb.strip_suffix("2st64"), verb.strip_suffix('2')) {
        (Some(verb), _) => (verb, Some(64)),
        (_, Some(verb)) => (verb, Some(1)),
        _ => (verb, None),
    };
    let mut data = Data { pair_stride, ..Data::default() };
    for part in parts {
        match part {
            "d16" => data.half = Some(Half::Low),
            "hi" => data.half = Some(Half::High),
            "2addr" => data.pair_stride = Some(1),
            "stride64" => data.pair_stride = Some(64),
            "addtid" => data.add_lane_id = true,
            "x" | "xy" | "xyz" | "xyzw" => data.channels = part.len() as u8,
            "format" | "lds" | "monitor" => {}
            _ => (_, data.bytes, data.signed) = *SIZES.iter().find(|row| is_among(part, row.0))?,
        }
    }
    let loads = match verb {
        "load" | "read" => true,
        "store" | "write" if !name.contains("lds") => false,
        _ => return None,
    };
    let summary = match (loads, data) {
        (true, _) if name.contains("lds") => "Loads from memory straight into LDS, at M0.",
        (true, Data { bytes: Data::BLOCK_BYTES, .. }) => "Loads the dwords that M0's bits choose.",
        (false, Data { bytes: Data::BLOCK_BYTES, .. }) => {
            "Stores the dwords that M0's bits choose."
        }
        (true, Data { channels: 1.., .. }) => {
            "Loads channels, converting from the buffer's format."
        }
        (true, Data { pair_stride: Some(_), .. }) => "Loads from two offsets.",
        (true, Data { half: Some(_), .. }) => "Loads into one half of the register.",
        (true, Data { signed: true, .. }) => "Loads and sign-extends.",
        (true, Data { bytes: 1 | 2, .. }) => "Loads and zero-extends.",
        (true, _) => "Loads consecutive dwords.",
        (false, Data { channels: 1.., .. }) => {
            "Stores channels, converting to the buffer's format."
        }
        (false, Data { pair_stride: Some(_), .. }) => "Stores to two offsets.",
        (false, Data { half: Some(_), .. }) => "Stores from the high half of the register.",
        (false, Data { bytes: 1 | 2, .. }) => "Stores the register's low bits.",
        (false, _) => "Stores consecutive dwords.",
    };
    Some((if loads { Action::Load(data) } else { Action::Store(data) }, summary))
}

fn atomic(name: &str) -> Option<(Action, &'static str)> {
    let (stem, suffix) = Type::split(name).map_or((name, None), |(stem, ty)| (stem, Some(ty)));
    let (stem, wide) = stem.strip_suffix("_x2").map_or((stem, false), |stem| (stem, true));
    let &(_, atomic, usual, summary) = ATOMICS.iter().find(|row| is_among(stem, row.0))?;
    let ty = match (suffix.unwrap_or(usual), wide) {
        (Type::B32, true) => Type::B64,
        (Type::I32, true) => Type::I64,
        (Type::U32, true) => Type::U64,
        (Type::F32, true) => Type::F64,
        (ty, _) => ty,
    };
    Some((Action::Atomic(atomic, ty), summary))
}

impl MemoryOperands {
    /// Whether what it stores is what it has just loaded.
    pub fn is_copy(&self) -> bool {
        self.to_lds || self.copier.is_some()
    }
}

impl Space {
    /// Whether the wave makes one access, rather than one per lane.
    pub fn is_scalar(self) -> bool {
        matches!(self, Self::Scalar | Self::ScalarBuffer)
    }
}

impl Instruction {
    /// The operands by role, if this is a memory instruction.
    pub fn memory_operands(&self) -> Option<MemoryOperands> {
        let Op::Memory(MemoryOp { space, action }) = self.op else { return None };
        if let Action::Load(data) | Action::Store(data) = action
            && data.copier.is_some()
        {
            return Some(self.copy_operands(data, matches!(action, Action::Load(_))));
        }
        let to_lds =
            space != Space::Lds && (self.modifiers.flag("lds") || self.mnemonic.contains("_lds_"));
        let returns = match action {
            Action::Store(_) | Action::Cache => false,
            Action::Atomic(..) => self.atomic_returns(space),
            _ => !to_lds,
        };
        let offset = self.modifiers.integer("offset").unwrap_or(0);
        let copier =
            matches!(action, Action::Atomic(Atomic::ArriveAfterCopies, _)).then_some(Copier::Lanes);
        let mut roles = MemoryOperands { to_lds, offset, copier, ..MemoryOperands::default() };
        let mut operands = self.operands.iter();
        let mut next = |present: bool| present.then(|| operands.next()?.register()).flatten();
        let has_data = !matches!(action, Action::Load(_) | Action::Transpose { .. });
        let has_address = !matches!(
            action,
            Action::Load(Data { add_lane_id: true, .. })
                | Action::Store(Data { add_lane_id: true, .. })
                | Action::Swizzle
        );
        if space.is_scalar() || space == Space::Buffer {
            // One operand is both the data and the result. Compare-and-swap returns into its first half.
            let value = next(!to_lds);
            let swaps = matches!(action, Action::Atomic(Atomic::CompareSwap, _));
            let result = value.map(|run| if swaps { run.take(run.count.div_ceil(2)) } else { run });
            roles.destination = result.filter(|_| returns);
            roles.data[0] = value.filter(|_| has_data);
            roles.address = next(space == Space::Buffer);
            roles.base = next(true);
            roles.scalar_offset = operands.next().cloned();
        } else {
            roles.destination = next(returns);
            roles.address = next(has_address);
            roles.data = [next(has_data), next(space == Space::Lds)];
            roles.base = next(true);
        }
        Some(roles)
    }

    fn copy_operands(&self, data: Data, to_lds: bool) -> MemoryOperands {
        let offset = self.modifiers.integer("offset").unwrap_or(0);
        let roles = MemoryOperands { to_lds, offset, copier: data.copier, ..Default::default() };
        if data.copier == Some(Copier::Tensor) {
            return MemoryOperands { base: self.register(0), ..roles };
        }
        // The side that is written comes first.
        let [address, lds_address] =
            [to_lds, !to_lds].map(|is_second| self.register(is_second.into()));
        MemoryOperands { address, lds_address, base: self.register(2), ..roles }
    }

    fn atomic_returns(&self, space: Space) -> bool {
        match space {
            Space::Lds => self.mnemonic.contains("_rtn"),
            _ if self.processor.generation >= Generation::Gfx12 => {
                self.modifiers.text("th").is_some_and(|hint| hint.contains("RETURN"))
            }
            _ => self.modifiers.flag("glc") || self.modifiers.flag("sc0"),
        }
    }
}

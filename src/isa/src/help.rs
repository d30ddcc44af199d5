//! Words for an instruction: what it does, and what each operand and modifier is for.

use std::fmt;

use super::names::is_among;
use super::{
    Action, Atomic, ControlOp, Counter, Feature, Half, Instruction, MatrixOp, Op, Operand,
    Register, Space, Type, Unit, Value, VectorOp,
};

/// Lines for mnemonics that have no row in the table, by a part of the name. The first match wins.
#[rustfmt::skip]
const FAMILIES: &[(&str, &str)] = &[
    ("tensor_s", "Saves or stops the wave's tensor copies, for a trap handler."),
    ("image_bvh", "Tests a ray against a node of a bounding volume hierarchy."),
    ("image_sample", "Reads a texture through a sampler, with filtering."),
    ("image_gather", "Reads one channel of the four texels round a point."),
    ("image_atomic", "Atomically updates a texel."),
    ("image_store", "Writes a texel, converting to the image's format."),
    ("image_get", "Asks for an image's size or level of detail."),
    ("image_", "Reads a texel without filtering."),
    ("v_interp", "Interpolates a vertex attribute for a pixel shader."),
    ("_param_load", "Loads a vertex attribute from LDS for a pixel shader."),
    ("_direct_load", "Loads one dword of LDS, at M0, into every lane."),
    ("v_screen", "Looks up the screen partition of a primitive."),
    ("ds_gws", "Works a semaphore or a barrier that all workgroups share."),
    ("ds_ordered", "Adds to a shared counter in the order that waves were launched."),
    ("_gs_reg", "Updates a stream-out register of the geometry stage."),
    ("ds_bvh", "Pushes and pops a ray tracing stack in LDS."),
    ("ds_nop", "Passes through the LDS queue and changes nothing."),
    ("barrier_arrive", "Arrives at a barrier that is kept in LDS."),
    ("prefetch", "Warms a cache."),
    ("store_lds", "Stores from LDS straight to a buffer."),
    ("ordered_add", "Atomically adds to a counter when its turn number matches."),
    ("s_scratch_", "Moves scalars to or from scratch memory."),
    ("s_barrier_init", "Sets how many waves a named barrier waits for."),
    ("s_barrier_join", "Chooses the named barrier that this wave waits on."),
    ("s_barrier_leave", "Leaves the wave's named barrier."),
    ("barrier_state", "Reads a barrier's counts of members and arrivals."),
    ("wakeup_barrier", "Wakes the sleeping members of a named barrier."),
    ("s_alloc_vgpr", "Changes how many VGPRs the wave has; SCC says whether it could."),
    ("shader_cycles", "Reads a 64-bit clock."),
    ("s_add_pc", "Jumps by a 64-bit distance."),
    ("s_rfe", "Returns from the trap handler."),
    ("s_endpgm", "Ends the wave."),
    ("_fork", "Takes both sides of a divergent branch in turn, through a stack in SGPRs."),
    ("_join", "Ends one side of a fork, and takes the other or goes on."),
    ("s_subvector", "Runs a loop body once for each half of a wave64."),
    ("get_waveid", "Gives the wave's index in its workgroup."),
    ("ld_scale", "Gives the next matrix instruction its scales."),
    ("wmma", "D = A * B + C, with each matrix spread across the wave's lanes."),
    ("swmmac", "D += A * B, where A keeps two of every four values."),
    ("v_cvt", "Converts packed elements from the name's last type to its first."),
    ("v_sat_pk", "Saturates packed integers to narrower ones."),
    ("v_permlane", "Exchanges values between lanes."),
    ("v_perm_pk", "Looks up 16 small values in a table that the sources hold."),
    ("add_max", "max(a + b, c)."),
    ("add_min", "min(a + b, c)."),
    ("v_mad_nc", "a * b + c in 64 bits, with no carry out."),
    ("exp", "Sends colours, positions or attributes on to the next graphics stage."),
];

#[rustfmt::skip]
const MODIFIERS: &[(&str, &str)] = &[
    ("offset", "bytes added to the address"),
    ("offset0 offset1", "elements added to the address, for one of the two accesses"),
    ("offen", "a VGPR gives each lane's byte offset"),
    ("idxen", "a VGPR gives each lane's record number"),
    ("lds", "the data goes to LDS, at M0"),
    ("gds", "uses the global data share, not LDS"),
    ("glc", "skips the nearest cache; makes an atomic return the old value"),
    ("sc0", "low bit of the coherence scope; makes an atomic return the old value"),
    ("sc1", "high bit of the coherence scope"),
    ("slc nt", "the data will not be needed again soon"),
    ("dlc scc", "changes the policy of a further cache"),
    ("th", "how long caches should keep the data, and whether an atomic returns"),
    ("scope", "who must see this access"),
    ("format dfmt nfmt", "the format of the data in memory"),
    ("clamp", "limits a float result to 0..1, and saturates an integer one"),
    ("mul div", "scales the result"),
    ("op_sel", "which half of each operand is used, or is used for the low result"),
    ("op_sel_hi", "which half of each source is used for the high result"),
    ("neg_lo neg_hi neg", "negates one half of the chosen sources, or marks integers as signed"),
    ("dst_sel src0_sel src1_sel byte_sel", "the part of that register that is used"),
    ("dst_unused", "what becomes of the rest of the destination"),
    ("quad_perm", "a comes from these lanes of each four"),
    ("dpp8", "a comes from these lanes of each eight"),
    ("row_shl", "a comes from this many lanes higher in the row of 16"),
    ("row_shr", "a comes from this many lanes lower in the row of 16"),
    ("row_ror", "a comes from this many lanes lower, wrapping round the row of 16"),
    ("wave_shl wave_rol", "a comes from the next lane of the wave"),
    ("wave_shr wave_ror", "a comes from the previous lane of the wave"),
    ("row_mirror row_half_mirror", "a comes from the opposite lane of the row or half row"),
    ("row_bcast", "this lane gives a to the rows after it"),
    ("row_share row_newbcast", "a comes from this lane of the row of 16"),
    ("row_xmask", "a comes from the lane whose number differs in these bits"),
    ("row_mask", "the rows of 16 lanes that are written"),
    ("bank_mask", "the groups of four lanes in each row that are written"),
    ("bound_ctrl", "a lane with no source reads 0, and is not skipped"),
    ("fi", "inactive lanes can be read"),
    ("cbsz", "A is shared by 2^n blocks; for f8f6f4, the format of A"),
    ("abid", "which block's A is shared; for sparse A, which set of indices"),
    ("blgp", "rearranges the lanes of B; for f8f6f4, the format of B"),
    ("index_key", "which set of sparsity indices is used"),
    ("bitop3", "the truth table"),
    ("scale_offset", "the offset counts elements, not bytes"),
    ("nv", "no other agent changes this memory"),
    ("scale_sel", "which lanes and byte hold the scale"),
    ("matrix_a_fmt", "the format of A"),
    ("matrix_b_fmt", "the format of B"),
    ("matrix_a_scale", "which half of the wave holds A's scales"),
    ("matrix_b_scale", "which half of the wave holds B's scales"),
    ("matrix_a_scale_fmt", "the format of A's scales"),
    ("matrix_b_scale_fmt", "the format of B's scales"),
    ("matrix_a_reuse", "the next instruction has the same A"),
    ("matrix_b_reuse", "the next instruction has the same B"),
];

impl Instruction {
    /// What it does, in one line.
    pub fn explanation(&self) -> &'static str {
        let family = || FAMILIES.iter().find(|row| self.mnemonic.contains(row.0)).map(|row| row.1);
        match (self.summary, self.unit()) {
            ("", Unit::Invalid) => "These bytes are no instruction of this target.",
            ("", _) => family().unwrap_or("wavebench has no description of this instruction."),
            (summary, _) => summary,
        }
    }

    /// Each operand and then each modifier, with what it is for.
    pub fn parts(&self) -> Vec<(String, String)> {
        let roles = match self.op {
            Op::Memory(_) => return [self.memory_parts(), self.modifier_parts()].concat(),
            Op::Control(ControlOp::Wait) => return self.wait_parts(),
            Op::Control(ControlOp::Branch(_)) => vec!["dwords on from the next instruction".into()],
            Op::Vector(op) => vector_roles(op),
            Op::Matrix(op) => matrix_roles(op),
            Op::Scalar(op) => {
                let result = if op.reads_destination() { "source and result" } else { "result" };
                let result = op.has_destination().then_some(result);
                result.into_iter().chain(["a", "b", "c"]).map(String::from).collect()
            }
            Op::Control(ControlOp::WaitAlu) => vec!["a dependency to wait for".into()],
            Op::Control(_) | Op::Unknown => Vec::new(),
        };
        let role = |(index, operand): (usize, &Operand)| {
            let is_written =
                index == 0 && operand.register().is_some_and(|it| self.writes.contains(&it));
            let plain = || if is_written { "result" } else { "source" }.to_owned();
            (operand.to_string(), roles.get(index).cloned().unwrap_or_else(plain))
        };
        self.operands.iter().enumerate().map(role).chain(self.modifier_parts()).collect()
    }

    /// The words that may follow the operands of an instruction of its kind, with their meanings.
    pub fn possible_modifiers(&self) -> Vec<(&'static str, &'static str)> {
        /// The first so many rows are for memory.
        const FOR_MEMORY: usize = 14;
        let processor = self.processor;
        let (of_memory, of_arithmetic) = MODIFIERS.split_at(FOR_MEMORY);
        let rows = match self.op {
            Op::Memory(_) => of_memory,
            Op::Vector(_) | Op::Matrix(_) => of_arithmetic,
            Op::Control(ControlOp::Wait) if !processor.has(Feature::SplitWaits) => {
                let counters = [Counter::Load, Counter::Lds].map(|it| it.name(processor));
                return counters.map(|name| (name, "how many may stay in flight")).into();
            }
            _ => &[],
        };
        // Each generation has one way to say how caches treat an access.
        let others =
            match (processor.has(Feature::TemporalHints), processor.has(Feature::ScopeBits)) {
                (true, _) => "glc slc dlc scc sc0 sc1 nt",
                (_, true) => "slc dlc scc th scope",
                _ => "sc0 sc1 nt th scope",
            };
        let each = rows
            .iter()
            .flat_map(|&(names, meaning)| names.split(' ').map(move |name| (name, meaning)));
        each.filter(|(name, _)| !is_among(name, others)).collect()
    }

    fn wait_parts(&self) -> Vec<(String, String)> {
        let part = |(counter, count): (Counter, u32)| {
            (counter.name(self.processor).into(), format!("at most {count} may stay in flight"))
        };
        self.waits().into_iter().map(part).collect()
    }

    fn modifier_parts(&self) -> Vec<(String, String)> {
        let part = |word: &str| {
            let name = word.split(':').next().unwrap_or(word);
            let meaning = match MODIFIERS.iter().find(|row| is_among(name, row.0)) {
                _ if self.mnemonic.contains("swizzle") => "the pattern of lanes",
                _ if self.op == Op::Control(ControlOp::WaitAlu) => "a dependency to wait for",
                Some(row) => row.1,
                None => "",
            };
            (word.to_owned(), meaning.to_owned())
        };
        self.modifiers.words().map(part).collect()
    }

    fn memory_parts(&self) -> Vec<(String, String)> {
        let (Op::Memory(op), Some(roles)) = (self.op, self.memory_operands()) else {
            return Vec::new();
        };
        let result = match op.action {
            Action::Load(data) if data.bytes > 0 && data.pair_stride.is_none() => {
                format!("result, {} bytes", data.bytes)
            }
            Action::Atomic(..) | Action::SwapPair { .. } => "result: the old value".into(),
            _ => "result".into(),
        };
        let address = match (op.space, roles.base, op.action) {
            (_, _, Action::Permute | Action::BackwardPermute { .. }) => "4 times a lane's number",
            (Space::Lds, ..) => "each lane's byte address in LDS",
            (Space::Buffer, ..) => "each lane's record number, byte offset or both",
            (Space::Scratch, ..) | (_, Some(_), _) => "each lane's byte offset",
            _ => "each lane's 64-bit address",
        };
        let base = match op.space {
            Space::Buffer | Space::ScalarBuffer => "buffer descriptor",
            Space::Scratch => "byte offset for the whole wave",
            _ => "64-bit base address",
        };
        let data = match op.action {
            Action::Atomic(Atomic::CompareSwap, _) if self.mnemonic.contains("cmpst_") => {
                ["value expected", "new value"]
            }
            Action::Atomic(Atomic::CompareSwap, _) if op.space == Space::Lds => {
                ["new value", "value expected"]
            }
            Action::Atomic(Atomic::CompareSwap, _) => ["new value, then the value expected", ""],
            _ => ["data", "second data"],
        };
        let named = [
            (roles.destination, &*result),
            (roles.address, address),
            (roles.data[0], data[0]),
            (roles.data[1], data[1]),
            (roles.base, base),
        ];
        let part =
            |(register, role): (Option<Register>, &str)| Some((register?.to_string(), role.into()));
        let offset =
            roles.scalar_offset.map(|it| (it.to_string(), "byte offset for the whole wave".into()));
        named.into_iter().filter_map(part).chain(offset).collect()
    }
}

fn vector_roles(op: VectorOp) -> Vec<String> {
    let typed = |name: &str, ty: Type| match ty {
        Type::Mask => format!("{name}: a bit for each lane"),
        _ if op.packed => format!("{name}: two {ty}"),
        _ => format!("{name}: {ty}"),
    };
    let result = typed(if op.accumulates { "accumulator" } else { "result" }, op.result);
    let results = [result, typed("second result", Type::Mask)].into_iter().take(op.destinations());
    results
        .chain(["a", "b", "c", "d"].iter().zip(op.sources()).map(|(name, &ty)| typed(name, ty)))
        .collect()
}

fn matrix_roles(op: MatrixOp) -> Vec<String> {
    let MatrixOp { m, n, k, a, b, result, .. } = op;
    let blocks = if op.blocks > 1 { format!("{} blocks of ", op.blocks) } else { String::new() };
    let shape = |name: &str, rows, columns, ty| format!("{name}: {blocks}{rows} × {columns} {ty}");
    let third = if op.sparse { "where A's values belong".into() } else { shape("C", m, n, result) };
    let scales = ["scales of A", "scales of B"].map(String::from);
    [shape("D", m, n, result), shape("A", m, k, a), shape("B", k, n, b), third]
        .into_iter()
        .chain(scales)
        .collect()
}

impl Unit {
    /// Its name in a sentence.
    pub fn name(self) -> &'static str {
        match self {
            Self::Scalar => "scalar",
            Self::Control => "control",
            Self::Vector => "vector",
            Self::Matrix => "matrix",
            Self::ScalarMemory => "scalar memory",
            Self::VectorMemory => "vector memory",
            Self::Lds => "LDS",
            Self::Graphics => "graphics",
            Self::Invalid => "invalid",
        }
    }
}

impl fmt::Display for Operand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let value = match &self.value {
            Value::Register(register) => register.to_string(),
            Value::Int(value) => value.to_string(),
            Value::Literal(bits) if (*bits as i64) < 0 => format!("-{:#x}", bits.wrapping_neg()),
            Value::Literal(bits) => format!("{bits:#x}"),
            Value::Float(value) => format!("{value:?}"),
            Value::Source(source) => format!("{source:?}").to_lowercase(),
            Value::Null => "null".into(),
            Value::Off => "off".into(),
            Value::Symbolic(text) => text.to_string(),
        };
        let half = self.half.map_or("", |half| if half == Half::Low { ".l" } else { ".h" });
        let sign = if self.neg { "-" } else { "" };
        let bar = if self.abs { "|" } else { "" };
        write!(f, "{sign}{bar}{value}{half}{bar}")
    }
}

//! Hidden arguments, which the runtime fills in after the caller's own.
//!
//! The runtime fills only those that the metadata lists, at the offsets it gives.

/// One kind of hidden argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hidden {
    /// Its `.value_kind`.
    pub kind: &'static str,
    /// The bytes that the runtime writes.
    pub size: u32,
    /// Its place in the block that compilers lay out from code object version 5 on.
    pub block_offset: u32,
    pub value: HiddenValue,
}

/// What the runtime puts in a hidden argument. Dimensions count from 0 for x.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HiddenValue {
    /// How many whole workgroups the grid has.
    BlockCount(usize),
    GroupSize(usize),
    /// The size of a last, partial workgroup, or 0.
    Remainder(usize),
    /// Always 0 under HIP.
    GlobalOffset(usize),
    /// How many dimensions the launch has.
    GridDims,
    DynamicLdsSize,
    /// The high half of the flat address of scratch.
    PrivateBase,
    /// The high half of the flat address of LDS.
    SharedBase,
    /// The address of the buffer through which HIP's `printf` and `assert` call the host.
    Hostcall,
    /// The address of the buffer that OpenCL's `printf` fills.
    PrintfBuffer,
    /// The address of the queue.
    Queue,
    /// The address of something else that the runtime owns, such as the heap.
    Service,
}

impl Hidden {
    /// Every kind but `hidden_none`, which is padding.
    pub const ALL: &[Self] = {
        use HiddenValue::*;
        const fn at(
            block_offset: u32,
            size: u32,
            kind: &'static str,
            value: HiddenValue,
        ) -> Hidden {
            Hidden { kind, size, block_offset, value }
        }
        &[
            at(0, 4, "hidden_block_count_x", BlockCount(0)),
            at(4, 4, "hidden_block_count_y", BlockCount(1)),
            at(8, 4, "hidden_block_count_z", BlockCount(2)),
            at(12, 2, "hidden_group_size_x", GroupSize(0)),
            at(14, 2, "hidden_group_size_y", GroupSize(1)),
            at(16, 2, "hidden_group_size_z", GroupSize(2)),
            at(18, 2, "hidden_remainder_x", Remainder(0)),
            at(20, 2, "hidden_remainder_y", Remainder(1)),
            at(22, 2, "hidden_remainder_z", Remainder(2)),
            at(40, 8, "hidden_global_offset_x", GlobalOffset(0)),
            at(48, 8, "hidden_global_offset_y", GlobalOffset(1)),
            at(56, 8, "hidden_global_offset_z", GlobalOffset(2)),
            at(64, 2, "hidden_grid_dims", GridDims),
            at(72, 8, "hidden_printf_buffer", PrintfBuffer),
            at(80, 8, "hidden_hostcall_buffer", Hostcall),
            at(88, 8, "hidden_multigrid_sync_arg", Service),
            at(96, 8, "hidden_heap_v1", Service),
            at(104, 8, "hidden_default_queue", Service),
            at(112, 8, "hidden_completion_action", Service),
            at(120, 4, "hidden_dynamic_lds_size", DynamicLdsSize),
            at(192, 4, "hidden_private_base", PrivateBase),
            at(196, 4, "hidden_shared_base", SharedBase),
            at(200, 8, "hidden_queue_ptr", Queue),
        ]
    };

    /// The hidden argument with this `.value_kind`.
    pub fn of(kind: &str) -> Option<&'static Self> {
        Self::ALL.iter().find(|hidden| hidden.kind == kind)
    }
}

//! The keys of the metadata and the kinds of their values, as LLVM's `MetadataVerifier` has them.

/// What a key's value must be.
#[derive(Clone, Copy)]
pub enum Kind {
    Text,
    Integer,
    Boolean,
    OneOf(&'static [&'static str]),
    Integers(usize),
    ListOf(&'static Schema),
}

/// The keys of one kind of mapping.
pub struct Schema {
    pub noun: &'static str,
    pub required: &'static [(&'static str, Kind)],
    pub optional: &'static [(&'static str, Kind)],
}

use Kind::{Boolean, Integer, Integers, ListOf, OneOf, Text};

pub const ROOT: Schema = Schema {
    noun: "the metadata",
    required: &[("amdhsa.version", Integers(2)), ("amdhsa.kernels", ListOf(&KERNEL))],
    optional: &[],
};

const KERNEL: Schema = Schema {
    noun: "this kernel's metadata",
    required: &[
        (".name", Text),
        (".symbol", Text),
        (".kernarg_segment_size", Integer),
        (".kernarg_segment_align", Integer),
        (".group_segment_fixed_size", Integer),
        (".private_segment_fixed_size", Integer),
        (".wavefront_size", Integer),
        (".sgpr_count", Integer),
        (".vgpr_count", Integer),
        (".max_flat_workgroup_size", Integer),
    ],
    optional: &[
        (".args", ListOf(&ARGUMENT)),
        (".language", OneOf(&["OpenCL C", "OpenCL C++", "HCC", "HIP", "OpenMP", "Assembler"])),
        (".language_version", Integers(2)),
        (".reqd_workgroup_size", Integers(3)),
        (".workgroup_size_hint", Integers(3)),
        (".agpr_count", Integer),
        (".max_num_workgroups_x", Integer),
        (".max_num_workgroups_y", Integer),
        (".max_num_workgroups_z", Integer),
        (".cluster_dims", Integers(3)),
        (".sgpr_spill_count", Integer),
        (".vgpr_spill_count", Integer),
        (".uniform_work_group_size", Integer),
        (".workgroup_processor_mode", Integer),
        (".uses_dynamic_stack", Boolean),
    ],
};

const ACCESS: Kind = OneOf(&["read_only", "write_only", "read_write"]);

const ARGUMENT: Schema = Schema {
    noun: "this argument",
    required: &[(".size", Integer), (".offset", Integer), (".value_kind", OneOf(VALUE_KINDS))],
    optional: &[
        (".name", Text),
        (".type_name", Text),
        (".pointee_align", Integer),
        (".address_space", OneOf(&["private", "global", "constant", "local", "generic", "region"])),
        (".access", ACCESS),
        (".actual_access", ACCESS),
        (".is_const", Boolean),
        (".is_restrict", Boolean),
        (".is_volatile", Boolean),
        (".is_pipe", Boolean),
    ],
};

/// Less the hidden kinds, which [`is_hidden_kind`] knows.
const VALUE_KINDS: &[&str] =
    &["by_value", "global_buffer", "dynamic_shared_pointer", "sampler", "image", "pipe", "queue"];

/// The kind of a key's value, wherever the key stands.
pub fn kind_of(key: &str) -> Option<Kind> {
    let mut keys =
        [ROOT, KERNEL, ARGUMENT].into_iter().flat_map(|it| it.required.iter().chain(it.optional));
    keys.find(|(known, _)| *known == key).map(|&(_, kind)| kind)
}

/// Whether a `.value_kind` is one that the runtime fills in.
pub fn is_hidden_kind(kind: &str) -> bool {
    const BY_AXIS: [&str; 4] = ["block_count", "group_size", "remainder", "global_offset"];
    const SINGLE: &str = "grid_dims none printf_buffer hostcall_buffer heap_v1 default_queue \
        completion_action multigrid_sync_arg dynamic_lds_size private_base shared_base queue_ptr";
    let Some(name) = kind.strip_prefix("hidden_") else { return false };
    match name.rsplit_once('_') {
        Some((stem, "x" | "y" | "z")) => BY_AXIS.contains(&stem),
        _ => SINGLE.split(' ').any(|single| single == name),
    }
}

/// Whether LLVM reads a value as a boolean.
pub fn is_boolean(value: &str) -> bool {
    matches!(value, "true" | "True" | "TRUE" | "false" | "False" | "FALSE")
}

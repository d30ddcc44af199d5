//! The metadata note, which tells the runtime about each kernel and its arguments.
//!
//! Published metadata is loose: names go missing or repeat, and unknown keys abound. A key that
//! is absent or of the wrong type reads as zero, and the whole document is kept beside what we use.

use std::ops::Range;

use rmpv::Value;
use rustc_hash::FxHashMap;

use super::ObjectError;

/// The metadata of a code object.
#[derive(Clone, Debug)]
pub struct Metadata {
    /// Each note's document, whole. Linking several objects leaves several notes.
    pub documents: Vec<Value>,
    /// Every entry of `amdhsa.kernels`, whether or not it has a descriptor.
    pub kernels: Vec<KernelMetadata>,
}

/// One entry of `amdhsa.kernels`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct KernelMetadata {
    pub name: String,
    /// The symbol of its descriptor.
    pub symbol: String,
    /// `.kernarg_segment_size`.
    pub kernarg_bytes: u32,
    /// `.kernarg_segment_align`.
    pub kernarg_align: u32,
    /// `.group_segment_fixed_size`.
    pub lds_bytes: u32,
    /// `.private_segment_fixed_size`.
    pub scratch_bytes: u32,
    /// `.wavefront_size`.
    pub wave_size: u32,
    pub sgpr_count: u32,
    pub vgpr_count: u32,
    pub agpr_count: Option<u32>,
    pub max_flat_workgroup_size: u32,
    /// `.reqd_workgroup_size`.
    pub required_workgroup: Option<[u32; 3]>,
    /// `.cluster_dims`, in workgroups.
    pub cluster: Option<[u32; 3]>,
    /// `.uniform_work_group_size`: whether the grid must be a whole number of workgroups.
    pub uniform_workgroups: bool,
    pub uses_dynamic_stack: bool,
    pub args: Vec<Argument>,
}

/// One entry of a kernel's `.args`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Argument {
    /// Names may be absent, repeat, or hold spaces.
    pub name: Option<String>,
    /// In bytes, from the start of the kernarg segment.
    pub offset: u32,
    /// In bytes.
    pub size: u32,
    /// Such as `by_value`, `global_buffer` or `hidden_block_count_x`.
    pub value_kind: String,
    /// The type in the source language, such as `float*`.
    pub type_name: Option<String>,
    /// Such as `f32`. The runtime ignores it, but many hand-written kernels give it.
    pub value_type: Option<String>,
    pub address_space: Option<String>,
    /// `.actual_access`, else `.access`: `read_only`, `write_only` or `read_write`.
    pub access: Option<String>,
    /// The alignment of a `dynamic_shared_pointer`'s memory.
    pub pointee_align: Option<u32>,
    pub is_const: bool,
}

const NOTE_LIMIT_MIB: u64 = 64;

/// rmpv counts two levels for each map or list. Real metadata nests five deep.
const DEPTH_LIMIT: usize = 64;

impl Metadata {
    /// Reads the MessagePack in each metadata note, if there is any.
    pub(super) fn parse(notes: &[&[u8]]) -> Result<Option<Self>, ObjectError> {
        if notes.iter().map(|note| note.len() as u64).sum::<u64>() > NOTE_LIMIT_MIB << 20 {
            return Err(ObjectError::TooLarge { what: "the metadata", limit_mib: NOTE_LIMIT_MIB });
        }
        let read =
            |mut note: &[u8]| rmpv::decode::read_value_with_max_depth(&mut note, DEPTH_LIMIT);
        let documents: Result<Vec<Value>, _> = notes.iter().copied().map(read).collect();
        let documents = documents.map_err(|it| ObjectError::Damaged(format!("metadata: {it}")))?;
        let entries = documents.iter().flat_map(|document| Map(document).list("amdhsa.kernels"));
        let kernels = entries.map(|entry| KernelMetadata::read(Map(entry))).collect();
        Ok((!documents.is_empty()).then_some(Self { documents, kernels }))
    }

    /// The entries of `amdhsa.printf`.
    pub fn printf_formats(&self) -> Vec<&str> {
        let entries =
            self.documents.iter().flat_map(|document| Map(document).list("amdhsa.printf"));
        entries.filter_map(Value::as_str).collect()
    }
}

impl KernelMetadata {
    fn read(map: Map) -> Self {
        let count = |key| map.number(key).unwrap_or(0);
        let required: Vec<u32> =
            map.list(".reqd_workgroup_size").iter().filter_map(number).collect();
        let cluster: Vec<u32> = map.list(".cluster_dims").iter().filter_map(number).collect();
        Self {
            name: map.text(".name").unwrap_or_default(),
            symbol: map.text(".symbol").unwrap_or_default(),
            kernarg_bytes: count(".kernarg_segment_size"),
            kernarg_align: count(".kernarg_segment_align"),
            lds_bytes: count(".group_segment_fixed_size"),
            scratch_bytes: count(".private_segment_fixed_size"),
            wave_size: count(".wavefront_size"),
            sgpr_count: count(".sgpr_count"),
            vgpr_count: count(".vgpr_count"),
            agpr_count: map.number(".agpr_count"),
            max_flat_workgroup_size: count(".max_flat_workgroup_size"),
            // All zeros is how "none" is written.
            cluster: <[u32; 3]>::try_from(cluster)
                .ok()
                .filter(|size| size.iter().all(|it| (1..=16).contains(it))),
            required_workgroup: required.try_into().ok().filter(|size| *size != [0; 3]),
            uniform_workgroups: map.flag(".uniform_work_group_size"),
            uses_dynamic_stack: map.flag(".uses_dynamic_stack"),
            args: map.list(".args").iter().map(|entry| Argument::read(Map(entry))).collect(),
        }
    }
}

impl Argument {
    /// Whether it is an offset into dynamic LDS, as OpenCL's `local T *` is.
    pub fn is_lds_pointer(&self) -> bool {
        self.value_kind == "dynamic_shared_pointer"
    }

    fn read(map: Map) -> Self {
        Self {
            name: map.text(".name").filter(|name| !name.is_empty()),
            offset: map.number(".offset").unwrap_or(0),
            size: map.number(".size").unwrap_or(0),
            value_kind: map.text(".value_kind").unwrap_or_default(),
            type_name: map.text(".type_name"),
            value_type: map.text(".value_type"),
            address_space: map.text(".address_space"),
            access: map.text(".actual_access").or_else(|| map.text(".access")),
            pointee_align: map.number(".pointee_align"),
            is_const: map.flag(".is_const"),
        }
    }

    /// The bytes of the kernarg segment that it takes up.
    pub fn bytes(&self) -> Range<u32> {
        self.offset..self.offset.saturating_add(self.size)
    }

    /// Whether the runtime fills it in, and not the caller.
    pub fn is_hidden(&self) -> bool {
        self.value_kind.starts_with("hidden_")
    }

    /// Whether it is declared as a pointer to global memory.
    pub fn is_buffer(&self) -> bool {
        self.value_kind == "global_buffer"
    }

    /// What to call the argument at `index` of `.args`: its name, its hidden kind, or `arg3`.
    pub fn label(&self, index: usize) -> String {
        match &self.name {
            Some(name) => name.clone(),
            None if self.is_hidden() => self.value_kind.clone(),
            None => format!("arg{index}"),
        }
    }
}

#[derive(Clone, Copy)]
struct Map<'a>(&'a Value);

impl<'a> Map<'a> {
    fn get(self, key: &str) -> Option<&'a Value> {
        self.0.as_map()?.iter().find(|(name, _)| name.as_str() == Some(key)).map(|(_, value)| value)
    }

    fn list(self, key: &str) -> &'a [Value] {
        self.get(key).and_then(Value::as_array).map_or(&[], Vec::as_slice)
    }

    fn number(self, key: &str) -> Option<u32> {
        number(self.get(key)?)
    }

    fn flag(self, key: &str) -> bool {
        self.get(key).and_then(Value::as_bool).unwrap_or_else(|| self.number(key) > Some(0))
    }

    fn text(self, key: &str) -> Option<String> {
        Some(match self.get(key)? {
            Value::String(text) => String::from_utf8_lossy(text.as_bytes()).into_owned(),
            other => other.to_string(),
        })
    }
}

/// A number too large for its field stays too large, so that the checks see it.
fn number(value: &Value) -> Option<u32> {
    match value {
        Value::Integer(n) => Some(n.as_u64().and_then(|n| n.try_into().ok()).unwrap_or(u32::MAX)),
        other => other.as_str()?.parse().ok(),
    }
}

/// Finds the entry for a descriptor. Each entry is handed out once.
#[derive(Default)]
pub(super) struct Index<'a> {
    by_symbol: FxHashMap<&'a str, &'a KernelMetadata>,
    by_name: FxHashMap<&'a str, &'a KernelMetadata>,
}

impl<'a> Index<'a> {
    pub(super) fn of(metadata: Option<&'a Metadata>) -> Self {
        let mut index = Self::default();
        for kernel in metadata.iter().flat_map(|metadata| metadata.kernels.iter().rev()) {
            index.by_symbol.insert(&kernel.symbol, kernel);
            index.by_name.insert(&kernel.name, kernel);
        }
        index
    }

    pub(super) fn take(&mut self, symbol: &str, name: &str) -> Option<&'a KernelMetadata> {
        let named = self.by_name.remove(name);
        self.by_symbol.remove(symbol).or(named)
    }
}

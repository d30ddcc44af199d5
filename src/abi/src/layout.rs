//! Where each argument lies in the kernarg segment, and how it reaches its registers.
//!
//! The planner and the analysis of real code both answer in this form, so one drawing and one
//! JSON shape serve both.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Serialize, Serializer};

use super::{AXES, EntryState, EntryValue, Place};
use diagnostic::{Span, listed};
use isa::{Feature, Target};

/// A kernel's arguments and entry registers.
#[derive(Clone, Debug, PartialEq)]
pub struct Layout {
    pub name: String,
    pub target: Target,
    pub kernarg_bytes: u32,
    pub entry: EntryState,
    /// In the order of the metadata's `.args`, or of offsets for a plan.
    pub args: Vec<Slot>,
    /// Every read of the segment whose bytes are known, in order of address.
    pub loads: Vec<Load>,
}

/// One argument.
#[derive(Clone, Debug, PartialEq)]
pub struct Slot {
    pub name: String,
    /// Such as `f32` or `ptr`. Empty when the metadata does not say.
    pub type_name: String,
    pub bytes: Range<u32>,
    /// Whether the runtime fills it in.
    pub hidden: bool,
    pub how: How,
    /// The SGPRs in which its dwords first arrive, lowest dword first.
    pub sgprs: Vec<u32>,
    /// The loads that first bring it in, as indices into [`Layout::loads`].
    pub loads: Vec<usize>,
    /// The bit of its first SGPR at which it starts.
    pub first_bit: u32,
}

/// How an argument reaches registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum How {
    Preloaded,
    Loaded,
    /// Preloading covers only a part of it.
    Split,
    /// No instruction reads it.
    Unused,
    /// No read of it was found, but the kernarg pointer goes where analysis cannot follow.
    Unknown,
}

/// One instruction that reads the kernarg segment.
#[derive(Clone, Debug, PartialEq)]
pub struct Load {
    pub bytes: Range<u32>,
    /// Empty for a load into VGPRs.
    pub sgprs: Range<u32>,
    /// Absent in a plan.
    pub address: Option<u64>,
    pub span: Option<Span>,
    /// Whether it runs only under firmware that does not preload.
    pub fallback: bool,
}

/// What an SGPR can hold from the dispatcher or from the kernarg segment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Content {
    Bytes(Range<u32>),
    Entry(EntryValue),
}

/// What one SGPR holds at some point.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Holding {
    pub sgpr: u32,
    pub content: Content,
    /// Whether every path agrees.
    pub certain: bool,
}

/// The bytes that two ranges share, if any.
pub fn overlap(a: &Range<u32>, b: &Range<u32>) -> Option<Range<u32>> {
    Some(a.start.max(b.start)..a.end.min(b.end)).filter(|shared| !shared.is_empty())
}

/// Registers as an assembler writes them, such as `s[2:3], s8`.
pub fn sgpr_list(sgprs: &[u32]) -> String {
    let runs = sgprs.chunk_by(|&a, &b| a + 1 == b);
    let runs = runs.map(|run| Place::Sgprs(run[0]..run[0] + run.len() as u32).to_string());
    runs.collect::<Vec<_>>().join(", ")
}

impl Layout {
    /// How many dwords are preloaded.
    pub fn preload_length(&self) -> u32 {
        self.entry.preloaded().count() as u32
    }

    /// The most dwords that could be preloaded beside the other user SGPRs.
    pub fn preload_budget(&self) -> u32 {
        let processor = self.target.processor;
        let users =
            self.entry.registers.iter().filter(|it| matches!(it.value, EntryValue::User(_)));
        let taken: usize = users.filter_map(|it| Some(it.place.sgprs()?.len())).sum();
        let limit =
            if processor.has(Feature::KernargPreload) { processor.max_user_sgprs() } else { 0 };
        limit.saturating_sub(taken as u32)
    }

    /// The arguments that have any of these bytes, each with its index.
    pub fn args_in(&self, bytes: Range<u32>) -> impl Iterator<Item = (usize, &Slot)> {
        self.args.iter().enumerate().filter(move |(_, slot)| overlap(&slot.bytes, &bytes).is_some())
    }

    /// Words for a dword of the segment, such as "`n`" or "the high half of `x`".
    pub fn describe(&self, bytes: Range<u32>) -> String {
        let name = |(_, slot): (usize, &Slot)| match (slot.bytes.len(), slot.part(bytes.start)) {
            (..=4, _) => format!("`{}`", slot.name),
            (8, 0) => format!("the low half of `{}`", slot.name),
            (8, _) => format!("the high half of `{}`", slot.name),
            (_, dword) => format!("dword {dword} of `{}`", slot.name),
        };
        Some(listed(self.args_in(bytes.clone()).map(name)))
            .filter(|names| !names.is_empty())
            .unwrap_or_else(|| format!("kernarg bytes {} to {}", bytes.start, bytes.end - 1))
    }

    /// The stretches of the segment that no argument covers.
    pub fn padding(&self) -> Vec<Range<u32>> {
        let mut covered: Vec<Range<u32>> = self.args.iter().map(|it| it.bytes.clone()).collect();
        covered.sort_by_key(|bytes| bytes.start);
        covered.push(self.kernarg_bytes..self.kernarg_bytes);
        let mut holes = Vec::new();
        let mut end = 0;
        for bytes in covered {
            holes.extend(overlap(&(end..bytes.start), &(0..self.kernarg_bytes)));
            end = end.max(bytes.end);
        }
        holes
    }

    /// The line of the first load of an argument.
    pub fn load_span(&self, slot: &Slot) -> Option<&Span> {
        self.loads.get(*slot.loads.first()?)?.span.as_ref()
    }

    /// What is in other registers than it was `before`, such as "workgroup id x: s4 to s5".
    pub fn moves_since(&self, before: &Layout) -> Vec<String> {
        let before = before.places();
        let moved = self.places().into_iter().filter_map(|(key, now)| {
            let (_, was) = before.iter().find(|(old, was)| *old == key && *was != now)?;
            Some(format!("{}: {was} to {now}", key.0))
        });
        moved.collect()
    }

    /// Everything that has registers. A number tells apart the arguments that share a name.
    fn places(&self) -> Vec<((String, usize), String)> {
        let entry = self.entry.registers.iter();
        let entry = entry.filter(|it| !matches!(it.value, EntryValue::Preloaded { .. }));
        let mut places: Vec<_> =
            entry.map(|it| ((it.value.to_string(), 0), it.place.to_string())).collect();
        let mut seen = BTreeMap::new();
        for slot in &self.args {
            let repeat = *seen.entry(&slot.name).and_modify(|count| *count += 1).or_insert(1);
            if !slot.sgprs.is_empty() {
                places.push(((slot.name.clone(), repeat), slot.registers()));
            }
        }
        places
    }
}

impl Slot {
    /// Which of its dwords holds the segment's byte `offset`.
    pub fn part(&self, offset: u32) -> u32 {
        offset.saturating_sub(self.bytes.start) / 4
    }

    /// The bits of its SGPR that it takes up, if it is smaller than one.
    pub fn bits(&self) -> Option<Range<u32>> {
        let first = self.first_bit;
        let size = self.bytes.len() as u32;
        (self.sgprs.len() == 1 && (1..4).contains(&size) && first + size * 8 <= 32)
            .then(|| first..first + size * 8)
    }

    /// Its registers, such as `s[2:3]` or `s4 bits 31:16`.
    pub fn registers(&self) -> String {
        let bits = self.bits().map(|bits| format!(" bits {}:{}", bits.end - 1, bits.start));
        sgpr_list(&self.sgprs) + bits.as_deref().unwrap_or_default()
    }
}

impl How {
    /// The word that reports use.
    pub fn name(self) -> &'static str {
        match self {
            Self::Preloaded => "preloaded",
            Self::Loaded => "loaded",
            Self::Split => "split",
            Self::Unused => "unused",
            Self::Unknown => "unknown",
        }
    }
}

impl Load {
    /// The SGPR that receives the byte at `offset`.
    pub fn sgpr_of(&self, offset: u32) -> Option<u32> {
        let sgpr = self.sgprs.start + offset.checked_sub(self.bytes.start)? / 4;
        (self.bytes.contains(&offset) && self.sgprs.contains(&sgpr)).then_some(sgpr)
    }
}

/// An entry of the report's `kernels`, but for its `resources`.
#[derive(Serialize)]
struct KernelJson<'a> {
    name: &'a str,
    target: Target,
    kernarg_size: u32,
    preload_length: u32,
    preload_budget: u32,
    kernarg_ptr_sgprs: Vec<u32>,
    workgroup_id_sgprs: BTreeMap<&'static str, u32>,
    entry: Vec<EntryJson>,
    args: Vec<ArgJson<'a>>,
    loads: Vec<LoadJson>,
}

#[derive(Serialize)]
struct EntryJson {
    register: String,
    holds: String,
}

#[derive(Serialize)]
struct ArgJson<'a> {
    name: &'a str,
    offset: u32,
    size: usize,
    how: How,
    sgprs: &'a [u32],
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<u32>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    hidden: bool,
}

#[derive(Serialize)]
struct LoadJson {
    offset: u32,
    size: usize,
    sgprs: Vec<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<u32>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    fallback: bool,
}

impl Serialize for Layout {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let id = |axis| Some((AXES[axis], self.entry.sgprs(EntryValue::WorkgroupId(axis))?.start));
        let entry = self.entry.registers.iter().map(|register| EntryJson {
            register: register.place.to_string(),
            holds: register.value.to_string(),
        });
        let args = self.args.iter().map(|slot| ArgJson {
            name: &slot.name,
            offset: slot.bytes.start,
            size: slot.bytes.len(),
            how: slot.how,
            sgprs: &slot.sgprs,
            line: self.load_span(slot).map(|span| span.line),
            hidden: slot.hidden,
        });
        let loads = self.loads.iter().map(|load| LoadJson {
            offset: load.bytes.start,
            size: load.bytes.len(),
            sgprs: load.sgprs.clone().collect(),
            line: load.span.as_ref().map(|span| span.line),
            fallback: load.fallback,
        });
        KernelJson {
            name: &self.name,
            target: self.target,
            kernarg_size: self.kernarg_bytes,
            preload_length: self.preload_length(),
            preload_budget: self.preload_budget(),
            kernarg_ptr_sgprs: self.entry.kernarg_ptr().unwrap_or_default().collect(),
            workgroup_id_sgprs: (0..3).filter_map(id).collect(),
            entry: entry.collect(),
            args: args.collect(),
            loads: loads.collect(),
        }
        .serialize(serializer)
    }
}

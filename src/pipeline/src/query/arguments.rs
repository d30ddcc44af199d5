//! A kernel's arguments: their values, which registers hold them, and which lines touch them.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use crate::KernelReport;
use abi::{Content, Holding, Layout, Slot, overlap, sgpr_list};
use analysis::Analysis;
use code_object::{Kernel, Program};
use diagnostic::Span;
use launch::Prepared;

/// What a line does with an argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Uses,
    Loads,
    /// It loads it only on the entry for firmware that cannot preload.
    LoadsAsFallback,
    /// It is the directive that has it preloaded.
    Preloads,
}

impl Role {
    /// As a phrase about the argument of this name.
    pub fn describe(self, name: &str) -> String {
        match self {
            Self::Uses => format!("uses {name}"),
            Self::Loads => format!("loads {name}"),
            Self::LoadsAsFallback => format!("loads {name}, if it is not preloaded"),
            Self::Preloads => format!("preloads {name}"),
        }
    }
}

/// The lines that have to do with an argument. One that both loads and uses it counts as a load.
pub fn lines_of(program: &Program, of: &KernelReport, argument: &Slot) -> BTreeMap<Span, Role> {
    let kernargs = &of.analysis.kernargs;
    let mut lines = BTreeMap::new();
    for index in kernargs.uses(&argument.bytes) {
        lines.extend(program.lines_of(index).map(|line| (line, Role::Uses)));
    }
    let loads = kernargs.layout.loads.iter();
    for load in loads.filter(|load| overlap(&load.bytes, &argument.bytes).is_some()) {
        let Some(index) = load.address.and_then(|address| program.index_of(address)) else {
            continue;
        };
        let role = if load.fallback { Role::LoadsAsFallback } else { Role::Loads };
        lines.extend(program.lines_of(index).map(|line| (line, role)));
    }
    // Each preloaded SGPR holds the four bytes at its offset.
    let mut preloaded = kernargs.layout.entry.preloaded();
    if preloaded.any(|(_, at)| overlap(&(at..at + 4), &argument.bytes).is_some()) {
        let length = ".amdhsa_user_sgpr_kernarg_preload_length";
        let directive = program.source.directive(&of.kernel.name, length);
        lines.extend(directive.map(|it| (Span::line(it.file, it.line), Role::Preloads)));
    }
    lines
}

/// The arguments that these instructions read, as indices into the layout's.
pub fn read_by(analysis: &Analysis, instructions: &[usize]) -> BTreeSet<usize> {
    let kernargs = &analysis.kernargs;
    let uses = instructions.iter().flat_map(|&index| kernargs.main.uses_at(index));
    let bytes = uses.filter_map(|it| it.fact.tag.bytes());
    bytes.flat_map(|bytes| kernargs.layout.args_in(bytes)).map(|(index, _)| index).collect()
}

/// The layout, with the launch's names for the arguments that the metadata leaves without.
pub fn named<'a>(
    layout: &'a Layout,
    kernel: &Kernel,
    launch: Option<&Prepared>,
) -> Cow<'a, Layout> {
    let mut named = Cow::Borrowed(layout);
    for (index, slot) in layout.args.iter().enumerate() {
        let has_name =
            kernel.args().iter().any(|it| it.offset == slot.bytes.start && it.name.is_some());
        let mut given = launch.into_iter().flat_map(|launch| &launch.values);
        let whole = given.find(|it| slot.bytes == (it.offset..it.offset + it.size));
        if let Some(value) = whole.filter(|it| !has_name && it.name != slot.name) {
            named.to_mut().args[index].name = value.name.clone();
        }
    }
    named
}

/// What a launch gives an argument. The launch file may give a struct or a vector in parts.
pub fn value(launch: &Prepared, argument: &Slot) -> Option<String> {
    if argument.hidden {
        let range = argument.bytes.start as usize..argument.bytes.end as usize;
        // The bytes are little-endian.
        let bytes = launch.dispatch.kernarg.get(range)?.iter();
        return Some(bytes.rfold(0_u64, |all, &byte| all << 8 | u64::from(byte)).to_string());
    }
    let parts = launch.values.iter().filter(|value| argument.bytes.contains(&value.offset));
    Some(parts.map(|value| value.text.as_str()).collect::<Vec<_>>().join(", "))
}

/// The SGPRs that hold some of an argument. A question mark means on some paths only.
pub fn held_in(argument: &Slot, holdings: &[Holding]) -> Option<String> {
    let holds = |it: &&Holding| match &it.content {
        Content::Bytes(bytes) => overlap(bytes, &argument.bytes).is_some(),
        Content::Entry(_) => false,
    };
    let mut sgprs: Vec<u32> = holdings.iter().filter(holds).map(|it| it.sgpr).collect();
    sgprs.dedup();
    let doubt = if holdings.iter().filter(holds).all(|it| it.certain) { "" } else { "?" };
    (!sgprs.is_empty()).then(|| sgpr_list(&sgprs) + doubt)
}

/// The argument or the entry value that an SGPR holds on every path.
pub fn held_by(sgpr: u32, holdings: &[Holding], layout: &Layout) -> Option<String> {
    let holding = holdings.iter().find(|it| it.certain && it.sgpr == sgpr)?;
    Some(match &holding.content {
        Content::Bytes(bytes) => layout.describe(bytes.clone()).replace('`', ""),
        Content::Entry(value) => value.to_string(),
    })
}

/// A grid or a workgroup, without the dimensions that it does not use.
pub fn extents(extents: [u32; 3], separator: &str) -> String {
    let used = extents.iter().rposition(|&extent| extent != 1).unwrap_or(0);
    extents[..=used].iter().map(u32::to_string).collect::<Vec<_>>().join(separator)
}

//! The true map from the kernarg segment to SGPRs, found by following the kernarg pointer.
//!
//! The map is that of the entry which preloading firmware takes. An argument is "unused" only if
//! the pointer was followed everywhere that it went; otherwise it is "unknown".

mod access;
mod flow;
mod reorder;
mod state;
#[cfg(test)]
mod tests;
mod trail;

use std::collections::BTreeMap;
use std::ops::Range;

use super::Cfg;
use abi::{Content, EntryState, Holding, How, Layout, Load, Slot, overlap};
use code_object::{Argument, Kernel, Program};

pub use access::Access;
pub use reorder::Reordering;
pub use state::{Fact, State, Tag};
pub use trail::{Trail, Use};

/// What a kernel does with its arguments.
#[derive(Clone, Debug)]
pub struct Kernargs {
    pub layout: Layout,
    /// From the preloading entry if there is one, and else from byte 0.
    pub main: Trail,
    /// From byte 0 with nothing preloaded, for a kernel that has both entries.
    pub fallback: Option<Trail>,
}

impl Kernargs {
    /// Follows a kernel's arguments from each of its entries.
    pub fn of(program: &Program, kernel: &Kernel, cfg: &Cfg) -> Self {
        let entry = EntryState::of(kernel);
        let follow = |block, preloads| {
            Trail::follow(program, cfg, block, State::at_entry(kernel, &entry, preloads))
        };
        let main = follow(cfg.preload_entry.or(cfg.entry), true);
        let fallback = cfg.preload_entry.map(|_| follow(cfg.entry, false));
        let mut layout = Layout {
            name: kernel.name.clone(),
            target: program.object.target,
            kernarg_bytes: kernel.kernarg_bytes(),
            loads: loads(program, kernel, cfg, &main, fallback.as_ref()),
            args: Vec::new(),
            entry,
        };
        let readers = Readers::of(&layout);
        let slot = |(index, arg)| readers.slot(&layout, index, arg, main.complete);
        layout.args = kernel.args().iter().enumerate().map(slot).collect();
        Self { layout, main, fallback }
    }

    /// What the SGPRs hold just before the instruction at `index`, if it can be reached.
    pub fn holdings(&self, program: &Program, cfg: &Cfg, index: usize) -> Option<Vec<Holding>> {
        let mut trails = std::iter::once(&self.main).chain(&self.fallback);
        let state = trails.find_map(|trail| trail.before(program, cfg, index))?;
        let holding = |fact: &Fact| {
            let content = match fact.tag {
                Tag::Bytes { .. } => Content::Bytes(fact.tag.bytes()?),
                Tag::Pointer(_) | Tag::PointerHigh => Content::Entry(state::KERNARG_PTR),
                Tag::Entry(value, _) => Content::Entry(value),
                Tag::NotPreloaded | Tag::Disabled(_) => return None,
            };
            let certain = state.only(fact.register()).is_some();
            fact.register().is_sgpr().then(|| Holding { sgpr: fact.slot.into(), content, certain })
        };
        let mut holdings: Vec<Holding> = state.facts().iter().filter_map(holding).collect();
        holdings.dedup();
        Some(holdings)
    }

    /// The instructions that read or copy a register holding some of these bytes, in order.
    pub fn uses(&self, bytes: &Range<u32>) -> impl Iterator<Item = usize> {
        let holds =
            move |it: &&Use| it.fact.tag.bytes().and_then(|it| overlap(&it, bytes)).is_some();
        self.main.uses.iter().filter(holds).map(|it| it.index)
    }
}

fn loads(
    program: &Program,
    kernel: &Kernel,
    cfg: &Cfg,
    main: &Trail,
    fallback: Option<&Trail>,
) -> Vec<Load> {
    let only_fallback = fallback.iter().flat_map(|trail| &trail.accesses);
    let only_fallback = only_fallback.filter(|access| !main.reaches(cfg, access.index));
    let load = |access: &Access, fallback| {
        let address = program.code[access.index].address;
        let sgprs = access.destination.filter(|it| it.is_sgpr());
        Some(Load {
            bytes: access.bytes().filter(|_| !access.is_elsewhere(kernel))?,
            sgprs: sgprs.map_or(0..0, |run| run.index.into()..run.end().into()),
            address: Some(address),
            span: program.source.span(address),
            fallback,
        })
    };
    let mut loads: Vec<Load> = only_fallback.filter_map(|access| load(access, true)).collect();
    loads.extend(main.accesses.iter().filter_map(|access| load(access, false)));
    loads.sort_by_key(|load| load.address);
    loads
}

/// For each dword of the segment that the main entry loads, the loads that read it.
struct Readers(BTreeMap<u32, Vec<usize>>);

impl Readers {
    fn of(layout: &Layout) -> Self {
        let mut readers = Self(Default::default());
        for (index, load) in layout.loads.iter().enumerate().filter(|(_, load)| !load.fallback) {
            for dword in load.bytes.start / 4..load.bytes.end.div_ceil(4) {
                readers.0.entry(dword).or_default().push(index);
            }
        }
        readers
    }

    fn slot(&self, layout: &Layout, index: usize, arg: &Argument, complete: bool) -> Slot {
        let bytes = arg.bytes();
        let dwords = bytes.start / 4..bytes.end.div_ceil(4);
        let preloaded = layout.entry.preloaded().map(|(sgpr, offset)| (offset / 4, sgpr));
        let mut places: Vec<_> = preloaded.filter(|(dword, _)| dwords.contains(dword)).collect();
        let preloaded = places.len();
        let mut loads = Vec::new();
        for (&dword, readers) in self.0.range(dwords.clone()) {
            let reads = |&&load: &&usize| overlap(&layout.loads[load].bytes, &bytes).is_some();
            let is_new = !places[..preloaded].iter().any(|place| place.0 == dword);
            if let Some(&first) = readers.iter().find(reads).filter(|_| is_new) {
                let load = &layout.loads[first];
                places.extend(load.sgpr_of(load.bytes.start.max(4 * dword)).map(|it| (dword, it)));
                loads.push(first);
            }
        }
        places.sort_unstable();
        loads.dedup();
        let how = match preloaded {
            0 if !loads.is_empty() => How::Loaded,
            0 if complete => How::Unused,
            0 => How::Unknown,
            _ if preloaded == dwords.len() => How::Preloaded,
            _ => How::Split,
        };
        let sgprs = places.into_iter().map(|(_, sgpr)| sgpr).collect();
        // A narrow load brings its bytes down to bit 0.
        let base =
            loads.first().filter(|_| preloaded == 0).map_or(0, |&it| layout.loads[it].bytes.start);
        let first_bit = bytes.start.wrapping_sub(base) % 4 * 8;
        let name = arg.label(index);
        let hidden = arg.is_hidden();
        Slot { name, type_name: type_name(arg), bytes, hidden, how, sgprs, loads, first_bit }
    }
}

fn type_name(arg: &Argument) -> String {
    match (&arg.type_name, &arg.value_type) {
        (Some(name), _) => name.clone(),
        _ if arg.is_buffer() => "ptr".into(),
        (_, value_type) => value_type.clone().unwrap_or_default(),
    }
}

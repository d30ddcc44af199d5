//! A code object as if it held only some of its kernels, so that one kernel of a library costs
//! no more to read, check or disassemble than it would alone.

use std::ops::Range;

use rmpv::Value;
use rustc_hash::FxHashSet;

use super::{CodeObject, Kernel, Section, SymbolKind};

impl CodeObject {
    /// The addresses of a kernel's code and padding, less any function that follows them.
    pub fn extent(&self, kernel: &Kernel) -> Range<u64> {
        let first = self.symbols.partition_point(|symbol| symbol.address < kernel.entry);
        let inside = self.symbols[first..].iter().take_while(|it| it.address < kernel.end);
        let mut functions = inside.filter(|symbol| symbol.kind == SymbolKind::Function);
        let own = functions.next().filter(|it| it.address == kernel.entry && it.size > 0);
        let next = own.and_then(|own| functions.find(|it| it.address - own.address >= own.size));
        kernel.entry..next.map_or(kernel.end, |symbol| symbol.address)
    }

    /// Forgets the code, descriptor and metadata of every other kernel, which can leave a section
    /// in several pieces. Functions and data stay, and so do the bytes and segments that are loaded.
    pub fn keep_kernels(&mut self, keep: impl Fn(&Kernel) -> bool) {
        let (kept, dropped): (Vec<_>, Vec<_>) = self.kernels.drain(..).partition(keep);
        let entries: FxHashSet<u64> = kept.iter().map(|kernel| kernel.entry).collect();
        let code = dropped.iter().filter(|it| !entries.contains(&it.entry));
        let descriptor = |it: &Kernel| it.descriptor_address..it.descriptor_address + 64;
        let mut holes: Vec<_> =
            code.map(|kernel| self.extent(kernel)).chain(dropped.iter().map(descriptor)).collect();
        // What follows a hole moves, so the next kernel starts a piece that keeps its alignment.
        let first_hole = holes.iter().map(|hole| hole.start).min().unwrap_or(u64::MAX);
        holes.extend(entries.iter().filter(|&&at| at > first_hole).map(|&at| at..at));
        holes.sort_by_key(|hole| (hole.start, hole.end));

        self.sections = self.sections.iter().flat_map(|it| pieces(it, &holes)).collect();
        self.symbols.retain(|symbol| {
            let before = &holes[..holes.partition_point(|hole| hole.start <= symbol.address)];
            !before.last().is_some_and(|hole| hole.contains(&symbol.address))
        });
        let described = dropped.iter().filter_map(|kernel| kernel.metadata.as_ref());
        let gone: FxHashSet<&str> = described.map(|it| it.symbol.as_str()).collect();
        if let Some(metadata) = &mut self.metadata {
            metadata.kernels.retain(|it| !gone.contains(it.symbol.as_str()));
            for list in metadata.documents.iter_mut().filter_map(kernel_list) {
                list.retain(|it| it[".symbol"].as_str().is_none_or(|it| !gone.contains(it)));
            }
        }
        self.kernels = kept;
    }
}

fn kernel_list(document: &mut Value) -> Option<&mut Vec<Value>> {
    let Value::Map(entries) = document else { return None };
    match entries.iter_mut().find(|(key, _)| key.as_str() == Some("amdhsa.kernels"))? {
        (_, Value::Array(list)) => Some(list),
        _ => None,
    }
}

/// What is left of a section between sorted holes.
fn pieces(section: &Section, holes: &[Range<u64>]) -> Vec<Section> {
    let Range { start, end } = section.addresses();
    if !section.loaded || section.file_range.len() as u64 != end - start || start == end {
        return vec![section.clone()];
    }
    let offset = |address: u64| section.file_range.start + (address - start) as usize;
    let inside = holes.iter().filter(|hole| hole.start < end && hole.end > start);
    let mut pieces = Vec::new();
    let mut address = start;
    for hole in inside.cloned().chain(std::iter::once(end..end)) {
        if hole.start > address {
            let size = hole.start - address;
            let file_range = offset(address)..offset(hole.start);
            pieces.push(Section { address, size, file_range, ..section.clone() });
        }
        address = address.max(hole.end);
    }
    pieces
}

//! The preload planner: which arguments to preload, in what order, and how to load the rest.
//!
//! For 4- and 8-byte arguments this is rocRoller's rule (`decidePreloadedKernargs` and
//! `PickInstructionWidthBytes`). It departs from it only where that rule goes wrong: arguments
//! smaller than a dword share an SGPR, and a cap never takes the kernarg pointer's two registers.

use std::cmp::Reverse;
use std::ops::Range;

use super::{EntryState, How, Layout, Load, Parameter, Slot};
use code_object::{Descriptor, UserSgpr};
use isa::{Feature, Target};

/// What the planner needs to know of an argument.
#[derive(Clone, Debug)]
pub struct Item {
    pub name: String,
    pub type_name: String,
    pub size: u32,
}

/// The choices that shape a plan.
#[derive(Clone, Copy, Debug)]
pub struct PlanOptions {
    pub target: Target,
    /// The most dwords to preload.
    pub cap: Option<u32>,
    /// How many workgroup and work-item ids the kernel takes, from 1 to 3.
    pub dimensions: u32,
    /// Loads each argument by itself, and not all of them as one range.
    pub lazy: bool,
    /// Leaves the arguments in order, at their natural alignment, and preloads a prefix.
    pub keep_order: bool,
    /// Keeps the kernarg pointer wherever a fallback prologue would need it.
    pub fallback: bool,
    /// Which of [`UserSgpr::ALL`] the kernel takes whatever the plan needs.
    pub user_sgprs: [bool; 7],
}

/// The SGPRs that every supported target lets a kernel name.
pub(super) const SGPR_LIMIT: u32 = 102;

impl PlanOptions {
    /// rocRoller's defaults.
    pub fn new(target: Target) -> Self {
        Self {
            target,
            cap: None,
            dimensions: 1,
            lazy: false,
            keep_order: false,
            fallback: false,
            user_sgprs: [false; 7],
        }
    }

    /// The user SGPRs that come before the preloaded ones.
    fn leading(&self, pointer: bool) -> Vec<UserSgpr> {
        let wanted = |&value: &UserSgpr| {
            self.user_sgprs[value as usize] || pointer && value == UserSgpr::KernargPtr
        };
        UserSgpr::ALL.into_iter().filter(wanted).collect()
    }

    /// The dwords that may be preloaded, for arguments that take `total_bytes`.
    fn budget(&self, total_bytes: u32) -> u32 {
        let processor = self.target.processor;
        let limit =
            if processor.has(Feature::KernargPreload) { processor.max_user_sgprs() } else { 0 };
        let room = |pointer| {
            let taken = self.leading(pointer).iter().map(|value| value.dwords()).sum();
            limit.saturating_sub(taken).min(self.cap.unwrap_or(limit))
        };
        room(self.has_fallback() || total_bytes.div_ceil(4) > room(false))
    }

    fn has_fallback(&self) -> bool {
        self.fallback && self.target.processor.has(Feature::PreloadPrologue)
    }
}

impl Item {
    /// The largest power of two that divides its size, which for any number or vector is its size.
    fn align(&self) -> u32 {
        1 << self.size.trailing_zeros().min(7)
    }
}

impl From<&Parameter> for Item {
    fn from(parameter: &Parameter) -> Self {
        let Parameter { name, kind } = parameter;
        Self { name: name.clone(), type_name: kind.to_string(), size: kind.size() }
    }
}

/// Lays out arguments that are given in order of first use. Together they must be under 2 GiB.
pub fn plan(name: &str, items: &[Item], options: &PlanOptions) -> Layout {
    let mut args =
        if options.keep_order { in_order(items, options) } else { packed(items, options) };
    let end = |how: Option<How>| {
        let slots = args.iter().filter(|slot| how.is_none_or(|how| slot.how == how));
        slots.map(|slot| slot.bytes.end).max().unwrap_or(0).next_multiple_of(4)
    };
    let kernarg_bytes = end(None);
    let preloaded_bytes = end(Some(How::Preloaded));
    let pointer = kernarg_bytes > preloaded_bytes || (options.has_fallback() && kernarg_bytes > 0);
    let processor = options.target.processor;
    let descriptor = Descriptor::asking(
        processor,
        &options.leading(pointer),
        preloaded_bytes / 4,
        options.dimensions,
    );
    let entry = EntryState::from_descriptor(&descriptor);

    let first_preloaded = entry.preloaded().next().map_or(0, |(sgpr, _)| sgpr);
    let split = args.partition_point(|slot| slot.how == How::Preloaded);
    let (preloaded, loaded) = args.split_at_mut(split);
    assign(preloaded, 0, first_preloaded);
    let loads = load(loaded, entry.sgpr_count(), options.lazy);
    Layout { name: name.to_owned(), target: options.target, kernarg_bytes, entry, args, loads }
}

/// First fit, and then each group largest first, which leaves no holes inside a group.
fn packed(items: &[Item], options: &PlanOptions) -> Vec<Slot> {
    let mut room = 4 * options.budget(items.iter().map(|item| item.size).sum());
    let (mut preloaded, mut loaded): (Vec<&Item>, Vec<&Item>) = items.iter().partition(|item| {
        let fits = item.size <= room;
        room -= if fits { item.size } else { 0 };
        fits
    });
    preloaded.sort_by_key(|item| Reverse(item.align()));
    loaded.sort_by_key(|item| Reverse(item.align()));
    let mut slots = place(preloaded, 0, How::Preloaded);
    let end = slots.last().map_or(0, |slot| slot.bytes.end);
    slots.extend(place(loaded, end.next_multiple_of(4), How::Loaded));
    slots
}

fn in_order(items: &[Item], options: &PlanOptions) -> Vec<Slot> {
    let mut slots = place(items.iter().collect(), 0, How::Loaded);
    let room = 4 * options.budget(slots.last().map_or(0, |slot| slot.bytes.end));
    for slot in slots.iter_mut().take_while(|slot| slot.bytes.end <= room) {
        slot.how = How::Preloaded;
    }
    slots
}

fn place(items: Vec<&Item>, mut offset: u32, how: How) -> Vec<Slot> {
    let place = |item: &Item| {
        let start = offset.next_multiple_of(item.align());
        offset = start + item.size;
        let Item { name, type_name, .. } = item.clone();
        let sgprs = Vec::new();
        let loads = Vec::new();
        Slot {
            name,
            type_name,
            bytes: start..offset,
            hidden: false,
            how,
            sgprs,
            loads,
            first_bit: start % 4 * 8,
        }
    };
    items.into_iter().map(place).collect()
}

fn dwords(bytes: &Range<u32>) -> Range<u32> {
    bytes.start / 4..bytes.end.div_ceil(4)
}

/// Gives out registers, with dword `first_dword` of the segment in `first_sgpr`.
fn assign(slots: &mut [Slot], first_dword: u32, first_sgpr: u32) {
    for slot in slots {
        slot.sgprs = dwords(&slot.bytes).map(|dword| first_sgpr + dword - first_dword).collect();
    }
}

/// Finds registers and loads for `slots`, from `free` up. What does not fit gets neither, and is
/// for the kernel to load when it has room.
fn load(slots: &mut [Slot], mut free: u32, lazy: bool) -> Vec<Load> {
    let mut loads = Vec::new();
    let together = |a: &Slot, b: &Slot| !lazy || dwords(&a.bytes).end > dwords(&b.bytes).start;
    for block in slots.chunk_by_mut(together) {
        let first_dword = block[0].bytes.start / 4;
        let first_sgpr = block_start(block, free);
        let end_sgpr = |slot: &Slot| first_sgpr + dwords(&slot.bytes).end - first_dword;
        let fitting = block.partition_point(|slot| end_sgpr(slot) <= SGPR_LIMIT);
        let block = &mut block[..fitting];
        let Some(last) = block.last() else { break };
        free = end_sgpr(last);
        assign(block, first_dword, first_sgpr);
        let first_load = loads.len();
        loads.extend(range_loads(first_dword * 4, first_sgpr..free));
        for slot in block {
            let reads = |&index: &usize| super::overlap(&loads[index].bytes, &slot.bytes).is_some();
            slot.loads = (first_load..loads.len()).filter(reads).collect();
        }
    }
    loads
}

/// Where a block of loaded arguments starts. rocRoller aligns it by its length. One that keeps the
/// user's order may start between two boundaries, and is shifted so that wide arguments stay on them.
fn block_start(block: &[Slot], free: u32) -> u32 {
    let register_align = |dwords: usize| match dwords {
        ..2 => 1,
        2..4 => 2,
        _ => 4,
    };
    let all = dwords(&(block[0].bytes.start..block[block.len() - 1].bytes.end));
    let widest = block.iter().map(|slot| register_align(slot.bytes.len() / 4)).max().unwrap_or(1);
    let align = register_align(all.len());
    let phase = all.start % widest;
    (free + align - phase).next_multiple_of(align) + phase - align
}

/// The scalar loads that fill `sgprs` from byte `offset` on.
pub(super) fn range_loads(mut offset: u32, sgprs: Range<u32>) -> Vec<Load> {
    let registers: Vec<u32> = sgprs.collect();
    let end = offset + 4 * registers.len() as u32;
    let mut rest = &registers[..];
    let mut loads = Vec::new();
    while let width @ 4.. = load_width_bytes(offset, end, rest) {
        let bytes = offset..offset + width;
        let sgprs = rest[0]..rest[0] + width / 4;
        offset = bytes.end;
        rest = &rest[sgprs.len()..];
        loads.push(Load { bytes, sgprs, address: None, span: None, fallback: false });
    }
    loads
}

/// The widest load at `offset` that is aligned to its own width in memory and in registers.
fn load_width_bytes(offset: u32, end: u32, registers: &[u32]) -> u32 {
    let fits = |&dwords: &u32| {
        let Some(run) = registers.get(..dwords as usize) else { return false };
        offset.is_multiple_of(4 * dwords)
            && offset + 4 * dwords <= end
            && run[0].is_multiple_of(dwords)
            && run.windows(2).all(|pair| pair[0] + 1 == pair[1])
    };
    [16, 8, 4, 2, 1].into_iter().find(fits).map_or(0, |dwords| 4 * dwords)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{EntryValue, Place};

    fn options(target: &str) -> PlanOptions {
        PlanOptions::new(target.parse().unwrap())
    }

    /// Plans arguments `a`, `b`, ... of these sizes, and compares a one-line account of the result.
    #[track_caller]
    fn check(sizes: &[u32], options: PlanOptions, expected: &str) {
        let item =
            |(name, &size): (char, _)| Item { name: name.into(), type_name: "".into(), size };
        let layout = plan("k", &('a'..).zip(sizes).map(item).collect::<Vec<_>>(), &options);
        let args = |how| {
            let slots = layout.args.iter().filter(move |slot| slot.how == how);
            slots.map(|slot| format!("{}@{} ", slot.name, slot.bytes.start)).collect::<String>()
        };
        let preloaded: Vec<u32> = layout.entry.preloaded().map(|(sgpr, _)| sgpr).collect();
        let loads =
            layout.loads.iter().map(|load| format!(" {}", Place::Sgprs(load.sgprs.clone())));
        let account = format!(
            "{}in {}; x in {}; {}by{}",
            args(How::Preloaded),
            crate::sgpr_list(&preloaded),
            layout.entry.place(EntryValue::WorkgroupId(0)).unwrap(),
            args(How::Loaded),
            loads.collect::<String>(),
        );
        assert_eq!(account, expected);
    }

    #[test]
    fn follows_rocroller_for_4_and_8_bytes() {
        let gfx942 = options("gfx942");
        check(
            &[&[4, 4][..], &[8; 13]].concat(),
            gfx942,
            "c@0 d@8 e@16 f@24 g@32 h@40 a@48 b@52 in s[2:15]; x in s16; \
             i@56 j@64 k@72 l@80 m@88 n@96 o@104 \
             by s[20:21] s[22:23] s[24:25] s[26:27] s[28:29] s[30:31] s[32:33]",
        );
        check(&[4, 8, 4, 8], gfx942, "b@0 d@8 a@16 c@20 in s[0:5]; x in s6; by");
        check(&[8; 8], gfx942, "a@0 b@8 c@16 d@24 e@32 f@40 g@48 h@56 in s[0:15]; x in s16; by");
        check(
            &[8, 8, 8, 8, 8, 8, 8, 8, 4],
            gfx942,
            "a@0 b@8 c@16 d@24 e@32 f@40 g@48 in s[2:15]; x in s16; h@56 i@64 by s[18:19] s20",
        );
        let capped = PlanOptions { cap: Some(3), ..gfx942 };
        check(&[4, 8, 8], capped, "b@0 a@8 in s[2:4]; x in s5; c@16 by s[6:7]");
    }

    #[test]
    fn budgets_are_rocrollers() {
        let none = ["gfx908:xnack+", "gfx1012", "gfx1030", "gfx1200", "gfx1201"].map(|it| (it, 0));
        let some = [("gfx90a", 16), ("gfx942:sramecc+", 16), ("gfx950", 16), ("gfx1250", 32)];
        for (target, dwords) in none.into_iter().chain(some) {
            let budgets = [4 * dwords, 4 * dwords + 4].map(|bytes| options(target).budget(bytes));
            assert_eq!(budgets, [dwords, dwords.saturating_sub(2)], "{target}");
        }
    }

    #[test]
    fn loads_as_one_range_or_one_argument_at_a_time() {
        check(&[4], options("gfx908"), "in ; x in s2; a@0 by s3");
        let eager = PlanOptions { dimensions: 2, ..options("gfx908") };
        check(&[8; 3], eager, "in ; x in s2; a@0 b@8 c@16 by s[4:7] s[8:9]");
        let lazy = PlanOptions { lazy: true, ..eager };
        check(&[8; 3], lazy, "in ; x in s2; a@0 b@8 c@16 by s[4:5] s[6:7] s[8:9]");
        check(&[2, 1, 4], lazy, "in ; x in s2; c@0 a@4 b@6 by s4 s5");
    }

    #[test]
    fn picks_load_widths_as_rocroller_does() {
        let all: Vec<u32> = (0..16).collect();
        assert_eq!(
            [0, 4, 8, 16, 32, 64, 128].map(|end| load_width_bytes(0, end, &all)),
            [0, 4, 8, 16, 32, 64, 64]
        );
        assert_eq!(load_width_bytes(4, 16, &all), 4);
        assert_eq!(load_width_bytes(0, 16, &[0, 1, 3, 4, 5]), 8);
        assert_eq!(load_width_bytes(0, 16, &[1, 3, 4, 5]), 4);
        assert_eq!(load_width_bytes(0, 16, &[4, 5, 6, 7, 8]), 16);
        assert_eq!(range_loads(4, 3..4)[0].bytes, 4..8);
    }

    #[test]
    fn mends_the_rules_weak_spots() {
        let gfx942 = options("gfx942");
        check(&[1, 2, 8, 1], gfx942, "c@0 b@8 a@10 d@11 in s[0:2]; x in s3; by");
        check(
            &[16, 16, 16, 4, 4, 4, 4],
            PlanOptions { cap: Some(15), ..gfx942 },
            "a@0 b@16 c@32 d@48 e@52 in s[2:15]; x in s16; f@56 g@60 by s[18:19]",
        );
        let capped = PlanOptions { cap: Some(2), ..gfx942 };
        check(&[4, 16, 8], capped, "a@0 in s2; x in s3; b@16 c@32 by s[4:7] s[8:9]");
    }

    #[test]
    fn keeps_order_and_pointer_when_asked() {
        let kept = PlanOptions { keep_order: true, fallback: true, ..options("gfx942") };
        check(&[4, 8, 8], kept, "a@0 b@8 c@16 in s[2:7]; x in s8; by");
        let capped = PlanOptions { cap: Some(1), ..kept };
        check(&[4, 4, 8], capped, "a@0 in s2; x in s3; b@4 c@8 by s5 s[6:7]");
        let no_prologue = PlanOptions { fallback: true, ..options("gfx1250") };
        check(&[4, 8], no_prologue, "b@0 a@8 in s[0:2]; x in ttmp9; by");
    }
}

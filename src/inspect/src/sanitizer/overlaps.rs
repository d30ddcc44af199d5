//! Two workgroups that write the same bytes without atomics.
//!
//! Workgroups run on many threads at once, so each only lists its stores. The lists are replayed in
//! dispatch order against a table of who wrote each dword, and the findings never depend on timing.

use rustc_hash::FxHashMap;

use super::undefined::Use;
use crate::effect::Area;
use crate::facts::Transfer;
use crate::occurrences::{Detail, Moment, Occurrences, causes, describe_bytes, hull};
use diagnostic::{Code, Diagnostic, Severity, Site};
use emulator::memory::{Access, AccessKind, Memory, Region};
use emulator::state::{Wave, lanes_of, low_bits};
use emulator::{Context, Workgroup};
use isa::{Action, Atomic};

pub const WORKGROUP_RACE: Code = Code {
    name: "workgroup-race",
    summary: "Two workgroups write the same bytes without atomics.",
    explanation: "Workgroups run in any order, so either value may be the one that stays. \
        Usually the address leaves out a workgroup id, or tiles overlap. It is a warning if \
        they write the same values, and a note if one of them first read a flag (one address, \
        with `glc`, `sc0`, `sc1` or a scope) or an atomic's result, which may have told it that \
        the other was done.",
};

const PAGE_DWORDS: usize = 1024;
/// What is left of 64 bits beside a region's id, which is enough for the whole address space.
const DWORD_BITS: u32 = 64 - Memory::MAX_REGIONS.ilog2();
/// A list is rid of its repeats once it is this long, and again each time that it doubles.
const LONG_LIST: usize = 1 << 16;

/// Lists one workgroup's stores at a time.
pub struct Check<'a> {
    context: &'a Context<'a>,
    lists: Vec<List>,
    long: usize,
    has_synchronised: bool,
}

/// The stores of some workgroups: listed, or once merged, replayed.
#[derive(Default)]
pub struct Stores {
    lists: Vec<List>,
    /// By page of [`Store::dword`].
    owners: FxHashMap<u64, Vec<Owner>>,
    seen: Occurrences<Overlap>,
}

struct List {
    id: [u32; 3],
    index: u32,
    stores: Vec<Store>,
}

/// One lane's store to one dword.
#[derive(Clone, Copy)]
struct Store {
    /// From the top: the wave's step, its index in 8 bits, and the lane in 8.
    moment: u64,
    /// The region's id, above [`DWORD_BITS`] bits for the place in it.
    dword: u64,
    value: u32,
    mark: Mark,
}

/// The last workgroup to write a dword.
#[derive(Clone, Copy, Default)]
struct Owner {
    workgroup: u32,
    value: u32,
    mark: Mark,
}

/// A bit for each byte written, four flags, and the instruction's index.
#[derive(Clone, Copy, Default)]
struct Mark(u32);

impl Mark {
    const BYTES: u32 = 0xf;
    const ATOMIC: u32 = 1 << 4;
    /// An atomic that combines with the old value, in a buffer that was given none.
    const NEEDS_VALUE: u32 = 1 << 5;
    /// The workgroup had read something that may have ordered it after another.
    const SYNCHRONISED: u32 = 1 << 6;
    /// Other bytes of the dword are other workgroups'.
    const SHARED: u32 = 1 << 7;

    fn has(self, flag: u32) -> bool {
        self.0 & flag != 0
    }

    fn pc(self) -> usize {
        self.0 as usize >> 8
    }
}

/// Bytes that an earlier workgroup wrote too.
struct Overlap {
    area: Area,
    bytes: [i64; 2],
    other: Owner,
    severity: Severity,
}

impl Detail for Overlap {
    type Key = Area;

    fn key(&self) -> Area {
        self.area
    }

    fn absorb(&mut self, later: &Self, is_same_moment: bool) {
        self.severity = self.severity.min(later.severity);
        if is_same_moment && self.other.workgroup == later.other.workgroup {
            self.bytes = hull(self.bytes, later.bytes);
        }
    }
}

impl<'a> Check<'a> {
    pub fn new(context: &'a Context<'a>) -> Self {
        Self { context, lists: Vec::new(), long: LONG_LIST, has_synchronised: false }
    }

    pub fn start(&mut self, workgroup: &Workgroup) {
        let stores = Vec::with_capacity(self.lists.last().map_or(0, |list| list.stores.len()));
        self.lists.push(List { id: workgroup.id, index: workgroup.index as u32, stores });
        self.long = LONG_LIST;
        self.has_synchronised = false;
    }

    pub fn take(&mut self) -> Stores {
        Stores { lists: std::mem::take(&mut self.lists), ..Stores::default() }
    }

    #[inline(always)]
    pub fn access(
        &mut self,
        now: &Moment,
        wave: &Wave,
        access: &Access,
        region: &Region,
        transfer: &Transfer,
    ) {
        if access.kind != AccessKind::Load {
            self.list(now, wave, access, region, transfer);
        }
        self.has_synchronised |= transfer.is_coherent_read && is_uniform(access);
    }

    fn list(
        &mut self,
        now: &Moment,
        wave: &Wave,
        access: &Access,
        region: &Region,
        transfer: &Transfer,
    ) {
        let Some(List { stores, .. }) = self.lists.last_mut() else { return };
        let is_blank = region.is_blank;
        let kind = match transfer.op.action {
            Action::Atomic(function, _) if is_blank && function != Atomic::Swap => {
                Mark::ATOMIC | Mark::NEEDS_VALUE
            }
            Action::Atomic(..) => Mark::ATOMIC,
            _ => 0,
        };
        let flags =
            (now.pc as u32) << 8 | kind | (u32::from(self.has_synchronised) * Mark::SYNCHRONISED);
        let moment = now.site.step << 16 | u64::from(now.site.wave) << 8;
        // Marks from this launch depend on the threads' timing, so they are asked only where an
        // earlier launch may have given the value. That can miss a fault, but never invents one.
        let may_have_values = kind & Mark::NEEDS_VALUE != 0 && self.context.had_stores(region);
        for lane in lanes_of(access.lanes) {
            let offset = access.offset(lane) as u64;
            let has_value = may_have_values && region.is_written(offset);
            let flags = if has_value { flags & !Mark::NEEDS_VALUE } else { flags };
            let first = (region.id as u64) << DWORD_BITS | (offset / 4);
            // An unaligned store is shifted into the dwords of memory, one after another.
            let skip = offset as u32 % 4;
            let mut bytes = (low_bits(access.bytes) as u32) << skip;
            let mut pair = 0;
            for dword in 0..(skip + access.bytes).div_ceil(4) {
                let next = wave.vgpr(access.row + dword as u16)[lane];
                pair = pair >> 32 | u64::from(next) << (8 * skip);
                let mark = Mark(flags | bytes & Mark::BYTES);
                stores.push(Store {
                    moment: moment | lane as u64,
                    dword: first + u64::from(dword),
                    value: pair as u32,
                    mark,
                });
                bytes >>= 4;
            }
        }
        // A loop may store to the same bytes for ever, and only the first store to each matters.
        if stores.len() > self.long {
            let mut written = FxHashMap::default();
            stores.retain(|store| {
                let bytes = written.entry(store.dword).or_insert(0);
                let new = store.mark.0 & !*bytes;
                *bytes |= new;
                new & Mark::BYTES != 0
            });
            self.long = LONG_LIST.max(2 * stores.len());
        }
    }
}

/// Whether every lane has the same address, as when a wave reads a flag.
fn is_uniform(access: &Access) -> bool {
    let mut addresses = lanes_of(access.lanes).map(|lane| access.addresses[lane]);
    let first = addresses.next();
    addresses.all(|address| Some(address) == first)
}

impl Stores {
    /// Replays later workgroups' stores. Only here is it known which atomic was the first to come
    /// upon an element with no value, so those go to `undefined`.
    pub fn merge(&mut self, later: Self, undefined: &mut Occurrences<Use>) {
        let page = |store: &Store| store.dword / PAGE_DWORDS as u64;
        for list in &later.lists {
            for run in list.stores.chunk_by(|a, b| page(a) == page(b)) {
                let owners = self.owners.entry(page(&run[0]));
                let owners = owners.or_insert_with(|| vec![Owner::default(); PAGE_DWORDS]);
                for store in run {
                    let owner = &mut owners[store.dword as usize % PAGE_DWORDS];
                    let new = Owner { workgroup: list.index, value: store.value, mark: store.mark };
                    if owner.mark.has(Mark::BYTES) {
                        *owner = replace(*owner, new, &mut self.seen, || list.place(store));
                        continue;
                    }
                    if store.mark.has(Mark::NEEDS_VALUE) {
                        let (at, area, offset) = list.place(store);
                        undefined.add(at, Use::by_atomic(&at, area, offset));
                    }
                    *owner = new;
                }
            }
        }
    }
}

impl List {
    fn place(&self, store: &Store) -> (Moment, Area, i64) {
        let Store { moment, dword, mark, .. } = *store;
        let wave = u32::from((moment >> 8) as u8);
        let site =
            Site { workgroup: self.id, wave, lanes: 1 << (moment as u8), step: moment >> 16 };
        let area = Area::Region((dword >> DWORD_BITS) as usize);
        (Moment { pc: mark.pc(), site }, area, 4 * (dword & low_bits(DWORD_BITS)) as i64)
    }
}

/// The owner of a dword that is written again.
fn replace(
    old: Owner,
    new: Owner,
    seen: &mut Occurrences<Overlap>,
    place: impl Fn() -> (Moment, Area, i64),
) -> Owner {
    // From a bit for each byte to a mask of those bytes.
    let bits =
        |bytes: u32| (0..4).fold(0, |bits, at| bits | ((bytes >> at & 1) * 0xff) << (8 * at));
    let both = Mark(old.mark.0 & new.mark.0);
    let is_foreign = old.workgroup != new.workgroup;
    let common = both.0 & Mark::BYTES;
    if is_foreign && common != 0 && !both.has(Mark::ATOMIC) {
        let either = Mark(old.mark.0 | new.mark.0);
        let differ = (old.value ^ new.value) & bits(common) != 0 || either.has(Mark::ATOMIC);
        let severity = match (either.has(Mark::SYNCHRONISED), differ) {
            (true, _) => Severity::Note,
            (_, true) => Severity::Error,
            _ => Severity::Warning,
        };
        let (at, area, offset) = place();
        let bytes = [common.trailing_zeros(), common.ilog2()].map(|it| offset + i64::from(it));
        seen.add(at, Overlap { area, bytes, other: old, severity });
    }
    // Bytes that this store leaves alone keep their value, and may be a third workgroup's.
    let kept = old.mark.0 & !new.mark.0 & Mark::BYTES;
    let is_shared = kept != 0 && (is_foreign || old.mark.has(Mark::SHARED));
    let mut mark = Mark(new.mark.0 | kept | (u32::from(is_shared) * Mark::SHARED));
    // A workgroup that clears a counter and then adds to it still races with the others' adds.
    if !is_foreign && new.mark.has(Mark::ATOMIC) && !old.mark.has(Mark::ATOMIC) {
        mark = Mark(old.mark.0 | mark.0 & (Mark::BYTES | Mark::SYNCHRONISED));
    }
    Owner { value: old.value & bits(kept) | new.value & !bits(kept), mark, ..new }
}

/// One finding for each buffer.
pub fn findings(context: &Context, stores: &Stores) -> Vec<Diagnostic> {
    let mut causes = causes(stores.seen.iter(), |it| [it.detail.area]);
    let findings = causes.iter_mut().map(|cause| {
        cause.0.sort_by_key(|it| it.detail.severity);
        let pc = cause.first().at.pc;
        let &Overlap { area, bytes, other, severity } = &cause.first().detail;
        let (who, place) = match other.mark.has(Mark::SHARED) {
            true => ("an earlier workgroup".into(), String::new()),
            false => (
                context.describe_workgroup(context.workgroup_id(other.workgroup.into())),
                format!(" {}", context.program.place(other.mark.pc(), pc)),
            ),
        };
        let what = describe_bytes(bytes);
        let name = area.name(context);
        let message = format!("this writes {what} of {name}, which {who} also writes{place}");
        let related = [(other.mark.pc(), "the other workgroup writes here".to_owned())];
        let finding = cause.finding(context, (severity, &WORKGROUP_RACE), &message, &related);
        finding.with_help(match severity {
            Severity::Error => {
                "workgroups run in any order; give each its own bytes, or use atomics"
            }
            Severity::Warning => {
                "they write the same values, but does the address lack a workgroup id?"
            }
            Severity::Note => {
                "this is sound if what one of them read first told it to wait for the other"
            }
        })
    });
    findings.collect()
}

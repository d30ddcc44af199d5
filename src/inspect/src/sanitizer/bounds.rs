//! Accesses outside a buffer, LDS, scratch or the kernarg segment.

use crate::effect::Area;
use crate::facts::Transfer;
use crate::occurrences::{Detail, Moment, Occurrences, causes, describe_bytes, hull};
use diagnostic::{Code, Diagnostic, Severity};
use emulator::Context;
use emulator::memory::{Access, AccessKind, RegionKind, Space};
use emulator::state::lanes_of;

pub const OUT_OF_BOUNDS: Code = Code {
    name: "out-of-bounds",
    summary: "An access is outside its buffer, LDS, scratch or the kernarg segment.",
    explanation: "Hardware maps whole pages, so a near miss reads or overwrites a neighbour, \
        and faults only on the day that the buffer ends a page. Past the end of LDS it drops \
        writes and reads zero. Mask off the lanes with nothing to do before the access, or use \
        a buffer instruction, whose range check is no fault. A scalar load may run past the \
        kernarg segment, or if it is aligned to its size past a buffer, as long as nothing uses \
        those bytes. So may the idle lanes of an LDS read that are all given one address far \
        from LDS.\n\n\
        A buffer ends at its last element, LDS at the descriptor's size plus the launch's \
        `lds`, and scratch at the descriptor's size. A buffer descriptor whose range is longer \
        than its buffer is reported once a lane goes there.",
};

/// The bytes of an access that lie outside.
pub struct OutOfBounds {
    area: Area,
    kind: AccessKind,
    bytes: [i64; 2],
}

pub struct Check<'a> {
    context: &'a Context<'a>,
    pub seen: Occurrences<OutOfBounds>,
}

impl Detail for OutOfBounds {
    type Key = Area;

    fn key(&self) -> Area {
        self.area
    }

    fn absorb(&mut self, later: &Self, is_same_moment: bool) {
        if is_same_moment && (self.bytes[0] < 0) == (later.bytes[0] < 0) {
            self.bytes = hull(self.bytes, later.bytes);
        }
    }
}

/// Whether an access may run past the end, so long as the extra bytes are never used. Compilers
/// widen such loads, which cannot cross into another page.
pub fn may_overrun(access: &Access, transfer: &Transfer) -> bool {
    let (Space::Global(region), AccessKind::Load) = (access.space, access.kind) else {
        return false;
    };
    let is_widened = || {
        let offset = access.offset(0) as u64;
        offset < region.bytes && offset.is_multiple_of(access.bytes.into())
    };
    region.kind == RegionKind::Kernarg || transfer.op.space.is_scalar() && is_widened()
}

/// The lanes of an LDS read that were switched off by sending them all to one far address, as
/// Tensile does. What they read is a fault only if it is used. Triton does the same to a store, always
/// with the largest `int`.
pub fn parked_lanes(access: &Access) -> u64 {
    const FAR: u32 = 1 << 20;
    if matches!((access.space, access.kind), (Space::Lds, AccessKind::Store)) {
        let parked = lanes_of(access.lanes).filter(|&it| access.offset(it) == i64::from(i32::MAX));
        return parked.fold(0, |all, lane| all | 1 << lane);
    }
    if !matches!((access.space, access.kind), (Space::Lds, AccessKind::Load)) {
        return 0;
    }
    let is_far = |&lane: &usize| (access.offset(lane) as i32).unsigned_abs() >= FAR;
    let far = lanes_of(access.lanes).filter(is_far).fold(0, |all, lane| all | 1 << lane);
    let first = lanes_of(far).next().map(|lane| access.offset(lane));
    if lanes_of(far).all(|lane| Some(access.offset(lane)) == first) { far } else { 0 }
}

impl<'a> Check<'a> {
    pub fn new(context: &'a Context<'a>) -> Self {
        Self { context, seen: Occurrences::default() }
    }

    /// Looks at each lane of an access, and gives those that stay inside.
    pub fn check(&mut self, now: &Moment, access: &Access, transfer: &Transfer) -> u64 {
        let area = Area::of(access);
        let size = i64::from(access.bytes);
        let last = area.size_bytes(self.context) - size;
        let mut inside = access.lanes & !parked_lanes(access);
        for lane in lanes_of(inside).filter(|&it| !(0..=last).contains(&access.offset(it))) {
            inside &= !(1 << lane);
            // An LDS address has 32 bits, and one that has wrapped was meant as a small negative.
            let offset = access.offset(lane);
            let first = if area == Area::Lds { i64::from(offset as i32) } else { offset };
            let bytes = match first {
                ..0 => [first, (first + size - 1).min(-1)],
                _ if may_overrun(access, transfer) => continue,
                _ => [first.max(last + size), first + size - 1],
            };
            let lanes = if transfer.op.space.is_scalar() { 0 } else { 1 << lane };
            self.seen.add(now.in_lanes(lanes), OutOfBounds { area, kind: access.kind, bytes });
        }
        inside
    }
}

/// One finding for the loads from each buffer and one for the stores. LDS and scratch are read
/// where they are written, so they have one each.
pub fn findings(context: &Context, seen: &Occurrences<OutOfBounds>) -> Vec<Diagnostic> {
    let causes = causes(seen.iter(), |it| {
        let OutOfBounds { area, kind, .. } = it.detail;
        [(area, matches!(area, Area::Region(_)) && kind == AccessKind::Load)]
    });
    let findings = causes.iter().map(|cause| {
        let OutOfBounds { area, kind, bytes } = cause.first().detail;
        let message = describe(context, area, kind, bytes);
        let finding = cause.finding(context, (Severity::Error, &OUT_OF_BOUNDS), &message, &[]);
        let kernel = &context.kernel;
        let help = match area {
            _ if bytes[0] < 0 => return finding,
            Area::Lds if kernel.lds_bytes() != kernel.descriptor.lds_bytes() => {
                "the runtime takes the size from the metadata's `.group_segment_fixed_size`, \
                 which differs from the descriptor's"
            }
            Area::Scratch if kernel.scratch_bytes() != kernel.descriptor.scratch_bytes() => {
                "the runtime takes the size from the metadata's `.private_segment_fixed_size`, \
                 which differs from the descriptor's"
            }
            Area::Lds => {
                "hardware drops such writes and reads zero, in silence; the size is \
                 `.amdhsa_group_segment_fixed_size` plus the launch's `lds`"
            }
            Area::Scratch => "`.amdhsa_private_segment_fixed_size` sets the size",
            Area::Region(_) if kind == AccessKind::Load => {
                "hardware may fault here, even if the value is never used"
            }
            Area::Region(_) => "on hardware this overwrites whatever lies next in memory",
        };
        finding.with_help(help)
    });
    findings.collect()
}

/// "this reads bytes 400 to 511 of `src`, which has 400".
pub fn describe(context: &Context, area: Area, kind: AccessKind, bytes: [i64; 2]) -> String {
    let name = area.name(context);
    let verb = kind.verb();
    let which = describe_bytes(bytes);
    match bytes[0] {
        ..0 => format!("this {verb} {which} of {name}, before its start"),
        _ => format!("this {verb} {which} of {name}, which has {}", area.size_bytes(context)),
    }
}

//! How each lane gets a value from another.

use super::plan::Plan;
use super::source::Source;
use crate::state::{FIRST_TEMPORARY, MAX_LANES};
use formula::{GROUP, Mask, Pair, Uint};

/// What becomes of a lane whose source is inactive or out of range.
#[derive(Clone, Copy)]
pub struct Gaps {
    /// Inactive lanes are read like any other.
    pub fetch_inactive: bool,
    /// The lane reads zero. Otherwise it is not written.
    pub read_zero: bool,
    /// The lanes that may be written at all.
    pub writable: u64,
}

/// Which lane each lane reads.
pub enum Routing<'a> {
    /// It may be one that the wave does not have.
    Fixed([u8; MAX_LANES]),
    /// One that it has, from the lane's own number and some registers.
    FromRegisters(&'a dyn Fn(&mut Plan, Uint) -> Uint),
}

/// Where values wait for other groups. A stage may read one set of three rows while it writes the other.
const WAITING_ROWS: u16 = FIRST_TEMPORARY + 34;

impl Routing<'_> {
    pub fn fixed(from: impl Fn(usize) -> usize) -> Self {
        Self::Fixed(std::array::from_fn(|lane| from(lane) as u8))
    }
}

/// The `source` must be a register or a constant. Later kernels skip the lanes that this turns off.
pub fn gather(plan: &mut Plan, source: Source, wide: bool, gaps: Gaps, routing: Routing) -> Source {
    let lanes = plan.machine.wave_size as usize;
    let fixed = if let Routing::Fixed(from) = routing { Some(from.map(usize::from)) } else { None };
    let is_routed = |lane: usize| fixed.is_none_or(|from| from[lane] < lanes);
    // The bits in which a lane's number may differ from its source's, and the groups that may be read.
    let (apart, groups) = fixed.map_or((usize::MAX, (1 << (lanes / GROUP)) - 1), |from| {
        let routes = (0..lanes).filter(|&lane| is_routed(lane));
        routes.fold((0, 0), |(apart, groups), it| {
            (apart | it ^ from[it], groups | 1 << (from[it] / GROUP))
        })
    });

    if gaps.fetch_inactive {
        plan.builder.close();
    }
    let readable = Mask::from(gaps.fetch_inactive) | plan.builder.exec();
    let Pair(low, high) = plan.pair(source);
    let values = [low.only_in(readable), high.only_in(readable), readable.bits()];
    let travels = [true, wide, !gaps.read_zero && readable.bits() != u32::MAX.into()];
    let first = (apart >= GROUP).then(|| {
        let first = WAITING_ROWS + 3 * plan.builder.take_turn();
        for ((row, value), _) in (first..).zip(values).zip(travels).filter(|it| it.1) {
            plan.builder.set_row(row, value, false);
        }
        plan.builder.close();
        first
    });

    let from = match routing {
        Routing::Fixed(from) if apart < 2 * GROUP => {
            plan.builder.by_lane(|it| u32::from(from[it]) % GROUP as u32)
        }
        Routing::Fixed(from) => plan.builder.by_lane(|lane| from[lane].into()),
        Routing::FromRegisters(route) => {
            let own = plan.builder.by_lane(|lane| lane as u32);
            route(plan, own)
        }
    };
    let builder = &plan.builder;
    let [low, high, found] = [0, 1, 2].map(|part| {
        let value = match (first.map(|it| it + part as u16), fixed) {
            _ if !travels[part] => u32::MAX.into(),
            (None, _) => values[part].permuted(from),
            (Some(row), Some(fixed)) if apart < 2 * GROUP => builder
                .lanes_where(|lane| (fixed[lane] ^ lane) & GROUP != 0)
                .choose(builder.row_across(row).permuted(from), builder.row(row).permuted(from)),
            (Some(row), _) => chosen(&|group| builder.group_of_row(row, group), from, groups),
        };
        value.only_in(builder.lanes_where(is_routed))
    });
    if !gaps.read_zero || gaps.writable != u64::MAX {
        let writable = builder.lanes_where(|lane| gaps.writable >> lane & 1 != 0);
        let served = Mask::from(gaps.read_zero) | Mask::from_bits(found);
        plan.enabled = Some(builder.exec() & writable & served);
    }
    Source::Value(Pair(low, high))
}

/// The value of lane `from`, which lies in one of some `groups`, a bit for each.
fn chosen(group: &dyn Fn(usize) -> Uint, from: Uint, groups: u32) -> Uint {
    let first = groups.trailing_zeros();
    let Some(bit) = (first ^ groups.ilog2()).checked_ilog2() else {
        return group(first as usize).permuted(from);
    };
    // They are parted by the highest bit in which their numbers differ.
    let lower = groups & ((1 << (groups.ilog2() >> bit << bit)) - 1);
    let is_higher = (from & (GROUP as u32) << bit).is_nonzero();
    is_higher.choose(chosen(group, from, groups & !lower), chosen(group, from, lower))
}

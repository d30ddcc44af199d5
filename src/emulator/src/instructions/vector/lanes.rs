//! Instructions in which a lane sees another lane, or its own number.

use super::gather::{Gaps, Routing, gather};
use super::operands::Lowering;
use super::plan::Plan;
use super::shuffles::source_lane;
use super::source::{Held, Source};
use crate::state::{MAX_LANES, Unsupported, Wave, lanes_of, low_bits};
use formula::Uint;
use isa::{Modifiers, Shuffle, Type, VectorFunction as F};

/// Every lane is read, and one with no source is not written.
const READS_ALL: Gaps = Gaps { fetch_inactive: true, read_zero: false, writable: u64::MAX };

/// The first source of a DPP instruction.
pub fn dpp(
    plan: &mut Plan,
    modifiers: &Modifiers,
    source: Source,
    wide: bool,
) -> Result<Source, Unsupported> {
    let pattern = dpp_pattern(modifiers).ok_or(Unsupported::Feature("this DPP control"))?;
    let [rows, banks] =
        ["row_mask", "bank_mask"].map(|name| modifiers.integer(name).unwrap_or(0xf));
    let writable = (0..64).filter(|lane| rows >> (lane / 16) & banks >> (lane / 4 % 4) & 1 != 0);
    let gaps = Gaps {
        fetch_inactive: modifiers.integer("fi") == Some(1),
        read_zero: modifiers.text("bound_ctrl").or(modifiers.text("dpp8")).is_some(),
        writable: writable.fold(0, |mask, lane| mask | 1 << lane),
    };
    Ok(gather(plan, source, wide, gaps, Routing::Fixed(pattern)))
}

/// The lane that each lane reads, or one that no wave has.
fn dpp_pattern(modifiers: &Modifiers) -> Option<[u8; MAX_LANES]> {
    const NONE: i64 = -1;
    let table =
        |source: &dyn Fn(i64) -> i64| Some(std::array::from_fn(|lane| source(lane as i64) as u8));
    let in_row = |source: &dyn Fn(i64) -> i64| {
        table(&|lane| {
            Some(source(lane % 16)).filter(|i| (0..16).contains(i)).map_or(NONE, |i| lane & !15 | i)
        })
    };
    if let Some(order) = modifiers.list("quad_perm").or(modifiers.list("dpp8")) {
        let group = order.len() as i64;
        return table(&|lane| lane - lane % group + i64::from(order[(lane % group) as usize]));
    }
    const COUNTED: &str = "row_shl row_shr row_ror row_share row_newbcast row_xmask row_bcast wave_shl wave_shr wave_rol wave_ror";
    match COUNTED.split(' ').find_map(|name| Some((name, modifiers.integer(name)? & 31))) {
        Some(("row_shl", n)) => in_row(&|i| i + n),
        Some(("row_shr", n)) => in_row(&|i| i - n),
        Some(("row_ror", n)) => in_row(&|i| (i - n) & 15),
        Some(("row_share" | "row_newbcast", n)) => in_row(&|_| n),
        Some(("row_xmask", n)) => in_row(&|i| i ^ n),
        Some(("row_bcast", n)) => table(&|lane| (lane & !n) - 1),
        Some(("wave_shl", _)) => table(&|lane| lane + 1),
        Some(("wave_shr", _)) => table(&|lane| lane - 1),
        Some(("wave_rol", _)) => table(&|lane| (lane + 1) & 63),
        Some(("wave_ror", _)) => table(&|lane| (lane - 1) & 63),
        _ if modifiers.flag("row_mirror") => in_row(&|i| i ^ 15),
        _ if modifiers.flag("row_half_mirror") => in_row(&|i| i ^ 7),
        _ => None,
    }
}

impl Lowering<'_, '_> {
    /// `v_readlane`, `v_readfirstlane` and `v_writelane`, which ignore EXEC and a lane number's
    /// high bits.
    pub fn single_lane(&mut self) -> Result<(), Unsupported> {
        let sources = self.held_sources()?;
        let value = sources[0];
        let selector = sources.get(1).copied();
        let lane = move |wave: &Wave| {
            let first_active = || wave.exec().trailing_zeros();
            selector.map_or_else(first_active, |selector| selector.read(wave, 0, 0)) as usize
                & (wave.lanes() - 1)
        };
        if self.op.function == F::WriteLane {
            let row = self.destination()?;
            self.plan.then(Box::new(move |wave| {
                let lane = lane(wave);
                wave.vgpr_mut(row)[lane] = value.read(wave, 0, 0);
            }));
        } else {
            let slot = self.scalar_destination(0)?;
            self.plan
                .then(Box::new(move |wave| wave.set_sgpr(slot, value.read(wave, 0, lane(wave)))));
        }
        Ok(())
    }

    /// The `v_permlane16` family, whose `op_sel` holds DPP's `fi` and `bound_ctrl`.
    pub fn permute16(&mut self, across: bool) -> Result<Source, Unsupported> {
        let sources = self.whole_sources()?;
        let [fetch_inactive, read_zero] =
            [0, 1].map(|index| self.listed("op_sel", index) == Some(true));
        let gaps = Gaps { fetch_inactive, read_zero, writable: u64::MAX };
        let route = |plan: &mut Plan, lane: Uint| {
            let selector = match sources[1..] {
                [low, high] => {
                    (lane & 8).is_nonzero().choose(plan.dword(high), plan.dword(low))
                        >> ((lane & 7) << 2)
                }
                _ => plan.dword(sources[1]),
            };
            lane & !15 ^ u32::from(across) << 4 | selector & 15
        };
        Ok(gather(self.plan, sources[0], false, gaps, Routing::FromRegisters(&route)))
    }

    /// gfx1250's `v_permlane_` family, which reads inactive lanes too.
    pub fn shuffle(&mut self, shuffle: Shuffle) -> Result<Source, Unsupported> {
        let [value, by, width] = self.whole_sources()?[..] else {
            return Err(Unsupported::Operands);
        };
        let route =
            |plan: &mut Plan, lane| source_lane(shuffle, lane, plan.dword(by), plan.dword(width));
        Ok(gather(self.plan, value, false, READS_ALL, Routing::FromRegisters(&route)))
    }

    /// `v_permlane64`. In wave32 no lane has a source, so none is written.
    pub fn permute64(&mut self) -> Result<Source, Unsupported> {
        let source = self.whole(0, Type::B32)?;
        Ok(gather(self.plan, source, false, READS_ALL, Routing::fixed(|lane| lane ^ 32)))
    }

    /// `v_permlane16_swap` and `v_permlane32_swap`.
    pub fn swap_rows(&mut self, run: usize) -> Result<(), Unsupported> {
        let Source::Row(second) = self.whole(0, Type::B32)? else {
            return Err(Unsupported::Operands);
        };
        let first = self.destination()?;
        let [fetch_inactive, read_zero] =
            ["fi", "bound_ctrl"].map(|name| self.instruction.modifiers.text(name).is_some());
        self.plan.then(Box::new(move |wave| {
            let exec = wave.exec();
            let old = [*wave.vgpr(first), *wave.vgpr(second)];
            for lane in lanes_of(exec) {
                let (to, from) = if lane & run != 0 { (first, &old[1]) } else { (second, &old[0]) };
                if fetch_inactive || exec >> (lane ^ run) & 1 != 0 {
                    wave.vgpr_mut(to)[lane] = from[lane ^ run];
                } else if read_zero {
                    wave.vgpr_mut(to)[lane] = 0;
                }
            }
        }));
        Ok(())
    }

    /// For each lane, one half of the mask of the lanes below it.
    pub fn lower_lanes(&mut self, high: bool) -> Source {
        let mask = |lane: usize| (low_bits(lane as u32) >> (32 * u32::from(high))) as u32;
        Source::Value(self.plan.builder.by_lane(mask).into())
    }

    fn whole_sources(&mut self) -> Result<Vec<Source>, Unsupported> {
        (0..self.op.sources().len()).map(|index| self.whole(index, Type::B32)).collect()
    }

    fn held_sources(&mut self) -> Result<Vec<Held>, Unsupported> {
        Ok(self.sources(None)?.into_iter().map(|it| self.plan.hold(it, false)).collect())
    }
}

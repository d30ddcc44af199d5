//! Gathers the formulas of successive instructions into stages.
//!
//! A stage of vector instructions takes eight lanes at a time through all of them, so a result
//! reaches the next instruction in a host register. Scalar instructions go into a stage of their own,
//! which runs first. Both are closed when something needs a whole register that they write.

use std::array::from_fn;
use std::cell::OnceCell;

use smallvec::SmallVec;

use super::block::{Block, Part, Setting};
use super::operation::{Compute, Transfer};
use crate::state::{MAX_LANES, Machine, Mode, RowSet, Scalar, Slot, Unsupported, ZERO_ROW};
use formula::{
    Area, GROUP, Index, Mask, Pair, Place, Routine, Shape, Stage, Store, Uint, Walk, clear_graph,
    graph_size, with_graph,
};
use isa::{Instruction, Register};

/// About how many operations a stage of lanes has. The host overlaps the rounds of a short loop,
/// which it cannot do for a long one, but each stage has to load and store its registers.
const LANE_OPERATIONS: usize = 48;
/// The most scalar registers that a stage writes, which limits what it has to keep in hand.
const SCALAR_WRITES: usize = 32;

/// A block in the making.
pub struct Builder {
    pub machine: Machine,
    pub mode: Mode,
    /// Whether every lane is sure to be active.
    is_all_active: bool,
    /// EXEC as it is in its register.
    stored_exec: OnceCell<Mask>,
    parts: SmallVec<[Part; 1]>,
    /// Those of the routine that is to be the next part, and the rows that they write.
    stages: Vec<Stage>,
    written: RowSet,
    walk: Walk,
    /// The open scalar stage: each register that it writes, in order.
    scalars: Vec<(Slot, Uint)>,
    lanes: Lanes,
    /// Values that hold no f32 denormal.
    pub flushed: Vec<Uint>,
    turn: u16,
}

/// The open stage of lanes. EXEC is the same throughout.
#[derive(Default)]
struct Lanes {
    rows: Vec<RowWrite>,
    masks: Vec<(Slot, Mask)>,
    /// The scalar registers that it reads.
    reads: Vec<Slot>,
    /// The size of the graph when it was opened, and what scalar instructions have added since.
    other_operations: usize,
}

struct RowWrite {
    row: u16,
    value: Uint,
    is_masked: bool,
}

impl Builder {
    /// Compiles up to `length` instructions. `add` is given each one's number in turn.
    pub fn build(
        machine: Machine,
        Setting { mode, is_all_active }: Setting,
        length: usize,
        mut add: impl FnMut(&mut Self, usize) -> Result<(), Unsupported>,
    ) -> Block {
        // Where a group's lanes are in a row, its bits in a mask, and the other group of its 16 lanes.
        let round = |group: u32| [group * GROUP as u32, group / 4, (group ^ 1) * GROUP as u32];
        let rounds: Vec<_> = (0..machine.wave_size / GROUP as u32).map(round).collect();
        let mut builder = Self {
            machine,
            mode,
            is_all_active,
            stored_exec: OnceCell::new(),
            parts: SmallVec::new(),
            stages: Vec::new(),
            written: RowSet::default(),
            walk: Walk { independent: rounds.len(), rounds: rounds.into() },
            scalars: Vec::new(),
            lanes: Lanes::default(),
            flushed: Vec::new(),
            turn: 0,
        };
        with_graph(|| {
            let failure =
                (0..length).find_map(|it| add(&mut builder, it).err().map(|why| (it, why)));
            builder.end_routine();
            let (length, failure) = failure.map_or((length, None), |it| (it.0, Some(it.1)));
            Block { parts: builder.parts, length, failure }
        })
    }

    /// Adds work that is not a formula. No value of a formula lasts past it.
    pub fn then(&mut self, whole: Compute) {
        self.end_routine();
        self.parts.push(Part::Whole(whole));
    }

    /// The same for an access, by the instruction with this number.
    pub fn then_transfer(&mut self, number: usize, transfer: Transfer) {
        self.end_routine();
        self.parts.push(Part::Transfer(number, transfer));
        clear_graph();
        self.stored_exec.take();
        self.lanes.other_operations = 0;
    }

    /// Takes in that an instruction has been added.
    pub fn added(&mut self, instruction: &Instruction) {
        self.is_all_active &= !instruction.writes.iter().any(|it| it.overlaps(Register::EXEC));
    }

    fn end_routine(&mut self) {
        self.close();
        if !self.stages.is_empty() {
            let routine = Routine::new(std::mem::take(&mut self.stages));
            self.parts.push(Part::Routine(routine, std::mem::take(&mut self.written)));
        }
    }

    /// Closes the open stages, so that all that they write is in its register. No value lasts past it.
    pub fn close(&mut self) {
        self.close_scalars();
        let exec = self.exec();
        let Lanes { rows, masks, .. } = std::mem::take(&mut self.lanes);
        if !rows.is_empty() || !masks.is_empty() {
            let rows = rows.into_iter().map(|RowWrite { row, value, is_masked }| {
                let place = place_of_row(row, Index::First);
                let value = match is_masked {
                    true => exec.choose(value, Uint::load(Shape::Group, place)),
                    false => value,
                };
                Store::Value(Shape::Group, place, value)
            });
            let masks = masks.into_iter().map(|(slot, mask)| Store::Bits(place_of(slot), mask));
            self.stages.push(Stage::new(self.walk.clone(), rows.chain(masks)));
        }
        self.lanes.other_operations = graph_size();
        self.flushed.clear();
    }

    fn close_scalars(&mut self) {
        let writes = std::mem::take(&mut self.scalars);
        let written = |slot: u8| writes.iter().find(|it| it.0 == Slot(slot)).map(|it| it.1);
        // The host stalls on reading a pair that was written in two parts.
        let stores = writes.iter().filter_map(|&(slot, value)| match written(slot.0 ^ 1) {
            None => Some(Store::Value(Shape::Dword, place_of(slot), value)),
            Some(_) if slot.0 % 2 == 0 => None,
            Some(low) => {
                Some(Store::Value(Shape::Qword, place_of(Slot(slot.0 - 1)), low.followed_by(value)))
            }
        });
        if !writes.is_empty() {
            self.stages.push(Stage::new(Walk::once(), stores));
        }
    }

    /// Adds a scalar instruction, whose formula `add` writes with the next two methods.
    pub fn scalar_instruction<T>(
        &mut self,
        instruction: &Instruction,
        add: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let is_waiting = !self.lanes.rows.is_empty() || !self.lanes.masks.is_empty();
        let is_read = |run: &Register| {
            let is_exec = |slot| is_waiting && Register::EXEC.slots().contains(&slot);
            run.slots().any(|slot| {
                is_exec(slot) || self.lanes.reads.iter().any(|it| usize::from(it.0) == slot)
            })
        };
        let mut named = instruction.reads.iter().chain(&instruction.writes);
        if instruction.writes.iter().any(is_read) || named.any(|&it| self.is_unfinished(it)) {
            self.close();
        } else if self.scalars.len() >= SCALAR_WRITES {
            self.close_scalars();
        }
        let before = graph_size();
        let added = add(self);
        self.lanes.other_operations += graph_size() - before;
        added
    }

    /// A source of a scalar instruction.
    pub fn scalar(&self, scalar: Scalar) -> Pair {
        value_of(scalar, |slot| {
            let written = self.scalars.iter().find(|it| it.0 == slot);
            written.map_or_else(|| Uint::load(Shape::Dword, place_of(slot)), |it| it.1)
        })
    }

    pub fn set_scalar(&mut self, slot: Slot, value: Uint) {
        self.scalars.retain(|it| it.0 != slot);
        self.scalars.extend((slot != Slot::DISCARD).then_some((slot, value)));
    }

    /// Readies the stage of lanes for an instruction that reads these registers as numbers.
    pub fn vector_instruction(&mut self, mut numbers: impl Iterator<Item = Register>) {
        // One instruction can write two masks.
        let is_full = graph_size() - self.lanes.other_operations >= LANE_OPERATIONS
            || self.lanes.masks.len() + 2 > Stage::MOST_BIT_STORES;
        if is_full || self.is_unfinished(Register::EXEC) || numbers.any(|it| self.is_unfinished(it))
        {
            self.close();
        }
    }

    /// Whether the stage of lanes is still gathering the bits of any of these registers.
    fn is_unfinished(&self, run: Register) -> bool {
        let dwords = self.machine.wave_size as usize / 32;
        let mut firsts = self.lanes.masks.iter().map(|it| usize::from(it.0.0));
        firsts.any(|first| run.slots().any(|slot| (first..first + dwords).contains(&slot)))
    }

    /// A scalar source of a vector instruction.
    pub fn uniform(&mut self, scalar: Scalar) -> Pair {
        value_of(scalar, |slot| {
            self.lanes.reads.push(slot);
            Uint::load(Shape::Dword, place_of(slot))
        })
    }

    /// Each lane's bit of a scalar source.
    pub fn mask(&mut self, scalar: Scalar) -> Mask {
        if let Some(bits) = scalar.as_constant() {
            return self.lanes_where(|lane| bits >> lane & 1 != 0);
        }
        let [slot, _] = scalar.slots();
        self.lanes.reads.extend([slot, slot.plus(self.machine.wave_size as u8 / 64)]);
        let written = self.lanes.masks.iter().find(|it| it.0 == slot);
        written.map_or_else(|| self.stored_mask(slot), |it| it.1)
    }

    /// The active lanes.
    pub fn exec(&self) -> Mask {
        match self.is_all_active {
            true => true.into(),
            false => *self.stored_exec.get_or_init(|| self.stored_mask(Slot::EXEC)),
        }
    }

    fn stored_mask(&self, slot: Slot) -> Mask {
        let bits = Uint::load(Shape::Dword, Place { index: Some(Index::Second), ..place_of(slot) });
        (bits & self.by_lane(|lane| 1 << (lane % 32))).is_nonzero()
    }

    pub fn set_mask(&mut self, slot: Slot, mask: Mask) {
        self.lanes.masks.retain(|it| it.0 != slot);
        self.lanes.masks.extend((slot != Slot::DISCARD).then_some((slot, mask)));
    }

    /// A constant for each lane.
    pub fn by_lane(&self, dword: impl Fn(usize) -> u32) -> Uint {
        let lanes = self.machine.wave_size as usize;
        Uint::table(&from_fn::<_, MAX_LANES, _>(|lane| dword(lane % lanes))[..lanes])
    }

    pub fn lanes_where(&self, holds: impl Fn(usize) -> bool) -> Mask {
        Mask::from_bits(self.by_lane(|lane| u32::from(holds(lane)).wrapping_neg()))
    }

    /// A vector register. If this stage has written it, only the active lanes are right.
    pub fn row(&self, row: u16) -> Uint {
        match self.lanes.rows.iter().find(|it| it.row == row) {
            _ if row >= ZERO_ROW => 0.into(),
            Some(write) => write.value,
            None => Uint::load(Shape::Group, place_of_row(row, Index::First)),
        }
    }

    /// The same in the lane whose number differs by 8. This stage must not write the row.
    pub fn row_across(&self, row: u16) -> Uint {
        Uint::load(Shape::Group, place_of_row(row, Index::Third))
    }

    /// One group of such a row, whichever lanes are in hand.
    pub fn group_of_row(&self, row: u16, group: usize) -> Uint {
        let Place { area, offset, .. } = place_of_row(row, Index::First);
        Uint::load(
            Shape::Group,
            Place { area, offset: offset + (group * GROUP) as u32, index: None },
        )
    }

    /// Gives 0 and 1 by turns.
    pub fn take_turn(&mut self) -> u16 {
        self.turn ^= 1;
        self.turn
    }

    /// Writes the active lanes if it `is_masked`, and else all.
    pub fn set_row(&mut self, row: u16, value: Uint, is_masked: bool) {
        self.lanes.rows.retain(|it| it.row != row);
        self.lanes.rows.push(RowWrite { row, value, is_masked });
        self.written.add(row);
    }
}

fn value_of(scalar: Scalar, mut read: impl FnMut(Slot) -> Uint) -> Pair {
    let [low, high] =
        scalar.slots().map(|slot| if slot == Slot::ZERO { 0.into() } else { read(slot) });
    scalar.as_constant().map_or(Pair(low, high), Pair::from)
}

fn place_of(slot: Slot) -> Place {
    Place { area: Area::Second, offset: slot.0.into(), index: None }
}

fn place_of_row(row: u16, index: Index) -> Place {
    Place { area: Area::First, offset: u32::from(row) * MAX_LANES as u32, index: Some(index) }
}

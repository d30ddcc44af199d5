//! A sequence of steps, each leaving its value in a temporary row for those that follow.
//!
//! A step whose value goes straight to a register writes it there itself, so an instruction with
//! no modifiers is one step and touches no temporary.

use super::staging::FIRST_FREE_ROW;
use super::step::{Kernel, Ports, Source, fast};
use crate::instructions::operation::Compute;
use crate::state::{Machine, Scalar, Slot, Unsupported, ZERO_ROW};

/// One instruction's steps, while they are being put together.
pub struct Plan {
    pub machine: Machine,
    /// The mask of the lanes that later steps count.
    pub enabled: Slot,
    /// Where later steps put a comparison or a carry.
    pub flag: Slot,
    items: Vec<Item>,
    next_row: u16,
}

enum Item {
    Step(Kernel, Ports),
    Whole(Compute),
}

/// A constant source.
pub fn constant(bits: u32) -> Source {
    Source::Scalar(Scalar::constant(bits.into()))
}

impl Plan {
    pub fn new(machine: Machine) -> Self {
        let enabled = Slot::EXEC;
        let flag = Slot::DISCARD;
        Self { machine, enabled, flag, items: Vec::new(), next_row: FIRST_FREE_ROW }
    }

    /// A free row, or a pair.
    pub fn temporary(&mut self, wide: bool) -> u16 {
        let row = self.next_row;
        self.next_row += 1 + u16::from(wide);
        row
    }

    /// Adds a step, and gives its value.
    pub fn apply(&mut self, kernel: Kernel, sources: &[Source]) -> Source {
        let result = self.temporary(kernel.signature.result.is_wide());
        let ports =
            Ports { sources: sources.into(), result, flag: self.flag, enabled: self.enabled };
        self.items.push(Item::Step(kernel, ports));
        Source::Row(result)
    }

    /// The row that holds a dword, to which a scalar is first copied.
    pub fn in_row(&mut self, value: Source) -> u16 {
        match value {
            Source::Row(row) => row,
            Source::Scalar(_) => {
                self.copy(value, false);
                self.next_row - 1
            }
        }
    }

    /// Adds work that is not a function of each lane alone.
    pub fn then(&mut self, whole: Compute) {
        self.items.push(Item::Whole(whole));
    }

    /// Writes each value to its register as if all at once, after every source has been read.
    pub fn store(&mut self, results: &[(Source, u16)], wide: bool) {
        let made: Vec<usize> = results
            .iter()
            .map(|&(value, _)| self.maker(value).unwrap_or_else(|| self.copy(value, wide)))
            .collect();
        for (mut maker, &(_, register)) in made.into_iter().zip(results) {
            let Item::Step(_, Ports { result, .. }) = self.items[maker] else { continue };
            let later = &self.items[maker + 1..];
            if later.iter().any(|item| item.reads(register, wide) || item.reads(result, wide)) {
                maker = self.copy(Source::Row(result), wide);
            }
            if let Item::Step(_, ports) = &mut self.items[maker] {
                ports.result = register;
            }
        }
    }

    pub fn finish(self) -> Result<Compute, Unsupported> {
        if self.next_row > ZERO_ROW {
            return Err(Unsupported::Operands);
        }
        let connect = |item| match item {
            Item::Step(kernel, ports) => kernel.connect(&ports, self.machine.wave_size),
            Item::Whole(whole) => whole,
        };
        let steps: Vec<Compute> = self.items.into_iter().map(connect).collect();
        Ok(match <[Compute; 1]>::try_from(steps).map_err(<[Compute; 2]>::try_from) {
            Ok([only]) => only,
            Err(Ok([first, second])) => Box::new(move |wave| {
                first(wave);
                second(wave);
            }),
            Err(Err(steps)) => Box::new(move |wave| steps.iter().for_each(|step| step(wave))),
        })
    }

    /// The step that makes a value.
    fn maker(&self, value: Source) -> Option<usize> {
        let Source::Row(row) = value else { return None };
        self.items
            .iter()
            .position(|item| matches!(item, Item::Step(_, ports) if ports.result == row))
    }

    fn copy(&mut self, value: Source, wide: bool) -> usize {
        self.apply(if wide { fast(|a: u64| a) } else { fast(|a: u32| a) }, &[value]);
        self.items.len() - 1
    }
}

impl Item {
    /// Whether it may read this row, or this pair.
    fn reads(&self, row: u16, wide: bool) -> bool {
        let Self::Step(kernel, ports) = self else { return true };
        ports.sources.iter().zip(kernel.signature.sources).any(|(source, kind)| {
            matches!(*source, Source::Row(read)
                if read <= row + u16::from(wide) && row <= read + u16::from(kind.is_wide()))
        })
    }
}

//! A sequence of steps, each leaving its value in a temporary row for those that follow.
//!
//! A step whose value goes straight to a register writes it there itself, and one that can shape its
//! own sources and result does. So most instructions are one step, and touch no temporary.

use super::kernel::{Kernel, fast, fusing};
use super::shaping::{Field, Read, Write};
use super::step::{Ports, Source};
use crate::instructions::operation::Compute;
use crate::state::{FIRST_TEMPORARY, Machine, Scalar, Slot, Unsupported, ZERO_ROW};

/// One instruction's steps, while they are being put together.
pub struct Plan {
    pub machine: Machine,
    /// The mask of the lanes that later steps count.
    pub enabled: Slot,
    /// Where later steps put a comparison or a carry.
    pub flag: Slot,
    items: Vec<Item>,
    next_row: u16,
    /// The rows that only hold a shaped source, with that source and its shaping.
    shaped: Vec<(u16, Source, Read)>,
}

#[expect(clippy::large_enum_variant, reason = "nearly every item is a step")]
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
        Self {
            machine,
            enabled,
            flag,
            items: Vec::new(),
            next_row: FIRST_TEMPORARY,
            shaped: Vec::new(),
        }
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
        let mut ports = Ports {
            sources: sources.into(),
            reads: Default::default(),
            write: Write::default(),
            result,
            flag: self.flag,
            enabled: self.enabled,
        };
        for (source, read) in ports.sources.iter_mut().zip(&mut ports.reads) {
            let is_it = |it: &&(u16, _, _)| matches!(*source, Source::Row(row) if row == it.0);
            if let Some(&(_, plain, shaping)) =
                self.shaped.iter().find(is_it).filter(|_| kernel.fuses)
            {
                *source = plain;
                *read = shaping;
            }
        }
        self.items.push(Item::Step(kernel, ports));
        Source::Row(result)
    }

    /// A source with a shaping applied.
    pub fn read(&mut self, source: Source, read: Read) -> Source {
        if read == Read::default() {
            return source;
        }
        let value = self.apply(identity(), &[]);
        if let Some(Item::Step(_, ports)) = self.items.last_mut() {
            ports.sources.push(source);
            ports.reads[0] = read;
            self.shaped.push((ports.result, source, read));
        }
        value
    }

    /// An f32 that nothing else uses, as an f16.
    pub fn narrow(&mut self, value: Source) -> Source {
        self.write(value, |write| *write == Write::default(), |write| write.narrows = true)
    }

    /// `old` with the low bits of a value that nothing else uses in one field.
    pub fn insert(&mut self, value: Source, old: Source, field: Field) -> Source {
        let old = match old {
            Source::Scalar(Scalar::ZERO) => ZERO_ROW,
            _ => self.in_row(old),
        };
        self.write(value, |write| write.into.is_none(), |write| write.into = Some((field, old)))
    }

    /// Changes how the last step writes, if it made `value` and can, or else how a new one does.
    fn write(
        &mut self,
        mut value: Source,
        has_room: impl Fn(&Write) -> bool,
        change: impl Fn(&mut Write),
    ) -> Source {
        let is_last = self.maker(value).is_some_and(|it| it + 1 == self.items.len());
        match self.items.last() {
            Some(Item::Step(kernel, ports))
                if is_last && kernel.fuses && has_room(&ports.write) => {}
            _ => value = self.apply(identity(), &[value]),
        }
        if let Some(Item::Step(_, ports)) = self.items.last_mut() {
            change(&mut ports.write);
            self.shaped.retain(|it| it.0 != ports.result);
        }
        value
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
    pub fn store(&mut self, results: &[(Source, u16)], wide: &[bool]) {
        self.drop_unread(results);
        let made: Vec<usize> = results
            .iter()
            .zip(wide)
            .map(|(&(value, _), &wide)| self.maker(value).unwrap_or_else(|| self.copy(value, wide)))
            .collect();
        for ((mut maker, &(_, register)), &wide) in made.into_iter().zip(results).zip(wide) {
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

    /// Drops the shapings that later steps have all taken over.
    fn drop_unread(&mut self, results: &[(Source, u16)]) {
        for (row, ..) in std::mem::take(&mut self.shaped).into_iter().rev() {
            let Some(maker) = self.maker(Source::Row(row)) else { continue };
            let is_result = results.iter().any(|it| matches!(it.0, Source::Row(it) if it == row));
            if !is_result && !self.items[maker + 1..].iter().any(|it| it.reads(row, false)) {
                self.items.remove(maker);
            }
        }
    }

    /// The step that makes a value.
    fn maker(&self, value: Source) -> Option<usize> {
        let Source::Row(row) = value else { return None };
        self.items
            .iter()
            .position(|item| matches!(item, Item::Step(_, ports) if ports.result == row))
    }

    fn copy(&mut self, value: Source, wide: bool) -> usize {
        self.apply(if wide { fast(|a: u64| a) } else { identity() }, &[value]);
        self.items.len() - 1
    }
}

fn identity() -> Kernel {
    fusing(|a: u32| a)
}

impl Item {
    /// Whether it may read this row, or this pair.
    fn reads(&self, row: u16, wide: bool) -> bool {
        let Self::Step(kernel, ports) = self else { return true };
        let is_merged = |(_, old)| (row..=row + u16::from(wide)).contains(&old);
        ports.write.into.is_some_and(is_merged)
            || ports.sources.iter().zip(kernel.signature.sources).any(|(source, kind)| {
                matches!(*source, Source::Row(read)
                if read <= row + u16::from(wide) && row <= read + u16::from(kind.is_wide()))
            })
    }
}

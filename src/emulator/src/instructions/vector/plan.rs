//! One vector instruction on its way into a block: its lanes, its denormals and its results.

use super::half;
use super::kernel::{Kernel, slow};
use super::shaping::{Field, Selection};
use super::source::{Held, Source};
use super::typed::Arguments;
use super::value::{Kind, MAX_SOURCES, Signature, Unflushed};
use crate::instructions::builder::Builder;
use crate::instructions::operation::Compute;
use crate::state::{FIRST_TEMPORARY, Machine, Scalar, Slot};
use formula::{Double, Mask, Pair, Single, Uint};

/// One instruction's formulas, while they are being put together.
pub struct Plan<'a> {
    pub builder: &'a mut Builder,
    pub machine: Machine,
    /// The lanes that count, if they are not those of EXEC.
    pub enabled: Option<Mask>,
    /// Where later kernels put a comparison or a carry.
    pub flag: Slot,
    next_row: u16,
}

/// A constant source.
pub fn constant(bits: u32) -> Source {
    Source::Scalar(Scalar::constant(bits.into()))
}

impl<'a> Plan<'a> {
    pub fn new(builder: &'a mut Builder) -> Self {
        let machine = builder.machine;
        Self { builder, machine, enabled: None, flag: Slot::DISCARD, next_row: FIRST_TEMPORARY }
    }

    /// A free row, or a pair.
    fn temporary(&mut self, wide: bool) -> u16 {
        let row = self.next_row;
        self.next_row += 1 + u16::from(wide);
        row
    }

    /// The lanes that count.
    pub fn active(&self) -> Mask {
        self.enabled.unwrap_or_else(|| self.builder.exec())
    }

    /// The 64 bits of a source. What is not used costs nothing.
    pub fn pair(&mut self, source: Source) -> Pair {
        match source {
            Source::Row(row) => Pair(self.builder.row(row), self.builder.row(row + 1)),
            Source::Scalar(scalar) => self.builder.uniform(scalar),
            Source::Value(value) => value,
        }
    }

    pub fn dword(&mut self, source: Source) -> Uint {
        match source {
            Source::Row(row) => self.builder.row(row),
            _ => self.pair(source).0,
        }
    }

    /// Applies a meaning, and gives its value.
    pub fn apply(&mut self, kernel: Kernel, sources: &[Source]) -> Source {
        let mode = self.builder.mode;
        let active = self.active();
        let (signature, results) = kernel.apply(mode, active, |it| self.arguments(it, sources));
        if signature.has_flag {
            self.builder.set_mask(self.flag, results.flag & active);
        }
        Source::Value(self.flushed(results.value, signature.result, false))
    }

    fn arguments(&mut self, signature: &Signature, sources: &[Source]) -> Arguments {
        let mode = self.builder.mode;
        let mut arguments = Arguments { values: [0.into(); MAX_SOURCES], mask: false.into(), mode };
        for ((&source, kind), value) in
            sources.iter().zip(signature.sources).zip(&mut arguments.values)
        {
            let bits = match (kind, source) {
                (Kind::Mask, Source::Scalar(scalar)) => {
                    arguments.mask = self.builder.mask(scalar);
                    continue;
                }
                (Kind::Qword | Kind::F64, _) => self.pair(source),
                _ => self.dword(source).into(),
            };
            *value = self.flushed(bits, kind, true);
        }
        arguments
    }

    /// A source or a result, without a denormal if MODE says so.
    fn flushed(&mut self, bits: Pair, kind: Kind, is_source: bool) -> Pair {
        let mode = self.builder.mode;
        let mode = if kind == Kind::F64 { mode.half_and_double() } else { mode.single() };
        match kind {
            _ if !if is_source { mode.flush_inputs } else { mode.flush_results } => bits,
            Kind::F32 if !self.builder.flushed.contains(&bits.0) => {
                let flushed = Single::from_bits(bits).flushed().dword();
                self.builder.flushed.push(flushed);
                flushed.into()
            }
            Kind::F64 => Double::from_bits(bits).flushed().to_bits(),
            _ => bits,
        }
    }

    /// A part of a dword.
    pub fn select(&mut self, source: Source, selection: Selection) -> Source {
        match selection == Selection::of(Field::DWORD, false) {
            true => source,
            false => Source::Value(selection.of_dword(self.dword(source)).into()),
        }
    }

    /// The f16 that is a part of a dword, as an f32. A signaling NaN becomes quiet, unless it `is_exact`.
    pub fn widen(&mut self, source: Source, selection: Selection, is_exact: bool) -> Source {
        let dword = self.dword(source);
        let mut value = selection.widened(dword);
        if self.builder.mode.half_and_double().flush_inputs {
            value = half::without_denormal(value);
        }
        let mut bits = value.dword();
        if is_exact {
            let exact = formula::LaneFunction::new(|it| half::widen(it[0]).to_bits());
            bits =
                bits.repaired([value.is_nan(), self.active()], exact, &[selection.of_dword(dword)]);
        }
        self.builder.flushed.push(bits);
        Source::Value(bits.into())
    }

    /// An f32 as an f16.
    pub fn narrow(&mut self, value: Source) -> Source {
        let directed = |Unflushed(a): Unflushed<f32>, mode| half::narrow(a, mode);
        let kernel = match self.builder.mode.half_and_double().rounding {
            crate::state::Rounding::NearestEven => {
                super::kernel::formula(|Unflushed(a): Unflushed<Single>, mode| {
                    half::finished_unless(a, a.to_half(), mode)
                })
                .or_else(directed)
            }
            _ => slow(directed),
        };
        self.apply(kernel, &[value])
    }

    /// `old` with the low bits of a value in one field.
    pub fn insert(&mut self, value: Source, old: Source, field: Field) -> Source {
        let [value, old] = [value, old].map(|it| self.dword(it));
        Source::Value(field.inserted(value, old).into())
    }

    /// Puts a source where work that is not a formula can read it.
    pub fn hold(&mut self, source: Source, wide: bool) -> Held {
        match source {
            Source::Row(row) => Held::Row(row),
            Source::Scalar(scalar) => Held::Scalar(scalar),
            Source::Value(Pair(low, high)) => {
                let first = self.temporary(wide);
                for (row, value) in (first..self.next_row).zip([low, high]) {
                    self.builder.set_row(row, value, false);
                }
                Held::Row(first)
            }
        }
    }

    /// Adds work that is not a function of each lane alone. No [`Source::Value`] lasts past it.
    pub fn then(&mut self, whole: Compute) {
        self.builder.then(whole);
    }

    /// Writes each value to its register, or pair, as if all at once.
    pub fn store(&mut self, results: &[(Source, u16)], wide: &[bool]) {
        let mut dwords = Vec::new();
        for (&(value, row), &wide) in results.iter().zip(wide) {
            let Pair(low, high) = self.pair(value);
            for (row, new) in (row..=row + u16::from(wide)).zip([low, high]) {
                dwords.push((
                    row,
                    self.enabled.map_or(new, |it| it.choose(new, self.builder.row(row))),
                ));
            }
        }
        dwords.into_iter().for_each(|(row, value)| self.builder.set_row(row, value, true));
    }
}

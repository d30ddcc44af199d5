//! A matrix instruction's registers as numbers: formats, signs, broadcasts and scales.

use std::array::from_fn;
use std::cell::Cell;

use bytemuck::Pod;

use super::byte_scales::ByteScales;
use super::in_place::InPlace;
use super::routines::Packed;
use crate::host::{Host, PASS};
use crate::instructions::sums::{Format, flushes, least_exponent};
use crate::instructions::vector::float::Float;
use crate::instructions::vector::{half, minifloat};
use crate::state::{Lanes, MAX_LANES, Machine, Mode, Scalar, Unsupported, Wave, row};
use dispatch::Minifloat;
use isa::{Class, Feature, Instruction, Layout, Operand, Side, Type};

/// A matrix's elements: item by item, the value that each lane holds. A last [`PASS`] of zeros lets
/// a tile of 4 lanes be read as one of 16.
pub type Items<T> = [[T; PASS]];

thread_local! {
    /// Room for the matrices of the running instruction.
    static ROOM: Cell<Vec<Lanes>> = const { Cell::new(Vec::new()) };
}

/// The registers of one instruction.
pub struct Operands {
    /// A, B and C.
    sources: [Elements; 3],
    /// The exponent of the smallest normal value of each.
    pub least_exponents: [i32; 3],
    /// The first row of a sparse A's indices.
    indices: u16,
    destination: u16,
    /// The type of D.
    result: Type,
    /// On gfx11, the one half of each register that a 16-bit result takes.
    only_half: Option<usize>,
    clamps: bool,
    /// MFMA has no `clamp`. From gfx942 on, MODE's FP16_OVFL stands in for it.
    mode_clamps: bool,
}

/// How to read one matrix.
struct Elements {
    dwords: Dwords,
    ty: Type,
    items: u32,
    small: Option<Minifloat>,
    /// The value of the code at the low end of each byte, for types of eight bits or fewer.
    values: Vec<f32>,
    denormals: Denormals,
    abs: bool,
    /// Whether even items, and odd ones, are negated.
    neg: [bool; 2],
    /// The lane that each lane reads in place of its own.
    broadcast: Option<[u8; MAX_LANES]>,
    scale: Option<Scale>,
    byte_scales: Option<ByteScales>,
}

#[derive(Clone, Copy)]
enum Dwords {
    Rows(u16),
    /// The even dwords, and the odd ones.
    Constant([u32; 2]),
}

#[derive(Clone, Copy, PartialEq)]
enum Denormals {
    Keep,
    Flush,
    AsModeSays,
}

/// An exponent in each lane, for the 32 values along `k` that the lane's group stands for.
struct Scale {
    dwords: Dwords,
    shift: u32,
    lines: usize,
    /// For each item and group of lanes, the group that holds its scale.
    groups: Vec<[u8; 4]>,
}

impl Operands {
    pub fn new(
        instruction: &Instruction,
        layout: &Layout,
        machine: Machine,
    ) -> Result<Self, Unsupported> {
        let op = layout.op;
        let vector_row =
            |position| row(instruction.register(position).ok_or(Unsupported::Operands)?);
        let last = layout.output(u32::from(op.blocks) - 1, u32::from(op.m) - 1, 0);
        let spread = op.result.bits() == 16 && layout.is_replicated();
        let items = (last.item() + 1).next_multiple_of(1 + u32::from(spread));
        let mut c = Elements::new(instruction, if op.sparse { 0 } else { 3 }, op.addend, items)?;
        let listed = |name| instruction.modifiers.bits(name).unwrap_or(0) & 4 != 0 && !op.sparse;
        c.neg = [listed("neg") || listed("neg_lo"); 2];
        c.abs = listed("neg_hi");
        let input = |side| Elements::input(instruction, layout, side, machine);
        Ok(Self {
            sources: [input(Side::A)?, input(Side::B)?, c],
            least_exponents: [op.a, op.b, op.result]
                .map(|ty| least_exponent(ty, machine.processor)),
            indices: if op.sparse { vector_row(3)? } else { 0 },
            destination: vector_row(0)?,
            result: op.result,
            only_half: spread.then_some(last.item() as usize % 2),
            clamps: instruction.modifiers.flag("clamp"),
            mode_clamps: machine.processor.has(Feature::MfmaClampsByMode),
        })
    }

    /// The same registers, if they can be multiplied where they are.
    pub fn in_place(&self) -> Option<InPlace> {
        let [a, b, c] = &self.sources;
        let rows = |elements: &Elements| match elements.dwords {
            Dwords::Rows(first) if elements.is_plain() && elements.scale.is_none() => {
                let count = (elements.items * elements.ty.bits()).div_ceil(32);
                Some(usize::from(first)..usize::from(first) + count as usize)
            }
            _ => None,
        };
        let packed = |elements: &Elements| match elements.ty {
            Type::F16 => Some(Packed::F16),
            Type::Bf16 => Some(Packed::Bf16),
            _ => elements.small.filter(|it| it.bits() == 8).map(Packed::Bytes),
        };
        (c.ty == Type::F32 && self.result == Type::F32).then_some(InPlace {
            types: [packed(a)?, packed(b)?],
            flushes: a.denormals == Denormals::Flush,
            sources: [rows(a)?, rows(b)?, rows(c)?],
            destination: self.destination.into(),
        })
    }

    /// The rows from a sparse A's indices on.
    pub fn indices<'a>(&self, wave: &'a Wave) -> &'a [Lanes] {
        &wave.rows()[self.indices.into()..]
    }

    /// How sums are kept between steps.
    pub fn format(&self, mode: Mode) -> Format {
        Format {
            ty: self.result,
            least: self.least_exponents[2],
            saturates: mode.has(Mode::FP16_OVERFLOW),
        }
    }

    /// Reads A, B and C, before any scale, lets `multiply` turn the last into D, and writes that.
    #[inline(always)]
    pub fn with_matrices<T: Float + Pod>(
        &self,
        host: impl Host,
        wave: &mut Wave,
        multiply: impl FnOnce(&Wave, [&mut Items<T>; 3]),
    ) {
        let passes = wave.lanes() / PASS;
        let [a, b, c] = self.sources.each_ref().map(|it| it.items as usize * passes + 1);
        let mut room = ROOM.take();
        room.resize(room.len().max(a + b + c), Lanes::splat(0));
        let (a, rest) = bytemuck::cast_slice_mut(&mut room).split_at_mut(a);
        let (b, rest) = rest.split_at_mut(b);
        let d = &mut rest[..c];
        for (elements, items) in self.sources.iter().zip([&mut *a, b, d]) {
            elements.read(host, wave, items);
        }
        multiply(wave, [a, b, d]);
        self.write(wave, d);
        ROOM.set(room);
    }

    /// The power of two that scales each element of A and of B, or nothing if there are no scales.
    /// An element whose scale is NaN becomes NaN.
    pub fn scales(&self, wave: &Wave, [a, b]: [&mut Items<f32>; 2]) -> [Vec<i32>; 2] {
        let of = |elements: &Elements, items: &mut Items<f32>| {
            elements.scale.as_ref().map_or(Vec::new(), |scale| scale.exponents(wave, items))
        };
        [of(&self.sources[0], a), of(&self.sources[1], b)]
    }

    #[inline(always)]
    fn write<T: Float>(&self, wave: &mut Wave, items: &Items<T>) {
        let ty = self.result;
        let saturates = self.clamps || self.mode_clamps && wave.mode.has(Mode::FP16_OVERFLOW);
        for (item, values) in items[..items.len() - 1].chunks(wave.lanes() / PASS).enumerate() {
            let row = self.destination + (item as u32 * ty.bits() / 32) as u16;
            macro_rules! store {
                ($row:expr, |$value:ident, $old:tt| $encode:expr) => {
                    for (bits, values) in
                        wave.vgpr_mut($row).as_chunks_mut::<PASS>().0.iter_mut().zip(values)
                    {
                        // The compiler cannot tell that the two lie apart, unless one is a copy.
                        let mut new = *bits;
                        for lane in 0..PASS {
                            let $value: f64 = values[lane].into();
                            let $old = new[lane];
                            new[lane] = $encode;
                        }
                        *bits = new;
                    }
                };
            }
            let in_half = |bits: u32, old: u32| {
                if item % 2 == 0 { old & !0xffff | bits } else { old & 0xffff | bits << 16 }
            };
            match ty {
                _ if self.only_half.is_some_and(|half| half != item % 2) => {}
                Type::F16 => store!(row, |value, old| in_half(half::nearest(value as f32), old)),
                Type::Bf16 => {
                    store!(row, |value, old| in_half(half::nearest_bf16(value as f32), old))
                }
                Type::I32 if saturates => {
                    store!(row, |value, _| wrapped(value.clamp(i32::MIN.into(), i32::MAX.into())))
                }
                Type::I32 => store!(row, |value, _| wrapped(value)),
                Type::F64 => {
                    store!(row, |value, _| value.to_bits() as u32);
                    store!(row + 1, |value, _| (value.to_bits() >> 32) as u32);
                }
                _ if saturates => {
                    store!(row, |value, _| (value as f32).clamp(f32::MIN, f32::MAX).to_bits())
                }
                _ => store!(row, |value, _| (value as f32).to_bits()),
            }
        }
    }
}

/// The low 32 bits of a whole number, which this sum leaves at the end of the mantissa.
#[inline(always)]
fn wrapped(whole: f64) -> u32 {
    (whole + (3u64 << 51) as f64).to_bits() as u32
}

impl Elements {
    fn new(
        instruction: &Instruction,
        position: usize,
        ty: Type,
        items: u32,
    ) -> Result<Self, Unsupported> {
        let operand = instruction.operands.get(position).ok_or(Unsupported::Operands)?;
        Ok(Self {
            dwords: Dwords::new(operand, ty)?,
            ty,
            items,
            small: None,
            values: Vec::new(),
            denormals: Denormals::Keep,
            abs: false,
            neg: [false; 2],
            broadcast: None,
            scale: None,
            byte_scales: None,
        })
    }

    fn input(
        instruction: &Instruction,
        layout: &Layout,
        side: Side,
        machine: Machine,
    ) -> Result<Self, Unsupported> {
        let index = side as usize;
        let ty = layout.ty(side);
        let processor = machine.processor;
        let mut elements = Self::new(instruction, 1 + index, ty, layout.items(side))?;
        let listed = |name| instruction.modifiers.bits(name).unwrap_or(0) >> index & 1 != 0;
        if ty.bits() <= 8 {
            let spare = 32 - ty.bits();
            elements.small = minifloat(ty, processor);
            let value = |code: u32| match elements.small {
                Some(format) => format.decode(code as u8),
                None if ty.is_signed() || listed("neg_lo") => {
                    ((code << spare) as i32 >> spare) as f32
                }
                None => code as f32,
            };
            elements.values = (0..256).map(|byte| value(byte % (1 << ty.bits()))).collect();
        } else {
            elements.neg = [listed("neg") || listed("neg_lo"), listed("neg") || listed("neg_hi")];
        }
        elements.denormals = match ty {
            Type::F32 if !processor.has(Feature::DeepWmma) => Denormals::AsModeSays,
            _ if layout.op.summation(processor).is_some_and(|it| flushes(it, ty)) => {
                Denormals::Flush
            }
            _ => Denormals::Keep,
        };
        if layout.op.scaled && processor.has(Feature::DeepWmma) {
            elements.byte_scales = ByteScales::of(instruction, layout, side)?;
        } else if layout.op.scaled {
            let operand = instruction.operands.get(4 + index).ok_or(Unsupported::Operands)?;
            let byte = u32::from(listed("op_sel")) + 2 * u32::from(listed("op_sel_hi"));
            elements.scale = Some(Scale::new(operand, byte, layout, side)?);
        }
        let is_plain = layout.op.result != Type::F64
            && !layout.op.sparse
            && !instruction.is(Class::ChoosesFormats);
        if is_plain && processor.has(Feature::Mfma) {
            elements.broadcast = broadcast(instruction, layout, side);
        }
        Ok(elements)
    }

    /// Whether nothing but a flush changes its values as they are read.
    #[inline(always)]
    fn is_plain(&self) -> bool {
        !self.abs
            && self.neg == [false; 2]
            && self.broadcast.is_none()
            && self.byte_scales.is_none()
    }

    #[inline(always)]
    fn read<T: Float>(&self, host: impl Host, wave: &Wave, items: &mut Items<T>) {
        let flush = self.denormals == Denormals::Flush
            || self.denormals == Denormals::AsModeSays && wave.mode.single().flush_inputs;
        let Some((zeros, items)) = items.split_last_mut() else { return };
        *zeros = [T::ZERO; _];
        if let (Dwords::Rows(first), true) = (self.dwords, !flush && self.is_plain()) {
            // With the type known to the compiler, the commonest are a few instructions for each row.
            match self.ty {
                Type::F16 => {
                    return read_rows::<T, 2>(
                        wave,
                        first,
                        items,
                        #[inline(always)]
                        |halves| host.widen(halves),
                    );
                }
                Type::F32 => {
                    return read_rows::<T, 1>(
                        wave,
                        first,
                        items,
                        #[inline(always)]
                        |singles| singles,
                    );
                }
                _ => {}
            }
        }
        for (item, passes) in (0..).zip(items.chunks_mut(wave.lanes() / PASS)) {
            for (pass, values) in passes.iter_mut().enumerate() {
                self.decode(host, wave, (item, pass), flush, values);
            }
            let values = passes.as_flattened_mut();
            if self.abs || self.neg != [false; 2] {
                let keep = if self.abs { !T::SIGN } else { u64::MAX };
                let flip = if self.neg[item as usize % 2] { T::SIGN } else { 0 };
                values.iter_mut().for_each(|it| *it = T::from_raw(it.raw() & keep ^ flip));
            }
            if let Some(lanes) = &self.broadcast {
                let own: [T; MAX_LANES] = from_fn(|lane| values[usize::from(lanes[lane])]);
                values.copy_from_slice(&own);
            }
        }
        self.byte_scales.iter().for_each(|scales| scales.apply(wave, items));
    }

    #[inline(always)]
    fn decode<T: Float>(
        &self,
        host: impl Host,
        wave: &Wave,
        (item, pass): (u32, usize),
        flush: bool,
        values: &mut [T; PASS],
    ) {
        let bits = self.ty.bits();
        let dword = item * bits / 32;
        let shift = item * bits % 32;
        let low = self.dwords.get(wave, dword, pass);
        macro_rules! each {
            (|$lane:ident| $value:expr) => {
                for $lane in 0..PASS {
                    values[$lane] = T::nearest($value.into());
                }
            };
        }
        match self.ty {
            Type::F32 if !flush => each!(|lane| f32::from_bits(low[lane])),
            Type::F16 if !flush => {
                let mut halves = low;
                halves.iter_mut().for_each(|it| *it >>= shift);
                let singles = host.widen(halves);
                each!(|lane| f32::from_bits(singles[lane]));
            }
            Type::F16 => each!(|lane| half::widen(half::flushed(low[lane] >> shift, true))),
            Type::F32 | Type::Xf32 | Type::Bf16 => {
                let left = 32 - bits - shift;
                let kept = match self.ty {
                    Type::Xf32 => !0x1fff,
                    _ => u32::MAX << (32 - bits),
                };
                let single = |lane: usize| f32::from_bits(low[lane] << left & kept);
                each!(|lane| if flush { single(lane).flushed() } else { single(lane) });
            }
            Type::I32 => each!(|lane| low[lane] as i32),
            _ => {
                let high = self.dwords.get(wave, dword + 1, pass);
                let pair = |lane: usize| u64::from(high[lane]) << 32 | u64::from(low[lane]);
                match self.values.first_chunk::<256>() {
                    Some(table) => each!(|lane| table[(pair(lane) >> shift) as usize % 256]),
                    None => each!(|lane| f64::from_bits(pair(lane))),
                }
            }
        }
    }
}

/// Reads rows that hold `N` elements in each dword. `to_singles` takes them from the low bits.
#[inline(always)]
fn read_rows<T: Float, const N: usize>(
    wave: &Wave,
    first: u16,
    items: &mut Items<T>,
    to_singles: impl Fn([u32; PASS]) -> [u32; PASS],
) {
    let passes = wave.lanes() / PASS;
    for (row, items) in wave.rows()[first.into()..].iter().zip(items.chunks_mut(N * passes)) {
        for (pass, mut dwords) in row.passes().iter().copied().enumerate().take(passes) {
            for part in 0..N {
                let singles = to_singles(dwords);
                let Some(values) = items.get_mut(part * passes + pass) else { break };
                for lane in 0..PASS {
                    values[lane] = T::nearest(f32::from_bits(singles[lane]).into());
                    dwords[lane] >>= 16;
                }
            }
        }
    }
}

impl Dwords {
    /// A constant stands for every element of type `ty`.
    fn new(operand: &Operand, ty: Type) -> Result<Self, Unsupported> {
        if let Some(register) = operand.register() {
            return row(register).map(Self::Rows);
        }
        let bits = Scalar::of(operand, ty)?.as_constant().ok_or(Unsupported::Operands)?;
        Ok(Self::Constant(match ty.bits() {
            64 => [bits as u32, (bits >> 32) as u32],
            16 => [(bits as u32 & 0xffff) * 0x10001; 2],
            _ => [bits as u32; 2],
        }))
    }

    #[inline(always)]
    fn get(self, wave: &Wave, dword: u32, pass: usize) -> [u32; PASS] {
        match self {
            Self::Rows(first) => wave.vgpr(first + dword as u16).as_chunks().0[pass % 2],
            Self::Constant(dwords) => [dwords[dword as usize % 2]; PASS],
        }
    }
}

impl Scale {
    fn new(operand: &Operand, byte: u32, layout: &Layout, side: Side) -> Result<Self, Unsupported> {
        let lines = u32::from(layout.op.m);
        let mut groups = vec![[0; 4]; layout.items(side) as usize];
        for k in 0..layout.depth(side) {
            let place = layout.input(side, 0, 0, k);
            groups[place.item() as usize][(place.lane / lines) as usize % 4] = (k / 32) as u8;
        }
        // An inline constant is a float, of which only the exponent counts.
        let shift = if operand.register().is_some() { 8 * byte } else { 23 };
        Ok(Self { dwords: Dwords::new(operand, Type::F32)?, shift, lines: lines as usize, groups })
    }

    fn exponents(&self, wave: &Wave, items: &mut Items<f32>) -> Vec<i32> {
        let dwords = [0, 1].map(|pass| self.dwords.get(wave, 0, pass));
        let dwords = dwords.as_flattened();
        let mut exponents = Vec::with_capacity(items.len() * PASS);
        for (values, groups) in items.as_flattened_mut().chunks_mut(wave.lanes()).zip(&self.groups)
        {
            for (values, &group) in values.chunks_mut(self.lines).zip(groups) {
                let scales = &dwords[usize::from(group) * self.lines..];
                exponents.extend(values.iter_mut().zip(scales).map(|(value, dword)| {
                    let code = (dword >> self.shift) as u8;
                    *value = if code == u8::MAX { f32::NAN } else { *value };
                    i32::from(code) - 127
                }));
            }
        }
        exponents
    }
}

/// `cbsz` and `abid` give a group of blocks one block's A. `blgp` rearranges B's rows of 16 lanes.
fn broadcast(instruction: &Instruction, layout: &Layout, side: Side) -> Option<[u8; MAX_LANES]> {
    let number = |name| instruction.modifiers.integer(name).unwrap_or(0) as usize;
    let lines = usize::from(layout.op.m);
    let group = usize::from(layout.op.blocks).min(1 << (number("cbsz") % 8));
    let abid = number("abid") % group;
    let blgp = number("blgp") % 8;
    let source = |lane: usize| match (side, blgp) {
        (Side::A, _) => (lane / lines / group * group + abid) * lines + lane % lines,
        (_, 0) => lane,
        (_, 1 | 2) => lane % 32 + 32 * (blgp - 1),
        (_, 3) => (lane + 16) % 64,
        _ => lane % 16 + 16 * (blgp - 4),
    };
    (0..MAX_LANES).any(|lane| source(lane) != lane).then(|| from_fn(|lane| source(lane) as u8))
}

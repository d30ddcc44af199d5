//! Dot products.

use super::float::Float;
use super::kernel::{slow, vector};
use super::operands::Lowering;
use super::shaping::Field;
use super::step::Source;
use super::value::Unflushed;
use super::{half, integer, minifloat};
use crate::host::{this_host, vectorised};
use crate::instructions::operation::Compute;
use crate::instructions::sums::{
    self, Complemented, Factors, Floored, Format, MODERATE_FACTORS, MODERATE_SUMS, Product,
    Products, Row, Rule, Term, WIDTH, is_moderate,
};
use crate::state::{Unsupported, Wave};
use isa::{Encoding, Feature, Half, Summation, Type};

/// The rows of a dot product that is one step of a matrix instruction.
struct Step {
    /// Those of A, and then those of B.
    factors: [u16; 4],
    c: u16,
    result: u16,
    /// The least exponent of the factors' format, and of the sum's.
    least: [i32; 2],
}

impl Lowering<'_> {
    pub fn dot(&mut self, count: u32) -> Result<Source, Unsupported> {
        let a = self.op.sources()[0];
        let b = self.op.sources()[1];
        let result = self.op.result;
        let mut sum = self.source(2, result, None)?;
        if !result.is_float() {
            let signed = [0, 1].map(|index| match a {
                Type::Iu4 | Type::Iu8 => self.listed("neg_lo", index) == Some(true),
                _ => a.is_signed(),
            });
            let sources = [self.dot_source(0, a)?, self.dot_source(1, b)?, sum];
            let kernel = integer::dot(a.bits(), signed, result, self.clamps());
            return Ok(self.plan.apply(kernel, &sources));
        }
        let a_terms = self.dot_terms(0, a, count)?;
        let b_terms = self.dot_terms(1, b, count)?;
        let processor = self.plan.machine.processor;
        if let Some(summation) = self.op.summation(processor) {
            let step = Step {
                factors: [a_terms[0], a_terms[1], b_terms[0], b_terms[1]]
                    .map(|it| self.plan.in_row(it)),
                c: self.plan.in_row(sum),
                result: self.plan.temporary(false),
                least: [a, result].map(|ty| sums::least_exponent(ty, processor)),
            };
            let result = Source::Row(step.result);
            self.plan.then(match summation {
                Summation::Complemented => compile::<Complemented>(step),
                _ => compile::<Floored>(step),
            });
            return Ok(result);
        }
        // With no measurement to follow, it is a chain whose f32 sum never holds a denormal.
        for (a, b) in a_terms.into_iter().zip(b_terms) {
            let kernel = vector(|a: Unflushed<f32>, b: Unflushed<f32>, sum: Unflushed<f32>| {
                Unflushed(a.0.mul_add(b.0, sum.0.flushed()).flushed())
            });
            sum = self.plan.apply(kernel, &[a, b, sum]);
        }
        Ok(sum)
    }

    /// A source of packed elements, with its halves as `op_sel` and the sign modifiers have them.
    fn dot_source(&mut self, index: usize, ty: Type) -> Result<Source, Unsupported> {
        if ty.bits() < 16 {
            let whole = self.whole(index, Type::B32)?;
            let encoding = Encoding::of(&self.instruction.words, self.instruction.processor);
            let halves = encoding.selectors(index).filter(|_| !ty.is_float());
            let Some(halves) = halves.filter(|&halves| halves != [false, true]) else {
                return Ok(whole);
            };
            let [low, high] =
                halves.map(|it| self.extract(whole, Field::nth(it.into(), 16), false));
            return Ok(self.plan.insert(high, low, Field::nth(1, 16)));
        }
        let modifiers = &self.instruction.modifiers;
        let operand = self.operand(index)?;
        let is_plain = ["op_sel", "op_sel_hi", "neg_lo", "neg_hi"]
            .iter()
            .all(|name| modifiers.text(name).is_none())
            && operand.register().is_some()
            && !operand.neg;
        if is_plain {
            return self.whole(index, Type::B32);
        }
        let low = self.bits(index, ty, Some(Half::Low))?;
        let high = self.bits(index, ty, Some(Half::High))?;
        Ok(self.plan.insert(high, low, Field::nth(1, 16)))
    }

    /// Each element of a float source, widened. MODE has no say in which denormals are flushed.
    fn dot_terms(
        &mut self,
        index: usize,
        ty: Type,
        count: u32,
    ) -> Result<Vec<Source>, Unsupported> {
        let packed = self.dot_source(index, ty)?;
        let processor = self.plan.machine.processor;
        let flush = match self.op.summation(processor) {
            Some(summation) => sums::flushes(summation, ty),
            None => ty == Type::Bf16 || processor.has(Feature::DotFlushesDenormals),
        };
        let term = |element: u32| {
            let shift = element * ty.bits();
            let kernel = match (minifloat(ty, processor), ty) {
                (Some(format), _) => slow(move |a: u32| format.decode((a >> shift) as u8)),
                (_, Type::F16) => vector(move |a: u32| {
                    Unflushed(half::widen(half::flushed(a.wrapping_shr(shift), flush)))
                }),
                _ => vector(move |a: u32| {
                    let value = half::widen_bf16(a.wrapping_shr(shift));
                    Unflushed(if flush { value.flushed() } else { value })
                }),
            };
            self.plan.apply(kernel, &[packed])
        };
        Ok((0..count).map(term).collect())
    }
}

/// The two factors from A and the two from B, in some lanes.
impl<T: Term> Products<T> for &[Factors<T>; 4] {
    #[inline(always)]
    fn get(self, k: usize, lane: usize) -> Product<T> {
        Product(self[k].get(lane), self[2 + k].get(lane))
    }
}

vectorised! {
    fn compile<R: Rule<2>>(step: Step) -> Compute {
        let host = this_host!();
        let format = Format { ty: Type::F32, least: step.least[1], beyond: f32::INFINITY };
        Box::new(move |wave| {
            let floats = |row: u16| bytemuck::cast_slice(&wave.vgpr(row)[..wave.lanes()]);
            let mut are_moderate = is_moderate(floats(step.c), MODERATE_SUMS);
            for row in step.factors {
                are_moderate &= is_moderate(floats(row), MODERATE_FACTORS);
            }
            for part in 0..wave.lanes() / WIDTH {
                let c = part_of(wave, step.c, part);
                let sums = if are_moderate {
                    sums::moderate_step::<2, R>(host, &step.load(wave, part).0, &c, format)
                } else {
                    let (factors, has_exceptions) = step.load(wave, part);
                    sums::step::<2, R>(host, &factors, has_exceptions, &c, format)
                };
                wave.vgpr_mut(step.result).as_chunks_mut::<WIDTH>().0[part] = bytemuck::cast(sums);
            }
        })
    }
}

impl Step {
    /// The factors of some lanes, and whether a product of them may be infinite or NaN.
    #[inline(always)]
    fn load<T: Term>(&self, wave: &Wave, part: usize) -> ([Factors<T>; 4], bool) {
        let mut all = [Factors::default(); 4];
        let mut has_exceptions = false;
        for (factors, &row) in all.iter_mut().zip(&self.factors) {
            has_exceptions |= factors.load(&part_of(wave, row, part), None, self.least[0]);
        }
        (all, has_exceptions)
    }
}

#[inline(always)]
fn part_of(wave: &Wave, row: u16, part: usize) -> Row<f32> {
    bytemuck::cast(wave.vgpr(row).as_chunks::<WIDTH>().0[part])
}

//! The expressions of a launch file: sizes, scalars, fills and expected values.
//!
//! An expression is compiled once to closures and then run for each element, on all cores. It can
//! read only its scope, its cost is bounded, and its result does not depend on the thread count.

mod access;
mod compile;
mod dot;
mod error;
mod functions;
mod random;
mod scope;
mod syntax;
mod value;

use std::hash::{Hash, Hasher};
use std::sync::atomic::Ordering;

use rayon::prelude::*;

use super::watchdog::Progress;
use super::{Element, Number};
use base::Cancel;
use compile::Compiler;
use syntax::Tree;
use value::{Frame, Typed};

pub use error::Error;
use error::{ELEMENT_STEPS, MAX_STEPS};
pub use functions::FUNCTIONS;
pub use random::{random_bits, random_normal, random_unit};
pub use scope::Scope;
pub use syntax::literal;

/// A parsed expression.
#[derive(Clone, Debug, PartialEq)]
pub struct Expression(Tree);

/// More work than this over a whole buffer is more than a save should wait for.
const QUICK_STEPS: u64 = 1 << 25;

/// An expression that is ready to give a buffer's elements.
pub struct Compiled {
    value: Typed,
    element: Element,
    /// For each element.
    budget: u64,
    /// Whether all of them would take a while.
    pub is_costly: bool,
}

/// The buffer that an expression gives the elements of.
#[derive(Clone, Copy, Hash)]
pub struct Elements<'a> {
    pub element: Element,
    pub shape: &'a [usize],
    pub seed: u64,
}

impl Expression {
    pub fn parse(text: &str) -> Result<Self, Error> {
        Tree::parse(text).map(Self)
    }

    /// The names that it may read.
    pub fn names(&self) -> Vec<&str> {
        self.0.names()
    }

    /// The same with `/` or `random` working in floats, if its result rests on one.
    pub fn with_float(&self, operation: &str) -> Option<Self> {
        Some(Self(self.0.with_float(operation))).filter(|other| other != self)
    }

    /// The divisions whose value is carried to the result, unless they hold a loop.
    pub fn quotients(&self) -> Vec<Self> {
        let quotients = self.0.quotients().into_iter().filter(|tree| !tree.has_loop());
        quotients.cloned().map(Self).collect()
    }

    /// Whether it has a reduction, and so may take long even for one value.
    pub fn has_loop(&self) -> bool {
        self.0.has_loop()
    }

    /// How many arms of its choices are an element of `buffer`, just as it is.
    pub fn arms_that_are(&self, buffer: &str) -> usize {
        self.0.arms_that_are(buffer, false)
    }

    /// In how many places it reads a buffer.
    pub fn reads(&self) -> usize {
        self.0.reads()
    }

    /// Whether it can give each element a value of its own.
    pub fn is_by_element(&self, scope: &Scope) -> bool {
        let is_coordinate = |name: &&str| {
            ["row", "col", "batch"].contains(name) && !scope.names().any(|known| known == *name)
        };
        let names = self.names();
        names.contains(&"i")
            || names.iter().any(is_coordinate)
            || self.0.calls(&["random", "randn"])
    }

    /// Its value, where it does not depend on an element.
    pub fn number(&self, scope: &Scope, cancel: &Cancel) -> Result<Number, Error> {
        let mut frame = Frame::new(MAX_STEPS, cancel);
        let compiled = Compiler::new(scope, None, cancel).compile(&self.0, false)?;
        let value = compiled.evaluate(&mut frame);
        frame.fault.map_or(Ok(value), Err)
    }

    /// Gets ready to give the elements of a buffer.
    pub fn compile(&self, of: Elements, scope: &Scope, cancel: &Cancel) -> Result<Compiled, Error> {
        let count: usize = of.shape.iter().product();
        let mut compiler = Compiler::new(scope, Some(of.seed), cancel);
        let value = compiler.compile(&self.with_coordinates(of.shape, scope), true)?;
        let budget = ELEMENT_STEPS.max(MAX_STEPS / count.max(1) as u64);
        let mut compiled = Compiled { value, element: of.element, budget, is_costly: false };
        // A running sum costs most at the end, so that is where to find out.
        if let Some(last) = count.checked_sub(1).filter(|_| self.has_loop()) {
            let exceeds = |budget| {
                compiled.bits(&mut Frame::new(budget, cancel), last) == Err(Error::TooCostly)
            };
            let is_costly = exceeds(QUICK_STEPS / count as u64);
            if is_costly && exceeds(budget) {
                return Err(Error::TooCostly);
            }
            compiled.is_costly = is_costly;
        }
        Ok(compiled)
    }

    /// Binds `batch`, `row` and `col`, where they are used and the launch has no such names.
    fn with_coordinates(&self, shape: &[usize], scope: &Scope) -> Tree {
        let &[.., rows, columns] = shape else { return self.0.clone() };
        let by = |op, tree, size| Tree::call(op, [tree, Tree::Number(Number::Int(size as i128))]);
        let i = || Tree::Name("i".into());
        let coordinates = [
            ("col", by("%", i(), columns)),
            ("row", by("%", by("/", i(), columns), rows)),
            ("batch", by("/", i(), rows.saturating_mul(columns))),
        ];
        let is_argument = |name| scope.names().any(|known| known == name);
        let used =
            |(name, _): &(&'static str, _)| self.names().contains(name) && !is_argument(*name);
        coordinates.into_iter().filter(used).fold(self.0.clone(), |body, (name, value)| {
            Tree::call("let", [Tree::Name(name.into()), value, body])
        })
    }
}

impl Compiled {
    /// Fills `into` with the elements from `start` on. After a cancel, they mean nothing.
    pub fn fill(&self, start: usize, into: &mut [u8], cancel: &Cancel) -> Result<(), Error> {
        let mut frame = Frame::new(self.budget, cancel);
        self.element.fill(into, |index| self.bits(&mut frame, start + index))
    }

    #[inline(always)]
    fn bits(&self, frame: &mut Frame, index: usize) -> Result<u64, Error> {
        frame.ints[0] = index as i128;
        let value = self.value.evaluate(frame);
        if frame.fault.is_none() && self.element.is_float() {
            return Ok(self.element.encode(value));
        }
        match frame.fault.take().or_else(|| not_whole(value, self.element)) {
            Some(Error::TooCostly) => Err(Error::TooCostly),
            Some(fault) => Err(Error::AtElement { index, cause: fault.into() }),
            None => Ok(self.element.encode(value)),
        }
    }
}

impl Hash for Expression {
    fn hash<H: Hasher>(&self, state: &mut H) {
        format!("{:?}", self.0).hash(state);
    }
}

/// Makes `count` elements on all cores. `fill` gets the index of a chunk's first element, and the
/// error of the earliest chunk is the one reported.
pub fn generate(
    element: Element,
    count: usize,
    progress: &Progress,
    fill: impl Fn(usize, &mut [u8]) -> Result<(), Error> + Sync,
) -> Result<Vec<u8>, Error> {
    // A few costly elements are still shared among the cores, and still show progress.
    let chunk_elements = (count / 128).clamp(1, 1024).next_multiple_of(element.group());
    let mut bytes = vec![0; element.bytes_for(count)];
    let chunks = bytes.par_chunks_mut(element.bytes_for(chunk_elements)).enumerate();
    let fault = chunks.find_map_first(|(number, chunk)| {
        if progress.cancel.is_cancelled() {
            return Some(Error::Cancelled);
        }
        let filled = fill(number * chunk_elements, chunk);
        progress.elements_done.fetch_add(element.count_in(chunk.len()) as u64, Ordering::Relaxed);
        filled.err()
    });
    fault.map_or(Ok(bytes), Err)
}

/// Why an integer type cannot take this value, if it has a fraction or is not finite.
pub fn not_whole(value: Number, element: Element) -> Option<Error> {
    match value {
        Number::Float(float) if !element.is_float() && float.fract() != 0.0 => {
            Some(Error::Value(format!(
                "{value} is not a whole number, as {element} needs; use `int(...)` or `round(...)`"
            )))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Buffer;

    /// Evaluates over a 2x3 buffer, with `x` = 0..6 as 2x3 f32, `w` = 0..9 as 3x3 i8, and `n` = 3.
    fn evaluate(text: &str, element: Element) -> Result<String, Error> {
        let buffer = |name: &str, element: Element, shape: Vec<usize>, poisoned| {
            let count = shape.iter().product::<usize>() as i128;
            let bytes = element.pack((0..count).map(|i| element.encode(Number::Int(i)))).into();
            Buffer { poisoned, ..Buffer::new(name, element, shape, bytes) }
        };
        let buffers = vec![
            buffer("x", Element::F32, vec![2, 3], false),
            buffer("w", Element::I8, vec![3, 3], false),
            buffer("out", Element::I32, vec![6], true),
        ];
        let scope =
            Scope { buffers, numbers: vec![("n".into(), Number::Int(3))], ..Scope::default() };
        let of = Elements { element, shape: &[2, 3], seed: 1 };
        let cancel = &Cancel::default();
        let mut bytes = vec![0; 6 * element.size()];
        Expression::parse(text)?.compile(of, &scope, cancel)?.fill(0, &mut bytes, cancel)?;
        let shown = (0..6).map(|i| element.show(element.load(&bytes, i).unwrap()));
        Ok(shown.collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn expressions_have_these_values() {
        for (text, values) in [
            ("1 + 2 * i - n", "-2 0 2 4 6 8"),
            ("(i - 3) / 2", "-1 -1 0 0 0 1"),
            ("ceil(i / 2) + 10 * round(i / 3) + 100 * floor(-i / 5)", "0 -99 -89 -88 -88 -77"),
            ("(i - 3) // 2", "-2 -1 -1 0 0 1"),
            ("mod(i - 1, n) + 10 * ((i - 1) % n)", "-8 0 11 22 0 11"),
            ("-2 ** 2 + 2 ** 1 ** i + ceil_div(i, 2)", "-2 -1 -1 0 0 1"),
            ("i & 1 == 0", "1 0 1 0 1 0"),
            ("i > 0 && x[i - 1] > 2", "0 0 0 0 1 1"),
            ("i < 2 ? x[i + 4] : -1", "4 5 -1 -1 -1 -1"),
            ("if i < 1 { 7 } else if i < 2 { 8 } else { out[i] }", "7 8 2 3 4 5"),
            ("let h = i / 2.0; let t = 4; h * t", "0 2 4 6 8 10"),
            ("10 * row + col", "0 1 2 10 11 12"),
            ("sum(k, n, x[row, k] * w[k][col])", "15 18 21 42 54 66"),
            ("sum(k, n, x[row * n + k] * w[k * n + col] + 0)", "15 18 21 42 54 66"),
            ("sum(k, n, w[2 - k] * w[k * k])", "1 1 1 1 1 1"),
            ("sum(k, 1, i + 1, w[k] * w[k])", "0 1 5 14 30 55"),
            ("maximum(k, 6, x[k]) - minimum(k, i, 6, w[k])", "5 4 3 2 1 0"),
            ("0xffff_ffff + i", "-1 0 1 2 3 4"),
            ("u64(-1) >> 62 + i", "3 1 0 0 0 0"),
            ("i8(126 + i) + f16(2049) - 2.048e+3f", "126 127 -128 -127 -126 -125"),
            ("f32_to_bits(1.0) - 0x3f800000 + clamp(i, 1, 3)", "1 1 2 3 3 3"),
        ] {
            assert_eq!(evaluate(text, Element::I32).as_deref(), Ok(values), "{text}");
        }
    }

    #[test]
    fn sums_that_go_side_by_side_or_are_remembered_give_the_same_bits() {
        let shape = vec![40, 70];
        let element = Element::F16;
        let values = (0..2800).map(|i| element.encode(Number::Float(random_unit(1, i) - 0.5)));
        let bytes = element.pack(values);
        let lazy = crate::Data::lazy(bytes.len(), std::sync::Arc::new(bytes.clone()));
        lazy.keep_pages();
        let buffer = |name: &str, bytes| Buffer::new(name, element, shape.clone(), bytes);
        let scope = Scope {
            buffers: vec![buffer("a", bytes.into()), buffer("b", lazy)],
            ..Scope::default()
        };
        let of = Elements { element: Element::F64, shape: &[40, 40], seed: 0 };
        let cancel = &Cancel::default();
        for text in [
            "sum(k, 70, a[row, k] * b[col, k])",
            "sum(k, 40, b[k, row] * a[39 - k, 69 - col])",
            "sum(k, col, a[row, k] * b[col, 2 * (k / 2)])",
            "let m = maximum(k, 70, a[row, k]); b[row, col] / sum(k, 70, exp(a[row, k] - m))",
        ] {
            let compiled = Expression::parse(text).unwrap().compile(of, &scope, cancel).unwrap();
            let mut together = vec![0; 1600 * 8];
            compiled.fill(0, &mut together, cancel).unwrap();
            let mut apart = together.clone();
            for (index, one) in apart.chunks_mut(8).enumerate() {
                compiled.fill(index, one, cancel).unwrap();
            }
            assert!(together == apart, "{text}");
        }
    }

    #[test]
    fn mistakes_are_named() {
        let deep = "(".repeat(99) + "1";
        let long = "1+".repeat(900) + "1";
        for (text, message) in [
            ("x[i + 1]", "at i = 5, index 6 is outside `x`, which has 6"),
            ("x[0, i]", "at i = 3, index 3 is outside `x`, which has 3"),
            ("sum(k, 4, x[row, k] * w[k])", "at i = 0, index 3 is outside"),
            ("n / i", "at i = 0, `3 / 0` has no integer value"),
            ("i / 2.0", "at i = 1, 0.5 is not a whole number"),
            ("x + 1", "`x` is a buffer"),
            ("N", "`N` is not defined; did you mean `n`?"),
            ("sqr(i)", "did you mean `sqrt`?"),
            ("min(i)", "`min` does not take 1 argument"),
            ("x[x[0]]", "an index needs an integer"),
            ("x[i] ^ 2", "a power is `**`"),
            ("out[i] + 1", "`out` has no contents"),
            ("1 < i < 3", "do not chain"),
            ("2 i", "expected an operator before `i`"),
            ("(1 +", "expected a value at the end"),
            ("sum(a, 100000, sum(b, 100000, sum(c, 100000, a + b + c + i)))", "more than"),
            (&deep, "nest at most"),
            (&long, "chain at most"),
        ] {
            let error = evaluate(text, Element::I32).unwrap_err().to_string();
            assert!(error.contains(message), "{text}: {error}");
        }
    }

    #[test]
    fn random_is_splitmix64() {
        assert_eq!([0, 1].map(|i| random_bits(0, i)), [0xe220a8397b1dcdaf, 0x6e789e6aa1b965f4]);
    }

    proptest::proptest! {
        #[test]
        fn no_text_panics(text in r"(i|x|w|n|sum|k|é|0x|1e|[-+*/%<>&|!~?:.,;()\[\] 0-9]){0,12}") {
            _ = evaluate(&text, Element::U8);
        }
    }
}

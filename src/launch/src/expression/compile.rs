//! From a tree to closures: names, buffers, `let`, `random` and reductions.

use std::ops::Range;

use super::access::Access;
use super::error::Error;
use super::syntax::{REDUCTIONS, Tree};
use super::value::{Eval, Frame, SLOTS, Scalar, Typed, typed};
use super::{MAX_STEPS, Scope, dot, functions, random_bits, random_normal, random_unit};
use crate::{Buffer, Number};
use base::Cancel;
use diagnostic::{closest, counted};

const MAX_DEPTH: u32 = 200;

pub struct Compiler<'a> {
    scope: &'a Scope<'a>,
    cancel: &'a Cancel,
    /// Variables in scope, by slot, and whether each is a float.
    locals: Vec<(String, bool)>,
    /// The stream of the next `random`. A single number, which has no `i`, has none.
    seed: Option<u64>,
    depth: u32,
    /// How many places in a frame's memory have been given out.
    numbers: usize,
    /// How many nodes have been compiled, which is what one evaluation costs, loops aside.
    pub nodes: u64,
}

/// The loop of a reduction.
struct Loop {
    slot: usize,
    bounds: [Eval<i128>; 2],
    steps_per_trip: u64,
}

impl<'a> Compiler<'a> {
    /// With a `seed`, the expression is for the elements of a buffer, and `i` is in slot 0.
    pub fn new(scope: &'a Scope, seed: Option<u64>, cancel: &'a Cancel) -> Self {
        let locals = seed.iter().map(|_| ("i".into(), false)).collect();
        Self { scope, cancel, locals, seed, depth: 0, numbers: 0, nodes: 0 }
    }

    /// `is_result` says that the value goes into the element as it is.
    pub fn compile(&mut self, tree: &Tree, is_result: bool) -> Result<Typed, Error> {
        self.nodes += 1;
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(Error::Misuse(format!(
                "an expression may chain at most {MAX_DEPTH} operations"
            )));
        }
        let compiled = match tree {
            Tree::Number(number) => Ok(Typed::constant(*number)),
            Tree::Name(name) => self.name(name),
            Tree::Index(name, indices) => self.access(name, indices, is_result).map(Access::typed),
            Tree::Call(name, arguments) => self.call(name, arguments, is_result),
        };
        self.depth -= 1;
        compiled
    }

    fn name(&self, name: &str) -> Result<Typed, Error> {
        if let Some(slot) = self.locals.iter().rposition(|(local, _)| local == name) {
            return Ok(match self.locals[slot] {
                (_, true) => typed(move |frame| frame.floats[slot]),
                (_, false) => typed(move |frame| frame.ints[slot]),
            });
        }
        if self.scope.buffer(name).is_some() {
            return Err(Error::Misuse(format!(
                "`{name}` is a buffer; take an element, as in `{name}[i]`"
            )));
        }
        if self.scope.ambiguous.iter().any(|it| it == name) {
            return Err(Error::Misuse(format!(
                "the steps give `{name}` different values; rename one"
            )));
        }
        let value = self.scope.number(name).or_else(|| functions::builtin(name));
        value.map(Typed::constant).ok_or_else(|| self.unknown(name))
    }

    fn unknown(&self, name: &str) -> Error {
        let locals = self.locals.iter().map(|(local, _)| local.as_str());
        let hint = match (name, closest(name, self.scope.names().chain(locals))) {
            ("i", _) => "; only `fill` and `expect` have an element index".into(),
            ("row" | "col" | "batch", _) => "; it needs a `shape` on this buffer".into(),
            (_, Some(near)) if name.len() > 1 || near.eq_ignore_ascii_case(name) => {
                format!("; did you mean `{near}`?")
            }
            _ => String::new(),
        };
        Error::Misuse(format!("`{name}` is not defined{hint}"))
    }

    fn call(&mut self, name: &str, arguments: &[Tree], is_result: bool) -> Result<Typed, Error> {
        match (name, arguments) {
            ("let", [Tree::Name(variable), value, body]) => {
                let value = self.compile(value, false)?;
                let slot = self.locals.len();
                let is_float = matches!(value, Typed::Float(_));
                let body = self.binding(variable, is_float, |me| me.compile(body, is_result))?;
                Ok(match value {
                    Typed::Int(value) => bind(slot, value, body),
                    Typed::Float(value) => bind(slot, value, body),
                })
            }
            ("let", _) => Err(Error::Misuse("write `let NAME = VALUE; EXPRESSION`".into())),
            ("ceil" | "floor" | "round", [Tree::Call(op, parts)]) if op == "/" => {
                let parts = parts.iter().map(|part| self.compile(part, false));
                functions::rounded_quotient(name, parts.collect::<Result<_, _>>()?)
            }
            ("random", [] | [_, _]) => self.random(arguments),
            ("randn", []) => {
                let seed = self.next_seed(name)?;
                Ok(typed(move |frame| random_normal(seed, frame.ints[0] as u64)))
            }
            _ if REDUCTIONS.contains(&name) => self.reduction(name, arguments),
            _ => {
                let passes_through = |position| is_result && name == "if" && position > 0;
                let arguments = arguments.iter().enumerate();
                let compiled = arguments.map(|(at, tree)| self.compile(tree, passes_through(at)));
                functions::apply(name, compiled.collect::<Result<_, _>>()?)
            }
        }
    }

    fn binding<T>(
        &mut self,
        variable: &str,
        is_float: bool,
        inside: impl FnOnce(&mut Self) -> Result<T, Error>,
    ) -> Result<T, Error> {
        if self.locals.len() == SLOTS {
            return Err(Error::Misuse(format!("at most {SLOTS} variables may be in scope")));
        }
        self.locals.push((variable.into(), is_float));
        let compiled = inside(self);
        self.locals.pop();
        compiled
    }

    fn access(&mut self, name: &str, indices: &[Tree], is_result: bool) -> Result<Access, Error> {
        let Some(Buffer { element, shape, bytes, poisoned, .. }) = self.scope.buffer(name) else {
            self.name(name)?;
            return Err(Error::Misuse(format!("`{name}` is a number, and has no elements")));
        };
        // Arithmetic on poison would give a NaN that matches the kernel's own.
        if *poisoned && !is_result {
            return Err(Error::Misuse(format!(
                "`{name}` has no contents before the launch; give it a `fill`"
            )));
        }
        let extents = match indices.len() {
            1 => vec![shape.iter().product()],
            given if given == shape.len() => shape.clone(),
            given => {
                let has = counted(shape.len(), "dimension");
                return Err(Error::Misuse(format!(
                    "`{name}` has {has}, not {given}; give it a `shape`"
                )));
            }
        };
        let mut axes = Vec::new();
        for (tree, extent) in indices.iter().zip(extents) {
            axes.push((self.compile(tree, false)?.int("an index")?, extent));
        }
        let name = name.to_owned();
        let index = move |frame: &mut Frame| {
            axes.iter().fold(0, |flat, (index, extent)| match index(frame) {
                index if (index as u128) < *extent as u128 => flat * extent + index as usize,
                index => frame.fail(Error::Value(format!(
                    "index {index} is outside `{name}`, which has {extent}"
                ))),
            })
        };
        Ok(Access {
            element: *element,
            data: bytes.clone(),
            index: Box::new(index),
            number: self.next_number(),
        })
    }

    fn next_number(&mut self) -> usize {
        self.numbers += 1;
        self.numbers - 1
    }

    /// Each call of a random function has a stream of its own.
    fn next_seed(&mut self, function: &str) -> Result<u64, Error> {
        let misplaced = || Error::Misuse(format!("`{function}` works only in `fill` and `expect`"));
        let seed = self.seed.ok_or_else(misplaced)?;
        self.seed = Some(random_bits(seed, u64::MAX));
        Ok(seed)
    }

    fn random(&mut self, bounds: &[Tree]) -> Result<Typed, Error> {
        let seed = self.next_seed("random")?;
        let bits = move |frame: &Frame| random_bits(seed, frame.ints[0] as u64);
        let unit = move |frame: &mut Frame| random_unit(seed, frame.ints[0] as u64);
        let [low, high] = bounds else { return Ok(typed(unit)) };
        Ok(match (self.compile(low, false)?, self.compile(high, false)?) {
            (Typed::Int(low), Typed::Int(high)) => typed(move |frame| {
                let low = low(frame);
                let high = high(frame);
                match high.saturating_sub(low) {
                    ..=0 => frame
                        .fail(Error::Value(format!("`random({low}, {high})` has nothing to pick"))),
                    width => low + i128::from(bits(frame)) % width,
                }
            }),
            (low, high) => {
                let low = low.float();
                let high = high.float();
                typed(move |frame| {
                    let low = low(frame);
                    low + (high(frame) - low) * unit(frame)
                })
            }
        })
    }

    fn reduction(&mut self, name: &str, arguments: &[Tree]) -> Result<Typed, Error> {
        let zero = Tree::Number(Number::Int(0));
        let (variable, bounds, body) = match arguments {
            [Tree::Name(variable), end, body] => (variable, [&zero, end], body),
            [Tree::Name(variable), start, end, body] => (variable, [start, end], body),
            _ => {
                return Err(Error::Misuse(format!(
                    "write `{name}(k, END, TERM)` or `{name}(k, START, END, TERM)`"
                )));
            }
        };
        let seed = self.seed;
        let [start, end] = bounds.map(|bound| self.compile(bound, false)?.int("a bound"));
        let each = Loop { slot: self.locals.len(), bounds: [start?, end?], steps_per_trip: 1 };
        let reduced = self.binding(variable, false, |me| me.reduce(name, variable, each, body))?;
        let names: Vec<&str> = arguments.iter().flat_map(Tree::names).collect();
        let used = self.locals.iter().enumerate().filter(|(_, it)| names.contains(&&*it.0));
        let variables: Vec<_> = used.map(|(slot, &(_, is_float))| (slot, is_float)).collect();
        if seed != self.seed {
            return Ok(reduced);
        }
        // One that is the same for every element, such as a norm, is worked out once.
        if variables.is_empty() {
            let mut frame = Frame::new(MAX_STEPS, self.cancel);
            let value = reduced.evaluate(&mut frame);
            if frame.fault.is_none() {
                return Ok(Typed::constant(value));
            }
        }
        // One that is the same along a row, as in a softmax, is worked out once for each.
        let varies_by_element = ["i", "col"].iter().any(|name| names.contains(name));
        Ok(match reduced {
            _ if varies_by_element => reduced,
            Typed::Int(reduce) => remembered(self.next_number(), variables, reduce),
            Typed::Float(reduce) => remembered(self.next_number(), variables, reduce),
        })
    }

    fn reduce(&mut self, name: &str, k: &str, each: Loop, body: &Tree) -> Result<Typed, Error> {
        let linear = |indices: &[Tree]| indices.iter().all(|index| index.is_linear_in(k));
        if let ("sum", Tree::Call(op, factors)) = (name, body)
            && let ("*", [Tree::Index(a, at), Tree::Index(b, bt)]) = (op.as_str(), &factors[..])
            && linear(at)
            && linear(bt)
        {
            let factors = [self.access(a, at, false)?, self.access(b, bt, false)?];
            let is_float = factors.iter().any(|factor| factor.element.is_float());
            return Ok(if is_float { each.dot::<f64>(factors) } else { each.dot::<i128>(factors) });
        }
        let before = self.nodes;
        let body = self.compile(body, false)?;
        let each = Loop { steps_per_trip: self.nodes - before, ..each };
        Ok(match (name, body) {
            ("sum", Typed::Int(body)) => each.fold(body, 0, i128::wrapping_add),
            ("sum", Typed::Float(body)) => each.fold(body, 0.0, |a, b| a + b),
            ("maximum", Typed::Int(body)) => each.fold(body, i128::MIN, i128::max),
            ("maximum", Typed::Float(body)) => each.fold(body, f64::NEG_INFINITY, f64::max),
            (_, Typed::Int(body)) => each.fold(body, i128::MAX, i128::min),
            (_, Typed::Float(body)) => each.fold(body, f64::INFINITY, f64::min),
        })
    }
}

fn bind<T: Scalar>(slot: usize, value: Eval<T>, body: Typed) -> Typed {
    let set = move |frame: &mut Frame| T::slots(frame)[slot] = value(frame);
    match body {
        Typed::Int(body) => typed(move |frame| (set(frame), body(frame)).1),
        Typed::Float(body) => typed(move |frame| (set(frame), body(frame)).1),
    }
}

/// A reduction that is worked out again only when one of these variables has changed. Each is by
/// its slot, and says whether it is a float.
fn remembered<T: Scalar>(number: usize, variables: Vec<(usize, bool)>, reduce: Eval<T>) -> Typed {
    typed(move |frame| {
        let known = frame.take_memory::<(Vec<i128>, T)>(number);
        let value = |&(slot, is_float): &(usize, bool)| match is_float {
            true => frame.floats[slot].to_bits().into(),
            false => frame.ints[slot],
        };
        let known = match known {
            Some(known) if variables.iter().map(value).eq(known.0.iter().copied()) => known,
            _ => Box::new((variables.iter().map(value).collect(), reduce(frame))),
        };
        let result = known.1;
        if frame.fault.is_none() {
            frame.remember(number, known);
        }
        result
    })
}

impl Loop {
    /// The trips to make, and the budget of each. Dividing the budget on the way in refuses a
    /// nest of loops at its first trip.
    fn enter(&self, frame: &mut Frame) -> (Range<i128>, u64) {
        let range = self.bounds[0](frame)..self.bounds[1](frame);
        let trips = u64::try_from(range.end.saturating_sub(range.start).max(1));
        match frame.budget / trips.unwrap_or(u64::MAX) {
            each if each < self.steps_per_trip => frame.fail(Error::TooCostly),
            each => (range, each),
        }
    }

    fn fold<T: Scalar>(
        self,
        body: Eval<T>,
        start: T,
        op: impl Fn(T, T) -> T + Send + Sync + 'static,
    ) -> Typed {
        typed(move |frame| {
            let (range, each) = self.enter(frame);
            let budget = std::mem::replace(&mut frame.budget, each);
            let mut total = start;
            for k in range {
                if frame.fault.is_some() || frame.cancel.is_cancelled() {
                    break;
                }
                frame.ints[self.slot] = k;
                total = op(total, body(frame));
            }
            frame.budget = budget;
            total
        })
    }

    fn dot<T: Scalar>(self, factors: [Access; 2]) -> Typed {
        let panels = dot::Panels::default();
        typed(move |frame| dot::sum::<T>(&factors, &panels, self.slot, self.enter(frame).0, frame))
    }
}

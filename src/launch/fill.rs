//! Working out a launch's values: its scalars, its buffers, and what it expects of them.

use std::collections::HashMap;
use std::hash::BuildHasher;
use std::sync::Arc;

use rustc_hash::FxBuildHasher;

use super::argument::{Argument, BufferEntry, Kind, Source};
use super::cache::key;
use super::data::{self, Array, MAX_BYTES};
use super::expression::{Elements, Scope, generate, literal, random_bits, random_unit};
use super::formula::{Formula, fit};
use super::yaml::mistake;
use super::{Buffer, Context, Element, Launch, Number, whole_floats};
use crate::diagnostic::{Diagnostic, counted};

/// The values worked out so far.
pub struct Filler<'a> {
    context: &'a Context<'a>,
    pub scope: Scope<'a>,
    pub warnings: Vec<Diagnostic>,
    /// The cache key of each buffer in scope, which stands for its contents.
    keys: HashMap<String, u64>,
    seed: u64,
    total_bytes: u64,
}

impl<'a> Filler<'a> {
    /// Works out the scalars. Each may use the defines and the scalars above it.
    pub fn new(launch: &Launch, context: &'a Context) -> Result<Self, Diagnostic> {
        let define = |(name, text): &(String, String)| Some((name.clone(), literal(text)?));
        let numbers = context.defines.iter().filter_map(define).collect();
        let scope = Scope { buffers: Vec::new(), numbers, symbols: &context.object.symbols };
        let (keys, warnings) = Default::default();
        let mut filler = Self { context, scope, warnings, keys, seed: 0, total_bytes: 0 };
        for (index, argument) in launch.args.iter().enumerate() {
            let Kind::Scalar(formula) = &argument.kind else { continue };
            let element = filler.element(argument);
            let names = formula.expression()?.names();
            let value = filler.number(formula).map_err(|error| {
                match launch.args[index + 1..].iter().any(|it| names.contains(&&*it.name)) {
                    true => error.with_help("a scalar may use only the scalars above it"),
                    false => error,
                }
            })?;
            let bits = fit(value, &formula.text, element).map_err(|it| {
                mistake(formula.span.clone(), format!("`{}`: {it}", argument.name))
            })?;
            let (name, scope, cancel) = (&argument.name, &filler.scope, context.cancel);
            filler
                .warnings
                .extend(whole_floats::in_scalar(name, element, value, formula, scope, cancel));
            filler.scope.numbers.push((argument.name.clone(), element.decode(bits)));
        }
        filler.seed = launch.seed.as_ref().map_or(Ok(0), |seed| filler.whole(seed, u64::MAX))?;
        Ok(filler)
    }

    pub fn element(&self, argument: &Argument) -> Element {
        argument.element.on(self.context.object.target.processor)
    }

    pub fn number(&self, formula: &Formula) -> Result<Number, Diagnostic> {
        formula.number(&self.scope, self.context.cancel)
    }

    pub fn whole(&self, formula: &Formula, limit: u64) -> Result<u64, Diagnostic> {
        formula.whole(limit, &self.scope, self.context.cancel)
    }

    /// Refuses buffers that are too large, before any is made.
    pub fn check_sizes(&self, launch: &Launch) -> Result<(), Diagnostic> {
        let (mut total, mut expected) = (0, 0);
        for argument in &launch.args {
            let Some(entry) = argument.buffer() else { continue };
            let sum = self.add_size(total, argument, &self.stated_shape(entry)?)?;
            expected += if entry.expect.is_some() { sum - total } else { 0 };
            total = sum;
        }
        // An allocation that fails later would end the process. A buffer is held as filled, on the
        // device and as it comes back, and may have as much expected of it.
        Vec::<u8>::new().try_reserve_exact((3 * total + total / 2 + expected) as usize).map_err(
            |_| {
                let problem =
                    format!("there is not enough memory for {} MiB of buffers", total >> 20);
                mistake(launch.span.clone(), problem)
            },
        )
    }

    fn add_size(&self, total: u64, of: &Argument, shape: &[usize]) -> Result<u64, Diagnostic> {
        let size = self.element(of).size() as u64;
        let bytes = shape.iter().fold(size, |bytes, &n| bytes.saturating_mul(n.max(1) as u64));
        Some(total.saturating_add(bytes)).filter(|&total| total <= MAX_BYTES).ok_or_else(|| {
            let (name, limit) = (&of.name, MAX_BYTES >> 30);
            mistake(of.span.clone(), format!("`{name}` takes the buffers past {limit} GiB in all"))
        })
    }

    fn stated_shape(&self, entry: &BufferEntry) -> Result<Vec<usize>, Diagnostic> {
        entry.shape.iter().map(|extent| Ok(self.whole(extent, MAX_BYTES)? as usize)).collect()
    }

    /// Makes a buffer and brings it into scope.
    pub fn add_buffer(
        &mut self,
        argument: &Argument,
        entry: &BufferEntry,
        pointer_offset: usize,
    ) -> Result<(), Diagnostic> {
        let (name, element) = (argument.name.clone(), self.element(argument));
        let given = |source: &Option<Source>| source.as_ref().map(|it| array(it, element));
        let contents = given(&entry.contents).transpose()?.flatten();
        let mut shape = self.stated_shape(entry)?;
        if shape.is_empty() {
            shape = match &contents {
                Some(array) => array.shape.clone(),
                None => given(&entry.expect).transpose()?.flatten().map_or(shape, |it| it.shape),
            };
        }
        self.total_bytes = self.add_size(self.total_bytes, argument, &shape)?;
        let count: usize = shape.iter().product();
        if let Some(stated) = &entry.count
            && self.whole(stated, u64::MAX)? != count as u64
        {
            return Err(stated.error(format!("the `shape` holds {}", counted(count, "element"))));
        }
        let of = Elements { element, shape: &shape, seed: self.stream(&name) };
        let (key, bytes) = match &entry.contents {
            Some(source) => self.elements(source, contents, of, &name)?,
            None => self.repeated(element.poison(), of)?,
        };
        self.keys.insert(name.clone(), key);
        let poisoned = entry.contents.is_none();
        let buffer =
            Buffer { name, element, shape: shape.clone(), bytes, poisoned, pointer_offset };
        if let Some(Source::Formula(formula)) = &entry.contents {
            let (scope, cancel) = (&self.scope, self.context.cancel);
            self.warnings.extend(whole_floats::in_buffer(&buffer, formula, of, scope, cancel));
        }
        self.scope.buffers.push(buffer);
        Ok(())
    }

    /// What `expect` gives for a buffer, once all are in scope.
    pub fn expected(&self, buffer: &Buffer, source: &Source) -> Result<Arc<Vec<u8>>, Diagnostic> {
        let Buffer { name, element, shape, .. } = buffer;
        let of = Elements { element: *element, shape, seed: self.stream(name) };
        Ok(self.elements(source, array(source, *element)?, of, name)?.1)
    }

    /// A buffer's random numbers depend on its name, so adding or moving others changes nothing.
    fn stream(&self, name: &str) -> u64 {
        name.bytes().fold(self.seed, |seed, byte| random_bits(seed, byte.into()))
    }

    fn elements(
        &self,
        source: &Source,
        array: Option<Array>,
        of: Elements,
        name: &str,
    ) -> Result<(u64, Arc<Vec<u8>>), Diagnostic> {
        let (Array { bytes, shape }, span) = match (source, array) {
            (Source::Formula(formula), _) => return self.computed(formula, of),
            (_, array) => (array.unwrap_or_default(), source.span()),
        };
        let [has, needs] = [&shape[..], of.shape].map(|it| it.iter().product::<usize>());
        if has != needs {
            let has = counted(has, "element");
            return Err(mistake(span, format!("this gives {has}, but `{name}` has {needs}")));
        } else if shape.len() > 1 && shape.len() == of.shape.len() && shape != of.shape {
            let needs = of.shape;
            return Err(mistake(
                span,
                format!("this has shape {shape:?}, but `{name}` has {needs:?}"),
            ));
        }
        self.cached(key((of, FxBuildHasher.hash_one(&bytes))), || Ok(bytes))
    }

    fn cached(
        &self,
        key: u64,
        make: impl FnOnce() -> Result<Vec<u8>, Diagnostic>,
    ) -> Result<(u64, Arc<Vec<u8>>), Diagnostic> {
        // What a cancel cut short must not be kept.
        let whole = || match make() {
            _ if self.context.cancel.is_cancelled() => Err(mistake(None, "cancelled")),
            made => made,
        };
        Ok((key, self.context.cache.get_or_make(key, whole)?))
    }

    fn repeated(&self, bits: u64, of: Elements) -> Result<(u64, Arc<Vec<u8>>), Diagnostic> {
        self.cached(key((of, bits, "repeated")), || {
            Ok(of.element.pack([bits]).repeat(of.shape.iter().product()))
        })
    }

    fn computed(&self, formula: &Formula, of: Elements) -> Result<(u64, Arc<Vec<u8>>), Diagnostic> {
        let (element, cancel) = (of.element, self.context.cancel);
        let keyword = formula.text.to_lowercase();
        if let Some(value) = literal(&keyword) {
            let bits = fit(value, &keyword, element).map_err(|problem| formula.error(problem))?;
            return self.repeated(bits, of);
        }
        let pattern: fn(Elements, u64) -> Number = match keyword.as_str() {
            "zero" | "zeros" => return self.repeated(0, of),
            "one" | "ones" => return self.repeated(element.encode(Number::Int(1)), of),
            "iota" => |_, index| Number::Int(index.into()),
            "random" if element.is_float() => {
                |of, index| Number::Float(random_unit(of.seed, index))
            }
            "random" => |of, index| Number::Int(random_bits(of.seed, index).into()),
            _ => return self.evaluated(formula, of),
        };
        self.cached(key((of, &keyword)), || {
            let made = generate(element, of.shape.iter().product(), cancel, |start, chunk| {
                for (index, slot) in (start as u64..).zip(chunk.chunks_exact_mut(element.size())) {
                    element.store(element.encode(pattern(of, index)), slot);
                }
                Ok(())
            });
            made.map_err(|problem| formula.error(problem))
        })
    }

    fn evaluated(
        &self,
        formula: &Formula,
        of: Elements,
    ) -> Result<(u64, Arc<Vec<u8>>), Diagnostic> {
        let expression = formula.expression()?;
        let input = |name| (self.keys.get(name), format!("{:?}", self.scope.number(name)));
        let inputs: Vec<_> = expression.names().into_iter().map(input).collect();
        self.cached(key((of, expression, inputs)), || {
            expression.bytes(of, &self.scope, self.context.cancel).map_err(|it| formula.error(it))
        })
    }
}

/// The elements of a list or a file.
fn array(source: &Source, element: Element) -> Result<Option<Array>, Diagnostic> {
    Ok(Some(match source {
        Source::Formula(_) => return Ok(None),
        Source::File { path, span } => {
            data::read(path, element).map_err(|problem| mistake(span.clone(), problem))?
        }
        Source::List { items, shape, .. } => {
            let bits = items.iter().map(|item| {
                fit(item.value, &item.text, element).map_err(|it| mistake(item.span.clone(), it))
            });
            let bytes = element.pack(bits.collect::<Result<Vec<_>, _>>()?);
            Array { bytes, shape: shape.clone() }
        }
    }))
}

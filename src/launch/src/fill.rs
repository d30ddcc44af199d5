//! Working out a launch's buffers, and what it expects of them.

use std::collections::HashMap;
use std::hash::BuildHasher;
use std::sync::Arc;

use rustc_hash::FxBuildHasher;

use super::argument::{Argument, BufferEntry, Source};
use super::cache::key;
use super::data::{self, Array, Unusable};
use super::expectation::{Basis, Expected};
use super::expression::{
    Elements, Expression, Scope, generate, literal, random_bits, random_normal, random_unit,
};
use super::formula::{Formula, fit};
use super::mistake::mistake;
use super::watchdog::Progress;
use super::{Buffer, Context, Data, Element, Number, integer_arithmetic, lazy};
use base::Cancel;
use diagnostic::{Code, Diagnostic, Origin, counted};

pub const CONVERTED_DATA: Code = Code {
    name: "converted-data",
    summary: "A data file holds floats of another type than its buffer.",
    explanation: "Each value is rounded once to the buffer's type, to nearest even. A value that is \
        too large for the type is an error. To keep exact bits, save the array in the buffer's own \
        type, or as unsigned integers of its size for `bf16` and the 8-bit floats.",
};

/// The most that the buffers of one launch may span.
const MAX_BYTES: u64 = 1 << 40;
/// Buffers that take more than this between them exist only as far as they are touched.
const SMALL_LAUNCH_BYTES: u64 = 32 << 20;
/// Even then, one of this size is made whole.
const SMALL_BUFFER_BYTES: usize = 1 << 20;

/// The values worked out so far.
pub struct Filler<'a> {
    pub context: &'a Context<'a>,
    pub scope: Scope<'a>,
    pub warnings: Vec<Diagnostic>,
    /// The cache key of each buffer in scope, which stands for its contents.
    keys: HashMap<String, u64>,
    pub seed: u64,
    total_bytes: u64,
    is_large: bool,
    /// Whether expectations are being worked out, of which a sample needs only some.
    is_expecting: bool,
    /// The contents that are worked out as they are needed, and so may yet fail.
    pub lazy: Vec<(Data, Formula)>,
}

impl<'a> Filler<'a> {
    /// Starts with the defines in scope.
    pub fn new(context: &'a Context) -> Self {
        let define = |(name, text): &(String, String)| Some((name.clone(), literal(text)?));
        let numbers = context.defines.iter().filter_map(define).collect();
        Self {
            context,
            scope: Scope { numbers, symbols: &context.object.symbols, ..Scope::default() },
            warnings: Vec::new(),
            keys: HashMap::new(),
            seed: 0,
            total_bytes: 0,
            is_large: false,
            is_expecting: false,
            lazy: Vec::new(),
        }
    }

    pub fn element(&self, argument: &Argument) -> Element {
        argument.element.on(self.context.object.target.processor)
    }

    pub fn number(&self, formula: &Formula) -> Result<Number, Diagnostic> {
        if !formula.expression()?.has_loop() {
            return formula.number(&self.scope, self.context.cancel);
        }
        let what = format!("`{}`", formula.key);
        self.watched(formula, &what, 1, |progress| formula.number(&self.scope, &progress.cancel))
    }

    /// Does work on `formula` that may take long.
    fn watched<T>(
        &self,
        formula: &Formula,
        what: &str,
        elements: usize,
        work: impl FnOnce(&Progress) -> Result<T, Diagnostic>,
    ) -> Result<T, Diagnostic> {
        let Context { watchdog, cancel, .. } = self.context;
        watchdog.watch(what, elements as u64, cancel, work).map_err(|too_slow| {
            let help = "raise `--timeout`, or work the values out elsewhere and use a file";
            formula.error(too_slow).with_help(help)
        })?
    }

    pub fn whole(&self, formula: &Formula, limit: u64) -> Result<u64, Diagnostic> {
        formula.as_whole(self.number(formula)?, limit)
    }

    /// Counts a buffer towards the size of the launch, before any is made. Gives the total so far.
    pub fn count_size(
        &mut self,
        total: u64,
        argument: &Argument,
        entry: &BufferEntry,
    ) -> Result<u64, Diagnostic> {
        let mut shape = self.stated_shape(entry)?;
        if shape.is_empty() {
            // A file that is missing or too large is reported when it is read.
            let about = argument.files().next().and_then(|path| path.metadata().ok());
            let bytes = about.map(|about| about.len()).filter(|&bytes| bytes <= data::MAX_BYTES);
            shape.push(self.element(argument).count_in(bytes.unwrap_or(0) as usize));
        }
        let total = self.add_size(total, argument, &shape)?;
        self.is_large = total > SMALL_LAUNCH_BYTES;
        Ok(total)
    }

    fn is_lazy(&self, of: Elements) -> bool {
        self.is_large && of.element.bytes_for(of.shape.iter().product()) > SMALL_BUFFER_BYTES
    }

    fn add_size(&self, total: u64, of: &Argument, shape: &[usize]) -> Result<u64, Diagnostic> {
        let count = shape.iter().fold(1, |count, &n| n.max(1).saturating_mul(count));
        let bytes = self.element(of).bytes_for(count) as u64;
        Some(total.saturating_add(bytes)).filter(|&total| total <= MAX_BYTES).ok_or_else(|| {
            let name = &of.name;
            let limit = MAX_BYTES >> 30;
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
    ) -> Result<(), Diagnostic> {
        let name = argument.name.clone();
        let element = self.element(argument);
        let mut shape = self.stated_shape(entry)?;
        let is_sized = !shape.is_empty();
        let contents = entry.contents.as_ref().map(|it| self.array(argument, it, is_sized));
        let contents = contents.transpose()?.flatten();
        if let Some(array) = contents.as_ref().filter(|_| !is_sized) {
            shape = array.shape.clone();
        } else if let Some(expected) = entry.expect.as_ref().filter(|_| !is_sized) {
            shape = self.array(argument, expected, false)?.unwrap_or_default().shape;
        }
        self.total_bytes = self.add_size(self.total_bytes, argument, &shape)?;
        let count: usize = shape.iter().product();
        if let Some(stated) = &entry.count
            && self.whole(stated, u64::MAX)? != count as u64
        {
            return Err(stated.error(format!("the `shape` holds {}", counted(count, "element"))));
        }
        if !count.is_multiple_of(element.group()) {
            let message = format!(
                "`{name}` has {}, and only a multiple of {} of {element} fills whole bytes",
                counted(count, "element"),
                element.group()
            );
            return Err(mistake(argument.span.clone(), message));
        }
        let of = Elements { element, shape: &shape, seed: self.stream(&name) };
        let (key, bytes) = match &entry.contents {
            Some(source) => self.elements(source, contents, of, &name)?,
            None => self.repeated(element.poison(), of)?,
        };
        self.keys.insert(name.clone(), key);
        let poisoned = entry.contents.is_none();
        if let Some(Source::Formula(formula)) = &entry.contents {
            self.note_lazy(&bytes, formula);
            self.check_integer_arithmetic(
                &format!("element of `{name}`"),
                &bytes,
                formula,
                of,
                &name,
            );
        }
        self.scope.buffers.push(Buffer { poisoned, ..Buffer::new(name, element, shape, bytes) });
        Ok(())
    }

    /// Gives the latest buffer, which has no contents, these.
    pub fn set_contents(&mut self, bytes: Vec<u8>) {
        if let Some(buffer) = self.scope.buffers.last_mut() {
            self.keys.insert(buffer.name.clone(), key((&bytes, buffer.element, &buffer.shape)));
            buffer.bytes = bytes.into();
            buffer.poisoned = false;
        }
    }

    /// What `expect` gives for buffer `index`, once all are in scope.
    pub fn expected(
        &mut self,
        argument: &Argument,
        index: usize,
        source: &Source,
    ) -> Result<Expected, Diagnostic> {
        let Buffer { name, element, shape, .. } = self.scope.buffers[index].clone();
        let of = Elements { element, shape: &shape, seed: self.stream(&name) };
        let array = self.array(argument, source, true)?;
        self.is_expecting = true;
        let (_, bytes) = self.elements(source, array, of, &name)?;
        let mut unwritten = None;
        let basis = match source {
            Source::List { .. } => Basis::List,
            Source::File { .. } => Basis::File,
            Source::Formula(formula) => {
                self.note_lazy(&bytes, formula);
                let subject = format!("expected element of `{name}`");
                self.check_integer_arithmetic(&subject, &bytes, formula, of, &name);
                unwritten = self.left_unwritten(formula, &bytes, of, &name)?;
                self.basis(formula.expression()?, &name)
            }
        };
        Ok(Expected { bytes, unwritten, known: None, span: source.span(), basis })
    }

    fn note_lazy(&mut self, data: &Data, formula: &Formula) {
        self.lazy.extend(data.held().is_none().then(|| (data.clone(), formula.clone())));
    }

    fn basis(&self, expression: &Expression, buffer: &str) -> Basis {
        let arms = expression.arms_that_are(buffer);
        Basis::Formula {
            reads_inputs: expression.reads() > arms,
            by_element: expression.is_by_element(&self.scope),
            may_keep: arms > 0,
        }
    }

    /// Which elements an `expect` takes from a buffer that has no contents, as `i < n ? 1 : y[i]`
    /// does. A result can equal the poison by chance, so they are found by changing the poison.
    fn left_unwritten(
        &self,
        formula: &Formula,
        bytes: &Data,
        of: Elements,
        name: &str,
    ) -> Result<Option<Data>, Diagnostic> {
        let expression = formula.expression()?;
        let is_read_poison = |it: &Buffer| it.poisoned && expression.names().contains(&&*it.name);
        if !self.scope.buffers.iter().any(is_read_poison) {
            return Ok(None);
        }
        let (_, other) =
            self.cached(key((self.recipe(expression, of), "without poison")), || {
                let mut scope = self.scope.clone();
                for buffer in scope.buffers.iter_mut().filter(|buffer| is_read_poison(buffer)) {
                    buffer.bytes = match buffer.bytes.held() {
                        Some(bytes) => vec![0; bytes.len()].into(),
                        None => Data::lazy(
                            buffer.bytes.len(),
                            Arc::new(|_, into: &mut [u8]| into.fill(0)),
                        ),
                    };
                }
                self.evaluate(formula, expression, of, name, &scope)
            })?;
        let element = of.element;
        let both = [bytes.clone(), other];
        let differs = move |start: u64, into: &mut [u8]| {
            let indices = start as usize..start as usize + into.len();
            let [with, without] = both.each_ref().map(|it| it.elements(element, indices.clone()));
            let pairs = element.unpack(&with).zip(element.unpack(&without));
            into.iter_mut()
                .zip(pairs)
                .for_each(|(flag, (with, without))| *flag = (with != without).into());
        };
        Ok(Some(Data::lazy(of.shape.iter().product(), Arc::new(differs))))
    }

    fn check_integer_arithmetic(
        &mut self,
        subject: &str,
        bytes: &Data,
        formula: &Formula,
        of: Elements,
        name: &str,
    ) {
        if !of.element.is_float() {
            return;
        }
        let evaluate = |other: &Expression| Some(self.evaluated(formula, other, of, name).ok()?.1);
        let warning = integer_arithmetic::in_elements(
            subject, of.element, bytes, formula, evaluate,
        )
        .or_else(|| integer_arithmetic::in_constants(formula, &self.scope, self.context.cancel));
        self.warnings.extend(warning);
    }

    /// The elements of a list or a file. `is_sized` says whether their number is known already.
    fn array(
        &mut self,
        argument: &Argument,
        source: &Source,
        is_sized: bool,
    ) -> Result<Option<Array>, Diagnostic> {
        let wanted = argument.element.wanted(self.context.object.target.processor, is_sized);
        let element = wanted.element;
        match source {
            Source::Formula(_) => Ok(None),
            Source::List { items, shape, .. } => {
                let bits = items.iter().map(|item| {
                    fit(item.value, &item.text, element)
                        .map_err(|it| mistake(item.span.clone(), it.to_string()))
                });
                let bytes = element.pack(bits.collect::<Result<Vec<_>, _>>()?);
                Ok(Some(Array { bytes, shape: shape.clone(), converted_from: None }))
            }
            Source::File { path, key, span } => {
                let file = path.display();
                let array = data::read(path, key.as_deref(), wanted, self.context.files).map_err(
                    |problem| match problem {
                        Unusable::Unreadable(error) => format!("cannot read {file}: {error}"),
                        problem => format!("{file} {problem}"),
                    },
                );
                let array = array.map_err(|problem| mistake(span.clone(), problem))?;
                // A wider reference is the usual way to state what is expected.
                let expect = argument.buffer().and_then(|entry| entry.expect.as_ref());
                let is_reference = |stored: &Element| {
                    stored.bits() > element.bits()
                        && expect.is_some_and(|it| it.span() == source.span())
                };
                let note = array.converted_from.filter(|it| !is_reference(it)).map(|stored| {
                    let message = format!("{file} holds {stored}, which is converted to {element}");
                    Diagnostic::note(&CONVERTED_DATA, Origin::Launch, message).at(span.clone())
                });
                // An `expect` that gives its buffer's size is read twice.
                self.warnings.extend(note.filter(|note| !self.warnings.contains(note)));
                Ok(Some(array))
            }
        }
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
    ) -> Result<(u64, Data), Diagnostic> {
        let (Array { bytes, shape, .. }, span) = match (source, array) {
            (Source::Formula(formula), _) => return self.computed(formula, of, name),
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
        let is_lazy = self.is_lazy(of);
        self.cached(key((of, is_lazy, FxBuildHasher.hash_one(&bytes))), || match is_lazy {
            // The file itself may change while its elements are still needed.
            true => Data::on_disk(&bytes)
                .map_err(|error| mistake(span, format!("cannot keep a temporary copy: {error}"))),
            false => Ok(bytes.into()),
        })
    }

    fn cached(
        &self,
        key: u64,
        make: impl FnOnce() -> Result<Data, Diagnostic>,
    ) -> Result<(u64, Data), Diagnostic> {
        // What a cancel cut short must not be kept.
        let whole = || match make() {
            _ if self.context.cancel.is_cancelled() => Err(mistake(None, "cancelled")),
            made => made,
        };
        Ok((key, self.context.cache.get_or_make(key, whole)?))
    }

    fn repeated(&self, bits: u64, of: Elements) -> Result<(u64, Data), Diagnostic> {
        let group = of.element.group();
        let one = of.element.pack(vec![bits; group]);
        let count: usize = of.shape.iter().product();
        self.cached(key((of, bits, self.is_lazy(of))), || {
            if !self.is_lazy(of) {
                return Ok(one.repeat(count / group).into());
            }
            let fill = move |_, into: &mut [u8]| {
                into.copy_from_slice(&one.repeat(into.len() / one.len()));
                Ok(())
            };
            Ok(lazy::elements(of.element, count, false, Box::new(fill)))
        })
    }

    fn computed(
        &self,
        formula: &Formula,
        of: Elements,
        name: &str,
    ) -> Result<(u64, Data), Diagnostic> {
        let element = of.element;
        let cancel = self.context.cancel;
        let keyword = formula.text.to_lowercase();
        if let Some(value) = literal(&keyword) {
            let bits = fit(value, &keyword, element).map_err(|problem| formula.error(problem))?;
            return self.repeated(bits, of);
        }
        // Fractions of 1 would reach only two or three values of a packed type.
        let takes_bits = keyword == "random" && element.is_packed();
        let pattern: fn(u64, u64) -> Number = match keyword.as_str() {
            "zero" | "zeros" => return self.repeated(0, of),
            "one" | "ones" => return self.repeated(element.encode(Number::Int(1)), of),
            "iota" => |_, index| Number::Int(index.into()),
            "random" if element.is_float() => |seed, index| Number::Float(random_unit(seed, index)),
            "randn" if element.is_float() => {
                |seed, index| Number::Float(random_normal(seed, index))
            }
            "randn" => return Err(formula.error("for integers, write `round(randn() * SCALE)`")),
            "random" => |seed, index| Number::Int(random_bits(seed, index).into()),
            _ => return self.evaluated(formula, formula.expression()?, of, name),
        };
        let seed = of.seed;
        let fill = move |start: usize, into: &mut [u8]| {
            element.fill(into, |place| {
                let index = (start + place) as u64;
                Ok(if takes_bits {
                    random_bits(seed, index)
                } else {
                    element.encode(pattern(seed, index))
                })
            })
        };
        let count = of.shape.iter().product();
        self.cached(key((of, &keyword, self.is_lazy(of))), || {
            if self.is_lazy(of) {
                return Ok(lazy::elements(element, count, false, Box::new(fill)));
            }
            let progress = Progress { cancel: cancel.clone(), ..Progress::default() };
            generate(element, count, &progress, fill)
                .map(Data::from)
                .map_err(|it| formula.error(it))
        })
    }

    /// The elements of `expression`, which is that of `formula` or a variant of it.
    fn evaluated(
        &self,
        formula: &Formula,
        expression: &Expression,
        of: Elements,
        name: &str,
    ) -> Result<(u64, Data), Diagnostic> {
        let key = self.recipe(expression, of);
        self.cached(key, || self.evaluate(formula, expression, of, name, &self.scope))
    }

    /// A hash of all that the elements of an expression depend on.
    fn recipe(&self, expression: &Expression, of: Elements) -> u64 {
        let input = |name| (self.keys.get(name), format!("{:?}", self.scope.number(name)));
        let inputs: Vec<_> = expression.names().into_iter().map(input).collect();
        key((of, expression, inputs, self.is_large, self.is_expecting))
    }

    fn evaluate(
        &self,
        formula: &Formula,
        expression: &Expression,
        of: Elements,
        name: &str,
        scope: &Scope,
    ) -> Result<Data, Diagnostic> {
        let what = format!("`{}` of `{name}`", formula.key);
        let count: usize = of.shape.iter().product();
        let work = |progress: &Progress| {
            let cancel = &progress.cancel;
            let compiled = expression.compile(of, scope, cancel)?;
            let is_costly = compiled.is_costly;
            if !(self.is_lazy(of) || is_costly && self.is_expecting) {
                return generate(of.element, count, progress, |start, into| {
                    compiled.fill(start, into, cancel)
                })
                .map(Data::from);
            }
            // Most mistakes show at one end, and are then reported before anything runs.
            let group = of.element.group();
            for index in [0, count - group] {
                compiled.fill(index, &mut vec![0; of.element.bytes_for(group)], cancel)?;
            }
            let never = Cancel::default();
            let fill = move |start, into: &mut [u8]| compiled.fill(start, into, &never);
            Ok(lazy::elements(of.element, count, is_costly, Box::new(fill)))
        };
        self.watched(formula, &what, count, |progress| {
            work(progress).map_err(|it| formula.error(it))
        })
    }
}

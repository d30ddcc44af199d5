//! From a launch and a kernel to a dispatch that a device can take.

use std::path::PathBuf;

use super::argument::{Argument, BufferEntry, Kind};
use super::context::{Context, StepKernel};
use super::expectation::{Basis, Expected};
use super::fill::Filler;
use super::formula::Formula;
use super::matching::{self, Entry, MAX_KERNARG_BYTES};
use super::mistake::mistake;
use super::scalars::Scalars;
use super::{Contents, Data, Dispatch, Launch, Step, Tolerance, geometry, pointers, variables};
use abi::{Hidden, HiddenValue};
use code_object::{Kernel, demangled};
use diagnostic::{Diagnostic, Span};
use dispatch::Pointer;

/// A launch that is ready to run and to be checked, or one of its steps.
#[derive(Clone, Debug, Default)]
pub struct Prepared {
    pub name: String,
    pub guessed: bool,
    /// The model that the launch file wants an estimate for.
    pub gpu: Option<timing::Gpu>,
    /// How many of its workgroups the GPU holds at once, for whoever knows to fill in.
    pub resident: Option<u64>,
    /// If it has steps, that of the first.
    pub dispatch: Dispatch,
    /// Empty unless the launch file lists them. They have no buffers until they run.
    pub steps: Vec<Prepared>,
    /// The source of a step's kernel, if not the one being launched.
    pub file: Option<PathBuf>,
    /// The arguments as given, in the launch's order.
    pub values: Vec<Value>,
    /// What the launch file says one launch does.
    pub work: Work,
    /// Warnings about the launch.
    pub diagnostics: Vec<Diagnostic>,
    /// For each buffer of the dispatch.
    pub(super) checks: Vec<Check>,
    /// The fills and expectations that are worked out as they are needed.
    pub(super) lazy: Vec<(Data, Formula)>,
}

/// What is asked of one buffer.
#[derive(Clone, Debug)]
pub(super) struct Check {
    pub expected: Option<Expected>,
    pub tolerance: Tolerance,
    /// The buffer's entry.
    pub span: Option<Span>,
}

/// An argument, for display.
#[derive(Clone, Debug, PartialEq)]
pub struct Value {
    pub name: String,
    pub offset: u32,
    pub size: u32,
    /// A scalar's value, or a buffer's type and shape, such as `f32[16, 16]`.
    pub text: String,
    pub is_scalar: bool,
}

/// How much one launch moves and computes, where that is known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Work {
    pub bytes: Option<u64>,
    pub flops: Option<u64>,
}

/// Matches the arguments, fills the buffers and works out what to expect. After a cancel, the
/// error holds no findings.
pub fn prepare(launch: &Launch, context: &Context) -> Result<Prepared, Vec<Diagnostic>> {
    let mut findings = Vec::new();
    let prepared = try_prepare(launch, context, &mut findings).unwrap_or_else(|error| {
        findings.push(error);
        None
    });
    for finding in &mut findings {
        finding.launch = Some(launch.name.clone());
        finding.span.take_if(|_| launch.guessed);
    }
    match prepared {
        _ if context.cancel.is_cancelled() => Err(Vec::new()),
        Some(prepared) => Ok(Prepared { diagnostics: findings, ..prepared }),
        None => Err(findings),
    }
}

fn try_prepare(
    launch: &Launch,
    context: &Context,
    findings: &mut Vec<Diagnostic>,
) -> Result<Option<Prepared>, Diagnostic> {
    let mut filler = Filler::new(context);
    let scalars = Scalars::of(launch, &mut filler)?;
    scalars.enter(None, &mut filler.scope);
    let whole = |formula: &Option<Formula>| {
        formula.as_ref().map(|it| filler.whole(it, u64::MAX)).transpose()
    };
    let work = Work { bytes: whole(&launch.bytes)?, flops: whole(&launch.flops)? };
    filler.seed = whole(&launch.seed)?.unwrap_or(0);
    let mut steps = Vec::new();
    for (index, (step, kernel)) in launch.steps.iter().zip(context.kernels).enumerate() {
        scalars.enter(Some(index), &mut filler.scope);
        steps.extend(laid_out(step, index, kernel, &filler, findings)?);
    }
    if steps.len() < launch.steps.len() {
        return Ok(None);
    }

    let (checks, held) = make_buffers(launch, &scalars, &mut filler)?;
    for (index, (step, prepared)) in launch.steps.iter().zip(&mut steps).enumerate() {
        scalars.enter(Some(index), &mut filler.scope);
        point_at_buffers(step, prepared, &filler)?;
    }
    findings.extend(filler.warnings);
    name_apart(&mut steps);
    let mut dispatch = steps.first().map(|first| first.dispatch.clone()).unwrap_or_default();
    dispatch.buffers = filler.scope.buffers;
    dispatch.pointers.extend(held);
    let mut values: Vec<Value> = Vec::new();
    for value in steps.iter().flat_map(|step| &step.values) {
        let is_new = !launch.has_steps
            || !values.iter().any(|it| (&it.name, &it.text) == (&value.name, &value.text));
        values.extend(is_new.then(|| value.clone()));
    }
    Ok(Some(Prepared {
        name: launch.name.clone(),
        guessed: launch.guessed,
        gpu: launch.gpu,
        dispatch,
        steps: steps
            .into_iter()
            .filter(|_| launch.has_steps)
            .map(|it| Prepared { gpu: launch.gpu, ..it })
            .collect(),
        values,
        work,
        checks,
        lazy: filler.lazy,
        ..Prepared::default()
    }))
}

/// A step with its sizes and its scalars in place, unless `findings` has been told why not.
fn laid_out(
    step: &Step,
    index: usize,
    of: &StepKernel,
    filler: &Filler,
    findings: &mut Vec<Diagnostic>,
) -> Result<Option<Prepared>, Diagnostic> {
    let lds = step.lds.as_ref().map(|formula| filler.whole(formula, u32::MAX.into()));
    let mut dispatch = Dispatch {
        kernel: of.kernel.name.clone(),
        grid: geometry::dimensions(&step.grid, filler)?,
        workgroup: geometry::dimensions(&step.workgroup, filler)?,
        lds_bytes: lds.transpose()?.unwrap_or(0) as u32,
        step: index,
        ..Dispatch::default()
    };
    let entries = entries(step, filler)?;
    let (offsets, mismatches) = matching::place(&entries, of, &step.span);
    findings.extend(mismatches);
    findings.extend(geometry::check(&dispatch, step, of.kernel));
    if findings.iter().any(Diagnostic::is_error) {
        return Ok(None);
    }
    dispatch.kernarg = pack(&entries, &offsets, &dispatch, of.kernel)?;
    let value = |(entry, offset): (&Entry, u32)| Value {
        name: entry.name.into(),
        offset,
        size: entry.size(),
        text: entry.scalar.map(|(element, bits)| element.show(bits)).unwrap_or_default(),
        is_scalar: entry.scalar.is_some(),
    };
    let values = entries.iter().zip(offsets).map(value).collect();
    let name = step.name.clone().or(step.kernel.clone());
    let name = name.unwrap_or_else(|| demangled(&of.kernel.name).to_string());
    Ok(Some(Prepared { name, dispatch, values, file: step.file.clone(), ..Prepared::default() }))
}

/// Numbers the second step of a name, and any after it.
fn name_apart(steps: &mut [Prepared]) {
    for index in (0..steps.len()).rev() {
        let earlier = steps[..index].iter().filter(|it| it.name == steps[index].name).count();
        if earlier > 0 {
            steps[index].name += &format!(" #{}", earlier + 1);
        }
    }
}

/// Brings every buffer into scope. Gives what is asked of each, and the pointers that they hold.
fn make_buffers(
    launch: &Launch,
    scalars: &Scalars,
    filler: &mut Filler,
) -> Result<(Vec<Check>, Vec<Pointer>), Diagnostic> {
    let shared = launch.buffers.iter().chain(&launch.variables).map(|argument| (None, argument));
    let steps = launch.steps.iter().enumerate();
    let of_steps =
        steps.flat_map(|(index, step)| step.args.iter().map(move |it| (Some(index), it)));
    let declared: Vec<(Option<usize>, &Argument, &BufferEntry)> =
        shared.chain(of_steps).filter_map(|(step, it)| Some((step, it, it.buffer()?))).collect();
    let variables = launch.buffers.len()..launch.buffers.len() + launch.variables.len();

    let mut total_bytes = 0;
    for &(step, argument, entry) in &declared {
        scalars.enter(step, &mut filler.scope);
        total_bytes = filler.count_size(total_bytes, argument, entry)?;
    }
    for (index, &(step, argument, entry)) in declared.iter().enumerate() {
        scalars.enter(step, &mut filler.scope);
        match variables.contains(&index) {
            true => variables::add(argument, entry, filler)?,
            false => filler.add_buffer(argument, entry)?,
        }
    }
    let mut checks = Vec::new();
    let mut held = Vec::new();
    for (index, &(step, argument, entry)) in declared.iter().enumerate() {
        scalars.enter(step, &mut filler.scope);
        held.extend(pointers::within(index, entry, filler)?);
        let expected = entry.expect.as_ref().map(|it| filler.expected(argument, index, it));
        let span = argument.span.clone();
        checks.push(Check { expected: expected.transpose()?, tolerance: entry.tolerance, span });
    }
    Ok((checks, held))
}

/// Gives a step the pointers among its arguments, once the buffers are in scope.
fn point_at_buffers(
    step: &Step,
    prepared: &mut Prepared,
    filler: &Filler,
) -> Result<(), Diagnostic> {
    let buffers = &filler.scope.buffers;
    for (argument, value) in step.args.iter().zip(&mut prepared.values) {
        let offset = value.offset as usize;
        let pointer = match &argument.kind {
            Kind::Scalar(_) => continue,
            Kind::Pointer(address) => pointers::to(address, None, offset, filler)?,
            Kind::Buffer(_) => {
                let buffer = buffers.iter().take_while(|it| it.name != argument.name).count();
                Pointer { holder: None, offset, buffer, skipped_bytes: 0 }
            }
        };
        let buffer = &buffers[pointer.buffer];
        value.text = match buffer.element.count_in(pointer.skipped_bytes as usize) {
            0 if buffer.name == argument.name => format!("{}{:?}", buffer.element, buffer.shape),
            0 => format!("&{}", buffer.name),
            skipped => format!("&{}[{skipped}]", buffer.name),
        };
        prepared.dispatch.pointers.push(pointer);
    }
    Ok(())
}

fn entries<'a>(step: &'a Step, filler: &Filler) -> Result<Vec<Entry<'a>>, Diagnostic> {
    let entries = step.args.iter().map(|argument| {
        let offset = argument.offset.as_ref().map(|it| filler.whole(it, MAX_KERNARG_BYTES.into()));
        let element = filler.element(argument);
        let value = match argument.kind {
            Kind::Scalar(_) => filler.scope.number(&argument.name),
            Kind::Buffer(_) | Kind::Pointer(_) => None,
        };
        Ok(Entry {
            name: &argument.name,
            span: &argument.span,
            offset: offset.transpose()?.map(|offset| offset as u32),
            scalar: value.map(|value| (element, element.encode(value))),
        })
    });
    entries.collect()
}

fn pack(
    entries: &[Entry],
    offsets: &[u32],
    dispatch: &Dispatch,
    kernel: &Kernel,
) -> Result<Vec<u8>, Diagnostic> {
    let given = entries.iter().zip(offsets);
    let end = given.clone().map(|(entry, offset)| offset + entry.size()).max().unwrap_or(0);
    let size = kernel.kernarg_bytes().max(end);
    if size > MAX_KERNARG_BYTES {
        let limit = MAX_KERNARG_BYTES;
        return Err(mistake(None, format!("a kernarg segment of {size} bytes is over {limit}")));
    }
    let scalars = given.filter_map(|(entry, &at)| Some((at, entry.size(), entry.scalar?.1)));
    let hidden = kernel.args().iter().filter_map(|arg| {
        let hidden = Hidden::of(&arg.value_kind)?;
        Some((arg.offset, hidden.size.min(arg.size), hidden_value(hidden.value, dispatch).into()))
    });
    let mut kernarg = vec![0; size as usize];
    for (offset, size, bits) in scalars.chain(hidden) {
        let bytes = &u64::to_le_bytes(bits)[..size as usize];
        if let Some(slot) = kernarg.get_mut(offset as usize..offset as usize + bytes.len()) {
            slot.copy_from_slice(bytes);
        }
    }
    Ok(kernarg)
}

/// Addresses are the device's to fill in.
fn hidden_value(value: HiddenValue, dispatch: &Dispatch) -> u32 {
    match value {
        HiddenValue::BlockCount(axis) => dispatch.grid[axis],
        HiddenValue::GroupSize(axis) => dispatch.workgroup[axis],
        HiddenValue::GridDims => dispatch::DIMENSIONS,
        HiddenValue::DynamicLdsSize => dispatch.lds_bytes,
        _ => 0,
    }
}

impl Prepared {
    /// Each of its steps, or itself if it has none.
    pub fn parts(&self) -> &[Self] {
        if self.steps.is_empty() { std::slice::from_ref(self) } else { &self.steps }
    }

    /// A step, with the buffers that it ran on.
    pub fn as_dispatched(&self, dispatch: &Dispatch) -> Self {
        Self { dispatch: dispatch.clone(), ..self.clone() }
    }

    /// Expects of each buffer that has no `expect` what another run left in it, provided that run
    /// started from the same contents. Returns whether it did start from the same.
    pub fn expect_like(&mut self, others: &[Contents], basis: Basis, span: Option<Span>) -> bool {
        let inputs = self.dispatch.buffers.iter().map(|buffer| (&buffer.name, &buffer.bytes));
        if !inputs.eq(others.iter().map(|other| (&other.name, &other.before))) {
            return false;
        }
        for (check, other) in self.checks.iter_mut().zip(others) {
            let span = span.clone().or(check.span.clone()).filter(|_| !self.guessed);
            check.expected.get_or_insert_with(|| other.as_expected(basis, span));
        }
        true
    }

    /// What is worth keeping of it once its results have been looked at.
    pub fn without_buffers(&self) -> Self {
        let dispatch = Dispatch { buffers: Vec::new(), image: None, ..self.dispatch.clone() };
        Self { dispatch, checks: Vec::new(), lazy: Vec::new(), ..self.clone() }
    }

    /// The same launch with its tolerances, but with nothing expected.
    pub fn unchecked(&self) -> Self {
        let checks =
            self.checks.iter().map(|check| Check { expected: None, ..check.clone() }).collect();
        Self { checks, diagnostics: Vec::new(), ..self.clone() }
    }
}

//! From a launch and a kernel to a dispatch that a device can take.

use super::argument::Kind;
use super::context::Context;
use super::expectation::{Basis, Expected};
use super::fill::Filler;
use super::formula::Formula;
use super::matching::{self, Entry, MAX_KERNARG_BYTES};
use super::mistake::mistake;
use super::{Contents, Data, Dispatch, Launch, Tolerance, geometry};
use abi::{Hidden, HiddenValue};
use code_object::Kernel;
use diagnostic::{Diagnostic, Span};

/// A launch that is ready to run and to be checked.
#[derive(Clone, Debug)]
pub struct Prepared {
    pub name: String,
    pub guessed: bool,
    /// The model that the launch file wants an estimate for.
    pub gpu: Option<timing::Gpu>,
    /// How many of its workgroups the GPU holds at once, for whoever knows to fill in.
    pub resident: Option<u64>,
    pub dispatch: Dispatch,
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
    let kernel = context.kernel;
    let mut filler = Filler::new(launch, context)?;
    let whole = |formula: &Option<Formula>, limit| {
        formula.as_ref().map(|formula| filler.whole(formula, limit)).transpose()
    };
    let work =
        Work { bytes: whole(&launch.bytes, u64::MAX)?, flops: whole(&launch.flops, u64::MAX)? };
    let mut dispatch = Dispatch {
        kernel: kernel.name.clone(),
        grid: geometry::dimensions(&launch.grid, &filler)?,
        workgroup: geometry::dimensions(&launch.workgroup, &filler)?,
        lds_bytes: whole(&launch.lds, u32::MAX.into())?.unwrap_or(0) as u32,
        ..Dispatch::default()
    };
    let entries = entries(launch, &filler)?;
    let (offsets, mismatches) = matching::place(&entries, context, &launch.span);
    findings.extend(mismatches);
    findings.extend(geometry::check(&dispatch, launch, kernel));
    if findings.iter().any(Diagnostic::is_error) {
        return Ok(None);
    }
    dispatch.kernarg = pack(&entries, &offsets, &dispatch, kernel)?;

    filler.check_sizes(launch)?;
    for (argument, &offset) in launch.args.iter().zip(&offsets) {
        if let Some(entry) = argument.buffer() {
            filler.add_buffer(argument, entry, offset as usize)?;
        }
    }
    let checks = checks(launch, &mut filler)?;
    let values = entries.iter().zip(offsets).map(|(entry, at)| value(entry, at, &filler)).collect();
    findings.extend(filler.warnings);
    dispatch.buffers = filler.scope.buffers;
    let name = launch.name.clone();
    let guessed = launch.guessed;
    Ok(Some(Prepared {
        name,
        guessed,
        gpu: launch.gpu,
        resident: None,
        dispatch,
        values,
        work,
        diagnostics: Vec::new(),
        checks,
        lazy: filler.lazy,
    }))
}

fn entries<'a>(launch: &'a Launch, filler: &Filler) -> Result<Vec<Entry<'a>>, Diagnostic> {
    let entries = launch.args.iter().map(|argument| {
        let offset = argument.offset.as_ref().map(|it| filler.whole(it, MAX_KERNARG_BYTES.into()));
        let element = filler.element(argument);
        let value = match argument.kind {
            Kind::Scalar(_) => filler.scope.number(&argument.name),
            Kind::Buffer(_) => None,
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

fn checks(launch: &Launch, filler: &mut Filler) -> Result<Vec<Check>, Diagnostic> {
    let entries = launch.args.iter().filter_map(|argument| Some((argument, argument.buffer()?)));
    let mut checks = Vec::new();
    for (index, (argument, entry)) in entries.enumerate() {
        let expected = entry.expect.as_ref().map(|it| filler.expected(argument, index, it));
        let span = argument.span.clone();
        checks.push(Check { expected: expected.transpose()?, tolerance: entry.tolerance, span });
    }
    Ok(checks)
}

fn value(entry: &Entry, offset: u32, filler: &Filler) -> Value {
    let scalar = entry.scalar.map(|(element, bits)| element.show(bits));
    let buffer = filler.scope.buffer(entry.name).map(|it| format!("{}{:?}", it.element, it.shape));
    let name = entry.name.into();
    let size = entry.size();
    let is_scalar = scalar.is_some();
    Value { name, offset, size, text: scalar.or(buffer).unwrap_or_default(), is_scalar }
}

impl Prepared {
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
        let dispatch = Dispatch { buffers: Vec::new(), ..self.dispatch.clone() };
        Self { dispatch, checks: Vec::new(), lazy: Vec::new(), ..self.clone() }
    }

    /// The same launch with its tolerances, but with nothing expected.
    pub fn unchecked(&self) -> Self {
        let checks =
            self.checks.iter().map(|check| Check { expected: None, ..check.clone() }).collect();
        Self { checks, diagnostics: Vec::new(), ..self.clone() }
    }
}

//! Fixes on lines that a macro or `.rept` expands many times.
//!
//! An edit to such a line reaches every expansion. A fix says so, and never adds an instruction to
//! an expansion that does not need it.

use std::ops::Range;
use std::sync::Arc;

use code_object::{Kernel, Program, Stretch};
use diagnostic::{Diagnostic, Edit, Span};

/// Makes a finding's fix true to its title, given how many expansions of its line need it in `kernel`.
pub fn fit_fix(
    mut finding: Diagnostic,
    needed: usize,
    program: &Program,
    kernel: &Kernel,
) -> Diagnostic {
    // A listing has no macros, and may be very long.
    let Some(mut fix) = finding.fix.take_if(|_| !program.source.is_listing) else { return finding };
    let copies = expansions(program, &fix.span, 0..u64::MAX);
    let goes_before = matches!(fix.edit, Edit::InsertBefore(_));
    let is_insertion =
        goes_before || matches!(&fix.edit, Edit::Replace { new, .. } if new.contains('\n'));
    if copies <= 1 {
        finding.fix = Some(fix);
    } else if !is_insertion || needed >= expansions(program, &fix.span, kernel.entry..kernel.end) {
        fix.title += &format!(" in all {copies} expansions of the line");
        finding.fix = Some(fix);
    } else if needed == 1
        && goes_before
        && let Some(call) = finding.address.and_then(|it| call_starting_at(program, it, &fix.span))
    {
        fix.title += " before the macro's call";
        fix.span = call;
        finding.fix = Some(fix);
    } else {
        let why = format!(
            "no fix is offered, since the line is expanded {copies} times and only {needed} of them would need it"
        );
        finding.help = Some(finding.help.map_or(why.clone(), |help| format!("{help}; {why}")));
    }
    finding
}

/// How often a line's statement, or the macro that it calls, lies among these addresses.
fn expansions(program: &Program, line: &Span, addresses: Range<u64>) -> usize {
    let stretches = program.source.stretches.iter();
    let stretches = stretches.filter(|it| addresses.contains(&it.addresses.start));
    let own = stretches.clone().filter(|it| is_on(&it.span, line)).count();
    let mut calls: Vec<_> = stretches.filter_map(|it| call_on(it, line)).collect();
    calls.dedup();
    own + calls.len()
}

/// What tells apart the calls on `line`, if one of them led to this stretch.
fn call_on(stretch: &Stretch, line: &Span) -> Option<*const ()> {
    let mut calls = std::iter::successors(stretch.call.as_ref(), |call| call.caller.as_ref());
    calls.find(|call| is_on(&call.span, line)).map(|call| Arc::as_ptr(call).cast())
}

/// The line of a macro call that is expanded once, and whose code is entered only from above, at the
/// instruction that `line` holds at `address`.
fn call_starting_at(program: &Program, address: u64, line: &Span) -> Option<Span> {
    let source = &program.source;
    let stretch = source.stretch(address).filter(|it| is_on(&it.span, line))?;
    let jumps_here =
        program.code.iter().any(|it| it.instruction.branch_target(it.address) == Some(address));
    let starts_here =
        |call: &&Span| source.addresses(&call.file, call.line).first() == Some(&address);
    let mut calls = stretch.calls().take_while(starts_here).filter(|_| !jumps_here);
    calls.find(|call| expansions(program, call, 0..u64::MAX) == 1).cloned()
}

fn is_on(span: &Span, line: &Span) -> bool {
    span.line == line.line && span.file == line.file
}

//! Whether a comparison that found nothing wrong could have failed.
//!
//! The commonest wrong kernels store nothing, or store one constant. A launch that either would
//! pass proves nothing, so it is `unchecked`.

use super::expectation::{Basis, Expected};
use super::{Cell, Contents, Number};
use diagnostic::{Code, Diagnostic, Origin, counted, listed};

pub const WEAK_CHECK: Code = Code {
    name: "weak-check",
    summary: "The results are as expected, but a wrong kernel's would be too.",
    explanation: "A launch is `unchecked` if a kernel that stores nothing, or one constant, would \
        meet its expectations. The usual causes are an `expect` on an input and none on the output, \
        a `tolerance` as large as the results, inputs that are all alike, and inputs outside a \
        function's domain, which make every result NaN. If the result really is one constant, give \
        that number as the `expect`.",
};

/// Why a launch with no wrong element does not pass.
#[derive(Clone, Debug)]
pub struct Weakness {
    /// A clause in lower case.
    pub reason: String,
    /// Absent where the launch file simply expects nothing.
    pub finding: Option<Diagnostic>,
}

/// What one buffer's comparison is worth.
enum Strength {
    /// A kernel that leaves it alone meets the expectation.
    Untouched,
    /// It proves nothing, but is no mistake beside a buffer that does: a flag, a workspace.
    Weak(Weakness),
    /// It looks like a check of the results, and is none.
    Misleading(Weakness),
    Convincing,
}

/// What keeps these buffers, none of which is wrong, from being a pass.
pub fn weakness(buffers: &[Contents]) -> Option<Weakness> {
    let compared = buffers.iter().filter(|buffer| buffer.count() > 0);
    let compared: Vec<_> = compared.filter_map(|it| Some((it, it.expectation.as_ref()?))).collect();
    let Some(&(_, first)) = compared.first() else {
        return Some(Weakness {
            reason: "nothing is expected of any buffer".into(),
            finding: None,
        });
    };
    let mut is_convincing = false;
    let mut first_weakness = None;
    for &(buffer, expected) in &compared {
        match strength(buffer, expected, buffers) {
            Strength::Untouched => {}
            Strength::Convincing => is_convincing = true,
            // Pinning a baseline must not take away a pass that the launch file has earned.
            Strength::Misleading(weakness)
                if expected.basis != Basis::Baseline || !has_own(&compared) =>
            {
                return Some(weakness);
            }
            Strength::Weak(weakness) | Strength::Misleading(weakness) => {
                first_weakness = first_weakness.or(Some(weakness))
            }
        }
    }
    if is_convincing {
        return None;
    }
    first_weakness.or_else(|| nothing_asked(buffers, first))
}

/// Whether the launch file itself expects something.
fn has_own(compared: &[(&Contents, &Expected)]) -> bool {
    compared.iter().any(|(_, expected)| expected.basis != Basis::Baseline)
}

/// The weakness about a launch whose compared buffers are all expected to stay as they were.
fn nothing_asked(buffers: &[Contents], first: &Expected) -> Option<Weakness> {
    let outputs = buffers.iter().filter(|it| it.expectation.is_none() && it.is_output());
    let outputs: Vec<_> = outputs.map(|buffer| format!("`{}`", buffer.name)).collect();
    if !outputs.is_empty() {
        let reason = format!("nothing is expected of {}, where the results go", listed(outputs));
        return Some(weak(first, reason, "put an `expect` on the buffers that the kernel writes"));
    }
    // With `n` at 0, `i < n ? ... : y[i]` rightly asks that the kernel store nothing.
    let is_empty_case = |buffer: &Contents| {
        let basis = buffer.expectation.as_ref().map(|expected| expected.basis);
        matches!(basis, Some(Basis::Formula { may_keep: true, .. }))
    };
    if buffers.iter().any(is_empty_case) {
        return None;
    }
    let reason = "a kernel that stores nothing would meet every expectation".into();
    Some(weak(first, reason, "start the output from other values, or give it no `fill`"))
}

fn strength(buffer: &Contents, expected: &Expected, all: &[Contents]) -> Strength {
    if let Some(weakness) = unwritten_by_both(buffer, expected) {
        return Strength::Misleading(weakness);
    }
    if is_met_untouched(buffer) {
        return Strength::Untouched;
    }
    if let Some(weakness) = met_by_outliers(buffer, expected) {
        return Strength::Misleading(weakness);
    }
    let Some(Constant { bits, is_exact, is_many }) = one_constant(buffer, expected) else {
        return Strength::Convincing;
    };
    let name = &buffer.name;
    let shown = buffer.element.show(bits);
    let value = buffer.element.decode(bits).to_f64();
    if !is_exact {
        let reason = format!(
            "`{name}` would pass with {shown} in every element, as its tolerance is {}",
            buffer.tolerance
        );
        let help = "make the tolerance smaller, or the inputs more varied";
        return Strength::Misleading(weak(expected, reason, help));
    }
    let reason = format!("every element of `{name}` is expected to be {shown}");
    let help = "choose inputs that give varied results, or give that number as the `expect`";
    let weakness = weak(expected, reason, help);
    // A total is one value by its nature, and no accident gives it unless it is one of these.
    let is_accidental = value == 0.0 || !value.is_finite();
    match expected.basis {
        Basis::List => Strength::Convincing,
        Basis::File if value.is_nan() => Strength::Misleading(weakness),
        Basis::File => Strength::Convincing,
        Basis::Formula { reads_inputs, by_element, may_keep } => {
            let should_vary = by_element && is_many;
            let is_degenerate = match reads_inputs {
                true => is_accidental || should_vary,
                // `i < n ? 0 : y[i]` states a constant, and `i / 64` was meant to count.
                false => is_accidental && should_vary && !may_keep,
            };
            if is_degenerate { Strength::Misleading(weakness) } else { Strength::Convincing }
        }
        Basis::Reference | Basis::Baseline => {
            let mut inputs = all.iter().filter(|it| !it.is_output()).peekable();
            let has_inputs = inputs.peek().is_some();
            let has_flat_data = is_accidental || is_many && inputs.all(is_uniform);
            if has_inputs && has_flat_data || value.is_nan() {
                Strength::Weak(weakness)
            } else {
                Strength::Convincing
            }
        }
    }
}

/// Elements that neither this kernel nor the other wrote agree by accident.
fn unwritten_by_both(buffer: &Contents, expected: &Expected) -> Option<Weakness> {
    let run = expected.basis.run()?;
    expected.unwritten.as_ref()?;
    let first = buffer.label(buffer.counted_cells().find(|it| it.1.should_be_unwritten)?.0);
    let reason = format!(
        "neither this kernel nor {run} wrote {first}; {} of {} unwritten",
        buffer.unwritten,
        counted(buffer.count(), "element")
    );
    let finding = Diagnostic::warning(&UNWRITTEN_OUTPUT, Origin::Launch, &reason)
        .at(expected.span.clone())
        .with_help(format!(
            "check the grid; if those elements are padding, give `{}` a `fill`",
            buffer.name
        ));
    Some(Weakness { reason, finding: Some(finding) })
}

/// Where most of the results are alike, the outliers may be all that the kernel is for.
fn met_by_outliers(buffer: &Contents, expected: &Expected) -> Option<Weakness> {
    /// A value that over half of the elements are near lies in the middle of any fair sample.
    const SAMPLED: usize = 1024;
    let Contents { element, tolerance, .. } = *buffer;
    let most = Some(tolerance.most_outliers(buffer.counted_elements())).filter(|&it| it > 0)?;
    let wanted = || buffer.counted_cells().filter_map(|(index, it)| Some((index, it.expected?)));
    let would_pass = |value_at: &dyn Fn(usize) -> u64| {
        let pairs = wanted().map(|(index, wanted)| (value_at(index), wanted));
        let misses = pairs.filter(|&(value, wanted)| !tolerance.accepts(element, value, wanted));
        let mut misses = misses.enumerate();
        misses.all(|(earlier, (value, wanted))| {
            earlier < most && tolerance.is_outlier(element, value, wanted)
        })
    };
    let help = "lower `outliers` or `cap`, or make the inputs more varied";
    let name = &buffer.name;
    if !buffer.poisoned && would_pass(&|index| buffer.before.load(element, index).unwrap_or(0)) {
        let reason = format!("`{name}` would pass untouched, as its tolerance is {tolerance}");
        return Some(weak(expected, reason, help));
    }
    let indices = buffer.counted().flatten().step_by((buffer.counted_elements() / SAMPLED) | 1);
    let mut some: Vec<u64> = indices.filter_map(|index| buffer.cell(index).expected).collect();
    some.sort_by(|a, b| element.decode(*a).to_f64().total_cmp(&element.decode(*b).to_f64()));
    let constants = [0, *some.get(some.len() / 2)?];
    let shown = element.show(constants.into_iter().find(|&bits| would_pass(&|_| bits))?);
    let reason = format!(
        "`{name}` would pass with {shown} in every element, as its tolerance is {tolerance}"
    );
    Some(weak(expected, reason, help))
}

/// Whether the buffer would be right had the kernel not touched it.
fn is_met_untouched(buffer: &Contents) -> bool {
    let element = buffer.element;
    let is_met = |(index, cell): (usize, Cell)| match (cell.expected, buffer.poisoned) {
        (None, _) => true,
        (_, true) => cell.should_be_unwritten,
        (Some(wanted), _) => buffer
            .before
            .load(element, index)
            .is_some_and(|it| buffer.tolerance.accepts(element, it, wanted)),
    };
    // One that is unchanged has just been found right.
    !buffer.poisoned && !buffer.is_changed() || buffer.counted_cells().all(is_met)
}

/// Of a very large buffer, this looks only at the start.
fn is_uniform(buffer: &Contents) -> bool {
    let bytes = buffer.before.slice(0..32 << 20);
    buffer.element.unpack(&bytes).all(|bits| Some(bits) == buffer.element.load(&bytes, 0))
}

/// A value that would be accepted in every element that has to be stored.
struct Constant {
    bits: u64,
    /// Whether it needs no tolerance for that.
    is_exact: bool,
    /// Whether there are several such elements.
    is_many: bool,
}

fn one_constant(buffer: &Contents, expected: &Expected) -> Option<Constant> {
    let element = buffer.element;
    let tolerance = buffer.tolerance;
    let may_keep = matches!(expected.basis, Basis::Formula { may_keep: true, .. });
    let is_kept = |(index, cell): &(usize, Cell)| {
        cell.should_be_unwritten
            || may_keep && !buffer.poisoned && buffer.before.load(element, *index) == cell.expected
    };
    let mut wanted =
        buffer.counted_cells().filter(|it| !is_kept(it)).filter_map(|it| it.1.expected);
    let first = wanted.next()?;
    let is_below = |a: u64, b: u64| match (element.decode(a), element.decode(b)) {
        (Number::Int(a), Number::Int(b)) => a < b,
        (a, b) => a.to_f64() < b.to_f64(),
    };
    // Real results part ways within a few elements, so this seldom reads the whole buffer.
    let mut low = first;
    let mut high = first;
    let mut common = tolerance.common_value(element, low, high)?;
    let mut is_many = false;
    for bits in wanted {
        is_many = true;
        if is_below(bits, low) {
            low = bits;
        } else if is_below(high, bits) {
            high = bits;
        } else if tolerance.accepts(element, common, bits) {
            continue;
        } else {
            // One is a NaN, and another is not.
            return None;
        }
        common = tolerance.common_value(element, low, high)?;
    }
    let is_same = |a, b| super::Tolerance::default().accepts(element, a, b);
    Some(Constant { bits: common, is_exact: is_same(low, high) && is_same(common, low), is_many })
}

fn weak(expected: &Expected, reason: String, help: &str) -> Weakness {
    let message = format!("this launch proves nothing, because {reason}");
    let finding = Diagnostic::warning(&WEAK_CHECK, Origin::Launch, message)
        .at(expected.span.clone())
        .with_help(help);
    Weakness { reason, finding: Some(finding) }
}

pub const UNWRITTEN_OUTPUT: Code = Code {
    name: "unwritten-output",
    summary: "The kernel never wrote some of a buffer that was given no contents.",
    explanation: "A buffer with no `fill`, `values` or `file` is taken for an output, and starts \
        poisoned. If the kernel is meant to leave parts of it alone, as with padding or a \
        workspace, give it `fill: zero`. With an `expect`, such elements are a mismatch instead. \
        If a reference or a baseline left them unwritten too, the launch is `unchecked`.",
};

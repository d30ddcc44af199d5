//! Floats that integer arithmetic has spoilt, as in `value: 1 / 2` or `fill: random(0, 1)`.

use super::expression::{Expression, Scope};
use super::formula::Formula;
use super::{Data, Element, Number};
use base::Cancel;
use diagnostic::{Code, Diagnostic, Origin};

pub const INTEGER_ARITHMETIC: Code = Code {
    name: "integer-arithmetic",
    summary: "A float in the launch file is worked out in integers, and has lost its fraction.",
    explanation: "As in C, `1 / 2` is 0, and so is `i / n` for every `i` below `n`. `random(0, 1)` \
        picks among integers too. Inputs or expected values that are all zero let a wrong kernel \
        pass. Make one number a float, as in `1.0 / 2` or `random(0.0, 1)`, or say with `int(...)` \
        that you mean it.",
};

const TRUNCATES: &str = "`/` between integers truncates";

/// Each operation, with the number of distinct elements that is too few to be meant, and its words.
const OPERATIONS: [(&str, usize, &str); 2] =
    [("/", 1, TRUNCATES), ("random", 2, "`random` between integers gives integers")];

fn warning(formula: &Formula, result: &str, why: &str) -> Diagnostic {
    Diagnostic::warning(&INTEGER_ARITHMETIC, Origin::Launch, format!("{result}, because {why}"))
        .at(formula.span.clone())
        .with_help("make one number a float, as in `1.0`; `int(...)` says that you mean it")
}

/// Warns of a float scalar that a division has truncated.
pub fn in_scalar(
    name: &str,
    element: Element,
    value: Number,
    formula: &Formula,
    scope: &Scope,
    cancel: &Cancel,
) -> Option<Diagnostic> {
    let exact = formula.expression().ok()?.with_float("/").filter(|_| element.is_float())?;
    let is_truncated = element.encode(exact.number(scope, cancel).ok()?) != element.encode(value);
    is_truncated.then(|| warning(formula, &format!("`{name}` is {value}"), TRUNCATES))
}

/// Warns of float elements that integers have left with next to no variety. `subject` names them,
/// and `evaluate` gives the elements of another expression.
pub fn in_elements(
    subject: &str,
    element: Element,
    data: &Data,
    formula: &Formula,
    evaluate: impl Fn(&Expression) -> Option<Data>,
) -> Option<Diagnostic> {
    let expression = formula.expression().ok().filter(|_| element.is_float())?;
    OPERATIONS.into_iter().find_map(|(operation, too_few, why)| {
        let exact = expression.with_float(operation)?;
        let mut distinct = Vec::new();
        for bits in some_of(element, data) {
            if !distinct.contains(&bits) {
                distinct.push(bits);
            }
            if distinct.len() > too_few {
                return None;
            }
        }
        let is_truncated = !some_of(element, &evaluate(&exact)?).eq(some_of(element, data));
        let values: Vec<_> = distinct.into_iter().map(|bits| element.show(bits)).collect();
        let result = format!("every {subject} is {}", values.join(" or "));
        is_truncated.then(|| warning(formula, &result, why))
    })
}

/// Every element that is held, or else about a thousand, from the first to the last.
fn some_of(element: Element, data: &Data) -> impl Iterator<Item = u64> {
    let count = element.count_in(data.len());
    let step = if data.held().is_some() { 1 } else { (count / 1021) | 1 };
    (0..count)
        .step_by(step)
        .chain(count.checked_sub(1))
        .filter_map(move |it| data.load(element, it))
}

/// Warns of a constant factor or term that is truncated, as in `1 / 2 * x[i] + y[i]`.
pub fn in_constants(formula: &Formula, scope: &Scope, cancel: &Cancel) -> Option<Diagnostic> {
    formula.expression().ok()?.quotients().into_iter().find_map(|quotient| {
        // One that depends on the element has no value by itself, and is a pattern that was meant.
        let value = quotient.number(scope, cancel).ok()?;
        let exact = quotient.with_float("/")?.number(scope, cancel).ok()?;
        let is_truncated = matches!(value, Number::Int(_)) && exact.to_f64() != value.to_f64();
        is_truncated.then(|| warning(formula, &format!("{exact} becomes {value}"), TRUNCATES))
    })
}

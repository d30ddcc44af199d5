//! Floats that integer arithmetic has spoilt, as in `value: 1 / 2` or `fill: random(0, 1)`.

use super::expression::{Elements, Scope};
use super::formula::Formula;
use super::{Buffer, Element, Number};
use crate::cancel::Cancel;
use crate::diagnostic::{Code, Diagnostic, Origin};

pub const INTEGER_ARITHMETIC: Code = Code {
    name: "integer-arithmetic",
    summary: "A float in the launch file is worked out in integers, and has lost its fraction.",
    explanation: "As in C, `1 / 2` is 0, and so is `i / n` for every `i` below `n`. `random(0, 1)` \
        picks among integers too. Inputs that are all zero let a wrong kernel pass. Make one number \
        a float, as in `1.0 / 2` or `random(0.0, 1)`, or say with `int(...)` that you mean it.",
};

/// Each operation, with the number of distinct elements that is too few to be meant, and its words.
const OPERATIONS: [(&str, usize, &str); 2] = [
    ("/", 1, "`/` between integers truncates"),
    ("random", 2, "`random` between integers gives integers"),
];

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
    let (division, _, why) = OPERATIONS[0];
    let exact = formula.expression().ok()?.with_float(division).filter(|_| element.is_float())?;
    let is_spoilt = element.encode(exact.number(scope, cancel).ok()?) != element.encode(value);
    is_spoilt.then(|| warning(formula, &format!("`{name}` is {value}"), why))
}

/// Warns of a float buffer that its fill has left with next to no variety.
pub fn in_buffer(
    buffer: &Buffer,
    formula: &Formula,
    of: Elements,
    scope: &Scope,
    cancel: &Cancel,
) -> Option<Diagnostic> {
    let Buffer { name, element, bytes, .. } = buffer;
    let expression = formula.expression().ok().filter(|_| element.is_float())?;
    OPERATIONS.into_iter().find_map(|(operation, too_few, why)| {
        let exact = expression.with_float(operation)?;
        let mut distinct = Vec::new();
        for bits in (0..).map_while(|index| element.load(bytes, index)) {
            distinct.extend((!distinct.contains(&bits)).then_some(bits));
            if distinct.len() > too_few {
                return None;
            }
        }
        let is_spoilt = exact.bytes(of, scope, cancel).ok()? != **bytes;
        let values: Vec<_> = distinct.into_iter().map(|bits| element.show(bits)).collect();
        let result = format!("every element of `{name}` is {}", values.join(" or "));
        is_spoilt.then(|| warning(formula, &result, why))
    })
}

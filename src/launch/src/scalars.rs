//! A launch's scalars, and which of them each expression can see.
//!
//! A step's expressions see its own. All expressions see those on which the steps agree.

use super::argument::{Argument, Kind};
use super::expression::Scope;
use super::fill::Filler;
use super::formula::{Formula, fit};
use super::mistake::mistake;
use super::{Launch, Number, integer_arithmetic};
use diagnostic::Diagnostic;

type Named = Vec<(String, Number)>;

/// The values of them all.
pub struct Scalars {
    defines: Named,
    by_step: Vec<Named>,
}

impl Scalars {
    /// Works them out. Each may use the defines and the scalars above it.
    pub fn of(launch: &Launch, filler: &mut Filler) -> Result<Self, Diagnostic> {
        let defines = filler.scope.numbers.clone();
        let mut by_step = Vec::new();
        for step in &launch.steps {
            let first = filler.scope.numbers.len();
            for (index, argument) in step.args.iter().enumerate() {
                if let Kind::Scalar(formula) = &argument.kind {
                    let value = value_of(argument, formula, &step.args[index + 1..], filler)?;
                    filler.scope.numbers.push((argument.name.clone(), value));
                }
            }
            by_step.push(filler.scope.numbers[first..].to_vec());
        }
        Ok(Self { defines, by_step })
    }

    /// Gives `scope` the numbers that a step can see, or that the launch itself can.
    pub fn enter(&self, step: Option<usize>, scope: &mut Scope) {
        let all = || self.by_step.iter().flatten();
        let own = step.and_then(|step| self.by_step.get(step)).map_or(&[][..], Vec::as_slice);
        scope.numbers = self.defines.iter().chain(all()).chain(own).cloned().collect();
        let is_disputed = |(name, value): &&(String, Number)| {
            let differs = |other: &(String, Number)| {
                other.0 == *name && other.1.to_f64().to_bits() != value.to_f64().to_bits()
            };
            self.by_step.len() > 1 && own.iter().all(|it| it.0 != *name) && all().any(differs)
        };
        scope.ambiguous = all().filter(is_disputed).map(|it| it.0.clone()).collect();
    }
}

/// A scalar's value, as its type holds it. `below` are the arguments after it.
fn value_of(
    argument: &Argument,
    formula: &Formula,
    below: &[Argument],
    filler: &mut Filler,
) -> Result<Number, Diagnostic> {
    let name = &argument.name;
    let element = filler.element(argument);
    if element.is_packed() {
        let message = format!("a scalar cannot be {element}; give its bits as a `u8`");
        return Err(mistake(argument.span.clone(), message));
    }
    let names = formula.expression()?.names();
    let value = filler.number(formula).map_err(|error| {
        match below.iter().any(|it| names.contains(&&*it.name)) {
            true => error.with_help("a scalar may use only the scalars above it"),
            false => error,
        }
    })?;
    let bits = fit(value, &formula.text, element)
        .map_err(|it| mistake(formula.span.clone(), format!("`{name}`: {it}")))?;
    let cancel = filler.context.cancel;
    let warning =
        integer_arithmetic::in_scalar(name, element, value, formula, &filler.scope, cancel);
    filler.warnings.extend(warning);
    Ok(element.decode(bits))
}

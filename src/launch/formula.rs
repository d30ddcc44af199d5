//! An expression together with its place, so that whatever goes wrong with it has a line.

use super::expression::{Expression, Scope, not_whole};
use super::yaml::{Node, mistake};
use super::{Element, Number};
use crate::cancel::Cancel;
use crate::diagnostic::{Diagnostic, Span};

#[derive(Clone, Debug)]
pub struct Formula {
    /// The key that holds it.
    key: String,
    pub text: String,
    /// What the user typed in the workbench is not checked until it is used.
    parsed: Result<Expression, String>,
    pub span: Option<Span>,
}

impl Formula {
    pub fn typed(text: &str, key: &str) -> Self {
        Self {
            key: key.into(),
            text: text.trim().into(),
            parsed: Expression::parse(text),
            span: None,
        }
    }

    /// Reads `4, 2` or `[4, 2]`.
    pub fn typed_list(text: &str, key: &str) -> Vec<Self> {
        let mut depth = 0;
        let separates = |c: char| {
            depth += i32::from(c == '(') - i32::from(c == ')');
            c == ',' && depth == 0
        };
        let items = text.trim_matches(['[', ']', ' ']).split(separates);
        items.map(|item| Self::typed(item, key)).collect()
    }

    pub fn read(node: &Node, key: &str) -> Result<Self, Diagnostic> {
        let formula = Self { span: Some(node.span.clone()), ..Self::typed(node.text(key)?, key) };
        formula.expression()?;
        Ok(formula)
    }

    pub fn read_list(node: &Node, key: &str) -> Result<Vec<Self>, Diagnostic> {
        if node.items().is_empty() {
            return Err(node.error(format!("`{key}` has no value")));
        }
        node.items().iter().map(|item| Self::read(item, key)).collect()
    }

    pub fn error(&self, problem: impl AsRef<str>) -> Diagnostic {
        mistake(self.span.clone(), format!("in `{}`: {}", self.key, problem.as_ref()))
    }

    pub fn expression(&self) -> Result<&Expression, Diagnostic> {
        self.parsed.as_ref().map_err(|problem| self.error(problem))
    }

    pub fn number(&self, scope: &Scope, cancel: &Cancel) -> Result<Number, Diagnostic> {
        self.expression()?.number(scope, cancel).map_err(|problem| self.error(problem))
    }

    /// A size or a count, from 0 to `limit`.
    pub fn whole(&self, limit: u64, scope: &Scope, cancel: &Cancel) -> Result<u64, Diagnostic> {
        let value = self.number(scope, cancel)?;
        let whole = match value {
            Number::Int(whole) => whole,
            Number::Float(float) if float.fract() == 0.0 => float as i128,
            Number::Float(_) => return Err(self.error(format!("{value} is not a whole number"))),
        };
        match u64::try_from(whole) {
            Ok(whole) if whole <= limit => Ok(whole),
            _ if whole < 0 => Err(self.error(format!("{value} is negative"))),
            _ => Err(self.error(format!("{value} is over the limit of {limit}"))),
        }
    }
}

/// The bits of a value that was written out, which must fit its type. Only computed elements wrap.
pub fn fit(value: Number, text: &str, element: Element) -> Result<u64, String> {
    if let Some(problem) = not_whole(value, element) {
        return Err(problem);
    }
    let bits = element.encode(value);
    let fits = match (value, element.decode(bits)) {
        // Hexadecimal gives the bits, whatever the sign of the type.
        (Number::Int(given), Number::Int(kept)) => {
            given == kept || (given == bits.into() && text.to_lowercase().starts_with("0x"))
        }
        (given, Number::Int(kept)) => given.to_f64() as i128 == kept,
        (given, Number::Float(kept)) => kept.is_finite() || !given.to_f64().is_finite(),
    };
    match fits {
        true => Ok(bits),
        false if element.is_float() => Err(format!("{value} is too large for {element}")),
        false => Err(format!("{value} does not fit in {element}; `{element}({value})` would wrap")),
    }
}

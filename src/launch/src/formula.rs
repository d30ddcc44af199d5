//! An expression together with its place, so that whatever goes wrong with it has a line.

use super::expression::{Error, Expression, Scope, literal, not_whole};
use super::mistake::mistake;
use super::{Element, Number};
use base::Cancel;
use base::yaml::Node;
use diagnostic::{Diagnostic, Span};

/// In bytes. It keeps a bracket that is never closed from costing time.
const LONGEST_REJOINED: usize = 4096;

#[derive(Clone, Debug)]
pub struct Formula {
    /// The key that holds it.
    pub key: String,
    pub text: String,
    /// What the user typed in the workbench is not checked until it is used.
    parsed: Result<Expression, Error>,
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

    /// Reads `4, 2`, `[4, 2]`, `(4, 2)` or `4x2`.
    pub fn typed_list(text: &str, key: &str) -> Vec<Self> {
        let text = text.trim();
        let inside = |[open, close]: [char; 2]| {
            text.strip_prefix(open)?
                .strip_suffix(close)
                .filter(|it| open == '[' || !it.contains('('))
        };
        let bracketed = inside(['[', ']']).or_else(|| inside(['(', ')']));
        let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|it| it.is_ascii_digit());
        let groups = || text.split(',').skip(1);
        if text.contains(',') && groups().all(|group| group.len() == 3 && is_digits(group)) {
            let why = format!(
                "`{text}` could be one number or a list; write `{}` or `[{text}]`",
                text.replace(',', "")
            );
            return vec![Self { parsed: Err(Error::Syntax(why)), ..Self::typed(text, key) }];
        }
        let is_crossed =
            !text.starts_with('0') && text.split(['x', '×']).map(str::trim).all(is_digits);
        let mut depth = 0;
        let separates = |c: char| {
            depth += i32::from(matches!(c, '(' | '[')) - i32::from(matches!(c, ')' | ']'));
            (c == ',' && depth == 0) || (is_crossed && matches!(c, 'x' | '×'))
        };
        bracketed.unwrap_or(text).split(separates).map(|item| Self::typed(item, key)).collect()
    }

    pub fn read(node: &Node, key: &str) -> Result<Self, Diagnostic> {
        Self::typed(node.text(key)?, key).checked_at(node)
    }

    fn checked_at(self, node: &Node) -> Result<Self, Diagnostic> {
        let formula = Self { span: Some(node.span.clone()), ..self };
        formula.expression()?;
        Ok(formula)
    }

    pub fn read_list(node: &Node, key: &str) -> Result<Vec<Self>, Diagnostic> {
        if node.items().is_empty() {
            return Err(node.error(format!("`{key}` has no value")));
        } else if node.is_map() {
            return Err(node.error(format!("`{key}` is a list of numbers, such as [4, 2]")));
        } else if let Some(text) = node.scalar() {
            return Self::typed_list(text, key).into_iter().map(|it| it.checked_at(node)).collect();
        }
        // YAML has cut `[ceil_div(n, 256)]` at its comma.
        let mut formulas = Vec::new();
        let mut items = node.items().iter();
        while let Some(first) = items.next() {
            let mut text = first.text(key)?.to_owned();
            while text.matches('(').count() > text.matches(')').count()
                && text.len() < LONGEST_REJOINED
                && let Some(next) = items.next()
            {
                text.extend([", ", next.text(key)?]);
            }
            formulas.push(Self::typed(&text, key).checked_at(first)?);
        }
        Ok(formulas)
    }

    pub fn error(&self, problem: impl std::fmt::Display) -> Diagnostic {
        mistake(self.span.clone(), format!("in `{}`: {problem}", self.key))
    }

    pub fn expression(&self) -> Result<&Expression, Diagnostic> {
        self.parsed.as_ref().map_err(|problem| self.error(problem))
    }

    pub fn number(&self, scope: &Scope, cancel: &Cancel) -> Result<Number, Diagnostic> {
        self.expression()?.number(scope, cancel).map_err(|problem| self.error(problem))
    }

    /// Its `value` as a size or a count, from 0 to `limit`.
    pub fn as_whole(&self, value: Number, limit: u64) -> Result<u64, Diagnostic> {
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
pub fn fit(value: Number, text: &str, element: Element) -> Result<u64, Error> {
    if let Some(problem) = not_whole(value, element) {
        return Err(problem);
    }
    let is_hexadecimal = text.to_lowercase().starts_with("0x") && literal(text).is_some();
    if is_hexadecimal && element.is_float() && value.to_f64() != 0.0 {
        return Err(Error::Value(format!(
            "{text} could be a number or the bits of one; write `{element}_from_bits({text})` or {value}"
        )));
    }
    let bits = element.encode(value);
    let fits = match (value, element.decode(bits)) {
        // Hexadecimal gives the bits, whatever the sign of the type.
        (Number::Int(given), Number::Int(kept)) => {
            given == kept || (given == bits.into() && is_hexadecimal)
        }
        (given, Number::Int(kept)) => given.to_f64() as i128 == kept,
        (given, Number::Float(kept)) => kept.is_finite() || !given.to_f64().is_finite(),
    };
    match fits {
        true => Ok(bits),
        false if element.is_float() => {
            Err(Error::Value(format!("{value} is too large for {element}")))
        }
        false => Err(Error::Value(format!(
            "{value} does not fit in {element}; `{element}({value})` would wrap"
        ))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dimensions_are_read_as_people_write_them() {
        let texts = |text| {
            Formula::typed_list(text, "grid").into_iter().map(|it| it.text).collect::<Vec<_>>()
        };
        for text in ["4,2", "[4, 2]", " (4, 2)", "4x2", "4 × 2"] {
            assert_eq!(texts(text), ["4", "2"], "{text}");
        }
        for one in ["0x10", "ceil_div(n, 256)", "(n + 1) / (m + 1)"] {
            assert_eq!(texts(one), [one]);
        }
        assert!(Formula::typed_list("16,384", "grid")[0].expression().is_err());
    }

    #[test]
    fn hexadecimal_is_not_taken_for_a_floats_value() {
        let two = Number::Int(0x4000_0000);
        assert!(
            fit(two, "0x40000000", Element::F32).unwrap_err().to_string().contains("f32_from_bits")
        );
        assert_eq!(fit(two, "0x40000000", Element::I32), Ok(0x4000_0000));
    }
}

//! The text of an expression, read into a tree.

use super::error::Error;
use super::functions;
use crate::Number;

const MAX_TOKENS: usize = 2000;
const MAX_NESTING: u32 = 64;
pub const REDUCTIONS: [&str; 3] = ["sum", "maximum", "minimum"];

/// Operators and special forms are calls too: `a + b` calls `+`, and `c ? a : b` calls `if`.
#[derive(Clone, Debug, PartialEq)]
pub enum Tree {
    Number(Number),
    Name(String),
    Call(String, Vec<Tree>),
    Index(String, Vec<Tree>),
}

/// Loosest first. As in Rust and Python, and unlike C, `i & 1 == 0` tests the low bit.
const BINARY: [&[&str]; 9] = [
    &["||", "or"],
    &["&&", "and"],
    &["==", "!=", "<=", ">=", "<", ">"],
    &["|"],
    &["^"],
    &["&"],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "//", "%"],
];

impl Tree {
    pub fn parse(text: &str) -> Result<Self, Error> {
        if let Some(number) = literal(text) {
            return Ok(Self::Number(number));
        }
        let mut parser = Parser { tokens: &tokens(text)?, nesting: 0 };
        let tree = parser.expression()?;
        match parser.tokens.first() {
            None => Ok(tree),
            Some(token) => Err(Error::Syntax(format!("expected an operator before `{token}`"))),
        }
    }

    pub fn call(name: &str, arguments: impl Into<Vec<Tree>>) -> Self {
        Self::Call(name.into(), arguments.into())
    }

    /// Every name in it that could stand for a value, bound or free.
    pub fn names(&self) -> Vec<&str> {
        match self {
            Self::Number(_) => Vec::new(),
            Self::Name(name) => vec![name],
            Self::Call(_, parts) => parts.iter().flat_map(Self::names).collect(),
            Self::Index(name, parts) => {
                parts.iter().flat_map(Self::names).chain([name.as_str()]).collect()
            }
        }
    }

    /// The same, but each call of `name` whose value is carried to the result starts from a float.
    /// Those in indices, conditions and integer operations stay as they are.
    pub fn with_float(&self, name: &str) -> Self {
        let Self::Call(op, parts) = self else { return self.clone() };
        let (kept, carriers) = split_carriers(op, parts);
        let carriers = carriers.iter().map(|part| part.with_float(name));
        let mut parts: Vec<_> = kept.iter().cloned().chain(carriers).collect();
        if let Some(first) = parts.first_mut().filter(|_| op == name) {
            *first = Self::call("float", [first.clone()]);
        }
        Self::call(op, parts)
    }

    /// Each division whose value is carried to the result.
    pub fn quotients(&self) -> Vec<&Self> {
        let Self::Call(op, parts) = self else { return Vec::new() };
        let inner = split_carriers(op, parts).1.iter().flat_map(Self::quotients);
        inner.chain((op == "/").then_some(self)).collect()
    }

    /// Whether it calls one of these anywhere.
    pub fn calls(&self, functions: &[&str]) -> bool {
        match self {
            Self::Call(name, _) if functions.contains(&name.as_str()) => true,
            Self::Call(_, parts) | Self::Index(_, parts) => {
                parts.iter().any(|part| part.calls(functions))
            }
            _ => false,
        }
    }

    pub fn has_loop(&self) -> bool {
        self.calls(&REDUCTIONS)
    }

    /// In how many ways a condition can make an element of `buffer` the result.
    pub fn arms_that_are(&self, buffer: &str, is_in_arm: bool) -> usize {
        match self {
            Self::Index(name, _) => usize::from(is_in_arm && name == buffer),
            Self::Call(op, parts) if op == "if" || op == "let" => {
                let results = split_carriers(op, parts).1.iter();
                results.map(|part| part.arms_that_are(buffer, is_in_arm || op == "if")).sum()
            }
            _ => 0,
        }
    }

    /// In how many places it reads a buffer.
    pub fn reads(&self) -> usize {
        match self {
            Self::Index(_, parts) => 1 + parts.iter().map(Self::reads).sum::<usize>(),
            Self::Call(_, parts) => parts.iter().map(Self::reads).sum(),
            _ => 0,
        }
    }

    /// Whether it has the form `a * variable + b`, with neither `a` nor `b` depending on it.
    pub fn is_linear_in(&self, variable: &str) -> bool {
        let fixed = |tree: &Tree| !tree.names().contains(&variable);
        let linear = |tree: &Tree| tree.is_linear_in(variable);
        match self {
            Self::Call(op, parts) if op == "+" || op == "-" => parts.iter().all(linear),
            Self::Call(op, parts) if op == "*" => {
                parts.iter().any(fixed) && parts.iter().all(linear)
            }
            Self::Name(_) => true,
            _ => fixed(self),
        }
    }
}

/// The operands of a call that only steer it, and those whose value is carried to its result.
fn split_carriers<'a>(op: &str, parts: &'a [Tree]) -> (&'a [Tree], &'a [Tree]) {
    let first_carrier = match op {
        "+" | "-" | "*" | "/" | "**" | "abs" | "min" | "max" | "clamp" | "fma" | "pow" => 0,
        "f16" | "bf16" | "f32" | "f64" => 0,
        _ if functions::is_smooth(op) => 0,
        "if" => 1,
        "let" => 2,
        _ if REDUCTIONS.contains(&op) => parts.len().saturating_sub(1),
        _ => parts.len(),
    };
    parts.split_at(first_carrier.min(parts.len()))
}

/// A number as C, Python, YAML or an assembler writes it. A leading zero does not mean octal.
pub fn literal(text: &str) -> Option<Number> {
    let text = text.trim().to_ascii_lowercase();
    let (sign, digits) = match text.strip_prefix('-') {
        Some(rest) => (-1, rest),
        None => (1, text.strip_prefix('+').unwrap_or(&text)),
    };
    let float = |value: f64| Some(Number::Float(value.copysign(sign.into())));
    let integer = |digits: &str, radix| {
        let value = u64::from_str_radix(digits.trim_end_matches(['u', 'l']), radix).ok()?;
        Some(Number::Int(i128::from(sign) * i128::from(value)))
    };
    match digits {
        "inf" | ".inf" => return float(f64::INFINITY),
        "nan" | ".nan" => return float(f64::NAN),
        "true" | "false" => {
            return Some(Number::Int(i128::from(sign) * i128::from(digits == "true")));
        }
        _ if !digits.starts_with(|c: char| c.is_ascii_digit() || c == '.') => return None,
        _ => {}
    }
    let digits = digits.replace('_', "");
    match digits.split_at_checked(2) {
        Some(("0x", rest)) => integer(rest, 16),
        Some(("0o", rest)) => integer(rest, 8),
        Some(("0b", rest)) => integer(rest, 2),
        _ => integer(&digits, 10)
            .or_else(|| float(digits.strip_suffix('f').unwrap_or(&digits).parse().ok()?)),
    }
}

fn tokens(text: &str) -> Result<Vec<&str>, Error> {
    let mut tokens = Vec::new();
    let mut rest = text.trim();
    while let Some(first) = rest.chars().next() {
        let pairs = ["||", "&&", "==", "!=", "<=", ">=", "<<", ">>", "**", "//"];
        let length = match first {
            '0'..='9' | '.' => number_length(rest),
            _ if is_name(rest) => {
                rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len())
            }
            _ if pairs.iter().any(|pair| rest.starts_with(pair)) => 2,
            _ => first.len_utf8(),
        };
        tokens.push(&rest[..length]);
        rest = rest[length..].trim_start();
        if tokens.len() > MAX_TOKENS {
            return Err(Error::Syntax(format!(
                "an expression may have at most {MAX_TOKENS} parts"
            )));
        }
    }
    Ok(tokens)
}

fn is_name(token: &str) -> bool {
    token.starts_with(|c: char| c.is_alphabetic() || c == '_')
}

fn number_length(text: &str) -> usize {
    let hex = text.starts_with("0x") || text.starts_with("0X");
    let continues = |(at, byte): (usize, u8)| match byte {
        b'+' | b'-' => !hex && text[..at].ends_with(['e', 'E']),
        _ => byte.is_ascii_alphanumeric() || byte == b'.' || byte == b'_',
    };
    text.bytes().enumerate().take_while(|&pair| continues(pair)).count()
}

struct Parser<'a> {
    tokens: &'a [&'a str],
    nesting: u32,
}

impl<'a> Parser<'a> {
    fn take_any(&mut self, wanted: &[&str]) -> Option<&'a str> {
        let token = *self.tokens.first().filter(|token| wanted.contains(token))?;
        self.tokens = &self.tokens[1..];
        Some(token)
    }

    fn take(&mut self, wanted: &str) -> bool {
        self.take_any(&[wanted]).is_some()
    }

    fn require(&mut self, wanted: &str) -> Result<(), Error> {
        if self.take(wanted) { Ok(()) } else { Err(self.expected(&format!("`{wanted}`"))) }
    }

    fn expected(&self, what: &str) -> Error {
        Error::Syntax(match self.tokens.first() {
            Some(token) => format!("expected {what} before `{token}`"),
            None => format!("expected {what} at the end"),
        })
    }

    fn nested(&mut self, part: fn(&mut Self) -> Result<Tree, Error>) -> Result<Tree, Error> {
        self.nesting += 1;
        if self.nesting > MAX_NESTING {
            return Err(Error::Syntax(format!(
                "an expression may nest at most {MAX_NESTING} deep"
            )));
        }
        let tree = part(self);
        self.nesting -= 1;
        tree
    }

    fn expression(&mut self) -> Result<Tree, Error> {
        self.nested(|parser| {
            if parser.take("let") {
                let name = parser.primary()?;
                parser.require("=")?;
                let value = parser.expression()?;
                parser.require(";")?;
                return Ok(Tree::call("let", [name, value, parser.expression()?]));
            }
            let condition = parser.binary(0)?;
            if !parser.take("?") {
                return Ok(condition);
            }
            let yes = parser.expression()?;
            parser.require(":")?;
            Ok(Tree::call("if", [condition, yes, parser.expression()?]))
        })
    }

    /// Operators that bind at least as tightly as row `loosest` of the table.
    fn binary(&mut self, loosest: usize) -> Result<Tree, Error> {
        let mut tree = self.unary()?;
        while let Some((level, op)) =
            (loosest..BINARY.len()).find_map(|level| Some((level, self.take_any(BINARY[level])?)))
        {
            tree = Tree::call(op, [tree, self.binary(level + 1)?]);
            if BINARY[level].contains(&"==") && self.take_any(BINARY[level]).is_some() {
                return Err(Error::Syntax("comparisons do not chain; join them with `&&`".into()));
            }
        }
        Ok(tree)
    }

    fn unary(&mut self) -> Result<Tree, Error> {
        if let Some(op) = self.take_any(&["-", "+", "!", "~"]) {
            return Ok(Tree::call(op, [self.nested(Self::unary)?]));
        }
        let base = self.primary()?;
        Ok(if self.take("**") {
            Tree::call("pow", [base, self.nested(Self::unary)?])
        } else {
            base
        })
    }

    fn primary(&mut self) -> Result<Tree, Error> {
        if self.take("(") {
            let inner = self.expression()?;
            return self.require(")").map(|()| inner);
        }
        if self.take("if") {
            return self.nested(Self::if_else);
        }
        let starts_value = |c: char| c.is_alphanumeric() || c == '_' || c == '.';
        let Some((&token, rest)) = self.tokens.split_first() else {
            return Err(self.expected("a value"));
        };
        if !token.starts_with(starts_value) {
            return Err(self.expected("a value"));
        }
        self.tokens = rest;
        match literal(token) {
            Some(number) => Ok(Tree::Number(number)),
            None if !is_name(token) => Err(Error::Syntax(format!("`{token}` is not a number"))),
            None if self.take("(") => Ok(Tree::call(token, self.list(")")?)),
            None => {
                let mut indices = Vec::new();
                while self.take("[") {
                    indices.extend(self.list("]")?);
                }
                let name = token.into();
                Ok(if indices.is_empty() { Tree::Name(name) } else { Tree::Index(name, indices) })
            }
        }
    }

    /// What follows `if` in `if c { a } else { b }`.
    fn if_else(&mut self) -> Result<Tree, Error> {
        let condition = self.expression()?;
        let yes = self.block()?;
        self.require("else")?;
        let no = if self.take("if") { self.nested(Self::if_else)? } else { self.block()? };
        Ok(Tree::call("if", [condition, yes, no]))
    }

    fn block(&mut self) -> Result<Tree, Error> {
        self.require("{")?;
        let inner = self.expression()?;
        self.require("}").map(|()| inner)
    }

    fn list(&mut self, close: &str) -> Result<Vec<Tree>, Error> {
        let mut items = Vec::new();
        while !self.take(close) {
            if !items.is_empty() && !self.take(",") {
                return Err(self.expected(&format!("`{close}`")));
            }
            items.push(self.expression()?);
        }
        Ok(items)
    }
}

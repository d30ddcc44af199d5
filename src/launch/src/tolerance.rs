//! How far a value is from the one expected, and how far it may be.

use std::fmt;

use serde::Serialize;

use super::expression::literal;
use super::{Element, Number, keys};
use base::yaml::Node;
use diagnostic::Diagnostic;

/// How far an element may be from its expected value. The default asks for the same value, with
/// any NaN equal to any other and the two zeros equal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Tolerance {
    pub abs: f64,
    /// A fraction of the expected value, added to `abs`.
    pub rel: f64,
    /// Steps between neighbouring values. Being this near is enough by itself.
    pub ulp: u64,
    /// Whether only the same bits will do.
    pub bits: bool,
    /// The share of the elements that may miss those bounds.
    #[serde(skip_serializing_if = "is_zero")]
    pub outliers: f64,
    /// The most that one of them may be off by.
    #[serde(skip_serializing_if = "is_zero")]
    pub cap: f64,
}

fn is_zero(value: &f64) -> bool {
    *value == 0.0
}

/// An error in each of the measures that a [`Tolerance`] has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Deviation {
    pub abs: f64,
    /// Elements that are expected to be zero have no relative error.
    pub rel: f64,
    pub ulp: u64,
}

impl Tolerance {
    pub(super) fn read(node: &Node, _: &str) -> Result<Self, Diagnostic> {
        if node.scalar() == Some("bits") {
            return Ok(Self { bits: true, ..Self::default() });
        } else if let Some(number) = node.scalar() {
            let kinds = if number.parse::<u64>().is_ok() { ["ulp", "abs"] } else { ["rel", "abs"] };
            let help =
                format!("write `{{{}: {number}}}` or `{{{}: {number}}}`", kinds[0], kinds[1]);
            return Err(node.error("`tolerance` must say which kind it is").with_help(help));
        }
        let fields = keys::TOLERANCE.of(node)?;
        let bound = |node: &Node, key: &str| {
            let text = node.text(key)?;
            let percentage = text.strip_suffix('%').filter(|_| matches!(key, "outliers" | "rel"));
            let scale = if percentage.is_some() { 100.0 } else { 1.0 };
            let value = literal(percentage.unwrap_or(text).trim()).map(|it| it.to_f64() / scale);
            let value = value.filter(|value| *value >= 0.0);
            value.ok_or_else(|| node.error(format!("`{key}` must be a number, 0 or more")))
        };
        let number = |key| fields.optional(key, bound).map(Option::unwrap_or_default);
        let tolerance = Self {
            abs: number("abs")?,
            rel: number("rel")?,
            ulp: number("ulp")? as u64,
            bits: false,
            outliers: number("outliers")?,
            cap: number("cap")?,
        };
        if tolerance.outliers >= 0.5 {
            let message = "`outliers` is a share below one half, such as 0.01 or 1%";
            return Err(fields.require("outliers")?.error(message));
        }
        if fields.get("outliers").is_some() != fields.get("cap").is_some() {
            let help =
                "`outliers` is the share that may miss, and `cap` the most that any may be off by";
            return Err(node.error("`outliers` and `cap` go together").with_help(help));
        }
        Ok(tolerance)
    }

    /// Whether `actual` will do for `expected`.
    pub(super) fn accepts(&self, element: Element, actual: u64, expected: u64) -> bool {
        if actual == expected || self.bits {
            return actual == expected;
        }
        let [got, want] = [actual, expected].map(|bits| element.decode(bits).to_f64());
        if !got.is_finite() || !want.is_finite() {
            return got.is_nan() && want.is_nan();
        }
        distance(element, actual, expected) <= self.abs + self.rel * want.abs()
            || ulps(element, actual, expected) <= self.ulp
    }

    /// Whether a value that it does not accept is near enough to be one of the outliers.
    pub(super) fn is_outlier(&self, element: Element, actual: u64, expected: u64) -> bool {
        let gap = distance(element, actual, expected);
        self.outliers > 0.0 && gap.is_finite() && gap <= self.cap
    }

    /// How many of this many elements may be outliers.
    pub(super) fn most_outliers(&self, elements: usize) -> usize {
        // A share such as 0.29 is held as slightly less than itself.
        (self.outliers * elements as f64 * (1.0 + f64::EPSILON)) as usize
    }

    /// A value that will do for both `low` and `high`, and so for all that lies between them.
    pub(super) fn common_value(&self, element: Element, low: u64, high: u64) -> Option<u64> {
        let [least, most] = [low, high].map(|bits| element.decode(bits).to_f64());
        let slack = |value: f64| self.abs + self.rel * value.abs();
        // The middle of the overlap of the two ranges that `abs` and `rel` allow.
        let by_value = (least + slack(least)).midpoint(most - slack(most));
        // Values of one sign are in the order of their bits.
        let by_steps = low.midpoint(high);
        let candidates = [0, low, element.encode(Number::Float(by_value)), by_steps];
        let serves_both =
            |&value: &u64| self.accepts(element, value, low) && self.accepts(element, value, high);
        candidates.into_iter().find(serves_both)
    }

    /// The measures of `error` that this tolerance bounds, such as "rel 1.2e-7".
    pub(super) fn measure(&self, error: Deviation) -> String {
        let measures = [
            (self.abs > 0.0 || self.cap > 0.0).then(|| format!("abs {:.1e}", error.abs)),
            (self.rel > 0.0).then(|| format!("rel {:.1e}", error.rel)),
            (self.ulp > 0).then(|| format!("{} ulp", error.ulp)),
        ];
        match error.abs {
            0.0 => "0".into(),
            _ => measures.into_iter().flatten().collect::<Vec<_>>().join(" and "),
        }
    }
}

impl fmt::Display for Tolerance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let abs = (self.abs > 0.0).then(|| format!("abs {:e}", self.abs));
        let rel = (self.rel > 0.0).then(|| format!("rel {:e}", self.rel));
        let sum = abs.into_iter().chain(rel).collect::<Vec<_>>().join(" + ");
        match (sum.as_str(), self.ulp) {
            _ if self.bits => f.write_str("bits"),
            ("", 0) => f.write_str("0"),
            ("", ulp) => write!(f, "{ulp} ulp"),
            (sum, 0) => f.write_str(sum),
            (sum, ulp) => write!(f, "{sum} or {ulp} ulp"),
        }?;
        if self.outliers > 0.0 {
            write!(f, ", or up to {:e} for {}%", self.cap, (1e8 * self.outliers).round() / 1e6)?;
        }
        Ok(())
    }
}

impl Deviation {
    /// How far `actual` is from `expected`.
    pub(super) fn between(element: Element, actual: u64, expected: u64) -> Self {
        let [got, want] = [actual, expected].map(|bits| element.decode(bits).to_f64());
        if actual == expected || got.is_nan() && want.is_nan() {
            return Self::default();
        }
        let abs = distance(element, actual, expected);
        let rel = if want == 0.0 { 0.0 } else { (abs / want.abs()).min(f64::INFINITY) };
        Self { abs, rel, ulp: ulps(element, actual, expected) }
    }

    /// The larger of the two in each measure.
    pub(super) fn max(self, other: Self) -> Self {
        Self {
            abs: self.abs.max(other.abs),
            rel: self.rel.max(other.rel),
            ulp: self.ulp.max(other.ulp),
        }
    }
}

/// The absolute difference, which is infinite if only one is a number.
pub fn distance(element: Element, a: u64, b: u64) -> f64 {
    match (element.decode(a), element.decode(b)) {
        (Number::Int(a), Number::Int(b)) => a.abs_diff(b) as f64,
        // `min` turns a NaN into its other operand.
        (a, b) => (a.to_f64() - b.to_f64()).abs().min(f64::INFINITY),
    }
}

/// How many steps between neighbouring values lead from one to the other.
fn ulps(element: Element, a: u64, b: u64) -> u64 {
    let rank = |bits: u64| match element.decode(bits) {
        Number::Int(value) => value,
        _ if element == Element::E8m0 => bits.into(),
        // Floats are sign and magnitude.
        Number::Float(value) => i128::from(bits & element.mask() >> 1) * value.signum() as i128,
    };
    rank(a).abs_diff(rank(b)).try_into().unwrap_or(u64::MAX)
}

//! What a sweep varies, and the combinations that this makes.

use std::fmt;
use std::str::FromStr;

use crate::Request;
use isa::{Target, TargetError};

const MAX_POINTS: usize = 10_000;

/// The values of each symbol, and the targets. With none of either, it has one point.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plan {
    pub axes: Vec<Axis>,
    pub targets: Vec<Target>,
}

/// One symbol, written `NAME=V1,V2,...`.
#[derive(Clone, Debug, PartialEq)]
pub struct Axis {
    pub name: String,
    pub values: Vec<String>,
}

/// One combination.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Point {
    /// Its place in the plan's order.
    pub index: usize,
    /// In the order of the plan's axes.
    pub define: Vec<(String, String)>,
    pub target: Option<Target>,
}

/// Why a plan was refused.
#[derive(Debug, thiserror::Error)]
pub enum PlanError {
    #[error("a sweep has at most {MAX_POINTS} combinations")]
    TooLarge,
    #[error("write `{0}` as NAME=V1,V2,V3, with every value listed")]
    Axis(String),
    #[error(transparent)]
    Target(#[from] TargetError),
}

impl Plan {
    /// A symbol that is given twice takes the values of both.
    pub fn new(axes: &[Axis], targets: &[Target]) -> Result<Self, PlanError> {
        let mut plan = Self::default();
        for Axis { name, values } in axes {
            if !plan.axes.iter().any(|axis| axis.name == *name) {
                plan.axes.push(Axis { name: name.clone(), values: Vec::new() });
            }
            let same = plan.axes.iter_mut().filter(|axis| axis.name == *name);
            same.for_each(|axis| add_new(&mut axis.values, values));
        }
        add_new(&mut plan.targets, targets);
        match plan.count() {
            ..=MAX_POINTS => Ok(plan),
            _ => Err(PlanError::TooLarge),
        }
    }

    /// How many points it has.
    pub fn count(&self) -> usize {
        let sizes = self.axes.iter().map(|axis| axis.values.len());
        sizes.fold(self.targets.len().max(1), usize::saturating_mul)
    }

    /// The first symbol changes slowest, and the target fastest.
    pub fn point(&self, index: usize) -> Point {
        // The index is read as a number with one digit for each axis.
        let mut rest = index;
        let mut next = |size: usize| {
            let at = rest % size.max(1);
            rest /= size.max(1);
            at
        };
        let target = self.targets.get(next(self.targets.len())).copied();
        let value = |axis: &Axis| (axis.name.clone(), axis.values[next(axis.values.len())].clone());
        let mut define: Vec<_> = self.axes.iter().rev().map(value).collect();
        define.reverse();
        Point { index, define, target }
    }
}

fn add_new<T: Clone + PartialEq>(known: &mut Vec<T>, more: &[T]) {
    for item in more.iter().take(MAX_POINTS + 1) {
        if !known.contains(item) {
            known.push(item.clone());
        }
    }
}

/// Reads a whole plan from one line, such as `TILE=8,16 UNROLL=1,2 gfx90a,gfx942`.
impl FromStr for Plan {
    type Err = PlanError;

    fn from_str(text: &str) -> Result<Self, PlanError> {
        // Blanks round a comma or an equals sign must not split a word.
        let tightened =
            |text: &str, mark: &str| text.split(mark).map(str::trim).collect::<Vec<_>>().join(mark);
        let mut axes = Vec::new();
        let mut targets = Vec::new();
        for word in tightened(&tightened(text, ","), "=").split_whitespace() {
            if word.contains('=') || !word.to_lowercase().starts_with("gfx") {
                axes.push(word.parse()?);
                continue;
            }
            for name in word.split_terminator(',') {
                targets.push(name.parse()?);
            }
        }
        Self::new(&axes, &targets)
    }
}

impl FromStr for Axis {
    type Err = PlanError;

    fn from_str(text: &str) -> Result<Self, PlanError> {
        let (name, list) = text.split_once('=').unwrap_or_default();
        let values = list.split(',').map(str::trim).filter(|value| !value.is_empty());
        let axis = Self { name: name.trim().into(), values: values.map(String::from).collect() };
        if axis.name.is_empty() || axis.values.is_empty() || list.contains("..") {
            return Err(PlanError::Axis(text.into()));
        }
        Ok(axis)
    }
}

impl Point {
    /// Makes `request` build this combination.
    pub fn apply(&self, request: &mut Request) {
        let job = &mut request.job;
        job.defines.retain(|(name, _)| !self.define.iter().any(|(swept, _)| swept == name));
        job.defines.extend(self.define.iter().cloned());
        job.target = self.target.or(job.target);
    }
}

impl fmt::Display for Point {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let define = self.define.iter().map(|(name, value)| format!("{name}={value}"));
        let words: Vec<String> = define.chain(self.target.map(|it| it.to_string())).collect();
        f.pad(&words.join(" "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn points(text: &str) -> Result<Vec<String>, PlanError> {
        let plan: Plan = text.parse()?;
        Ok((0..plan.count()).map(|index| plan.point(index).to_string()).collect())
    }

    #[test]
    fn every_combination_comes_once() {
        assert_eq!(points("").unwrap(), [""]);
        assert_eq!(
            points("A = 1, 2  B=x gfx90a,gfx942 A=2").unwrap(),
            ["A=1 B=x gfx90a", "A=1 B=x gfx942", "A=2 B=x gfx90a", "A=2 B=x gfx942"]
        );
    }

    #[test]
    fn mistakes_are_refused() {
        let huge: String = ('A'..='Z').map(|name| format!("{name}=1,2,3,4,5,6,7,8 ")).collect();
        for (text, why) in [
            ("TILE", "NAME=V1"),
            ("TILE=", "NAME=V1"),
            ("TILE=1..8", "every value listed"),
            ("gfx9999", "gfx9999"),
            (&huge, "at most 10000"),
        ] {
            assert!(points(text).unwrap_err().to_string().contains(why), "{text}");
        }
    }
}

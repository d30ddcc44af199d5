//! How one row's figures compare with a baseline's.

use super::{Column, Row};
use launch::Verdict;

/// One way in which a row differs from the baseline.
#[derive(Clone, Debug)]
pub struct Change {
    pub trend: Trend,
    pub text: String,
}

/// What to make of a [`Change`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trend {
    Better,
    Worse,
    /// No change, or none that can be told from noise.
    Level,
    /// A change that is neither good nor bad by itself.
    Neutral,
    /// A reason to distrust the comparison.
    Caveat,
}

impl Trend {
    fn of_cost(now: f64, then: f64) -> Self {
        if now < then { Self::Better } else { Self::Worse }
    }
}

impl Row {
    /// The change in cost as a percentage of the baseline's, and what it is a change in.
    pub fn change_in_cost(&self, baseline: &Self) -> Option<(Change, &'static str)> {
        let ours = &self.launch;
        let theirs = &baseline.launch;
        let model = |row: &Self| row.launch.estimate.as_ref().map(|it| it.gpu);
        let is_comparable = ours.is_on_gpu() == theirs.is_on_gpu()
            && (ours.is_on_gpu() || model(self) == model(baseline));
        let (now, then) = self.cost().zip(baseline.cost()).filter(|_| is_comparable)?;
        let (is_real, meaning) = match ours.timing.zip(theirs.timing) {
            Some((ours, theirs)) if ours.differs_from(&theirs) => (true, "time, beyond the noise"),
            Some(_) => (false, "time, within the noise"),
            None if ours.is_on_gpu() => (false, "time, from a single run: the noise is not known"),
            None => (self.estimate_differs_from(baseline), "estimated time"),
        };
        let trend = if is_real { Trend::of_cost(now, then) } else { Trend::Level };
        let text = format!("{:+.1}%", 100.0 * (now - then) / then);
        (then > 0.0).then_some((Change { trend, text }, meaning))
    }

    /// Everything that there is to say of it against the baseline.
    pub fn changes(&self, baseline: &Self) -> Vec<Change> {
        let mut changes = Vec::new();
        let mut add = |trend, text| changes.push(Change { trend, text });
        if let Some((Change { trend, text }, meaning)) = self.change_in_cost(baseline) {
            add(trend, format!("{text} {meaning}"));
        }
        if let Some((now, then)) = self.resources.as_ref().zip(baseline.resources.as_ref()) {
            let figures = [
                ("VGPRs", then.plain_vgprs, now.plain_vgprs),
                ("AGPRs", then.agprs, now.agprs),
                ("SGPRs", then.sgprs, now.sgprs),
                ("occupancy", then.occupancy, now.occupancy),
            ];
            for (what, then, now) in figures.into_iter().filter(|(_, then, now)| then != now) {
                add(Trend::Neutral, format!("{what} {then}→{now}"));
            }
        }
        for column in [Column::BankConflicts, Column::CacheLines] {
            let figures = column.number(baseline).zip(column.number(self));
            if let Some((then, now)) = figures.filter(|(then, now)| then != now) {
                add(Trend::of_cost(now, then), format!("{} {then}→{now}", column.names()[1]));
            }
        }
        if let Some((now, then)) =
            self.launch.prepared.as_ref().zip(baseline.launch.prepared.as_ref())
            && now.values.iter().map(|it| &it.text).ne(then.values.iter().map(|it| &it.text))
        {
            add(Trend::Caveat, "with other arguments".into());
        }
        if self.launch.verdict == Verdict::Unchecked {
            add(Trend::Caveat, "outputs not compared".into());
        }
        changes
    }
}

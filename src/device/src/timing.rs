//! What repeated runs say about a kernel's time.
//!
//! Times on a GPU have a long tail, so everything here rests on quartiles and not on the mean.

use std::fmt;

use serde::Serialize;

/// Differences smaller than this fraction are within what clocks do from one minute to the next.
const NOISE_FLOOR: f64 = 0.01;
/// How far the first and last thirds of the runs may differ in a steady measurement.
const DRIFT_LIMIT: f64 = 0.02;

/// A summary of repeated runs. Times are in seconds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Timing {
    pub median: f64,
    /// Half the distance between the quartiles.
    pub spread: f64,
    pub min: f64,
    pub max: f64,
    pub runs: usize,
    /// Runs more than three times the quartiles' distance, and a tenth, above the upper one.
    pub outliers: usize,
    /// Whether the times had stopped drifting.
    pub steady: bool,
}

/// A time with the unit that suits it.
pub struct Seconds(pub f64);

/// Work a second, shown in giga or tera.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rate {
    pub per_second: f64,
    unit: &'static str,
}

impl Timing {
    /// Summarises times in the order they were taken, if there are any.
    pub fn of(seconds: &[f64]) -> Option<Self> {
        let [min, lower, median, upper, max] = quartiles(seconds)?;
        let fence = upper + (3.0 * (upper - lower)).max(upper / 10.0);
        let third = seconds.len().div_ceil(3);
        let [_, _, early, ..] = quartiles(&seconds[..third])?;
        // The noise is taken from the end alone, because a drift widens the spread of the whole.
        let [_, late_lower, late, late_upper, _] = quartiles(&seconds[seconds.len() - third..])?;
        Some(Self {
            median,
            spread: (upper - lower) / 2.0,
            min,
            max,
            runs: seconds.len(),
            outliers: seconds.iter().filter(|&&time| time > fence).count(),
            steady: (early - late).abs() <= (DRIFT_LIMIT * late).max(late_upper - late_lower),
        })
    }

    /// The rate at which each run does `amount` of something, if it does any.
    pub fn rate(&self, amount: u64, unit: &'static str) -> Option<Rate> {
        let is_known = amount > 0 && self.median > 0.0;
        is_known.then(|| Rate { per_second: amount as f64 / self.median, unit })
    }

    /// The median with its unit, and with `~` if the times were still drifting.
    pub fn median_text(&self) -> String {
        format!("{}{}", if self.steady { "" } else { "~" }, Seconds(self.median))
    }

    /// The spread as a share of the median.
    pub fn spread_text(&self) -> String {
        format!("±{:.1}%", if self.median > 0.0 { 100.0 * self.spread / self.median } else { 0.0 })
    }

    /// Whether two medians are further apart than the two spreads together, and than 1%.
    pub fn differs_from(&self, other: &Self) -> bool {
        let noise = (self.spread + other.spread).max(NOISE_FLOOR * other.median);
        (self.median - other.median).abs() > noise
    }
}

/// The least value, the three quartiles and the greatest.
fn quartiles(values: &[f64]) -> Option<[f64; 5]> {
    let last = values.len().checked_sub(1)?;
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    Some([0.0, 0.25, 0.5, 0.75, 1.0].map(|fraction| {
        let at = fraction * last as f64;
        let below = sorted[at.floor() as usize];
        let above = sorted[at.ceil() as usize];
        below + (above - below) * at.fract()
    }))
}

impl fmt::Display for Timing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{} {}", self.median_text(), self.spread_text()))
    }
}

impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { per_second, unit } = self;
        f.pad(&match per_second / 1e9 {
            giga @ 1e3.. => format!("{:.2} T{unit}/s", giga / 1e3),
            giga @ 10.0.. => format!("{giga:.1} G{unit}/s"),
            giga => format!("{giga:.3} G{unit}/s"),
        })
    }
}

impl fmt::Display for Seconds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&match self.0 {
            1.0.. => format!("{:.2} s", self.0),
            1e-3.. => format!("{:.2} ms", self.0 * 1e3),
            _ => format!("{:.2} µs", self.0 * 1e6),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn around(centre: f64, swing: f64) -> Vec<f64> {
        (0..99).map(|run| centre + swing * f64::from(run % 3 - 1)).collect()
    }

    #[test]
    fn an_outlier_moves_neither_median_nor_spread() {
        let mut times = around(100.0, 2.0);
        times[50] = 90_000.0;
        let Timing { median, spread, outliers, steady, .. } = Timing::of(&times).unwrap();
        assert_eq!((median, spread, outliers, steady), (100.0, 2.0, 1, true));
    }

    #[test]
    fn a_slow_ramp_is_not_steady() {
        let times: Vec<f64> = (0..100).map(|run| 110.0 - f64::from(run) / 10.0).collect();
        assert!(!Timing::of(&times).unwrap().steady);
    }

    #[test]
    fn only_a_change_beyond_both_spreads_counts() {
        let timing = |centre, swing| Timing::of(&around(centre, swing)).unwrap();
        assert!(!timing(103.0, 2.0).differs_from(&timing(100.0, 2.0)));
        assert!(timing(105.0, 2.0).differs_from(&timing(100.0, 2.0)));
        assert!(!timing(100.5, 0.0).differs_from(&timing(100.0, 0.0)));
    }
}

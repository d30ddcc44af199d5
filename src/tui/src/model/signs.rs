//! Verdicts as a glyph and a word, so that colour is never the only sign.

use ratatui::text::Span;

use crate::kit::theme::Theme;
use launch::Verdict;
use pipeline::sweep::{Change, Row, Trend};

/// A launch's verdict.
pub fn verdict(verdict: Verdict, theme: &Theme) -> Span<'static> {
    let (glyph, scope) = match verdict {
        Verdict::Pass => ("✓", "verdict.pass"),
        _ if verdict.is_failure() => ("✗", "verdict.fail"),
        Verdict::Partial => ("◐", "verdict"),
        _ => ("○", "verdict"),
    };
    theme.span(scope, format!("{glyph} {}", verdict.name()))
}

/// A row's verdict, or its error.
pub fn row_verdict(row: &Row, theme: &Theme) -> Span<'static> {
    match row.problem {
        Some(_) => theme.span("verdict.fail", format!("✗ {}", row.outcome())),
        None => verdict(row.launch.verdict, theme),
    }
}

/// A change in the colour of its trend.
pub fn change(Change { trend, text }: Change, theme: &Theme) -> Span<'static> {
    let scope = match trend {
        Trend::Better => "verdict.pass",
        Trend::Worse => "verdict.fail",
        Trend::Level => "ui.muted",
        Trend::Neutral => "ui.text",
        Trend::Caveat => "diagnostic.warning",
    };
    theme.span(scope, text)
}

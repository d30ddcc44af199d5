//! What the stepper's parts draw alike.

use ratatui::text::{Line, Span};

use crate::kit::canvas::Canvas;
use crate::kit::theme::Theme;
use emulator::Context;
use inspect::effect::{Effect, Reading};

/// Such as `v1=4 s[2:3]=&x[0] → v2=0.5, reads x[1]`.
pub fn effect_line(effect: &Effect, context: &Context, theme: &Theme) -> Line<'static> {
    let list = |readings: &[Reading]| {
        readings.iter().map(|reading| reading.show(context)).collect::<Vec<_>>().join("  ")
    };
    let touches =
        effect.touches.iter().map(|it| format!("{} {}", it.kind.verb(), it.place(context)));
    let uses_lanes = effect.reads.iter().chain(&effect.writes).any(|it| it.register.is_vector());
    let parts = [
        ("ui.text", list(&effect.reads)),
        ("ui.muted", if effect.writes.is_empty() { "" } else { "→" }.into()),
        ("value.changed", list(&effect.writes)),
        ("ui.accent", touches.collect::<Vec<_>>().join(", ")),
        ("ui.muted", if effect.exec == 0 && uses_lanes { "(no lane active)" } else { "" }.into()),
    ];
    let parts = parts.into_iter().filter(|(_, text)| !text.is_empty());
    parts.flat_map(|(scope, text)| [" ".into(), theme.span(scope, text)]).skip(1).collect()
}

/// A rule across the pane with a section's name in it.
pub fn draw_heading(canvas: &mut Canvas, name: &str, detail: Vec<Span<'static>>) {
    let scope = if canvas.focused { "ui.title.focus" } else { "ui.header" };
    let rule = |width| canvas.theme.span("ui.border", "─".repeat(width));
    let mut line = Line::from(vec![rule(1), canvas.theme.span(scope, format!(" {name} "))]);
    line.extend(detail.into_iter().flat_map(|span| [span, " ".into()]));
    line.push_span(rule(canvas.width().saturating_sub(line.width())));
    canvas.push(line);
}

/// An index some way on among `count`, going round at the ends.
pub fn around(index: usize, by: isize, count: usize) -> usize {
    (index.cast_signed() + by).rem_euclid(count.max(1).cast_signed()).cast_unsigned()
}

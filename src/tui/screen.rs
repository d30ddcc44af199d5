//! Draws a frame: the status bar, the panes, the popups and the hint bar.

use std::borrow::Cow;

use ratatui::buffer::Buffer;
use ratatui::layout::Position;
use ratatui::text::Line;

use super::app::App;
use super::canvas::{Canvas, wrap};
use super::layout::SLOTS;
use super::{help, start, status};
use diagnostic::printable;

const MAX_NOTICE_ROWS: usize = 3;

/// Fills `buffer`, and says where the cursor goes.
pub fn draw(app: &mut App, buffer: &mut Buffer) -> Option<Position> {
    let mut cursor = None;
    let area = buffer.area;
    let theme = app.theme.clone();
    let mut screen = Canvas { area, theme, focused: true, buffer, cursor: &mut cursor };
    screen.clear();
    let bar = screen.take_bottom(1).area;
    if app.runs.has_kernel() {
        status::draw(app, &mut screen.take_top(1));
        draw_panes(app, &mut screen);
    } else {
        start::draw_greeting(&mut screen);
    }
    if let Some(layer) = app.layers.last_mut() {
        *screen.cursor = None;
        layer.draw(&mut screen.part(screen.area));
    }
    let mut bar = screen.part(bar);
    bar.tint("ui.bar");
    bar.push(hint_bar(app, bar.width()));
    draw_notice(app, &mut screen.part(area));
    finish(app, buffer);
    cursor
}

fn draw_panes(app: &mut App, screen: &mut Canvas) {
    let wanted = SLOTS.map(|slot| app.panes.view(slot).rows_wanted(app));
    for (slot, area) in app.panes.place(screen.area, wanted) {
        let view = app.panes.view(slot);
        let mut pane = screen.part(area);
        pane.focused = slot == app.panes.focused();
        let zoom = if app.panes.zoomed { " (zoomed)" } else { "" };
        let number = slot.number().map(|number| format!("{number} ")).unwrap_or_default();
        pane.frame(&format!("{number}{}{zoom}", view.title(app)), view.detail(app));
        view.draw(app, &mut pane);
    }
}

fn hint_bar(app: &App, width: usize) -> Line<'static> {
    let hints = app.layers.last().map_or_else(|| help::hints(app, width), |layer| layer.hints());
    let pair = |(key, word)| {
        [
            app.theme.span("ui.key", format!(" {key}")),
            app.theme.span("ui.muted", format!(" {word} ")),
        ]
    };
    hints.into_iter().flat_map(pair).collect()
}

/// A notice takes the place of the hints, and more rows if it needs them.
fn draw_notice(app: &App, screen: &mut Canvas) {
    let Some((scope, text)) = &app.notice else { return };
    let rows = wrap(&app.theme.span(scope, format!(" {text}")).into(), screen.width(), 1);
    let mut bar = screen.take_bottom(rows.len().min(MAX_NOTICE_ROWS));
    bar.clear();
    bar.tint("ui.bar");
    rows.into_iter().for_each(|row| bar.push(row));
}

/// Whatever a view has drawn, the terminal gets only colours that it has and text that is safe.
fn finish(app: &App, buffer: &mut Buffer) {
    let depth = app.settings.depth();
    for cell in &mut buffer.content {
        cell.fg = depth.reduce(cell.fg);
        cell.bg = depth.reduce(cell.bg);
        if let Cow::Owned(safe) = printable(cell.symbol()) {
            cell.set_symbol(&safe);
        }
    }
}

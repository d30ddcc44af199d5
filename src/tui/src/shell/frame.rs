//! Draws a frame: the status bar, the panes, the popups and the hint bar.

use std::borrow::Cow;

use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Position, Rect};
use ratatui::text::Line;

use super::app::App;
use super::{hints, layout, status};
use crate::kit::canvas::{Canvas, wrap};
use crate::model::{Model, Need, Scene, Slot};
use diagnostic::printable;

const MAX_NOTICE_ROWS: usize = 3;

impl App {
    /// Fills `buffer`, and says where the cursor goes.
    pub fn frame(&mut self, buffer: &mut Buffer) -> Option<Position> {
        self.place_panes(buffer.area);
        let model = &mut self.model;
        for &(slot, area) in &self.placed {
            let inside = area.inner(Margin::new(1, 1));
            self.features.with_view(model, slot, |view, model| view.before_frame(model, inside));
        }
        self.features.check_commands(model);
        let cursor = self.draw(buffer);
        for &(slot, _) in &self.placed {
            self.features.with_view(&mut self.model, slot, |view, model| view.after_frame(model));
        }
        cursor
    }

    fn place_panes(&mut self, screen: Rect) {
        let model = &self.model;
        if !model.runs.has_kernel() {
            return self.placed.clear();
        }
        // The status bar and the hint bar take a row each.
        let body = Rect { y: screen.y + 1, height: screen.height.saturating_sub(2), ..screen };
        let rows_wanted = |slot, width| self.features.view(model, slot)?.rows_wanted(model, width);
        let need = |slot| match slot {
            Slot::Beside => Need::Much,
            _ => self.features.view(model, slot).map_or(Need::Usual, |view| view.need(model)),
        };
        self.placed = layout::place(&model.panes, body, need, rows_wanted);
    }

    fn draw(&self, buffer: &mut Buffer) -> Option<Position> {
        let model = &self.model;
        let mut cursor = None;
        let area = buffer.area;
        let theme = model.theme.clone();
        let mut screen = Canvas { area, theme, focused: true, buffer, cursor: &mut cursor };
        screen.clear();
        let bar = screen.take_bottom(1).area;
        if model.runs.has_kernel() {
            status::draw(model, &mut screen.take_top(1));
            self.draw_panes(&mut screen);
        } else {
            draw_greeting(&mut screen);
        }
        if let Some(popup) = model.popups.last() {
            *screen.cursor = None;
            popup.draw(&mut screen.part(screen.area));
        }
        hints::draw(model, &mut screen.part(bar));
        draw_notice(model, &mut screen.part(area));
        finish(model, buffer);
        cursor
    }

    fn draw_panes(&self, screen: &mut Canvas) {
        let model = &self.model;
        let scene = Scene { model, annotations: &self.features.annotations() };
        for &(slot, area) in &self.placed {
            let Some(view) = self.features.view(model, slot) else { continue };
            let mut pane = screen.part(area);
            pane.focused = slot == model.panes.focused();
            let zoom = if model.panes.zoomed { " (zoomed)" } else { "" };
            let number = slot.number().map(|number| format!("{number} ")).unwrap_or_default();
            pane.frame(&format!("{number}{}{zoom}", view.title(model)), view.detail(model));
            view.draw(scene, &mut pane);
        }
    }
}

/// What shows above the list before any kernel is open.
fn draw_greeting(canvas: &mut Canvas) {
    const LIST_ROWS: usize = 20;
    canvas.take_top(canvas.height().saturating_sub(LIST_ROWS) / 3);
    let lines = [
        ("ui.title.focus", "wavebench"),
        ("ui.text", "Every save assembles, checks and runs your AMD GPU kernel."),
        ("ui.muted", "With no GPU here, it runs on the built-in emulator."),
    ];
    for (scope, text) in lines {
        canvas.push(Line::from(canvas.theme.span(scope, text)).centered());
    }
    canvas.take_top(1);
    canvas.take_bottom(canvas.height().saturating_sub(LIST_ROWS));
}

/// A notice takes the place of the hints, and more rows if it needs them.
fn draw_notice(model: &Model, screen: &mut Canvas) {
    let Some((scope, text)) = &model.notice else { return };
    let rows = wrap(&model.theme.span(scope, format!(" {text}")).into(), screen.width(), 1);
    let mut bar = screen.take_bottom(rows.len().min(MAX_NOTICE_ROWS));
    bar.clear();
    bar.tint("ui.bar");
    rows.into_iter().for_each(|row| bar.push(row));
}

/// Whatever a view has drawn, the terminal gets only colours that it has and text that is safe.
fn finish(model: &Model, buffer: &mut Buffer) {
    let depth = model.settings.depth();
    for cell in &mut buffer.content {
        cell.fg = depth.reduce(cell.fg);
        cell.bg = depth.reduce(cell.bg);
        let is_plain = matches!(cell.symbol().as_bytes(), [b' '..=b'~']);
        if !is_plain && let Cow::Owned(safe) = printable(cell.symbol()) {
            cell.set_symbol(&safe);
        }
    }
}

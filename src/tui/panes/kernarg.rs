//! The kernarg pane: the arguments of the launch on show.

use crate::tui::app::App;
use crate::tui::canvas::Canvas;
use crate::tui::features::View;
use crate::tui::panes::results;
use crate::tui::table::{Column, Table};

/// The kernarg pane's view.
pub struct Kernarg;

impl View for Kernarg {
    fn name(&self) -> &'static str {
        "kernarg"
    }

    fn title(&self, _: &App) -> String {
        "Kernarg".into()
    }

    fn draw(&self, app: &mut App, canvas: &mut Canvas) {
        let Some(prepared) = results::launch(app).and_then(|launch| launch.prepared.as_ref())
        else {
            return;
        };
        let columns = [
            Column::Left("argument"),
            Column::Right("offset"),
            Column::Right("size"),
            Column::Left("value"),
        ];
        Table::default().draw(canvas, &columns, prepared.values.len(), |row| {
            let value = &prepared.values[row];
            let cells =
                [&value.name, &value.offset.to_string(), &value.size.to_string(), &value.text];
            cells.map(|text| app.theme.span("ui.text", text)).into()
        });
    }
}

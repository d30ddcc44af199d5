//! Resources: live registers in the gutter, and in a pane what is allocated, what is used, and what
//! limits occupancy.

use std::rc::Rc;

use ratatui::text::{self, Line};

use crate::kit::canvas::Canvas;
use crate::kit::table::{Column, Table};
use crate::model::{
    AtCursor, Command, Feature, Mark, Memo, Model, Pane, PaneOf, Scene, Slot, View,
};
use analysis::Demand;
use diagnostic::{Span, counted};
use pipeline::query::pressure::{LinePressure, live_after};

const PANE: Pane = Pane::new("resources", Slot::Kernel);

/// What has been worked out for the kernel on show.
#[derive(Default)]
pub struct Resources {
    /// By the kernel's name.
    lines: Memo<String, LinePressure>,
}

impl Feature for Resources {
    const TITLE: &'static str = "Resources";
    const PANES: &'static [PaneOf<Self>] = &[PaneOf::new(PANE)];
    #[rustfmt::skip]
    const COMMANDS: &'static [Command<Self>] = &[
        Command::new("resources", "R alt-r", "Show live registers by line and what limits occupancy, or hide them", |_, model| model.panes.toggle(PANE)).hint("occupancy"),
        Command::new("go-to-peak", "enter", "Go to the next line at which the most vector registers are live", Self::go_to_peak).in_pane(PANE).hint("peak"),
    ];

    fn mark(&self, model: &Model, line: &Span) -> Option<Mark> {
        let lines = self.lines(&shown(model)?);
        let note = || format!("peak: {} live", counted(lines.most, "vector register"));
        lines.peaks.contains(line).then(|| Mark::new("▴", "ui.key", note()))
    }

    fn gutter(&self, model: &Model, line: &Span) -> Option<text::Span<'static>> {
        let here = shown(model)?;
        let lines = self.lines(&here);
        let peak = here.analysis.resources.peak_live;
        let live = lines.live.get(line)?;
        let files = [
            (live.vgprs, peak.vgprs, 'v'),
            (live.agprs, peak.agprs, 'a'),
            (live.sgprs, peak.sgprs, 's'),
        ];
        let cell = |(live, peak, file): (u16, u16, char)| {
            let digits = peak.checked_ilog10()? as usize + 1;
            Some(format!("{live:>digits$}{file}{}", if live == peak { '▴' } else { ' ' }))
        };
        let scope = if lines.is_peak(live) { "ui.key" } else { "ui.muted" };
        Some(model.theme.span(scope, files.into_iter().filter_map(cell).collect::<String>()))
    }

    /// The registers that are live once the cursor's line has run.
    fn footer(&self, model: &Model, line: &Span) -> Vec<Line<'static>> {
        let Some(here) = shown(model) else { return Vec::new() };
        let is_counted = self.lines(&here).live.contains_key(line);
        let Some(index) = here.line.end_of_first_expansion().filter(|_| is_counted) else {
            return Vec::new();
        };
        let runs = live_after(&here.program, &here.analysis, index).into_iter();
        let runs: Vec<String> = runs.map(|run| run.to_string()).collect();
        let list = if runs.is_empty() { "nothing".into() } else { runs.join(" ") };
        vec![
            vec![model.theme.span("ui.muted", "still needed: "), model.theme.span("ui.text", list)]
                .into(),
        ]
    }
}

fn shown(model: &Model) -> Option<AtCursor> {
    (model.panes.is_open(PANE) && model.runs.last_build_worked()).then(|| model.at_cursor())?
}

impl View for Resources {
    fn title(&self, model: &Model) -> String {
        if model.runs.last_build_worked() { "Resources" } else { "Resources (stale)" }.into()
    }

    fn draw(&self, Scene { model, .. }: Scene, canvas: &mut Canvas) {
        let Some(here) = model.at_cursor() else {
            return canvas.remark("the resources show once a kernel builds");
        };
        let alone = &here.analysis.resources;
        let dispatch = model.launch_of(&here.kernel).map(|launch| &launch.dispatch);
        let launched = dispatch.map(|it| alone.launched(it.workgroup, it.lds_bytes));
        let resources = launched.as_ref().unwrap_or(alone);
        if resources.demand.occupancy() == alone.demand.occupancy() {
            draw_occupancy("", &resources.demand, canvas);
        } else {
            draw_occupancy("as launched: ", &resources.demand, canvas);
            draw_occupancy("the kernel alone: ", &alone.demand, canvas);
        }
        if let Some(remark) = resources.slack() {
            canvas.push_wrapped(model.theme.span("diagnostic.warning", remark));
        }
        let rows = resources.table();
        let columns = [
            Column::Left(""),
            Column::Right("allocated"),
            Column::Right("used"),
            Column::Right("peak live"),
        ];
        let mut table = canvas.take_top(rows.len() + 1);
        table.focused = false;
        Table::default().draw(&mut table, &columns, rows.len(), |row| {
            let (name, figures) = rows[row];
            let figures = figures.map(|it| it.map(|figure| figure.to_string()).unwrap_or_default());
            [name.to_owned()]
                .iter()
                .chain(&figures)
                .map(|text| model.theme.span("ui.text", text))
                .collect()
        });
        if let Some(line) =
            self.lines(&here).peaks.first().filter(|_| model.runs.last_build_worked())
        {
            canvas.remark(format!("vector registers first peak at {}", model.name_of_line(line)));
        }
    }
}

fn draw_occupancy(lead: &str, demand: &Demand, canvas: &mut Canvas) {
    let occupancy = demand.occupancy();
    let theme = canvas.theme.clone();
    let waves = occupancy.waves as usize;
    let most = occupancy.most as usize;
    canvas.push_wrapped(vec![
        theme.span("ui.header", format!("{lead}{waves} of {most} waves per SIMD ")),
        theme.span("ui.accent", "█".repeat(waves)),
        theme.span("ui.muted", "░".repeat(most.saturating_sub(waves))),
    ]);
    demand.advice().into_iter().for_each(|text| canvas.push_wrapped(theme.span("ui.text", text)));
}

impl Resources {
    fn lines(&self, here: &AtCursor) -> Rc<LinePressure> {
        self.lines.get(&here.report, here.kernel.name.clone(), || {
            LinePressure::of(&here.program, &here.analysis)
        })
    }

    fn go_to_peak(&mut self, model: &mut Model) {
        let Some(lines) = shown(model).map(|here| self.lines(&here)) else { return };
        let here = lines.peaks.iter().position(|line| Some(line) == model.cursor_span().as_ref());
        let next = here.and_then(|index| lines.peaks.get(index + 1)).or(lines.peaks.first());
        next.into_iter().for_each(|line| model.reveal(line));
    }
}

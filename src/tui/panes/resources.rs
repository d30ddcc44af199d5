//! Resources: live registers in the gutter, and in a pane what is allocated, what is used, and what
//! limits occupancy.

use std::rc::Rc;

use ratatui::text::{self, Line};
use rustc_hash::FxHashMap;

use crate::tui::app::App;
use crate::tui::canvas::Canvas;
use crate::tui::command::Command;
use crate::tui::features::{Feature, Mark, View};
use crate::tui::layout::Slot;
use crate::tui::memo::Memo;
use crate::tui::spot::{self, Spot};
use crate::tui::table::{Column, Table};
use analysis::{Demand, Live};
use diagnostic::{Span, counted};
use isa::File;

const NAME: &str = "resources";

/// Resources.
#[rustfmt::skip]
pub const FEATURE: Feature = Feature {
    title: "Resources",
    commands: &[
        Command::new("resources", "R alt-r", "Show live registers by line and what limits occupancy, or hide them", |app| app.panes.toggle(Slot::Kernarg, &ResourcesView)).hint("occupancy"),
        Command::new("go-to-peak", "enter", "Go to the next line at which the most vector registers are live", go_to_peak).in_view(NAME).hint("peak"),
    ],
    mark,
    gutter,
    footer,
    ..Feature::NONE
};

struct ResourcesView;

/// The lines of the kernel on show, by its name.
pub type State = Memo<String, Lines>;

/// The most that is live at each line of one kernel.
pub struct Lines {
    live: FxHashMap<Span, Live>,
    /// The lines at which the most vector registers are live, in order of address.
    peaks: Vec<Span>,
    most: u16,
}

fn vectors(live: &Live) -> u16 {
    live.vgprs + live.agprs
}

fn lines(app: &App, spot: &Spot) -> Rc<Lines> {
    app.resources.get(&spot.report, spot.kernel.name.clone(), || {
        let each = spot.analysis.pressure.each();
        let most = each.iter().map(|(_, live)| vectors(live)).max().unwrap_or(0);
        let mut lines = Lines { live: FxHashMap::default(), peaks: Vec::new(), most };
        let mut was_peak = false;
        for &(address, live) in each {
            let Some(index) = spot.program.index_of(address) else { continue };
            for line in spot.program.lines_of(index) {
                lines.live.entry(line).and_modify(|it| *it = it.max(live)).or_insert(live);
            }
            // Of a stretch at the peak, the line that leads up to it is the one to look at.
            let is_peak = vectors(&live) == most;
            let line = spot.program.lines_of(index).next().filter(|_| is_peak && !was_peak);
            lines.peaks.extend(line.filter(|line| !lines.peaks.contains(line)));
            was_peak = is_peak;
        }
        lines
    })
}

fn shown(app: &App) -> Option<Spot> {
    (app.panes.is_open(NAME) && spot::lines_hold(app)).then(|| Spot::of(app))?
}

fn gutter(app: &App, line: &Span) -> Option<text::Span<'static>> {
    let spot = shown(app)?;
    let lines = lines(app, &spot);
    let peak = spot.analysis.resources.peak_live;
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
    let scope = if vectors(live) >= lines.most { "ui.key" } else { "ui.muted" };
    Some(app.theme.span(scope, files.into_iter().filter_map(cell).collect::<String>()))
}

fn mark(app: &App, line: &Span) -> Option<Mark> {
    let lines = lines(app, &shown(app)?);
    let note = || format!("peak: {} live", counted(lines.most, "vector register"));
    lines.peaks.contains(line).then(|| Mark { glyph: "▴", scope: "ui.key", note: note() })
}

/// The registers that are live once the cursor's line has run.
fn footer(app: &App, line: &Span) -> Vec<Line<'static>> {
    let Some(spot) = shown(app) else { return Vec::new() };
    let program = &spot.program;
    let analysis = &spot.analysis;
    // A line in a macro has many expansions. The first of them is the one that is followed.
    let own = spot.own().chunk_by(|a, b| a + 1 == *b).next().and_then(<[_]>::last);
    let Some(&index) = own.filter(|_| lines(app, &spot).live.contains_key(line)) else {
        return Vec::new();
    };
    let live = analysis.liveness.after(program, &analysis.cfg, index);
    let runs =
        [File::Vgpr, File::Agpr, File::Scalar].into_iter().flat_map(|file| live.runs_in(file));
    let runs: Vec<String> = runs.map(|run| run.to_string()).collect();
    let list = if runs.is_empty() { "nothing".into() } else { runs.join(" ") };
    vec![vec![app.theme.span("ui.muted", "still needed: "), app.theme.span("ui.text", list)].into()]
}

fn go_to_peak(app: &mut App) {
    let Some(lines) = shown(app).map(|spot| lines(app, &spot)) else { return };
    let here = lines.peaks.iter().position(|line| Some(line) == app.cursor_span().as_ref());
    let next = here.and_then(|index| lines.peaks.get(index + 1)).or(lines.peaks.first());
    next.into_iter().for_each(|line| app.reveal(line));
}

impl View for ResourcesView {
    fn name(&self) -> &'static str {
        NAME
    }

    fn title(&self, app: &App) -> String {
        if spot::lines_hold(app) { "Resources" } else { "Resources (stale)" }.into()
    }

    fn draw(&self, app: &mut App, canvas: &mut Canvas) {
        let Some(spot) = Spot::of(app) else {
            return canvas.remark("the resources show once a kernel builds");
        };
        let alone = &spot.analysis.resources;
        let dispatch = spot.launch(app).map(|launch| &launch.dispatch);
        let launched = dispatch.map(|it| alone.launched(it.workgroup, it.lds_bytes));
        let resources = launched.as_ref().unwrap_or(alone);
        if resources.demand.occupancy() == alone.demand.occupancy() {
            draw_occupancy("", &resources.demand, canvas);
        } else {
            draw_occupancy("as launched: ", &resources.demand, canvas);
            draw_occupancy("the kernel alone: ", &alone.demand, canvas);
        }
        if let Some(remark) = resources.slack() {
            canvas.push_wrapped(app.theme.span("diagnostic.warning", remark));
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
                .map(|text| app.theme.span("ui.text", text))
                .collect()
        });
        if let Some(line) = lines(app, &spot).peaks.first().filter(|_| spot::lines_hold(app)) {
            canvas.remark(format!("vector registers first peak at {}", spot::place(app, line)));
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

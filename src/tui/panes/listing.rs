//! The listing: the code as it lies in memory, beside the source and linked to it both ways.

use std::rc::Rc;
use std::sync::Arc;

use ratatui::layout::Position;
use ratatui::text::{self, Line};

use crate::tui::app::App;
use crate::tui::canvas::Canvas;
use crate::tui::command::{Command, Scope};
use crate::tui::editor::file_name;
use crate::tui::features::{Feature, View};
use crate::tui::layout::Slot;
use crate::tui::memo::Memo;
use crate::tui::motion::Motion;
use crate::tui::syntax::Colouring;
use crate::tui::table::Table;
use crate::tui::theme::severity_sign;
use code_object::{Located, Program, Stretch};
use diagnostic::{Span, counted};
use toolchain::{Listing, Row};

const NAME: &str = "listing";

/// The listing.
#[rustfmt::skip]
pub const FEATURE: Feature = Feature {
    title: "The listing",
    commands: &[
        Command::new("listing", "A alt-a", "Show addresses, encodings and instructions beside the source, or hide them", toggle).hint_in(Scope::View("source"), "listing"),
        Command::new("go-to-source", "enter", "Go to the line that this instruction comes from", go_to_source).in_view(NAME).hint("go to line"),
        Command::new("go-to-origin", "u", "Go to the line that its `.loc` names, or the header that it was inlined from", go_to_origin).in_view(NAME).when(has_origin).hint("origin"),
    ],
    on_report: |app| app.listing.followed = None,
    ..Feature::NONE
};

struct ListingView;

/// The listing of the last program that built, and the selected row.
#[derive(Default)]
pub struct State {
    shown: Memo<(), Shown>,
    table: Table,
    /// The source's cursor, when the selection last agreed with it.
    followed: Option<Span>,
    colouring: Option<Colouring>,
}

struct Shown {
    program: Arc<Program>,
    listing: Listing,
}

/// Opens the listing, unless it is open, and leaves the focus in the source.
pub fn open(app: &mut App) {
    close(app);
    toggle(app);
}

/// Closes the listing, if it is open.
pub fn close(app: &mut App) {
    app.panes.close(NAME);
}

impl View for ListingView {
    fn name(&self) -> &'static str {
        NAME
    }

    fn title(&self, app: &App) -> String {
        if app.runs.is_stale(&app.runs.built) { "Listing (stale)" } else { "Listing" }.into()
    }

    fn detail(&self, app: &App) -> Line<'static> {
        let program = app.runs.built.as_ref().and_then(|report| report.program.as_ref());
        let is_padding = |it: &&Located| matches!(&*it.instruction.text, "s_nop 0" | "s_code_end");
        let count = program.map(|program| program.code.iter().rev().skip_while(is_padding).count());
        let count = count.map(|count| counted(count, "instruction"));
        count.map(|count| app.theme.span("ui.muted", count)).into_iter().collect()
    }

    fn leaves_room(&self) -> bool {
        true
    }

    fn draw(&self, app: &mut App, canvas: &mut Canvas) {
        let Some(shown) = shown(app) else { return canvas.remark("nothing has built yet") };
        let footer = canvas.take_bottom(2).area;
        let cursor = app.cursor_span();
        if cursor != app.listing.followed {
            follow(app, &shown, cursor.as_ref(), canvas);
        }
        for index in app.listing.table.window(shown.listing.rows.len(), canvas.area) {
            let area = canvas.take_top(1).area;
            let line = shown.row(&shown.listing.rows[index], cursor.as_ref(), app, canvas.width());
            canvas.part(area).push(line);
            if index == app.listing.table.selected && canvas.focused {
                canvas.part(area).highlight("ui.selection");
            }
        }
        draw_footer(app, &mut canvas.part(footer));
    }

    fn move_by(&self, app: &mut App, motion: Motion) {
        app.listing.table.move_by(motion);
        lead(app);
    }

    fn click(&self, app: &mut App, at: Position, _: bool) {
        if app.listing.table.click(at) {
            lead(app);
        }
    }
}

impl Shown {
    /// A row: a sign, the source line, the address, the instruction and, if it fits, the encoding.
    fn row(&self, row: &Row, cursor: Option<&Span>, app: &mut App, width: usize) -> Line<'static> {
        let theme = app.theme.clone();
        if let Some(label) = &row.label {
            return theme.span("entity.name.label", format!("{label}:")).into();
        }
        let located = &self.program.code[row.instruction];
        let stretch = self.program.source.stretch(located.address);
        let is_linked = stretch.zip(cursor).is_some_and(|(it, cursor)| is_linked(it, cursor));
        let mut findings = app.diagnostics.findings.iter();
        let sign = match findings.find(|it| it.address == Some(located.address)) {
            Some(finding) => severity_sign(finding.severity),
            None => (if is_linked { "▌" } else { " " }, "ui.accent"),
        };
        let number = stretch.and_then(|it| place_in_sight(it, app)).filter(|it| it.line > 0);
        let number = number.map(|span| span.line.to_string()).unwrap_or_default();
        let digits = app.documents.current.buffer.line_count().to_string().len();
        let scope = if is_linked { "ui.linenr.cursor" } else { "ui.linenr" };
        let mut line = Line::from(vec![
            theme.span(sign.1, sign.0),
            theme.span(scope, format!("{number:>digits$} ")),
            theme.span("ui.muted", format!("{:05x} ", located.address)),
        ]);
        let colouring = app.listing.colouring.get_or_insert_with(Colouring::assembly);
        line.extend(colouring.paint(&self.listing.text(located), &theme));
        let encoding = format!("{:<17}", Listing::encoding(located));
        if let Some(gap @ 1..) = width.checked_sub(line.width() + encoding.len()) {
            line.extend([text::Span::raw(" ".repeat(gap)), theme.span("ui.muted", encoding)]);
        }
        line
    }
}

/// The work is left until the listing shows.
fn shown(app: &App) -> Option<Rc<Shown>> {
    let report = app.runs.built.as_ref()?;
    let program = report.program.clone()?;
    Some(app.listing.shown.get(report, (), || Shown { listing: Listing::of(&program), program }))
}

/// Brings the instructions of the source's cursor into sight: those of the chosen kernel first.
fn follow(app: &mut App, shown: &Shown, cursor: Option<&Span>, canvas: &Canvas) {
    app.listing.followed = cursor.cloned();
    let (Shown { program, listing }, Some(cursor)) = (shown, cursor) else { return };
    let kernel = app.runs.built.iter().flat_map(|report| &report.kernels).next();
    let entry = kernel.map_or(0, |it| it.kernel.entry);
    let linked = program.source.stretches.iter().filter(|it| is_linked(it, cursor));
    let address = linked.map(|it| it.addresses.start).min_by_key(|&it| (it < entry, it));
    let Some(index) = address.and_then(|address| program.index_of(address)) else { return };
    let row = listing.row_of(index);
    let table = &mut app.listing.table;
    // Visiting the rows on either side leaves some of both in sight.
    for selected in [row + canvas.height() / 2, row.saturating_sub(2), row] {
        table.selected = selected;
        table.window(listing.rows.len(), canvas.area);
    }
}

/// Moves the source's cursor to the selected instruction's line.
fn lead(app: &mut App) {
    let stretch = selected(app).and_then(|(_, stretch)| stretch);
    let span = stretch.map(|it| place_in_sight(it, app).unwrap_or(&it.span).clone());
    if let Some(span) = span.filter(|span| span.line > 0) {
        app.reveal(&span);
    }
    app.listing.followed = app.cursor_span();
}

/// The selected instruction's encoding, and every line that it comes from.
fn draw_footer(app: &App, canvas: &mut Canvas) {
    let Some((located, stretch)) = selected(app) else { return };
    let place = |span: &Span| format!("{}:{}", file_name(&span.file), span.line);
    let places = stretch.into_iter().flat_map(places).filter(|span| span.line > 0).map(place);
    let places = places.collect::<Vec<_>>().join(" ← ");
    canvas.push(app.theme.span("ui.border", "─".repeat(canvas.width())));
    let text = format!("{:#x}: {}  {places}", located.address, Listing::encoding(located));
    canvas.push(app.theme.span("ui.muted", text));
}

fn selected(app: &App) -> Option<(&Located, Option<&Stretch>)> {
    let program = app.runs.built.as_ref()?.program.as_ref()?;
    let located =
        program.code.get(shown(app)?.listing.rows.get(app.listing.table.selected)?.instruction)?;
    Some((located, program.source.stretch(located.address)))
}

/// Every line that code can be said to come from: its own, the macro calls, and its `.loc`.
fn places(stretch: &Stretch) -> impl Iterator<Item = &Span> {
    std::iter::once(&stretch.span).chain(stretch.calls()).chain(&stretch.origin)
}

fn is_linked(stretch: &Stretch, cursor: &Span) -> bool {
    places(stretch).any(|span| span.line == cursor.line && span.file == cursor.file)
}

/// The first of those lines that is in the document on show.
fn place_in_sight<'a>(stretch: &'a Stretch, app: &App) -> Option<&'a Span> {
    places(stretch).find(|span| span.file == app.documents.current.path)
}

fn toggle(app: &mut App) {
    app.panes.toggle(Slot::Beside, &ListingView);
    app.listing.followed = None;
}

fn go_to_source(app: &mut App) {
    match selected(app).and_then(|(_, stretch)| stretch).map(|it| it.span.clone()) {
        Some(span) => visit(app, &span),
        None => app.tell("this instruction comes from no line"),
    }
}

fn origin(app: &App) -> Option<&Span> {
    selected(app)?.1?.origin.as_ref()
}

fn has_origin(app: &App) -> bool {
    origin(app).is_some()
}

fn go_to_origin(app: &mut App) {
    match origin(app).cloned() {
        Some(span) if span.file.is_file() => visit(app, &span),
        Some(span) => app.complain(format!("{} is not on this machine", span.file.display())),
        None => {}
    }
}

/// Goes to a line, and keeps the selection among the instructions that share it.
fn visit(app: &mut App, span: &Span) {
    app.jump(span);
    app.listing.followed = app.cursor_span();
}

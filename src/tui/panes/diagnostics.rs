//! The diagnostics pane: the findings of the last revision, their details and their fixes.

use ratatui::layout::{Position, Rect};
use ratatui::text::{self, Line};

use crate::tui::app::App;
use crate::tui::canvas::{Canvas, wrap};
use crate::tui::command::Command;
use crate::tui::editor::{Document, file_name};
use crate::tui::features::{Feature, Mark, View};
use crate::tui::layers::Dialog;
use crate::tui::layout::Slot;
use crate::tui::motion::Motion;
use crate::tui::syntax::Colouring;
use crate::tui::theme::{Theme, severity_sign};
use crate::tui::{CODES, files};
use diagnostic::{Diagnostic, Edit, Fix, Severity, Span};
use pipeline::codes;

/// The view's name.
pub const NAME: &str = "diagnostics";
/// A finding's message takes no more rows than this in the list.
const MAX_MESSAGE_ROWS: usize = 6;
/// The popup has the rest.
const MAX_RELATED: usize = 3;

/// Findings.
#[rustfmt::skip]
pub const FEATURE: Feature = Feature {
    title: "Findings",
    commands: &[
        Command::new("go-to-finding", "enter", "Go to the finding's line; for the emulator's, open the stepper there", go_to_selected).in_view(NAME).when(has_findings).hint("go to line"),
        Command::new("fix", "f alt-f", "Apply the finding's fix, and save unless there are other edits", fix).when(has_fix).hint("fix"),
        Command::new("explain", "x alt-x", "Show the finding's related lines and what its code means", explain).when(has_findings).hint("explain"),
        Command::new("next-finding", "] f8", "Go to the next finding", |app| step(app, 1)).when(has_findings).hint("next finding"),
        Command::new("previous-finding", "[ shift-f8", "Go to the previous finding", |app| step(app, -1)).when(has_findings),
    ],
    mark,
    ..Feature::NONE
};

/// The diagnostics pane's view.
pub struct Diagnostics;

/// The findings, and which is selected.
#[derive(Default)]
pub struct State {
    /// The worst first.
    pub findings: Vec<Diagnostic>,
    selected: usize,
    top: usize,
    /// Where each finding on screen was last drawn.
    placed: Vec<(usize, Rect)>,
}

impl State {
    /// How many findings have this severity.
    pub fn count(&self, severity: Severity) -> usize {
        self.findings.iter().filter(|finding| finding.severity == severity).count()
    }
}

/// Lists the findings of the last report, after any mistake in the configuration.
pub fn gather(app: &mut App) {
    let reported = app.runs.report.iter().flat_map(|it| &it.diagnostics);
    let findings: Vec<Diagnostic> = app.settings.mistake.iter().chain(reported).cloned().collect();
    if findings != app.diagnostics.findings {
        app.diagnostics = State { findings, ..State::default() };
    }
}

/// The finding that commands act on: the one at the source's cursor, or else the selected one.
pub fn current(app: &App) -> Option<&Diagnostic> {
    app.diagnostics.findings.get(current_index(app))
}

/// The character of a line, counted from 0, that its worst finding points at.
pub fn culprit(app: &App, line: &Span) -> Option<usize> {
    let finding = app.diagnostics.findings.iter().find(|finding| is_at(finding, line))?;
    (finding.span.as_ref()?.column? as usize).checked_sub(1)
}

impl View for Diagnostics {
    fn name(&self) -> &'static str {
        NAME
    }

    fn title(&self, _: &App) -> String {
        "Diagnostics".into()
    }

    fn detail(&self, app: &App) -> Line<'static> {
        let tally = |severity| {
            let count = app.diagnostics.count(severity);
            let (glyph, scope) = severity_sign(severity);
            (count > 0).then(|| app.theme.span(scope, format!("{glyph} {count}")))
        };
        let tallies =
            [Severity::Error, Severity::Warning, Severity::Note].into_iter().filter_map(tally);
        let silenced = app.runs.report.iter().filter(|report| report.silenced > 0);
        let silenced =
            silenced.map(|it| app.theme.span("ui.muted", format!("{} silenced", it.silenced)));
        tallies.chain(silenced).flat_map(|tally| [" ".into(), tally]).skip(1).collect()
    }

    fn rows_wanted(&self, app: &App) -> Option<usize> {
        let findings = &app.diagnostics.findings;
        let only_notes = findings.iter().all(|finding| finding.severity == Severity::Note);
        only_notes.then_some(1 + 4 * findings.len())
    }

    fn draw(&self, app: &mut App, canvas: &mut Canvas) {
        if app.diagnostics.findings.is_empty() {
            return draw_all_clear(app, canvas);
        }
        let selected = current_index(app);
        let width = canvas.width();
        let rows = |index: usize| entry(app, index, index == selected, width);
        let mut room = canvas.height();
        let fits =
            |&index: &usize| room.checked_sub(rows(index).len()).map(|left| room = left).is_some();
        let highest = (0..=selected).rev().take_while(fits).last().unwrap_or(selected);
        let top = app.diagnostics.top.clamp(highest, selected);

        let mut placed = Vec::new();
        for index in (top..app.diagnostics.findings.len()).take(canvas.height()) {
            let rows = rows(index);
            let mut part = canvas.take_top(rows.len());
            let heading = Rect { height: part.area.height.min(1), ..part.area };
            placed.push((index, part.area));
            rows.into_iter().for_each(|row| part.push(row));
            if index == selected && part.focused {
                part.part(heading).highlight("ui.selection");
            }
        }
        app.diagnostics.top = top;
        app.diagnostics.placed = placed;
    }

    fn move_by(&self, app: &mut App, motion: Motion) {
        let state = &app.diagnostics;
        let page = state.placed.iter().filter(|(_, area)| !area.is_empty()).count();
        select(app, motion.in_list(state.selected, state.findings.len(), page));
    }

    fn click(&self, app: &mut App, at: Position, _: bool) {
        if let Some(&(index, _)) = app.diagnostics.placed.iter().find(|(_, area)| area.contains(at))
        {
            select(app, index);
        }
    }
}

/// Says what has looked, so that silence is not taken for more than it is.
fn draw_all_clear(app: &App, canvas: &mut Canvas) {
    let Some(report) = &app.runs.report else { return canvas.remark("building…") };
    let emulated = report.launches.iter().any(|launch| launch.instructions.is_some());
    let sanitized = emulated && !app.runs.request.run.no_sanitize;
    let by = if sanitized { "the checks or the sanitizer" } else { "the static checks" };
    let text = match canvas.width() < 46 && canvas.height() < 2 {
        true => "no findings".into(),
        false => format!("no findings from {by}"),
    };
    canvas.remark(text);
}

/// A finding's rows in the list. The current one also has its related lines, and what to do.
fn entry(app: &App, index: usize, is_current: bool, width: usize) -> Vec<Line<'static>> {
    let finding = &app.diagnostics.findings[index];
    let theme = &app.theme;
    let (glyph, scope) = severity_sign(finding.severity);
    let indented = |lead: &str, spans: Vec<text::Span<'static>>| {
        let line = Line::from([vec![theme.span("ui.muted", lead)], spans].concat());
        wrap(&line, width, lead.chars().count()).into_iter().take(MAX_MESSAGE_ROWS)
    };
    let times = (finding.count > 1).then(|| format!(" ×{}", finding.count));
    let heading = Line::from(vec![
        theme.span(scope, format!("{glyph} {}", finding.code)),
        theme.span("ui.header", place(finding).map(|it| format!(" {it}")).unwrap_or_default()),
        theme.span("ui.muted", times.unwrap_or_default()),
    ]);
    let mut rows = wrap(&heading, width, 2);
    let origin = Some(finding.origin.name()).filter(|&origin| origin != finding.code);
    let origin = origin.map(|origin| theme.span("ui.muted", format!(" ({origin})")));
    let message = [theme.span("ui.text", &finding.message)].into_iter().chain(origin);
    rows.extend(indented("  ", message.collect()));
    if !is_current {
        return rows;
    }
    rows.extend(finding.fix.iter().flat_map(|fix| {
        let key = theme.span("ui.key", app.key_for("fix"));
        indented("  ", vec![key, theme.span("ui.accent", format!(" fixes it: {}", fix.title))])
    }));
    rows.extend(finding.related.iter().take(MAX_RELATED).flat_map(|related| {
        let place = theme.span("diagnostic.note", short(&related.span) + " ");
        indented("  · ", vec![place, theme.span("ui.muted", &related.message)])
    }));
    let help = finding.help.iter();
    rows.extend(help.flat_map(|help| indented("  ", vec![theme.span("ui.muted", help)])));
    rows
}

fn place(finding: &Diagnostic) -> Option<String> {
    finding.span.as_ref().map(short).or(finding.address.map(|address| format!("{address:#x}")))
}

/// A span without its file's folder.
fn short(span: &Span) -> String {
    Span { file: std::path::Path::new(&file_name(&span.file)).into(), ..span.clone() }.to_string()
}

fn is_on(span: &Span, line: &Span) -> bool {
    span.line == line.line && span.file == line.file
}

fn is_at(finding: &Diagnostic, line: &Span) -> bool {
    finding.span.as_ref().is_some_and(|span| is_on(span, line))
}

fn mark(app: &App, line: &Span) -> Option<Mark> {
    let own = app.diagnostics.findings.iter().find(|finding| is_at(finding, line));
    if let Some(finding) = own {
        let (glyph, scope) = severity_sign(finding.severity);
        return Some(Mark { glyph, scope, note: finding.message.clone() });
    }
    let related = current(app)?.related.iter().find(|related| is_on(&related.span, line))?;
    Some(Mark { glyph: "·", scope: "diagnostic.note", note: related.message.clone() })
}

fn current_index(app: &App) -> usize {
    let State { findings, selected, .. } = &app.diagnostics;
    let Some(line) = app.cursor_span().filter(|_| app.panes.focused() == Slot::Source) else {
        return *selected;
    };
    let mut candidates = [*selected].into_iter().chain(0..findings.len());
    candidates
        .find(|&index| findings.get(index).is_some_and(|f| is_at(f, &line)))
        .unwrap_or(*selected)
}

fn has_findings(app: &App) -> bool {
    !app.diagnostics.findings.is_empty()
}

fn has_fix(app: &App) -> bool {
    current(app).is_some_and(|finding| finding.fix.is_some())
}

/// Selects a finding, and shows its line.
fn select(app: &mut App, index: usize) {
    app.diagnostics.selected = index;
    if let Some(span) = app.diagnostics.findings.get(index).and_then(|finding| finding.span.clone())
    {
        app.reveal(&span);
    }
}

fn go_to_selected(app: &mut App) {
    if crate::tui::stepper::open_at_finding(app) {
        return;
    }
    match current(app).and_then(|finding| finding.span.clone()) {
        Some(span) => app.jump(&span),
        None => explain(app),
    }
}

/// Goes to the current finding if the cursor is elsewhere, and otherwise to its neighbour.
fn step(app: &mut App, by: isize) {
    let index = current_index(app);
    let count = app.diagnostics.findings.len();
    let target =
        current(app).and_then(|finding| finding.span.as_ref()).filter(|span| span.line > 0);
    let arrived =
        target.is_none_or(|span| app.cursor_span().is_some_and(|line| is_on(span, &line)));
    select(app, if arrived { (index + count).saturating_add_signed(by) % count } else { index });
}

fn fix(app: &mut App) {
    let index = current_index(app);
    let Some(Fix { title, span, edit }) = current(app).and_then(|finding| finding.fix.clone())
    else {
        return;
    };
    if app.runs.is_building() {
        return app.tell("the file has changed; wait for its findings");
    }
    app.jump(&span);
    let document = &mut app.documents.current;
    let had_edits = document.is_modified();
    let line = document.line_of(&span);
    if line.and_then(|line| document.edit(|buffer| buffer.repair(line, &edit))) != Some(true) {
        return app.complain("the line has changed, so the fix no longer fits");
    }
    // Until the next report, a second press must not apply it again.
    app.diagnostics.findings[index].fix = None;
    app.tell(format!(
        "fixed: {title} ({} undoes it)",
        app.key_for(if app.is_editing() { "undo-typing" } else { "undo" })
    ));
    if !had_edits {
        files::save_then(app, |_| {});
    }
}

fn explain(app: &mut App) {
    let Some(finding) = current(app).cloned() else { return };
    let theme = app.theme.clone();
    let (glyph, scope) = severity_sign(finding.severity);
    let mut body = vec![Line::from(theme.span(scope, format!("{glyph} {}", finding.message)))];
    body.extend(finding.span.iter().flat_map(|span| quote(app, span)));
    body.extend(
        finding
            .help
            .iter()
            .flat_map(|help| help.lines())
            .map(|help| theme.span("ui.text", help).into()),
    );
    for related in &finding.related {
        body.extend([Line::default(), theme.span("diagnostic.note", &related.message).into()]);
        body.extend(quote(app, &related.span));
    }
    body.extend(finding.fix.iter().flat_map(|fix| preview(app, fix)).flatten());
    let launch = finding.launch.iter().map(|launch| format!(" · in {launch}"));
    let site = finding
        .site
        .iter()
        .map(|site| format!(" · workgroup {:?}, wave {}", site.workgroup, site.wave));
    let whence = format!("{} ({})", finding.severity.name(), finding.origin.name());
    let whence = whence + &launch.chain(site).collect::<String>();
    body.extend([Line::default(), theme.span("ui.muted", whence).into()]);
    if let Some(code) =
        codes::all().chain(CODES.iter().copied()).find(|code| code.name == finding.code)
    {
        body.push(theme.span("ui.header", code.summary).into());
        body.extend(code.explanation.split("\n\n").map(|paragraph| markdown(paragraph, &theme)));
    }

    let mut dialog = Dialog::new(finding.code.clone(), body);
    if let Some(offer) = finding.fix {
        dialog = dialog.answer('f', format!("fix: {}", offer.title), fix);
    }
    for (key, related) in ('1'..='6').zip(finding.related) {
        dialog = dialog.answer(key, format!("go to {}", short(&related.span)), move |app| {
            app.jump(&related.span)
        });
    }
    app.push(dialog);
}

/// What a fix would take out and put in.
fn preview(app: &App, fix: &Fix) -> Option<Vec<Line<'static>>> {
    let document = app.documents.find(&fix.span.file)?;
    let line = document.buffer.line(document.line_of(&fix.span)?);
    let (removed, added) = match &fix.edit {
        Edit::InsertBefore(added) => ("", added.clone()),
        Edit::Replace { .. } => (line.trim(), fix.edit.applied_to(line.trim(), "\n")?),
    };
    let heading = app.theme.span("ui.accent", format!("the fix, at {}", short(&fix.span)));
    let side = |scope, sign, text: &str| -> Vec<Line<'static>> {
        let lines = text.lines().map(|line| format!("  {sign} {}", line.trim()));
        lines.map(|line| app.theme.span(scope, line).into()).collect()
    };
    let sides = [side("markup.deleted", '-', removed), side("markup.inserted", '+', &added)];
    Some([vec![Line::default(), heading.into()], sides.concat()].concat())
}

/// A place, with its line as it reads now.
fn quote(app: &App, span: &Span) -> Option<Line<'static>> {
    let opened;
    let document = match app.documents.find(&span.file) {
        Some(document) => document,
        None => {
            opened = Document::open(&span.file);
            &opened
        }
    };
    let text = document.buffer.line(document.line_of(span).filter(|_| span.line > 0)?);
    let text =
        app.theme.span("ui.text", &text.trim()[..text.trim().floor_char_boundary(300)]).content;
    let mut line = Colouring::for_file(&span.file).paint(&text, &app.theme);
    line.spans.insert(0, app.theme.span("ui.muted", format!("  {}  ", short(span))));
    Some(line)
}

/// A paragraph in which backticks mark code.
fn markdown(paragraph: &str, theme: &Theme) -> Line<'static> {
    let scopes = ["ui.text", "markup.raw"].into_iter().cycle();
    paragraph.split('`').zip(scopes).map(|(text, scope)| theme.span(scope, text)).collect()
}

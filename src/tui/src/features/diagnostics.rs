//! The diagnostics pane: the findings of the last revision, their details and their fixes.

use std::cell::{Cell, RefCell};

use ratatui::layout::{Position, Rect};
use ratatui::text::{self, Line};

use crate::kit::canvas::{Canvas, wrap};
use crate::kit::syntax::Colouring;
use crate::kit::theme::{Theme, severity_sign};
use crate::model::{
    Action, Command, Dialog, Feature, Mark, Model, Need, Pane, PaneOf, Scene, Slot, StepTarget,
    View,
};
use diagnostic::{Diagnostic, Edit, Fix, Origin, Severity, Span};
use editor::{Document, Motion, file_name};
use emulator::Entry;
use pipeline::codes;
use pipeline::query::lines::is_same_line;

const PANE: Pane = Pane::home("diagnostics", Slot::Findings);
/// A finding's message takes no more rows than this in the list.
const MAX_MESSAGE_ROWS: usize = 6;
/// With more findings than this, the pane has use for all the rows that it can get.
const MAX_SIZED: usize = 24;
/// The popup has the rest.
const MAX_RELATED: usize = 3;

/// Which finding is selected, and which are on screen.
#[derive(Default)]
pub struct Diagnostics {
    selected: usize,
    top: Cell<usize>,
    /// The finding whose fix has been saved, until the report on that has come.
    fixed: Option<usize>,
    /// Where each finding on screen was last drawn.
    placed: RefCell<Vec<(usize, Rect)>>,
}

impl Feature for Diagnostics {
    const TITLE: &'static str = "Findings";
    const PANES: &'static [PaneOf<Self>] = &[PaneOf::new(PANE)];
    #[rustfmt::skip]
    const COMMANDS: &'static [Command<Self>] = &[
        Command::new("go-to-finding", "enter", "Go to the finding's line; for the emulator's, open the stepper there", Self::go_to_selected).in_pane(PANE).when(|_, model| has_findings(model)).hint("go to line"),
        Command::new("fix", "f alt-f", "Apply the finding's fix, and save unless there are other edits", Self::fix).when(Self::has_fix).hint("fix"),
        Command::new("why-no-fix", "f alt-f", "Say that there is no fix to apply", |_, model| say_no_fix(model)).when(|it, model| !it.has_fix(model)),
        Command::new("explain", "x alt-x", "Show the finding's related lines and what its code means", Self::explain).when(|_, model| has_findings(model)).hint("explain"),
        Command::new("next-finding", "] f8", "Go to the next finding", |it: &mut Self, model| it.step(model, 1)).when(|_, model| has_findings(model)).hint("next finding"),
        Command::new("previous-finding", "[ shift-f8", "Go to the previous finding", |it: &mut Self, model| it.step(model, -1)).when(|_, model| has_findings(model)),
    ];

    fn handle(&mut self, model: &mut Model, action: &Action) {
        match action {
            Action::FindingsChanged => *self = Self { fixed: self.fixed, ..Self::default() },
            // The next finding has moved up into the place of the one that was fixed.
            Action::Finished { .. } => {
                if let Some(index) = self.fixed.take().filter(|_| has_findings(model)) {
                    self.select(model, index.min(model.findings.len() - 1));
                }
            }
            _ => {}
        }
    }

    fn mark(&self, model: &Model, line: &Span) -> Option<Mark> {
        if let Some(finding) = model.findings.iter().find(|finding| is_at(finding, line)) {
            let (glyph, scope) = severity_sign(finding.severity);
            let column = finding.span.as_ref().and_then(|span| span.column);
            let underline = column.and_then(|column| (column as usize).checked_sub(1));
            return Some(Mark { glyph, scope, note: finding.message.clone(), underline });
        }
        let related =
            self.current(model)?.related.iter().find(|it| is_same_line(&it.span, line))?;
        Some(Mark::new("·", "diagnostic.note", related.message.clone()))
    }
}

impl View for Diagnostics {
    fn title(&self, _: &Model) -> String {
        "Diagnostics".into()
    }

    fn detail(&self, model: &Model) -> Line<'static> {
        let tally = |severity| {
            let count = model.count(severity);
            let (glyph, scope) = severity_sign(severity);
            (count > 0).then(|| model.theme.span(scope, format!("{glyph} {count}")))
        };
        let tallies =
            [Severity::Error, Severity::Warning, Severity::Note].into_iter().filter_map(tally);
        let silenced = model.runs.report.iter().filter(|report| report.silenced > 0);
        let silenced =
            silenced.map(|it| model.theme.span("ui.muted", format!("{} silenced", it.silenced)));
        let is_clear = model.findings.is_empty() && model.runs.report.is_some();
        let clear = is_clear.then(|| model.theme.span("ui.muted", "no findings"));
        tallies.chain(clear).chain(silenced).flat_map(|tally| [" ".into(), tally]).skip(1).collect()
    }

    fn need(&self, model: &Model) -> Need {
        let serious = model.count(Severity::Error) + model.count(Severity::Warning);
        match serious {
            _ if model.findings.is_empty() => Need::Nothing,
            0 => Need::Little,
            1 | 2 => Need::Usual,
            _ => Need::Much,
        }
    }

    fn rows_wanted(&self, model: &Model, width: usize) -> Option<usize> {
        // Any may become the current one, and the pane must not change its size for that.
        let rows = |is_current| {
            (0..model.findings.len()).map(move |index| entry(model, index, is_current, width).len())
        };
        let is_few = model.findings.len() <= MAX_SIZED;
        is_few.then(|| {
            rows(false).sum::<usize>()
                + rows(true).zip(rows(false)).map(|(long, short)| long - short).max().unwrap_or(1)
        })
    }

    fn draw(&self, Scene { model, .. }: Scene, canvas: &mut Canvas) {
        if model.findings.is_empty() {
            return draw_all_clear(model, canvas);
        }
        let selected = self.current_index(model);
        let width = canvas.width();
        let is_crowded = self.rows_wanted(model, width).is_none_or(|rows| rows > canvas.height());
        let rows = |index: usize| match is_crowded && index != selected {
            true => vec![brief(model, index)],
            false => entry(model, index, index == selected, width),
        };
        let mut room = canvas.height();
        let fits =
            |&index: &usize| room.checked_sub(rows(index).len()).map(|left| room = left).is_some();
        let highest = (0..=selected).rev().take_while(fits).last().unwrap_or(selected);
        let top = self.top.get().clamp(highest, selected);

        let mut placed = Vec::new();
        for index in (top..model.findings.len()).take(canvas.height()) {
            let rows = rows(index);
            let mut part = canvas.take_top(rows.len());
            let heading = Rect { height: part.area.height.min(1), ..part.area };
            placed.push((index, part.area));
            rows.into_iter().for_each(|row| part.push(row));
            if index == selected && part.focused {
                part.part(heading).highlight("ui.selection");
            }
        }
        self.top.set(top);
        self.placed.replace(placed);
    }

    fn move_by(&mut self, model: &mut Model, motion: Motion) {
        let page = self.placed.get_mut().iter().filter(|(_, area)| !area.is_empty()).count();
        self.select(model, motion.in_list(self.selected, model.findings.len(), page));
    }

    fn click(&mut self, model: &mut Model, at: Position, _: bool) {
        if let Some(&(index, _)) = self.placed.get_mut().iter().find(|(_, area)| area.contains(at))
        {
            self.select(model, index);
        }
    }
}

/// Says what has looked, so that silence is not taken for more than it is.
fn draw_all_clear(model: &Model, canvas: &mut Canvas) {
    let Some(report) = &model.runs.report else { return canvas.remark("building…") };
    let emulated = report.launches.iter().any(|launch| launch.instructions.is_some());
    let sanitized = emulated && !model.runs.request.run.no_sanitize;
    let by = if sanitized { "the checks or the sanitizer" } else { "the static checks" };
    let text = match canvas.width() < 46 && canvas.height() < 2 {
        true => "no findings".into(),
        false => format!("no findings from {by}"),
    };
    canvas.remark(text);
}

/// A finding in one row, for a list that is too long for its pane.
fn brief(model: &Model, index: usize) -> Line<'static> {
    let finding = &model.findings[index];
    let theme = &model.theme;
    let (glyph, scope) = severity_sign(finding.severity);
    let quoted =
        finding.span.as_ref().filter(|_| model.panes.is_companion()).and_then(|it| code(model, it));
    let heading = [
        theme.span(
            if finding.known { "ui.muted" } else { scope },
            format!("{glyph} {} ", finding.code),
        ),
        theme.span("ui.header", place(finding).map(|it| it + " ").unwrap_or_default()),
    ];
    heading
        .into_iter()
        .chain(quoted.unwrap_or_else(|| theme.span("ui.muted", &finding.message).into()))
        .collect()
}

/// A finding's rows in the list. The current one also has its related lines, and what to do.
fn entry(model: &Model, index: usize, is_current: bool, width: usize) -> Vec<Line<'static>> {
    let finding = &model.findings[index];
    let theme = &model.theme;
    let (glyph, scope) = severity_sign(finding.severity);
    let scope = if finding.known { "ui.muted" } else { scope };
    let indented = |lead: &str, spans: Vec<text::Span<'static>>| {
        let line = Line::from([vec![theme.span("ui.muted", lead)], spans].concat());
        wrap(&line, width, lead.chars().count()).into_iter().take(MAX_MESSAGE_ROWS)
    };
    let times = (finding.count > 1).then(|| format!(" ×{}", finding.count));
    let heading = Line::from(vec![
        theme.span(scope, format!("{glyph} {}", finding.code)),
        theme.span("ui.header", place(finding).map(|it| format!(" {it}")).unwrap_or_default()),
        theme.span("ui.muted", times.unwrap_or_default()),
        theme.span("ui.muted", if finding.known { " (known)" } else { "" }),
    ]);
    let mut rows = wrap(&heading, width, 2);
    let quoted =
        finding.span.as_ref().filter(|_| model.panes.is_companion()).and_then(|it| code(model, it));
    rows.extend(quoted.into_iter().flat_map(|line| indented("  │ ", line.spans)));
    let origin = Some(finding.origin.name()).filter(|&origin| origin != finding.code);
    let origin = origin.map(|origin| theme.span("ui.muted", format!(" ({origin})")));
    let message = [theme.span("ui.text", &finding.message)].into_iter().chain(origin);
    rows.extend(indented("  ", message.collect()));
    if !is_current {
        return rows;
    }
    rows.extend(finding.fix.iter().flat_map(|fix| {
        let key = theme.span("ui.key", model.key_for("fix"));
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

fn is_at(finding: &Diagnostic, line: &Span) -> bool {
    finding.span.as_ref().is_some_and(|span| is_same_line(span, line))
}

fn say_no_fix(model: &mut Model) {
    model.tell(match model.findings.is_empty() {
        true => "there is nothing to fix".into(),
        false => format!("this finding has no fix; {} explains it", model.key_for("explain")),
    });
}

fn has_findings(model: &Model) -> bool {
    !model.findings.is_empty()
}

/// What a fix would take out and put in.
fn preview(model: &Model, fix: &Fix) -> Option<Vec<Line<'static>>> {
    let document = model.documents.find(&fix.span.file)?;
    let line = document.buffer.line(document.line_of(&fix.span)?);
    let (removed, added) = match &fix.edit {
        Edit::InsertBefore(added) => ("", added.clone()),
        Edit::Replace { .. } => (line.trim(), fix.edit.applied_to(line.trim(), "\n")?),
    };
    let heading = model.theme.span("ui.accent", format!("the fix, at {}", short(&fix.span)));
    let side = |scope, sign, text: &str| -> Vec<Line<'static>> {
        let lines = text.lines().map(|line| format!("  {sign} {}", line.trim()));
        lines.map(|line| model.theme.span(scope, line).into()).collect()
    };
    let sides = [side("markup.deleted", '-', removed), side("markup.inserted", '+', &added)];
    Some([vec![Line::default(), heading.into()], sides.concat()].concat())
}

/// A place, with its line as it reads now.
fn quote(model: &Model, span: &Span) -> Option<Line<'static>> {
    let mut line = code(model, span)?;
    line.spans.insert(0, model.theme.span("ui.muted", format!("  {}  ", short(span))));
    Some(line)
}

fn code(model: &Model, span: &Span) -> Option<Line<'static>> {
    let opened;
    let document = match model.documents.find(&span.file) {
        Some(document) => document,
        None => {
            opened = Document::open(&span.file);
            &opened
        }
    };
    let text = document.buffer.line(document.line_of(span).filter(|_| span.line > 0)?);
    let text =
        model.theme.span("ui.text", &text.trim()[..text.trim().floor_char_boundary(300)]).content;
    Some(Colouring::for_file(&span.file).paint(&text, &model.theme))
}

/// A paragraph in which backticks mark code.
fn markdown(paragraph: &str, theme: &Theme) -> Line<'static> {
    let scopes = ["ui.text", "markup.raw"].into_iter().cycle();
    paragraph.split('`').zip(scopes).map(|(text, scope)| theme.span(scope, text)).collect()
}

impl Diagnostics {
    /// The finding that commands act on: the one at the source's cursor, or else the selected one.
    fn current<'a>(&self, model: &'a Model) -> Option<&'a Diagnostic> {
        model.findings.get(self.current_index(model))
    }

    fn current_index(&self, model: &Model) -> usize {
        let findings = &model.findings;
        let Some(line) = model.cursor_span().filter(|_| model.panes.focused() == Slot::Source)
        else {
            return self.selected;
        };
        let mut candidates = [self.selected].into_iter().chain(0..findings.len());
        candidates
            .find(|&index| findings.get(index).is_some_and(|f| is_at(f, &line)))
            .unwrap_or(self.selected)
    }

    fn has_fix(&self, model: &Model) -> bool {
        self.current(model).is_some_and(|finding| finding.fix.is_some())
    }

    /// Selects a finding, and shows its line.
    fn select(&mut self, model: &mut Model, index: usize) {
        self.selected = index;
        if let Some(span) = model.findings.get(index).and_then(|finding| finding.span.clone()) {
            model.reveal(&span);
        }
    }

    fn go_to_selected(&mut self, model: &mut Model) {
        let emulated = self.current(model).filter(|finding| finding.origin == Origin::Emulator);
        if let Some((site, finding)) = emulated.and_then(|it| Some((it.site?, it.clone()))) {
            let step = finding.step;
            finding
                .launch
                .into_iter()
                .for_each(|name| model.post(Action::ShowLaunch { name, step }));
            let entry = finding.by_fallback.then_some(Entry::Fallback);
            return model.post(Action::StepTo(StepTarget {
                site,
                entry,
                message: Some(finding.message),
            }));
        }
        match self.current(model).and_then(|finding| finding.span.clone()) {
            Some(span) => model.jump(&span),
            None => self.explain(model),
        }
    }

    /// Goes to the current finding if the cursor is elsewhere, and otherwise to its neighbour.
    fn step(&mut self, model: &mut Model, by: isize) {
        let index = self.current_index(model);
        let count = model.findings.len();
        let target = self
            .current(model)
            .and_then(|finding| finding.span.as_ref())
            .filter(|span| span.line > 0);
        let arrived = target
            .is_none_or(|span| model.cursor_span().is_some_and(|line| is_same_line(span, &line)));
        self.select(
            model,
            if arrived { (index + count).saturating_add_signed(by) % count } else { index },
        );
    }

    fn fix(&mut self, model: &mut Model) {
        let index = self.current_index(model);
        let Some(Fix { title, span, edit }) =
            self.current(model).and_then(|finding| finding.fix.clone())
        else {
            return;
        };
        if model.runs.is_building() {
            return model.tell("the file has changed; wait for its findings");
        }
        model.jump(&span);
        let document = &mut model.documents.current;
        let had_edits = document.is_modified();
        let line = document.line_of(&span);
        if line.and_then(|line| document.edit(|buffer| buffer.apply_fix(line, &edit))) != Some(true)
        {
            return model.complain("the line has changed, so the fix no longer fits");
        }
        // Until the next report, a second press must not apply it again.
        model.findings[index].fix = None;
        model.tell(format!(
            "fixed: {title} ({} undoes it)",
            model.key_for(if model.panes.is_editing() { "undo-typing" } else { "undo" })
        ));
        if !had_edits {
            self.fixed = Some(index);
            model.post(Action::Save);
        } else if !model.panes.is_editing() && index + 1 < model.findings.len() {
            self.select(model, index + 1);
        }
    }

    fn explain(&mut self, model: &mut Model) {
        let Some(finding) = self.current(model).cloned() else { return };
        let theme = model.theme.clone();
        let (glyph, scope) = severity_sign(finding.severity);
        let mut body = vec![Line::from(theme.span(scope, format!("{glyph} {}", finding.message)))];
        body.extend(finding.span.iter().flat_map(|span| quote(model, span)));
        body.extend(
            finding
                .help
                .iter()
                .flat_map(|help| help.lines())
                .map(|help| theme.span("ui.text", help).into()),
        );
        for related in &finding.related {
            body.extend([Line::default(), theme.span("diagnostic.note", &related.message).into()]);
            body.extend(quote(model, &related.span));
        }
        body.extend(finding.fix.iter().flat_map(|fix| preview(model, fix)).flatten());
        let launch = finding.launch.iter().map(|launch| format!(" · in {launch}"));
        let site = finding
            .site
            .iter()
            .map(|site| format!(" · workgroup {:?}, wave {}", site.workgroup, site.wave));
        let whence = format!("{} ({})", finding.severity.name(), finding.origin.name());
        let whence = whence + &launch.chain(site).collect::<String>();
        body.extend([Line::default(), theme.span("ui.muted", whence).into()]);
        if let Some(code) = codes::all().find(|code| code.name == finding.code) {
            body.push(theme.span("ui.header", code.summary).into());
            body.extend(
                code.explanation.split("\n\n").map(|paragraph| markdown(paragraph, &theme)),
            );
        }

        let mut dialog = Dialog::new(finding.code.clone(), body);
        if let Some(offer) = finding.fix {
            dialog = dialog.answer('f', format!("fix: {}", offer.title), |model: &mut Model| {
                model.call(Self::fix)
            });
        }
        for (key, related) in ('1'..='6').zip(finding.related) {
            dialog = dialog.answer(key, format!("go to {}", short(&related.span)), move |model| {
                model.jump(&related.span)
            });
        }
        model.push(dialog);
    }
}

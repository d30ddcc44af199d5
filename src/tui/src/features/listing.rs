//! The listing: the code as it lies in memory, beside the source and linked to it both ways.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use ratatui::layout::{Position, Rect};
use ratatui::text::{self, Line};

use crate::kit::canvas::Canvas;
use crate::kit::syntax::Colouring;
use crate::kit::table::Table;
use crate::kit::theme::severity_sign;
use crate::model::{Action, Command, Feature, Memo, Model, Pane, PaneOf, Scene, Scope, Slot, View};
use code_object::{Located, Program, Stretch};
use diagnostic::{Span, counted};
use editor::{Motion, file_name};
use pipeline::query::lines::{instruction_count, is_same_line, origins};
use toolchain::{Kind, Listing, Row};

const FOOTER_ROWS: u16 = 2;
const PANE: Pane = Pane { leaves_room: true, ..Pane::new("listing", Slot::Beside) };

/// The listing of the last program that built, and the selected row.
#[derive(Default)]
pub struct CodeListing {
    shown: Memo<(), Shown>,
    table: Table,
    /// The source's cursor, when the selection last agreed with it.
    followed: Option<Span>,
    colouring: RefCell<Option<Colouring>>,
}

struct Shown {
    program: Arc<Program>,
    listing: Listing,
}

impl Feature for CodeListing {
    const TITLE: &'static str = "The listing";
    const PANES: &'static [PaneOf<Self>] = &[PaneOf::new(PANE)];
    #[rustfmt::skip]
    const COMMANDS: &'static [Command<Self>] = &[
        Command::new("listing", "A alt-a", "Show addresses, encodings and instructions beside the source, or hide them", Self::toggle).hint_in(Scope::Home(Slot::Source), "listing"),
        Command::new("go-to-source", "enter", "Go to the line that this instruction comes from", Self::go_to_source).in_pane(PANE).hint("go to line"),
        Command::new("go-to-origin", "u", "Go to the line that its `.loc` names, or the header that it was inlined from", Self::go_to_origin).in_pane(PANE).when(Self::has_origin).hint("origin"),
    ];

    fn handle(&mut self, model: &mut Model, action: &Action) {
        let is_compiled =
            || model.runs.report.iter().any(|it| matches!(it.kind, Kind::Compiled(_)));
        match action {
            Action::Finished { .. } => self.followed = None,
            Action::Reported { is_first: true, .. }
                if is_compiled() && !model.panes.is_open(PANE) =>
            {
                self.toggle(model)
            }
            _ => {}
        }
    }
}

impl View for CodeListing {
    fn title(&self, model: &Model) -> String {
        if model.runs.is_stale(&model.runs.built) { "Listing (stale)" } else { "Listing" }.into()
    }

    fn detail(&self, model: &Model) -> Line<'static> {
        let program = model.runs.built.as_ref().and_then(|report| report.program.as_ref());
        let count = program.map(|program| counted(instruction_count(program), "instruction"));
        count.map(|count| model.theme.span("ui.muted", count)).into_iter().collect()
    }

    fn before_frame(&mut self, model: &mut Model, inside: Rect) {
        let cursor = model.cursor_span();
        if let Some(shown) = self.shown(model).filter(|_| cursor != self.followed) {
            let rows = Rect { height: inside.height.saturating_sub(FOOTER_ROWS), ..inside };
            self.follow_cursor(model, &shown, cursor.as_ref(), rows);
        }
    }

    fn draw(&self, Scene { model, .. }: Scene, canvas: &mut Canvas) {
        let Some(shown) = self.shown(model) else { return canvas.remark("nothing has built yet") };
        let footer = canvas.take_bottom(FOOTER_ROWS.into()).area;
        let cursor = model.cursor_span();
        let mut colouring = self.colouring.borrow_mut();
        let colouring = colouring.get_or_insert_with(Colouring::assembly);
        for index in self.table.window(shown.listing.rows.len(), canvas.area) {
            let area = canvas.take_top(1).area;
            let line = shown.row(
                &shown.listing.rows[index],
                cursor.as_ref(),
                model,
                colouring,
                canvas.width(),
            );
            canvas.part(area).push(line);
            if index == self.table.selected() && canvas.focused {
                canvas.part(area).highlight("ui.selection");
            }
        }
        self.draw_footer(model, &mut canvas.part(footer));
    }

    fn move_by(&mut self, model: &mut Model, motion: Motion) {
        self.table.move_by(motion);
        self.lead(model);
    }

    fn click(&mut self, model: &mut Model, at: Position, _: bool) {
        if self.table.click(at) {
            self.lead(model);
        }
    }
}

impl Shown {
    /// A row: a sign, the source line, the address, the instruction and, if it fits, the encoding.
    fn row(
        &self,
        row: &Row,
        cursor: Option<&Span>,
        model: &Model,
        colouring: &mut Colouring,
        width: usize,
    ) -> Line<'static> {
        let theme = model.theme.clone();
        if let Some(label) = &row.label {
            return theme.span("entity.name.label", format!("{label}:")).into();
        }
        let located = &self.program.code[row.instruction];
        let stretch = self.program.source.stretch(located.address);
        let is_linked = stretch.zip(cursor).is_some_and(|(it, cursor)| is_linked(it, cursor));
        let mut findings = model.findings.iter();
        let sign = match findings.find(|it| it.address == Some(located.address)) {
            Some(finding) => severity_sign(finding.severity),
            None => (if is_linked { "▌" } else { " " }, "ui.accent"),
        };
        let number = stretch.and_then(|it| place_in_sight(it, model)).filter(|it| it.line > 0);
        let number = number.map(|span| span.line.to_string()).unwrap_or_default();
        let digits = model.documents.current.buffer.line_count().to_string().len();
        let scope = if is_linked { "ui.linenr.cursor" } else { "ui.linenr" };
        let mut line = Line::from(vec![
            theme.span(sign.1, sign.0),
            theme.span(scope, format!("{number:>digits$} ")),
            theme.span("ui.muted", format!("{:05x} ", located.address)),
        ]);

        line.extend(colouring.paint(&self.listing.text(located), &theme));
        let encoding = format!("{:<17}", Listing::encoding(located));
        if let Some(gap @ 1..) = width.checked_sub(line.width() + encoding.len()) {
            line.extend([text::Span::raw(" ".repeat(gap)), theme.span("ui.muted", encoding)]);
        }
        line
    }
}

fn is_linked(stretch: &Stretch, cursor: &Span) -> bool {
    origins(stretch).any(|span| is_same_line(span, cursor))
}

/// The first of those lines that is in the document on show.
fn place_in_sight<'a>(stretch: &'a Stretch, model: &Model) -> Option<&'a Span> {
    origins(stretch).find(|span| span.file == model.documents.current.path)
}

impl CodeListing {
    /// The work is left until the listing shows.
    fn shown(&self, model: &Model) -> Option<Rc<Shown>> {
        let report = model.runs.built.as_ref()?;
        let program = report.program.clone()?;
        Some(self.shown.get(report, (), || Shown { listing: Listing::of(&program), program }))
    }

    /// Brings the instructions of the source's cursor into sight: those of the chosen kernel first.
    fn follow_cursor(&mut self, model: &Model, shown: &Shown, cursor: Option<&Span>, area: Rect) {
        self.followed = cursor.cloned();
        let (Shown { program, listing }, Some(cursor)) = (shown, cursor) else { return };
        let kernel = model.runs.built.iter().flat_map(|report| &report.kernels).next();
        let entry = kernel.map_or(0, |it| it.kernel.entry);
        let linked = program.source.stretches.iter().filter(|it| is_linked(it, cursor));
        let address = linked.map(|it| it.addresses.start).min_by_key(|&it| (it < entry, it));
        let Some(index) = address.and_then(|address| program.index_of(address)) else { return };
        let row = listing.row_of(index);
        let table = &mut self.table;
        // Visiting the rows on either side leaves some of both in sight.
        for selected in [row + usize::from(area.height) / 2, row.saturating_sub(2), row] {
            table.select(selected);
            table.window(listing.rows.len(), area);
        }
    }

    /// Moves the source's cursor to the selected instruction's line.
    fn lead(&mut self, model: &mut Model) {
        let stretch = self.selected(model).and_then(|(_, stretch)| stretch);
        let span = stretch.map(|it| place_in_sight(it, model).unwrap_or(&it.span).clone());
        if let Some(span) = span.filter(|span| span.line > 0) {
            model.reveal(&span);
        }
        self.followed = model.cursor_span();
    }

    /// The selected instruction's encoding, and every line that it comes from.
    fn draw_footer(&self, model: &Model, canvas: &mut Canvas) {
        let Some((located, stretch)) = self.selected(model) else { return };
        let place = |span: &Span| format!("{}:{}", file_name(&span.file), span.line);
        let places = stretch.into_iter().flat_map(origins).filter(|span| span.line > 0).map(place);
        let places = places.collect::<Vec<_>>().join(" ← ");
        canvas.push(model.theme.span("ui.border", "─".repeat(canvas.width())));
        let text = format!("{:#x}: {}  {places}", located.address, Listing::encoding(located));
        canvas.push(model.theme.span("ui.muted", text));
    }

    fn selected<'a>(&self, model: &'a Model) -> Option<(&'a Located, Option<&'a Stretch>)> {
        let program = model.runs.built.as_ref()?.program.as_ref()?;
        let located = program
            .code
            .get(self.shown(model)?.listing.rows.get(self.table.selected())?.instruction)?;
        Some((located, program.source.stretch(located.address)))
    }

    fn toggle(&mut self, model: &mut Model) {
        model.panes.toggle(PANE);
        self.followed = None;
    }

    fn go_to_source(&mut self, model: &mut Model) {
        match self.selected(model).and_then(|(_, stretch)| stretch).map(|it| it.span.clone()) {
            Some(span) => self.visit(model, &span),
            None => model.tell("this instruction comes from no line"),
        }
    }

    fn origin<'a>(&self, model: &'a Model) -> Option<&'a Span> {
        self.selected(model)?.1?.origin.as_ref()
    }

    fn has_origin(&self, model: &Model) -> bool {
        self.origin(model).is_some()
    }

    fn go_to_origin(&mut self, model: &mut Model) {
        match self.origin(model).cloned() {
            Some(span) if span.file.is_file() => self.visit(model, &span),
            Some(span) => model.complain(format!("{} is not on this machine", span.file.display())),
            None => {}
        }
    }

    /// Goes to a line, and keeps the selection among the instructions that share it.
    fn visit(&mut self, model: &mut Model, span: &Span) {
        model.jump(span);
        self.followed = model.cursor_span();
    }
}

//! The stepper's tables of scalar and vector registers.

use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::Stepping;
use super::paint::draw_heading;
use super::session::Session;
use crate::kit::canvas::Canvas;
use crate::kit::table::Column;
use crate::kit::theme::Theme;
use inspect::Notation;
use inspect::stepper::Moment;
use isa::Register;
use pipeline::query::arguments::held_by;
use pipeline::stepping::SteppedLaunch;

/// Lanes shown to the left of the chosen one.
const LANES_BEFORE: usize = 2;
const LONGEST_ALIAS: usize = 16;

/// Whether the last instruction gave a register another value in this lane.
fn has_changed(moment: &Moment, register: Register, lane: usize) -> bool {
    let now = moment.wave().read(register, lane);
    moment.last.as_ref().is_some_and(|(_, before)| before.read(register, lane) != now)
}

fn scope(has_changed: bool) -> &'static str {
    if has_changed { "value.changed" } else { "ui.text" }
}

/// A register's name, with a star if the last instruction wrote it, and the source's name for it.
fn name(session: &Session, moment: &Moment, register: Register, theme: &Theme) -> Span<'static> {
    let alias = session.subject().and_then(|it| it.name_of(register)).unwrap_or_default();
    let alias = if alias.is_empty() { String::new() } else { format!(" {alias:.LONGEST_ALIAS$}") };
    let mut writes = moment.last.iter().flat_map(|(effect, _)| &effect.writes);
    match writes.any(|written| written.register.overlaps(register)) {
        true => theme.span("value.changed", format!("{register}*{alias}")),
        false => theme.span("ui.muted", format!("{register} {alias}")),
    }
}

/// EXEC, VCC and SCC.
pub fn flags_line(moment: &Moment, theme: &Theme) -> Line<'static> {
    let wave = moment.wave();
    let flags = [Register::EXEC, Register::VCC].map(|mask| mask.for_wave(wave.lanes() as u32));
    let flag = |(label, register): (&str, Register)| {
        let dwords = wave.read(register, 0);
        let text = match Notation::Guess.show(&dwords[..1], moment.stage.context()) {
            undefined if undefined == "?" => undefined,
            bit if register == Register::SCC => bit,
            _ => dwords.iter().rev().map(|dword| format!("{dword:08x}")).collect(),
        };
        let value = theme.span(scope(has_changed(moment, register, 0)), text + "  ");
        [theme.span("ui.muted", format!("{label} ")), value]
    };
    [("scc", Register::SCC), ("exec", flags[0]), ("vcc", flags[1])]
        .into_iter()
        .flat_map(flag)
        .collect()
}

impl Stepping {
    /// The rows of the scalar table. EXEC, VCC and SCC have a line of their own.
    pub(super) fn scalars(&self) -> Vec<Register> {
        self.session.subject().map(SteppedLaunch::scalars).unwrap_or_default()
    }

    /// The rows of the vector table.
    pub(super) fn vectors(&self) -> Vec<Register> {
        self.session.subject().map(SteppedLaunch::vectors).unwrap_or_default()
    }

    /// A row for each scalar register, with the argument that it holds.
    pub(super) fn draw_scalars(&self, canvas: &mut Canvas) {
        let (Some(moment), Some(analysis)) =
            (self.session.moment(), self.session.subject().and_then(SteppedLaunch::analysis))
        else {
            return;
        };
        let context = moment.stage.context();
        let wave = moment.wave();
        let theme = canvas.theme.clone();
        let holdings = analysis.kernargs.holdings(context.program, &analysis.cfg, wave.pc);
        let holding = |register: Register| {
            held_by(register.index.into(), holdings.as_ref()?, &analysis.kernargs.layout)
        };
        let value = |register: Register| {
            let pair = Register { index: register.index & !1, count: 2, ..register };
            let as_pair = Notation::Guess.show(&wave.read(pair, 0), context);
            match as_pair.starts_with('&') {
                true if register.index == pair.index => as_pair,
                true => String::new(),
                false => Notation::Guess.show(&wave.read(register, 0), context),
            }
        };
        let registers = self.scalars();
        let row = |index: usize| {
            let register = registers[index];
            let scope = scope(has_changed(moment, register, 0));
            vec![
                name(&self.session, moment, register, &theme),
                theme.span(scope, format!("{:08x}", wave.read(register, 0)[0])),
                theme.span(scope, value(register)),
                theme.span("ui.accent", holding(register).unwrap_or_default()),
            ]
        };
        draw_heading(canvas, "scalars", Vec::new());
        self.view.scalars.draw(canvas, &[Column::Left(""); 4], registers.len(), row);
    }

    /// A row for each vector register, across as many lanes as fit. Idle lanes are in parentheses.
    pub(super) fn draw_vectors(&self, canvas: &mut Canvas) {
        let registers = self.vectors();
        let notation = self.notation;
        let Some(moment) = self.session.moment() else { return };
        let wave = moment.wave();
        let theme = canvas.theme.clone();
        draw_heading(
            canvas,
            "vectors",
            vec![theme.span("ui.muted", format!("as {}", notation.name()))],
        );
        let is_active = |lane: usize| wave.exec() >> lane & 1 != 0;
        let notation_of = |register| match notation {
            Notation::Guess => moment.types.notation(register, moment.stage.context()),
            chosen => chosen,
        };
        let label = |register| {
            let mut label = name(&self.session, moment, register, &theme);
            if let (Notation::Guess, Notation::As(element)) = (notation, notation_of(register)) {
                label.content = format!("{} {}", label.content, element.name()).into();
            }
            label
        };
        let cell = |register: Register, lane: usize| {
            let notation = notation_of(register);
            let run = Register { count: notation.dwords() as u16, ..register };
            let text = notation.show(&wave.read(run, lane), moment.stage.context());
            match has_changed(moment, register, lane) {
                false if !is_active(lane) => theme.span("ui.muted", text),
                has_changed => theme.span(scope(has_changed), text),
            }
        };
        let heading = |lane: usize| {
            let sign = if lane == moment.focus.lane { "▾" } else { "" };
            if is_active(lane) { format!("{sign}{lane}") } else { format!("{sign}({lane})") }
        };

        let under_headings = Rect { height: canvas.area.height.saturating_sub(1), ..canvas.area };
        let shown = &registers[self.view.vectors.window(registers.len(), under_headings)];
        let width = |lane| {
            let cells = shown.iter().map(|&register| cell(register, lane).width());
            cells.fold(heading(lane).chars().count(), usize::max) + 2
        };
        let names = shown.iter().map(|&it| label(it).width());
        let room = canvas.width().saturating_sub(names.fold("v255*".len(), usize::max));
        let fitting = |first| {
            let mut left = room;
            let fits =
                |&lane: &usize| left.checked_sub(width(lane)).map(|rest| left = rest).is_some();
            first..first + (first..wave.lanes()).take_while(fits).count()
        };
        let lane = moment.focus.lane;
        let mut choices = (lane.saturating_sub(LANES_BEFORE)..=lane).map(fitting);
        let lanes = choices.find(|lanes| lanes.contains(&lane)).unwrap_or(lane..lane + 1);

        let headings: Vec<String> = lanes.clone().map(heading).collect();
        let columns = headings.iter().map(|heading| Column::Right(heading));
        let columns: Vec<Column> = [Column::Left("lane")].into_iter().chain(columns).collect();
        self.view.vectors.draw(canvas, &columns, registers.len(), |index| {
            let cells = lanes.clone().map(|lane| cell(registers[index], lane));
            [label(registers[index])].into_iter().chain(cells).collect()
        });
    }
}

//! What the kernarg pane shows: the kernel's own layout, or the planner's.

use super::picture::Picture;
use crate::kit::canvas::{Canvas, wrap};
use crate::model::{AtCursor, Memo, Model};
use abi::{Holding, How, Layout, Place};
use analysis::kernargs::Reordering;
use diagnostic::listed;
use pipeline::query::arguments::{held_in, read_by, value};

const MAX_MOVE_ROWS: usize = 3;

/// What the SGPRs hold, by the kernel's entry and the instruction.
pub type Holdings = Memo<(u64, usize), Option<Vec<Holding>>>;

/// Says which arguments the last build has moved.
pub fn draw_moves(moves: &[String], canvas: &mut Canvas) {
    if !moves.is_empty() {
        let line = canvas.theme.span("value.changed", format!("moved: {}", moves.join("; ")));
        let rows = wrap(&line.into(), canvas.width(), 2).into_iter();
        rows.take(MAX_MOVE_ROWS.max(canvas.height() / 4)).for_each(|row| canvas.push(row));
    }
}

/// The kernel's own layout, with the SGPRs as they are at the cursor.
pub fn map<'a>(
    model: &Model,
    here: &AtCursor,
    layout: &'a Layout,
    plan: Option<&Reordering>,
    known: &Holdings,
) -> Picture<'a> {
    let kernargs = &here.analysis.kernargs;
    let cfg = &here.analysis.cfg;
    let launch = model.launch_of(&here.kernel);
    let values = layout.args.iter().map(|slot| launch.and_then(|it| value(it, slot)));
    let gains = plan.iter().filter(|it| !it.gains.is_empty());
    let mut picture = Picture {
        layout,
        rows: kernargs.layout.folded_table().0,
        origins: (0..layout.args.len()).collect(),
        columns: vec![("value", values.map(Option::unwrap_or_default).collect())],
        caption: "SGPRs as first filled".into(),
        sgprs: layout.arrivals(),
        in_use: None,
        remarks: gains.map(|it| it.verdict()).collect(),
    };
    if let Some((index, cursor)) = here.line.next.zip(model.cursor_span()) {
        // Working this out replays the block, which can be 50,000 instructions long.
        let replay = || kernargs.holdings(&here.program, cfg, index);
        let holdings = Option::clone(&known.get(&here.report, (here.kernel.entry, index), replay));
        let place = model.name_of_line(&cursor);
        let read = read_by(&here.analysis, &here.line.instructions);
        let names = listed(read.iter().map(|&index| &layout.args[index].name));
        picture.in_use = read.first().copied();
        picture.caption = match (&holdings, kernargs.main.reaches(cfg, index)) {
            (None, _) => format!("no path reaches {place}"),
            (_, true) if read.is_empty() => format!("SGPRs at {place}"),
            (_, true) => format!("SGPRs at {place}, which reads {names}"),
            (_, false) => format!("SGPRs at {place}, without preloading"),
        };
        let holdings = holdings.unwrap_or_default();
        let held = |argument| held_in(argument, &holdings).unwrap_or_else(|| "-".into());
        picture.columns.push(("here", layout.args.iter().map(held).collect()));
        picture.sgprs = holdings;
    }
    picture
}

/// The planner's layout for the same arguments. Its verdict goes on the canvas at once.
pub fn plan<'a>(
    here: &AtCursor,
    reordering: Option<&'a Reordering>,
    canvas: &mut Canvas,
) -> Option<Picture<'a>> {
    let Some(reordering) = reordering else {
        canvas.remark("the kernel uses no argument, so there is nothing to plan");
        return None;
    };
    canvas.push_wrapped(canvas.theme.span("ui.header", reordering.verdict()));
    let layout = &reordering.plan;
    let own = &here.analysis.kernargs.layout;
    let now =
        |&index: &usize| format!("{} {}", own.args[index].how.fill(), own.args[index].registers());
    let loads = layout
        .loads
        .iter()
        .map(|load| format!("{} from {:#x}", Place::Sgprs(load.sgprs.clone()), load.bytes.start));
    let unused = own.args.iter().filter(|slot| !slot.hidden && slot.how == How::Unused);
    let remarks = [("load", listed(loads)), ("unused:", listed(unused.map(|slot| &slot.name)))];
    let remarks = remarks.into_iter().filter(|it| !it.1.is_empty());
    Some(Picture {
        layout,
        rows: layout.folded_table().0,
        origins: reordering.origins.clone(),
        columns: vec![("now", reordering.origins.iter().map(now).collect())],
        caption: "SGPRs as planned".into(),
        sgprs: layout.arrivals(),
        in_use: None,
        remarks: remarks.map(|(verb, list)| format!("{verb} {list}")).collect(),
    })
}

//! What the kernarg pane shows: the kernel's own layout, or the planner's.

use std::collections::BTreeSet;

use super::picture::Picture;
use crate::tui::app::App;
use crate::tui::canvas::{Canvas, wrap};
use crate::tui::spot::{self, Spot};
use crate::tui::table::Table;
use abi::{Content, Holding, How, Place, Slot, overlap, sgpr_list};
use diagnostic::listed;
use launch::Prepared;

const MAX_MOVE_ROWS: usize = 3;

/// The kernel's own layout, with the SGPRs as they are at the cursor.
pub fn map(app: &App, spot: &Spot, table: &mut Table, canvas: &mut Canvas) {
    let kernargs = &spot.analysis.kernargs;
    let cfg = &spot.analysis.cfg;
    let layout = &kernargs.layout;
    if let moves @ [_, ..] = super::moves(app, spot) {
        let line = app.theme.span("value.changed", format!("moved: {}", moves.join("; ")));
        let rows = wrap(&line.into(), canvas.width(), 2).into_iter();
        rows.take(MAX_MOVE_ROWS.max(canvas.height() / 4)).for_each(|row| canvas.push(row));
    }
    let launch = spot.launch(app);
    let values = layout.args.iter().map(|slot| launch.and_then(|it| value(it, slot)));
    let plan = super::reordering(app, spot);
    let gains = plan.iter().filter(|it| !it.gains.is_empty());
    let mut picture = Picture {
        layout,
        origins: (0..layout.args.len()).collect(),
        columns: vec![("value", values.map(Option::unwrap_or_default).collect())],
        caption: "SGPRs as first filled".into(),
        sgprs: layout.arrivals(),
        in_use: None,
        remarks: gains.map(|it| it.verdict()).collect(),
    };
    if let Some((index, cursor)) = spot.next().zip(app.cursor_span()) {
        // Working this out replays the block, which can be 50,000 instructions long.
        let replay = || kernargs.holdings(&spot.program, cfg, index);
        let holdings = app.kernarg.holdings.get(&spot.report, (spot.kernel.entry, index), replay);
        let place = spot::place(app, &cursor);
        let holdings = Option::clone(&holdings);
        let read = reads(spot);
        let names = listed(read.iter().map(|&index| &layout.args[index].name));
        picture.in_use = read.first().copied();
        picture.caption = match (&holdings, kernargs.main.reaches(cfg, index)) {
            (None, _) => format!("no path reaches {place}"),
            (_, true) if read.is_empty() => format!("SGPRs at {place}"),
            (_, true) => format!("SGPRs at {place}, which reads {names}"),
            (_, false) => format!("SGPRs at {place}, without preloading"),
        };
        let holdings = holdings.unwrap_or_default();
        picture.columns.push(("here", layout.args.iter().map(|it| held(it, &holdings)).collect()));
        picture.sgprs = holdings;
    }
    picture.draw(table, canvas);
}

/// The planner's layout for the same arguments.
pub fn plan(app: &App, spot: &Spot, table: &mut Table, canvas: &mut Canvas) {
    let reordering = super::reordering(app, spot);
    let Some(reordering) = &*reordering else {
        return canvas.remark("the kernel uses no argument, so there is nothing to plan");
    };
    canvas.push_wrapped(app.theme.span("ui.header", reordering.verdict()));
    let layout = &reordering.plan;
    let own = &spot.analysis.kernargs.layout;
    let now =
        |&index: &usize| format!("{} {}", own.args[index].how.fill(), own.args[index].registers());
    let loads = layout
        .loads
        .iter()
        .map(|load| format!("{} from {:#x}", Place::Sgprs(load.sgprs.clone()), load.bytes.start));
    let unused = own.args.iter().filter(|slot| !slot.hidden && slot.how == How::Unused);
    let remarks = [("load", listed(loads)), ("unused:", listed(unused.map(|slot| &slot.name)))];
    let remarks = remarks.into_iter().filter(|it| !it.1.is_empty());
    let picture = Picture {
        layout,
        origins: reordering.origins.clone(),
        columns: vec![("now", reordering.origins.iter().map(now).collect())],
        caption: "SGPRs as planned".into(),
        sgprs: layout.arrivals(),
        in_use: None,
        remarks: remarks.map(|(verb, list)| format!("{verb} {list}")).collect(),
    };
    picture.draw(table, canvas);
}

/// What a launch gives an argument. The launch file may give a struct or a vector in parts.
fn value(launch: &Prepared, slot: &Slot) -> Option<String> {
    if slot.hidden {
        let bytes =
            launch.dispatch.kernarg.get(slot.bytes.start as usize..slot.bytes.end as usize)?;
        return Some(
            bytes.iter().rfold(0_u64, |all, &byte| all << 8 | u64::from(byte)).to_string(),
        );
    }
    let parts = launch.values.iter().filter(|value| slot.bytes.contains(&value.offset));
    Some(parts.map(|value| value.text.as_str()).collect::<Vec<_>>().join(", "))
}

/// The SGPRs that hold some of an argument. A question mark means on some paths only.
fn held(slot: &Slot, holdings: &[Holding]) -> String {
    let holds = |it: &&Holding| matches!(&it.content, Content::Bytes(bytes) if overlap(bytes, &slot.bytes).is_some());
    let mut sgprs: Vec<u32> = holdings.iter().filter(holds).map(|it| it.sgpr).collect();
    sgprs.dedup();
    let doubt = if holdings.iter().filter(holds).all(|it| it.certain) { "" } else { "?" };
    if sgprs.is_empty() { "-".into() } else { sgpr_list(&sgprs) + doubt }
}

/// The arguments that the cursor's line reads.
fn reads(spot: &Spot) -> BTreeSet<usize> {
    let kernargs = &spot.analysis.kernargs;
    let uses = spot.own().iter().flat_map(|&index| kernargs.main.uses_at(index));
    let bytes = uses.filter_map(|it| it.fact.tag.bytes());
    bytes.flat_map(|bytes| kernargs.layout.args_in(bytes)).map(|(index, _)| index).collect()
}

//! How the open panes share the screen. Room follows what each has to say.

use ratatui::layout::{Constraint, Layout, Rect};

use crate::model::{Need, Panes, Slot};
use pipeline::config::Arrangement;

/// A column's share of the width, and its slots' shares of the height.
type Shares = (i16, &'static [(Slot, i16)]);

/// A pane's claim to the height of its column.
struct Claim {
    slot: Slot,
    share: u16,
    /// The most rows that it has use for, with its border.
    most: Option<u16>,
    /// Whether it may be left with only its title.
    can_yield: bool,
}

const COLUMNS: &[Shares] = &[
    (38, &[(Slot::Source, 100)]),
    (22, &[(Slot::Kernel, 100)]),
    (19, &[(Slot::Findings, 100)]),
    (22, &[(Slot::Launch, 100)]),
];
const STACK: &[Shares] = &[
    (55, &[(Slot::Source, 100)]),
    (45, &[(Slot::Kernel, 34), (Slot::Findings, 31), (Slot::Launch, 38)]),
];
const GRID: &[Shares] = &[
    (54, &[(Slot::Source, 62), (Slot::Findings, 38)]),
    (46, &[(Slot::Kernel, 50), (Slot::Launch, 50)]),
];
const ROWS: &[Shares] =
    &[(100, &[(Slot::Source, 50), (Slot::Kernel, 20), (Slot::Findings, 28), (Slot::Launch, 26)])];
const BESIDE: &[Shares] = &[(42, &[(Slot::Source, 100)]), (34, &[(Slot::Beside, 100)])];
const BESIDE_ABOVE: &[Shares] = &[
    (45, &[(Slot::Source, 70), (Slot::Findings, 20)]),
    (35, &[(Slot::Beside, 30), (Slot::Launch, 35)]),
];
const BELOW: &[Shares] = &[(100, &[(Slot::Source, 30), (Slot::Beside, 25)])];
const NARROW: &[Shares] = &[(100, &[(Slot::Source, 60), (Slot::Findings, 30)])];
const COMPANION: &[Shares] =
    &[(100, &[(Slot::Findings, 36), (Slot::Launch, 34), (Slot::Kernel, 30)])];

/// However far the user shrinks a pane, it keeps this share.
const LEAST_SHARE: i16 = 8;
const BORDER_ROWS: u16 = 2;
/// A pane has this many, or else only its title.
const LEAST_ROWS: u16 = 5;
/// A column whose panes have nothing to say is as wide as a title.
const IDLE_WIDTH: u16 = 17;

/// What a need makes of a share of the width and of the height, in tenths.
fn tenths(need: Need, screen: Rect) -> [i16; 2] {
    match need {
        Need::Nothing | Need::Little => [9, 8],
        Need::Usual => [10, 10],
        Need::Much if screen.width >= 160 => [20, 30],
        Need::Much => [15, 30],
    }
}

/// Shares out an area. `rows_wanted` says how many rows a slot has use for at a width, if not all.
pub fn place(
    panes: &Panes,
    area: Rect,
    need: impl Fn(Slot) -> Need,
    rows_wanted: impl Fn(Slot, usize) -> Option<usize>,
) -> Vec<(Slot, Rect)> {
    let focus = panes.focused();
    let share = |base: i16, tenths: i16, extra: i16| {
        (base * tenths / 10 + extra).max(LEAST_SHARE).cast_unsigned()
    };
    let is_idle = |slot| need(slot) == Need::Nothing && panes.extra(slot) == [0; 2];
    let claim = |&(slot, base): &(Slot, i16), width: u16| {
        let [_, extra] = panes.extra(slot);
        // Resizing must also work on a pane that takes less than its share.
        let added = isize::from(extra) * area.height as isize / 100;
        let rows = rows_wanted(slot, width.saturating_sub(2).into());
        let rows = rows.map(|rows| rows.saturating_add_signed(added).max(1));
        let framed = rows.map(|rows| rows.min(area.height.into()) as u16 + BORDER_ROWS);
        Claim {
            slot,
            share: share(base, tenths(need(slot), area)[1], extra),
            most: if is_idle(slot) && slot != focus { Some(1) } else { framed },
            can_yield: slot != focus
                && (need(slot) < Need::Usual || slot == Slot::Kernel && need(slot) != Need::Much),
        }
    };
    let mut columns: Vec<(Constraint, Vec<(Slot, i16)>)> = Vec::new();
    for &(base, slots) in shares(panes, area, &need) {
        let open = Vec::from_iter(slots.iter().copied().filter(|it| !panes.is_folded(it.0)));
        let Some(greatest) = open.iter().map(|it| need(it.0)).max() else { continue };
        let extra = open.iter().map(|it| panes.extra(it.0)[0]).sum();
        let width = match open.iter().all(|it| is_idle(it.0)) {
            true => Constraint::Length(IDLE_WIDTH),
            false => Constraint::Fill(share(base, tenths(greatest, area)[0], extra)),
        };
        columns.push((width, open));
    }
    let areas = Layout::horizontal(columns.iter().map(|column| column.0)).split(area);
    let mut placed = Vec::new();
    for ((_, slots), &area) in columns.iter().zip(areas.iter()) {
        let claims = Vec::from_iter(slots.iter().map(|it| claim(it, area.width)));
        let areas = Layout::vertical(heights(&claims, area.height)).split(area);
        placed.extend(claims.iter().map(|claim| claim.slot).zip(areas.iter().copied()));
    }
    if placed.iter().any(|&(slot, _)| slot == focus) { placed } else { vec![(focus, area)] }
}

/// The focused pane is alone on screen if it is not among these.
fn shares(panes: &Panes, area: Rect, need: impl Fn(Slot) -> Need) -> &'static [Shares] {
    let is_pressed = COMPANION[0].1.iter().any(|it| need(it.0) == Need::Much);
    match (panes.arrangement, area.width) {
        _ if panes.zoomed || area.height < 12 => &[],
        (Arrangement::Companion, _) if panes.has_beside() => &[(100, &[(Slot::Beside, 100)])],
        (Arrangement::Companion, _) => COMPANION,
        (_, ..70) if panes.has_beside() => &[],
        _ if panes.beside_leaves_room() && area.height >= 20 => BESIDE_ABOVE,
        (Arrangement::Auto, ..100) if panes.has_beside() => BELOW,
        (Arrangement::Auto, ..160) if panes.showing(Slot::Beside).is_some_and(|it| it.is_wide) => {
            BELOW
        }
        _ if panes.has_beside() => BESIDE,
        (_, ..70) => NARROW,
        (Arrangement::Auto, ..100) if is_pressed => ROWS,
        (Arrangement::Grid, _) | (Arrangement::Auto, ..100) => GRID,
        (Arrangement::Auto, ..160) if area.height < 30 && !is_pressed => GRID,
        (Arrangement::Stack, _) | (Arrangement::Auto, ..160) => STACK,
        (Arrangement::Columns | Arrangement::Auto, _) => COLUMNS,
    }
}

/// A pane that needs less than its share takes what it needs, one whose share is of no use keeps its
/// title, and the others share the rest.
fn heights(claims: &[Claim], height: u16) -> Vec<Constraint> {
    let mut heights: Vec<_> = claims.iter().map(|claim| Constraint::Fill(claim.share)).collect();
    let mut open: Vec<usize> = (0..claims.len()).collect();
    open.sort_by_key(|&index| (claims[index].most.unwrap_or(u16::MAX), claims[index].share));
    let mut rows = u32::from(height);
    // The last one fills the column, whatever it needs.
    while open.len() > 1 {
        let shares: u32 = open.iter().map(|&index| u32::from(claims[index].share)).sum();
        let due = |index: usize| rows * u32::from(claims[index].share) / shares;
        let content = open.iter().find_map(|&index| {
            Some((index, claims[index].most.filter(|&most| u32::from(most) <= due(index))?))
        });
        let least = |index: usize| match &claims[index] {
            Claim { can_yield: true, .. } => 1,
            Claim { most, .. } => most.unwrap_or(LEAST_ROWS).min(LEAST_ROWS),
        };
        let starved = open.iter().copied().filter(|&index| due(index) < LEAST_ROWS.into());
        let starved = starved.map(|index| (index, least(index))).min_by_key(|it| it.1);
        let Some((index, taken)) = content.or(starved) else { break };
        heights[index] = Constraint::Length(taken);
        rows = rows.saturating_sub(taken.into());
        open.retain(|&other| other != index);
    }
    heights
}

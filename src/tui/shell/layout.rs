//! How the open panes share the screen.

use ratatui::layout::{Constraint, Layout, Rect};

use crate::tui::model::{Panes, Slot};
use pipeline::config::Arrangement;

/// A column's share of the width, and its slots' shares of the height.
type Shares = (i16, &'static [(Slot, i16)]);

/// A pane's claim to the height of its column.
struct Claim {
    slot: Slot,
    share: u16,
    /// The most rows that it has use for.
    most: Option<u16>,
}

const COLUMNS: &[Shares] = &[
    (38, &[(Slot::Source, 100)]),
    (21, &[(Slot::Kernel, 100)]),
    (19, &[(Slot::Findings, 100)]),
    (22, &[(Slot::Launch, 100)]),
];
const STACK: &[Shares] = &[
    (55, &[(Slot::Source, 100)]),
    (45, &[(Slot::Kernel, 31), (Slot::Findings, 31), (Slot::Launch, 38)]),
];
const GRID: &[Shares] = &[
    (56, &[(Slot::Source, 62), (Slot::Findings, 38)]),
    (44, &[(Slot::Kernel, 50), (Slot::Launch, 50)]),
];
const BESIDE: &[Shares] = &[(45, &[(Slot::Source, 100)]), (55, &[(Slot::Beside, 100)])];
const BESIDE_ABOVE: &[Shares] = &[
    (45, &[(Slot::Source, 70), (Slot::Findings, 30)]),
    (55, &[(Slot::Beside, 70), (Slot::Launch, 30)]),
];
const NARROW: &[Shares] = &[(100, &[(Slot::Source, 60), (Slot::Findings, 40)])];

/// However far the user shrinks a pane, it keeps this share.
const LEAST_SHARE: i16 = 8;
const BORDER_ROWS: u16 = 2;

/// Shares out an area. `rows_wanted` says how many rows a slot has use for, if not all.
pub fn place(
    panes: &Panes,
    area: Rect,
    rows_wanted: impl Fn(Slot) -> Option<usize>,
) -> Vec<(Slot, Rect)> {
    let share = |base: i16, extra: i16| (base + extra).max(LEAST_SHARE).cast_unsigned();
    let claim = |&(slot, base): &(Slot, i16)| {
        let [_, extra] = panes.extra(slot);
        // Resizing must also work on a pane that takes less than its share.
        let added = isize::from(extra) * area.height as isize / 100;
        let rows = rows_wanted(slot).map(|rows| rows.saturating_add_signed(added).max(1));
        let framed = rows.map(|rows| rows.min(area.height.into()) as u16 + BORDER_ROWS);
        Claim { slot, share: share(base, extra), most: framed }
    };
    let mut columns: Vec<(Constraint, Vec<Claim>)> = Vec::new();
    for &(width, slots) in shares(panes, area) {
        let open = || slots.iter().filter(|&&(slot, _)| !panes.is_folded(slot));
        let width = share(width, open().map(|&(slot, _)| panes.extra(slot)[0]).sum());
        let claims = open().map(claim).collect();
        columns.extend(open().next().map(|_| (Constraint::Fill(width), claims)));
    }
    let areas = Layout::horizontal(columns.iter().map(|column| column.0)).split(area);
    let mut placed = Vec::new();
    for ((_, claims), &area) in columns.iter().zip(areas.iter()) {
        let areas = Layout::vertical(heights(claims, area.height)).split(area);
        placed.extend(claims.iter().map(|claim| claim.slot).zip(areas.iter().copied()));
    }
    let focus = panes.focused();
    if placed.iter().any(|&(slot, _)| slot == focus) { placed } else { vec![(focus, area)] }
}

/// The focused pane is alone on screen if it is not among these.
fn shares(panes: &Panes, area: Rect) -> &'static [Shares] {
    match (panes.arrangement, area.width) {
        _ if panes.zoomed || area.height < 12 => &[],
        (_, ..70) if panes.has_beside() => &[],
        _ if panes.beside_leaves_room() && area.height >= 20 => BESIDE_ABOVE,
        _ if panes.has_beside() => BESIDE,
        (_, ..70) => NARROW,
        (Arrangement::Grid, _) | (Arrangement::Auto, ..100) => GRID,
        (Arrangement::Auto, ..160) if area.height < 30 => GRID,
        (Arrangement::Stack, _) | (Arrangement::Auto, ..160) => STACK,
        (Arrangement::Columns | Arrangement::Auto, _) => COLUMNS,
    }
}

/// A pane that needs less than its share takes what it needs, and the others share the rest.
fn heights(claims: &[Claim], height: u16) -> Vec<Constraint> {
    let mut heights: Vec<_> = claims.iter().map(|claim| Constraint::Fill(claim.share)).collect();
    let mut order: Vec<usize> = (0..claims.len()).collect();
    order.sort_by_key(|&index| claims[index].most.unwrap_or(u16::MAX));
    let mut rows = u32::from(height);
    let mut shares: u32 = claims.iter().map(|claim| u32::from(claim.share)).sum();
    // The last one fills the column, whatever it needs.
    for &index in &order[..order.len().saturating_sub(1)] {
        let share = u32::from(claims[index].share);
        if let Some(most) = claims[index].most.filter(|&it| u32::from(it) <= rows * share / shares)
        {
            heights[index] = Constraint::Length(most);
            rows -= u32::from(most);
            shares -= share;
        }
    }
    heights
}

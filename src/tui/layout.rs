//! Which views are on screen, where, and which has the focus.

use ratatui::layout::{Constraint, Layout, Position, Rect};

use super::features::View;

/// A place for a view.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    Source,
    Kernarg,
    Diagnostics,
    Results,
    /// Beside the source, in place of the other three.
    Beside,
}

/// How the four panes share the screen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Arrangement {
    /// By the window's width.
    #[default]
    Auto,
    /// Side by side.
    Columns,
    /// The source beside a stack of the others.
    Stack,
    /// Two by two.
    Grid,
}

/// The panes.
pub struct Panes {
    pub arrangement: Arrangement,
    /// Whether the focused pane has the whole screen.
    pub zoomed: bool,
    focus: Slot,
    /// In the order of [`Slot`].
    panes: [Pane; 5],
    /// Where each slot was last drawn.
    placed: Vec<(Slot, Rect)>,
}

#[derive(Default)]
struct Pane {
    /// The last one shows. Those of the four panes start with a view that never closes.
    views: Vec<&'static dyn View>,
    folded: bool,
    /// What the user has added to its share of the width and of the height, in hundredths.
    extra: [i16; 2],
}

/// A column's share of the width, and its slots' shares of the height.
type Shares = (i16, &'static [(Slot, i16)]);

/// A pane's claim to the height of its column.
struct Claim {
    slot: Slot,
    share: u16,
    /// The most rows that it has use for.
    most: Option<u16>,
}

/// Every slot, in order.
pub const SLOTS: [Slot; 5] =
    [Slot::Source, Slot::Kernarg, Slot::Diagnostics, Slot::Results, Slot::Beside];
const COLUMNS: &[Shares] = &[
    (38, &[(Slot::Source, 100)]),
    (21, &[(Slot::Kernarg, 100)]),
    (19, &[(Slot::Diagnostics, 100)]),
    (22, &[(Slot::Results, 100)]),
];
const STACK: &[Shares] = &[
    (55, &[(Slot::Source, 100)]),
    (45, &[(Slot::Kernarg, 31), (Slot::Diagnostics, 31), (Slot::Results, 38)]),
];
const GRID: &[Shares] = &[
    (56, &[(Slot::Source, 62), (Slot::Diagnostics, 38)]),
    (44, &[(Slot::Kernarg, 50), (Slot::Results, 50)]),
];
const BESIDE: &[Shares] = &[(45, &[(Slot::Source, 100)]), (55, &[(Slot::Beside, 100)])];
const BESIDE_ABOVE: &[Shares] = &[
    (45, &[(Slot::Source, 70), (Slot::Diagnostics, 30)]),
    (55, &[(Slot::Beside, 70), (Slot::Results, 30)]),
];
const NARROW: &[Shares] = &[(100, &[(Slot::Source, 60), (Slot::Diagnostics, 40)])];

impl Slot {
    /// The digit that goes to it.
    pub fn number(self) -> Option<usize> {
        (self != Self::Beside).then_some(self as usize + 1)
    }
}

impl Panes {
    /// The four panes with their own views, and the focus on the source.
    pub fn new(views: [&'static dyn View; 4]) -> Self {
        let mut panes: [Pane; 5] = Default::default();
        panes.iter_mut().zip(views).for_each(|(pane, view)| pane.views.push(view));
        let arrangement = Arrangement::Auto;
        let focus = Slot::Source;
        Self { arrangement, zoomed: false, focus, panes, placed: Vec::new() }
    }

    /// The slot that has the focus.
    pub fn focused(&self) -> Slot {
        self.focus
    }

    /// The view that has the focus.
    pub fn focused_view(&self) -> &'static dyn View {
        self.view(self.focus)
    }

    /// The view that shows in a slot.
    pub fn view(&self, slot: Slot) -> &'static dyn View {
        self.panes[slot as usize].views.last().copied().unwrap_or(self.panes[0].views[0])
    }

    /// Whether the view of this name is the one that shows in its slot.
    pub fn is_open(&self, name: &str) -> bool {
        self.panes.iter().any(|pane| pane.views.last().is_some_and(|view| view.name() == name))
    }

    /// Opens a view over whatever is in a slot, and gives it the focus.
    pub fn open(&mut self, slot: Slot, view: &'static dyn View) {
        self.close(view.name());
        self.panes[slot as usize].views.push(view);
        self.focus(slot);
    }

    /// Opens a view that follows the cursor, with the focus in the source, or closes it if it shows.
    pub fn toggle(&mut self, slot: Slot, view: &'static dyn View) {
        if self.is_open(view.name()) {
            return self.close(view.name());
        }
        self.open(slot, view);
        self.focus(Slot::Source);
    }

    /// Closes the view of this name, if it is open.
    pub fn close(&mut self, name: &str) {
        for (slot, pane) in SLOTS.into_iter().zip(&mut self.panes) {
            let kept = usize::from(slot != Slot::Beside);
            if let Some(index) = pane.views.iter().skip(kept).position(|view| view.name() == name) {
                pane.views.remove(kept + index);
            }
        }
        if self.panes[self.focus as usize].views.is_empty() {
            self.focus = Slot::Source;
        }
    }

    /// Closes every view but the four panes' own.
    pub fn close_all(&mut self) {
        for (slot, pane) in SLOTS.into_iter().zip(&mut self.panes) {
            pane.views.truncate(usize::from(slot != Slot::Beside));
        }
        self.focus(Slot::Source);
    }

    /// The view that the escape key would close: the focused one, the one beside the source, or
    /// from the source one that covers the kernargs.
    pub fn closable(&self) -> Option<&'static dyn View> {
        let covering = |slot: Slot| self.panes[slot as usize].views.iter().skip(1).next_back();
        let follower = covering(Slot::Kernarg).filter(|_| self.focus == Slot::Source);
        let beside = self.panes[Slot::Beside as usize].views.last();
        covering(self.focus).or(beside).or(follower).copied()
    }

    /// Gives a slot the focus, and brings it into sight.
    pub fn focus(&mut self, slot: Slot) {
        let has_room = slot != Slot::Kernarg && self.beside_leaves_room();
        if !matches!(slot, Slot::Source | Slot::Beside) && !has_room {
            self.panes[Slot::Beside as usize].views.clear();
        }
        self.panes[slot as usize].folded = false;
        self.focus = slot;
    }

    /// Moves the focus to the next pane that is not folded, or to the one before.
    pub fn cycle(&mut self, forward: bool) {
        let mut order =
            if self.has_beside() { vec![Slot::Source, Slot::Beside] } else { SLOTS[..4].into() };
        if self.beside_leaves_room() {
            order.extend([Slot::Diagnostics, Slot::Results]);
        }
        if !forward {
            order.reverse();
        }
        let after = order.iter().cycle().skip_while(|&&slot| slot != self.focus).skip(1);
        let next = after.take(order.len()).find(|&&slot| !self.panes[slot as usize].folded);
        self.focus = next.copied().unwrap_or(self.focus);
    }

    /// Hides the focused pane until it next gets the focus. The last one stays.
    pub fn fold(&mut self) {
        let folding = self.focus;
        self.cycle(true);
        self.panes[folding as usize].folded = self.focus != folding;
    }

    /// Gives the focused pane more or less of the width and of the height, in hundredths.
    pub fn resize(&mut self, by: [i16; 2]) {
        for (extra, by) in self.panes[self.focus as usize].extra.iter_mut().zip(by) {
            *extra = (*extra + by).clamp(-40, 160);
        }
    }

    /// The slot last drawn at a place on the screen.
    pub fn slot_at(&self, at: Position) -> Option<Slot> {
        self.placed.iter().find(|(_, area)| area.contains(at)).map(|&(slot, _)| slot)
    }

    /// The numbers of the panes that are folded away.
    pub fn folded(&self) -> impl Iterator<Item = usize> {
        SLOTS.into_iter().filter(|&slot| self.panes[slot as usize].folded).filter_map(Slot::number)
    }

    /// Shares out an area. `wanted` is each slot's [`View::rows_wanted`].
    pub fn place(&mut self, area: Rect, wanted: [Option<usize>; 5]) -> Vec<(Slot, Rect)> {
        let pane = |slot: Slot| &self.panes[slot as usize];
        let share = |base: i16, extra: i16| (base + extra).max(8).cast_unsigned();
        let claim = |&(slot, base): &(Slot, i16)| {
            let extra = pane(slot).extra[1];
            let added = isize::from(extra) * area.height as isize / 100;
            let rows = wanted[slot as usize].map(|rows| rows.saturating_add_signed(added).max(1));
            let framed = rows.map(|rows| rows.min(area.height.into()) as u16 + 2);
            Claim { slot, share: share(base, extra), most: framed }
        };
        let mut columns: Vec<(Constraint, Vec<Claim>)> = Vec::new();
        for &(width, slots) in self.shares(area) {
            let open = || slots.iter().filter(|&&(slot, _)| !pane(slot).folded);
            let width = share(width, open().map(|&(slot, _)| pane(slot).extra[0]).sum());
            let claims = open().map(claim).collect();
            columns.extend(open().next().map(|_| (Constraint::Fill(width), claims)));
        }
        let areas = Layout::horizontal(columns.iter().map(|column| column.0)).split(area);
        self.placed.clear();
        for ((_, claims), &area) in columns.iter().zip(areas.iter()) {
            let areas = Layout::vertical(heights(claims, area.height)).split(area);
            self.placed.extend(claims.iter().map(|claim| claim.slot).zip(areas.iter().copied()));
        }
        if !self.placed.iter().any(|&(slot, _)| slot == self.focus) {
            self.placed = vec![(self.focus, area)];
        }
        self.placed.clone()
    }

    /// The focused pane is alone on screen if it is not among these.
    fn shares(&self, area: Rect) -> &'static [Shares] {
        match (self.arrangement, area.width) {
            _ if self.zoomed || area.height < 12 => &[],
            (_, ..70) if self.has_beside() => &[],
            _ if self.beside_leaves_room() && area.height >= 20 => BESIDE_ABOVE,
            _ if self.has_beside() => BESIDE,
            (_, ..70) => NARROW,
            (Arrangement::Grid, _) | (Arrangement::Auto, ..100) => GRID,
            (Arrangement::Auto, ..160) if area.height < 30 => GRID,
            (Arrangement::Stack, _) | (Arrangement::Auto, ..160) => STACK,
            (Arrangement::Columns | Arrangement::Auto, _) => COLUMNS,
        }
    }

    fn beside_leaves_room(&self) -> bool {
        self.panes[Slot::Beside as usize].views.last().is_some_and(|view| view.leaves_room())
    }

    fn has_beside(&self) -> bool {
        !self.panes[Slot::Beside as usize].views.is_empty()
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

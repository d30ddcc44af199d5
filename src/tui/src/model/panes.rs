//! Which panes are open, and which has the focus. Where they go on the screen is the shell's business.

use pipeline::config::Arrangement;

/// A place for panes. Each but the last has a home pane, over which others open.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Slot {
    Source,
    /// For facts about the kernel at the cursor.
    Kernel,
    Findings,
    /// For what came of the launches.
    Launch,
    /// Beside the source, in place of the other three.
    Beside,
}

/// Every slot, in order.
pub const SLOTS: [Slot; 5] =
    [Slot::Source, Slot::Kernel, Slot::Findings, Slot::Launch, Slot::Beside];

/// What the workbench must know of a pane without seeing inside it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pane {
    /// The help page says that its commands work there.
    pub name: &'static str,
    pub slot: Slot,
    /// Whether it is the one that its slot starts with, and that never closes.
    pub is_home: bool,
    /// Whether, beside the source, it leaves room below for the findings and the launches.
    pub leaves_room: bool,
    /// Whether it is a table that goes under the source, unless the window is very wide.
    pub is_wide: bool,
    /// Whether it shows the values of one lane, which those of another would seem to contradict.
    pub shows_values: bool,
}

/// The open panes.
pub struct Panes {
    pub arrangement: Arrangement,
    /// Whether the focused pane has the whole screen.
    pub zoomed: bool,
    /// Whether keys type, while the source has the focus.
    pub typing: bool,
    focus: Slot,
    /// In the order of [`Slot`].
    stacks: [Stack; 5],
}

#[derive(Default)]
struct Stack {
    /// The last one shows.
    panes: Vec<Pane>,
    folded: bool,
    extra: [i16; 2],
}

impl Slot {
    /// The digit that goes to it.
    pub fn number(self) -> Option<usize> {
        (self != Self::Beside).then_some(self as usize + 1)
    }
}

impl Pane {
    /// A pane that opens over whatever is in a slot.
    pub const fn new(name: &'static str, slot: Slot) -> Self {
        Self { name, slot, is_home: false, leaves_room: false, is_wide: false, shows_values: false }
    }

    /// The pane that a slot starts with.
    pub const fn home(name: &'static str, slot: Slot) -> Self {
        Self { is_home: true, ..Self::new(name, slot) }
    }
}

impl Panes {
    /// The home panes among `all`, with the focus on the source.
    pub fn new(all: impl IntoIterator<Item = Pane>) -> Self {
        let mut stacks: [Stack; 5] = Default::default();
        for home in all.into_iter().filter(|pane| pane.is_home) {
            stacks[home.slot as usize].panes.push(home);
        }
        let arrangement = Arrangement::Auto;
        Self { arrangement, zoomed: false, typing: false, focus: Slot::Source, stacks }
    }

    /// Changes the arrangement.
    pub fn arrange(&mut self, arrangement: Arrangement) {
        self.arrangement = arrangement;
        self.focus(Slot::Source);
    }

    /// Whether the source is left to another editor.
    pub fn is_companion(&self) -> bool {
        self.arrangement == Arrangement::Companion
    }

    /// Where the focus rests: the source, or with none the findings.
    pub fn base(&self) -> Slot {
        if self.is_companion() { Slot::Findings } else { Slot::Source }
    }

    /// The slot that has the focus.
    pub fn focused(&self) -> Slot {
        self.focus
    }

    /// The pane that shows in a slot.
    pub fn showing(&self, slot: Slot) -> Option<Pane> {
        self.stack(slot).panes.last().copied()
    }

    /// The pane that a slot starts with.
    pub fn home(&self, slot: Slot) -> Option<Pane> {
        self.stack(slot).panes.first().copied().filter(|pane| pane.is_home)
    }

    /// Whether a pane has the focus.
    pub fn has_focus(&self, pane: Pane) -> bool {
        self.showing(self.focus) == Some(pane)
    }

    /// Whether the focus is on a slot's home pane.
    pub fn is_at_home(&self, slot: Slot) -> bool {
        self.home(slot).is_some_and(|home| self.has_focus(home))
    }

    /// Whether keys type into the source.
    pub fn is_editing(&self) -> bool {
        self.typing && self.is_at_home(Slot::Source)
    }

    /// Whether a pane is the one that shows in its slot.
    pub fn is_open(&self, pane: Pane) -> bool {
        self.showing(pane.slot) == Some(pane)
    }

    /// Whether a pane shows, or will when those over it close.
    pub fn contains(&self, pane: Pane) -> bool {
        self.stack(pane.slot).panes.contains(&pane)
    }

    /// Whether a pane that shows has the values of some lane.
    pub fn shows_values(&self) -> bool {
        SLOTS.into_iter().filter_map(|slot| self.showing(slot)).any(|pane| pane.shows_values)
    }

    /// Opens a pane over whatever is in its slot, and gives it the focus.
    pub fn open(&mut self, pane: Pane) {
        self.close(pane);
        self.stacks[pane.slot as usize].panes.push(pane);
        self.focus(pane.slot);
    }

    /// Opens a pane that follows the cursor, with the focus in the source, or closes it if it shows.
    pub fn toggle(&mut self, pane: Pane) {
        if self.is_open(pane) {
            return self.close(pane);
        }
        self.open(pane);
        self.focus(Slot::Source);
    }

    /// Closes a pane, if it is open.
    pub fn close(&mut self, pane: Pane) {
        self.stacks[pane.slot as usize].panes.retain(|it| it.is_home || *it != pane);
        if self.showing(self.focus).is_none() {
            self.focus = self.base();
        }
    }

    /// Closes all but the home panes.
    pub fn close_all(&mut self) {
        self.stacks.iter_mut().for_each(|stack| stack.panes.retain(|pane| pane.is_home));
        self.focus(Slot::Source);
    }

    /// The pane that the escape key would close: the focused one, the one beside the source, or
    /// from the source one that follows its cursor.
    pub fn closable(&self) -> Option<Pane> {
        let opened = |slot| self.showing(slot).filter(|pane| !pane.is_home);
        let follower = opened(Slot::Kernel).filter(|_| self.focus == self.base());
        opened(self.focus).or(opened(Slot::Beside)).or(follower)
    }

    /// Gives a slot the focus, and brings it into sight.
    pub fn focus(&mut self, slot: Slot) {
        let has_room = slot != Slot::Kernel && self.beside_leaves_room();
        if !matches!(slot, Slot::Source | Slot::Beside) && !has_room {
            self.stacks[Slot::Beside as usize].panes.clear();
        }
        let stand_in =
            if self.has_beside() && self.is_companion() { Slot::Beside } else { self.base() };
        let slot = if slot == Slot::Source { stand_in } else { slot };
        self.stacks[slot as usize].folded = false;
        self.focus = slot;
    }

    /// Moves the focus to the next slot that is not folded, or to the one before.
    pub fn cycle(&mut self, forward: bool) {
        let mut order =
            if self.has_beside() { vec![Slot::Source, Slot::Beside] } else { SLOTS[..4].into() };
        if self.beside_leaves_room() {
            order.extend([Slot::Findings, Slot::Launch]);
        }
        order.retain(|&slot| slot != Slot::Source || !self.is_companion());
        if !forward {
            order.reverse();
        }
        let here = order.iter().position(|&slot| slot == self.focus).unwrap_or(0);
        let after = order.iter().cycle().skip(here + 1);
        let next = after.take(order.len()).find(|&&slot| !self.is_folded(slot));
        self.focus = next.copied().unwrap_or(self.focus);
    }

    /// Hides the focused slot until it next gets the focus. The last one stays.
    pub fn fold(&mut self) {
        let folding = self.focus;
        self.cycle(true);
        self.stacks[folding as usize].folded = self.focus != folding;
    }

    /// Whether the user has hidden a slot.
    pub fn is_folded(&self, slot: Slot) -> bool {
        self.stack(slot).folded
    }

    /// Gives the focused slot more or less of the width and of the height, in hundredths.
    pub fn resize(&mut self, by: [i16; 2]) {
        for (extra, by) in self.stacks[self.focus as usize].extra.iter_mut().zip(by) {
            *extra = (*extra + by).clamp(-40, 160);
        }
    }

    /// What the user has added to a slot's share of the width and of the height, in hundredths.
    pub fn extra(&self, slot: Slot) -> [i16; 2] {
        self.stack(slot).extra
    }

    /// Whether a pane is open beside the source.
    pub fn has_beside(&self) -> bool {
        self.showing(Slot::Beside).is_some()
    }

    /// Whether one is, and leaves room below.
    pub fn beside_leaves_room(&self) -> bool {
        self.showing(Slot::Beside).is_some_and(|pane| pane.leaves_room)
    }

    fn stack(&self, slot: Slot) -> &Stack {
        &self.stacks[slot as usize]
    }
}

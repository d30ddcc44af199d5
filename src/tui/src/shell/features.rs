//! The features at work, and the delivery of what is posted to them.

use std::any::Any;

use tracing::debug;

use crate::features;
use crate::model::{Action, Annotations, AnyFeature, Commands, Model, Panes, Posted, Slot, View};

/// Every feature, with its state.
pub struct Features(Vec<Box<dyn AnyFeature>>);

impl Features {
    /// Each as it starts.
    pub fn new() -> Self {
        Self(features::all())
    }

    /// The table of their commands.
    pub fn commands(&self) -> Commands {
        Commands::new(self.0.iter().flat_map(|feature| feature.commands()).collect())
    }

    /// Their home panes, open.
    pub fn panes(&self) -> Panes {
        Panes::new(self.0.iter().flat_map(|feature| feature.panes()))
    }

    /// What each adds to the panes of others.
    pub fn annotations(&self) -> Vec<&dyn Annotations> {
        self.0.iter().map(|feature| &**feature as &dyn Annotations).collect()
    }

    /// What shows in a slot.
    pub fn view(&self, model: &Model, slot: Slot) -> Option<&dyn View> {
        let pane = model.panes.showing(slot)?;
        self.0.iter().find_map(|feature| feature.view(pane))
    }

    /// Gives the model to what shows in a slot, if anything does.
    pub fn with_view(
        &mut self,
        model: &mut Model,
        slot: Slot,
        act: impl FnOnce(&mut dyn View, &mut Model),
    ) {
        let Some(pane) = model.panes.showing(slot) else { return };
        if let Some(view) = self.0.iter_mut().find_map(|feature| feature.view_mut(pane)) {
            act(view, model);
        }
    }

    /// Asks which commands make sense now, and notes that in the model.
    pub fn check_commands(&self, model: &mut Model) {
        let answers = self.0.iter().flat_map(|feature| feature.availability(model)).collect();
        model.commands.set_available(answers);
    }

    /// Lets each catch up with the model.
    pub fn follow(&mut self, model: &mut Model) {
        self.0.iter_mut().for_each(|feature| feature.follow(model));
    }

    /// Delivers all that has been posted, and whatever that posts in turn.
    pub fn deliver(&mut self, model: &mut Model) {
        while let Some(posted) = model.posted.pop_front() {
            match posted {
                Posted::Action(action) => self.perform(model, &action),
                Posted::Later(work) => work(model),
                Posted::Call(type_id, call) => {
                    let mut all = self.0.iter_mut().map(|feature| &mut **feature as &mut dyn Any);
                    match all.find(|feature| (**feature).type_id() == type_id) {
                        Some(feature) => call(feature, model),
                        None => model.complain("a bug in wavebench: a result has no feature"),
                    }
                }
            }
        }
    }

    fn perform(&mut self, model: &mut Model, action: &Action) {
        let focused = model.panes.focused();
        match *action {
            Action::Run(name) => {
                debug!(name, "running a command");
                self.0.iter_mut().for_each(|feature| feature.run(model, name));
            }
            Action::Move(motion) => {
                self.with_view(model, focused, |view, model| view.move_by(model, motion));
            }
            Action::Select(motion) => {
                self.with_view(model, focused, |view, model| view.select_by(model, motion));
            }
            _ => self.0.iter_mut().for_each(|feature| feature.handle(model, action)),
        }
    }

    /// The state of one feature.
    #[cfg(test)]
    pub fn get<F: 'static>(&self) -> &F {
        self.0.iter().find_map(|feature| (&**feature as &dyn Any).downcast_ref()).unwrap()
    }
}

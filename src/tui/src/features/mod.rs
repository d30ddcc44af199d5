//! What the workbench can do, one file or folder each. A feature owns its state and imports no other.

mod companion;
mod devices;
mod diagnostics;
mod estimate;
mod files;
mod fixing;
mod help;
mod history;
mod inputs;
mod instruction;
mod kernarg;
mod launching;
mod listing;
mod navigation;
mod profile;
mod resources;
mod results;
mod settings;
mod source;
mod stepper;
mod sweep;
mod timeline;
mod trace;

use crate::model::AnyFeature;

/// Every feature as it starts, in the order of the help page, the hint bar and the gutter.
pub fn all() -> Vec<Box<dyn AnyFeature>> {
    vec![
        Box::<diagnostics::Diagnostics>::default(),
        Box::<results::Results>::default(),
        Box::<kernarg::Kernarg>::default(),
        Box::<source::Source>::default(),
        Box::<launching::Launching>::default(),
        Box::<stepper::Stepping>::default(),
        Box::<trace::Tracing>::default(),
        Box::<devices::Devices>::default(),
        Box::<history::History>::default(),
        Box::<sweep::Sweep>::default(),
        Box::<files::Files>::default(),
        Box::<companion::Companion>::default(),
        Box::<fixing::Fixing>::default(),
        Box::<estimate::Estimating>::default(),
        Box::<profile::Profiling>::default(),
        Box::<timeline::Timelines>::default(),
        Box::<resources::Resources>::default(),
        Box::<instruction::InstructionHelp>::default(),
        Box::<listing::CodeListing>::default(),
        Box::<inputs::Inputs>::default(),
        Box::<navigation::Arranging>::default(),
        Box::<settings::Settings>::default(),
        Box::<help::Help>::default(),
        Box::<navigation::Moving>::default(),
    ]
}

//! The four panes.

mod buffer_view;
pub mod diagnostics;
mod heat_map;
pub mod instruction;
pub mod kernarg;
pub mod listing;
pub mod profile;
pub mod resources;
pub mod results;
pub mod source;

use super::features::View;

/// In the order of [`super::layout::Slot`].
pub const VIEWS: [&dyn View; 4] =
    [&source::Source, &kernarg::Kernarg, &diagnostics::Diagnostics, &results::Results];

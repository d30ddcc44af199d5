//! Running another program under Linux: what it is handed, and how it and its descendants are kept.

pub mod family;
pub mod folder;
pub mod lock;
pub mod supervisor;

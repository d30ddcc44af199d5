//! Where a region's bytes are kept.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64};

use dispatch::Data;

/// Whose bytes a new region has.
#[derive(Clone)]
pub enum Backing {
    /// The emulator's, which start as these contents.
    Own(Data),
    /// Someone else's, who may read and write them while a kernel runs.
    Shared(Arc<dyn Mapping>),
}

/// Host memory that the emulator does not own. Both views start at the region's first byte.
pub trait Mapping: Send + Sync {
    fn dwords(&self) -> &[AtomicU32];

    /// The same bytes, for 64-bit atomics.
    fn qwords(&self) -> &[AtomicU64];
}

//! The launch module.

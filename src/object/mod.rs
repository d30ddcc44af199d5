//! The object module.

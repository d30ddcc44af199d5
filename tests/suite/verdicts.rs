//! A wrong kernel never passes.

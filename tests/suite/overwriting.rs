//! No command loses someone's work.

//! The lists of names that head the rows of the instruction table.

/// Whether `name` is one of a row's names, which are separated by spaces.
pub(super) fn is_among(name: &str, names: &str) -> bool {
    names.split(' ').any(|candidate| candidate == name)
}

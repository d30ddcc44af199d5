//! The abi module.

//! The kernel ABI: what a wave holds at entry, and how arguments are best laid out for it.
//!
//! Everything here follows from descriptors and signatures alone. What the code then does with
//! its arguments is the business of `analysis`.

mod entry;
mod hidden;
mod layout;
mod picture;
mod plan;
mod signature;
mod skeleton;

pub use entry::{AXES, EntryRegister, EntryState, EntryValue, Place};
pub use hidden::{Hidden, HiddenValue};
pub use layout::{Content, Holding, How, Layout, Load, Slot, overlap, sgpr_list};
pub use picture::{Owner, StripRow, TableRow};
pub use plan::{Item, PlanOptions, plan};
pub use signature::{Kind, Parameter, SignatureError, is_identifier, parse_signature};
pub use skeleton::Skeleton;

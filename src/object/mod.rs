//! The object module.

mod source_map;

pub use source_map::{MacroCall, Node, Outline, SourceFile, SourceMap, Stretch};

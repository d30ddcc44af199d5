//! The workbench as its user meets it: files, keys, and the screen that results.

mod editing;
mod findings;
mod inputs;
mod insight;
mod kernarg;
mod random;
mod results;
mod room;
mod running;
mod screen;

/// A kernel whose line 3 is wrong.
const BROKEN: &str = ".text\nk:\n  v_mov_b33 v0, 0\n  s_endpgm\n";

//! How matrix cores and dot products add: one step of one sum, by each family's own rule.
//!
//! A step adds a few products to C, and its result is the next step's C. The guides say nothing of
//! this. The rules are those measured by Xie et al. (MMA-Sim, arXiv 2511.10909), by Khattak and
//! Mikaitis, and by the authors of AMD's rocjitsu. Each works on [`WIDTH`] lanes at once, in
//! short loops with no branches, which the compiler turns into vector code.

/// A [`Row`] with this value in each lane. Unlike `from_fn`, it is sure to be compiled in line.
macro_rules! each {
    (|$lane:ident| $value:expr) => {{
        let mut row = [Default::default(); WIDTH];
        #[allow(clippy::needless_range_loop)]
        for $lane in 0..WIDTH {
            row[$lane] = $value;
        }
        row
    }};
}

mod cdna;
mod rdna;
mod terms;
#[cfg(test)]
mod tests;

pub use cdna::{Chopped, Exact, Tree};
pub use rdna::{Complemented, Floored};
pub use terms::{
    Factors, Format, MODERATE_FACTORS, MODERATE_SUMS, Product, Products, Row, Rule, Term, WIDTH,
    flushes, is_moderate, least_exponent, moderate_step, step,
};

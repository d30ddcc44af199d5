//! Runs straight arithmetic from many places in the host's code.
//!
//! A host predicts where a call goes by where it is made. One call in a loop goes somewhere new for
//! each instruction, and its misses take as long as the arithmetic. With a call for each
//! instruction of a kernel's loop, each goes where it went before.

use std::hint::black_box;

use crate::instructions::Compute;
use crate::state::Wave;

/// The calls in each copy of [`call_each`].
const CALLS: usize = 16;
/// Fewer instructions than this are not worth finding a copy for.
const FEWEST: usize = 4;

type Copy = fn(&[Compute], &mut Wave);

macro_rules! copies {
    ($($high:literal)*) => {
        [$([
            call_each::<$high, 0>, call_each::<$high, 1>, call_each::<$high, 2>, call_each::<$high, 3>,
            call_each::<$high, 4>, call_each::<$high, 5>, call_each::<$high, 6>, call_each::<$high, 7>,
        ]),*]
    };
}
static COPIES: [[Copy; 8]; 16] = copies!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);

/// Runs those of a program's `computes` from `next` up to `end`.
#[inline(always)]
pub fn run(computes: &[Compute], mut next: usize, end: usize, wave: &mut Wave) {
    let copies = COPIES.as_flattened();
    while end >= next + FEWEST {
        copies[next / FEWEST % copies.len()](&computes[next..end], wave);
        next += CALLS;
    }
    computes[next.min(end)..end].iter().for_each(|compute| compute(wave));
}

/// Runs up to [`CALLS`] of them.
fn call_each<const HIGH: u8, const LOW: u8>(computes: &[Compute], wave: &mut Wave) {
    // The compiler would make one function of copies that are alike.
    black_box([HIGH, LOW]);
    macro_rules! calls {
        ($($index:literal)*) => {$(
            let Some(compute) = computes.get($index) else { return };
            compute(wave);
        )*};
    }
    calls!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
}

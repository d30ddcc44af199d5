//! Machine code for x86-64 with AVX2, FMA and F16C.
//!
//! A routine has no branch but its loops and its repairs, and every address in it is fixed when it
//! is compiled. So one look at the lengths of the two areas shows that it stays inside them.

#![allow(unsafe_code)]

mod assembler;
mod compile;
mod frame;
mod opcodes;
mod pages;
mod pairs;
mod registers;

use std::mem::MaybeUninit;

use crate::stage::Stage;
use compile::{Compiled, Pool, Repair};
use frame::Frame;
use pages::Code;

/// A compiled routine.
pub struct Native {
    code: Code,
    /// How many dwords of each area it reaches.
    extents: [usize; 2],
    pool: Pool,
    /// The code holds their addresses.
    #[expect(clippy::vec_box, reason = "they must not move")]
    _repairs: Vec<Box<Repair>>,
}

type Entry = unsafe extern "sysv64" fn(*mut u32, *mut u32, *const u32, *mut Frame);

impl Native {
    /// Gives nothing if this host cannot run it.
    pub fn new(stages: &[Stage]) -> Option<Self> {
        let is_able = is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("fma")
            && is_x86_feature_detected!("f16c");
        let Compiled { bytes, pool, repairs } = is_able.then(|| compile::compile(stages))??;
        let widest = |all: [usize; 2], own: [usize; 2]| [0, 1].map(|it| all[it].max(own[it]));
        let extents = stages.iter().map(Stage::extents).fold([0; 2], widest);
        // Offsets are compiled as 32-bit counts of bytes.
        assert!(extents.iter().all(|&dwords| dwords < 1 << 28));
        Some(Self { code: Code::new(&bytes)?, extents, pool, _repairs: repairs })
    }

    #[inline(always)]
    pub fn run(&self, first: &mut [u32], second: &mut [u32]) {
        assert!(first.len() >= self.extents[0] && second.len() >= self.extents[1]);
        let mut frame = MaybeUninit::<Frame>::uninit();
        // SAFETY: the code was compiled to this signature, for features that the host has. It
        // reaches only the areas' extents, its pool, its repairs and the frame, and it writes each
        // part of the frame before it reads it.
        unsafe {
            let entry = std::mem::transmute::<*const u8, Entry>(self.code.start());
            entry(first.as_mut_ptr(), second.as_mut_ptr(), self.pool.start(), frame.as_mut_ptr());
        }
    }
}

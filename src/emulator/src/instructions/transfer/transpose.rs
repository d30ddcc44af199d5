//! Loads that transpose elements across lanes, to feed matrix instructions.
//!
//! The ISA guides describe these by the matrices that they load. The lane patterns here are those
//! of AMD's rocjitsu simulator.

use crate::state::{FIRST_TEMPORARY, Machine, Wave, lanes_of, low_bits};
use isa::{Feature, Space};

/// The shuffle that follows a transposing load.
#[derive(Clone, Copy, Debug)]
pub struct Transpose {
    element_bits: usize,
    /// How many elements each lane loads.
    elements: usize,
    /// Whether each group of 8 lanes transposes its own square.
    is_square: bool,
    /// gfx1250's loads, as opposed to gfx950's.
    is_for_wmma: bool,
    /// In wave64, gfx12 loads through 32 lanes and shares the result among all 64.
    is_spread: bool,
}

impl Transpose {
    pub fn new(machine: Machine, space: Space, bytes: u8, element_bits: u8) -> Self {
        let bytes = usize::from(bytes);
        let element_bits = usize::from(element_bits);
        let is_global = space == Space::Global;
        let is_spread = is_global && machine.wave_size == 64;
        let is_for_wmma = machine.processor.has(Feature::WmmaTransposes);
        let is_square = is_global && element_bits >= 8 || is_for_wmma && element_bits == 16;
        Self { element_bits, elements: bytes * 8 / element_bits, is_square, is_for_wmma, is_spread }
    }

    /// Which of the active lanes use their address.
    pub fn reading_lanes(self, exec: u64) -> u64 {
        if self.is_spread { exec & low_bits(32) } else { exec }
    }

    /// The lane that loaded what becomes `lane`'s element `n`.
    fn origin(self, lane: usize, n: usize) -> usize {
        if self.is_square {
            return (lane & 24) + lane / 32 * 4 + n;
        }
        let half = lane & 32;
        let upper = lane >> 4 & 1;
        match self.element_bits {
            4 => half + n / 8 * 16 + upper * 8 + n % 8,
            6 => half + n / 4 * 8 + upper * 4 + n % 4,
            _ if self.is_for_wmma => (lane & 16) + (lane & 8) / 2 + n / 4 * 8 + n % 4,
            _ => (lane & !15) + lane % 16 / self.elements + 16 / self.elements * n,
        }
    }

    /// The lane that loaded one bit of `lane`'s result, and the bit's place in what that lane loaded.
    pub fn origin_of_bit(self, lane: usize, bit: usize) -> (usize, usize) {
        let position = lane % self.elements * self.element_bits;
        (self.origin(lane, bit / self.element_bits), position + bit % self.element_bits)
    }

    /// Shuffles what was loaded into the temporary rows, and leaves it from `row` on.
    pub fn run(self, wave: &mut Wave, row: u16, exec: u64) {
        let count = if self.is_spread { self.elements / 2 } else { self.elements };
        let reading = self.reading_lanes(exec);
        let loaded: [u128; 64] = std::array::from_fn(|lane| {
            let dword = |at: u16| u128::from(wave.vgpr(FIRST_TEMPORARY + at)[lane]) << (32 * at);
            if reading >> lane & 1 != 0 { (0..4).map(dword).sum() } else { 0 }
        });
        let mask = u128::from(low_bits(self.element_bits as u32));
        for lane in lanes_of(exec) {
            let position = lane % self.elements * self.element_bits;
            let element =
                |n| (loaded[self.origin(lane, n)] >> position & mask) << (n * self.element_bits);
            let result: u128 = (0..count).map(element).sum();
            for dword in 0..(count * self.element_bits / 32) as u16 {
                wave.vgpr_mut(row + dword)[lane] = (result >> (32 * dword)) as u32;
            }
        }
    }
}

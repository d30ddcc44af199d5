//! x86-64 with AVX2 and F16C.
//!
//! Memory is reached through assembly, because threads share it and Rust has no atomic vectors.
//! Each move stands for relaxed atomic accesses to its dwords, which is what the processor makes.

#![allow(unsafe_code)]

use std::arch::asm;
use std::arch::x86_64::*;
use std::ops::Range;

use bytemuck::cast;

use super::{Bytes, GROUP, Group, Host, PASS, is_whole_wave};

/// Proof that the host has them.
#[derive(Clone, Copy)]
pub struct Avx2(());

impl Avx2 {
    /// The proof, if there is one.
    #[inline(always)]
    pub fn detect() -> Option<Self> {
        (is_x86_feature_detected!("avx2") && is_x86_feature_detected!("f16c")).then_some(Self(()))
    }

    /// For code that is chosen only on such a host.
    #[inline(always)]
    pub fn detected() -> Self {
        Self::detect().unwrap_or_else(|| unreachable!("this code was chosen for the host"))
    }
}

/// Implements methods by the functions of the same names.
macro_rules! methods {
    ($($name:ident $(<$size:ident>)? ($($parameter:ident: $type:ty),*) -> $result:ty;)*) => {$(
        #[inline(always)]
        fn $name$(<const $size: usize>)?(self, $($parameter: $type),*) -> $result {
            // SAFETY: `self` proves that the host has the function's features.
            unsafe { $name($($parameter),*) }
        }
    )*};
}

impl Host for Avx2 {
    #[inline(always)]
    fn is_tuned(self) -> bool {
        true
    }

    #[inline(always)]
    fn have_sizes<const BITS: u32>(
        self,
        rows: &[[u32; 2 * PASS]],
        lanes: usize,
        sizes: Range<u32>,
    ) -> bool {
        // SAFETY: `self` proves that the host has the function's features.
        unsafe { have_sizes::<BITS>(rows, lanes, sizes) }
    }

    #[inline(always)]
    fn store_part<const BYTES: usize>(self, to: Bytes, offset: u32, value: u32) {
        let dword = to.dwords()[offset as usize / 4].as_ptr();
        let at = dword.wrapping_byte_add((offset as usize % 4) & !(BYTES - 1));
        // SAFETY: either stays within an atomic dword, and stands for an atomic update of it.
        unsafe {
            match BYTES {
                1 => {
                    asm!("mov [{}], {:l}", in(reg) at, in(reg) value, options(nostack, preserves_flags))
                }
                _ => {
                    asm!("mov [{}], {:x}", in(reg) at, in(reg) value, options(nostack, preserves_flags))
                }
            }
        }
    }

    methods! {
        widen(halves: [u32; PASS]) -> [u32; PASS];
        signs(values: &[u32; PASS]) -> u32;
        spread(row: &[u32; 2 * PASS], lanes: u64, first: u32, step: u32) -> ([u32; 3], u64);
        rises(row: &[u32; 2 * PASS], both: bool, step: u32) -> bool;
        agree(row: &[u32; 2 * PASS], lanes: u64, value: u32, bits: u32) -> bool;
        blend(lanes: u8, new: Group, old: Group) -> Group;
        gather<N>(from: Bytes, offsets: Group) -> [Group; N];
        scatter<N>(to: Bytes, offsets: Group, lanes: u8, values: [Group; N]) -> ();
        deal<N>(records: [Group; N]) -> [Group; N];
        collect<N>(groups: [Group; N]) -> [Group; N];
        prefetch(from: Bytes, offset: u32) -> ();
        load(from: Bytes, offset: u32) -> Group;
        store(to: Bytes, offset: u32, values: Group) -> ();
    }
}

#[inline]
#[target_feature(enable = "avx2,f16c")]
fn widen(halves: [u32; PASS]) -> [u32; PASS] {
    let [a, b, c, d]: [__m256i; 4] = cast(halves);
    let pair = |first, second| {
        let low = _mm256_set1_epi32(0xffff);
        // Packing works within each 128 bits, and the permutation puts the quarters in order.
        let packed =
            _mm256_packus_epi32(_mm256_and_si256(first, low), _mm256_and_si256(second, low));
        let [first, second]: [__m128i; 2] = cast(_mm256_permute4x64_epi64::<0b11_01_10_00>(packed));
        [_mm256_cvtph_ps(first), _mm256_cvtph_ps(second)]
    };
    cast([pair(a, b), pair(c, d)])
}

#[inline]
#[target_feature(enable = "avx2")]
fn signs(values: &[u32; PASS]) -> u32 {
    let [a, b, c, d]: [__m256i; 4] = cast(*values);
    // Packing with saturation keeps each sign, but leaves groups of four lanes out of order.
    let bytes = _mm256_packs_epi16(_mm256_packs_epi32(a, b), _mm256_packs_epi32(c, d));
    let order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
    _mm256_movemask_epi8(_mm256_permutevar8x32_epi32(bytes, order)) as u32
}

/// Calls `take` with the number of each group in the passes that have some of `lanes`, and with
/// whether they are a whole wave. The loops for one have a known length, so they are unrolled.
macro_rules! each_group {
    ($lanes:ident, $take:ident) => {
        if is_whole_wave($lanes) {
            for group in 0..PASS / GROUP {
                $take(group, true);
            }
            if $lanes == u64::MAX {
                for group in PASS / GROUP..2 * PASS / GROUP {
                    $take(group, true);
                }
            }
        } else {
            for group in 0..if $lanes >> PASS == 0 { PASS / GROUP } else { 2 * PASS / GROUP } {
                $take(group, false);
            }
        }
    };
}

#[inline]
#[target_feature(enable = "avx2")]
fn rises(row: &[u32; 2 * PASS], both: bool, step: u32) -> bool {
    let steps = _mm256_mullo_epi32(
        _mm256_set1_epi32(step as i32),
        _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7),
    );
    let mut expected = _mm256_add_epi32(_mm256_set1_epi32(row[0] as i32), steps);
    let mut differences = _mm256_setzero_si256();
    let mut take = |group: usize, _| {
        let values = cast(row.as_chunks::<GROUP>().0[group]);
        differences = _mm256_or_si256(differences, _mm256_xor_si256(values, expected));
        expected =
            _mm256_add_epi32(expected, _mm256_set1_epi32(step.wrapping_mul(GROUP as u32) as i32));
    };
    let lanes = if both { u64::MAX } else { u32::MAX.into() };
    each_group!(lanes, take);
    _mm256_testz_si256(differences, differences) != 0
}

#[inline]
#[target_feature(enable = "avx2")]
fn agree(row: &[u32; 2 * PASS], lanes: u64, value: u32, bits: u32) -> bool {
    let value = _mm256_set1_epi32(value as i32);
    let mut differences = _mm256_setzero_si256();
    let mut take = |group: usize, is_whole: bool| {
        let own = _mm256_xor_si256(cast(row.as_chunks::<GROUP>().0[group]), value);
        let own = match is_whole {
            true => own,
            false => cast(blend((lanes >> (GROUP * group)) as u8, cast(own), [0; GROUP])),
        };
        differences = _mm256_or_si256(differences, own);
    };
    each_group!(lanes, take);
    _mm256_testz_si256(differences, _mm256_set1_epi32(bits as i32)) != 0
}

#[inline]
#[target_feature(enable = "avx2")]
fn spread(row: &[u32; 2 * PASS], lanes: u64, first: u32, step: u32) -> ([u32; 3], u64) {
    let [first, step] = [_mm256_set1_epi32(first as i32), _mm256_set1_epi32(step as i32)];
    let mut lowest = first;
    let mut highest = first;
    let mut varying = _mm256_setzero_si256();
    let mut following = 0;
    let mut take = |group: usize, is_whole: bool| {
        let start = GROUP * group;
        let values: __m256i = cast(row.as_chunks::<GROUP>().0[group]);
        let below = match group {
            0 => _mm256_permutevar8x32_epi32(values, _mm256_setr_epi32(0, 0, 1, 2, 3, 4, 5, 6)),
            _ => cast(row[start - 1..].as_chunks::<GROUP>().0[0]),
        };
        let follows = _mm256_cmpeq_epi32(_mm256_sub_epi32(values, below), step);
        following |= (_mm256_movemask_ps(cast(follows)) as u64) << start;
        let values = match is_whole {
            true => values,
            false => cast(blend((lanes >> start) as u8, cast(values), cast(first))),
        };
        lowest = _mm256_min_epu32(lowest, values);
        highest = _mm256_max_epu32(highest, values);
        varying = _mm256_or_si256(varying, _mm256_xor_si256(values, first));
    };
    each_group!(lanes, take);
    macro_rules! folded {
        ($values:expr, $join:ident) => {{
            let four =
                $join(_mm256_castsi256_si128($values), _mm256_extracti128_si256::<1>($values));
            let two = $join(four, _mm_shuffle_epi32::<0b11_10>(four));
            _mm_cvtsi128_si32($join(two, _mm_shuffle_epi32::<1>(two))) as u32
        }};
    }
    let found = [
        folded!(lowest, _mm_min_epu32),
        folded!(highest, _mm_max_epu32),
        folded!(varying, _mm_or_si128),
    ];
    (found, following & lanes & !1)
}

#[inline]
#[target_feature(enable = "avx2")]
fn have_sizes<const BITS: u32>(rows: &[[u32; 2 * PASS]], lanes: usize, sizes: Range<u32>) -> bool {
    let splat =
        |size: u32| _mm256_set1_epi32((if BITS == 16 { size * 0x1_0001 } else { size }) as i32);
    let allowed = [splat(sizes.start - 1), splat(sizes.end - 1)];
    let [mut lowest, mut highest] = allowed;
    for row in rows {
        for pass in row.as_chunks::<PASS>().0.iter().take(lanes / PASS) {
            for group in cast::<_, [__m256i; 4]>(*pass) {
                // Taking one away turns zero into the largest number.
                let size = _mm256_and_si256(group, splat(u32::MAX >> (33 - BITS)));
                (lowest, highest) = match BITS {
                    16 => (
                        _mm256_min_epu16(lowest, _mm256_sub_epi16(size, splat(1))),
                        _mm256_max_epu16(highest, size),
                    ),
                    _ => (
                        _mm256_min_epu32(lowest, _mm256_sub_epi32(size, splat(1))),
                        _mm256_max_epu32(highest, size),
                    ),
                };
            }
        }
    }
    let moved = _mm256_or_si256(
        _mm256_xor_si256(lowest, allowed[0]),
        _mm256_xor_si256(highest, allowed[1]),
    );
    _mm256_testz_si256(moved, moved) != 0
}

#[inline]
#[target_feature(enable = "avx2")]
fn blend(lanes: u8, new: Group, old: Group) -> Group {
    let to_sign = _mm256_setr_epi32(31, 30, 29, 28, 27, 26, 25, 24);
    let taken = _mm256_sllv_epi32(_mm256_set1_epi32(lanes.into()), to_sign);
    let blended: __m256i;
    // The compiler would turn the intrinsic into a masked store, which AMD's processors do slowly.
    // SAFETY: it uses only registers.
    unsafe {
        asm!(
            "vblendvps {blended}, {old}, {new}, {taken}",
            blended = lateout(ymm_reg) blended,
            old = in(ymm_reg) cast::<_, __m256i>(old),
            new = in(ymm_reg) cast::<_, __m256i>(new),
            taken = in(ymm_reg) taken,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    cast(blended)
}

#[inline]
#[target_feature(enable = "avx2")]
fn prefetch(from: Bytes, offset: u32) {
    _mm_prefetch::<_MM_HINT_T0>(from.start().wrapping_byte_add(offset as usize).cast());
}

/// The first halves of two vectors together, and the second halves.
#[inline]
#[target_feature(enable = "avx2")]
fn halves(a: __m256i, b: __m256i) -> [__m256i; 2] {
    [_mm256_permute2x128_si256::<0x20>(a, b), _mm256_permute2x128_si256::<0x31>(a, b)]
}

/// Four vectors, of which the first `N` are these groups.
#[inline(always)]
fn padded<const N: usize>(groups: [Group; N]) -> [__m256i; 4] {
    const { assert!(matches!(N, 1 | 2 | 4)) };
    cast([groups[0], groups[1 % N], groups[2 % N], groups[3 % N]])
}

/// The reverse.
#[inline(always)]
fn first_groups<const N: usize>(vectors: [__m256i; 4]) -> [Group; N] {
    let mut groups = [[0; GROUP]; N];
    groups.copy_from_slice(&cast::<_, [Group; 4]>(vectors)[..N]);
    groups
}

#[inline]
#[target_feature(enable = "avx2")]
fn deal<const N: usize>(records: [Group; N]) -> [Group; N] {
    let [a, b, c, d] = padded(records);
    first_groups(match N {
        1 => [a; 4],
        2 => {
            let [low, high] = cast::<_, [__m256; 2]>(halves(a, b));
            let even = _mm256_shuffle_ps::<0b10_00_10_00>(low, high);
            cast([[even, _mm256_shuffle_ps::<0b11_01_11_01>(low, high)]; 2])
        }
        _ => transpose(cast([halves(a, c), halves(b, d)])),
    })
}

#[inline]
#[target_feature(enable = "avx2")]
fn collect<const N: usize>(groups: [Group; N]) -> [Group; N] {
    let [a, b, c, d] = padded(groups);
    first_groups(match N {
        1 => [a; 4],
        2 => cast([halves(_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b)); 2]),
        _ => {
            let [a, b, c, d] = transpose([a, b, c, d]);
            let ([first, third], [second, fourth]) = (halves(a, b), halves(c, d));
            [first, second, third, fourth]
        }
    })
}

/// Turns the four vectors' 128-bit halves, as two 4 by 4 matrices, about their diagonals.
#[inline]
#[target_feature(enable = "avx2")]
fn transpose([a, b, c, d]: [__m256i; 4]) -> [__m256i; 4] {
    let low = [_mm256_unpacklo_epi32(a, b), _mm256_unpacklo_epi32(c, d)];
    let high = [_mm256_unpackhi_epi32(a, b), _mm256_unpackhi_epi32(c, d)];
    [
        _mm256_unpacklo_epi64(low[0], low[1]),
        _mm256_unpackhi_epi64(low[0], low[1]),
        _mm256_unpacklo_epi64(high[0], high[1]),
        _mm256_unpackhi_epi64(high[0], high[1]),
    ]
}

/// Offsets of whole dwords that leave room for `dwords` more.
#[inline]
#[target_feature(enable = "avx2")]
fn held(within: Bytes, offsets: Group, dwords: usize) -> Group {
    let last = _mm256_set1_epi32(within.last(4 * dwords) as i32);
    cast(_mm256_and_si256(_mm256_min_epu32(cast(offsets), last), _mm256_set1_epi32(!3)))
}

/// Hosts' gather instructions are no faster than this, and on some they are much slower.
#[inline]
#[target_feature(enable = "avx2")]
fn gather<const N: usize>(from: Bytes, offsets: Group) -> [Group; N] {
    const { assert!(matches!(N, 1 | 2 | 4)) };
    // Reading the offsets back from memory is quicker than taking the vector apart.
    let offsets = held(from, offsets, N);
    let offsets = std::hint::black_box(&offsets);
    macro_rules! lanes {
        ($first:literal, $second:literal: $($line:literal),*) => {{
            let pair: __m256i;
            // SAFETY: `held` has left room for N dwords at each offset, and no line reads more.
            unsafe {
                asm!(
                    $($line),*,
                    pair = out(ymm_reg) pair,
                    other = out(ymm_reg) _,
                    start = in(reg) from.start(),
                    first = in(reg) u64::from(offsets[$first]),
                    second = in(reg) u64::from(offsets[$second]),
                    options(readonly, nostack, preserves_flags),
                );
            }
            pair
        }};
    }
    // One lane goes into the low 128 bits, and the lane four on into the high.
    macro_rules! all {
        ($($line:literal),*) => {
            [lanes!(0, 4: $($line),*), lanes!(1, 5: $($line),*), lanes!(2, 6: $($line),*), lanes!(3, 7: $($line),*)]
        };
    }
    let groups = match N {
        1 => {
            let [a, b, c, d] = all!(
                "vpbroadcastd {pair}, dword ptr [{start} + {first}]",
                "vpbroadcastd {other}, dword ptr [{start} + {second}]",
                "vpblendd {pair}, {pair}, {other}, 0xf0"
            );
            let low = _mm256_blend_epi32::<0x22>(a, b);
            [_mm256_blend_epi32::<0xcc>(low, _mm256_blend_epi32::<0x88>(c, d)); 4]
        }
        2 => {
            let [a, b, c, d] = all!(
                "vpbroadcastq {pair}, qword ptr [{start} + {first}]",
                "vpbroadcastq {other}, qword ptr [{start} + {second}]",
                "vpblendd {pair}, {pair}, {other}, 0xf0"
            );
            let low = cast(_mm256_blend_epi32::<0xcc>(a, b));
            let high = cast(_mm256_blend_epi32::<0xcc>(c, d));
            let even = cast(_mm256_shuffle_ps::<0b10_00_10_00>(low, high));
            let odd = cast(_mm256_shuffle_ps::<0b11_01_11_01>(low, high));
            [even, odd, even, odd]
        }
        _ => transpose(all!(
            "vmovdqu {pair:x}, [{start} + {first}]",
            "vbroadcasti128 {other}, [{start} + {second}]",
            "vpblendd {pair}, {pair}, {other}, 0xf0"
        )),
    };
    first_groups(groups)
}

#[inline]
#[target_feature(enable = "avx2")]
fn scatter<const N: usize>(to: Bytes, offsets: Group, lanes: u8, values: [Group; N]) {
    let offsets = held(to, offsets, N);
    let offsets = std::hint::black_box(&offsets);
    let pairs: [[__m128i; 2]; 4] = cast(transpose(padded(values)));
    macro_rules! lane {
        ($lane:expr, $line:literal) => {
            // SAFETY: `held` has left room for N dwords at each offset, which are atomics and so
            // may be written. No line writes more.
            unsafe {
                asm!(
                    $line,
                    start = in(reg) to.start(),
                    offset = in(reg) u64::from(offsets[$lane]),
                    dwords = in(xmm_reg) pairs[$lane % 4][$lane / 4],
                    options(nostack, preserves_flags),
                )
            }
        };
    }
    macro_rules! each {
        ($($lane:literal)*) => {$(
            match N {
                _ if lanes >> $lane & 1 == 0 => {}
                1 => to.set_dword(offsets[$lane], values[0][$lane]),
                2 => lane!($lane, "vmovq qword ptr [{start} + {offset}], {dwords}"),
                _ => lane!($lane, "vmovdqu [{start} + {offset}], {dwords}"),
            }
        )*};
    }
    each!(0_usize 1_usize 2_usize 3_usize 4_usize 5_usize 6_usize 7_usize);
}

#[inline]
#[target_feature(enable = "avx2")]
fn load(from: Bytes, offset: u32) -> Group {
    let offset = offset.min(from.last(size_of::<Group>())) & !3;
    let group: __m256i;
    // SAFETY: there is room for a group at the offset.
    unsafe {
        asm!(
            "vmovdqu {group}, [{start} + {offset}]",
            group = out(ymm_reg) group,
            start = in(reg) from.start(),
            offset = in(reg) u64::from(offset),
            options(readonly, nostack, preserves_flags),
        );
    }
    cast(group)
}

#[inline]
#[target_feature(enable = "avx2")]
fn store(to: Bytes, offset: u32, values: Group) {
    let offset = offset.min(to.last(size_of::<Group>())) & !3;
    // SAFETY: there is room for a group at the offset, whose dwords are atomics.
    unsafe {
        asm!(
            "vmovdqu [{start} + {offset}], {group}",
            group = in(ymm_reg) cast::<_, __m256i>(values),
            start = in(reg) to.start(),
            offset = in(reg) u64::from(offset),
            options(nostack, preserves_flags),
        );
    }
}

//! The host that the tests run on gives what any host would.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{Bytes, Group, Host, PASS, Portable, this_host, vectorised};

type Outcome = (Vec<u32>, Vec<u32>);

/// Everything that a host gives for some bits, and what it leaves in memory.
fn everything(host: impl Host, bits: [u32; PASS], mut memory: Vec<u32>) -> Outcome {
    let groups: [Group; 4] = bytemuck::cast(bits);
    // Some lie past the end.
    let offsets = groups[0].map(|it| it % 48 * 4);
    let lanes = bits[9] as u8;
    let bytes = Bytes::own(&mut memory);
    let not_nan = |bits: u32| if f32::from_bits(bits).is_nan() { 1 } else { bits };
    let mut found = vec![host.signs(&bits)];
    found.extend(host.widen(bits).map(not_nan));
    found.extend(host.blend(lanes, groups[0], groups[1]));
    // Values that are close together often follow each other.
    for row in [[bits, bits.map(u32::reverse_bits)], [bits.map(|it| it % 3), bits.map(|it| it % 5)]]
    {
        let row: [u32; 2 * PASS] = bytemuck::cast(row);
        let some = u64::from(bits[10]) << 32 | u64::from(bits[11]) | 1 << 20;
        for lanes in [u64::MAX, u32::MAX.into(), some, some << 32 >> 32] {
            let (spread, following) = host.spread(&row, lanes, row[20], bits[12] % 2);
            found.extend(spread.into_iter().chain([following as u32, (following >> 32) as u32]));
            // One lane stands out, in one bit.
            let mut level = [bits[13]; 2 * PASS];
            level[bits[14] as usize % level.len()] ^= 1 << (bits[15] % 32);
            found.push(host.agree(&level, lanes, bits[13], bits[16]).into());
        }
    }
    let mut rising =
        std::array::from_fn(|lane| bits[19].wrapping_add(bits[20].wrapping_mul(lane as u32)));
    rising.iter_mut().skip(bits[21] as usize % 100).take(1).for_each(|it: &mut u32| *it ^= 4);
    found.extend([false, true].map(|both| u32::from(host.rises(&rising, both, bits[20]))));
    // One dword stands out, near either end of the range.
    let mut rows = [[0x8000_0000; 2 * PASS]; 2];
    rows.as_flattened_mut()[bits[17] as usize % (4 * PASS)] = bits[18] & 0x8007_8007;
    for lanes in [PASS, 2 * PASS] {
        found.push(host.have_sizes::<16>(&rows, lanes, 2..6).into());
        found.push(host.have_sizes::<32>(&rows, lanes, 0x2_0000..0x6_0000).into());
    }
    let pair = [groups[1], groups[2]];
    found.extend([host.deal(groups), host.collect(groups)].concat().concat());
    found.extend([host.deal(pair), host.collect(pair)].concat().concat());
    found.extend(host.load(bytes, offsets[0]));
    found.extend(host.gather::<1>(bytes, offsets).concat());
    found.extend(host.gather::<2>(bytes, offsets).concat());
    found.extend(host.gather::<4>(bytes, offsets).concat());
    host.store_part::<1>(bytes, bits[22] % 160, bits[23]);
    host.store_part::<2>(bytes, bits[24] % 80 * 2, bits[25]);
    host.store(bytes, offsets[1], groups[2]);
    host.scatter(bytes, offsets, lanes, groups);
    host.scatter(bytes, offsets.map(|it| it ^ 64), !lanes, [groups[1], groups[2]]);
    host.scatter(bytes, offsets.map(|it| it ^ 16), lanes >> 1, [groups[3]]);
    (found, memory)
}

vectorised! {
    fn here(bits: [u32; PASS], memory: Vec<u32>) -> Outcome {
        everything(this_host!(), bits, memory)
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn this_host_agrees_with_the_portable_one(
        bits: [u32; PASS],
        memory in prop::collection::vec(any::<u32>(), 40),
    ) {
        prop_assert_eq!(here(bits, memory.clone()), everything(Portable, bits, memory));
    }
}

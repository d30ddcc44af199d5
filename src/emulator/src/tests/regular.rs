//! A regular access must give what the general way gives.

use std::array::from_fn;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::host::{this_host, vectorised};
use crate::memory::{
    Bus, Denormals, Direction, Lds, Memory, Motion, NewRegion, Offsets, Poll, RegionKind, Target,
    Update, Window, attempt, try_plain,
};
use crate::state::{Lanes, Wave};
use dispatch::ByteSet;
use isa::{Atomic, Type};

const BYTES: u32 = 2048;

/// Even steps, rows with gaps between, and places at random. A few are misaligned or outside.
fn offsets() -> impl Strategy<Value = [u32; 64]> {
    let step = prop::sample::select(&[0_u32, 1, 2, 4, 4, 8, 16, 20][..]);
    let even = (0..80_u32, step, 0..3_u32).prop_map(|(first, step, gap)| {
        from_fn(|lane| 4 * first + lane as u32 * step + lane as u32 / 16 * gap * 32)
    });
    let scattered = any::<[u32; 64]>().prop_map(|all| all.map(|it| it % (BYTES / 4) * 4));
    prop_oneof![3 => even, 1 => scattered]
}

fn direction() -> impl Strategy<Value = (Direction, u32)> {
    let bytes = || prop::sample::select(&[1_u32, 2, 4, 8, 12, 16][..]);
    let update = |function| {
        let denormals = Denormals::Keep;
        let update =
            Update { function, ty: Type::U32, data: 5, other: 6, denormals, is_numeric: false };
        Just((Direction::Update(update), 4))
    };
    prop_oneof![
        4 => bytes().prop_map(|bytes| (Direction::Load, bytes)),
        4 => bytes().prop_map(|bytes| (Direction::Store, bytes)),
        1 => update(Atomic::Add),
        1 => update(Atomic::Max),
    ]
}

/// The registers, LDS, a region, what was written of that, and the bytes moved.
type Outcome = (Vec<Lanes>, Lds, Vec<u8>, ByteSet, u64);

/// What `access` leaves, if it gives true. Its offsets are in row 1.
fn outcome(
    (offsets, lanes, window): ([u32; 64], u64, Window),
    access: impl FnOnce(&mut Bus, &mut Wave, Offsets) -> bool,
) -> Option<Outcome> {
    let noise = |seed: u32| seed.wrapping_mul(0x9e37_79b1);
    let mut lds = Lds((0..BYTES / 4).map(noise).collect());
    let mut memory = Memory::default();
    let contents: Vec<u8> = bytemuck::cast_slice(&lds.0).to_vec();
    let new = NewRegion::holding(RegionKind::Allocation, "it", contents);
    let region = memory.allocate(new, false).unwrap();
    let mut wave = Wave::new(64);
    for row in 0..8 {
        *wave.vgpr_mut(row) = from_fn(|it| noise(64 * u32::from(row) + it as u32 + 999));
    }
    *wave.vgpr_mut(1) = offsets;
    let mut bytes_moved = 0;
    let bus = &mut Bus {
        memory: &memory,
        lds: &mut lds,
        scratch_bytes: 0,
        bytes_moved: &mut bytes_moved,
        poll: &mut Poll::default(),
        observer: None,
        is_shown: true,
    };
    let base = if window == Window::Lds { 16 } else { region.base + 16 };
    access(bus, &mut wave, Offsets { window, lanes, base, row: 1 }).then(|| {
        let contents = region.contents(0..u64::MAX);
        (wave.rows()[..8].to_vec(), lds, contents, region.written(), bytes_moved)
    })
}

fn generally(bus: &mut Bus, wave: &mut Wave, at: Offsets, motion: &Motion) -> bool {
    let addresses = &at.addresses(wave);
    bus.perform(wave, Target { window: at.window, lanes: at.lanes, addresses }, motion).is_ok()
}

vectorised! {
    fn plainly<const PARTS: usize>(
        bus: &mut Bus,
        wave: &mut Wave,
        at: Offsets,
        parts: &[(u32, Motion); PARTS],
    ) -> bool {
        let at = (at, parts[0].1.direction);
        let done = match parts[0].1.bytes {
            4 => try_plain::<1, 4, PARTS>(this_host!(), bus, wave, at, parts),
            8 => try_plain::<2, 8, PARTS>(this_host!(), bus, wave, at, parts),
            _ => try_plain::<4, 16, PARTS>(this_host!(), bus, wave, at, parts),
        };
        done.is_some()
    }
}

fn place() -> impl Strategy<Value = ([u32; 64], u64, Window)> {
    let whole = prop::sample::select(&[u64::MAX, 0xffff_ffff][..]);
    let lanes =
        prop_oneof![2 => whole, 1 => Just(!(1 << 9)), 1 => Just(0xff_ffff), 1 => 1..u64::MAX];
    (offsets(), lanes, prop::sample::select(&[Window::Lds, Window::Global][..]))
}

fn is_inside(offsets: &[u32; 64], distance: u32) -> bool {
    offsets.iter().all(|it| (it + distance).is_multiple_of(4) && it + distance + 32 <= BYTES)
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::with_cases(600)
    })]

    #[test]
    fn a_regular_access_gives_what_the_general_way_gives(
        place in place(),
        (direction, bytes) in direction(),
        // The result may overwrite the offsets.
        row in 0..3_u16,
    ) {
        let motion = &Motion { direction, bytes, row, register: None };
        let regular = outcome(place, |bus, wave, at| attempt()(bus, wave, at, motion));
        let general = outcome(place, |bus, wave, at| generally(bus, wave, at, motion));
        prop_assert!(regular.is_some() || !is_inside(&place.0, 0));
        prop_assert!(regular.is_none() || regular == general);
        if matches!(bytes, 4 | 8 | 16) {
            let plain = outcome(place, |bus, wave, at| plainly(bus, wave, at, &[(0, *motion)]));
            prop_assert!(plain == regular);
        }
    }

    #[test]
    fn a_dense_access_gives_what_the_general_way_gives(
        (_, lanes, window) in place(),
        (direction, bytes) in direction(),
        first in prop::sample::select(&[0_u32, 2, 4, 48, 112, BYTES - 272][..]),
        row in 0..3_u16,
    ) {
        let place = (from_fn(|lane| first + lane as u32 * bytes), lanes, window);
        let motion = Motion { direction, bytes, row, register: None };
        let quick = outcome(place, |bus, wave, at| match direction {
            _ if matches!(bytes, 4 | 8 | 16) => plainly(bus, wave, at, &[(0, motion)]),
            _ => attempt()(bus, wave, at, &motion),
        });
        prop_assert!(quick.is_some() || first == 2 || first > 112);
        let general = || outcome(place, |bus, wave, at| generally(bus, wave, at, &motion));
        prop_assert!(quick.is_none() || quick == general());
    }

    #[test]
    fn two_accesses_that_share_a_survey_give_what_each_gives_alone(
        place in place(),
        dwords in 1..3_u16,
        direction in prop::sample::select(&[Direction::Load, Direction::Store][..]),
        distance in prop::sample::select(&[0, 2, 4, 64, BYTES / 2, BYTES][..]),
        // The second may overwrite the offsets.
        last_row in prop::sample::select(&[1_u16, 6][..]),
    ) {
        let motion = |row| Motion { direction, bytes: 4 * u32::from(dwords), row, register: None };
        let parts = [(0, motion(4)), (distance, motion(last_row))];
        let together = outcome(place, |bus, wave, at| plainly(bus, wave, at, &parts));
        let apart = outcome(place, |bus, wave, at| {
            parts.iter().all(|(distance, motion)| {
                generally(bus, wave, Offsets { base: at.base + u64::from(*distance), ..at }, motion)
            })
        });
        prop_assert!(together.is_some() || !is_inside(&place.0, 0) || !is_inside(&place.0, distance));
        prop_assert!(together.is_none() || together == apart);
    }
}

//! Whether any two waves meet in global memory at all. In most launches none do, and a bit for each
//! byte is enough to show it.

use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};

use smallvec::SmallVec;

use dispatch::ByteSet;

/// One wave that has been to this many places gets the log, which has a limit and says so.
const MOST_TOUCHES: usize = 1 << 20;

/// What a wave does to some bytes. Only two loads, or two sums, may meet.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    Load,
    Store,
    /// An atomic whose old value nobody gets.
    Sum,
}

/// What the finished waves of a launch have touched.
#[derive(Default)]
pub struct Screen {
    /// For each [`Use`].
    addresses: Mutex<[ByteSet; 3]>,
    has_met: AtomicBool,
}

/// What one wave has touched by one path to memory.
#[derive(Clone, Default)]
pub struct Touches(Vec<Touch>);

type Touch = (Use, Range<u64>);

impl Screen {
    pub fn has_met(&self) -> bool {
        self.has_met.load(Relaxed)
    }

    /// Says that only the log can tell whether something is a fault.
    pub fn give_up(&self) {
        self.has_met.store(true, Relaxed);
    }

    /// Adds some addresses to what a running wave has touched.
    #[inline(always)]
    pub fn note(&self, Touches(touches): &mut Touches, how: Use, addresses: Range<u64>) {
        let is_full = touches.len() > MOST_TOUCHES;
        match touches.last_mut() {
            Some((old, last))
                if *old == how && (last.start..=last.end).contains(&addresses.start) =>
            {
                last.end = last.end.max(addresses.end);
            }
            _ if is_full => self.give_up(),
            _ => touches.push((how, addresses)),
        }
    }

    /// Holds the waves of a workgroup against each other and all before them, and empties their lists.
    pub fn enter(&self, waves: &mut [Touches]) {
        let mut all = SmallVec::<[_; 64]>::new();
        for (owner, Touches(touches)) in (0..).zip(waves) {
            touches.drain(..).for_each(|touch| all.push((touch, owner)));
        }
        if all.is_empty() {
            return;
        }
        // Waves mostly go on where others leave off, so in order of address their touches join up.
        all.sort_unstable_by_key(|it| it.0.1.start);
        let mut joined: [SmallVec<[Range<u64>; 4]>; 3] = Default::default();
        let mut fronts = [Front::default(); 3];
        let mut has_met = false;
        for ((how, addresses), owner) in all {
            has_met |= how.rivals().any(|it| fronts[it as usize].without(owner) > addresses.start);
            fronts[how as usize].advance(owner, addresses.end);
            match joined[how as usize].last_mut() {
                Some(last) if addresses.start <= last.end => last.end = last.end.max(addresses.end),
                _ => joined[how as usize].push(addresses),
            }
        }
        let touches = || {
            Use::ALL
                .into_iter()
                .flat_map(|how| joined[how as usize].iter().map(move |it| (how, it)))
        };
        let mut sets = self.addresses.lock().unwrap_or_else(PoisonError::into_inner);
        if has_met
            || touches()
                .any(|(how, it)| how.rivals().any(|other| sets[other as usize].any(it.clone())))
        {
            self.give_up();
        }
        touches().for_each(|(how, addresses)| sets[how as usize].add(addresses.clone()));
    }
}

impl Use {
    const ALL: [Self; 3] = [Self::Load, Self::Store, Self::Sum];

    /// Those that it must not meet.
    #[inline(always)]
    fn rivals(self) -> impl Iterator<Item = Self> {
        Self::ALL.into_iter().filter(move |&other| other != self || self == Self::Store)
    }
}

/// How far some touches reach: the furthest with its list, and the furthest from any other list.
#[derive(Clone, Copy, Default)]
struct Front {
    end: u64,
    owner: usize,
    others_end: u64,
}

impl Front {
    fn without(self, owner: usize) -> u64 {
        if owner == self.owner { self.others_end } else { self.end }
    }

    fn advance(&mut self, owner: usize, end: u64) {
        if end > self.end {
            *self = Self { end, owner, others_end: self.without(owner) };
        } else if owner != self.owner {
            self.others_end = self.others_end.max(end);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::with_cases(1000)
        })]

        #[test]
        fn it_gives_up_just_when_two_waves_meet(
            touches in prop::collection::vec((0..6_usize, 0..3_usize, 0..60_u64, 1..12_u64), 2..8),
        ) {
            let screen = Screen::default();
            let mut waves = vec![Touches::default(); 6];
            for &(wave, how, start, bytes) in &touches {
                screen.note(&mut waves[wave], Use::ALL[how], start..start + bytes);
            }
            waves.chunks_mut(3).for_each(|workgroup| screen.enter(workgroup));
            let meet = touches.iter().any(|a| {
                let is_store = Use::ALL[a.1] == Use::Store;
                touches.iter().any(|b| a.0 != b.0 && (a.1 != b.1 || is_store) && (a.2..a.2 + a.3).contains(&b.2))
            });
            prop_assert_eq!(screen.has_met(), meet);
        }
    }
}

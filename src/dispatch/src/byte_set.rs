//! A set of byte offsets or addresses, which is small where they are few or lie together.

use std::ops::Range;

use rustc_hash::FxHashMap;

const PAGE_WORDS: usize = 64;
const PAGE_BYTES: u64 = 64 * PAGE_WORDS as u64;

/// Some bytes, such as those of a buffer that were stored to.
#[derive(Clone, Debug, Default)]
pub struct ByteSet(FxHashMap<u64, Page>);

#[derive(Clone, Debug)]
enum Page {
    Run(Range<u64>),
    /// A bit for each byte, and how many of the words are full.
    Bits(Box<[u64; PAGE_WORDS]>, usize),
}

impl Page {
    #[inline]
    fn add_words(&mut self, new: impl Iterator<Item = (usize, u64)>) {
        if let Self::Run(run) = self {
            let mut words = Box::new([0; _]);
            words_of(run.clone()).for_each(|(word, bits)| words[word] = bits);
            let full = words.iter().filter(|&&it| it == u64::MAX).count();
            *self = Self::Bits(words, full);
        }
        let Self::Bits(words, full) = self else { return };
        for (word, bits) in new {
            *full += usize::from(words[word] != u64::MAX && words[word] | bits == u64::MAX);
            words[word] |= bits;
        }
        if *full == PAGE_WORDS {
            *self = Self::Run(0..PAGE_BYTES);
        }
    }
}

impl ByteSet {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn add(&mut self, bytes: Range<u64>) {
        for (page, bytes) in by_page(bytes) {
            match self.0.entry(page).or_insert(Page::Run(bytes.clone())) {
                Page::Run(run) if run.start <= bytes.end && bytes.start <= run.end => {
                    *run = run.start.min(bytes.start)..run.end.max(bytes.end);
                }
                page => page.add_words(words_of(bytes)),
            }
        }
    }

    /// Adds all of another's.
    pub fn add_all(&mut self, other: &Self) {
        other.runs().into_iter().for_each(|run| self.add(run));
    }

    /// Adds the set bits of a bitmap that starts at a multiple of 4096.
    pub fn add_bitmap(&mut self, start: u64, words: &[u64]) {
        for (page, words) in (start / PAGE_BYTES..).zip(words.chunks(PAGE_WORDS)) {
            if words == [u64::MAX; PAGE_WORDS] {
                self.0.insert(page, Page::Run(0..PAGE_BYTES));
            } else if words.iter().any(|&word| word != 0) {
                let page = self.0.entry(page).or_insert(Page::Run(0..0));
                page.add_words(words.iter().copied().enumerate());
            }
        }
    }

    /// Whether it has any of these.
    #[inline]
    pub fn any(&self, bytes: Range<u64>) -> bool {
        !self.is_empty()
            && by_page(bytes).any(|(page, bytes)| match self.0.get(&page) {
                Some(Page::Bits(words, _)) => {
                    words_of(bytes).any(|(word, bits)| words[word] & bits != 0)
                }
                Some(Page::Run(run)) => run.start < bytes.end && bytes.start < run.end,
                None => false,
            })
    }

    /// Whether it has all of these.
    #[inline]
    pub fn all(&self, bytes: Range<u64>) -> bool {
        by_page(bytes).all(|(page, bytes)| match self.0.get(&page) {
            Some(Page::Bits(words, _)) => {
                words_of(bytes).all(|(word, bits)| bits & !words[word] == 0)
            }
            Some(Page::Run(run)) => run.start <= bytes.start && bytes.end <= run.end,
            None => false,
        })
    }

    /// Its runs of consecutive bytes, in order.
    pub fn runs(&self) -> Vec<Range<u64>> {
        let mut pages: Vec<_> = self.0.iter().collect();
        pages.sort_unstable_by_key(|it| it.0);
        let mut runs: Vec<Range<u64>> = Vec::new();
        let mut add = |start: u64, bytes: u64| match runs.last_mut() {
            Some(last) if last.end == start => last.end += bytes,
            _ => runs.push(start..start + bytes),
        };
        for (&number, page) in pages {
            let words = match page {
                Page::Bits(words, _) => words,
                Page::Run(run) => {
                    add(number * PAGE_BYTES + run.start, run.end - run.start);
                    continue;
                }
            };
            for (start, mut word) in (number * PAGE_BYTES..).step_by(64).zip(**words) {
                while word != 0 {
                    let first = word.trailing_zeros();
                    let count = (word >> first).trailing_ones();
                    add(start + u64::from(first), count.into());
                    word &= u64::MAX.unbounded_shl(first + count);
                }
            }
        }
        runs
    }
}

impl PartialEq for ByteSet {
    fn eq(&self, other: &Self) -> bool {
        self.runs() == other.runs()
    }
}

impl Eq for ByteSet {}

impl FromIterator<bool> for ByteSet {
    fn from_iter<I: IntoIterator<Item = bool>>(bytes: I) -> Self {
        let mut set = Self::default();
        (0..).zip(bytes).filter(|it| it.1).for_each(|(byte, _)| set.add(byte..byte + 1));
        set
    }
}

/// Each page that has some of these bytes, with their places in it.
#[inline(always)]
fn by_page(bytes: Range<u64>) -> impl Iterator<Item = (u64, Range<u64>)> {
    let end = if bytes.is_empty() { 0 } else { bytes.end.div_ceil(PAGE_BYTES) };
    (bytes.start / PAGE_BYTES..end).map(move |page| {
        let place = |byte: u64| byte.saturating_sub(page * PAGE_BYTES).min(PAGE_BYTES);
        (page, place(bytes.start)..place(bytes.end))
    })
}

/// Each word of a bitmap that has some of these bits, with a mask of them.
#[inline(always)]
pub fn words_of(bits: Range<u64>) -> impl Iterator<Item = (usize, u64)> {
    let mut next = bits.start;
    std::iter::from_fn(move || {
        let count = bits.end.checked_sub(next).filter(|&left| left > 0)?.min(64 - next % 64);
        let word = ((next / 64) as usize, u64::MAX >> (64 - count) << (next % 64));
        next += count;
        Some(word)
    })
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
            ..ProptestConfig::with_cases(64)
        })]

        #[test]
        fn it_agrees_with_a_flag_for_each_byte(
            ranges in prop::collection::vec((0..20_000_u64, prop_oneof![0..100_u64, 0..9000_u64]), 8),
        ) {
            let mut set = ByteSet::default();
            let mut flags = vec![false; 30_000];
            for (start, bytes) in ranges {
                let own = &mut flags[start as usize..][..bytes as usize];
                prop_assert_eq!(set.any(start..start + bytes), own.contains(&true));
                prop_assert_eq!(set.all(start..start + bytes), !own.contains(&false));
                own.fill(true);
                set.add(start..start + bytes);
            }
            let members = (0..).zip(&flags).filter(|it| *it.1).map(|it| it.0);
            prop_assert!(set.runs().into_iter().flatten().eq(members));
            prop_assert_eq!(set, flags.into_iter().collect());
        }
    }
}

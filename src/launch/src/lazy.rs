//! Elements that are worked out only when they are asked for.

use std::collections::BTreeMap;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::{Arc, Mutex, OnceLock};

use super::expression::Error;
use super::{Data, Element};
use dispatch::Source;

/// Works out the elements from an index on, to fill some bytes.
pub type Fill = Box<dyn Fn(usize, &mut [u8]) -> Result<(), Error> + Send + Sync>;

struct Computed {
    element: Element,
    fill: Fill,
    failure: OnceLock<String>,
    memo: Option<Memo>,
}

/// Costly elements that were worked out before, in a temporary file. It only saves time, so what
/// cannot be written or read is worked out again.
struct Memo {
    file: File,
    /// Where each stretch of bytes that it holds starts and ends.
    stretches: Mutex<BTreeMap<u64, u64>>,
}

/// `count` elements. They are remembered if each `is_costly`.
pub fn elements(element: Element, count: usize, is_costly: bool, fill: Fill) -> Data {
    let file = is_costly.then(tempfile::tempfile).and_then(Result::ok);
    let memo = file.map(|file| Memo { file, stretches: Mutex::default() });
    let computed = Computed { element, fill, failure: OnceLock::new(), memo };
    Data::lazy(element.bytes_for(count), Arc::new(computed))
}

impl Source for Computed {
    fn read(&self, offset: u64, into: &mut [u8]) {
        let size = self.element.bytes_for(self.element.group());
        let skipped = offset as usize % size;
        if skipped != 0 || !into.len().is_multiple_of(size) {
            let mut whole = vec![0; (skipped + into.len()).next_multiple_of(size)];
            self.read(offset - skipped as u64, &mut whole);
            return into.copy_from_slice(&whole[skipped..][..into.len()]);
        }
        if self.memo.as_ref().and_then(|memo| memo.read(offset, into)).is_some() {
            return;
        }
        match ((self.fill)(self.element.count_in(offset as usize), into), &self.memo) {
            (Err(error), _) => _ = self.failure.get_or_init(|| error.to_string()),
            (_, Some(memo)) if into.len() > size => _ = memo.write(offset, into),
            _ => {}
        }
    }

    fn failure(&self) -> Option<String> {
        self.failure.get().cloned()
    }
}

impl Memo {
    fn read(&self, offset: u64, into: &mut [u8]) -> Option<()> {
        let (_, &end) = self.stretches.lock().ok()?.range(..=offset).next_back()?;
        (end >= offset + into.len() as u64).then(|| self.file.read_exact_at(into, offset).ok())?
    }

    fn write(&self, offset: u64, bytes: &[u8]) -> Option<()> {
        self.file.write_all_at(bytes, offset).ok()?;
        let mut stretches = self.stretches.lock().ok()?;
        let end = stretches.entry(offset).or_default();
        *end = (offset + bytes.len() as u64).max(*end);
        Some(())
    }
}

//! Keeps what a view has worked out from a report, so that drawing again costs nothing.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::{Arc, Weak};

use pipeline::Report;

/// The last value that was asked for. It never keeps its report alive.
pub struct Memo<K, V>(RefCell<Option<Kept<K, V>>>);

struct Kept<K, V> {
    report: Weak<Report>,
    key: K,
    value: Rc<V>,
}

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(RefCell::new(None))
    }
}

impl<K: PartialEq, V> Memo<K, V> {
    /// What `make` gives, unless it has just been asked for with the same report and key.
    pub fn get(&self, report: &Arc<Report>, key: K, make: impl FnOnce() -> V) -> Rc<V> {
        let report = Arc::downgrade(report);
        let kept = self.0.take().filter(|kept| kept.report.ptr_eq(&report) && kept.key == key);
        let kept = kept.unwrap_or_else(|| Kept { report, key, value: Rc::new(make()) });
        let value = kept.value.clone();
        self.0.replace(Some(kept));
        value
    }
}

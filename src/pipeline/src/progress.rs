//! News from a run that is under way.

use super::Report;
use diagnostic::counted;

/// News from a run that has not finished.
pub enum Update<'a> {
    /// The report so far, before the first launch.
    Checked(&'a Report),
    Progress(Progress),
}

/// Where a run sends its news. Any thread may call it.
pub type Listener<'a> = &'a (dyn Fn(Update) + Sync);

/// How far a launch has come.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Progress {
    pub launch: String,
    /// The expression being worked out before the launch. The counts are then of its elements.
    pub working_out: Option<String>,
    /// In workgroups.
    pub done: u64,
    pub total: u64,
}

impl Progress {
    /// In words, such as "12 of 64 workgroups".
    pub fn text(&self) -> String {
        let done = self.done;
        match &self.working_out {
            Some(what) => {
                format!("working out {what}: {done} of {}", counted(self.total, "element"))
            }
            None => format!("{done} of {}", counted(self.total, "workgroup")),
        }
    }
}

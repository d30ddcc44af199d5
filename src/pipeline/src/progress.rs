//! News from a run that is under way.

use super::Report;
use diagnostic::counted;

/// News from a run that has not finished.
pub enum Update<'a> {
    /// The report so far, before the first launch.
    Checked(&'a Report),
    /// The report with a sample in place of each slow launch, which now runs whole.
    Sampled(&'a Report),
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
    /// What passes on the news of a launch's expressions, as a [`launch::Watchdog`] gives it.
    pub(crate) fn of_expressions(
        launch: &str,
        listener: Listener,
    ) -> impl Fn(&str, u64, u64) + Sync {
        move |what, done, total| {
            listener(Update::Progress(Self {
                launch: launch.into(),
                working_out: Some(what.into()),
                done,
                total,
            }));
        }
    }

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

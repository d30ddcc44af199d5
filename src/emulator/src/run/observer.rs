//! The hooks through which a launch is watched.
//!
//! Observers only look, so a watched launch computes what an unwatched one does. The run loop is
//! compiled for each observer, and a hook that is left out costs nothing.

use super::{Round, Workgroup};
use crate::memory::{Access, AccessObserver, Regular};
use crate::state::Wave;
use code_object::Located;
use isa::Instruction;

/// Watches one workgroup at a time, from its start to its end.
#[allow(unused_variables)]
pub trait Observer {
    /// Whether to call the hooks at all.
    const WATCHES: bool = true;

    /// Its registers and LDS are as the dispatcher leaves them.
    fn workgroup_start(&mut self, workgroup: &Workgroup) {}

    /// Every wave has ended. A fault skips this.
    fn workgroup_end(&mut self, workgroup: &Workgroup) {}

    /// `wave` has come to these instructions: straight code whose vector instructions run under one
    /// EXEC, and perhaps a branch. Gives how many of them may run with no hook but [`Self::regular`].
    /// Either [`Self::passed`] or [`Self::rouse`] then follows. If none may, [`Self::let_by`] is asked.
    fn let_through(&mut self, wave: &Wave, stretch: &[Located]) -> usize {
        0
    }

    /// What was let through has run, but for its branch.
    fn passed(&mut self, wave: &Wave) {}

    /// It has run only up to `wave.pc`, where an access is not regular or has a flawed descriptor.
    /// This stands for [`Self::before`], and the other hooks follow as usual.
    fn rouse(&mut self, wave: &Wave) {}

    /// `wave` has come to these instructions, which are arithmetic or idle. Gives how many of them
    /// may run with no hook. If none may, the first is shown.
    fn let_by(&mut self, wave: &Wave, run: &[Located]) -> usize {
        0
    }

    /// `wave` is about to run `instruction`, whose index is `wave.pc`. Under GPR indexing, and for
    /// the `movrel` instructions, this is the plain instruction that names the registers reached.
    fn before(&mut self, wave: &Wave, instruction: &Instruction) {}

    /// The running instruction is about to make an access.
    fn access(&mut self, wave: &Wave, access: &Access) {}

    /// The same for a regular access. Says whether this is enough; if not, [`Self::access`] follows.
    fn regular(&mut self, wave: &Wave, access: &Regular) -> bool {
        false
    }

    /// `wave` has run `instruction`, whose index is `pc`. A fault skips this.
    fn after(&mut self, wave: &Wave, pc: usize, instruction: &Instruction) {}

    /// Something has happened at a barrier, after the instruction that caused it.
    fn barrier(&mut self, workgroup: &Workgroup, event: Barrier) {}
}

impl<O: Observer> AccessObserver for O {
    fn rouse(&mut self, wave: &Wave) {
        Observer::rouse(self, wave);
    }

    fn access(&mut self, wave: &Wave, access: &Access) {
        Observer::access(self, wave, access);
    }

    fn regular(&mut self, wave: &Wave, access: &Regular) -> bool {
        Observer::regular(self, wave, access)
    }
}

/// A step in the life of a barrier. Waves are named by their index in the workgroup.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Barrier {
    /// A wave has arrived, by the instruction with index `pc`.
    Arrive { wave: usize, pc: usize },
    /// Every wave has arrived, but for those in the mask `absent`, which had ended.
    Complete { absent: u32 },
    /// A wave has finished waiting. With a split barrier this may be long after it completed.
    Leave { wave: usize },
    /// A wave has signalled a named barrier or its cluster's, by the instruction that it has just run.
    Signal { wave: usize, round: Round },
    /// It has finished waiting for one.
    Pass { wave: usize, round: Round },
}

/// An observer for a whole grid.
///
/// Each thread has its own, and takes the workgroups in batches that do not depend on the number of
/// threads. Summaries are merged in workgroup order, up to and including the first batch that faults.
pub trait GridObserver: Observer {
    /// What it has learnt.
    type Summary: Default + Send;

    /// Hands over what it has learnt since the last call.
    fn take_summary(&mut self) -> Self::Summary;

    /// Adds the summary of later workgroups to that of earlier ones.
    fn merge(earlier: &mut Self::Summary, later: Self::Summary);
}

/// Nobody is watching.
impl Observer for () {
    const WATCHES: bool = false;
}

impl GridObserver for () {
    type Summary = ();

    fn take_summary(&mut self) {}

    fn merge((): &mut (), (): ()) {}
}

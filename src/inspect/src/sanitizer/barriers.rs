//! A barrier that some of a workgroup's waves never reach.

use crate::occurrences::{Detail, Moment, Occurrences, causes, line};
use diagnostic::{Code, Diagnostic, Severity, Site};
use emulator::state::lanes_of;
use emulator::{Barrier, Context, Workgroup, describe_set};

pub const DIVERGENT_BARRIER: Code = Code {
    name: "divergent-barrier",
    summary: "Some waves of a workgroup never reach a barrier.",
    explanation: "Hardware does not wait for a wave that has ended, and takes any `s_barrier` \
        for any other. So nothing hangs, but the waves that wait get none of the work that the \
        others were to do first, or meet them one barrier late. Let every wave run every \
        barrier, with EXEC empty if it has nothing to do. If the absent waves have no part in \
        what follows, silence the finding. Waves may meet at different `s_barrier` \
        instructions, as specialised waves do.",
};

/// Waves that did not come to a barrier.
#[derive(Clone, Copy)]
pub struct Absence {
    waves: u32,
    /// Where the first of them went instead: to another barrier, or to its end.
    elsewhere: usize,
    has_ended: bool,
}

#[derive(Default)]
pub struct Check {
    /// Each wave's latest arrival.
    arrivals: Vec<Moment>,
    /// The arrivals when waves first met at different instructions. That is how specialised waves
    /// work, so it is a fault only if they go on to pass different numbers of barriers.
    diverged: Option<Vec<Moment>>,
    is_reported: bool,
    pub seen: Occurrences<Absence>,
}

impl Detail for Absence {
    type Key = ();

    fn key(&self) {}
}

impl Check {
    pub fn start(&mut self, workgroup: &Workgroup) {
        self.arrivals.resize(workgroup.waves.len(), Moment { pc: 0, site: workgroup.site(0, 0) });
        self.diverged = None;
        self.is_reported = false;
    }

    pub fn barrier(&mut self, workgroup: &Workgroup, event: Barrier) {
        match event {
            Barrier::Arrive { wave, pc } => self.arrivals[wave] = arrival(workgroup, wave, pc),
            Barrier::Complete { absent: 0 } => {
                let are_apart = self.arrivals.iter().any(|it| it.pc != self.arrivals[0].pc);
                if are_apart && self.diverged.is_none() {
                    self.diverged = Some(self.arrivals.clone());
                }
            }
            Barrier::Complete { absent } if !self.is_reported => self.report(workgroup, absent),
            _ => {}
        }
    }

    fn report(&mut self, workgroup: &Workgroup, absent: u32) {
        let present = absent.trailing_ones() as usize;
        let missing = absent.trailing_zeros() as usize;
        let Some(&latest) = self.arrivals.get(present) else { return };
        self.is_reported = true;
        // If the two waves once met at different barriers, that is where the fault lies.
        match self.diverged.as_ref().filter(|it| it[present].pc != it[missing].pc) {
            Some(diverged) => {
                let elsewhere =
                    lanes_of(absent.into()).filter(|&it| diverged[it].pc != diverged[present].pc);
                let waves = elsewhere.fold(0, |waves, wave| waves | 1 << wave);
                let absence = Absence { waves, elsewhere: diverged[missing].pc, has_ended: false };
                self.seen.add(diverged[present], absence);
            }
            None => {
                let elsewhere = workgroup.waves[missing].pc;
                self.seen.add(latest, Absence { waves: absent, elsewhere, has_ended: true });
            }
        }
    }
}

/// The moment before the barrier instruction that a wave has just run.
pub fn arrival(workgroup: &Workgroup, wave: usize, pc: usize) -> Moment {
    let site = workgroup.site(wave, 0);
    Moment { pc, site: Site { step: site.step - 1, ..site } }
}

pub fn findings(context: &Context, seen: &Occurrences<Absence>) -> Vec<Diagnostic> {
    let causes = causes(seen.iter(), |it| [line(context, it.at.pc)]);
    let findings = causes.iter().map(|cause| {
        let Absence { waves, elsewhere, has_ended } = cause.first().detail;
        let who = describe_set("wave", waves.into());
        let place = context.program.place(elsewhere, cause.first().at.pc);
        let (message, note) = match has_ended {
            true => (format!("{who} ended {place} without reaching this barrier"), "the way out"),
            false => (
                format!("{who} missed this barrier and waited {place} instead, one out of step"),
                "the barrier that is taken for it",
            ),
        };
        let kind = (Severity::Warning, &DIVERGENT_BARRIER);
        cause.finding(context, kind, &message, &[(elsewhere, note.into())])
    });
    findings.collect()
}

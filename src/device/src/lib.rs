//! Where launches run: on the emulator in this process, or on a GPU through a worker.
//!
//! A machine with no GPU driver never starts the worker or loads HIP, unless it is asked to.

mod choice;
mod hip;
mod timing;

use std::path::Path;
use std::time::Duration;

use base::Cancel;
use code_object::Program;
use diagnostic::{Code, Diagnostic, Origin, listed};
use emulator::{Options, Progress};
use hip::Hip;
use isa::Target;
use launch::{Dispatch, Outcome};
use worker::Place;

pub use choice::{Choice, Id};
pub use hip::{Gpu, NO_DEVICE, Survey, WORKER_LOST, serve};
pub use timing::{Rate, Seconds, Timing};

/// Every kind of finding that this module raises.
pub const CODES: &[Code] = &[
    NO_DEVICE,
    hip::GPU_FAULT,
    hip::GPU_HANG,
    hip::GUARD_DAMAGED,
    hip::HIP_ERROR,
    WORKER_LOST,
    hip::REMOTE_BANNER,
];

/// Something that can run a launch.
pub trait Device {
    /// Runs it once. Whatever goes wrong is in the outcome, and the next launch starts afresh.
    fn run(
        &mut self,
        program: &Program,
        dispatch: &Dispatch,
        options: &Options,
        cancel: &Cancel,
        progress: &mut dyn FnMut(Progress),
    ) -> Outcome;

    /// Repeats the launch that it has just run. A device whose seconds say nothing of a GPU's gives
    /// no timing.
    fn time(
        &mut self,
        _: &Dispatch,
        _: &Options,
        _: &Cancel,
    ) -> Result<Option<Timing>, Box<Outcome>> {
        Ok(None)
    }
}

struct Emulator;

impl Device for Emulator {
    fn run(
        &mut self,
        program: &Program,
        dispatch: &Dispatch,
        options: &Options,
        cancel: &Cancel,
        progress: &mut dyn FnMut(Progress),
    ) -> Outcome {
        inspect::run(program, dispatch, options, cancel, progress)
    }
}

impl Device for Hip {
    fn run(
        &mut self,
        program: &Program,
        dispatch: &Dispatch,
        options: &Options,
        cancel: &Cancel,
        _: &mut dyn FnMut(Progress),
    ) -> Outcome {
        // Each buffer is held whole, here and in the worker, and again as it comes back.
        let total: u64 = dispatch.buffers.iter().map(|buffer| buffer.bytes.len() as u64).sum();
        if !dispatch::has_room_for(total.saturating_mul(4)) {
            let message = format!(
                "there is not enough memory to send {} MiB of buffers to a GPU",
                total >> 20
            );
            return Outcome::stopped(
                launch::End::TooLarge,
                Diagnostic::blocked(&hip::HIP_ERROR, Origin::Hardware, message),
            );
        }
        self.launch(program, dispatch, options.timeout.unwrap_or(Duration::MAX), cancel)
    }

    fn time(
        &mut self,
        dispatch: &Dispatch,
        options: &Options,
        cancel: &Cancel,
    ) -> Result<Option<Timing>, Box<Outcome>> {
        let limit = options.timeout.unwrap_or(Duration::MAX);
        self.measure(dispatch, limit, cancel).map(Some)
    }
}

/// The emulator, and the GPUs at one place.
pub struct Devices {
    emulator: Emulator,
    hip: Hip,
    survey: Option<Result<Survey, Diagnostic>>,
    /// The one GPU that it may use, in a sweep that shares them out.
    only: Option<u32>,
}

impl Default for Devices {
    fn default() -> Self {
        Self::new(Place::default())
    }
}

impl Devices {
    /// Starts nothing until a GPU is needed.
    pub fn new(place: Place) -> Self {
        Self { emulator: Emulator, hip: Hip::new(place), survey: None, only: None }
    }

    /// Devices that know the same GPUs, and would make a connection of their own.
    pub fn twin(&self) -> Self {
        Self { survey: self.survey.clone(), ..Self::new(self.place().clone()) }
    }

    /// A twin, and then devices of its own for each GPU that `choice` allows, with its target.
    pub fn split(
        mut self,
        choice: Choice,
        cancel: &Cancel,
    ) -> Result<(Self, Vec<(Target, Self)>), Diagnostic> {
        let gpus = self.allowed(choice, cancel)?;
        let twin = self.twin();
        let mut connected = Some(self);
        let own = |(ordinal, target)| {
            let devices = connected.take().unwrap_or_else(|| twin.twin());
            (target, Self { only: Some(ordinal), ..devices })
        };
        let gpus = gpus.into_iter().map(own).collect();
        Ok((twin, gpus))
    }

    /// Finds out whether a worker that was lost can be started again.
    pub fn reconnect(&mut self, cancel: &Cancel) -> Result<(), Diagnostic> {
        self.hip.survey(cancel).map(drop)
    }

    /// Where its GPUs are.
    pub fn place(&self) -> &Place {
        self.hip.place()
    }

    /// Asks HIP what it sees, unless that is known.
    pub fn survey(&mut self, cancel: &Cancel) -> Result<Survey, Diagnostic> {
        let survey = self.survey.take().unwrap_or_else(|| self.hip.survey(cancel));
        self.survey = (survey.is_ok() || !cancel.is_cancelled()).then(|| survey.clone());
        survey
    }

    /// Gives a remote that showed no GPU another chance. Until then, each launch gets the same
    /// answer at once, and does not wait for a connection to fail.
    pub fn try_again(&mut self) {
        let found =
            |survey: &Result<Survey, _>| survey.as_ref().is_ok_and(|it| !it.gpus.is_empty());
        let is_remote = !self.place().is_local();
        self.survey.take_if(|survey| is_remote && !found(survey));
    }

    /// The processor of the first GPU, for a source that names no target.
    pub fn local_target(&mut self, cancel: &Cancel) -> Option<Target> {
        let survey = self.may_have_gpu().then(|| self.survey(cancel))?.ok()?;
        let target = survey.gpus.iter().find_map(|gpu| gpu.target.parse::<Target>().ok())?;
        Some(target.processor.into())
    }

    /// The code object version to build, if launches may go to a runtime too old for the usual one.
    pub fn older_version(&mut self, choice: Choice, cancel: &Cancel) -> Option<u32> {
        self.allowed(choice, cancel).ok().filter(|gpus| !gpus.is_empty())?;
        Some(self.survey(cancel).ok()?.version.newest_code_object()).filter(|&newest| newest < 5)
    }

    /// The devices that a launch for `target` goes to, in order.
    pub fn select(
        &mut self,
        choice: Choice,
        target: &Target,
        cancel: &Cancel,
    ) -> Result<Vec<Id>, Diagnostic> {
        let suits = |(_, gpu): &(u32, Target)| target.runs_on(gpu);
        let gpus = self.allowed(choice, cancel)?;
        match (gpus.iter().copied().find(suits), choice) {
            (Some((ordinal, _)), Choice::Both) => Ok(vec![Id::Emu, Id::Hip(ordinal)]),
            (Some((ordinal, _)), _) => Ok(vec![Id::Hip(ordinal)]),
            (None, Choice::Auto | Choice::Emu) => Ok(vec![Id::Emu]),
            (None, _) => {
                let seen = described(&self.survey(cancel)?);
                let which = match choice {
                    Choice::Hip(Some(ordinal)) => format!("hip:{ordinal} cannot run"),
                    _ => format!("no GPU {} runs", self.location()),
                };
                let finding = no_device(format!("{which} code for {target}; {seen}"));
                let would_suit = |(_, gpu): &(u32, Target)| {
                    target.runs_on(&Target { xnack: target.xnack, ..*gpu })
                };
                Err(match target.xnack.filter(|_| gpus.iter().any(would_suit)) {
                    Some(is_on) => finding.with_help(format!("set HSA_XNACK={}", u8::from(is_on))),
                    None => finding,
                })
            }
        }
    }

    /// The ordinal and the target of each GPU that `choice` allows.
    fn allowed(
        &mut self,
        choice: Choice,
        cancel: &Cancel,
    ) -> Result<Vec<(u32, Target)>, Diagnostic> {
        if choice == Choice::Emu || (choice == Choice::Auto && !self.may_have_gpu()) {
            return Ok(Vec::new());
        }
        // Whoever names a remote wants to hear that it has no GPU, not to be given the emulator.
        let is_optional = choice == Choice::Auto && self.place().is_local();
        let survey = match self.survey(cancel) {
            Err(_) if is_optional => return Ok(Vec::new()),
            survey => survey?,
        };
        let at = self.location();
        let wanted = match choice {
            _ if survey.gpus.is_empty() && !is_optional => {
                let why = survey.why_none.unwrap_or_default();
                return Err(no_device(format!(
                    "HIP {} finds no GPU device {at}: {why}",
                    survey.version
                )));
            }
            Choice::Hip(Some(n)) if n as usize >= survey.gpus.len() => {
                return Err(no_device(format!("there is no hip:{n} {at}; {}", described(&survey))));
            }
            Choice::Hip(Some(ordinal)) => Some(ordinal),
            _ => self.only,
        };
        let gpus = (0..).zip(&survey.gpus).filter(|(n, _)| wanted.is_none_or(|only| only == *n));
        Ok(gpus.filter_map(|(ordinal, gpu)| Some((ordinal, gpu.target.parse().ok()?))).collect())
    }

    fn location(&self) -> String {
        let place = self.place();
        if place.is_local() { "on this machine".into() } else { format!("behind `{place}`") }
    }

    /// The device to run on.
    pub fn get(&mut self, id: Id) -> &mut dyn Device {
        match id {
            Id::Emu => &mut self.emulator,
            Id::Hip(ordinal) => {
                self.hip.ordinal = ordinal;
                self.hip.runtime = self.survey.iter().flatten().next().map(|survey| survey.version);
                &mut self.hip
            }
        }
    }

    /// ROCm reaches a GPU through `/dev/kfd`, or `/dev/dxg` under WSL.
    fn may_have_gpu(&self) -> bool {
        !self.place().is_local()
            || std::env::var_os(hip::LIBRARY_VARIABLE).is_some()
            || ["/dev/kfd", "/dev/dxg"].iter().any(|node| Path::new(node).exists())
    }
}

fn described(survey: &Survey) -> String {
    listed((0..).zip(&survey.gpus).map(|(ordinal, gpu)| format!("hip:{ordinal} is {}", gpu.target)))
}

fn no_device(message: String) -> Diagnostic {
    Diagnostic::blocked(&NO_DEVICE, Origin::Hardware, message)
        .with_help("`--device emu` runs it on the emulator")
}

//! What goes wrong on a GPU, or on the way to one, as findings.

use std::time::Duration;

use super::protocol::{Failure, Version};
use super::watchdog::LAST_WORDS;
use code_object::Program;
use diagnostic::{Code, Diagnostic, Edit, Origin, Span};
use launch::{Buffer, End, Outcome};
use worker::{Place, WorkerError};

pub const NO_DEVICE: Code = Code {
    name: "no-device",
    summary: "There is no GPU that can run the code.",
    explanation: "A code object loads only on its own processor, and a feature that it states, such \
        as `xnack-`, must be the GPU's. `wavebench doctor` lists the GPUs that HIP sees. Build for \
        one of them with `--target`, or use `--device emu`.",
};

pub const GPU_FAULT: Code = Code {
    name: "gpu-fault",
    summary: "The kernel faulted on the GPU.",
    explanation: "The runtime gives the page of a memory fault, but not the instruction. The same \
        launch on the emulator (`--device emu`) names the line, the wave and the lane. HIP does not \
        survive a fault, so the next launch gets a fresh worker process.",
};

pub const GPU_HANG: Code = Code {
    name: "gpu-hang",
    summary: "The kernel did not finish on the GPU in time.",
    explanation: "HIP cannot cancel a kernel, so the worker process is ended, which as a rule \
        frees the GPU. `--timeout` sets the limit, which is 10 s by default. The emulator shows \
        where an endless kernel spins.",
};

pub const GUARD_DAMAGED: Code = Code {
    name: "guard-damaged",
    summary: "The kernel wrote just outside a buffer on the GPU.",
    explanation: "Each buffer lies between two guards of 4096 bytes, which are checked after the \
        launch. A GPU does not fault on such a write; in a real program it corrupts a neighbour. \
        The emulator names the line.",
};

pub const HIP_ERROR: Code = Code {
    name: "hip-error",
    summary: "The HIP runtime refused a call.",
    explanation: "The finding gives the call and HIP's own error. Loading fails for a code object \
        with no metadata, for another target, or of a version that is newer than the runtime: \
        5 needs HIP 5.3, 6 needs 6.2, and a generic target 6.4. A source that states no version is \
        built as one that the runtime takes.",
};

pub const WORKER_LOST: Code = Code {
    name: "worker-lost",
    summary: "The process that drives the GPU could not be started, or went away.",
    explanation: "HIP runs in a second wavebench process, here or behind the `--remote` prefix. \
        The far end needs `/bin/sh` and the same version of wavebench: at this binary's path, \
        on its `PATH`, in `~/.cargo/bin`, or where `--remote-binary` says. It has 120 s to \
        start, so in a slow Slurm queue get an allocation with `salloc` first. The next launch \
        connects again.",
};

pub const REMOTE_BANNER: Code = Code {
    name: "remote-banner",
    summary: "The remote shell printed text before the worker started.",
    explanation: "A login script that prints to standard output does no harm here, as the text is \
        skipped. It does break `scp` and `rsync`, so it is best kept to interactive shells.",
};

/// Why a call has no good answer.
pub enum Trouble {
    Worker(WorkerError),
    Failure(Failure),
}

/// The launch that was executing when the trouble came.
pub struct Running<'a> {
    pub buffers: &'a [Buffer],
    pub addresses: &'a [u64],
    pub limit: Duration,
}

/// IllegalAddress, and LaunchFailure when it comes from waiting for the kernel.
const FAULT_CODES: [u32; 2] = [700, 719];

const TRY_THE_EMULATOR: &str = "run it with `--device emu` to find the line";

impl Trouble {
    pub fn outcome(self, place: &Place, running: Option<Running>) -> Outcome {
        let fault = |message: String| {
            let finding = Diagnostic::error(&GPU_FAULT, Origin::Hardware, message);
            Outcome::stopped(End::Fault, finding.with_help(TRY_THE_EMULATOR))
        };
        match (self, running) {
            (Self::Worker(WorkerError::Cancelled), _) => {
                Outcome { end: End::Cancelled, ..Outcome::default() }
            }
            (Self::Worker(WorkerError::Crashed { stderr, .. }), Some(Running { limit, .. }))
                if stderr.contains(LAST_WORDS) =>
            {
                let message = format!("the kernel was still running on the GPU after {limit:?}");
                let finding = Diagnostic::error(&GPU_HANG, Origin::Hardware, message);
                Outcome::stopped(End::Timeout, finding.with_help(TRY_THE_EMULATOR))
            }
            (Self::Worker(WorkerError::Crashed { how, stderr }), Some(running))
                if is_abort(&how, &stderr) =>
            {
                fault(abort_message(&how, &stderr, &running))
            }
            (Self::Failure(Failure::Hip { call, code, text }), Some(_))
                if FAULT_CODES.contains(&code) && !(code == 719 && call.contains("Launch")) =>
            {
                fault(format!("the kernel faulted on the GPU with error {code} ({text})"))
            }
            (other, _) => Outcome::stopped(End::Unsupported, other.finding(place)),
        }
    }

    /// Trouble that says nothing against the kernel.
    pub fn finding(self, place: &Place) -> Diagnostic {
        let error = match self {
            Self::Worker(error) => error,
            Self::Failure(failure) => {
                let code = match failure {
                    Failure::Forgotten => WORKER_LOST,
                    Failure::NoRuntime(_) => NO_DEVICE,
                    Failure::Hip { .. } | Failure::Other(_) => HIP_ERROR,
                };
                return Diagnostic::blocked(&code, Origin::Hardware, failure.to_string());
            }
        };
        let at = if place.is_local() { String::new() } else { format!(" behind `{place}`") };
        let (what, output, help) = match &error {
            WorkerError::NotStarted { output, .. } => {
                let help = "install wavebench there, or give its path with `--remote-binary`";
                ("cannot start", output.as_str(), output.contains("not installed").then_some(help))
            }
            WorkerError::OtherVersion { .. } => {
                ("cannot use", "", Some("install the same version at both ends"))
            }
            WorkerError::Crashed { stderr, .. } => {
                ("lost", stderr.as_str(), Some("the next launch connects again"))
            }
            _ => ("lost", "", Some("the next launch connects again")),
        };
        let said = output.lines().last().map_or(String::new(), |line| format!(": {}", line.trim()));
        let message = format!("{what} the GPU worker{at}: {error}{said}");
        let finding = Diagnostic::blocked(&WORKER_LOST, Origin::Hardware, message);
        Diagnostic { help: help.map(String::from), ..finding }
    }
}

/// `ssh` hides the signal, so the runtime's last words count as well.
fn is_abort(how: &str, stderr: &str) -> bool {
    how.contains("SIGABRT") || how.ends_with("status 134") || last_words(stderr).is_some()
}

fn last_words(stderr: &str) -> Option<&str> {
    let signs = ["Memory access fault", "HSA_STATUS_ERROR", "HW Exception", "GPU Hang"];
    stderr.lines().find(|line| signs.iter().any(|sign| line.contains(sign))).map(str::trim)
}

fn abort_message(how: &str, stderr: &str, running: &Running) -> String {
    let Some(said) = last_words(stderr).or(stderr.lines().last()) else {
        return format!("the HIP runtime {how} while the kernel ran");
    };
    let address = said.split_once("on address ").and_then(|(_, rest)| {
        let digits = rest.strip_prefix("0x").unwrap_or("0");
        u64::from_str_radix(digits.split(|c: char| !c.is_ascii_hexdigit()).next()?, 16).ok()
    });
    match address {
        Some(address) => {
            format!(
                "the kernel faulted on the page at {address:#x}, {}",
                location(address, running)
            )
        }
        None => format!("the HIP runtime aborted while the kernel ran: {said}"),
    }
}

fn location(address: u64, running: &Running) -> String {
    let near = running.buffers.iter().zip(running.addresses).map(|(buffer, &start)| match address
        .checked_sub(start.saturating_add(buffer.bytes.len() as u64))
    {
        Some(past) => (past, "past the end of", &buffer.name),
        None => (start.saturating_sub(address), "before", &buffer.name),
    });
    match near.min() {
        _ if address < 1 << 20 => "as if through a null pointer".into(),
        Some((gap, side, name)) if gap <= 1 << 32 => format!("{gap} bytes {side} `{name}`"),
        _ => "far from every buffer".into(),
    }
}

/// Says why HIP would not load a program, if its version is the cause.
pub fn explain_refusal(finding: &mut Diagnostic, program: &Program, runtime: Option<Version>) {
    let Some(runtime) = runtime.filter(|_| finding.message.starts_with("hipModule")) else {
        return;
    };
    let object = &program.object;
    let newest = runtime.newest_code_object();
    if object.target.processor.is_generic() && runtime < Version(6, 4) {
        finding.message = format!(
            "HIP {runtime} cannot load code for {}; generic targets need HIP 6.4",
            object.target
        );
        finding.help = Some("build for the GPU's own processor, with `--target`".into());
    } else if object.version > newest {
        let version = object.version;
        finding.message = format!(
            "HIP {runtime} loads code objects up to version {newest}, and this one is version {version}"
        );
        finding.help = Some(format!("build it as version {newest}, or use a newer HIP"));
        let states_it =
            |(text, _): &(&str, u32)| text.trim_start().starts_with(".amdhsa_code_object_version");
        let stated = program.source.files.iter().find_map(|file| {
            Some(Span::line(file.path.clone(), file.lines().zip(1..).find(states_it)?.1))
        });
        let edit = Edit::Replace { old: version.to_string(), new: newest.to_string() };
        *finding = finding.clone().at(stated.clone()).with_fix(
            format!("use version {newest}"),
            stated,
            edit,
        );
    }
}

pub fn guard_damage(buffer: &Buffer, (first, last): (i64, i64)) -> Diagnostic {
    let name = &buffer.name;
    let size = buffer.bytes.len();
    let message =
        format!("the kernel wrote to bytes {first} to {last} of `{name}`, which has {size}");
    Diagnostic::error(&GUARD_DAMAGED, Origin::Hardware, message).with_help(TRY_THE_EMULATOR)
}

pub fn banner(place: &Place, text: &str) -> Diagnostic {
    let first: String = text.lines().next().unwrap_or_default().chars().take(80).collect();
    let message = format!("skipped a banner that `{place}` printed on standard output: {first}");
    Diagnostic::note(&REMOTE_BANNER, Origin::Hardware, message)
}

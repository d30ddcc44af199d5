//! Runs one dispatch packet on the emulator.

use super::clock::gpu_ticks;
use super::loader::Code;
use super::process::{Halt, Process};
use crate::findings::UNFINISHED_LAUNCH;
use crate::linux::lock::lock;
use base::Cancel;
use code_object::demangled;
use diagnostic::{Diagnostic, Origin};
use dispatch::{End, Options, Outcome};
use emulator::state::{Cause, Fault, Wave};
use emulator::{Context, GridRun, Host, Packet};

/// No memory lies at or above this address.
const ADDRESS_LIMIT: u64 = 1 << 47;

/// Runs it to its end, and gives the time at which its first wave started.
pub fn run(process: &Process, packet: &Packet, destroyed: &Cancel) -> Result<u64, Halt> {
    let code = load(process, packet.descriptor, destroyed)?;
    let settings = process.shared.settings.emulator;
    let options = match code.is_runtimes {
        true => Options { sanitize: false, timeout: None, ..settings },
        false => settings,
    };
    let lease = process.space.lease();
    let context = Context::launch(&code.module, lease.memory.clone(), packet, options.entry);
    let mut context = context.map_err(|refusal| {
        let kernel = code.module.kernel_at(&lease.memory, packet.descriptor);
        process.note(refusal.finding(kernel.as_ref().map_or("", |kernel| &kernel.name)));
        Halt::BadPacket
    })?;
    context.host = Some(process);
    let started = gpu_ticks();
    let GridRun { mut outcome, fault } =
        inspect::run_launch(&context, &options, destroyed, &mut |_| lease.refresh());
    let halt = halt_of(outcome.end, fault.as_ref());
    explain(process, &context.kernel.name, &mut outcome, fault.as_ref());
    if !code.is_runtimes {
        lock(&process.shared.record).add_launch(
            &code.program,
            &context.kernel.name,
            packet,
            outcome,
        );
    } else if outcome.end != End::Cancelled {
        // The runtime's own kernels go wrong only when the program has given them a bad address.
        for finding in outcome.diagnostics {
            let message = format!("in a copy or a fill, {}", finding.message);
            process.note(Diagnostic { message, address: None, kernel: None, ..finding });
        }
    }
    halt.map_or(Ok(started), Err)
}

fn load(process: &Process, descriptor: u64, destroyed: &Cancel) -> Result<Code, Halt> {
    let allocation = process.space.find(descriptor)?;
    let decoder = (&process.shared.decoder, process.shared.settings.gpu.target);
    let code =
        lock(&process.loader).kernel(descriptor, &allocation, &process.space, decoder, destroyed);
    code.map_err(|findings| {
        findings.into_iter().for_each(|finding| process.note(finding));
        if destroyed.is_cancelled() { Halt::Ended } else { Halt::BadPacket }
    })
}

/// What the real driver would tell the runtime of a launch that ended so.
fn halt_of(end: End, fault: Option<&Fault>) -> Option<Halt> {
    Some(match (end, fault.map(|fault| fault.cause)) {
        (End::Finished, _) => return None,
        (End::Cancelled, _) => Halt::Ended,
        (End::Timeout, _) | (_, Some(Cause::Deadlock)) => Halt::Hang,
        (_, Some(Cause::WildAddress { address, .. } | Cause::BadJump { address })) => match address
        {
            ..ADDRESS_LIMIT => Halt::MemoryFault(address),
            _ => Halt::ApertureViolation,
        },
        (
            _,
            Some(
                Cause::ScratchOverrun { .. } | Cause::ScratchUnset | Cause::MisalignedAtomic { .. },
            ),
        ) => Halt::ApertureViolation,
        (_, Some(Cause::Trap { .. })) => Halt::Trap,
        _ => Halt::IllegalInstruction,
    })
}

/// Adds what only the driver knows of why a launch stopped.
fn explain(process: &Process, kernel: &str, outcome: &mut Outcome, fault: Option<&Fault>) {
    if outcome.end == End::Cancelled {
        let message = format!("`{}` was still running when its process ended", demangled(kernel));
        let finding = Diagnostic::warning(&UNFINISHED_LAUNCH, Origin::Emulator, message);
        outcome.diagnostics.push(Diagnostic { kernel: Some(kernel.into()), ..finding });
    }
    if let Some(Cause::WildAddress { address, .. }) = fault.map(|fault| fault.cause)
        && let Some(name) = process.space.freed_at(address)
        && let Some(finding) = outcome.diagnostics.first_mut()
    {
        finding.help = Some(format!("{name} lay at this address, and has been freed"));
    }
}

/// A kernel interrupts to have its `printf` served. It has first written to its event's mailbox.
impl Host for Process {
    fn interrupt(&self, _: &Wave) {
        self.events.interrupt();
        // The wave now spins until the runtime's thread has answered.
        std::thread::yield_now();
    }
}

//! What stops a launch, and how it is put to the user.

use std::time::Duration;

use super::{Context, Refusal};
use crate::memory::Region;
use crate::state::{Cause, Fault, UNDEFINED};
use diagnostic::{Code, Diagnostic, Origin, Site, counted};
use dispatch::End;

pub const WILD_ADDRESS: Code = Code {
    name: "wild-address",
    summary: "An access reaches no allocation.",
    explanation: "On hardware this is a memory access fault, which aborts the process. The \
        emulator faults once an address is more than 4 KiB outside every buffer, or an offset that \
        far outside the lane's scratch; nearer misses are the sanitizer's to report. An address \
        that is off by 4 GiB has lost a carry. One that reads `0xdeadbeef` comes from a register \
        that nothing wrote.",
};

pub const MISALIGNED_ATOMIC: Code = Code {
    name: "misaligned-atomic",
    summary: "An atomic's address is not a multiple of its size.",
    explanation: "Loads and stores may be unaligned, but the ISA guides make an unaligned atomic \
        a memory violation.",
};

pub const BAD_INSTRUCTION_FETCH: Code = Code {
    name: "bad-instruction-fetch",
    summary: "A wave runs something that is not an instruction.",
    explanation: "It ran off the end of the code, jumped to an address at which no instruction \
        starts, or reached a word that does not decode. Look for a missing `s_endpgm`, or for a \
        return address that was overwritten.",
};

pub const TRAP: Code = Code {
    name: "trap",
    summary: "A wave traps or halts.",
    explanation: "`s_trap` ends the launch with an error, and is what a failed `assert` compiles \
        to. A halted wave waits for a debugger, so the launch never ends. `s_trap 3`, the debug \
        trap, does nothing without a debugger.",
};

pub const DEADLOCK: Code = Code {
    name: "deadlock",
    summary: "Every wave of a workgroup waits at a barrier that cannot complete.",
    explanation: "A split barrier completes when every wave that has not ended has run \
        `s_barrier_signal`. A wave that reaches `s_barrier_wait` without signalling waits for ever.",
};

const LAUNCH_TOO_LARGE: Code = Code {
    name: "launch-too-large",
    summary: "The whole launch needs more time or memory than the emulator has.",
    explanation: "Its workgroups were finishing, so this says nothing against the kernel. The verdict \
        is that of a sample, which runs in its place. The workbench sets no limit on the whole \
        launch while workgroups keep finishing.",
};

pub const EMULATOR_TIMEOUT: Code = Code {
    name: "emulator-timeout",
    summary: "An emulated launch outlasts its time limit.",
    explanation: "Either a loop never ends, or one workgroup is too long to emulate in the time \
        allowed. The finding is placed on the branch that a wave last took. Raise the limit \
        with `--timeout SECONDS`. Workgroups that wait for later ones can \
        finish only in a grid of up to 4,096 workgroups, with up to 1,280 waves waiting at \
        once.",
};

pub const GRID_NOT_RESIDENT: Code = Code {
    name: "grid-not-resident",
    summary: "Workgroups wait for others that the GPU has no room to start.",
    explanation: "A workgroup keeps its registers and LDS until it ends. If all those that fit \
        wait for a later one, a GPU hangs. How many fit follows from the kernel's occupancy and \
        from the model that `--gpu` names, or the target's usual one. It is found in grids of up \
        to 4,096 workgroups, where the waves that fit are at most 1,280.",
};

pub const CANNOT_EMULATE: Code = Code {
    name: "cannot-emulate",
    summary: "The emulator lacks an instruction, or memory.",
    explanation: "The launch stops when a wave reaches the instruction, and says nothing \
        against the kernel, which can still be checked and launched on a GPU.\n\n\
        The emulator lacks the instructions that its reference page lists as refused: image, export, interpolation and ray-tracing \
        instructions, and `tfe`; the global data share; gfx1250's named barriers and a few others; and what only trap handlers and drivers \
        use. A lane may have 256 KiB of scratch, and a dynamic stack gets 16 KiB.",
};

/// The findings with which the emulator ends a launch.
pub const FAULTS: &[Code] = &[
    WILD_ADDRESS,
    MISALIGNED_ATOMIC,
    BAD_INSTRUCTION_FETCH,
    TRAP,
    DEADLOCK,
    LAUNCH_TOO_LARGE,
    EMULATOR_TIMEOUT,
    GRID_NOT_RESIDENT,
    CANNOT_EMULATE,
];

impl Refusal {
    /// The finding for a launch of this kernel.
    pub fn finding(&self, kernel: &str) -> Diagnostic {
        let finding = Diagnostic::blocked(&CANNOT_EMULATE, Origin::Emulator, self.to_string());
        Diagnostic { kernel: Some(kernel.to_owned()), ..finding }
    }
}

impl Fault {
    /// How the launch ends.
    pub fn end(&self) -> End {
        if matches!(self.cause, Cause::Unsupported(_)) { End::Unsupported } else { End::Fault }
    }

    /// The finding.
    pub fn diagnostic(&self, context: &Context) -> Diagnostic {
        let located = context.program.code.get(self.pc);
        let name = located.map_or("", |it| &it.instruction.mnemonic);
        let (code, what) = match self.cause {
            Cause::Unsupported(why) => {
                let message = format!("cannot run `{name}`: {why}");
                let finding = Diagnostic::blocked(&CANNOT_EMULATE, Origin::Emulator, message);
                return context.place(finding, self.pc, self.site);
            }
            Cause::WildAddress { kind, address } => {
                let near = location(context, address);
                (WILD_ADDRESS, format!("`{name}` {} address {address:#x}, {near}", kind.verb()))
            }
            Cause::ScratchOverrun { kind, offset } => {
                let size = counted(context.scratch_bytes, "byte");
                let verb = kind.verb();
                (
                    WILD_ADDRESS,
                    format!("`{name}` {verb} byte {offset} of scratch, which has {size}"),
                )
            }
            Cause::ScratchUnset => {
                (WILD_ADDRESS, format!("`{name}` uses scratch before `flat_scratch` points at it"))
            }
            Cause::MisalignedAtomic { address, bytes } => {
                let what =
                    format!("`{name}` needs a multiple of {bytes}, not address {address:#x}");
                (MISALIGNED_ATOMIC, what)
            }
            Cause::BadJump { address } => {
                let what = format!("`{name}` jumps to {address:#x}, where no instruction starts");
                (BAD_INSTRUCTION_FETCH, what)
            }
            Cause::RanOffEnd => {
                (BAD_INSTRUCTION_FETCH, "execution runs off the end of the code".into())
            }
            Cause::Undecodable => {
                let word = located.and_then(|it| it.instruction.words.first()).unwrap_or(&0);
                let target = context.machine.processor.name;
                (BAD_INSTRUCTION_FETCH, format!("{word:#010x} is not a {target} instruction"))
            }
            Cause::Trap { .. } => (TRAP, format!("the kernel stops itself with `{name}`")),
            Cause::Deadlock => (DEADLOCK, "every wave waits, and not all have signalled".into()),
        };
        let message = format!("{what} ({})", context.describe(self.site));
        let finding = Diagnostic::error(&code, Origin::Emulator, message);
        context.place(
            Diagnostic { help: self.help(context), ..finding },
            self.caller.unwrap_or(self.pc),
            self.site,
        )
    }

    fn help(&self, context: &Context) -> Option<String> {
        let is_undefined = |address: u64| address >> 48 == u64::from(UNDEFINED >> 16);
        let has_lost_carry = |address: u64| {
            let meant = address.wrapping_add(1 << 32);
            context.memory.find(meant).is_some()
        };
        Some(String::from(match self.cause {
            Cause::WildAddress { address, .. } | Cause::BadJump { address }
                if is_undefined(address) =>
            {
                "the address comes from a register that nothing has written"
            }
            Cause::WildAddress { address, .. } if has_lost_carry(address) => {
                "it is exactly 4 GiB short: carry from the address's low half into its high half"
            }
            Cause::ScratchOverrun { .. } => {
                "`.private_segment_fixed_size` sets the size; check it, and the depth of recursion"
            }
            Cause::ScratchUnset => {
                "set it to the flat scratch init SGPRs plus the scratch wave offset"
            }
            Cause::RanOffEnd => "end every path with `s_endpgm`",
            _ => return None,
        }))
    }
}

/// Where an address lies in relation to the nearest region.
fn location(context: &Context, address: u64) -> String {
    const NULL_BYTES: u64 = 1 << 24;
    // A host may map memory close to address 0, which makes a null pointer no less null.
    let near =
        context.memory.near(address).filter(|it| address >= NULL_BYTES || address >= it.base);
    let Some(Region { name, base, bytes, .. }) = near else {
        let is_truncated = |it: &&Region| address.wrapping_sub(it.base & 0xffff_ffff) < it.bytes;
        return match context.memory.regions().find(is_truncated) {
            Some(region) => format!("which is the low half of an address in {}", region.name),
            None if address < NULL_BYTES => "through a null pointer".into(),
            None => "far from every buffer".into(),
        };
    };
    match address.checked_sub(*base) {
        Some(offset) => format!("byte {offset} of {name}, which has {bytes}"),
        None => format!("{} before the start of {name}", counted(base - address, "byte")),
    }
}

/// The finding for a launch that ran out of time, given where its first unfinished wave was.
pub fn timeout(context: &Context, limit: Duration, done: u64, at: (usize, Site)) -> Diagnostic {
    let (pc, site) = at;
    let message = format!(
        "still running after {} s, with {done} of {} finished ({})",
        limit.as_secs_f64(),
        counted(context.launched(), "workgroup"),
        context.describe(site),
    );
    let finding = Diagnostic::error(&EMULATOR_TIMEOUT, Origin::Emulator, message)
        .with_help("if the loop here does end, allow more time with `--timeout SECONDS`");
    context.place(finding, pc, site)
}

/// The finding for a GPU that is full of workgroups which wait, one of them in the loop `at`.
pub fn not_resident(context: &Context, resident: u64, (pc, site): (usize, Site)) -> Diagnostic {
    /// How far the read may be from the branch, in instructions.
    const REACH: usize = 32;
    let is_read = |&at: &usize| {
        context.program.code.get(at).is_some_and(|it| it.instruction.is_coherent_read())
    };
    let read = (pc.saturating_sub(REACH)..=pc).rev().chain(pc..pc + REACH).find(is_read);
    let message = format!(
        "the GPU holds {resident} of these {} at once, and they all wait here for a later one",
        counted(context.launched(), "workgroup"),
    );
    let help = format!(
        "launch at most {resident}, take fewer registers or less LDS, or name a larger `--gpu`"
    );
    let finding = Diagnostic::error(&GRID_NOT_RESIDENT, Origin::Emulator, message).with_help(help);
    context.place(finding, read.unwrap_or(pc), site)
}

/// The finding for a launch that was getting on, but reached its time `limit`, or else filled memory.
pub fn too_large(context: &Context, limit: Option<Duration>, done: u64) -> Diagnostic {
    let all = counted(context.launched(), "workgroup");
    let (message, help) = match limit {
        Some(limit) => (
            format!("only {done} of {all} could be emulated in {} s", limit.as_secs_f64()),
            "allow more time with `--timeout SECONDS`, or ask for a part with `--sample N`",
        ),
        None => (
            format!("there is not enough memory for what the launch touches; {done} of {all} ran"),
            "ask for a part of it with `--sample N`",
        ),
    };
    let finding = Diagnostic::blocked(&LAUNCH_TOO_LARGE, Origin::Emulator, message).with_help(help);
    Diagnostic { kernel: Some(context.kernel.name.clone()), ..finding }
}

//! What a program did on the virtual GPU. It grows with the kinds of launch, not with their number.

use std::sync::Arc;

use code_object::{Program, demangled};
use diagnostic::Diagnostic;
use dispatch::{End, Outcome};

/// HIP's copy and fill kernels. They run like any other, but are not the program's to answer for.
pub const RUNTIME_PREFIX: &str = "__amd_rocclr_";

/// All that was seen of a program and its descendants.
#[derive(Debug, Default)]
pub struct Record {
    /// Whether any of them opened the GPU.
    pub was_opened: bool,
    /// The program's own code, in the order of its first launch.
    pub code: Vec<Seen>,
    /// Findings that are about none of that code.
    pub diagnostics: Vec<Diagnostic>,
}

/// A code object from which something was launched.
#[derive(Debug)]
pub struct Seen {
    pub program: Arc<Program>,
    pub launches: Vec<Launches>,
    /// What the emulator found, each cause once.
    pub diagnostics: Vec<Diagnostic>,
}

/// The launches of one kernel that had the same sizes, and ended alike.
#[derive(Clone, Debug, PartialEq)]
pub struct Launches {
    /// Of the first, such as `saxpy #2` for the code object's second launch of `saxpy`.
    pub name: String,
    pub kernel: String,
    /// In workgroups.
    pub grid: [u32; 3],
    pub workgroup: [u32; 3],
    /// Fixed and dynamic together.
    pub lds_bytes: u32,
    pub end: End,
    pub count: u64,
    /// Of them all.
    pub instructions: u64,
    /// The time that they all took to emulate.
    pub seconds: f64,
}

impl Record {
    /// Adds a finding that is about none of the program's code.
    pub(crate) fn note(&mut self, finding: Diagnostic) {
        add(&mut self.diagnostics, finding);
    }

    /// Adds one launch of the program's.
    pub(crate) fn add_launch(
        &mut self,
        program: &Arc<Program>,
        kernel: &str,
        packet: &emulator::Packet,
        outcome: Outcome,
    ) {
        let known = self.code.iter().rposition(|seen| Arc::ptr_eq(&seen.program, program));
        let index = known.unwrap_or_else(|| {
            let program = program.clone();
            self.code.push(Seen { program, launches: Vec::new(), diagnostics: Vec::new() });
            self.code.len() - 1
        });
        let seen = &mut self.code[index];
        let earlier = seen.launches.iter().filter(|it| it.kernel == kernel);
        let number = earlier.map(|it| it.count).sum::<u64>() + 1;
        let name = || format!("{} #{number}", short_name(kernel));
        for finding in outcome.diagnostics {
            add(&mut seen.diagnostics, Diagnostic { launch: Some(name()), ..finding });
        }
        let emulator::Packet { workgroup, lds_bytes, .. } = *packet;
        let grid = packet.workgroups();
        let instructions = outcome.instructions.unwrap_or(0);
        let Outcome { end, seconds, .. } = outcome;
        let is_alike = |it: &&mut Launches| {
            let has_sizes =
                it.grid == grid && it.workgroup == workgroup && it.lds_bytes == lds_bytes;
            has_sizes && it.end == end && it.kernel == kernel
        };
        match seen.launches.iter_mut().find(is_alike) {
            Some(alike) => {
                alike.count += 1;
                alike.instructions += instructions;
                alike.seconds += seconds;
            }
            None => seen.launches.push(Launches {
                name: name(),
                kernel: kernel.into(),
                grid,
                workgroup,
                lds_bytes,
                end,
                count: 1,
                instructions,
                seconds,
            }),
        }
    }
}

/// A kernel's name as its source has it, without the parameters.
pub fn short_name(kernel: &str) -> String {
    let name = demangled(kernel).replace("(anonymous namespace)::", "");
    let name = name.split('(').next().unwrap_or_default();
    name.trim_start_matches("void ").into()
}

/// One instruction is one cause, though its message may differ from launch to launch.
fn add(findings: &mut Vec<Diagnostic>, new: Diagnostic) {
    let is_same = |old: &&mut Diagnostic| {
        let is_at_same_place = match new.address {
            Some(_) => old.address == new.address,
            None => old.message == new.message,
        };
        is_at_same_place
            && old.code == new.code
            && old.severity == new.severity
            && old.kernel == new.kernel
    };
    match findings.iter_mut().find(is_same) {
        Some(old) => old.count = old.count.saturating_add(new.count),
        None => findings.push(new),
    }
}

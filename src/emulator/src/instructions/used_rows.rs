//! The vector registers that each kernel of a program may use.

use crate::state::{FIRST_AGPR, FIRST_TEMPORARY, RowSet, row};
use code_object::{Kernel, Located, Program};
use isa::{Class, ControlOp, Op};

/// Where VGPRs end, and where AGPRs do.
type Ends = [u16; 2];

/// Those that are allocated or named.
pub struct Rows {
    /// For any kernel.
    pub all: RowSet,
    /// By its entry, for each kernel's own instructions.
    kernels: Vec<(u64, Ends)>,
    /// For the functions that lie between them.
    shared: Ends,
}

impl Rows {
    pub fn of(program: &Program) -> Self {
        let mut is_shared = vec![true; program.code.len()];
        let mut kernels = Vec::new();
        for kernel in &program.object.kernels {
            let range = program.range_of(kernel);
            is_shared.get_mut(range.clone()).unwrap_or_default().fill(false);
            let own = named(program.code.get(range).unwrap_or_default().iter());
            kernels.push((kernel.entry, later(own, allocated(kernel))));
        }
        let shared = named(program.code.iter().zip(is_shared).filter(|it| it.1).map(|it| it.0));
        Self { all: up_to(kernels.iter().map(|it| it.1).fold(shared, later)), kernels, shared }
    }

    /// Those of one kernel, in a program that may have others with far more.
    pub fn of_kernel(&self, kernel: &Kernel) -> RowSet {
        let own = self.kernels.iter().filter(|it| it.0 == kernel.entry).map(|it| it.1);
        up_to(own.chain([allocated(kernel)]).fold(self.shared, later))
    }
}

fn allocated(kernel: &Kernel) -> Ends {
    [kernel.descriptor.vgprs().min(FIRST_AGPR.into()) as u16, FIRST_AGPR]
}

fn named<'a>(code: impl Iterator<Item = &'a Located>) -> Ends {
    let mut ends = [0, FIRST_AGPR];
    for instruction in code.map(|it| &it.instruction) {
        if instruction.is(Class::Relative)
            || matches!(instruction.op, Op::Control(ControlOp::GprIndexOn))
        {
            return [FIRST_AGPR, FIRST_TEMPORARY];
        }
        for run in instruction.reads.iter().chain(&instruction.writes) {
            let Ok(first) = row(*run) else { continue };
            let end = &mut ends[usize::from(first >= FIRST_AGPR)];
            *end = (first + run.count).max(*end);
        }
    }
    ends
}

fn later(a: Ends, b: Ends) -> Ends {
    [a[0].max(b[0]), a[1].max(b[1])]
}

fn up_to([vgprs, agprs]: Ends) -> RowSet {
    RowSet::of((0..vgprs).chain(FIRST_AGPR..agprs))
}

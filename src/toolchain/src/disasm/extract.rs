//! Takes one kernel out of a program that has several, with all that it needs to run.

use rustc_hash::FxHashSet;

use super::labels::Labels;
use super::references::References;
use code_object::{Kernel, Program};

/// The program less the kernels that `kernel`, the functions and the data have no way to reach.
pub fn extract(program: &Program, kernel: &Kernel) -> Program {
    let mut entries = FxHashSet::from_iter([kernel.entry]);
    loop {
        let mut object = program.object.clone();
        object.keep_kernels(|it| it.name == kernel.name || entries.contains(&it.entry));
        let mut code = Vec::new();
        for (address, bytes) in object.code() {
            let index = |address| program.code.partition_point(|it| it.address < address);
            let end = address.saturating_add(bytes.len() as u64);
            code.extend_from_slice(&program.code[index(address)..index(end)]);
        }
        let part = Program { object, code, source: program.source.clone() };
        let known = entries.len();
        entries.extend(reached(&part).filter_map(|address| entry_around(program, address)));
        if entries.len() == known {
            return part;
        }
    }
}

/// The addresses that a program's branches, distances and pointers lead to.
fn reached(program: &Program) -> impl Iterator<Item = u64> {
    let branches = program.code.iter().filter_map(|it| it.instruction.branch_target(it.address));
    let references = References::find(program, &mut Labels::default(), &|_| true);
    let relocations = program.object.relocations.iter();
    let pointers =
        relocations.map(|it| it.symbol_address.unwrap_or(0).wrapping_add_signed(it.addend));
    branches.chain(references.targets.into_iter().map(|(_, target)| target)).chain(pointers)
}

fn entry_around(program: &Program, address: u64) -> Option<u64> {
    let kernels = &program.object.kernels;
    let kernel = kernels[..kernels.partition_point(|it| it.entry <= address)].last()?;
    program.object.extent(kernel).contains(&address).then_some(kernel.entry)
}

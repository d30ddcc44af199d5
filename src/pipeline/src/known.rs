//! Tells the findings that a baseline has too from those that are new.
//!
//! Lines move as a file is edited, and a binary has none. So the two kernels' instructions are
//! compared as a diff compares lines, and a finding is known if the baseline has the like of it on
//! the instruction that corresponds.

use std::hash::BuildHasher;
use std::path::PathBuf;
use std::sync::Arc;

use imara_diff::{Algorithm, Diff, InternedInput};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Report;
use code_object::{Kernel, Program};
use diagnostic::{Diagnostic, Origin, Severity};
use isa::Register;

/// Where known findings come from.
#[derive(Clone, Debug)]
pub enum KnownFrom {
    /// A source or a binary.
    File(PathBuf),
    Earlier(Arc<Known>),
}

/// The findings of one report, in a form that outlasts edits.
#[derive(Debug, Default)]
pub struct Known {
    /// For each kernel with findings, a digest of each of its instructions.
    code: FxHashMap<String, Vec<u64>>,
    findings: FxHashMap<Identity, Severity>,
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Identity {
    code: String,
    kernel: Option<String>,
    /// Its instruction's place in the baseline's kernel.
    place: Option<usize>,
    /// What tells two findings of one kind on one instruction apart.
    subject: String,
}

impl Known {
    /// The findings of a report.
    pub fn of(report: &Report) -> Self {
        let mut known = Self::default();
        let Some(program) = &report.program else { return known };
        for finding in report.diagnostics.iter().filter(|it| may_be_known(it)) {
            let kernel = finding.kernel.as_ref().and_then(|name| program.object.kernel(name));
            if let Some(kernel) = kernel {
                known.code.entry(kernel.name.clone()).or_insert_with(|| digests(program, kernel));
            }
            for member in members(finding) {
                let place = kernel.and_then(|kernel| place(program, kernel, member));
                let severity = member.severity.min(finding.severity);
                known.findings.insert(Identity::of(member, finding, place), severity);
            }
        }
        known
    }

    /// Marks the findings that are known. One that stands for many places gives up the new ones.
    pub(super) fn mark(&self, program: &Program, findings: Vec<Diagnostic>) -> Vec<Diagnostic> {
        let mut origins = FxHashMap::default();
        let mut marked = Vec::new();
        for mut finding in findings {
            let kernel = finding.kernel.as_ref().and_then(|name| program.object.kernel(name));
            let origins = kernel.map(|kernel| {
                let entry = origins.entry(&kernel.name);
                &*entry.or_insert_with(|| self.origins(program, kernel))
            });
            let is_known = |member: &Diagnostic| {
                let place = match kernel.and_then(|kernel| place(program, kernel, member)) {
                    Some(place) => Some(origins?.get(place).copied()??),
                    None => None,
                };
                let severity = self.findings.get(&Identity::of(member, &finding, place))?;
                Some(*severity <= member.severity.min(finding.severity))
            };
            let new: Vec<_> =
                members(&finding).iter().filter(|it| is_known(it) != Some(true)).collect();
            let is_partly_known = may_be_known(&finding) && new.len() < members(&finding).len();
            let own = |it: &Diagnostic| Diagnostic { kernel: finding.kernel.clone(), ..it.clone() };
            marked.extend(new.iter().filter(|_| is_partly_known).map(|it| own(it)));
            // The first place is the one that it shows.
            if is_partly_known && new.iter().any(|it| it.address == finding.address) {
                let old = finding
                    .members
                    .iter()
                    .find(|it| new.iter().all(|new| new.address != it.address));
                finding = old.map_or(finding.clone(), own);
            }
            marked.push(Diagnostic { known: is_partly_known, ..finding });
        }
        marked.sort_by_key(|it| (it.known, it.severity));
        marked
    }

    /// For each instruction of a kernel, its place in the baseline's kernel of that name.
    fn origins(&self, program: &Program, kernel: &Kernel) -> Vec<Option<usize>> {
        let Some(before) = self.code.get(&kernel.name) else { return Vec::new() };
        let mut input = InternedInput::default();
        input.update_before(before.iter().copied());
        input.update_after(digests(program, kernel).into_iter());
        let diff = Diff::compute(Algorithm::Myers, &input);
        let mut kept = (0..before.len()).filter(|&it| !diff.is_removed(it as u32));
        let places = 0..input.after.len() as u32;
        places.map(|it| if diff.is_added(it) { None } else { kept.next() }).collect()
    }
}

impl Identity {
    /// That of one of a finding's members.
    fn of(member: &Diagnostic, finding: &Diagnostic, place: Option<usize>) -> Self {
        // Lines, counts and waves change with edits elsewhere. Registers and mnemonics do not.
        let is_name = |word: &&str| word.contains('_') || Register::parse(word).is_some();
        let words = member.message.split([' ', ',', ';']).take_while(|word| !word.starts_with('`'));
        let subject = match member.address {
            Some(_) => words.filter(is_name).filter(|word| !word.contains('.')).collect(),
            None => member.message.clone(),
        };
        Self { code: member.code.to_string(), kernel: finding.kernel.clone(), place, subject }
    }
}

/// A wrong result is never excused.
fn may_be_known(finding: &Diagnostic) -> bool {
    matches!(finding.origin, Origin::Static | Origin::Emulator) && !finding.blocking
}

fn members(finding: &Diagnostic) -> &[Diagnostic] {
    if finding.members.is_empty() { std::slice::from_ref(finding) } else { &finding.members }
}

fn place(program: &Program, kernel: &Kernel, finding: &Diagnostic) -> Option<usize> {
    Some(program.index_of(finding.address?)?.wrapping_sub(program.range_of(kernel).start))
}

/// A branch's offset changes with whatever is inserted before its target.
fn digests(program: &Program, kernel: &Kernel) -> Vec<u64> {
    let digest = |located: &code_object::Located| {
        let instruction = &located.instruction;
        let is_branch = instruction.branch_target(located.address).is_some();
        FxBuildHasher.hash_one(if is_branch { &instruction.mnemonic } else { &instruction.text })
    };
    program.code[program.range_of(kernel)].iter().map(digest).collect()
}

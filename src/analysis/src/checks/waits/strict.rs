//! Waits that are stricter than needed.
//!
//! Waits are loosened one after another, each with those before it already loosened, so all the
//! advice can be taken together.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::flight::{Operation, Traffic};
use super::remedy::change_count;
use crate::checks::Findings;
use crate::paths::Verdict;
use crate::{dependency, is_barrier, lds_access};
use diagnostic::{Code, Severity};
use isa::{Action, Age, Class, ControlOp, Counter, Instruction, MemoryOp, Op, Unit};

pub const STRICT_WAIT: Code = Code {
    name: "strict-wait",
    summary: "A wait holds back more than the code after it needs",
    explanation: "Shown only by `--strict-waits`. A looser wait lets younger operations stay in \
        flight while the wave computes. An operation is needed where its register is used, and \
        at a barrier, an atomic, a cache operation, a message, a clock read or a call. A store \
        is also needed by the next memory access. All the advice for a kernel is safe taken \
        together.",
};

/// The waits on one counter, as loosened so far.
struct Loosening<'a> {
    traffic: &'a Traffic<'a>,
    /// `None` is a wait that has been dropped.
    limits: FxHashMap<usize, Option<u8>>,
    /// The operations that each wait is the first to cover, with the loosest count that would.
    covered: BTreeMap<usize, Vec<(u8, Operation)>>,
}

pub fn check(traffic: &Traffic, findings: &mut Findings) {
    for counter in Counter::ALL {
        let mut waits =
            Loosening { traffic, limits: FxHashMap::default(), covered: BTreeMap::new() };
        let operations = traffic.operations().filter(|it| it.counter == counter);
        operations.for_each(|operation| waits.record(operation));
        let mut by_line: BTreeMap<_, Vec<usize>> = BTreeMap::new();
        for wait in traffic.cx.cfg.instructions().filter(|&it| traffic.limit(it, counter).is_some())
        {
            waits.loosen(wait);
            by_line.entry(traffic.cx.span(wait).ok_or(wait)).or_default().push(wait);
        }
        if !traffic.cx.paths.gave_up() {
            by_line.values().for_each(|copies| waits.report(copies, counter, findings));
        }
    }
}

impl Loosening<'_> {
    /// Follows an operation, telling `covers` of each wait that ends it. Says whether it is needed
    /// while in flight.
    fn follow(&self, operation: Operation, mut covers: impl FnMut(usize, u8)) -> bool {
        let traffic = self.traffic;
        let issued = self.traffic.cx.instruction(operation.index);
        let hits = traffic.cx.paths.follow(operation.index, Age::default(), |age, index| {
            let later = traffic.cx.instruction(index);
            if dependency(issued, operation.counter, later).is_some() || orders(issued, later) {
                return Verdict::Found;
            }
            let written = traffic.limit(index, operation.counter);
            let limit = written.and_then(|it| *self.limits.get(&index).unwrap_or(&Some(it)));
            let verdict = traffic.pass_with(operation, age, index, limit);
            if verdict == Verdict::Stop && limit.is_some() {
                covers(index, age.behind);
            }
            verdict
        });
        !hits.is_empty()
    }

    fn record(&mut self, operation: Operation) {
        let mut covered = std::mem::take(&mut self.covered);
        self.follow(operation, |wait, count| {
            covered.entry(wait).or_default().push((count, operation))
        });
        self.covered = covered;
    }

    /// A wait with nothing in flight costs nothing, and is left alone.
    fn loosen(&mut self, wait: usize) {
        let Some(mut operations) = self.covered.remove(&wait) else { return };
        operations.sort_by_key(|(count, operation)| (*count, operation.index));
        operations.dedup();
        self.limits.insert(wait, None);
        let needed = operations.iter().position(|it| self.follow(it.1, |_, _| {}));
        self.limits.insert(wait, needed.map(|place| operations[place].0));
        operations.truncate(needed.unwrap_or(operations.len()));
        operations.into_iter().for_each(|(_, operation)| self.record(operation));
    }

    /// Reports a line if every wait that it expands to can be looser.
    fn report(&self, copies: &[usize], counter: Counter, findings: &mut Findings) {
        let cx = self.traffic.cx;
        let wait = copies[0];
        let written = |it: &usize| self.traffic.limit(*it, counter).unwrap_or(0);
        let loosest =
            |it: &usize| self.limits.get(it).map_or(written(it), |it| it.unwrap_or(u8::MAX));
        let enough = copies.iter().map(loosest).min().unwrap_or(0);
        if copies.iter().any(|it| enough <= written(it)) {
            return;
        }
        let spell = |count: u8| counter.wait_operand(cx.processor(), count.into());
        let message = match enough {
            u8::MAX => format!("nothing needs `{}` here", spell(written(&wait))),
            _ => format!(
                "`{}` is stricter than needed; `{}` is enough",
                spell(written(&wait)),
                spell(enough)
            ),
        };
        let mut finding = cx.finding(Severity::Note, &STRICT_WAIT, wait, message);
        finding.count = copies.len() as u64;
        // Another kernel may expand the same macro and need the wait as it is.
        let only_ours = finding.related.is_empty() || cx.program.object.kernels.len() == 1;
        let fixed = change_count(self.traffic, wait, counter, enough.into(), &finding);
        findings.push_apart(fixed.filter(|_| only_ours && enough < u8::MAX).unwrap_or(finding));
    }
}

/// Whether `later` may rely on `earlier` being done, though they share no register.
fn orders(earlier: &Instruction, later: &Instruction) -> bool {
    use ControlOp::{GetReg, SendMessage, SendMessageReturn, SetPc, SwapPc, Time};
    match (later.op, later.unit()) {
        (Op::Control(SendMessage | SendMessageReturn | Time | GetReg | SetPc | SwapPc), _) => true,
        (Op::Memory(MemoryOp { action: Action::Atomic(..) | Action::Cache, .. }), _) => true,
        (_, Unit::Lds) => earlier.unit() != Unit::Lds && lds_access(earlier).1,
        (_, Unit::VectorMemory) if lds_access(later).1 => !lds_access(earlier).1,
        (_, Unit::VectorMemory | Unit::ScalarMemory) => {
            earlier.writes.is_empty() && !lds_access(earlier).1
        }
        _ => is_barrier(later) || later.is(Class::ScalarCacheControl),
    }
}

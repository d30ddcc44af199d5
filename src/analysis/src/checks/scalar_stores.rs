//! A scalar store that may never leave the scalar cache.

use super::{Context, Findings};
use crate::paths::Verdict;
use diagnostic::{Code, Edit, Severity};
use isa::{Action, ControlOp, Counter, MemoryOp, Op, Scope};

pub const CODES: &[Code] = &[SCALAR_STORE_UNFLUSHED];

const SCALAR_STORE_UNFLUSHED: Code = Code {
    name: "scalar-store-unflushed",
    summary: "A wave can end with a scalar store still in the scalar cache",
    explanation: "A scalar store without `glc` stays in the scalar cache, which is not written back \
        when a kernel ends, so the value may never reach memory. Wait for the store and run \
        `s_dcache_wb` before `s_endpgm`, or give the store `glc`.\n\n\
        Source: \"Scalar Memory Operations\" in the ISA guides; LLVM's `SIInsertWaitcnts`.",
};

pub fn check(cx: &Context, findings: &mut Findings) {
    let mut found = Findings::default();
    for store in cx.cfg.instructions() {
        let instruction = cx.instruction(store);
        let is_scalar_store = matches!(
            instruction.op,
            Op::Memory(MemoryOp { space, action: Action::Store(_) }) if space.is_scalar()
        );
        if !is_scalar_store || instruction.scope() == Scope::Device {
            continue;
        }
        let ends = cx.paths.follow(store, (), |(), index| match cx.instruction(index) {
            next if next.op == Op::Control(ControlOp::End) => Verdict::Found,
            next if next.cache_control().is_some_and(|it| it.is_scalar && it.writes_back) => {
                Verdict::Stop
            }
            _ => Verdict::Continue,
        });
        let Some(end) = ends.iter().max_by_key(|hit| hit.certain) else { continue };
        let message = format!(
            "the wave ends {} with no `s_dcache_wb`, so this store may never reach memory",
            cx.place(end.index, store)
        );
        let severity = if end.certain { Severity::Error } else { Severity::Warning };
        let wait = Counter::of_scalar_memory(cx.processor()).wait(cx.processor(), 0);
        let edit = Edit::InsertBefore(format!("{wait}\ns_dcache_wb"));
        let finding = cx
            .finding(severity, &SCALAR_STORE_UNFLUSHED, store, message)
            .with_related(cx.span(end.index), "the wave ends here")
            .with_fix("insert `s_dcache_wb` before the end", cx.span(end.index), edit);
        found.push(cx.suspecting(finding, []));
    }
    findings.absorb(found, 1);
}

#[cfg(test)]
mod tests {
    use super::super::testing::check;

    #[test]
    fn a_store_needs_a_write_back_or_glc() {
        let store = "s_store_dword s2, s[0:1], 0";
        for rest in ["\n//^ error scalar-store-unflushed: fix:", " glc", "\ns_dcache_wb"] {
            check(super::check, "gfx942", &format!("{store}{rest}\ns_endpgm"));
        }
    }
}

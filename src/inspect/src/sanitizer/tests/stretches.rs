//! Checking straight code as a whole must find just what watching each instruction finds.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::super::{RunTable, Sanitizer, StretchTable, Summary, global, run};
use crate::facts::FactTable;
use base::Cancel;
use emulator::memory::Access;
use emulator::state::Wave;
use emulator::{Barrier, Context, GridObserver, Observer, Workgroup, run_grid};
use isa::Instruction;

/// Each with its weight. `@` stands for one of eight VGPRs, `$` for one of four pairs of SGPRs, and
/// `#` for a small count.
const LINES: [(u32, &str); 22] = [
    (6, "global_load_dword @, v1, s[0:1]"),
    (1, "global_load_dword @, v1, s[0:1] offset:1"),
    (1, "global_load_short_d16 @, v1, s[0:1]"),
    (2, "global_store_dword v1, @, s[0:1] offset:512"),
    (1, ".rept 15\nds_write_b32 v1, v0\n.endr"),
    (3, "ds_read_b32 @, v1"),
    (1, "ds_read_b32 @, v1 offset:256"),
    (2, "ds_write_b32 v1, @"),
    (1, "ds_bpermute_b32 @, v1, @"),
    (2, "s_load_dwordx2 $, s[0:1], 0"),
    (6, "s_waitcnt vmcnt(#)"),
    (6, "s_waitcnt lgkmcnt(#)"),
    (4, "v_add_u32 @, @, v0"),
    (6, "v_mov_b32 @, v0"),
    (1, "v_readfirstlane_b32 s8, @"),
    (1, "s_andn2_b64 $, $, exec"),
    (1, "s_or_b64 $, $, exec"),
    (1, "s_cmp_eq_u64 $, 0"),
    (1, "s_mov_b64 exec, 0xffff"),
    (2, "s_mov_b64 exec, -1"),
    (5, "s_cbranch_scc1 1f\n1:"),
    (1, "s_barrier"),
];

fn line() -> impl Strategy<Value = String> {
    let lines = LINES.iter().flat_map(|&(weight, line)| (0..weight).map(move |_| line));
    (prop::sample::select(lines.collect::<Vec<_>>()), any::<[u8; 2]>()).prop_map(
        |(line, numbers)| {
            numbers.into_iter().fold(line.to_owned(), |line, it| {
                line.replacen('@', &format!("v{}", 2 + it % 8), 1)
                    .replacen('$', &format!("s[{}:{}]", 8 + it % 4 * 2, 9 + it % 4 * 2), 1)
                    .replace('#', &(it % 4).saturating_sub(1).to_string())
            })
        },
    )
}

/// It lets nothing by, and looks at every access lane by lane.
struct Watchful<'a>(Sanitizer<'a>);

impl Observer for Watchful<'_> {
    fn workgroup_start(&mut self, workgroup: &Workgroup) {
        self.0.workgroup_start(workgroup);
    }

    fn before(&mut self, wave: &Wave, instruction: &Instruction) {
        self.0.before(wave, instruction);
    }

    fn access(&mut self, wave: &Wave, access: &Access) {
        self.0.access(wave, access);
    }

    fn after(&mut self, wave: &Wave, pc: usize, instruction: &Instruction) {
        self.0.after(wave, pc, instruction);
    }

    fn barrier(&mut self, workgroup: &Workgroup, event: Barrier) {
        self.0.barrier(workgroup, event);
    }
}

impl GridObserver for Watchful<'_> {
    type Summary = Summary;

    fn take_summary(&mut self) -> Summary {
        self.0.take_summary()
    }

    fn merge(earlier: &mut Summary, later: Summary) {
        Sanitizer::merge(earlier, later);
    }
}

fn watched(context: &Context, options: &dispatch::Options) -> Vec<diagnostic::Diagnostic> {
    let launch = global::Launch::logged(context);
    let (facts, stretches) = (FactTable::new(context), StretchTable::new(context));
    let runs = RunTable::new(context, &stretches);
    let new = || Watchful(Sanitizer::new(context, &facts, &stretches, &runs, &launch));
    let (_, summary) = run_grid(context, options, &Cancel::default(), &mut |_| {}, new);
    summary.findings(context, &facts, &launch)
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 300,
        ..ProptestConfig::with_cases(150)
    })]

    #[test]
    fn a_stretch_hides_no_finding_and_adds_none(
        target in prop::sample::select(&["gfx942", "gfx1030 wave64"][..]),
        lines in prop::collection::vec(line(), 4..30),
        filled in 0..9,
    ) {
        let start: String = (2..2 + filled).map(|it| format!("v_mov_b32 v{it}, 0\n")).collect();
        let body = format!(
            "{start} s_mov_b32 s20, 2
            again: s_cmp_eq_u32 s20, 1
            {}
            s_sub_u32 s20, s20, 1
            s_cbranch_scc0 again",
            lines.join("\n")
        );
        let case = super::case(target, &body);
        let found = run(&case.context(), &case.options, &Cancel::default(), &mut |_| {});
        prop_assert_eq!(found.outcome.diagnostics, watched(&case.context(), &case.options));
    }
}

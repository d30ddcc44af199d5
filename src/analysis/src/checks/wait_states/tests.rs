use super::*;
use crate::checks::{test_llc, testing};
use crate::{Options, analyse_with};
use toolchain::testing::{assemble, kernel, kernel_with};

#[track_caller]
fn check(target: &str, body: &str) {
    testing::check(super::check, target, body);
}

#[test]
fn an_early_read_of_an_mfma_lengthens_the_nop() {
    let body = |needs, nop| {
        format!(
            "v_mfma_f32_16x16x16_f16 a[0:3], v[0:1], v[0:1], 0
            s_nop 5
            v_accvgpr_read_b32 v2, a3
            //^ error missing-wait-states: a3 is read ... has 6 wait states, needs {needs} ... fix: use `s_nop {nop}`"
        )
    };
    check("gfx942", &body(7, 6));
    check("gfx950", &body(8, 7));
}

#[test]
fn one_lost_nop_is_one_finding_and_may_take_two_to_mend() {
    check(
        "gfx90a",
        "
        v_mfma_f32_32x32x8f16 a[0:15], v[0:1], v[0:1], 0
        v_mfma_f32_32x32x8f16 a[16:31], v[0:1], v[0:1], 0
        v_accvgpr_read_b32 v2, a0
        //^ error missing-wait-states: has 1 wait state, ... fix: insert `s_nop 15` and `s_nop 1` count: 2
        v_accvgpr_read_b32 v3, a16",
    );
}

#[test]
fn the_distance_must_hold_round_a_loop_and_past_a_skipped_nop() {
    check(
        "gfx906",
        "
        loop: s_nop 0
        global_load_dword v1, v0, s[4:5]
        //^ error missing-wait-states: s4 is read ... has 2 wait states, needs 5
        v_readfirstlane_b32 s4, v0
        s_cbranch_scc1 loop
        v_cmp_eq_u32 vcc, 0, v0
        s_cbranch_execz skip
        s_nop 7
        skip:
        v_div_fmas_f32 v0, v0, v0, v0
        //^ error missing-wait-states: has 1 wait state, needs 4",
    );
}

#[test]
fn a_truncated_nop_counts_for_what_the_hardware_makes_of_it() {
    let body = "v_readfirstlane_b32 s4, v0\ns_nop 16\nv_readlane_b32 s5, v0, s4";
    check("gfx900", &format!("{body}\n//^ error missing-wait-states: has 1 wait state, needs 4"));
}

#[test]
fn rules_that_llvm_does_not_pad() {
    check(
        "gfx942",
        "
        v_cmp_eq_u32 vcc, 0, v0
        s_nop 3
        v_mov_b32 v1, src_vccz
        //^ error missing-wait-states: needs 5 ... from the ISA guides
        buffer_store_dwordx4 v[4:7], v0, s[8:11], s2 offen
        v_mov_b32 v5, 0
        //^ warning disputed-wait-states: v5 is overwritten ... 197267",
    );
    let alias =
        "v_cmp_eq_u32 vcc, 0, v0\nv_mov_b32 v1, s30\n//^ warning disputed-wait-states: SGPR number";
    testing::check_source(
        super::check,
        &kernel_with("gfx900", alias, ".amdhsa_next_free_sgpr 24", ""),
    );
}

#[test]
fn a_disputed_habit_is_one_note_and_hides_no_error() {
    let add = "v_add_co_u32 v0, vcc, 1, v0\nv_addc_co_u32 v1, vcc, 0, v1, vcc\n";
    let warning = "//^ note disputed-wait-states: 4 more places ... carry-in ... count: 5\n";
    let error = "v_readlane_b32 s4, v9, vcc_lo\n//^ error missing-wait-states: needs 4";
    let source = kernel("gfx942", &format!("{add}{warning}{}{error}", add.repeat(4)));
    testing::check_findings(super::check, &source);
}

#[test]
fn mfmas_in_between_make_a_short_distance_doubtful() {
    check(
        "gfx942",
        "
        v_mfma_f32_16x16x16_f16 a[0:3], v[0:1], v[0:1], 0
        v_mfma_f32_16x16x16_f16 a[4:7], v[0:1], v[0:1], 0
        v_mfma_f32_16x16x16_f16 a[8:11], v[0:1], v[0:1], 0
        v_accvgpr_read_b32 v2, a0
        //^ warning disputed-wait-states: has 2 wait states, needs 7",
    );
}

#[test]
fn a_scalar_that_salu_has_replaced_is_no_longer_waited_for() {
    check(
        "gfx942",
        "
        v_cmpx_eq_u32 vcc, 0, v0
        s_mov_b64 exec, -1
        v_readfirstlane_b32 s4, v0
        s_mul_i32 s4, s4, 3
        v_mov_b32 v1, s4
        v_readfirstlane_b32 s4, v0
        s_mul_i32 s5, s4, 3
        v_mov_b32 v1, s4
        //^ error missing-wait-states: s4 is read",
    );
}

#[test]
fn what_shipped_kernels_leave_unpadded_is_disputed_and_its_neighbour_is_not() {
    let shift = "row_shr:1 row_mask:0xf bank_mask:0xf";
    let part = |word| format!("v_mov_b32_sdwa v1, v0 dst_sel:WORD_{word}");
    let [note, warning, error] = ["note disputed", "warning disputed", "error missing"];
    let mfma = "v_mfma_f32_16x16x16_f16 v[4:7], v[0:1], v[0:1], 0\ns_nop 3";
    for (first, second, expected) in [
        ("v_cmp_eq_u32 vcc, 0, v0", "v_cndmask_b32 v1, v0, v0, vcc", note),
        ("v_cmp_eq_u32 vcc, 0, v0", "v_mov_b32 v1, vcc_lo", error),
        ("v_mov_b32 v1, 0", &format!("v_add_f32 v2, v0, v1 {shift}"), note),
        ("v_mov_b32 v1, 0", &format!("v_add_f32 v2, v1, v0 {shift}"), error),
        ("s_mov_b32 m0, 0", "buffer_load_dword v0, s[4:7], 0 offen lds", note),
        ("s_mov_b32 m0, 0", "global_load_lds_dword v0, s[0:1]", warning),
        ("s_mov_b32 m0, 0", "s_movrels_b32 s0, s1", error),
        ("v_readlane_b32 s4, v0, 1", "v_mov_b32 v1, s4", warning),
        ("v_readfirstlane_b32 s4, v0", "v_mov_b32 v1, s4", error),
        (&part(0), "v_mov_b32 v2, v1", warning),
        (&part(1), "v_mov_b32 v2, v1", error),
        ("v_mfma_f32_4x4x1_16b_f32 v[4:7], v0, v0, 0", "ds_read_b32 v4, v0", warning),
        ("v_mfma_f32_4x4x1_16b_f32 v[4:7], v0, v0, 0", "ds_write_b32 v0, v4", error),
        (mfma, "v_mov_b32 v2, v4", warning),
        (mfma, "v_mov_b32 v2, v5", error),
    ] {
        check("gfx942", &format!("{first}\n{second}\n//^ {expected}-wait-states"));
    }
    check(
        "gfx908",
        "v_accvgpr_read_b32 v1, a0\nds_write_b32 v0, v1\n//^ warning disputed-wait-states",
    );
}

/// LLVM pads more than the hardware needs in these pairs, by its own account or by the guides'.
fn llvm_is_cautious(first: &Instruction, second: &Instruction) -> bool {
    let is = |instruction, class| class::of(instruction) & class != 0;
    // It takes a load into LDS for a VALU instruction, and any write for a VALU write before DPP.
    is(second, class::GLOBAL_TO_LDS | class::BUFFER_TO_LDS)
        && is(second, class::VMEM)
        && is(first, class::VALU)
        && !is(first, class::WRITES_SCALAR)
        || is(second, class::DPP) && !is(first, class::VALU)
        // It takes `op_sel_hi` for a choice of destination half, and a destination for a source.
        || matches!(first.op, isa::Op::Vector(op) if op.packed) && is(second, class::VALU)
        || is(first, class::ACC_WRITE) && is(second, class::ACC_WRITE)
        || is(first, class::TRANS | class::MFMA_F64) && second.partial_write
}

/// Compares each line of the body with what the first two of its instructions need.
fn compare_pairs(cx: &Context, _: &mut Findings) {
    let checker = Checker::new(cx);
    let code: Vec<_> = cx.cfg.instructions().collect();
    let mut wrong = Vec::new();
    let mut padded = 0;
    for pair in code.split(|&it| &*cx.instruction(it).mnemonic == "s_sleep") {
        let [first, ref nops @ .., second] = *pair else { continue };
        let llvm: u8 = nops.iter().map(|&it| states_of(cx.instruction(it))).sum();
        let one = cx.instruction(first);
        let two = cx.instruction(second);
        let mut ours = 0;
        checker.hazards(first, second, false, |it| {
            let is_not_llvms = ["with an SGPR offset", "two different"]
                .iter()
                .any(|words| it.says.contains(words));
            ours = ours.max(if is_not_llvms { 0 } else { it.states });
        });
        padded += usize::from(llvm > 0);
        if ours > llvm || ours < llvm && !llvm_is_cautious(one, two) {
            wrong.push(format!("{} | {} | llc {llvm}, ours {ours}", one.text, two.text));
        }
    }
    println!("{}: llc pads {padded} pairs", cx.processor().name);
    assert!(padded > 50 && wrong.is_empty(), "{}:\n{}", cx.processor().name, wrong.join("\n"));
}

#[test]
#[ignore = "needs llc"]
fn every_pair_needs_what_llc_pads() {
    let targets = ["900", "908", "90a", "942", "950"];
    for target in targets {
        let has = |tag: &str| match tag.strip_suffix('+') {
            Some(oldest) => oldest <= target,
            None => tag == "all" || tag == target,
        };
        let rows = include_str!("pairs.txt").lines().filter_map(|line| line.split_once(' '));
        let pool: Vec<_> = rows.filter(|row| has(row.0)).map(|row| row.1.trim()).collect();
        let pair =
            |first, second| [first, second, "S_SLEEP 1", "S_NOP 15", "S_NOP 15", "S_SLEEP 1"];
        let pairs = pool.iter().flat_map(|&a| pool.iter().flat_map(move |&b| pair(a, b))).collect();
        let target = format!("gfx{target}");
        let padded = test_llc::assembly(&target, &[test_llc::MENDED, "-mattr=-xnack"], &[pairs]);
        let program = assemble(&kernel(&target, &padded[0]));
        analyse_with(&program, &program.object.kernels[0], &Options::default(), compare_pairs);
    }
}

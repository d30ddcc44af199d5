use std::sync::{Arc, LazyLock};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use emulator::testing::Case;
use isa::Counter;

/// Three waves that race on LDS, scratch and global memory, and meet at a barrier in each round.
const ROUNDS: &str = "v_lshlrev_b32 v1, 2, v0
    v_mov_b32 v2, v0
    v_mov_b32 v4, 0
    s_mov_b32 s4, 0
    .Lround: ds_wrxchg_rtn_b32 v3, v4, v2
    v_add_u32 v2, v2, v3
    global_atomic_add v4, v2, s[0:1] offset:1020
    global_store_byte v1, v2, s[0:1] offset:1
    s_barrier
    s_add_u32 s4, s4, 1
    s_cmp_lt_u32 s4, 30
    s_cbranch_scc1 .Lround";

static CASES: LazyLock<[Case; 2]> = LazyLock::new(|| {
    let rdna = ROUNDS.replace("v_add_u32", "v_add_nc_u32");
    let case = |target, body, waves| {
        let lds = ".amdhsa_group_segment_fixed_size 64";
        Case::with(target, body, lds, "").sized([3, 1, 1], [waves, 1, 1])
    };
    [case("gfx942", ROUNDS, 160), case("gfx1030", &rdna, 80)]
});

fn stepper(case: &Case, workgroup: u32, wave: usize, interval: u64) -> Stepper {
    let focus = Focus { workgroup: [workgroup, 0, 0], wave, lane: 3 };
    let program = Arc::new(case.program.clone());
    let dispatch = case.dispatch.clone();
    let stage =
        Stage::before(focus.workgroup, program, dispatch, &case.options, &Cancel::default());
    Stepper::with_interval(stage.unwrap(), focus, interval)
}

fn go(stepper: &mut Stepper, to: Move) -> Moment {
    stepper.go(&to, &Cancel::default())
}

fn data(moment: &Moment) -> Vec<u8> {
    moment.contents(Area::Region(0), 0..1024)
}

fn pc_of(case: &Case, text: &str) -> usize {
    case.program.code.iter().position(|it| it.instruction.text.contains(text)).unwrap()
}

fn watching(case: &Case, text: &str) -> Traps {
    Traps { watches: vec![Watch::parse(text, &case.dispatch).unwrap()], ..Traps::default() }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(7), ..Default::default() })]

    /// A short interval makes more checkpoints than are kept.
    #[test]
    fn forward_and_back_equal_the_difference(
        case in 0..2_usize, wave in 0..3_usize, interval in 3..40_u64, n in 0..240_i64, back in 0.0..=1.0,
    ) {
        let case = &CASES[case];
        let k = (n as f64 * back) as i64;
        let mut there_and_back = stepper(case, 1, wave, interval);
        go(&mut there_and_back, Move::By(n));
        for _ in 0..k.min(3) {
            go(&mut there_and_back, Move::By(-1));
        }
        let returned = go(&mut there_and_back, Move::By(k.min(3) - k));
        let mut straight = stepper(case, 1, wave, u64::MAX);
        let arrived = go(&mut straight, Move::By(n - k));
        prop_assert_eq!(returned.wave().steps, (n - k) as u64);
        prop_assert!(there_and_back.timeline.now == straight.timeline.now);
        prop_assert!(returned.last == arrived.last);
        prop_assert_eq!(data(&returned), data(&arrived));
    }
}

#[test]
fn stepping_to_the_end_equals_a_plain_run() {
    for case in &*CASES {
        let options = dispatch::Options { threads: 1.try_into().ok(), ..case.options };
        let plain =
            crate::run(&case.program, &case.dispatch, &options, &Cancel::default(), &mut |_| {});
        let mut stepper = stepper(case, 2, 0, 16);
        while !go(&mut stepper, Move::By(1)).workgroup.has_ended(0) {}
        let end = go(&mut stepper, Move::Run(Traps::default()));
        assert_eq!((&end.stop, data(&end)), (&Stop::End, plain.buffers[0].whole().to_vec()));
        assert_eq!(Some(3 * stepper.timeline.now.time), plain.instructions);
    }
}

#[test]
fn breakpoints_stop_each_round_in_both_directions() {
    let case = &CASES[0];
    let traps = Traps { breakpoints: vec![pc_of(case, "s_cmp_lt_u32")], ..Traps::default() };
    let mut stepper = stepper(case, 0, 1, 10);
    let mut round = |to| {
        let moment = go(&mut stepper, to);
        (moment.stop.clone(), moment.visits, moment.wave().sgprs[4])
    };
    for visits in 0..3 {
        assert_eq!(round(Move::Run(traps.clone())), (Stop::Breakpoint, visits, visits + 1));
    }
    for visits in [1, 0] {
        assert_eq!(round(Move::Reverse(traps.clone())), (Stop::Breakpoint, visits, visits + 1));
    }
    assert_eq!(round(Move::Reverse(traps.clone())).0, Stop::Start);
    let pcs = traps.breakpoints;
    assert_eq!(round(Move::ToArrival { pcs: pcs.clone(), nth: 7 }), (Stop::Arrived, 6, 7));
    assert_eq!(round(Move::ToArrival { pcs, nth: 99 }), (Stop::Arrived, 29, 30));
}

#[test]
fn a_watch_stops_after_the_change_and_in_reverse_before_it() {
    let case = &CASES[0];
    let mut stepper = stepper(case, 0, 0, 10);
    let forward = go(&mut stepper, Move::Run(watching(case, "data[70]")));
    let store = pc_of(case, "global_store_byte");
    assert_eq!((forward.stop, forward.focus.wave), (Stop::Watch(0), 1));
    assert_eq!(forward.last.unwrap().0.pc, store);

    go(&mut stepper, Move::Run(Traps::default()));
    for round in [29, 28] {
        let back = go(&mut stepper, Move::Reverse(watching(case, "s4")));
        assert_eq!((back.wave().pc, back.wave().sgprs[4]), (pc_of(case, "s_add_u32"), round));
    }
}

#[test]
fn a_fault_stops_before_its_instruction_and_can_be_left_backwards() {
    let case =
        Case::new("gfx942", "v_mov_b32 v2, 8\nv_mov_b32 v3, 0\nglobal_load_dword v2, v[2:3], off");
    let mut stepper = stepper(&case, 0, 0, 2);
    for _ in 0..2 {
        let moment = go(&mut stepper, Move::Run(Traps::default()));
        assert!(matches!(&moment.stop, Stop::Fault(why) if why.contains("null pointer")));
        assert_eq!(moment.wave().pc, pc_of(&case, "global_load"));
    }
    assert_eq!(go(&mut stepper, Move::By(-1)).wave().pc, pc_of(&case, "v3, 0"));
}

#[test]
fn loads_stay_in_flight_until_a_wait_covers_them() {
    let body = "v_mov_b32 v1, 0
        global_load_dword v2, v1, s[0:1]
        global_load_dword v3, v1, s[0:1] offset:4
        ds_read_b32 v4, v1
        s_waitcnt vmcnt(1) lgkmcnt(1)
        s_waitcnt lgkmcnt(0)";
    let case = Case::new("gfx942", body);
    let mut stepper = stepper(&case, 0, 0, 2);
    let mut in_flight = |step| {
        let flight = go(&mut stepper, Move::ToStep(step)).flight;
        [Counter::Load, Counter::Lds].map(|counter| flight.on(counter).collect::<Vec<_>>())
    };
    assert_eq!(in_flight(7), [vec![3], vec![]]);
    // The scalar load at the top may complete in any order, so only a wait for 0 covers it.
    assert_eq!(in_flight(6), [vec![3], vec![0, 4]]);
    assert_eq!(in_flight(5), [vec![2, 3], vec![0, 4]]);
}

#[test]
fn checkpoints_stay_few_however_long_the_run() {
    let mut stepper = stepper(&CASES[0], 0, 0, 1);
    let one = stepper.timeline.size_bytes();
    go(&mut stepper, Move::Run(Traps::default()));
    assert!(stepper.timeline.now.time > 700 && stepper.timeline.size_bytes() < 66 * one);
}

#[test]
fn values_show_in_the_types_that_the_instruction_gives_them() {
    let body = "v_cvt_f32_u32 v1, v0
        v_pk_add_f16 v2, 1.0, 2.0 op_sel_hi:[0,1]
        v_lshl_add_u64 v[4:5], s[0:1], 0, 12
        v_cmp_gt_u32 vcc, 5, v0
        global_store_dword v[4:5], v9, off";
    let case = Case::new("gfx942", body);
    let stepper = stepper(&case, 0, 0, 2);
    let context = stepper.stage.context();
    let survey =
        Survey::of(&stepper.stage, stepper.focus, &Stretches::around(&[0]), &Cancel::default());
    let shown = |pc| {
        let (effect, _) = &survey.effects[&pc];
        let readings = effect.reads.iter().chain(&effect.writes).map(|it| it.show(context));
        readings
            .chain(effect.touches.iter().map(|it| it.place(context)))
            .collect::<Vec<_>>()
            .join(" ")
    };
    let expected = [
        "s[0:1]=&kernarg s[0:1]=&data[0] kernarg",
        "v0=3 v1=3.0",
        "v2=3.0|1.0",
        "s[0:1]=&data[0] v[4:5]=&data[3]",
        "v0=3 vcc=0x1f",
        "v[4:5]=&data[3] v9=? data[3]",
    ];
    assert_eq!((0..6).map(shown).collect::<Vec<_>>(), expected);
}

#[test]
fn a_survey_counts_the_chosen_waves_runs_of_the_wanted_stretch_alone() {
    let body = "v_mov_b32 v1, 0
        .rept 3000
        v_add_u32 v1, 1, v1
        .endr
        s_mov_b32 s4, 0
    .Lagain:
        s_add_u32 s4, s4, 1
        s_cmp_lt_u32 s4, 3
        s_cbranch_scc1 .Lagain";
    let case = Case::new("gfx942", body);
    let stepper = stepper(&case, 0, 0, 2);
    let wanted = Stretches::around(&[3000]);
    let survey = Survey::of(&stepper.stage, stepper.focus, &wanted, &Cancel::default());
    let seen = |pc| {
        let (effect, count) = survey.effects.get(&pc)?;
        Some((effect.writes[0].dwords[0], *count))
    };
    assert_eq!([5, 3001, 3003].map(seen), [None, Some((3000, 1)), Some((1, 3))]);
    assert!(survey.is_complete);
}

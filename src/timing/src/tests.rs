//! Small loops whose cycles follow from the published rules, and what a launch's figures must obey.

use std::sync::Arc;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use analysis::Demand;
use base::Cancel;
use emulator::testing::Case;

/// A loop's own three instructions, on CDNA.
const OVERHEAD: u64 = 28;

/// Some trips of `body`, with the lane's dword in v1, its row of LDS in v2, and zero in v3.
fn looped(target: &str, body: &str, trips: u32) -> Case {
    let body = format!(
        "v_lshlrev_b32 v1, 2, v0
        v_lshlrev_b32 v2, 7, v0
        v_mov_b32 v3, 0
        s_waitcnt lgkmcnt(0)
        s_mov_b32 s8, {trips}
        again:
        {body}
        s_sub_u32 s8, s8, 1
        s_cmp_lg_u32 s8, 0
        s_cbranch_scc1 again"
    );
    let mut case = Case::new(target, &body);
    case.dispatch.lds_bytes = 32 << 10;
    case
}

fn model(case: &Case) -> Model {
    let kernel = &case.program.object.kernels[0];
    let size = case.dispatch.workgroup[0];
    let demand = Demand {
        processor: case.program.object.target.processor,
        wave_size: kernel.wave_size(),
        wgp_mode: true,
        vgprs: 32,
        has_agprs: false,
        sgprs: 16,
        lds_bytes: case.dispatch.lds_bytes,
        workgroup: size..=size,
    };
    let program = Arc::new(case.program.clone());
    Model::new(&program, &case.dispatch, &demand, None, &case.options, &Cancel::default()).unwrap()
}

fn estimate(case: &Case) -> Estimate {
    let model = model(case);
    model.estimate(&model.run())
}

fn repeated(count: usize, lines: &str) -> String {
    format!("{}\n", lines.replace("; ", "\n")).repeat(count)
}

const MFMA: &str = "v_mfma_f32_16x16x16_f16 v[8:11], v[4:5], v[6:7], v[8:11]";
const LONG_MFMA: &str = "v_mfma_f32_32x32x8_f16 v[16:31], v[4:5], v[6:7], v[16:31]";
const LOAD: &str = "global_load_dword v4, v3, s[0:1]; s_waitcnt vmcnt(0)";

#[test]
fn a_trip_takes_what_the_rules_give() {
    let packed = format!("{LONG_MFMA}; v_pk_mul_f32 v[8:9], v[8:9], v[8:9]");
    let plain = format!("{LONG_MFMA}; v_mul_f32 v8, v8, v8; v_mul_f32 v9, v9, v9");
    let wmma = "v_wmma_f32_16x16x16_f16 v[8:15], v[16:23], v[24:31], v[8:15]";
    for (target, waves, lines, each) in [
        ("gfx942", 1, "v_mul_lo_u32 v4, v4, v4", 4),
        ("gfx942", 1, "v_rcp_f32 v4, v5", 16),
        ("gfx950", 1, "v_rcp_f32 v4, v5", 8),
        ("gfx942", 1, "s_nop 3", 16),
        ("gfx942", 1, "s_branch 0", 20),
        ("gfx950", 1, "v_readfirstlane_b32 s9, v3; s_mov_b32 s10, 0", 24),
        ("gfx942", 1, MFMA, 16),
        ("gfx942", 8, MFMA, 32),
        ("gfx90a", 1, "v_mfma_f32_16x16x16f16 v[8:11], v[4:5], v[6:7], v[8:11]", 32),
        ("gfx950", 1, &plain, 32),
        ("gfx950", 1, &packed, 48),
        ("gfx950", 1, "ds_read_b32 v4, v1; s_waitcnt lgkmcnt(0)", 56),
        ("gfx942", 4, "ds_read_b32 v4, v1", 8),
        ("gfx942", 4, "ds_read_b32 v4, v2", 256),
        ("gfx942", 4, "ds_write_b64 v3, v[4:5]", 24),
        ("gfx942", 1, LOAD, 116),
        ("gfx1100", 1, "v_add_f32 v4, v4, v4", 5),
        ("gfx1100", 1, "v_add_f32 v4, v3, v3", 1),
        ("gfx1100", 1, wmma, 32),
    ] {
        let cycles = |trips| {
            let case = looped(target, &repeated(32, lines), trips);
            let size = waves * case.dispatch.workgroup[0];
            estimate(&case.sized([1; 3], [size, 1, 1])).cycles
        };
        let trip = (cycles(8) - cycles(4)) / 4;
        let body = 32 * each;
        assert!((body - 4..=body + OVERHEAD).contains(&trip), "{target} `{lines}`: {trip}");
    }
}

#[test]
fn a_wait_names_its_load_and_other_waves_hide_it() {
    let body = repeated(1, LOAD) + &repeated(8, MFMA);
    let wait = |waves: u32| {
        let case = looped("gfx942", &body, 40).sized([1; 3], [64 * waves, 1, 1]);
        let model = model(&case);
        let lines = model.lines(&model.run());
        let (_, wait) = lines.iter().find(|it| case.line(it.0.line).contains("vmcnt")).unwrap();
        let awaited: Vec<_> = wait.awaited.keys().map(|line| case.line(line.line)).collect();
        assert_eq!(awaited, ["global_load_dword v4, v3, s[0:1]"]);
        assert_eq!(wait.stalls.worst().unwrap().0, Stall::Memory);
        wait.hidden / wait.stalls.total()
    };
    assert!(wait(1) < 0.05 && wait(16) > 0.7, "{} and {}", wait(1), wait(16));
}

#[test]
fn the_largest_gain_is_what_the_edit_then_gives() {
    let reads = |address| {
        let body = repeated(8, &format!("ds_read_b32 v4, {address}")) + "s_waitcnt lgkmcnt(0)";
        looped("gfx942", &body, 20).sized([1; 3], [256, 1, 1])
    };
    let case = reads("v2");
    let model = model(&case);
    let run = model.run();
    let gain = &model.gains(&run, &Cancel::default())[0];
    assert_eq!((gain.relief, model.estimate(&run).bound), (Relief::Conflicts, Bound::Lds));
    let real = 1.0 - estimate(&reads("v1")).cycles as f64 / model.estimate(&run).cycles as f64;
    assert!((gain.share - real).abs() < 0.01, "{gain:?} and {real}");
    let conflict = model.lines(&run)[gain.line.as_ref().unwrap()].conflict.unwrap();
    assert_eq!((conflict.bank, conflict.lanes, conflict.ways), (0, 0xffff_ffff, 32));
}

#[test]
fn one_workgroup_past_a_full_gpu_takes_another_round() {
    let cycles = |workgroups| {
        let case = looped("gfx942", &repeated(16, "v_rcp_f32 v4, v5"), 100);
        estimate(&case.sized([workgroups, 1, 1], [256, 1, 1])).cycles as f64
    };
    let full = cycles(304);
    for (workgroups, rounds) in [(100, 1.0), (305, 2.0), (304 * 50, 50.0)] {
        let ratio = cycles(workgroups) / full / rounds;
        assert!((0.85..1.05).contains(&ratio), "{workgroups}: {ratio}");
    }
}

fn any_body() -> impl Strategy<Value = String> {
    let line = prop::sample::select(vec![
        MFMA,
        "v_add_f32 v4, v4, v4",
        "v_exp_f32 v4, v4",
        "ds_read_b32 v4, v2",
        "ds_write_b32 v1, v4",
        "global_load_dword v4, v3, s[0:1]",
        "global_store_dword v3, v4, s[0:1]",
        "global_atomic_add v3, v4, s[0:1]",
        "s_load_dword s9, s[0:1], 0",
        "s_waitcnt vmcnt(1) lgkmcnt(0)",
        "s_barrier",
        "s_setprio 2",
    ]);
    prop::collection::vec(line, 1..24).prop_map(|lines| lines.join("\n"))
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::with_cases(24)
    })]

    #[test]
    fn every_cycle_of_every_wave_is_on_a_line_and_on_the_timeline(
        body in any_body(),
        waves in 1..7_u32,
        workgroups in prop::sample::select(vec![1, 700, 5000]),
    ) {
        let case = looped("gfx942", &body, 3).sized([workgroups, 1, 1], [64 * waves, 1, 1]);
        let model = model(&case);
        let run = model.run();
        let estimate = model.estimate(&run);
        let lines = model.lines(&run);
        prop_assert!((lines.values().map(|it| it.share).sum::<f64>() - 1.0).abs() < 1e-9);
        for time in lines.values() {
            prop_assert!(time.hidden <= time.stalls.total() + 1e-6 && time.stalls.total() < time.cycles);
        }
        let [fastest, slowest] = estimate.seconds_range;
        prop_assert!(fastest <= estimate.seconds && estimate.seconds <= slowest);
        prop_assert!(estimate.wave_cycles <= estimate.cycles);
        let timeline = model.timeline(&run);
        prop_assert!(timeline.tracks.iter().filter(|it| it.name.starts_with("wave")).count() >= waves as usize);
        for track in &timeline.tracks {
            prop_assert!(track.slices.is_sorted_by(|a, b| a.end <= b.start), "{}", track.name);
        }
    }
}

use crate::samples::SAMPLES;
use crate::testing::Workbench;

/// The keys that put the cursor on the first line that holds `text`.
fn at(bench: &Workbench, text: &str) -> String {
    let line = bench.file("k.s").lines().position(|line| line.contains(text)).unwrap();
    format!("1g{}<enter>", line + 1)
}

#[test]
fn the_pane_shows_registers_loads_in_flight_and_memory() {
    let mut bench = Workbench::sample("saxpy");
    let keys = at(&bench, "v2, v0, s[2:3]");
    insta::assert_snapshot!(bench.keys(&keys).keys("@1 2 5<enter>ds").pane());
}

#[test]
fn the_cursors_line_shows_its_values_without_stepping() {
    let mut bench = Workbench::sample("reduce");
    let load = at(&bench, "global_load_dword");
    let add = at(&bench, "v_add_u32");
    bench.keys(&load).keys("@1 0 3<enter>").shows("v3=1036  s[6:7]=&x[0] → v2=81 reads x[259]");
    bench.keys(&add).keys("@1 3 0<enter>").shows("(no lane active)");
}

#[test]
fn breakpoints_and_watches_stop_runs_both_ways() {
    let mut bench = Workbench::sample("reduce");
    let read = at(&bench, "ds_read_b32");
    bench.keys(&read).keys("bd").shows("offset:512").keys("cc").shows("offset:128");
    bench.keys("C").shows("offset:256").keys("b");
    bench.keys("Wsums[0]<enter>c").shows("sums[0] changes here").shows("writes sums[0]");
    bench.keys("Wsums[0]<enter>Wlds+4<enter>C").shows("lds+4 changes here");
    assert!(bench.screen().lines().any(|row| row.contains("next") && row.contains("ds_write_b32")));
    bench.keys("Wq7<enter>").shows("name a register");
}

#[test]
fn a_save_returns_to_the_same_line_and_carries_breakpoints() {
    let mut bench = Workbench::sample("saxpy");
    let store = at(&bench, "global_store_dword");
    let multiply = at(&bench, "v_fmac_f32");
    bench.keys(&store).keys("b").keys(&multiply).keys("d").shows("step 10");
    let longer = bench.file("k.s").replace(".Lbody:\n", ".Lbody:\n  s_nop 0\n  s_nop 1\n");
    bench.save_outside("k.s", &longer).shows("step 12").shows("next 38 v_fmac_f32");
    bench.keys("c").shows("next 39 global_store_dword");
}

#[test]
fn enter_on_an_emulated_finding_stands_just_before_its_instruction() {
    let sample = SAMPLES.iter().find(|sample| sample.name == "saxpy").unwrap();
    let source = sample.source.replace("v_lshlrev_b32 v0, 2, v0", "v_lshlrev_b32 v0, 5, v0");
    let mut bench = Workbench::kernel(&source, sample.launch);
    bench.keys("3<enter>").shows("Stepper").shows("next 33 global_load_dword v1");
    assert!(
        bench.app.features.get::<super::Stepping>().focus.wave > 0
            || bench.app.features.get::<super::Stepping>().focus.lane > 0
    );
}

#[test]
fn every_sample_steps_to_its_end_and_back_at_any_size() {
    for sample in SAMPLES {
        let mut bench = Workbench::sample(sample.name);
        bench.keys("dsssc").shows("the workgroup has finished").keys("S").shows("s_endpgm");
        for (width, height) in [(80, 24), (30, 9), (3, 3)] {
            bench.resize(width, height).keys("S}<space><down>.<left>vf64<enter>");
        }
        bench.resize(120, 40).keys("C").shows("step 0  at the start");
    }
}

#[test]
fn registers_show_and_are_watched_by_the_sources_names() {
    let mut bench = Workbench::sample("reduce");
    bench.keys("dz").shows("v_sum");
    for name in ["v_sum", "v[v_sum]", "v[v_sum + 0:v_sum]"] {
        bench.keys(&format!("W{name}<enter>"));
    }
    assert_eq!(
        bench.app.features.get::<super::Stepping>().watches.len(),
        1,
        "each names the same register"
    );
    bench.keys("c").shows("changes here");
}

#[test]
fn on_a_line_with_no_code_it_opens_at_the_next_that_has_some() {
    let mut bench = Workbench::sample("saxpy");
    let label = at(&bench, ".Ldone:");
    bench.keys(&label).keys("d").shows("s_endpgm").lacks("step 0");
    Workbench::sample("reduce").keys("d").shows("step 0");
}

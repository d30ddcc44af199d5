//! The profile, the resources and instruction help.

use super::kernarg::go_to;
use crate::samples::SAMPLES;
use crate::testing::Workbench;

#[test]
fn the_profile_finds_a_bank_conflict_and_follows_a_save() {
    let mut bench = Workbench::sample("reduce");
    bench.keys("P").shows("no bank conflicts");
    let spread = bench.file("k.s").replace("v[v_slot], 2, v[v_id]", "v[v_slot], 3, v[v_id]");
    bench.save_outside("k.s", &spread).resize(150, 40).keys("2");
    insta::assert_snapshot!("profile", bench.pane());
    insta::assert_snapshot!("profile_gutter", bench.keys("<enter>").pane());
    bench.keys("P").lacks("bank conflict");
}

#[test]
fn resources_say_how_much_must_go() {
    let mut bench = Workbench::sample("mfma_tile");
    let greedy = bench.file("k.s").replace("next_free_vgpr 12", "next_free_vgpr 136");
    insta::assert_snapshot!(
        "resources",
        bench.save_outside("k.s", &greedy).keys("R2<enter>").pane()
    );
    insta::assert_snapshot!("resources_gutter", bench.resize(150, 32).keys("1").pane());
}

#[test]
fn help_names_operands_registers_and_counters() {
    let mut bench = Workbench::sample("saxpy_gfx1201");
    insta::assert_snapshot!(go_to(bench.keys("I"), "global_store").keys("<tab>").pane());
    go_to(&mut bench, ".amdhsa_kernel").shows("no instruction");
    let mut bench = Workbench::sample("reduce");
    go_to(bench.keys("I"), "fold \\half").shows("Instruction 1 of 72").keys("<tab>n");
    bench.shows("Saves EXEC").shows("writes s[8:9] exec scc");
}

#[test]
fn help_places_each_element_of_a_matrix() {
    let mut bench = Workbench::sample("mfma_tile");
    go_to(bench.resize(130, 50).keys("I"), "  v_mfma").keys("<tab>jjl");
    bench.shows("A[2][1] is in lane 18 of v5");
    insta::assert_snapshot!(bench.keys("...jjj").pane());
}

#[test]
fn each_view_works_on_every_sample_at_any_size() {
    for sample in SAMPLES {
        let mut bench = Workbench::sample(sample.name);
        go_to(&mut bench, "s_endpgm").shows("SGPRs at line");
        bench.keys("P").shows("of lanes active").keys("R").shows("waves per SIMD");
        bench.keys("I").shows("Ends the wave.");
    }
    let mut bench = Workbench::sample("mfma_tile");
    go_to(&mut bench, "  v_mfma");
    for keys in ["2", "v", "P2", "R2", "I<tab>"] {
        bench.resize(120, 40).keys(keys);
        for (width, height) in [(0, 0), (3, 5), (4, 30), (9, 7), (30, 4)] {
            assert_eq!(bench.resize(width, height).screen().lines().count(), usize::from(height));
        }
    }
}

//! Whole screens at the usual sizes: the room goes to whatever has most to say.

use crate::samples::SAMPLES;
use crate::testing::Workbench;

fn saxpy(change: impl Fn(&str) -> String) -> Workbench {
    let sample = SAMPLES.iter().find(|sample| sample.name == "saxpy").unwrap();
    Workbench::kernel(&change(sample.source), sample.launch)
}

/// saxpy with twenty more lines, or pairs of them.
fn with_twenty(line: impl Fn(usize) -> String) -> Workbench {
    let body: String = (4..24).map(line).collect();
    saxpy(|source| {
        let source = source.replace("  global_store", &(body.clone() + "  global_store"));
        source.replace("free_vgpr 3", "free_vgpr 24").replace("accum_offset 4", "accum_offset 24")
    })
}

fn with_twenty_misspellings() -> Workbench {
    let stems = ["v_add", "v_sub", "v_mul", "v_min", "v_max"];
    let types = ["f33", "f23", "f17", "f61"];
    with_twenty(|n| format!("  {}_{} v{n}, v0, v1\n", stems[n % 5], types[n % 4]))
}

/// With the digits of the machine's own times crossed out.
fn timeless(screen: &str) -> String {
    let row = |row: &str| {
        let mut row = row.to_owned();
        for lead in ["emulated in ", "instructions in "] {
            if let Some((before, time)) = row.split_once(lead) {
                let end = time.find(['│', '┃']).unwrap_or(time.len());
                row = format!(
                    "{before}{lead}{:1$}{2}",
                    "#",
                    time[..end].chars().count(),
                    &time[end..]
                );
            }
        }
        row + "\n"
    };
    screen.lines().map(row).collect()
}

/// Takes a snapshot at each size, in all of which these texts must show whole.
#[track_caller]
fn screens(name: &str, bench: &mut Workbench, whole: &[&str]) {
    for (width, height) in [(200, 50), (120, 40), (99, 50), (80, 24)] {
        bench.resize(width, height).app.model.runs.took = None;
        let screen = bench.screen();
        insta::assert_snapshot!(format!("{name}_{width}x{height}"), timeless(&screen));
        let has_built = bench.app.model.runs.last_build_worked();
        assert_eq!(screen.lines().next().unwrap().contains(" wave"), has_built, "{screen}");
        whole.iter().for_each(|text| _ = bench.shows(text));
    }
}

#[test]
fn a_pass() {
    screens("pass", &mut Workbench::sample("saxpy"), &["✓ pass", "no findings", "expected"]);
}

#[test]
fn twenty_findings() {
    let mut bench = with_twenty_misspellings();
    screens("findings", &mut bench, &["✗ 20", "did you mean: v_max_f32?"]);
    assert!(bench.resize(120, 40).screen().matches(" k.s:").count() >= 15);
}

#[test]
fn a_mismatch() {
    let mut bench = saxpy(|source| source.replace("v_fmac_f32", "v_mul_f32"));
    screens("mismatch", &mut bench, &["actual", "expected", "error"]);
}

#[test]
fn a_profile() {
    let mut bench = Workbench::sample("gemm");
    screens("profile", bench.keys("P"), &["cycles  stall", "lanes  conflicts  lines"]);
}

#[test]
fn a_sweep() {
    let mut bench = Workbench::sample("gemm");
    screens("sweep", bench.keys("SPAD=0,8<enter>"), &["estimate", "conflicts"]);
}

#[test]
fn the_stepper() {
    let mut bench = Workbench::sample("mfma_tile");
    screens("stepper", bench.keys("/v_mfma<enter>ds"), &["[D]", "f32"]);
}

#[test]
fn a_companion_follows_the_save_and_quotes_its_lines() {
    let store = SAMPLES.iter().find(|sample| sample.name == "store").unwrap();
    let wait = "s_waitcnt lgkmcnt(0)";
    let source = store.source.replace(wait, ".include \"wait.inc\"");
    let mut bench = Workbench::open(&[
        ("k.s", &source),
        ("k.launch.yaml", store.launch),
        ("wait.inc", wait),
        ("other.s", store.source),
        ("config/config.yaml", "layout: companion"),
    ]);
    bench.resize(60, 40).shows("✓ pass").lacks("1 k.s");
    bench.save_outside("wait.inc", "  s_nop 0\n").shows("wait.inc").shows("│ v_mov_b32 v1, s6");
    bench.keys("<enter><tab><tab><esc>").lacks("1 k.s").keys("f").shows("✓ pass");
    bench.save_outside("other.s", &store.source.replace(wait, "")).shows("other.s:");
}

#[test]
fn fixes_go_from_finding_to_finding_or_all_at_once() {
    let mut bench = saxpy(|source| {
        let source =
            source.replace("// i\n  s_waitcnt lgkmcnt(0)", "").replace("s_waitcnt vmcnt(0)", "");
        source.replace("free_vgpr 3", "free_vgpr 2")
    });
    bench
        .shows("✗ 2 errors, 1 warning")
        .keys("]]f")
        .keys("f")
        .shows("✗ 1 error  ")
        .shows("s8 is read");

    let mut bench = with_twenty(|n| {
        format!("  global_load_dword v{n}, v0, s[4:5]\n  v_max_f32 v1, v1, v{n}\n")
    });
    let before = bench.file("k.s");
    bench.keys("!").shows("no findings").shows("made 21 changes").keys("f").shows("nothing to fix");
    assert_eq!(bench.keys("uw").file("k.s"), before);
    saxpy(|source| source.replace("v_fmac_f32", "v_mul_f32")).keys("f").shows("has no fix");
}

#[test]
fn arguments_that_only_pad_fold_away() {
    let mut bench = Workbench::open(&[]);
    let path = bench.path("mine.s").display().to_string();
    bench.keys(&format!("new<enter>'{path}' y:ptr:f32 pad0:u32 _pad_1:u32 padded:u32<enter>2z"));
    bench.shows("2 pads folded").shows(" padded ").lacks("█ pad0").lacks("▒ pad0");
}

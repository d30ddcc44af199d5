//! The kernels in `tests/hardware` give the bits that hardware does. Each names the source of its
//! values: a public capture, or a published model.

use crate::support::{Project, findings, fixture, repository, verdicts};

#[test]
fn every_capture_is_reproduced() {
    let files = std::fs::read_dir(repository("tests/hardware")).unwrap();
    let names = files.map(|it| it.unwrap().file_name().into_string().unwrap());
    let names: Vec<_> = names.filter_map(|it| Some(it.strip_suffix(".s")?.to_owned())).collect();
    assert!(names.len() >= 26);
    let wrong = names.iter().filter_map(|name| {
        let file = |extension| fixture(&format!("tests/hardware/{name}.{extension}"));
        let project = Project::with_kernel(&file("s"), &file("launch.yaml"));
        let report = project.report(&["run", "k.s", "--device", "emu"]);
        let is_right = verdicts(&report) == ["pass"] && report["status"] == "ok";
        (!is_right).then(|| format!("{name}: {}", report["diagnostics"]))
    });
    assert_eq!(wrong.collect::<Vec<_>>(), [""; 0]);
}

/// Runs some lines between a load of `x[i]` into `v[2:3]` and a store of that pair to `y[i]`.
fn between(lines: &str, expect: &str) -> serde_json::Value {
    let source = fixture("tests/suite/hardware.s").replace("// Here.", lines);
    let launch = format!(
        "launches: [{{name: a, grid: 1, workgroup: 64, args: [
            {{name: y, type: f64, count: 64, {expect}}},
            {{name: x, type: f64, count: 64, fill: 'random(1.0, 2.0)'}}]}}]"
    );
    Project::with_kernel(&source, &launch).report(&["run", "k.s", "--device", "emu"])
}

#[test]
fn an_f64_estimate_passes_only_at_the_precision_that_hardware_gives() {
    for (name, exact) in
        [("rcp", "1.0 / x[i]"), ("sqrt", "sqrt(x[i])"), ("rsq", "1.0 / sqrt(x[i])")]
    {
        let line = format!("v_{name}_f64 v[2:3], v[2:3]");
        let run = |rel| between(&line, &format!("expect: '{exact}', tolerance: {{rel: {rel}}}"));
        assert_eq!(verdicts(&run("1e-8")), ["mismatch"], "{name}");
        let loose = run("1e-7");
        assert_eq!(verdicts(&loose), ["pass"], "{name}");
        assert_eq!(loose["diagnostics"][0]["code"], "approximate");
    }
}

#[test]
fn a_vgpr_past_accum_offset_is_an_agpr() {
    let lines = "v_mov_b32 v8, v2\nv_accvgpr_write_b32 a1, v3\nv_mov_b64 v[2:3], 0
        v_accvgpr_read_b32 v2, a0\nv_mov_b32 v3, v9";
    let report = between(lines, "expect: 'x[i]'");
    let codes: Vec<_> = findings(&report).into_iter().map(|it| it.0).collect();
    assert!(codes.contains(&"register-allocation") && !codes.contains(&"mismatch"), "{report}");
    assert_eq!(report["launches"][0]["buffers"][0]["wrong"], 0, "{report}");
}

//! From a save of a 50,000-line, 4 MB source to its diagnostics, against the time that clang takes
//! to assemble and link it, and the memory that the workbench and its helpers hold meanwhile.

#[path = "../tests/suite/pty.rs"]
mod pty;
mod support;

use std::fmt::Write;
use std::fs;
use std::process::Command;

use support::{CLANG, Project, at_most, findings, fixture, median, megabytes, seconds, seconds_of};

const SAVES: usize = 9;
const TILES: usize = 5000;

/// saxpy, made long with what generators write: loads, waits, arithmetic and branches, over
/// symbolic registers. A launch jumps past it all.
fn large_source() -> String {
    let mut body = String::from(
        ".set vTile, 8\n.set vSum, 72\n  s_cmp_lg_u32 s8, 0\n  s_cbranch_scc0 .Ltiles\n  s_endpgm\n.Ltiles:\n",
    );
    for tile in 0..TILES {
        let a = tile % 16 * 4;
        let sum = tile % 47;
        let offset = tile * 16 % 4096;
        let lines = [
            format!("global_load_dwordx4 v[vTile+{a}:vTile+{a}+3], v0, s[4:5] offset:{offset}"),
            format!("s_add_u32 s9, s8, {tile}"),
            "s_waitcnt vmcnt(0)".into(),
            format!("v_mul_f32 v[vSum+{sum}], v[vTile+{a}], v[vTile+{a}+1]"),
            format!("v_fma_f32 v[vSum+{sum}], v[vTile+{a}+2], s6, v[vSum+{sum}]"),
            format!("v_add_u32 v[vTile+{a}+3], {tile}, v[vTile+{a}+3]"),
            "s_cmp_eq_u32 s9, 0".into(),
            format!("s_cbranch_scc1 .Ltile{tile}"),
            format!("global_store_dword v0, v[vSum+{sum}], s[2:3] offset:{offset}"),
            format!(".Ltile{tile}:"),
        ];
        lines
            .iter()
            .for_each(|line| _ = writeln!(body, "  {line:<60} // tile {tile:4} of {TILES}"));
    }
    let registers = |line: &str| match line.trim_start().split([' ', ':']).next() {
        Some(
            ".amdhsa_next_free_vgpr"
            | ".amdhsa_accum_offset"
            | ".vgpr_count"
            | ".amdhsa_next_free_sgpr"
            | ".sgpr_count",
        ) => {
            let count = if line.contains("sgpr") { 32 } else { 128 };
            let (name, _) = line.split_at(line.find(|c: char| c.is_ascii_digit()).unwrap_or(0));
            format!("{name}{count}\n")
        }
        _ => format!("{line}\n"),
    };
    let source: String = fixture("samples/saxpy.s").lines().map(registers).collect();
    source.replace(".Ldone:", &format!(".Ldone:\n{body}"))
}

fn main() {
    let source = large_source();
    let project = Project::with_kernel(&source, &fixture("samples/saxpy.launch.yaml"));
    let mut clang = Command::new(CLANG);
    clang.args(["-target", "amdgcn-amd-amdhsa", "-mcpu=gfx942", "-nogpulib"]);
    clang.arg(project.path("k.s")).arg("-o").arg(project.path("k.co"));
    // Each save has new code, so that nothing comes from a cache.
    let edited =
        |save: usize| source.replace(".Ltiles:", &format!(".Ltiles:\n  s_mov_b32 s9, {save}"));

    let mut watch = project.watch(&["k.s"]);
    watch.next_report();
    let mut saves = Vec::new();
    let mut clangs = Vec::new();
    for save in 0..SAVES {
        project.write("next.s", edited(save));
        saves.push(seconds(|| {
            fs::rename(project.path("next.s"), project.path("k.s")).expect("the folder is ours");
            let report = watch.next_report();
            assert!(
                findings(&report).is_empty() && report["launches"][0]["verdict"] == "pass",
                "{report}"
            );
        }));
        clangs.push(seconds_of(&mut clang));
    }
    drop(watch);
    let save = median(saves);
    let clang = median(clangs);
    println!("{} lines, {:.1} MB", source.lines().count(), source.len() as f64 / 1e6);
    println!("save to diagnostics {:.0} ms; clang {:.0} ms", save * 1e3, clang * 1e3);
    at_most("save to diagnostics, over clang", save / clang, 2.0);

    let mut workbench = pty::Pty::spawn(&project.command(&["k.s"]), 200, 50);
    workbench.wait_for("✓ pass").send("A");
    for save in 0..SAVES {
        project.save_by_rename("k.s", format!("{}.warning \"edit {save}\"\n", edited(save)));
        workbench.wait_for(&format!("edit {save}"));
    }
    let peak = workbench.processes().into_iter().map(|id| megabytes(id, "VmHWM")).sum();
    at_most("peak MB of the workbench, its worker and its linker", peak, 400.0);
}

//! From a key in an editor to its findings, against the time that clang takes just to assemble.

#[path = "../tests/suite/client.rs"]
mod client;
mod support;

use std::process::Command;
use std::thread::sleep;
use std::time::Duration;

use serde_json::json;

use client::{Client, range};
use support::{CLANG, Project, at_most, fixture, median, seconds, seconds_of};

const LINES: usize = 5000;
const KEYS: usize = 41;
/// A fast typist's.
const PAUSE: Duration = Duration::from_millis(120);

/// An unrolled loop of loads, waits and arithmetic, in which no two trips are alike.
fn large_source() -> String {
    let trip = |n: usize| {
        let [a, b, c] = [0, 1, 2].map(|part| 4 + (3 * n + part) % 120);
        format!(
            "  global_load_dword v{a}, v0, s[4:5] offset:{offset}
  global_load_dword v{b}, v0, s[2:3] offset:{offset}
  s_add_u32 s8, s8, {n}
  v_add_u32 v{c}, {n}, v0
  s_waitcnt vmcnt(1)
  v_mul_f32 v{a}, s6, v{a}
  s_waitcnt vmcnt(0)
  v_fma_f32 v{b}, v{a}, v{b}, v{c}
  v_cvt_f16_f32 v{c}, v{b}
  v_max_f32 v2, v2, v{b}
",
            offset = 4 * n
        )
    };
    let body: String = (0..LINES / 10).map(trip).collect();
    let source = fixture("samples/saxpy.s").replace("  global_store", &(body + "  global_store"));
    source.replace("free_vgpr 3", "free_vgpr 124").replace("accum_offset 4", "accum_offset 124")
}

fn main() {
    let source = large_source();
    let project = Project::with_kernel(&source, &fixture("samples/saxpy.launch.yaml"));
    let mut client = Client::start(project.command(&["lsp"]));
    client.open("k.s");
    client.finding("k.s", "verdict");
    let mut clang = Command::new(CLANG);
    clang.args(["-target", "amdgcn-amd-amdhsa", "-mcpu=gfx942", "-nogpulib", "-c"]);
    clang.arg(project.path("k.s")).arg("-o").arg(project.path("k.o"));

    // Each key gives new code, whose wait is too loose, so that nothing comes from a cache.
    let place = range(&source, "s8, 250\n  v_add_u32 v36, 250, v0\n  s_waitcnt vmcnt(1)");
    let mut keys = Vec::new();
    let mut clangs = Vec::new();
    for key in 0..KEYS {
        let text = format!("s8, {}\n  v_add_u32 v36, 250, v0\n  s_waitcnt vmcnt(2)", 600 + key);
        sleep(PAUSE);
        keys.push(seconds(|| {
            let found = client.change("k.s", json!({"range": place, "text": text}));
            assert!(found.iter().any(|it| it["code"] == "missing-wait"), "{found:?}");
        }));
        sleep(PAUSE);
        clangs.push(seconds_of(&mut clang));
    }
    let key = median(keys);
    let clang = median(clangs);
    println!("key to findings {:.1} ms; clang, assembling {:.1} ms", key * 1e3, clang * 1e3);
    at_most("key to findings, over clang", key / clang, 0.5);
}

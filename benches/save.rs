//! From a save to its verdict, against the time that clang takes just to assemble and link.

mod support;

use std::process::Command;
use std::thread::sleep;
use std::time::Duration;

use support::{CLANG, Project, at_most, fixture, median, seconds, seconds_of};

const SAVES: usize = 41;
/// Nobody saves faster than this. The pause lets the next linker start, as it does in real use.
const PAUSE: Duration = Duration::from_millis(150);

fn main() {
    let source = fixture("samples/saxpy.s");
    let project = Project::with_kernel(&source, &fixture("samples/saxpy.launch.yaml"));
    let mut watch = project.watch(&["k.s"]);
    watch.next_report();
    let mut clang = Command::new(CLANG);
    clang.args(["-target", "amdgcn-amd-amdhsa", "-mcpu=gfx942", "-nogpulib"]);
    clang.arg(project.path("k.s")).arg("-o").arg(project.path("k.co"));

    let mut saves = Vec::new();
    let mut clangs = Vec::new();
    for save in 0..SAVES {
        // Each save has new code, so that nothing comes from a cache.
        let edited = source.replace(".Ldone:", &format!(".Ldone:\n  s_mov_b32 s8, {save}"));
        sleep(PAUSE);
        saves.push(seconds(|| {
            project.save_by_rename("k.s", edited);
            assert_eq!(watch.next_report()["launches"][0]["verdict"], "pass");
        }));
        sleep(PAUSE);
        clangs.push(seconds_of(&mut clang));
    }
    let save = median(saves);
    let clang = median(clangs);
    println!(
        "save to verdict {:.1} ms; clang, assembling and linking {:.1} ms",
        save * 1e3,
        clang * 1e3
    );
    at_most("save to verdict, over clang", save / clang, 0.15);
}

//! No command loses someone's work.

use std::fs;
use std::io::Read;
use std::process::Stdio;

use crate::support::Project;
use crate::verdicts::{DOUBLES, RANDOM, TRIPLES, TWICE_X, kernel, launch};

fn doubling() -> Project {
    Project::with_kernel(&kernel(DOUBLES), &launch(TWICE_X, RANDOM, ""))
}

#[test]
fn a_dump_never_replaces_a_file_that_a_launch_reads() {
    let project = doubling();
    assert_eq!(project.run(&["run", "k.s", "--dump", "gold"]).status, 0);
    let golden = fs::read(project.path("gold/a/y.npy")).unwrap();
    std::os::unix::fs::symlink("gold", project.path("alias")).unwrap();
    project.write("k.launch.yaml", launch("type: f32, expect: {file: gold/a/y.npy}", RANDOM, ""));
    project.write("k.s", kernel(TRIPLES));
    for folder in ["gold", "alias"] {
        let ran = project.run(&["run", "k.s", "--dump", folder]);
        assert!(ran.status == 2 && ran.stderr.contains("is one of the inputs"), "{ran:?}");
        assert!(ran.stdout.contains("mismatch"), "{ran:?}");
        assert_eq!(fs::read(project.path("gold/a/y.npy")).unwrap(), golden);
    }
}

#[test]
fn an_edited_file_is_replaced_only_when_asked() {
    for (command, output, file) in [
        ("disasm", "out.s", "out.s"),
        ("export", "out", "out/k/kernel.s"),
        ("build", "out.s", "out.s"),
    ] {
        let project = doubling();
        let args = [command, "k.s", "-o", output];
        assert_eq!(project.run(&args).status, 0);
        let first = fs::read(project.path(file)).unwrap();

        // What nobody has touched is no loss, even though the new output differs.
        project.write("k.s", kernel(TRIPLES));
        assert_eq!(project.run(&args).status, 0, "{command}");
        let second = fs::read(project.path(file)).unwrap();
        assert_ne!(first, second);

        project.write(file, "// a day's work\n");
        let ran = project.run(&args);
        assert!(ran.status == 2 && ran.stderr.contains("`--overwrite`"), "{ran:?}");
        assert_eq!(fs::read(project.path(file)).unwrap(), b"// a day's work\n");
        assert_eq!(project.run(&[&args[..], &["--overwrite"]].concat()).status, 0);
        assert_eq!(fs::read(project.path(file)).unwrap(), second);
    }
}

#[test]
fn an_input_is_not_replaced_even_when_asked() {
    let project = doubling();
    fs::hard_link(project.path("k.s"), project.path("twin.s")).unwrap();
    for output in ["k.s", "twin.s", "k.launch.yaml"] {
        let ran = project.run(&["disasm", "k.s", "-o", output, "--overwrite"]);
        assert!(ran.status == 2 && ran.stderr.contains("one of the inputs"), "{ran:?}");
    }
    assert_eq!(fs::read_to_string(project.path("k.s")).unwrap(), kernel(DOUBLES));
}

#[test]
fn an_interrupted_sweep_prints_its_finished_rows() {
    // The last point has a slow `expect`, and the sweep cannot end before it does.
    let y = "type: f32, count: 64, expect: '2 * x[i] + 0 * sum(k, TERMS, sin(k + x[i]))'";
    let project = Project::with_kernel(&kernel(DOUBLES), &launch(y, RANDOM, ""));
    for seconds in [2, 8, 32] {
        let mut command =
            project.command(&["bench", "k.s", "--csv", "--sweep", "TERMS=1,2,3,20000000"]);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        // Nothing says that a point has ended, so on a busy machine this waits longer next time.
        std::thread::sleep(std::time::Duration::from_secs(seconds));
        project.program("kill").args(["-INT", &child.id().to_string()]).status().unwrap();
        let mut table = String::new();
        child.stdout.take().unwrap().read_to_string(&mut table).unwrap();
        assert!(!child.wait().unwrap().success());
        if table.lines().any(|row| row.starts_with("1,") && row.contains("pass")) {
            return assert!(!table.contains("20000000"), "{table}");
        }
    }
    panic!("no finished row was printed");
}

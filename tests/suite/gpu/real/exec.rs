//! `wavebench exec` itself, with programs that need no HIP.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::process::Stdio;

use crate::support::Project;

#[test]
fn the_program_keeps_its_output_and_its_status() {
    let project = Project::new();
    let ran = project.run(&["exec", "--", "sh", "-c", "echo $0; exit 7", "--json"]);
    assert_eq!((ran.status, &*ran.stdout), (7, "--json\n"));
    assert!(ran.stderr.contains("nothing was checked") && ran.stderr.contains("hip-runtime-amd"));
    assert_eq!(project.run(&["exec", "true"]).status, 0);
    assert_eq!(project.run(&["exec", "--deny-warnings", "true"]).status, 1);
    let ran = project.run(&["exec", "--", "./absent"]);
    assert!(ran.status == 2 && ran.stderr.contains("cannot run `./absent`"), "{ran:?}");
}

#[test]
fn the_report_replaces_only_a_report() {
    let project = Project::new();
    project.write("notes", "mine");
    assert_eq!(project.run(&["exec", "--report=notes", "touch", "ran"]).status, 2);
    assert!(!project.path("ran").exists());
    for _ in 0..2 {
        assert_eq!(project.run(&["exec", "--report=report.json", "true"]).status, 0);
    }
}

#[test]
fn only_the_program_is_answered() {
    let project = Project::new();
    let script = "exec 3</dev/kfd && echo $WAVEBENCH_VIRTUAL_GPU && cat";
    let mut command = project.command(&["exec", "--", "sh", "-c", script]);
    let mut exec = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut folder = String::new();
    BufReader::new(exec.stdout.take().unwrap()).read_line(&mut folder).unwrap();
    // A server that listened would wait for the rest of this message, and the read would not end.
    let mut stranger = UnixStream::connect(format!("{}/socket", folder.trim())).unwrap();
    stranger.set_read_timeout(Some(std::time::Duration::from_secs(60))).unwrap();
    _ = stranger.write_all(&[1]);
    let answer = stranger.read(&mut [0]).map_err(|error| error.kind());
    assert!(matches!(answer, Ok(0) | Err(std::io::ErrorKind::ConnectionReset)), "{answer:?}");
    assert!(exec.wait().unwrap().success());
}

/// The test runs itself again as the program.
#[test]
#[allow(unsafe_code)]
fn an_unknown_ioctl_is_refused_by_name() {
    if std::env::var_os("WAVEBENCH_VIRTUAL_GPU").is_some() {
        const EXPORT_DMABUF: u32 = 0xc010_4b24;
        let device = std::fs::File::open("/dev/kfd").unwrap();
        // SAFETY: the argument has the 16 bytes that the number states.
        let result =
            unsafe { libc::ioctl(device.as_raw_fd(), EXPORT_DMABUF as _, &mut [0_u64; 2]) };
        return assert_eq!(
            (result, std::io::Error::last_os_error().raw_os_error()),
            (-1, Some(libc::ENOTTY))
        );
    }
    let own = std::env::current_exe().unwrap();
    let ran =
        Project::new().run(&["exec", "--", own.to_str().unwrap(), "an_unknown_ioctl_is_refused"]);
    assert!(ran.status == 0 && ran.stderr.contains("no ioctl AMDKFD_IOC_EXPORT_DMABUF"), "{ran:?}");
}

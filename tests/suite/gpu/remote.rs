//! A GPU behind a command prefix.

use std::fs;
use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::thread;

use super::{LAUNCH, Rig, assert_says, each};
use crate::support::{Project, Ran, findings, verdicts};

/// An `sshd` on loopback, with keys of its own and a login banner. Dropping it ends it.
pub struct Sshd {
    server: Child,
    pub prefix: String,
}

impl Sshd {
    /// Its commands get these variables.
    pub fn start(project: &Project, environment: &[(&str, PathBuf)]) -> Self {
        let path = |name: &str| project.path(name).display().to_string();
        for key in ["host", "user"] {
            let made =
                Ran::of(Command::new("ssh-keygen").args(["-ted25519", "-N", "", "-f", &path(key)]));
            assert_eq!(made.status, 0, "{made:?}");
        }
        // Only a server that runs as root needs this folder, and can make it.
        _ = fs::create_dir_all("/run/sshd");
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let environment = environment
            .iter()
            .map(|(name, value)| format!("{name}={}", value.display()))
            .collect::<Vec<_>>();
        let configuration = format!(
            "ListenAddress 127.0.0.1:{port}\nHostKey {}\nAuthorizedKeysFile {}\nStrictModes no\n\
             PidFile none\nAuthenticationMethods publickey\nSetEnv {}\n\
             ForceCommand printf 'Welcome to node7'; exec $SSH_ORIGINAL_COMMAND\n",
            path("host"),
            path("user.pub"),
            environment.join(" ")
        );
        project.write("sshd_config", configuration);
        let mut command = Command::new("/usr/sbin/sshd");
        command.args(["-D", "-e", "-f", &path("sshd_config")]).stderr(Stdio::piped());
        let mut server = command.spawn().unwrap();
        let mut said = BufReader::new(server.stderr.take().unwrap()).lines().map_while(Result::ok);
        let prefix = format!(
            "ssh -F /dev/null -p {port} -i {} -o IdentitiesOnly=yes -o IdentityAgent=none -o BatchMode=yes \
             -o StrictHostKeyChecking=accept-new -o UserKnownHostsFile={} 127.0.0.1",
            path("user"),
            path("known_hosts")
        );
        let started = Self { server, prefix };
        assert!(said.any(|line| line.contains("Server listening")));
        thread::spawn(move || said.count());
        started
    }
}

impl Drop for Sshd {
    fn drop(&mut self) {
        _ = (self.server.kill(), self.server.wait());
    }
}

#[test]
#[ignore = "needs sshd"]
fn a_launch_and_a_sweep_go_through_ssh_and_survive_a_killed_worker() {
    let rig = Rig::new("");
    let sshd = Sshd::start(&rig.project, &rig.environment());
    // This end has no HIP library, so a GPU's result can only have come from the far end.
    let remote = ["--remote", &sshd.prefix];
    let mut watch = rig.project.watch(&["k.s", "--timeout=100", remote[0], remote[1]]);
    let report = watch.next_report();
    assert_eq!((each(&report, "device"), verdicts(&report)), ("hip:0".into(), vec!["pass"]));
    assert_says(&report, "remote-banner", "Welcome to node7");

    rig.script("kernel=hang").save();
    rig.kill_hung_worker();
    let report = watch.next_report();
    assert_eq!((&report["status"], verdicts(&report)), (&"error".into(), vec!["skipped"]));
    assert_says(&report, "worker-lost", "lost the GPU worker behind `ssh");
    rig.save();
    assert_eq!(verdicts(&watch.next_report()), ["pass"]);

    drop(watch);

    rig.script("kernel=hang");
    let report = thread::scope(|scope| {
        scope.spawn(|| rig.kill_hung_worker());
        rig.project.report(&[
            "bench",
            "k.s",
            "--sweep=N=1,2,3",
            "--timeout=100",
            remote[0],
            remote[1],
        ])
    });
    assert_eq!((verdicts(&report), findings(&report)), (vec!["pass"; 3], vec![]));
    assert_eq!(each(&report, "timing/steady"), "true true true");

    let prefix = sshd.prefix.clone();
    drop(sshd);
    let report = rig.project.report(&["run", "k.s", "--remote", &prefix]);
    assert_says(&report, "worker-lost", "Connection refused");
}

#[test]
fn each_way_of_not_starting_has_its_message() {
    let rig = Rig::new("");
    for (prefix, binary, text) in [
        ("no-such-command", "wavebench", "cannot run `no-such-command`"),
        ("env", "/no/such wavebench", "wavebench is not installed there"),
        ("sh -c 'echo wavebench worker 0.0.1; cat'", "wavebench", "the worker is wavebench 0.0.1"),
        (
            "sh -c 'echo Access denied >&2; exit 255'",
            "wavebench",
            "status 255 without starting a worker: Access denied",
        ),
    ] {
        let report = rig.report(&["run", "k.s", "--remote", prefix, "--remote-binary", binary]);
        assert_eq!((&report["status"], findings(&report).len()), (&"error".into(), 1), "{report}");
        assert_says(&report, "worker-lost", text);
    }
}

#[test]
fn a_buffer_is_sent_only_when_it_has_changed() {
    const BYTES: u64 = 400_000;
    let rig = Rig::new("");
    let launch = |fill| LAUNCH.replace("count: 1, expect: 6", &format!("count: 1e5, fill: {fill}"));
    rig.project.write("k.launch.yaml", launch(1));
    let mut watch = rig.watch(&["--remote", "sh -c 'tee -a sent | $0'"]);
    let mut buffers_sent = || {
        assert_eq!(each(&watch.next_report(), "device"), "hip:0");
        rig.project.path("sent").metadata().unwrap().len() / BYTES
    };
    assert_eq!(buffers_sent(), 1);
    rig.save();
    assert_eq!(buffers_sent(), 1);
    rig.project.save_by_rename("k.launch.yaml", launch(2));
    assert_eq!(buffers_sent(), 2);
}

#[test]
fn a_sweep_spreads_over_remotes_and_does_without_one_that_is_down() {
    let remotes = ["--remote=env A=1", "--remote=false", "--remote=env B=1"];
    let report =
        Rig::new("").report(&[&["bench", "k.s", "--sweep=N=1,2,3,4"][..], &remotes].concat());
    assert_eq!((&report["status"], verdicts(&report)), (&"ok".into(), vec!["pass"; 4]));
    assert!(["A=1", "B=1"].iter().all(|remote| each(&report, "remote").contains(remote)));
    assert_says(&report, "worker-lost", "behind `false`");
}

#[test]
fn a_remote_that_goes_away_for_good_ends_the_sweep_with_one_message() {
    let rig = Rig::new("kernel=hang");
    let once = "--remote=sh -c 'mkdir connected && exec $0'";
    let report = thread::scope(|scope| {
        scope.spawn(|| rig.kill_hung_worker());
        rig.report(&["bench", "k.s", "--sweep=N=1,2,3", "--timeout=100", once])
    });
    assert_eq!(
        (each(&report, "status"), findings(&report)),
        ("error error error".into(), vec![("worker-lost", 0)])
    );
}

#[test]
fn the_prefix_comes_from_the_configuration_and_never_from_a_launch_file() {
    let rig = Rig::new("");
    rig.project.write(".home/XDG_CONFIG_HOME/wavebench/config.yaml", "remote: no-such-command");
    assert_says(&rig.report(&["run", "k.s"]), "worker-lost", "no-such-command");
    assert_eq!(verdicts(&rig.report(&["run", "k.s", "--remote="])), ["pass"]);
    rig.project.write("k.launch.yaml", format!("remote: touch ran\n{LAUNCH}"));
    assert_says(
        &rig.report(&["run", "k.s", "--remote="]),
        "bad-launch-file",
        "unknown key `remote`",
    );
    assert!(!rig.project.path("ran").exists());
}

#[test]
fn of_two_slurm_tasks_only_the_first_serves() {
    let rig = Rig::new("");
    let run = |task: &str| {
        let mut command =
            rig.command(&["run", "k.s", "--json", "--remote", &format!("env {task}")]);
        Ran::of(command.env("SLURM_PROCID", "3")).report()
    };
    assert_eq!(verdicts(&run("SLURM_PROCID=0")), ["pass"]);
    assert_eq!(verdicts(&run("")), ["pass"], "our own task's number is not the worker's");
    assert_says(&run("SLURM_PROCID=1"), "worker-lost", "status 0 without starting a worker");
}

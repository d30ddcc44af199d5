//! The processes that descend from this one.

use std::fs;

use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process, waitpid};

fn parent(of: Pid) -> Option<Pid> {
    let status = fs::read(format!("/proc/{}/status", of.as_raw_pid())).ok()?;
    let status = String::from_utf8_lossy(&status);
    let parent = status.lines().find_map(|line| line.strip_prefix("PPid:"))?;
    Pid::from_raw(parent.trim().parse().ok()?)
}

pub fn is_descendant(process: Pid) -> bool {
    std::iter::successors(parent(process), |&it| parent(it)).any(|it| it == getpid())
}

/// Kills them all. As we are their subreaper, the children of each become ours in turn.
pub fn kill_descendants() {
    loop {
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        let all = entries.filter_map(|it| Pid::from_raw(it.file_name().to_str()?.parse().ok()?));
        let children = all.filter(|&process| parent(process) == Some(getpid()));
        let killed: Vec<Pid> =
            children.filter(|&it| kill_process(it, Signal::KILL).is_ok()).collect();
        if killed.is_empty() {
            return;
        }
        for child in killed {
            _ = waitpid(Some(child), WaitOptions::empty());
        }
    }
}

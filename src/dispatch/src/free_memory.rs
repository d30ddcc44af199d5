//! Whether this process can take more memory without being killed for it.

use std::fs;
use std::path::Path;

/// Less than this is not worth the time that it takes to ask.
const SMALL_BYTES: u64 = 32 << 20;

/// Whether `bytes` more can be allocated and used.
pub fn has_room_for(bytes: u64) -> bool {
    if bytes < SMALL_BYTES {
        return true;
    }
    // Reserving finds out about `ulimit`. Linux promises more than it has, so the rest is read.
    let can_reserve = Vec::<u8>::new().try_reserve_exact(bytes as usize).is_ok();
    can_reserve && in_machine().into_iter().chain(in_cgroups()).all(|free| bytes <= free)
}

fn in_machine() -> Option<u64> {
    let figures = fs::read_to_string("/proc/meminfo").ok()?;
    Some((figure(&figures, "MemAvailable:")? + figure(&figures, "SwapFree:")?) << 10)
}

/// What each enclosing cgroup has left, as in a container or a Slurm job.
fn in_cgroups() -> Vec<u64> {
    let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let mut free = Vec::new();
    for line in groups.lines() {
        let (root, limit, used, group) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "", group] => ("/sys/fs/cgroup", "memory.max", "anon", group),
            [_, "memory", group] => {
                ("/sys/fs/cgroup/memory", "memory.limit_in_bytes", "total_rss", group)
            }
            _ => continue,
        };
        let folders = Path::new(group.trim_start_matches('/')).ancestors();
        free.extend(folders.filter_map(|folder| {
            let read = |name| fs::read_to_string(Path::new(root).join(folder).join(name)).ok();
            // The page cache gives way when memory is needed, so it does not count as used.
            let used = figure(&read("memory.stat")?, used)?;
            Some(read(limit)?.trim().parse::<u64>().ok()?.saturating_sub(used))
        }));
    }
    free
}

/// The number after the word `name`.
fn figure(text: &str, name: &str) -> Option<u64> {
    text.split_whitespace().skip_while(|word| *word != name).nth(1)?.parse().ok()
}

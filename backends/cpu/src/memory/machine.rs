//! How much memory the machine and the process's control groups have, and how much of it is free.

use std::fs;
use std::path::{Path, PathBuf};

use super::PAGE;

/// What one version of control groups calls things.
struct Names {
    root: &'static str,
    limit: &'static str,
    usage: &'static str,
    /// The lines of `memory.stat` for cached files, which give way to an allocation.
    caches: [&'static str; 2],
}

const FIRST_VERSION: Names = Names {
    root: "sys/fs/cgroup/memory",
    limit: "memory.limit_in_bytes",
    usage: "memory.usage_in_bytes",
    caches: ["total_active_file", "total_inactive_file"],
};
const SECOND_VERSION: Names = Names {
    root: "sys/fs/cgroup",
    limit: "memory.max",
    usage: "memory.current",
    caches: ["active_file", "inactive_file"],
};

struct Group {
    folder: PathBuf,
    names: &'static Names,
    limit: u64,
}

pub struct Machine {
    root: PathBuf,
    /// What is installed, or the lowest limit.
    pub total_bytes: u64,
    /// Those around the process that have a limit.
    groups: Vec<Group>,
}

impl Machine {
    /// `/proc` and `/sys` are looked for under `root`.
    pub fn new(root: &Path) -> Machine {
        // SAFETY: these queries have no preconditions.
        let installed =
            unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) * libc::sysconf(libc::_SC_PAGESIZE) };
        let mut groups = Vec::new();
        for line in read(&root.join("proc/self/cgroup")).lines() {
            let (names, path) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
                [_, "", path] => (&SECOND_VERSION, path),
                [_, list, path] if list.split(',').any(|it| it == "memory") => {
                    (&FIRST_VERSION, path)
                }
                _ => continue,
            };
            // A container may have its own group at the root, whatever the path says.
            groups.extend(Path::new(path.trim_start_matches('/')).ancestors().filter_map(|path| {
                let folder = root.join(names.root).join(path);
                let limit = read(&folder.join(names.limit)).trim().parse().ok()?;
                (limit < installed as u64).then_some(Group { folder, names, limit })
            }));
        }
        let total_bytes = groups.iter().map(|group| group.limit).fold(installed as u64, u64::min);
        Machine { root: root.into(), total_bytes, groups }
    }

    /// What the process could take in addition, without swapping or meeting a limit.
    pub fn available_bytes(&self) -> u64 {
        let system = number(&read(&self.root.join("proc/meminfo")), "MemAvailable:");
        let system = system.map(|kibibytes| (kibibytes << 10) + self.listed_bytes());
        self.groups
            .iter()
            .map(Group::available_bytes)
            .chain(system)
            .fold(self.total_bytes, u64::min)
    }

    /// Free pages on the processors' own lists. They can be gigabytes, and are not counted as available.
    fn listed_bytes(&self) -> u64 {
        let zones = read(&self.root.join("proc/zoneinfo"));
        zones.lines().filter_map(|line| number(line, "count:")).sum::<u64>() * PAGE as u64
    }

    /// The process's resident pages of files in memory.
    pub fn shared_bytes(&self) -> u64 {
        number(&read(&self.root.join("proc/self/status")), "RssShmem:").unwrap_or(0) << 10
    }
}

impl Group {
    fn available_bytes(&self) -> u64 {
        let usage = read(&self.folder.join(self.names.usage)).trim().parse().unwrap_or(0);
        let table = read(&self.folder.join("memory.stat"));
        let cached: u64 = self.names.caches.iter().filter_map(|name| number(&table, name)).sum();
        (self.limit + cached).saturating_sub(usage)
    }
}

/// A file that cannot be read says nothing.
fn read(path: &Path) -> String {
    fs::read_to_string(path).unwrap_or_default()
}

fn number(table: &str, name: &str) -> Option<u64> {
    table.split_whitespace().skip_while(|&word| word != name).nth(1)?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn total_and_available(files: &[(&str, &str)]) -> (u64, u64) {
        let root = tempfile::tempdir().unwrap();
        for (path, text) in
            [("proc/meminfo", "MemFree: 1 kB\nMemAvailable: 8 kB\n")].iter().chain(files)
        {
            let path = root.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        let machine = Machine::new(root.path());
        (machine.total_bytes, machine.available_bytes())
    }

    #[test]
    fn the_tightest_of_the_nested_groups_counts() {
        let found = total_and_available(&[
            ("proc/self/cgroup", "0::/job/step/task\n"),
            ("sys/fs/cgroup/job/memory.max", "9000\n"),
            ("sys/fs/cgroup/job/memory.current", "8000\n"),
            ("sys/fs/cgroup/job/memory.stat", "anon 7\ninactive_file 200\nactive_file 30\n"),
            ("sys/fs/cgroup/job/step/memory.max", "5000\n"),
            ("sys/fs/cgroup/job/step/memory.current", "100\n"),
            ("sys/fs/cgroup/job/step/task/memory.max", "max\n"),
        ]);
        assert_eq!(found, (5000, 1230));
    }

    #[test]
    fn a_container_of_the_first_version_is_limited_by_the_machine_too() {
        let found = total_and_available(&[
            ("proc/self/cgroup", "5:cpu:/other\n4:memory:/docker/1234\n0::/\n"),
            ("proc/zoneinfo", "cpu: 0\n count: 1\n high: 9\ncpu: 1\n count: 1\n"),
            ("sys/fs/cgroup/memory/memory.limit_in_bytes", "20000\n"),
            ("sys/fs/cgroup/memory/memory.usage_in_bytes", "3000\n"),
        ]);
        assert_eq!(found, (20000, 16384));
    }
}

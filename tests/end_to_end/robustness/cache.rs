//! Whole programs on a cache under stress. The cache's own crate tests it entry by entry.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};

use anywarp_tests::{Nvcc, Run, library};
use tempfile::TempDir;

use super::{
    assert_right, kernels_compiled, run_ptx, run_ptx_after, run_ptx_with, source, two_kernels,
};

fn run_in(cache: impl AsRef<Path>) -> Run {
    run_ptx(&two_kernels()).cache(cache)
}

/// Checks the results, and tells how many kernels were compiled.
#[track_caller]
fn compiles(run: Run) -> usize {
    let outcome = run.env("ANYWARP_LOG", "info").finish();
    kernels_compiled(assert_right(&outcome))
}

fn bad_disk() -> PathBuf {
    Nvcc::cuda13().flags("-cudart none -shared -Xcompiler -fPIC").build(source("bad_disk.c"))
}

fn on_disk(behaviour: &str, cache: &TempDir) -> Run {
    run_in(cache).env("LD_PRELOAD", bad_disk()).env("DISK", behaviour)
}

fn files(cache: impl AsRef<Path>) -> Vec<PathBuf> {
    fs::read_dir(cache.as_ref().join("v1")).unwrap().map(|file| file.unwrap().path()).collect()
}

#[test]
fn sixteen_racing_processes_compile_each_kernel_once() {
    let cache = TempDir::new().unwrap();
    let runs = [(); 16].map(|()| run_in(cache.path().join("new")));
    let ranks = runs.map(|run| std::thread::spawn(|| compiles(run)));
    assert_eq!(ranks.into_iter().map(|rank| rank.join().unwrap()).sum::<usize>(), 2);
}

#[test]
fn ranks_under_mpirun_compile_each_kernel_once() {
    let mpirun = "set -- mpirun.mpich -launcher fork -localhost 127.0.0.1 -n 8 \"$@\"";
    let outcome = run_ptx_after(mpirun, &two_kernels()).env("ANYWARP_LOG", "info").finish();
    assert_eq!(assert_right(&outcome).stdout.lines().count(), 8);
    assert_eq!(kernels_compiled(&outcome), 2);
}

#[test]
fn damaged_entries_are_made_again() {
    let cache = TempDir::new().unwrap();
    assert_eq!(compiles(run_in(&cache)), 2);
    let damages: [fn(&mut Vec<u8>); 2] = [
        |bytes| bytes.truncate(bytes.len() / 2),
        |bytes| *bytes.iter_mut().nth_back(9).unwrap() ^= 4,
    ];
    for damage in damages {
        for file in files(&cache) {
            let mut bytes = fs::read(&file).unwrap();
            damage(&mut bytes);
            fs::write(file, bytes).unwrap();
        }
        assert_eq!([compiles(run_in(&cache)), compiles(run_in(&cache))], [2, 0]);
    }
}

#[test]
fn a_kill_in_mid_write_harms_no_later_run() {
    let cache = TempDir::new().unwrap();
    assert_eq!(on_disk("kill", &cache).finish().status.signal(), Some(libc::SIGKILL));
    assert_eq!([compiles(run_in(&cache)), compiles(run_in(&cache))], [2, 0]);
}

#[test]
fn a_full_disk_only_costs_time_and_keeps_no_scraps() {
    let cache = TempDir::new().unwrap();
    assert_right(&on_disk("full", &cache).finish()).assert_silent();
    assert_eq!(files(&cache), [cache.path().join("v1/ledger")]);
    assert_right(&run_ptx_after("ulimit -f 1", &two_kernels()).finish());
}

#[test]
fn a_read_only_cache_serves_what_it_has() {
    let cache = TempDir::new().unwrap();
    assert_eq!([compiles(on_disk("read-only", &cache)), compiles(run_in(&cache))], [2, 2]);
    assert_eq!(compiles(on_disk("read-only", &cache)), 0);
}

#[test]
fn the_cache_is_in_the_xdg_folder_and_needs_no_home() {
    let home = TempDir::new().unwrap();
    let run =
        || run_ptx(&two_kernels()).env_remove("ANYWARP_CACHE_DIR").env_remove("XDG_CACHE_HOME");
    compiles(run().env("HOME", home.path()));
    let xdg = home.path().join(".cache");
    assert!(!files(xdg.join("anywarp")).is_empty());
    assert_eq!(compiles(run().env_remove("HOME").env("XDG_CACHE_HOME", &xdg)), 0);
    assert_right(&run().env("HOME", "/dev/null").finish()).assert_silent();
    let homeless = run().env_remove("HOME").env("LD_PRELOAD", bad_disk()).current_dir(&xdg);
    assert_right(&homeless.finish()).assert_silent();
    assert_eq!(fs::read_dir(xdg).unwrap().count(), 1);
}

#[test]
fn code_for_another_processor_or_effort_is_not_used() {
    let cache = TempDir::new().unwrap();
    assert_eq!(compiles(run_in(&cache).env("ANYWARP_CPU_TARGET", "avx2")), 2);
    assert_eq!(compiles(run_in(&cache).env("ANYWARP_CPU_EFFORT", "quick")), 2);
    let differs = is_x86_feature_detected!("avx512vl");
    assert_eq!(compiles(run_in(&cache).env_remove("ANYWARP_CPU_TARGET")), 2 * usize::from(differs));
}

#[test]
fn a_folder_that_others_can_write_is_refused_aloud() {
    let cache = TempDir::new().unwrap();
    compiles(run_in(&cache));
    fs::set_permissions(&cache, fs::Permissions::from_mode(0o777)).unwrap();
    assert_eq!(compiles(run_in(&cache)), 2);
    let outcome = run_in(&cache).finish();
    outcome.assert_stderr_has(&["other users can write to", "chmod go-w"]);
    assert_eq!(outcome.stderr.lines().count(), 1, "{outcome}");
}

#[test]
fn the_size_limit_is_kept() {
    let cache = TempDir::new().unwrap();
    assert_eq!(compiles(run_in(&cache).env("ANYWARP_CACHE_SIZE", "8K")), 2);
    let sizes = files(&cache).into_iter().map(|file| file.metadata().unwrap().len());
    assert!(files(&cache).len() <= 3 && sizes.sum::<u64>() <= 8192);
}

#[test]
fn only_a_miss_needs_the_compiler() {
    let folder = TempDir::new().unwrap();
    let (cache, lone_library) = (folder.path().join("cache"), folder.path().join("libcuda.so.1"));
    fs::copy(library(), &lone_library).unwrap();
    let run = || run_ptx_with("", &lone_library, &two_kernels()).cache(&cache).finish();
    run().assert_exit_code(1).assert_stderr_has(&["anywarp-cpu-compiler", "No such file"]);
    assert_eq!(compiles(run_in(&cache)), 2);
    assert_right(&run()).assert_silent();
}

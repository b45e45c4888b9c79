//! `anywarp compile --target cpu`, and the names that `perf` reads.

use super::*;

#[test]
fn a_gather_is_explained_by_its_line_of_source() {
    let source = fs::read_to_string(subject_source()).unwrap();
    let line = 1 + source.lines().position(|line| line.ends_with("// the gather")).unwrap();
    let outcome = Desk::new().run("compile subject --target cpu --explain");
    outcome.assert_success().assert_stdout_has(&[
        "ramp in blocks of 256,1,1: all plain vector code",
        "permute in blocks of 256,1,1:\n",
        &format!("subject.cu:{line}: gather"),
    ]);
    assert_eq!(outcome.stdout.matches(": gather").count(), 1, "{outcome}");
}

#[test]
fn without_line_information_lines_of_ptx_are_given() {
    let desk = Desk::new();
    desk.write(
        "swap.ptx",
        ".version 7.0\n.target sm_70\n.address_size 64
        .entry swap(.param .u64 table) { .reg .u64 p, q; .reg .u32 t;
        ld.param.u64 p, [table]; mov.u32 t, %tid.x; mad.wide.u32 p, t, 8, p;
        ld.global.u64 q, [p];
        atom.global.exch.b32 t, [q], t;
        st.global.u32 [q+4], t;
        ret; }",
    );
    desk.run("compile swap.ptx -t cpu --explain --block 64").assert_success().assert_stdout_has(&[
        "swap in blocks of 64,1,1:",
        "PTX:7: lane by lane: an atomic operation (atom.global.exch.b32)",
        "PTX:8: scatter",
    ]);
}

#[test]
fn each_kernel_that_can_be_translated_gets_a_file() {
    let desk = Desk::new();
    desk.write("two.ptx", PARTLY_UNKNOWN);
    let outcome = desk.run("compile two.ptx --target cpu -o 'machine code'");
    outcome.assert_exit_code(1).assert_stderr_has(&["future", "line 5", "unheard.of"]);
    assert_eq!(desk.files_in("machine code"), ["plain.bin"]);
}

#[test]
fn perf_is_told_the_kernels_names() {
    let desk = Desk::new();
    let run = desk.anywarp("run sh -c 'echo $$ >id; exec ./subject'").env("ANYWARP_PERF_MAP", "1");
    run.finish().assert_success();
    let path = format!("/tmp/perf-{}.map", desk.read("id").trim());
    let map = fs::read_to_string(&path).unwrap();
    fs::remove_file(path).unwrap();
    let names = Vec::from_iter(map.lines().filter_map(|line| line.split(' ').nth(2)));
    assert_eq!(names, ["ramp", SCALE]);
}

#[test]
fn switches_show_the_passes_of_each_compiler() {
    let desk = Desk::new();
    desk.write(
        "empty.ptx",
        ".version 7.0\n.target sm_70\n.address_size 64\n.entry empty() { ret; }",
    );
    for (target, last) in [("cpu", "ms  llvm_generate\n"), ("spirv", "ms  emit\n")] {
        let run = || desk.anywarp(&format!("compile empty.ptx --target {target} --output out"));
        let timed = run().env("ANYWARP_TIME_PASSES", "1").finish();
        timed.assert_success().assert_stderr_has(&["ms  inline\n", "ms  expand\n", last]);
        assert!(!timed.stderr.contains("simplify"), "no pass changed anything: {timed}");
        let printed = run().env("ANYWARP_PRINT_IR", "1").finish();
        printed.assert_success().assert_stderr_has(&["; after calls\nfn0 = empty -> () {\n"]);
    }
}

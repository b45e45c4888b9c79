//! `anywarp suite`

use std::os::unix::fs::PermissionsExt;

use anywarp_tests::dist;
use serde_json::json;

use super::*;

/// What Python's XML parser finds: a line for each test, with its name and how it failed.
const READ_JUNIT: &str = "import xml.etree.ElementTree as xml
for case in xml.parse('results.xml').iter('testcase'):
    print(case.get('name'), *(f'{part.tag}:{part.get(\"type\")}' for part in case))";

fn write_script(desk: &Desk, name: &str, commands: &str) {
    fs::create_dir_all(desk.path(name).parent().unwrap()).unwrap();
    // A file that this process has had open for writing may still be busy in a child of it.
    let write = desk.other("sh").args(["-c", "cat >\"$0\"", name]);
    write.input(format!("#!/bin/sh\n{commands}\n")).finish().assert_success();
    fs::set_permissions(desk.path(name), fs::Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn outcomes_are_told_apart_and_blockers_are_ranked() {
    let desk = Desk::new();
    let cases = [
        ("abort", "error:crash"),
        ("call", "skipped:unsupported"),
        ("fault", "error:crash"),
        ("instruction", "skipped:unsupported"),
        ("instruction <&>", "skipped:unsupported"),
        ("probe", ""),
        ("wrong", "failure:wrong"),
    ];
    desk.write(
        "list",
        cases.map(|(how, _)| format!("./subject {}\n", how.replace("<&>", "'<&>'"))).concat(),
    );
    let outcome = desk.run("suite --list list --jobs 2 --junit results.xml -o results.json");
    outcome.assert_exit_code(1).assert_silent().assert_stdout_has(&["ILLEGAL_ADDRESS", "SIGABRT"]);
    assert_row(&outcome.stdout, "cpu 1 1 2 0 3");
    assert!(!outcome.stdout.contains('\x1b'), "colour off a terminal: {outcome}");

    let blockers = json!([
        {"kind": "instruction", "name": "unheard.of",
         "programs": ["./subject instruction", "./subject instruction <&>"]},
        {"kind": "call", "name": "cuMulticastCreate", "programs": ["./subject call"]},
    ]);
    assert_eq!(desk.json("results.json")["blockers"], blockers);
    let junit = desk.other("python3").args(["-c", READ_JUNIT]).finish();
    for (how, verdict) in cases {
        assert_row(&junit.assert_success().stdout, &format!("./subject {how} {verdict}"));
    }
}

#[test]
fn a_failure_is_hidden_neither_by_the_exit_status_nor_by_a_missing_feature() {
    let desk = Desk::new();
    let cases = [
        ("./subject _Exit", "crash"),
        ("./subject _exit", "crash"),
        ("./subject abort after-refusal", "crash"),
        ("./subject assertion", "crash"),
        ("./subject fault after-refusal", "crash"),
        ("./subject quick_exit", "crash"),
        ("./subject reset", "crash"),
        ("./subject unnoticed", "crash"),
        ("./subject wrong after-refusal", "wrong"),
        ("sh -c './subject abort after-refusal; exit $?'", "crash"),
    ];
    desk.write("list", cases.map(|(line, _)| line).join("\n"));
    let report =
        printed_json(desk.run("suite --list list --wrong-if expected --json").assert_exit_code(1));
    let outcomes = Vec::from_iter(items(&report["tests"]).iter().map(|test| &test["outcome"]));
    assert_eq!(outcomes, cases.map(|(_, outcome)| outcome), "{report:#}");
    assert_eq!(items(&report["blockers"][0]["programs"]).len(), 4);
}

#[test]
fn a_compiler_that_fails_is_a_crash_though_the_program_goes_on() {
    let desk = Desk::new();
    fs::create_dir_all(desk.path("copy/lib/anywarp")).unwrap();
    fs::create_dir(desk.path("copy/bin")).unwrap();
    for file in ["bin/anywarp", "lib/anywarp/libcuda.so.1", "lib/anywarp/libanywarp_preload.so"] {
        let copy = desk.other("cp").arg(dist().join(file)).arg(desk.path("copy").join(file));
        copy.finish().assert_success();
    }
    write_script(&desk, "copy/lib/anywarp/anywarp-cpu-compiler", "exit 1");
    let suite = desk.other(desk.path("copy/bin/anywarp")).cache(desk.path("cache"));
    desk.write("list", "sh -c './subject; true'");
    let outcome = suite.args(["suite", "--list", "list"]).finish();
    assert_row(&outcome.assert_exit_code(1).stdout, "cpu 0 0 1 0 0");
}

#[test]
fn operators_that_no_shell_would_see_are_refused() {
    let desk = Desk::new();
    for rest in
        ["&& false", "|grep x", "a;false", ">log", "<absent", "&", "$(false)", "`false`", "a#b&c"]
    {
        desk.write("list", format!("# a list\r\ntrue\r\ntrue {rest}"));
        assert_refused(desk.run("suite --list list"), &["line 3", "sh -c"]);
    }
    desk.write("list", "test '&&' = \"&&\" -a \\; = ';' # a | b\nsh -c 'true && true'");
    assert_row(&desk.run("suite --list list").assert_success().stdout, "cpu 2 0 0 0 0");
}

#[test]
fn a_program_is_killed_at_its_limit_with_all_that_it_started() {
    let desk = Desk::new();
    write_script(&desk, "slow", "exec 9>lock; flock 9; ./subject hang & wait");
    let outcome = desk.run("suite --timeout 0.5 --json slow");
    assert_eq!(printed_json(outcome.assert_exit_code(1))["tests"][0]["outcome"], "timeout");
    desk.other("flock").args(["--wait", "60", "lock", "true"]).finish().assert_success();
}

#[test]
fn a_folders_programs_run_on_each_back_end_beside_their_data() {
    let desk = Desk::new();
    write_script(&desk, "tests/deep down/a test", "test -f data && exec ../../subject");
    desk.write("tests/deep down/data", "");
    write_script(&desk, "tests/libhelper.so", "exit 1");
    write_script(&desk, "tests/CMakeFiles/probe", "exit 1");
    let outcome = desk.anywarp("suite --backend cpu,level-zero tests").on_test_gpu().finish();
    outcome.assert_success().assert_stdout_has(&["tests/deep down/a test"]);
    assert_row(&outcome.stdout, "cpu 1 0 0 0 0");
    assert_row(&outcome.stdout, "level-zero 1 0 0 0 0");
}

#[test]
fn a_list_is_read_as_people_save_it() {
    let desk = Desk::new();
    write_script(&desk, "with space", "true");
    desk.write("list", "\u{feff}# mine\r\n\r\n  with space \rtest 'a b' = \"a b\"\r\n./absent");
    let outcome = desk.run("suite --list list");
    outcome.assert_exit_code(1).assert_stdout_has(&["absent", "No such file"]);
    assert_row(&outcome.stdout, "cpu 2 0 1 0 0");
}

#[test]
fn bad_input_is_refused_before_anything_runs() {
    let desk = Desk::new();
    fs::create_dir(desk.path("bare")).unwrap();
    desk.write("list", "./subject\n./subject 'open");
    assert_refused(desk.run("suite absent"), &["absent", "No such file"]);
    assert_refused(desk.run("suite bare"), &["no executable"]);
    assert_refused(desk.run("suite list"), &["--list"]);
    assert_refused(desk.run("suite --list list"), &["line 2"]);
    let no_gpu = desk.anywarp("suite -b nvidia subject").env("ANYWARP_NVIDIA_DRIVER", "/absent");
    assert_refused(no_gpu.finish(), &["nvidia back end"]);
}

#[test]
fn a_program_may_say_in_words_that_it_is_wrong() {
    let desk = Desk::new();
    desk.write("list", "echo Test PASSED\nsh -c 'echo Test FAILED; seq 100000'");
    let outcome = desk.run("suite --list list --wrong-if mismatch --wrong-if FAILED");
    outcome.assert_exit_code(1).assert_stdout_has(&["it printed \"FAILED\""]);
    assert_row(&outcome.stdout, "cpu 1 1 0 0 0");
}

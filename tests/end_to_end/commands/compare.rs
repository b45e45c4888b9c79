//! `anywarp compare`

use serde_json::json;

use super::*;

/// A profile in the format's first version, with a run for each of one kernel's times.
pub fn profile(kernel: &str, microseconds: &[u64]) -> Value {
    let none = json!({"total_ns": 0, "cache_hits": 0, "cache_misses": 0});
    let run = |time: &u64| {
        let time = time * 1000;
        let kernels = json!({kernel: {"launches": 1, "total_ns": time, "min_ns": time,
            "max_ns": time, "blocks": [[32, 1, 1]], "compilation": none}});
        json!({"exit_code": 0, "wall_ns": 2 * time, "kernels": kernels, "transfers": {},
            "loading": none})
    };
    json!({"format": "anywarp-profile", "version": 1, "anywarp": "0.1.0", "command": ["./app"],
        "backend": "cpu", "devices": ["a device"], "runs": Vec::from_iter(microseconds.iter().map(run))})
}

fn on_both(desk: &Desk, arguments: &str) -> Outcome {
    desk.anywarp(&format!("compare -b cpu,level-zero --runs 1 {arguments}")).on_test_gpu().finish()
}

#[test]
fn profiles_give_medians_spreads_and_ratios() {
    let desk = Desk::new();
    desk.write("fast.json", profile(SCALE, &[120, 100, 80]).to_string());
    let saved_on_windows =
        format!("\u{feff}{:#}", profile(SCALE, &[200, 300])).replace('\n', "\r\n");
    desk.write("slow.json", saved_on_windows);
    let outcome = desk.run("compare fast.json slow.json");
    assert_row(&outcome.assert_success().stdout, "Kernel fast spread slow spread ratio");
    assert_row(&outcome.stdout, "scale<2> 100 µs ±20% 250 µs ±20% 2.50×");
    let report = printed_json(&desk.run("compare --json slow.json fast.json"));
    assert_eq!(report["kernels"][0]["times"][1]["ratio"], 0.4);
}

#[test]
fn profiles_of_different_work_get_a_warning() {
    let desk = Desk::new();
    let mut other = profile("other", &[1]);
    other["command"] = json!(["./app", "--large"]);
    desk.write("a.json", profile("one", &[1]).to_string());
    desk.write("b.json", other.to_string());
    let outcome = desk.run("compare a.json b.json");
    outcome.assert_success().assert_stdout_has(&["other arguments", "launches of one vary"]);
}

#[test]
fn a_program_is_timed_on_each_back_end() {
    let report = printed_json(on_both(&Desk::new(), "--json -- ./subject").assert_success());
    let backends = Vec::from_iter(items(&report["sides"]).iter().map(|side| &side["backend"]));
    assert_eq!(backends, ["cpu", "level-zero"]);
    assert_eq!(items(&report["kernels"]).len(), 2);
    for kernel in items(&report["kernels"]) {
        assert!(kernel["times"][1]["ratio"].as_f64().unwrap() > 0.0, "{kernel}");
    }
}

#[test]
fn the_first_kernel_that_disagrees_is_named() {
    let desk = Desk::new();
    on_both(&desk, "--check-memory -- ./subject drift 0.001")
        .assert_exit_code(1)
        .assert_stdout_has(&[
            "at launch 2, of kernel nudge",
            "3 of 1024 elements differ, the first at byte 400: 101.0 ",
        ]);
    on_both(&desk, "--check-memory --tolerance 0.002 -- ./subject drift 0.001")
        .assert_success()
        .assert_stdout_has(&["agrees after every launch (5 in all)"]);
}

fn check_writer(desk: &Desk, place: &str) -> Outcome {
    let source = repository().join("tests/end_to_end/commands/writer.cu");
    let compare = desk.anywarp("compare -b cpu,cpu --runs 1 --check-memory --");
    compare.arg(Nvcc::cuda13().flags("-lcuda").build(source)).arg(place).finish()
}

#[test]
fn pixels_that_differ_are_found_in_every_kind_of_memory() {
    let desk = Desk::new();
    for (place, name) in [
        ("device", "allocation 2"),
        ("beside-floats", "allocation 2"),
        ("managed", "allocation 2"),
        ("pool", "allocation 2"),
        ("pinned", "host allocation 3"),
        ("registered", "host allocation 3"),
        ("mapped", "mapping 1"),
        ("variable", "variable variable"),
        ("managed-variable", "variable managed_variable"),
        ("array", "array 2"),
    ] {
        let parts = [&format!(": in {name} ("), "0x6464640a against 0x6464643c"];
        check_writer(&desk, place).assert_exit_code(1).assert_stdout_has(&parts);
    }
    check_writer(&desk, "floats")
        .assert_success()
        .assert_stdout_has(&["agrees after every launch (2"]);
}

#[test]
fn memory_that_was_not_compared_is_named() {
    let desk = Desk::new();
    for (place, cause) in [
        ("graph", "not look at memory that graphs allocate"),
        ("heap", "not look at memory that kernels allocate"),
        ("pageable", "not look at memory of unknown origin that kernel paint writes"),
        ("nothing", "no kernel was launched"),
    ] {
        check_writer(&desk, place).assert_exit_code(2).assert_stdout_has(&[cause]);
    }
    check_writer(&desk, "null").assert_exit_code(2).assert_stderr_has(&["ILLEGAL_ADDRESS"]);
}

#[test]
fn a_profile_that_the_first_release_wrote_opens_whole() {
    let desk = Desk::new();
    desk.write("old.json", include_str!("profile_version_1.json"));
    let report = printed_json(desk.run("compare --json old.json old.json").assert_success());
    let old = desk.json("old.json");
    let (runs, side) = (items(&old["runs"]), &report["sides"][0]);
    assert_eq!([&side["command"], &side["device"]], [&old["command"], &old["devices"][0]]);
    for group in ["kernels", "transfers"] {
        assert_eq!(items(&report[group]).len(), runs[0][group].as_object().unwrap().len());
        for row in items(&report[group]) {
            let total =
                |run: &Value| run[group][row["name"].as_str().unwrap()]["total_ns"].as_f64();
            let mean = runs.iter().filter_map(total).sum::<f64>() / 2.0;
            assert_eq!(row["times"][0]["median_ns"], mean, "{row}");
        }
    }
}

#[test]
fn a_program_that_fails_is_not_compared() {
    let outcome = Desk::new().run("compare -b cpu,cpu -- ./subject wrong");
    outcome.assert_exit_code(2).assert_stderr_has(&["expected <1>", "on cpu, with exit status 3"]);
}

#[test]
fn damaged_and_foreign_profiles_are_refused() {
    let desk = Desk::new();
    let good = profile("kernel", &[1]).to_string();
    desk.write("good.json", &good);
    for (contents, cause) in [
        (&good[..good.len() / 2], "damaged"),
        ("", "damaged"),
        (&good.replace("\"wall_ns\":2000", "\"wall_ns\":-1"), "damaged"),
        (&good.replace("\"version\":1", "\"version\":2"), "upgrade anywarp"),
        ("[1, 2]", "not written by"),
        ("{\"traceEvents\": []}", "it is a trace"),
    ] {
        desk.write("bad.json", contents);
        assert_refused(desk.run("compare good.json bad.json"), &["bad.json", cause]);
    }
    assert_refused(desk.run("compare good.json absent.json"), &["absent.json", "No such file"]);
    assert_refused(desk.run("compare good.json"), &["at least two"]);
}

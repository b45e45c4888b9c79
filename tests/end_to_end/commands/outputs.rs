//! No command writes over what it reads.

use std::os::unix::fs::symlink;

use super::*;

#[test]
fn an_input_is_not_overwritten_under_any_of_its_names() {
    let desk = Desk::new();
    let profile = compare::profile("kernel", &[1]).to_string();
    let ptx = ".version 8.0\n.target sm_70\n.address_size 64\n.entry plain() { ret; }";
    for (contents, command) in [
        ("true", "suite --list input --junit OUT"),
        ("true input", "suite --list input --output OUT"),
        ("#!/bin/sh", "profile --output OUT ./input"),
        ("data", "profile --trace OUT cat input"),
        ("data", "profile --calls OUT true --from=input"),
        ("data", "compare -b cpu,cpu --html OUT -- cat input"),
        (&profile, "compare --html OUT input input"),
        (ptx, "compile input --target ptx --output OUT"),
    ] {
        desk.write("input", contents);
        symlink("input", desk.path("soft")).unwrap();
        fs::hard_link(desk.path("input"), desk.path("hard")).unwrap();
        for name in ["./input", "soft", "hard"] {
            assert_refused(desk.run(&command.replace("OUT", name)), &[name, "overwrite the input"]);
        }
        assert_eq!(desk.read("input"), contents);
        ["soft", "hard"].into_iter().for_each(|name| fs::remove_file(desk.path(name)).unwrap());
    }
    desk.write("plain.spv", ptx);
    assert_refused(desk.run("compile plain.spv --target spirv --output ."), &["overwrite"]);
}

#[test]
fn two_outputs_do_not_share_a_file() {
    let desk = Desk::new();
    assert_refused(desk.run("profile --output new --trace ./new true"), &["same file"]);
    assert!(!desk.path("new").exists());
    desk.run("profile --output /dev/null --trace /dev/null true").assert_success();
}

//! Help, completions and the manual.

use super::*;

fn commands() -> Vec<String> {
    let help = Run::anywarp(["--help"]).finish().stdout;
    let list = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let names = list.map_while(|line| line.split_whitespace().next());
    let names = Vec::from_iter(names.filter(|name| *name != "help").map(String::from));
    assert!(names.iter().any(|name| name == "suite"), "{help}");
    names
}

#[test]
fn each_command_has_examples_and_each_flag_is_in_the_manual() {
    let manual = fs::read_to_string(repository().join("docs/commands.md")).unwrap();
    for command in commands() {
        let outcome = Run::anywarp(["help", &command]).finish();
        outcome.assert_success().assert_stdout_has(&["Examples:", &format!("anywarp {command} ")]);
        assert!(!outcome.stdout.contains('\x1b'), "colour off a terminal: {outcome}");
        assert!(manual.contains(&format!("anywarp {command}")), "{command} is not in the manual");
        let options = outcome.stdout.split("Examples:").next().unwrap();
        let words = options.split(|it: char| !it.is_ascii_alphabetic() && it != '-');
        for flag in words.filter(|word| word.starts_with("--")) {
            assert!(manual.contains(flag), "{command} {flag} is not in the manual");
        }
    }
}

#[test]
fn bash_completes_commands_and_back_ends() {
    let desk = Desk::new();
    desk.write("completions", &desk.run("completions bash").assert_success().stdout);
    let complete = |words: &str| {
        let script = format!(
            "source ./completions; COMP_WORDS=({words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _anywarp anywarp ${{COMP_WORDS[-1]}} ${{COMP_WORDS[-2]}}; echo ${{COMPREPLY[@]}}"
        );
        desk.other("bash").args(["-c", &script]).finish().stdout
    };
    assert_eq!(complete("anywarp pr"), "preload profile precompile\n");
    assert_eq!(complete("anywarp run --backend le"), "level-zero\n");
    for shell in ["zsh", "fish"] {
        desk.run(&format!("completions {shell}")).assert_stdout_has(&["check-memory"]);
    }
}

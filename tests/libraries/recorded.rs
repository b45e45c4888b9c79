//! Compares what a client prints with what it printed on NVIDIA's library, which is in `answers`.
//!
//! A line is `LABEL: WORDS # REMARK`. Words must be equal, but for `VALUE~TOLERANCE`, where the
//! recorded tolerance holds. A remark only helps the reader of a failure, and is not recorded.

use std::collections::BTreeMap;
use std::fs::File;
use std::time::Duration;

use anywarp_tests::{Outcome, Run, repository, tool};

/// Runs the Python package of that name in this folder, with the folder of cuBLAS's headers as its
/// first argument.
pub fn client(name: &str) -> Run {
    Run::program(tool("python-clients").join("bin/python"))
        .args(["-B", "-m", name])
        .arg(tool("cublas-headers").join("include"))
        .current_dir(repository().join("tests/libraries"))
        .time_limit(Duration::from_secs(600))
}

pub struct Answers(String);

impl Answers {
    pub fn of(client: &str) -> Answers {
        let file = File::open(repository().join(format!("tests/libraries/answers/{client}.zst")));
        Answers(String::from_utf8(zstd::decode_all(file.unwrap()).unwrap()).unwrap())
    }

    pub fn labels(&self) -> impl Iterator<Item = &str> {
        by_label(&self.0).into_keys()
    }

    /// The client printed every answer, and nothing else.
    #[track_caller]
    pub fn assert_all(&self, outcome: &Outcome) {
        self.assert_some(outcome);
        let printed = by_label(&outcome.stdout);
        let missing = by_label(&self.0).into_keys().filter(|label| !printed.contains_key(label));
        assert_eq!(Vec::from_iter(missing.take(20)), [""; 0], "these cases did not run");
    }

    /// What the client printed is among the answers.
    #[track_caller]
    pub fn assert_some(&self, outcome: &Outcome) {
        let last = outcome.stdout.lines().last().unwrap_or("nothing");
        let messages = Vec::from_iter(outcome.stderr.lines().rev().take(20));
        assert!(outcome.status.success(), "{} after {last}\n{messages:#?}", outcome.status);
        let (recorded, printed) = (by_label(&self.0), by_label(&outcome.stdout));
        assert!(!printed.is_empty(), "no case ran");
        let differences = Vec::from_iter(printed.iter().filter_map(|(label, ours)| {
            let theirs = recorded.get(label).unwrap_or(&"(not recorded)");
            (!agree(ours, theirs)).then(|| format!("{label}: {ours}\n    NVIDIA's: {theirs}"))
        }));
        let (count, first) = (differences.len(), &differences[..differences.len().min(40)]);
        assert!(count == 0, "{count} of {} cases differ:\n{}", printed.len(), first.join("\n"));
    }
}

fn by_label(text: &str) -> BTreeMap<&str, &str> {
    let lines = text.lines().map(|line| line.split_once(": ").unwrap_or((line, "")));
    let labelled = BTreeMap::from_iter(lines);
    assert_eq!(labelled.len(), text.lines().count(), "two cases have one label");
    labelled
}

fn agree(ours: &str, theirs: &str) -> bool {
    let [ours, theirs] = [ours, theirs]
        .map(|line| Vec::from_iter(line.split_whitespace().take_while(|&word| word != "#")));
    let rounded = |word: &str| -> Option<(f64, f64)> {
        let (value, tolerance) = word.split_once('~')?;
        Some((value.parse().ok()?, tolerance.parse().ok()?))
    };
    ours.len() == theirs.len()
        && ours.iter().zip(theirs).all(|(&ours, theirs)| match (rounded(ours), rounded(theirs)) {
            (Some((ours, _)), Some((theirs, tolerance))) => (ours - theirs).abs() <= tolerance,
            _ => ours == theirs,
        })
}

#[test]
fn only_recorded_tolerances_and_remarks_excuse_a_difference() {
    assert!(agree("0 C 1.05~0 # m=3", "0 C 1~0.1"));
    for ours in ["0 C 1.2~1", "0 C nan~1", "7 C 1~0.1", "0", "0 C 1~0.1 y 3"] {
        assert!(!agree(ours, "0 C 1~0.1"), "{ours}");
    }
}

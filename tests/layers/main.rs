//! Imports run one way: between the crates, and between the folders of each crate's `src`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anywarp_tests::repository;

/// From the bottom up. A crate stands in the layer that names the most of its path.
const LAYERS: [&[&str]; 8] = [
    &["ptx_frontend/ir", "ptx_frontend/element"],
    &["ptx_frontend/analysis", "ptx_frontend/interpreter"],
    &["ptx_frontend/passes", "ptx_frontend/writer"],
    &["ptx_frontend"],
    &["ptx_frontend/rewrite"],
    &["backends"],
    &["zluda_like"],
    &["tests"],
];

type Graph = BTreeMap<String, BTreeSet<String>>;

#[test]
fn no_crate_depends_on_a_layer_above_its_own() {
    let layer = |folder: &Path| {
        let places = (0..).zip(LAYERS).flat_map(|(rank, all)| all.iter().map(move |it| (rank, it)));
        let holding = places.filter(|(_, path)| folder.starts_with(repository().join(path)));
        holding.max_by_key(|(_, path)| path.len()).unwrap().0
    };
    let crates = crates();
    assert!(crates.contains_key("anywarp-ir") && crates.contains_key("anywarp-driver"));
    for (name, folder) in &crates {
        let manifest = fs::read_to_string(folder.join("Cargo.toml")).unwrap();
        let tables = manifest.split("\n[").filter(|it| !it.starts_with("dev-dependencies"));
        let keys = tables.flat_map(str::lines).filter_map(|line| line.split(['.', ' ']).next());
        for (used, its_folder) in keys.filter_map(|key| crates.get_key_value(key)) {
            assert!(layer(its_folder) <= layer(folder), "{name} depends on {used}, above it");
        }
    }
}

#[test]
fn no_folders_import_each_other() {
    let mut found = Vec::new();
    for (name, folder) in crates() {
        let graph = imports_between_folders(&folder.join("src"));
        found.extend(
            graph.keys().filter(|it| is_on_cycle(&graph, it)).map(|it| {
                format!("in {name}, {it} imports {:?}, and is imported in turn", graph[it])
            }),
        );
    }
    assert!(found.is_empty(), "{}", found.join("\n"));
}

#[test]
fn a_cycle_is_found_however_it_is_written() {
    let src = tempfile::tempdir().unwrap();
    for (file, text) in [
        ("a/mod.rs", "use super::b::Thing; // crate::d"),
        ("b/deep/file.rs", "use crate::{Error, c::{d, Other}};"),
        ("c/file.rs", "fn f() { super::super::a::g(); super::d::h() }"),
        ("d/mod.rs", "use crate::a;"),
    ] {
        let file = src.path().join(file);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, text).unwrap();
    }
    let graph = imports_between_folders(src.path());
    assert_eq!(["a", "b", "c", "d"].map(|it| is_on_cycle(&graph, it)), [true, true, true, false]);
}

/// Each package's folder.
fn crates() -> BTreeMap<String, PathBuf> {
    let tops = ["ptx_frontend", "backends", "zluda_like", "zluda_like/libraries", "tests"];
    let tops = tops.map(|it| repository().join(it));
    let folders = tops.iter().flat_map(|top| entries(top).into_iter().chain([top.clone()]));
    let named = |folder: PathBuf| {
        let manifest = fs::read_to_string(folder.join("Cargo.toml")).ok()?;
        Some((manifest.split('"').nth(1)?.to_owned(), folder))
    };
    folders.filter_map(named).collect()
}

fn imports_between_folders(src: &Path) -> Graph {
    let mut graph = Graph::new();
    for folder in entries(src).into_iter().filter(|entry| entry.is_dir()) {
        let name = folder.file_name().unwrap().to_str().unwrap();
        let mut work = vec![folder.clone()];
        while let Some(path) = work.pop() {
            work.extend(entries(&path));
            if path.extension().is_some_and(|it| it == "rs") && !path.ends_with("tests.rs") {
                let depth = path.strip_prefix(src).unwrap().iter().count();
                let to_root = "super::".repeat(depth - usize::from(path.ends_with("mod.rs")));
                let code = fs::read_to_string(&path).unwrap();
                let named = named_from_root(&code, &to_root).into_iter();
                let others = named.filter(|other| other != name && src.join(other).is_dir());
                graph.entry(name.into()).or_default().extend(others);
            }
        }
    }
    graph
}

/// The first name of each path that starts at the crate's root.
fn named_from_root(code: &str, to_root: &str) -> Vec<String> {
    let code: Vec<_> = code.lines().filter_map(|line| line.split("//").next()).collect();
    let code = code.join(" ").replace(to_root, "crate::");
    let mut names = Vec::new();
    for path in code.split("crate::").skip(1) {
        let mut depth = 0;
        for piece in path.split_inclusive(|c: char| !c.is_alphanumeric() && c != '_') {
            let (word, end) = piece.split_at(piece.floor_char_boundary(piece.len() - 1));
            names.extend((depth <= 1 && !word.is_empty()).then(|| word.to_owned()));
            depth += i32::from(end == "{") - i32::from(end == "}");
            if depth <= 0 {
                break;
            }
        }
    }
    names
}

fn is_on_cycle(graph: &Graph, start: &str) -> bool {
    let (mut seen, mut work) = (BTreeSet::new(), vec![start]);
    while let Some(next) = work.pop() {
        let imported = graph.get(next).into_iter().flatten().map(String::as_str);
        work.extend(imported.filter(|&folder| seen.insert(folder)));
    }
    seen.contains(start)
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path()).collect()
}

//! The program in `products/`, which times cuBLAS's products beside OpenBLAS's and MKL's.

use std::time::Duration;

use anywarp_tests::{Nvcc, Run, tool};

use crate::kernel::folder;
use crate::native::with_openblas;

/// The most operations that a product of a short run has.
const SHORT: &str = "1e8";

struct Row<'a> {
    family: &'a str,
    name: &'a str,
    ratio: f64,
}

pub fn print(filters: &[String], is_short: bool) {
    let headers = tool("cublas-headers").display().to_string();
    let flags = format!("-O2 -std=c++17 -I{headers}/include -L{headers}/lib/stubs -lcublas");
    let program = Nvcc::cuda13().flags(&flags).build(folder().join("products/products.cu"));
    let mut run = with_openblas(Run::program(program).backend("cpu"))
        .env("KMP_BLOCKTIME", "1")
        .arg(tool("openblas").join("lib/libopenblas.so"))
        .arg(tool("mkl").join("lib/libmkl_rt.so.3"))
        .arg(if is_short { SHORT } else { "inf" })
        .args(filters);
    if let Ok(threads) = std::env::var("ANYWARP_THREADS") {
        run = run.env("OPENBLAS_NUM_THREADS", &threads).env("MKL_NUM_THREADS", &threads);
    }
    let outcome = run.time_limit(Duration::from_secs(3600)).finish();
    outcome.assert_success();

    println!(
        "| Product | anywarp, µs | OpenBLAS, µs | MKL, µs | Billion operations a second | Ratio |"
    );
    println!("|---|---:|---:|---:|---:|---:|");
    let rows: Vec<_> = outcome.stdout.lines().map(print_row).collect();
    assert!(!rows.is_empty(), "no product matches; see tests/bench/products/shapes.h");
    print_means(&rows);
}

fn print_row(line: &str) -> Row<'_> {
    let words: Vec<_> = line.split(' ').collect();
    let [operations, ours, openblas, mkl] =
        [2, 3, 4, 5].map(|it| words[it].parse::<f64>().unwrap() * 1e6);
    let (rate, ratio) = (operations / ours / 1e9, ours / openblas.min(mkl));
    println!("| {} | {ours:.2} | {openblas:.2} | {mkl:.2} | {rate:.0} | {ratio:.2} |", words[1]);
    Row { family: words[0], name: words[1], ratio }
}

/// For each type and family: the geometric mean of the ratios, and the worst.
fn print_means(rows: &[Row]) {
    fn distinct<'a>(names: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
        let mut seen = std::collections::HashSet::new();
        names.filter(|&name| seen.insert(name)).chain(["all"]).collect()
    }
    let families = distinct(rows.iter().map(|row| row.family));
    println!(
        "\n| Mean, worst | {} |\n|---|{}",
        families.join(" | "),
        "---:|".repeat(families.len())
    );
    for element in distinct(rows.iter().filter_map(|row| row.name.split(':').next())) {
        let cell = |&family: &&str| {
            let belongs = |row: &&Row| {
                [row.family, "all"].contains(&family)
                    && (element == "all" || row.name.starts_with(element))
            };
            let ratios: Vec<_> = rows.iter().filter(belongs).map(|row| row.ratio).collect();
            let mean =
                (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
            let worst = ratios.into_iter().reduce(f64::max);
            worst.map_or(String::new(), |worst| format!("{mean:.2}, {worst:.2}"))
        };
        println!("| {element} | {} |", families.iter().map(cell).collect::<Vec<_>>().join(" | "));
    }
}

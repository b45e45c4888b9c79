//! Input past a limit gets a clear refusal, within two gigabytes of addresses and seconds of CPU time.

use std::fs;

use anywarp_tests::Outcome;
use tempfile::TempDir;

use super::{assert_right, run_ptx, run_ptx_after, two_kernels};

const CAPS: &str = "ulimit -v 2000000; ulimit -t 10";
const HEADER: &str = ".version 8.0\n.target sm_75\n.address_size 64\n";
const LZ4: u64 = 0x2000;
const ZSTD: u64 = 0x8000;

fn run_capped(image: impl AsRef<[u8]>) -> Outcome {
    run_under(CAPS, image)
}

fn run_under(caps: &str, image: impl AsRef<[u8]>) -> Outcome {
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("module");
    fs::write(&file, image).unwrap();
    run_ptx_after(caps, &file).finish()
}

fn kernel(body: &str) -> String {
    format!("{HEADER}.entry kernel(.param .u64 words) {{\n.reg .b32 %a;\n{body}\nret;\n}}\n")
}

#[track_caller]
fn assert_refused(image: impl AsRef<[u8]>, cause: &str) {
    let outcome = run_capped(image);
    outcome.assert_exit_code(1).assert_stdout_has(&["CUDA_ERROR_"]).assert_stderr_has(&[cause]);
    assert!(outcome.stderr.len() < 1000, "{outcome}");
}

/// A fatbin with one PTX entry, which claims to unpack to `claimed` bytes.
fn fatbin(flags: u64, payload: &[u8], claimed: u64) -> Vec<u8> {
    let (length, padded) = (payload.len() as u64, payload.len().next_multiple_of(8) as u64);
    let container = [0x0010_0001_ba55_ed50, 64 + padded];
    let entry = [0x0040_0101_0001, padded, length, 0x004b_0008_0000, 0, 0x11 | flags, 0, claimed];
    let mut image = Vec::from_iter(container.into_iter().chain(entry).flat_map(u64::to_le_bytes));
    image.extend(payload);
    image.resize(80 + padded as usize, 0);
    image
}

/// A zstd frame of two texts with spaces between them, which take four bytes for each 128 KiB.
fn padded(before: &str, mebibytes: usize, after: &str) -> Vec<u8> {
    let frame_header = vec![0x28, 0xb5, 0x2f, 0xfd, 0x00, 0x38];
    let spaces = [0x02, 0x00, 0x10, b' '].repeat(8 * mebibytes);
    let raw = |text: &str, is_last: bool| {
        let header = text.len() << 3 | usize::from(is_last);
        [&header.to_le_bytes()[..3], text.as_bytes()].concat()
    };
    [frame_header, raw(before, false), spaces, raw(after, true)].concat()
}

#[test]
fn ordinary_input_runs_under_the_caps() {
    assert_right(&run_capped(fs::read(two_kernels()).unwrap()));
}

#[test]
fn unpacked_size() {
    let bomb = padded(HEADER, 8 << 10, "");
    assert_refused(fatbin(ZSTD, &bomb, 8 << 30), "limit");
    assert_refused(fatbin(LZ4, b"\x10x", u64::MAX), "limit");
    assert_refused(fatbin(ZSTD, &bomb, 1000), "damaged");
    for flags in [LZ4, ZSTD] {
        assert_refused(fatbin(flags, b"\x10x", (1 << 30) - 1), "damaged");
    }
}

#[test]
fn a_valid_kernel_past_a_limit_is_out_of_resources() {
    let body = ".local .u8 a[400000], b[400000]; .reg .b32 %t; mov.u32 %t, %tid.x;
        mov.u32 %a, a; add.u32 %a, %a, %t; st.local.u8 [%a], 1;
        mov.u32 %a, b; add.u32 %a, %a, %t; st.local.u8 [%a], 1;";
    let outcome = run_capped(kernel(body));
    outcome.assert_exit_code(1).assert_stdout_has(&["CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES"]);
    outcome.assert_stderr_has(&[
        "needs 800000 bytes of local memory",
        "make its local arrays smaller",
    ]);
}

#[test]
fn nesting() {
    let nested = |open: &str, inner: &str, close: &str| {
        format!("{}{inner}{}", open.repeat(100_000), close.repeat(100_000))
    };
    let literal = |text: String| kernel(&format!("mov.u32 %a, {text};"));
    assert_refused(kernel(&nested("{", "", "}")), "nest");
    assert_refused(literal(nested("(", "1", ")")), "nest");
    assert_refused(literal(nested("~", "1", "")), "nest");
    assert_refused(literal(nested("1 ? 1 : ", "1", "")), "nest");
    assert_refused(format!("{HEADER}.global .u32 a[1] = {};", nested("{", "1", "}")), "nest");
}

#[test]
fn register_counts() {
    assert_refused(kernel(".reg .b32 %r<4000000000>;"), "limit");
}

#[test]
fn variables_and_initialisers() {
    for declaration in [
        ".global .u64 a[4611686018427387904] = {1};",
        ".global .u8 a[4294967296][4294967296][16] = {{{1}}};",
        ".const .u8 a[100000000000] = {1};",
    ] {
        assert_refused(format!("{HEADER}{declaration}"), "limit");
    }
    assert_refused(kernel(".local .u8 a[4000000000]; st.local.u8 [a], 1;"), "limit");
    assert_refused(kernel(".shared .u8 a[4000000000]; st.shared.u8 [a], 1;"), "limit");
}

#[test]
fn the_length_of_an_initialiser() {
    let text = padded(&format!("{HEADER}.global .u8 a[] = {{1,"), 257, "2};");
    assert_refused(fatbin(ZSTD, &text, 258 << 20), "initialiser is over the limit");
}

#[test]
fn the_length_of_a_function() {
    assert_refused(kernel(&"ret;".repeat(1 << 22)), "limit of 4194304 statements");
}

#[test]
fn a_module_within_the_limits_but_beyond_the_memory_is_refused() {
    let table = format!("{HEADER}.global .u8 a[] = {{{}1}};", "1,".repeat(10_000_000));
    for text in [table, kernel(&"ret;".repeat(4_000_000))] {
        let outcome = run_under("ulimit -v 300000; ulimit -t 20", text);
        outcome.assert_exit_code(1).assert_stderr_has(&["not enough memory"]);
    }
}

/// A name is looked up among the ranges `name<N>` at each of its last digits.
#[test]
fn a_name_of_a_million_digits_takes_no_time() {
    let name = format!("%r{}", "0".repeat(1_000_000));
    let body = format!(".reg .b32 %q<2>, {name}; mov.u32 {name}, 1;");
    run_capped(kernel(&body)).assert_success().assert_silent();
}

/// Each function calls the next several times, so inlining them all would make 10^10 instructions
/// or more.
#[test]
fn calls_that_multiply() {
    for (depth, calls) in [(4, 320), (60, 2)] {
        let function =
            |n| format!(".func f{} {{ {} }}\n", n + 1, format!("call f{n};").repeat(calls));
        let functions: String = (0..depth).map(function).collect();
        let first = ".func f0 { membar.gl; ret; }\n";
        let never =
            format!(".reg .pred %p; mov.u32 %a, %tid.y; setp.ne.u32 %p, %a, 0; @%p call f{depth};");
        let outcome =
            run_capped(kernel(&never).replace(HEADER, &format!("{HEADER}{first}{functions}")));
        outcome.assert_success().assert_silent();
    }
}

#[test]
fn control_characters_from_a_module_do_not_reach_the_terminal() {
    for body in ["\x1b[2Jclear;", ".pragma \"\x1b[2J\" \x07;", "mov.u32 %a, \"\x1b]0;title\x07\";"]
    {
        let outcome = run_capped(kernel(body));
        outcome.assert_exit_code(1).assert_stderr_has(&["line 6"]);
        assert!(!outcome.stderr.contains(['\x1b', '\x07']), "{:?}", outcome.stderr);
    }
}

/// No file name could be as long, and the rest would be expanded by a shell or by `printf`.
#[test]
fn a_kernels_name_stays_text_in_messages_and_out_of_paths() {
    let name = format!("%n$HOME{}", "$s".repeat(200));
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("module");
    fs::write(&file, format!("{HEADER}.entry {name}(.param .u64 words) {{ trap; }}")).unwrap();
    for origin in ["compiling", "found"] {
        let run = run_ptx(&file).cache(folder.path().join("cache"));
        run.env("ANYWARP_LOG", "info").finish().assert_exit_code(1).assert_stderr_has(&[
            &format!("{origin} kernel \"{name}\""),
            &format!("kernel {name}, block (0, 0, 0)"),
        ]);
    }
}

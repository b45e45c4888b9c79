//! What is rewritten and what is refused. That the results assemble and compute the same is tested
//! with `ptxas` and against recorded hardware answers.

use ptx_frontend::syntax::{self, Version};

use super::*;

fn dialect(version: &str, sm: u32) -> Dialect {
    Dialect { version: Version::parse(version).unwrap(), sm }
}

fn module(header: &str, items: &str) -> String {
    let (version, target) = header.split_once(' ').unwrap();
    format!(".version {version}\n.target {target}\n.address_size 64\n{items}")
}

fn rewrite(header: &str, items: &str, to: Dialect) -> Rewritten {
    Plan::new(&[&module(header, items)], to).unwrap().apply()
}

/// The first unit, as the printer writes it on one line.
fn text(rewritten: &Rewritten) -> String {
    let printed = syntax::parse(rewritten.units[0].as_ref().unwrap()).unwrap().to_string();
    printed.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn refused(rewritten: &Rewritten) -> Vec<(&str, u32)> {
    rewritten.refusals.iter().map(|refusal| (&*refusal.name, refusal.line)).collect()
}

#[test]
fn headers_move_no_further_than_they_must() {
    let hopper = ".entry k { setmaxnreg.inc.sync.aligned.u32 64; }";
    for (from, items, version, sm, to) in [
        ("9.5 sm_120", "", "9.0", 90, "9.0 .target sm_90 "),
        ("9.5 sm_75, debug", "", "9.0", 90, "9.0 .target sm_75, debug "),
        ("8.7 sm_120", "", "9.0", 52, "8.7 .target sm_52 "),
        ("9.0 sm_120", "", "7.4", 90, "7.4 .target sm_87 "),
        ("9.0 sm_121", "", "8.7", 121, "8.7 .target sm_120 "),
        ("8.8 sm_100f", "", "9.0", 120, "8.8 .target sm_100 "),
        ("8.0 sm_90a", "", "9.0", 120, "8.0 .target sm_90 "),
        ("8.0 sm_90a", hopper, "9.0", 120, "8.7 .target sm_120a "),
        ("9.5 sm_90a", "", "9.0", 90, "9.0 .target sm_90a "),
        ("9.5 sm_100a", hopper, "9.0", 90, "9.0 .target sm_90a "),
    ] {
        let text = text(&rewrite(from, items, dialect(version, sm)));
        assert!(text.starts_with(&format!(".version {to}")), "{from}: {text}");
    }
}

#[test]
fn what_the_driver_accepts_is_untouched() {
    for (header, items) in [
        ("8.0 sm_90a", ".entry k { wgmma.fence.sync.aligned; }"),
        ("6.3 sm_70", ".entry k { shfl.up.b32 a, a, 1, 0; }"),
        ("9.0 sm_52", ".entry k { vote.any.pred p, p; }"),
        (
            "3.2 sm_35",
            ".entry k(.param .u64 .ptr .const p) { ld.param.u64 a, [p]; ld.const.u32 b, [a]; }",
        ),
        ("7.0 sm_80", ".entry k { add.f32x2 a, a, a; }"),
        ("7.8 sm_90", ".entry k { mbarrier.init.shared.b64 [a], 1; }"),
    ] {
        assert_eq!(rewrite(header, items, dialect("9.0", 90)).units, [None], "{items}");
    }
}

#[test]
fn other_text_and_all_line_numbers_stay() {
    let items = ".entry k {\n  @p ld.volatile.local.u32\n a, [b]; // note\n  not.known   x;\n}";
    let rewritten = rewrite("9.5 sm_120", items, dialect("9.0", 90));
    let lines: Vec<_> = rewritten.units[0].as_ref().unwrap().lines().map(str::trim).collect();
    assert_eq!(
        lines[3..],
        [".entry k {", "@p ld.local.u32 a, [b];", "// note", "not.known   x;", "}"]
    );
    assert_eq!(rewritten.original_target, 120);
    assert_eq!(
        rewritten.changes.iter().map(Change::to_string).collect::<Vec<_>>(),
        [
            "line 1: PTX 9.5 for sm_120 is now 9.0 for sm_90",
            "line 5: `ld.volatile.local.u32` is now `ld.local.u32`"
        ]
    );
}

#[test]
fn unsynchronised_warp_operations_get_the_active_mask() {
    let items = ".entry k { @p shfl.up.b32 a|q, a, 1, 0; }";
    let text = text(&rewrite("6.4 sm_70", items, dialect("9.0", 90))).replace("%anywarp0", "");
    let wanted = "@!p bra L_skipped; activemask.b32 r_mask; shfl.sync.up.b32 a|q, a, 1, 0, r_mask;";
    assert!(text.contains(wanted), "{text}");
}

#[test]
fn only_kernels_that_reach_a_missing_form_are_left_out() {
    let items = ".func leaf { wgmma.fence.sync.aligned; }
        .func middle { call leaf; }
        .func harmless { ret; }
        .global .u64 table[2] = {middle, harmless};
        .entry direct { call middle; }
        .entry indirect { proto: .callprototype _; call a, proto; }
        .entry clustered .reqnctapercluster 2 { ret; }
        .entry fine { .loc 1 1 1 call harmless; }";
    let rewritten = rewrite("8.0 sm_90a", items, dialect("9.0", 80));
    assert_eq!(refused(&rewritten), [("direct", 4), ("indirect", 4), ("clustered", 10)]);
    assert_eq!(
        rewritten.refusals[0].to_string(),
        "kernel direct cannot run: line 4: `wgmma.fence.sync.aligned` needs sm_90a and PTX 8.0, \
         and has no equivalent for sm_80 and PTX 9.0"
    );
    assert!(text(&rewritten).ends_with(
        "64 .func leaf () { trap; } .func middle () { trap; } .func harmless () { ret; } \
         .global .u64 table[2] = {middle, harmless}; .entry fine () { call harmless; }"
    ));
}

#[test]
fn reach_crosses_units_but_not_private_names() {
    let first =
        module("8.0 sm_90a", ".func own { wgmma.fence; }\n.visible .func open { call own; }");
    let second =
        ".extern .func open; .func own { ret; } .entry a { call open; } .entry b { call own; }";
    let rewritten =
        Plan::new(&[&first, &module("8.0 sm_90", second)], dialect("9.0", 80)).unwrap().apply();
    assert_eq!(refused(&rewritten), [("open", 4), ("a", 4)]);
}

#[test]
fn a_line_that_the_driver_rejects_takes_its_kernel_out() {
    let source = module("9.5 sm_120", ".entry a {\nfuture;\n}\n.global .u8 x;\n.entry b { ret; }");
    let mut plan = Plan::new(&[&source], dialect("9.0", 90)).unwrap();
    let news = [5, 5, 7, 99].map(|line| plan.reject(0, line, "unknown"));
    assert_eq!(news, [true, false, false, false]);
    assert_eq!(refused(&plan.apply()), [("a", 5)]);
}

#[test]
fn no_expansion_drops_a_modifier_that_it_does_not_know() {
    let items =
        ".entry a { redux.sync.add.future.s32 x, x, -1; } .entry b { griddepcontrol.future; }";
    assert_eq!(refused(&rewrite("9.9 sm_120", items, dialect("9.0", 75))), [("a", 4), ("b", 4)]);
}

#[test]
fn a_shared_pointer_parameter_loses_its_attribute_and_its_stores_stay_shared() {
    let items = ".entry k(.param .u64 .ptr .shared .align 4 p, .param .u64 .ptr .global q)
        { ld.param.u64 a, [p]; st.shared.u32 [a], 1; st.const.u32 [a], 2; }";
    let text = text(&rewrite("8.0 sm_80", items, dialect("9.0", 90)));
    assert!(text.contains("(.param .u64 p, .param .u64 .ptr .global q)"), "{text}");
    assert!(text.contains("st.shared.u32 [a], 1; st.shared.u32 [a], 2;"), "{text}");
}

fn with_const_store(code: &str) -> Rewritten {
    let items = format!(
        ".shared .u32 s; .global .u32 g; .const .u32 c;
         .entry k(.param .u64 .ptr .const p, .param .u64 n) {{ .local .u32 l; {code} st.const.u32 [a+4], 1; }}"
    );
    rewrite("8.0 sm_80", &items, dialect("9.0", 90))
}

#[test]
fn a_const_store_moves_to_the_space_that_its_address_proves() {
    for (code, space) in [
        ("mov.u64 a, s;", "shared"),
        ("mov.u64 b, l; ld.param.u64 i, [n]; add.u64 a, i, b;", "local"),
        ("mov.u64 a, g; again: mad.wide.u32 a, %tid.x, 4, a; @q bra again;", "global"),
        ("ld.param.u64 b, [n]; cvta.to.global.u64 a, b;", "global"),
    ] {
        assert!(text(&with_const_store(code)).contains(&format!("st.{space}.u32 [a+4]")), "{code}");
    }
    let text =
        text(&with_const_store("ld.param.u64 a, [p]; ld.const.u32 x, [a]; ld.const.u32 y, [c];"));
    assert!(text.contains(".ptr .global p"), "{text}");
    assert!(text.contains("ld.global.u32 x, [a]; ld.const.u32 y, [c]; st.global.u32"), "{text}");
}

#[test]
fn a_const_store_of_unproven_origin_is_refused() {
    for code in [
        "mov.u64 a, c;",
        "ld.param.u64 a, [n];",
        "ld.global.u64 a, [g];",
        "mov.u64 a, s; @q mov.u64 a, l;",
        "mov.u64 a, s; mov.u64 b, g; selp.u64 a, a, b, q;",
        "ld.param.u64 a, [p]; st.global.u64 [g], a;",
    ] {
        assert_eq!(refused(&with_const_store(code)), [("k", 5)], "{code}");
    }
}

#[test]
fn malformed_operands_are_refused_without_a_panic() {
    for rule in rules::all() {
        let words = rule.pattern.split(' ').filter(|word| !word.starts_with(['!', '/', '%', '@']));
        let mnemonic: Vec<_> = words.filter_map(|word| word.split('|').next()).collect();
        let instructions = ["", "a", "_, _", "{}, [a], a|b", "[a], {}, -a, (1), !a, 0"]
            .map(|operands| format!(".entry k {{ {} {operands}; }}", mnemonic.join(".")));
        let rewritten = rewrite("9.5 sm_100a", &instructions.concat(), Dialect::OLDEST);
        assert!(text(&rewritten).starts_with(".version 6.3 .target sm_50"));
    }
}

/// What one instruction becomes, with the names of the rewrite shortened.
fn defined(instruction: &str, version: &str, sm: u32) -> String {
    let items = format!(
        ".shared .b64 s; .entry k {{ .reg .b64 d; .reg .b32 r; .reg .b16 h; {instruction}; }}"
    );
    let rewritten = rewrite("9.5 sm_120", &items, dialect(version, sm));
    assert_eq!(rewritten.refusals, [], "{instruction}");
    text(&rewritten).replace("%anywarp0", "")
}

/// These differ from our own devices' only on NVIDIA's hardware, so no run here shows them.
#[test]
fn definitions_keep_to_the_windows_and_clusters_of_the_gpu() {
    for (instruction, version, sm, wanted) in [
        ("mbarrier.init.b64 [d+8], 1", "9.0", 80, ["cvta.to.shared.u64 d_address0", "st.relaxed"]),
        ("st.bulk [d], 64, 0", "9.0", 90, ["cvta.to.shared.u64 d_address0", "st.shared"]),
        ("red.add.noftz.bf16 [s], h", "9.0", 80, ["cvta.shared.u64", "atom.relaxed.gpu.cas"]),
        ("red.add.v2.f32 [d], {r, r}", "9.0", 80, ["cvta.to.global", ".global.add.f32"]),
        (
            "red.cluster.shared::cluster.add.noftz.f32 [r], r",
            "9.0",
            90,
            ["cvta.shared::cluster.u64", "atom.relaxed.gpu.cas.b32"],
        ),
        ("red.global.add.f64 [d], d", "6.3", 52, ["add.rn.f64", "atom.global.cas.b64"]),
    ] {
        let text = defined(instruction, version, sm);
        assert!(wanted.iter().all(|part| text.contains(part)), "{text}");
    }
}

#[test]
fn instructions_that_differ_in_registers_and_offsets_have_one_form() {
    let body = ".reg .b64 d<2>; .reg .b16 h<2>;
        red.add.noftz.bf16 [d0+2], h0; red.add.noftz.bf16 [d1], h1; red.add.noftz.f16 [d1], h1;";
    let (body, mut names) = (syntax::parse_statements(body).unwrap(), names::Names::default());
    for statement in &body {
        if let syntax::Statement::Variables(declaration) = statement {
            names.declare(declaration);
        }
    }
    let form = |instruction| {
        let site = expand::Site { instruction, names: &names, body: &[], before: &[], after: &[] };
        definition::Form::of(&site).unwrap().text
    };
    let forms: Vec<_> = syntax::instructions(&body).map(form).collect();
    assert_eq!(forms[0], forms[1]);
    assert_ne!(forms[1], forms[2]);
}

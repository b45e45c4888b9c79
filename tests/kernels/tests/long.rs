//! File tests that are too long to write out. The compiler treats long kernels in ways of their own.

const THREADS: u32 = 40;

/// Each with its name.
pub fn all() -> [(&'static str, String); 3] {
    [("skipped_barriers", skipped_barriers()), ("exits", exits()), ("table", table())]
}

fn each(count: u32, text: impl Fn(u32) -> String) -> String {
    (0..count).map(|number| text(number) + "\n").collect()
}

/// `%x` starts as the thread's number, and must end as what `expected` gives for that.
fn test(functions: &str, body: &str, expected: impl Fn(u32) -> u32) -> String {
    let expected: String = (0..THREADS).map(|thread| format!(" {}", expected(thread))).collect();
    format!(
        "//! block: {THREADS}\n//! zeros: {THREADS}\n//! expect 0:{expected}
        .version 8.0\n.target sm_80\n.address_size 64\n{functions}
        .visible .entry test(.param .b64 memory) {{
            .reg .b32 %thread, %x, %y; .reg .b64 %at; .reg .pred %p;
            mov.u32 %thread, %tid.x; mov.u32 %x, %thread;
            {body}
            ld.param.b64 %at, [memory]; mad.wide.u32 %at, %thread, 4, %at;
            st.u32 [%at], %x; ret;
        }}\n"
    )
}

fn mix(x: u32, number: u32) -> u32 {
    x.wrapping_mul(3).wrapping_add(number)
}

/// Every thread leaves out another quarter of the barriers.
fn skipped_barriers() -> String {
    const STEPS: u32 = 80;
    let step = |n| {
        format!(
            "add.u32 %y, %thread, {n}; and.b32 %y, %y, 3; setp.eq.u32 %p, %y, 0; @%p bra skip{n};
            mad.lo.u32 %x, %x, 3, {n}; barrier.sync 0; skip{n}:"
        )
    };
    test("", &each(STEPS, step), |t| (0..STEPS).filter(|n| (t + n) % 4 != 0).fold(t, mix))
}

/// A loop that threads leave in different rounds, each by a way of its own.
fn exits() -> String {
    const WAYS: u32 = 70;
    let tests = each(WAYS, |n| format!("setp.eq.u32 %p, %y, {n}; @%p bra way{n};"));
    let ways = each(WAYS, |n| format!("way{n}: mad.lo.u32 %x, %x, {n}, %y; bra done;"));
    let body = format!(
        "again: mad.lo.u32 %x, %x, 5, 1; and.b32 %y, %x, 255; {tests} bra again; {ways} done:"
    );
    test("", &body, |thread| {
        let next = |&x: &u32| Some(x.wrapping_mul(5).wrapping_add(1));
        let x = std::iter::successors(next(&thread), next).find(|x| x % 256 < WAYS).unwrap();
        x.wrapping_add(1).wrapping_mul(x % 256)
    })
}

/// Functions that call each other through a table, and need their argument afterwards.
fn table() -> String {
    const FUNCTIONS: u32 = 70;
    fn expected(function: u32, x: u32) -> u32 {
        let below =
            x.checked_sub(1).map_or(0, |less| expected((less + function) % FUNCTIONS, less));
        mix(below, x ^ function)
    }
    let call = |offset: u32| {
        format!(
            "add.u32 %y, %x, {offset}; rem.u32 %y, %y, {FUNCTIONS};
            mov.u64 %at, table; mad.wide.u32 %at, %y, 8, %at; ld.global.u64 %at, [%at];
            kind: .callprototype (.reg .b32 _) _ (.reg .b32 _); call (%x), %at, (%x), kind;"
        )
    };
    let head = |n| format!(".func (.reg .b32 %x) f{n}(.reg .b32 %own)");
    let function = |n| {
        format!(
            "{} {{ .reg .b32 %y; .reg .b64 %at; .reg .pred %p;
            mov.u32 %x, 0; setp.eq.u32 %p, %own, 0; @%p bra last; sub.u32 %x, %own, 1; {}
            last: xor.b32 %y, %own, {n}; mad.lo.u32 %x, %x, 3, %y; ret; }}",
            head(n),
            call(n)
        )
    };
    let names: Vec<String> = (0..FUNCTIONS).map(|n| format!("f{n}")).collect();
    let table = format!(".global .u64 table[] = {{{}}};\n", names.join(", "));
    let functions = each(FUNCTIONS, |n| head(n) + ";") + &table + &each(FUNCTIONS, function);
    test(&functions, &call(0), |thread| expected(thread % FUNCTIONS, thread))
}

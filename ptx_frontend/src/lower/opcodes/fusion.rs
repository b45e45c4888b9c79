//! The instructions that ptxas builds from several basic blocks, or as calls. It fuses no product
//! with a sum across one, even if the result is constant or unused.

pub fn is_limit(opcode: &str, modifiers: &[&str]) -> bool {
    let has = |name| modifiers.contains(&name);
    match opcode {
        "div" | "rem" => !(has("u32") || has("approx") || has("full")),
        "sqrt" | "rcp" => !has("approx"),
        "rsqrt" => has("f64") && !has("ftz"),
        "call" | "fence" | "membar" => true,
        _ => false,
    }
}

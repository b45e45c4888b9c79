//! What a kernel's PTX says of its stores: where they may go, and whether they are of floats.
//!
//! A register stands for all that is ever assigned to it. Where that leaves doubt, a store counts as
//! one of integers that may go anywhere, so a doubt can raise a false alarm and hides nothing.

use std::collections::{BTreeSet, HashMap, HashSet};

use ptx_frontend::syntax::{self, Constant, Function, Instruction, ItemKind, Module, Operand};

/// They write nothing that the program sees.
const HARMLESS_CALLS: [&str; 3] = ["vprintf", "__assertfail", "free"];

#[derive(Default)]
pub struct Effects {
    pub stores: BTreeSet<Store>,
    pub uses_heap: bool,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Store {
    pub to: Origins,
    pub of: Value,
}

/// What an address may be derived from.
pub type Origins = BTreeSet<Origin>;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    Parameter { index: usize, offset: usize },
    Variable(String),
    Unknown,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Value {
    F32,
    F64,
    /// Bits that were loaded from there.
    Copy(Origins),
    /// It is of any type.
    Zero,
    Other,
}

pub fn functions<'m, 'a>(module: &'m Module<'a>) -> impl Iterator<Item = &'m Function<'a>> {
    module.items.iter().filter_map(|item| match &item.kind {
        ItemKind::Function(function) => Some(&**function),
        _ => None,
    })
}

impl Effects {
    /// Adds those of a kernel, and of all that it calls.
    pub fn add(&mut self, module: &Module, kernel: &Function) {
        let (mut work, mut called) = (vec![kernel], HashSet::new());
        while let Some(function) = work.pop() {
            let body = Body::new(function);
            for instruction in syntax::instructions(function.body.as_deref().unwrap_or_default()) {
                self.stores.extend(body.stores(instruction));
                let Some(name) = callee(instruction).filter(|&it| called.insert(it)) else {
                    continue;
                };
                match functions(module).find(|it| it.name == name && it.body.is_some()) {
                    Some(function) => work.push(function),
                    None if name == "malloc" => self.uses_heap = true,
                    None if HARMLESS_CALLS.contains(&name) => {}
                    None => {
                        _ = self
                            .stores
                            .insert(Store { to: [Origin::Unknown].into(), of: Value::Other })
                    }
                }
            }
        }
    }
}

fn callee<'a>(instruction: &Instruction<'a>) -> Option<&'a str> {
    let operands = instruction.operands.iter().filter(|_| instruction.opcode() == "call");
    operands.filter(|it| matches!(it, Operand::Name(_))).flat_map(names).next()
}

struct Body<'f, 'a> {
    /// Empty unless it is a kernel.
    parameters: Vec<&'a str>,
    /// The instructions that assign each register, with its place among their results.
    assignments: HashMap<&'a str, Vec<(&'f Instruction<'a>, usize)>>,
}

impl<'f, 'a> Body<'f, 'a> {
    fn new(function: &'f Function<'a>) -> Self {
        let mut assignments = HashMap::<_, Vec<_>>::new();
        for instruction in syntax::instructions(function.body.as_deref().unwrap_or_default()) {
            for (place, name) in instruction.operands.iter().take(1).flat_map(names).enumerate() {
                assignments.entry(name).or_default().push((instruction, place));
            }
        }
        let parameters = function.signature.parameters.iter().filter(|_| function.is_kernel);
        Body { parameters: parameters.map(|it| it.variables[0].name).collect(), assignments }
    }

    fn stores(&self, instruction: &'f Instruction<'a>) -> Vec<Store> {
        let opcode = instruction.opcode();
        let writes = matches!(opcode, "st" | "atom" | "red") || instruction.has_modifier("store");
        let Some((base, _)) = address(instruction).filter(|_| writes && is_global(instruction))
        else {
            return Vec::new();
        };
        let values = match float(instruction) {
            Some(float) => vec![float],
            None if opcode == "st" => {
                self.values(instruction.operands.get(1..2).unwrap_or_default())
            }
            None => vec![Value::Other],
        };
        let to = self.origins(base);
        values.into_iter().map(|of| Store { to: to.clone(), of }).collect()
    }

    /// Visits the assignments that lead to these names. `visit` gives the operands to follow further.
    fn trace(
        &self,
        mut work: Vec<&'a str>,
        mut visit: impl FnMut(&'f Instruction<'a>, usize) -> &'f [Operand<'a>],
    ) -> HashSet<&'a str> {
        let mut seen = HashSet::new();
        while let Some(name) = work.pop() {
            let assignments = self.assignments.get(name).filter(|_| !seen.contains(name));
            seen.insert(name);
            for &(instruction, place) in assignments.into_iter().flatten() {
                work.extend(visit(instruction, place).iter().flat_map(names));
            }
        }
        seen
    }

    fn values(&self, operands: &[Operand<'a>]) -> Vec<Value> {
        let mut values = Vec::from_iter(operands.iter().flat_map(|it| self.literals(it)));
        self.trace(operands.iter().flat_map(names).collect(), |instruction, _| {
            let copied = match (float(instruction), instruction.opcode()) {
                (None, "mov" | "shfl") => 1..2,
                (None, "selp") => 1..3,
                (None, "ld") if is_global(instruction) => {
                    let from = address(instruction).map(|(base, _)| self.origins(base));
                    values.push(from.map_or(Value::Other, Value::Copy));
                    0..0
                }
                (float, _) => {
                    values.push(float.unwrap_or(Value::Other));
                    0..0
                }
            };
            let operands = instruction.operands.get(copied).unwrap_or_default();
            values.extend(operands.iter().flat_map(|it| self.literals(it)));
            operands
        });
        values
    }

    /// The parts of an operand that no instruction assigns.
    fn literals(&self, operand: &Operand<'a>) -> Vec<Value> {
        vec![match operand {
            Operand::Name(name) if self.assignments.contains_key(name) => return Vec::new(),
            Operand::Vector(parts) => {
                return parts.iter().flat_map(|it| self.literals(it)).collect();
            }
            Operand::Constant(Constant::Int(0)) => Value::Zero,
            Operand::Constant(Constant::F32(_)) => Value::F32,
            Operand::Constant(Constant::F64(_)) => Value::F64,
            _ => Value::Other,
        }]
    }

    fn origins(&self, base: &'a str) -> Origins {
        let mut origins = Origins::new();
        let seen = self.trace(vec![base], |instruction, place| {
            let operands = match instruction.opcode() {
                "mov" | "cvta" | "add" | "sub" | "and" | "or" | "selp" => 1..3,
                "mad" => 3..4,
                "ld" | "atom" | "shfl" => {
                    origins.insert(self.parameter(instruction, place).unwrap_or(Origin::Unknown));
                    0..0
                }
                _ => 0..0,
            };
            instruction
                .operands
                .get(operands.start..operands.end.min(instruction.operands.len()))
                .unwrap_or_default()
        });
        let symbols =
            seen.iter().filter(|it| !it.starts_with('%') && !self.assignments.contains_key(*it));
        origins.extend(symbols.map(|&name| Origin::Variable(name.into())));
        origins.extend(origins.is_empty().then_some(Origin::Unknown));
        origins
    }

    fn parameter(&self, load: &Instruction<'a>, place: usize) -> Option<Origin> {
        let (base, offset) = address(load)?;
        let index = self.parameters.iter().position(|&name| name == base)?;
        Some(Origin::Parameter { index, offset: usize::try_from(offset).ok()? + 8 * place })
    }
}

fn names<'a>(operand: &Operand<'a>) -> Vec<&'a str> {
    match operand {
        &Operand::Name(name) | &Operand::Offset(name, _) => vec![name],
        Operand::Vector(parts) => parts.iter().flat_map(names).collect(),
        Operand::Pair(parts) => names(&parts[0]),
        _ => Vec::new(),
    }
}

fn address<'a>(instruction: &Instruction<'a>) -> Option<(&'a str, i64)> {
    instruction.operands.iter().find_map(|operand| match *operand {
        Operand::Address { base, offset } => Some((base.unwrap_or("%absolute"), offset)),
        _ => None,
    })
}

/// Or generic.
fn is_global(access: &Instruction) -> bool {
    let is_other =
        |it: &str| ["shared", "local", "param", "const"].iter().any(|space| it.starts_with(space));
    !access.modifiers().any(is_other)
}

/// An instruction names the type of its result first.
fn float(instruction: &Instruction) -> Option<Value> {
    let is_type = |it: &&str| {
        let bits = it.trim_start_matches(['b', 'u', 's', 'f', 't', 'e']);
        bits.len() < it.len() && bits.starts_with(|it: char| it.is_ascii_digit())
    };
    match instruction.modifiers().find(is_type)? {
        "f32" => Some(Value::F32),
        "f64" => Some(Value::F64),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What is stored through the first parameter, by code that may use both.
    fn stored(code: &str) -> Vec<Value> {
        let ptx = format!(
            ".version 8.0\n.target sm_80\n.entry k(.param .b64 to, .param .b64 from) {{
            ld.param.b64 %a, [to]; cvta.to.global.u64 %b, %a; mad.wide.u32 %to, %i, 4, %b;
            ld.param.b64 %from, [from]; {code} }}"
        );
        let (module, mut effects) = (syntax::parse(&ptx).unwrap(), Effects::default());
        effects.add(&module, functions(&module).next().unwrap());
        let first = Origins::from([Origin::Parameter { index: 0, offset: 0 }]);
        effects.stores.into_iter().filter(|store| store.to == first).map(|store| store.of).collect()
    }

    #[test]
    fn untyped_stores_take_the_type_of_what_was_computed() {
        assert!(stored("add.f32 %x, %y, %y; mov.b32 %z, %x; st.b32 [%to], %z;") == [Value::F32]);
        assert!(stored("cvt.rzi.s32.f32 %x, %y; st.global.b32 [%to], %x;") == [Value::Other]);
        assert!(stored("mov.u32 %x, %tid.x; st.global.u32 [%to], %x;") == [Value::Other]);
        assert!(stored("selp.b32 %x, 7, 0, %p; st.u32 [%to], %x;") == [Value::Zero, Value::Other]);
        let both = "add.f64 %x, %y, %y; add.s64 %n, %m, 1; st.v2.b64 [%to], {%x, %n};";
        assert!(stored(both) == [Value::F64, Value::Other]);
        let source = Origins::from([Origin::Parameter { index: 1, offset: 0 }]);
        assert!(stored("ld.u32 %x, [%from]; st.u32 [%to], %x;") == [Value::Copy(source)]);
    }
}

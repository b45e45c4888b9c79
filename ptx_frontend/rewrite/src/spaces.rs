//! Repairs `.const` where a generator meant another state space.
//!
//! The driver refuses `st.const`, and `.ptr .const` parameters in a unit that has `cvta.const`. Such
//! an access is repaired only if every definition of its address leads back to the same space. A
//! `.ptr .const` parameter is global memory that the host passed.

use ptx_frontend::syntax::{
    self, Declaration, Function, Instruction, ItemKind, Operand, Pointer, StateSpace, Statement,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::edit::Edit;
use super::names::{Kind, Names};
use super::statements::Problem;

#[derive(Clone, Copy, PartialEq)]
enum Origin {
    /// A number, or an address of which nothing is known.
    Opaque,
    Space(StateSpace),
    ConstParameter,
    /// It depends on the path taken.
    Mixed,
}

impl Origin {
    fn either(self, other: Self) -> Self {
        if self == other { self } else { Self::Mixed }
    }

    fn plus(self, other: Self) -> Self {
        match (self, other) {
            (Self::Opaque, origin) | (origin, Self::Opaque) => origin,
            _ => Self::Mixed,
        }
    }
}

fn is_const(instruction: &Instruction<'_>, opcode: &str) -> bool {
    instruction.opcode() == opcode && instruction.has_modifier("const")
}

pub(super) fn converts_const_addresses(source: &str) -> bool {
    let items = syntax::parse_items(source).into_iter().flat_map(|(_, items)| items.flatten());
    let mut bodies = items.filter_map(|item| match item.kind {
        ItemKind::Function(function) => function.body,
        _ => None,
    });
    bodies.any(|body| syntax::instructions(&body).any(|found| is_const(found, "cvta")))
}

/// The true space of the function's `.const` accesses that have another, by where they start.
pub(super) fn repair<'a>(
    function: &Function<'a>,
    names: &Names<'a>,
    unit_converts_const: &dyn Fn() -> bool,
    edits: &mut Vec<Edit>,
) -> Result<FxHashMap<u32, StateSpace>, Problem> {
    let body = function.body.as_deref().unwrap_or_default();
    let is_const_pointer = |parameter: &&Declaration<'_>| {
        function.is_kernel
            && parameter.pointer.is_some_and(|to| to.space == Some(StateSpace::Const))
    };
    let pointers: Vec<_> = function.signature.parameters.iter().filter(is_const_pointer).collect();
    let mut repairs = FxHashMap::default();
    let stores = syntax::instructions(body).any(|found| is_const(found, "st"));
    if !stores && (pointers.is_empty() || !unit_converts_const()) {
        return Ok(repairs);
    }

    let origins = Origins::of(function, names);
    for instruction in syntax::instructions(body) {
        let refuse = |why| {
            Err(Problem {
                span: instruction.span,
                reason: format!("`{}` {why}", instruction.mnemonic),
            })
        };
        if origins.lets_parameter_escape(instruction) {
            return refuse("passes on a `.ptr .const` parameter, which the driver refuses here");
        }
        if !instruction.has_modifier("const") {
            continue;
        }
        let is_store = instruction.opcode() == "st";
        let address = instruction.operands.get(usize::from(!is_store));
        let space = match address.and_then(|address| origins.of_operand(address)) {
            Some(Origin::ConstParameter) => StateSpace::Global,
            Some(Origin::Space(StateSpace::Const)) if is_store => {
                return refuse("writes to a `.const` variable, which is read-only");
            }
            Some(Origin::Space(StateSpace::Const)) => continue,
            Some(Origin::Space(space)) => space,
            _ if is_store || !pointers.is_empty() => {
                return refuse("cannot be repaired: nothing shows what space its address is in");
            }
            _ => continue,
        };
        repairs.insert(instruction.span.start, space);
    }
    for parameter in pointers {
        let pointer = parameter.pointer.map(|to| Pointer { space: Some(StateSpace::Global), ..to });
        let global = Declaration { pointer, ..parameter.clone() };
        edits.push(Edit::new(parameter.span, global, "`.ptr .const` made `.ptr .global`"));
    }
    Ok(repairs)
}

/// Where each register's value is from, over all its definitions. Scopes are merged, which can only
/// turn an answer into [`Origin::Mixed`].
struct Origins<'s> {
    names: &'s Names<'s>,
    /// What loading each parameter gives.
    parameters: FxHashMap<&'s str, Origin>,
    written: FxHashSet<&'s str>,
    known: FxHashMap<&'s str, Origin>,
}

impl<'s> Origins<'s> {
    fn of(function: &'s Function<'s>, names: &'s Names<'s>) -> Self {
        let body = function.body.as_deref().unwrap_or_default();
        let written = syntax::instructions(body).flat_map(results).collect();
        let (parameters, known) = Default::default();
        let mut origins = Self { names, parameters, written, known };
        for parameter in &function.signature.parameters {
            let origin = match parameter.pointer.and_then(|pointer| pointer.space) {
                Some(StateSpace::Const) if !function.is_kernel => Origin::Opaque,
                Some(StateSpace::Const) => Origin::ConstParameter,
                space => space.map_or(Origin::Opaque, Origin::Space),
            };
            for variable in &parameter.variables {
                origins.parameters.insert(variable.name, origin);
                origins.learn(variable.name, Origin::Opaque);
            }
        }
        for statement in syntax::statements(body) {
            if let Statement::Variables(declaration) = statement
                && declaration.space != StateSpace::Reg
            {
                for (name, _) in declaration.names() {
                    origins.learn(name, Origin::Space(declaration.space));
                }
            }
        }
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for instruction in syntax::instructions(body) {
                if let Some(origin) = origins.of_result(instruction) {
                    results(instruction).for_each(|name| changed |= origins.learn(name, origin));
                }
            }
        }
        origins
    }

    fn learn(&mut self, name: &'s str, origin: Origin) -> bool {
        let merged = self.known.get(name).map_or(origin, |old| old.either(origin));
        self.known.insert(name, merged) != Some(merged)
    }

    /// `None` until a definition has been seen.
    fn of_operand(&self, operand: &Operand<'_>) -> Option<Origin> {
        let (Operand::Name(name)
        | Operand::Offset(name, _)
        | Operand::Element(name, _)
        | Operand::Address { base: Some(name), .. }) = operand
        else {
            return Some(Origin::Opaque);
        };
        self.known.get(name).copied().or(match self.names.kind(name) {
            _ if self.written.contains(name) => None,
            Kind::Variable(space) => Some(Origin::Space(space)),
            Kind::Register | Kind::Predicate => Some(Origin::Opaque),
        })
    }

    fn of_result(&self, instruction: &Instruction<'_>) -> Option<Origin> {
        let of = |operand| self.of_operand(operand);
        Some(match (instruction.opcode(), instruction.operands.get(1..)?) {
            ("mov" | "cvt", [a]) | ("mad", [_, _, a]) => of(a)?,
            ("add" | "and" | "or", [a, b]) => of(a)?.plus(of(b)?),
            ("sub", [a, b]) => match of(b)? {
                Origin::Opaque => of(a)?,
                _ => Origin::Mixed,
            },
            ("selp", [a, b, _]) => match (of(a), of(b)) {
                (Some(a), Some(b)) => a.either(b),
                (a, b) => a.or(b)?,
            },
            ("cvta", [_]) if instruction.has_modifier("to") => {
                let space = instruction.modifiers().find_map(StateSpace::parse);
                space
                    .filter(|&space| space != StateSpace::Const)
                    .map_or(Origin::Opaque, Origin::Space)
            }
            ("ld", [Operand::Address { base: Some(name), offset: 0 }]) => {
                self.parameters.get(name).copied().unwrap_or(Origin::Opaque)
            }
            _ => Origin::Opaque,
        })
    }

    /// Whether the address may reach `.const` accesses that we cannot see.
    fn lets_parameter_escape(&self, instruction: &Instruction<'_>) -> bool {
        let has_const_parameter = self.parameters.values().any(|&to| to == Origin::ConstParameter);
        has_const_parameter
            && matches!(instruction.opcode(), "st" | "call")
            && (instruction.operands.iter().flat_map(registers)).any(|name| {
                matches!(self.known.get(name), Some(Origin::ConstParameter | Origin::Mixed))
            })
    }
}

/// The registers that an instruction may write.
fn results<'s>(instruction: &'s Instruction<'s>) -> impl Iterator<Item = &'s str> {
    instruction.operands.first().into_iter().flat_map(registers)
}

fn registers<'s>(operand: &Operand<'s>) -> Vec<&'s str> {
    match operand {
        Operand::Name(name) => vec![name],
        Operand::Vector(parts) | Operand::List(parts) => parts.iter().flat_map(registers).collect(),
        Operand::Pair(parts) => parts.iter().flat_map(registers).collect(),
        _ => Vec::new(),
    }
}

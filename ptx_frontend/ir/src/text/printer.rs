//! Writes the IR as text.

use std::fmt::{self, Display, Formatter};

use crate::{Cfg, Edge, Function, Inst, Program, Terminator, Type, Value};

impl Display for Program {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let facts = [
            ("entry fn", self.entry.as_u32()),
            ("parameter_bytes ", self.parameter_bytes),
            ("shared_bytes ", self.shared_bytes),
            ("dynamic_shared_align ", self.dynamic_shared_align),
        ];
        for (name, number) in facts.into_iter().filter(|&(_, number)| number != 0) {
            writeln!(f, "{name}{number}")?;
        }
        self.functions.iter().try_for_each(|(id, function)| writeln!(f, "{id} = {function}"))
    }
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "{} -> ({}) {{", self.name, list(&self.results))?;
        for (slot, data) in &self.slots {
            writeln!(f, "  {slot}: {} bytes, aligned to {}", data.bytes, data.align)?;
        }
        for (variable, ty) in &self.variables {
            writeln!(f, "  {variable}: {ty}")?;
        }
        for block in Cfg::new(self).order {
            let data = &self.blocks[block];
            writeln!(f, "{block}({}):", self.typed(&data.params))?;
            for inst in &data.insts {
                writeln!(f, "  {}", self.show(inst))?;
            }
            writeln!(f, "  {}", data.terminator)?;
        }
        write!(f, "}}")
    }
}

impl Function {
    /// One instruction, as the function's text shows it.
    pub fn show(&self, inst: &Inst) -> String {
        let results = self.typed(&inst.results);
        let equals = if results.is_empty() { "" } else { " = " };
        let text = format!("{results}{equals}{} {}", inst.op, list(&inst.args));
        match inst.line {
            0 => text.trim_end().to_owned(),
            line => format!("{text:<56} ; line {line}"),
        }
    }

    fn typed(&self, values: &[Value]) -> String {
        list(values.iter().map(|&value| format!("{value}: {}", self.types[value])))
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "b{}", self.bits())
    }
}

impl Display for Terminator {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Terminator::Jump(edge) => write!(f, "jump {edge}"),
            Terminator::Branch(condition, [a, b]) => write!(f, "branch {condition}, {a}, {b}"),
            Terminator::Return(values) => write!(f, "return ({})", list(values)),
            Terminator::Exit => write!(f, "exit"),
            Terminator::Trap(trap) => write!(f, "trap {trap:?}"),
        }
    }
}

impl Display for Edge {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{}({})", self.target, list(&self.args))
    }
}

fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

//! A kernel as a tree of statements, and the PTX for it.

use std::collections::HashSet;
use std::ops::Range;
use std::slice;

use anyhow::Result;
use anywarp_forms::{Device, Launch};

use super::Kind;
use crate::case::{Case, KERNEL};

#[derive(Clone)]
pub struct Kernel {
    pub launch: Launch,
    pub body: Vec<Statement>,
    pub(super) memory: Vec<u32>,
    pub(super) open: Vec<Range<usize>>,
    /// What stands before the functions.
    pub(super) declarations: String,
    /// What the kernel does first, if it or a function uses shared memory.
    pub(super) shared_setup: String,
    pub(super) definitions: Vec<Definition>,
    pub(super) temporaries: u32,
}

/// Code that is valid, and has one result, whichever other statements are left.
pub type Statement = Vec<Part>;

#[derive(Clone)]
pub enum Part {
    Line(String),
    Body(Vec<Statement>),
    /// Takes [`FUNCTION_PARAMETERS`], and gives `%v0`.
    Function(String, Vec<Statement>),
    /// The same, but a wait relies on its code, so none of that may be dropped.
    Helper(String, Statement),
}

pub const FUNCTION_PARAMETERS: &str =
    "(.param .b64 memory, .param .b64 pointer, .param .b32 a0, .param .b32 a1, .param .b32 data)";

/// A name, and the code that declares it at the start of each function that uses it. That code may
/// use earlier names.
#[derive(Clone)]
pub struct Definition {
    pub name: String,
    pub code: String,
}

impl Part {
    pub fn statements(&self) -> Option<&[Statement]> {
        match self {
            Part::Line(_) | Part::Helper(..) => None,
            Part::Body(statements) | Part::Function(_, statements) => Some(statements),
        }
    }

    pub fn statements_mut(&mut self) -> Option<&mut Vec<Statement>> {
        match self {
            Part::Line(_) | Part::Helper(..) => None,
            Part::Body(statements) | Part::Function(_, statements) => Some(statements),
        }
    }
}

impl Kernel {
    /// With the results that `oracle` gives.
    pub fn case(&self, oracle: &dyn Device) -> Result<Case> {
        let mut case = Case::new(self.ptx(), self.launch.clone(), self.memory.clone());
        case.after = case.run(oracle)?;
        case.open = self.open.clone();
        Ok(case)
    }

    fn ptx(&self) -> String {
        let (mut functions, mut code) = (Vec::new(), String::new());
        self.write(&self.body, 1, &mut code, &mut functions);
        let prototypes: String = functions.iter().map(|(head, _)| format!("{head};\n")).collect();
        let bodies: String =
            functions.iter().map(|(head, body)| format!("{head}\n{body}")).collect();
        if names(&code).chain(names(&bodies)).any(|name| name == "tile") {
            code.insert_str(0, &self.shared_setup);
        }
        format!(
            ".version 8.0\n.target sm_80\n.address_size 64\n{}{prototypes}{bodies}\
             .visible .entry {KERNEL}(.param .b64 memory, .param .b32 a0, .param .b32 a1, \
             .param .b32 data)\n{}",
            self.declarations,
            self.complete(code + "END:\n  ret;\n")
        )
    }

    fn write(
        &self,
        statements: &[Statement],
        depth: usize,
        code: &mut String,
        functions: &mut Vec<(String, String)>,
    ) {
        for part in statements.iter().flatten() {
            match part {
                Part::Line(line) => *code += &format!("{}{line}\n", "  ".repeat(depth)),
                Part::Body(body) => self.write(body, depth + 1, code, functions),
                Part::Function(name, body) => self.define(name, body, functions),
                Part::Helper(name, body) => self.define(name, slice::from_ref(body), functions),
            }
        }
    }

    fn define(&self, name: &str, body: &[Statement], functions: &mut Vec<(String, String)>) {
        let mut code = String::new();
        self.write(body, 1, &mut code, functions);
        code += &format!("{name}_END:\n  st.param.b32 [result], %v0;\n  ret;\n");
        let head = format!(".func (.param .b32 result) {name}{FUNCTION_PARAMETERS}");
        functions.push((head, self.complete(code)));
    }

    /// Adds the declarations that a function's code needs.
    fn complete(&self, code: String) -> String {
        let mut used: HashSet<&str> = names(&code).collect();
        let mut opening = String::new();
        for definition in self.definitions.iter().rev() {
            if used.contains(&*definition.name) {
                used.extend(names(&definition.code));
                opening.insert_str(0, &format!("  {}\n", definition.code));
            }
        }
        let declare =
            |kind: Kind| format!(" .reg .{} {}<{}>;", kind.ty(), kind.prefix(), self.temporaries);
        format!("{{\n {}\n{opening}{code}}}\n", Kind::ALL.map(declare).concat())
    }
}

fn names(code: &str) -> impl Iterator<Item = &str> {
    code.split(|c: char| !c.is_alphanumeric() && !"%_".contains(c))
}

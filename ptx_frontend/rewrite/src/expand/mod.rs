//! The steps that the definitions of instructions cannot supply, because they keep to something of
//! the GPU's own: its barrier objects, its copy engine, its fences, or a faster instruction.
//!
//! An expansion is a template of PTX. A name that starts with `#` is its own: `#p_` a predicate,
//! `#h_`, `#r_` and `#d_` a register of 16, 32 and 64 bits, `#L_` a label. It reads every operand
//! before it writes a result, since the two may be one register. It may use any instruction, as the
//! rules are applied to it in turn.

pub(super) mod arithmetic;
pub(super) mod cluster;
pub(super) mod copy;
pub(super) mod mbarrier;
pub(super) mod memory;
pub(super) mod warp;

use std::collections::BTreeSet;

use ptx_frontend::syntax::{Guard, Instruction, Operand, Statement};

use super::names::{Kind, Names};

/// An instruction to rewrite, in its place.
#[derive(Clone, Copy)]
pub(super) struct Site<'s> {
    pub instruction: &'s Instruction<'s>,
    pub names: &'s Names<'s>,
    /// The whole function.
    pub body: &'s [Statement<'s>],
    /// The rest of the instruction's own scope.
    pub before: &'s [Statement<'s>],
    pub after: &'s [Statement<'s>],
}

impl<'s> Site<'s> {
    fn opcode(&self) -> &'s str {
        self.instruction.opcode()
    }

    fn operands(&self) -> &'s [Operand<'s>] {
        &self.instruction.operands
    }

    pub fn has(&self, modifier: &str) -> bool {
        self.instruction.has_modifier(modifier)
    }

    /// The first modifier that is one of `choices`.
    pub fn one_of(&self, choices: &[&str]) -> Option<&'s str> {
        self.instruction.modifiers().find(|modifier| choices.contains(modifier))
    }

    /// The modifiers that are among `choices`, with their dots.
    fn only(&self, choices: &[&str]) -> String {
        let kept = self.instruction.modifiers().filter(|modifier| choices.contains(modifier));
        kept.flat_map(|modifier| [".", modifier]).collect()
    }

    /// The mnemonic with each modifier among `old` replaced by `new`, or dropped.
    pub fn mnemonic(&self, old: &[&str], new: Option<&str>) -> String {
        let modifiers = self.instruction.modifiers();
        let kept = modifiers.filter_map(|word| if old.contains(&word) { new } else { Some(word) });
        [self.opcode()].into_iter().chain(kept).collect::<Vec<_>>().join(".")
    }

    /// The whole instruction under [`Self::mnemonic`].
    pub fn renamed(&self, old: &[&str], new: Option<&str>) -> String {
        Instruction { mnemonic: self.mnemonic(old, new).into(), ..self.instruction.clone() }
            .to_string()
    }

    /// Puts the value of an address operand into `register`, whose width is that of its space.
    fn address_into(&self, register: &str, address: &Operand<'_>) -> Option<String> {
        let &Operand::Address { base, offset } = address else { return None };
        let ty = if register.starts_with("#d_") { "u64" } else { "u32" };
        let start = match base {
            None => format!("mov.{ty} {register}, 0;"),
            // The register may be wider than a shared address.
            Some(base) if ty == "u32" && self.names.kind(base) == Kind::Register => {
                format!("cvt.u32.u32 {register}, {base};")
            }
            Some(base) => format!("mov.{ty} {register}, {base};"),
        };
        Some(format!("{start} add.{ty} {register}, {register}, {offset};"))
    }

    /// Makes a template a scope that declares its names and obeys the instruction's guard.
    /// `prefix` keeps those names apart from the ones of the expansions around it.
    pub fn enclose(&self, template: &str, prefix: &str) -> String {
        let is_end = |c: char| !c.is_ascii_alphanumeric() && c != '_';
        let names = template.split('#').skip(1).filter_map(|rest| rest.split(is_end).next());
        let mut text = String::from("{");
        for name in names.collect::<BTreeSet<_>>() {
            let ty = match &name[..1] {
                "p" => "pred",
                "h" => "b16",
                "r" => "b32",
                "d" => "b64",
                _ => continue,
            };
            text += &format!(" .reg .{ty} #{name};");
        }
        text += &match self.instruction.guard {
            Some(guard) => {
                let unless = Guard { negated: !guard.negated, ..guard };
                format!(" {unless} bra #L_skipped; {template} #L_skipped: }}")
            }
            None => format!(" {template} }}"),
        };
        text.replace('#', prefix)
    }
}

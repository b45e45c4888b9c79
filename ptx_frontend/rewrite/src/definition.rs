//! An instruction as our own definition of it: lowered to the core IR as for any other device, and
//! written as old PTX.
//!
//! The instruction becomes the body of a function, with its destinations as results and its other
//! registers as parameters. That function is its form, and each form is translated once.

use std::fmt::Display;

use anywarp_ir::expand;
use anywarp_passes::{simplify, ssa};
use anywarp_ptx_writer::{FRAGMENT_FEATURES, Surroundings, fragment};
use ptx_frontend::lower_alone;
use ptx_frontend::syntax::{Commas, Operand};

use super::expand::Site;
use super::names::Kind;

/// With a number after it, this stands for an operand.
const PLACEHOLDER: &str = "%anywarp_operand";

/// An instruction, apart from the registers that it happens to use.
pub(super) struct Form {
    /// The function.
    pub text: String,
    result_count: usize,
    /// What each placeholder stands for, results first.
    operands: Vec<String>,
    /// A template that computes the addresses among them.
    prelude: String,
}

impl Form {
    pub fn of(site: &Site<'_>) -> Option<Form> {
        let spaces = Spaces::of(site)?;
        let mut formals = Formals {
            site,
            spaces,
            types: Vec::new(),
            operands: Vec::new(),
            prelude: String::new(),
        };
        let (mut operands, mut result_count) = (Vec::new(), 0);
        for operand in &site.instruction.operands {
            operands.push(formals.replace(operand)?);
            if operands.len() == 1 && !operands[0].starts_with('[') {
                result_count = formals.types.len();
            }
        }
        let declare = |(index, ty)| format!(".reg .{ty} {PLACEHOLDER}{index}");
        let declarations: Vec<_> = formals.types.iter().enumerate().map(declare).collect();
        let (results, parameters) = declarations.split_at(result_count);
        let text = format!(
            ".func ({}) form({}) {{ {} {}; }}",
            Commas(results),
            Commas(parameters),
            spaces.mnemonic(site),
            Commas(&operands)
        );
        Some(Form { text, result_count, operands: formals.operands, prelude: formals.prelude })
    }

    /// A scope that still holds the placeholders, and whose own names start with `prefix`.
    pub fn translate(&self, prefix: &str, sm: u32) -> Option<String> {
        let mut function = lower_alone(&self.text).ok()?;
        expand::run(&mut function, FRAGMENT_FEATURES);
        ssa::build(&mut function);
        simplify::run(&mut function);
        let names: Vec<_> = (0..self.operands.len()).map(|n| format!("{PLACEHOLDER}{n}")).collect();
        let names: Vec<_> = names.iter().map(String::as_str).collect();
        let (outputs, inputs) = names.split_at(self.result_count);
        fragment(&function, &Surroundings { prefix, sm, inputs, outputs }).ok()
    }

    /// The template for this instruction, given the translation of its form.
    pub fn fill(self, translation: &str) -> Option<String> {
        let mut pieces = translation.split(PLACEHOLDER);
        let mut template = self.prelude + pieces.next()?;
        for piece in pieces {
            let (number, rest) = piece.split_at(piece.find(|c: char| !c.is_ascii_digit())?);
            template.extend([self.operands.get(number.parse::<usize>().ok()?)?, rest]);
        }
        Some(template)
    }
}

/// How addresses must change for the definition, which knows neither the GPU's windows into
/// generic memory nor other blocks of a cluster.
#[derive(Clone, Copy)]
enum Spaces {
    Named,
    Generic,
    /// Generic addresses, which can only be in this space.
    Implied(&'static str),
    /// Addresses in any block's shared memory, which become generic.
    Cluster,
}

impl Spaces {
    fn of(site: &Site<'_>) -> Option<Spaces> {
        let space = site.instruction.modifiers().find(|modifier| {
            ["global", "shared", "local", "const", "param"]
                .iter()
                .any(|it| modifier.starts_with(it))
        });
        Some(match (site.instruction.opcode(), space) {
            ("ld" | "st" | "atom" | "red", Some("shared::cluster")) => Spaces::Cluster,
            // The form's parameters are not those of the function around it.
            (_, Some(space)) if space.starts_with("param") => return None,
            (_, Some(_)) => Spaces::Named,
            ("mbarrier" | "ldmatrix" | "stmatrix", None) => Spaces::Implied("shared"),
            ("st", None) if site.has("bulk") => Spaces::Implied("shared"),
            ("atom" | "red", None) if site.one_of(&["v2", "v4", "v8"]).is_some() => {
                Spaces::Implied("global")
            }
            (_, None) => Spaces::Generic,
        })
    }

    /// The scope of a cluster widens to the device, since the definition takes it for a block.
    fn mnemonic(self, site: &Site<'_>) -> String {
        let mnemonic = site.mnemonic(&["cluster"], Some("gpu"));
        match self {
            Spaces::Implied(space) if !site.has("pending_count") => format!("{mnemonic}.{space}"),
            Spaces::Cluster => mnemonic.replace(".shared::cluster", ""),
            _ => mnemonic,
        }
    }
}

/// The results and parameters of a form, as they are found.
struct Formals<'s> {
    site: &'s Site<'s>,
    spaces: Spaces,
    types: Vec<&'s str>,
    operands: Vec<String>,
    prelude: String,
}

impl<'s> Formals<'s> {
    fn add(&mut self, ty: &'s str, operand: impl ToString) -> String {
        self.types.push(ty);
        self.operands.push(operand.to_string());
        format!("{PLACEHOLDER}{}", self.types.len() - 1)
    }

    /// The operand as the form has it.
    fn replace(&mut self, operand: &Operand<'s>) -> Option<String> {
        Some(match *operand {
            Operand::Sink | Operand::Constant(_) | Operand::Address { base: None, .. } => {
                operand.to_string()
            }
            Operand::Name(name) | Operand::Component(name, _) => self.named(name, operand)?,
            Operand::Offset(name, offset) => {
                format!("{}+{offset}", self.named(name, &Operand::Name(name))?)
            }
            Operand::Not(name) => format!("!{}", self.add("pred", name)),
            Operand::Address { base: Some(base), offset } => self.address(base, base, offset),
            Operand::Element(array, _) => self.address(array, operand, 0),
            Operand::Qualified(ref address, "unified") => self.replace(address)?,
            Operand::Vector(ref elements) => {
                let elements: Option<Vec<_>> = elements.iter().map(|it| self.replace(it)).collect();
                format!("{{{}}}", Commas(&elements?))
            }
            Operand::Pair(ref pair) => {
                format!("{}|{}", self.replace(&pair[0])?, self.replace(&pair[1])?)
            }
            Operand::Negated(_)
            | Operand::Qualified(..)
            | Operand::Coordinates(_)
            | Operand::List(_) => return None,
        })
    }

    fn named(&mut self, name: &str, operand: &Operand<'_>) -> Option<String> {
        let site = self.site;
        Some(match site.names.register(name) {
            Some(("b128", _)) => return None,
            Some((ty, lanes @ 2..)) if matches!(operand, Operand::Name(_)) => {
                let parts = ["x", "y", "z", "w"].iter().take(lanes as usize);
                let parts = parts.map(|part| self.add(ty, Operand::Component(name, part)));
                format!("{{{}}}", Commas(&parts.collect::<Vec<_>>()))
            }
            Some((ty, _)) => self.add(ty, operand),
            // A special register, whose meaning is the very thing to define.
            None if site.instruction.opcode() == "mov" => operand.to_string(),
            None => self.add(if site.has("u64") { "u64" } else { "u32" }, operand),
        })
    }

    /// The offset stays out of the form, or unrolled code would have a form for each access.
    fn address(&mut self, name: &str, base: impl Display, offset: i64) -> String {
        let is_narrow = self.site.names.register(name).is_some_and(|(ty, _)| !ty.ends_with("64"));
        let (read, ty, class) = match (is_narrow, self.spaces) {
            (true, Spaces::Named) => ("mov.u32", "u32", 'r'),
            (true, _) => ("cvt.u64.u32", "u64", 'd'),
            (false, _) => ("mov.u64", "u64", 'd'),
        };
        let at = format!("#{class}_address{}", self.types.len());
        self.prelude += &format!("{read} {at}, {base}; add.{ty} {at}, {at}, {offset};");
        let conversion = match (self.spaces, self.site.names.kind(name)) {
            (Spaces::Cluster, _) => Some(".shared::cluster".into()),
            (Spaces::Generic, Kind::Variable(space)) => Some(space.to_string()),
            (Spaces::Implied(space), Kind::Register) => Some(format!(".to.{space}")),
            _ => None,
        };
        self.prelude.extend(conversion.map(|space| format!("cvta{space}.u64 {at}, {at};")));
        format!("[{}]", self.add(ty, at))
    }
}

//! Rewrites PTX so that an older NVIDIA driver or GPU accepts it, keeping its meaning.
//!
//! Each rewrite is decided on the syntax tree and replaces one node. All other text passes through
//! byte for byte, and every statement keeps its line, so the driver's messages still fit the source.
//! [`rules`] lists what each form needs and what stands in for it, which is mostly its
//! [`definition`]. A form with no equivalent takes the kernels that reach it out of the module.

#![forbid(unsafe_code)]

mod definition;
mod dialect;
mod directives;
mod edit;
mod expand;
mod names;
mod pattern;
mod reach;
mod rules;
mod spaces;
mod statements;
mod unit;
mod vocabulary;

#[cfg(test)]
mod tests;

use std::fmt;

pub use dialect::Dialect;
use serde::{Deserialize, Serialize};
use unit::Unit;

use ptx_frontend::syntax::SyntaxError;

/// The rewrites planned for the units of one module.
pub struct Plan<'a> {
    units: Vec<Unit<'a>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rewritten {
    /// The new text of each unit, or `None` where it needs no change.
    pub units: Vec<Option<String>>,
    /// The first unit's `.target` before the rewrite: 120 for `sm_120`.
    pub original_target: u32,
    pub changes: Vec<Change>,
    pub refusals: Vec<Refusal>,
}

/// One kind of change to one unit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub unit: usize,
    pub what: String,
    pub count: u32,
    pub first_line: u32,
}

/// A kernel that is left out, or a function visible to other modules that now traps.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Refusal {
    pub name: String,
    pub is_kernel: bool,
    pub line: u32,
    pub reason: String,
}

impl<'a> Plan<'a> {
    /// Plans for units that will be linked together.
    pub fn new(units: &[&'a str], dialect: Dialect) -> Result<Self, SyntaxError> {
        let units = units.iter().map(|source| Unit::plan(source, dialect));
        Ok(Self { units: units.collect::<Result<_, _>>()? })
    }

    /// Treats the function at `line` of a unit as having no equivalent, say because the driver
    /// rejects that line. Returns whether this changes the plan.
    pub fn reject(&mut self, unit: usize, line: u32, reason: &str) -> bool {
        self.units[unit].reject(line, reason)
    }

    pub fn apply(&self) -> Rewritten {
        let (dispositions, refusals) = reach::decide(&self.units);
        let (units, changes): (Vec<_>, Vec<_>) = self
            .units
            .iter()
            .enumerate()
            .map(|(at, unit)| unit.apply(at, &dispositions[at]))
            .unzip();
        let original_target = self.units.first().map_or(0, |unit| unit.original_target);
        Rewritten { units, original_target, changes: changes.concat(), refusals }
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}: {}", self.first_line, self.what)?;
        if self.count > 1 { write!(f, " ({} times)", self.count) } else { Ok(()) }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = if self.is_kernel { "kernel" } else { "function" };
        write!(f, "{kind} {} cannot run: line {}: {}", self.name, self.line, self.reason)
    }
}

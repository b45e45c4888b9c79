//! Finds the kernels that reach something with no equivalent.

use ptx_frontend::syntax::{self, Declaration, Function, Operand};
use rustc_hash::{FxHashMap, FxHashSet};

use super::unit::Unit;
use super::{Refusal, directives};

/// The names that code or data mentions, of which only functions' matter.
#[derive(Default)]
pub(super) struct References<'a> {
    called: Vec<&'a str>,
    addressed: Vec<&'a str>,
    calls_indirectly: bool,
}

impl<'a> References<'a> {
    pub fn of(function: &Function<'a>) -> Self {
        let mut references = Self::default();
        for instruction in syntax::instructions(function.body.as_deref().unwrap_or_default()) {
            let mut names = instruction.operands.iter().filter_map(|operand| match operand {
                Operand::Name(name) => Some(*name),
                _ => None,
            });
            match instruction.opcode() {
                "call" => {
                    references.called.extend(names.next());
                    // Only an indirect call names a prototype or a table after its callee.
                    references.calls_indirectly |= names.next().is_some();
                }
                "mov" => references.addressed.extend(names.nth(1)),
                _ => {}
            }
        }
        references
    }

    pub fn add_initializers(&mut self, declaration: &Declaration<'a>) {
        self.addressed
            .extend(directives::addresses(declaration).iter().map(|address| address.name));
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Disposition {
    Stays,
    /// Its name must still exist.
    Traps,
    Goes,
}

/// A function's name, with its unit where other units cannot see it.
type Symbol<'a> = (Option<usize>, &'a str);

/// Stands for whatever an indirect call reaches.
const ANY_ADDRESSED: Symbol<'static> = (None, "");

/// The disposition of each function of each unit, and what to tell the user.
pub(super) fn decide(units: &[Unit<'_>]) -> (Vec<Vec<Disposition>>, Vec<Refusal>) {
    let functions = || {
        let units = units.iter().enumerate();
        units.flat_map(|(index, unit)| unit.functions.iter().map(move |function| (index, function)))
    };
    let internal: FxHashSet<_> = functions()
        .filter(|(_, function)| function.is_internal && function.is_defined)
        .map(|(unit, function)| (unit, function.name))
        .collect();
    let symbol = |unit, name| (internal.contains(&(unit, name)).then_some(unit), name);

    let mut callers = FxHashMap::<Symbol<'_>, Vec<_>>::default();
    let mut addressed = FxHashSet::default();
    let mut pending = Vec::new();
    for (index, unit) in units.iter().enumerate() {
        addressed.extend(unit.references.addressed.iter().map(|name| symbol(index, name)));
        for (alias, aliasee) in &unit.aliases {
            callers.entry(symbol(index, aliasee)).or_default().push(symbol(index, alias));
        }
    }
    for (unit, function) in functions() {
        let (own, references) = (symbol(unit, function.name), &function.references);
        addressed.extend(references.addressed.iter().map(|name| symbol(unit, name)));
        let called = references.called.iter().map(|name| symbol(unit, name));
        for callee in called.chain(references.calls_indirectly.then_some(ANY_ADDRESSED)) {
            callers.entry(callee).or_default().push(own);
        }
        pending.extend(function.problem.as_ref().map(|problem| (own, problem)));
    }

    let mut problems: FxHashMap<_, _> = pending.iter().copied().collect();
    while let Some((callee, problem)) = pending.pop() {
        let direct = callers.get(&callee).into_iter().flatten().copied();
        for caller in direct.chain(addressed.contains(&callee).then_some(ANY_ADDRESSED)) {
            problems.entry(caller).or_insert_with(|| {
                pending.push((caller, problem));
                problem
            });
        }
    }

    let mut dispositions = vec![Vec::new(); units.len()];
    let mut refusals = Vec::new();
    for (unit, function) in functions() {
        let own = symbol(unit, function.name);
        let problem = problems.get(&own);
        dispositions[unit].push(match problem {
            None => Disposition::Stays,
            Some(_) if function.is_kernel && !addressed.contains(&own) => Disposition::Goes,
            Some(_) => Disposition::Traps,
        });
        if let Some((line, reason)) = problem
            && function.is_defined
            && (function.is_kernel || !function.is_internal)
        {
            let (name, is_kernel) = (function.name.to_owned(), function.is_kernel);
            refusals.push(Refusal { name, is_kernel, line: *line, reason: reason.clone() });
        }
    }
    (dispositions, refusals)
}

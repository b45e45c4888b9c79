//! Patterns over instructions, such as `ld|st volatile local`.
//!
//! The first word lists opcodes. Each further word must hold too: `a|b` for one of these modifiers,
//! `!a|b` for none of them, `/3` for the number of operands, `%a|%b` for a special register that is
//! read, `@` for a last operand that is a predicate. The order of an instruction's modifiers does not matter.

use ptx_frontend::syntax::Operand;

use super::expand::Site;
use super::names::Kind;

pub(super) struct Pattern {
    pub opcodes: Vec<&'static str>,
    conditions: Vec<Condition>,
}

enum Condition {
    Modifier { any_of: Vec<&'static str>, wanted: bool },
    Operands(usize),
    EndsInPredicate,
    Reads(Vec<&'static str>),
}

impl Pattern {
    pub fn new(text: &'static str) -> Self {
        let alternatives = |word: &'static str| word.split('|').collect();
        let condition = |word: &'static str| match word.split_at(1) {
            ("!", rest) => Condition::Modifier { any_of: alternatives(rest), wanted: false },
            ("/", count) => Condition::Operands(count.parse().expect("a count follows `/`")),
            ("@", _) => Condition::EndsInPredicate,
            ("%", _) => Condition::Reads(alternatives(word)),
            _ => Condition::Modifier { any_of: alternatives(word), wanted: true },
        };
        let mut words = text.split_whitespace();
        let opcodes = words.next().map(alternatives).unwrap_or_default();
        Self { opcodes, conditions: words.map(condition).collect() }
    }

    /// Whether an instruction with one of the opcodes meets the conditions.
    pub fn matches(&self, site: &Site<'_>, modifiers: &[&str]) -> bool {
        let instruction = site.instruction;
        self.conditions.iter().all(|condition| match condition {
            Condition::Modifier { any_of, wanted } => {
                modifiers.iter().any(|modifier| any_of.contains(modifier)) == *wanted
            }
            Condition::Operands(count) => instruction.operands.len() == *count,
            Condition::EndsInPredicate => matches!(
                instruction.operands.last(),
                Some(Operand::Name(name) | Operand::Not(name)) if site.names.kind(name) == Kind::Predicate
            ),
            Condition::Reads(registers) => matches!(
                instruction.operands.get(1),
                Some(Operand::Name(name) | Operand::Component(name, _)) if registers.contains(name)
            ),
        })
    }

    /// The modifiers of the last word, which are the ones that a rule drops or replaces.
    pub fn subject(&self) -> &[&'static str] {
        match self.conditions.last() {
            Some(Condition::Modifier { any_of, .. }) => any_of,
            _ => &[],
        }
    }
}

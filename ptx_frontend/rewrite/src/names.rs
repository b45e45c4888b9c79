//! The little that rewrites need to know about declared names.

use ptx_frontend::syntax::{Declaration, StateSpace};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Predicate,
    Register,
    Variable(StateSpace),
}

/// The names in scope.
#[derive(Default)]
pub(super) struct Names<'a> {
    /// By name and by whether that is the prefix of `%r<N>`.
    kinds: FxHashMap<(&'a str, bool), Kind>,
    /// What each declaration hid.
    hidden: Vec<((&'a str, bool), Option<Kind>)>,
}

impl<'a> Names<'a> {
    pub fn declare(&mut self, declaration: &Declaration<'a>) {
        let kind = match (declaration.space, declaration.ty) {
            (StateSpace::Reg, "pred") => Kind::Predicate,
            (StateSpace::Reg, _) => Kind::Register,
            (space, _) => Kind::Variable(space),
        };
        for variable in &declaration.variables {
            let key = (variable.name, variable.count.is_some());
            self.hidden.push((key, self.kinds.insert(key, kind)));
        }
    }

    /// Opens a scope, which lasts until its mark goes to [`Self::leave`].
    pub fn enter(&self) -> usize {
        self.hidden.len()
    }

    pub fn leave(&mut self, mark: usize) {
        for (key, kind) in self.hidden.drain(mark..).rev() {
            match kind {
                Some(kind) => self.kinds.insert(key, kind),
                None => self.kinds.remove(&key),
            };
        }
    }

    /// Undeclared names are special registers, or those of a rewrite.
    pub fn kind(&self, name: &str) -> Kind {
        let prefix = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let kind = self.kinds.get(&(name, false)).or_else(|| self.kinds.get(&(prefix, true)));
        kind.copied().unwrap_or(Kind::Register)
    }
}

//! The little that rewrites need to know about declared names.

use ptx_frontend::syntax::{Declaration, StateSpace};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Predicate,
    Register,
    Variable(StateSpace),
}

#[derive(Clone, Copy)]
struct Declared<'a> {
    space: StateSpace,
    ty: &'a str,
    lanes: u32,
}

/// The names in scope.
#[derive(Default)]
pub(super) struct Names<'a> {
    /// By name and by whether that is the prefix of `%r<N>`.
    declared: FxHashMap<(&'a str, bool), Declared<'a>>,
    /// What each declaration hid.
    hidden: Vec<((&'a str, bool), Option<Declared<'a>>)>,
    outer: Option<&'a Names<'a>>,
}

impl<'a> Names<'a> {
    /// The scope of a text that replaces an instruction.
    pub fn within(outer: &'a Names<'a>) -> Self {
        Self { outer: Some(outer), ..Self::default() }
    }

    pub fn declare(&mut self, declaration: &Declaration<'a>) {
        let Declaration { space, ty, lanes, .. } = *declaration;
        for variable in &declaration.variables {
            let key = (variable.name, variable.count.is_some());
            self.hidden.push((key, self.declared.insert(key, Declared { space, ty, lanes })));
        }
    }

    /// Opens a scope, which lasts until its mark goes to [`Self::leave`].
    pub fn enter(&self) -> usize {
        self.hidden.len()
    }

    pub fn leave(&mut self, mark: usize) {
        for (key, declared) in self.hidden.drain(mark..).rev() {
            match declared {
                Some(declared) => self.declared.insert(key, declared),
                None => self.declared.remove(&key),
            };
        }
    }

    fn find(&self, name: &str) -> Option<Declared<'a>> {
        let prefix = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let own = self.declared.get(&(name, false)).or_else(|| self.declared.get(&(prefix, true)));
        own.copied().or_else(|| self.outer?.find(name))
    }

    /// Undeclared names are special registers.
    pub fn kind(&self, name: &str) -> Kind {
        match self.find(name) {
            Some(Declared { space: StateSpace::Reg, ty: "pred", .. }) => Kind::Predicate,
            Some(Declared { space: StateSpace::Reg, .. }) | None => Kind::Register,
            Some(Declared { space, .. }) => Kind::Variable(space),
        }
    }

    /// The type of a declared register, and its number of elements.
    pub fn register(&self, name: &str) -> Option<(&'a str, u32)> {
        let Declared { space, ty, lanes } = self.find(name)?;
        (space == StateSpace::Reg).then_some((ty, lanes))
    }
}

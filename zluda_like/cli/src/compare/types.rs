//! Tells which allocations a launch fills with floats alone, from its code and its arguments.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::Path;

use anyhow::Result;
use anywarp_record::{Allocation, MemoryKind};
use ptx_frontend::syntax;

use super::agreement::Elements;
use super::memory::Launch;
use super::stores::{self, Effects, Origin, Origins, Value};
use crate::show;

/// A smaller argument is a count or null, for no mapping lies so low.
const LOWEST_ADDRESS: u64 = 1 << 16;
const HEAP: &str = "memory that kernels allocate with malloc";

#[derive(Default)]
pub struct Types {
    /// Kernels of one name count as one.
    kernels: HashMap<String, Effects>,
    /// What the last launch that could write an allocation left in it.
    known: HashMap<String, Option<Elements>>,
    has_heap: bool,
    /// Memory that a launch may have written, and that it has no copy of.
    pub unseen: BTreeSet<String>,
}

impl Types {
    pub fn of_kernels(names: &BTreeSet<&str>, ptx_folder: &Path) -> Result<Types> {
        let mut types = Types::default();
        for entry in fs::read_dir(ptx_folder)? {
            let text = fs::read_to_string(entry?.path())?;
            let Ok(module) = syntax::parse(&text) else { continue };
            for function in stores::functions(&module) {
                types.has_heap |= function.name == "malloc";
                if function.is_kernel && names.contains(function.name) {
                    types.kernels.entry(function.name.into()).or_default().add(&module, function);
                }
            }
        }
        Ok(types)
    }

    /// The allocations, by name, to which the launch writes only floats of one kind.
    pub fn follow(&mut self, launch: &Launch, all: &[Allocation]) -> HashMap<String, Elements> {
        let effects = self.kernels.get(&launch.kernel);
        if effects.map_or(self.has_heap, |effects| effects.uses_heap) {
            self.unseen.insert(HEAP.into());
        }
        let Some((effects, arguments)) = effects.zip(launch.arguments.as_deref()) else {
            self.known.clear();
            return HashMap::new();
        };
        let mut written = HashMap::new();
        for store in &effects.stores {
            let elements = match &store.of {
                Value::F32 => Some(Elements::F32),
                Value::F64 => Some(Elements::F64),
                Value::Copy(from) => {
                    let sources = reached(from, arguments, all).into_iter();
                    let kinds = sources.map(|it| self.known.get(&it.name).copied().flatten());
                    kinds.reduce(if_same).flatten()
                }
                Value::Zero | Value::Other => None,
            };
            let targets = reached(&store.to, arguments, all);
            let is_address =
                |origin| pointer(origin, arguments).is_some_and(|it| it >= LOWEST_ADDRESS);
            if targets.is_empty() && store.to.iter().any(is_address) {
                let kernel = show::demangled(&launch.kernel);
                self.unseen.insert(format!("memory of unknown origin that kernel {kernel} writes"));
            }
            for target in targets.into_iter().filter(|_| store.of != Value::Zero) {
                let kind = written.entry(target.name.clone()).or_insert(elements);
                *kind = if_same(*kind, elements);
            }
        }
        self.known.extend(written.clone());
        written.into_iter().filter_map(|(name, elements)| Some((name, elements?))).collect()
    }
}

fn if_same(a: Option<Elements>, b: Option<Elements>) -> Option<Elements> {
    a.filter(|_| a == b)
}

fn pointer(origin: &Origin, arguments: &[Vec<u8>]) -> Option<u64> {
    let &Origin::Parameter { index, offset } = origin else { return None };
    Some(u64::from_le_bytes(*arguments.get(index)?.get(offset..)?.first_chunk()?))
}

/// Beside a pointer that is known, what is unknown is an index.
fn reached<'a>(
    origins: &Origins,
    arguments: &[Vec<u8>],
    all: &'a [Allocation],
) -> Vec<&'a Allocation> {
    let leads_to = |origin: &Origin, it: &Allocation| match (origin, &it.kind) {
        (_, MemoryKind::Array { .. }) => false,
        (Origin::Variable(name), MemoryKind::Variable(own)) => name == own,
        _ => pointer(origin, arguments)
            .is_some_and(|at| (it.address..it.address + it.bytes).contains(&at)),
    };
    let known =
        Vec::from_iter(all.iter().filter(|it| origins.iter().any(|from| leads_to(from, it))));
    if known.is_empty() && origins.contains(&Origin::Unknown) {
        all.iter().collect()
    } else {
        known
    }
}

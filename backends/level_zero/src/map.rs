//! What the driver has at each address of a context. All other memory is the host's ordinary kind.

use std::collections::{BTreeMap, BTreeSet};

use anywarp_device::{Address, MemoryKind};
use parking_lot::RwLock;

/// The end and the kind of each allocation or mapping, by its start.
#[derive(Default)]
pub struct Map(RwLock<BTreeMap<Address, (Address, MemoryKind)>>);

impl Map {
    pub fn enter(&self, start: Address, bytes: u64, kind: MemoryKind) {
        self.0.write().insert(start, (start + bytes, kind));
    }

    pub fn forget(&self, start: Address) -> Option<MemoryKind> {
        self.0.write().remove(&start).map(|(_, kind)| kind)
    }

    pub fn kind_at(&self, address: Address) -> Option<MemoryKind> {
        let (end, kind) = *self.0.read().range(..=address).next_back()?.1;
        (address < end).then_some(kind)
    }

    /// Cuts ranges of one size wherever any of them enters or leaves an entry, as a command of Level
    /// Zero's keeps within one. Gives the offset and size of each piece.
    pub fn pieces(
        &self,
        starts: &[Address],
        bytes: u64,
    ) -> impl Iterator<Item = (u64, u64)> + use<> {
        let (map, mut cuts) = (self.0.read(), BTreeSet::new());
        for &start in starts {
            let met = map.range(..start + bytes).rev().take_while(|(_, (end, _))| *end > start);
            let seams = met.flat_map(|(&first, &(end, _))| [first, end]);
            cuts.extend(seams.filter(|&it| start < it && it < start + bytes).map(|it| it - start));
        }
        let ends = cuts.into_iter().chain([bytes]);
        ends.scan(0, |next, end| Some((*next, end - std::mem::replace(next, end))))
    }
}

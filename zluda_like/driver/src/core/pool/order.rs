//! Which frees a stream's later work comes after: its own, and those that it has waited for.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::vacancies::Point;
use crate::core::stream::Marker;

/// With more streams than this, those whose frees have run are forgotten.
const REMEMBERED_STREAMS: usize = 32;

/// The last such free of each stream, by the stream's id. An event keeps a copy with its record.
#[derive(Clone, Default)]
pub struct Frees(Option<Arc<BTreeMap<u64, Free>>>);

#[derive(Clone)]
pub struct Free {
    pub point: Point,
    pub marker: Marker,
}

impl Free {
    pub fn has_run(&self) -> bool {
        // A failed stream runs nothing more.
        self.marker.is_complete().unwrap_or(true)
    }
}

impl Frees {
    pub fn add(&mut self, free: &Free) {
        let all = Arc::make_mut(self.0.get_or_insert_default());
        if all.get(&free.point.lane).is_none_or(|known| known.point < free.point) {
            all.insert(free.point.lane, free.clone());
        }
    }

    pub fn merge(&mut self, other: &Frees) {
        other.all().for_each(|free| self.add(free));
        if let Some(all) = self.0.as_mut().filter(|all| all.len() > REMEMBERED_STREAMS) {
            Arc::make_mut(all).retain(|_, free| !free.has_run());
        }
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &Free> {
        self.0.iter().flat_map(|all| all.values())
    }
}

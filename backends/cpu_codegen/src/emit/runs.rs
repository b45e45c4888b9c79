//! Covers an address pattern with plain vector accesses, each for a run of neighbouring lanes.

use crate::shape::{Affine, LANES, SHORT_GROUPS};

/// A vector may hold this many elements for each of its lanes.
const MAX_SPARSENESS: usize = 8;
/// More lanes than this for one element make a load's mask too dear.
const MAX_SHARING: usize = 4;
/// For each of the short groups, the least that is worth a run.
const MIN_SHORT_RUN_BYTES: [usize; 2] = [16, 32];

#[derive(Clone)]
pub struct Run {
    pub first_lane: usize,
    /// The vector's distance in bytes from the lanes' base.
    pub start: i64,
    /// The vector's elements: a power of two.
    pub length: usize,
    /// How much of it reaches from the first lane's elements to the last's.
    pub bytes: usize,
    /// Where each lane's first element is in the vector.
    pub positions: Vec<usize>,
}

/// What each lane accesses.
#[derive(Clone, Copy)]
pub struct Footprint {
    pub element_bytes: usize,
    pub elements: usize,
    /// Whether lanes may want the same element, as they may in a load.
    pub may_share: bool,
}

impl Footprint {
    pub fn element_bits(self) -> u32 {
        8 * self.element_bytes as u32
    }
}

/// The cheapest cover by runs of one length, if there is one that beats a gather.
pub fn cover(address: &Affine, footprint: Footprint) -> Option<Vec<Run>> {
    let by = |lanes: usize| -> Option<Vec<Run>> {
        (0..LANES).step_by(lanes).map(|first| Run::new(address, first, lanes, footprint)).collect()
    };
    let cost = |runs: &Vec<Run>| -> usize {
        runs.iter().map(|run| (run.length * footprint.element_bytes).div_ceil(64)).sum()
    };
    let is_dense = |runs: &Vec<Run>| runs.iter().all(|run| run.is_dense(footprint.elements));
    let long = address.groups().filter_map(by).min_by_key(cost);
    if long.as_ref().is_some_and(is_dense) {
        return long;
    }
    let short = (SHORT_GROUPS.into_iter().zip(MIN_SHORT_RUN_BYTES))
        .filter(|&(lanes, _)| lanes <= address.group)
        .filter_map(|(lanes, least)| by(lanes).filter(|runs| runs[0].bytes >= least))
        .find(is_dense);
    short.into_iter().chain(long).min_by_key(cost)
}

/// Whether they are those of short groups, which are dense. Masks would cost more than they save.
pub fn need_whole_warp(runs: &[Run]) -> bool {
    SHORT_GROUPS.contains(&(LANES / runs.len()))
}

impl Run {
    fn new(address: &Affine, first_lane: usize, lanes: usize, footprint: Footprint) -> Option<Run> {
        let offsets = &address.offsets[first_lane..][..lanes];
        let start = *offsets.iter().min()?;
        let positions = (offsets.iter())
            .map(|offset| {
                let distance = usize::try_from(offset.checked_sub(start)?).ok()?;
                distance
                    .is_multiple_of(footprint.element_bytes)
                    .then_some(distance / footprint.element_bytes)
            })
            .collect::<Option<Vec<_>>>()?;
        let span = positions.iter().max()? + footprint.elements;
        if span > MAX_SPARSENESS.max(footprint.elements) * lanes {
            return None;
        }
        let (length, bytes) = (span.next_power_of_two().max(2), span * footprint.element_bytes);
        let run = Run { first_lane, start, length, bytes, positions };
        let sharing = run.owners(footprint.elements).iter().map(Vec::len).max()?;
        (sharing <= if footprint.may_share { MAX_SHARING } else { 1 }).then_some(run)
    }

    /// Whether the lanes' records fill the vector, in order.
    pub fn is_dense(&self, elements: usize) -> bool {
        self.positions.iter().copied().eq((0..self.length).step_by(elements))
            && elements.is_power_of_two()
    }

    /// For each element of the vector, the lanes that want it, each with which of its own it is.
    pub fn owners(&self, elements: usize) -> Vec<Vec<(usize, usize)>> {
        let mut owners = vec![Vec::new(); self.length];
        for (lane, position) in (self.first_lane..).zip(&self.positions) {
            (0..elements).for_each(|element| owners[position + element].push((lane, element)));
        }
        owners
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outline(offset: impl Fn(i64) -> i64, may_share: bool) -> Option<Vec<(i64, usize)>> {
        let address = Affine::new(LANES, 0, |lane| offset(lane as i64));
        let runs = cover(&address, Footprint { element_bytes: 4, elements: 1, may_share })?;
        Some(runs.iter().map(|run| (run.start, run.length)).collect())
    }

    #[test]
    fn neighbours_make_one_vector_in_either_order() {
        assert_eq!(outline(|lane| 4 * lane, false), Some(vec![(0, 32)]));
        assert_eq!(outline(|lane| -4 * lane, false), Some(vec![(-124, 32)]));
    }

    #[test]
    fn two_rows_of_a_tile_make_two_vectors() {
        assert_eq!(
            outline(|lane| lane / 16 * 4096 + lane % 16 * 4, false),
            Some(vec![(0, 16), (4096, 16)])
        );
    }

    #[test]
    fn the_rows_of_a_fragment_make_a_vector_each() {
        let rows = (0..8).map(|row| (80 * row, 4)).collect();
        assert_eq!(outline(|lane| lane / 4 * 80 + lane % 4 * 4, true), Some(rows));
    }

    #[test]
    fn only_loads_may_share_an_element() {
        assert_eq!(outline(|lane| lane / 2 * 4, true), Some(vec![(0, 16)]));
        assert_eq!(outline(|lane| lane / 2 * 4, false), None);
    }

    #[test]
    fn a_column_has_no_cover() {
        assert_eq!(outline(|lane| 132 * lane, true), None);
    }
}

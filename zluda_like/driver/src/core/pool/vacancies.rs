//! Free addresses, each with the point in the device's work from which nothing uses it.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Range, RangeInclusive};

use anywarp_device::Address;

/// How many ranges of one lane a search by size looks at.
const CANDIDATES: usize = 16;

/// A place in a lane of work that runs in order: a stream, or a chain of a graph's nodes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Point {
    pub lane: u64,
    pub position: u64,
}

impl Point {
    /// All work comes after it.
    pub const IDLE: Point = Point { lane: u64::MAX - 1, position: 0 };
    /// For addresses that have no memory behind them.
    pub const BARE: Point = Point { lane: u64::MAX, position: 0 };

    /// Whether work that comes after those points comes after this one.
    pub fn is_within(self, seen: &[Point]) -> bool {
        let covers = |it: &Point| it.lane == self.lane && it.position >= self.position;
        self == Point::IDLE || seen.iter().any(covers)
    }
}

/// Neighbours merge only if they have the same point. A later one would hide the earlier range
/// from work that may use it.
#[derive(Default)]
pub struct Vacancies {
    /// Each range's end and point, by its start.
    by_address: BTreeMap<Address, (Address, Point)>,
    /// Lanes, lengths and starts.
    by_size: BTreeSet<(u64, u64, Address)>,
    by_age: BTreeSet<(Point, Address)>,
    /// No range leads across one of these.
    pub seams: BTreeSet<Address>,
}

impl Vacancies {
    pub fn insert(&mut self, Range { mut start, mut end }: Range<Address>, since: Point) {
        if let Some((&below, &neighbour)) = self.by_address.range(..start).next_back()
            && neighbour == (start, since)
            && !self.seams.contains(&start)
        {
            start = self.strike(below).start;
        }
        if self.by_address.get(&end).is_some_and(|&(_, point)| point == since)
            && !self.seams.contains(&end)
        {
            end = self.strike(end).end;
        }
        self.enter(start..end, since);
    }

    /// Takes out what is vacant in a range.
    pub fn remove(&mut self, range: Range<Address>) {
        for (piece, since) in self.meeting(range.clone()).collect::<Vec<_>>() {
            self.strike(piece.start);
            self.enter(piece.start..range.start, since);
            self.enter(range.end..piece.end, since);
        }
    }

    pub fn is_bare(&self, Range { start, end }: Range<Address>) -> bool {
        let highest = self.meeting(start..end).next();
        highest
            .is_some_and(|(it, since)| since == Point::BARE && it.start <= start && end <= it.end)
    }

    /// Makes idle all that a lane has freed up to a point.
    pub fn settle(&mut self, point: Point) {
        let freed = (Point { position: 0, ..point }, 0)..=(point, Address::MAX);
        while let Some(&(_, start)) = self.by_age.range(freed.clone()).next() {
            let range = self.strike(start);
            self.insert(range, Point::IDLE);
        }
    }

    /// Whether work that comes after those points may use all of a range.
    pub fn is_usable(&self, range: Range<Address>, seen: &[Point]) -> bool {
        let lower = |reached, (piece, since): (Range<_>, Point)| {
            (piece.end >= reached && since.is_within(seen)).then_some(piece.start)
        };
        self.meeting(range.clone()).try_fold(range.end, lower).is_some_and(|it| it <= range.start)
    }

    /// Some ranges of these lengths that such work may use: lane by lane, the shortest first.
    pub fn fitting(
        &self,
        lengths: RangeInclusive<u64>,
        seen: &[Point],
    ) -> impl Iterator<Item = Range<Address>> {
        let (least, most) = lengths.into_inner();
        seen.iter().chain([&Point::IDLE]).flat_map(move |&Point { lane, position }| {
            let sized = self.by_size.range((lane, least, 0)..=(lane, most, Address::MAX));
            (sized.take(CANDIDATES))
                .filter(move |(.., start)| self.by_address[start].1.position <= position)
                .map(|&(_, length, start)| start..start + length)
        })
    }

    /// Each range that such work may use, from the start of those that lead up to it without a gap.
    pub fn runs(&self, seen: &[Point]) -> impl Iterator<Item = Range<Address>> {
        let usable = self.by_address.iter().filter(|(_, (_, since))| since.is_within(seen));
        usable.scan(0..0, |run, (&start, &(end, _))| {
            let goes_on = run.end == start && !self.seams.contains(&start);
            *run = if goes_on { run.start..end } else { start..end };
            Some(run.clone())
        })
    }

    /// From the highest down.
    fn meeting(&self, range: Range<Address>) -> impl Iterator<Item = (Range<Address>, Point)> {
        let below = self.by_address.range(..range.end).rev();
        below
            .map(|(&start, &(end, since))| (start..end, since))
            .take_while(move |(piece, _)| piece.end > range.start)
    }

    fn enter(&mut self, Range { start, end }: Range<Address>, since: Point) {
        if start < end {
            self.by_address.insert(start, (end, since));
            self.by_size.insert((since.lane, end - start, start));
            self.by_age.insert((since, start));
        }
    }

    fn strike(&mut self, start: Address) -> Range<Address> {
        let (end, since) = self.by_address.remove(&start).expect("a range starts there");
        self.by_size.remove(&(since.lane, end - start, start));
        self.by_age.remove(&(since, start));
        start..end
    }
}

//! Lanes: chains of nodes in which each comes after the one before. A lane runs in a stream of its
//! own, so independent branches run side by side, and may wait for each other as on a GPU.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::core::Stream;
use crate::core::error::{Result, valid};
use crate::core::stream::Marker;

/// No NVIDIA GPU runs more kernels at once.
const MAX_LANES: usize = 128;

/// For each lane, how many of its nodes have run before some point.
#[derive(Clone, Default)]
pub struct Clock(Vec<u32>);

impl Clock {
    fn of(&self, lane: usize) -> u32 {
        self.0.get(lane).copied().unwrap_or(0)
    }

    pub fn counts(&self) -> &[u32] {
        &self.0
    }

    pub fn merge(&mut self, other: &Clock) {
        self.0.resize(self.0.len().max(other.0.len()), 0);
        self.0.iter_mut().zip(&other.0).for_each(|(own, other)| *own = (*own).max(*other));
    }

    /// The first lane, old or new, that a node with this clock can continue. `ends` has all nodes.
    pub fn open_lane(&self, ends: &Clock) -> Option<usize> {
        (0..MAX_LANES).find(|&lane| self.of(lane) == ends.of(lane))
    }

    /// Counts one more node, and gives the new count.
    pub fn advance(&mut self, lane: usize) -> u32 {
        self.0.resize(self.0.len().max(lane + 1), 0);
        self.0[lane] += 1;
        self.0[lane]
    }
}

/// The order in which a plan's steps are submitted, and their lanes.
pub struct Schedule {
    turns: Vec<Turn>,
    lanes: usize,
}

struct Turn {
    step: usize,
    lane: usize,
    /// The steps of other lanes that it has to wait for.
    awaits: Vec<usize>,
    is_awaited: bool,
}

impl Schedule {
    /// `after` has, for each step, those that it comes after. Fails if they make a cycle.
    pub fn new(after: &[&[usize]]) -> Result<Schedule> {
        let mut turns: Vec<Turn> = Vec::with_capacity(after.len());
        // For each step that has a turn: the turn's number, and the clock at its end.
        let mut placed = vec![(0, Clock::default()); after.len()];
        let (mut ends, mut last_steps) = (Clock::default(), Vec::<usize>::new());
        for step in sort(after)? {
            let mut clock = Clock::default();
            after[step].iter().for_each(|&before| clock.merge(&placed[before].1));
            let lane = clock.open_lane(&ends).unwrap_or(turns.len() % MAX_LANES);

            let mut clock =
                last_steps.get(lane).map_or_else(Clock::default, |&it| placed[it].1.clone());
            let mut awaits = Vec::new();
            for &before in after[step].iter().rev() {
                let (number, end) = &placed[before];
                let turn = &mut turns[*number];
                if clock.of(turn.lane) < end.of(turn.lane) {
                    turn.is_awaited = true;
                    awaits.push(before);
                    clock.merge(end);
                }
            }
            clock.advance(lane);
            ends.advance(lane);
            last_steps.resize(ends.0.len(), step);
            last_steps[lane] = step;
            placed[step] = (turns.len(), clock);
            turns.push(Turn { step, lane, awaits, is_awaited: false });
        }
        Ok(Schedule { turns, lanes: last_steps.len() })
    }

    pub fn is_linear(&self) -> bool {
        self.lanes <= 1
    }

    /// Submits all steps, after the work so far of the site's stream and before its later work.
    pub fn run(&self, site: Site, mut submit: impl FnMut(usize, Site) -> Result) -> Result {
        if self.is_linear() {
            return self.turns.iter().try_for_each(|turn| submit(turn.step, site));
        }
        let others: Vec<_> = (1..self.lanes).map(|lane| site.lane(lane)).collect::<Result<_>>()?;
        let start = site.stream.mark(false)?;
        others.iter().try_for_each(|other| other.wait_for(start.clone()))?;

        let mut ends: FxHashMap<usize, Marker> = FxHashMap::default();
        let submitted = self.turns.iter().try_for_each(|turn| {
            let stream = turn.lane.checked_sub(1).map_or(site.stream, |other| &others[other]);
            turn.awaits.iter().try_for_each(|before| stream.wait_for(ends[before].clone()))?;
            submit(turn.step, Site { stream, depth: site.depth + 1 })?;
            if turn.is_awaited {
                ends.insert(turn.step, stream.mark(false)?);
            }
            Ok(())
        });
        // Even after a failure, since no wait knows of the other lanes.
        others.iter().try_for_each(|other| site.stream.wait_for(other.mark(false)?))?;
        submitted
    }
}

/// Of the steps that are ready, takes the one that was added first, as a stream would have.
fn sort(after: &[&[usize]]) -> Result<Vec<usize>> {
    if after.iter().enumerate().all(|(at, after)| after.iter().all(|&before| before < at)) {
        return Ok((0..after.len()).collect());
    }
    let mut waiting: Vec<_> = after.iter().map(|after| after.len()).collect();
    let mut followers = vec![Vec::new(); after.len()];
    for (at, after) in after.iter().enumerate() {
        after.iter().for_each(|&before| followers[before].push(at));
    }
    let mut ready: BinaryHeap<_> =
        (0..after.len()).filter(|&at| waiting[at] == 0).map(Reverse).collect();
    let mut order = Vec::new();
    while let Some(Reverse(at)) = ready.pop() {
        order.push(at);
        for &follower in &followers[at] {
            waiting[follower] -= 1;
            if waiting[follower] == 0 {
                ready.push(Reverse(follower));
            }
        }
    }
    valid(order.len() == after.len())?;
    Ok(order)
}

/// The hidden streams that serve the graphs launched in one stream, by depth and lane. Those
/// launches run one after another, so they can share them.
#[derive(Default)]
pub struct Lanes(Mutex<FxHashMap<(usize, usize), Arc<Stream>>>);

impl Lanes {
    pub fn wait(&self) {
        let all: Vec<_> = self.0.lock().values().cloned().collect();
        all.iter().for_each(|lane| _ = lane.wait());
    }
}

/// Where a plan runs.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub stream: &'a Stream,
    /// How many plans around it have lanes, which are busy.
    depth: usize,
}

impl Site<'_> {
    pub fn new(stream: &Stream) -> Site<'_> {
        Site { stream, depth: 0 }
    }

    fn lane(self, lane: usize) -> Result<Arc<Stream>> {
        let mut lanes = self.stream.lanes.0.lock();
        if let Some(stream) = lanes.get(&(self.depth, lane)) {
            return Ok(stream.clone());
        }
        let stream = Stream::hidden(&self.stream.context)?;
        lanes.insert((self.depth, lane), stream.clone());
        Ok(stream)
    }

    /// Lets `feed` submit work only once the stream has got this far. The stream stands still
    /// while that work runs in another.
    pub fn defer(self, feed: impl FnOnce(Site) -> Result + Send + 'static) -> Result {
        let aside = self.lane(0)?;
        self.stream.then(move || {
            let context = &aside.context;
            // The failure comes before the wait, as what was submitted may wait for what was not.
            if let Err(error) = context.check_work().and_then(|()| feed(Site::new(&aside))) {
                context.fail(error);
            }
            // A fault is the context's, and so reaches the stream too.
            let _ = aside.wait();
        })
    }
}

//! Random kernels whose results do not depend on how threads are scheduled.
//!
//! Three things are known wherever code is written: which threads are certain to run it together
//! ([`Team`]), which of them share a value ([`Level`]), and the bounds of each index. Barriers,
//! shuffles and addresses are valid because of those.

/// Adds a line to the statement that is being written.
macro_rules! emit {
    ($generator:expr, $($line:tt)*) => {{
        let line = format!($($line)*);
        $generator.emit(line)
    }};
}

/// Adds an instruction whose result is written `_`, and gives the new register that takes it.
macro_rules! compute {
    ($generator:expr, $kind:expr, $($line:tt)*) => {{
        let line = format!($($line)*);
        $generator.compute($kind, &line)
    }};
}

mod access;
mod arrays;
mod calls;
mod control;
mod cooperation;
mod indices;
mod launch;
mod locks;
mod loops;
mod races;
mod records;
mod spins;
mod text;
mod values;
mod waits;
mod words;

use std::collections::BTreeSet;
use std::mem;
use std::ops::RangeInclusive;

use anywarp_forms::Launch;
use fastrand::Rng;

use arrays::{Array, Layout};
use indices::Index;
pub use text::{Kernel, Part, Statement};
use values::Kind;

const MAX_DEPTH: u32 = 4;
/// From this seed on, singles flush and nothing computes with doubles, as in most fast-math code.
const FIRST_FLUSHING_SEED: u64 = 1_000_000;

/// The threads that are certain to hold the same value.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Level {
    Block,
    Warp,
    Thread,
}

/// The threads that all run a piece of code if one does, unless they have exited.
#[derive(Clone, PartialEq)]
enum Team {
    Block,
    Warp,
    /// The lanes that a register names.
    Lanes(String),
    Alone,
}

impl Team {
    /// What a condition must be for the team to stay together.
    fn level(&self) -> Level {
        match self {
            Team::Block => Level::Block,
            Team::Warp | Team::Lanes(_) => Level::Warp,
            Team::Alone => Level::Thread,
        }
    }

    fn member_mask(&self) -> Option<&str> {
        match self {
            Team::Block | Team::Warp => Some("-1"),
            Team::Lanes(mask) => Some(mask),
            Team::Alone => None,
        }
    }
}

/// What holds at the place that is being written.
#[derive(Clone)]
struct Scope {
    team: Team,
    depth: u32,
    /// How often a thread may come here.
    repeats: u32,
    /// The counters of the enclosing loops.
    counters: Vec<(Index, Level)>,
    /// The labels that end an enclosing statement or iteration, each with the team that may jump.
    labels: Vec<(String, Team)>,
    /// An array that nothing writes here, under a name that only exists here.
    frozen: Option<Array>,
    function: Option<String>,
}

/// Writes one kind of statement, or gives `None`, having written nothing, if that cannot stand here.
type Writer = fn(&mut Generator) -> Option<()>;

/// Each with the percentage of kernels that use it, and its weight in those. Kernels with few kinds
/// of statement combine them in more ways than kernels with all.
const STATEMENTS: &[(Writer, u32, usize)] = &[
    (Generator::assign, 100, 5),
    (Generator::assign_index, 70, 4),
    (Generator::load, 90, 8),
    (Generator::store, 80, 7),
    (Generator::fields, 30, 4),
    (Generator::either_record, 15, 3),
    (Generator::list_walk, 25, 3),
    (Generator::private_atomic, 15, 3),
    (Generator::tally, 30, 3),
    (Generator::ticket, 10, 2),
    (Generator::retry_loop, 8, 2),
    (Generator::branch, 75, 6),
    (Generator::switch, 12, 2),
    (Generator::maze, 20, 3),
    (Generator::jump, 70, 6),
    (Generator::exit, 100, 3),
    (Generator::counted_loop, 65, 5),
    (Generator::sweep, 35, 3),
    (Generator::voting_loop, 12, 2),
    (Generator::call, 20, 3),
    (Generator::barrier, 45, 4),
    (Generator::exchange_in_block, 50, 5),
    (Generator::exchange_in_warp, 15, 3),
    (Generator::shuffle, 35, 4),
    (Generator::vote, 25, 3),
    (Generator::meet_from_two_branches, 4, 2),
    (Generator::named_barrier, 4, 2),
    (Generator::critical_section, 3, 2),
];

/// Further statements, for every third seed. Most make a state machine of the code that follows,
/// which would leave too little of the fast form if all kernels had them.
const CONTENTION: &[(Writer, u32, usize)] = &[
    (Generator::stop_flag, 45, 10),
    (Generator::racy_read, 35, 8),
    (Generator::memo, 15, 6),
    (Generator::try_lock, 30, 12),
    (Generator::work_queue, 10, 6),
    (Generator::handover, 35, 14),
    (Generator::rendezvous, 12, 10),
    (Generator::gate, 30, 10),
];

struct Generator {
    rng: Rng,
    launch: Launch,
    writers: Vec<Writer>,
    threads_may_exit: bool,
    flushes: bool,
    scope: Scope,
    statement: Statement,
    /// Once none is left, each body gets its least.
    lines_left: u32,
    names: u32,
    layout: Layout,
    arrays: Vec<Array>,
    /// The variables that the current function has assigned.
    assigned: BTreeSet<(Kind, &'static str)>,
}

impl Kernel {
    pub fn new(seed: u64) -> Kernel {
        let mut rng = Rng::with_seed(seed);
        let contention = if seed.is_multiple_of(3) { CONTENTION } else { &[] };
        let known = STATEMENTS.iter().chain(contention);
        let chosen = known.filter(|&&(_, percent, _)| rng.u32(..100) < percent);
        let writers = chosen.flat_map(|&(writer, _, weight)| vec![writer; weight]).collect();
        let launch = launch::choose(&mut rng);
        let generator = Generator {
            writers,
            threads_may_exit: rng.u32(..100) < 30,
            flushes: seed >= FIRST_FLUSHING_SEED,
            scope: Scope {
                team: Team::Block,
                depth: 0,
                repeats: 1,
                counters: Vec::new(),
                labels: Vec::new(),
                frozen: None,
                function: None,
            },
            statement: Vec::new(),
            lines_left: rng.u32(25..100),
            names: 0,
            layout: Layout::new(&launch),
            arrays: Vec::new(),
            assigned: BTreeSet::new(),
            launch,
            rng,
        };
        generator.kernel()
    }
}

impl Generator {
    fn kernel(mut self) -> Kernel {
        let mut body = Vec::new();
        while self.lines_left > 0 {
            body.push(self.any_statement());
        }
        body.extend(self.publish_shared_arrays());
        body.extend(self.gather_variables());
        body.push(self.one_statement(Generator::store_result));
        let (declarations, shared_setup) = self.declare_shared_memory();
        Kernel {
            body,
            declarations,
            shared_setup,
            definitions: self.definitions(),
            temporaries: self.names + 1,
            memory: self.layout.memory,
            open: self.layout.open,
            launch: self.launch,
        }
    }

    fn one_statement(&mut self, write: impl FnOnce(&mut Self)) -> Statement {
        let outer = mem::take(&mut self.statement);
        write(self);
        mem::replace(&mut self.statement, outer)
    }

    fn any_statement(&mut self) -> Statement {
        self.one_statement(|g| while g.writers[g.rng.usize(..g.writers.len())](g).is_none() {})
    }

    /// A few statements, in a scope that `adjust` derives from the current one.
    fn statements(&mut self, adjust: impl FnOnce(&mut Scope)) -> Vec<Statement> {
        let outer = self.scope.clone();
        self.scope.depth += 1;
        adjust(&mut self.scope);
        let mut statements = vec![self.any_statement()];
        while self.lines_left > 0 && self.chance(60) {
            statements.push(self.any_statement());
        }
        self.scope = outer;
        statements
    }

    fn body(&mut self, adjust: impl FnOnce(&mut Scope)) {
        let statements = self.statements(adjust);
        self.statement.push(Part::Body(statements));
    }

    fn may_nest(&self) -> Option<()> {
        require(self.scope.depth < MAX_DEPTH && self.lines_left > 0)
    }

    fn emit(&mut self, line: String) {
        self.lines_left = self.lines_left.saturating_sub(1);
        self.statement.push(Part::Line(line));
    }

    fn compute(&mut self, kind: Kind, instruction: &str) -> String {
        let register = self.name(kind.prefix());
        self.emit(instruction.replacen(" _", &format!(" {register}"), 1) + ";");
        register
    }

    fn name(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    /// A register that the current statement declares, for its body to use.
    fn register(&mut self, kind: Kind, stem: &str, value: &str) -> String {
        let (name, ty) = (self.name(stem), kind.ty());
        emit!(self, ".reg .{ty} {name}; mov.{ty} {name}, {value};");
        name
    }

    /// Skips what `write` adds in the threads where any of the guards is false.
    fn when(&mut self, guards: &[String], write: impl FnOnce(&mut Self)) {
        if guards.is_empty() {
            return write(self);
        }
        let skip = self.name("SKIP");
        guards.iter().for_each(|guard| emit!(self, "@!{guard} bra {skip};"));
        write(self);
        emit!(self, "{skip}:");
    }

    fn chance(&mut self, percent: u32) -> bool {
        self.rng.u32(..100) < percent
    }

    fn between(&mut self, bounds: RangeInclusive<i64>) -> i64 {
        self.rng.i64(bounds)
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }
}

fn require(holds: bool) -> Option<()> {
    holds.then_some(())
}

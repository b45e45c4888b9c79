//! What a driver and a GPU accept, and the `.version` and `.target` that a unit gets for them.

use std::cell::Cell;
use std::fmt;

use ptx_frontend::syntax::{Header, Target, TargetVariant, Version};

/// The newest PTX that a driver reads and the capability of its GPU (86 for 8.6).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Dialect {
    pub version: Version,
    pub sm: u32,
}

/// 8.6 for 86.
const fn version(tenths: u32) -> Version {
    Version { major: tenths / 10, minor: tenths % 10 }
}

/// The targets that we lower to, each with the version that introduced it.
#[rustfmt::skip]
const TARGETS: [(u32, u32); 21] = [
    (50, 40), (52, 41), (53, 42), (60, 50), (61, 50), (62, 50), (70, 60), (72, 61), (75, 63),
    (80, 70), (86, 71), (87, 74), (88, 90), (89, 78), (90, 78), (100, 86), (103, 88), (107, 94),
    (110, 90), (120, 87), (121, 88),
];

impl Dialect {
    /// The rewrites assume at least this.
    pub const OLDEST: Self = Self { version: version(63), sm: 50 };

    /// The newest PTX that the rules know.
    pub const NEWEST_VERSION: Version = version(95);

    /// Whether a unit with this header compiles as it is.
    pub fn accepts(self, version: Version, target: Target) -> bool {
        version <= self.version && target.runs_on(self.sm)
    }

    fn has(self, tenths: u32, sm: u32) -> bool {
        self.version >= version(tenths) && self.sm >= sm
    }
}

/// What a form needs: a version in tenths (86 for 8.6), and targets.
#[derive(Clone, Copy, Debug)]
pub(super) enum Needs {
    Since(u32, u32),
    /// As `Since`, for an older form that must change along with newer ones that the unit may use.
    Alongside(u32, u32),
    /// The `a` target of one of these GPUs.
    Specific(u32, &'static [u32]),
    /// The form was removed from the version and target on.
    Before(u32, u32),
}

impl fmt::Display for Needs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Since(tenths, 0) => write!(f, "PTX {}", version(tenths)),
            Self::Since(tenths, sm) | Self::Alongside(tenths, sm) => {
                write!(f, "sm_{sm} and PTX {}", version(tenths))
            }
            Self::Specific(tenths, gpus) => {
                let gpus: Vec<_> = gpus.iter().map(|sm| format!("sm_{sm}a")).collect();
                write!(f, "{} and PTX {}", gpus.join(" or "), version(tenths))
            }
            Self::Before(tenths, sm) => write!(f, "less than sm_{sm} or PTX {}", version(tenths)),
        }
    }
}

/// The move of one unit from its own header to one that is accepted.
pub(super) struct Retarget {
    accepted: Dialect,
    from: (Version, Target),
    to: (Version, Target),
    /// The GPU's own `a` target with its version, which a unit with an `a` or `f` target may use.
    specific: Option<(Version, Target)>,
    uses_specific: Cell<bool>,
}

impl Retarget {
    pub fn new(header: &Header<'_>, accepted: Dialect) -> Self {
        let from = (header.version, header.target);
        let lowered = header.version.min(accepted.version);
        let plain = |sm| Target { sm, variant: TargetVariant::Plain };
        let highest = header.target.sm.min(accepted.sm);
        let target = if accepted.accepts(from.0, from.1) || highest < Dialect::OLDEST.sm {
            header.target
        } else {
            let known = TARGETS.iter().rfind(|row| row.0 <= highest && version(row.1) <= lowered);
            plain(known.map_or(highest, |row| row.0))
        };
        let specific = TARGETS
            .iter()
            .find(|row| row.0 == accepted.sm && header.target.variant != TargetVariant::Plain)
            .map(|row| lowered.max(version(row.1.max(80))))
            .filter(|&needed| needed <= accepted.version)
            .map(|needed| {
                (needed, Target { sm: accepted.sm, variant: TargetVariant::Architecture })
            });
        // A unit written for this very GPU may use forms of it that no rule knows.
        let uses_specific = (lowered < header.version && header.target.runs_on(accepted.sm)).into();
        Self { accepted, from, to: (lowered, target), specific, uses_specific }
    }

    /// The capability that the new text is for.
    pub fn sm(&self) -> u32 {
        self.to.1.sm
    }

    pub fn changes_header(&self) -> bool {
        self.from != self.to
    }

    /// The new version and target, given all that was passed to [`Self::keep`].
    pub fn header(&self) -> (Version, Target) {
        self.specific.filter(|_| self.uses_specific.get()).unwrap_or(self.to)
    }

    pub fn allows(&self, needs: Needs) -> bool {
        let [from, to] = [self.from, self.to].map(|(version, to)| Dialect { version, sm: to.sm });
        match needs {
            Needs::Before(tenths, sm) => !to.has(tenths, sm),
            // Whether a form is too new for the unit's own header is for the driver to say.
            _ if !self.changes_header() => true,
            Needs::Since(tenths, sm) => to.has(tenths, sm),
            Needs::Alongside(tenths, sm) => to.has(tenths, sm) || !from.has(tenths, sm),
            Needs::Specific(tenths, gpus) => self.specific.is_some_and(|(needed, target)| {
                needed >= version(tenths) && gpus.contains(&target.sm)
            }),
        }
    }

    /// Notes that an allowed form stays in the unit.
    pub fn keep(&self, needs: Needs) {
        if matches!(needs, Needs::Specific(..)) && self.changes_header() {
            self.uses_specific.set(true);
        }
    }

    /// Why `form` is refused.
    pub fn lacks(&self, form: &str, needs: Needs) -> String {
        let Dialect { version, sm } = self.accepted;
        format!("`{form}` needs {needs}, and has no equivalent for sm_{sm} and PTX {version}")
    }
}

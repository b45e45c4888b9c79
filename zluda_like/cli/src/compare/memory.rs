//! Finds the first launch after which two runs hold different things in device memory.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::{fmt, fs};

use anyhow::{Context, Result, bail, ensure};
use anywarp_record::{Allocation, Event, MemoryKind};
use serde::Serialize;

use super::agreement::{Contents, Elements, Tolerance};
use super::types::Types;
use crate::recording::Recording;
use crate::show;

#[derive(Serialize)]
pub struct MemoryCheck {
    /// How many launches showed no difference.
    pub launches: usize,
    pub difference: Option<Difference>,
    /// What kernels may have written, and was not compared.
    pub unseen: BTreeSet<String>,
}

#[derive(Serialize)]
pub struct Difference {
    pub sides: [String; 2],
    /// Counted from 1, over all kernels.
    pub launch: usize,
    pub kernel: String,
    pub detail: String,
}

pub struct Launch<'a> {
    recording: &'a Recording,
    pub kernel: String,
    pub arguments: Option<Vec<Vec<u8>>>,
    allocations: Option<Vec<Allocation>>,
}

/// Compares each recording with the first. The folder has the PTX that they loaded.
pub fn check(
    labels: &[String],
    recordings: &[Recording],
    ptx_folder: &Path,
    tolerance: &Tolerance,
) -> Result<MemoryCheck> {
    let mut unseen = BTreeSet::new();
    let sides = recordings.iter().map(|recording| launches(recording, &mut unseen));
    let sides = sides.collect::<Result<Vec<_>>>()?;
    let kernels = sides.iter().flatten().map(|launch| launch.kernel.as_str()).collect();
    let mut types = Types::of_kernels(&kernels, ptx_folder)?;
    let longest = sides.iter().map(Vec::len).max().unwrap_or(0);
    for index in 0..longest {
        let on_all = || sides.iter().filter_map(|side| side.get(index));
        let Some(told) = on_all().max_by_key(|launch| launch.arguments.is_some()) else { continue };
        let floats = types.follow(told, told.allocations(index)?);
        for (label, side) in labels.iter().zip(&sides).skip(1) {
            let (kernel, detail) = match (sides[0].get(index), side.get(index)) {
                (None, None) => continue,
                (Some(a), Some(b)) if a.kernel == b.kernel => {
                    let found = difference([a, b], index, &floats, tolerance)?;
                    let Some(detail) = found else { continue };
                    (&a.kernel, detail)
                }
                (Some(a), Some(b)) => {
                    (&a.kernel, format!("{label} launches {} instead", show::demangled(&b.kernel)))
                }
                (Some(a), None) => (&a.kernel, format!("{label} never makes this launch")),
                (None, Some(b)) => (&b.kernel, format!("only {label} makes this launch")),
            };
            let sides = [labels[0].clone(), label.clone()];
            let difference = Difference { sides, launch: index + 1, kernel: kernel.into(), detail };
            return Ok(MemoryCheck { launches: index, difference: Some(difference), unseen });
        }
    }
    unseen.append(&mut types.unseen);
    Ok(MemoryCheck { launches: longest, difference: None, unseen })
}

fn launches<'a>(
    recording: &'a Recording,
    unseen: &mut BTreeSet<String>,
) -> Result<Vec<Launch<'a>>> {
    let mut launches = Vec::new();
    for record in recording.records()? {
        match record?.event {
            Event::Memory { kernel, arguments, allocations } => {
                launches.push(Launch { recording, kernel, arguments, allocations });
            }
            Event::Unseen(what) => _ = unseen.insert(what),
            _ => {}
        }
    }
    Ok(launches)
}

fn difference(
    launches: [&Launch; 2],
    index: usize,
    floats: &HashMap<String, Elements>,
    tolerance: &Tolerance,
) -> Result<Option<String>> {
    let [first, second] = [launches[0].allocations(index)?, launches[1].allocations(index)?];
    let [in_first, in_second] =
        [first, second].map(|all| HashMap::<_, _>::from_iter(all.iter().map(|it| (&it.name, it))));
    let is_untouched = |it: &Allocation| it.before == it.after;
    let lacks = |others: &HashMap<_, &Allocation>, it: &Allocation| match others.get(&it.name) {
        Some(other) => other.bytes != it.bytes,
        None => !(matches!(it.kind, MemoryKind::Variable(_)) && is_untouched(it)),
    };
    if first.iter().any(|it| lacks(&in_second, it)) || second.iter().any(|it| lacks(&in_first, it))
    {
        return Ok(Some("they hold different allocations, or the kernel failed on one".into()));
    }
    for (a, b) in first.iter().filter_map(|a| Some((a, *in_second.get(&a.name)?))) {
        if is_untouched(a) && is_untouched(b) || a.after == b.after {
            continue;
        }
        let written = match a.kind {
            MemoryKind::Array { holds_f32 } => holds_f32.then_some(Elements::F32),
            MemoryKind::Allocated | MemoryKind::Variable(_) => floats.get(&a.name).copied(),
        };
        let contents = [launches[0].read(a, first)?, launches[1].read(b, second)?];
        if let Some(mismatch) = tolerance.mismatch(&contents, written) {
            return Ok(Some(format!("in {} ({} bytes), {mismatch}", a.name, a.bytes)));
        }
    }
    Ok(None)
}

impl Launch<'_> {
    fn allocations(&self, index: usize) -> Result<&[Allocation]> {
        let Some(allocations) = &self.allocations else {
            bail!(
                "{index} launches show no difference, and then the copies of device memory pass \
                 the limit of 4 GiB; check a smaller problem"
            );
        };
        Ok(allocations)
    }

    fn read<'a>(&self, allocation: &Allocation, all: &'a [Allocation]) -> Result<Contents<'a>> {
        let read = |name| {
            let bytes = fs::read(self.recording.folder.contents(name))?;
            ensure!(bytes.len() as u64 == allocation.bytes, "a copy is cut short");
            Ok(bytes)
        };
        let read =
            |name| read(name).context("cannot read saved device memory; give TMPDIR more room");
        Ok(Contents {
            before: read(&allocation.before)?,
            after: read(&allocation.after)?,
            allocations: all,
        })
    }
}

impl MemoryCheck {
    /// Whether there was something to compare, and all of it was compared.
    pub fn is_complete(&self) -> bool {
        self.launches > 0 && self.unseen.is_empty()
    }
}

impl fmt::Display for MemoryCheck {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let MemoryCheck { launches, difference, unseen } = self;
        match difference {
            Some(Difference { sides: [first, second], launch, kernel, detail }) => write!(
                f,
                "{first} and {second} first disagree at launch {launch}, of kernel {}: {detail}.",
                show::demangled(kernel)
            ),
            None if self.is_complete() => {
                write!(f, "Device memory agrees after every launch ({launches} in all).")
            }
            None if *launches == 0 => write!(f, "No memory was compared: no kernel was launched."),
            None => write!(
                f,
                "The check is incomplete. It found no difference (launches: {launches}), but did \
                 not look at {}.",
                Vec::from_iter(unseen.iter().map(String::as_str)).join(", nor at ")
            ),
        }
    }
}

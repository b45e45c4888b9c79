//! Several profiles side by side: for each row, the median over the runs and its spread.

use std::collections::BTreeSet;
use std::fmt;

use serde::Serialize;

use super::memory::MemoryCheck;
use crate::profile::{Profile, Run};
use crate::show::{self, printable};

#[derive(Serialize)]
pub struct Comparison {
    pub version: u32,
    pub sides: Vec<Side>,
    /// The one that takes longest on the first side comes first.
    pub kernels: Vec<Row>,
    pub transfers: Vec<Row>,
    pub totals: Vec<Row>,
    /// Reasons to doubt the ratios.
    pub warnings: Vec<String>,
    pub memory: Option<MemoryCheck>,
}

#[derive(Serialize)]
pub struct Side {
    pub label: String,
    pub backend: String,
    pub device: String,
    pub command: Vec<String>,
    pub runs: usize,
}

#[derive(Serialize)]
pub struct Row {
    pub name: String,
    /// The name as it is shown.
    pub label: String,
    /// One for each side, or `None` where the side never did this.
    pub times: Vec<Option<Time>>,
}

/// Over the runs, of the time that each spent on this in all.
#[derive(Serialize)]
pub struct Time {
    pub median_ns: f64,
    pub min_ns: f64,
    pub max_ns: f64,
    /// The median, over the first side's.
    pub ratio: Option<f64>,
}

impl Comparison {
    pub fn new(labels: &[String], profiles: &[Profile]) -> Comparison {
        let runs = || profiles.iter().flat_map(|profile| &profile.runs);
        let kernel_row = |name: &String| {
            Row::new(name, profiles, |run| {
                run.kernels
                    .get(name)
                    .filter(|kernel| kernel.launches > 0)
                    .map(|it| it.total_ns as f64)
            })
        };
        let names: BTreeSet<_> = runs().flat_map(|run| run.kernels.keys()).collect();
        let mut kernels = Vec::from_iter(names.into_iter().map(kernel_row));
        let first_median = |row: &Row| row.times[0].as_ref().map_or(0.0, |time| time.median_ns);
        kernels.sort_by(|a, b| first_median(b).total_cmp(&first_median(a)));
        let short_names = show::short_names(kernels.iter().map(|row| row.name.as_str()));
        kernels.iter_mut().zip(short_names).for_each(|(row, name)| row.label = name);

        let kinds: BTreeSet<_> = runs().flat_map(|run| run.transfers.keys()).collect();
        let transfer_row = |kind: &String| {
            Row::new(kind, profiles, |run| Some(run.transfers.get(kind)?.total_ns as f64))
        };
        let total = |name, of: fn(&Run) -> f64| Row::new(name, profiles, |run| Some(of(run)));
        let side = |(label, profile): (&String, &Profile)| Side {
            label: label.clone(),
            backend: profile.backend.clone(),
            device: profile.device_names(),
            command: profile.command.clone(),
            runs: profile.runs.len(),
        };
        Comparison {
            version: 1,
            sides: labels.iter().zip(profiles).map(side).collect(),
            warnings: warnings(labels, profiles, &kernels),
            kernels,
            transfers: kinds.into_iter().map(transfer_row).collect(),
            totals: vec![
                total("all kernels", |run| run.kernels.values().map(|it| it.total_ns as f64).sum()),
                total("loading and compiling", |run| {
                    run.compilations().map(|it| it.total_ns as f64).sum()
                }),
                total("whole program", |run| run.wall_ns as f64),
            ],
            memory: None,
        }
    }

    /// The groups that have rows, each with its heading.
    pub fn groups(&self) -> impl Iterator<Item = (&'static str, &[Row])> {
        let groups =
            [("Kernel", &self.kernels), ("Transfer", &self.transfers), ("Total", &self.totals)];
        groups
            .into_iter()
            .map(|(title, rows)| (title, &rows[..]))
            .filter(|(_, rows)| !rows.is_empty())
    }
}

fn warnings(labels: &[String], profiles: &[Profile], kernels: &[Row]) -> Vec<String> {
    let mut warnings = Vec::new();
    for (label, profile) in labels.iter().zip(profiles) {
        if let Some(run) = profile.runs.iter().find(|run| run.exit_code != 0) {
            warnings.push(format!(
                "On {label} the program failed, with exit status {}.",
                run.exit_code
            ));
        }
        if profile.command.get(1..) != profiles[0].command.get(1..) {
            warnings
                .push(format!("On {label} the program had other arguments than on {}.", labels[0]));
        }
    }
    // Our libraries have other kernels on each back end.
    for row in kernels.iter().filter(|row| !row.name.starts_with("anywarp_")) {
        let launches = |run: &Run| run.kernels.get(&row.name).map_or(0, |kernel| kernel.launches);
        let counts: BTreeSet<_> = profiles.iter().flat_map(|it| &it.runs).map(launches).collect();
        if let (Some(least), Some(most)) = (counts.first(), counts.last())
            && least != most
        {
            warnings
                .push(format!("The launches of {} vary, from {least} to {most} a run.", row.label));
        }
    }
    warnings
}

impl Row {
    fn new(name: &str, profiles: &[Profile], nanoseconds: impl Fn(&Run) -> Option<f64>) -> Row {
        let time =
            |profile: &Profile| Time::of(profile.runs.iter().filter_map(&nanoseconds).collect());
        let mut times = Vec::from_iter(profiles.iter().map(time));
        let base = times[0].as_ref().map(|time| time.median_ns).filter(|&median| median > 0.0);
        for time in times.iter_mut().flatten() {
            time.ratio = base.map(|base| time.median_ns / base);
        }
        Row { name: name.into(), label: name.into(), times }
    }

    /// The time and the spread on each side, and after each but the first its ratio.
    pub fn cells(&self) -> Vec<String> {
        let mut cells = Vec::new();
        for (side, time) in self.times.iter().enumerate() {
            let cell = |text: fn(&Time) -> Option<String>| {
                time.as_ref().and_then(text).unwrap_or("-".into())
            };
            cells.extend([cell(|time| Some(show::duration(time.median_ns))), cell(Time::spread)]);
            cells.extend((side > 0).then(|| cell(Time::ratio_text)));
        }
        cells
    }
}

impl Time {
    fn of(mut runs: Vec<f64>) -> Option<Time> {
        runs.sort_by(f64::total_cmp);
        let (&min_ns, &max_ns) = (runs.first()?, runs.last()?);
        let median_ns = runs[(runs.len() - 1) / 2].midpoint(runs[runs.len() / 2]);
        Some(Time { median_ns, min_ns, max_ns, ratio: None })
    }

    /// How far the extremes lie from their middle. One run has no spread.
    fn spread(&self) -> Option<String> {
        let share = (self.max_ns - self.min_ns) / (self.max_ns + self.min_ns);
        (share > 0.0).then(|| format!("±{:.0}%", 100.0 * share))
    }

    pub fn ratio_text(&self) -> Option<String> {
        self.ratio.map(|ratio| format!("{}×", show::three_figures(ratio)))
    }
}

impl Comparison {
    /// The titles of [`Row::cells`].
    pub fn columns(&self) -> Vec<&str> {
        let titles = self.sides.iter().enumerate().flat_map(|(index, side)| {
            [side.label.as_str(), "spread"].into_iter().chain((index > 0).then_some("ratio"))
        });
        titles.collect()
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Side { label, device, runs, .. } in &self.sides {
            writeln!(
                f,
                "{}",
                printable(&format!("{label}: {device}, {}", show::count(*runs, "run")))
            )?;
        }
        let line = |first: &str, rest: Vec<String>| [vec![first.to_owned()], rest].concat();
        let columns = || self.columns().into_iter().map(String::from).collect();
        // One table, so that the groups' columns line up.
        let mut lines = Vec::new();
        for (title, rows) in self.groups() {
            lines.extend([vec![String::new()], line(title, columns())]);
            lines.extend(rows.iter().map(|row| line(&row.label, row.cells())));
        }
        writeln!(f, "{}", show::table(&lines.remove(0), 1, lines))?;
        let notes =
            self.warnings.iter().cloned().chain(self.memory.iter().map(MemoryCheck::to_string));
        notes.into_iter().try_for_each(|note| writeln!(f, "\n{}", printable(&note)))
    }
}

//! A comparison as one HTML file, which needs no script and fetches nothing.

use anyhow::Result;
use minijinja::{Environment, Value, context};

use super::times::{Comparison, Row, Time};
use crate::show;

pub fn render(comparison: &Comparison) -> Result<String> {
    let groups = comparison.groups().map(|(title, rows)| group(title, rows));
    let facts = context! {
        style => Value::from_safe_string(include_str!("page.css").into()),
        sides => comparison.sides,
        warnings => comparison.warnings,
        memory => comparison.memory.as_ref().map(|check| {
            context! { text => check.to_string(), differs => check.difference.is_some() || !check.is_complete() }
        }),
        columns => comparison.columns(),
        groups => Vec::from_iter(groups),
    };
    // The name's ending turns escaping on.
    Ok(Environment::new().render_named_str("page.html", include_str!("page.html"), facts)?)
}

fn group(title: &str, rows: &[Row]) -> Value {
    let scale = Scale::around(rows);
    let mark = |time: &Time| {
        context! {
            text => show::duration(time.median_ns),
            median => scale.place(time.median_ns),
            min => scale.place(time.min_ns),
            max => scale.place(time.max_ns),
        }
    };
    let row = |row: &Row| {
        let marks = Vec::from_iter(row.times.iter().map(|time| time.as_ref().map(mark)));
        context! { name => show::demangled(&row.name), label => row.label, cells => row.cells(), marks }
    };
    let tick = |power: u32| {
        let unit = (power / 3).min(3);
        let text =
            format!("{} {}", 10u64.pow(power - 3 * unit), ["ns", "µs", "ms", "s"][unit as usize]);
        context! { place => scale.place(10f64.powi(power as i32)), text }
    };
    let ticks = Vec::from_iter((scale.low..=scale.high).map(tick));
    context! { title, ticks, rows => Vec::from_iter(rows.iter().map(row)) }
}

/// Whole powers of ten of nanoseconds. Vendors differ too much for a linear scale.
struct Scale {
    low: u32,
    high: u32,
}

impl Scale {
    fn around(rows: &[Row]) -> Scale {
        let times = || rows.iter().flat_map(|row| row.times.iter().flatten());
        let low = times().map(|time| decades(time.min_ns).floor() as u32).min().unwrap_or(0);
        let high = times().map(|time| decades(time.max_ns).ceil() as u32).max().unwrap_or(0);
        Scale { low, high: high.max(low + 1) }
    }

    fn place(&self, nanoseconds: f64) -> String {
        let share = (decades(nanoseconds) - f64::from(self.low)) / f64::from(self.high - self.low);
        format!("{:.2}%", 100.0 * share)
    }
}

fn decades(nanoseconds: f64) -> f64 {
    nanoseconds.max(1.0).log10()
}

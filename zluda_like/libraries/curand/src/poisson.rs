//! Tables of Poisson distributions.

use std::mem::offset_of;

use anywarp_base::{Result, valid};

use crate::law::Law;

/// From this mean on, most generators round a normal number.
pub const LARGE_MEAN: f64 = 2000.0;

pub fn check(mean: f64) -> Result {
    valid(mean > 0.0 && mean <= 400_000.0)
}

/// As [`Law::Histogram`] or [`Law::Inversion`] reads it.
pub struct Table {
    pub least: u32,
    pub length: u32,
    /// That many doubles, and in a histogram as many aliases of 32 bits after them.
    pub bytes: Vec<u8>,
}

impl Table {
    pub fn new(law: Law, mean: f64) -> Table {
        let (least, mut limits) = probabilities(mean);
        let aliases = match law {
            Law::Histogram => square(&mut limits),
            _ => {
                accumulate(&mut limits);
                Vec::new()
            }
        };
        let bytes = [bytemuck::cast_slice(&limits), bytemuck::cast_slice(&aliases)].concat();
        Table { least, length: limits.len() as u32, bytes }
    }
}

/// The first count whose probability is not zero as a double, and those of all such counts.
fn probabilities(mean: f64) -> (u32, Vec<f64>) {
    let (mut least, mut all, mut ln_factorial) = (0, Vec::new(), 0.0);
    for next in 1u32.. {
        match (f64::from(next - 1) * mean.ln() - mean - ln_factorial).exp() {
            0.0 if all.is_empty() => least = next,
            0.0 => break,
            probability => all.push(probability),
        }
        ln_factorial += f64::from(next).ln();
    }
    (least, all)
}

/// It ends where the sum reaches 1 or stops growing, since a fraction of 1 takes the last entry.
fn accumulate(probabilities: &mut Vec<f64>) {
    let mut sum = 0f64;
    for entry in probabilities.iter_mut() {
        sum += *entry;
        *entry = sum;
    }
    probabilities.truncate(probabilities.partition_point(|&it| it < sum.min(1.0)) + 1);
}

/// Marsaglia's square histogram: turns probabilities into limits, and gives the aliases. The order
/// in which columns are filled decides which count a fraction gives, and is NVIDIA's.
fn square(heights: &mut [f64]) -> Vec<u32> {
    let (length, level) = (heights.len(), 1.0 / heights.len() as f64);
    let mut aliases = Vec::from_iter(0..length);
    let mut donors = Vec::from_iter((0..length).filter(|&it| heights[it] >= level));
    let mut is_changing = true;
    while std::mem::take(&mut is_changing) {
        for column in 0..length {
            if let Some(&donor) = donors.last()
                && aliases[column] == column
                && heights[column] < level
            {
                (aliases[column], is_changing) = (donor, true);
                heights[donor] -= level - heights[column];
                donors.pop_if(|_| heights[donor] < level);
            }
        }
    }
    for (column, height) in heights.iter_mut().enumerate() {
        *height = column as f64 * level + if aliases[column] == column { level } else { *height };
    }
    aliases.into_iter().map(|it| it as u32).collect()
}

/// The records that `curand_discrete` follows in a program's own kernel, one after another. Their
/// links to copies on the host are null.
#[derive(Clone, Copy, Default, bytemuck::NoUninit)]
#[repr(C)]
struct Records {
    _on_host: u64,
    to_shifted: [u64; 2],
    deviation: f64,
    mean: f64,
    method: u64,
    to_histogram: [u64; 2],
    least: u32,
    length: u32,
    _is_on_host: u64,
    to_limits: [u64; 2],
    to_aliases: [u64; 3],
}

/// A `curandDiscreteDistribution_st`, with all that it leads to.
pub struct Discrete {
    mean: f64,
    table: Option<Table>,
}

impl Discrete {
    pub fn new(mean: f64) -> Discrete {
        Discrete { mean, table: (mean < LARGE_MEAN).then(|| Table::new(Law::Histogram, mean)) }
    }

    pub fn size(&self) -> usize {
        size_of::<Records>() + self.table.as_ref().map_or(0, |it| it.bytes.len())
    }

    pub fn bytes_at(&self, address: u64) -> Vec<u8> {
        const BY_HISTOGRAM: u64 = 5;
        const BY_NORMAL: u64 = 7;
        let (mean, mut records) = (self.mean, Records::default());
        let Some(Table { least, length, bytes }) = &self.table else {
            let records = Records { deviation: mean.sqrt(), mean, method: BY_NORMAL, ..records };
            return bytemuck::bytes_of(&records).into();
        };
        (records.method, records.least, records.length) = (BY_HISTOGRAM, *least, *length);
        records.to_shifted[0] = address + offset_of!(Records, to_histogram) as u64;
        records.to_histogram[0] = address + offset_of!(Records, to_limits) as u64;
        records.to_limits[0] = address + size_of::<Records>() as u64;
        records.to_aliases[0] = records.to_limits[0] + 8 * u64::from(*length);
        [bytemuck::bytes_of(&records), bytes].concat()
    }
}

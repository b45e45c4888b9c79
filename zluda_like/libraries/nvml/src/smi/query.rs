//! `--query-gpu`

use anywarp_nvml::{Census, DRIVER_VERSION, Gpu};

use crate::summary::{MEBIBYTE, now};
use crate::{BAD_ARGUMENT, Failure};

/// A line for each field that NVIDIA's command knows: its heading, and then any other names.
const FIELDS: &str = include_str!("fields.txt");

pub struct Query {
    headings: Vec<&'static str>,
    has_header: bool,
    has_units: bool,
}

/// A heading without its unit.
fn name_in(heading: &str) -> &str {
    heading.split_once(' ').map_or(heading, |(name, _)| name)
}

impl Query {
    pub fn new(fields: &str, format: Option<&str>) -> Result<Query, Failure> {
        let modifiers = Vec::from_iter(format.unwrap_or("csv").split(','));
        if !modifiers.iter().all(|it| ["csv", "noheader", "nounits"].contains(it)) {
            return Err(Failure("Format modifier is not recognized.".into(), BAD_ARGUMENT));
        }
        let heading = |field: &str| {
            let mut known = FIELDS.lines().map(|line| line.split(", "));
            let names = known.find(|names| names.clone().any(|it| name_in(it) == field));
            names.and_then(|mut names| names.next()).ok_or_else(|| {
                Failure(format!("Field \"{field}\" is not a valid field to query.\n"), BAD_ARGUMENT)
            })
        };
        Ok(Query {
            headings: fields.split_terminator(',').map(heading).collect::<Result<_, _>>()?,
            has_header: !modifiers.contains(&"noheader"),
            has_units: !modifiers.contains(&"nounits"),
        })
    }

    pub fn header(&self) -> String {
        if self.has_header { self.headings.join(", ") + "\n" } else { String::new() }
    }

    pub fn row(&self, census: &Census, gpu: &Gpu) -> String {
        let cell =
            |heading: &&str| self.value(name_in(heading), census, gpu).unwrap_or("[N/A]".into());
        Vec::from_iter(self.headings.iter().map(cell)).join(", ") + "\n"
    }

    fn value(&self, name: &str, census: &Census, gpu: &Gpu) -> Option<String> {
        let unit = if self.has_units { " MiB" } else { "" };
        let size = |bytes: u64| format!("{}{unit}", bytes / MEBIBYTE);
        let ([domain, bus, slot], [major, minor]) = (gpu.pci, gpu.capability);
        Some(match name {
            "timestamp" => now(c"%Y/%m/%d %H:%M:%S", true),
            "hostname" => std::fs::read_to_string("/proc/sys/kernel/hostname").ok()?.trim().into(),
            "driver_version" => DRIVER_VERSION.into(),
            "count" => census.gpus.len().to_string(),
            "index" => gpu.index.to_string(),
            "name" => gpu.name.clone(),
            "uuid" => gpu.uuid.clone(),
            "pci.bus_id" => gpu.bus_id(),
            "pci.domain" => format!("0x{domain:04X}"),
            "pci.bus" => format!("0x{bus:02X}"),
            "pci.device" => format!("0x{slot:02X}"),
            "memory.total" => size(gpu.total_bytes),
            "memory.reserved" => size(0),
            "memory.used" => size(gpu.used_bytes()?),
            "memory.free" => size(gpu.free_bytes?),
            "compute_mode" => "Default".into(),
            "compute_cap" => format!("{major}.{minor}"),
            _ => return None,
        })
    }
}

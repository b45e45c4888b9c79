//! What the plain call, `-L` and `--version` print.

use std::ffi::CStr;
use std::time::SystemTime;

use anywarp_nvml::{Census, DRIVER_VERSION, Gpu};

pub const MEBIBYTE: u64 = 1 << 20;

const EDGE: &str =
    "+-----------------------------------------------------------------------------------------+";
const RULE: &str =
    "+-----------------------------------------+------------------------+----------------------+";
const HEADINGS: &str = "\
| GPU  Name                 Persistence-M | Bus-Id          Disp.A | Volatile Uncorr. ECC |
| Fan  Temp   Perf          Pwr:Usage/Cap |           Memory-Usage | GPU-Util  Compute M. |
|                                         |                        |               MIG M. |
|=========================================+========================+======================|";
const NAME_WIDTH: usize = 29;

pub fn table(census: &Census, gpus: &[&Gpu]) -> String {
    let (time, cuda) = (now(c"%a %b %e %H:%M:%S %Y", false), cuda_version(census));
    let rows = String::from_iter(gpus.iter().map(|gpu| rows(gpu)));
    format!(
        "{time}\n{EDGE}\n\
         | NVIDIA-SMI {DRIVER_VERSION:<22} Driver Version: {DRIVER_VERSION:<14} \
         CUDA Version: {cuda:<8} |\n\
         {RULE}\n{HEADINGS}\n{rows}\n{EDGE}\n| {:<87} |\n{EDGE}\n",
        "Processes: not supported on anywarp's devices"
    )
}

fn rows(gpu: &Gpu) -> String {
    let Gpu { index, name, total_bytes, .. } = gpu;
    let name = match name.chars().count() > NAME_WIDTH {
        true => format!("{name:.*}...", NAME_WIDTH - 3),
        false => name.clone(),
    };
    let size = |bytes: u64| format!("{}MiB", bytes / MEBIBYTE);
    let (used, total) = (gpu.used_bytes().map_or("N/A".into(), size), size(*total_bytes));
    format!(
        "| {index:>3}  {name:<NAME_WIDTH$}  N/A |   {} N/A |                  N/A |\n\
         | N/A   N/A   N/A             N/A /   N/A | {used:>10} / {total:>9} |     N/A      Default |\n\
         |                                         |                        |                  N/A |\n\
         {RULE}\n",
        gpu.bus_id()
    )
}

pub fn list(gpus: &[&Gpu]) -> String {
    let line =
        |Gpu { index, name, uuid, .. }: &&Gpu| format!("GPU {index}: {name} (UUID: {uuid})\n");
    gpus.iter().map(line).collect()
}

pub fn versions(census: &Census) -> String {
    let (release, _) = DRIVER_VERSION.rsplit_once('.').expect("it has three parts");
    format!(
        "NVIDIA-SMI version  : {DRIVER_VERSION}\nNVML version        : {release}\n\
         DRIVER version      : {DRIVER_VERSION}\nCUDA Version        : {}\n",
        cuda_version(census)
    )
}

fn cuda_version(census: &Census) -> String {
    format!("{}.{}", census.cuda_version / 1000, census.cuda_version % 1000 / 10)
}

/// The local time, in a format of `strftime`'s.
pub fn now(format: &CStr, with_milliseconds: bool) -> String {
    let time = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    let mut text = [0u8; 64];
    // SAFETY: zeros are a valid `tm`, and each call gets a place for its result.
    let length = unsafe {
        let mut parts = std::mem::zeroed();
        libc::localtime_r(&(time.as_secs() as libc::time_t), &mut parts);
        libc::strftime(text.as_mut_ptr().cast(), text.len(), format.as_ptr(), &parts)
    };
    let text = String::from_utf8_lossy(&text[..length]);
    if with_milliseconds { format!("{text}.{:03}", time.subsec_millis()) } else { text.into() }
}

//! Intel GPUs as devices, through the Level Zero loader, which is opened at run time.

mod api;
mod arena;
mod compile;
mod event;
mod exit;
mod flags;
mod gpu;
mod imports;
mod kernel;
mod list;
mod managed;
mod map;
mod memory;
mod paging;
mod proofs;
mod properties;
mod queue;
mod sharing;
mod status;
mod transfer;
mod trials;
mod verdicts;

use std::sync::Arc;

use anywarp_device::{Device, Error, Result};
use level_zero_sys::*;

use api::{Api, enumerate};
use gpu::{Gpu, LevelZeroDevice};
use memory::Context;
use properties::Properties;
pub use verdicts::Remember;
use verdicts::{Trust, Verdicts};

const INSTALL_DRIVER: &str = "Install Intel's Level Zero GPU driver (the package libze-intel-gpu1), \
    and check that this user may open /dev/dri/renderD*";

/// Every GPU that can run kernels, discrete ones first. It is an error if there is none.
pub fn devices(remember: Remember) -> Result<Vec<Arc<dyn Device>>> {
    let (api, trust) = (Api::get()?, Trust::from_env()?);
    let unavailable = |cause: &str| {
        Error::Unavailable(format!("Level Zero finds no GPU{cause}. {INSTALL_DRIVER}"))
    };
    // SAFETY: `enumerate` gives a count, and room for that many.
    let drivers = unsafe {
        (api.zeInit(ZE_INIT_FLAG_GPU_ONLY))
            .and_then(|()| enumerate(|count, drivers| api.zeDriverGet(count, drivers)))
            .map_err(|failure| unavailable(&format!(": {failure}")))?
    };

    exit::watch();

    let (mut gpus, mut refusals) = (Vec::new(), Vec::new());
    for driver in drivers {
        match gpus_of(api, driver, trust, remember, &mut refusals) {
            Ok(found) => gpus.extend(found),
            Err(error) => refusals.push(error.to_string()),
        }
    }
    match (gpus.is_empty(), refusals.join(". ")) {
        (true, causes) if causes.is_empty() => return Err(unavailable("")),
        (true, causes) => return Err(Error::Unavailable(causes)),
        (false, causes) if causes.is_empty() => {}
        (false, causes) => tracing::warn!("a GPU is left out: {causes}"),
    }
    gpus.sort_by_key(|gpu| gpu.properties.info.is_integrated);
    Ok(gpus.into_iter().map(|gpu| Arc::new(LevelZeroDevice(Arc::new(gpu))) as _).collect())
}

/// The name of each fast path that the device has, and whether it may be taken. Those that have no
/// verdict yet prove themselves now. A device of another back end has none.
pub fn verdicts(device: &dyn Device) -> Vec<(&'static str, bool)> {
    let all = |gpu| proofs::verdicts(gpu).into_iter().chain(trials::verdicts(gpu)).collect();
    gpu::gpu_of(device).map(all).unwrap_or_default()
}

/// Whether the system has an Intel GPU at all, usable or not.
pub fn has_intel_gpu() -> bool {
    let cards = std::fs::read_dir("/sys/class/drm").into_iter().flatten().flatten();
    (cards.map(|card| std::fs::read_to_string(card.path().join("device/vendor"))))
        .any(|vendor| vendor.is_ok_and(|vendor| vendor.trim() == "0x8086"))
}

/// They share one context, in which host memory serves them all.
fn gpus_of(
    api: &'static Api,
    driver: ze_driver_handle_t,
    trust: Trust,
    remember: Remember,
    refusals: &mut Vec<String>,
) -> Result<Vec<Gpu>> {
    // SAFETY: the loader gave the driver, and `enumerate` gives a count and room for that many.
    let devices = unsafe { enumerate(|count, devices| api.zeDeviceGet(driver, count, devices)) }?;
    let context = Arc::new(Context::new(api, driver)?);
    let mut gpus = Vec::new();
    for device in devices {
        match Properties::query(api, driver, device, trust) {
            Ok(properties) => {
                let verdicts = Verdicts::new(&properties.code_identity, trust, remember);
                gpus.push(Gpu::new(context.clone(), device, properties, verdicts));
            }
            Err(error) => refusals.push(error.to_string()),
        }
    }
    Ok(gpus)
}

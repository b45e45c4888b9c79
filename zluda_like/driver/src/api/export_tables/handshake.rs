//! Answers the private check that the CUDA runtime makes of its driver at start-up.
//!
//! This is all of that code: a build without the feature `runtime-handshake` has none of it.

use cuda_driver_sys::*;
use hmac::{Mac, SimpleHmac};
use md2::Md2;

use super::{RUNTIME, Table};
use crate::core::error::{Result, UNKNOWN};
use crate::core::process::{self, DRIVER_VERSION};
use crate::edge::arguments::{FromC, Out};
use crate::edge::guard;

pub(super) static TABLE: Table<3> = Table::new(&[(1, answer as _)]);

const KEY: u128 = 0x146addae53a9a752aa0841360bf55a9f;
const FIRST_ANSWER: u128 = 0x5c67cb031c184133e8d14c1faa83d38e;
const SECOND_ANSWER: u128 = 0x5c67cb031c184118e8d14c1faa83d38e;

/// The runtime asks three times, with its own version plus 0, 1 and 2.
unsafe extern "C" fn answer(version: u32, unix_seconds: u64, out: *mut [u8; 16]) -> CUresult {
    guard(|| {
        let answer = match version % 10 {
            0 => FIRST_ANSWER.to_be_bytes(),
            1 => SECOND_ANSWER.to_be_bytes(),
            _ => Facts::gather(version, unix_seconds)?.digest()?,
        };
        // SAFETY: the runtime passes room for the answer.
        unsafe { Out::from_c(out) }?.set(answer)
    })
}

/// What both sides know. Each must equal what the public API reports.
struct Facts {
    /// The driver's version, the runtime's, the process and the thread.
    identities: [u32; 4],
    /// The runtime's table, this one, and `answer`.
    addresses: [u64; 3],
    unix_seconds: u64,
    /// Each device's UUID, and its PCI domain, bus and slot.
    devices: Vec<([u8; 16], [i32; 3])>,
}

impl Facts {
    fn gather(version: u32, unix_seconds: u64) -> Result<Facts> {
        const PCI: [CUdevice_attribute; 3] = [
            CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID,
            CU_DEVICE_ATTRIBUTE_PCI_BUS_ID,
            CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID,
        ];
        // SAFETY: it has no preconditions.
        let thread = unsafe { libc::pthread_self() } as u32;
        let gpus = process::get()?.gpus.iter();
        Ok(Facts {
            identities: [DRIVER_VERSION as u32, version, std::process::id(), thread],
            addresses: [RUNTIME.address(), TABLE.address(), TABLE.0[1]].map(|at| at as u64),
            unix_seconds,
            devices: gpus.map(|gpu| (gpu.uuid, PCI.map(|part| gpu.attribute(part)))).collect(),
        })
    }

    fn digest(&self) -> Result<[u8; 16]> {
        let mut mac = SimpleHmac::<Md2>::new_from_slice(&KEY.to_be_bytes()).map_err(|_| UNKNOWN)?;
        self.identities.iter().for_each(|word| mac.update(&word.to_le_bytes()));
        self.addresses.iter().for_each(|word| mac.update(&word.to_le_bytes()));
        mac.update(&self.unix_seconds.to_le_bytes());
        for (uuid, pci) in &self.devices {
            mac.update(uuid);
            pci.iter().for_each(|word| mac.update(&word.to_le_bytes()));
        }
        Ok(mac.finalize().into_bytes().into())
    }
}

#[test]
fn gives_an_answer_that_a_runtime_accepted() {
    let facts = Facts {
        identities: [13050, 13002, 15439, 0x87462000],
        addresses: [0x7ffa875ff9a0, 0x7ffa876001a0, 0x7ffa875c7b2a],
        unix_seconds: 1798213718,
        devices: vec![(std::array::from_fn(|at| at as u8), [1, 2, 3])],
    };
    assert_eq!(facts.digest(), Ok(0x7d1b3711f0041f5e1a67d1fb04f3e248_u128.to_be_bytes()));
}

//! Decides whether a module needs patching, and patches it.

use std::borrow::Cow;

use anywarp_rewrite::{Dialect, Plan, Refusal, Rewritten};
use cuda_driver_sys::{CU_JIT_INPUT_FATBINARY, CU_JIT_INPUT_PTX, CUjitInputType};
use ptx_frontend::container::{self, Ptx};
use ptx_frontend::syntax;
use serde::{Deserialize, Serialize};

use crate::Driver;

/// A module with PTX that the driver would have to compile, and so may need patching.
pub struct Job<'a> {
    driver: &'a Driver,
    dialect: Dialect,
    objects: Vec<Object<'a>>,
}

/// One image of a module. A relocatable module has several.
struct Object<'a> {
    image: &'a [u8],
    ptx: Ptx<'a>,
    has_machine_code: bool,
}

/// What to take from an object that has both PTX and machine code for this GPU.
#[derive(Clone, Copy, PartialEq)]
enum Prefer {
    MachineCode,
    Ptx,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Patched {
    /// What to give the driver in place of the module. Several must be linked.
    pub inputs: Vec<Input>,
    /// What the module's kernels report as their `PTX_VERSION`.
    pub original_target: u32,
    pub refusals: Vec<Refusal>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Input {
    /// PTX with its NUL, a fatbin or a cubin.
    pub bytes: Vec<u8>,
    is_ptx: bool,
}

impl Input {
    pub(crate) fn ptx(text: &str) -> Self {
        Self { bytes: [text.as_bytes(), b"\0"].concat(), is_ptx: true }
    }

    fn binary(bytes: Vec<u8>) -> Self {
        Self { bytes, is_ptx: false }
    }

    /// Options such as `--fmad false` change results, and only a fatbin can carry them.
    fn with_options(text: &str, options: &str) -> Self {
        // Whether code is relocatable follows from the call that it goes to.
        let options: Vec<_> =
            options.split_whitespace().filter(|&word| word != "--compile-only").collect();
        match syntax::parse_items(text) {
            Ok((header, _)) if !options.is_empty() => {
                Self::binary(container::fatbin_of(text, &header, &options.join(" ")))
            }
            _ => Self::ptx(text),
        }
    }

    pub fn kind(&self) -> CUjitInputType {
        if self.is_ptx { CU_JIT_INPUT_PTX } else { CU_JIT_INPUT_FATBINARY }
    }
}

impl<'a> Job<'a> {
    /// Reads headers only. `None` where the driver needs no help, or none can be given.
    pub fn new(driver: &'a Driver, dialect: Dialect, images: &[&'a [u8]]) -> Option<Self> {
        let object = |&image: &&'a [u8]| {
            let ptx = Ptx::select_for_nvidia(&[image], dialect.sm).inspect_err(leave_alone).ok()?;
            Some(Object {
                image,
                ptx,
                has_machine_code: container::has_machine_code(image, dialect.sm),
            })
        };
        let objects: Vec<_> = images.iter().map(object).collect::<Option<_>>()?;
        let is_compiled = objects.iter().all(|object| object.has_machine_code);
        (!is_compiled).then_some(Self { driver, dialect, objects })
    }

    /// The bytes that decide the result, with the dialect, for a cache to hash.
    pub fn stored(&self) -> impl Iterator<Item = &'a [u8]> {
        self.objects.iter().flat_map(|object| match object.has_machine_code {
            true => vec![object.image],
            false => object.ptx.stored().collect(),
        })
    }

    /// `None` where the module should reach the driver as it is. The error is why the driver will
    /// not take it either way.
    pub fn patch(&self) -> Result<Option<Patched>, String> {
        self.patch_with(Prefer::MachineCode)
    }

    /// As [`Self::patch`], with the inputs linked into one if there are several.
    pub fn patch_and_link(&self) -> Result<Option<Patched>, String> {
        let linked = |prefer| {
            let Some(mut patched) = self.patch_with(prefer)? else { return Ok(None) };
            if patched.inputs.len() > 1 {
                patched.inputs = vec![Input::binary(self.driver.link(&patched.inputs)?)];
            }
            Ok(Some(patched))
        };
        match linked(Prefer::MachineCode) {
            // The linker refuses machine code from a toolkit newer than itself.
            Err(why) if self.objects.iter().any(|object| object.has_machine_code) => {
                tracing::info!("linking from PTX alone, since {why}");
                linked(Prefer::Ptx)
            }
            result => result,
        }
    }

    fn patch_with(&self, prefer: Prefer) -> Result<Option<Patched>, String> {
        let (mut sources, mut compiled) = (Vec::<(Cow<'_, str>, &Ptx<'_>)>::new(), Vec::new());
        for Object { image, ptx, has_machine_code } in &self.objects {
            let wants_ptx = !has_machine_code || prefer == Prefer::Ptx;
            match wants_ptx.then(|| ptx.units()) {
                Some(Ok(units)) => sources.extend(units.into_iter().map(|unit| (unit, ptx))),
                Some(Err(why)) if !has_machine_code => leave_alone(&why),
                _ => compiled.push(Input::binary(image.to_vec())),
            }
        }
        let units: Vec<&str> = sources.iter().map(|(unit, _)| unit.as_ref()).collect();
        let rewritten = match Plan::new(&units, self.dialect) {
            Ok(plan) => self.settle(plan)?,
            Err(error) if units.iter().any(|unit| self.is_too_new(unit)) => {
                return Err(error.to_string());
            }
            Err(error) => {
                leave_alone(&error);
                return Ok(None);
            }
        };
        if rewritten.changes.is_empty() && !sources.iter().any(|(_, ptx)| ptx.is_in_cubin()) {
            return Ok(None);
        }
        rewritten.changes.iter().for_each(|change| tracing::info!("patched {change}"));

        let texts = rewritten.units.iter().zip(&sources).map(|(new, (old, ptx))| {
            Input::with_options(new.as_deref().unwrap_or(old), ptx.assembler_options())
        });
        Ok(Some(Patched {
            inputs: texts.chain(compiled).collect(),
            original_target: rewritten.original_target,
            refusals: rewritten.refusals,
        }))
    }

    fn is_too_new(&self, unit: &str) -> bool {
        syntax::parse_items(unit)
            .is_ok_and(|(header, _)| !self.dialect.accepts(header.version, header.target))
    }

    /// PTX newer than our rules may hold forms that they do not know. The driver names them, and
    /// their functions are taken out until it names no more.
    fn settle(&self, mut plan: Plan<'_>) -> Result<Rewritten, String> {
        loop {
            let rewritten = plan.apply();
            let (mut is_replanned, mut complaint) = (false, None);
            for (unit, text) in rewritten.units.iter().enumerate() {
                for (line, reason) in text.iter().flat_map(|text| self.driver.rejected_lines(text))
                {
                    is_replanned |= plan.reject(unit, line, &reason);
                    complaint.get_or_insert(format!("line {line}: {reason}"));
                }
            }
            if !is_replanned {
                return complaint.map_or(Ok(rewritten), Err);
            }
        }
    }
}

fn leave_alone(why: &impl std::fmt::Display) {
    tracing::warn!("an image is not patched: {why}");
}

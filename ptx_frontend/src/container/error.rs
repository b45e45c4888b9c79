//! Why an image gives no PTX.

use std::collections::BTreeSet;
use std::fmt;

use crate::syntax::Target;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ContainerError {
    #[error("{0}")]
    NoPtx(Contents),
    #[error("the file holds no CUDA device code: it has no .nv_fatbin section")]
    NoDeviceCode,
    #[error("the image is damaged: {0}")]
    Malformed(&'static str),
    #[error("the image claims {bytes} bytes, which is over the limit of {limit}")]
    TooLarge { bytes: u64, limit: usize },
}

/// What an image holds in place of PTX.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Contents {
    pub(super) machine_code: BTreeSet<Target>,
    pub(super) lto_ir: BTreeSet<Target>,
}

impl Contents {
    /// What follows "the image holds".
    pub fn summary(&self) -> String {
        let held = [("machine code", &self.machine_code), ("LTO IR", &self.lto_ir)];
        let held = held.iter().filter(|(_, targets)| !targets.is_empty()).map(|(kind, targets)| {
            let targets: Vec<_> = targets.iter().map(Target::to_string).collect();
            format!("{kind} for {}", targets.join(", "))
        });
        match held.collect::<Vec<_>>().join(" and ").as_str() {
            "" => "no PTX and no other code".into(),
            held => format!("no PTX, only {held}"),
        }
    }

    /// For someone who has the source.
    pub fn remedy(&self) -> String {
        let Some(Target { sm, .. }) = self.machine_code.union(&self.lto_ir).next() else {
            return "rebuild it".into();
        };
        format!(
            "rebuild it with `nvcc -gencode arch=compute_{sm},code=compute_{sm}`, which embeds PTX \
             (`-arch=native` and `code=sm_{sm}` do not)"
        )
    }
}

impl fmt::Display for Contents {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the image holds {}; {}", self.summary(), self.remedy())
    }
}

//! What `inspect` found, as text and as JSON.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display};
use std::path::Path;

use anywarp_rewrite::Dialect;
use ptx_frontend::container::{Code, CodeKind};
use serde::Serialize;

use crate::backend::Backend;
use crate::show::{self, printable};

#[derive(Serialize)]
pub struct Report {
    version: u32,
    file: String,
    backends: Vec<String>,
    /// What the verdicts on NVIDIA assume.
    nvidia: Option<Gpu>,
    modules: Vec<Module>,
}

#[derive(Serialize)]
struct Gpu {
    sm: u32,
    ptx_version: String,
}

#[derive(Serialize)]
pub struct Module {
    /// The targets of each form of code.
    images: BTreeMap<&'static str, Vec<String>>,
    /// Why none of it can be translated.
    problem: Option<String>,
    kernels: Vec<Kernel>,
}

#[derive(Serialize)]
pub struct Kernel {
    pub name: String,
    pub demangled: String,
    pub backends: BTreeMap<String, Verdict>,
}

#[derive(Serialize)]
#[serde(tag = "verdict", rename_all = "lowercase")]
pub enum Verdict {
    Runs,
    /// It runs once its PTX is rewritten for NVIDIA's driver.
    Patched,
    Refused {
        reason: String,
    },
}

impl Verdict {
    pub fn refused(reason: impl Display) -> Verdict {
        Verdict::Refused { reason: reason.to_string() }
    }

    fn reason(&self) -> Option<&str> {
        match self {
            Verdict::Refused { reason } => Some(reason),
            Verdict::Runs | Verdict::Patched => None,
        }
    }
}

impl<T, E: Display> From<Result<T, E>> for Verdict {
    fn from(translation: Result<T, E>) -> Verdict {
        translation.map_or_else(Verdict::refused, |_| Verdict::Runs)
    }
}

impl Module {
    pub fn new(code: &[Code], kernels: Vec<Kernel>, problem: Option<String>) -> Module {
        let mut images = BTreeMap::<_, Vec<_>>::new();
        for (kind, target) in BTreeSet::from_iter(code.iter().map(|code| (code.kind, code.target)))
        {
            let kind = match kind {
                CodeKind::Ptx => "PTX",
                CodeKind::MachineCode => "machine code",
                CodeKind::LtoIr => "LTO IR",
            };
            images
                .entry(kind)
                .or_default()
                .push(target.map_or("no target".into(), |it| it.to_string()));
        }
        Module { images, problem, kernels }
    }

    fn table(&self, backends: &[String]) -> String {
        let row = |(name, kernel): (String, &Kernel)| {
            let cell = |backend| match kernel.backends[backend] {
                Verdict::Runs => "runs",
                Verdict::Patched => "runs, patched",
                Verdict::Refused { .. } => "NO",
            };
            [name].into_iter().chain(backends.iter().map(|backend| cell(backend).into())).collect()
        };
        let header = [&["Kernel".into()], backends].concat();
        show::table(&header, header.len(), self.names().into_iter().zip(&self.kernels).map(row))
    }

    fn names(&self) -> Vec<String> {
        show::short_names(self.kernels.iter().map(|kernel| kernel.name.as_str()))
    }

    /// Each cause once, with whom it stops and where.
    fn causes(&self) -> Vec<String> {
        let mut causes = BTreeMap::<_, (BTreeSet<_>, BTreeSet<_>)>::new();
        for (name, kernel) in self.names().into_iter().zip(&self.kernels) {
            for (backend, verdict) in &kernel.backends {
                if let Some(reason) = verdict.reason() {
                    let (kernels, backends) = causes.entry(reason).or_default();
                    kernels.insert(name.clone());
                    backends.insert(backend.as_str());
                }
            }
        }
        let line = |(reason, (kernels, backends)): (_, (BTreeSet<String>, BTreeSet<&str>))| {
            let whom = match kernels.first() {
                Some(name) if kernels.len() == 1 => name.clone(),
                _ => show::count(kernels.len(), "kernel"),
            };
            format!("{whom} on {}: {reason}", Vec::from_iter(backends).join(", "))
        };
        let unnamed = self.problem.clone().filter(|_| self.kernels.is_empty());
        causes.into_iter().map(line).chain(unnamed).collect()
    }
}

impl Report {
    pub fn new(
        file: &Path,
        backends: &[Backend],
        nvidia: Option<Dialect>,
        modules: Vec<Module>,
    ) -> Report {
        Report {
            version: 1,
            file: file.display().to_string(),
            backends: backends.iter().map(Backend::to_string).collect(),
            nvidia: nvidia.map(|it| Gpu { sm: it.sm, ptx_version: it.version.to_string() }),
            modules,
        }
    }

    pub fn all_run(&self) -> bool {
        self.modules.iter().all(|module| module.causes().is_empty())
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (number, module) in (1..).zip(&self.modules) {
            let images = module
                .images
                .iter()
                .map(|(kind, targets)| format!("{kind} for {}", targets.join(", ")));
            writeln!(f, "Module {number}: {}\n", Vec::from_iter(images).join("; "))?;
            if !module.kernels.is_empty() {
                writeln!(f, "{}\n", module.table(&self.backends))?;
            }
            for cause in module.causes() {
                writeln!(f, "{}\n", printable(&cause))?;
            }
        }
        let kernels = || self.modules.iter().flat_map(|module| &module.kernels);
        for backend in &self.backends {
            let running = kernels().filter(|it| it.backends[backend].reason().is_none()).count();
            write!(
                f,
                "{backend}: {running} of {} will run",
                show::count(kernels().count(), "kernel")
            )?;
            if let Some(gpu) =
                self.nvidia.as_ref().filter(|_| *backend == Backend::Nvidia.to_string())
            {
                write!(f, " on sm_{} with a driver that reads PTX {}", gpu.sm, gpu.ptx_version)?;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}

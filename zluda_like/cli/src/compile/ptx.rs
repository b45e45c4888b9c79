//! `anywarp compile --target ptx`: what the NVIDIA back end does to a module, without a driver.

use std::fs;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use anywarp_rewrite::{Dialect, Plan, Refusal};
use ptx_frontend::container::{ContainerError, Ptx};
use ptx_frontend::syntax::{self, Version};

use crate::outputs;

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    /// For ptx: the newest version that the driver reads [default: any]
    #[arg(long, value_name = "X.Y", value_parser = parse_version)]
    ptx_version: Option<Version>,
    /// For ptx: the GPU, as 86 for sm_86 [default: the file's own target]
    #[arg(long, value_name = "NN", value_parser = parse_sm)]
    sm: Option<u32>,
}

impl Options {
    pub fn are_given(&self) -> bool {
        self.ptx_version.is_some() || self.sm.is_some()
    }
}

pub fn parse_version(text: &str) -> Result<Version> {
    let version = Version::parse(text).context("a version looks like 8.7")?;
    let oldest = Dialect::OLDEST.version;
    ensure!(version >= oldest, "the oldest version that can be written is {oldest}");
    Ok(version)
}

pub fn parse_sm(text: &str) -> Result<u32> {
    let digits = text.trim_start_matches("sm_").replace('.', "");
    let sm = digits.parse().ok().context("a GPU looks like 86, 8.6 or sm_86, with no suffix")?;
    let oldest = Dialect::OLDEST.sm;
    ensure!(sm >= oldest, "the oldest GPU that can be written for is sm_{oldest}");
    Ok(sm)
}

/// One file of the output.
struct Unit {
    text: String,
    /// The lines that tell what was done to it.
    notes: Vec<String>,
}

pub fn run(
    modules: &[Vec<&[u8]>],
    options: &Options,
    output: &Path,
    input: &Path,
) -> Result<ExitCode> {
    let (mut units, mut refusals, mut without_ptx) = (Vec::new(), Vec::new(), None);
    for images in modules {
        match rewrite(images, options, &mut refusals).map_err(anyhow::Error::downcast) {
            Ok(more) => units.extend(more),
            // nvcc links a module of machine code alone into every program.
            Err(Ok(error @ ContainerError::NoPtx(_))) => without_ptx = Some(error),
            Err(Ok(error)) => return Err(error.into()),
            Err(Err(error)) => return Err(error),
        }
    }
    if let Some(error) = without_ptx.filter(|_| units.is_empty()) {
        return Err(error.into());
    }

    let is_folder = units.len() > 1 || output.is_dir();
    if is_folder {
        fs::create_dir_all(output).with_context(|| {
            format!("cannot create the folder {} for {} units", output.display(), units.len())
        })?;
    }
    let path =
        |number| if is_folder { output.join(format!("{number}.ptx")) } else { output.into() };
    let paths = Vec::from_iter((1..=units.len()).map(path));
    outputs::check(&paths, [input])?;
    for (Unit { text, notes }, path) in units.iter().zip(paths) {
        outputs::save(&path, text)?;
        notes.iter().for_each(|note| println!("{}: {note}", path.display()));
    }
    refusals.iter().for_each(|refusal| eprintln!("anywarp: {refusal}"));
    Ok(if refusals.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn rewrite(images: &[&[u8]], options: &Options, refusals: &mut Vec<Refusal>) -> Result<Vec<Unit>> {
    let ptx = Ptx::select_for_nvidia(images, options.sm.unwrap_or(u32::MAX))?;
    let sources = ptx.units()?;
    let sources: Vec<&str> = sources.iter().map(AsRef::as_ref).collect();
    let own = syntax::parse_items(sources[0])?.0;
    let dialect = Dialect {
        version: options.ptx_version.unwrap_or(own.version.max(Dialect::NEWEST_VERSION)),
        sm: options.sm.unwrap_or(own.target.sm),
    };
    let rewritten = Plan::new(&sources, dialect)?.apply();
    refusals.extend(rewritten.refusals);

    let unit = |(index, (text, source)): (usize, (Option<String>, &str))| {
        let changes = rewritten.changes.iter().filter(|change| change.unit == index);
        let mut notes: Vec<_> = changes.map(ToString::to_string).collect();
        notes.extend(text.is_none().then(|| "nothing needed changing".into()));
        let options = ptx.assembler_options().trim();
        notes.extend((!options.is_empty()).then(|| format!("assemble it with `ptxas {options}`")));
        Unit { text: text.unwrap_or_else(|| source.into()), notes }
    };
    Ok(rewritten.units.into_iter().zip(sources).enumerate().map(unit).collect())
}

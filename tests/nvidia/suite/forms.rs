//! Every form of the instruction tests, rewritten for each dialect: `ptxas` must accept what is not
//! refused, and what was changed must still give the answers of the original.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::LazyLock;
use std::{env, mem};

use anyhow::{Result, ensure};
use anywarp_forms::{BLOCK_THREADS, Batch, Cuda, Device, Family, HOME, KERNEL, Launch, check};
use anywarp_rewrite::Dialect;
use anywarp_tests::library;

use crate::{assemble, dialects, home, rewrite};

/// The family that has no recorded answers.
const UNRECORDED: &str = "microscaling";

/// It records which products `ptxas` fuses into sums. PTX allows either result, and only the unfused
/// one is left once a product is written in other instructions.
const FUSION: &str = "fusion";
/// Likewise, on the GPUs that have no arithmetic in halves.
const HALF_FUSION: &str = "half_fusion";

/// Rewrites a batch as if the newest nvcc had written it for the newest GPU.
fn as_newest(ptx: &str) -> String {
    format!(".version 9.5\n.target sm_120a\n{}", ptx.splitn(3, '\n').nth(2).unwrap())
}

fn rewritten(ptx: &str, dialect: Dialect) -> String {
    let mut rewritten = rewrite(&as_newest(ptx), dialect);
    assert_eq!(rewritten.refusals, [], "{dialect:?}");
    rewritten.units.remove(0).unwrap()
}

fn families() -> impl Iterator<Item = (&'static Path, Family)> {
    let of = |home| Family::all(home).unwrap().into_iter().map(move |family| (home, family));
    [home(), Path::new(HOME)].into_iter().flat_map(of)
}

/// What becomes of a form, which is one line of PTX.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Disposition {
    Refused,
    Kept(String),
    Changed(String),
}

/// A module with a kernel for each form, and the index of the line that each form is.
fn one_kernel_each(family: &mut Family) -> (String, Vec<usize>) {
    let (mut module, mut line_count, mut places) = (String::new(), 0, Vec::new());
    for (index, form) in mem::take(&mut family.forms).into_iter().enumerate() {
        family.forms = vec![form];
        let ptx = as_newest(&Batch::all(family, 0, false).next().unwrap().ptx);
        let start =
            if index == 0 { 0 } else { ptx.find(&format!(".visible .entry {KERNEL}(")).unwrap() };
        module += &ptx[start..].replace(&format!(" {KERNEL}("), &format!(" {KERNEL}{index}("));
        line_count += ptx[start..].lines().count();
        // After the form come its stores, the `ret` and the kernel's end.
        places.push(line_count - 4);
    }
    (module, places)
}

/// The disposition of each form, by family and dialect.
static DISPOSITIONS: LazyLock<HashMap<(String, Dialect), Vec<Disposition>>> = LazyLock::new(|| {
    let mut dispositions = HashMap::new();
    for (_, mut family) in families() {
        let (module, places) = one_kernel_each(&mut family);
        let old: Vec<_> = module.lines().collect();
        for dialect in dialects() {
            let result = rewrite(&module, dialect);
            let new: Vec<_> = result.units[0].as_ref().unwrap().lines().collect();
            let refused: HashSet<_> = result.refusals.iter().map(|refusal| &refusal.name).collect();
            let disposition = |(index, &place): (usize, &usize)| match new[place] {
                _ if refused.contains(&format!("{KERNEL}{index}")) => Disposition::Refused,
                line if line == old[place] => Disposition::Kept(line.into()),
                line => Disposition::Changed(line.into()),
            };
            dispositions.insert(
                (family.name.clone(), dialect),
                places.iter().enumerate().map(disposition).collect(),
            );
        }
    }
    dispositions
});

fn retain(
    family: &mut Family,
    dialect: Dialect,
    mut wanted: impl FnMut(&'static Disposition) -> bool,
) {
    let mut dispositions = DISPOSITIONS[&(family.name.clone(), dialect)].iter();
    family.forms.retain(|_| wanted(dispositions.next().unwrap()));
}

#[test]
fn ptxas_accepts_every_form_that_is_not_refused() {
    let mut faults = String::new();
    let mut checked = HashMap::<&Disposition, Vec<Dialect>>::new();
    for dialect in dialects().into_iter().rev() {
        for (_, mut family) in families() {
            retain(&mut family, dialect, |disposition| {
                let checked = checked.entry(disposition).or_default();
                let implies =
                    |older: &Dialect| older.version <= dialect.version && older.sm <= dialect.sm;
                let is_implied = checked.iter().any(implies);
                checked.push(dialect);
                *disposition != Disposition::Refused && !is_implied
            });
            if !family.forms.is_empty() {
                let (module, _) = one_kernel_each(&mut family);
                faults.extend(assemble(&rewritten(&module, dialect), dialect).err());
            }
        }
    }
    assert!(faults.is_empty(), "{faults}");
}

#[test]
fn the_forms_written_for_rewrites_are_never_refused() {
    for dialect in dialects() {
        for mut family in Family::all(home()).unwrap() {
            retain(&mut family, dialect, |disposition| *disposition == Disposition::Refused);
            let refused: Vec<_> = family.forms.iter().map(|form| &form.text).collect();
            assert!(refused.is_empty(), "{dialect:?}: {refused:#?}");
        }
    }
}

/// The back end that `ANYWARP_BACKEND` names, or else the CPU.
fn device() -> Cuda {
    static CACHE: LazyLock<tempfile::TempDir> =
        LazyLock::new(|| tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap());
    // SAFETY: other tests read the environment through `std` alone, which locks it.
    unsafe {
        env::set_var("ANYWARP_BACKEND", env::var_os("ANYWARP_BACKEND").unwrap_or("cpu".into()));
        env::set_var("ANYWARP_CACHE_DIR", CACHE.path());
    }
    Cuda::open(library().as_os_str()).unwrap()
}

struct Rewriting<'a>(&'a Cuda, Dialect);

impl Device for Rewriting<'_> {
    fn run(&self, ptx: &str, launch: &Launch, memory: &mut [u8]) -> Result<()> {
        self.0.run(&rewritten(ptx, self.1), launch, memory)
    }
}

/// `tests/forms` holds the originals to these same answers.
#[test]
fn rewritten_forms_give_the_hardwares_answers() {
    let device = device();
    let mut seen = HashSet::new();
    let mut faults = Vec::new();
    for dialect in dialects() {
        let is_decided = |name: &str| match name {
            UNRECORDED | FUSION => false,
            HALF_FUSION => dialect.sm >= 53,
            _ => true,
        };
        for (home, mut family) in families().filter(|(_, family)| is_decided(&family.name)) {
            retain(&mut family, dialect, |disposition| {
                matches!(disposition, Disposition::Changed(_)) && seen.insert(disposition)
            });
            // What these read depends on the other forms of their batch.
            family
                .forms
                .retain(|form| !["%column", "%memory"].iter().any(|it| form.text.contains(it)));
            if !family.forms.is_empty() {
                let fault = check(&Rewriting(&device, dialect), &family, home).err();
                faults.extend(fault.map(|fault| format!("{dialect:?}: {fault:#}")));
            }
        }
    }
    println!("{} rewritten forms", seen.len());
    assert!(seen.len() > 500, "only {} forms were rewritten", seen.len());
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// Runs a kernel as it is and rewritten, and fails unless both leave the same memory.
struct BeforeAndAfter<'a>(Rewriting<'a>);

impl Device for BeforeAndAfter<'_> {
    fn run(&self, ptx: &str, launch: &Launch, memory: &mut [u8]) -> Result<()> {
        let mut after = memory.to_vec();
        self.0.0.run(&as_newest(ptx), launch, memory)?;
        self.0.run(ptx, launch, &mut after)?;
        let difference = memory.iter().zip(&after).position(|(before, after)| before != after);
        ensure!(difference.is_none(), "the results differ at byte {difference:?} of:\n{ptx}");
        Ok(())
    }
}

#[test]
fn unrecorded_forms_give_the_same_results_before_and_after() {
    let (device, [newest, ..]) = (device(), dialects());
    let (_, family) = families().find(|(_, family)| family.name == UNRECORDED).unwrap();
    for batch in Batch::all(&family, 16 * BLOCK_THREADS as usize, false) {
        batch.run(&BeforeAndAfter(Rewriting(&device, newest))).unwrap();
    }
}

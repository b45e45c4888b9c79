//! Builds the areas' programs into one folder, with the images that they load, and runs them there.
//! A copy of that folder runs on any machine that has a driver.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, OnceLock};

use anywarp_tests::{Nvcc, Outcome, Run, repository};

/// Each image's name, its source, and its flags. CUDA 12 builds them, so that any driver of CUDA 13
/// reads their PTX.
const IMAGES: [(&str, &str, &str); 7] = [
    ("kernels.ptx", "kernels.cu", "-arch=sm_75 -ptx"),
    ("kernels.fatbin", "kernels.cu", "-arch=compute_75 -fatbin"),
    ("with_ptx.cubin", "kernels.cu", "-arch=sm_90 -cubin -lineinfo"),
    ("without_ptx.fatbin", "callee.cu", "-gencode arch=compute_75,code=sm_75 -fatbin"),
    ("callee.ptx", "callee.cu", "-arch=sm_75 -rdc=true -ptx"),
    ("callee.o", "callee.cu", "-arch=compute_75 -rdc=true -c"),
    ("callee.a", "callee.cu", "-arch=compute_75 -rdc=true -lib"),
];

static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("api");
    let support = repository().join("tests/api/support");
    fs::create_dir_all(&folder).unwrap();
    for (name, source, flags) in IMAGES {
        let image = Nvcc::cuda12().flags(flags).build(support.join(source));
        fs::copy(image, folder.join(name)).unwrap();
    }
    fs::copy(support.join("blank_calls.txt"), folder.join("blank_calls.txt")).unwrap();
    folder
});

pub type Test = (&'static str, fn());

pub struct Area {
    pub name: String,
    pub source: PathBuf,
    program: OnceLock<PathBuf>,
    on_the_cpu: OnceLock<Outcome>,
}

impl Area {
    pub fn all() -> &'static [Area] {
        static ALL: LazyLock<Vec<Area>> = LazyLock::new(|| {
            let sources = fs::read_dir(repository().join("tests/api/areas")).unwrap();
            let mut areas: Vec<_> = sources.map(|entry| Area::new(entry.unwrap().path())).collect();
            areas.sort_by(|a, b| a.name.cmp(&b.name));
            areas
        });
        &ALL
    }

    pub fn named(name: &str) -> &'static Area {
        Area::all().iter().find(|area| area.name == name).unwrap()
    }

    fn new(source: PathBuf) -> Area {
        let name = source.file_stem().unwrap().to_str().unwrap().to_owned();
        Area { name, source, program: OnceLock::new(), on_the_cpu: OnceLock::new() }
    }

    fn program(&self) -> &Path {
        self.program.get_or_init(|| {
            let nvcc = Nvcc::cuda13().flags("-std=c++17 -cudart none -nodlink -lcuda");
            let staged = FOLDER.join(&self.name);
            // A link, since a file that is open for writing in any thread cannot be run.
            let _ = fs::remove_file(&staged);
            std::os::unix::fs::symlink(nvcc.build(&self.source), &staged).unwrap();
            staged
        })
    }

    pub fn run(&self) -> Run {
        let run = Run::preloaded(self.program()).backend("cpu");
        run.current_dir(&*FOLDER).cache(FOLDER.join("cache"))
    }

    /// The run with two CPU devices, which logs every call.
    pub fn on_the_cpu(&self) -> &Outcome {
        self.on_the_cpu.get_or_init(|| {
            let run = self.run().env("ANYWARP_CPU_DEVICES", "2");
            run.env("ANYWARP_LOG", "trace").finish()
        })
    }
}

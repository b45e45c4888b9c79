//! Says where an image without PTX came from, and what its user can do about it.

use std::ffi::c_void;
use std::path::{Path, PathBuf};

use ptx_frontend::container::Contents;

use super::backend::file_at;

const PYTORCH: [&str; 4] = ["/libtorch_", "/torch/lib/", "/torchvision/", "/torchaudio/"];
const CLOSED: [&str; 11] = [
    "/libcublas",
    "/libcudnn",
    "/libcudss",
    "/libcufft",
    "/libcurand",
    "/libcusolver",
    "/libcusparse",
    "/libcutensor",
    "/libnccl",
    "/libnpp",
    "/libnvjpeg",
];

/// It must be called within the call that loads the image.
pub fn explain(contents: &Contents, image: &[u8]) -> String {
    let holder = file_at(image.as_ptr().cast()).map(|file| (file, "in"));
    let Some((file, relation)) = holder.or_else(|| Some((caller()?, "loaded by"))) else {
        return contents.to_string();
    };
    let file = file.to_string_lossy();
    let is_among = |marks: &[&str]| marks.iter().any(|mark| file.contains(mark));
    let remedy = if is_among(&CLOSED) {
        "work that needs this code of NVIDIA's runs only on an NVIDIA GPU, so have the program do \
         it on the host; docs/libraries.md says which libraries anywarp replaces"
            .into()
    } else if is_among(&PYTORCH) {
        "PyTorch from PyPI has none, so install conda-forge's build: \
         `CONDA_OVERRIDE_CUDA=12.9 conda install -c conda-forge 'pytorch=*=cuda129*'`"
            .into()
    } else if is_among(&["-packages/"]) && relation == "in" {
        format!(
            "install a build that has some, as conda-forge's often do, or {}",
            contents.remedy()
        )
    } else {
        contents.remedy()
    };
    format!("an image {relation} {file} holds {}; {remedy}", contents.summary())
}

/// The nearest file on the stack that is neither the driver nor the runtime.
fn caller() -> Option<PathBuf> {
    let mut frames = [std::ptr::null_mut(); 128];
    // SAFETY: it gets room for that many.
    let count = unsafe { libc::backtrace(frames.as_mut_ptr(), frames.len() as i32) };
    let own = file_at(caller as *const c_void)?;
    let is_between = |file: &Path| file == own || file.to_string_lossy().contains("/libcudart");
    let files = frames[..count as usize].iter().filter_map(|&frame| file_at(frame));
    files.skip_while(|file| *file != own).find(|file| !is_between(file))
}

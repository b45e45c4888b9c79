//! Failures, sorted by the CUDA error that they become. Each text names the cause and the remedy.

use ptx_frontend::ir::Trap;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("the device has no room for {0} more bytes")]
    OutOfMemory(u64),
    /// The back end cannot start here.
    #[error("{0}")]
    Unavailable(String),
    /// Valid work that this back end cannot do.
    #[error("{0}")]
    Unsupported(String),
    /// A kernel or a launch is past one of the device's limits.
    #[error("{0}")]
    Limit(String),
    /// The compiler is missing, or is not this build's.
    #[error("{0}")]
    Compiler(String),
    /// Valid input made the translator or a compiler fail.
    #[error("{0}; please report this bug in anywarp")]
    Bug(String),
    /// A kernel went wrong while it ran.
    #[error("{message}")]
    Fault { fault: Fault, message: String },
    /// The device or its driver failed.
    #[error("{0}")]
    Lost(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Trap(Trap),
    IllegalAddress,
    MisalignedAddress,
}

//! Why a module does not load, or a kernel does not translate.

use crate::syntax::SyntaxError;

/// A message cuts the names that it quotes, which can be of any length.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The text is not PTX. `unit` says which of the module's units it is in.
    #[error("malformed PTX at {error}")]
    Malformed { unit: usize, error: SyntaxError },
    /// The units do not fit together: a symbol is missing, or defined twice.
    #[error("{0:.8000}")]
    Link(String),
    /// Valid PTX that we cannot run. Only the kernels that reach it fail.
    #[error("kernel {kernel:.4000} cannot run: line {line}: `{opcode:.200}`: {reason:.4000}")]
    Unsupported { kernel: String, line: u32, opcode: String, reason: String },
    #[error("{0:.8000}")]
    Limit(String),
    #[error("the module has no kernel named {0:.4000}")]
    NoSuchKernel(String),
}

pub(crate) type Result<T, E = Refusal> = std::result::Result<T, E>;

/// What is wrong with one statement, before its place is known.
#[derive(Debug)]
pub(crate) struct Refusal {
    pub kind: RefusalKind,
    pub reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RefusalKind {
    Malformed,
    Unsupported,
    Limit,
}

impl Refusal {
    pub fn malformed(reason: impl Into<String>) -> Refusal {
        Refusal { kind: RefusalKind::Malformed, reason: reason.into() }
    }

    pub fn unsupported(reason: impl Into<String>) -> Refusal {
        Refusal { kind: RefusalKind::Unsupported, reason: reason.into() }
    }

    pub fn limit(reason: impl Into<String>) -> Refusal {
        Refusal { kind: RefusalKind::Limit, reason: reason.into() }
    }
}

//! `curandStatus_t`, which tells more mistakes apart than other libraries' statuses.

use anywarp_base::{Error, edge};

pub type Outcome<T = ()> = Result<T, Failure>;

#[derive(Clone, Copy, Debug)]
pub enum Failure {
    NoSuchObject = 101,
    OutOfMemory = 102,
    WrongType = 103,
    OutOfRange = 104,
    LengthNotMultiple = 105,
    LaunchFailed = 201,
    NoDevice = 203,
    /// cuRAND has no status for it. This one says that the GPU lacks a feature.
    NotSupported = 204,
    Internal = 999,
}

impl Failure {
    pub fn unless(self, condition: bool) -> Outcome {
        if condition { Ok(()) } else { Err(self) }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Failure {
        match error {
            Error::NotInitialized => Failure::NoDevice,
            Error::InvalidValue => Failure::OutOfRange,
            Error::NotSupported => Failure::NotSupported,
            Error::OutOfMemory => Failure::OutOfMemory,
            Error::ExecutionFailed => Failure::LaunchFailed,
            Error::Internal => Failure::Internal,
        }
    }
}

impl edge::Failure for Failure {
    const INVALID: Failure = Failure::OutOfRange;
    const BUG: Failure = Failure::Internal;
}

#[repr(transparent)]
pub struct Status(i32);

impl edge::Status<Failure> for Status {
    fn of(outcome: Outcome) -> Status {
        Status(outcome.map_or_else(|failure| failure as i32, |()| 0))
    }
}

//! `cufftResult`

use std::cell::Cell;

use anywarp_base::{Error, Result, edge};

/// The invalid values that have a status of their own.
#[derive(Clone, Copy)]
pub enum Invalid {
    Plan = 1,
    Type = 3,
    Size = 8,
    WorkArea = 13,
}

thread_local! {
    /// Which one the call in progress has met.
    static MET: Cell<Option<Invalid>> = const { Cell::new(None) };
}

impl Invalid {
    /// For the call to end with.
    pub fn error(self) -> Error {
        MET.set(Some(self));
        Error::InvalidValue
    }

    pub fn unless(self, condition: bool) -> Result {
        if condition { Ok(()) } else { Err(self.error()) }
    }
}

#[repr(transparent)]
pub struct Status(i32);

impl edge::Status for Status {
    fn of(result: Result) -> Status {
        Status(match result {
            Ok(()) => 0,
            Err(Error::OutOfMemory) => 2,
            Err(Error::InvalidValue) => MET.take().map_or(4, |it| it as i32),
            Err(Error::Internal) => 5,
            Err(Error::ExecutionFailed) => 6,
            Err(Error::NotInitialized) => 7,
            Err(Error::NotSupported) => 16,
        })
    }
}

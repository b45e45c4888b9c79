//! The arguments whose objects only `api` knows. `edge::arguments` converts the others.

use super::library::BadLibrary;
use super::link::Linker;
use super::prelude::*;
use crate::core::Library;
use crate::edge::arguments::FromC;

impl FromC<CUlinkState, Error> for Arc<Linker> {
    unsafe fn from_c(raw: CUlinkState) -> Result<Self> {
        Object::get(raw)
    }
}

impl FromC<CUlibrary, Error> for Arc<Library> {
    unsafe fn from_c(raw: CUlibrary) -> Result<Self> {
        Object::get(raw).or_else(|_| Err(BadLibrary::get(raw)?.error))
    }
}

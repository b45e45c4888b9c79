//! The IR as text, which reads back as the same IR.
//!
//! ```text
//! entry fn0
//! parameter_bytes 8
//! fn0 = clear -> () {
//!   slot0: 16 bytes, aligned to 4
//!   var0: b32
//! block0():
//!   v0: b32 = 0x0
//!   v1: b64 = Load.Param v0                 ; line 7
//!   Store.Global.Relaxed.Device v1, v0
//!   exit
//! }
//! ```
//!
//! A `;` starts a comment, unless it gives an instruction's line of PTX. A fact about the program
//! that is left out is zero.

mod mnemonic;
mod parser;
mod printer;
#[cfg(test)]
mod tests;

pub use parser::ParseError;

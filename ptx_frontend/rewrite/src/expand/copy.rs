//! Asynchronous copies that the GPU makes itself, in an older form.

use ptx_frontend::syntax::{Commas, Operand};

use super::Site;

/// `.ignore_oob` leaves the ignored bytes undefined. They share an aligned chunk of 16 with bytes
/// that are read, so reading them too cannot fault.
pub fn read_whole_chunks(site: &Site<'_>) -> Option<String> {
    let [to, from, bytes, _, _, rest @ ..] = site.operands() else { return None };
    let copy = site.mnemonic(&["ignore_oob"], None);
    Some(format!("{copy} {to}, {from}, {bytes}, {};", Commas(rest)))
}

/// `cp.async` with a count where it had the predicate `ignore-src`.
pub fn with_source_size(site: &Site<'_>) -> Option<String> {
    let [to, from, bytes, ignore] = site.operands() else { return None };
    let choice = match ignore {
        Operand::Not(reads) => format!("{bytes}, 0, {reads}"),
        _ => format!("0, {bytes}, {ignore}"),
    };
    let copy = &site.instruction.mnemonic;
    Some(format!("selp.u32 #r_read, {choice}; {copy} {to}, {from}, {bytes}, #r_read;"))
}

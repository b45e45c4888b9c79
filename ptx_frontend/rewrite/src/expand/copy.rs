//! Asynchronous copies as ordinary loads and stores. A copy may finish as early as it likes, so
//! nothing is then left to wait for.

use ptx_frontend::syntax::{Commas, Constant, Operand};

use super::Site;
use crate::names::Kind;

/// Runs `body` with `#r_done` at each multiple of `step` below `bytes`, advancing the `pointers`.
fn each_step(bytes: &Operand<'_>, step: u32, pointers: &[&str], body: &str) -> String {
    let advance = pointers.iter().map(|pointer| {
        let ty = if pointer.starts_with("#d_") { "u64" } else { "u32" };
        format!("add.{ty} {pointer}, {pointer}, {step};")
    });
    let advance: String = advance.collect();
    let read = if matches!(bytes, Operand::Name(_)) { "cvt.u32.u32" } else { "mov.u32" };
    format!(
        "{read} #r_bytes, {bytes};
         mov.u32 #r_done, 0;
         #L_step:
         setp.ge.u32 #p_finished, #r_done, #r_bytes;
         @#p_finished bra #L_finished;
         {body} {advance}
         add.u32 #r_done, #r_done, {step};
         bra #L_step;
         #L_finished:"
    )
}

const CHUNK: &str = "{#r_x, #r_y, #r_z, #r_w}";

/// `.ignore_oob` leaves the ignored bytes undefined. They share an aligned chunk of 16 with bytes
/// that are read, so reading them too cannot fault.
pub fn read_whole_chunks(site: &Site<'_>) -> Option<String> {
    let [to, from, bytes, _, _, rest @ ..] = site.operands() else { return None };
    let copy = site.mnemonic(&["ignore_oob"], None);
    Some(format!("{copy} {to}, {from}, {bytes}, {};", Commas(rest)))
}

/// `.cp_mask` chooses bytes within each chunk of 16.
pub fn masked(site: &Site<'_>) -> Option<String> {
    let [to, from, bytes, .., mask] = site.operands() else { return None };
    let (to, from) = (site.address_into("#d_to", to)?, site.address_into("#r_from", from)?);
    let copy = each_step(
        bytes,
        1,
        &["#d_to", "#r_from"],
        "and.b32 #r_bit, #r_done, 15;
         bfe.u32 #r_bit, #r_mask, #r_bit, 1;
         setp.ne.u32 #p_chosen, #r_bit, 0;
         @#p_chosen ld.shared.u8 #h_byte, [#r_from];
         @#p_chosen st.global.u8 [#d_to], #h_byte;",
    );
    Some(format!(
        "{to} {from} mov.b16 #h_mask, {mask}; cvt.u32.u16 #r_mask, #h_mask;
         fence.proxy.async; {copy} fence.proxy.async;"
    ))
}

pub fn bulk(site: &Site<'_>) -> Option<String> {
    let [to, from, bytes, rest @ ..] = site.operands() else { return None };
    let first_space = site.one_of(&["global", "shared::cta", "shared::cluster"])?;
    let (shared, global) = (("shared", "#r_shared"), ("global", "#d_global"));
    let (target, source) =
        if first_space == "global" { (global, shared) } else { (shared, global) };
    if !site.has("global") {
        return None;
    }
    let step = format!(
        "ld.{}.v4.b32 {CHUNK}, [{}]; st.{}.v4.b32 [{}], {CHUNK};",
        source.0, source.1, target.0, target.1
    );
    let mut text = site.address_into(target.1, to)? + &site.address_into(source.1, from)?;
    text += &each_step(bytes, 16, &[shared.1, global.1], &step);
    if !site.has("bulk_group") {
        text += &format!("mbarrier.complete_tx.shared.b64 {}, #r_bytes;", rest.first()?);
    }
    Some(text)
}

/// `st.bulk`
pub fn zero_fill(site: &Site<'_>) -> Option<String> {
    let [to, bytes, _] = site.operands() else { return None };
    let (space, pointer) =
        if site.has("shared::cta") { (".shared", "#r_to") } else { ("", "#d_to") };
    let fill = each_step(bytes, 8, &[pointer], &format!("st{space}.b64 [{pointer}], 0;"));
    Some(site.address_into(pointer, to)? + &fill)
}

/// Sets `#r_read` to the number of bytes that `cp.async` reads. It fills the rest with zeros.
fn bytes_read(site: &Site<'_>) -> Option<String> {
    Some(match &site.operands()[2..] {
        [bytes, Operand::Name(ignore)] if site.names.kind(ignore) == Kind::Predicate => {
            format!("selp.u32 #r_read, 0, {bytes}, {ignore};")
        }
        [bytes, Operand::Not(ignore)] => format!("selp.u32 #r_read, {bytes}, 0, {ignore};"),
        [read] | [_, read] => format!("mov.u32 #r_read, {read};"),
        _ => return None,
    })
}

/// `cp.async` with a count where it had the predicate `ignore-src`.
pub fn with_source_size(site: &Site<'_>) -> Option<String> {
    let [to, from, bytes, _] = site.operands() else { return None };
    Some(format!(
        "{} {} {to}, {from}, {bytes}, #r_read;",
        bytes_read(site)?,
        site.instruction.mnemonic
    ))
}

/// `cp.async` of 4, 8 or 16 bytes.
pub fn small(site: &Site<'_>) -> Option<String> {
    let [to, from, bytes, rest @ ..] = site.operands() else { return None };
    let (vector, words) = match bytes {
        Operand::Constant(Constant::Int(4)) => ("", "#r_x"),
        Operand::Constant(Constant::Int(8)) => (".v2", "{#r_x, #r_y}"),
        Operand::Constant(Constant::Int(16)) => (".v4", CHUNK),
        _ => return None,
    };
    let whole =
        format!("ld.global{vector}.b32 {words}, {from}; st.shared{vector}.b32 {to}, {words};");
    if rest.is_empty() {
        return Some(whole);
    }
    let read = bytes_read(site)?;
    let pointers = site.address_into("#r_to", to)? + &site.address_into("#d_from", from)?;
    let partial = each_step(
        bytes,
        1,
        &["#r_to", "#d_from"],
        "setp.lt.u32 #p_inside, #r_done, #r_read;
         mov.b16 #h_byte, 0;
         @#p_inside ld.global.u8 #h_byte, [#d_from];
         st.shared.u8 [#r_to], #h_byte;",
    );
    Some(format!(
        "{read}
         setp.ne.u32 #p_partial, #r_read, {bytes};
         @#p_partial bra #L_partial;
         {whole}
         bra #L_finished;
         #L_partial:
         {pointers} {partial}"
    ))
}

//! Operations across the lanes of a warp, from votes and shuffles.

use ptx_frontend::syntax::{Commas, Operand};

use super::Site;

/// `shfl` and `vote` without `.sync` act on the lanes that happen to run together.
pub fn with_active_mask(site: &Site<'_>) -> Option<String> {
    let (opcode, modifiers) = site.instruction.mnemonic.split_once('.')?;
    let operands = Commas(site.operands());
    Some(format!("activemask.b32 #r_mask; {opcode}.sync.{modifiers} {operands}, #r_mask;"))
}

/// Waits for the lanes of `mask`. Sets `#r_mask` to it and `#r_members` to those that have not exited.
fn gather(mask: &Operand<'_>) -> String {
    format!(
        "mov.b32 #r_mask, {mask};
         setp.eq.u32 #p_here, #r_mask, #r_mask;
         vote.sync.ballot.b32 #r_members, #p_here, #r_mask;
         and.b32 #r_members, #r_members, #r_mask;"
    )
}

/// Runs `body` with `#r_lane` set to each member in turn.
fn each_member(body: &str) -> String {
    format!(
        "mov.b32 #r_left, #r_members;
         #L_member:
         bfind.u32 #r_lane, #r_left;
         shl.b32 #r_bit, 1, #r_lane;
         {body}
         xor.b32 #r_left, #r_left, #r_bit;
         setp.ne.u32 #p_more, #r_left, 0;
         @#p_more bra #L_member;"
    )
}

/// Elects the lowest lane.
pub fn elect(site: &Site<'_>) -> Option<String> {
    let [Operand::Pair(results), mask] = site.operands() else { return None };
    let [lane, is_elected] = &**results;
    let lane = if *lane == Operand::Sink { "#r_unused".into() } else { lane.to_string() };
    let gather = gather(mask);
    Some(format!(
        "{gather}
         brev.b32 #r_lowest, #r_members;
         clz.b32 #r_lowest, #r_lowest;
         mov.u32 #r_own, %laneid;
         setp.eq.u32 {is_elected}, #r_own, #r_lowest;
         mov.b32 {lane}, #r_lowest;"
    ))
}

/// A butterfly for a whole warp, and otherwise one member at a time.
pub fn reduce(site: &Site<'_>) -> Option<String> {
    let [result, value, mask] = site.operands() else { return None };
    let operation = site.one_of(&["add", "min", "max", "and", "or", "xor"])?;
    let ty = site.types().pop()?;
    let combine = format!("{operation}{}.{ty} #r_total, #r_total, #r_other;", site.only(&["NaN"]));
    let read = if site.has("abs") { "abs.f32" } else { "mov.b32" };
    let start = if matches!(operation, "add" | "xor") { "0" } else { "#r_own" };
    let butterfly = [16, 8, 4, 2, 1]
        .map(|step| {
            format!("shfl.sync.bfly.b32 #r_other, #r_total, {step}, 31, #r_mask; {combine}")
        })
        .concat();
    let gather = gather(mask);
    let one_by_one = each_member(&format!(
        "shfl.sync.idx.b32 #r_other, #r_own, #r_lane, 31, #r_mask; {combine}"
    ));
    Some(format!(
        "{read} #r_own, {value};
         {gather}
         setp.ne.u32 #p_partial, #r_members, 0xffffffff;
         @#p_partial bra #L_partial;
         mov.b32 #r_total, #r_own;
         {butterfly}
         bra #L_done;
         #L_partial:
         mov.b32 #r_total, {start};
         {one_by_one}
         #L_done:
         mov.b32 {result}, #r_total;"
    ))
}

pub fn matching(site: &Site<'_>) -> Option<String> {
    let [results, value, mask] = site.operands() else { return None };
    let read = if site.has("b64") {
        format!("mov.b64 #d_own, {value}; mov.b64 {{#r_low, #r_high}}, #d_own;")
    } else {
        format!("mov.b32 #r_low, {value}; mov.b32 #r_high, 0;")
    };
    let compare = each_member(
        "shfl.sync.idx.b32 #r_other, #r_low, #r_lane, 31, #r_mask;
         setp.eq.u32 #p_same, #r_other, #r_low;
         shfl.sync.idx.b32 #r_other, #r_high, #r_lane, 31, #r_mask;
         setp.eq.and.u32 #p_same, #r_other, #r_high, #p_same;
         @#p_same or.b32 #r_same, #r_same, #r_bit;",
    );
    let mut text = format!("{read} {} mov.b32 #r_same, 0; {compare}", gather(mask));
    if site.has("all") {
        text += "setp.eq.u32 #p_all, #r_same, #r_members; selp.b32 #r_same, #r_members, 0, #p_all;";
    }
    let results =
        if let Operand::Pair(pair) = results { &pair[..] } else { std::slice::from_ref(results) };
    for (result, (ty, value)) in results.iter().zip([("b32", "#r_same"), ("pred", "#p_all")]) {
        if *result != Operand::Sink {
            text += &format!("mov.{ty} {result}, {value};");
        }
    }
    Some(text)
}

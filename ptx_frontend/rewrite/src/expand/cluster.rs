//! Clusters, for a GPU where each block is its own, and work stealing that never finds work.

use ptx_frontend::syntax::{self, Constant, Instruction, Operand, Statement};

use super::Site;

/// A request to cancel another block may always fail. Its response is opaque, so it is not written.
pub fn launch_control(site: &Site<'_>) -> Option<String> {
    Some(match site.operands() {
        [_, barrier] if site.has("multicast::cluster::all") => answer_every_block(site, barrier)?,
        [_, barrier] if site.has("try_cancel") => {
            let space = site.only(&["shared::cta"]);
            format!("mbarrier.complete_tx.relaxed.cta{space}.b64 {barrier}, 16;")
        }
        [result, _] if site.has("is_canceled") => format!("setp.ne.u32 {result}, 0, 0;"),
        [Operand::Vector(results), _] => {
            let results = results.iter().filter(|result| **result != Operand::Sink);
            results.map(|result| format!("mov.b32 {result}, 0;")).collect()
        }
        [result, _] if !site.has("v4") => format!("mov.b32 {result}, 0;"),
        _ => return None,
    })
}

/// Signals the barrier at the same place in each block of the cluster.
fn answer_every_block(site: &Site<'_>, barrier: &Operand<'_>) -> Option<String> {
    let (space, ty, own, theirs) = match site.has("shared::cta") {
        true => (".shared::cluster", "u32", "#r_own", "#r_theirs"),
        false => ("", "u64", "#d_own", "#d_theirs"),
    };
    Some(format!(
        "{} mov.u32 #r_rank, %cluster_nctarank;
         #L_block:
         sub.u32 #r_rank, #r_rank, 1;
         mapa{space}.{ty} {theirs}, {own}, #r_rank;
         mbarrier.complete_tx.relaxed.cluster{space}.b64 [{theirs}], 16;
         setp.ne.u32 #p_more, #r_rank, 0;
         @#p_more bra #L_block;",
        site.address_into(own, barrier)?
    ))
}

/// An arrival followed at once by its wait is a barrier of the block. Apart, they have no equivalent.
pub fn barrier(site: &Site<'_>) -> Option<String> {
    let is_code = |statement: &&Statement<'_>| !matches!(statement, Statement::Annotation(_));
    let is_partner = |statement: Option<&Statement<'_>>, half| {
        matches!(statement, Some(Statement::Instruction(other))
            if other.mnemonic.starts_with(half) && other.guard == site.instruction.guard)
    };
    if site.has("arrive") {
        is_partner(site.after.iter().find(is_code), "barrier.cluster.wait").then(String::new)
    } else {
        let is_paired = is_partner(site.before.iter().rfind(is_code), "barrier.cluster.arrive");
        let is_free = !syntax::instructions(site.body).any(may_divide_barrier_zero);
        (is_paired && is_free).then(|| "barrier.sync 0;".into())
    }
}

/// Whether the instruction may use barrier 0 for only some of the block's threads.
fn may_divide_barrier_zero(instruction: &Instruction<'_>) -> bool {
    let operands = match &instruction.operands[..] {
        [_, rest @ .., _] if instruction.has_modifier("red") => rest,
        operands => operands,
    };
    matches!(instruction.opcode(), "bar" | "barrier")
        && operands.len() == 2
        && !matches!(operands[0], Operand::Constant(Constant::Int(1..)))
}

//! Operations across the lanes of a warp.

use ptx_frontend::syntax::Commas;

use super::Site;

/// `shfl` and `vote` without `.sync` act on the lanes that happen to run together.
pub fn with_active_mask(site: &Site<'_>) -> Option<String> {
    let (opcode, modifiers) = site.instruction.mnemonic.split_once('.')?;
    let operands = Commas(site.operands());
    Some(format!("activemask.b32 #r_mask; {opcode}.sync.{modifiers} {operands}, #r_mask;"))
}

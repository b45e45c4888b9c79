//! Rewrites of all that is not an instruction: declarations, pragmas and function directives.

use ptx_frontend::syntax::{
    AddressInitializer, Annotation, Declaration, Function, Initializer, StateSpace,
};

use super::dialect::Needs::{self, Since};
use super::dialect::Retarget;
use super::edit::Edit;
use super::statements::Problem;

/// Debugging data as today's compilers write it needs this.
pub(super) const DEBUG_DATA: Needs = Since(75, 0);

const PRAGMAS: [(&str, Needs); 5] = [
    ("mma_throughput", Since(93, 0)),
    ("used_bytes_mask", Since(83, 50)),
    ("enable_smem_spilling", Since(90, 75)),
    ("frequency", Since(90, 0)),
    ("blocksareclusters", Since(90, 0)),
];

/// Function directives, each with whether it is only a hint.
const DIRECTIVES: [(&str, Needs, bool); 9] = [
    ("noreturn", Since(64, 30), true),
    ("maxclusterrank", Since(78, 90), true),
    ("abi_preserve", Since(90, 80), true),
    ("abi_preserve_control", Since(90, 80), true),
    ("language", Since(93, 0), true),
    ("reqnctapercluster", Since(78, 90), false),
    ("explicitcluster", Since(78, 90), false),
    ("blocksareclusters", Since(90, 90), false),
    ("minperctamemory", Since(94, 0), false),
];

/// A 128-bit register becomes a vector, as do the instructions that move it.
pub(super) fn declaration(declaration: &Declaration<'_>, retarget: &Retarget) -> Option<Edit> {
    let is_wide = declaration.ty == "b128" && declaration.space == StateSpace::Reg;
    (is_wide && !retarget.allows(Since(83, 70))).then(|| {
        let vector = Declaration { lanes: 2, ty: "b64", ..declaration.clone() };
        Edit::new(declaration.span, format!("{vector};"), "`.b128` register made a vector")
    })
}

/// The addresses in a declaration's initialisers.
pub(super) fn addresses<'a>(declaration: &Declaration<'a>) -> Vec<AddressInitializer<'a>> {
    let mut pending: Vec<_> = declaration.variables.iter().flat_map(|it| &it.initializer).collect();
    let mut addresses = Vec::new();
    while let Some(initializer) = pending.pop() {
        match initializer {
            Initializer::Address(address) => addresses.push(**address),
            Initializer::List(elements) => pending.extend(elements),
            Initializer::Constant(_) | Initializer::Field(_) => {}
        }
    }
    addresses
}

/// A module variable that holds single bytes of an address has no older form.
pub(super) fn variable(declaration: &Declaration<'_>, retarget: &Retarget) -> Result<(), Problem> {
    const MASKS: Needs = Since(71, 0);
    let has_mask = || addresses(declaration).iter().any(|address| address.mask.is_some());
    if !retarget.allows(MASKS) && has_mask() {
        return Err(Problem {
            span: declaration.span,
            reason: retarget.lacks("0xFF(address)", MASKS),
        });
    }
    Ok(())
}

pub(super) fn pragma(annotation: &Annotation<'_>, retarget: &Retarget) -> Option<Edit> {
    (annotation.name == "pragma" && is_too_new(annotation.text, retarget))
        .then(|| Edit::new(annotation.span, "", "newer `.pragma` removed"))
}

fn is_too_new(pragma: &str, retarget: &Retarget) -> bool {
    PRAGMAS.iter().any(|&(name, needs)| pragma.contains(name) && !retarget.allows(needs))
}

pub(super) fn signature(
    function: &Function<'_>,
    retarget: &Retarget,
    edits: &mut Vec<Edit>,
) -> Result<(), Problem> {
    let signature = &function.signature;
    for parameter in signature.results.iter().chain(&signature.parameters) {
        // The attribute only describes the value, so the accesses through it keep their space.
        let what = match parameter.pointer.map(|pointer| pointer.space) {
            Some(_) if !function.is_kernel => "`.ptr` removed from a `.func` parameter",
            Some(Some(StateSpace::Shared)) => "`.ptr .shared` removed from a parameter",
            Some(Some(StateSpace::Local)) => "`.ptr .local` removed from a parameter",
            _ => continue,
        };
        let plain = Declaration { pointer: None, ..parameter.clone() };
        edits.push(Edit::new(parameter.span, plain, what));
    }
    for directive in &signature.directives {
        let (span, name) = (directive.span, directive.name);
        let is_hint = match DIRECTIVES.iter().find(|row| row.0 == name && !retarget.allows(row.1)) {
            Some(&(_, needs, false)) => {
                return Err(Problem { span, reason: retarget.lacks(&format!(".{name}"), needs) });
            }
            Some(_) => true,
            None => directive.strings.iter().any(|pragma| is_too_new(pragma, retarget)),
        };
        if is_hint {
            edits.push(Edit::new(span, "", format!("`.{name}` removed")));
        }
    }
    Ok(())
}

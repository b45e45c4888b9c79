//! Applies the rules to the statements of a function, and again to what they become.

use ptx_frontend::syntax::{self, Instruction, Span, StateSpace, Statement};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::dialect::{Needs, Retarget};
use super::directives;
use super::edit::{Edit, splice};
use super::expand::Site;
use super::names::Names;
use super::pattern::Pattern;
use super::rules::{self, Fix, Rule};
use super::vocabulary;

/// More than the longest chain of rules.
const MAX_STEPS: u32 = 16;

/// Something with no equivalent.
#[derive(Clone, Debug)]
pub(super) struct Problem {
    pub span: Span,
    pub reason: String,
}

/// The rules that concern one unit, by opcode.
pub(super) struct Rewriter {
    pub retarget: Retarget,
    rules: FxHashMap<&'static str, Vec<(Pattern, &'static Rule)>>,
}

/// What the rules may know about the function that they work in.
pub(super) struct Surroundings<'s> {
    pub body: &'s [Statement<'s>],
    /// The true space of each `.const` access that has another, by where it starts.
    pub repairs: &'s FxHashMap<u32, StateSpace>,
}

impl Rewriter {
    pub fn new(retarget: Retarget) -> Self {
        let mut rules = FxHashMap::<_, Vec<_>>::default();
        for rule in rules::all() {
            if !retarget.allows(rule.needs) || matches!(rule.needs, Needs::Specific(..)) {
                for opcode in Pattern::new(rule.pattern).opcodes {
                    rules.entry(opcode).or_default().push((Pattern::new(rule.pattern), rule));
                }
            }
        }
        Self { retarget, rules }
    }

    /// Adds the edits that a scope needs, in order.
    pub fn scope<'a>(
        &self,
        statements: &[Statement<'a>],
        names: &mut Names<'a>,
        surroundings: &Surroundings<'_>,
        edits: &mut Vec<Edit>,
    ) -> Result<(), Problem> {
        let mark = names.enter();
        let result = statements.iter().enumerate().try_for_each(|(index, statement)| {
            match statement {
                Statement::Block(inner) => self.scope(inner, names, surroundings, edits)?,
                Statement::Variables(declaration) => {
                    names.declare(declaration);
                    edits.extend(directives::declaration(declaration, &self.retarget));
                }
                Statement::Annotation(annotation) => {
                    edits.extend(directives::pragma(annotation, &self.retarget));
                }
                Statement::Instruction(instruction) => {
                    let (before, after) = (&statements[..index], &statements[index + 1..]);
                    let site = Site { instruction, names, body: surroundings.body, before, after };
                    edits.extend(self.edit(site, surroundings.repairs)?);
                }
                _ => {}
            }
            Ok(())
        });
        names.leave(mark);
        result
    }

    fn edit(
        &self,
        site: Site<'_>,
        repairs: &FxHashMap<u32, StateSpace>,
    ) -> Result<Option<Edit>, Problem> {
        let Instruction { span, mnemonic, .. } = site.instruction;
        let problem = |needs| Problem { span: *span, reason: self.retarget.lacks(mnemonic, needs) };
        let Some(space) = repairs.get(&span.start).map(StateSpace::to_string) else {
            return self.rewrite(site, 0).map_err(problem);
        };
        let repaired = site.renamed(&["const"], Some(&space[1..]));
        let text = self.settle(&repaired, site, 0).unwrap_or(repaired);
        Ok(Some(Edit::new(
            *span,
            text,
            format!("`{mnemonic}` moved to {space}, where its address is"),
        )))
    }

    /// What an instruction becomes, or else what it needs. `depth` counts the rewrites around it.
    fn rewrite(&self, site: Site<'_>, depth: u32) -> Result<Option<Edit>, Needs> {
        let Some((pattern, rule)) = self.first_rule(&site) else { return Ok(None) };
        let rename = |older| {
            let how = format!("is now `{}`", site.mnemonic(pattern.subject(), older));
            Some((site.renamed(pattern.subject(), older), how))
        };
        let step = match rule.fix {
            Fix::Refuse => None,
            Fix::Remove | Fix::Expand(_) if !vocabulary::covers(site.instruction) => None,
            Fix::Remove => Some((String::new(), "removed".into())),
            Fix::Drop => rename(None),
            Fix::Replace(older) => rename(Some(older)),
            Fix::Expand(expand) => expand(&site).map(|template| {
                (site.enclose(&template, depth), "written in other instructions".into())
            }),
        };
        let Instruction { span, mnemonic, .. } = site.instruction;
        match step.and_then(|(text, how)| Some((self.settle(&text, site, depth)?, how))) {
            Some((text, how)) => Ok(Some(Edit::new(*span, text, format!("`{mnemonic}` {how}")))),
            // Under its own header, whether it is valid is for the driver to say.
            None if !self.retarget.changes_header() => Ok(None),
            None => Err(rule.needs),
        }
    }

    fn first_rule(&self, site: &Site<'_>) -> Option<&(Pattern, &'static Rule)> {
        let rules = self.rules.get(site.instruction.opcode())?;
        let modifiers: SmallVec<[_; 8]> = site.instruction.modifiers().collect();
        rules.iter().filter(|(pattern, _)| pattern.matches(site, &modifiers)).find(|(_, rule)| {
            let is_allowed = self.retarget.allows(rule.needs);
            if is_allowed {
                self.retarget.keep(rule.needs);
            }
            !is_allowed
        })
    }

    /// Rewrites the statements that replace `site` until no rule applies.
    fn settle(&self, text: &str, site: Site<'_>, depth: u32) -> Option<String> {
        // Only a malformed instruction makes text that does not parse, or that never settles.
        let statements = syntax::parse_statements(text).ok().filter(|_| depth < MAX_STEPS)?;
        let mut edits = Vec::new();
        for instruction in syntax::instructions(&statements) {
            edits.extend(self.rewrite(Site { instruction, ..site }, depth + 1).ok()?);
        }
        Some(splice(text, &edits))
    }
}

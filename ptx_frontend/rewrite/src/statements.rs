//! Applies the rules to the statements of a function, and again to what they become.

use std::cell::RefCell;
use std::rc::Rc;

use ptx_frontend::syntax::{self, Instruction, Span, StateSpace, Statement};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::definition::Form;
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
    translations: RefCell<Translations>,
}

/// What each form becomes at each depth, if it has a definition.
type Translations = FxHashMap<(String, u32), Option<Rc<str>>>;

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
        Self { retarget, rules, translations: RefCell::default() }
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
            Some((self.settle(&site.renamed(pattern.subject(), older), site, depth)?, how))
        };
        let enclose = |template: String| site.enclose(&template, &prefix(depth));
        let written = |text| (text, "written in other instructions".into());
        let expand = |template| self.settle(&enclose(template), site, depth).map(written);
        let step = match rule.fix {
            Fix::Refuse => None,
            Fix::Remove | Fix::Expand(_) if !vocabulary::covers(site.instruction) => None,
            Fix::Remove => Some((String::new(), "removed".into())),
            Fix::Drop => rename(None),
            Fix::Replace(older) => rename(Some(older)),
            Fix::Define => self.define(site, depth).map(enclose).map(written),
            Fix::DefineBetween(fence) => {
                self.define(site, depth).and_then(|text| expand(format!("{fence} {text} {fence}")))
            }
            Fix::Expand(template) => template(&site).and_then(expand),
        };
        let Instruction { span, mnemonic, .. } = site.instruction;
        match step {
            Some((text, how)) => Ok(Some(Edit::new(*span, text, format!("`{mnemonic}` {how}")))),
            // Under its own header, whether it is valid is for the driver to say.
            None if !self.retarget.changes_header() => Ok(None),
            None => Err(rule.needs),
        }
    }

    /// A template of the instruction's definition, to which no rule applies any more.
    fn define(&self, site: Site<'_>, depth: u32) -> Option<String> {
        let form = Form::of(&site)?;
        let key = (form.text.clone(), depth);
        let known = self.translations.borrow().get(&key).cloned();
        let translation = known.unwrap_or_else(|| {
            let text = form.translate(&prefix(depth), self.retarget.sm());
            let settled = text.and_then(|text| self.settle(&text, site, depth)).map(Rc::from);
            self.translations.borrow_mut().insert(key, settled.clone());
            settled
        });
        form.fill(&translation?)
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
        let (mut edits, mut names) = (Vec::new(), Names::within(site.names));
        for statement in syntax::statements(&statements) {
            match statement {
                Statement::Variables(declaration) => names.declare(declaration),
                Statement::Instruction(instruction) => {
                    let site = Site { instruction, names: &names, ..site };
                    edits.extend(self.rewrite(site, depth + 1).ok()?);
                }
                _ => {}
            }
        }
        Some(splice(text, &edits))
    }
}

/// How the names start that a rewrite declares, inside `depth` others.
fn prefix(depth: u32) -> String {
    format!("%anywarp{depth}")
}

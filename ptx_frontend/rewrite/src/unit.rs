//! The plan for one unit: its edits, and for each function what it refers to and what is wrong.

use std::cell::{LazyCell, OnceCell};

use ptx_frontend::syntax::{
    self, Function, Header, ItemKind, Linkage, Span, Statement, SyntaxError,
};
use rustc_hash::FxHashMap;

use super::dialect::Retarget;
use super::edit::{self, Edit, Lines};
use super::expand::memory::{GROUP_SCRATCH, GROUP_SCRATCH_BYTES};
use super::names::Names;
use super::reach::{Disposition, References};
use super::statements::{Problem, Rewriter, Surroundings};
use super::{Change, Dialect, directives, spaces};

pub(super) struct Unit<'a> {
    source: &'a str,
    header: Header<'a>,
    pub original_target: u32,
    /// The definitions and declarations of functions, in order.
    pub functions: Vec<FunctionPlan<'a>>,
    /// What variables' initialisers refer to.
    pub references: References<'a>,
    pub aliases: Vec<(&'a str, &'a str)>,
    rewriter: Rewriter,
    edits: Vec<Edit>,
    debug_data: Vec<Span>,
    lines: OnceCell<Lines>,
}

pub(super) struct FunctionPlan<'a> {
    pub name: &'a str,
    pub is_kernel: bool,
    pub is_internal: bool,
    pub is_defined: bool,
    pub references: References<'a>,
    /// The line and the reason.
    pub problem: Option<(u32, String)>,
    span: Span,
}

impl<'a> Unit<'a> {
    pub fn plan(source: &'a str, dialect: Dialect) -> Result<Self, SyntaxError> {
        let (header, items) = syntax::parse_items(source)?;
        let mut unit = Self {
            source,
            original_target: header.target.sm,
            rewriter: Rewriter::new(Retarget::new(&header, dialect)),
            header,
            functions: Vec::new(),
            references: References::default(),
            aliases: Vec::new(),
            edits: Vec::new(),
            debug_data: Vec::new(),
            lines: OnceCell::new(),
        };
        let mut names = Names::default();
        let converts_const = LazyCell::new(|| spaces::converts_const_addresses(source));
        let mut everywhere = None;
        for item in items {
            let item = item?;
            match &item.kind {
                ItemKind::Function(function) => {
                    let result = unit.function(function, &mut names, &|| *converts_const);
                    unit.functions.push(FunctionPlan {
                        name: function.name,
                        is_kernel: function.is_kernel,
                        is_internal: function.linkage == Linkage::Internal,
                        is_defined: function.body.is_some(),
                        references: References::of(function),
                        problem: result
                            .err()
                            .map(|found| (unit.line(found.span.start), found.reason)),
                        span: item.span,
                    });
                }
                ItemKind::Variables(declaration) => {
                    names.declare(declaration);
                    unit.references.add_initializers(declaration);
                    if let Err(Problem { span, reason }) =
                        directives::variable(declaration, &unit.rewriter.retarget)
                    {
                        unit.edits.push(Edit::new(span, "", "variable left out"));
                        everywhere = Some((unit.line(span.start), reason));
                    }
                }
                ItemKind::Alias { name, aliasee } => unit.aliases.push((name, aliasee)),
                ItemKind::Annotation(annotation) if annotation.name == "pragma" => {
                    unit.edits.extend(directives::pragma(annotation, &unit.rewriter.retarget));
                }
                ItemKind::Annotation(annotation) => unit.debug_data.push(annotation.span),
            }
        }
        // Any function might reach a variable through a pointer.
        for function in unit.functions.iter_mut().filter(|function| function.is_defined) {
            function.problem = function.problem.take().or(everywhere.clone());
        }
        Ok(unit)
    }

    fn function(
        &mut self,
        function: &Function<'a>,
        names: &mut Names<'a>,
        converts_const: &dyn Fn() -> bool,
    ) -> Result<(), Problem> {
        directives::signature(function, &self.rewriter.retarget, &mut self.edits)?;
        let Some(body) = &function.body else { return Ok(()) };
        self.debug_data.extend(syntax::statements(body).filter_map(|statement| match statement {
            Statement::Annotation(annotation) if annotation.name != "pragma" => {
                Some(annotation.span)
            }
            _ => None,
        }));
        let repairs = spaces::repair(function, names, converts_const, &mut self.edits)?;
        let surroundings = Surroundings { body, repairs: &repairs };
        let mark = names.enter();
        let syntax::Signature { results, parameters, .. } = &function.signature;
        results.iter().chain(parameters).for_each(|formal| names.declare(formal));
        let result = self.rewriter.scope(body, names, &surroundings, &mut self.edits);
        names.leave(mark);
        result
    }

    fn line(&self, offset: u32) -> u32 {
        self.lines.get_or_init(|| Lines::of(self.source)).at(offset)
    }

    pub fn reject(&mut self, line: u32, reason: &str) -> bool {
        let index = self.functions.partition_point(|function| self.line(function.span.end) < line);
        let is_new = self.functions.get(index).is_some_and(|function| {
            function.problem.is_none() && self.line(function.span.start) <= line
        });
        if is_new {
            self.functions[index].problem = Some((line, reason.to_owned()));
        }
        is_new
    }

    /// The new text, if it differs, given the unit's index and the disposition of each function.
    pub fn apply(
        &self,
        index: usize,
        dispositions: &[Disposition],
    ) -> (Option<String>, Vec<Change>) {
        let retarget = &self.rewriter.retarget;
        let mut late: Vec<_> = (self.functions.iter().zip(dispositions))
            .filter_map(|(function, &disposition)| self.carry_out(function, disposition))
            .collect();
        let mut header = self.header.clone();
        // Debugging data names labels, which go with their function.
        if !late.is_empty() || !retarget.allows(directives::DEBUG_DATA) {
            late.extend(
                self.debug_data.iter().map(|&span| Edit::new(span, "", "debugging data removed")),
            );
            header.options.retain(|&option| option != "debug");
        }
        (header.version, header.target) = retarget.header();
        if header != self.header {
            let Header { version, target, .. } = self.header;
            let what = format!(
                "PTX {version} for {target} is now {} for {}",
                header.version, header.target
            );
            let mut text = header.to_string();
            if self.edits.iter().any(|edit| edit.text.contains(GROUP_SCRATCH)) {
                // Weak, so that the units of a link share it.
                text += &format!(
                    " .weak .shared .align 16 .b8 {GROUP_SCRATCH}[{GROUP_SCRATCH_BYTES}];"
                );
            }
            late.push(Edit::new(header.span, text, what));
        }
        let edits = edit::outermost(self.edits.iter().chain(&late).collect());
        let text = (!edits.is_empty()).then(|| edit::splice(self.source, edits.iter().copied()));
        (text, self.summarise(index, &edits))
    }

    fn carry_out(&self, plan: &FunctionPlan<'_>, disposition: Disposition) -> Option<Edit> {
        match disposition {
            Disposition::Stays => None,
            Disposition::Goes => Some(Edit::new(plan.span, "", "kernel left out")),
            Disposition::Traps => {
                let item = syntax::parse_item(self.source, plan.span).ok()?;
                let ItemKind::Function(mut function) = item.kind else { return None };
                function.body = function.body.and(syntax::parse_statements("trap;").ok());
                function.signature.directives.clear();
                let signature = &mut function.signature;
                for parameter in signature.results.iter_mut().chain(&mut signature.parameters) {
                    parameter.pointer = None;
                }
                Some(Edit::new(plan.span, function, "function made to trap"))
            }
        }
    }

    fn summarise(&self, unit: usize, edits: &[&Edit]) -> Vec<Change> {
        let mut changes = Vec::new();
        let mut places = FxHashMap::default();
        for edit in edits {
            let place = *places.entry(&edit.what).or_insert_with(|| {
                let first_line = self.line(edit.span.start);
                changes.push(Change { unit, what: edit.what.to_string(), count: 0, first_line });
                changes.len() - 1
            });
            changes[place].count += 1;
        }
        changes
    }
}

//! Replacements of syntax nodes, and the text that results.

use std::borrow::Cow;

use ptx_frontend::syntax::Span;

#[derive(Clone, Debug)]
pub(super) struct Edit {
    pub span: Span,
    pub text: String,
    /// For the list of changes.
    pub what: Cow<'static, str>,
}

impl Edit {
    pub fn new(span: Span, text: impl ToString, what: impl Into<Cow<'static, str>>) -> Self {
        Self { span, text: text.to_string(), what: what.into() }
    }
}

/// Sorts edits, and drops each that lies inside another.
pub(super) fn outermost(mut edits: Vec<&Edit>) -> Vec<&Edit> {
    edits.sort_by_key(|edit| (edit.span.start, u32::MAX - edit.span.end));
    edits.dedup_by(|inner, outer| inner.span.start < outer.span.end);
    edits
}

/// Applies sorted edits. Each replacement takes as many lines as what it replaces.
pub(super) fn splice<'e>(source: &str, edits: impl IntoIterator<Item = &'e Edit>) -> String {
    let mut text = String::with_capacity(source.len());
    let mut copied = 0;
    for edit in edits {
        text.push_str(&source[copied..edit.span.start as usize]);
        text.extend(edit.text.lines().flat_map(|line| [line.trim_start(), " "]));
        text.extend(source[edit.span.range()].matches('\n'));
        copied = edit.span.end as usize;
    }
    text + &source[copied..]
}

/// Finds the line of an offset without scanning the text again.
pub(super) struct Lines {
    newlines: Vec<u32>,
}

impl Lines {
    pub fn of(source: &str) -> Self {
        Self { newlines: source.match_indices('\n').map(|(offset, _)| offset as u32).collect() }
    }

    pub fn at(&self, offset: u32) -> u32 {
        self.newlines.partition_point(|&newline| newline < offset) as u32 + 1
    }
}

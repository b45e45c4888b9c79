//! PTX text to a syntax tree and back. Every node of the tree prints as PTX through `Display`.

mod error;
mod lexer;
mod parser;
mod printer;
mod tree;

#[cfg(test)]
mod tests;

use std::borrow::Cow;

pub use error::{Position, SyntaxError};
use lexer::Token;
use parser::Parser;
pub use printer::Commas;
pub use tree::*;

/// The longest module we accept.
pub const MAX_SOURCE_BYTES: usize = 1 << 30;

/// The longest declaration of variables, with its initialisers. Its tree is several times as large.
const MAX_DECLARATION_BYTES: usize = 256 << 20;

/// The most statements in one function, all of whose tree is in memory at once.
const MAX_STATEMENTS: u32 = 1 << 22;

/// How deep scopes, brackets and expressions may nest, so that code may recurse over the tree.
pub const MAX_NESTING: u32 = 128;

/// The text of a PTX image, to which all spans refer. Comments and file names may hold any bytes.
pub fn decode(image: &[u8]) -> Cow<'_, str> {
    let end = image.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
    String::from_utf8_lossy(&image[..end])
}

pub fn parse(source: &str) -> Result<Module<'_>, SyntaxError> {
    let (header, items) = parse_items(source)?;
    Ok(Module { header, items: items.collect::<Result<_, _>>()? })
}

/// Parses the header now and each item on demand, so that one function is in memory at a time.
pub fn parse_items(source: &str) -> Result<(Header<'_>, Items<'_>), SyntaxError> {
    let mut parser = Parser::new(source, 0..source.len()).map_err(|error| *error)?;
    let header = parser.header().map_err(|error| *error)?;
    Ok((header, Items(Some(parser))))
}

/// Parses one item again, given its span in `source`.
pub fn parse_item(source: &str, span: Span) -> Result<Item<'_>, SyntaxError> {
    Parser::new(source, span.range()).and_then(|mut parser| parser.item()).map_err(|error| *error)
}

/// Parses what stands between a scope's braces.
pub fn parse_statements(source: &str) -> Result<Vec<Statement<'_>>, SyntaxError> {
    let parser = Parser::new(source, 0..source.len());
    parser.and_then(|mut parser| parser.statements_until(Token::End)).map_err(|error| *error)
}

/// The items of a module, in order. It ends after the first error.
pub struct Items<'a>(Option<Parser<'a>>);

impl<'a> Iterator for Items<'a> {
    type Item = Result<Item<'a>, SyntaxError>;

    fn next(&mut self) -> Option<Self::Item> {
        let parser = self.0.as_mut()?;
        let item = parser.has_more().then(|| parser.item().map_err(|error| *error))?;
        if item.is_err() {
            self.0 = None;
        }
        Some(item)
    }
}

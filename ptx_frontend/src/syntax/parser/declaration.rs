//! Declarations of variables and parameters, and initialisers.

use std::collections::BTreeMap;

use super::{Parsed, Parser, Token};
use crate::syntax::{
    AddressInitializer, Constant, Declaration, Initializer, Linkage, MAX_DECLARATION_BYTES,
    Pointer, StateSpace, Variable,
};

const LANES: [(&str, u32); 3] = [("v2", 2), ("v4", 4), ("v8", 8)];

impl<'a> Parser<'a> {
    pub(super) fn linkage(&mut self) -> Linkage {
        self.eat_keyword(&Linkage::KEYWORDS).unwrap_or_default()
    }

    pub(super) fn at_declaration(&self) -> bool {
        self.keyword(&StateSpace::KEYWORDS).is_some()
    }

    /// A declaration from its state space to its `;`. It began at `start`, with `linkage`.
    pub(super) fn variables(&mut self, start: u32, linkage: Linkage) -> Parsed<Declaration<'a>> {
        let rest = self.lexer.remainder();
        if rest.find(';').unwrap_or(rest.len()) > MAX_DECLARATION_BYTES {
            return Err(self.error(format!(
                "this initialiser is over the limit of {} MiB of text; copy the data to the \
                 device when the program runs",
                MAX_DECLARATION_BYTES >> 20
            )));
        }
        let head = self.declaration_head()?;
        let mut variables = self.separated(Self::variable)?;
        self.expect(Token::Semicolon, "`,` or `;`")?;
        for variable in variables.iter_mut().filter(|_| head.space != StateSpace::Reg) {
            if let Some(count) = variable.count {
                variable.members = self.clone().members(variable.name, count);
            }
        }
        Ok(Declaration { span: self.span_from(start), linkage, variables, ..head })
    }

    /// Reads to the end of the scope, and gives the names of `prefix<count>` that stand there.
    fn members(mut self, prefix: &str, count: u32) -> Box<[&'a str]> {
        let (mut found, mut depth) = (BTreeMap::new(), 0);
        loop {
            match self.token {
                Token::OpenBrace => depth += 1,
                Token::CloseBrace if depth > 0 => depth -= 1,
                Token::CloseBrace | Token::End => return found.into_values().collect(),
                Token::Name => {
                    let index = self.text().strip_prefix(prefix).and_then(|it| it.parse().ok());
                    if let Some(index) = index.filter(|&index: &u32| index < count) {
                        found.entry(index).or_insert(self.text());
                    }
                }
                _ => {}
            }
            self.advance();
        }
    }

    pub(super) fn parameter(&mut self) -> Parsed<Declaration<'a>> {
        let start = self.start();
        let head = self.declaration_head()?;
        let variables = vec![self.variable()?];
        Ok(Declaration { span: self.span_from(start), variables, ..head })
    }

    /// The state space, the type and their qualifiers.
    fn declaration_head(&mut self) -> Parsed<Declaration<'a>> {
        let start = self.start();
        let space = self.eat_keyword(&StateSpace::KEYWORDS);
        let space = space.ok_or_else(|| self.expected("a state space such as `.param`"))?;
        let (mut attribute, mut align, mut lanes, mut ty, mut pointer) = Default::default();
        while let Some(word) = self.directive() {
            if let Some(count) = self.eat_keyword(&LANES) {
                lanes = Some(count);
            } else if self.eat_directive("align") {
                align = Some(self.alignment()?);
            } else if self.eat_directive("attribute") {
                attribute = Some(self.attribute()?);
            } else if self.eat_directive("ptr") {
                let space = self.eat_keyword(&StateSpace::KEYWORDS);
                let align = self.eat_directive("align").then(|| self.alignment()).transpose()?;
                pointer = Some(Pointer { space, align });
            } else if Option::is_none(&ty) {
                ty = Some(word);
                self.advance();
            } else {
                break;
            }
        }
        Ok(Declaration {
            span: self.span_from(start),
            linkage: Linkage::Internal,
            space,
            attribute,
            align,
            lanes: Option::unwrap_or(lanes, 1),
            ty: Option::ok_or_else(ty, || self.expected("a type"))?,
            pointer,
            variables: Vec::new(),
        })
    }

    fn eat_keyword<T: Copy>(&mut self, table: &[(&str, T)]) -> Option<T> {
        self.keyword(table).inspect(|_| self.advance())
    }

    fn alignment(&mut self) -> Parsed<u32> {
        let start = self.start();
        let align: u32 = self.unsigned_literal()?;
        if !align.is_power_of_two() {
            return Err(self.error_from(start, "an alignment must be a power of two"));
        }
        Ok(align)
    }

    /// `(.managed, .unified(1, 2))`, giving the text between the outer parentheses.
    pub(super) fn attribute(&mut self) -> Parsed<&'a str> {
        self.expect(Token::OpenParen, "`(`")?;
        let start = self.start();
        self.separated(|parser| {
            parser.expect(Token::Directive, "an attribute")?;
            if parser.eat(Token::OpenParen) {
                parser.list_until(Token::CloseParen, "`,` or `)`", Self::integer)?;
            }
            Ok(())
        })?;
        let text = self.text_from(start);
        self.expect(Token::CloseParen, "`)`")?;
        Ok(text)
    }

    pub(super) fn variable(&mut self) -> Parsed<Variable<'a>> {
        let name = self.name()?;
        let mut count = None;
        if self.eat(Token::Less) {
            count = Some(self.unsigned_literal()?);
            self.expect(Token::Greater, "`>`")?;
        }
        let mut dimensions = Vec::new();
        while self.eat(Token::OpenBracket) {
            let is_sized = self.token != Token::CloseBracket;
            dimensions.push(is_sized.then(|| self.unsigned()).transpose()?);
            self.expect(Token::CloseBracket, "`]`")?;
        }
        let initializer = self.eat(Token::Assign).then(|| self.initializer()).transpose()?;
        Ok(Variable { name, count, members: Box::default(), dimensions, initializer })
    }

    fn initializer(&mut self) -> Parsed<Initializer<'a>> {
        if self.eat(Token::OpenBrace) {
            let elements = self.nested(|parser| {
                parser.list_until(Token::CloseBrace, "`,` or `}`", Self::initializer)
            })?;
            return Ok(Initializer::List(elements.into()));
        }
        if self.at_name() && self.ahead().token == Token::Assign {
            let field = self.take();
            self.advance();
            return Ok(Initializer::Field(Box::new((field, self.nested(Self::initializer)?))));
        }
        if self.at_name() {
            return Ok(Initializer::Address(Box::new(self.address_initializer(None)?)));
        }
        let start = self.start();
        match self.constant()? {
            Constant::Int(mask) if self.token == Token::OpenParen => {
                self.masked(start, mask as u64)
            }
            constant => Ok(Initializer::Constant(constant)),
        }
    }

    /// The parentheses of `0xFF00(value)`.
    fn masked(&mut self, start: u32, mask: u64) -> Parsed<Initializer<'a>> {
        let Some(shift) = (0..64).step_by(8).find(|shift| mask == 0xff << shift) else {
            return Err(self.error_from(start, "a mask must select one whole byte"));
        };
        self.advance();
        let initializer = if self.at_name() {
            Initializer::Address(Box::new(self.address_initializer(Some(mask))?))
        } else {
            Initializer::Constant(Constant::Int((self.integer()? >> shift) & 0xff))
        };
        self.expect(Token::CloseParen, "`)`")?;
        Ok(initializer)
    }

    fn address_initializer(&mut self, mask: Option<u64>) -> Parsed<AddressInitializer<'a>> {
        let mut name = self.name()?;
        let generic = name == "generic" && self.eat(Token::OpenParen);
        if generic {
            name = self.name()?;
            self.expect(Token::CloseParen, "`)`")?;
        }
        Ok(AddressInitializer { name, generic, offset: self.offset()?.unwrap_or(0), mask })
    }
}

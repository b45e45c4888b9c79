//! The syntax tree as PTX text. Parsing the text gives the same tree again.

use std::fmt::{Display, Formatter, Result};

use super::tree::*;

/// Elements with commas between them.
pub struct Commas<'a, T>(pub &'a [T]);

impl<T: Display> Display for Commas<'_, T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        for (index, element) in self.0.iter().enumerate() {
            write!(f, "{}{element}", if index == 0 { "" } else { ", " })?;
        }
        Ok(())
    }
}

/// `before`, the value and `after`; nothing where there is no value.
fn optional(
    f: &mut Formatter<'_>,
    before: &str,
    value: Option<impl Display>,
    after: &str,
) -> Result {
    value.map_or(Ok(()), |value| write!(f, "{before}{value}{after}"))
}

fn keyword<T: PartialEq>(table: &[(&'static str, T)], meaning: T) -> Option<&'static str> {
    table.iter().find(|entry| entry.1 == meaning).map(|entry| entry.0)
}

impl Display for Module<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        writeln!(f, "{}", self.header)?;
        self.items.iter().try_for_each(|item| writeln!(f, "{item}"))
    }
}

impl Display for Header<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        write!(f, ".version {}\n.target {}", self.version, self.target)?;
        self.options.iter().try_for_each(|option| write!(f, ", {option}"))?;
        // The oldest versions lack the directive, and 32 is what they mean.
        optional(f, "\n.address_size ", self.address_size, "")
    }
}

impl Display for Version {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

impl Display for Target {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let suffix = match self.variant {
            TargetVariant::Plain => "",
            TargetVariant::Family => "f",
            TargetVariant::Architecture => "a",
        };
        write!(f, "sm_{}{suffix}", self.sm)
    }
}

impl Display for Item<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match &self.kind {
            ItemKind::Function(function) => write!(f, "\n{function}"),
            ItemKind::Variables(declaration) => write!(f, "{declaration};"),
            ItemKind::Alias { name, aliasee } => write!(f, ".alias {name}, {aliasee};"),
            ItemKind::Annotation(annotation) => f.write_str(annotation.text),
        }
    }
}

impl Display for Function<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        optional(f, ".", keyword(&Linkage::KEYWORDS, self.linkage), " ")?;
        f.write_str(if self.is_kernel { ".entry " } else { ".func " })?;
        optional(f, ".attribute(", self.attribute, ") ")?;
        signature(f, self.name, &self.signature)?;
        match &self.body {
            Some(body) => writeln!(f).and_then(|()| block(f, body, 0)),
            None => f.write_str(";"),
        }
    }
}

fn signature(f: &mut Formatter<'_>, name: &str, signature: &Signature<'_>) -> Result {
    if !signature.results.is_empty() {
        write!(f, "({}) ", Commas(&signature.results))?;
    }
    write!(f, "{name} ({})", Commas(&signature.parameters))?;
    signature.directives.iter().try_for_each(|directive| write!(f, " {directive}"))
}

impl Display for FunctionDirective<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        write!(f, ".{}", self.name)?;
        let values = self.values.iter().map(|value| value as &dyn Display);
        let arguments: Vec<_> = values.chain(self.strings.iter().map(|text| text as _)).collect();
        optional(f, " ", (!arguments.is_empty()).then_some(Commas(&arguments)), "")?;
        f.write_str(if self.name == "pragma" { ";" } else { "" })
    }
}

impl Display for StateSpace {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        optional(f, ".", keyword(&Self::KEYWORDS, *self), "")
    }
}

impl Display for Declaration<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        optional(f, ".", keyword(&Linkage::KEYWORDS, self.linkage), " ")?;
        self.space.fmt(f)?;
        optional(f, " .attribute(", self.attribute, ")")?;
        optional(f, " .align ", self.align, "")?;
        optional(f, " .v", Some(self.lanes).filter(|&lanes| lanes > 1), "")?;
        write!(f, " .{}", self.ty)?;
        if let Some(pointer) = self.pointer {
            f.write_str(" .ptr")?;
            optional(f, " ", pointer.space, "")?;
            optional(f, " .align ", pointer.align, "")?;
        }
        write!(f, " {}", Commas(&self.variables))
    }
}

impl Display for Variable<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        f.write_str(self.name)?;
        optional(f, "<", self.count, ">")?;
        for dimension in &self.dimensions {
            match dimension {
                Some(length) => write!(f, "[{length}]")?,
                None => f.write_str("[]")?,
            }
        }
        optional(f, " = ", self.initializer.as_ref(), "")
    }
}

impl Display for Initializer<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Self::Constant(constant) => constant.fmt(f),
            Self::Address(address) => address.fmt(f),
            Self::List(elements) => write!(f, "{{{}}}", Commas(elements)),
            Self::Field(field) => write!(f, "{} = {}", field.0, field.1),
        }
    }
}

impl Display for AddressInitializer<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        if let Some(mask) = self.mask {
            return write!(f, "{mask:#X}({})", Self { mask: None, ..*self });
        }
        if self.generic { write!(f, "generic({})", self.name) } else { f.write_str(self.name) }?;
        optional(f, "+", Some(self.offset).filter(|&offset| offset != 0), "")
    }
}

impl Display for Constant {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Self::Int(value) => value.fmt(f),
            Self::F32(bits) => write!(f, "0f{bits:08X}"),
            Self::F64(bits) => write!(f, "0d{bits:016X}"),
        }
    }
}

fn block(f: &mut Formatter<'_>, statements: &[Statement<'_>], depth: usize) -> Result {
    let indent = |f: &mut Formatter<'_>, depth| (0..depth).try_for_each(|_| f.write_str("\t"));
    f.write_str("{\n")?;
    for statement in statements {
        let is_label = matches!(statement, Statement::Label { .. });
        indent(f, depth + usize::from(!is_label))?;
        match statement {
            Statement::Block(inner) => block(f, inner, depth + 1)?,
            _ => statement.fmt(f)?,
        }
        f.write_str("\n")?;
    }
    indent(f, depth)?;
    f.write_str("}")
}

impl Display for Statement<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Self::Instruction(instruction) => instruction.fmt(f),
            Self::Label { name, .. } => write!(f, "{name}:"),
            Self::Variables(declaration) => write!(f, "{declaration};"),
            Self::Block(statements) => block(f, statements, 0),
            Self::Prototype { name, signature: prototype, .. } => {
                write!(f, "{name}: .callprototype ")?;
                signature(f, "_", prototype)?;
                f.write_str(";")
            }
            Self::BranchTargets { name, targets, .. } => {
                write!(f, "{name}: .branchtargets {};", Commas(targets))
            }
            Self::CallTargets { name, targets, .. } => {
                write!(f, "{name}: .calltargets {};", Commas(targets))
            }
            Self::Annotation(annotation) => f.write_str(annotation.text),
        }
    }
}

impl Display for Instruction<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        optional(f, "", self.guard, " ")?;
        f.write_str(&self.mnemonic)?;
        optional(f, " ", (!self.operands.is_empty()).then_some(Commas(&self.operands)), "")?;
        f.write_str(";")
    }
}

impl Display for Guard<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        write!(f, "@{}{}", if self.negated { "!" } else { "" }, self.predicate)
    }
}

impl Display for Operand<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Self::Name(name) => f.write_str(name),
            Self::Component(name, component) => write!(f, "{name}.{component}"),
            Self::Sink => f.write_str("_"),
            Self::Constant(constant) => constant.fmt(f),
            Self::Not(name) => write!(f, "!{name}"),
            Self::Negated(operand) => write!(f, "-{operand}"),
            Self::Offset(name, offset) => write!(f, "{name}+{offset}"),
            Self::Element(name, index) => write!(f, "{name}[{index}]"),
            Self::Address { base: Some(base), offset: 0 } => write!(f, "[{base}]"),
            Self::Address { base: Some(base), offset } => write!(f, "[{base}+{offset}]"),
            Self::Address { base: None, offset } => write!(f, "[{offset}]"),
            Self::Qualified(address, qualifier) => write!(f, "{address}.{qualifier}"),
            Self::Coordinates(parts) => write!(f, "[{}]", Commas(parts)),
            Self::Vector(elements) => write!(f, "{{{}}}", Commas(elements)),
            Self::List(elements) => write!(f, "({})", Commas(elements)),
            Self::Pair(pair) => write!(f, "{}|{}", pair[0], pair[1]),
        }
    }
}

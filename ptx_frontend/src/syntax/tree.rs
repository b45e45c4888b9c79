//! The syntax tree. It borrows from the source and is generic over opcodes: it records what is
//! written, and lowering decides what that means.
//!
//! Constant expressions are already folded. Keywords, types and modifiers are kept without their
//! leading dot.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

/// A range of bytes in the source text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Module<'a> {
    pub header: Header<'a>,
    pub items: Vec<Item<'a>>,
}

/// The `.version`, `.target` and `.address_size` that open a module.
#[derive(Clone, Debug, PartialEq)]
pub struct Header<'a> {
    pub span: Span,
    pub version: Version,
    pub target: Target,
    /// The other words of `.target`: `debug`, `texmode_independent`, ...
    pub options: Vec<&'a str>,
    /// Where the directive is missing, addresses have 64 bits.
    pub address_size: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Version {
    pub major: u32,
    pub minor: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Target {
    /// 90 for `sm_90a`.
    pub sm: u32,
    pub variant: TargetVariant,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum TargetVariant {
    /// Runs on every later GPU.
    Plain,
    /// `f`: runs on later GPUs of the same major capability.
    Family,
    /// `a`: runs on this capability alone.
    Architecture,
}

/// One statement at module level. Its span can be parsed again alone.
#[derive(Clone, Debug, PartialEq)]
pub struct Item<'a> {
    pub span: Span,
    pub kind: ItemKind<'a>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ItemKind<'a> {
    Function(Box<Function<'a>>),
    Variables(Declaration<'a>),
    /// `.alias name, aliasee;`
    Alias {
        name: &'a str,
        aliasee: &'a str,
    },
    /// `.file`, `.section` or `.pragma`.
    Annotation(Annotation<'a>),
}

/// A directive that has no effect on results: debugging data or a hint.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Annotation<'a> {
    pub span: Span,
    /// `loc`, `file`, `section`, `pragma`, ...
    pub name: &'a str,
    /// The whole directive as written.
    pub text: &'a str,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Linkage {
    #[default]
    Internal,
    Visible,
    Extern,
    Weak,
    Common,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Function<'a> {
    pub linkage: Linkage,
    /// `.entry` rather than `.func`.
    pub is_kernel: bool,
    /// The inside of `.attribute(...)`, as written.
    pub attribute: Option<&'a str>,
    pub name: &'a str,
    pub signature: Signature<'a>,
    /// `None` for a declaration.
    pub body: Option<Vec<Statement<'a>>>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Signature<'a> {
    /// Each of these, and of `parameters`, declares exactly one variable.
    pub results: Vec<Declaration<'a>>,
    pub parameters: Vec<Declaration<'a>>,
    pub directives: Vec<FunctionDirective<'a>>,
}

/// What follows a parameter list: `.maxntid 256, 1, 1`, `.noreturn`, `.pragma "nounroll";`, ...
#[derive(Clone, Debug, PartialEq)]
pub struct FunctionDirective<'a> {
    pub span: Span,
    pub name: &'a str,
    /// The integer arguments.
    pub values: Vec<u32>,
    /// The string arguments, with their quotes.
    pub strings: Vec<&'a str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum StateSpace {
    Reg,
    Param,
    Local,
    Shared,
    Global,
    Const,
    Tex,
}

/// `.visible .global .align 4 .v2 .f32 a[4] = {...}, b;`
#[derive(Clone, Debug, PartialEq)]
pub struct Declaration<'a> {
    pub span: Span,
    pub linkage: Linkage,
    pub space: StateSpace,
    /// The inside of `.attribute(...)`, as written: `.managed`.
    pub attribute: Option<&'a str>,
    pub align: Option<u32>,
    /// The N of `.vN`, and 1 for a scalar.
    pub lanes: u32,
    /// `b32`, `pred`, `texref`, ...
    pub ty: &'a str,
    pub pointer: Option<Pointer>,
    pub variables: Vec<Variable<'a>>,
}

impl<'a> Declaration<'a> {
    /// Each name that it declares. A range of registers counts as one, by its prefix.
    pub fn names(&self) -> impl Iterator<Item = (&'a str, &Variable<'a>)> {
        self.variables.iter().flat_map(|variable| {
            let is_one = variable.count.is_none() || self.space == StateSpace::Reg;
            let names =
                if is_one { std::slice::from_ref(&variable.name) } else { &variable.members };
            names.iter().map(move |&name| (name, variable))
        })
    }
}

/// `.ptr .global .align 16` on a kernel parameter.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pointer {
    pub space: Option<StateSpace>,
    pub align: Option<u32>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Variable<'a> {
    pub name: &'a str,
    /// The N of `%r<N>`, which declares `%r0` to `%r{N-1}`.
    pub count: Option<u32>,
    /// The names of a range outside `.reg` that its scope uses. As in ptxas, only those exist.
    pub members: Box<[&'a str]>,
    /// Outermost first; `None` is `[]`.
    pub dimensions: Vec<Option<u64>>,
    pub initializer: Option<Initializer<'a>>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Initializer<'a> {
    Constant(Constant),
    Address(Box<AddressInitializer<'a>>),
    List(Box<[Initializer<'a>]>),
    /// `filter_mode = nearest`, in the initialiser of a texture or sampler.
    Field(Box<(&'a str, Initializer<'a>)>),
}

/// `name`, `generic(name)+8` or `0xFF00(generic(name)+8)`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct AddressInitializer<'a> {
    pub name: &'a str,
    pub generic: bool,
    pub offset: i64,
    /// Selects one byte of the address, which moves down to bit 0.
    pub mask: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Constant {
    /// The 64 bits of a signed or unsigned integer.
    Int(i64),
    /// The bits of a `0f` literal.
    F32(u32),
    /// The bits of a `0d` literal, a decimal one or an expression.
    F64(u64),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Statement<'a> {
    Instruction(Instruction<'a>),
    Label {
        span: Span,
        name: &'a str,
    },
    Variables(Box<Declaration<'a>>),
    /// `{ ... }`: a scope for names and labels.
    Block(Vec<Statement<'a>>),
    /// `name: .callprototype ...;`
    Prototype {
        span: Span,
        name: &'a str,
        signature: Box<Signature<'a>>,
    },
    /// `name: .branchtargets ...;`, with `L<N>` left as one [`Variable`].
    BranchTargets {
        span: Span,
        name: &'a str,
        targets: Vec<Variable<'a>>,
    },
    /// `name: .calltargets ...;`
    CallTargets {
        span: Span,
        name: &'a str,
        targets: Vec<&'a str>,
    },
    /// `.loc` or `.pragma`.
    Annotation(Annotation<'a>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Instruction<'a> {
    pub span: Span,
    pub guard: Option<Guard<'a>>,
    /// The opcode with its modifiers, never with spaces: `ld.shared::cta.v2.f32`.
    pub mnemonic: Cow<'a, str>,
    pub operands: Vec<Operand<'a>>,
}

/// `@p` or `@!p`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Guard<'a> {
    pub predicate: &'a str,
    pub negated: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Operand<'a> {
    /// A register, special register, variable, function or label.
    Name(&'a str),
    /// `%tid.x`, `v.w`, `r.b3210`: a name and what follows its dot.
    Component(&'a str, &'a str),
    /// `_`
    Sink,
    Constant(Constant),
    /// `!p`
    Not(&'a str),
    /// `-r`, in `vmad`.
    Negated(Box<Operand<'a>>),
    /// `name+8`
    Offset(&'a str, i64),
    /// `array[2]`, `array[r+2]`: the index counts elements.
    Element(&'a str, Box<Operand<'a>>),
    /// `[base+8]` or `[8]`.
    Address {
        base: Option<&'a str>,
        offset: i64,
    },
    /// `[a].unified`: an address and what follows its dot.
    Qualified(Box<Operand<'a>>, &'a str),
    /// `[texture, sampler, {x, y}]`: brackets around more than one operand.
    Coordinates(Vec<Operand<'a>>),
    /// `{a, b}`
    Vector(Vec<Operand<'a>>),
    /// `(a, b)`, in `call`.
    List(Vec<Operand<'a>>),
    /// `d|p`
    Pair(Box<[Operand<'a>; 2]>),
}

impl Linkage {
    /// Each linkage but [`Linkage::Internal`], with its keyword.
    pub(super) const KEYWORDS: [(&str, Self); 4] = [
        ("visible", Self::Visible),
        ("extern", Self::Extern),
        ("weak", Self::Weak),
        ("common", Self::Common),
    ];
}

impl StateSpace {
    pub(super) const KEYWORDS: [(&str, Self); 7] = [
        ("reg", Self::Reg),
        ("param", Self::Param),
        ("local", Self::Local),
        ("shared", Self::Shared),
        ("global", Self::Global),
        ("const", Self::Const),
        ("tex", Self::Tex),
    ];

    /// Reads `global`.
    pub fn parse(word: &str) -> Option<Self> {
        Self::KEYWORDS.iter().find(|(keyword, _)| *keyword == word).map(|&(_, space)| space)
    }
}

impl Target {
    /// Whether PTX for this target can be compiled for a GPU of `capability` (86 for 8.6).
    pub fn runs_on(self, capability: u32) -> bool {
        match self.variant {
            TargetVariant::Plain => self.sm <= capability,
            TargetVariant::Family => self.sm <= capability && self.sm / 10 == capability / 10,
            TargetVariant::Architecture => self.sm == capability,
        }
    }

    /// Reads `sm_90a`, or its synonym `compute_90a`.
    pub fn parse(word: &str) -> Option<Self> {
        let name = word.strip_prefix("sm_").or_else(|| word.strip_prefix("compute_"))?;
        let digits = name.trim_end_matches(char::is_alphabetic);
        let variant = match &name[digits.len()..] {
            "" => TargetVariant::Plain,
            "f" => TargetVariant::Family,
            "a" => TargetVariant::Architecture,
            _ => return None,
        };
        Some(Self { sm: digits.parse().ok()?, variant })
    }
}

impl Version {
    /// Reads `8.7`.
    pub fn parse(text: &str) -> Option<Self> {
        let (major, minor) = text.split_once('.')?;
        Some(Self { major: major.parse().ok()?, minor: minor.parse().ok()? })
    }
}

impl Instruction<'_> {
    /// `ld` for `ld.global.f32`.
    pub fn opcode(&self) -> &str {
        let dot = self.mnemonic.bytes().position(|byte| byte == b'.');
        &self.mnemonic[..dot.unwrap_or(self.mnemonic.len())]
    }

    /// `global` and `f32` for `ld.global.f32`.
    pub fn modifiers(&self) -> impl Iterator<Item = &str> + Clone {
        self.mnemonic.split('.').skip(1)
    }

    pub fn has_modifier(&self, modifier: &str) -> bool {
        self.modifiers().any(|written| written == modifier)
    }
}

/// The statements of a body in order, with those of nested scopes in place of the scopes.
pub fn statements<'t, 'a>(body: &'t [Statement<'a>]) -> impl Iterator<Item = &'t Statement<'a>> {
    let mut scopes = vec![body.iter()];
    std::iter::from_fn(move || {
        loop {
            match scopes.last_mut()?.next() {
                Some(Statement::Block(inner)) => scopes.push(inner.iter()),
                Some(statement) => return Some(statement),
                None => _ = scopes.pop(),
            }
        }
    })
}

/// The instructions among [`statements`].
pub fn instructions<'t, 'a>(
    body: &'t [Statement<'a>],
) -> impl Iterator<Item = &'t Instruction<'a>> {
    statements(body).filter_map(|statement| match statement {
        Statement::Instruction(instruction) => Some(instruction),
        _ => None,
    })
}

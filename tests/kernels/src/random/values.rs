//! Arithmetic on data, and the variables through which every result reaches the output.
//!
//! Floats name their rounding, since a product may otherwise be fused, and the bits of a NaN are
//! never looked at.

use super::{Generator, Level, Statement};
use Kind::*;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Flag,
    Half,
    Word,
    Long,
    Single,
    Double,
}

impl Kind {
    pub const ALL: [Kind; 6] = [Flag, Half, Word, Long, Single, Double];

    pub fn ty(self) -> &'static str {
        ["pred", "b16", "b32", "b64", "f32", "f64"][self as usize]
    }

    /// Of temporary registers, and of operands in [`Kind::operations`].
    pub fn prefix(self) -> &'static str {
        ["%p", "%h", "%r", "%d", "%f", "%g"][self as usize]
    }

    fn variables(self) -> &'static [&'static str] {
        [
            &["%flag"][..],
            &["%short"],
            &["%v0", "%v0", "%v1"],
            &["%long"],
            &["%single"],
            &["%double"],
        ][self as usize]
    }

    /// `<a,b>` is a choice. `%c` is a count of bits, and `%n` a divisor.
    #[rustfmt::skip]
    fn operations(self) -> &'static [&'static str] {
        match self {
            Flag => &[
                "setp.<lt,le,gt,ge,eq,ne>.<s32,u32> _, %r, %r", "setp.<lt,ge,ne>.<s64,u64> _, %d, %d",
                "setp.<lt,ge>.<s16,u16> _, %h, %h", "setp.<lt,le,gtu,neu,eq,nan>.f32 _, %f, %f",
                "setp.<lt,geu>.f64 _, %g, %g", "<and,or,xor>.pred _, %p, %p", "not.pred _, %p",
                "setp.lt.s32 _, %r, 0",
            ],
            Half => &[
                "<add,sub,mul.lo,mul.hi,min,max>.<s16,u16> _, %h, %h", "<and,or,xor>.b16 _, %h, %h",
                "<shl.b16,shr.s16,shr.u16> _, %h, %c", "cvt.u16.u32 _, %r", "cvt.s16.s8 _, %h",
            ],
            Word => &[
                "<add,sub,mul.lo,mul.hi,min,max>.<s32,u32> _, %r, %r", "<add,sub>.s32 _, %r, %r",
                "<and,or,xor>.b32 _, %r, %r", "<shl.b32,shr.s32,shr.u32> _, %r, %c",
                "<div,rem>.<s32,u32> _, %r, %n", "mad.lo.s32 _, %r, %r, %r", "selp.b32 _, %r, %r, %p",
                "selp.b32 _, <1,-1,5>, 0, %p", "<popc.b32,clz.b32,brev.b32,abs.s32,neg.s32> _, %r",
                "bfe.<s32,u32> _, %r, %c, %c", "prmt.b32 _, %r, %r, <0x3210,0x7531,0x9c04>",
                "shf.<l,r>.wrap.b32 _, %r, %r, %c", "cvt.u32.u64 _, %d", "cvt.s32.<s16,u16,s8,u8> _, %h",
                "mul.wide.<s16,u16> _, %h, %h", "mov.b32 _, {%h, %h}",
            ],
            Long => &[
                "<add,sub,mul.lo,mul.hi,min,max>.<s64,u64> _, %d, %d", "<add,sub>.s64 _, %d, %d",
                "<and,or,xor>.b64 _, %d, %d", "<shl.b64,shr.s64,shr.u64> _, %d, %c",
                "<div,rem>.<s64,u64> _, %d, <3,8,1000>", "mul.wide.<s32,u32> _, %r, %r",
                "mad.wide.<s32,u32> _, %r, <4,-3,24>, %d", "cvt.s64.<s32,u32> _, %r",
                "selp.b64 _, %d, %d, %p", "mov.b64 _, {%r, %r}",
            ],
            Single => &[
                "<add,sub,mul,div>.rn<,,.ftz>.f32 _, %f, %f", "fma.rn<,,.ftz>.f32 _, %f, %f, %f",
                "<min,max>.f32 _, %f, %f", "<neg,abs,sqrt.rn>.f32 _, %f", "selp.f32 _, %f, %f, %p",
                "cvt.<rni,rzi,rmi,sat>.f32.f32 _, %f", "cvt.rn.f32.<s32,u32> _, %r", "mov.b32 _, %r",
                "cvt.rn.f32.f64 _, %g", "cvt.rn.f32.<s64,u64> _, %d",
                "mul.rn.f32 _, %f, <0f3dcccccd,0f00400000,0f40000000>",
            ],
            Double => &[
                "<add,sub,mul,div>.rn.f64 _, %g, %g", "fma.rn.f64 _, %g, %g, %g", "<min,max>.f64 _, %g, %g",
                "<neg,abs,sqrt.rn>.f64 _, %g", "selp.f64 _, %g, %g, %p", "cvt.f64.f32 _, %f",
                "cvt.rn.f64.<s32,u32> _, %r", "cvt.rn.f64.<s64,u64> _, %d",
            ],
        }
    }
}

const EDGES: &[&str] =
    &["0", "1", "-1", "255", "0x7fffffff", "0x80000000", "0xffff0000", "0x7fffffe9"];

impl Generator {
    pub(super) fn value(&mut self, kind: Kind, level: Level) -> String {
        self.operation(kind, level, 2)
    }

    fn operation(&mut self, kind: Kind, level: Level, depth: u32) -> String {
        let mut rest = self.pick(kind.operations());
        while self.flushes && rest.contains("f64") {
            rest = self.pick(kind.operations());
        }
        let mut line = String::new();
        while let Some(at) = rest.find(['<', '%']) {
            line += &rest[..at];
            let end =
                if rest[at..].starts_with('<') { rest.find('>').unwrap_or(at) + 1 } else { at + 2 };
            line += &match &rest[at..end] {
                "%c" if self.chance(70) => {
                    self.pick(&[0, 1, 2, 3, 5, 8, 15, 16, 31, 32, 33]).to_string()
                }
                "%c" => self.index_below(level, 64).name,
                "%n" if self.chance(60) => self.pick(&[2, 3, 7, 10, 32, 1000]).to_string(),
                "%n" => {
                    let index = self.index_below(level, 1024);
                    compute!(self, Word, "add.s32 _, {index}, 1")
                }
                hole => match Kind::ALL.into_iter().find(|kind| kind.prefix() == hole) {
                    Some(kind) => self.operand_within(kind, level, depth - 1),
                    None => {
                        self.pick(&hole[1..hole.len() - 1].split(',').collect::<Vec<_>>()).into()
                    }
                },
            };
            rest = &rest[end..];
        }
        line += rest;
        if self.flushes && !line.starts_with("selp") {
            line = line.replace(".ftz", "").replacen(".f32", ".ftz.f32", 1);
        }
        self.compute(kind, &line)
    }

    pub(super) fn operand(&mut self, kind: Kind, level: Level) -> String {
        self.operand_within(kind, level, 1)
    }

    fn operand_within(&mut self, kind: Kind, level: Level, depth: u32) -> String {
        if depth > 0 && self.chance(30) {
            return self.operation(kind, level, depth);
        }
        if level == Level::Thread && self.chance(55) {
            return self.pick(kind.variables()).into();
        }
        let word = match self.between(0..=9) {
            0 => {
                let edge = self.pick(EDGES);
                compute!(self, Word, "mov.b32 _, {edge}")
            }
            1 | 2 => self.index(level).name,
            _ => self.leaf(level).name,
        };
        let ty = self.pick(&["s32", "u32"]);
        match kind {
            Flag => compute!(self, Flag, "setp.lt.{ty} _, {word}, 19"),
            Half => compute!(self, Half, "cvt.u16.{ty} _, {word}"),
            Word => word,
            Long => compute!(self, Long, "cvt.s64.{ty} _, {word}"),
            Single | Double => compute!(self, kind, "cvt.rn.{}.{ty} _, {word}", kind.ty()),
        }
    }

    pub(super) fn assign(&mut self) -> Option<()> {
        let kind = self.pick(&[Flag, Half, Word, Word, Word, Long, Long, Single, Single, Double]);
        let kind = if self.flushes && kind > Word { Single } else { kind };
        let level = if self.chance(80) { Level::Thread } else { self.level_up_to(Level::Thread) };
        let (name, value) = (self.pick(kind.variables()), self.value(kind, level));
        if name == "%v0" || self.chance(30) {
            self.observe(kind, &value);
            return Some(());
        }
        let guard =
            if self.chance(25) { format!("@{} ", self.condition(level)) } else { String::new() };
        emit!(self, "{guard}mov.{} {name}, {value};", kind.ty());
        self.assigned.insert((kind, name));
        Some(())
    }

    /// Makes the thread's result depend on every bit of a value.
    pub(super) fn observe(&mut self, kind: Kind, value: &str) {
        let word = match kind {
            Flag => compute!(self, Word, "selp.b32 _, 1, 2, {value}"),
            Half => compute!(self, Word, "cvt.u32.u16 _, {value}"),
            Word => value.into(),
            Long => {
                let [low, high] = [(); 2].map(|()| self.name(Word.prefix()));
                emit!(self, "mov.b64 {{{low}, {high}}}, {value};");
                compute!(self, Word, "mad.lo.s32 _, {high}, 7, {low}")
            }
            Single | Double => {
                let bits = if kind == Single { Word } else { Long };
                let is_nan = compute!(self, Flag, "setp.nan.{} _, {value}, {value}", kind.ty());
                let number = compute!(self, bits, "selp.{} _, 1, {value}, {is_nan}", bits.ty());
                return self.observe(bits, &number);
            }
        };
        let factor = self.pick(&[3, 5, 33]);
        emit!(self, "mad.lo.s32 %v0, %v0, {factor}, {word};");
    }

    /// A statement for each assigned variable, which brings it into `%v0`.
    pub(super) fn gather_variables(&mut self) -> Vec<Statement> {
        let assigned = std::mem::take(&mut self.assigned).into_iter();
        assigned.map(|(kind, name)| self.one_statement(|g| g.observe(kind, name))).collect()
    }

    pub(super) fn store_result(&mut self) {
        emit!(self, "st.global.b32 [%result], %v0;");
    }
}

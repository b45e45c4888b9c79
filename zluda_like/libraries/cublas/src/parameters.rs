//! The kinds of parameters that routines take, and what each is in each form of a C function.

use std::ffi::c_void;

use anywarp_base::{Element, Error, Result, Scalar, read_scalar, valid};
use num_complex::Complex;

/// Every argument is widened to this, so that all forms of a routine share their code.
#[derive(Clone, Copy)]
pub struct Word(pub i64);

impl std::fmt::Debug for Word {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match i32::try_from(self.0) {
            Ok(small) => small.fmt(f),
            Err(_) => write!(f, "{:#x}", self.0),
        }
    }
}

pub trait Raw {
    fn word(&self) -> Word;
}

impl Raw for i32 {
    fn word(&self) -> Word {
        Word((*self).into())
    }
}

impl Raw for i64 {
    fn word(&self) -> Word {
        Word(*self)
    }
}

/// A scalar of the legacy interface, which stands for a pointer to itself.
#[repr(transparent)]
pub struct ByValue<T>(T);

impl<T> Raw for ByValue<T> {
    fn word(&self) -> Word {
        Word((&raw const self.0).expose_provenance() as i64)
    }
}

/// A choice of the legacy interface. The letters are in the order of the enumeration's values.
#[repr(transparent)]
pub struct Letter<const FIRST: u8, const SECOND: u8, const THIRD: u8 = FIRST>(u8);

impl<const FIRST: u8, const SECOND: u8, const THIRD: u8> Raw for Letter<FIRST, SECOND, THIRD> {
    fn word(&self) -> Word {
        let place = [FIRST, SECOND, THIRD].iter().position(|it| it.eq_ignore_ascii_case(&self.0));
        Word(place.map_or(-1, |place| place as i64))
    }
}

pub trait Parameter: Sized {
    type Plain: Raw;
    type Wide: Raw;
    /// For a routine on `Value`s, whose parts are `Part`s.
    type Legacy<Value, Part>: Raw;

    /// # Safety
    /// A pointer to the host's memory is null, or leads to what cuBLAS's manual says.
    unsafe fn decode(word: i64) -> Result<Self>;
}

macro_rules! parameters {
    ($($kind:ty: $plain:ty, $wide:ty, $legacy:ty = $decode:expr;)*) => {$(
        impl Parameter for $kind {
            type Plain = $plain;
            type Wide = $wide;
            type Legacy<Value, Part> = $legacy;

            unsafe fn decode(word: i64) -> Result<Self> {
                $decode(word)
            }
        }
    )*};
}

parameters! {
    i64: i32, i64, i32 = Ok;
    i32: i32, i32, i32 = |word| Ok(word as i32);
    Stride: i64, i64, i64 = |word| Ok(Stride(word));
    Address: i64, i64, i64 = |word| Ok(word as u64);
    Pointer: i64, i64, i64 = |word| Ok(Pointer(word as _));
    Alpha: i64, i64, ByValue<Value> = |word| Ok(Alpha(Pointer(word as _)));
    RealAlpha: i64, i64, ByValue<Part> = |word| Ok(RealAlpha(Pointer(word as _)));
    DataType: i32, i32, i32 = |word| Ok(DataType(word as i32));
    Trans: i32, i32, Letter<b'N', b'T', b'C'> = Trans::of;
    Uplo: i32, i32, Letter<b'L', b'U'> = |word| choose(word, &[Uplo::Lower, Uplo::Upper]);
    Side: i32, i32, Letter<b'L', b'R'> = |word| choose(word, &[Side::Left, Side::Right]);
    Diag: i32, i32, Letter<b'N', b'U'> = |word| choose(word, &[Diag::Stored, Diag::Unit]);
}

fn choose<T: Copy>(word: i64, choices: &[T]) -> Result<T> {
    choices.get(word as usize).copied().ok_or(Error::InvalidValue)
}

/// Of the device's memory.
pub type Address = u64;

/// Between batches. It has 64 bits in every form.
#[derive(Clone, Copy)]
pub struct Stride(pub i64);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Trans {
    Plain,
    Transpose,
    Adjoint,
}

impl Trans {
    pub fn of(code: i64) -> Result<Trans> {
        choose(code, &[Trans::Plain, Trans::Transpose, Trans::Adjoint])
    }

    /// Rows and columns, swapped or not.
    pub fn order<T>(self, [first, second]: [T; 2]) -> [T; 2] {
        if self == Trans::Plain { [first, second] } else { [second, first] }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Uplo {
    Lower,
    Upper,
}

impl Uplo {
    /// Where the triangle is after a transposition.
    pub fn under(self, trans: Trans) -> Uplo {
        let other = if self == Uplo::Lower { Uplo::Upper } else { Uplo::Lower };
        trans.order([self, other])[0]
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Left,
    Right,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Diag {
    Stored,
    Unit,
}

/// A `cudaDataType`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct DataType(pub i32);

impl DataType {
    pub const COMPLEX_BYTES: DataType = DataType(7);

    pub fn exists(self) -> bool {
        (0..=33).contains(&self.0)
    }

    pub fn element(self) -> Result<Element> {
        use Element::*;
        Ok(match self.0 {
            code @ 0..=5 => [F32, F64, F16, I8, C32, C64][code as usize],
            10 => I32,
            14 => Bf16,
            _ => return Err(Error::NotSupported),
        })
    }
}

/// A scalar that the legacy interface passes by value.
#[derive(Clone, Copy)]
pub struct Alpha(pub Pointer);

/// One that is real in a complex routine too.
#[derive(Clone, Copy)]
pub struct RealAlpha(pub Pointer);

/// It may lead to the host's memory. Only [`Parameter::decode`] makes one, so that its methods are
/// sound when they are used as the manual describes the parameter.
#[derive(Clone, Copy)]
pub struct Pointer(*mut c_void);

impl Pointer {
    pub fn address(self) -> Address {
        self.0 as Address
    }

    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    /// A place in an array of items of this size.
    pub fn item(self, index: usize, bytes: usize) -> Pointer {
        if self.is_null() { self } else { Pointer(self.0.wrapping_byte_add(index * bytes)) }
    }

    pub fn read<T>(self) -> Result<T> {
        // SAFETY: see the type.
        valid(!self.is_null()).map(|()| unsafe { self.0.cast::<T>().read_unaligned() })
    }

    pub fn write<T>(self, value: T) -> Result {
        // SAFETY: see the type.
        valid(!self.is_null()).map(|()| unsafe { self.0.cast::<T>().write_unaligned(value) })
    }

    pub fn write_bytes(self, bytes: &[u8]) -> Result {
        bytes.iter().enumerate().try_for_each(|(index, &byte)| self.item(index, 1).write(byte))
    }

    pub fn scalar(self, element: Element) -> Result<Scalar> {
        // SAFETY: see the type.
        unsafe { read_scalar(self.0, element) }
    }

    pub fn number(self, element: Element) -> Result<Complex<f64>> {
        match self.scalar(element)? {
            Scalar::Value(real, imaginary) => Ok(Complex::new(real, imaginary)),
            Scalar::At(..) => Err(Error::Internal),
        }
    }

    pub fn set_number(self, element: Element, number: Complex<f64>) -> Result {
        match element {
            Element::F16 => self.write(half::f16::from_f64(number.re)),
            Element::Bf16 => self.write(half::bf16::from_f64(number.re)),
            Element::F32 => self.write(number.re as f32),
            Element::F64 => self.write(number.re),
            Element::C32 => self.write([number.re as f32, number.im as f32]),
            Element::C64 => self.write(number),
            Element::I8 | Element::I32 => Err(Error::Internal),
        }
    }
}

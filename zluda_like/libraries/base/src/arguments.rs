//! The arguments of generated kernels: each is some 64-bit words at the launch, and a value of the
//! builder's inside the kernel.

use anywarp_builder::{Bool, Int, IntoInt, Number, Pointer, either, parameter};

use crate::{Batch, Element, Matrix, Scalar};

pub trait Argument {
    type Inside;

    fn write(&self, words: &mut Vec<u64>);

    /// Reads what [`Argument::write`] wrote.
    fn read(parameters: &mut Parameters) -> Self::Inside;
}

/// What a kernel sees of an argument.
pub type Inside<T> = <T as Argument>::Inside;

/// The words that have not been read.
#[derive(Default)]
pub struct Parameters(u32);

impl Parameters {
    pub fn read<T: Argument>(&mut self) -> Inside<T> {
        T::read(self)
    }

    fn word(&mut self) -> Int {
        self.0 += 1;
        parameter(self.0 - 1)
    }
}

/// Declares a record of arguments, and one with the same fields as the kernel sees them.
#[macro_export]
macro_rules! arguments {
    ($(#[$doc:meta])* $seen:vis struct $name:ident as $inside:ident {
        $($(#[$field_doc:meta])* $field:ident: $ty:ty),* $(,)?
    }) => {
        $(#[$doc])*
        #[derive(Clone, Copy)]
        $seen struct $name {
            $($(#[$field_doc])* pub $field: $ty,)*
        }

        #[derive(Clone, Copy)]
        $seen struct $inside {
            $(pub $field: $crate::Inside<$ty>,)*
        }

        impl $crate::Argument for $name {
            type Inside = $inside;

            fn write(&self, words: &mut Vec<u64>) {
                $($crate::Argument::write(&self.$field, words);)*
            }

            fn read(parameters: &mut $crate::Parameters) -> $inside {
                $inside { $($field: parameters.read::<$ty>(),)* }
            }
        }
    };
}

macro_rules! words {
    ($($ty:ty => $inside:ty, $write:expr, $read:expr;)*) => {$(
        impl Argument for $ty {
            type Inside = $inside;

            fn write(&self, words: &mut Vec<u64>) {
                words.push($write(*self));
            }

            fn read(parameters: &mut Parameters) -> $inside {
                $read(parameters.word())
            }
        }
    )*};
}

words! {
    u64 => Int, u64::from, Int::wide;
    i64 => Int, i64::cast_unsigned, Int::wide;
    u32 => Int, u64::from, Int::narrow;
    i32 => Int, |it| it as u64, Int::narrow;
    bool => Bool, u64::from, |word: Int| word.narrow().ne(0);
    f32 => Number, |it: f32| it.to_bits().into(), |word| Number::from_bits(Element::F32, word);
    f64 => Number, f64::to_bits, |word| Number::from_bits(Element::F64, word);
}

impl<T: Argument, const N: usize> Argument for [T; N] {
    type Inside = [T::Inside; N];

    fn write(&self, words: &mut Vec<u64>) {
        self.iter().for_each(|item| item.write(words));
    }

    fn read(parameters: &mut Parameters) -> Self::Inside {
        std::array::from_fn(|_| T::read(parameters))
    }
}

macro_rules! tuples {
    ($(($($index:tt $item:ident),*))*) => {$(
        impl<$($item: Argument),*> Argument for ($($item,)*) {
            type Inside = ($($item::Inside,)*);

            fn write(&self, words: &mut Vec<u64>) {
                $(self.$index.write(words);)*
            }

            fn read(parameters: &mut Parameters) -> Self::Inside {
                ($($item::read(parameters),)*)
            }
        }
    )*};
}

tuples!((0 A, 1 B) (0 A, 1 B, 2 C) (0 A, 1 B, 2 C, 3 D) (0 A, 1 B, 2 C, 3 D, 4 E));

/// A value comes in each precision, as some GPUs cannot compute in double.
#[derive(Clone, Copy)]
pub struct ScalarInside {
    /// Zero for a value.
    address: Int,
    /// The element there, or the value as an integer.
    code: Int,
    singles: [Number; 2],
    doubles: [Number; 2],
}

impl Argument for Scalar {
    type Inside = ScalarInside;

    fn write(&self, words: &mut Vec<u64>) {
        let (address, code, parts) = match *self {
            Scalar::Value(real, imaginary) => (0, real as i32, [real, imaginary]),
            Scalar::At(address, element) => (address, element as i32, [0.0; 2]),
        };
        (address, code, parts.map(|part| part as f32), parts).write(words);
    }

    fn read(parameters: &mut Parameters) -> ScalarInside {
        let (address, code, singles, doubles) = parameters.read::<(u64, i32, [f32; 2], [f64; 2])>();
        ScalarInside { address, code, singles, doubles }
    }
}

impl ScalarInside {
    /// Its value, in the [sum](Element::sum) of this type. One in memory must be of a type with the
    /// same precision, or of 16 bits where this is single.
    pub fn get(self, element: Element) -> Number {
        use Element::*;
        let element = element.sum();
        let (stored, [real, imaginary]): (&[_], _) = match element.real() {
            F64 => (&[F64, C64], self.doubles),
            I32 => (&[I32, I8], [self.code.to_number(I32); 2]),
            _ => (&[F32, F16, Bf16, C32], self.singles),
        };
        let value = if element.is_complex() { Number::complex(real, imaginary) } else { real };
        either(self.address.eq(0), || value, || self.load(stored, element))
    }

    fn load(self, candidates: &[Element], element: Element) -> Number {
        let (stored, others) = (candidates[0], &candidates[1..]);
        let load = || self.address.pointer(stored).read_only().load().to(element);
        match others {
            [] => load(),
            _ => either(self.code.eq(stored as i32), load, || self.load(others, element)),
        }
    }
}

#[derive(Clone, Copy)]
pub struct MatrixInside {
    pub row_stride: Int,
    pub column_stride: Int,
    pub conjugate: Bool,
    address: Int,
    is_listed: Bool,
    /// The batch's stride, or its offset.
    step: Int,
}

impl Argument for Matrix {
    type Inside = MatrixInside;

    fn write(&self, words: &mut Vec<u64>) {
        let (is_listed, step) = match self.batch {
            Batch::Stride(stride) => (false, stride),
            Batch::Pointers { offset } => (true, offset),
        };
        let strides = [self.row_stride, self.column_stride, step];
        (self.address, strides, [self.conjugate, is_listed]).write(words);
    }

    fn read(parameters: &mut Parameters) -> MatrixInside {
        let (address, [row_stride, column_stride, step], [conjugate, is_listed]) =
            parameters.read::<(u64, [i64; 3], [bool; 2])>();
        MatrixInside { row_stride, column_stride, conjugate, address, is_listed, step }
    }
}

impl MatrixInside {
    /// The first element of one matrix of the batch.
    pub fn start(self, element: Element, batch: impl IntoInt) -> Pointer {
        either(
            self.is_listed,
            || self.address.load_wide(batch).pointer(element).at(self.step),
            || self.address.pointer(element).at(self.step * batch),
        )
    }

    pub fn transposed(self) -> MatrixInside {
        MatrixInside { row_stride: self.column_stride, column_stride: self.row_stride, ..self }
    }

    /// How many elements after the first one lies.
    pub fn offset(self, row: impl IntoInt, column: impl IntoInt) -> Int {
        self.row_stride * row + self.column_stride * column
    }
}

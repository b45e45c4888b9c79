//! Compares each record with the size, alignment and offsets that a C compiler gave it.

use std::mem::offset_of;

use cuda_driver_sys::*;

macro_rules! layouts {
    ($($name:ident, $size:literal, $align:literal: $($field:ident $offset:literal),*;)*) => {
        #[test]
        fn records_are_laid_out_as_in_the_headers() {
            let layouts: &[(&str, &[usize], &[usize])] = &[$((
                stringify!($name),
                &[size_of::<$name>(), align_of::<$name>(), $(offset_of!($name, $field)),*],
                &[$size, $align, $($offset),*],
            )),*];
            for (name, ours, recorded) in layouts {
                assert_eq!(ours, recorded, "{name}");
            }
        }
    };
}

include!("recorded.rs");

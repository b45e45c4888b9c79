//! Matrices that end where memory does, so that any access beyond them is a fault.

use anywarp_native::{Batch, Element, Matrix};
use half::{bf16, f16};
use num_complex::Complex;

pub type Number = Complex<f64>;

const PAGE: usize = 4096;
/// A NaN in every floating-point type.
const FILLER: u8 = 0xff;

/// Bytes before or after a page that cannot be touched.
pub struct Fenced {
    mapping: (*mut libc::c_void, usize),
    pub bytes: &'static mut [u8],
}

impl Fenced {
    pub fn new(length: usize, at_end: bool) -> Fenced {
        let room = length.next_multiple_of(PAGE);
        let (size, flags) = (room + 2 * PAGE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: the slice lies in the usable pages of a new mapping.
        unsafe {
            let start = libc::mmap(std::ptr::null_mut(), size, libc::PROT_NONE, flags, -1, 0);
            let usable = start.byte_add(PAGE);
            assert_eq!(libc::mprotect(usable, room, libc::PROT_READ | libc::PROT_WRITE), 0);
            let first = usable.cast::<u8>().add(if at_end { room - length } else { 0 });
            let bytes = std::slice::from_raw_parts_mut(first, length);
            bytes.fill(FILLER);
            Fenced { mapping: (start, size), bytes }
        }
    }
}

impl Drop for Fenced {
    fn drop(&mut self) {
        // SAFETY: the mapping is this value's own.
        unsafe { libc::munmap(self.mapping.0, self.mapping.1) };
    }
}

/// The bytes of the nearest element.
pub fn encode(value: Number, element: Element) -> Vec<u8> {
    let (re, im) = (value.re, value.im);
    match element {
        Element::F16 => f16::from_f64(re).to_le_bytes().into(),
        Element::Bf16 => bf16::from_f32(re as f32).to_le_bytes().into(),
        Element::F32 => (re as f32).to_le_bytes().into(),
        Element::F64 => re.to_le_bytes().into(),
        Element::C32 => [re as f32, im as f32].map(f32::to_le_bytes).concat(),
        Element::C64 => [re, im].map(f64::to_le_bytes).concat(),
        Element::I8 => (re.round_ties_even() as i8).to_le_bytes().into(),
        Element::I32 => (re as i64 as i32).to_le_bytes().into(),
    }
}

pub fn decode(bytes: &[u8], element: Element) -> Number {
    use bytemuck::pod_read_unaligned as read;
    match element {
        Element::F16 => read::<f16>(bytes).to_f64().into(),
        Element::Bf16 => read::<bf16>(bytes).to_f64().into(),
        Element::F32 => f64::from(read::<f32>(bytes)).into(),
        Element::F64 => read::<f64>(bytes).into(),
        Element::C32 => {
            Number::new(read::<f32>(&bytes[..4]).into(), read::<f32>(&bytes[4..]).into())
        }
        Element::C64 => read(bytes),
        Element::I8 => f64::from(read::<i8>(bytes)).into(),
        Element::I32 => f64::from(read::<i32>(bytes)).into(),
    }
}

/// A batch of matrices, with NaNs in the gaps.
pub struct Stored {
    pub matrix: Matrix,
    pub memory: Fenced,
    element: Element,
    /// The place of the first element, and the strides of rows, columns and batches.
    origin: i64,
    strides: [i64; 3],
    /// Where each matrix of the batch lies among the others.
    slots: Vec<i64>,
    _pointers: Vec<u64>,
}

impl Stored {
    /// Its layout is drawn at random, and is most often one that BLAS has.
    pub fn new(sizes: [usize; 3], element: Element, random: &mut fastrand::Rng) -> Stored {
        let [rows, columns, batches] = sizes.map(|size| size.max(1) as i64);
        let step = if random.u8(..8) == 0 { [-1, 2, -3][random.usize(..3)] } else { 1 };
        let gap = random.i64(0..2) * random.i64(0..20);
        let is_transposed = random.u8(..5) < 2;
        let (inner, outer) = if is_transposed { (columns, rows) } else { (rows, columns) };
        let leading = inner * i64::abs(step) + gap;
        let (down, across) = if is_transposed { (leading, step) } else { (step, leading) };
        let strides = [down, across, leading * outer + gap];
        let reaches = [0, 1, 2].map(|axis| strides[axis] * ([rows, columns, batches][axis] - 1));
        let origin = -reaches.iter().map(|&reach| reach.min(0)).sum::<i64>();
        let length = reaches.iter().map(|reach| reach.abs()).sum::<i64>() + 1;
        let bytes = element.bytes() as i64;
        let memory = Fenced::new((length * bytes) as usize, random.u8(..4) > 0);
        let at = |place: i64| (memory.bytes.as_ptr() as i64 + (origin + place) * bytes) as u64;
        let mut slots: Vec<_> = (0..batches).collect();
        let has_pointers = random.u8(..4) == 0;
        if has_pointers {
            slots.rotate_left(random.usize(..batches as usize));
        }
        let pointers: Vec<_> = slots.iter().map(|slot| at(slot * strides[2] - gap)).collect();
        let (address, batch) = match has_pointers {
            true => (pointers.as_ptr() as u64, Batch::Pointers { offset: gap }),
            false => (at(0), Batch::Stride(strides[2])),
        };
        let matrix =
            Matrix { address, row_stride: down, column_stride: across, batch, conjugate: false };
        Stored { matrix, memory, element, origin, strides, slots, _pointers: pointers }
    }

    pub fn place(&self, [row, column, batch]: [usize; 3]) -> std::ops::Range<usize> {
        let index = [row as i64, column as i64, self.slots[batch]];
        let offset: i64 = (0..3).map(|axis| index[axis] * self.strides[axis]).sum();
        let start = (self.origin + offset) as usize * self.element.bytes();
        start..start + self.element.bytes()
    }

    /// Gives the value as it is stored.
    pub fn set(&mut self, index: [usize; 3], value: Number) -> Number {
        let (place, bytes) = (self.place(index), encode(value, self.element));
        self.memory.bytes[place].copy_from_slice(&bytes);
        decode(&bytes, self.element)
    }
}

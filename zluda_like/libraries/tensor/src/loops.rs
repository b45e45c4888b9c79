//! The loops over some tensors' common shape, as the host plans them and as a kernel reads them.
//!
//! Lanes run along one inner axis, which is cut into runs. The other axes, and the runs, are
//! counted by flat indices that a whole warp shares, so that dividing them is cheap.

use anywarp_base::{Argument, Element, Parameters, Result, unsupported};
use anywarp_builder::{Axis, Int, Pointer, WARP_SIZE, block_index, for_range, thread, when};

use crate::Tensor;

pub const WARPS: u32 = 4;
pub const BLOCK: [u32; 3] = [WARP_SIZE, WARPS, 1];
/// A shorter axis leaves so many lanes idle that gathering along another is quicker.
const SHORTEST_INNER: u64 = 8;

/// One loop, and how far each tensor moves in a round of it.
#[derive(Clone)]
pub struct Loop {
    pub size: u64,
    pub strides: Vec<i64>,
}

impl Loop {
    pub fn once(tensors: usize) -> Loop {
        Loop { size: 1, strides: vec![0; tensors] }
    }
}

/// The loops that visit every place, the innermost first, as few as can be. The first tensor that
/// has every axis decides their order. `None` if there is no place.
pub fn plan(tensors: &[Tensor]) -> Option<Vec<Loop>> {
    let rank = tensors.iter().map(Tensor::rank).max()?;
    let along = |axis| Loop {
        size: tensors.iter().map(|it| it.size(axis)).find(|&size| size != 1).unwrap_or(1),
        strides: tensors.iter().map(|it| it.stride(axis)).collect(),
    };
    let mut all = Vec::from_iter((0..rank).map(along).filter(|it| it.size != 1));
    if all.iter().any(|it| it.size == 0) {
        return None;
    }
    let leader = (0..tensors.len()).find(|&tensor| all.iter().all(|it| it.strides[tensor] != 0));
    all.sort_by_key(|it| it.strides[leader.unwrap_or(0)].unsigned_abs());
    all.dedup_by(|outer, inner| {
        let ends = inner.strides.iter().map(|stride| stride.wrapping_mul(inner.size as i64));
        let follows = ends.eq(outer.strides.iter().copied());
        inner.size = inner.size.saturating_mul(if follows { outer.size } else { 1 });
        follows
    });
    if let Some(long) = all.iter().position(|it| it.size >= SHORTEST_INNER) {
        all[..=long].rotate_right(1);
    }
    if all.is_empty() {
        all.push(Loop::once(tensors.len()));
    }
    Some(all)
}

pub fn rounds(loops: &[Loop]) -> u64 {
    loops.iter().map(|it| it.size).fold(1, u64::saturating_mul)
}

/// A count that a kernel keeps in 32 bits.
pub fn narrow(count: u64) -> Result<u32> {
    if count < 1 << 31 { Ok(count as u32) } else { unsupported("a tensor of over 2^31 rows") }
}

/// What a kernel's code depends on for each tensor: its type, and its stride along the inner axis
/// if that is 0 or 1.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Form {
    pub element: Element,
    pub stride: Option<bool>,
}

impl Form {
    pub fn all(tensors: &[Tensor], inner: &Loop) -> Vec<Form> {
        let form = |(tensor, &stride): (&Tensor, &i64)| Form {
            element: tensor.element,
            stride: (0..=1).contains(&stride).then_some(stride == 1),
        };
        tensors.iter().zip(&inner.strides).map(form).collect()
    }

    pub fn strided(element: Element) -> Form {
        Form { element, stride: None }
    }
}

/// The last of a kernel's arguments, as its length depends on the key.
pub struct Words(pub Vec<u64>);

impl Words {
    pub fn new(tensors: &[Tensor], loops: &[Loop]) -> Words {
        let each = loops.iter().map(|it| (it.size, it.strides.iter().map(|&stride| stride as u64)));
        let loops = each.flat_map(|(size, strides)| [size].into_iter().chain(strides));
        Words(tensors.iter().map(|it| it.address).chain(loops).collect())
    }
}

impl Argument for Words {
    type Inside = Parameters;

    fn write(&self, words: &mut Vec<u64>) {
        words.extend(&self.0);
    }

    fn read(parameters: &mut Parameters) -> Parameters {
        std::mem::take(parameters)
    }
}

pub struct LoopInside {
    pub size: Int,
    strides: Vec<Int>,
}

/// Reads [`Words::new`]: the first element of each tensor, the inner loop, and the others.
pub fn read(
    mut words: Parameters,
    forms: &[Form],
    outer: usize,
) -> (Vec<Pointer>, LoopInside, Vec<LoopInside>) {
    let starts = Vec::from_iter(forms.iter().map(|form| words.read::<u64>().pointer(form.element)));
    let mut next = || LoopInside {
        size: words.read::<u64>(),
        strides: forms.iter().map(|_| words.read::<i64>()).collect(),
    };
    let mut inner = next();
    for (stride, form) in inner.strides.iter_mut().zip(forms) {
        *stride = form.stride.map_or(*stride, |known| Int::new(u32::from(known)));
    }
    (starts, inner, (0..outer).map(|_| next()).collect())
}

/// The warp's number in the grid.
pub fn warp() -> Int {
    block_index(Axis::X) * WARPS + thread(Axis::Y)
}

impl LoopInside {
    pub fn advance(&self, pointers: &[Pointer], rounds: Int) -> Vec<Pointer> {
        pointers
            .iter()
            .zip(&self.strides)
            .map(|(it, &stride)| it.at(stride * rounds.wide()))
            .collect()
    }

    /// Shares one run of the inner loop among the lanes.
    pub fn for_run(
        &self,
        pointers: &[Pointer],
        run: Int,
        length: Int,
        body: impl FnOnce(&[Pointer]),
    ) {
        let first = run.wide() * length;
        let (pointers, count) =
            (self.advance(pointers, first), (self.size - first).min(length).narrow());
        for_range(0, count, WARP_SIZE, |start| {
            let index = start + thread(Axis::X);
            when(index.lt(count), || body(&self.advance(&pointers, index)));
        });
    }
}

/// Moves to the round that a flat index stands for.
pub fn advance(loops: &[LoopInside], pointers: &[Pointer], mut flat: Int) -> Vec<Pointer> {
    let mut pointers = pointers.to_vec();
    for (number, it) in (1..).zip(loops) {
        let index;
        (flat, index) =
            if number < loops.len() { flat.split(it.size.narrow()) } else { (flat, flat) };
        pointers = it.advance(&pointers, index);
    }
    pointers
}

pub fn as_array<const N: usize>(pointers: &[Pointer]) -> [Pointer; N] {
    std::array::from_fn(|index| pointers[index])
}

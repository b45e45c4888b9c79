//! Kernels that do the same at each place of some tensors.

use std::hash::Hash;

use anywarp_base::{Argument, Element, Generated, Inside, Recipe, Result, Stream, cpu};
use anywarp_builder::{Int, Pointer, exit_if};

use crate::Tensor;
use crate::loops::{self, BLOCK, Form, LoopInside, WARPS, Words};

/// How many elements a warp takes. A CPU has few threads, and a start costs it more.
const RUN_ON_CPU: u32 = 2048;
const RUN_ON_GPU: u32 = 128;

/// An operation on `N` tensors. Each value is the key of a family of kernels.
pub trait Elementwise<const N: usize>: Copy + Eq + Hash + Send + 'static {
    const NAME: &str;
    type Arguments: Argument;

    /// Prepares what all places need, and then calls [`Places::each`].
    fn build(self, arguments: Inside<Self::Arguments>, places: Places<N>);

    fn run(self, stream: &Stream, arguments: Self::Arguments, tensors: [Tensor; N]) -> Result {
        let Some(loops) = loops::plan(&tensors) else { return Ok(()) };
        let length = if cpu().is_some() { RUN_ON_CPU } else { RUN_ON_GPU };
        let runs = loops[0].size.div_ceil(length.into());
        let warps = loops::narrow(loops::rounds(&loops[1..]).saturating_mul(runs))?;
        let key = Kernel::<Self, N>(self, Form::all(&tensors, &loops[0]), loops.len() - 1);
        let arguments = (arguments, [warps, runs as u32, length], Words::new(&tensors, &loops));
        stream.launch(&key, [warps.div_ceil(WARPS), 1, 1], &arguments)
    }

    /// Its kernel for any strides along three axes.
    fn recipe(self, elements: [Element; N]) -> Recipe {
        Recipe::new(Kernel::<Self, N>(self, elements.map(Form::strided).into(), 2))
    }
}

/// The places that one warp visits.
pub struct Places<const N: usize> {
    pub elements: [Element; N],
    starts: Vec<Pointer>,
    inner: LoopInside,
    run: Int,
    length: Int,
}

impl<const N: usize> Places<N> {
    /// The body gets each tensor's element at one place.
    pub fn each(self, body: impl FnOnce([Pointer; N])) {
        self.inner.for_run(&self.starts, self.run, self.length, |at| body(loops::as_array(at)));
    }
}

/// With the number of outer loops.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Kernel<O, const N: usize>(O, Vec<Form>, usize);

impl<O: Elementwise<N>, const N: usize> Generated for Kernel<O, N> {
    /// With the number of warps, the runs in a row, and their length.
    type Arguments = (O::Arguments, [u32; 3], Words);

    fn name(&self) -> String {
        format!("{}_{}", O::NAME, self.1[0].element)
    }

    fn block(&self) -> [u32; 3] {
        BLOCK
    }

    fn build(&self, (arguments, [warps, runs, length], words): Inside<Self::Arguments>) {
        let Kernel(operation, forms, outer) = self;
        let (starts, inner, outer) = loops::read(words, forms, *outer);
        exit_if(loops::warp().ge(warps));
        let (row, run) = loops::warp().split(runs);
        let elements = loops::as_array(&starts).map(Pointer::element);
        let starts = loops::advance(&outer, &starts, row);
        operation.build(arguments, Places { elements, starts, inner, run, length });
    }
}

//! The kernel that this thread is building.

use std::cell::RefCell;
use std::mem::ManuallyDrop;

use anywarp_ir::{Block, BlockShape, Builder, Function, Kernel, Type, Value};
use anywarp_passes::{simplify, ssa};

thread_local! {
    /// With the block that instructions go to. It has no destructor, as programs call the libraries
    /// after those have run.
    static CURRENT: ManuallyDrop<RefCell<Option<(Kernel, Block)>>> =
        const { ManuallyDrop::new(RefCell::new(None)) };
}

/// The kernel that `body` describes, for blocks of exactly this shape.
pub fn kernel(name: &str, block: [u32; 3], body: impl FnOnce()) -> Kernel {
    let kernel = Kernel::new(Function::new(name, &[], &[]), BlockShape::Exact(block));
    let entry = kernel.function.entry();
    let outer = CURRENT.with(|current| current.replace(Some((kernel, entry))));
    body();
    let (mut kernel, _) = CURRENT.with(|current| current.replace(outer)).expect("it was set above");
    kernel.function.verify().unwrap_or_else(|error| panic!("kernel {name} is malformed: {error}"));
    ssa::build(&mut kernel.function);
    simplify::run(&mut kernel.function);
    kernel
}

fn with_state<R>(act: impl FnOnce(&mut Kernel, &mut Block) -> R) -> R {
    CURRENT.with(|current| {
        let mut current = current.borrow_mut();
        let (kernel, block) = current.as_mut().expect("values exist only while a kernel is built");
        act(kernel, block)
    })
}

/// `act` may not call anything else here.
pub fn with_kernel<R>(act: impl FnOnce(&mut Kernel) -> R) -> R {
    with_state(|kernel, _| act(kernel))
}

/// Appends instructions. `act` may not call anything else here.
pub fn emit<R>(act: impl FnOnce(&mut Builder) -> R) -> R {
    with_state(|kernel, block| {
        let mut builder = Builder::new(&mut kernel.function, *block);
        let result = act(&mut builder);
        *block = builder.block;
        result
    })
}

pub fn type_of(value: Value) -> Type {
    emit(|b| b.ty(value))
}

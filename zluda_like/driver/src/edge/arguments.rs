//! C arguments as checked Rust ones. A function in `api` asks for a check by its parameter's type:
//! a reference is not null, and an `Arc` is a live object.

use std::sync::Arc;

pub use anywarp_edge::{FromC, HostAddress, OptionalOut};
use cuda_driver_sys::*;

use crate::core::error::{Error, Result};
use crate::core::handles::Object;
use crate::core::{self, Context, Function, Gpu, Stream, graph};

pub type Out<T> = anywarp_edge::Out<T, Error>;
pub type Items<T> = anywarp_edge::Items<T, Error>;

macro_rules! conversions {
    ($($raw:ident: $from:ty => $to:ty = $body:expr;)*) => {$(
        impl FromC<$from, Error> for $to {
            unsafe fn from_c($raw: $from) -> Result<Self> {
                $body
            }
        }
    )*};
}

conversions! {
    raw: CUdevice => &'static Gpu = Gpu::get(raw);
    raw: CUcontext => Arc<Context> = Context::get(raw);
    raw: CUcontext => Option<Arc<Context>> = (raw.0 != 0).then(|| Context::get(raw)).transpose();
    raw: CUstream => Arc<Stream> = Stream::resolve(raw);
    raw: CUfunction => Arc<Function> = Function::resolve(raw, Context::current);
    raw: CUevent => Arc<core::Event> = Object::get(raw);
    raw: CUkernel => Arc<core::Kernel> = Object::get(raw);
    raw: CUmodule => Arc<core::Module> = Object::get(raw);
    raw: CUmemoryPool => Arc<core::pool::Pool> = Object::get(raw);
    raw: CUarray => Arc<core::array::Array> = Object::get(raw);
    raw: CUmipmappedArray => Arc<core::array::Mipmap> = Object::get(raw);
    raw: CUtexref => Arc<core::texture::Reference> = Object::get(raw);
    raw: CUgraph => Arc<graph::Graph> = Object::get(raw);
    raw: CUgraphNode => Arc<graph::Node> = Object::get(raw);
    raw: CUgraphExec => Arc<graph::executable::Executable> = Object::get(raw);
    raw: CUuserObject => Arc<graph::user_object::UserObject> = Object::get(raw);
}

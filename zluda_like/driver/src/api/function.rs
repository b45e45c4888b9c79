//! Asking about kernels and setting their attributes, by either kind of handle.

use super::context::check_cache_config;
use super::prelude::*;
use crate::core::Kernel;

impl Api {
    pub fn cuFuncGetAttribute(
        value: Out<i32>,
        attribute: CUfunction_attribute,
        function: Arc<Function>,
    ) -> Result {
        value.set(function.attribute(attribute)?)
    }

    pub fn cuKernelGetAttribute(
        value: Out<i32>,
        attribute: CUfunction_attribute,
        kernel: Arc<Kernel>,
        gpu: &'static Gpu,
    ) -> Result {
        value.set(kernel.attribute(attribute, gpu)?)
    }

    pub fn cuFuncSetAttribute(
        function: Arc<Function>,
        attribute: CUfunction_attribute,
        value: i32,
    ) -> Result {
        function.set_attribute(attribute, value)
    }

    pub fn cuKernelSetAttribute(
        attribute: CUfunction_attribute,
        value: i32,
        kernel: Arc<Kernel>,
        gpu: &'static Gpu,
    ) -> Result {
        kernel.set_attribute(attribute, value, gpu)
    }

    pub fn cuFuncSetCacheConfig(function: Arc<Function>, config: CUfunc_cache) -> Result {
        check_cache_config(config).map(|()| function.set_cache_config(config))
    }

    pub fn cuKernelSetCacheConfig(
        kernel: Arc<Kernel>,
        config: CUfunc_cache,
        gpu: &'static Gpu,
    ) -> Result {
        check_cache_config(config).map(|()| kernel.set_cache_config(config, gpu))
    }

    pub fn cuFuncSetSharedMemConfig(_: Arc<Function>, config: CUsharedconfig) -> Result {
        Api::cuCtxSetSharedMemConfig(config)
    }

    pub fn cuFuncGetName(name: Out<*const c_char>, function: Arc<Function>) -> Result {
        Api::cuKernelGetName(name, function.kernel.clone())
    }

    pub fn cuKernelGetName(name: Out<*const c_char>, kernel: Arc<Kernel>) -> Result {
        name.set(kernel.name.as_ptr())
    }

    pub fn cuFuncGetParamCount(function: Arc<Function>, count: Out<usize>) -> Result {
        Api::cuKernelGetParamCount(function.kernel.clone(), count)
    }

    pub fn cuKernelGetParamCount(kernel: Arc<Kernel>, count: Out<usize>) -> Result {
        count.set(kernel.info().parameters.len())
    }

    pub fn cuFuncGetParamInfo(
        function: Arc<Function>,
        index: usize,
        offset: Out<usize>,
        bytes: Option<Out<usize>>,
    ) -> Result {
        Api::cuKernelGetParamInfo(function.kernel.clone(), index, offset, bytes)
    }

    pub fn cuKernelGetParamInfo(
        kernel: Arc<Kernel>,
        index: usize,
        offset: Out<usize>,
        bytes: Option<Out<usize>>,
    ) -> Result {
        let parameter = kernel.info().parameters.get(index).ok_or(INVALID_VALUE)?;
        bytes.offer(parameter.bytes as usize);
        offset.set(parameter.offset as usize)
    }

    pub fn cuFuncGetModule(module: Out<CUmodule>, function: Arc<Function>) -> Result {
        module.set(function.module.handle)
    }

    pub fn cuKernelGetLibrary(library: Out<CUlibrary>, kernel: Arc<Kernel>) -> Result {
        library.set(kernel.library.handle)
    }

    pub fn cuKernelGetFunction(function: Out<CUfunction>, kernel: Arc<Kernel>) -> Result {
        function.set(Function::resolve(CUfunction(kernel.handle.0), Context::current)?.handle)
    }

    pub fn cuFuncIsLoaded(state: Out<CUfunctionLoadingState>, function: Arc<Function>) -> Result {
        state.set(match function.kernel.library.is_loaded(function.gpu(), function.kernel.number) {
            true => CU_FUNCTION_LOADING_STATE_LOADED,
            false => CU_FUNCTION_LOADING_STATE_UNLOADED,
        })
    }

    pub fn cuFuncLoad(function: Arc<Function>) -> Result {
        function.module.context.check_usable()?;
        function.kernel.library.load_kernel(function.gpu(), function.kernel.number)
    }
}

//! Instantiating graphs, updating and launching them, and the memory that they hold.

use crate::api::prelude::*;
use crate::core::graph::executable::Executable;
use crate::core::graph::plan::{Plan, Step};
use crate::core::graph::{Graph, Node};
use crate::core::handles::number_of;

const UPLOAD: u64 = CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD.0 as u64;

fn instantiate(graph: &Graph, flags: u64) -> Result<CUgraphExec> {
    valid(flags < 2 * u64::from(CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY.0))?;
    valid(!graph.is_child.load(std::sync::atomic::Ordering::Relaxed))?;
    if flags & u64::from(CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH.0) != 0 {
        return unsupported("a graph that kernels launch");
    }
    Ok(Executable::create(graph, flags)?.handle)
}

fn with_switchable<T>(
    executable: &Executable,
    node: &Node,
    act: impl FnOnce(&mut Step) -> T,
) -> Result<T> {
    let kinds = [CU_GRAPH_NODE_TYPE_KERNEL, CU_GRAPH_NODE_TYPE_MEMCPY, CU_GRAPH_NODE_TYPE_MEMSET];
    executable
        .with_step(node.handle, |step| valid(kinds.contains(&step.kind())).map(|()| act(step)))
}

impl Api {
    pub fn cuGraphInstantiate(
        executable: Out<CUgraphExec>,
        graph: Arc<Graph>,
        culprit: Option<Out<CUgraphNode>>,
        log: Items<c_char>,
        log_bytes: usize,
    ) -> Result {
        Api::cuGraphInstantiate_v2(executable, graph, culprit, log, log_bytes)
    }

    pub fn cuGraphInstantiate_v2(
        executable: Out<CUgraphExec>,
        graph: Arc<Graph>,
        culprit: Option<Out<CUgraphNode>>,
        log: Items<c_char>,
        log_bytes: usize,
    ) -> Result {
        culprit.offer(CUgraphNode::default());
        if !log.is_null() && log_bytes > 0 {
            log.write_text(log_bytes, "")?;
        }
        executable.set(instantiate(&graph, 0)?)
    }

    pub fn cuGraphInstantiateWithFlags(
        executable: Out<CUgraphExec>,
        graph: Arc<Graph>,
        flags: u64,
    ) -> Result {
        valid(flags & UPLOAD == 0)?;
        executable.set(instantiate(&graph, flags)?)
    }

    pub fn cuGraphInstantiateWithParams(
        executable: Out<CUgraphExec>,
        graph: Arc<Graph>,
        parameters: &mut CUDA_GRAPH_INSTANTIATE_PARAMS,
    ) -> Result {
        let made = instantiate(&graph, parameters.flags & !UPLOAD);
        parameters.hErrNode_out = CUgraphNode::default();
        parameters.result_out = match made {
            Ok(_) => CUDA_GRAPH_INSTANTIATE_SUCCESS,
            Err(_) if Plan::new(&graph).is_err() => CUDA_GRAPH_INSTANTIATE_INVALID_STRUCTURE,
            Err(_) => CUDA_GRAPH_INSTANTIATE_ERROR,
        };
        executable.set(made?)
    }

    pub fn cuGraphExecGetFlags(executable: Arc<Executable>, flags: Out<u64>) -> Result {
        // As on NVIDIA, a wish for priorities is not among them.
        flags.set(executable.flags & !u64::from(CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY.0))
    }

    pub fn cuGraphExecGetId(executable: Arc<Executable>, id: Out<u32>) -> Result {
        id.set(number_of(executable.handle))
    }

    pub fn cuGraphExecDestroy(executable: CUgraphExec) -> Result {
        Executable::unregister(executable).map(drop)
    }

    /// Does ahead of the first launch what can be done: compiling.
    pub fn cuGraphUpload(executable: Arc<Executable>, stream: Arc<Stream>) -> Result {
        stream.forbid_capture()?;
        executable.compile()
    }

    pub fn cuGraphLaunch(executable: Arc<Executable>, stream: Arc<Stream>) -> Result {
        stream.forbid_capture()?;
        executable.launch(&stream)
    }

    pub fn cuGraphExecUpdate(
        executable: Arc<Executable>,
        graph: Arc<Graph>,
        culprit: Option<Out<CUgraphNode>>,
        result: Out<CUgraphExecUpdateResult>,
    ) -> Result {
        let mut info = CUgraphExecUpdateResultInfo::default();
        let updated = Api::cuGraphExecUpdate_v2(executable, graph, &mut info);
        culprit.offer(info.errorNode);
        result.set(info.result).and(updated)
    }

    pub fn cuGraphExecUpdate_v2(
        executable: Arc<Executable>,
        graph: Arc<Graph>,
        info: &mut CUgraphExecUpdateResultInfo,
    ) -> Result {
        *info = CUgraphExecUpdateResultInfo {
            result: CU_GRAPH_EXEC_UPDATE_ERROR,
            ..Default::default()
        };
        let updated = executable.update(Plan::new(&graph)?);
        (info.result, info.errorNode) = updated.err().unwrap_or_default();
        ensure(updated.is_ok(), GRAPH_EXEC_UPDATE_FAILURE)
    }

    pub fn cuGraphNodeSetEnabled(executable: Arc<Executable>, node: Arc<Node>, on: u32) -> Result {
        with_switchable(&executable, &node, |step| step.enabled = on != 0)
    }

    pub fn cuGraphNodeGetEnabled(
        executable: Arc<Executable>,
        node: Arc<Node>,
        on: Out<u32>,
    ) -> Result {
        on.set(with_switchable(&executable, &node, |step| step.enabled.into())?)
    }

    /// All that is reserved stands behind some graph's addresses, and so counts as used.
    pub fn cuDeviceGetGraphMemAttribute(
        gpu: &'static Gpu,
        attribute: CUgraphMem_attribute,
        value: Out<c_void>,
    ) -> Result {
        let gauge = &gpu.graph_memory.lock().reserved;
        value.set_as(match attribute {
            CU_GRAPH_MEM_ATTR_USED_MEM_CURRENT | CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT => {
                gauge.current
            }
            CU_GRAPH_MEM_ATTR_USED_MEM_HIGH | CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH => gauge.high,
            _ => return Err(INVALID_VALUE),
        })
    }

    pub fn cuDeviceSetGraphMemAttribute(
        gpu: &'static Gpu,
        attribute: CUgraphMem_attribute,
        value: Items<c_void>,
    ) -> Result {
        let marks = [CU_GRAPH_MEM_ATTR_USED_MEM_HIGH, CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH];
        valid(marks.contains(&attribute))?;
        gpu.graph_memory.lock().reserved.reset_high(value.read_as()?)
    }

    pub fn cuDeviceGraphMemTrim(gpu: &'static Gpu) -> Result {
        gpu.graph_memory.lock().trim();
        gpu.device.release_spare_memory();
        Ok(())
    }
}

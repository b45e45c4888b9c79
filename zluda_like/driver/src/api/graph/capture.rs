//! Beginning, ending and asking about stream capture.

use super::{EdgeData, Nodes, check_lossless, dependencies};
use crate::api::prelude::*;
use crate::core::graph::{Graph, capture};
use crate::core::thread;

type Optional<T> = Option<Out<T>>;

impl Api {
    pub fn cuStreamBeginCapture(stream: Arc<Stream>) -> Result {
        Api::cuStreamBeginCapture_v2(stream, CU_STREAM_CAPTURE_MODE_GLOBAL)
    }

    pub fn cuStreamBeginCapture_v2(stream: Arc<Stream>, mode: CUstreamCaptureMode) -> Result {
        valid(mode.name().is_some())?;
        capture::begin(stream, mode, None, Vec::new())
    }

    pub fn cuStreamBeginCaptureToGraph(
        stream: Arc<Stream>,
        graph: Arc<Graph>,
        after: Nodes,
        data: EdgeData,
        count: usize,
        mode: CUstreamCaptureMode,
    ) -> Result {
        valid(mode.name().is_some())?;
        let after = dependencies(&after, &data, count)?;
        after.iter().try_for_each(|&(node, _)| graph.check_member(node))?;
        capture::begin(stream, mode, Some(graph), after)
    }

    pub fn cuStreamEndCapture(stream: Arc<Stream>, graph: Optional<CUgraph>) -> Result {
        graph.offer(CUgraph::default());
        graph.offer(capture::end(&stream)?.handle);
        Ok(())
    }

    pub fn cuThreadExchangeStreamCaptureMode(mode: &mut CUstreamCaptureMode) -> Result {
        valid(mode.name().is_some())?;
        *mode = thread::replace_capture_mode(*mode);
        Ok(())
    }

    pub fn cuStreamIsCapturing(stream: Arc<Stream>, status: Out<CUstreamCaptureStatus>) -> Result {
        Api::cuStreamGetCaptureInfo(stream, status, None)
    }

    pub fn cuStreamGetCaptureInfo(
        stream: Arc<Stream>,
        status: Out<CUstreamCaptureStatus>,
        id: Optional<u64>,
    ) -> Result {
        Api::cuStreamGetCaptureInfo_v3(stream, status, id, None, None, None, None)
    }

    pub fn cuStreamGetCaptureInfo_v2(
        stream: Arc<Stream>,
        status: Out<CUstreamCaptureStatus>,
        id: Optional<u64>,
        graph: Optional<CUgraph>,
        nodes: Optional<*const CUgraphNode>,
        count: Optional<usize>,
    ) -> Result {
        Api::cuStreamGetCaptureInfo_v3(stream, status, id, graph, nodes, None, count)
    }

    /// The two arrays last until the stream's next operation.
    pub fn cuStreamGetCaptureInfo_v3(
        stream: Arc<Stream>,
        status: Out<CUstreamCaptureStatus>,
        id: Optional<u64>,
        graph: Optional<CUgraph>,
        nodes: Optional<*const CUgraphNode>,
        data: Optional<*const CUgraphEdgeData>,
        count: Optional<usize>,
    ) -> Result {
        if stream.is_legacy() {
            ensure(capture::blocking_legacy(&stream.context).is_empty(), STREAM_CAPTURE_IMPLICIT)?;
        }
        let Some(position) = &*stream.capture.lock() else {
            return status.set(CU_STREAM_CAPTURE_STATUS_NONE);
        };
        if position.capture.check().is_err() {
            return status.set(CU_STREAM_CAPTURE_STATUS_INVALIDATED);
        }
        if nodes.is_some() && data.is_none() {
            check_lossless(position.edges.iter().copied())?;
        }
        id.offer(position.capture.id);
        graph.offer(position.capture.graph.handle);
        nodes.offer(position.nodes.as_ptr());
        data.offer(position.edges.as_ptr());
        count.offer(position.nodes.len());
        status.set(CU_STREAM_CAPTURE_STATUS_ACTIVE)
    }

    pub fn cuStreamUpdateCaptureDependencies(
        stream: Arc<Stream>,
        nodes: Nodes,
        count: usize,
        flags: u32,
    ) -> Result {
        Api::cuStreamUpdateCaptureDependencies_v2(stream, nodes, Items::none(), count, flags)
    }

    pub fn cuStreamUpdateCaptureDependencies_v2(
        stream: Arc<Stream>,
        nodes: Nodes,
        data: EdgeData,
        count: usize,
        flags: u32,
    ) -> Result {
        valid(flags <= CU_STREAM_SET_CAPTURE_DEPENDENCIES.0)?;
        let more = dependencies(&nodes, &data, count)?;
        let mut position = stream.capture.lock();
        let position = position.as_mut().ok_or(ILLEGAL_STATE)?;
        more.iter().try_for_each(|&(node, _)| position.capture.graph.check_member(node))?;
        if flags == CU_STREAM_SET_CAPTURE_DEPENDENCIES.0 {
            position.clear();
        }
        position.extend(more);
        Ok(())
    }
}

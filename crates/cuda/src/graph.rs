//! A series of launches as one call to the driver.
//!
//! A graph is found by all that it holds: the kernel, the grid and the bytes of every argument. A stale one therefore
//! cannot be replayed. Building one costs more than its launches, so that waits until a series comes a second time.

use std::collections::HashMap;
use std::ptr::{null, null_mut};
use std::slice;
use std::sync::Arc;

use cudarc::driver::sys::{self, CUDA_KERNEL_NODE_PARAMS, CUfunction, CUgraph, CUgraphExec, CUgraphNode};
use nuggets_core::{Result, require};
use nuggets_kernels::Program;

use crate::device::lock;
use crate::status::Status;
use crate::stream::{Handle, Stream};
use crate::{Arguments, Cuda, Grid};

/// Past this many series, all are forgotten, so those of memory that was freed do not pile up.
const MAX_SERIES: usize = 4096;

#[derive(Default)]
pub(crate) struct Graphs {
    /// A series that has come only once has no graph yet.
    known: HashMap<Vec<u8>, Option<Graph>>,
    key: Vec<u8>,
}

impl Cuda {
    /// Queues a kernel once for each item of `series`, in order. A series that came before is replayed from a graph.
    ///
    /// # Safety
    /// As for [`launch`](Self::launch), with each item.
    pub unsafe fn launch_series<A: Arguments>(
        &self,
        program: Program,
        name: &'static str,
        grid: Grid,
        mut series: impl Iterator<Item = A> + Clone,
    ) -> Result<()> {
        require!(grid.cluster_blocks == 1, "a series of launches cannot have clusters");
        if grid.is_empty() {
            return Ok(());
        }
        let function = self.function::<A>(program, name, grid)?;
        let Graphs { known, key } = &mut *lock(&self.0.graphs);
        key.clear();
        key.extend((function as usize).to_ne_bytes());
        key.extend(grid.blocks.into_iter().chain([grid.threads, grid.shared_bytes]).flat_map(u32::to_ne_bytes));
        for arguments in series.clone() {
            arguments.with_pointers(|pointers| {
                for (&pointer, &size) in pointers.iter().zip(A::SIZES) {
                    // SAFETY: an argument has this size, and no padding.
                    key.extend(unsafe { slice::from_raw_parts(pointer.cast::<u8>(), size) });
                }
            });
        }
        let graph = match known.get_mut(key) {
            Some(Some(graph)) => graph,
            Some(unbuilt) => unbuilt.insert(Graph::chain(&self.0.stream, function, grid, series)?),
            None => {
                if known.len() >= MAX_SERIES {
                    known.clear();
                }
                known.insert(key.clone(), None);
                // SAFETY: the caller vouches for the arguments.
                return series.try_for_each(|arguments| unsafe { self.launch(program, name, grid, arguments) });
            }
        };
        // SAFETY: the graph holds exactly the launches that the caller vouches for.
        unsafe { sys::cuGraphLaunch(graph.executable.0, self.0.stream.tail()?) }.or_cannot("launch a graph")
    }
}

struct Graph {
    stream: Arc<Stream>,
    executable: Handle<CUgraphExec>,
}

/// A graph that is still being described.
struct Draft(CUgraph);

impl Graph {
    /// The nodes are added one by one, because capturing the stream would also catch other threads' work.
    fn chain<A: Arguments>(
        stream: &Arc<Stream>,
        function: CUfunction,
        grid: Grid,
        series: impl Iterator<Item = A>,
    ) -> Result<Self> {
        let (mut raw, mut executable, mut last) = (null_mut(), null_mut(), None::<CUgraphNode>);
        // SAFETY: the driver writes one handle.
        unsafe { sys::cuGraphCreate(&mut raw, 0) }.or_cannot("start a graph")?;
        let draft = Draft(raw);
        for arguments in series {
            let (mut node, before) = (null_mut(), last.as_ref().map_or(null(), std::ptr::from_ref));
            let status = arguments.with_pointers(|pointers| {
                let launch = CUDA_KERNEL_NODE_PARAMS {
                    func: function,
                    gridDimX: grid.blocks[0],
                    gridDimY: grid.blocks[1],
                    gridDimZ: grid.blocks[2],
                    blockDimX: grid.threads,
                    blockDimY: 1,
                    blockDimZ: 1,
                    sharedMemBytes: grid.shared_bytes,
                    kernelParams: pointers.as_mut_ptr(),
                    extra: null_mut(),
                    kern: null_mut(),
                    ctx: null_mut(),
                };
                // SAFETY: the kernel takes arguments of these sizes, which the driver copies.
                unsafe { sys::cuGraphAddKernelNode_v2(&mut node, draft.0, before, last.is_some().into(), &launch) }
            });
            status.or_cannot("add a launch to a graph")?;
            last = Some(node);
        }
        // SAFETY: the draft is whole, and the driver writes one handle.
        unsafe { sys::cuGraphInstantiateWithFlags(&mut executable, draft.0, 0) }.or_cannot("finish a graph")?;
        Ok(Self { stream: stream.clone(), executable: Handle(executable) })
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        // SAFETY: nothing else holds the handle, and an executable graph does not need its draft.
        unsafe { sys::cuGraphDestroy(self.0) };
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        if self.stream.bind().is_ok() {
            // SAFETY: nothing else holds the handle, and the driver keeps a graph until its launches are done.
            unsafe { sys::cuGraphExecDestroy(self.executable.0) };
        }
    }
}

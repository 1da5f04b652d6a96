//! The shape of a launch.

use cudarc::driver::sys::{CUlaunchAttribute, CUlaunchAttributeID, CUlaunchConfig, CUstream};

/// The shape of a launch. One with no blocks does nothing.
#[derive(Clone, Copy, Debug)]
pub struct Grid {
    pub(crate) blocks: [u32; 3],
    pub(crate) threads: u32,
    pub(crate) cluster_blocks: u32,
    pub(crate) shared_bytes: u32,
}

impl Grid {
    /// The usual block size: `THREADS` in the kernels.
    pub const THREADS: usize = 256;

    /// Blocks of the usual size.
    pub fn blocks(blocks: [usize; 3]) -> Self {
        Self { blocks: blocks.map(saturate), threads: Self::THREADS as u32, cluster_blocks: 1, shared_bytes: 0 }
    }

    /// At least a thread for each of `count` elements.
    pub fn each(count: usize) -> Self {
        Self::blocks([count.div_ceil(Self::THREADS), 1, 1])
    }

    /// `count` clusters of `blocks` each, in a row. They need compute capability 9.0.
    pub fn clusters(count: usize, blocks: usize) -> Self {
        Self { cluster_blocks: saturate(blocks), ..Self::blocks([count.saturating_mul(blocks), 1, 1]) }
    }

    /// The same blocks with another size.
    #[must_use]
    pub fn threads(self, threads: u32) -> Self {
        Self { threads, ..self }
    }

    /// The same blocks, each with this much dynamic shared memory.
    #[must_use]
    pub fn shared(self, bytes: usize) -> Self {
        Self { shared_bytes: saturate(bytes), ..self }
    }

    pub(crate) fn is_empty(self) -> bool {
        self.blocks.contains(&0)
    }

    /// Lends `call` the driver's form of this shape.
    pub(crate) fn configure<R>(self, stream: CUstream, call: impl FnOnce(&CUlaunchConfig) -> R) -> R {
        // SAFETY: zeros are an attribute that is ignored, and its value is a union of plain numbers.
        let mut cluster: CUlaunchAttribute = unsafe { std::mem::zeroed() };
        cluster.id = CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
        cluster.value.clusterDim.x = self.cluster_blocks;
        cluster.value.clusterDim.y = 1;
        cluster.value.clusterDim.z = 1;
        call(&CUlaunchConfig {
            gridDimX: self.blocks[0],
            gridDimY: self.blocks[1],
            gridDimZ: self.blocks[2],
            blockDimX: self.threads,
            blockDimY: 1,
            blockDimZ: 1,
            sharedMemBytes: self.shared_bytes,
            hStream: stream,
            attrs: &raw mut cluster,
            numAttrs: (self.cluster_blocks > 1).into(),
        })
    }
}

/// The driver refuses a count that is too large.
fn saturate(count: usize) -> u32 {
    u32::try_from(count).unwrap_or(u32::MAX)
}

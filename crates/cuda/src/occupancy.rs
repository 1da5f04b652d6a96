//! How many clusters a GPU runs at once. A cluster cannot span two groups of multiprocessors, and the groups' sizes
//! differ from card to card, so only the driver knows.

use cudarc::driver::sys::{self, CUresult};
use nuggets_core::Result;
use nuggets_kernels::{DEVICE, resident::MAX_BLOCKS};

use crate::status::Status;
use crate::{Cuda, Grid};

/// More than half of a multiprocessor's shared memory, so that each block has one to itself.
const WHOLE_MULTIPROCESSOR: usize = 200 << 10;

/// For each number of blocks in a cluster.
pub type Seats = [usize; MAX_BLOCKS + 1];

impl Cuda {
    /// How many clusters of this many blocks run at once, with a multiprocessor for each block. It is 0 if none can.
    pub fn cluster_seats(&self, blocks: usize) -> usize {
        self.0.seats.get().and_then(|seats| seats.get(blocks)).map_or(0, |&seats| seats)
    }
}

pub fn survey(cuda: &Cuda) -> Result<Seats> {
    let mut seats = Seats::default();
    // Later GPUs have clusters too, but not all have Hopper's shared memory, and the cost model is Hopper's.
    if cuda.description().capability.0 != 9 {
        return Ok(seats);
    }
    for (blocks, seats) in seats.iter_mut().enumerate().skip(2) {
        let (grid, mut count) = (Grid::clusters(1, blocks).shared(WHOLE_MULTIPROCESSOR), 0);
        let function = cuda.function::<(i32,)>(DEVICE, "occupy", grid)?;
        // SAFETY: the function is loaded, and the driver writes one integer.
        let ask = |config: &_| unsafe { sys::cuOccupancyMaxActiveClusters(&mut count, function, config) };
        match grid.configure(cuda.0.stream.bind()?, ask) {
            // A partition of a GPU may be too small for the larger sizes.
            CUresult::CUDA_ERROR_INVALID_CLUSTER_SIZE => break,
            status => status.or_cannot("ask how many clusters fit")?,
        }
        *seats = count as usize;
    }
    Ok(seats)
}

//! What every launch of an embedding kernel needs: checks, uploads, the number of warps, and the loss.

use std::sync::PoisonError;

use bytemuck::Zeroable;
use nuggets_core::{Array, Device, Result};
use nuggets_cuda::{Argument, Buffer, ByValue, Cuda, Grid};
use nuggets_kernels::Program;

use super::arguments::{Job, Piece, Tally};
use super::loads::for_each_load;
use crate::{Chunk, Crowd, Hidden, Loss, Sampler, Settings, Weights};

/// The most words on the GPU at a time.
const LOAD: usize = 1 << 24;
const WARP: u32 = 32;
/// Four for each scheduler, which is what the model of stale updates has tested.
const WARPS_PER_MULTIPROCESSOR: usize = 16;
/// A multiprocessor's shared memory on Hopper. With less, the last warps start late and find no work.
const SHARED_BYTES: usize = 228 << 10;
/// Workspaces that do not fit in shared memory may take one part in so many of the GPU's memory.
const OVERFLOW_PARTS: usize = 16;

/// The memory of launches.
#[derive(Default)]
pub struct Room {
    text: Array<Cuda, u32>,
    pieces: Array<Cuda, Piece>,
    tally: Array<Cuda, Tally>,
    measures: Array<Cuda, [u64; 2]>,
    overflow: Buffer<u8>,
}

/// Which kernel of a program is to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kernel {
    /// `train`, whose warps share the weights that they change.
    Train,
    /// `infer`, whose warps change only a document each.
    Infer,
}

/// An embedding kernel, and what it works on.
pub struct Launch<'a> {
    /// The program, for the sizes in `settings`.
    pub program: Program,
    /// The kernel.
    pub kernel: Kernel,
    /// What the kernel makes of the context.
    pub hidden: Hidden,
    /// The tables of the words.
    pub weights: &'a Weights<Cuda>,
    /// The vocabulary's tables.
    pub sampler: &'a Sampler<Cuda>,
    /// The sizes.
    pub settings: &'a Settings,
}

impl Launch<'_> {
    /// Uploads `chunk` a part at a time, and has `queue` launch the kernel on each. Waits for the loss.
    ///
    /// `queue` gets the grid, the job, and how many words of the chunk precede the part. The job has been checked: its
    /// tables have the shapes that the settings imply, and a row for each word of the text.
    pub fn run(
        &self,
        cuda: &Cuda,
        chunk: Chunk,
        queue: impl Fn(Grid, ByValue<Job>, u64) -> Result<()>,
    ) -> Result<Loss> {
        let Self { weights, sampler, settings, hidden, .. } = *self;
        let Settings { dim, window, shrink_windows, .. } = *settings;
        let words = sampler.words();
        settings.validate()?;
        chunk.validate(words)?;
        let (fillers, slots) = if hidden == Hidden::Concatenated { (1, 1 + 2 * window) } else { (0, 1) };
        let inputs = weights.inputs.address("the input table", [words + fillers, 1, dim], 0)?;
        let outputs = weights.outputs.address("the output table", [words, slots, dim], 0)?;

        let room = &mut *weights.inputs.room.lock().unwrap_or_else(PoisonError::into_inner);
        let (most_warps, overflow_bytes) = self.capacity(cuda, room)?;
        let (longest, mut loss) = (if hidden == Hidden::Each { Crowd::PIECE } else { usize::MAX }, Loss::default());
        for_each_load(chunk, longest, LOAD, |load, pieces| {
            let warps = most_warps.min(pieces.len());
            let Crowd { warps, pressure } = match self.kernel {
                Kernel::Train => Crowd::new(settings, hidden, words, warps),
                Kernel::Infer => Crowd { warps, pressure: [0.0; 2] },
            };
            room.text.assign_column(cuda, &chunk.words[load.clone()])?;
            room.pieces.assign_column(cuda, pieces)?;
            room.tally.assign_column(cuda, &[Tally::zeroed()])?;
            room.overflow.reserve(cuda, warps * overflow_bytes)?;
            let job = Job {
                text: room.text.buffer().raw(),
                pieces: room.pieces.buffer().raw(),
                piece_count: pieces.len() as u64,
                tally: room.tally.buffer().raw(),
                overflow: (&room.overflow).raw(),
                inputs,
                outputs,
                keep: sampler.keep.buffer().raw(),
                noise: sampler.noise.buffer().raw(),
                usage: sampler.usage.buffer().raw(),
                words: words as u32,
                shrink_windows: shrink_windows.into(),
                pressure,
            };
            queue(Grid::blocks([warps, 1, 1]).threads(WARP), ByValue(job), load.start as u64)?;
            let mut tally = [Tally::zeroed()];
            cuda.read(room.tally.buffer(), &mut tally)?;
            loss += Loss { total: tally[0].loss, predictions: tally[0].predictions };
            Ok(())
        })?;
        Ok(loss)
    }

    /// How many warps the GPU has room for, and how much global memory each needs. Only the compiler knows the sizes.
    fn capacity(&self, cuda: &Cuda, room: &mut Room) -> Result<(usize, usize)> {
        let name = if self.kernel == Kernel::Train { "measure_train" } else { "measure_infer" };
        room.measures.resize(cuda, [1, 1])?;
        // SAFETY: the kernel writes two numbers.
        unsafe { cuda.launch(self.program, name, Grid::blocks([1; 3]).threads(1), (&mut room.measures,))? };
        let [shared, overflow] = room.measures.to_array(cuda)?[[0, 0]].map(|bytes| bytes as usize);
        let gpu = cuda.description();
        let resident = gpu.multiprocessors * WARPS_PER_MULTIPROCESSOR.min(SHARED_BYTES / shared.max(1));
        Ok((resident.min(gpu.memory / OVERFLOW_PARTS / overflow.max(1)).max(1), overflow))
    }
}

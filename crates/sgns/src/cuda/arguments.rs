//! The structs that the embedding kernels take, field for field.

use bytemuck::{Pod, Zeroable};
use nuggets_cuda::{Address, ByValue, Cuda};

use crate::Draws;

/// `Job` in the kernels: some text, the tables and the sampler.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Job {
    pub(super) text: Address,
    pub(super) pieces: Address,
    pub(super) piece_count: u64,
    pub(super) tally: Address,
    pub(super) overflow: Address,
    pub(super) inputs: Address,
    pub(super) outputs: Address,
    pub(super) keep: Address,
    pub(super) noise: Address,
    pub(super) usage: Address,
    pub(super) words: u32,
    pub(super) shrink_windows: u32,
    pub(super) pressure: [f32; 2],
}

/// `Draws` in the kernels.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct RawDraws {
    stream: u64,
    position: u64,
    first_rate: f64,
    decay: f64,
}

impl RawDraws {
    /// The argument for these draws.
    pub fn of(Draws { stream, position, first_rate, decay, .. }: Draws<Cuda>) -> ByValue<Self> {
        ByValue(Self { stream: stream.bits(), position, first_rate, decay })
    }
}

/// The words whose windows one warp takes, and the document that they lie in, as offsets in a load.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Piece {
    pub words: [u32; 2],
    pub document: [u32; 2],
    /// The document's index in the chunk.
    pub index: u32,
}

/// What the warps of a launch add up.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Tally {
    pub loss: f64,
    pub predictions: u64,
    pub pieces_taken: u64,
}

//! The order in which a GPU takes the sequences of a batch.

use std::cmp::Reverse;

use bytemuck::{Pod, Zeroable};
use nuggets_core::Ragged;
use nuggets_kernels::resident::MAX_SEQUENCES;

/// `Slot` in the kernels.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Slot {
    sequence: i32,
    first_token: i32,
    length: i32,
}

impl Slot {
    const IDLE: Self = Self { sequence: 0, first_token: 0, length: -1 };

    /// The length of its sequence, if it has one.
    pub fn steps(&self) -> Option<usize> {
        self.length.try_into().ok()
    }
}

/// Longest first, so that the sequences that are running at any step fill the first slots. Idle ones end the list.
pub fn arrange(batch: &Ragged, slots: &mut Vec<Slot>) {
    slots.clear();
    slots.extend(batch.ranges().zip(0..).map(|(rows, sequence)| Slot {
        sequence,
        first_token: rows.start as i32,
        length: rows.len() as i32,
    }));
    slots.sort_unstable_by_key(|slot| (Reverse(slot.length), slot.sequence));
    slots.resize(slots.len().next_multiple_of(MAX_SEQUENCES), Slot::IDLE);
}

/// How many sequences have a token at this step.
pub fn running(slots: &[Slot], step: usize) -> usize {
    slots.partition_point(|slot| slot.steps() > Some(step))
}

//! Which sequences advance together, in what order, and where each token's row is.

use std::cmp::Reverse;
use std::ops::Range;

use nuggets_core::Ragged;

use crate::Directions;

#[derive(Default)]
pub struct Plan {
    /// Only the first `used` are current; the others keep their memory.
    groups: Vec<Group>,
    used: usize,
    homes: Vec<Home>,
    longest_first: Vec<Sequence>,
}

/// Sequences that advance together. A sequence's *slot* is its place among them, longest first, so the ones that are
/// still running at any step fill the first slots.
#[derive(Default)]
pub struct Group {
    pub sequences: Vec<Sequence>,
    /// The rows of each step, one for each running sequence.
    pub steps: Ragged,
    pub rows: Vec<Row>,
    tokens: usize,
}

#[derive(Clone, Copy)]
pub struct Sequence {
    pub index: usize,
    first_token: usize,
    length: usize,
}

/// One sequence at one step.
pub struct Row {
    pub slot: usize,
    /// The token read, going forward and going backward.
    pub token: [usize; 2],
    /// The state row that the step starts from.
    pub state_before: usize,
}

/// The group that holds a token, and its row there going forward and going backward.
#[derive(Clone, Copy, Default)]
struct Home {
    group: usize,
    row: [usize; 2],
}

impl Plan {
    /// Deals the batch into groups of nearly equal work, so that every thread gets the same number of shards.
    pub fn draw(&mut self, batch: &Ragged, directions: usize, threads: usize) {
        let wanted = if threads.is_multiple_of(directions) { threads / directions } else { threads };
        self.used = wanted.min(batch.sequences());
        self.groups.resize_with(self.groups.len().max(self.used), Group::default);
        let groups = &mut self.groups[..self.used];
        for group in &mut *groups {
            group.sequences.clear();
            group.tokens = 0;
        }

        self.longest_first.clear();
        self.longest_first.extend(batch.ranges().enumerate().map(|(index, rows)| Sequence {
            index,
            first_token: rows.start,
            length: rows.len(),
        }));
        self.longest_first.sort_unstable_by_key(|sequence| (Reverse(sequence.length), sequence.index));
        for &sequence in &self.longest_first {
            let lightest =
                groups.iter_mut().min_by_key(|group| group.tokens).expect("a batch with sequences has a group");
            lightest.sequences.push(sequence);
            lightest.tokens += sequence.length;
        }

        self.homes.resize(batch.tokens(), Home::default());
        for (index, group) in groups.iter_mut().enumerate() {
            group.lay_out();
            for (row, Row { token, .. }) in group.rows.iter().enumerate() {
                self.homes[token[0]].group = index;
                self.homes[token[0]].row[0] = row;
                self.homes[token[1]].row[1] = row;
            }
        }
    }

    pub fn groups(&self) -> &[Group] {
        &self.groups[..self.used]
    }

    /// The shard and row of a token in each direction.
    #[inline(always)]
    pub fn homes(&self, token: usize, directions: Directions) -> impl Iterator<Item = (usize, usize)> {
        let Home { group, row } = self.homes[token];
        (0..directions.count()).map(move |direction| {
            (group * directions.count() + direction, row[usize::from(directions.is_reversed(direction))])
        })
    }
}

impl Group {
    fn lay_out(&mut self) {
        self.steps.clear();
        self.rows.clear();
        for step in 0..self.sequences.first().map_or(0, |longest| longest.length) {
            let running = self.sequences.partition_point(|sequence| sequence.length > step);
            self.steps.push(running);
            let before = self.states_before(step).start;
            self.rows.extend(self.sequences[..running].iter().enumerate().map(|(slot, sequence)| Row {
                slot,
                token: [sequence.first_token + step, sequence.first_token + sequence.length - 1 - step],
                state_before: before + slot,
            }));
        }
    }

    /// The state rows that a step writes. A grid of states holds each slot's initial state, then a state for each row.
    #[inline(always)]
    pub fn states_after(&self, step: usize) -> Range<usize> {
        let rows = self.steps.range(step);
        self.sequences.len() + rows.start..self.sequences.len() + rows.end
    }

    /// The state rows that a step reads.
    #[inline(always)]
    pub fn states_before(&self, step: usize) -> Range<usize> {
        let start = step.checked_sub(1).map_or(0, |before| self.states_after(before).start);
        start..start + self.steps.range(step).len()
    }

    /// The state row that a slot ends on.
    pub fn last_state(&self, slot: usize) -> usize {
        self.sequences[slot].length.checked_sub(1).map_or(0, |step| self.states_after(step).start) + slot
    }
}

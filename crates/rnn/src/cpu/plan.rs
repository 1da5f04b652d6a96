//! Which sequences advance together, in what order, and where each token's row is.

use std::cmp::Reverse;
use std::ops::Range;

use nuggets_core::Ragged;

#[derive(Default)]
pub struct Plan {
    /// Only the first `used` are current; the others keep their memory.
    groups: Vec<Group>,
    used: usize,
    /// Each token's group.
    owners: Vec<u32>,
    /// Each token's row in its group, going forward and going backward.
    homes: Vec<[usize; 2]>,
    longest_first: Vec<Sequence>,
}

/// Sequences that advance together. A sequence's *slot* is its place among them, longest first, so the ones that are
/// still running at any step fill the first slots. A *row* is one sequence at one step.
#[derive(Default)]
pub struct Group {
    pub sequences: Vec<Sequence>,
    /// The rows of each step, one for each running sequence.
    pub steps: Ragged,
    /// The token that each row reads, going forward and going backward.
    pub tokens: [Vec<usize>; 2],
    weight: usize,
}

#[derive(Clone, Copy)]
pub struct Sequence {
    pub index: usize,
    first_token: usize,
    length: usize,
}

impl Plan {
    /// Deals the batch into so many groups of nearly equal work.
    pub fn draw(&mut self, batch: &Ragged, groups: usize) {
        self.used = groups;
        self.groups.resize_with(self.groups.len().max(groups), Group::default);
        let groups = &mut self.groups[..groups];
        for group in &mut *groups {
            group.sequences.clear();
            group.weight = 0;
        }

        self.longest_first.clear();
        self.longest_first.extend(batch.ranges().enumerate().map(|(index, rows)| Sequence {
            index,
            first_token: rows.start,
            length: rows.len(),
        }));
        self.longest_first.sort_unstable_by_key(|sequence| (Reverse(sequence.length), sequence.index));
        self.owners.resize(batch.tokens(), 0);
        for &sequence in &self.longest_first {
            let lightest = groups.iter_mut().zip(0..).min_by_key(|(group, _)| group.weight);
            let (group, owner) = lightest.expect("a batch with sequences has a group");
            group.sequences.push(sequence);
            group.weight += sequence.length;
            self.owners[sequence.first_token..][..sequence.length].fill(owner);
        }
        groups.iter_mut().for_each(Group::lay_out);
    }

    /// Prepares [`home`](Self::home), which only a backward pass needs.
    pub fn find_homes(&mut self) {
        self.homes.resize(self.owners.len(), [0; 2]);
        for group in &self.groups[..self.used] {
            for (way, tokens) in group.tokens.iter().enumerate() {
                tokens.iter().enumerate().for_each(|(row, &token)| self.homes[token][way] = row);
            }
        }
    }

    pub fn groups(&self) -> &[Group] {
        &self.groups[..self.used]
    }

    pub fn owners(&self) -> &[u32] {
        &self.owners
    }

    /// A token's group, and its row there.
    #[inline(always)]
    pub fn home(&self, token: usize, is_reversed: bool) -> (usize, usize) {
        (self.owners[token] as usize, self.homes[token][usize::from(is_reversed)])
    }
}

impl Group {
    fn lay_out(&mut self) {
        self.steps.clear();
        self.tokens.iter_mut().for_each(Vec::clear);
        let mut running = &self.sequences[..];
        for step in 0..running.first().map_or(0, |longest| longest.length) {
            while let [others @ .., last] = running
                && last.length <= step
            {
                running = others;
            }
            self.steps.push(running.len());
            self.tokens[0].extend(running.iter().map(|each| each.first_token + step));
            self.tokens[1].extend(running.iter().map(|each| each.first_token + each.length - 1 - step));
        }
    }

    /// The state rows that a step writes. A history of states holds each slot's initial state, then one for each row.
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
}

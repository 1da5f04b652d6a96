use std::ops::Range;

use nuggets_core::{Array, Device, HostDevice, Matrix, Parameter, Result, require};

use crate::{Dense, RowSum};

/// Lists of row numbers on a device, one after another.
pub struct Groups<D: Device> {
    /// Where each list starts in `members`, and where the last one ends.
    pub(crate) bounds: Array<D, u32>,
    pub(crate) members: Array<D, u32>,
}

impl<D: Device> Default for Groups<D> {
    fn default() -> Self {
        Self { bounds: Array::default(), members: Array::default() }
    }
}

impl<D: Device> Groups<D> {
    fn assign(&mut self, device: &D, bounds: &[u32], members: &[u32]) -> Result<()> {
        self.bounds.assign_column(device, bounds)?;
        self.members.assign_column(device, members)
    }
}

impl<D: HostDevice> Groups<D> {
    #[inline(always)]
    pub(crate) fn group(&self, index: usize) -> &[u32] {
        let bounds = self.bounds.as_slice();
        &self.members.as_slice()[bounds[index] as usize..bounds[index + 1] as usize]
    }
}

/// Which rows of a table get a gradient.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sparsity {
    /// Only those that were looked up, so Adam leaves the others alone, as `torch.optim.SparseAdam` does.
    Sparse,
    /// All of them.
    Dense,
}

/// A lookup: each row of the result is the sum of some rows of a source.
///
/// One row each is an embedding lookup, several are a bag of features, and none gives zeros. The backward pass is the
/// same kernel on the transposed lists, so gradients are summed in a fixed order with no atomics.
pub struct Gather<D: Device> {
    /// Source row in the high half and result row in the low half, so that sorting transposes.
    links: Vec<u64>,
    len: usize,
    rows_needed: usize,
    groups: Groups<D>,
    transposed: Groups<D>,
    staging: [Vec<u32>; 3],
}

impl<D: Device> Default for Gather<D> {
    fn default() -> Self {
        let (groups, transposed) = Default::default();
        Self { links: Vec::new(), len: 0, rows_needed: 0, groups, transposed, staging: Default::default() }
    }
}

impl<D: Dense> Gather<D> {
    /// Sets the source rows of each result row.
    pub fn assign<G: IntoIterator<Item = u32>>(
        &mut self,
        device: &D,
        groups: impl IntoIterator<Item = G>,
    ) -> Result<()> {
        let [bounds, members, _] = &mut self.staging;
        self.links.clear();
        bounds.clear();
        members.clear();
        bounds.push(0);
        for (row, group) in groups.into_iter().enumerate() {
            members.extend(group);
            self.links.extend(members[self.links.len()..].iter().map(|&member| u64::from(member) << 32 | row as u64));
            bounds.push(members.len() as u32);
        }
        require!(members.len().max(bounds.len()) < u32::MAX as usize, "a lookup is limited to 2^32 rows");
        self.len = bounds.len() - 1;
        self.rows_needed = members.iter().max().map_or(0, |&last| last as usize + 1);
        self.groups.assign(device, bounds, members)
    }

    /// The number of result rows.
    pub fn rows(&self) -> usize {
        self.len
    }

    /// Makes `result` the looked-up rows.
    pub fn forward(&self, device: &D, source: &Matrix<D>, result: &mut Matrix<D>) -> Result<()> {
        result.resize(device, [self.len, source.columns()])?;
        self.forward_into(device, source, result, 0)
    }

    /// Writes the looked-up rows into a wider `result`, from `column` on.
    pub fn forward_into(&self, device: &D, source: &Matrix<D>, result: &mut Matrix<D>, column: usize) -> Result<()> {
        let width = source.columns();
        self.check(source.shape(), result, column..column + width)?;
        let sum = RowSum { groups: &self.groups, source_column: 0, target_column: column, width, accumulate: false };
        device.sum_rows(sum, source, result)
    }

    /// Overwrites the gradient of a source of this shape, given that of the result's columns from `column` on.
    pub fn backward(
        &mut self,
        device: &D,
        result_gradient: &Matrix<D>,
        column: usize,
        source_shape: [usize; 2],
        source_gradient: &mut Matrix<D>,
    ) -> Result<()> {
        source_gradient.resize(device, source_shape)?;
        self.scatter(device, result_gradient, column, source_gradient, false)
    }

    /// Like [`backward`](Self::backward), but adds to a gradient that is already there.
    pub fn add_backward(
        &mut self,
        device: &D,
        result_gradient: &Matrix<D>,
        source_gradient: &mut Matrix<D>,
    ) -> Result<()> {
        self.scatter(device, result_gradient, 0, source_gradient, true)
    }

    /// Overwrites the gradient of an embedding table, given that of the result's columns from `column` on.
    pub fn backward_to_table(
        &mut self,
        device: &D,
        result_gradient: &Matrix<D>,
        column: usize,
        table: &mut Parameter<D>,
        sparsity: Sparsity,
    ) -> Result<()> {
        let shape = table.value.shape();
        if sparsity == Sparsity::Dense {
            table.gradient_rows = None;
            return self.backward(device, result_gradient, column, shape, &mut table.gradient);
        }
        self.check(shape, result_gradient, column..column + shape[1])?;
        self.links.sort_unstable();
        let touched = &mut self.staging[2];
        touched.clear();
        touched.extend(self.links.iter().map(|link| (link >> 32) as u32));
        touched.dedup();
        table.gradient_rows.get_or_insert_default().assign_column(device, touched)?;
        table.gradient.resize(device, [touched.len(), shape[1]])?;
        self.sum_transposed(device, result_gradient, column, &mut table.gradient, false)
    }

    fn scatter(
        &mut self,
        device: &D,
        gradient: &Matrix<D>,
        column: usize,
        target: &mut Matrix<D>,
        add: bool,
    ) -> Result<()> {
        self.check(target.shape(), gradient, column..column + target.columns())?;
        self.links.sort_unstable();
        self.staging[2].clear();
        self.staging[2].extend(0..target.rows() as u32);
        self.sum_transposed(device, gradient, column, target, add)
    }

    /// Sums the gradient for each of the staged source rows. The links are sorted.
    fn sum_transposed(
        &mut self,
        device: &D,
        gradient: &Matrix<D>,
        source_column: usize,
        target: &mut Matrix<D>,
        accumulate: bool,
    ) -> Result<()> {
        let [bounds, members, rows] = &mut self.staging;
        members.clear();
        members.extend(self.links.iter().map(|&link| link as u32));
        bounds.clear();
        bounds.push(0);
        let mut end = 0;
        for &row in rows.iter() {
            end += self.links[end..].iter().take_while(|&&link| (link >> 32) as u32 == row).count();
            bounds.push(end as u32);
        }
        self.transposed.assign(device, bounds, members)?;
        let sum =
            RowSum { groups: &self.transposed, source_column, target_column: 0, width: target.columns(), accumulate };
        device.sum_rows(sum, gradient, target)
    }

    fn check(&self, [rows, _]: [usize; 2], result: &Matrix<D>, columns: Range<usize>) -> Result<()> {
        require!(self.rows_needed <= rows, "a lookup asks for row {} of a table of {rows}", self.rows_needed - 1);
        result.expect_shape("the lookup's result", [self.len, result.columns().max(columns.end)])
    }
}

use nuggets_core::{Array, Device, HostDevice, Matrix, Parameter, Result, require};

use crate::links::{Link, sort_by_source};
use crate::{Dense, Mask, RowSum};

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
    /// The bounds and the members.
    pub(crate) fn on_host(&self) -> (&[u32], &[u32]) {
        (self.bounds.as_slice(), self.members.as_slice())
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

/// Where a lookup's rows stand in a wider result. A bare column converts to this.
pub struct Placement<'a, D: Device> {
    /// The first column.
    pub column: usize,
    /// Dropout on those columns, with a key for each result row. It costs no pass of its own, forward or backward.
    pub mask: Option<Mask<'a, D>>,
}

impl<D: Device> From<usize> for Placement<'_, D> {
    fn from(column: usize) -> Self {
        Self { column, mask: None }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum SourceRows {
    Touched,
    All(usize),
}

/// A lookup: each row of the result is the sum of some rows of a source.
///
/// One row each is an embedding lookup, several are a bag of features, and none gives zeros. The backward pass is the
/// same kernel on the transposed lists, so gradients are summed in a fixed order with no atomics.
pub struct Gather<D: Device> {
    links: Vec<Link>,
    spare_links: Vec<Link>,
    len: usize,
    rows_needed: usize,
    groups: Groups<D>,
    transposed: Groups<D>,
    /// The source rows of `transposed`, if it is up to date.
    transposed_for: Option<SourceRows>,
    touched: Array<D, u32>,
    staging: [Vec<u32>; 3],
}

impl<D: Device> Default for Gather<D> {
    fn default() -> Self {
        let (links, spare_links, groups, transposed, touched, staging) = Default::default();
        Self { links, spare_links, len: 0, rows_needed: 0, groups, transposed, transposed_for: None, touched, staging }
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
        self.transposed_for = None;
        self.links.clear();
        bounds.clear();
        members.clear();
        bounds.push(0);
        for (row, group) in groups.into_iter().enumerate() {
            members.extend(group);
            self.links.extend(members[self.links.len()..].iter().map(|&source| Link { source, result: row as u32 }));
            bounds.push(members.len() as u32);
        }
        require!(members.len().max(bounds.len()) < u32::MAX as usize, "a lookup is limited to 2^32 rows");
        self.len = bounds.len() - 1;
        self.rows_needed = members.iter().max().map_or(0, |&last| last as usize + 1);
        self.groups.assign(device, bounds, members)
    }

    /// Does the host's part of the backward pass now, so that a GPU gets these lists together with those before them.
    pub fn plan_backward(&mut self, device: &D, source_rows: usize, sparsity: Sparsity) -> Result<()> {
        let wanted = if sparsity == Sparsity::Sparse { SourceRows::Touched } else { SourceRows::All(source_rows) };
        if self.transposed_for == Some(wanted) {
            return Ok(());
        }
        self.transposed_for = None;
        sort_by_source(&mut self.links, &mut self.spare_links, self.rows_needed);
        let [bounds, members, rows] = &mut self.staging;
        rows.clear();
        if wanted == SourceRows::Touched {
            rows.extend(self.links.chunk_by(|a, b| a.source == b.source).map(|links| links[0].source));
            self.touched.assign_column(device, rows)?;
        } else {
            rows.extend(0..source_rows as u32);
        }
        members.clear();
        members.extend(self.links.iter().map(|link| link.result));
        bounds.clear();
        bounds.push(0);
        let mut end = 0;
        for &row in rows.iter() {
            end += self.links[end..].iter().take_while(|link| link.source == row).count();
            bounds.push(end as u32);
        }
        self.transposed.assign(device, bounds, members)?;
        self.transposed_for = Some(wanted);
        Ok(())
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

    /// Writes the looked-up rows into a wider `result`.
    pub fn forward_into<'a>(
        &self,
        device: &D,
        source: &Matrix<D>,
        result: &mut Matrix<D>,
        place: impl Into<Placement<'a, D>>,
    ) -> Result<()> {
        let Placement { column, mask } = self.check(source.shape(), result, place.into())?;
        let sum = RowSum { target_column: column, target_mask: mask, ..RowSum::new(&self.groups, source.columns()) };
        device.sum_rows(sum, source, result)
    }

    /// Overwrites the gradient of a source of this shape, given that of a result in which it has this place.
    pub fn backward<'a>(
        &mut self,
        device: &D,
        result_gradient: &Matrix<D>,
        place: impl Into<Placement<'a, D>>,
        source_shape: [usize; 2],
        source_gradient: &mut Matrix<D>,
    ) -> Result<()> {
        let place = self.check(source_shape, result_gradient, place.into())?;
        self.plan_backward(device, source_shape[0], Sparsity::Dense)?;
        source_gradient.resize(device, source_shape)?;
        device.sum_rows(self.transposed_sum(place, source_shape[1]), result_gradient, source_gradient)
    }

    /// Like [`backward`](Self::backward), but adds to a gradient that is already there.
    pub fn add_backward(
        &mut self,
        device: &D,
        result_gradient: &Matrix<D>,
        source_gradient: &mut Matrix<D>,
    ) -> Result<()> {
        let place = self.check(source_gradient.shape(), result_gradient, 0.into())?;
        self.plan_backward(device, source_gradient.rows(), Sparsity::Dense)?;
        let sum = RowSum { accumulate: true, ..self.transposed_sum(place, source_gradient.columns()) };
        device.sum_rows(sum, result_gradient, source_gradient)
    }

    /// Overwrites the gradient of an embedding table, given that of a result in which it has this place.
    pub fn backward_to_table<'a>(
        &mut self,
        device: &D,
        result_gradient: &Matrix<D>,
        place: impl Into<Placement<'a, D>>,
        table: &mut Parameter<D>,
        sparsity: Sparsity,
    ) -> Result<()> {
        let shape = table.value.shape();
        if sparsity == Sparsity::Dense {
            table.gradient_rows = None;
            return self.backward(device, result_gradient, place, shape, &mut table.gradient);
        }
        let place = self.check(shape, result_gradient, place.into())?;
        self.plan_backward(device, shape[0], sparsity)?;
        table.gradient.resize(device, [self.touched.rows(), shape[1]])?;
        // The table takes the list of rows, and leaves its old one, which grows now so that the next step need not.
        std::mem::swap(table.gradient_rows.get_or_insert_default(), &mut self.touched);
        self.transposed_for = None;
        self.touched.resize(device, [table.gradient.rows(), 1])?;
        device.sum_rows(self.transposed_sum(place, shape[1]), result_gradient, &mut table.gradient)
    }

    fn transposed_sum<'a>(&'a self, place: Placement<'a, D>, width: usize) -> RowSum<'a, D> {
        RowSum { source_column: place.column, source_mask: place.mask, ..RowSum::new(&self.transposed, width) }
    }

    /// Returns the place, less a mask that drops nothing.
    fn check<'a>(
        &self,
        [rows, width]: [usize; 2],
        result: &Matrix<D>,
        Placement { column, mask }: Placement<'a, D>,
    ) -> Result<Placement<'a, D>> {
        require!(self.rows_needed <= rows, "a lookup asks for row {} of a table of {rows}", self.rows_needed - 1);
        result.expect_shape("the lookup's result", [self.len, result.columns().max(column + width)])?;
        let dropout = mask.map_or(Ok(None), |mask| mask.dropout.checked(self.len))?;
        Ok(Placement { column, mask: dropout.and(mask) })
    }
}

impl<D: HostDevice> Gather<D> {
    /// The source row of each result row, if each has exactly one and a source of this height holds them all.
    pub fn one_each(&self, source_rows: usize) -> Option<&[u32]> {
        let (bounds, members) = self.groups.on_host();
        let is_one_each = bounds.iter().zip(0..).all(|(&bound, row)| bound == row);
        (is_one_each && self.rows_needed <= source_rows).then_some(members)
    }
}

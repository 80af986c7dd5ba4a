//! Which rows of a matrix are to be summed.

/// Lists of row numbers, end to end.
#[derive(Clone, Debug)]
pub struct RowLists {
    pub(super) rows: Vec<u32>,
    pub(super) bounds: Vec<u32>,
}

impl Default for RowLists {
    fn default() -> Self {
        Self { rows: Vec::new(), bounds: vec![0] }
    }
}

impl RowLists {
    /// Adds a list, which may be empty.
    pub fn push(&mut self, rows: impl IntoIterator<Item = u32>) {
        self.rows.extend(rows);
        self.bounds.push(self.rows.len() as u32);
    }

    /// `rows` cut into lists of `length`.
    pub fn of_equal_length(rows: Vec<u32>, length: usize) -> Self {
        let bounds = (0..=rows.len() as u32).step_by(length).collect();
        Self { rows, bounds }
    }

    /// The lists of consecutive rows from each of `bounds`, which start at 0, to the next.
    pub fn consecutive(bounds: &[u32]) -> Self {
        Self { rows: (0..bounds[bounds.len() - 1]).collect(), bounds: bounds.to_vec() }
    }

    /// For each of `rows` rows, the lists that name it.
    pub fn transposed(&self, rows: usize) -> Self {
        let mut bounds = vec![0; rows + 1];
        self.rows.iter().for_each(|&row| bounds[row as usize + 1] += 1);
        (0..rows).for_each(|row| bounds[row + 1] += bounds[row]);
        let (mut next, mut lists) = (bounds.clone(), vec![0; self.rows.len()]);
        for (list, index) in self.iter().zip(0..) {
            for &row in list {
                lists[next[row as usize] as usize] = index;
                next[row as usize] += 1;
            }
        }
        Self { rows: lists, bounds }
    }

    /// The rows of all the lists.
    pub fn rows(&self) -> &[u32] {
        &self.rows
    }

    /// Where each list starts in [`RowLists::rows`], and then where the last one ends.
    pub fn bounds(&self) -> &[u32] {
        &self.bounds
    }

    pub(super) fn count(&self) -> usize {
        self.bounds.len() - 1
    }

    #[inline(always)]
    pub(super) fn iter(&self) -> impl Iterator<Item = &[u32]> {
        self.bounds.windows(2).map(|ends| &self.rows[ends[0] as usize..ends[1] as usize])
    }
}

//! Ragged lists in the compressed sparse row layout.

use std::ops::Range;

/// Lists of different lengths, stored end to end.
#[derive(Clone, Debug, PartialEq)]
pub struct Lists<T> {
    /// The items of all lists.
    pub items: Vec<T>,
    /// Where each list begins, and where the last ends.
    bounds: Vec<u32>,
}

impl<T> Lists<T> {
    pub(crate) fn with_capacity(lists: usize, items: usize) -> Self {
        let mut bounds = Vec::with_capacity(lists + 1);
        bounds.push(0);
        Self { items: Vec::with_capacity(items), bounds }
    }

    /// Closes a list of the items that were added since the last one.
    pub(crate) fn end_list(&mut self) {
        self.bounds.push(self.items.len() as u32);
    }

    /// Where in `items` these lists lie.
    #[inline]
    pub fn span(&self, lists: Range<usize>) -> Range<usize> {
        self.bounds[lists.start] as usize..self.bounds[lists.end] as usize
    }

    /// Where each list begins, and where the last ends.
    pub fn bounds(&self) -> &[u32] {
        &self.bounds
    }

    pub(crate) fn count(&self) -> usize {
        self.bounds.len() - 1
    }

    /// The length of the longest.
    pub fn longest(&self) -> usize {
        self.bounds.windows(2).map(|ends| ends[1] - ends[0]).max().unwrap_or(0) as usize
    }

    /// One list.
    #[inline]
    pub fn get(&self, list: usize) -> &[T] {
        &self.items[self.span(list..list + 1)]
    }
}

impl Lists<u16> {
    /// The inverted index, by a counting sort: for each number below `rows`, an entry for each place where it occurs.
    /// `entry` makes that from the list and the index in `items`.
    pub(crate) fn transposed<U: Copy + Default>(&self, rows: usize, entry: impl Fn(usize, usize) -> U) -> Lists<U> {
        let mut bounds = vec![0_u32; rows + 1];
        for &row in &self.items {
            bounds[usize::from(row) + 1] += 1;
        }
        for row in 0..rows {
            bounds[row + 1] += bounds[row];
        }
        let mut next = bounds.clone();
        let mut items = vec![U::default(); self.items.len()];
        for list in 0..self.count() {
            for (&row, index) in self.get(list).iter().zip(self.span(list..list + 1)) {
                let slot = &mut next[usize::from(row)];
                items[*slot as usize] = entry(list, index);
                *slot += 1;
            }
        }
        Lists { items, bounds }
    }
}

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
    /// For each number below `rows`, where it occurs, in order. `place` is given the list and the index in `items`.
    pub(crate) fn transposed<U: Copy + Default>(&self, rows: usize, place: impl Fn(usize, usize) -> U) -> Lists<U> {
        let mut bounds = vec![0_u32; rows + 1];
        for &row in &self.items {
            bounds[usize::from(row) + 1] += 1;
        }
        for row in 0..rows {
            bounds[row + 1] += bounds[row];
        }
        let mut next = bounds.clone();
        let mut items = vec![U::default(); self.items.len()];
        for list in 0..self.bounds.len() - 1 {
            for (&row, index) in self.get(list).iter().zip(self.span(list..list + 1)) {
                let slot = &mut next[usize::from(row)];
                items[*slot as usize] = place(list, index);
                *slot += 1;
            }
        }
        Lists { items, bounds }
    }
}

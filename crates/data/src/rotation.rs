//! Sampling without replacement from a window that slides and grows, with no state but a [`Cursor`].
//!
//! Positions lie on a ring, by their numbers modulo its size, and the draws go round it in steps of the golden ratio.
//! One turn meets each position once, and any few draws lie far apart.

use std::ops::Range;

/// The ring's size has only so many significant bits. It then changes about once while a position is in the window.
const SIZE_BITS: u32 = 4;
const GOLDEN_RATIO: f64 = 0.618_033_988_749_895;

/// How far a run has come. It must not depend on when the window was filled, so that a resumed run draws alike.
#[derive(Clone, Copy, Debug)]
pub struct Cursor {
    /// The samples that it has drawn.
    pub draws: u64,
    /// The positions that it has added to the window.
    pub positions: u64,
}

pub(crate) struct Rotation {
    window: Range<u64>,
    size: u64,
    step: u64,
    /// Where the next draw falls, counted from the window's oldest position.
    offset: u64,
}

impl Rotation {
    /// The draws that follow the cursor, from a window that is not empty.
    pub fn new(window: Range<u64>, cursor: Cursor) -> Self {
        let positions = window.end - window.start;
        let size = positions.next_multiple_of(1 << (positions.ilog2() + 1).saturating_sub(SIZE_BITS));
        // The size's odd part is small, so these are all its divisors that a step could share.
        let is_coprime = |step: &u64| (2..1 << SIZE_BITS).all(|k| !step.is_multiple_of(k) || !size.is_multiple_of(k));
        let step = ((size as f64 * GOLDEN_RATIO) as u64..).find(is_coprime).expect("there are more primes");
        let place = (u128::from(cursor.draws) * u128::from(step) % u128::from(size)) as u64;
        Self { size, step, offset: (place + positions + size - cursor.positions % size) % size, window }
    }

    /// The next position, or `None` where the ring has a gap.
    #[inline]
    pub fn draw(&mut self) -> Option<u64> {
        let position = self.window.start + self.offset;
        self.offset = (self.offset + self.step) % self.size;
        (position < self.window.end).then_some(position)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_turn_meets_each_position_once() {
        for positions in (1..70).chain([1000, 4096, 12_345]) {
            let window = 77..77 + positions;
            let mut rotation = Rotation::new(window.clone(), Cursor { draws: u64::MAX, positions: 5 });
            assert!(rotation.size * 8 <= positions * 9);
            let mut drawn: Vec<u64> = (0..rotation.size).filter_map(|_| rotation.draw()).collect();
            drawn.sort_unstable();
            assert!(drawn.into_iter().eq(window));
        }
    }

    #[test]
    fn a_sliding_window_gives_nearly_every_position_its_share() {
        // Two draws for each new position, from the newest eighth.
        let mut counts = vec![0; 100_000];
        for end in (1000..100_000).step_by(10) {
            let mut rotation = Rotation::new(end - end / 8..end, Cursor { draws: 2 * end, positions: end });
            for position in (0..20).filter_map(|_| rotation.draw()) {
                counts[position as usize] += 1;
            }
        }
        let missed = counts[10_000..80_000].iter().filter(|&&count| count == 0).count();
        // Drawing with replacement would miss 13.5% of them.
        assert!(missed < 70_000 / 50, "{missed}");
    }
}

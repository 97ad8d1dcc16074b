//! Which squares a piece attacks. `build.rs` makes the tables, and chooses how those of the sliders are indexed.

use crate::{Bitboard, Color, Role, Square};

/// The squares that one side attacks or defends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct AttackMaps {
    /// For each [`Role`], what the pieces of that kind reach.
    pub by_role: [Bitboard; 6],
    /// What any piece reaches.
    pub any: Bitboard,
    /// What two or more pieces reach.
    pub twice: Bitboard,
}

impl AttackMaps {
    /// What `first` says of one set of squares, and `second` of another.
    #[inline(always)]
    pub fn combined(first: &Self, first_squares: Bitboard, second: &Self, second_squares: Bitboard) -> Self {
        let combine = |first: Bitboard, second: Bitboard| first & first_squares | second & second_squares;
        Self {
            by_role: std::array::from_fn(|role| combine(first.by_role[role], second.by_role[role])),
            any: combine(first.any, second.any),
            twice: combine(first.twice, second.twice),
        }
    }

    #[inline(always)]
    pub(crate) fn add(&mut self, role: Role, squares: Bitboard) {
        self.by_role[role as usize] |= squares;
        self.twice |= self.any & squares;
        self.any |= squares;
    }
}

struct Slider {
    /// The squares where a piece would shorten a ray.
    mask: u64,
    offset: u32,
    #[cfg(not(use_pext))]
    magic: u64,
    #[cfg(not(use_pext))]
    shift: u32,
}

include!(concat!(env!("OUT_DIR"), "/attacks.rs"));

impl Slider {
    #[inline(always)]
    fn attacks(&self, occupied: Bitboard) -> Bitboard {
        #[cfg(use_pext)]
        // SAFETY: `use_pext` is set only when the target has BMI2.
        let slot = unsafe { std::arch::x86_64::_pext_u64(occupied.0, self.mask) };
        #[cfg(not(use_pext))]
        let slot = (occupied.0 & self.mask).wrapping_mul(self.magic) >> self.shift;
        // SAFETY: `slot` has as many bits as `mask`, and the table holds that many slots from `offset` on.
        Bitboard(unsafe { *ATTACKS.get_unchecked(self.offset as usize + slot as usize) })
    }
}

/// The squares that a rook attacks, the first blocker of each ray included.
#[inline(always)]
pub fn rook(square: Square, occupied: Bitboard) -> Bitboard {
    ROOKS[square.index()].attacks(occupied)
}

/// The squares that a bishop attacks, the first blocker of each ray included.
#[inline(always)]
pub fn bishop(square: Square, occupied: Bitboard) -> Bitboard {
    BISHOPS[square.index()].attacks(occupied)
}

/// The squares that a knight attacks.
#[inline(always)]
pub fn knight(square: Square) -> Bitboard {
    Bitboard(KNIGHT[square.index()])
}

/// The squares that a king attacks.
#[inline(always)]
pub fn king(square: Square) -> Bitboard {
    Bitboard(KING[square.index()])
}

/// The squares that a pawn of `color` attacks.
#[inline(always)]
pub fn pawn(color: Color, square: Square) -> Bitboard {
    Bitboard(PAWN[color as usize][square.index()])
}

/// What a set of pawns attacks towards the a-file, and towards the h-file.
#[inline(always)]
pub(crate) fn pawn_flanks(color: Color, pawns: Bitboard) -> (Bitboard, Bitboard) {
    let forward = color.forward();
    let west = (pawns & !Bitboard::file(0)).shifted(forward - 1);
    let east = (pawns & !Bitboard::file(7)).shifted(forward + 1);
    (west, east)
}

/// The squares strictly between two on one line, or none.
#[inline(always)]
pub(crate) fn between(a: Square, b: Square) -> Bitboard {
    Bitboard(BETWEEN[a.index()][b.index()])
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    use super::*;

    #[test]
    fn tables_agree_with_lines_of_sight() {
        let mut rng = rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(1);
        for _ in 0..500 {
            let occupied = Bitboard(rng.random::<u64>() & rng.random::<u64>());
            for from in Bitboard::FULL {
                let visible = |aligned: fn(u8, u8) -> bool| {
                    let is_aligned =
                        |to: Square| aligned(to.file().abs_diff(from.file()), to.rank().abs_diff(from.rank()));
                    let rays = Bitboard::FULL.into_iter().filter(|&to| to != from && is_aligned(to));
                    let seen = rays.filter(|&to| (between(from, to) & occupied).is_empty());
                    seen.fold(Bitboard::EMPTY, |set, to| set | to)
                };
                assert_eq!(rook(from, occupied), visible(|files, ranks| files == 0 || ranks == 0));
                assert_eq!(bishop(from, occupied), visible(|files, ranks| files == ranks));
            }
        }
    }
}

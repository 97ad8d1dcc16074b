//! Where the inputs that `structure` adds lie. Each group has an input for every combination of a few small numbers, its
//! fields, and so tells several facts with one row.

use super::FIRST_STRUCTURE;

/// A group's first input, and how many values each of its fields has. The last field counts fastest.
#[derive(Clone, Copy)]
pub(super) struct Group<const FIELDS: usize> {
    first: usize,
    sizes: [usize; FIELDS],
}

impl<const FIELDS: usize> Group<FIELDS> {
    /// The input for these values. One that is too large counts as its field's last.
    #[inline(always)]
    pub fn input(self, values: [usize; FIELDS]) -> usize {
        let mut index = 0;
        for (value, size) in values.into_iter().zip(self.sizes) {
            index = index * size + value.min(size - 1);
        }
        self.first + index
    }

    const fn end(self) -> usize {
        let mut inputs = 1;
        let mut field = 0;
        while field < FIELDS {
            inputs *= self.sizes[field];
            field += 1;
        }
        self.first + inputs
    }

    /// This group for the mover, and one like it for the opponent.
    const fn for_each_side(self) -> [Self; 2] {
        [self, Self { first: self.end(), ..self }]
    }
}

/// Queens, rooks, bishops and knights.
pub(super) const PIECE_COUNTS: [Group<4>; 2] = Group { first: FIRST_STRUCTURE, sizes: [2, 3, 3, 3] }.for_each_side();
/// The mover's pawns, and the opponent's.
pub(super) const PAWN_COUNTS: Group<2> = Group { first: PIECE_COUNTS[1].end(), sizes: [9, 9] };
/// The mover's lead in queens, rooks, minor pieces and pawns. The middle value is none.
pub(super) const IMBALANCE: Group<4> = Group { first: PAWN_COUNTS.end(), sizes: [3, 5, 5, 5] };
/// The colours of both sides' bishops, and the men in eights.
pub(super) const BISHOP_COLOURS: Group<2> = Group { first: IMBALANCE.end(), sizes: [16, 4] };
/// A file's distance from the edge, and the ranks of both sides' rearmost pawns on it.
pub(super) const FILES: Group<2> = Group { first: BISHOP_COLOURS.end(), sizes: [4, 49] };
/// The enemy pawns near a king, and its own pawn on each of three files.
pub(super) const SHELTER: [Group<4>; 2] = Group { first: FILES.end(), sizes: [4; 4] }.for_each_side();
/// Isolated pawns, doubled ones, and connected pairs.
pub(super) const PAWN_KINDS: [Group<3>; 2] = Group { first: SHELTER[1].end(), sizes: [4; 3] }.for_each_side();
/// Whether a side has each of seven motifs.
pub(super) const MOTIFS: [Group<7>; 2] = Group { first: PAWN_KINDS[1].end(), sizes: [2; 7] }.for_each_side();
pub(super) const END: usize = MOTIFS[1].end();

/// The sizes of each group's fields, in the order of the inputs that `structure` adds to `threats`.
pub const STRUCTURE_FIELDS: [&[usize]; 12] = [
    &PIECE_COUNTS[0].sizes,
    &PIECE_COUNTS[1].sizes,
    &PAWN_COUNTS.sizes,
    &IMBALANCE.sizes,
    &BISHOP_COLOURS.sizes,
    &FILES.sizes,
    &SHELTER[0].sizes,
    &SHELTER[1].sizes,
    &PAWN_KINDS[0].sizes,
    &PAWN_KINDS[1].sizes,
    &MOTIFS[0].sizes,
    &MOTIFS[1].sizes,
];

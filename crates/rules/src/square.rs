//! The squares of the board.

use std::fmt;

/// The e-file.
pub(crate) const STANDARD_KING_FILE: u8 = 4;

/// One of the 64 squares: a1 is 0, h1 is 7 and h8 is 63.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Square(u8);

impl Square {
    /// The square with this index, taken modulo 64.
    #[inline]
    pub const fn new(index: u8) -> Self {
        Self(index & 63)
    }

    /// The square on a file and a rank, both counted from 0.
    #[inline]
    pub const fn at(file: u8, rank: u8) -> Self {
        Self::new((rank & 7) * 8 + (file & 7))
    }

    /// Reads a name such as `e4`.
    pub fn parse(name: &str) -> Option<Self> {
        match *name.as_bytes() {
            [file @ b'a'..=b'h', rank @ b'1'..=b'8'] => Some(Self::at(file - b'a', rank - b'1')),
            _ => None,
        }
    }

    /// The index, below 64.
    #[inline]
    pub const fn index(self) -> usize {
        // The mask changes nothing, but lets the compiler drop bounds checks.
        (self.0 & 63) as usize
    }

    /// The file, 0 for a.
    #[inline]
    pub const fn file(self) -> u8 {
        self.0 & 7
    }

    /// The rank, 0 for White's back rank.
    #[inline]
    pub const fn rank(self) -> u8 {
        (self.0 >> 3) & 7
    }

    #[inline]
    pub(crate) const fn offset(self, by: i8) -> Self {
        Self::new(self.0.wrapping_add_signed(by))
    }

    pub(crate) fn file_letter(self) -> char {
        char::from(b'a' + self.file())
    }

    pub(crate) fn rank_digit(self) -> char {
        char::from(b'1' + self.rank())
    }
}

impl fmt::Display for Square {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.file_letter(), self.rank_digit())
    }
}

impl fmt::Debug for Square {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

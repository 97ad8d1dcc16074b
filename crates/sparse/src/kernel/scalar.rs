//! The reference that every other kernel must equal.

use std::array::from_fn;

use bytemuck::cast;

use super::{GROUP, Lanes};
use crate::table::{ONE, SUM_SHIFT, ZERO_POINT};

#[derive(Clone, Copy)]
pub(super) struct Scalar;

type Vector = [u8; 16];

impl Lanes for Scalar {
    type Vector = Vector;
    type Product = i32;

    #[inline(always)]
    fn add_rows(self, sums: [Vector; 2], rows: [Vector; 2], scales: [i8; 2]) -> [Vector; 2] {
        let sums: [i16; 16] = cast(sums);
        let widen = |byte: u8| if ZERO_POINT == 0 { i16::from(byte as i8) } else { i16::from(byte) };
        let term = |row: usize, i: usize| widen(rows[row][i]) * i16::from(scales[row]);
        cast::<[i16; 16], _>(from_fn(|i| sums[i].wrapping_add(term(0, i)).wrapping_add(term(1, i))))
    }

    #[inline(always)]
    fn subtract(self, sums: Vector, amount: i16) -> Vector {
        cast(cast::<_, [i16; 8]>(sums).map(|sum| sum.wrapping_sub(amount)))
    }

    #[inline(always)]
    fn activate(self, sums: [Vector; 2]) -> Vector {
        cast::<_, [i16; 16]>(sums).map(|sum| (sum >> SUM_SHIFT).clamp(0, ONE) as u8)
    }

    #[inline(always)]
    fn product(self, activations: &[Vector], row: &[Vector]) -> i32 {
        let pairs = activations.as_flattened().iter().zip(row.as_flattened());
        pairs.map(|(&activation, &weight)| i32::from(activation) * i32::from(weight as i8)).sum()
    }

    #[inline(always)]
    fn totals(self, products: [i32; GROUP]) -> [i32; GROUP] {
        products
    }
}

//! Input planes that show attacks in place of history.

use lojfer_rules::{Bitboard, Position, Role};

use super::encoder::{Encoder, Orientation, no_progress};
use crate::Frame;

/// 32 planes and no history, mirrored so that the mover's king is on files a to d.
///
/// For the mover and then the opponent: six planes of pieces, six of the squares that each kind attacks, the squares
/// attacked at all, and those attacked twice. Then the castling rooks, the en-passant square, a plane of ones that
/// shows a convolution the board's edge, and the fifty-move clock.
#[derive(Clone, Copy, Debug)]
pub struct Compact;

impl Encoder for Compact {
    fn name(&self) -> &'static str {
        "planes-compact-1"
    }

    fn history(&self) -> usize {
        0
    }

    fn planes(&self) -> (usize, usize) {
        (31, 1)
    }

    fn orientation(&self, position: &Position) -> Orientation {
        Orientation::new(position.turn(), position.king(position.turn()).file() > 3)
    }

    fn encode(&self, frames: &[Frame], bits: &mut Vec<u64>, constants: &mut Vec<f32>) {
        let position = &frames[0].position;
        let view = self.orientation(position);
        for side in [position.turn(), !position.turn()] {
            let attacks = position.attack_maps(side);
            bits.extend(Role::ALL.map(|role| view.plane(position.pieces(side, role))));
            bits.extend(attacks.by_role.map(|squares| view.plane(squares)));
            bits.extend([view.plane(attacks.any), view.plane(attacks.twice)]);
        }
        let en_passant = position.en_passant().map_or(Bitboard::EMPTY, Bitboard::from);
        bits.extend([view.plane(position.castling_rooks()), view.plane(en_passant), u64::MAX]);
        constants.push(no_progress(position));
    }
}

//! AlphaZero's input planes, with eight positions of history.

use lojfer_rules::{Color, Position, Role};

use super::encoder::{Encoder, Orientation, no_progress};
use crate::Frame;

/// Move numbers are divided by this, to bring them near the range of the other inputs.
const LONG_GAME: f32 = 200.0;

/// AlphaZero's 119 planes (Silver et al. 2018).
///
/// For each of the last eight positions, newest first: the mover's six kinds of piece, the opponent's, and whether it
/// had occurred once and twice before. Then the mover's colour, the move number, four castling rights, and the
/// fifty-move clock.
#[derive(Clone, Copy, Debug)]
pub struct AlphaZero;

impl Encoder for AlphaZero {
    fn name(&self) -> &'static str {
        "planes-alphazero-1"
    }

    fn history(&self) -> usize {
        7
    }

    fn planes(&self) -> (usize, usize) {
        (112, 7)
    }

    fn orientation(&self, position: &Position) -> Orientation {
        Orientation::new(position.turn(), false)
    }

    fn encode(&self, frames: &[Frame], bits: &mut Vec<u64>, constants: &mut Vec<f32>) {
        let position = &frames[0].position;
        let view = self.orientation(position);
        let sides = [position.turn(), !position.turn()];
        for frame in frames {
            for side in sides {
                bits.extend(Role::ALL.map(|role| view.plane(frame.position.pieces(side, role))));
            }
            bits.extend([1, 2].map(|times| if frame.repetitions >= times { u64::MAX } else { 0 }));
        }
        constants.push(f32::from(position.turn() == Color::Black));
        constants.push((position.fullmove_number() as f32 / LONG_GAME).min(2.0));
        for side in sides {
            let rooks = position.castling_rooks() & position.by_color(side);
            let king = position.king(side);
            let can_castle = |kingside: bool| rooks.into_iter().any(|rook| (rook > king) == kingside);
            constants.extend([f32::from(can_castle(true)), f32::from(can_castle(false))]);
        }
        constants.push(no_progress(position));
    }
}

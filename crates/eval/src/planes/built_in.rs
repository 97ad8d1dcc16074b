//! The built-in encoders: AlphaZero's planes with their history, and compact ones that show attacks in its place.

use lojfer_rules::{Bitboard, Color, MAX_COUNTER, Position, Role};

use super::{Encoder, Orientation};
use crate::Frame;

/// Move numbers are divided by this, to bring them near the range of the other inputs.
const LONG_GAME: f32 = 200.0;

/// AlphaZero's 119 planes (Silver et al. 2018).
///
/// For each of the last eight positions, newest first: the mover's six kinds of piece, the opponent's, and whether it
/// had occurred once and twice before. Then the mover's colour, the move number, four castling rights, and the
/// fifty-move clock. A rule set's counters share the oldest position's last plane, which a game's end leaves empty.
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
        Orientation::of(position, false)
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
        if let Some(plane) = bits.last_mut() {
            *plane |= counters(position);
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

/// 32 planes and no history, mirrored so that the mover's king is on files a to d.
///
/// For the mover and then the opponent: six planes of pieces, six of the squares that each kind attacks, the squares
/// attacked at all, and those attacked twice. Then the castling rooks, the en-passant square, a plane of ones that
/// shows a convolution the board's edge, and the fifty-move clock. A rule set's counters lie between the castling rooks.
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
        Orientation::of(position, position.king(position.turn()).file() > 3)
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
        bits.extend([view.plane(position.castling_rooks()) | counters(position), view.plane(en_passant), u64::MAX]);
        constants.push(no_progress(position));
    }
}

/// The fifty-move clock, from 0 to 1.
fn no_progress(position: &Position) -> f32 {
    f32::from(position.halfmove_clock().min(100)) / 100.0
}

/// Each of a rule set's counters as that many of twelve squares, on ranks 2 to 7. They need no plane of their own, so
/// a network of any rules can be forked into any others.
fn counters(position: &Position) -> u64 {
    let fields = position.counters().into_iter().rev();
    fields.fold(0, |plane, count| plane << MAX_COUNTER | ((1 << count) - 1)) << 8
}

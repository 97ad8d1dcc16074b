//! AlphaZero's 4,672 move outputs: 73 for each origin. They are 8 directions × 7 distances, 8 knight jumps, and
//! 3 under-promotions × 3 files. Castling is the king's move to its rook, and promotion to a queen a plain move.

use lojfer_rules::Role;

/// The number of move outputs.
pub const MOVE_OUTPUTS: usize = 64 * PER_SQUARE;

const PER_SQUARE: usize = 73;
const DISTANCES: usize = 7;
const FIRST_JUMP: usize = DIRECTIONS.len() * DISTANCES;
const FIRST_PROMOTION: usize = FIRST_JUMP + JUMPS.len();
/// Files and ranks, clockwise from straight ahead.
const DIRECTIONS: [(i32, i32); 8] = [(0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1)];
const JUMPS: [(i32, i32); 8] = [(1, 2), (2, 1), (2, -1), (1, -2), (-1, -2), (-2, -1), (-2, 1), (-1, 2)];

/// For each origin and target, which of the origin's outputs leads there.
static BY_SQUARES: [[u8; 64]; 64] = {
    let mut table = [[0; 64]; 64];
    let mut output = 0;
    while output < MOVE_OUTPUTS {
        if let Some(MoveOutput { from, to, under_promotion: 0 }) = MoveOutput::of(output) {
            table[from][to] = (output % PER_SQUARE) as u8;
        }
        output += 1;
    }
    table
};

#[inline]
pub(super) fn output(from: usize, to: usize, promotion: Option<Role>) -> u16 {
    let kind = match promotion {
        Some(role) if role != Role::Queen => {
            let piece = role as usize - 1;
            // 0 for a capture to the left, 1 for a push and 2 for a capture to the right.
            let direction = to % 8 + 1 - from % 8;
            FIRST_PROMOTION + 3 * piece + direction
        }
        _ => usize::from(BY_SQUARES[from % 64][to % 64]),
    };
    (from * PER_SQUARE + kind) as u16
}

/// The move that an output stands for, in the network's view of the board.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct MoveOutput {
    pub from: usize,
    pub to: usize,
    /// 1 to 3 for promotion to knight, bishop and rook; otherwise 0.
    pub under_promotion: usize,
}

impl MoveOutput {
    /// `None` for an output that leads off the board.
    pub const fn of(output: usize) -> Option<Self> {
        let from = output / PER_SQUARE;
        let kind = output % PER_SQUARE;
        let ((across, up), under_promotion) = if kind < FIRST_JUMP {
            let (across, up) = DIRECTIONS[kind / DISTANCES];
            let distance = (kind % DISTANCES) as i32 + 1;
            ((across * distance, up * distance), 0)
        } else if kind < FIRST_PROMOTION {
            (JUMPS[kind - FIRST_JUMP], 0)
        } else {
            let promotion = kind - FIRST_PROMOTION;
            let across = promotion as i32 % 3 - 1;
            // The opponent's pawns, whose replies are also predicted, promote downwards.
            let up = if from < 32 { -1 } else { 1 };
            ((across, up), promotion / 3 + 1)
        };
        let file = from as i32 % 8 + across;
        let rank = from as i32 / 8 + up;
        let is_on_board = from < 64 && file >= 0 && file < 8 && rank >= 0 && rank < 8;
        if is_on_board { Some(Self { from, to: (rank * 8 + file) as usize, under_promotion }) } else { None }
    }
}

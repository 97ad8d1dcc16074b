//! bulletformat: each position as its mover sees it, without castling rights, en passant or a move.

use bulletformat::{BulletFormat, ChessBoard};
use lojfer_rules::{Color, Piece, Role, Square};

use super::{Unchecked, half_points, lone_position, value_of, weighted_positions, white_centipawns, winner};
use crate::GameRecord;

pub(crate) const RECORD_BYTES: usize = size_of::<ChessBoard>();
const MOST_PIECES: usize = 32;

/// Returns how many positions it has added.
pub(crate) fn write(record: &GameRecord, out: &mut Vec<u8>) -> Result<u64, String> {
    if record.start().occupied().len() > MOST_PIECES {
        return Err(format!("it has more than {MOST_PIECES} pieces"));
    }
    let result = f32::from(half_points(winner(record))) / 2.0;
    let mut count = 0;
    for (index, position) in weighted_positions(record) {
        let [white, black] = Color::ALL.map(|side| position.by_color(side).0);
        let [pawns, knights, bishops, rooks, queens, kings] = Role::ALL.map(|role| position.by_role(role).0);
        let bitboards = [white, black, pawns, knights, bishops, rooks, queens, kings];
        let board = ChessBoard::from_raw(bitboards, position.turn() as usize, white_centipawns(record, index), result)?;
        out.extend(ChessBoard::as_bytes_slice(&[board]));
        count += 1;
    }
    Ok(count)
}

/// The format does not say who is to move, so the mover becomes White.
pub(crate) fn read(bytes: &[u8; RECORD_BYTES]) -> Result<GameRecord, String> {
    let board = ChessBoard {
        occ: u64::from_le_bytes(std::array::from_fn(|index| bytes[index])),
        pcs: std::array::from_fn(|index| bytes[8 + index]),
        score: i16::from_le_bytes([bytes[24], bytes[25]]),
        result: bytes[26],
        ..ChessBoard::default()
    };
    if board.occ.count_ones() as usize > MOST_PIECES {
        return Err(format!("it has more than {MOST_PIECES} pieces"));
    }
    let piece = |(code, square): (u8, u8)| {
        let role = *Role::ALL.get(usize::from(code & 7))?;
        Some((Square::new(square), Piece { color: Color::ALL[usize::from(code >> 3)], role }))
    };
    let pieces = board.into_iter().map(piece).collect::<Option<_>>().ok_or("it has an unknown kind of piece")?;
    let position = Unchecked::new(pieces, Color::White).check()?;
    lone_position(position, value_of(board.score.into(), Color::White), super::winner_of_half_points(board.result)?)
}

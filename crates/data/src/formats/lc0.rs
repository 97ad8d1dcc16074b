//! Leela Chess Zero's training records of version 6, with input format 1. A chunk holds one game.

use std::sync::LazyLock;

use lojfer_eval::Wdl;
use lojfer_rules::{Bitboard, Color, Game, Move, Piece, Position, Role, Square};

use super::{Unchecked, conclude, weighted_positions, winner};
use crate::{End, GameRecord};

const RECORD_BYTES: usize = 8356;
/// The version and the input format, with which every record begins.
const SIGNATURE: [u8; 8] = [6, 0, 0, 0, 1, 0, 0, 0];
const MOVES: usize = 1858;
const HISTORY: usize = 8;
/// For each position of the history: the mover's pieces, the opponent's, and whether it is a repetition.
const PLANES_A_POSITION: usize = 13;
// Where a record's fields begin.
const PROBABILITIES: usize = 8;
const PLANES: usize = PROBABILITIES + 4 * MOVES;
const CASTLING: usize = PLANES + 8 * HISTORY * PLANES_A_POSITION;
const SIDE_TO_MOVE: usize = CASTLING + 4;
const RULE_50: usize = CASTLING + 5;
const FLOATS: usize = CASTLING + 8;
const PLAYED_INDEX: usize = FLOATS + 4 * 15 + 4;
// Places among the floats.
const BEST_Q: usize = 1;
const BEST_D: usize = 3;
const RESULT_Q: usize = 7;
// Flags.
const CUT_SHORT: u8 = 1 << 4;
const ADJUDICATED: u8 = 1 << 5;

/// The moves in lc0's order, by origin, destination and promotion: a queen's and a knight's from each square, and then
/// the promotions other than to a knight.
static INDICES: LazyLock<Vec<[[u16; 4]; 64]>> = LazyLock::new(|| {
    let distances = |from: usize, to: usize| ((from % 8).abs_diff(to % 8), (from / 8).abs_diff(to / 8));
    let pairs = || (0..64).flat_map(|from| (0..64).map(move |to| (from, to)));
    let plain = pairs().filter(|&(from, to)| {
        let (files, ranks) = distances(from, to);
        from != to && (files == 0 || ranks == 0 || files == ranks || files * ranks == 2)
    });
    let promoting = pairs().filter(|&(from, to)| from / 8 == 6 && to / 8 == 7 && distances(from, to).0 <= 1);
    let promotions = promoting.flat_map(|(from, to)| (1..4).map(move |piece| (from, to, piece)));
    let mut indices = vec![[[0; 4]; 64]; 64];
    for ((from, to, piece), index) in plain.map(|(from, to)| (from, to, 0)).chain(promotions).zip(0..) {
        indices[from][to][piece] = index;
    }
    indices
});

/// Castling is the king's move to its rook, as with us.
fn move_index(mv: Move, mover: Color) -> usize {
    let flip = if mover == Color::White { 0 } else { 56 };
    let piece = [Role::Queen, Role::Rook, Role::Bishop].iter().position(|&role| Some(role) == mv.promotion());
    INDICES[mv.from().index() ^ flip][mv.to().index() ^ flip][piece.map_or(0, |piece| piece + 1)].into()
}

/// Turns squares into a plane, or back. The mover plays upwards, and file a is a byte's highest bit.
fn turned(squares: u64, mover: Color) -> u64 {
    if mover == Color::White { squares.reverse_bits().swap_bytes() } else { squares.reverse_bits() }
}

fn piece_planes(position: &Position, mover: Color) -> impl Iterator<Item = u64> {
    [mover, !mover].into_iter().flat_map(move |side| Role::ALL.map(|role| turned(position.pieces(side, role).0, mover)))
}

/// The rooks' squares in the order of the castling fields.
fn corners(mover: Color) -> [Square; 4] {
    let (own, other) = if mover == Color::White { (0, 7) } else { (7, 0) };
    [Square::at(0, own), Square::at(7, own), Square::at(0, other), Square::at(7, other)]
}

pub(crate) fn is_chunk(head: &[u8]) -> bool {
    matches!(head, [3..=7, 0, 0, 0, ..]) && head.len() >= 1000
}

/// Returns how many positions it has added.
pub(crate) fn write(record: &GameRecord, out: &mut Vec<u8>) -> Result<u64, String> {
    if record.start().needs_chess960() {
        return Err("lc0's input format 1 has no Chess960 castling".to_owned());
    }
    let game = record.game();
    let mut count = 0;
    for (index, position) in weighted_positions(record) {
        let ply = record.opening_plies() + index;
        out.extend(SIGNATURE);
        let best = write_policy(record, index, &position, out);
        write_planes(&game.positions()[..=ply], out);
        let flags = match record.end {
            End::PlyLimit => CUT_SHORT | ADJUDICATED,
            End::Resignation | End::Agreement => ADJUDICATED,
            _ => 0,
        };
        out.extend([flags, 0]);

        let value = record.value(index);
        let (q, d) = (value.win - value.loss, value.draw);
        let plies_left = (record.positions() - index) as f32;
        let result = winner(record).map_or(0.0, |side| if side == position.turn() { 1.0 } else { -1.0 });
        // One search value stands for the root's, the best move's and the played move's. The network's own is unknown.
        let floats = [q, q, d, d, plies_left, plies_left, plies_left, result, 1.0 - f32::abs(result), q, d, plies_left];
        out.extend(floats.into_iter().chain([f32::NAN; 3]).flat_map(f32::to_le_bytes));
        let visits = 0_u32;
        out.extend(visits.to_le_bytes());
        out.extend(
            [record.moves()[ply], best]
                .into_iter()
                .flat_map(|mv| (move_index(mv, position.turn()) as u16).to_le_bytes()),
        );
        // The policy's divergence, and a reserved field.
        out.extend([0; 8]);
        count += 1;
    }
    Ok(count)
}

/// An illegal move's probability is -1. Returns the likeliest move.
fn write_policy(record: &GameRecord, index: usize, position: &Position, out: &mut Vec<u8>) -> Move {
    let mut probabilities = [-1.0_f32; MOVES];
    for (mv, share) in position.legal_moves().into_iter().map(|mv| (mv, 0.0)).chain(record.policy(index)) {
        probabilities[move_index(mv, position.turn())] = share;
    }
    out.extend(probabilities.into_iter().flat_map(f32::to_le_bytes));
    record.policy(index).max_by(|a, b| a.1.total_cmp(&b.1)).expect("a policy has a move").0
}

/// The last position of `line` with its history, castling rights, side to move and fifty-move clock.
fn write_planes(line: &[Position], out: &mut Vec<u8>) {
    let position = &line[line.len() - 1];
    let mover = position.turn();
    let end = out.len() + 8 * HISTORY * PLANES_A_POSITION;
    for (ply, earlier) in line.iter().enumerate().rev().take(HISTORY) {
        let mut reversible = line[..ply].iter().rev().take(earlier.halfmove_clock().into());
        let repetition = if reversible.any(|other| other.hash() == earlier.hash()) { u64::MAX } else { 0 };
        out.extend(piece_planes(earlier, mover).chain([repetition]).flat_map(u64::to_le_bytes));
    }
    // The format shows en passant only as a double step in the history, so a game that begins with one gets that step.
    if let Some(passed) = line[0].en_passant().filter(|_| line.len() < HISTORY) {
        let stepper = !line[0].turn();
        let step = [passed.rank() - 1, passed.rank() + 1].map(|rank| Bitboard::from(Square::at(passed.file(), rank)));
        let mut planes: Vec<u64> = piece_planes(&line[0], mover).collect();
        planes[if stepper == mover { 0 } else { Role::ALL.len() }] ^= turned((step[0] | step[1]).0, mover);
        out.extend(planes.into_iter().flat_map(u64::to_le_bytes));
    }
    out.resize(end, 0);
    out.extend(corners(mover).map(|rook| u8::from(position.castling_rooks().contains(rook))));
    out.extend([u8::from(mover == Color::Black), position.halfmove_clock().min(255) as u8]);
}

struct Record<'a>(&'a [u8; RECORD_BYTES]);

impl Record<'_> {
    fn bytes<const N: usize>(&self, start: usize) -> [u8; N] {
        std::array::from_fn(|index| self.0[start + index])
    }

    fn float(&self, start: usize, index: usize) -> f32 {
        f32::from_le_bytes(self.bytes(start + 4 * index))
    }

    fn plane(&self, index: usize) -> u64 {
        u64::from_le_bytes(self.bytes(PLANES + 8 * index))
    }

    fn mover(&self) -> Color {
        if self.0[SIDE_TO_MOVE] == 0 { Color::White } else { Color::Black }
    }

    fn shows(&self, position: &Position) -> bool {
        position.turn() == self.mover()
            && piece_planes(position, self.mover()).eq((0..12).map(|index| self.plane(index)))
    }

    fn position(&self) -> Result<Position, String> {
        let mover = self.mover();
        let squares = |plane: usize| Bitboard(turned(self.plane(plane), mover));
        let kinds = [mover, !mover].into_iter().flat_map(|color| Role::ALL.map(|role| Piece { color, role }));
        let pieces =
            kinds.enumerate().flat_map(|(plane, piece)| squares(plane).into_iter().map(move |square| (square, piece)));
        let mut position = Unchecked::new(pieces.collect(), mover);
        for (rook, right) in corners(mover).into_iter().zip(self.bytes::<4>(CASTLING)) {
            if right != 0 {
                position.castling_rooks |= Bitboard::from(rook);
            }
        }
        // A double step shows only in the history.
        let (pawns, pawns_before) = (squares(6), squares(PLANES_A_POSITION + 6));
        if let (Some(from), Some(to)) = ((pawns_before & !pawns).first(), (pawns & !pawns_before).first())
            && from.index().abs_diff(to.index()) == 16
        {
            position.en_passant = Some(Square::at(to.file(), from.rank().midpoint(to.rank())));
        }
        position.halfmove_clock = self.0[RULE_50];
        position.check()
    }

    fn winner(&self) -> Option<Color> {
        let result = self.float(FLOATS, RESULT_Q);
        (result.abs() > 0.5).then(|| if result > 0.0 { self.mover() } else { !self.mover() })
    }

    /// Adds its move, value and policy to a record of `game`, and plays the move.
    fn add_to(&self, record: &mut GameRecord, game: &mut Game) -> Result<(), String> {
        let legal = game.position().legal_moves();
        let index = |mv: Move| move_index(mv, self.mover());
        let played = usize::from(u16::from_le_bytes(self.bytes(PLAYED_INDEX)));
        let played = *legal.iter().find(|&&mv| index(mv) == played).ok_or("a move in it is illegal")?;
        let policy: Vec<_> = legal.iter().map(|&mv| (mv, self.float(PROBABILITIES, index(mv)))).collect();
        let (q, d) = (self.float(FLOATS, BEST_Q), self.float(FLOATS, BEST_D));
        if !policy.iter().map(|entry| entry.1).chain([q, d]).all(|number| number.abs() <= 1.001) {
            return Err("a value or a probability in it is out of range".to_owned());
        }
        record.push(played, Wdl::from_score((1.0 + q.clamp(-1.0, 1.0)) / 2.0, d), &policy);
        game.play(played);
        Ok(())
    }
}

/// The games of an unpacked chunk. A new one begins wherever a record does not follow from the one before.
pub(crate) fn read(chunk: &[u8]) -> Result<Vec<GameRecord>, String> {
    let (records, rest) = chunk.as_chunks::<RECORD_BYTES>();
    if !chunk.starts_with(&SIGNATURE) || records.iter().any(|record| !record.starts_with(&SIGNATURE)) {
        return Err("only lc0's version 6 with input format 1 is read".to_owned());
    } else if !rest.is_empty() {
        return Err("it ends within a record".to_owned());
    }
    let mut records = records.iter().map(Record).peekable();
    let mut games = Vec::new();
    while let Some(first) = records.next() {
        let mut game = Game::new(first.position()?);
        let mut record = GameRecord::new(0, &game);
        first.add_to(&mut record, &mut game)?;
        while let Some(next) = records.next_if(|next| next.shows(game.position()) && next.winner() == first.winner()) {
            next.add_to(&mut record, &mut game)?;
        }
        conclude(&mut record, &game, first.winner());
        games.push(record);
    }
    Ok(games)
}

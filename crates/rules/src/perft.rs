//! Counting move sequences, which checks and times the move generator.

use std::hint::select_unpredictable;

use crate::{Bitboard, Color, Move, Position, Role, attacks};

impl Position {
    /// The number of move sequences of length `depth`. The last ply is counted without being played.
    pub fn perft(&self, depth: u32) -> u64 {
        match (depth, self.turn) {
            (0, _) => 1,
            _ if !self.rules.is_chess() => self.perft_under_other_rules(depth),
            (1, us) => self.count_chess_moves(us) as u64,
            (2, Color::White) => self.count_replies(Color::Black),
            (2, Color::Black) => self.count_replies(Color::White),
            _ => self.legal_moves().iter().map(|&mv| self.after(mv).perft(depth - 1)).sum(),
        }
    }

    #[inline(never)]
    fn perft_under_other_rules(&self, depth: u32) -> u64 {
        let moves = self.legal_moves();
        if depth == 1 { moves.len() as u64 } else { moves.iter().map(|&mv| self.after(mv).perft(depth - 1)).sum() }
    }

    /// Perft to depth 2. `them` is the side that replies.
    #[inline(always)]
    fn count_replies(&self, them: Color) -> u64 {
        let mut count = 0;
        for &mv in &self.legal_moves() {
            count += match self.pieces_after(mv, !them) {
                Some(next) => next.count_chess_moves(them) as u64,
                None => self.after(mv).perft(1),
            };
        }
        count
    }

    /// As much of [`after`](Self::after) as move generation reads, which then stays in registers. It has no answer
    /// for special moves, or where a capture en passant may follow.
    #[inline(always)]
    fn pieces_after(&self, mv: Move, us: Color) -> Option<Self> {
        let from = Bitboard::from(mv.from());
        let to = Bitboard::from(mv.to());
        let pawns = self.by_role(Role::Pawn);
        let (west, east) = attacks::pawn_flanks(!us, self.pieces(!us, Role::Pawn));
        let passed = (from & pawns).shifted(us.forward()) & to.shifted(-us.forward());
        let may_allow_en_passant = (passed & (west | east)).any();
        if !mv.is_plain() | may_allow_en_passant {
            return None;
        }
        let moved = |set: Bitboard| select_unpredictable((set & from).any(), set ^ from | to, set & !to);
        let own = self.by_color(us) ^ from ^ to;
        let enemy = self.by_color(!us) & !to;
        Some(Self {
            roles: self.roles.map(moved),
            colors: if us == Color::White { [own, enemy] } else { [enemy, own] },
            castling_rooks: self.castling_rooks & enemy,
            en_passant: None,
            ..*self
        })
    }
}

//! Fully legal move generation.

use std::hint::select_unpredictable;

use crate::position::union;
use crate::sink::{Count, Each, Sink};
use crate::{Bitboard, Color, Move, MoveList, Position, Role, attacks};

/// What the enemy's aim at the mover's king does to the other pieces.
struct Constraints {
    in_check: bool,
    /// Where a piece other than the king may end its move.
    targets: Bitboard,
    /// The rays, pinner included, along which a piece is pinned.
    straight_pins: Bitboard,
    diagonal_pins: Bitboard,
}

impl Position {
    /// Every legal move, in no promised order.
    #[inline]
    pub fn legal_moves(&self) -> MoveList {
        let mut moves = MoveList::new();
        self.generate(self.turn, &mut moves);
        moves
    }

    /// Calls `visit` with every legal move, in the order of [`legal_moves`](Self::legal_moves).
    #[inline(always)]
    pub fn for_each_move(&self, visit: impl FnMut(Move)) {
        self.generate(self.turn, &mut Each(visit));
    }

    /// Whether `mv` is legal here.
    pub fn is_legal(&self, mv: Move) -> bool {
        self.legal_moves().contains(&mv)
    }

    /// Whether the side to move can move at all.
    #[inline]
    pub fn has_legal_move(&self) -> bool {
        self.has_legal_move_given(self.is_check())
    }

    /// The same, for a caller that knows whether the side to move is in check.
    #[doc(hidden)]
    #[inline]
    pub fn has_legal_move_given(&self, in_check: bool) -> bool {
        let (us, king, occupied) = (self.turn, self.king(self.turn), self.occupied());
        // A pawn that the king cannot see is not pinned, which nearly always settles it.
        let unseen = !(attacks::rook(king, occupied) | attacks::bishop(king, occupied));
        let pushes = (self.pieces(us, Role::Pawn) & unseen).shifted(us.forward()) & !occupied;
        let is_safe = |step| self.attackers(step, !us, occupied ^ king).is_empty();
        pushes.any() && !in_check
            || (attacks::king(king) & !self.by_color(us)).into_iter().any(is_safe)
            || self.count_moves(us) > 0
    }

    /// The number of move sequences of length `depth`. The last ply is counted without being played.
    pub fn perft(&self, depth: u32) -> u64 {
        match (depth, self.turn) {
            (0, _) => 1,
            (1, us) => self.count_moves(us) as u64,
            (2, Color::White) => self.count_replies(Color::Black),
            (2, Color::Black) => self.count_replies(Color::White),
            _ => self.legal_moves().iter().map(|&mv| self.after(mv).perft(depth - 1)).sum(),
        }
    }

    #[inline(always)]
    fn count_replies(&self, them: Color) -> u64 {
        let mut count = 0;
        for &mv in &self.legal_moves() {
            count += match self.pieces_after(mv, !them) {
                Some(next) => next.count_moves(them) as u64,
                None => self.after(mv).perft(1),
            };
        }
        count
    }

    /// As much of [`after`](Self::after) as move generation reads, which then stays in registers. It has no answer
    /// for special moves, or where a capture en passant may follow.
    #[inline(always)]
    fn pieces_after(&self, mv: Move, us: Color) -> Option<Self> {
        let (from, to, pawns) = (Bitboard::from(mv.from()), Bitboard::from(mv.to()), self.by_role(Role::Pawn));
        let (west, east) = attacks::pawn_flanks(!us, self.pieces(!us, Role::Pawn));
        let passed = (from & pawns).shifted(us.forward()) & to.shifted(-us.forward());
        if !mv.is_plain() | (passed & (west | east)).any() {
            return None;
        }
        let moved = |set: Bitboard| select_unpredictable((set & from).any(), set ^ from | to, set & !to);
        let (own, enemy) = (self.by_color(us) ^ from ^ to, self.by_color(!us) & !to);
        Some(Self {
            roles: self.roles.map(moved),
            colors: if us == Color::White { [own, enemy] } else { [enemy, own] },
            castling_rooks: self.castling_rooks & enemy,
            en_passant: None,
            ..*self
        })
    }

    #[inline(always)]
    fn count_moves(&self, us: Color) -> usize {
        let (mut count, limits) = (Count(0), self.constraints(us));
        if !limits.in_check && (limits.straight_pins | limits.diagonal_pins).is_empty() {
            // The usual case. With its constants spelt out, it compiles to code that knows of no pins.
            let (none, targets) = (Bitboard::EMPTY, !self.by_color(us));
            let free = Constraints { in_check: false, targets, straight_pins: none, diagonal_pins: none };
            self.generate_within(us, free, &mut count);
        } else {
            self.generate_within(us, limits, &mut count);
        }
        count.0
    }

    /// `us` is the side to move; a caller that knows it as a constant gets code made for that colour.
    #[inline(always)]
    fn generate(&self, us: Color, sink: &mut impl Sink) {
        self.generate_within(us, self.constraints(us), sink);
    }

    #[inline(always)]
    fn generate_within(&self, us: Color, limits: Constraints, sink: &mut impl Sink) {
        let (own, occupied) = (self.by_color(us), self.occupied());
        let pinned = limits.straight_pins | limits.diagonal_pins;

        self.pawn_moves(us, &limits, sink);
        for from in own & self.by_role(Role::Knight) & !pinned {
            sink.piece(from, attacks::knight(from) & limits.targets);
        }
        let along = |pins: Bitboard, from| if pins.contains(from) { pins & limits.targets } else { limits.targets };
        for from in own & self.diagonal_sliders() & !limits.straight_pins {
            sink.piece(from, attacks::bishop(from, occupied) & along(limits.diagonal_pins, from));
        }
        for from in own & self.straight_sliders() & !limits.diagonal_pins {
            sink.piece(from, attacks::rook(from, occupied) & along(limits.straight_pins, from));
        }
        self.king_moves(us, &limits, sink);
    }

    #[inline(always)]
    fn constraints(&self, us: Color) -> Constraints {
        let (king, own, enemy) = (self.king(us), self.by_color(us), self.by_color(!us));
        let mut checkers = enemy
            & (attacks::knight(king) & self.by_role(Role::Knight) | attacks::pawn(us, king) & self.by_role(Role::Pawn));
        let mut answers = checkers;
        let mut pin_rays = |snipers: Bitboard| {
            let mut pins = Bitboard::EMPTY;
            for sniper in snipers & enemy {
                let ray = attacks::between(king, sniper);
                if (ray & own).is_empty() {
                    checkers |= sniper;
                    answers |= ray | sniper;
                } else if !(ray & own).several() {
                    pins |= ray | sniper;
                }
            }
            pins
        };
        let straight_pins = pin_rays(attacks::rook(king, enemy) & self.straight_sliders());
        let diagonal_pins = pin_rays(attacks::bishop(king, enemy) & self.diagonal_sliders());
        let targets = match checkers {
            Bitboard::EMPTY => !own,
            _ if checkers.several() => Bitboard::EMPTY,
            _ => answers,
        };
        Constraints { in_check: checkers.any(), targets, straight_pins, diagonal_pins }
    }

    #[inline(always)]
    fn pawn_moves(&self, us: Color, limits: &Constraints, sink: &mut impl Sink) {
        let (pawns, empty, forward) = (self.pieces(us, Role::Pawn), !self.occupied(), us.forward());
        let (straight, diagonal) = (limits.straight_pins, limits.diagonal_pins);
        let free = pawns & !(straight | diagonal);

        let steps = (free.shifted(forward) | (pawns & straight).shifted(forward) & straight) & empty;
        let third_rank = Bitboard::rank(us.back_rank() ^ 2);
        sink.pawns((steps & third_rank).shifted(forward) & empty & limits.targets, 2 * forward);

        let prey = self.by_color(!us) & limits.targets;
        let (west, east) = attacks::pawn_flanks(us, free);
        let (pinned_west, pinned_east) = attacks::pawn_flanks(us, pawns & diagonal);
        let steps = steps & limits.targets;
        let west = (west | pinned_west & diagonal) & prey;
        let east = (east | pinned_east & diagonal) & prey;
        let last = Bitboard::BACK_RANKS;
        sink.pawns(steps & !last, forward);
        sink.pawns(west & !last, forward - 1);
        sink.pawns(east & !last, forward + 1);
        if ((steps | west | east) & last).any() {
            sink.promotions(steps & last, forward);
            sink.promotions(west & last, forward - 1);
            sink.promotions(east & last, forward + 1);
        }
        if let Some(square) = self.en_passant {
            for from in self.en_passant_capturers(square) {
                sink.special(Move::en_passant(from, square));
            }
        }
    }

    #[inline(always)]
    fn king_moves(&self, us: Color, limits: &Constraints, sink: &mut impl Sink) {
        let (king, own) = (self.king(us), self.by_color(us));
        let steps = attacks::king(king) & !own;
        // A castling rook that is pinned along the rank would uncover its king.
        let rooks = self.castling_rooks & own & !limits.straight_pins;
        // A king walled in by its own pieces can castle only with a rook beside it.
        if (steps | rooks & attacks::king(king)).is_empty() {
            return;
        }
        let danger = self.danger(!us, self.occupied() ^ king);
        sink.piece(king, steps & !danger);
        if limits.in_check {
            return;
        }
        for rook in rooks {
            let mv = Move::castle(king, rook);
            let (king_to, rook_to) = mv.castling_targets();
            let walk = attacks::between(king, king_to) | king_to;
            let others = self.occupied() ^ king ^ rook;
            if ((walk | attacks::between(rook, rook_to) | rook_to) & others | walk & danger).is_empty() {
                sink.special(mv);
            }
        }
    }

    /// Every square that `by` attacks.
    #[inline(always)]
    fn danger(&self, by: Color, occupied: Bitboard) -> Bitboard {
        let enemy = self.by_color(by);
        let (west, east) = attacks::pawn_flanks(by, self.pieces(by, Role::Pawn));
        west | east
            | attacks::king(self.king(by))
            | union(enemy & self.by_role(Role::Knight), attacks::knight)
            | union(enemy & self.diagonal_sliders(), |from| attacks::bishop(from, occupied))
            | union(enemy & self.straight_sliders(), |from| attacks::rook(from, occupied))
    }
}

//! Fully legal move generation.

use std::hint::select_unpredictable;

use crate::bitboard::union;
use crate::sink::{Count, Each, Sink};
use crate::{Bitboard, Color, Move, MoveList, Position, Role, attacks};

/// How checks and pins restrict the mover's pieces.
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

    /// Sets `moves` to the [`legal_moves`](Self::legal_moves), which saves copying a list.
    #[inline]
    pub fn list_legal_moves(&self, moves: &mut MoveList) {
        moves.clear();
        self.generate(self.turn, moves);
    }

    /// Calls `visit` with every legal capture and promotion.
    #[inline(always)]
    pub fn for_each_tactical_move(&self, mut visit: impl FnMut(Move)) {
        let us = self.turn;
        let enemy = self.by_color(!us);
        let mut constraints = self.constraints(us);
        let sink = &mut Each(&mut visit);
        self.pawn_moves(us, &constraints, Bitboard::BACK_RANKS, sink);
        constraints.targets &= enemy;
        self.piece_moves(us, &constraints, sink);
        let king = self.king(us);
        for to in attacks::king(king) & enemy {
            if self.attackers(to, !us, self.occupied() ^ king).is_empty() {
                visit(Move::plain(king, to));
            }
        }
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
    #[inline]
    pub fn has_legal_move_given(&self, in_check: bool) -> bool {
        let us = self.turn;
        let king = self.king(self.turn);
        let occupied = self.occupied();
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

    /// Perft to depth 2. `them` is the side that replies.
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

    #[inline(always)]
    fn count_moves(&self, us: Color) -> usize {
        let mut count = Count::default();
        let constraints = self.constraints(us);
        if !constraints.in_check && (constraints.straight_pins | constraints.diagonal_pins).is_empty() {
            // The usual case. With its constants spelt out, it compiles to code that knows of no pins.
            let free = Constraints {
                in_check: false,
                targets: !self.by_color(us),
                straight_pins: Bitboard::EMPTY,
                diagonal_pins: Bitboard::EMPTY,
            };
            self.generate_within(us, free, &mut count);
        } else {
            self.generate_within(us, constraints, &mut count);
        }
        count.moves
    }

    /// `us` is the side to move; a caller that knows it as a constant gets code made for that colour.
    #[inline(always)]
    fn generate(&self, us: Color, sink: &mut impl Sink) {
        self.generate_within(us, self.constraints(us), sink);
    }

    #[inline(always)]
    fn generate_within(&self, us: Color, constraints: Constraints, sink: &mut impl Sink) {
        self.pawn_moves(us, &constraints, Bitboard::FULL, sink);
        self.piece_moves(us, &constraints, sink);
        self.king_moves(us, &constraints, sink);
    }

    /// The moves of knights and sliders.
    #[inline(always)]
    fn piece_moves(&self, us: Color, constraints: &Constraints, sink: &mut impl Sink) {
        let own = self.by_color(us);
        let occupied = self.occupied();
        let pinned = constraints.straight_pins | constraints.diagonal_pins;
        for from in own & self.by_role(Role::Knight) & !pinned {
            sink.piece(from, attacks::knight(from) & constraints.targets);
        }
        // A pinned slider may move only along its pin.
        let along =
            |pins: Bitboard, from| if pins.contains(from) { pins & constraints.targets } else { constraints.targets };
        for from in own & self.diagonal_sliders() & !constraints.straight_pins {
            sink.piece(from, attacks::bishop(from, occupied) & along(constraints.diagonal_pins, from));
        }
        for from in own & self.straight_sliders() & !constraints.diagonal_pins {
            sink.piece(from, attacks::rook(from, occupied) & along(constraints.straight_pins, from));
        }
    }

    #[inline(always)]
    fn constraints(&self, us: Color) -> Constraints {
        let king = self.king(us);
        let own = self.by_color(us);
        let enemy = self.by_color(!us);
        let checking_knights = attacks::knight(king) & self.by_role(Role::Knight);
        let checking_pawns = attacks::pawn(us, king) & self.by_role(Role::Pawn);
        let mut checkers = enemy & (checking_knights | checking_pawns);
        // The squares on which a check is captured or blocked.
        let mut evasions = checkers;
        // A sniper is a slider in line with the king. With no piece between it checks, and with one it pins.
        let mut pin_rays = |snipers: Bitboard| {
            let mut pins = Bitboard::EMPTY;
            for sniper in snipers & enemy {
                let ray = attacks::between(king, sniper);
                if (ray & own).is_empty() {
                    checkers |= sniper;
                    evasions |= ray | sniper;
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
            _ => evasions,
        };
        Constraints { in_check: checkers.any(), targets, straight_pins, diagonal_pins }
    }

    /// All captures, and the pushes that end in `pushes_to`.
    #[inline(always)]
    fn pawn_moves(&self, us: Color, constraints: &Constraints, pushes_to: Bitboard, sink: &mut impl Sink) {
        let pawns = self.pieces(us, Role::Pawn);
        let empty = !self.occupied();
        let forward = us.forward();
        let straight = constraints.straight_pins;
        let diagonal = constraints.diagonal_pins;
        let free = pawns & !(straight | diagonal);

        let pinned_steps = (pawns & straight).shifted(forward) & straight;
        let steps = (free.shifted(forward) | pinned_steps) & empty;
        let double_steps = (steps & Bitboard::rank(us.third_rank())).shifted(forward) & empty;
        sink.pawns(double_steps & constraints.targets & pushes_to, 2 * forward);

        let capturable = self.by_color(!us) & constraints.targets;
        let (west, east) = attacks::pawn_flanks(us, free);
        let (pinned_west, pinned_east) = attacks::pawn_flanks(us, pawns & diagonal);
        let steps = steps & constraints.targets & pushes_to;
        let west = (west | pinned_west & diagonal) & capturable;
        let east = (east | pinned_east & diagonal) & capturable;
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
    fn king_moves(&self, us: Color, constraints: &Constraints, sink: &mut impl Sink) {
        let king = self.king(us);
        let own = self.by_color(us);
        let steps = attacks::king(king) & !own;
        // A castling rook that is pinned along the rank would uncover its king.
        let rooks = self.castling_rooks & own & !constraints.straight_pins;
        // A king walled in by its own pieces can castle only with a rook beside it.
        if (steps | rooks & attacks::king(king)).is_empty() {
            return;
        }
        let attacked = self.attacked_squares(!us, self.occupied() ^ king);
        sink.piece(king, steps & !attacked);
        if constraints.in_check {
            return;
        }
        for rook in rooks {
            let mv = Move::castle(king, rook);
            let (king_to, rook_to) = mv.castling_targets();
            let king_path = attacks::between(king, king_to) | king_to;
            let rook_path = attacks::between(rook, rook_to) | rook_to;
            let others = self.occupied() ^ king ^ rook;
            let blocked = (king_path | rook_path) & others;
            if (blocked | king_path & attacked).is_empty() {
                sink.special(mv);
            }
        }
    }

    /// Every square that `by` attacks.
    #[inline(always)]
    fn attacked_squares(&self, by: Color, occupied: Bitboard) -> Bitboard {
        let enemy = self.by_color(by);
        let (west, east) = attacks::pawn_flanks(by, self.pieces(by, Role::Pawn));
        west | east
            | attacks::king(self.king(by))
            | union(enemy & self.by_role(Role::Knight), attacks::knight)
            | union(enemy & self.diagonal_sliders(), |from| attacks::bishop(from, occupied))
            | union(enemy & self.straight_sliders(), |from| attacks::rook(from, occupied))
    }
}

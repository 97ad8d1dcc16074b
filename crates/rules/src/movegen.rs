//! Fully legal move generation.

use crate::bitboard::union;
use crate::sink::{Count, Each, Sink};
use crate::{Bitboard, Color, Move, MoveList, Position, Role, Rules, attacks};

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
        self.list_legal_moves(&mut moves);
        moves
    }

    /// Sets `moves` to the [`legal_moves`](Self::legal_moves), which saves copying a list.
    #[inline]
    pub fn list_legal_moves(&self, moves: &mut MoveList) {
        moves.clear();
        if self.rules.is_chess() { self.generate(Rules::CHESS, moves) } else { self.list_under_other_rules(moves) }
    }

    #[inline(never)]
    fn list_under_other_rules(&self, moves: &mut MoveList) {
        if self.goal_outcome().is_none() {
            self.generate(self.rules, moves);
            self.drop_forbidden_checks(moves);
        }
    }

    #[inline(always)]
    fn drop_forbidden_checks(&self, moves: &mut MoveList) {
        if !self.rules.allows_checks() {
            moves.retain(|&mut mv| !self.gives_check(mv));
        }
    }

    /// Calls `visit` with every legal promotion, and capture of an enemy piece.
    #[inline(always)]
    pub fn for_each_tactical_move(&self, mut visit: impl FnMut(Move)) {
        if self.rules.is_chess() {
            self.generate_tactical(Rules::CHESS, &mut Each(&mut visit));
        } else {
            let mut moves = MoveList::new();
            self.list_tactical_under_other_rules(&mut moves);
            moves.iter().copied().for_each(visit);
        }
    }

    #[inline(never)]
    fn list_tactical_under_other_rules(&self, moves: &mut MoveList) {
        if self.goal_outcome().is_none() {
            self.generate_tactical(self.rules, moves);
            self.drop_forbidden_checks(moves);
        }
    }

    #[inline(always)]
    fn generate_tactical(&self, rules: Rules, sink: &mut impl Sink) {
        let us = self.turn;
        let enemy = self.by_color(!us);
        let mut constraints = self.constraints(rules, us);
        self.pawn_moves(rules, us, &constraints, Bitboard::BACK_RANKS, sink);
        constraints.targets &= enemy;
        self.piece_moves(us, &constraints, sink);
        let king = self.king(us);
        for to in attacks::king(king) & enemy {
            if self.attackers(to, !us, self.occupied() ^ king).is_empty() {
                sink.single(Move::plain(king, to));
            }
        }
    }

    /// Calls `visit` with every legal move, in the order of [`legal_moves`](Self::legal_moves).
    #[inline(always)]
    pub fn for_each_move(&self, mut visit: impl FnMut(Move)) {
        if self.rules.is_chess() {
            self.generate(Rules::CHESS, &mut Each(&mut visit));
        } else {
            let mut moves = MoveList::new();
            self.list_under_other_rules(&mut moves);
            moves.iter().copied().for_each(visit);
        }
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
        if self.rules.is_chess() {
            self.has_obvious_move(in_check) || self.count_chess_moves(self.turn) > 0
        } else {
            self.has_move_under_other_rules(in_check)
        }
    }

    #[inline(never)]
    fn has_move_under_other_rules(&self, in_check: bool) -> bool {
        let us = self.turn;
        let king = self.king(us);
        let is_legal_step = |step| !self.is_attacked(step, !us) && !self.gives_check(Move::plain(king, step));
        let has_obvious_move = || match self.rules.allows_checks() {
            true => self.has_obvious_move(in_check),
            false => (attacks::king(king) & !self.by_color(us)).into_iter().any(is_legal_step),
        };
        self.goal_outcome().is_none() && (has_obvious_move() || !self.legal_moves().is_empty())
    }

    #[inline(always)]
    fn has_obvious_move(&self, in_check: bool) -> bool {
        let us = self.turn;
        let king = self.king(self.turn);
        let occupied = self.occupied();
        // A pawn that the king cannot see is not pinned, which nearly always settles it.
        let unseen = !(attacks::rook(king, occupied) | attacks::bishop(king, occupied));
        let pushes = (self.pieces(us, Role::Pawn) & unseen).shifted(us.forward()) & !occupied;
        let is_safe = |step| self.attackers(step, !us, occupied ^ king).is_empty();
        pushes.any() && !in_check || (attacks::king(king) & !self.by_color(us)).into_iter().any(is_safe)
    }

    /// `us` is the side to move; a caller that knows it as a constant gets code made for that colour.
    #[inline(always)]
    pub(crate) fn count_chess_moves(&self, us: Color) -> usize {
        let mut count = Count::default();
        let constraints = self.constraints(Rules::CHESS, us);
        if !constraints.in_check && (constraints.straight_pins | constraints.diagonal_pins).is_empty() {
            // The usual case. With its constants spelt out, it compiles to code that knows of no pins.
            let free = Constraints {
                in_check: false,
                targets: !self.by_color(us),
                straight_pins: Bitboard::EMPTY,
                diagonal_pins: Bitboard::EMPTY,
            };
            self.generate_within(Rules::CHESS, us, free, &mut count);
        } else {
            self.generate_within(Rules::CHESS, us, constraints, &mut count);
        }
        count.moves
    }

    #[inline(always)]
    fn generate(&self, rules: Rules, sink: &mut impl Sink) {
        self.generate_within(rules, self.turn, self.constraints(rules, self.turn), sink);
    }

    #[inline(always)]
    fn generate_within(&self, rules: Rules, us: Color, constraints: Constraints, sink: &mut impl Sink) {
        self.pawn_moves(rules, us, &constraints, Bitboard::FULL, sink);
        self.pawn_retreats(rules, us, &constraints, sink);
        self.piece_moves(us, &constraints, sink);
        self.king_moves(rules, us, &constraints, sink);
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

    /// The squares that are empty, or have a piece that `us` may capture.
    #[inline(always)]
    pub(crate) fn enterable(&self, rules: Rules, us: Color) -> Bitboard {
        !if rules.allows_self_capture() { self.pieces(us, Role::King) } else { self.by_color(us) }
    }

    #[inline(always)]
    fn constraints(&self, rules: Rules, us: Color) -> Constraints {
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
            Bitboard::EMPTY => self.enterable(rules, us),
            _ if checkers.several() => Bitboard::EMPTY,
            _ => evasions,
        };
        Constraints { in_check: checkers.any(), targets, straight_pins, diagonal_pins }
    }

    /// All captures of enemy pieces, and the other moves ahead that end in `pushes_to`.
    #[inline(always)]
    fn pawn_moves(
        &self,
        rules: Rules,
        us: Color,
        constraints: &Constraints,
        pushes_to: Bitboard,
        sink: &mut impl Sink,
    ) {
        let pawns = self.pieces(us, Role::Pawn);
        let empty = !self.occupied();
        let forward = us.forward();
        let straight = constraints.straight_pins;
        let diagonal = constraints.diagonal_pins;
        let free = pawns & !(straight | diagonal);

        let pinned_steps = (pawns & straight).shifted(forward) & straight;
        let steps = (free.shifted(forward) | pinned_steps) & empty;
        let double_steps = (steps & rules.passable_squares(us)).shifted(forward) & empty;
        let double_steps = double_steps & constraints.targets & pushes_to;
        let last = Bitboard::BACK_RANKS;
        sink.pawns(double_steps & !last, 2 * forward);
        if !rules.is_chess() {
            sink.promotions(double_steps & last, 2 * forward);
        }

        let own_victims = if rules.allows_self_capture() { self.by_color(us) & pushes_to } else { Bitboard::EMPTY };
        let capturable = (self.by_color(!us) | own_victims) & constraints.targets;
        let (west, east) = attacks::pawn_flanks(us, free);
        let (pinned_west, pinned_east) = attacks::pawn_flanks(us, pawns & diagonal);
        let steps = steps & constraints.targets & pushes_to;
        let west = (west | pinned_west & diagonal) & capturable;
        let east = (east | pinned_east & diagonal) & capturable;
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
                sink.single(Move::en_passant(from, square));
            }
        }
    }

    /// The pawns' steps back and sideways.
    #[inline(always)]
    fn pawn_retreats(&self, rules: Rules, us: Color, constraints: &Constraints, sink: &mut impl Sink) {
        let pins = constraints.straight_pins;
        let targets = constraints.targets & !self.occupied();
        let mut step = |from: Bitboard, step: i8| {
            let pawns = self.pieces(us, Role::Pawn) & from & !constraints.diagonal_pins;
            sink.pawns(((pawns & !pins).shifted(step) | (pawns & pins).shifted(step) & pins) & targets, step);
        };
        if rules.pawns_step_back() {
            step(!Bitboard::rank(us.back_rank() ^ 1), -us.forward());
        }
        if rules.pawns_step_sideways() {
            step(!Bitboard::file(0), -1);
            step(!Bitboard::file(7), 1);
        }
    }

    #[inline(always)]
    fn king_moves(&self, rules: Rules, us: Color, constraints: &Constraints, sink: &mut impl Sink) {
        let king = self.king(us);
        let own = self.by_color(us);
        let steps = attacks::king(king) & self.enterable(rules, us);
        // A castling rook that is pinned along the rank would uncover its king.
        let rooks = self.castling_rooks & own & !constraints.straight_pins;
        // A king walled in by its own pieces can castle only with a rook beside it.
        if (steps | rooks & attacks::king(king)).is_empty() {
            return;
        }
        let attacked = self.attacked_squares(!us, self.occupied() ^ king);
        let own_rooks = if rules.allows_self_capture() { self.castling_rooks & own } else { Bitboard::EMPTY };
        sink.piece(king, steps & !attacked & !own_rooks);
        for rook in steps & !attacked & own_rooks {
            sink.single(Move::castling_rook_capture(king, rook));
        }
        if constraints.in_check || self.castling_wait(rules) > 0 {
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
                sink.single(mv);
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

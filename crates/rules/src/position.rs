//! A position: what stands where, what is attacked, and playing a move.

use std::hint::select_unpredictable;

use crate::attacks::AttackMaps;
use crate::bitboard::union;
use crate::{Bitboard, Color, Move, Piece, Role, Rules, Square, attacks, zobrist};

/// No number of [`Position::counters`] is larger.
pub const MAX_COUNTER: u8 = 12;

/// A playable position, with the rules that it is played under. Parse one from a FEN; `Display` writes one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Position {
    pub(crate) mailbox: [Option<Role>; 64],
    pub(crate) roles: [Bitboard; 6],
    pub(crate) colors: [Bitboard; 2],
    pub(crate) castling_rooks: Bitboard,
    pub(crate) hash: u64,
    pub(crate) fullmove_number: u32,
    pub(crate) halfmove_clock: u16,
    pub(crate) en_passant: Option<Square>,
    pub(crate) turn: Color,
    pub(crate) rules: Rules,
    /// By side. They are counted only where they can win.
    pub(crate) checks_given: [u8; 2],
}

impl Position {
    /// The rules that it is played under.
    #[inline(always)]
    pub fn rules(&self) -> Rules {
        self.rules
    }

    /// The side to move.
    #[inline(always)]
    pub fn turn(&self) -> Color {
        self.turn
    }

    /// Where any piece stands.
    #[inline(always)]
    pub fn occupied(&self) -> Bitboard {
        self.colors[0] | self.colors[1]
    }

    /// Where one side's pieces stand.
    #[inline(always)]
    pub fn by_color(&self, color: Color) -> Bitboard {
        self.colors[color as usize]
    }

    /// Where both sides' pieces of one kind stand.
    #[inline(always)]
    pub fn by_role(&self, role: Role) -> Bitboard {
        self.roles[role as usize]
    }

    /// Where one side's pieces of one kind stand.
    #[inline(always)]
    pub fn pieces(&self, color: Color, role: Role) -> Bitboard {
        self.by_color(color) & self.by_role(role)
    }

    /// The kind of piece on a square.
    #[inline(always)]
    pub fn role_at(&self, square: Square) -> Option<Role> {
        self.mailbox[square.index()]
    }

    /// The number of the [`Role`] on a square, or 6 if it is empty. As an index, it needs no branch.
    #[inline(always)]
    pub fn role_number(&self, square: Square) -> usize {
        self.role_at(square).map_or(Role::ALL.len(), |role| role as usize)
    }

    /// The piece on a square.
    #[inline]
    pub fn piece_at(&self, square: Square) -> Option<Piece> {
        let color = if self.by_color(Color::White).contains(square) { Color::White } else { Color::Black };
        self.role_at(square).map(|role| Piece { color, role })
    }

    /// Where a side's king stands.
    #[inline(always)]
    pub fn king(&self, color: Color) -> Square {
        Square::new(self.pieces(color, Role::King).0.trailing_zeros() as u8)
    }

    /// The rooks, of both sides, that keep the right to castle.
    #[inline(always)]
    pub fn castling_rooks(&self) -> Bitboard {
        self.castling_rooks
    }

    /// Where a pawn can capture en passant. It is set only when such a capture is legal.
    #[inline(always)]
    pub fn en_passant(&self) -> Option<Square> {
        self.en_passant
    }

    /// Half-moves since the last capture, or pawn move that cannot be undone.
    #[inline(always)]
    pub fn halfmove_clock(&self) -> u16 {
        self.halfmove_clock
    }

    /// The move number, from 1.
    #[inline(always)]
    pub fn fullmove_number(&self) -> u32 {
        self.fullmove_number
    }

    /// The checks that a side has given, under rules that count them.
    #[inline(always)]
    pub fn checks_given(&self, color: Color) -> u8 {
        self.checks_given[color as usize]
    }

    /// The moves, this one included, in which a side that keeps the right may not castle yet.
    #[inline(always)]
    pub(crate) fn castling_wait(&self, rules: Rules) -> u8 {
        match rules.first_castling_move() {
            Some(first @ 2..) if self.castling_rooks.any() => first.saturating_sub(self.fullmove_number) as u8,
            _ => 0,
        }
    }

    /// What the rules keep count of beside the board, as a network needs to see it: the checks that the mover has given,
    /// the opponent's, the moves until castling, and whether the mover has a race's last move. In chess all are 0.
    #[inline]
    pub fn counters(&self) -> [u8; 4] {
        let has_last_move = self.rules.lets_black_follow() && self.turn == Color::Black;
        let [own, enemy] = [self.turn, !self.turn].map(|side| self.checks_given(side));
        [own, enemy, self.castling_wait(self.rules), has_last_move.into()].map(|count| count.min(MAX_COUNTER))
    }

    /// The hash's part for the counters that the turn does not decide.
    #[inline]
    pub(crate) fn counters_hash(&self) -> u64 {
        zobrist::counters([self.checks_given[0], self.checks_given[1], self.castling_wait(self.rules)])
    }

    /// A hash of all that makes positions the same for repetition: rules, pieces, turn, castling, en passant, and the
    /// [`counters`](Self::counters).
    #[inline(always)]
    pub fn hash(&self) -> u64 {
        self.hash
    }

    /// Whether the side to move is in check.
    #[inline]
    pub fn is_check(&self) -> bool {
        self.attackers(self.king(self.turn), !self.turn, self.occupied()).any()
    }

    /// Whether a move gives check. It may be one that is illegal for that reason alone.
    #[inline]
    pub fn gives_check(&self, mv: Move) -> bool {
        if !mv.is_plain() {
            return self.after(mv).is_check();
        }
        let us = self.turn;
        let king = self.king(!us);
        let occupied = self.occupied() ^ mv.from() | mv.to();
        let diagonal = attacks::bishop(king, occupied);
        let straight = attacks::rook(king, occupied);
        let none = Bitboard::EMPTY;
        let direct =
            [attacks::pawn(!us, king), attacks::knight(king), diagonal, straight, diagonal | straight, none, none];
        let sliders = diagonal & self.diagonal_sliders() | straight & self.straight_sliders();
        let uncovered = sliders & self.by_color(us) & !(Bitboard::from(mv.from()) | mv.to());
        direct[self.role_number(mv.from())].contains(mv.to()) | uncovered.any()
    }

    /// Whether a legal move captures a piece of the mover's own.
    #[inline(always)]
    pub fn is_self_capture(&self, mv: Move) -> bool {
        self.rules.allows_self_capture() && self.by_color(self.turn).contains(mv.to()) && !mv.is_castle()
    }

    /// What a legal move captures, of either side.
    #[inline]
    pub fn captured(&self, mv: Move) -> Option<Role> {
        if mv.is_en_passant() { Some(Role::Pawn) } else { self.role_at(mv.to()).filter(|_| !mv.is_castle()) }
    }

    /// Whether a legal move neither captures nor promotes.
    #[inline(always)]
    pub fn is_quiet(&self, mv: Move) -> bool {
        std::hint::select_unpredictable(mv.is_plain(), self.role_at(mv.to()).is_none(), mv.is_castle())
    }

    /// Whether a side attacks or defends a square.
    #[inline]
    pub fn is_attacked(&self, square: Square, by: Color) -> bool {
        self.attackers(square, by, self.occupied()).any()
    }

    /// The squares that one side attacks or defends.
    #[inline(always)]
    pub fn attack_maps(&self, color: Color) -> AttackMaps {
        let occupied = self.occupied();
        let (west, east) = attacks::pawn_flanks(color, self.pieces(color, Role::Pawn));
        let mut maps = AttackMaps::default();
        maps.add(Role::Pawn, west);
        maps.add(Role::Pawn, east);
        for from in self.pieces(color, Role::Knight) {
            maps.add(Role::Knight, attacks::knight(from));
        }
        for from in self.pieces(color, Role::Bishop) {
            maps.add(Role::Bishop, attacks::bishop(from, occupied));
        }
        for from in self.pieces(color, Role::Rook) {
            maps.add(Role::Rook, attacks::rook(from, occupied));
        }
        for from in self.pieces(color, Role::Queen) {
            maps.add(Role::Queen, attacks::rook(from, occupied) | attacks::bishop(from, occupied));
        }
        maps.add(Role::King, attacks::king(self.king(color)));
        maps
    }

    /// The position after a legal move.
    #[inline(always)]
    #[must_use]
    pub fn after(&self, mv: Move) -> Self {
        let mut next = *self;
        next.play(mv);
        next
    }

    /// The [`hash`](Self::hash) after a move, unless that is special or changes the rights to castle or to capture en
    /// passant. A search can then prefetch from its table before it plays the move.
    #[inline(always)]
    pub fn likely_hash_after(&self, mv: Move) -> u64 {
        let key = |color, occupied: Square, square| zobrist::piece_by_number(color, self.role_number(occupied), square);
        let moved = key(self.turn, mv.from(), mv.from()) ^ key(self.turn, mv.from(), mv.to());
        let taken = select_unpredictable(self.role_at(mv.to()).is_some(), key(!self.turn, mv.to(), mv.to()), 0);
        self.hash ^ zobrist::BLACK_TO_MOVE ^ moved ^ taken
    }

    /// Whether one legal move leads back to a position that has stood in this game since the last capture or pawn move.
    #[inline(always)]
    pub fn can_return_to(&self, earlier: &Self) -> bool {
        let us = self.turn;
        if self.by_color(!us) != earlier.by_color(!us) {
            return false;
        }
        let moved = self.by_color(us) ^ earlier.by_color(us);
        let (Some(from), Some(to)) = ((moved & self.by_color(us)).first(), (moved & !self.by_color(us)).first()) else {
            return false;
        };
        let hash = self.likely_hash_after(Move::plain(from, to));
        // The hashes say that nothing else has changed. The earlier position shows that the move leaves the king safe.
        hash == earlier.hash
            && match self.rules.is_chess() {
                true => self.attackers(to, us, self.occupied()).contains(from),
                false => self.leads_to(Move::plain(from, to), hash),
            }
    }

    #[inline(never)]
    fn leads_to(&self, mv: Move, hash: u64) -> bool {
        self.is_legal(mv) && self.after(mv).hash == hash
    }

    /// The position if the mover could pass; `None` in check.
    #[inline]
    pub fn after_passing(&self) -> Option<Self> {
        let hash = self.hash ^ zobrist::BLACK_TO_MOVE ^ self.en_passant.map_or(0, zobrist::en_passant);
        (!self.is_check()).then_some(Self { hash, turn: !self.turn, en_passant: None, ..*self })
    }

    /// Plays a move, which must be one of [`legal_moves`](Self::legal_moves): any other leaves nonsense.
    #[inline(always)]
    pub fn play(&mut self, mv: Move) {
        if self.rules.is_chess() { self.play_under(Rules::CHESS, mv) } else { self.play_under_other_rules(mv) }
    }

    #[inline(never)]
    fn play_under_other_rules(&mut self, mv: Move) {
        let us = self.turn;
        self.hash ^= self.counters_hash();
        self.play_under(self.rules, mv);
        if self.rules.checks_to_win().is_some() {
            self.checks_given[us as usize] += u8::from(self.is_check());
        }
        self.hash ^= self.counters_hash();
    }

    #[inline(always)]
    fn play_under(&mut self, rules: Rules, mv: Move) {
        let us = self.turn;
        let from = mv.from();
        let to = mv.to();
        let role = self.role_at(from).unwrap_or(Role::Pawn);
        if let Some(square) = self.en_passant.take() {
            self.hash ^= zobrist::en_passant(square);
        }
        let is_final = role == Role::Pawn && rules.is_pawn_move_final(mv);
        self.halfmove_clock = if is_final { 0 } else { self.halfmove_clock.saturating_add(1) };
        self.fullmove_number = self.fullmove_number.saturating_add(us as u32);
        self.turn = !us;
        self.hash ^= zobrist::BLACK_TO_MOVE;

        self.remove(us, role, from);
        if mv.is_castle() {
            let (king, rook) = mv.castling_targets();
            self.remove(us, Role::Rook, to);
            self.put(us, Role::King, king);
            self.put(us, Role::Rook, rook);
        } else {
            if let Some(victim) = self.role_at(to) {
                let is_own = rules.allows_self_capture() && self.by_color(us).contains(to);
                self.remove(if is_own { us } else { !us }, victim, to);
                self.halfmove_clock = 0;
            } else if mv.is_en_passant() {
                self.remove(!us, Role::Pawn, to.offset(-us.forward()));
                self.halfmove_clock = 0;
            }
            self.put(us, mv.promotion().unwrap_or(role), to);
            // Without short circuits, as one rare branch is predicted better than three common ones.
            let passed = from.offset(us.forward());
            let is_passed_attacked = (attacks::pawn(us, passed) & self.pieces(!us, Role::Pawn)).any();
            let is_double_step = (role == Role::Pawn) & (to == passed.offset(us.forward()));
            if is_double_step & is_passed_attacked {
                self.set_en_passant_if_legal(passed);
            }
        }

        // A king's move ends both its rights to castle; a rook's move or capture ends that rook's.
        let home = if role == Role::King { Bitboard::rank(us.back_rank()) } else { Bitboard::EMPTY };
        let lost = self.castling_rooks & (home | from | to);
        self.castling_rooks ^= lost;
        self.hash ^= zobrist::castling(lost);
    }

    /// Records the square that a pawn has just passed, if the side to move may capture there.
    #[inline]
    pub(crate) fn set_en_passant_if_legal(&mut self, square: Square) {
        if self.en_passant_capturers(square).any() {
            self.en_passant = Some(square);
            self.hash ^= zobrist::en_passant(square);
        }
    }

    /// The mover's pawns that can capture on `square` and leave their king safe.
    #[inline]
    pub(crate) fn en_passant_capturers(&self, square: Square) -> Bitboard {
        let us = self.turn;
        let victim = square.offset(-us.forward());
        union(attacks::pawn(!us, square) & self.pieces(us, Role::Pawn), |from| {
            let occupied = self.occupied() ^ from ^ victim | square;
            let checkers = self.attackers(self.king(us), !us, occupied) & occupied;
            if checkers.any() { Bitboard::EMPTY } else { from.into() }
        })
    }

    /// The pieces of `by` that attack `square` when `occupied` blocks the rays.
    #[inline(always)]
    pub fn attackers(&self, square: Square, by: Color, occupied: Bitboard) -> Bitboard {
        (attacks::pawn(!by, square) & self.by_role(Role::Pawn)
            | attacks::knight(square) & self.by_role(Role::Knight)
            | attacks::bishop(square, occupied) & self.diagonal_sliders()
            | attacks::rook(square, occupied) & self.straight_sliders()
            | attacks::king(square) & self.by_role(Role::King))
            & self.by_color(by)
    }

    #[inline(always)]
    pub(crate) fn diagonal_sliders(&self) -> Bitboard {
        self.by_role(Role::Bishop) | self.by_role(Role::Queen)
    }

    #[inline(always)]
    pub(crate) fn straight_sliders(&self) -> Bitboard {
        self.by_role(Role::Rook) | self.by_role(Role::Queen)
    }

    #[inline(always)]
    pub(crate) fn put(&mut self, color: Color, role: Role, square: Square) {
        self.toggle(color, role, square);
        self.mailbox[square.index()] = Some(role);
    }

    #[inline(always)]
    fn remove(&mut self, color: Color, role: Role, square: Square) {
        self.toggle(color, role, square);
        self.mailbox[square.index()] = None;
    }

    #[inline(always)]
    fn toggle(&mut self, color: Color, role: Role, square: Square) {
        self.roles[role as usize] ^= square;
        self.colors[color as usize] ^= square;
        self.hash ^= zobrist::piece(color, role, square);
    }
}

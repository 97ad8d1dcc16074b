//! The rules as docs/rules.md words them, square by square and with no thought of speed.

use lojfer_rules::{Color, Piece, Position, Role, Square};

type Place = (i8, i8);

const KING_STEPS: [Place; 8] = [(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (1, -1), (-1, 1), (-1, -1)];
const JUMPS: [Place; 8] = [(1, 2), (2, 1), (-1, 2), (-2, 1), (1, -2), (2, -1), (-1, -2), (-2, -1)];

#[derive(Clone)]
pub struct Board<'a> {
    rules: &'a [&'a str],
    pub pieces: [Option<Piece>; 64],
    turn: Color,
    castling_rooks: u64,
    passed: Option<Place>,
    pub clock: u16,
    number: u32,
    checks: [u8; 2],
}

fn index((file, rank): Place) -> usize {
    (8 * rank + file) as usize
}

fn is_on_board((file, rank): Place) -> bool {
    (0..8).contains(&file) && (0..8).contains(&rank)
}

fn places() -> impl Iterator<Item = Place> {
    (0..64).map(|index| (index % 8, index / 8))
}

fn name(from: Place, to: Place, letter: &str) -> String {
    format!("{}{}{letter}", Square::new(index(from) as u8), Square::new(index(to) as u8))
}

fn ahead(side: Color) -> i8 {
    if side == Color::White { 1 } else { -1 }
}

impl<'a> Board<'a> {
    pub fn new(start: &Position, rules: &'a [&'a str]) -> Self {
        let setup = start.setup();
        let castling_rooks = setup.castling_rooks.0;
        Self {
            rules,
            pieces: setup.pieces,
            turn: setup.turn,
            castling_rooks,
            passed: None,
            clock: 0,
            number: 1,
            checks: [0; 2],
        }
    }

    fn has(&self, rule: &str) -> bool {
        self.rules.contains(&rule)
    }

    fn at(&self, place: Place) -> Option<Piece> {
        self.pieces[index(place)]
    }

    fn king(&self, color: Color) -> Place {
        places().find(|&place| self.at(place) == Some(Piece { color, role: Role::King })).unwrap()
    }

    /// The squares on which the piece on `from` could capture.
    fn reach(&self, from: Place, piece: Piece) -> Vec<Place> {
        let pawn_steps = [(1, ahead(piece.color)), (-1, ahead(piece.color))];
        let (steps, range): (&[Place], i8) = match piece.role {
            Role::Pawn => (&pawn_steps, 1),
            Role::Knight => (&JUMPS, 1),
            Role::Bishop => (&KING_STEPS[4..], 7),
            Role::Rook => (&KING_STEPS[..4], 7),
            Role::Queen => (&KING_STEPS, 7),
            Role::King => (&KING_STEPS, 1),
        };
        let mut reached = Vec::new();
        for step in steps {
            for to in (1..=range).map(|n| (from.0 + n * step.0, from.1 + n * step.1)).take_while(|&to| is_on_board(to))
            {
                reached.push(to);
                if self.at(to).is_some() {
                    break;
                }
            }
        }
        reached
    }

    fn is_in_check(&self, side: Color) -> bool {
        let king = self.king(side);
        let mut enemies = places().filter_map(|from| Some((from, self.at(from).filter(|piece| piece.color != side)?)));
        let may_reach = |from: Place| {
            let (files, ranks) = ((from.0 - king.0).abs(), (from.1 - king.1).abs());
            files == ranks || files * ranks <= 2
        };
        enemies.any(|(from, piece)| may_reach(from) && self.reach(from, piece).contains(&king))
    }

    fn moved(&self, from: Place, to: Place, becomes: Role) -> Self {
        let mut next = self.clone();
        let piece = next.pieces[index(from)].take().unwrap();
        let is_pawn = piece.role == Role::Pawn;
        let mut captures = next.pieces[index(to)].replace(Piece { role: becomes, ..piece }).is_some();
        if is_pawn && from.0 != to.0 && from.1 != to.1 && !captures {
            captures = next.pieces[index((to.0, from.1))].take().is_some();
        }
        let is_final = is_pawn && (becomes != Role::Pawn || from.1 != to.1 && !self.has("pawnback"));
        next.clock = if captures || is_final { 0 } else { self.clock + 1 };
        next.passed = (is_pawn && (to.1 - from.1).abs() == 2).then_some((from.0, from.1.midpoint(to.1)));
        next.castling_rooks &= !(1 << index(from) | 1 << index(to));
        if piece.role == Role::King {
            next.castling_rooks &= if piece.color == Color::White { !0xff } else { !(0xff << 56) };
        }
        next
    }

    fn pawn_steps(&self, (file, rank): Place) -> Vec<Place> {
        let up = ahead(self.turn);
        let own_rank = if up == 1 { rank + 1 } else { 8 - rank };
        let is_free = |to: &Place| is_on_board(*to) && self.at(*to).is_none();
        let may_step_twice = match () {
            () if self.has("pawnonesquare") => false,
            () if self.has("torpedo") => true,
            () if self.has("semitorpedo") => own_rank <= 3,
            () => own_rank == 2,
        };
        let steps = [
            (true, (file, rank + up)),
            (may_step_twice && is_free(&(file, rank + up)), (file, rank + 2 * up)),
            (self.has("pawnback") && own_rank > 2, (file, rank - up)),
            (self.has("pawnsideways"), (file - 1, rank)),
            (self.has("pawnsideways"), (file + 1, rank)),
        ];
        steps.into_iter().filter_map(|(is_allowed, to)| is_allowed.then_some(to)).filter(is_free).collect()
    }

    fn castled(&self, rook: Place) -> Option<Self> {
        let king = self.king(self.turn);
        let (king_file, rook_file) = if rook.0 > king.0 { (6, 5) } else { (2, 3) };
        let span = |a: i8, b: i8| (a.min(b)..=a.max(b)).map(|file| (file, king.1));
        let is_blocked = |place| place != king && place != rook && self.at(place).is_some();
        let is_attacked = |place| self.moved(king, place, Role::King).is_in_check(self.turn);
        if span(king.0, king_file).chain(span(rook.0, rook_file)).any(is_blocked)
            || span(king.0, king_file).any(is_attacked)
        {
            return None;
        }
        let mut next = self.moved(king, rook, Role::King);
        next.pieces[index(rook)] = None;
        next.pieces[index((king_file, king.1))] = self.at(king);
        next.pieces[index((rook_file, king.1))] = self.at(rook);
        Some(Self { clock: self.clock + 1, ..next })
    }

    /// Each move in the UCI notation of Chess960, with the board after it, whether or not the game has ended.
    fn all_moves(&self) -> Vec<(String, Self)> {
        let us = self.turn;
        let mut moves = Vec::new();
        for from in places() {
            let Some(piece) = self.at(from).filter(|piece| piece.color == us) else { continue };
            let can_take = |victim: Piece| victim.color != us || self.has("selfcapture") && victim.role != Role::King;
            let mut targets = self.reach(from, piece);
            targets.retain(|&to| self.at(to).map_or(piece.role != Role::Pawn || self.passed == Some(to), can_take));
            if piece.role == Role::Pawn {
                targets.extend(self.pawn_steps(from));
            }
            for to in targets {
                if piece.role == Role::Pawn && to.1 % 7 == 0 {
                    let roles = [("n", Role::Knight), ("b", Role::Bishop), ("r", Role::Rook), ("q", Role::Queen)];
                    moves.extend(roles.map(|(letter, role)| (name(from, to, letter), self.moved(from, to, role))));
                } else {
                    let is_own = self.at(to).is_some_and(|victim| victim.color == us);
                    let reads_as_castling =
                        piece.role == Role::King && is_own && self.castling_rooks >> index(to) & 1 == 1;
                    moves.push((
                        name(from, to, if reads_as_castling { "k" } else { "" }),
                        self.moved(from, to, piece.role),
                    ));
                }
            }
            if self.castling_rooks >> index(from) & 1 == 1 && !(self.has("nocastle10") && self.number <= 10) {
                moves.extend(self.castled(from).map(|next| (name(self.king(us), from, ""), next)));
            }
        }
        moves.retain(|(_, next)| !(next.is_in_check(us) || self.has("racingkings") && next.is_in_check(!us)));
        moves
    }

    pub fn moves(&self) -> Vec<(String, Self)> {
        if self.winner_by_goal().is_some() { Vec::new() } else { self.all_moves() }
    }

    /// The board of one of its [`moves`](Self::moves), with the turn handed over.
    pub fn handed_over(mut self) -> Self {
        self.checks[self.turn as usize] += u8::from(self.is_in_check(!self.turn));
        self.number += u32::from(self.turn == Color::Black);
        self.turn = !self.turn;
        self
    }

    fn winner_by_goal(&self) -> Option<Option<Color>> {
        let is_on_hill = |side| matches!(self.king(side), (3 | 4, 3 | 4));
        let has_won = |&side: &Color| {
            self.has("3check") && self.checks[side as usize] == 3 || self.has("kingofthehill") && is_on_hill(side)
        };
        if !self.has("racingkings") {
            return Color::ALL.into_iter().find(has_won).map(Some);
        }
        let can_follow =
            || self.turn == Color::Black && self.all_moves().iter().any(|(_, next)| next.king(Color::Black).1 == 7);
        match Color::ALL.map(|side| self.king(side).1 == 7) {
            [true, true] => Some(None),
            [false, true] => Some(Some(Color::Black)),
            [true, false] if !can_follow() => Some(Some(Color::White)),
            _ => None,
        }
    }

    /// The winner of a game in which no move is left.
    pub fn winner(&self) -> Option<Color> {
        let is_lost = self.is_in_check(self.turn) || self.has("stalematewin");
        self.winner_by_goal().unwrap_or(is_lost.then(|| !self.turn))
    }
}

//! How a position ends a game: by mate, by a rule set's own goal, or for want of material.

use std::fmt;

use crate::{Bitboard, Color, Move, Position, Role, attacks};

/// The half-move clock at which the fifty-move rule applies.
pub const FIFTY_MOVE_PLIES: u16 = 100;

/// The rule that ends a game.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Termination {
    Checkmate,
    Stalemate,
    InsufficientMaterial,
    ThreefoldRepetition,
    FiftyMoves,
    FivefoldRepetition,
    SeventyFiveMoves,
    /// A side has given as many checks as win.
    LastCheck,
    /// A king has reached the squares that win, or both have.
    KingAtGoal,
}

impl fmt::Display for Termination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Checkmate => "checkmate",
            Self::Stalemate => "stalemate",
            Self::InsufficientMaterial => "insufficient material",
            Self::ThreefoldRepetition => "threefold repetition",
            Self::FiftyMoves => "fifty moves",
            Self::FivefoldRepetition => "fivefold repetition",
            Self::SeventyFiveMoves => "seventy-five moves",
            Self::LastCheck => "last check",
            Self::KingAtGoal => "king at goal",
        })
    }
}

/// How the rules ended a game.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outcome {
    /// `None` for a draw. It may be the side to move: a race is lost by the move that fails to follow.
    pub winner: Option<Color>,
    /// The rule that applied.
    pub termination: Termination,
}

impl Outcome {
    #[inline(always)]
    pub(crate) fn draw(termination: Termination) -> Self {
        Self { winner: None, termination }
    }

    #[inline(always)]
    fn win(winner: Color, termination: Termination) -> Self {
        Self { winner: Some(winner), termination }
    }
}

impl Position {
    /// How the game ends here, leaving out repetition, which depends on earlier positions.
    /// `in_check` is [`is_check`](Self::is_check), which a search has at hand.
    #[inline(always)]
    pub fn outcome(&self, in_check: bool) -> Option<Outcome> {
        if !self.has_legal_move_given(in_check) {
            Some(self.outcome_without_moves(in_check))
        } else if self.is_insufficient_material() {
            Some(Outcome::draw(Termination::InsufficientMaterial))
        } else if self.halfmove_clock() >= FIFTY_MOVE_PLIES {
            Some(Outcome::draw(Termination::FiftyMoves))
        } else {
            None
        }
    }

    /// How the game has ended, if the side to move has no legal move.
    pub fn final_outcome(&self) -> Option<Outcome> {
        (!self.has_legal_move()).then(|| self.outcome_without_moves(self.is_check()))
    }

    #[cold]
    fn outcome_without_moves(&self, in_check: bool) -> Outcome {
        self.goal_outcome().unwrap_or(match in_check {
            true => Outcome::win(!self.turn, Termination::Checkmate),
            false if self.rules.stalemate_wins() => Outcome::win(!self.turn, Termination::Stalemate),
            false => Outcome::draw(Termination::Stalemate),
        })
    }

    /// Whether the side to move is mated.
    pub fn is_checkmate(&self) -> bool {
        self.is_check() && !self.has_legal_move()
    }

    /// Whether the side to move has lost, by mate or in any other way.
    pub fn is_lost(&self) -> bool {
        if self.rules.is_chess() {
            return self.is_checkmate();
        }
        self.final_outcome().is_some_and(|outcome| outcome.winner == Some(!self.turn))
    }

    /// The outcome by checks or by a king's square. After one, no move is legal.
    #[inline]
    pub(crate) fn goal_outcome(&self) -> Option<Outcome> {
        if let Some(checks) = self.rules.checks_to_win()
            && let Some(winner) = Color::ALL.into_iter().find(|&side| self.checks_given(side) >= checks)
        {
            return Some(Outcome::win(winner, Termination::LastCheck));
        }
        let arrived = self.by_role(Role::King) & self.rules.goal();
        let winner = match arrived.first()? {
            _ if arrived.several() => None,
            king if self.by_color(Color::Black).contains(king) => Some(Color::Black),
            _ if self.can_black_follow() => return None,
            _ => Some(Color::White),
        };
        Some(Outcome { winner, termination: Termination::KingAtGoal })
    }

    fn can_black_follow(&self) -> bool {
        // A step onto the goal uncovers no check, since the kings would have to stand side by side for that.
        let steps =
            attacks::king(self.king(Color::Black)) & self.rules.goal() & self.enterable(self.rules, Color::Black);
        let is_safe = |step| !self.is_attacked(step, Color::White);
        self.rules.lets_black_follow() && self.turn == Color::Black && steps.into_iter().any(is_safe)
    }

    /// A move that wins at once by checks or by the king's square. A search that looks only at captures would miss it.
    #[inline(always)]
    pub fn winning_move(&self) -> Option<Move> {
        if self.rules.is_chess() { None } else { self.find_winning_move() }
    }

    #[inline(never)]
    fn find_winning_move(&self) -> Option<Move> {
        let us = self.turn;
        let king = self.king(us);
        let lacks_one_check = self.rules.checks_to_win() == Some(self.checks_given(us) + 1);
        let goal = attacks::king(king) & self.rules.goal();
        if !lacks_one_check && goal.is_empty() {
            return None;
        }
        let is_candidate =
            |mv: Move| mv.from() == king && goal.contains(mv.to()) || lacks_one_check && self.gives_check(mv);
        let wins = |mv: Move| self.after(mv).goal_outcome().is_some_and(|outcome| outcome.winner == Some(us));
        self.legal_moves().iter().copied().find(|&mv| is_candidate(mv) && wins(mv))
    }

    /// Whether the pieces allow no win by either side. In chess those are bare kings, one minor piece, or only bishops
    /// on one colour.
    #[inline]
    pub fn is_insufficient_material(&self) -> bool {
        let pawns_and_majors = self.by_role(Role::Pawn) | self.by_role(Role::Rook) | self.by_role(Role::Queen);
        pawns_and_majors.is_empty()
            && !self.has_winning_material(Color::White)
            && !self.has_winning_material(Color::Black)
    }

    /// Whether `color` has the pieces to win with the opponent's help. A flag fall against a side without is a draw.
    pub fn has_winning_material(&self, color: Color) -> bool {
        let rules = self.rules;
        let own = self.by_color(color) & !self.by_role(Role::King);
        if rules.goal().any() {
            true
        } else if own.is_empty() {
            // A bare king can shut its rival in with that side's own pawn.
            rules.stalemate_wins() && self.by_role(Role::Pawn).any()
        } else {
            rules.stalemate_wins() || rules.checks_to_win().is_some() || self.can_mate_with(own, color)
        }
    }

    fn can_mate_with(&self, own: Bitboard, color: Color) -> bool {
        let knights = self.by_role(Role::Knight);
        let bishops = self.by_role(Role::Bishop);
        let can_be_hemmed_in = !self.rules.allows_self_capture();
        if (own & !bishops).is_empty() {
            // The mated king must be hemmed in by a piece that can neither take the bishop nor block its check.
            let has_blocker = !on_one_colour(bishops) || (knights | self.by_role(Role::Pawn)).any();
            !on_one_colour(own) || has_blocker && can_be_hemmed_in
        } else if (own & knights).any() && !own.several() {
            // A lone knight needs an enemy piece to hem the king in, and a queen there could always take the knight.
            (self.by_color(!color) & !self.by_role(Role::King) & !self.by_role(Role::Queen)).any() && can_be_hemmed_in
        } else {
            true
        }
    }
}

#[inline]
fn on_one_colour(squares: Bitboard) -> bool {
    (squares & Bitboard::DARK).is_empty() || (squares & !Bitboard::DARK).is_empty()
}

//! The rules of a game between two players: clocks, forfeits and adjudication.

use std::fmt;

use lojfer_engine::{Clock, TimeControl};
use lojfer_eval::{Tablebase, Verdict};
use lojfer_rules::{Color, Game, Move, Termination};
use serde::{Deserialize, Serialize, Serializer};

use super::{Reply, Score};

/// Why a game ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum EndReason {
    Checkmate,
    Stalemate,
    InsufficientMaterial,
    Repetition,
    FiftyMoves,
    Resignation,
    AgreedDraw,
    MoveCap,
    /// The flag fell. It is a draw if the opponent could not have won.
    Time,
    IllegalMove,
    Crash,
    Hang,
    Flood,
    Tablebase,
    LastCheck,
    KingAtGoal,
}

impl fmt::Display for EndReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&serde_json::json!(self).as_str().unwrap_or_default().replace('_', " "))
    }
}

impl From<Termination> for EndReason {
    fn from(termination: Termination) -> Self {
        match termination {
            Termination::Checkmate => Self::Checkmate,
            Termination::Stalemate => Self::Stalemate,
            Termination::InsufficientMaterial => Self::InsufficientMaterial,
            Termination::ThreefoldRepetition | Termination::FivefoldRepetition => Self::Repetition,
            Termination::FiftyMoves | Termination::SeventyFiveMoves => Self::FiftyMoves,
            Termination::LastCheck => Self::LastCheck,
            Termination::KingAtGoal => Self::KingAtGoal,
        }
    }
}

/// Ways to end a game early. All are off by default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Adjudication {
    /// Centipawns and moves: a side resigns once both players have seen it that far behind for that many moves each.
    pub resign: Option<(u32, u32)>,
    /// Centipawns, moves and a move number: a draw is agreed once both players have made that move, and their scores
    /// have stayed that close to zero for that many moves each.
    pub draw: Option<(u32, u32, u32)>,
    /// A game is drawn after this many moves by each side.
    pub max_moves: Option<u32>,
    /// A game ends with the result that these tables give, as soon as they have its position.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tablebase: Option<Tablebase>,
}

/// A move that was played, with what its player said of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub(crate) struct MoveRecord {
    pub bits: u16,
    pub score: Option<Score>,
    pub depth: u32,
    pub microseconds: u64,
}

/// A journal stores a move's fields as an array, which the derived `Deserialize` reads in their order.
impl Serialize for MoveRecord {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (self.bits, self.score, self.depth, self.microseconds).serialize(serializer)
    }
}

impl MoveRecord {
    pub fn mv(&self) -> Move {
        Move::from_bits(self.bits)
    }
}

/// A finished game, without its opening.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct FinishedGame {
    /// White's points, in halves.
    pub half_points: u8,
    pub end: EndReason,
    /// For a forfeit, whether it was White's, and what happened.
    pub fault: Option<(bool, String)>,
    #[serde(rename = "notes")]
    pub moves: Vec<MoveRecord>,
}

impl FinishedGame {
    pub fn winner(&self) -> Option<Color> {
        match self.half_points {
            0 => Some(Color::Black),
            1 => None,
            _ => Some(Color::White),
        }
    }
}

pub(super) struct Referee {
    pub game: Game,
    /// White's and Black's.
    pub clocks: [Option<Clock>; 2],
    controls: [Option<TimeControl>; 2],
    adjudication: Adjudication,
    moves: Vec<MoveRecord>,
}

impl Referee {
    pub fn new(opening: Game, controls: [Option<TimeControl>; 2], adjudication: Adjudication) -> Self {
        let clocks = controls.map(|control| control.map(TimeControl::start));
        Self { game: opening, clocks, controls, adjudication, moves: Vec::new() }
    }

    /// Plays the mover's reply, and returns the game if that ends it.
    pub fn accept(&mut self, reply: Reply) -> Option<FinishedGame> {
        let mover = self.game.position().turn();
        if let Some((control, clock)) = self.controls[mover as usize].zip(self.clocks[mover as usize]) {
            let Some(clock) = control.after_move(clock, reply.time) else {
                let late = (reply.time - clock.remaining).as_secs_f64() * 1000.0;
                return Some(self.forfeit(mover, EndReason::Time, format!("{late:.0} ms over")));
            };
            self.clocks[mover as usize] = Some(clock);
        }
        self.game.play(reply.mv);
        let microseconds = reply.time.as_micros() as u64;
        self.moves.push(MoveRecord { bits: reply.mv.bits(), score: reply.score, depth: reply.depth, microseconds });
        let (winner, end) = match self.game.outcome() {
            Some(outcome) => (outcome.winner, outcome.termination.into()),
            None => self.adjudicate(mover)?,
        };
        Some(self.finish(winner, end, None))
    }

    pub fn forfeit(&mut self, side: Color, end: EndReason, detail: String) -> FinishedGame {
        let flag_fell = end == EndReason::Time || (end == EndReason::Hang && self.clocks[side as usize].is_some());
        let is_draw = flag_fell && !self.game.position().has_winning_material(!side);
        let winner = if is_draw { None } else { Some(!side) };
        self.finish(winner, end, Some((side == Color::White, detail)))
    }

    fn finish(&mut self, winner: Option<Color>, end: EndReason, fault: Option<(bool, String)>) -> FinishedGame {
        let half_points = match winner {
            Some(Color::White) => 2,
            None => 1,
            Some(Color::Black) => 0,
        };
        FinishedGame { half_points, end, fault, moves: std::mem::take(&mut self.moves) }
    }

    /// Whether each side's last `moves` scores all pass `test`, as seen by the side that moved last.
    fn both_agree(&self, moves: u32, test: impl Fn(i64) -> bool) -> bool {
        let plies = 2 * moves.max(1) as usize;
        let mut recent = self.moves.iter().rev().take(plies).zip([1, -1].into_iter().cycle());
        let passes = |(record, sign): (&MoveRecord, i64)| {
            record.score.is_some_and(|score| test(sign * i64::from(score.centipawns())))
        };
        self.moves.len() >= plies && recent.all(passes)
    }

    fn adjudicate(&self, mover: Color) -> Option<(Option<Color>, EndReason)> {
        let Adjudication { resign, draw, max_moves, tablebase } = self.adjudication;
        if let Some(verdict) = tablebase.and_then(|tablebase| tablebase.probe(self.game.position())) {
            let winner = match verdict {
                Verdict::Win => Some(!mover),
                Verdict::Draw => None,
                Verdict::Loss => Some(mover),
            };
            return Some((winner, EndReason::Tablebase));
        }
        // As in cutechess and fastchess, a side resigns after its own move, and a draw waits for the whole move `from`.
        if let Some((margin, moves)) = resign
            && self.both_agree(moves, |score| -score >= i64::from(margin.max(1)))
        {
            return Some((Some(!mover), EndReason::Resignation));
        }
        let moves_completed = self.game.position().fullmove_number() - 1;
        if let Some((margin, moves, from)) = draw
            && moves_completed >= from
            && self.both_agree(moves, |score| score.abs() <= i64::from(margin))
        {
            return Some((None, EndReason::AgreedDraw));
        }
        if let Some(moves) = max_moves
            && self.game.moves().len() >= 2 * moves as usize
        {
            return Some((None, EndReason::MoveCap));
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    /// Plays a move for each score and time, and returns how the game ended and after how many of them.
    fn refereed(fen: &str, adjudication: Adjudication, replies: &[(i32, u64)]) -> Option<(usize, u8, EndReason)> {
        let mut referee = Referee::new(Game::new(fen.parse().unwrap()), ["10+1".parse().ok(); 2], adjudication);
        replies.iter().zip(1..).find_map(|(&(score, seconds), count)| {
            let mv = referee.game.position().legal_moves()[0];
            let score = Some(Score::Centipawns(score));
            let finished = referee.accept(Reply { mv, score, depth: 1, time: Duration::from_secs(seconds) })?;
            Some((count, finished.half_points, finished.end))
        })
    }

    const START: &str = "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq -";

    #[test]
    fn a_game_keeps_the_form_that_journals_store() {
        let stored = r#"{"half_points":2,"end":"checkmate","fault":null,"notes":[[796,{"cp":20},5,1000]]}"#;
        let game: FinishedGame = serde_json::from_str(stored).unwrap();
        let record = MoveRecord { bits: 796, score: Some(Score::Centipawns(20)), depth: 5, microseconds: 1000 };
        assert_eq!(game.moves, [record]);
        assert_eq!(serde_json::to_string(&game).unwrap(), stored);
    }

    #[test]
    fn a_fallen_flag_loses_unless_the_opponent_cannot_mate() {
        let none = Adjudication::default();
        assert_eq!(refereed(START, none, &[(0, 10), (0, 1), (0, 1), (0, 11)]), Some((4, 2, EndReason::Time)));
        assert_eq!(refereed("7k/8/8/8/8/8/P7/K7 w - -", none, &[(0, 11)]), Some((1, 1, EndReason::Time)));
        assert_eq!(refereed("7k/8/8/8/8/8/P7/K7 b - -", none, &[(0, 11)]), Some((1, 2, EndReason::Time)));
    }

    #[test]
    fn adjudication_needs_both_players_to_agree() {
        let rules =
            Adjudication { resign: Some((500, 2)), draw: Some((10, 1, 4)), max_moves: Some(4), tablebase: None };
        let ending =
            |scores: &[i32]| refereed(START, rules, &scores.iter().map(|&score| (score, 0)).collect::<Vec<_>>());
        assert_eq!(ending(&[0, 600, -600, 600, -600]), Some((5, 0, EndReason::Resignation)));
        assert_eq!(ending(&[600; 8]), Some((8, 1, EndReason::MoveCap)));
        assert_eq!(ending(&[-600, 600, -600, 600, -600]), Some((5, 0, EndReason::Resignation)));
        assert_eq!(ending(&[5; 8]), Some((8, 1, EndReason::AgreedDraw)));
    }
}

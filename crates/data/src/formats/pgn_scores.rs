//! The scores in a PGN game's comments. Programs differ in the unit, in whose score it is, and in whether it is of the
//! position before the move or after it. docs/data.md has the table.

use lojfer_eval::Wdl;
use lojfer_rules::PgnGame;
use lojfer_rules::text::plain;

use super::common::for_mover;
use super::score::{Scale, Score, Unit};

/// ChessBase's score for a checkmate on the board, which is negative whoever is mated.
const CHESSBASE_CHECKMATE: f32 = -32767.0;
/// The greatest score in pawns that differs from a sure win.
const MAX_PAWNS: f32 = 20.0;

/// An `[%eval]` command, which is White's.
struct Eval {
    score: Score,
    has_point: bool,
    depth: Option<u32>,
}

impl Eval {
    fn find(comment: &str) -> Option<Self> {
        let (_, rest) = comment.split_once("[%eval")?;
        let (arguments, _) = rest.split_once(']')?;
        let mut arguments = arguments.split([',', ' ']).filter(|argument| !argument.is_empty());
        let score = arguments.next()?;
        let depth = arguments.next().and_then(|depth| depth.parse().ok());
        Some(Self { score: Score::parse(score)?, has_point: score.contains('.'), depth })
    }

    /// `#0` has no sign to say who is mated.
    fn is_checkmate(&self) -> bool {
        self.score.number == if self.score.is_mate { 0.0 } else { CHESSBASE_CHECKMATE }
    }

    /// What ChessBase writes for a move from the book.
    fn is_unsearched(&self) -> bool {
        self.depth == Some(0) && self.score.number == 0.0 && !self.has_point
    }
}

/// How a game's `[%eval]` commands are meant. One alone cannot tell, since `1` may be a pawn among `0.9` and `1.2`.
#[derive(Clone, Copy, PartialEq)]
enum EvalDialect {
    /// Pawns, after the move.
    Lichess,
    /// The same in centipawns.
    Centipawns,
    /// Centipawns and a depth, of the search that chose the move.
    ChessBase,
}

impl EvalDialect {
    fn of(evals: &[Option<Eval>]) -> Self {
        let numbers = || evals.iter().flatten().filter(|eval| !eval.score.is_mate);
        if numbers().any(|eval| eval.has_point) {
            Self::Lichess
        } else if numbers().any(|eval| eval.depth.is_some()) {
            Self::ChessBase
        } else if numbers().any(|eval| eval.score.number.abs() > MAX_PAWNS) {
            Self::Centipawns
        } else {
            Self::Lichess
        }
    }
}

/// TCEC's `wv=0.35`, which is White's.
fn white_value(comment: &str) -> Option<Score> {
    let (start, key) =
        comment.match_indices("wv=").find(|&(start, _)| !comment[..start].ends_with(char::is_alphanumeric))?;
    Score::parse(comment[start + key.len()..].split([' ', ',']).next()?)
}

/// The mover's score with which a match runner begins a comment.
struct Leading {
    score: Score,
    /// Whether it is as match runners write it: with a sign or a depth, unless it is 0.
    is_known_form: bool,
}

impl Leading {
    fn find(comment: &str) -> Option<Self> {
        let is_count = |text: &str| text.parse::<u32>().is_ok();
        let mut words = comment.split_whitespace().map(|word| word.trim_end_matches([',', ';']));
        let first = words.next()?;
        let second = words.next();
        let (text, has_depth) = match first.split_once('/') {
            Some((text, depth)) => (text, is_count(depth).then_some(true)?),
            // OpenBench follows the score with the depth and the selective depth.
            None => {
                (first, second.and_then(|word| word.split_once('/')).is_some_and(|(a, b)| is_count(a) && is_count(b)))
            }
        };
        // `1.` begins a line of moves.
        if !text.contains(['.', 'M']) || text.ends_with('.') {
            return None;
        }
        let score = Score::parse(text)?;
        let is_known_form = has_depth || text.starts_with(['+', '-']) || score.is_mate || score.number == 0.0;
        (is_known_form || second.is_none()).then_some(Self { score, is_known_form })
    }
}

/// The mover's chances at the position before each move, where the comments give them.
pub(super) fn values(pgn: &PgnGame, scale: Scale) -> Vec<Option<Wdl>> {
    let plies = pgn.game.moves().len();
    // Each position's comment stands before the move that is played in it.
    let comments: Vec<_> = [&pgn.first_comment].into_iter().chain(&pgn.comments).map(|text| plain(text)).collect();
    let evals: Vec<_> = comments.iter().map(|comment| Eval::find(comment)).collect();
    let dialect = EvalDialect::of(&evals);
    let mut leading: Vec<_> = comments[1..].iter().map(|comment| Leading::find(comment)).collect();
    // Another program wrote these, and its negative scores may well be White's.
    if leading.iter().flatten().any(|own| !own.is_known_form) {
        leading.clear();
    }
    let value = |ply: usize| {
        let turn = pgn.game.positions()[ply].turn();
        let whites = |score: Score, unit| for_mover(score.value(unit, scale), turn);
        let gives_checkmate = ply + 1 == plies && pgn.game.position().is_lost();
        let by_runner = leading.get(ply).and_then(Option::as_ref).map(|own| own.score.value(Unit::Pawns, scale));
        let by_tcec = || Some(whites(white_value(comments.get(ply + 1)?)?, Unit::Pawns));
        let by_eval = || {
            let eval = evals.get(ply + usize::from(dialect == EvalDialect::ChessBase))?.as_ref()?;
            match dialect {
                _ if eval.is_checkmate() => gives_checkmate.then_some(Wdl::WIN),
                _ if eval.is_unsearched() => None,
                EvalDialect::Lichess => Some(whites(eval.score, Unit::Pawns)),
                _ => Some(whites(eval.score, Unit::Centipawns)),
            }
        };
        by_runner.or_else(by_tcec).or_else(by_eval)
    };
    (0..plies).map(value).collect()
}

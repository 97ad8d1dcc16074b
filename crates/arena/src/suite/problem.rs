//! One problem of a suite, and how a player's answer is judged.

use lojfer_rules::{Game, Move, Position};

use crate::{ArenaError, Score, Seat};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Goal {
    /// Play one of `best`, if any are given, and none of `avoid`; and see a mate within `mate` moves, if given.
    /// `points` grades moves, as STS does.
    Position { best: Vec<Move>, avoid: Vec<Move>, mate: Option<i32>, points: Vec<(Move, u32)> },
    /// The opponent's move, the solver's, and so on. Any mate is as good as the move given.
    Line(Vec<Move>),
}

/// Its `Debug` text goes into the names of a comparison's stored measurements, so renaming a part makes those stale.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Problem {
    pub id: String,
    pub position: Position,
    pub goal: Goal,
    pub rating: Option<u32>,
    pub themes: Vec<String>,
}

#[derive(Default)]
pub(super) struct Attempt {
    pub solved: bool,
    pub points: u32,
    /// Whether the player saw the stated side mate, however far off.
    pub mate_found: bool,
}

impl Problem {
    pub fn max_points(&self) -> u32 {
        match &self.goal {
            Goal::Position { points, .. } => points.iter().map(|&(_, points)| points).max().unwrap_or(0),
            Goal::Line(_) => 0,
        }
    }

    pub fn attempt(&self, seat: &mut Seat, seed: u64) -> Result<Attempt, ArenaError> {
        let mut game = Game::new(self.position);
        seat.new_game(&game, seed)?;
        match &self.goal {
            Goal::Position { best, avoid, mate, points } => {
                let reply = seat.choose(&game)?;
                let score = if self.position.after(reply.mv).is_lost() { Some(Score::Mate(1)) } else { reply.score };
                let mut mate_found = false;
                let mut is_mate_goal_met = mate.is_none();
                if let (Some(stated), Some(Score::Mate(seen))) = (*mate, score)
                    && seen.signum() == stated.signum()
                {
                    mate_found = true;
                    is_mate_goal_met = seen.unsigned_abs() <= stated.unsigned_abs();
                }
                let is_right_move = (best.is_empty() || best.contains(&reply.mv)) && !avoid.contains(&reply.mv);
                let points = points.iter().find(|&&(mv, _)| mv == reply.mv).map_or(0, |&(_, points)| points);
                Ok(Attempt { solved: is_right_move && is_mate_goal_met, points, mate_found })
            }
            Goal::Line(moves) => {
                let (exchanges, _) = moves.as_chunks();
                for &[theirs, ours] in exchanges {
                    game.play(theirs);
                    let chosen = seat.choose(&game)?.mv;
                    game.play(chosen);
                    if chosen != ours {
                        return Ok(Attempt { solved: game.position().is_lost(), ..Attempt::default() });
                    }
                }
                Ok(Attempt { solved: true, ..Attempt::default() })
            }
        }
    }
}

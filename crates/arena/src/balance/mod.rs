//! What a player's games against itself say of the game: who wins, how, and what the pieces are worth.
//!
//! The method is that of Tomašev et al., "Assessing Game Balance with AlphaZero" (2020).

mod estimate;
mod piece_values;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use estimate::Estimate;
use lojfer_data::GameRecord;
use lojfer_rules::{Color, Role, Rules};
use lojfer_search::Purpose;
use lojfer_selfplay::{Plan, Pool, SelfPlaySettings, StartPosition};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::{ArenaError, Player};

/// The games differ because the moves of this many plies are drawn in proportion to their visits.
const SAMPLED_PLIES: usize = 20;
const OPENING_PLIES: usize = 4;
const LISTED_OPENINGS: usize = 5;
/// The keys of [`Balance::piece_values`].
pub const PIECES: [&str; 5] = ["pawn", "knight", "bishop", "rook", "queen"];

/// The games that a [`Balance`] is made of.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Trial {
    /// Their rules.
    pub rules: Rules,
    /// Where they begin.
    pub start: StartPosition,
    /// How many there are.
    pub games: u64,
    /// Simulations a move.
    pub nodes: u64,
    /// A game is drawn after this many moves by each side.
    pub max_moves: u32,
    /// Seeds the moves that are drawn.
    pub seed: u64,
}

impl Trial {
    fn plan(&self, player: &Player) -> Result<Plan, ArenaError> {
        let refuse = |problem: &str| ArenaError::in_player(&player.name, problem);
        let searching = player.in_process().ok_or_else(|| refuse("only a network or a baseline shows a balance"))?;
        player.check_keys()?;
        let limit = player.allowance;
        if limit.is_timed() || limit.depth.is_some() || player.threads() > 1 || player.strength().is_some() {
            return Err(refuse("these games are limited by `nodes` alone, on one thread each and at full strength"));
        }
        let mut search = searching.search.clone();
        for (key, value) in [("temperature", json!(1.0)), ("temperature_plies", json!(SAMPLED_PLIES))] {
            if !searching.keys.contains_key(key) {
                let problem = "its first moves are drawn by their visits, so it needs a search with a `temperature`";
                search = search.with(key, &value, Purpose::Match).map_err(|_| refuse(problem))?;
            }
        }
        let games = SelfPlaySettings {
            nodes: self.nodes,
            start: self.start,
            opening_plies: 0,
            max_plies: 2 * self.max_moves as usize,
            play_out_share: 1.0,
            ..SelfPlaySettings::default()
        };
        let plan = Plan { rules: self.rules, games, search, ..Plan::seeded(self.seed) };
        plan.check_rules().map_err(|error| ArenaError::Input(error.to_string()))?;
        Ok(plan)
    }

    /// Lets the player meet itself. `should_continue` is called after each game, and several times a second, with the
    /// number of games so far.
    pub fn play(
        &self,
        player: &Player,
        threads: usize,
        mut should_continue: impl FnMut(usize) -> bool,
    ) -> Result<Vec<GameRecord>, ArenaError> {
        let plan = self.plan(player)?;
        let (model, _) = player.search().expect("it has a plan");
        let played = Pool::play_all(plan, Arc::clone(model), threads, 0..self.games, &mut should_continue);
        let played = played.map_err(|error| ArenaError::Failed(error.to_string()))?.ok_or(ArenaError::Interrupted)?;
        Ok(played.into_iter().map(|played| played.record).collect())
    }
}

/// A kind of game, and its share of all.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Kind {
    pub name: String,
    pub games: usize,
    pub share: Estimate,
}

/// The shares of the results. A game is `decisive` unless it is drawn.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Shares {
    pub white: Estimate,
    pub draws: Estimate,
    pub black: Estimate,
    pub decisive: Estimate,
}

/// What some games say of their rules.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Balance {
    /// The rules.
    pub rules: Rules,
    /// How many games there were.
    pub games: usize,
    /// Those that White won.
    pub white: usize,
    /// Those that were drawn, or cut at the limit of moves.
    pub draws: usize,
    /// Those that Black won.
    pub black: usize,
    /// The same as shares.
    pub shares: Shares,
    /// White's points a game.
    pub white_score: Estimate,
    /// A game's length.
    pub plies: Estimate,
    /// How the games ended, the commonest first.
    pub ends: Vec<Kind>,
    /// The commonest first moves.
    pub first_moves: Vec<Kind>,
    /// The commonest first four plies.
    pub openings: Vec<Kind>,
    /// The piece that the values are multiples of: the pawn, or the knight where there are none.
    pub piece_unit: String,
    /// By the names of [`PIECES`]. It is null for a piece that the rules lack, and for all if the games are too few.
    pub piece_values: Map<String, Value>,
    /// Half the widths of their 95% intervals.
    pub piece_value_errors: Map<String, Value>,
}

/// The kinds that `name` tells apart, the commonest first.
fn kinds(records: &[GameRecord], most: usize, name: impl Fn(&GameRecord) -> String) -> Vec<Kind> {
    let mut counts = BTreeMap::<String, usize>::new();
    for record in records {
        *counts.entry(name(record)).or_default() += 1;
    }
    let kind = |(name, games)| Kind { name, games, share: Estimate::share(games, records.len()) };
    let mut kinds: Vec<_> = counts.into_iter().map(kind).collect();
    kinds.sort_by_key(|kind| std::cmp::Reverse(kind.games));
    kinds.truncate(most);
    kinds
}

fn first_plies(record: &GameRecord, plies: usize) -> String {
    record.start().numbered_san(&record.moves()[..plies.min(record.moves().len())])
}

impl Balance {
    /// That of two or more games of the same rules.
    pub fn of(records: &[GameRecord]) -> Self {
        let rules = records[0].rules();
        let games = records.len();
        let count = |winner| records.iter().filter(|record| record.winner == winner).count();
        let [white, draws, black] = [Some(Color::White), None, Some(Color::Black)].map(count);
        let share = |count| Estimate::share(count, games);
        let mean = |of: fn(&GameRecord) -> f64| Estimate::mean(&records.iter().map(of).collect::<Vec<_>>());

        let unit = if rules.has_pawns() { Role::Pawn } else { Role::Knight };
        let ratios = piece_values::of(records, unit);
        let by_piece = |part: fn((f64, f64)) -> f64| {
            let figure = |piece: usize| ratios.filter(|_| piece >= unit as usize).map(|ratios| part(ratios[piece]));
            PIECES.into_iter().enumerate().map(|(piece, name)| (name.to_owned(), json!(figure(piece)))).collect()
        };
        Self {
            rules,
            games,
            white,
            draws,
            black,
            shares: Shares {
                white: share(white),
                draws: share(draws),
                black: share(black),
                decisive: share(white + black),
            },
            white_score: mean(|record| record.winner.map_or(0.5, |winner| f64::from(winner == Color::White))),
            plies: mean(|record| record.moves().len() as f64),
            ends: kinds(records, usize::MAX, |record| record.end.to_string()),
            first_moves: kinds(records, LISTED_OPENINGS, |record| first_plies(record, 1)),
            openings: kinds(records, LISTED_OPENINGS, |record| first_plies(record, OPENING_PLIES)),
            piece_unit: PIECES[unit as usize].to_owned(),
            piece_values: by_piece(|(value, _)| value),
            piece_value_errors: by_piece(|(_, error)| error),
        }
    }

    /// A piece's value and half its interval, if they are known.
    pub fn piece_value(&self, piece: &str) -> Option<(f64, f64)> {
        self.piece_values.get(piece)?.as_f64().zip(self.piece_value_errors.get(piece)?.as_f64())
    }

    /// Its main figures as a table's row, each followed by half its interval.
    pub fn row(&self) -> Map<String, Value> {
        let Self { rules, games, white, draws, black, .. } = *self;
        let counts = json!({ "rules": rules, "games": games, "white": white, "draws": draws, "black": black });
        let mut row = lojfer_search::keys::of(&counts);
        let estimates = [("decisive", self.shares.decisive), ("white_score", self.white_score), ("plies", self.plies)];
        let estimates = estimates.map(|(name, estimate)| (name, Some((estimate.value, estimate.error()))));
        for (name, figure) in estimates.into_iter().chain(PIECES.map(|piece| (piece, self.piece_value(piece)))) {
            let (value, error) = figure.unzip();
            row.extend([(name.to_owned(), json!(value)), (format!("{name}_error"), json!(error))]);
        }
        row
    }
}

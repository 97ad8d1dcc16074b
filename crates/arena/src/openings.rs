//! The positions from which pairs of games are played.

use std::collections::HashSet;
use std::path::Path;

use lojfer_eval::Material;
use lojfer_rules::text::excerpt;
use lojfer_rules::{Game, Position, Rules};
use lojfer_search::strategy::Random;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

use crate::{ArenaError, book};

const GENERATED_PLIES: usize = 8;
/// Plies of all moves that the check for quietness searches before it looks at captures alone.
const QUIET_DEPTH: i32 = 2;
const CHESS960_STARTS: u32 = 960;
/// The games from one position differ by this many random plies, or by more once such openings have run out.
const VARYING_PLIES: [usize; 4] = [2, 4, 6, 8];
/// They have run out when this many attempts in a row fail.
const MAX_FAILURES: usize = 200;
/// Beyond any lead in material, in pawns.
const MAX_LEAD: i32 = 1000;

/// An endless, seeded sequence of openings.
#[derive(Clone, Debug)]
pub struct Openings {
    rules: Rules,
    lines: Vec<book::Line>,
    generator: Option<Generator>,
    /// Tells sequences apart, so that a contest is never resumed with another.
    identity: String,
}

#[derive(Clone, Debug)]
struct Generator {
    rules: Rules,
    random: Random,
    start: Start,
    seen: HashSet<u64>,
}

#[derive(Clone, Copy, Debug)]
enum Start {
    Array {
        chess960: bool,
    },
    /// `lead` is the mover's by a short search, and `stage` counts the [`VARYING_PLIES`] that have run out.
    Given {
        position: Position,
        lead: i32,
        stage: usize,
        failures: usize,
    },
}

impl Openings {
    /// Distinct openings of random moves, level in material and with nothing to win in a short search.
    pub fn generated(rules: Rules, seed: u64) -> Self {
        Self::of_generator(rules, seed, Start::Array { chess960: false }, format!("generated {seed} false"))
    }

    /// The same, from Chess960's arrays if `chess960` is set.
    pub fn of_arrays(rules: Rules, seed: u64, chess960: bool) -> Result<Self, ArenaError> {
        if chess960 {
            rules.chess960(0, 0).map_err(|error| ArenaError::Input(error.to_string()))?;
        }
        Ok(Self::of_generator(rules, seed, Start::Array { chess960 }, format!("generated {seed} {chess960}")))
    }

    /// Distinct openings of a few random moves from a FEN, which win or lose no material in a short search. If there
    /// are no more, the position itself is repeated.
    pub fn from_position(fen: &str, rules: Rules, seed: u64) -> Result<Self, ArenaError> {
        let position = Position::playable(fen, rules)
            .map_err(|problem| ArenaError::Input(format!("no game can start from `{}`: {problem}", excerpt(fen))))?;
        let lead = material_search(&position, QUIET_DEPTH, -MAX_LEAD, MAX_LEAD);
        let start = Start::Given { position, lead, stage: 0, failures: 0 };
        Ok(Self::of_generator(rules, seed, start, format!("generated {seed} from {position}")))
    }

    fn of_generator(rules: Rules, seed: u64, start: Start, identity: String) -> Self {
        let generator = Generator { rules, random: Random::seed_from_u64(seed), start, seen: HashSet::new() };
        Self { rules, lines: Vec::new(), generator: Some(generator), identity }
    }

    /// The openings of a PGN, EPD or Polyglot file in a seeded order, repeated if they run out. Each entry that cannot
    /// be played under these rules is named in a message to `skipped`.
    pub fn from_book(
        path: &Path,
        rules: Rules,
        seed: u64,
        skipped: &mut dyn FnMut(String),
    ) -> Result<Self, ArenaError> {
        book::read(path, rules, &mut Random::seed_from_u64(seed), skipped).map(|lines| Self::of_lines(rules, lines))
    }

    fn of_lines(rules: Rules, lines: Vec<book::Line>) -> Self {
        Self { rules, identity: book::digest_of(&lines), lines, generator: None }
    }

    /// The rules of the games that they open.
    pub fn rules(&self) -> Rules {
        self.rules
    }

    pub(crate) fn is_book(&self) -> bool {
        self.generator.is_none()
    }

    /// Its name, or the digest of a book's openings.
    pub fn identity(&self) -> &str {
        &self.identity
    }

    /// A book's starts and moves.
    pub fn into_lines(self) -> Vec<(Position, Box<[lojfer_rules::Move]>)> {
        self.lines
    }

    /// The sequence of just the opening with this number.
    pub(crate) fn only(&mut self, number: usize) -> Self {
        Self::of_lines(self.rules, vec![book::line_of(&self.get(number))])
    }

    /// The opening with this number.
    pub fn get(&mut self, number: usize) -> Game {
        while self.lines.len() <= number
            && let Some(generator) = &mut self.generator
        {
            if let Some(game) = generator.attempt() {
                self.lines.push(book::line_of(&game));
            }
        }
        let (start, moves) = &self.lines[number % self.lines.len()];
        book::game_of(*start, moves)
    }
}

impl Generator {
    /// The next opening, unless chance has given none that will do.
    fn attempt(&mut self) -> Option<Game> {
        match self.start {
            Start::Array { chess960 } => {
                let array = self.random.random_range(0..CHESS960_STARTS);
                let start = if chess960 { self.rules.chess960(array, array).ok()? } else { self.rules.start() };
                self.vary(start, GENERATED_PLIES, 0)
            }
            Start::Given { position, lead, stage, failures } => {
                let Some(&plies) = VARYING_PLIES.get(stage) else { return Some(Game::new(position)) };
                let game = self.vary(position, plies, lead);
                let failures = if game.is_some() { 0 } else { failures + 1 };
                let stage = stage + failures / MAX_FAILURES;
                self.start = Start::Given { position, lead, stage, failures: failures % MAX_FAILURES };
                game
            }
        }
    }

    /// Plays an even number of random moves. `None` unless they end in a new position with the start's balance of
    /// material, where the mover has this `lead` by a short search.
    fn vary(&mut self, start: Position, plies: usize, lead: i32) -> Option<Game> {
        let mut game = Game::new(start);
        for _ in 0..plies {
            game.play(*game.position().legal_moves().choose(&mut self.random)?);
        }
        let position = game.position();
        let is_alike = Material::balance(position) == Material::balance(&start)
            && !position.is_check()
            && game.outcome().is_none()
            && material_search(position, QUIET_DEPTH, lead - 1, lead + 1) == lead;
        if is_alike && self.seen.insert(position.hash()) { Some(game) } else { None }
    }
}

/// The mover's lead in pawns after `depth` plies and any captures that follow, within `alpha..=beta`.
fn material_search(position: &Position, depth: i32, mut alpha: i32, beta: i32) -> i32 {
    let mut moves = position.legal_moves();
    if moves.is_empty() {
        return match position.final_outcome().and_then(|outcome| outcome.winner) {
            Some(winner) if winner == position.turn() => beta,
            Some(_) => alpha,
            None => 0.clamp(alpha, beta),
        };
    }
    if depth <= 0 {
        alpha = alpha.max(Material::balance(position));
        moves.retain(|mv| position.captured(*mv).is_some() && !position.is_self_capture(*mv));
    }
    moves.sort_by_key(|&mv| std::cmp::Reverse(position.captured(mv)));
    for mv in moves {
        if alpha >= beta {
            break;
        }
        alpha = alpha.max(-material_search(&position.after(mv), depth - 1, -beta, -alpha));
    }
    alpha.min(beta)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn generated_openings_are_seeded_distinct_and_level() {
        let positions = |seed, chess960| {
            let mut openings = Openings::of_arrays(Rules::CHESS, seed, chess960).unwrap();
            (0..300).map(|number| *openings.get(number).position()).collect::<Vec<_>>()
        };
        let standard = positions(1, false);
        assert!(standard == positions(1, false) && standard != positions(2, false));
        assert_eq!(standard.iter().map(Position::hash).collect::<HashSet<_>>().len(), 300);
        assert!(standard.iter().all(|position| Material::balance(position) == 0 && !position.needs_chess960()));
        assert!(positions(1, true).iter().any(Position::needs_chess960));
    }

    #[test]
    fn openings_from_a_position_keep_its_material_and_never_end() {
        let mut openings = Openings::from_position("8/8/8/4k3/8/8/8/KBN5 w - -", Rules::CHESS, 1).unwrap();
        let positions: Vec<_> = (0..300).map(|number| *openings.get(number).position()).collect();
        assert_eq!(positions.iter().map(Position::hash).collect::<HashSet<_>>().len(), 300);
        assert!(positions.iter().all(|position| position.occupied().len() == 4));
        // Every move stalemates or mates.
        let forced = "7k/5K1P/6PP/8/8/8/8/8 w - -";
        assert!(Openings::from_position(forced, Rules::CHESS, 1).unwrap().get(500).moves().is_empty());
        assert!(Openings::from_position("8/8/8/4k3/8/8/8/KB6 w - -", Rules::CHESS, 1).is_err());
    }

    #[test]
    fn the_short_search_sees_hanging_pieces_and_forks() {
        let lead = |fen: &str| material_search(&fen.parse().unwrap(), QUIET_DEPTH, -20, 20);
        assert_eq!(lead("rnbqkbnr/pppp1ppp/8/4p3/4P3/8/PPPP1PPP/RNBQKBNR w KQkq -"), 0);
        assert_eq!(lead("rnbqkbnr/ppp2ppp/3p4/4p1N1/8/8/PPPPPPPP/RNBQKB1R b KQkq -"), 3);
        assert_eq!(lead("r3k3/7p/8/3N4/8/8/5PPP/6K1 w - -"), 5);
    }
}

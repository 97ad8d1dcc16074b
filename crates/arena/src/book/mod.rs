//! Opening books: PGN, EPD and Polyglot.

mod polyglot;

use std::path::Path;

use lojfer_rules::{Game, Move, Notation, PgnError, PgnReader, Position, Rules};
use lojfer_search::strategy::Random;
use lojfer_store::text::{self, Lines};
use rand::seq::SliceRandom;

use crate::ArenaError;
use crate::entries::{Entries, for_each_epd};

/// An opening's start and moves. A book of millions could not keep all their positions.
pub(crate) type Line = (Position, Box<[Move]>);

pub(crate) fn line_of(game: &Game) -> Line {
    (*game.start(), game.moves().into())
}

pub(crate) fn game_of(start: Position, moves: &[Move]) -> Game {
    let mut game = Game::new(start);
    for &mv in moves {
        game.play(mv);
    }
    game
}

/// The digest of these openings, in their order.
pub(crate) fn digest_of(lines: &[Line]) -> String {
    let mut bytes = Vec::new();
    for (start, moves) in lines {
        bytes.extend(start.hash().to_le_bytes());
        bytes.extend(start.halfmove_clock().to_le_bytes());
        bytes.extend(start.fullmove_number().to_le_bytes());
        bytes.extend((moves.len() as u32).to_le_bytes());
        bytes.extend(moves.iter().flat_map(|mv| mv.bits().to_le_bytes()));
    }
    lojfer_store::identity::digest(bytes)
}

/// A book's openings in a random order.
pub(crate) fn read(
    path: &Path,
    rules: Rules,
    random: &mut Random,
    skipped: &mut dyn FnMut(String),
) -> Result<Vec<Line>, ArenaError> {
    let (head, file) = text::open_with_head(path).map_err(|error| ArenaError::in_file(path, error))?;
    let extension = text::extension(path);
    if polyglot::is_book(&head.0, &extension) {
        if !rules.is_chess() {
            let problem = format!("a Polyglot book is for standard chess, not for `{rules}`; give PGN or EPD");
            return Err(ArenaError::in_file(path, problem));
        }
        return polyglot::read(file, random).map_err(|problem| ArenaError::in_file(path, problem));
    }
    let mut entries = Entries::new(path, skipped);
    let mut add = |line: usize, opening: Result<Game, String>| {
        let playable = opening.and_then(|game| match game.outcome() {
            Some(_) => Err("the game is already over".to_owned()),
            None => Ok(line_of(&game)),
        });
        entries.add(line, playable);
    };
    if Notation::of(&head.text()).map_or(extension == "pgn", |notation| notation == Notation::Pgn) {
        for read in PgnReader::from_lines(Lines::new(file)).under(rules) {
            match read {
                Ok(read) if read.has_null_move => add(read.line, Err("it has a null move".to_owned())),
                Ok(read) => add(read.line, read.check_rules(rules).map(|()| read.game)),
                Err(PgnError::Game { line, problem }) => add(line, Err(problem)),
                Err(error) => return Err(ArenaError::in_file(path, error)),
            }
        }
    } else {
        for_each_epd(path, file, rules, |line, epd| add(line, epd.map(|epd| Game::new(epd.position))))?;
    }
    let mut lines = entries.finish("it has no opening to play; a book is PGN, Polyglot, or a FEN on each line")?;
    lines.shuffle(random);
    Ok(lines)
}

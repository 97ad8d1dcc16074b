//! Reading the page's games, and describing them as JSON. The page knows no rule of chess itself.

use lojfer_rules::{CastlingStyle, Color, Game, Move, PgnGame, PgnReader, PgnWriter, Position, Rules};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::error::{RequestError, Result};
use crate::networks::Checkpoint;
use crate::server::App;

const MAX_PLIES: usize = 2000;

/// A game as the page keeps it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct GameText {
    #[serde(default)]
    rules: Rules,
    /// A FEN; `None` is the rules' start.
    start: Option<String>,
    /// In UCI's notation.
    moves: Vec<String>,
}

impl GameText {
    pub fn game(&self) -> Result<Game> {
        check_length(self.moves.len())?;
        let start = self.start.as_deref().map(|fen| Position::from_fen(fen, self.rules)).transpose()?;
        let mut game = Game::new(start.unwrap_or_else(|| self.rules.start()));
        for text in &self.moves {
            game.play(game.position().parse_uci(text)?);
        }
        Ok(game)
    }

    /// The game, if it has a move to search for.
    pub fn searchable(&self) -> Result<Game> {
        let game = self.game()?;
        if game.position().has_legal_move() { Ok(game) } else { Err(RequestError::bad_input("there is no legal move")) }
    }
}

fn check_length(plies: usize) -> Result<()> {
    if plies > MAX_PLIES {
        return Err(RequestError::bad_input(format!("the page takes games of up to {MAX_PLIES} plies")));
    }
    Ok(())
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Side {
    White,
    Black,
}

fn side_name(color: Color) -> &'static str {
    if color == Color::White { "white" } else { "black" }
}

/// `to` is where the move is drawn to, and `rook` is the other square that a castling king may be dropped on.
pub(crate) fn move_json(position: &Position, mv: Move) -> Value {
    let style = if position.needs_chess960() { CastlingStyle::Chess960 } else { CastlingStyle::Standard };
    json!({
        "uci": mv.uci(CastlingStyle::Chess960),
        "san": position.san(mv),
        "from": mv.from().to_string(),
        "to": mv.uci(style)[2..4],
        "rook": mv.is_castle().then(|| mv.to().to_string()),
        "promotion": mv.promotion().map(|role| role.letter()),
    })
}

pub(crate) fn game_json(game: &Game) -> Value {
    let position = game.position();
    let ending = game
        .outcome()
        .map(|outcome| json!({ "winner": outcome.winner.map(side_name), "reason": outcome.termination.to_string() }));
    let plies = game.positions().iter().zip(game.moves()).map(|(position, &mv)| move_json(position, mv));
    json!({
        "rules": game.rules(),
        "checks_left": game.rules().checks_to_win().map(|to_win| Color::ALL.map(|side| to_win - position.checks_given(side))),
        "fens": game.positions().iter().map(ToString::to_string).collect::<Vec<_>>(),
        "plies": plies.collect::<Vec<_>>(),
        "turn": side_name(position.turn()),
        "check": position.is_check().then(|| position.king(position.turn()).to_string()),
        "legal": position.legal_moves().iter().map(|&mv| move_json(position, mv)).collect::<Vec<_>>(),
        "ending": ending,
        "can_win": {
            "white": position.has_winning_material(Color::White),
            "black": position.has_winning_material(Color::Black),
        },
    })
}

pub(crate) fn pgn_game_json(read: &PgnGame) -> Result<Value> {
    check_length(read.game.moves().len())?;
    let tag = |name| read.tag(name).filter(|text| !["?", "*"].contains(text));
    let players = match (tag("White"), tag("Black")) {
        (Some(white), Some(black)) if white != black => Some(format!("{white} against {black}")),
        (white, black) => white.or(black).map(str::to_owned),
    };
    let parts = [players, tag("Result").map(str::to_owned), tag("EndReason").map(|reason| reason.replace('_', " "))];
    let mut game = game_json(&read.game);
    game["title"] = parts.into_iter().flatten().collect::<Vec<_>>().join(", ").into();
    Ok(game)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct StartRequest {
    network: Option<Checkpoint>,
    /// The number of an array.
    chess960: Option<u32>,
}

/// A new game under a network's rules.
pub(crate) fn start(app: &App, request: &StartRequest) -> Result<Value> {
    let rules = app.networks.rules(&app.folder, request.network.as_ref())?;
    let array = request.chess960.map(|number| rules.chess960(number, number)).transpose()?;
    Ok(game_json(&Game::new(array.unwrap_or_else(|| rules.start()))))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ReadRequest {
    /// They hold unless the text names others.
    #[serde(default)]
    rules: Rules,
    text: String,
}

/// A pasted FEN, or the first game of a PGN.
pub(crate) fn read(request: &ReadRequest) -> Result<Value> {
    let rules = request.rules;
    let text = request.text.trim_start_matches('\u{feff}').trim();
    let first_word = text.split_whitespace().next().unwrap_or_default();
    // A PGN may begin with `1/2-1/2`, which has two slashes.
    let is_fen = first_word.matches('/').count() > 2;
    if is_fen {
        return Ok(game_json(&Game::new(Position::from_fen(text, rules)?)));
    }
    let read = PgnReader::new(text.as_bytes())
        .under(rules)
        .next()
        .ok_or_else(|| RequestError::bad_input("paste a FEN or a PGN"))??;
    let mut game = pgn_game_json(&read)?;
    if read.has_null_move {
        game["title"] = "Only the moves before the first null move are shown".into();
    }
    Ok(game)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct TypedRequest {
    game: GameText,
    text: String,
}

/// The moves that a typed text may mean.
pub(crate) fn typed(request: &TypedRequest) -> Result<Value> {
    let position = *request.game.game()?.position();
    Ok(position.parse_typed(&request.text)?.into_iter().map(|mv| move_json(&position, mv)).collect())
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Ending {
    winner: Option<Side>,
    reason: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct PgnRequest {
    game: GameText,
    white: String,
    black: String,
    date: String,
    time_control: String,
    ending: Option<Ending>,
}

pub(crate) fn pgn(request: &PgnRequest) -> Result<Value> {
    let game = request.game.game()?;
    let mut pgn = PgnWriter::new(&game)
        .tag("Date", &request.date)
        .tag("White", &request.white)
        .tag("Black", &request.black)
        .tag("TimeControl", &request.time_control);
    if let Some(Ending { winner, reason }) = &request.ending {
        pgn = pgn.winner(winner.map(|side| Color::ALL[side as usize])).tag("EndReason", reason);
    }
    Ok(pgn.to_string().into())
}

//! Reading the page's games, and describing them as JSON.

use anyhow::{Result, bail, ensure};
use lojfer_rules::{CastlingStyle, Color, Game, Move, MoveError, PgnGame, PgnWriter, Position, Rules};
use serde::Deserialize;
use serde_json::{Value, json};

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
        ensure!(game.position().has_legal_move(), "there is no legal move");
        Ok(game)
    }
}

pub(crate) fn check_length(plies: usize) -> Result<()> {
    ensure!(plies <= MAX_PLIES, "the page takes games of up to {MAX_PLIES} plies");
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

/// The players and the result, as far as the tags know them.
pub(crate) fn title(read: &PgnGame) -> String {
    let tag = |name| read.tag(name).filter(|text| !["", "?", "*"].contains(text));
    let players = match (tag("White"), tag("Black")) {
        (Some(white), Some(black)) if white != black => Some(format!("{white} against {black}")),
        (white, black) => white.or(black).map(str::to_owned),
    };
    let parts = [players, tag("Result").map(str::to_owned), tag("EndReason").map(|reason| reason.replace('_', " "))];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

/// A writer of `game` with the tags and the result of `read`.
pub(crate) fn writer_like<'a>(read: &'a PgnGame, game: &'a Game) -> PgnWriter<'a> {
    // The writer sets these itself.
    let is_derived =
        |name: &str| ["FEN", "SetUp", "Variant", "Result"].iter().any(|own| own.eq_ignore_ascii_case(name));
    let tags = read.tags.iter().filter(|(name, _)| !is_derived(name));
    let writer = tags.fold(PgnWriter::new(game), |writer, (name, value)| writer.tag(name, value));
    match read.result() {
        Some(winner) => writer.winner(winner),
        None => writer,
    }
}

/// A game's positions and moves, for a board that replays it.
pub fn replay_json(read: &PgnGame) -> Result<Value> {
    check_length(read.game.moves().len())?;
    let game = game_json(&read.game);
    Ok(json!({
        "rules": game["rules"],
        "fens": game["fens"],
        "plies": game["plies"],
        "title": title(read),
        "pgn": writer_like(read, &read.game).to_string(),
    }))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct StartRequest {
    rules: Rules,
    /// The number of an array.
    chess960: Option<u32>,
}

/// A new game.
pub(crate) fn start(&StartRequest { rules, chess960 }: &StartRequest) -> Result<Value> {
    let array = chess960.map(|number| rules.chess960(number, number)).transpose()?;
    Ok(game_json(&Game::new(array.unwrap_or_else(|| rules.start()))))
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
    match position.parse_typed(&request.text) {
        Ok(moves) => Ok(moves.into_iter().map(|mv| move_json(&position, mv)).collect()),
        // The person sees the board, and needs no FEN.
        Err(MoveError::Illegal { text, .. }) if position.is_check() => bail!("`{text}` is illegal: you are in check"),
        Err(MoveError::Illegal { text, .. }) => bail!("`{text}` is illegal here"),
        Err(MoveError::Ambiguous { text, .. }) => bail!("`{text}` could be more than one move"),
        Err(error) => Err(error.into()),
    }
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
    white: Option<String>,
    black: Option<String>,
    date: Option<String>,
    time_control: Option<String>,
    ending: Option<Ending>,
}

pub(crate) fn pgn(request: &PgnRequest) -> Result<Value> {
    let game = request.game.game()?;
    let mut pgn = PgnWriter::new(&game);
    let PgnRequest { white, black, date, time_control, .. } = request;
    for (name, value) in [("Date", date), ("White", white), ("Black", black), ("TimeControl", time_control)] {
        if let Some(value) = value {
            pgn = pgn.tag(name, value);
        }
    }
    if let Some(Ending { winner, reason }) = &request.ending {
        pgn = pgn.winner(winner.map(|side| Color::ALL[side as usize])).tag("EndReason", reason);
    }
    Ok(pgn.to_string().into())
}

//! A contest's games as PGN.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use lojfer_rules::{Game, Move, PgnWriter};

use crate::play::{Finished, Note};
use crate::{ArenaError, EndReason, Player, files};

const ID_TAG: &str = "ContestId";

/// A file that games are added to. Whatever it held before stays.
pub(crate) struct PgnFile {
    file: File,
    path: PathBuf,
    id: String,
    /// This contest's games that an earlier sitting has already written.
    to_skip: usize,
    /// What must come before the first new game to part it from the old text.
    separator: &'static str,
}

impl PgnFile {
    pub fn open(path: &Path, id: &str) -> Result<Self, ArenaError> {
        let file = File::options()
            .create(true)
            .read(true)
            .append(true)
            .open(path)
            .map_err(|error| ArenaError::in_file(path, error))?;
        let (tag, mut to_skip, mut separator) = (format!("[{ID_TAG} \"{id}\"]"), 0, "");
        // Reading a pipe or a terminal would wait for ever.
        if file.metadata().is_ok_and(|metadata| metadata.is_file()) {
            for line in BufReader::new(&file).split(b'\n').map_while(Result::ok) {
                to_skip += usize::from(line == tag.as_bytes());
                separator = if line.trim_ascii().is_empty() { "" } else { "\n\n" };
            }
        }
        Ok(Self { file, path: path.to_owned(), id: id.to_owned(), to_skip, separator })
    }

    /// `players` are White and Black.
    pub fn write(
        &mut self,
        round: &str,
        players: [&Player; 2],
        opening: &Game,
        finished: &Finished,
    ) -> Result<(), ArenaError> {
        if self.to_skip > 0 {
            self.to_skip -= 1;
            return Ok(());
        }
        let mut game = opening.clone();
        finished.notes.iter().for_each(|note| game.play(Move::from_bits(note.0)));
        let book = std::iter::repeat_n("book".to_owned(), opening.moves().len());
        let mut comments: Vec<String> = book.chain(finished.notes.iter().map(comment)).collect();
        let ending = match &finished.fault {
            Some((by_white, detail)) => {
                format!("{} by {}: {detail}", finished.end, if *by_white { "White" } else { "Black" })
            }
            None => finished.end.to_string(),
        };
        match comments.last_mut() {
            Some(last) => *last += &format!(", {ending}"),
            None => comments.push(ending),
        }

        let date = jiff::Timestamp::now().strftime("%Y.%m.%d");
        let mut pgn = PgnWriter::new(&game).tag("Event", "Lojfer arena").tag("Date", date).tag("Round", round);
        pgn = pgn.tag("White", &players[0].name).tag("Black", &players[1].name).winner(finished.winner());
        pgn = match players.map(|player| player.allowance.time_control) {
            [Some(white), Some(black)] if white == black => pgn.tag("TimeControl", white),
            _ => pgn.tag("WhiteLimit", players[0].allowance).tag("BlackLimit", players[1].allowance),
        };
        pgn = pgn.tag("Termination", termination(finished.end)).tag("EndReason", finished.end).tag(ID_TAG, &self.id);
        let text = format!("{}{}", std::mem::take(&mut self.separator), pgn.comments(comments));
        files::append(&self.file, &self.path, &text)
    }
}

/// In the form that other match runners write: the mover's score, its depth, and the time.
fn comment(&Note(_, score, depth, microseconds): &Note) -> String {
    let opinion = score.map(|score| format!("{score}/{depth} ")).unwrap_or_default();
    format!("{opinion}{:.3}s", microseconds as f64 / 1e6)
}

/// The PGN standard's own words.
fn termination(end: EndReason) -> &'static str {
    match end {
        EndReason::Resignation | EndReason::AgreedDraw | EndReason::MoveCap => "adjudication",
        EndReason::Time => "time forfeit",
        EndReason::IllegalMove | EndReason::Flood => "rules infraction",
        EndReason::Crash | EndReason::Hang => "abandoned",
        _ => "normal",
    }
}

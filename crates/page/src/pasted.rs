//! A pasted text: the games of a PGN with their variations, or a position on each line.

use anyhow::{Context, Error, Result, anyhow};
use lojfer_rules::{CastlingStyle, Epd, Game, Notation, PgnGame, PgnNode, PgnReader, Rules};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::games::{check_length, title, writer_like};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Request {
    /// They hold unless the text names others.
    #[serde(default)]
    rules: Rules,
    text: String,
    /// Which of its games is wanted. By default it is the first that can be read.
    index: Option<usize>,
}

/// A FEN's first field, perhaps with a rank missing. A result such as `1/2-1/2` has only two slashes.
fn is_placement(word: &str) -> bool {
    word.matches('/').count() > 2 && word.chars().all(|c| c == '/' || c.is_ascii_alphanumeric())
}

/// The line from its FEN on, past a label such as `FEN:`.
fn from_fen_on(line: &str) -> Option<&str> {
    let placement = line.split(|c: char| c.is_whitespace() || ":=\"'`".contains(c)).find(|word| is_placement(word))?;
    let (before, record) = line.split_at(line.find(placement)?);
    // A FEN may stand in quotation marks.
    let quote = before.chars().next_back().filter(|c| "\"'`".contains(*c));
    Some(quote.and_then(|quote| record.split(quote).next()).unwrap_or(record))
}

fn position(record: &str, rules: Rules) -> Result<PgnGame> {
    let epd = Epd::read(record, rules)?;
    let mut read = PgnGame::default();
    read.game = Game::new(epd.position);
    read.tags.extend(epd.get("id").map(|id| ("Event".to_owned(), id.to_owned())));
    Ok(read)
}

fn entries(text: &str, rules: Rules) -> Vec<Result<PgnGame>> {
    let records: Vec<&str> = text.lines().filter_map(from_fen_on).collect();
    if !records.is_empty() && Notation::of(text) != Some(Notation::Pgn) {
        return records.into_iter().map(|record| position(record, rules)).collect();
    }
    let reader = PgnReader::new(text.as_bytes()).under(rules).with_variations();
    let checked = |read: PgnGame| check_length(read.game.moves().len()).map(|()| read);
    reader.map(|read| read.map_err(Error::from).and_then(checked)).collect()
}

/// What a menu calls it.
fn name(entry: &Result<PgnGame>) -> String {
    let Ok(read) = entry else { return "It cannot be read".to_owned() };
    let event = read.tag("Event").filter(|&event| event != "?").unwrap_or_default();
    let game = &read.game;
    let opening = game.start().numbered_san(&game.moves()[..game.moves().len().min(6)]);
    let names = [title(read), event.to_owned(), opening];
    names.into_iter().find(|name| !name.is_empty()).unwrap_or_else(|| "A position".to_owned())
}

fn node_json(node: &PgnNode) -> Value {
    json!({
        "parent": node.parent,
        "uci": node.mv.uci(CastlingStyle::Chess960),
        "san": node.before.san(node.mv),
        "annotation": node.annotation(),
        "comment": node.comment,
    })
}

pub(crate) fn read(request: &Request) -> Result<Value> {
    let text = request.text.trim_start_matches('\u{feff}').trim();
    let entries = entries(text, request.rules);
    let index = request.index.or_else(|| entries.iter().position(Result::is_ok)).unwrap_or(0);
    let read = entries.get(index).context("paste a FEN or a PGN")?.as_ref().map_err(|error| match entries.len() {
        1 => anyhow!("{error}"),
        count => anyhow!("number {} of {count}: {error}", index + 1),
    })?;

    let unplayed = Game::new(*read.game.start());
    let empty_pgn = writer_like(read, &unplayed).to_string();
    let (tags, result) = empty_pgn.trim_end().rsplit_once("\n\n").unwrap_or_default();
    let tree = read.tree.as_ref();
    Ok(json!({
        "names": entries.iter().map(name).collect::<Vec<_>>(),
        "index": index,
        "title": title(read),
        "rules": read.game.rules(),
        "start": read.game.start().to_string(),
        "tags": tags,
        "result": result,
        "comment": read.first_comment,
        "nodes": tree.iter().flat_map(|tree| &tree.nodes).map(node_json).collect::<Vec<_>>(),
        "has_cut_line": tree.is_some_and(|tree| tree.has_cut_line),
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    const FEN: &str = "4k3/8/8/8/8/8/8/4K2R w K - 0 1";

    fn ask(text: &str, index: Option<usize>) -> Result<Value> {
        read(&Request { rules: Rules::CHESS, text: text.replace('@', FEN), index })
    }

    #[test]
    fn a_position_is_found_however_it_is_labelled() {
        let epd = "4k3/8/8/8/8/8/8/4K2R w K - bm Rh8+; id \"one\";";
        for text in ["@", "FEN: @", "fen:@", "position fen @", "fen = \"@\"", "My puzzle\r\n@\r\n", "[FEN \"@\"]", epd]
        {
            assert_eq!(ask(text, None).unwrap()["start"], FEN, "{text}");
        }
        assert_eq!(ask(&format!("{epd}\n@"), None).unwrap()["names"], json!(["one", "A position"]));
        assert!(ask("8/8/8/8 w - -", None).unwrap_err().to_string().contains("rank"));
    }

    #[test]
    fn a_bad_game_is_listed_and_the_first_good_one_is_opened() {
        let text = "[White \"A\"]\n\n1. e5 *\n\n[White \"B\"]\n[ECO \"C20\"]\n\n1. e4 (1. d4) 1-0";
        let answer = ask(text, None).unwrap();
        assert_eq!((&answer["names"], &answer["index"]), (&json!(["It cannot be read", "B"]), &json!(1)));
        assert_eq!((answer["nodes"][1]["san"].as_str(), answer["result"].as_str()), (Some("d4"), Some("1-0")));
        assert!(answer["tags"].as_str().unwrap().ends_with("[ECO \"C20\"]"));
        assert!(ask(text, Some(0)).unwrap_err().to_string().starts_with("number 1 of 2: `e5` is illegal"));
    }
}

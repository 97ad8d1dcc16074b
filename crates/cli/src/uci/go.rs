//! The arguments of `go`.

use std::time::Duration;

use lojfer_arena::{Clock, Limits};
use lojfer_rules::Color;
use lojfer_rules::text::excerpt;

use super::reply::inform;

/// `mate N` has a budget that doubles with each ply, unless another limit is given.
const NODES_AT_MATE_0: u64 = 1 << 14;
const MAX_NODES_FOR_MATE: u64 = 1 << 25;
/// Larger numbers are cut to this, so that sums of times cannot overflow.
const MAX_NUMBER: f64 = 1e15;

#[derive(Debug, Default)]
pub struct Go {
    pub infinite: bool,
    pub ponder: bool,
    pub search_moves: Vec<String>,
    pub mate: Option<u32>,
    nodes: Option<u64>,
    depth: Option<u32>,
    move_time: Option<Duration>,
    /// White's and Black's.
    time: [Option<Duration>; 2],
    increment: [Duration; 2],
    moves_to_go: Option<u32>,
}

impl Go {
    pub fn read(words: &[&str]) -> Self {
        let mut go = Self::default();
        let mut listing_moves = false;
        let mut words = words.iter().copied();
        while let Some(word) = words.next() {
            match word {
                "infinite" => go.infinite = true,
                "ponder" => go.ponder = true,
                "searchmoves" => listing_moves = true,
                "wtime" | "btime" | "winc" | "binc" | "movestogo" | "movetime" | "nodes" | "depth" | "mate" => {
                    // An interface may send a negative time once a clock has run out.
                    let number = words.next().and_then(|text| text.parse::<f64>().ok());
                    if number.is_none() {
                        inform(format_args!("`{word}` needs a number, and is taken to be 0"));
                    }
                    go.set(word, number.unwrap_or(0.0).min(MAX_NUMBER) as u64);
                }
                _ if listing_moves => go.search_moves.push(word.to_owned()),
                _ => inform(format_args!("`go` has no `{}`", excerpt(word))),
            }
        }
        let has_limit = go.nodes.is_some() || go.depth.is_some() || go.move_time.is_some() || go.time != [None, None];
        if !has_limit {
            match go.mate {
                Some(moves) => go.nodes = Some(nodes_for_mate(moves)),
                None => go.infinite = true,
            }
        }
        go
    }

    fn set(&mut self, word: &str, number: u64) {
        let time = Duration::from_millis(number);
        let side = if word.starts_with('b') { Color::Black } else { Color::White };
        match word {
            "wtime" | "btime" => self.time[side as usize] = Some(time),
            "winc" | "binc" => self.increment[side as usize] = time,
            "movestogo" => self.moves_to_go = u32::try_from(number).ok().filter(|&moves| moves > 0),
            "movetime" => self.move_time = Some(time),
            "depth" => self.depth = Some(number.try_into().unwrap_or(u32::MAX)),
            "mate" => self.mate = Some(number.try_into().unwrap_or(u32::MAX)),
            _ => self.nodes = Some(number.max(1)),
        }
    }

    pub fn limits(&self, mover: Color, overhead: Duration) -> Limits {
        let mut limits = Limits::default();
        if self.infinite {
            return limits;
        }
        // Given the opponent's time alone, that is the best guess at ours.
        let remaining = self.time[mover as usize].or(self.time[!mover as usize]);
        let increment = self.increment[mover as usize];
        limits.clock = remaining.map(|remaining| Clock { remaining, increment, moves_to_go: self.moves_to_go });
        limits.nodes = self.nodes;
        limits.depth = self.depth;
        limits.move_time = self.move_time;
        limits.overhead = overhead;
        limits
    }
}

fn nodes_for_mate(moves: u32) -> u64 {
    // The bound keeps the shift from overflowing.
    let plies = 2 * moves.min(16);
    (NODES_AT_MATE_0 << plies).min(MAX_NODES_FOR_MATE)
}

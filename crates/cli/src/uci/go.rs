//! The arguments of `go`.

use std::time::Duration;

use lojfer_arena::{Clock, Limits};
use lojfer_rules::Color;
use lojfer_rules::text::excerpt;

use super::reply::inform;

/// `mate N` has a budget that doubles with each ply, unless another limit is given.
const NODES_AT_MATE_0: u64 = 1 << 14;
const MOST_NODES_FOR_MATE: u64 = 1 << 25;

#[derive(Debug, Default)]
pub struct Go {
    pub infinite: bool,
    pub ponder: bool,
    pub search_moves: Vec<String>,
    pub mate: Option<u32>,
    nodes: Option<u64>,
    depth: Option<u32>,
    move_time: Option<Duration>,
    time: [Option<Duration>; 2],
    increment: [Duration; 2],
    moves_to_go: Option<u32>,
}

impl Go {
    pub fn read(words: &[&str]) -> Self {
        let (mut go, mut listing_moves) = (Self::default(), false);
        let mut words = words.iter().copied();
        while let Some(word) = words.next() {
            match word {
                "infinite" => go.infinite = true,
                "ponder" => go.ponder = true,
                "searchmoves" => listing_moves = true,
                "wtime" | "btime" | "winc" | "binc" | "movestogo" | "movetime" | "nodes" | "depth" | "mate" => {
                    // A flag that has fallen may be reported as a negative time.
                    let number = words.next().and_then(|text| text.parse::<f64>().ok());
                    if number.is_none() {
                        inform(format_args!("`{word}` needs a number, and is taken to be 0"));
                    }
                    go.set(word, number.unwrap_or(0.0).min(1e15) as u64);
                }
                _ if listing_moves => go.search_moves.push(word.to_owned()),
                _ => inform(format_args!("`go` has no `{}`", excerpt(word))),
            }
        }
        if go.nodes.is_none() && go.depth.is_none() && go.move_time.is_none() && go.time == [None, None] {
            match go.mate {
                Some(moves) => go.nodes = Some((NODES_AT_MATE_0 << (2 * moves.min(16))).min(MOST_NODES_FOR_MATE)),
                None => go.infinite = true,
            }
        }
        go
    }

    fn set(&mut self, word: &str, number: u64) {
        let (time, side) = (Duration::from_millis(number), usize::from(word.starts_with('b')));
        match word {
            "wtime" | "btime" => self.time[side] = Some(time),
            "winc" | "binc" => self.increment[side] = time,
            "movestogo" => self.moves_to_go = u32::try_from(number).ok().filter(|&moves| moves > 0),
            "movetime" => self.move_time = Some(time),
            "depth" => self.depth = Some(number.try_into().unwrap_or(u32::MAX)),
            "mate" => self.mate = Some(number.try_into().unwrap_or(u32::MAX)),
            _ => self.nodes = Some(number.max(1)),
        }
    }

    pub fn limits(&self, mover: Color, overhead: Duration) -> Limits {
        let mut limits = Limits::default();
        if !self.infinite {
            // Given the opponent's time alone, that is the best guess at ours.
            let remaining = self.time[mover as usize].or(self.time[!mover as usize]);
            let (increment, moves_to_go) = (self.increment[mover as usize], self.moves_to_go);
            limits.clock = remaining.map(|remaining| Clock { remaining, increment, moves_to_go });
            (limits.nodes, limits.depth) = (self.nodes, self.depth);
            (limits.move_time, limits.overhead) = (self.move_time, overhead);
        }
        limits
    }
}

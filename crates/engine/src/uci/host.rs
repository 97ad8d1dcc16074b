//! What the protocol needs from the program around it.

use std::fmt::Display;
use std::time::Duration;

use lojfer_eval::Placement;
use lojfer_rules::{Game, Rules};

use crate::Network;
use crate::name::Keys;

/// A book's openings by their numbers, repeated if they run out.
pub type Book = Box<dyn FnMut(usize) -> Game>;

/// The program around the engine: its output, its clock and its files. An error is a message for the user.
pub trait Host: Send + Sync {
    /// Writes text to the interface, and ends its line.
    fn send(&self, text: &str);

    /// Whether the interface has gone. No answer is then worth searching for.
    fn is_closed(&self) -> bool;

    /// The time since the Unix epoch, by a clock that never goes back. It also seeds a weakened engine's games.
    fn now(&self) -> Duration;

    /// The settings that come with a value of `EvalFile`.
    fn keys(&self, name: &str) -> Result<Keys, String>;

    /// The network of that value.
    fn network(&self, name: &str, placement: &Placement) -> Result<Network, String>;

    /// The book at a path, in a seeded order. Each entry that cannot be played is named in a message to `skipped`.
    fn book(&self, path: &str, rules: Rules, seed: u64, skipped: &mut dyn FnMut(String)) -> Result<Book, String>;
}

/// Writes an `info string`. The text may be a user's, and stays on one line.
pub fn inform(host: &dyn Host, text: impl Display) {
    host.send(&format!("info string {}", text.to_string().replace(char::is_control, " ")));
}

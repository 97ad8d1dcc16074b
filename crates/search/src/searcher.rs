//! The contract between a batched search algorithm and whoever drives it.

use std::sync::LazyLock;

use lojfer_eval::Batch;
use lojfer_rules::Game;

use crate::tree::Tree;
use crate::{Conclusion, Counts, Line, Task};

/// A searcher of any kind.
pub type AnySearcher = Box<dyn Searcher + Send + Sync>;

/// A search algorithm. It never calls a network: it writes positions into its driver's batch, and is given the answers.
///
/// Self-play, the arena, UCI and Python hold one in a [`Search`](crate::Search), which adds the thinking loop, the mate
/// solver and the tablebases at the root. For a variant of tree search, a [`Strategy`](crate::Strategy) is less work.
pub trait Searcher {
    /// Forgets earlier searches and seeds the noise, as for a new game.
    fn reset(&mut self, seed: u64);

    /// Starts on the game's present position. If the game continues the one last searched, earlier work may be reused.
    fn begin(&mut self, game: &Game, task: &Task);

    /// Adds up to `leaves` requests to `batch`. It returns soon, so that the driver can look at the clock, even if it
    /// has added none. [`apply`](Self::apply) is called before it is called again.
    fn gather(&mut self, batch: &mut Batch, leaves: usize);

    /// Takes the answers to the last [`gather`](Self::gather) from the evaluated batch.
    fn apply(&mut self, batch: &Batch);

    /// Whether the budget is spent or the position solved, with no answer outstanding.
    fn is_finished(&self) -> bool;

    /// The move to play and the targets to learn. `None` if there is no legal move, or the root is not yet evaluated.
    fn conclude(&mut self) -> Option<Conclusion>;

    /// A line for every root move, the most trusted first.
    fn lines(&self) -> Vec<Line>;

    /// The work done since [`begin`](Self::begin). A clock does not stop a search before its first simulation.
    fn counts(&self) -> Counts;

    /// Its tree, or as much of one as it has.
    fn tree(&self) -> &Tree {
        static EMPTY: LazyLock<Tree> = LazyLock::new(Tree::default);
        &EMPTY
    }

    /// The depth to report, in plies.
    fn depth(&self) -> u32 {
        let counts = self.counts();
        ((counts.plies as f64 / counts.simulations.max(1) as f64).round() as u32).max(1)
    }

    /// The memory that it takes now.
    fn bytes(&self) -> usize {
        self.tree().bytes()
    }

    /// The share of its memory that is full, from 0 to 1.
    fn fullness(&self) -> f64 {
        0.0
    }

    /// Whether the move is unlikely to change, when this share of its allotted time is `spent`.
    fn is_decided(&self, _spent: f64) -> bool {
        false
    }

    /// A searcher for another thread, which helps this one by working on the same task and sharing what it finds.
    fn helper(&self) -> Option<AnySearcher> {
        None
    }
}

//! The choices within a search. A built-in strategy is one file here and one line of `built_in!`.

mod gumbel;
mod puct;
mod selection;
mod target;

use garde::Validate;
pub use gumbel::{Gumbel, GumbelSettings};
pub use puct::{Puct, PuctSettings};
pub use selection::Selection;
use serde::{Deserialize, Serialize};
pub use target::{PolicyTarget, TargetSettings};

use crate::Purpose;
use crate::tree::{NodeId, Tree};

/// The seeded source of a search's noise.
pub type Random = rand_xoshiro::Xoshiro256PlusPlus;

/// What a strategy is told when a search starts.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Start {
    /// The simulations that will be run, if that is known.
    pub nodes: Option<u64>,
    /// The plies played in the game so far.
    pub ply: usize,
}

/// Where a simulation goes from an inner node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Choice {
    /// To one of its [`Tree::children`].
    Child(NodeId),
    /// To its likeliest untried move, which must exist.
    Untried,
}

/// A search variant. Root moves are named by their index in [`Tree::root_moves`].
pub trait Strategy {
    /// Called once a search, when the root has its value and priors. A reused tree already has visits.
    fn prepare(&mut self, tree: &Tree, start: Start, random: &mut Random);

    /// The root move for simulation number `simulation`, from 0. After a collision the same number is asked again.
    fn select_root(&mut self, tree: &Tree, simulation: u64) -> usize;

    /// The move from an expanded node below the root.
    fn select(&self, tree: &Tree, parent: NodeId) -> Choice;

    /// Returns the move to play, and fills the empty `policy` with the probability to learn for each root move.
    fn conclude(&self, tree: &Tree, random: &mut Random, policy: &mut Vec<f32>) -> usize;
}

/// The index with the highest key; the first of equals.
#[inline(always)]
fn arg_max<K: PartialOrd>(candidates: impl Iterator<Item = (usize, K)>) -> Option<usize> {
    candidates.reduce(|best, next| if next.1 > best.1 { next } else { best }).map(|best| best.0)
}

macro_rules! built_in {
    ($($name:literal => $strategy:ident($settings:ident),)*) => {
        /// A built-in strategy, named by the key `search`, with its settings.
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize, Validate)]
        #[serde(tag = "search")]
        #[non_exhaustive]
        #[allow(missing_docs)]
        pub enum StrategySettings {
            $(#[serde(rename = $name)] $strategy(#[garde(dive)] $settings),)*
        }

        impl StrategySettings {
            /// The values of the key `search`.
            pub const NAMES: &[&str] = &[$($name),*];

            /// The named strategy with its defaults for a purpose.
            pub fn named(name: &str, purpose: Purpose) -> Option<Self> {
                match name {
                    $($name => Some(Self::$strategy($settings::new(purpose))),)*
                    _ => None,
                }
            }
        }

        /// Any of the built-in strategies.
        #[derive(Clone, Debug)]
        #[non_exhaustive]
        #[allow(missing_docs)]
        pub enum BuiltIn {
            $($strategy($strategy),)*
        }

        impl BuiltIn {
            pub(crate) fn new(settings: &StrategySettings) -> Self {
                match settings {
                    $(StrategySettings::$strategy(settings) => Self::$strategy($strategy::new(*settings)),)*
                }
            }
        }

        impl Strategy for BuiltIn {
            fn prepare(&mut self, tree: &Tree, start: Start, random: &mut Random) {
                match self { $(Self::$strategy(inner) => inner.prepare(tree, start, random),)* }
            }

            #[inline(always)]
            fn select_root(&mut self, tree: &Tree, simulation: u64) -> usize {
                match self { $(Self::$strategy(inner) => inner.select_root(tree, simulation),)* }
            }

            #[inline(always)]
            fn select(&self, tree: &Tree, parent: NodeId) -> Choice {
                match self { $(Self::$strategy(inner) => inner.select(tree, parent),)* }
            }

            fn conclude(&self, tree: &Tree, random: &mut Random, policy: &mut Vec<f32>) -> usize {
                match self { $(Self::$strategy(inner) => inner.conclude(tree, random, policy),)* }
            }
        }
    };
}

built_in! {
    "puct" => Puct(PuctSettings),
    "gumbel" => Gumbel(GumbelSettings),
}

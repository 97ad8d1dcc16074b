//! A run's settings, from what the user wrote to what the run uses.
//!
//! A [`Config`] is what was asked for: the keys of the files that a file extends, then its own, then the overrides.
//! [`resolve`] fills in the rest for a machine, which gives a [`Plan`].
//!
//! To follow a key such as `replay.reuse`, read the struct of its section, which has its meaning, range and default;
//! then `recipe.rs`, for whether the budget or the machine changes it; and then the stage that uses the field.

mod agreement;
mod asked;
mod features;
mod parts;
mod plan;
mod recipe;
pub mod reference;
mod sections;
pub(crate) mod source;
mod threads;

pub(crate) use agreement::{broken_rule, unused_keys, why_cannot_resume};
pub use asked::Config;
pub(crate) use asked::{SWEEP_TABLES, qualify};
pub use features::NamedFeatures;
pub use parts::{Parts, Targets};
pub use plan::Plan;
pub use recipe::resolve;
pub(crate) use recipe::{FORK_KEYS, follow_parent, nearest_limit, recipe_keys};
pub use sections::{ClusterSettings, PretrainSettings, RatingSettings, ReplaySettings, RunSettings};
pub(crate) use sections::{MAX_RUNS, Seeds, SweepSettings};
pub use threads::Threads;

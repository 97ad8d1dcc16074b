//! What Lojfer keeps on disk: durable writing, directories that one process has to itself, and a run's layout and files.
//!
//! This crate serves the other crates, and its interface may change in any release.

pub mod directory;
mod error;
mod file;
pub mod layout;
pub mod metrics;
pub mod output;
pub mod placings;
pub mod provenance;
pub mod ratings;

pub use directory::Directory;
pub use error::{At, StoreError};
pub use file::{append, publish, read_versioned, rename, write_whole};

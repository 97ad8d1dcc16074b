//! What Lojfer keeps on disk: durable writing, directories that one process has to itself, and the layout of a run.
//!
//! This crate serves the other crates, and its interface may change in any release.

pub mod directory;
mod error;
mod file;
pub mod layout;

pub use directory::Directory;
pub use error::{At, StoreError};
pub use file::{append, publish, read_versioned, rename, write_whole};

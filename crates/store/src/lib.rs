//! What Lojfer keeps on disk: durable writing, locked directories, and a run's layout and files.
//!
//! Start at [`layout`], which names a run's files. [`metrics`], [`ratings`], [`placings`] and [`provenance`] each read
//! one of them. [`publish`] writes a file atomically. [`text`] reads the files that users name, and [`output`] guards
//! those that they name as outputs.
//!
//! ```
//! use lojfer_store::layout::NETWORKS;
//! use lojfer_store::{Directory, directory, publish};
//!
//! let folder = tempfile::tempdir()?;
//! let run = Directory::open(folder.path(), directory::RUN)?;
//! publish(&NETWORKS.path(&run.root, 12), b"later weights")?;
//! publish(&NETWORKS.path(&run.root, 3), b"earlier weights")?;
//! assert_eq!(NETWORKS.generations(&run.root)?, [3, 12]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! This crate serves the other crates, and its interface may change in any release.

mod anchor;
pub mod directory;
mod draft;
mod error;
mod file;
pub mod identity;
pub mod layout;
mod lease;
pub mod metrics;
pub mod output;
pub mod placings;
pub mod provenance;
pub mod ratings;
mod system;
pub mod text;

pub use directory::Directory;
pub use draft::Draft;
pub use error::{At, StoreError, toml_problem};
pub use file::{
    append, create_folder, hard_link, open_to_append, publish, publish_json, read_versioned, remove_file,
    remove_folder, rename,
};
pub use identity::Identity;

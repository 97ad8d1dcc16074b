//! The live page: watch runs, play their networks, and look inside their searches.
//!
//! The server reads a directory's files alone, and keeps no game: the page sends its game with each request. Start
//! reading at `server.rs`, which lists the requests. The page itself is under `page/`.
//!
//! This crate serves the `lojfer` command. Its interface and its requests may change in any release.

mod analysis;
mod assets;
mod error;
mod folder;
mod games;
mod guard;
mod networks;
mod openings;
mod opponent;
mod progress;
mod server;
mod slots;

pub use server::serve;

//! The live page: watch runs, play their networks, and look inside their searches.
//!
//! The server reads a directory's files alone, and keeps no game: the page sends its game with each request. Start
//! reading at `server.rs`, which lists the requests. The page itself is under `page/`. [`share`] writes it as a static
//! site.
//!
//! This crate serves the `lojfer` command. Its interface and its requests may change in any release.
//!
//! ```
//! use std::io::{Read, Write};
//!
//! // No directory to watch, any free port, and no libtorch.
//! let address = lojfer_watch::serve(None, 0, lojfer_arena::Catalogue::default())?.address;
//!
//! let mut connection = std::net::TcpStream::connect(address)?;
//! connection.write_all(b"GET / HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n")?;
//! let mut response = String::new();
//! connection.read_to_string(&mut response)?;
//! assert!(response.starts_with("HTTP/1.1 200 OK"));
//! # Ok::<(), std::io::Error>(())
//! ```

mod assets;
mod error;
mod folder;
mod guard;
mod networks;
mod openings;
mod progress;
mod searches;
mod server;
mod site;
mod slots;
mod sweeps;

pub use server::{Server, serve};
pub use site::{Shared, share};

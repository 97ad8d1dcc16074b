//! The `lojfer` binary, run as a user runs it.

mod deep;
mod engines;
mod harness;
mod interactive;
mod laboratory;
mod matches;
mod perft;
mod stats;
mod suites;
mod train;
mod uci;

//! The `lojfer` binary, run as a user runs it.

mod data;
mod deep;
mod devices;
mod engines;
mod experiments;
mod faults;
mod formats;
mod harness;
mod imports;
mod interactive;
mod laboratory;
mod limits;
mod matches;
mod mending;
mod outputs;
mod own_parts;
mod perft;
mod pipeline;
mod rating;
mod scaling;
mod searches;
mod stats;
mod suites;
mod sweeps;
mod train;
mod uci;

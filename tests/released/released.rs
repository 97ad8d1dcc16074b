//! A program that was written against a release must still compile. `.ci/run` checks this target.

// Released code may use what has since been deprecated, and it is not ours to lint.
#![allow(warnings, clippy::all)]

include!(concat!(env!("OUT_DIR"), "/modules.rs"));

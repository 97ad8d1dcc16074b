//! End-to-end tests of the lojfer binary.

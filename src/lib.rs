//! One terminal for all your coding agents.
//!
//! Each module imports only from those listed before it. `ARCHITECTURE.md` is the map.

#![cfg_attr(
    not(test),
    deny(clippy::unwrap_used, clippy::expect_used, clippy::panic)
)]

pub mod model;

pub mod config;

pub mod store;

pub mod runner;

pub mod workspace;

pub mod agent;

pub mod session;

pub mod tui;

pub mod cli;

/// Property tests are the same on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}

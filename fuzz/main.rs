//! Coverage-guided fuzzing of all that we parse ourselves. `fuzz/run` builds and starts it.

#![no_main]

#[allow(dead_code)]
#[path = "../tests/suite/support/replay.rs"]
mod replay;
#[allow(dead_code)]
#[path = "../tests/suite/support/simulation.rs"]
mod simulation;
#[path = "../tests/suite/fuzz/targets.rs"]
mod targets;

use std::sync::LazyLock;

use replay::{Replay, recordings};
use simulation::{config, created, outline};

static TARGET: LazyLock<targets::Target> = LazyLock::new(|| {
    let wanted = std::env::var("FUZZ_TARGET").unwrap_or_default();
    let found = targets::ALL.iter().find(|(name, _)| *name == wanted);
    found.expect("FUZZ_TARGET names a target").1
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| TARGET(input));

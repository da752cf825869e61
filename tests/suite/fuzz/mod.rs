//! Every fuzz target, on the seeds and on each input that once broke one. `fuzz/run` looks for more.

mod targets;

use crate::support::{Replay, config, created, recordings};

#[test]
fn no_kept_input_breaks_a_target() {
    let dir = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/suite/fuzz/inputs");
    for entry in std::fs::read_dir(dir).unwrap() {
        let path = entry.unwrap().path();
        let input = std::fs::read(&path).unwrap();
        for (name, target) in targets::ALL {
            let result = std::panic::catch_unwind(|| target(&input));
            assert!(result.is_ok(), "{name} on {}", path.display());
        }
    }
}

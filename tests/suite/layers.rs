//! One crate gives no compiler check of the architecture, so this reads the source.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

const LAYERS: &[&str] = &[
    "model",
    "config",
    "store",
    "runner",
    "workspace",
    "agent",
    "session",
    "tui",
    "cli",
];

fn sources(dir: &Path) -> Vec<(PathBuf, String)> {
    let paths = fs::read_dir(dir)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let read = |path: PathBuf| match path.is_dir() {
        true => sources(&path),
        false => vec![(path.clone(), fs::read_to_string(path).unwrap())],
    };
    paths.flat_map(read).collect()
}

fn layer(name: &str) -> Vec<(PathBuf, String)> {
    sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(name))
}

#[test]
fn a_layer_imports_only_from_those_before_it() {
    let import = Regex::new(r"crate::(\w+)").unwrap();
    for (index, name) in LAYERS.iter().enumerate() {
        let mut forbidden = LAYERS[index + 1..].to_vec();
        if ["tui", "cli"].contains(name) {
            forbidden.extend(["agent", "runner", "store"]);
        }
        for (path, source) in layer(name) {
            for used in import.captures_iter(&source) {
                assert!(
                    !forbidden.contains(&&used[1]),
                    "{} uses {}",
                    path.display(),
                    &used[0]
                );
            }
        }
    }
}

#[test]
fn nothing_above_the_drivers_names_an_agent() {
    let vendor = Regex::new(
        r#"(?i)"(claude|codex|opencode|gemini|copilot|pi|codebuddy|cursor)"|Protocol::"#,
    )
    .unwrap();
    for (path, source) in ["session", "tui", "cli"].into_iter().flat_map(layer) {
        assert!(
            !vendor.is_match(&source),
            "{} names an agent",
            path.display()
        );
    }
}

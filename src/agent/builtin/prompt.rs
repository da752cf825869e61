//! The system prompt. Nothing in it changes during a launch, so that it stays in a server's cache.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::agent::Launch;
use crate::config::Role;

const OURS: &str = include_str!("prompt.md");
const SUBAGENT: &str = "You are a subagent. Do the one job that you are given. Only your last reply reaches whoever asked, so make it a complete report.";
const PROJECT_FILES: &[&str] = &["AGENTS.md", "CLAUDE.md", "CLAUDE.local.md"];
const PROJECT_FILE_BYTES: u64 = 64 * 1024;

pub(super) const PLANNING: &str =
    "Plan mode is on. Change nothing: investigate, then offer your plan with propose_plan.";
pub(super) const NOT_PLANNING: &str = "Plan mode is off. You may make changes.";
pub(super) const INTERRUPTED: &str = "The user interrupted that turn.";

pub(super) fn system(launch: &Launch, role: Option<&Role>) -> String {
    let kit = &launch.kit;
    let place = format!(
        "Directory: {}\nSystem: {}\nDate: {}",
        launch.dir.display(),
        std::env::consts::OS,
        jiff::Timestamp::now().strftime("%F"),
    );
    let mut sections = Vec::from_iter((!kit.replaces_instructions).then(|| OURS.to_owned()));
    sections.extend([place, kit.instructions.clone()]);
    let mut seen = Vec::new();
    for name in PROJECT_FILES {
        if let Some(text) = project_file(&launch.dir, name).filter(|text| !seen.contains(text)) {
            sections.push(format!("# The project's {name}\n\n{text}"));
            seen.push(text);
        }
    }
    if let Some(role) = role {
        sections.extend([SUBAGENT.to_owned(), role.instructions.clone()]);
    }
    let sections = sections.iter().map(|section| section.trim());
    sections
        .filter(|section| !section.is_empty())
        .collect::<Vec<_>>()
        .join("\n\n")
}

/// Words of ours among the user's.
pub(super) fn note(text: &str) -> String {
    format!("<system-note>{text}</system-note>")
}

/// A repository could link it to a secret of the user's, so it must really be inside.
fn project_file(dir: &Path, name: &str) -> Option<String> {
    let path = dir.join(name).canonicalize().ok()?;
    if !path.starts_with(dir.canonicalize().ok()?) || !path.is_file() {
        return None;
    }
    let mut bytes = Vec::new();
    File::open(path)
        .ok()?
        .take(PROJECT_FILE_BYTES)
        .read_to_end(&mut bytes)
        .ok()?;
    let mut text = String::from_utf8_lossy(&bytes)
        .trim_start_matches('\u{feff}')
        .replace("\r\n", "\n");
    if bytes.len() as u64 == PROJECT_FILE_BYTES {
        text += &format!("\n[cut here: read {name} for the rest]");
    }
    Some(text)
}

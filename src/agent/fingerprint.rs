//! The [`Fingerprint`] of a launch. Models, modes, secrets and the order of things are no part of it.

use std::fmt::Debug;
use std::path::PathBuf;

use sha2::{Digest, Sha256};

use super::{Launch, project_code};
use crate::config::{Permissions, Places};
use crate::model::Fingerprint;

pub(super) const HOME: &str = "agent's home";
const INSTRUCTION_FILES: &[&str] = &["AGENTS.md", "CLAUDE.md", "GEMINI.md"];
const INSTRUCTION_BYTES: u64 = 1024 * 1024;

impl Launch {
    pub fn fingerprint(&self, rules: &Permissions, places: &Places) -> Fingerprint {
        let preset = self
            .agent
            .preset
            .map_or("a custom one", |preset| preset.name);
        let home = self.home(places).map(|home| places.abbreviate(&home));
        let anchors = [("agent", Some(preset.to_owned())), (HOME, home)];

        let lists = [
            ("allow", &rules.allow),
            ("ask", &rules.ask),
            ("deny", &rules.deny),
        ];
        let rules = lists
            .iter()
            .flat_map(|(list, rules)| rules.iter().map(move |rule| format!("{list} {rule}")));
        let ours = [("permission rules", digest(rules))];
        let files = INSTRUCTION_FILES.iter().map(|&name| {
            let path = self.dir.join(name);
            let is_plain = self.place.shares_workspace()
                && path
                    .metadata()
                    .is_ok_and(|file| file.is_file() && file.len() <= INSTRUCTION_BYTES);
            (
                name,
                digest(
                    is_plain
                        .then(|| std::fs::read_to_string(path).ok())
                        .flatten(),
                ),
            )
        });
        let known = |(name, value): (&str, Option<String>)| Some((name.to_owned(), value?));
        let mut influences: std::collections::BTreeMap<_, _> =
            ours.into_iter().chain(files).filter_map(known).collect();
        if self.trusted {
            let code =
                project_code::for_agent_at(&self.agent, &self.place, &self.dir).unwrap_or_default();
            influences.extend(code.into_iter().map(|code| (code.path, code.digest)));
        }
        Fingerprint {
            anchors: anchors.into_iter().filter_map(known).collect(),
            influences,
            version: env!("CARGO_PKG_VERSION").to_owned(),
        }
    }

    fn home(&self, places: &Places) -> Option<PathBuf> {
        let (variable, usual) = self.agent.kind().conversations?;
        let value = |name: &str| {
            let value = self.variable(name);
            value.filter(|value| !value.is_empty()).map(PathBuf::from)
        };
        let users = self
            .place
            .destination()
            .map_or(&places.home, |there| &there.home);
        let home =
            value(variable).unwrap_or_else(|| value("HOME").unwrap_or(users.clone()).join(usual));
        Some(home.components().collect())
    }
}

/// `None` of nothing.
fn digest(parts: impl IntoIterator<Item = impl Debug>) -> Option<String> {
    let mut parts: Vec<_> = parts.into_iter().map(|part| format!("{part:?}")).collect();
    parts.sort();
    let hash = Sha256::digest(parts.concat());
    (!parts.is_empty()).then(|| crate::model::text::hex(&hash[..8]))
}

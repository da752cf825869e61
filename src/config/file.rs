//! Reads `config.toml`.

use std::collections::BTreeMap;
use std::{fs, io};

use serde::Deserialize;
use toml::Spanned;

use super::agents::Entry;
use super::{Agents, Places};
use crate::model::{Refusal, RefusalCode, Submit, name};

const TOP_KEYS: &[&str] = &["default_agent", "theme", "enter_while_working", "agents"];
const AGENT_KEYS: &[&str] = &[
    "preset",
    "protocol",
    "command",
    "args",
    "env",
    "model",
    "handshake_seconds",
];

#[derive(Clone, Debug)]
pub struct Config {
    pub places: Places,
    pub default_agent: Option<String>,
    pub theme: ThemeChoice,
    pub enter_while_working: Submit,
    pub agents: Agents,
    /// Mistakes that did not stop it from loading.
    pub warnings: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ThemeChoice {
    /// Follows the terminal's background.
    #[default]
    Auto,
    Dark,
    Light,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct File {
    default_agent: Option<String>,
    theme: ThemeChoice,
    enter_while_working: WhileWorking,
    agents: BTreeMap<String, Spanned<Entry>>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "snake_case")]
enum WhileWorking {
    #[default]
    Steer,
    Queue,
}

impl Config {
    pub fn load(places: Places) -> Result<Self, Refusal> {
        let path = places.config_file();
        match fs::read_to_string(&path) {
            Ok(text) => Self::parse(&text, places),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Self::parse("", places),
            Err(error) => Err(RefusalCode::InvalidConfiguration.because(format!(
                "Cannot read {}: {error}. It must be a readable UTF-8 file.",
                path.display()
            ))),
        }
    }

    pub fn parse(text: &str, places: Places) -> Result<Self, Refusal> {
        let path = places.config_file().display().to_string();
        let mut warnings = Vec::new();
        let file: File = toml::Deserializer::parse(text)
            .and_then(|document| {
                serde_ignored::deserialize(document, |key| {
                    warnings.push(format!("{path}: {}", unknown_key(&key.to_string())));
                })
            })
            .map_err(|mut error| {
                error.set_input(Some(text));
                let message = format!("{path}: {}", error.to_string().trim_end());
                RefusalCode::InvalidConfiguration.because(message)
            })?;

        let placed = file.agents.into_iter().map(|(name, entry)| {
            let line = text[..entry.span().start].matches('\n').count() + 1;
            (name, (format!("{path}:{line}"), entry.into_inner()))
        });
        let agents = Agents::resolve(placed.collect(), &places);
        warnings.extend(agents.faults().cloned());
        Ok(Self {
            places,
            default_agent: file.default_agent,
            theme: file.theme,
            enter_while_working: match file.enter_while_working {
                WhileWorking::Steer => Submit::Steer,
                WhileWorking::Queue => Submit::Queue,
            },
            agents,
            warnings,
        })
    }
}

fn unknown_key(path: &str) -> String {
    let key = path.rsplit('.').next().unwrap_or(path);
    let (here, elsewhere, where_else) = match path.starts_with("agents.") {
        true => (AGENT_KEYS, TOP_KEYS, "above the first table"),
        false => (TOP_KEYS, AGENT_KEYS, "under [agents.NAME]"),
    };
    let advice = if elsewhere.contains(&key) {
        format!("It belongs {where_else}.")
    } else if let Some(meant) = name::likely_meant(key, here.iter().copied()) {
        format!("Did you mean `{meant}`?")
    } else {
        format!("The keys there are {}.", here.join(", "))
    };
    format!("`{path}` is not a setting and is ignored. {advice}")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Protocol;

    fn parse(text: &str) -> Result<Config, Refusal> {
        let places = Places {
            home: "/home/u".into(),
            config_dir: "/c".into(),
            data_dir: "/d".into(),
        };
        Config::parse(text, places)
    }

    #[test]
    fn a_bom_and_crlf_change_nothing() {
        let text = "default_agent = 'mine'\n\n[agents.mine]\nprotocol = 'ACP'\ncommand = ['~/a']\n";
        let saved = parse(&format!("\u{feff}{}", text.replace('\n', "\r\n"))).unwrap();
        assert_eq!(saved.default_agent.as_deref(), Some("mine"));
        let agent = saved.agents.get("mine").unwrap();
        assert_eq!(agent, parse(text).unwrap().agents.get("mine").unwrap());
        assert_eq!(agent.program.to_str(), Some("/home/u/a"));
    }

    #[test]
    fn a_stray_key_is_reported_with_the_likely_intent() {
        let config = parse("defualt_agent = 'x'\n[agents.codex]\ntheme = 'dark'").unwrap();
        let warnings = config.warnings.join("\n");
        assert!(warnings.contains("/c/config.toml: `defualt_agent`"));
        assert!(warnings.contains("Did you mean `default_agent`?"));
        assert!(warnings.contains("It belongs above the first table."));
    }

    #[test]
    fn a_syntax_error_names_the_file_and_line() {
        let message = parse("theme = 'dark'\n[agents").unwrap_err().message;
        assert!(message.contains("/c/config.toml") && message.contains("line 2"));
    }

    #[test]
    fn a_faulty_agent_disables_only_itself() {
        let config = parse("\n[agents.half]\nprotocol = 'acp'").unwrap();
        let message = config.agents.get("half").unwrap_err().message;
        assert!(message.starts_with("/c/config.toml:2:") && message.contains("`command`"));
        assert!(config.agents.get("claude").is_ok());
    }

    #[test]
    fn a_name_picks_its_preset() {
        let config = parse("[agents.opencode_dev]\ncommand = ['oc', 'acp']").unwrap();
        let agent = config.agents.get("opencode_dev").unwrap();
        assert_eq!(agent.preset.unwrap().name, "opencode");
        assert_eq!(agent.protocol, Protocol::Acp);
    }
}

//! Reads `config.toml`.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;
use std::{fs, io};

use serde::Deserialize;
use toml::Spanned;

use super::agents::Entry;
use super::models::ModelEntry;
use super::{Agents, Colors, Glyphs, Looks, Permissions, Places, Rebindings, WorktreeConfig};
use crate::model::{Refusal, RefusalCode, Submit, Tokens, ToolKind, name};

const IDLE_MINUTES: f64 = 30.0;
const TOP_KEYS: &[&str] = &[
    "default_agent",
    "theme",
    "colors",
    "glyphs",
    "reduced_motion",
    "fold",
    "enter_while_working",
    "notify",
    "mouse",
    "vim",
    "keys",
    "idle_minutes",
    "agents",
    "models",
    "permissions",
    "prices",
    "worktree",
];
const AGENT_KEYS: &[&str] = &[
    "preset",
    "protocol",
    "command",
    "args",
    "env",
    "model",
    "handshake_seconds",
    "connect_attempts",
    "silence_minutes",
    "turn_minutes",
    "max_steps",
];

#[derive(Clone, Debug)]
pub struct Config {
    pub places: Places,
    pub default_agent: Option<String>,
    pub looks: Looks,
    pub enter_while_working: Submit,
    pub agents: Agents,
    pub permissions: Permissions,
    pub notify: bool,
    pub mouse: bool,
    pub vim: bool,
    pub keys: Rebindings,
    /// How long an agent may sit idle before its process is ended. `None` is for ever.
    pub idle_limit: Option<Duration>,
    /// By model, for agents that report tokens and no cost.
    pub prices: BTreeMap<String, Price>,
    pub worktree: WorktreeConfig,
    /// Mistakes that did not stop it from loading.
    pub warnings: Vec<String>,
}

/// Dollars for a million tokens.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Price {
    input: f64,
    cached: Option<f64>,
    output: f64,
}

impl Price {
    pub fn of(&self, tokens: &Tokens) -> Option<f64> {
        let cached = tokens.cached.unwrap_or(0) as f64 * self.cached.unwrap_or(self.input);
        Some(
            (tokens.input? as f64 * self.input + cached + tokens.output? as f64 * self.output)
                / 1e6,
        )
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct File {
    default_agent: Option<String>,
    theme: Option<String>,
    colors: Option<Colors>,
    glyphs: Option<Glyphs>,
    reduced_motion: bool,
    fold: Option<Vec<ToolKind>>,
    enter_while_working: WhileWorking,
    agents: BTreeMap<String, Spanned<Entry>>,
    models: BTreeMap<String, ModelEntry>,
    permissions: Permissions,
    notify: Option<bool>,
    mouse: Option<bool>,
    vim: bool,
    keys: Rebindings,
    idle_minutes: Option<f64>,
    worktree: WorktreeConfig,
    prices: BTreeMap<String, Price>,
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
        Self::parse(&read_text(&places.config_file())?, places)
    }

    pub fn parse(text: &str, places: Places) -> Result<Self, Refusal> {
        let path = places.config_file().display().to_string();
        let mut warnings = Vec::new();
        let mut misplaced_rules = None;
        let file: File = toml::Deserializer::parse(text)
            .and_then(|document| {
                serde_ignored::deserialize(document, |key| {
                    let key = key.to_string();
                    let warning = format!("{path}: {}", unknown_key(&key));
                    if is_about_permissions(&key) {
                        misplaced_rules = Some(warning.clone());
                    }
                    warnings.push(warning);
                })
            })
            .map_err(|mut error| {
                error.set_input(Some(text));
                invalid(&places.config_file(), &error)
            })?;
        if let Some(mistake) = misplaced_rules {
            let message =
                format!("{mistake} Rules go in `allow`, `ask` and `deny` under [permissions].");
            return Err(RefusalCode::InvalidConfiguration.because(message));
        }

        let placed = file.agents.into_iter().map(|(name, entry)| {
            let line = text[..entry.span().start].matches('\n').count() + 1;
            (name, (format!("{path}:{line}"), entry.into_inner()))
        });
        let models = file.models.into_iter().map(|(name, entry)| {
            let fault = |fault| format!("{path}: [models.{name}] is disabled: {fault}.");
            let source = entry.resolve(&name).map_err(fault);
            warnings.extend(source.clone().err());
            (name, source)
        });
        let agents = Agents::resolve(placed.collect(), &models.collect(), &places);
        warnings.extend(agents.faults().cloned());
        Ok(Self {
            places,
            default_agent: file.default_agent,
            looks: Looks {
                theme: file.theme.unwrap_or_else(|| Looks::AUTO.to_owned()),
                colors: file.colors,
                glyphs: file.glyphs,
                reduced_motion: file.reduced_motion,
                fold: file.fold.unwrap_or_else(|| Looks::FOLD.into()),
            },
            permissions: file.permissions,
            notify: file.notify.unwrap_or(true),
            mouse: file.mouse.unwrap_or(true),
            vim: file.vim,
            keys: file.keys,
            prices: file.prices,
            worktree: file.worktree,
            idle_limit: Duration::try_from_secs_f64(
                60.0 * file.idle_minutes.unwrap_or(IDLE_MINUTES),
            )
            .ok()
            .filter(|limit| !limit.is_zero()),
            enter_while_working: match file.enter_while_working {
                WhileWorking::Steer => Submit::Steer,
                WhileWorking::Queue => Submit::Queue,
            },
            agents,
            warnings,
        })
    }
}

/// A file that is not there is an empty one.
pub(super) fn read_text(path: &Path) -> Result<String, Refusal> {
    let read = match fs::metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(String::new()),
        // A repository can make it a link to a device that never ends.
        Ok(metadata) if !metadata.is_file() => Err(io::Error::other("not a regular file")),
        _ => fs::read_to_string(path),
    };
    read.map_err(|error| {
        RefusalCode::InvalidConfiguration.because(format!(
            "Cannot read {}: {error}. It must be a readable UTF-8 file.",
            path.display()
        ))
    })
}

pub(super) fn invalid(path: &Path, error: &toml::de::Error) -> Refusal {
    RefusalCode::InvalidConfiguration.because(format!(
        "{}: {}",
        path.display(),
        error.to_string().trim_end()
    ))
}

/// Ignoring a misspelt or misplaced list of rules would leave the user unprotected.
fn is_about_permissions(path: &str) -> bool {
    let key = path.rsplit('.').next().unwrap_or(path);
    name::likely_meant(key, ["permissions", "deny", "ask"]).is_some()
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
    format!("`{path}` is not a setting. {advice}")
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
    fn rules_that_would_be_ignored_are_an_error() {
        for text in [
            "[permission]\ndeny = ['shell']",
            "deny = ['shell']",
            "[agents.codex]\ndeny = ['shell']",
            "[permissions]\ndenny = []",
            "[permissions]\ndeny = ['shel(x)']",
        ] {
            assert!(
                parse(text)
                    .unwrap_err()
                    .message
                    .starts_with("/c/config.toml"),
                "{text}"
            );
        }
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

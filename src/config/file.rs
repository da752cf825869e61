//! Reads `config.toml`.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;
use std::{fs, io};

use schemars::JsonSchema;
use serde::Deserialize;

use super::agents::Entry;
use super::checked::{Checked, line_of};
use super::models::ModelEntry;
use super::plugins::PluginPolicy;
use super::{Agents, Colors, Glyphs, Looks, Permissions, Places, Rebindings, WorktreeConfig};
use super::{Declarations, Profile, Profiles, schema};
use super::{Runner, Runners};
use crate::model::{Refusal, RefusalCode, Submit, Tokens, ToolKind, name};

const IDLE_MINUTES: f64 = 30.0;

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
    pub profiles: Profiles,
    pub runners: Runners,
    pub declarations: Declarations,
    pub plugins: PluginPolicy,
    /// Mistakes that did not stop it from loading.
    pub warnings: Vec<String>,
}

/// Dollars for a million tokens.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Price {
    /// For tokens sent.
    input: f64,
    /// For those that the server had cached. By default the same.
    cached: Option<f64>,
    /// For tokens received.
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

/// The settings of agent-tui. None is needed.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(title = "config.toml")]
pub(super) struct File {
    /// The agent of a new task. By default the one last used, else the first installed, else `builtin`.
    default_agent: Option<String>,
    /// A theme's name. `auto`, the default, follows the terminal's background.
    theme: Option<String>,
    /// How many colours the terminal has, if it is not detected rightly.
    colors: Option<Colors>,
    /// Whether to draw with Unicode. By default the locale decides.
    glyphs: Option<Glyphs>,
    /// No spinner, and streamed text is drawn twice a second.
    reduced_motion: bool,
    /// The kinds of call of which a run folds into one line. By default `read` and `search`.
    fold: Option<Vec<ToolKind>>,
    /// What Enter does with a message while a turn runs.
    enter_while_working: WhileWorking,
    /// Agents of your own, and changes to the presets.
    agents: BTreeMap<String, Checked<Entry>>,
    /// Models and gateways for the built-in agent.
    models: BTreeMap<String, Checked<ModelEntry>>,
    /// The profile of a task that names none. By default the only one; `default` is none.
    default_profile: Option<String>,
    /// Named bundles of settings for tasks.
    profiles: BTreeMap<String, Checked<Profile>>,
    /// Containers, ssh hosts and other places for tasks to run.
    runners: BTreeMap<String, Checked<Runner>>,
    #[serde(flatten)]
    declarations: Declarations,
    /// Limits on plugins.
    plugins: PluginPolicy,
    /// Rules for every agent.
    permissions: Permissions,
    /// A bell and a desktop notification for tasks out of sight. On by default.
    notify: Option<bool>,
    /// Whether clicks, drags and the wheel go to agent-tui. On by default.
    mouse: Option<bool>,
    /// Vim keys in the composer.
    vim: bool,
    /// By scope and action, a key or a list of keys.
    keys: Rebindings,
    /// How long an idle agent's process lives. 30 by default; 0 is for ever.
    idle_minutes: Option<f64>,
    /// How a task's worktree is made and filled.
    worktree: WorktreeConfig,
    /// By model, for agents that report tokens and no cost.
    prices: BTreeMap<String, Price>,
}

#[derive(Default, Deserialize, JsonSchema)]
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
        let place = |key: &[String]| format!("{path}:{}", line_of(text, key));
        let refuse = |error| invalid(&places.config_file(), &error);
        let file: File = toml::from_str(text).map_err(refuse)?;
        let (mut warnings, raw) = (Vec::new(), toml::from_str(text).map_err(refuse)?);
        for (key, advice) in schema::strays(&raw) {
            let mistake = format!(
                "{}: `{}` is not a setting. {advice}",
                place(&key),
                key.join(".")
            );
            if is_about_protection(&key) {
                return Err(RefusalCode::InvalidConfiguration.because(mistake));
            }
            warnings.push(mistake);
        }
        let mut disable = |key: &[String], fault: &str| {
            let warning = format!("{}: [{}] is disabled: {fault}.", place(key), key.join("."));
            warnings.push(warning.clone());
            warning
        };
        let named = |table: &str, name: &str| vec![table.to_owned(), name.to_owned()];
        let profiles = Profiles::new(file.default_profile, file.profiles, |name, fault| {
            disable(&named("profiles", name), &fault)
        });
        let runners = Runners::new(file.runners, &places, |name, fault| {
            disable(&named("runners", name), &fault)
        });
        let layers = profiles
            .usable()
            .map(|it| (named("profiles", &it.name), &it.declarations));
        for (table, declarations) in layers.chain([(Vec::new(), &file.declarations)]) {
            for (key, fault) in declarations.faults() {
                let key = [table.clone(), key].concat();
                ensure_not_fail_closed(&raw, &key, &place(&key), fault)?;
                disable(&key, fault);
            }
        }

        let placed = file.agents.into_iter().map(|(name, entry)| {
            let line = line_of(text, &named("agents", &name));
            (name, (format!("{path}:{line}"), entry.0))
        });
        let models = file.models.into_iter().map(|(name, entry)| {
            let source = entry.0.and_then(|entry| entry.resolve(&name));
            let source = source.map_err(|fault| disable(&named("models", &name), &fault));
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
            profiles,
            runners,
            declarations: file.declarations,
            plugins: file.plugins,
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

/// To disable such a hook would let through all that it is there to block.
pub(super) fn ensure_not_fail_closed(
    file: &serde_json::Value,
    key: &[String],
    place: &str,
    fault: &str,
) -> Result<(), Refusal> {
    if file.pointer(&format!("/{}/fail_closed", key.join("/"))) != Some(&true.into()) {
        return Ok(());
    }
    let mistake = format!("{place}: a `fail_closed` hook is faulty: {fault}.");
    Err(RefusalCode::InvalidConfiguration.because(mistake))
}

/// Ignoring a misspelt or misplaced rule or limit would leave the user unprotected.
fn is_about_protection(path: &[String]) -> bool {
    let guards = [
        "permissions",
        "deny",
        "ask",
        "isolation",
        "web_search",
        "browser",
        "denied_tools",
        "runner",
        "runners",
        "fail_closed",
        "allowed_sources",
    ];
    path.last()
        .is_some_and(|key| name::likely_meant(key, guards).is_some())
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
        assert!(warnings.contains("/c/config.toml:1: `defualt_agent`"));
        assert!(warnings.contains("Did you mean `default_agent`?"));
        assert!(warnings.contains("It belongs above the first table."));
    }

    #[test]
    fn a_key_outside_its_table_is_told_where_it_belongs() {
        let warnings = parse("url = 'x'\n[[hooks]]\non = 'turn_end'\ncomand = ['a']")
            .unwrap()
            .warnings;
        for (start, part) in [
            (
                "/c/config.toml:1: `url` is not a setting. It belongs under",
                "[models.NAME]",
            ),
            ("/c/config.toml:4: ", "Did you mean `command`?"),
            ("/c/config.toml:2: [hooks.0] is disabled", "it needs one of"),
        ] {
            let fits = |warning: &String| warning.starts_with(start) && warning.contains(part);
            assert!(warnings.iter().any(fits), "{warnings:#?}");
        }
    }

    #[test]
    fn rules_that_would_be_ignored_are_an_error() {
        for text in [
            "[permission]\ndeny = ['shell']",
            "deny = ['shell']",
            "[agents.codex]\ndeny = ['shell']",
            "[permissions]\ndenny = []",
            "[[hooks]]\non = 'before_shell'\nmatch.regex = '('\ncommand = ['a']\nfail_closed = true",
            "[profiles.p]\nweb_serch = 'deny'",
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
    fn an_argument_that_would_break_the_protocol_disables_its_agent() {
        let config = parse("[agents.claude]\nargs = ['--output-format=text']").unwrap();
        let message = config.agents.get("claude").unwrap_err().message;
        assert!(message.contains("`--output-format` in `args`"), "{message}");
    }

    #[test]
    fn a_name_picks_its_preset() {
        let config = parse("[agents.opencode_dev]\ncommand = ['oc', 'acp']").unwrap();
        let agent = config.agents.get("opencode_dev").unwrap();
        assert_eq!(agent.preset.unwrap().name, "opencode");
        assert_eq!(agent.protocol, Protocol::Acp);
    }
}

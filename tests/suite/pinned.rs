//! The real agents that `tests/agents/run` installs, and the settings that keep them offline.

use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::json;

pub const KEY: &str = "scripted-key";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pinned {
    Claude,
    /// With a model that calls each tool directly.
    Codex,
    /// With its default model, which calls tools from a script.
    CodexCodeMode,
    OpenCode,
    Gemini,
    Copilot,
    Pi,
    CodeBuddy,
    /// On this wire. It needs no install.
    Builtin(&'static str),
}

impl Pinned {
    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex | Self::CodexCodeMode => "codex",
            Self::OpenCode => "opencode",
            Self::Gemini => "gemini",
            Self::Copilot => "copilot",
            Self::Pi => "pi",
            Self::CodeBuddy => "codebuddy",
            Self::Builtin(_) => "builtin",
        }
    }

    /// Writes settings under `home` that point the agent at `model_url`, and returns the whole
    /// environment to start it with. Codex refuses a `home` under `/tmp`.
    pub fn environment(self, home: &Path, model_url: &str) -> Vec<(String, String)> {
        self.set_up(home, Some(model_url))
    }

    /// The same with no key and no gateway.
    pub fn logged_out_environment(self, home: &Path) -> Vec<(String, String)> {
        self.set_up(home, None)
    }

    fn set_up(self, home: &Path, model_url: Option<&str>) -> Vec<(String, String)> {
        let path = match self {
            Self::Builtin(_) => "/usr/bin:/bin".to_owned(),
            _ => format!("{}:/usr/bin:/bin", self.programs().display()),
        };
        // In /tmp, agents leave files behind and collide with those of other users.
        let temporary = home.join("tmp");
        fs::create_dir_all(&temporary).unwrap();
        let common = [
            ("HOME", home.to_str().expect("a home named in UTF-8")),
            ("TMPDIR", temporary.to_str().unwrap()),
            ("PATH", &path),
            ("TERM", "xterm-256color"),
            ("LANG", "C.UTF-8"),
            ("OLLAMA_HOST", ""),
        ];
        let api_url = model_url.map(|url| format!("{url}/v1"));
        let own = match self {
            Self::Claude => claude(home, model_url),
            Self::Codex => codex(home, model_url, "gpt-5.5"),
            Self::CodexCodeMode => codex(home, model_url, "gpt-6.3-astra"),
            Self::OpenCode => opencode(home, model_url),
            Self::Gemini => gemini(home, model_url),
            Self::Copilot => copilot(api_url.as_deref()),
            Self::Pi => pi(home, api_url.as_deref()),
            Self::CodeBuddy => codebuddy(api_url.as_deref()),
            Self::Builtin(_) => vec![("SCRIPTED_API_KEY", KEY)],
        };
        let owned = |(name, value): (&str, &str)| (name.to_owned(), value.to_owned());
        common.into_iter().chain(own).map(owned).collect()
    }

    /// Never falls back on the PATH: an agent found there is the developer's own.
    fn programs(self) -> PathBuf {
        let name = self.name();
        env::var_os("AGENT_TUI_PINNED_AGENTS")
            .map(|install| Path::new(&install).join("node_modules/.bin"))
            .filter(|programs| programs.join(name).is_file())
            .unwrap_or_else(|| {
                panic!("no {name} in AGENT_TUI_PINNED_AGENTS: use tests/agents/run for this test")
            })
    }
}

type Variables<'a> = Vec<(&'a str, &'a str)>;

fn claude<'a>(home: &Path, model_url: Option<&'a str>) -> Variables<'a> {
    let mut settings = json!({ "hasCompletedOnboarding": true });
    let mut variables = vec![
        ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
        ("CLAUDE_CODE_MAX_RETRIES", "0"), // it retries even a 401, for minutes
        ("DISABLE_AUTOUPDATER", "1"),
        ("ENABLE_TOOL_SEARCH", "false"), // the scripted model does not search for tools
    ];
    if let Some(url) = model_url {
        settings["customApiKeyResponses"] = json!({ "approved": [KEY] });
        variables.extend([("ANTHROPIC_BASE_URL", url), ("ANTHROPIC_API_KEY", KEY)]);
    }
    write(&home.join(".claude.json"), &settings.to_string());
    variables
}

fn codex(home: &Path, model_url: Option<&str>, model: &str) -> Variables<'static> {
    let mut settings = format!(
        r#"model = "{model}"
check_for_update_on_startup = false
analytics.enabled = false
"#
    );
    let mut variables = Vec::new();
    if let Some(url) = model_url {
        settings += &format!(
            r#"model_provider = "scripted"

[model_providers.scripted]
name = "Scripted"
base_url = "{url}/v1"
wire_api = "responses"
env_key = "SCRIPTED_API_KEY"
request_max_retries = 0
stream_max_retries = 0
"#
        );
        variables.push(("SCRIPTED_API_KEY", KEY));
    }
    write(&home.join(".codex/config.toml"), &settings);
    variables
}

fn opencode(home: &Path, model_url: Option<&str>) -> Variables<'static> {
    // Enabling only ours keeps OpenCode from its hosted models, which need no key.
    let mut settings = json!({ "share": "disabled", "enabled_providers": ["scripted"] });
    if let Some(url) = model_url {
        settings["model"] = json!("scripted/scripted");
        settings["provider"]["scripted"] = json!({
            "npm": "@ai-sdk/openai-compatible",
            "options": { "baseURL": format!("{url}/v1"), "apiKey": KEY },
            "models": { "scripted": { "limit": { "context": 200_000, "output": 32_000 } } },
        });
    }
    let file = home.join(".config/opencode/opencode.json");
    write(&file, &settings.to_string());
    vec![
        ("OPENCODE_DISABLE_AUTOUPDATE", "1"),
        ("OPENCODE_DISABLE_DEFAULT_PLUGINS", "1"),
        ("OPENCODE_DISABLE_LSP_DOWNLOAD", "1"),
        ("OPENCODE_DISABLE_MODELS_FETCH", "1"),
    ]
}

fn gemini<'a>(home: &Path, model_url: Option<&'a str>) -> Variables<'a> {
    let mut settings = json!({
        "model": { "name": "gemini-2.5-pro" }, // or it first asks a model which model to use
        "general": { "enableAutoUpdate": false, "enableAutoUpdateNotification": false },
        "privacy": { "usageStatisticsEnabled": false },
    });
    let mut variables = Vec::new();
    if let Some(url) = model_url {
        settings["security"]["auth"]["selectedType"] = json!("gemini-api-key");
        variables.extend([("GOOGLE_GEMINI_BASE_URL", url), ("GEMINI_API_KEY", KEY)]);
    }
    write(&home.join(".gemini/settings.json"), &settings.to_string());
    variables
}

fn copilot(api_url: Option<&str>) -> Variables<'_> {
    let mut variables = vec![("COPILOT_AUTO_UPDATE", "false")];
    if let Some(url) = api_url {
        variables.extend([
            ("COPILOT_MODEL", "scripted"),
            ("COPILOT_OFFLINE", "true"),
            ("COPILOT_PROVIDER_API_KEY", KEY),
            ("COPILOT_PROVIDER_BASE_URL", url),
        ]);
    }
    variables
}

fn pi(home: &Path, api_url: Option<&str>) -> Variables<'static> {
    if let Some(url) = api_url {
        let provider = json!({
            "api": "openai-completions", "baseUrl": url, "apiKey": KEY,
            "models": [
                { "id": "scripted", "reasoning": true, "input": ["text", "image"] },
                { "id": "understudy", "reasoning": true },
            ],
        });
        let models = json!({ "providers": { "scripted": provider } });
        write(&home.join(".pi/agent/models.json"), &models.to_string());
        let settings = json!({ "defaultProvider": "scripted", "defaultModel": "scripted" });
        write(&home.join(".pi/agent/settings.json"), &settings.to_string());
    }
    vec![
        ("PI_OFFLINE", "1"),
        ("PI_SKIP_VERSION_CHECK", "1"),
        ("PI_TELEMETRY", "0"),
    ]
}

fn codebuddy(api_url: Option<&str>) -> Variables<'_> {
    let mut variables = vec![
        ("CODEBUDDY_DEFER_TOOL_LOADING", "false"), // the scripted model does not search for tools
        ("DISABLE_AUTOUPDATER", "1"),
        ("DISABLE_ERROR_REPORTING", "1"),
        ("DISABLE_TELEMETRY", "1"),
    ];
    if let Some(url) = api_url {
        variables.extend([
            ("CODEBUDDY_API_KEY", KEY),
            ("CODEBUDDY_BASE_URL", url),
            ("CODEBUDDY_MODEL", "scripted"),
        ]);
    }
    variables
}

fn write(file: &Path, content: &str) {
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(file, content).unwrap();
}

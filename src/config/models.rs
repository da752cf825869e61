//! The `[models.NAME]` tables: what the built-in agent can talk to.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Price, Reference};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Api {
    Openai,
    OpenaiResponses,
    Anthropic,
    Gemini,
    Ollama,
}

/// A model for the built-in agent or, without `model`, a gateway to all that its server lists.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct ModelEntry {
    /// The wire that the server speaks.
    api: Option<Api>,
    /// The base URL, such as `http://localhost:8080/v1`. By default, that of the API's maker.
    url: Option<String>,
    /// The server's name for the model.
    model: Option<String>,
    /// The environment variable that holds the key.
    key_env: Option<String>,
    /// Where else the key is: `{ file = "…" }` or `{ command = ["…"] }`.
    key: Option<Reference>,
    /// In tokens. Older history is summarised at 80% of it.
    context_window: Option<u32>,
    /// Dollars for a million tokens.
    price: Option<Price>,
    /// Set to false for a server that refuses to be asked for reasoning, or to be sent it back.
    reasoning: Option<bool>,
    /// Runs a reply that is only JSON with `name` and `arguments` as a tool call.
    text_tool_calls: bool,
}

/// A server of models, and how to use it.
#[derive(Clone, Debug, PartialEq)]
pub struct ModelSource {
    pub name: String,
    pub api: Api,
    pub url: String,
    /// `None` for a gateway.
    pub model: Option<String>,
    pub key: Option<Reference>,
    pub context_window: Option<u32>,
    pub price: Option<Price>,
    pub reasoning: bool,
    pub text_tool_calls: bool,
}

impl ModelSource {
    /// The service of the API's maker, with its usual key variable.
    pub fn official(name: &str, api: Api) -> Self {
        let (url, key) = match api {
            Api::Openai | Api::OpenaiResponses => {
                ("https://api.openai.com/v1", Some("OPENAI_API_KEY"))
            }
            Api::Anthropic => ("https://api.anthropic.com/v1", Some("ANTHROPIC_API_KEY")),
            Api::Gemini => (
                "https://generativelanguage.googleapis.com/v1beta",
                Some("GEMINI_API_KEY"),
            ),
            Api::Ollama => ("http://localhost:11434", None),
        };
        Self {
            name: name.to_owned(),
            api,
            url: url.to_owned(),
            model: None,
            key: key.map(|name| Reference::Env(name.to_owned())),
            context_window: None,
            price: None,
            reasoning: true,
            text_tool_calls: false,
        }
    }
}

impl ModelEntry {
    pub(super) fn resolve(self, name: &str) -> Result<ModelSource, String> {
        let api = (self.api)
            .ok_or("it needs an `api`: openai, openai-responses, anthropic, gemini or ollama")?;
        let official = ModelSource::official(name, api);
        let key = match (self.key_env, self.key) {
            (Some(_), Some(_)) => return Err("it has both `key_env` and `key`".to_owned()),
            (Some(name), None) if name.contains(|c: char| !c.is_alphanumeric() && c != '_') => {
                return Err("`key_env` must name a variable, not hold the key".to_owned());
            }
            (variable, key) => variable.map(Reference::Env).or(key),
        };
        Ok(ModelSource {
            // A maker's key goes to no other server unless the entry names it.
            key: key.or(official.key.filter(|_| self.url.is_none())),
            url: self.url.unwrap_or(official.url),
            model: self.model,
            context_window: self.context_window.filter(|&tokens| tokens > 0),
            price: self.price,
            reasoning: self.reasoning.unwrap_or(true),
            text_tool_calls: self.text_tool_calls,
            ..official
        })
    }
}

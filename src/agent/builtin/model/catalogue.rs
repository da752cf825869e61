//! Which models there are, and which of them a name means.
//!
//! An entry with one model goes by its own name. Those of a gateway or a provider are `NAME/MODEL`.

use std::collections::BTreeMap;
use std::net::TcpStream;
use std::time::Duration;

use futures_util::future::join_all;
use tokio::time::timeout;

use super::{EFFORTS, Server};
use crate::agent::http;
use crate::agent::secrets;
use crate::config::{Agent, Api, ModelSource, Reference};
use crate::model::{Failure, FailureCode, ModelInfo, name};

const LIST_PATIENCE: Duration = Duration::from_secs(10);
const KNOCK_PATIENCE: Duration = Duration::from_millis(300);
const OLLAMA: &str = "ollama";
const OLLAMA_HOST: &str = "OLLAMA_HOST";

/// A service that is used, with no configuration, if its key is set.
struct Provider {
    name: &'static str,
    api: Api,
    /// Names another server to send the key to, and the path that the vendor's own clients add.
    base_url: (&'static str, &'static str),
    default_model: &'static str,
    /// The least that its current models have.
    context_window: u32,
}

const PROVIDERS: &[Provider] = &[
    Provider {
        name: "anthropic",
        api: Api::Anthropic,
        base_url: ("ANTHROPIC_BASE_URL", "/v1"),
        default_model: "claude-sonnet-5-6",
        context_window: 200_000,
    },
    Provider {
        name: "openai",
        api: Api::OpenaiResponses,
        base_url: ("OPENAI_BASE_URL", ""),
        default_model: "gpt-5.5",
        context_window: 272_000,
    },
    Provider {
        name: "gemini",
        api: Api::Gemini,
        base_url: ("GOOGLE_GEMINI_BASE_URL", "/v1beta"),
        default_model: "gemini-3.1-pro-preview",
        context_window: 1_000_000,
    },
];

pub struct Catalogue {
    /// The user's first. Ollama is last, whether it runs or not.
    sources: Vec<ModelSource>,
    entries: BTreeMap<String, Result<ModelSource, String>>,
    env: BTreeMap<String, String>,
}

pub struct Choice {
    pub source: ModelSource,
    /// The server's name for it.
    pub model: String,
}

impl Catalogue {
    pub fn of(agent: &Agent) -> Self {
        let variable = |name: &str| secrets::variable(name, &agent.env);
        let is_set = |name: &str| variable(name).filter(|value| !value.is_empty());
        let provided = |provider: &Provider| {
            let mut source = ModelSource::official(provider.name, provider.api);
            is_set(key_variable(&source)?)?;
            source.context_window = Some(provider.context_window);
            let (name, path) = provider.base_url;
            if let Some(url) = is_set(name) {
                source.url = format!("{}{path}", url.trim_end_matches('/'));
                // Far more servers imitate the chat API than the Responses API.
                if source.api == Api::OpenaiResponses {
                    (source.api, source.context_window) = (Api::Openai, None);
                }
            }
            Some(source)
        };
        let mut sources: Vec<_> = agent.models.values().flatten().cloned().collect();
        for found in PROVIDERS
            .iter()
            .filter_map(provided)
            .chain(ollama(variable(OLLAMA_HOST)))
        {
            if !agent.models.contains_key(&found.name) {
                sources.push(found);
            }
        }
        Self {
            sources,
            entries: agent.models.clone(),
            env: agent.env.clone(),
        }
    }

    /// The variables that hold keys, which no command of the model's should be able to print.
    pub fn key_variables(&self) -> impl Iterator<Item = &str> {
        self.sources.iter().filter_map(key_variable)
    }

    /// Without opening a connection.
    pub fn check(&self) -> Result<(), Failure> {
        let is_guess = |source: &ModelSource| *source == ModelSource::official(OLLAMA, Api::Ollama);
        match self.entries.is_empty()
            && self.sources.iter().all(is_guess)
            && which::which(OLLAMA).is_err()
        {
            true => Err(no_model()),
            false => Ok(()),
        }
    }

    /// Also finds an Ollama that is not installed here, such as one in a container.
    pub fn confirm(&self) -> Result<(), Failure> {
        let is_listening = |source: &ModelSource| {
            let addresses = http::parse(&source.url).ok()?.socket_addrs(|| None).ok()?;
            let knock = |address| TcpStream::connect_timeout(address, KNOCK_PATIENCE).ok();
            addresses.iter().find_map(knock)
        };
        self.check().or_else(|failure| {
            self.sources
                .iter()
                .find_map(is_listening)
                .map(drop)
                .ok_or(failure)
        })
    }

    /// A server that cannot be reached costs only its own models.
    pub async fn list(&self) -> Vec<ModelInfo> {
        let describe = |choice: Choice| {
            let url = http::parse(&choice.source.url).ok()?;
            let efforts = EFFORTS.iter().filter(|_| choice.source.reasoning);
            let source = &choice.source;
            let is_managed = source.model.is_none() && self.entries.contains_key(&source.name);
            let mark = if is_managed {
                ", managed by the gateway"
            } else {
                ""
            };
            Some(ModelInfo {
                id: choice.id(),
                name: format!("{} → {}{mark}", choice.model, url.authority()),
                efforts: efforts.map(|&effort| effort.to_owned()).collect(),
                takes_images: true,
                fast_mode: None,
            })
        };
        self.choices()
            .await
            .into_iter()
            .filter_map(describe)
            .collect()
    }

    pub async fn choose(&self, wanted: Option<&str>) -> Result<Choice, Failure> {
        // A mistake in the entry that was meant must not send the prompt somewhere else.
        let meant = match wanted {
            Some(wanted) => self.entries.get(wanted.split('/').next().unwrap_or(wanted)),
            None => self.entries.values().next(),
        };
        if let Some(Err(mistake)) = meant {
            return Err(Failure::new(FailureCode::AgentUnavailable, mistake));
        }
        let Some(wanted) = wanted else {
            return self
                .default_of(self.sources.first().ok_or_else(no_model)?)
                .await;
        };
        if let Some(source) = self.sources.iter().find(|source| source.name == wanted) {
            return self.default_of(source).await;
        }
        if let Some((name, model)) = wanted.split_once('/')
            && let Some(source) = self.sources.iter().find(|source| source.name == name)
        {
            return Ok(Choice::new(source, model));
        }
        let (mut fitting, others): (Vec<_>, Vec<_>) = self
            .choices()
            .await
            .into_iter()
            .partition(|choice| choice.model == wanted);
        let ids = |choices: &[Choice]| choices.iter().map(Choice::id).collect::<Vec<_>>();
        let (message, remedy) = match fitting.len() {
            1 => return Ok(fitting.remove(0)),
            0 => (
                format!("There is no model `{wanted}`."),
                match name::likely_meant(wanted, ids(&others).iter().map(String::as_str)) {
                    Some(meant) => format!("Did you mean `{meant}`?"),
                    None => "Pick one with /model, set its provider's key, or add it under [models] in config.toml.".to_owned(),
                },
            ),
            _ => (
                format!("More than one server has `{wanted}`."),
                format!("Name one of {}.", ids(&fitting).join(", ")),
            ),
        };
        Err(Failure::new(FailureCode::AgentUnavailable, message).remedied_by(remedy))
    }

    async fn choices(&self) -> Vec<Choice> {
        let lists = join_all(self.sources.iter().map(|source| self.choices_of(source))).await;
        lists.into_iter().flatten().flatten().collect()
    }

    async fn choices_of(&self, source: &ModelSource) -> Result<Vec<Choice>, Failure> {
        let models = match &source.model {
            Some(model) => vec![model.clone()],
            None => {
                let server = Server::open(source, &self.env).await?;
                let listed = timeout(LIST_PATIENCE, server.models()).await;
                listed.unwrap_or_else(|_| Err(server.silence()))?
            }
        };
        Ok(models
            .iter()
            .map(|model| Choice::new(source, model))
            .collect())
    }

    async fn default_of(&self, source: &ModelSource) -> Result<Choice, Failure> {
        let is_its_own =
            |provider: &&Provider| provider.name == source.name && provider.api == source.api;
        if let Some(provider) = PROVIDERS
            .iter()
            .find(is_its_own)
            .filter(|_| source.model.is_none())
        {
            return Ok(Choice::new(source, provider.default_model));
        }
        let mut choices = self.choices_of(source).await?.into_iter();
        choices
            .find(|choice| !choice.model.contains("embed"))
            .ok_or_else(|| {
                let message = format!("`{}` lists no models.", source.name);
                Failure::new(FailureCode::AgentUnavailable, message)
                    .remedied_by("Load one there, or name one with --model.")
            })
    }
}

impl Choice {
    fn new(source: &ModelSource, model: &str) -> Self {
        Self {
            source: source.clone(),
            model: model.to_owned(),
        }
    }

    pub fn id(&self) -> String {
        match self.source.model.as_ref() == Some(&self.model) {
            true => self.source.name.clone(),
            false => format!("{}/{}", self.source.name, self.model),
        }
    }
}

fn key_variable(source: &ModelSource) -> Option<&str> {
    match source.key.as_ref()? {
        Reference::Env(name) => Some(name),
        Reference::File(_) | Reference::Command(_) => None,
    }
}

/// Ollama takes a host with or without a scheme and a port. An empty one turns it off here.
fn ollama(host: Option<String>) -> Option<ModelSource> {
    let mut source = ModelSource::official(OLLAMA, Api::Ollama);
    match host {
        None => {}
        Some(host) if host.is_empty() => return None,
        Some(host) if host.contains("://") => source.url = host,
        Some(host) if host.contains(':') => source.url = format!("http://{host}"),
        Some(host) => source.url = format!("http://{host}:11434"),
    }
    Some(source)
}

fn no_model() -> Failure {
    Failure::new(FailureCode::AgentUnavailable, "The built-in agent has no model.").remedied_by(
        "Set ANTHROPIC_API_KEY, OPENAI_API_KEY or GEMINI_API_KEY, start Ollama, or add [models.NAME] to config.toml.",
    )
}

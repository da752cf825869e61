//! One server of models: its address, its key, and what to tell the user when it fails.

use std::collections::BTreeMap;
use std::time::Duration;

use genai::adapter::AdapterKind;
use genai::resolver::{AuthData, Endpoint, ProviderConfig};
use genai::{Client, ModelIden, ServiceTarget};
use reqwest::Url;
use serde_json::Value;

use super::fault::{Fault, Kind};
use crate::agent::http;
use crate::agent::json::Lenient;
use crate::agent::secrets;
use crate::config::{Api, ModelSource};
use crate::model::{Failure, FailureCode};

const GLANCE: Duration = Duration::from_secs(2);

pub struct Server {
    pub source: ModelSource,
    pub client: Client,
    url: Url,
    key: String,
}

impl Server {
    pub async fn open(
        source: &ModelSource,
        env: &BTreeMap<String, String>,
    ) -> Result<Self, Failure> {
        let unusable = |fault: String| {
            let message = format!("The model `{}` cannot be used: {fault}.", source.name);
            Failure::new(FailureCode::AgentUnavailable, message).remedied_by(format!(
                "Fix that, or [models.{}] in config.toml.",
                source.name
            ))
        };
        let url =
            http::parse(&format!("{}/", source.url.trim_end_matches('/'))).map_err(unusable)?;
        let key = match &source.key {
            Some(reference) => secrets::resolve(reference, env).await.map_err(unusable)?,
            None => String::new(),
        };
        if !key.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(unusable(
                "its key has spaces or unusual characters in it".to_owned(),
            ));
        }
        let builder = Client::builder().with_reqwest(http::client(&url).map_err(unusable)?);
        Ok(Self {
            source: source.clone(),
            client: builder
                .build()
                .map_err(|error| unusable(error.to_string()))?,
            url,
            key,
        })
    }

    pub fn host(&self) -> &str {
        self.url.authority()
    }

    pub fn target(&self, model: &str) -> ServiceTarget {
        let adapter = match self.source.api {
            Api::Openai => AdapterKind::OpenAI,
            Api::OpenaiResponses => AdapterKind::OpenAIResp,
            Api::Anthropic => AdapterKind::Anthropic,
            Api::Gemini => AdapterKind::Gemini,
            Api::Ollama => AdapterKind::Ollama,
        };
        ServiceTarget {
            endpoint: Endpoint::from_owned(self.url.as_str()),
            auth: AuthData::from_single(&self.key),
            model: ModelIden::new(adapter, model.to_owned()),
        }
    }

    pub async fn models(&self) -> Result<Vec<String>, Failure> {
        let ServiceTarget {
            endpoint,
            auth,
            model,
        } = self.target("");
        let provider = ProviderConfig::from_endpoint(endpoint).with_auth(auth);
        let listed = self
            .client
            .all_model_names(model.adapter_kind, provider)
            .await;
        listed.map_err(|error| self.failure(&Fault::of(&error)))
    }

    pub fn bearer(&self) -> Option<String> {
        (!self.key.is_empty()).then(|| format!("Bearer {}", self.key))
    }

    /// For Ollama.
    pub async fn loaded_context(&self, model: &str) -> Option<u32> {
        let request = http::client(&self.url)
            .ok()?
            .get(self.url.join("api/ps").ok()?);
        let loaded: Value = request
            .timeout(GLANCE)
            .send()
            .await
            .ok()?
            .json()
            .await
            .ok()?;
        let is_it =
            |entry: &&Value| entry["name"] == model || entry["name"] == format!("{model}:latest");
        loaded["models"].list().iter().find(is_it)?["context_length"].count()
    }

    pub fn silence(&self) -> Failure {
        Failure::new(
            FailureCode::Timeout,
            format!("{} did not answer in time.", self.host()),
        )
    }

    pub fn failure(&self, fault: &Fault) -> Failure {
        let (host, name) = (self.host(), &self.source.name);
        let failure = |code, words: &str| {
            Failure::new(code, format!("{host} {words}.")).caused_by(&fault.cause)
        };
        match fault.kind {
            Kind::Key => match &self.source.key {
                Some(reference) => failure(FailureCode::Auth, "refused the key")
                    .remedied_by(format!("Check the key in {reference}.")),
                None => failure(FailureCode::Auth, "wants a key").remedied_by(format!(
                    "Name its variable in `key_env` under [models.{name}]."
                )),
            },
            Kind::Quota => failure(
                FailureCode::Quota,
                "says that your credit or quota is used up",
            )
            .remedied_by("Add credit or wait, or pick another model with /model."),
            Kind::Overflow => failure(
                FailureCode::Rejected,
                "cannot fit this in the model's context",
            )
            .remedied_by("Send less at once, or pick a model with a larger context with /model."),
            Kind::Redirect => failure(
                FailureCode::Rejected,
                "redirects to another server, and was not followed",
            )
            .remedied_by(format!(
                "If you trust that server, set it as `url` under [models.{name}]."
            )),
            Kind::Refused => failure(FailureCode::Rejected, "refused the request").remedied_by(
                "Check the model's name, `url` and `api`, or pick another with /model.",
            ),
            Kind::Busy(Some(wait)) => failure(
                FailureCode::UpstreamOverloaded,
                &format!(
                    "is overloaded or limits your rate, and asks for a wait of {} s",
                    wait.as_secs()
                ),
            ),
            Kind::Busy(None) => failure(
                FailureCode::UpstreamOverloaded,
                "is overloaded or limits your rate",
            ),
            Kind::Broken(_) => failure(FailureCode::UpstreamError, "did not answer properly"),
        }
    }
}

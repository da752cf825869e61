//! Points an agent at one of the user's `[models]` for one launch, leaving its own login alone.

use std::path::PathBuf;

use super::home;
use crate::agent::{Launch, secrets};
use crate::config::{Api, Gateway, ModelSource};
use crate::model::Protocol;

/// A server with one model, for an agent that names a model together with its provider.
#[derive(Clone, Debug, PartialEq)]
pub struct Provider {
    pub api: Api,
    pub url: String,
    pub model: String,
    pub context_window: u32,
}

impl Provider {
    pub const NAME: &str = "agent-tui";
    /// The variable that holds its key.
    pub const KEY: &str = "AGENT_TUI_GATEWAY_KEY";
    const USUAL_WINDOW: u32 = 128_000;
}

pub(super) async fn point(launch: &mut Launch, name: &str) -> Result<(), String> {
    let source = match launch.agent.models.get(name) {
        Some(Ok(source)) => source.clone(),
        Some(Err(fault)) => return Err(fault.trim_end_matches('.').to_owned()),
        None => return Err(format!("there is no [models.{name}] to be its gateway")),
    };
    let model = &mut launch.settings.model;
    if launch.agent.protocol == Protocol::Builtin {
        *model = Some(match model.take() {
            Some(model) if model.split('/').next() == Some(name) => model,
            Some(model) => format!("{name}/{model}"),
            None => name.to_owned(),
        });
        return Ok(());
    }
    let gateway = launch.agent.kind().gateway.as_ref();
    let gateway = gateway.ok_or("it cannot be pointed at a gateway")?;
    if launch.place.destination().is_some() && crate::config::is_local(&source.url) {
        return Err(format!(
            "on a runner, `localhost` is another machine; give [models.{name}] an address that holds there"
        ));
    }
    *model = model.take().or(source.model.clone());
    // With no key at all, it would send the gateway its own login.
    let key = match &source.key {
        Some(reference) => secrets::resolve(reference, &launch.agent.env).await?,
        None => "none".to_owned(),
    };
    match gateway {
        Gateway::Switches { api, env, args } if *api == source.api => {
            switch(launch, &source, &key, env, args);
            Ok(())
        }
        Gateway::Gemini if source.api == Api::Gemini => {
            let env = [
                ("GOOGLE_GEMINI_BASE_URL", "{root}"),
                ("GEMINI_API_KEY", "{key}"),
            ];
            switch(launch, &source, &key, &env, &[]);
            ensure_gemini_uses_a_key(launch)
        }
        Gateway::Provider if source.api != Api::Ollama => provide(launch, source, key),
        _ => Err(format!("it does not speak the `api` of [models.{name}]")),
    }
}

fn switch(
    launch: &mut Launch,
    source: &ModelSource,
    key: &str,
    env: &[(&str, &str)],
    args: &[&str],
) {
    let url = source.url.trim_end_matches('/').replace('"', "%22");
    let root = url.trim_end_matches("/v1").trim_end_matches("/v1beta");
    let fill = |text: &str| text.replace("{url}", &url).replace("{root}", root);
    let variable = |&(name, value): &(&str, &str)| (name.into(), fill(value).replace("{key}", key));
    launch.agent.env.extend(env.iter().map(variable));
    launch
        .agent
        .extra_args
        .extend(args.iter().map(|arg| fill(arg)));
}

fn ensure_gemini_uses_a_key(launch: &Launch) -> Result<(), String> {
    if launch.place.destination().is_some() {
        return Err(
            "it takes a gateway only on this machine, where its settings can be checked".to_owned(),
        );
    }
    let variable = |name| secrets::variable(name, &launch.agent.env).filter(|dir| !dir.is_empty());
    let home = PathBuf::from(
        variable("GEMINI_CLI_HOME")
            .or(variable("HOME"))
            .unwrap_or_default(),
    );
    match home::read(&home.join(".gemini/settings.json"))?["security"]["auth"]["selectedType"]
        .as_str()
    {
        None | Some("gemini-api-key" | "gateway") => Ok(()),
        Some(login) => Err(format!(
            "its settings choose the login `{login}`, which would go past the gateway; give the profile `home = \"dedicated\"`"
        )),
    }
}

fn provide(launch: &mut Launch, source: ModelSource, key: String) -> Result<(), String> {
    let prefix = format!("{}/", Provider::NAME);
    let model = launch.settings.model.take().ok_or_else(|| {
        format!(
            "it needs a model for [models.{}]: give that or the profile a `model`",
            source.name
        )
    })?;
    let model = model.strip_prefix(&prefix).unwrap_or(&model).to_owned();
    launch.settings.model = Some(prefix + &model);
    launch.agent.env.insert(Provider::KEY.to_owned(), key);
    launch.kit.provider = Some(Provider {
        api: source.api,
        url: source.url.trim_end_matches('/').to_owned(),
        model,
        context_window: source.context_window.unwrap_or(Provider::USUAL_WINDOW),
    });
    Ok(())
}

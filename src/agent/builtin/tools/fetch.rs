//! A page as text.

use std::time::Duration;

use reqwest::Url;
use reqwest::header::{CONTENT_TYPE, LOCATION};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Action, Call, Mishap, Output};
use crate::agent::builtin::clip::RESULT_BYTES;
use crate::agent::http;
use crate::model::{Tool, ToolKind};

const PATIENCE: Duration = Duration::from_secs(60);
const PAGE_BYTES: usize = 5 * 1024 * 1024;

/// Get a web page as text.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Fetch {
    url: String,
    /// Byte to read on from
    offset: Option<usize>,
}

impl Action for Fetch {
    const NAME: &str = "fetch";
    const ALIAS: &str = "webfetch";
    const IS_PARALLEL: bool = true;

    /// As parsed, so that the rules judge the host that is then asked.
    fn describe(&self, _: &Call) -> Result<Tool, String> {
        Ok(Tool::new(
            Self::NAME,
            ToolKind::Fetch,
            http::parse(&self.url)?.as_str(),
        ))
    }

    async fn run(self, call: &Call<'_>) -> Result<Output, Mishap> {
        let text = call
            .unless_cancelled(get(http::parse(&self.url)?))
            .await??;
        let start = text.floor_char_boundary(self.offset.unwrap_or(0));
        let end = text.floor_char_boundary(start + RESULT_BYTES);
        Ok(match end < text.len() {
            true => format!(
                "{}\n[more follows: read on with offset {end}]",
                &text[start..end]
            )
            .into(),
            false => text[start..].into(),
        })
    }
}

async fn get(url: Url) -> Result<String, String> {
    let failed = |error: reqwest::Error| format!("Cannot fetch it: {}.", http::root_cause(&error));
    let request = http::client(&url)?.get(url).timeout(PATIENCE);
    let mut response = request.send().await.map_err(failed)?;
    let header = |name| Some(response.headers().get(name)?.to_str().ok()?.to_owned());
    let is_html = header(CONTENT_TYPE).is_some_and(|kind| kind.contains("html"));
    let status = response.status();
    if let Some(target) = header(LOCATION).filter(|_| status.is_redirection()) {
        return Ok(format!(
            "It redirects to {target}, which takes a call of its own."
        ));
    }
    if !status.is_success() {
        return Err(format!("The server answered {status}."));
    }
    let body = http::read_up_to(PAGE_BYTES, &mut response)
        .await
        .map_err(failed)?;
    if body.len() > PAGE_BYTES {
        return Err("It is over 5 MiB. Download it with a shell command.".to_owned());
    }
    match String::from_utf8_lossy(&body) {
        text if text.contains('\0') => {
            Err("It is not text. Download it with a shell command.".to_owned())
        }
        text if is_html => Ok(nanohtml2text::html2text(&text).replace('\r', "")),
        text => Ok(text.into_owned()),
    }
}

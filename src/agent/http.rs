//! HTTP clients that never leave the server that they were made for.

use std::collections::{BTreeMap, HashMap};
use std::error::Error;
use std::time::Duration;

use reqwest::header::{HeaderName, HeaderValue};
use reqwest::redirect::Policy;
use reqwest::{Client, Response, Url};

use crate::config::is_loopback;

const CONNECT_PATIENCE: Duration = Duration::from_secs(15);
const MOST_REDIRECTS: usize = 5;

pub(super) fn parse(url: &str) -> Result<Url, String> {
    match Url::parse(url) {
        Ok(url) if !url.username().is_empty() || url.password().is_some() => {
            Err("a URL must not hold a login".to_owned())
        }
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        _ => Err(format!("`{url}` is not an http:// or https:// URL")),
    }
}

/// A redirect to another host, port or scheme is returned and not followed, so no key, prompt or
/// unapproved request goes there.
pub(super) fn client(url: &Url) -> Result<Client, String> {
    let origin = url.origin();
    let redirects = Policy::custom(move |attempt| {
        match attempt.url().origin() == origin && attempt.previous().len() <= MOST_REDIRECTS {
            true => attempt.follow(),
            false => attempt.stop(),
        }
    });
    client_with(redirects, url)
}

pub(super) fn client_with(redirects: Policy, url: &Url) -> Result<Client, String> {
    // It fails only if an earlier client has done it.
    #[expect(
        deprecated,
        reason = "the other provider is eight times the C to build, for post-quantum key exchange"
    )]
    rustls::crypto::ring::default_provider()
        .install_default()
        .ok();
    let mut builder = Client::builder()
        .user_agent(concat!("agent-tui/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT_PATIENCE)
        .redirect(redirects);
    if is_loopback(url) {
        builder = builder.no_proxy();
        if url.scheme() == "http" {
            // Loading the system's certificates would take longer than the rest of a launch.
            builder = builder.tls_certs_only([]);
        }
    }
    builder.build().map_err(|error| root_cause(&error))
}

pub(super) fn headers(
    given: &BTreeMap<String, String>,
) -> Result<HashMap<HeaderName, HeaderValue>, String> {
    let header = |(name, value): (&String, &String)| {
        let parsed = HeaderName::try_from(name)
            .ok()
            .zip(HeaderValue::try_from(value).ok());
        parsed.ok_or_else(|| format!("its header `{name}` is not valid in HTTP"))
    };
    given.iter().map(header).collect()
}

/// The body, or more than `bytes` of its start.
pub(super) async fn read_up_to(bytes: usize, response: &mut Response) -> reqwest::Result<Vec<u8>> {
    let mut body = Vec::new();
    while body.len() <= bytes
        && let Some(chunk) = response.chunk().await?
    {
        body.extend(chunk);
    }
    Ok(body)
}

/// The outer errors say only that a request failed.
pub(super) fn root_cause(error: &(dyn Error + 'static)) -> String {
    let chain = std::iter::successors(Some(error), |&error| error.source());
    chain.last().unwrap_or(error).to_string()
}

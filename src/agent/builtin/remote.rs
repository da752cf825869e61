//! The built-in agent's clients, lent for single calls to hooks and to checks of the set-up.

use std::collections::BTreeMap;

use serde_json::Value;

use super::mcp::Link;
use crate::agent::http;
use crate::agent::{Launch, McpServer};

const REPLY_BYTES: usize = 64 * 1024;

/// Returns the start of the reply.
pub async fn post(
    url: &str,
    headers: &BTreeMap<String, String>,
    body: &Value,
) -> Result<String, String> {
    let url = http::parse(url)?;
    let failed = |error: reqwest::Error| http::root_cause(&error);
    let request = http::client(&url)?
        .post(url)
        .headers(http::headers(headers)?.into_iter().collect());
    let mut response = request.json(body).send().await.map_err(failed)?;
    if !response.status().is_success() {
        return Err(format!("the server answered {}", response.status()));
    }
    let reply = http::read_up_to(REPLY_BYTES, &mut response)
        .await
        .map_err(failed)?;
    Ok(String::from_utf8_lossy(&reply).into_owned())
}

/// Whether `path` on the server of `url` answers with no error.
pub async fn probe(url: &str, path: &str) -> Result<(), String> {
    let mut url = http::parse(url)?;
    let (path_alone, query) = path
        .split_once('?')
        .map_or((path, None), |(path, query)| (path, Some(query)));
    url.set_path(path_alone);
    url.set_query(query);
    let answer = http::client(&url)?.get(url).send().await;
    match answer.map_err(|error| http::root_cause(&error))?.status() {
        status if status.as_u16() < 400 => Ok(()),
        status => Err(format!("{path} answered {status}")),
    }
}

pub async fn count_tools(server: &McpServer, launch: &Launch) -> Result<usize, String> {
    let (link, tools) = Link::open(server, launch).await?;
    link.close().await;
    Ok(tools.len())
}

pub async fn call_tool(
    server: &McpServer,
    launch: &Launch,
    tool: &str,
    arguments: &Value,
) -> Result<String, String> {
    let (link, tools) = Link::open(server, launch).await?;
    let subject = format!("{}/{tool}", server.name);
    let output = match tools.iter().find(|remote| remote.subject == subject) {
        Some(remote) => {
            remote
                .call(arguments.as_object().cloned().unwrap_or_default())
                .await
        }
        None => Err(format!("there is no tool {subject}")),
    };
    link.close().await;
    output.map(|output| output.text)
}

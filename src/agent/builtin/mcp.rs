//! The tools of MCP servers, over stdio and HTTP.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Duration;

use futures_util::future::join_all;
use genai::chat::{Binary, Tool};

use rmcp::model::{CallToolRequestParams, JsonObject};
use rmcp::service::{Peer, RunningService};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::{RoleClient, ServiceExt};
use sha2::{Digest, Sha256};
use tokio::time::timeout;

use super::tools::Output;
use crate::agent::http;
use crate::agent::json::Lenient;
use crate::agent::kit::server_fault;
use crate::agent::{Launch, McpServer, Report, Reporter};
use crate::config::ServerKind;

use crate::model::text;
use crate::runner::locked;
use crate::runner::{Invocation, Place, Process};

const START_PATIENCE: Duration = Duration::from_secs(30);
const CALL_PATIENCE: Duration = Duration::from_secs(600);
const EXIT_PATIENCE: Duration = Duration::from_millis(500);
/// The strictest of the APIs' limits.
const NAME_BYTES: usize = 64;

#[derive(Default)]
pub(super) struct Servers {
    pub tools: Vec<Remote>,
    links: Mutex<Vec<Link>>,
}

pub(super) struct Remote {
    /// What the model calls it.
    pub name: String,
    /// What rules call it: `server/tool`.
    pub subject: String,
    declared: rmcp::model::Tool,
    peer: Peer<RoleClient>,
}

pub(super) struct Link {
    service: RunningService<RoleClient, ()>,
    process: Option<Process>,
}

impl Servers {
    /// One that fails is reported and left out.
    pub async fn connect(launch: &Launch, reporter: &Reporter) -> Self {
        let declared = &launch.kit.servers;
        let results = join_all(declared.iter().map(|server| Link::open(server, launch))).await;
        let mut servers = Self::default();
        for (server, result) in declared.iter().zip(results) {
            let state = result.map(|(link, tools)| {
                let count = tools.len();
                servers.tools.extend(tools);
                locked(&servers.links).push(link);
                Some(count)
            });
            reporter.say(|out| out.report(Report::Server(server.name.clone(), state)));
        }
        servers
    }

    pub async fn close(&self) {
        let links = std::mem::take(&mut *locked(&self.links));
        join_all(links.into_iter().map(Link::close)).await;
    }
}

impl Link {
    pub async fn open(server: &McpServer, launch: &Launch) -> Result<(Self, Vec<Remote>), String> {
        let opened = timeout(START_PATIENCE, Self::try_open(server, launch)).await;
        opened.unwrap_or_else(|_| Err("it did not answer in 30 s".to_owned()))
    }

    pub async fn close(mut self) {
        self.service.close_with_timeout(EXIT_PATIENCE).await.ok();
        if let Some(process) = self.process {
            process.end(EXIT_PATIENCE).await;
        }
    }

    async fn try_open(server: &McpServer, launch: &Launch) -> Result<(Self, Vec<Remote>), String> {
        let link = match server.kind {
            ServerKind::Stdio => {
                let invocation = Invocation {
                    program: (&server.target).into(),
                    args: server.args.clone(),
                    env: launch
                        .agent
                        .env
                        .clone()
                        .into_iter()
                        .chain(server.variables.clone())
                        .collect(),
                    dir: launch.dir.clone(),
                };
                Self::spawn(&launch.place, &invocation).await?
            }
            ServerKind::Http | ServerKind::Sse => {
                Self::dial(&server.target, &server.variables).await?
            }
        };
        let declared = link
            .service
            .list_all_tools()
            .await
            .map_err(|error| error.to_string())?;
        let remote = |declared: rmcp::model::Tool| Remote {
            name: tool_name(&server.name, &declared.name),
            subject: format!("{}/{}", server.name, declared.name),
            declared,
            peer: link.service.peer().clone(),
        };
        let tools = declared.into_iter().map(remote).collect();
        Ok((link, tools))
    }

    async fn spawn(place: &Place, invocation: &Invocation) -> Result<Self, String> {
        let cannot_run = |error| format!("cannot run `{}`: {error}", invocation.program.display());
        let (mut process, mut pipes) = place.spawn(invocation).map_err(cannot_run)?;
        // A full pipe would stall it, and what it logs may hold its secrets.
        tokio::spawn(
            async move { tokio::io::copy(&mut pipes.stderr, &mut tokio::io::sink()).await },
        );
        match ().serve((pipes.stdout, pipes.stdin)).await {
            Ok(service) => Ok(Self {
                service,
                process: Some(process),
            }),
            Err(error) => Err(match timeout(EXIT_PATIENCE, process.exited()).await {
                Ok(Ok(status)) => format!("it ended ({status}); run it yourself to see why"),
                _ => error.to_string(),
            }),
        }
    }

    async fn dial(url: &str, headers: &BTreeMap<String, String>) -> Result<Self, String> {
        let config = StreamableHttpClientTransportConfig::with_uri(url)
            .custom_headers(http::headers(headers)?);
        let transport =
            StreamableHttpClientTransport::with_client(http::client(&http::parse(url)?)?, config);
        let service = ()
            .serve(transport)
            .await
            .map_err(|error| server_fault(&http::root_cause(&error)))?;
        Ok(Self {
            service,
            process: None,
        })
    }
}

impl Remote {
    pub fn definition(&self) -> Tool {
        Tool::new(self.name.clone())
            .with_description(self.declared.description.as_deref().unwrap_or_default())
            .with_schema(JsonObject::clone(&self.declared.input_schema).into())
            .with_strict(false)
    }

    pub async fn call(&self, arguments: JsonObject) -> Result<Output, String> {
        let params =
            CallToolRequestParams::new(self.declared.name.clone()).with_arguments(arguments);
        let result = timeout(CALL_PATIENCE, self.peer.call_tool(params)).await;
        let result = result.map_err(|_| "The MCP server did not answer in ten minutes.")?;
        let result = result.map_err(|error| format!("The MCP server failed: {error}."))?;
        let result = serde_json::to_value(result).unwrap_or_default();

        let (mut texts, mut images) = (Vec::new(), Vec::new());
        for block in result["content"].list() {
            match block["text"]
                .as_str()
                .or(block["resource"]["text"].as_str())
            {
                Some(text) => texts.push(text.to_owned()),
                None if block["type"] == "image" => {
                    images.push(Binary::from_base64(
                        block["mimeType"].text(),
                        block["data"].text(),
                        None,
                    ));
                }
                None => texts.push(format!(
                    "[{} {}]",
                    block["type"].text(),
                    block["uri"].text()
                )),
            }
        }
        if texts.is_empty() {
            texts.extend(result["structuredContent"].pretty());
        }
        let text = texts.join("\n");
        match result["isError"].is_true() {
            true => Err(text),
            false => Ok(Output { text, images }),
        }
    }
}

/// A name that had to be changed gets a mark of the original, so that two never become one.
fn tool_name(server: &str, tool: &str) -> String {
    let name = format!("mcp__{server}__{tool}");
    let plain = name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
    if plain == name && name.len() <= NAME_BYTES {
        return name;
    }
    let mark = text::hex(&Sha256::digest(&name)[..2]);
    format!("{:.*}_{mark}", NAME_BYTES - 5, plain)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_api_takes_the_names_and_they_stay_apart() {
        assert_eq!(tool_name("docs", "get-page"), "mcp__docs__get-page");
        assert_ne!(tool_name("docs", "a.b"), tool_name("docs", "a/b"));
        assert_eq!(tool_name("docs", &"é".repeat(99)).len(), NAME_BYTES);
    }
}

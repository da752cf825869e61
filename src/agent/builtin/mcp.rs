//! The tools of MCP servers, over stdio and HTTP.

use std::collections::{BTreeMap, HashMap};
use std::sync::Mutex;
use std::time::Duration;

use futures_util::future::join_all;
use genai::chat::{Binary, Tool};
use reqwest::header::{HeaderName, HeaderValue};
use rmcp::model::{CallToolRequestParams, JsonObject};
use rmcp::service::{Peer, RunningService};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::{RoleClient, ServiceExt};
use sha2::{Digest, Sha256};
use tokio::time::timeout;

use super::tools::Output;
use super::{http, lock};
use crate::agent::json::Lenient;
use crate::agent::{Launch, McpServer, Reporter, Transport};
use crate::model::{Failure, FailureCode, Level};
use crate::runner::{Invocation, Process};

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

struct Link {
    service: RunningService<RoleClient, ()>,
    process: Option<Process>,
}

impl Servers {
    /// One that fails is left out, unless it is required.
    pub async fn connect(launch: &Launch, reporter: &Reporter) -> Result<Self, Failure> {
        let connect = async |server| {
            let connected = timeout(START_PATIENCE, Link::open(server, launch)).await;
            connected.unwrap_or_else(|_| Err("it did not answer in 30 s".to_owned()))
        };
        let results = join_all(launch.kit.servers.iter().map(connect)).await;
        let mut servers = Self::default();
        for (server, result) in launch.kit.servers.iter().zip(results) {
            match result {
                Ok((link, tools)) => {
                    servers.tools.extend(tools);
                    lock(&servers.links).push(link);
                }
                Err(fault) => {
                    let message =
                        format!("The MCP server `{}` did not start: {fault}.", server.name);
                    if server.required {
                        servers.close().await;
                        return Err(Failure::new(FailureCode::AgentUnavailable, message)
                            .remedied_by("Fix it, or do not mark it `required`."));
                    }
                    reporter.say(|out| out.notice(Level::Warning, &message));
                }
            }
        }
        Ok(servers)
    }

    pub async fn close(&self) {
        let links = std::mem::take(&mut *lock(&self.links));
        let close = async |mut link: Link| {
            link.service.close_with_timeout(EXIT_PATIENCE).await.ok();
            if let Some(process) = link.process {
                process.end(EXIT_PATIENCE).await;
            }
        };
        join_all(links.into_iter().map(close)).await;
    }
}

impl Link {
    async fn open(server: &McpServer, launch: &Launch) -> Result<(Self, Vec<Remote>), String> {
        let link = match &server.transport {
            Transport::Stdio { command, args, env } => {
                let invocation = Invocation {
                    program: command.into(),
                    args: args.clone(),
                    env: launch
                        .agent
                        .env
                        .clone()
                        .into_iter()
                        .chain(env.clone())
                        .collect(),
                    dir: launch.dir.clone(),
                };
                Self::spawn(&invocation).await?
            }
            Transport::Http { url, headers } => Self::dial(url, headers).await?,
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

    async fn spawn(invocation: &Invocation) -> Result<Self, String> {
        let cannot_run = |error| format!("cannot run `{}`: {error}", invocation.program.display());
        let (mut process, mut pipes) = Process::spawn(invocation).map_err(cannot_run)?;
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
        let header = |(name, value): (&String, &String)| {
            let parsed = HeaderName::try_from(name)
                .ok()
                .zip(HeaderValue::try_from(value).ok());
            parsed.ok_or_else(|| format!("its header `{name}` is not valid in HTTP"))
        };
        let headers: HashMap<_, _> = headers.iter().map(header).collect::<Result<_, _>>()?;
        let config = StreamableHttpClientTransportConfig::with_uri(url).custom_headers(headers);
        let transport =
            StreamableHttpClientTransport::with_client(http::client(&http::parse(url)?)?, config);
        let service = ().serve(transport).await.map_err(|error| http::root_cause(&error))?;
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
    let mark = Sha256::digest(&name);
    format!(
        "{:.*}_{:02x}{:02x}",
        NAME_BYTES - 5,
        plain,
        mark[0],
        mark[1]
    )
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

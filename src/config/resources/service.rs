//! The `[services.NAME]` tables.

use std::path::PathBuf;
use std::time::Duration;

use reqwest::Url;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::config::{Placeholder, Variables};
use crate::model::Labels;

const PORT: &str = "${PORT}";
const USUAL_SECONDS: u16 = 60;

/// A dev server, database or sidecar: a `command` to run, or the `url` of one that is there.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ServiceEntry {
    /// A shell command that stays in the foreground, and listens on `$PORT`.
    pub command: Option<String>,
    /// Its address, in which `${PORT}` is its port. With a command, by default `http://localhost:${PORT}`.
    url: Option<String>,
    /// Where the command runs, from the task's directory.
    pub dir: PathBuf,
    /// Added to the command's environment. Secrets go here, by reference.
    pub env: Variables,
    /// A number, or `false` if it listens on none. By default, a free one for each task.
    port: Option<Port>,
    /// What says that it is ready: `"port"`, `{ http = "/PATH" }` or `{ command = "…" }`.
    pub health: Option<Probe>,
    /// How long it has to become healthy: 60 by default.
    health_seconds: Option<u16>,
    /// For `agent-tui service release --label`.
    pub labels: Labels,
    /// It runs once, in the project's own directory, for all the tasks on this machine.
    pub shared: bool,
    /// It is started afresh after each turn, and not before the agent.
    pub preview: bool,
    /// Its URL is an MCP server for the agent.
    pub mcp: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a port's number, or false")]
enum Port {
    Fixed(std::num::NonZeroU16),
    Free(bool),
}

/// A service's health check.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Probe {
    /// Something listens on its port.
    Port,
    /// This path answers with a status below 400.
    Http(String),
    /// This shell command succeeds.
    Command(String),
}

impl ServiceEntry {
    pub(super) fn checked(self) -> Result<Self, String> {
        let url = self.url_at(1);
        let parsed = url.as_deref().map(Url::parse).transpose();
        let parsed = parsed.map_err(|error| format!("its `url` is not one: {error}"))?;
        let is_web = parsed
            .as_ref()
            .is_some_and(|url| url.scheme().starts_with("http"));
        let has_port = self.takes_free_port() || self.fixed_port().is_some();
        let names_port = self.url.as_ref().is_some_and(|url| url.contains(PORT));
        let fault = match &self.health {
            _ if self.command.is_none() && self.url.is_none() => "it needs a `command` or a `url`",
            _ if parsed.is_some_and(|url| url.password().is_some())
                || url.is_some_and(|url| Placeholder::all(&url).next().is_some()) =>
            {
                "its `url` is shown and logged, so it can hold no password and no variable but ${PORT}"
            }
            _ if names_port && !has_port => "its `url` has ${PORT}, but it has no `port`",
            _ if self.mcp && (!is_web || self.preview) => {
                "`mcp` needs an http `url`, and cannot be a preview's"
            }
            _ if self.preview && self.shared => {
                "a preview shows one task's files, so it cannot be `shared`"
            }
            _ if self.dir.is_absolute() => "its `dir` must be relative to the task's",
            _ if self.health_seconds == Some(0) => "`health_seconds` must be 1 or more",
            Some(Probe::Port) if !has_port => "its `health` needs a port on the task's own machine",
            Some(Probe::Http(path)) if !is_web || !path.starts_with('/') => {
                "its `health` needs an http `url`, and a path that begins with /"
            }
            _ => return Ok(self),
        };
        Err(fault.to_owned())
    }

    /// The one that it names, by itself or in a URL of the machine where the task runs.
    pub fn fixed_port(&self) -> Option<u16> {
        match self.port {
            Some(Port::Fixed(port)) => Some(port.get()),
            _ => Url::parse(self.url.as_ref()?)
                .ok()
                .filter(is_loopback)?
                .port_or_known_default(),
        }
    }

    pub fn takes_free_port(&self) -> bool {
        self.command.is_some()
            && self.port != Some(Port::Free(false))
            && self.fixed_port().is_none()
    }

    /// Its address where it runs, if that is its port.
    pub fn url_at(&self, port: u16) -> Option<String> {
        let has_port = self.takes_free_port() || self.fixed_port().is_some();
        let usual =
            (has_port && self.command.is_some()).then(|| format!("http://localhost:{PORT}"));
        Some(self.url.clone().or(usual)?.replace(PORT, &port.to_string()))
    }

    pub fn patience(&self) -> Duration {
        Duration::from_secs(self.health_seconds.unwrap_or(USUAL_SECONDS).into())
    }

    pub fn summary(&self) -> String {
        self.command
            .clone()
            .or(self.url.clone())
            .unwrap_or_default()
    }
}

/// [`is_loopback`], for a text that may be no URL.
pub fn is_local(url: &str) -> bool {
    url.parse().is_ok_and(|url| is_loopback(&url))
}

/// `*.localhost` is too.
pub fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    ["127.0.0.1", "[::1]"].contains(&host) || host.rsplit('.').next() == Some("localhost")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<ServiceEntry, String> {
        toml::from_str::<ServiceEntry>(text).unwrap().checked()
    }

    #[test]
    fn no_address_is_invented() {
        let address = |text| {
            let entry = read(text).unwrap();
            (
                entry.takes_free_port(),
                entry.fixed_port(),
                entry.url_at(7).unwrap_or_default(),
            )
        };
        assert_eq!(
            address("command = 'a'"),
            (true, None, "http://localhost:7".into())
        );
        assert_eq!(
            address("command = 'a'\nport = false"),
            (false, None, String::new())
        );
        assert_eq!(
            address("command = 'a'\nurl = 'redis://localhost:6379'"),
            (false, Some(6379), "redis://localhost:6379".into())
        );
        assert_eq!(
            address("url = 'https://example.com'"),
            (false, None, "https://example.com".into())
        );
    }

    #[test]
    fn what_cannot_work_or_would_show_a_secret_is_refused() {
        for (text, fault) in [
            ("port = 80", "a `command` or a `url`"),
            ("url = 'postgres://me:secret@localhost:5432'", "no password"),
            ("url = 'http://localhost/?key=${KEY}'", "no variable"),
            ("url = 'http://localhost:${PORT}'", "no `port`"),
            (
                "command = 'a'\nport = false\nhealth = 'port'",
                "needs a port",
            ),
            ("command = 'a'\nhealth.http = 'up'", "begins with /"),
        ] {
            assert!(read(text).unwrap_err().contains(fault), "{text}");
        }
    }
}

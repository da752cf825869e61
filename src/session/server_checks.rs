//! Tries each MCP server once, however many agents would be given it.

use std::collections::BTreeMap;
use std::path::Path;

use futures_util::future::join_all;

use super::outfits::Ground;
use super::{Check, Grade, Manager};
use crate::agent::{Launch, McpServer, Outfit, remote};
use crate::config::{Agent, Item, Resource, Runners, Server, ServerKind};
use crate::model::Settings;

impl Manager {
    pub async fn examine_servers(&self, users: &[(&Agent, Settings)], root: &Path) -> Vec<Check> {
        // A set-up that cannot be read is a finding about its agent.
        let outfit = |(agent, settings): &(&Agent, Settings)| {
            let outfit = self.shared.outfit(agent, settings, Ground::at(root), true);
            let mut outfit = outfit.ok()?;
            if self.config().profiles.runner(settings).ok()? != Runners::HOST {
                outfit.resources.retain(|it| program_of(it).is_none());
            }
            Some((Launch::bare(agent, root.to_owned()), outfit))
        };
        let outfits: Vec<_> = users.iter().filter_map(outfit).collect();
        let mut servers = BTreeMap::new();
        for (launch, outfit) in &outfits {
            for resource in &outfit.resources {
                if let Ok(Item::Server(server)) = &resource.item {
                    // A profile's environment may give it another account.
                    let profile = &outfit.profile;
                    let label = match resource.is_asked_for || !profile.env.is_empty() {
                        true => format!("`{}` (profile {})", resource.name, profile.name),
                        false => format!("`{}`", resource.name),
                    };
                    servers
                        .entry(label)
                        .or_insert((resource, server, launch, outfit));
                }
            }
        }
        let checks = servers
            .into_iter()
            .map(|(label, (resource, server, launch, outfit))| {
                check(label, resource, server, launch, outfit)
            });
        join_all(checks).await
    }
}

/// Those that are programs run where the agent does.
pub(super) async fn on_runner(outfit: &Outfit, launch: &Launch) -> Vec<Check> {
    let checks = outfit.resources.iter().filter_map(|it| {
        Some(check(
            format!("`{}`", it.name),
            it,
            program_of(it)?,
            launch,
            outfit,
        ))
    });
    join_all(checks).await
}

fn program_of(resource: &Resource) -> Option<&Server> {
    match &resource.item {
        Ok(Item::Server(server)) if server.kind == ServerKind::Stdio => Some(server),
        _ => None,
    }
}

async fn check(
    label: String,
    resource: &Resource,
    server: &Server,
    launch: &Launch,
    outfit: &Outfit,
) -> Check {
    match try_server(&resource.name, server, launch.clone(), outfit).await {
        Ok(finding) => Check::pass("MCP server", format!("{label} {finding}")),
        Err(fault) => {
            let remedy = format!("Mend that, or its declaration ({}).", resource.origin);
            Check::amiss(
                Grade::Fail,
                "MCP server",
                format!("{label}: {fault}."),
                remedy,
            )
        }
    }
}

async fn try_server(
    name: &str,
    server: &Server,
    mut launch: Launch,
    outfit: &Outfit,
) -> Result<String, String> {
    launch.agent.env = outfit.environment().await?;
    let server = McpServer::resolve(name, server, &launch.agent.env).await?;
    Ok(match server.kind {
        ServerKind::Sse => "was not tried: only agents speak its transport".to_owned(),
        _ => format!("has {} tools", remote::count_tools(&server, &launch).await?),
    })
}

//! The resources and the profile of a task, as its agent can take them.

use std::collections::BTreeMap;
use std::path::Path;

use sha2::{Digest, Sha256};
use tokio::task::block_in_place;

use super::home::AgentHome;
use super::vendors::{self, Vendor};
use super::{Kit, McpServer, staging};
use crate::agent::{self, Launch, Report, secrets};
use crate::config::{
    self, Agent, Config, Item, Profile, ProjectLayer, Resource, SHARED_DIR, Skill,
};
use crate::model::{Failure, FailureCode, Oversight, Protocol, Standing, Supply, SupplyKind};
use crate::runner::Invocation;

const IN_PROMPT: &str = "ahead of the first prompt";

pub struct Outfit {
    pub profile: Profile,
    pub resources: Vec<Resource>,
    agent: Agent,
    vendor: Vendor,
    home: AgentHome,
    /// Where the agent looks for skills by itself.
    searched: Vec<std::path::PathBuf>,
}

impl Outfit {
    /// Reads the disk, and changes nothing. `is_trusted` is as in [`Launch::trusted`].
    pub fn new(
        config: &Config,
        agent: &Agent,
        project: &ProjectLayer,
        profile: Option<&Profile>,
        is_trusted: bool,
    ) -> Self {
        let vendor = vendors::of(agent);
        let mut resources = config::resolve(config, project, profile);
        for resource in &mut resources {
            if let Some(lack) = resource
                .item
                .as_ref()
                .ok()
                .and_then(|item| lack(&vendor, item, is_trusted))
            {
                resource.item = Err((Standing::Unsupported, format!("{} {lack}", agent.title())));
            }
        }
        let roots = [project.dir, &config.places.home]
            .into_iter()
            .filter(|_| vendor.finds_shared_skills);
        let profile = profile.cloned().unwrap_or_default();
        Self {
            searched: roots
                .map(|root| root.join(SHARED_DIR).join("skills"))
                .collect(),
            home: AgentHome::of(agent, &profile, &config.places),
            agent: agent.clone(),
            profile,
            resources,
            vendor,
        }
    }

    pub fn items(&self) -> impl Iterator<Item = (&str, &Item)> {
        let resources = self.resources.iter();
        resources
            .filter_map(|resource| Some((resource.name.as_str(), resource.item.as_ref().ok()?)))
    }

    /// Empty for a user who has set nothing up.
    pub fn supplies(&self) -> Vec<Supply> {
        let supply = |resource: &Resource| {
            let (standing, detail) = match &resource.item {
                Ok(item) => (Standing::Active, self.means(item)),
                Err(why_not) => why_not.clone(),
            };
            Supply {
                kind: resource.kind,
                name: resource.name.clone(),
                description: resource.description(),
                origin: resource.origin.clone(),
                standing,
                detail,
                required: resource.required,
                digest: Sha256::digest(format!("{:?}", resource.item))[..6]
                    .iter()
                    .map(|byte| format!("{byte:02x}"))
                    .collect(),
            }
        };
        let home = self.home.supply().filter(|_| !self.profile.name.is_empty());
        home.into_iter()
            .chain(self.resources.iter().map(supply))
            .collect()
    }

    pub fn home(&self) -> Option<Supply> {
        self.home.supply()
    }

    fn means(&self, item: &Item) -> String {
        let vendor = &self.vendor;
        match item {
            Item::Plugin(_) => "as its parts",
            Item::Instructions { .. } => vendor.instructions.unwrap_or(IN_PROMPT),
            Item::Skill(skill) if self.is_found(skill) => "the agent finds it by itself",
            Item::Skill(_) => vendor.skills.unwrap_or(IN_PROMPT),
            Item::Command(_) => "expanded in the prompt",
            Item::Server(server) => return format!("{}, {}", server.kind.name(), vendor.servers),
            Item::Role(_) => vendor.roles.unwrap_or_default(),
            Item::Hook(hook)
                if hook.on.is_before_a_call()
                    && agent::capabilities(&self.agent).oversight != Oversight::EveryCall =>
            {
                "blocks what the agent asks about, and only observes the rest"
            }
            Item::Hook(_) => "run by agent-tui",
        }
        .to_owned()
    }

    fn is_found(&self, skill: &Skill) -> bool {
        let parent = skill.dir.as_deref().and_then(Path::parent);
        self.searched
            .iter()
            .any(|searched| Some(searched.as_path()) == parent)
    }

    /// All but the servers, which need their secrets.
    fn kit(&self, state_dir: &Path) -> Kit {
        let mut kit = Kit {
            dir: state_dir.join("kit"),
            ..Kit::default()
        };
        let mut texts = Vec::new();
        for (_, item) in self.items() {
            match item {
                Item::Instructions { text, replace } => {
                    texts.push(text.trim());
                    kit.replaces_instructions |= replace;
                }
                Item::Skill(skill) if !self.is_found(skill) => kit.skills.push(skill.clone()),
                Item::Role(role) => kit.roles.push(role.clone()),
                _ => {}
            }
        }
        kit.instructions = texts.join("\n\n");
        kit
    }

    /// What the agent has no means of its own to take.
    pub fn preamble(&self, state_dir: &Path) -> Option<String> {
        let kit = self.kit(state_dir);
        let mut parts = Vec::new();
        if self.vendor.instructions.is_none() && !kit.instructions.is_empty() {
            parts.push(kit.instructions.clone());
        }
        if let Some(dir) = kit.skills_dir().filter(|_| self.vendor.skills.is_none()) {
            parts.push(
                "Before work that one of these skills fits, read its file and follow it."
                    .to_owned(),
            );
            let line = |skill: &Skill| {
                format!(
                    "- {}/{}/SKILL.md: {}",
                    dir.display(),
                    skill.name,
                    skill.description
                )
            };
            parts.push(kit.skills.iter().map(line).collect::<Vec<_>>().join("\n"));
        }
        (!parts.is_empty()).then(|| {
            format!(
                "<standing-instructions>\n{}\n</standing-instructions>",
                parts.join("\n\n")
            )
        })
    }

    /// The agent's environment with the profile's, whose secrets this looks up.
    pub async fn environment(&self) -> Result<BTreeMap<String, String>, String> {
        let own = secrets::resolve_all(&self.profile.env, &self.agent.env).await?;
        Ok(self.agent.env.clone().into_iter().chain(own).collect())
    }

    /// Also returns what is already known to be wrong with a server.
    pub async fn equip(&self, mut launch: Launch) -> Result<(Launch, Vec<Report>), Failure> {
        let refuse = |fault: String| {
            Failure::new(
                FailureCode::AgentUnavailable,
                format!("{} was not started: {fault}.", self.agent.title()),
            )
            .remedied_by("`agent-tui doctor` checks the set-up.")
        };
        let supplies = self.supplies();
        let missing = supplies
            .iter()
            .find(|it| it.required && it.complaint().is_some());
        if let Some(missing) = missing {
            return Err(refuse(format!(
                "it needs the {}, but {}",
                missing.label(),
                missing.detail
            )));
        }
        launch
            .agent
            .env
            .extend(block_in_place(|| self.home.prepare(&self.profile)).map_err(refuse)?);
        let own = secrets::resolve_all(&self.profile.env, &launch.agent.env).await;
        launch.agent.env.extend(own.map_err(refuse)?);
        self.use_gateway(&mut launch).await.map_err(refuse)?;

        let mut kit = self.kit(launch.state_dir.as_deref().unwrap_or(&launch.dir));
        if self.agent.protocol != Protocol::Builtin {
            block_in_place(|| staging::write(&kit)).map_err(refuse)?;
        }
        if self.vendor.instructions.is_none() {
            kit.instructions.clear();
        }
        let mut reports = Vec::new();
        for resource in self
            .resources
            .iter()
            .filter(|resource| resource.kind == SupplyKind::McpServer)
        {
            let Ok(Item::Server(server)) = &resource.item else {
                continue;
            };
            match McpServer::resolve(&resource.name, server, &launch.agent.env).await {
                Ok(server) => kit.servers.push(server),
                Err(fault) => reports.push(Report::Server(resource.name.clone(), Err(fault))),
            }
        }
        Ok((Launch { kit, ..launch }, reports))
    }

    async fn use_gateway(&self, launch: &mut Launch) -> Result<(), String> {
        let Some(name) = &self.profile.gateway else {
            return Ok(());
        };
        let source = self
            .agent
            .models
            .get(name)
            .ok_or_else(|| format!("there is no [models.{name}] to be its gateway"))?;
        let source = source
            .as_ref()
            .map_err(|fault| fault.trim_end_matches('.'))?;
        let model = &mut launch.settings.model;
        if self.agent.protocol == Protocol::Builtin {
            *model = Some(match model.take() {
                Some(model) if model.split('/').next() == Some(name) => model,
                Some(model) => format!("{name}/{model}"),
                None => name.clone(),
            });
            return Ok(());
        }
        let gateway = self
            .vendor
            .gateway
            .as_ref()
            .ok_or("it cannot be pointed at a gateway")?;
        if gateway.api != source.api {
            return Err(format!("it does not speak the `api` of [models.{name}]"));
        }
        *model = model.take().or(source.model.clone());
        // With no key at all, it would send the gateway its own login.
        let key = match &source.key {
            Some(reference) => secrets::resolve(reference, &launch.agent.env).await?,
            None => "none".to_owned(),
        };
        let url = source.url.trim_end_matches('/').replace('"', "%22");
        let fill = |text: &str| {
            text.replace("{url}", &url)
                .replace("{root}", url.trim_end_matches("/v1"))
        };
        let env = gateway
            .env
            .iter()
            .map(|&(name, value)| (name.to_owned(), fill(value).replace("{key}", &key)));
        launch.agent.env.extend(env);
        launch
            .agent
            .extra_args
            .extend(gateway.args.iter().map(|arg| fill(arg)));
        Ok(())
    }

    /// What prints the agent's version, and what fails if it is not logged in.
    pub fn checks(&self, launch: &Launch) -> [Option<Invocation>; 2] {
        let program = agent::driver(launch)
            .and_then(|_| agent::locate(&launch.agent, launch.dir.clone()).ok());
        let with = |args: &[&str]| {
            let args = args.iter().map(ToString::to_string).collect();
            // Only a preset's program is known to take them.
            Some(Invocation {
                args,
                ..program.clone().filter(|_| self.agent.preset.is_some())?
            })
        };
        [
            with(&["--version"]),
            with(self.vendor.login_check).filter(|check| !check.args.is_empty()),
        ]
    }
}

fn lack(vendor: &Vendor, item: &Item, is_trusted: bool) -> Option<String> {
    let lack = match item {
        Item::Instructions { replace: true, .. } if !vendor.replaces_instructions => {
            "cannot have its own instructions replaced"
        }
        Item::Server(_) if vendor.transports.is_empty() => "has no MCP",
        Item::Server(server) if !vendor.transports.contains(&server.kind) => {
            return Some(format!("has no MCP over {}", server.kind.name()));
        }
        Item::Server(_) if vendor.servers_need_trust && !is_trusted => {
            "drops MCP servers in a repository that is not trusted"
        }
        Item::Role(_) if vendor.roles.is_none() => "cannot be given subagent definitions",
        Item::Role(role)
            if !vendor.limits_role_tools
                && (role.tools.is_some() || !role.denied_tools.is_empty()) =>
        {
            "cannot limit a subagent's tools"
        }
        _ => return None,
    };
    Some(lack.to_owned())
}

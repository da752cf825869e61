//! The resources and the profile of a task, as its agent can take them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use tokio::task::block_in_place;

use super::home::AgentHome;

use super::{Kit, McpServer, gateway, staging};
use crate::agent::{self, Launch, Report, secrets};
use crate::config::{
    self, Agent, Config, Handler, Intake, Item, Profile, ProjectLayer, Provenance, Reference,
    Resource, SHARED_DIR, Skill,
};
use crate::model::{
    Failure, FailureCode, Fingerprint, Overrides, Oversight, Protocol, Refusal, RefusalCode,
    Standing, Supply, SupplyKind, text,
};
use crate::runner::Place;

const IN_PROMPT: &str = "ahead of the first prompt";

pub struct Outfit {
    pub profile: Profile,
    pub resources: Vec<Resource>,
    agent: Agent,
    intake: &'static Intake,
    home: AgentHome,
    place: Place,
    is_trusted: bool,
    /// Where the agent looks for skills by itself.
    searched: Vec<PathBuf>,
}

impl Outfit {
    /// Reads the disk, and changes nothing. `is_trusted` is as in [`Launch::trusted`].
    pub fn new(
        config: &Config,
        agent: &Agent,
        project: &ProjectLayer,
        profile: Option<&Profile>,
        overrides: &Overrides,
        is_trusted: bool,
    ) -> Self {
        let intake = &agent.kind().intake;
        let roots = [project.dir, &config.places.home]
            .into_iter()
            .filter(|_| intake.finds_shared_skills);
        let resources = config::resolve(config, project, profile, overrides);
        let mut profile = profile.cloned().unwrap_or_default();
        profile.conduct = profile.conduct.under(overrides);
        let mut outfit = Self {
            searched: roots
                .map(|root| root.join(SHARED_DIR).join("skills"))
                .collect(),
            home: AgentHome::of(agent, &profile, &config.places),
            agent: agent.clone(),
            place: Place::HOST,
            profile,
            resources: Vec::new(),
            intake,
            is_trusted,
        };
        resources.into_iter().for_each(|it| outfit.take(it));
        outfit
    }

    fn take(&mut self, mut resource: Resource) {
        if let Ok(item) = &resource.item
            && let Some(lack) = lack(self.intake, item, self.is_trusted)
        {
            resource.item = Err((
                Standing::Unsupported,
                format!("{} {lack}", self.agent.title()),
            ));
        }
        self.resources.push(resource);
    }

    /// Such an agent is on this machine, wherever its task runs.
    pub fn is_resident(&self) -> bool {
        self.agent.protocol == Protocol::Builtin
    }

    /// What only a running service can tell. An MCP server that is declared by that name stays.
    pub fn add_for_service(&mut self, kind: SupplyKind, name: &str, item: Item) {
        let is_namesake =
            |(other, item): (&str, &Item)| other == name && matches!(item, Item::Server(_));
        if kind != SupplyKind::McpServer || !self.items().any(is_namesake) {
            self.take(Resource {
                kind,
                name: name.to_owned(),
                origin: Provenance::Service,
                required: false,
                is_asked_for: false,
                item: Ok(item),
            });
        }
    }

    /// For an agent there, which has nothing of the user's home directory.
    pub fn at(mut self, place: &Place) -> Self {
        if *place != Place::HOST {
            // The project's own comes first. On another machine, it lacks what is uncommitted.
            self.searched.truncate(place.shares_workspace().into());
            self.place = place.clone();
            (self.resources.iter_mut()).for_each(|it| keep_off_this_machine(it, place));
        }
        self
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
                origin: resource.origin.to_string(),
                standing,
                detail,
                required: resource.required,
                digest: digest(&resource.item),
            }
        };
        let home = self.home().filter(|_| !self.profile.name.is_empty());
        home.into_iter()
            .chain(self.resources.iter().map(supply))
            .collect()
    }

    /// With what the agent has without us. By kind.
    pub fn supplies_and_its_own(&self) -> Vec<Supply> {
        let mut all = [self.supplies(), self.home.contents()].concat();
        all.sort_by_key(|supply| supply.kind);
        all
    }

    /// What is required, or was asked for by name, must not be left out.
    pub fn check(&self) -> Result<(), Refusal> {
        for resource in self
            .resources
            .iter()
            .filter(|it| it.required || it.is_asked_for)
        {
            let (code, why) = match &resource.item {
                Err((Standing::Faulty, why)) => (RefusalCode::InvalidConfiguration, why),
                Err((Standing::Unsupported, why)) => (RefusalCode::Unsupported, why),
                _ => continue,
            };
            let (kind, name, origin) = (resource.kind.name(), &resource.name, &resource.origin);
            return Err(code.because(format!(
                "The task needs the {kind} `{name}` ({origin}), but {}. Mend that, or do without it.",
                why.trim_end_matches('.')
            )));
        }
        Ok(())
    }

    pub fn anchor(&self, fingerprint: &mut Fingerprint) {
        if !self.profile.name.is_empty() {
            self.home.anchor(fingerprint);
        }
    }

    pub fn home(&self) -> Option<Supply> {
        self.home.supply().filter(|_| self.place == Place::HOST)
    }

    fn means(&self, item: &Item) -> String {
        let intake = self.intake;
        match item {
            Item::Plugin(_) => "as its parts",
            Item::Instructions { .. } => intake.instructions.unwrap_or(IN_PROMPT),
            Item::Skill(skill) if self.is_found(skill) => "the agent finds it by itself",
            Item::Skill(_) => intake.skills.unwrap_or(IN_PROMPT),
            Item::Command(_) => "expanded in the prompt",
            Item::Server(server) => return format!("{}, {}", server.kind.name(), intake.servers),
            Item::Role(_) => intake.roles.unwrap_or_default(),
            Item::Hook(hook)
                if hook.on.is_before_a_call()
                    && agent::capabilities(&self.agent).oversight != Oversight::EveryCall =>
            {
                "blocks what the agent asks about, and only observes the rest"
            }
            Item::Hook(_) | Item::Service(_) => "run by agent-tui",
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
        let mut kit = self.kit(state_dir);
        kit.dir = self.place.path_of(&kit.dir);
        let mut parts = Vec::new();
        if self.intake.instructions.is_none() && !kit.instructions.is_empty() {
            parts.push(kit.instructions.clone());
        }
        if let Some(dir) = kit.skills_dir().filter(|_| self.intake.skills.is_none()) {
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

    /// Whom the agent acts as and whom it talks to, with none of the resources. `state_dir` is the
    /// task's, which may hold its home.
    pub async fn sign_in(&self, mut launch: Launch, state_dir: &Path) -> Result<Launch, Failure> {
        self.take_account(&mut launch, state_dir).await?;
        self.take_gateway(&mut launch).await?;
        Ok(launch)
    }

    async fn take_account(&self, launch: &mut Launch, state_dir: &Path) -> Result<(), Failure> {
        let home = block_in_place(|| self.home.prepare(&self.profile, state_dir));
        launch.agent.env.extend(home.map_err(|it| self.refuse(it))?);
        let own = secrets::resolve_all(&self.profile.env, &launch.agent.env).await;
        launch.agent.env.extend(own.map_err(|it| self.refuse(it))?);
        Ok(())
    }

    async fn take_gateway(&self, launch: &mut Launch) -> Result<(), Failure> {
        let Some(name) = &self.profile.gateway else {
            return Ok(());
        };
        let pointed = gateway::point(launch, name).await;
        pointed.map_err(|it| self.refuse(it))
    }

    fn refuse(&self, fault: String) -> Failure {
        let message = format!("{} was not started: {fault}.", self.agent.title());
        Failure::new(FailureCode::AgentUnavailable, message)
            .remedied_by("`agent-tui doctor` checks the set-up.")
    }

    /// Also returns what is already known to be wrong with a server.
    pub async fn equip(&self, mut launch: Launch) -> Result<(Launch, Vec<Report>), Failure> {
        self.check()
            .map_err(|refusal| Failure::new(FailureCode::AgentUnavailable, refusal.message))?;
        let no_room = || self.refuse("it has no directory for its resources".to_owned());
        let state_dir = launch.state_dir.clone().ok_or_else(no_room)?;
        self.take_account(&mut launch, &state_dir).await?;

        let mut kit = self.kit(&state_dir);
        if self.agent.protocol != Protocol::Builtin {
            kit.dir =
                block_in_place(|| self.stage(&kit, &launch.place)).map_err(|it| self.refuse(it))?;
        }
        if self.intake.instructions.is_none() {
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
        launch.kit = kit;
        self.take_gateway(&mut launch).await?;
        Ok((launch, reports))
    }

    /// On a runner, what the user calls by name needs its files there too, even if it is not in the kit.
    fn stage(&self, kit: &Kit, place: &Place) -> Result<PathBuf, String> {
        let dir = staging::write(kit, place)?;
        for (_, item) in self.items().filter(|_| *place != Place::HOST) {
            if let Item::Skill(skill) | Item::Command(skill) = item
                && !kit.skills.contains(skill)
            {
                staging::add_files(skill, place, &kit.files_of(skill, place))?;
            }
        }
        Ok(dir)
    }

    /// Where the agent finds the skill's other files, if it has a directory.
    pub fn files_of(&self, skill: &Skill, state_dir: &Path) -> Option<PathBuf> {
        let own = skill.dir.clone()?;
        Some(match self.place == Place::HOST {
            true => own,
            false => self.kit(state_dir).files_of(skill, &self.place),
        })
    }
}

pub(super) fn digest(of: &impl std::fmt::Debug) -> String {
    text::hex(&Sha256::digest(format!("{of:?}"))[..6])
}

/// For a task on a runner.
fn keep_off_this_machine(resource: &mut Resource, place: &Place) {
    let Ok(item) = &resource.item else { return };
    let is_local = |url: &String| config::is_local(url);
    let why = match (item, &resource.origin) {
        // Trust in a repository that is put on a runner is not trust on this machine.
        (_, Provenance::Project) if let Some(taken) = taken_from_here(item, place) => {
            resource.required = true;
            format!("on a runner, a repository cannot take {taken}")
        }
        (Item::Hook(hook), Provenance::Project) if matches!(&hook.handler, Handler::Post { url, .. } if is_local(url)) =>
        {
            resource.required = hook.fail_closed;
            "on a runner, a repository cannot post to this machine".to_owned()
        }
        (_, Provenance::Project | Provenance::Service) => return,
        (Item::Server(server), _) if server.target.first().is_some_and(is_local) => {
            "on a runner, `localhost` is another machine".to_owned()
        }
        _ => return,
    };
    resource.item = Err((Standing::Unsupported, why));
}

fn taken_from_here(item: &Item, place: &Place) -> Option<String> {
    let is_withheld = |name: &str| {
        let is_a_services =
            matches!(item, Item::Service(_)) && (name == "PORT" || name.starts_with("SERVICE_"));
        !is_a_services && Place::HOST.variable(name).is_some() && place.variable(name).is_none()
    };
    item.references().into_iter().find_map(|it| match it {
        Reference::Env(name) => {
            is_withheld(&name).then(|| format!("your variable {name} unless `pass_env` names it"))
        }
        Reference::File(_) | Reference::Command(_) => {
            Some("a secret from a file or a command".to_owned())
        }
    })
}

fn lack(intake: &Intake, item: &Item, is_trusted: bool) -> Option<String> {
    let lack = match item {
        Item::Instructions { replace: true, .. } if !intake.replaces_instructions => {
            "cannot have its own instructions replaced"
        }
        Item::Server(_) if intake.transports.is_empty() => "has no MCP",
        Item::Server(server) if !intake.transports.contains(&server.kind) => {
            return Some(format!("has no MCP over {}", server.kind.name()));
        }
        Item::Server(_) if intake.servers_need_trust && !is_trusted => {
            "drops MCP servers in a repository that is not trusted"
        }
        Item::Role(_) if intake.roles.is_none() => "cannot be given subagent definitions",
        Item::Role(role)
            if !intake.limits_role_tools
                && (role.tools.is_some() || !role.denied_tools.is_empty()) =>
        {
            "cannot limit a subagent's tools"
        }
        _ => return None,
    };
    Some(lack.to_owned())
}

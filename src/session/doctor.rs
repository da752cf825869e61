//! Tries the set-up of one agent and profile for real, in a throwaway directory.

use std::path::Path;
use std::time::Duration;

use serde::Serialize;
use tokio::task::block_in_place;
use tokio::time::timeout;

use super::outfits::Ground;
use super::placing::unusable;
use super::probe::probe;
use super::visiting::Visit;
use super::{Manager, server_checks};
use crate::agent::{self, Launch, Outfit};

use crate::config::{Agent, Handler, Item};
use crate::model::{Failure, Settings, Standing, SupplyKind, text};
use crate::runner::{Invocation, Place};

const PATIENCE: Duration = Duration::from_secs(10);
const TEST_PROMPT: &str = "Reply with the word ok, and use no tools.";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Grade {
    Pass,
    Warn,
    Fail,
}

#[derive(Serialize)]
pub struct Check {
    pub status: Grade,
    pub name: String,
    pub detail: String,
    pub remedy: Option<String>,
}

impl Check {
    pub fn pass(name: &str, detail: impl Into<String>) -> Self {
        Self {
            status: Grade::Pass,
            name: name.to_owned(),
            detail: detail.into(),
            remedy: None,
        }
    }

    pub fn amiss(
        status: Grade,
        name: &str,
        detail: impl Into<String>,
        remedy: impl Into<String>,
    ) -> Self {
        Self {
            status,
            remedy: Some(remedy.into()),
            ..Self::pass(name, detail)
        }
    }

    fn failed(status: Grade, name: &str, failure: Failure) -> Self {
        let detail = [Some(failure.message), failure.cause]
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join(" ");
        Self::amiss(
            status,
            name,
            detail,
            failure
                .remedy
                .unwrap_or("Run the agent by itself to see why.".to_owned()),
        )
    }
}

impl Manager {
    /// Resources are those of the project at `root`, but the agent never runs there.
    pub async fn examine(
        &self,
        agent: &Agent,
        settings: Settings,
        root: &Path,
        sends_prompt: bool,
    ) -> Vec<Check> {
        let runner = self.config().profiles.runner(&settings);
        let visits = runner.and_then(|runner| block_in_place(|| self.shared.visits(runner, agent)));
        let visits: Vec<_> = match visits {
            Ok(visits) if visits.is_empty() => vec![None],
            Ok(visits) => visits.into_iter().map(Some).collect(),
            Err(refusal) => return vec![unreached(refusal.message)],
        };
        let mut checks = Vec::new();
        for mut visit in visits {
            let ending = self
                .try_examine(
                    agent,
                    settings.clone(),
                    root,
                    visit.as_mut(),
                    sends_prompt,
                    &mut checks,
                )
                .await;
            checks.extend(ending.err());
        }
        checks
    }

    async fn try_examine(
        &self,
        agent: &Agent,
        mut settings: Settings,
        root: &Path,
        visit: Option<&mut Visit<'_>>,
        sends_prompt: bool,
        checks: &mut Vec<Check>,
    ) -> Result<(), Check> {
        let place = visit
            .as_ref()
            .map(|it| it.place.clone())
            .unwrap_or_default();
        let mut dir = None;
        if let Some(visit) = visit {
            let arrived = arrive(visit, checks).await;
            dir = Some(arrived.map_err(|error| unreached(unusable(&place)(error).message))?);
        }
        let mend = |detail: String| {
            Check::amiss(Grade::Fail, "set-up", detail, "Mend that in the config.")
        };
        let outfit =
            block_in_place(|| self.shared.outfit(agent, &settings, Ground::at(root), true));
        let mut outfit = outfit.map_err(|refusal| mend(refusal.message))?.at(&place);
        let conduct =
            outfit
                .profile
                .conduct
                .check(&agent::capabilities(agent), settings.mode, &agent.name);
        conduct.map_err(|refusal| mend(refusal.message))?;
        checks.extend(
            outfit
                .home()
                .map(|home| Check::pass("home", format!("{} (by {})", home.name, home.origin))),
        );
        checks.extend(resource_checks(
            &outfit,
            &place,
            dir.as_deref().unwrap_or(root),
        ));
        if let Some(dir) = &dir {
            let there = Launch {
                place: place.clone(),
                ..Launch::bare(agent, dir.clone())
            };
            checks.extend(server_checks::on_runner(&outfit, &there).await);
        }
        // The rest are the same for every agent, and are tried by themselves.
        outfit
            .resources
            .retain(|it| it.kind != SupplyKind::McpServer);

        let scratch = tempfile::tempdir().map_err(|error| mend(error.to_string()))?;
        settings.model = settings.model.or(agent.model.clone());
        let launch = Launch {
            settings,
            trusted: true,
            is_passing: true,
            state_dir: Some(scratch.path().join(".state")),
            place: place.clone(),
            ..Launch::bare(agent, dir.unwrap_or(scratch.path().to_owned()))
        };
        let (launch, _) = outfit
            .equip(launch)
            .await
            .map_err(|failure| mend(failure.message))?;
        let unavailable = |failure| Check::failed(Grade::Fail, "program", failure);
        if place == Place::HOST {
            block_in_place(|| agent::confirm(&launch.agent, launch.dir.clone()))
                .map_err(unavailable)?;
        }

        if let Some(version) = launch.version_check() {
            let file = place.locate(&version).ok_or_else(|| {
                let detail = format!("{place} has no program `{}`.", version.program.display());
                Check::amiss(Grade::Fail, "program", detail, agent.how_to_install())
            })?;
            let said = printed_by(&place, &version)
                .await
                .filter(|said| !said.is_empty());
            checks.push(Check::pass(
                "program",
                format!(
                    "{}, {}",
                    self.config().places.abbreviate(&file),
                    said.as_deref().unwrap_or("version unknown")
                ),
            ));
        }
        if let Some(login) = launch.login_check() {
            let home = outfit
                .home()
                .map(|home| format!(" Its home is {}.", home.name))
                .unwrap_or_default();
            checks.push(match printed_by(&place, &login).await {
                Some(_) => Check::pass("login", "It says that it is logged in."),
                None => Check::amiss(
                    Grade::Fail,
                    "login",
                    format!("It is not logged in.{home}"),
                    launch.how_to_log_in(),
                ),
            });
        }
        let heard = probe(
            agent::connect(launch),
            sends_prompt.then(|| TEST_PROMPT.to_owned()),
            |_| false,
        )
        .await;
        let name = if sends_prompt { "prompt" } else { "handshake" };
        let model = heard
            .model
            .map(|model| format!(", on {model}"))
            .unwrap_or_default();
        checks.push(match heard.failure {
            Some(failure) => Check::failed(Grade::Fail, name, failure),
            None if sends_prompt => Check::pass(
                name,
                format!("It answered{model}: {}", text::headline(&heard.reply)),
            ),
            None => Check::pass(name, format!("It is ready{model}.")),
        });
        Ok(())
    }
}

/// Builds, creates and reaches it. Returns a directory to work in.
async fn arrive(
    visit: &mut Visit<'_>,
    checks: &mut Vec<Check>,
) -> std::io::Result<std::path::PathBuf> {
    let place = visit.place.clone();
    if let Some(build) = block_in_place(|| place.groundwork())? {
        Place::HOST.output(&build).await?;
    }
    let dir = block_in_place(|| visit.settle())?;
    let mut detail = format!("{place} can be reached");
    if !place.shares_workspace() {
        let git = place
            .output(&Invocation::new("git", &["--version"], &dir))
            .await?;
        detail += &format!(", and has {}", String::from_utf8_lossy(&git).trim());
    }
    checks.push(Check::pass("runner", detail));
    Ok(dir)
}

fn unreached(detail: String) -> Check {
    Check::amiss(
        Grade::Fail,
        "runner",
        detail,
        "Mend that, or its entry under [runners].",
    )
}

fn resource_checks(outfit: &Outfit, place: &Place, root: &Path) -> Vec<Check> {
    let supplies = outfit.supplies();
    let mut checks = Vec::new();
    for supply in &supplies {
        let (status, remedy) = match supply.standing {
            Standing::Faulty => (Grade::Fail, "Mend it, or remove it."),
            _ => (Grade::Warn, "Use another agent for work that needs it."),
        };
        checks.extend(
            supply
                .complaint()
                .map(|complaint| Check::amiss(status, supply.kind.name(), complaint, remedy)),
        );
    }
    let is_installed = |program: &str, on_host: bool| {
        let program = agent::secrets::expand(program.as_ref());
        let (place, dir) = match on_host && *place != Place::HOST {
            true => (&Place::HOST, agent::secrets::expand("~".as_ref())),
            false => (place, root.to_owned()),
        };
        place
            .locate(&Invocation::new(&program.to_string_lossy(), &[], &dir))
            .is_some()
    };
    for (name, item) in outfit.items() {
        if let Item::Hook(hook) = item
            && let Handler::Command { words, .. } = &hook.handler
            && !is_installed(&words[0], hook.on_host)
        {
            let detail = format!("The {name} hook runs `{}`, which is not there.", words[0]);
            checks.push(Check::amiss(
                Grade::Fail,
                "hook",
                detail,
                "Install it, or mend `command`.",
            ));
        }
    }
    let active = outfit.items().count();
    checks.extend((active > 0).then(|| {
        Check::pass(
            "resources",
            format!("{active} in use; `agent-tui resources` lists them"),
        )
    }));
    checks
}

/// The first line, if it succeeds in time.
async fn printed_by(place: &Place, invocation: &Invocation) -> Option<String> {
    let printed = timeout(PATIENCE, place.output(invocation))
        .await
        .ok()?
        .ok()?;
    Some(
        String::from_utf8_lossy(&printed)
            .lines()
            .next()
            .unwrap_or_default()
            .trim()
            .to_owned(),
    )
}

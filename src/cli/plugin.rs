//! `plugin`: plans, installs, lists and removes.

use std::io::{self, IsTerminal, Write};

use serde::Serialize;

use super::{Context, Exit, console, review};
use crate::config::Resource;
use crate::config::plugins::{Condition, Installation, PluginState};
use crate::model::text::{headline, reveal};
use crate::model::{RefusalCode, Settings, Standing, SupplyKind};
use crate::session::{Plan, has_local_changes};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show what a plugin brings, and install it if you agree
    Install {
        /// A directory or a git URL; with --from, a name in that marketplace
        source: String,
        /// A marketplace, as a directory or a git URL
        #[arg(long, value_name = "MARKETPLACE")]
        from: Option<String>,
        /// Use the directory in place, so that edits to it count
        #[arg(long, conflicts_with = "reference")]
        link: bool,
        #[command(flatten)]
        consent: Consent,
    },
    /// Fetch a plugin again, show what it brings, and replace it if you agree
    Update {
        name: String,
        /// Even if its installed files have been changed
        #[arg(long)]
        force: bool,
        #[command(flatten)]
        consent: Consent,
    },
    /// List the plugins and their states
    #[command(alias = "ls")]
    List {
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Show all that is known of one
    Show {
        name: String,
        /// Print a JSON object
        #[arg(long)]
        json: bool,
    },
    /// Use a disabled plugin again
    Enable { name: String },
    /// Keep a plugin's files, and stop using it
    Disable { name: String },
    /// Delete a plugin, or unlink a linked one
    #[command(alias = "rm")]
    Remove {
        name: String,
        /// Even if it has local changes, or was not installed by agent-tui
        #[arg(long)]
        force: bool,
    },
}

#[derive(clap::Args)]
pub struct Consent {
    /// A branch, tag or commit of its repository
    #[arg(long = "ref", value_name = "REF")]
    reference: Option<String>,
    /// Go on without asking
    #[arg(long, short)]
    yes: bool,
    /// Go on without asking, but only if its digest starts with this
    #[arg(long, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    digest: Option<String>,
}

#[derive(Serialize)]
struct Inventory<'a> {
    name: &'a str,
    state: &'static str,
    problem: Option<&'a str>,
    version: Option<&'a str>,
    description: Option<&'a str>,
    publisher: Option<&'a str>,
    #[serde(flatten)]
    installation: &'a Installation,
    has_local_changes: bool,
    parts: Vec<Part<'a>>,
    variables: Vec<Variable>,
}

#[derive(Serialize)]
struct Part<'a> {
    kind: SupplyKind,
    name: &'a str,
    description: String,
    /// Such as that a higher layer shadows it.
    problem: Option<String>,
}

#[derive(Serialize)]
struct Variable {
    name: String,
    required: bool,
    set: bool,
}

pub fn run(context: &Context, command: Command) -> anyhow::Result<Exit> {
    let (manager, out) = (&context.manager, &mut io::stdout());
    match command {
        Command::Install {
            source,
            from,
            link,
            consent,
        } => {
            let wanted = Installation {
                entry: from.is_some().then(|| source.clone()),
                source: from.unwrap_or(source),
                reference: consent.reference.clone(),
                is_linked: link,
                ..Installation::default()
            };
            let plan = manager.plan_plugin(wanted)?;
            if plan.replaces.is_some() {
                let name = &plan.state.name;
                let message = format!(
                    "`{name}` is installed already. `agent-tui plugin update {name}` replaces it."
                );
                return Err(RefusalCode::AlreadyExists.because(message).into());
            }
            return offer(context, plan, &consent);
        }
        Command::Update {
            name,
            force,
            consent,
        } => {
            let mut wanted = manager.plugin(&name)?.installation;
            let is_changed = has_local_changes(&wanted);
            if is_changed && !force {
                let message = format!("`{name}` has local changes. --force replaces them.");
                return Err(RefusalCode::UnsavedWork.because(message).into());
            }
            wanted.reference = consent.reference.clone().or(wanted.reference);
            let plan = manager.plan_plugin(wanted)?;
            if is_changed
                || plan
                    .replaces
                    .as_ref()
                    .is_none_or(|old| old.digest != plan.state.installation.digest)
            {
                return offer(context, plan, &consent);
            }
            console::note(&format!("`{name}` is up to date."));
        }
        Command::List { json } => list(context, json, out)?,
        Command::Show { name, json: true } => {
            console::json(out, &Inventory::of(&manager.plugin(&name)?, context))?
        }
        Command::Show { name, json: false } => {
            Inventory::of(&manager.plugin(&name)?, context).print(None, out)?
        }
        Command::Enable { name } => manager.enable_plugin(&name, true)?,
        Command::Disable { name } => manager.enable_plugin(&name, false)?,
        Command::Remove { name, force } => manager.remove_plugin(&name, force)?,
    }
    Ok(Exit::Done)
}

fn offer(context: &Context, plan: Plan, consent: &Consent) -> anyhow::Result<Exit> {
    let (name, digest) = (
        plan.state.name.clone(),
        plan.state.installation.digest.clone(),
    );
    Inventory::of(&plan.state, context).print(Some(&plan), &mut io::stdout())?;
    let complaint = match &consent.digest {
        Some(agreed) if digest.starts_with(agreed) => None,
        Some(_) => {
            Some("its digest is not the one that you gave. Above is what it is now".to_owned())
        }
        None if consent.yes => None,
        None if io::stdin().is_terminal() => {
            (!review::is_confirmed()?).then(|| "you said no".to_owned())
        }
        None => Some(format!(
            "to install exactly this, add --digest {digest:.12}"
        )),
    };
    if let Some(complaint) = complaint {
        console::note(&format!("Nothing was installed: {complaint}."));
        return Ok(Exit::Failed);
    }
    context.manager.install_plugin(plan)?;
    console::note(&format!(
        "Installed `{name}`. A task gets it at its next launch."
    ));
    Ok(Exit::Done)
}

fn list(context: &Context, as_json: bool, out: &mut impl Write) -> io::Result<()> {
    let states = context.manager.plugins();
    let all: Vec<_> = states
        .iter()
        .map(|state| Inventory::of(state, context))
        .collect();
    for stray in context.manager.stray_plugins() {
        console::warn(&format!(
            "{} was not installed by agent-tui, and is not used.",
            stray.display()
        ));
    }
    if as_json {
        return console::json(out, &all);
    }
    if all.is_empty() {
        console::note(
            "No plugin is installed. `agent-tui plugin install` takes a directory or a git URL.",
        );
    }
    let row = |it: &Inventory| {
        [
            it.name,
            it.version.unwrap_or_default(),
            it.state,
            it.problem.or(it.description).unwrap_or_default(),
        ]
        .map(headline)
    };
    console::table(out, all.iter().map(row).collect())
}

impl<'a> Inventory<'a> {
    fn of(state: &'a PluginState, context: &Context) -> Self {
        let (word, plugin, problem) = match &state.condition {
            Condition::Active(plugin) => ("active", Some(plugin), None),
            Condition::Disabled(plugin) => ("disabled", Some(plugin), None),
            Condition::Refused(reason) => ("refused", None, Some(reason.as_str())),
            Condition::Error(reason) => ("error", None, Some(reason.as_str())),
        };
        let in_use = context.project_root().and_then(|root| {
            let (agent, _) = context.manager.defaults(&root);
            context
                .manager
                .supplies(&agent, &Settings::default(), &root, &root)
        });
        let part = |resource: &'a Resource| {
            let mut unused = in_use
                .iter()
                .flatten()
                .filter(|it| it.standing == Standing::Unused);
            let unused = unused.find(|it| {
                (it.kind, &it.name, &it.origin)
                    == (resource.kind, &resource.name, &resource.origin.to_string())
            });
            Part {
                kind: resource.kind,
                name: &resource.name,
                description: resource.description().replace(
                    &*state.installation.dir.to_string_lossy(),
                    "${CLAUDE_PLUGIN_ROOT}",
                ),
                problem: resource
                    .item
                    .as_ref()
                    .err()
                    .map(|(_, why)| why)
                    .or(unused.map(|it| &it.detail))
                    .cloned(),
            }
        };
        let resources = plugin.into_iter().flat_map(|plugin| &plugin.resources);
        let variable = |(name, required): (String, bool)| Variable {
            set: std::env::var_os(&name).is_some(),
            name,
            required,
        };
        let variables: std::collections::BTreeMap<_, _> =
            resources.clone().flat_map(Resource::variables).collect();
        Self {
            name: &state.name,
            state: word,
            problem,
            version: plugin.and_then(|plugin| plugin.version.as_deref()),
            description: plugin.and_then(|plugin| plugin.description.as_deref()),
            publisher: plugin.and_then(|plugin| plugin.publisher.as_deref()),
            installation: &state.installation,
            has_local_changes: has_local_changes(&state.installation),
            parts: resources.map(part).collect(),
            variables: variables.into_iter().map(variable).collect(),
        }
    }

    fn print(&self, plan: Option<&Plan>, out: &mut impl Write) -> io::Result<()> {
        let it = self.installation;
        let text = |text: Option<&str>| text.map(str::to_owned);
        let differs = if it.is_dirty {
            ", and changes that are not in it"
        } else {
            ""
        };
        let facts = [
            (
                "plugin",
                Some(format!(
                    "{} {}",
                    self.name,
                    self.version.unwrap_or_default()
                )),
            ),
            ("about", text(self.description)),
            ("publisher", text(self.publisher)),
            (
                "state",
                plan.is_none()
                    .then(|| format!("{} {}", self.state, self.problem.unwrap_or_default())),
            ),
            ("source", Some(it.source.clone())),
            ("files from", it.fetched_from.clone()),
            ("remote", it.remote.clone()),
            ("branch", it.branch.clone()),
            ("ref", it.reference.clone()),
            (
                "commit",
                it.commit
                    .as_ref()
                    .map(|commit| format!("{commit:.12}{differs}")),
            ),
            (
                "digest",
                Some(format!(
                    "{:.12}{}",
                    it.digest,
                    if self.has_local_changes {
                        ", with local changes"
                    } else {
                        ""
                    }
                )),
            ),
            (
                "size",
                plan.map(|plan| format!("{} KiB", plan.bytes.div_ceil(1024))),
            ),
            (
                "replaces",
                plan.and_then(|plan| plan.replaces.as_ref())
                    .map(|old| format!("{:.12}", old.digest)),
            ),
            ("path", plan.is_none().then(|| it.dir.display().to_string())),
        ];
        let mut rows: Vec<_> = facts
            .into_iter()
            .filter_map(|(label, fact)| Some((label, fact?)))
            .collect();
        for part in &self.parts {
            let what = match (&part.problem, part.kind) {
                (Some(problem), _) => format!("not used: {problem}"),
                // What runs is shown whole.
                (None, SupplyKind::McpServer | SupplyKind::Hook) => part.description.clone(),
                (None, _) => headline(&part.description),
            };
            rows.push((part.kind.name(), format!("{}: {what}", part.name)));
        }
        for Variable {
            name,
            required,
            set,
        } in &self.variables
        {
            let state = if *set {
                "set"
            } else if *required {
                "required, and not set here"
            } else {
                "optional, not set"
            };
            rows.push(("variable", format!("{name}: {state}")));
        }
        console::table(
            out,
            rows.into_iter()
                .map(|(label, fact)| [label.to_owned(), reveal(&fact).into_owned()])
                .collect(),
        )
    }
}

//! `doctor`: checks the config, the terminal, and each agent and profile.

use std::io::{self, IsTerminal, Write};

use futures_util::{StreamExt, stream};
use serde::Serialize;

use super::{Context, Exit, console};
use crate::config::{Agent, Colors, Config, Glyphs};
use crate::model::{Refusal, Settings};
use crate::session::{Check, Grade};
use crate::tui;

/// An agent's launch can take a core for seconds.
const AT_ONCE: usize = 3;
const SMALLEST_WINDOW: (u16, u16) = (80, 24);

#[derive(clap::Args)]
pub struct Args {
    /// Only this agent
    agent: Option<String>,
    /// Only this profile
    #[arg(long)]
    profile: Option<String>,
    /// Only this runner
    #[arg(long)]
    runner: Option<String>,
    /// Also send one tiny real prompt, to prove that the login works
    #[arg(long)]
    prompt: bool,
    /// Print a JSON object
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Section {
    name: String,
    checks: Vec<Check>,
}

/// A config that does not load is its first finding, and no reason to refuse.
pub fn doctor(context: Result<&Context, Refusal>, args: &Args) -> anyhow::Result<Exit> {
    let section = |name: &str, checks| Section {
        name: name.to_owned(),
        checks,
    };
    let mut sections = Vec::new();
    let mut add = |section: Section| {
        let shown = if args.json { Ok(()) } else { print(&section) };
        sections.push(section);
        shown
    };
    match context {
        Err(error) => {
            let check = Check::amiss(
                Grade::Fail,
                "file",
                error.to_string(),
                "Mend it. Nothing starts until it loads.",
            );
            add(section("config", vec![check]))?;
        }
        Ok(context) => {
            let root = context.project_root()?;
            let (subjects, absent) = subjects(context, args)?;
            add(section("config", config_checks(context.manager.config())))?;
            add(section(
                "terminal",
                terminal_checks(context.manager.config()),
            ))?;
            let servers = context
                .runtime
                .block_on(context.manager.examine_servers(&subjects, &root));
            if !servers.is_empty() {
                add(section("MCP servers", servers))?;
            }
            let examine = async |(agent, settings): (&Agent, Settings)| {
                let profile = settings
                    .profile
                    .iter()
                    .map(|profile| format!(", profile {profile}"));
                let runner = settings
                    .runner
                    .iter()
                    .map(|runner| format!(", runner {runner}"));
                let name = agent.name.clone() + &profile.chain(runner).collect::<String>();
                section(
                    &name,
                    context
                        .manager
                        .examine(agent, settings, &root, args.prompt)
                        .await,
                )
            };
            let mut results = stream::iter(subjects)
                .map(examine)
                .buffered(AT_ONCE)
                .boxed_local();
            while let Some(result) = context.runtime.block_on(results.next()) {
                add(result)?;
            }
            if !absent.is_empty() {
                add(section("other agents", absent))?;
            }
        }
    }
    let worst = sections
        .iter()
        .flat_map(|section| &section.checks)
        .map(|check| check.status)
        .max();
    if args.json {
        console::json(
            &mut io::stdout(),
            &serde_json::json!({"status": worst, "sections": sections}),
        )?;
    }
    Ok(if worst == Some(Grade::Fail) {
        Exit::Failed
    } else {
        Exit::Done
    })
}

type Subject<'a> = (&'a Agent, Settings);

/// Each agent that is there with no profile, and each profile with its agent. Then the other agents.
fn subjects<'a>(
    context: &'a Context,
    args: &Args,
) -> Result<(Vec<Subject<'a>>, Vec<Check>), Refusal> {
    let (config, root) = (context.manager.config(), context.project_root()?);
    let (usual, _) = context.manager.defaults(&root);
    let (mut subjects, mut absent) = (Vec::new(), Vec::new());
    let chosen = args
        .profile
        .as_deref()
        .map(|name| config.profiles.choose(Some(name)))
        .transpose()?;
    match (&args.agent, chosen.flatten()) {
        (_, Some(_)) => {}
        (Some(name), None) => subjects.push((config.agents.get(name)?, Settings::default())),
        (None, None) => {
            for choice in context.manager.agents(&root) {
                match choice
                    .obstacle
                    .as_deref()
                    .and_then(|obstacle| obstacle.split_once('\n'))
                {
                    // Nobody needs them all.
                    Some((lack, remedy)) if choice.name != usual => {
                        absent.push(Check::pass(&choice.name, format!("{lack} {remedy}")))
                    }
                    _ => subjects.push((config.agents.get(&choice.name)?, Settings::default())),
                }
            }
        }
    }
    for profile in config.profiles.usable() {
        let own = profile.agent.as_ref().unwrap_or(&usual);
        let agent = args.agent.as_ref().unwrap_or(own);
        let is_wanted = args
            .profile
            .as_ref()
            .map_or(agent == own, |name| *name == profile.name);
        if let Some(agent) = config.agents.get(agent).ok().filter(|_| is_wanted) {
            subjects.push((agent, profile.settings(&agent.name)));
        }
    }
    if let Some(runner) = &args.runner {
        config.runners.get(runner)?;
        subjects.retain(|(agent, settings)| {
            args.agent.is_some()
                || args.profile.is_some()
                || (agent.name == usual && settings.profile.is_none())
        });
        subjects
            .iter_mut()
            .for_each(|(_, settings)| settings.runner = Some(runner.clone()));
        absent.clear();
    } else if args.profile.is_none() {
        let agent = config.agents.get(args.agent.as_ref().unwrap_or(&usual))?;
        for runner in config
            .runners
            .configured()
            .map(|name| Some(name.to_owned()))
        {
            subjects.push((
                agent,
                Settings {
                    runner,
                    ..Settings::default()
                },
            ));
        }
    }
    Ok((subjects, absent))
}

fn config_checks(config: &Config) -> Vec<Check> {
    let file = config.places.config_file();
    let state = if file.exists() {
        "loads"
    } else {
        "is not there, and none is needed"
    };
    let warnings = config
        .warnings
        .iter()
        .cloned()
        .chain(tui::config_problems(config));
    let warnings = warnings.map(|warning| {
        Check::amiss(
            Grade::Warn,
            "setting",
            warning,
            "Until that is mended it has no effect.",
        )
    });
    let git = which::which("git").map_or_else(
        |_| {
            Check::amiss(
                Grade::Warn,
                "git",
                "It is not installed.",
                "Install it for diffs, undo and worktrees.",
            )
        },
        |path| Check::pass("git", path.display().to_string()),
    );
    [Check::pass(
        "file",
        format!("{} {state}", config.places.abbreviate(&file)),
    )]
    .into_iter()
    .chain(warnings)
    .chain([git])
    .collect()
}

fn terminal_checks(config: &Config) -> Vec<Check> {
    let mut looks = config.looks.clone();
    looks.suit(|name| std::env::var(name).ok());
    let warn = |name, detail: &str, remedy| Check::amiss(Grade::Warn, name, detail, remedy);
    let mut checks = vec![
        match looks.colors.unwrap_or_default() {
            Colors::True => Check::pass("colours", "24-bit"),
            Colors::Indexed => Check::pass("colours", "256"),
            Colors::Ansi => warn(
                "colours",
                "16, so themes are not shown as made",
                "If it has more, set `colors` in the config.",
            ),
            Colors::None => Check::pass("colours", "none"),
        },
        match looks.glyphs.unwrap_or_default() {
            Glyphs::Unicode => Check::pass("glyphs", "Unicode"),
            Glyphs::Ascii => warn(
                "glyphs",
                "ASCII only",
                "Use a UTF-8 locale, or set `glyphs` in the config.",
            ),
        },
    ];
    if !io::stdin().is_terminal() || !io::stdout().is_terminal() {
        checks.push(Check::pass(
            "window",
            "not asked, as this is not a terminal",
        ));
        return checks;
    }
    checks.extend(crossterm::terminal::size().ok().map(|(columns, rows)| {
        let size = format!("{columns}x{rows}");
        match columns < SMALLEST_WINDOW.0 || rows < SMALLEST_WINDOW.1 {
            true => warn("window", &size, "Below 80x24, detail is left out."),
            false => Check::pass("window", size),
        }
    }));
    checks.push(match crossterm::terminal::supports_keyboard_enhancement() {
        Ok(true) => Check::pass("keys", "It tells Shift+Enter from Enter."),
        _ => warn(
            "keys",
            "It may not tell Shift+Enter from Enter.",
            "Ctrl+J always makes a new line.",
        ),
    });
    checks
}

fn print(section: &Section) -> io::Result<()> {
    let out = &mut io::stdout().lock();
    console::line(out, &section.name)?;
    for check in &section.checks {
        let status = format!("{:?}", check.status).to_lowercase();
        let mut lines = check.detail.lines().chain(check.remedy.as_deref());
        console::line(
            out,
            &format!(
                "  {status}  {:12} {}",
                check.name,
                lines.next().unwrap_or_default()
            ),
        )?;
        lines.try_for_each(|line| console::line(out, &format!("{:21}{line}", "")))?;
    }
    writeln!(out)
}

//! `project`.

use std::io;

use super::{Context, Exit, args, console};
use crate::model::{Command, Project, Refusal, RefusalCode, Stage, Task};
use crate::session::ProjectStatus;
use crate::workspace;

pub fn run(context: &Context, command: args::Project) -> anyhow::Result<Exit> {
    // Listing the tasks finds any project that is not on record.
    context.tasks()?;
    match command {
        args::Project::Ls { json } => list(context, json)?,
        args::Project::Rename { project, name } => context
            .manager
            .rename_project(&find(context, &project)?.id, &name)?,
        args::Project::Clear { project, force } => {
            return clear(context, &find(context, &project)?, force);
        }
        args::Project::Rm { project } => remove(context, &find(context, &project)?)?,
    }
    Ok(Exit::Done)
}

/// By name, else by directory, which may be gone.
pub fn find(context: &Context, reference: &str) -> Result<Project, Refusal> {
    let projects: Vec<_> = context
        .manager
        .projects()?
        .into_iter()
        .map(|status| status.project)
        .collect();
    let given = context.manager.config().places.expand(reference.as_ref());
    let path = workspace::project_root(&given).unwrap_or(given);
    let named: Vec<_> = projects
        .iter()
        .filter(|project| project.name == reference)
        .collect();
    match (
        named.as_slice(),
        projects.iter().find(|project| project.path == path),
    ) {
        (&[project], _) | ([], Some(project)) => Ok(project.clone()),
        ([], None) => Err(RefusalCode::NotFound.because(format!(
            "There is no project `{reference}`. `agent-tui project ls` lists them."
        ))),
        _ => Err(RefusalCode::Ambiguous.because(format!(
            "Several projects are named `{reference}`. Give its directory."
        ))),
    }
}

fn list(context: &Context, as_json: bool) -> anyhow::Result<()> {
    let projects = context.manager.projects()?;
    if as_json {
        return Ok(console::json(&mut io::stdout(), &projects)?);
    }
    let cells = |ProjectStatus {
                     project,
                     branch,
                     is_missing,
                     ..
                 }| {
        let branch = if is_missing {
            Some("(missing)".to_owned())
        } else {
            branch
        };
        [
            project.name,
            branch.unwrap_or_default(),
            context.manager.config().places.abbreviate(&project.path),
        ]
    };
    let head = ["NAME", "BRANCH", "DIRECTORY"];
    Ok(console::headed_table(
        &mut io::stdout(),
        head,
        projects.into_iter().map(cells),
    )?)
}

fn tasks_of(context: &Context, project: &Project) -> Result<Vec<Task>, Refusal> {
    Ok(context
        .tasks()?
        .into_iter()
        .filter(|task| task.identity.project == project.id)
        .collect())
}

fn clear(context: &Context, project: &Project, force: bool) -> anyhow::Result<Exit> {
    for task in tasks_of(context, project)? {
        let fate = match (task.is_busy(), force) {
            (true, _) => "stays: it is busy".to_owned(),
            (false, false) => "would be deleted".to_owned(),
            (false, true) => match context.send(&task.id, Command::Delete { force }) {
                Ok(()) => "deleted".to_owned(),
                Err(refusal) => format!("stays: {refusal}"),
            },
        };
        console::line(&mut io::stdout(), &format!("{}: {fate}", task.name()))?;
    }
    if !force {
        Err(RefusalCode::InvalidInput.because("Nothing was deleted. Pass --force to do it."))?;
    }
    Ok(Exit::Done)
}

fn remove(context: &Context, project: &Project) -> Result<(), Refusal> {
    let tasks = tasks_of(context, project)?;
    let unarchived: Vec<_> = tasks
        .iter()
        .filter(|task| task.stage != Stage::Archived)
        .map(Task::name)
        .collect();
    if !unarchived.is_empty() {
        return Err(RefusalCode::WrongStage.because(format!(
            "Archive its tasks first: {}.",
            unarchived.join(", ")
        )));
    }
    tasks
        .iter()
        .try_for_each(|task| context.send(&task.id, Command::Delete { force: false }))?;
    context.manager.forget_project(&project.id)
}

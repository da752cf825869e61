//! `service`.

use std::io;

use serde::Serialize;

use super::following::Follower;
use super::{Context, Exit, console};
use crate::model::{Command, Labels, RefusalCode, Service, ServiceOrder, ServiceStatus, Task};
use crate::session::{StopSignals, service_output};

#[derive(clap::Subcommand)]
pub enum Args {
    /// List the services of a task, or the live ones of all
    Ls {
        task: Option<String>,
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Print a service's recent output
    Log { task: String, service: String },
    /// Start services and print their URLs. If nothing else runs the task, stay until Ctrl+C
    Start(Which),
    /// The same, also for those that run
    Restart(Which),
    /// Stop services; the task does without them until you start them
    Stop(Which),
    /// Stop services until they are next due
    Release {
        /// Only this task's. Without labels, all of them
        task: Option<String>,
        /// Only those that have every label given
        #[arg(long, value_name = "KEY=VALUE", value_parser = label)]
        label: Vec<(String, String)>,
    },
}

#[derive(clap::Args)]
pub struct Which {
    task: String,
    /// Without it, all of the task's
    service: Option<String>,
}

#[derive(Serialize)]
struct Listed<'a> {
    task: &'a str,
    #[serde(flatten)]
    service: &'a Service,
}

pub fn run(context: &Context, args: Args) -> anyhow::Result<Exit> {
    let tasks = |name: Option<&str>| match name {
        Some(name) => context.find(name).map(|task| vec![task]),
        None => context.tasks(),
    };
    match args {
        Args::Ls { task, json } => {
            let is_listed = |it: &Service| task.is_some() || it.condition.is_live();
            list(&tasks(task.as_deref())?, is_listed, json)?
        }
        Args::Log { task, service } => {
            let task = context.find(&task)?;
            let missing = || {
                RefusalCode::NotFound
                    .because(format!("`{}` has no service `{service}`.", task.name()))
            };
            let output = service_output(task.service(&service).ok_or_else(missing)?);
            console::line(&mut io::stdout(), output.trim_end())?
        }
        Args::Start(which) => return start(context, which, ServiceOrder::Start),
        Args::Restart(which) => return start(context, which, ServiceOrder::Restart),
        Args::Stop(which) => drop(order(
            context,
            &context.find(&which.task)?,
            which.service,
            ServiceOrder::Stop,
        )?),
        Args::Release { task, label } => {
            let labels = Labels::from_iter(label);
            let is_meant =
                |it: &Service| it.has_all(&labels) || (task.is_some() && labels.is_empty());
            return Ok(release(context, &tasks(task.as_deref())?, is_meant));
        }
    }
    Ok(Exit::Done)
}

fn list(tasks: &[Task], which: impl Fn(&Service) -> bool, as_json: bool) -> io::Result<()> {
    let all = tasks.iter().flat_map(|task| {
        task.services.iter().map(|service| Listed {
            task: task.name(),
            service,
        })
    });
    let listed: Vec<_> = all.filter(|it| which(it.service)).collect();
    if as_json {
        return console::json(&mut io::stdout(), &listed);
    }
    if listed.is_empty() {
        console::note("No service is running.");
        return Ok(());
    }
    let row = |&Listed { task, service: it }: &Listed| {
        [
            task,
            &it.name,
            it.standing(),
            it.owner.name(),
            it.link().unwrap_or_default(),
        ]
        .map(String::from)
    };
    let heading = ["TASK", "SERVICE", "STATE", "OWNER", "URL"];
    console::headed_table(&mut io::stdout(), heading, listed.iter().map(row))
}

fn start(context: &Context, which: Which, how: ServiceOrder) -> anyhow::Result<Exit> {
    let (name, task) = (which.service.clone(), context.find(&which.task)?);
    let mut follower = order(context, &task, which.service, how)?;
    let is_meant = |it: &Service| name.as_ref().is_none_or(|name| *name == it.name);
    let task = follower.task.clone();
    list(std::slice::from_ref(&task), is_meant, false)?;
    let failed = task
        .services
        .iter()
        .filter(|it| is_meant(it) && !it.condition.is_live());
    if failed.inspect(|it| tell_of_end(it)).count() > 0 {
        return Ok(Exit::Failed);
    }
    if !context.manager.runs_here().contains(&task.id) {
        return Ok(Exit::Done);
    }
    console::note("They run until Ctrl+C.");
    let has_ended = follow(context, &mut follower, |task| !task.has_live_service())?;
    let failed = follower
        .task
        .services
        .iter()
        .filter(|it| has_ended && it.condition.status == ServiceStatus::Failed);
    Ok(if failed.inspect(|it| tell_of_end(it)).count() > 0 {
        Exit::Failed
    } else {
        Exit::Done
    })
}

fn tell_of_end(service: &Service) {
    let stopped = || format!("The service `{}` was stopped.", service.name);
    console::note(service_output(service).trim_end());
    console::note(&format!(
        "agent-tui: {}",
        service.complaint().unwrap_or_else(stopped)
    ));
}

/// One that fails does not spare the others.
fn release(context: &Context, tasks: &[Task], which: impl Fn(&Service) -> bool) -> Exit {
    let mut exit = Exit::Done;
    for task in tasks {
        for service in task
            .services
            .iter()
            .filter(|it| it.condition.is_live() && which(it))
        {
            match order(
                context,
                task,
                Some(service.name.clone()),
                ServiceOrder::Release,
            ) {
                Ok(_) => console::note(&format!(
                    "Released `{}` of `{}`.",
                    service.name,
                    task.name()
                )),
                Err(error) => {
                    console::warn(&format!("{}: {error}", task.name()));
                    exit = Exit::Failed;
                }
            }
        }
    }
    exit
}

/// Returns once it has been carried out.
fn order<'a>(
    context: &'a Context,
    task: &Task,
    name: Option<String>,
    order: ServiceOrder,
) -> anyhow::Result<Follower<'a>> {
    context.send(
        &task.id,
        Command::Service {
            name: name.clone(),
            order,
        },
    )?;
    let is_under_way = |it: &Service| match order {
        _ if name.as_ref().is_some_and(|name| *name != it.name) => false,
        ServiceOrder::Start | ServiceOrder::Restart => {
            it.condition.status == ServiceStatus::Starting
        }
        ServiceOrder::Stop | ServiceOrder::Release => it.condition.is_live(),
    };
    let mut follower = Follower::from_now(&context.manager, &task.id)?;
    let is_done = follow(context, &mut follower, |task| {
        !task.services.iter().any(is_under_way)
    })?;
    anyhow::ensure!(is_done, "Interrupted.");
    Ok(follower)
}

/// False if a signal came first.
fn follow(
    context: &Context,
    follower: &mut Follower,
    is_done: impl Fn(&Task) -> bool,
) -> anyhow::Result<bool> {
    context.runtime.block_on(async {
        let mut signals = StopSignals::listen()?;
        while !is_done(&follower.task) {
            tokio::select! {
                _ = signals.recv() => return Ok(false),
                advanced = follower.advance(|_: &Task, _: &_| Ok(())) => advanced?,
            }
        }
        Ok(true)
    })
}

fn label(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("write it as KEY=VALUE")?;
    Ok((key.to_owned(), value.to_owned()))
}

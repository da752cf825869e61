//! Starts an agent's process, and another if the first could not be reached or its driver asks.

use tokio::sync::mpsc;
use tokio::time::{Instant, sleep, timeout_at};

use super::link::{Link, Prepared, Sequel};
use crate::agent::side_channel::SideChannel;
use crate::agent::{Body, Driver, Instructions, Launch, Report, project_code, retry};
use crate::model::{EventKind, Failure, FailureCode, Level};
use crate::runner::role_marker;

pub(super) async fn run(
    launch: Launch,
    driver: Box<dyn Driver>,
    body: fn(&Launch) -> Body,
    mut instructions: Instructions,
    outlet: mpsc::Sender<Vec<Report>>,
) {
    let mut deadline = Instant::now() + launch.agent.handshake;
    let (mut next, mut attempt, attempts) = (Some(driver), 1, launch.agent.limits.connect_attempts);
    while let Some(driver) = next.take() {
        let prepared = tokio::select! {
            prepared = timeout_at(deadline, prepare(&launch, &*driver)) => {
                prepared.unwrap_or_else(|_| Err(launch.handshake_timeout()))
            }
            None = instructions.recv() => return,
        };
        match prepared.and_then(|prepared| Link::open(launch.clone(), driver, prepared)) {
            Ok(link) => match link
                .serve(&mut instructions, &outlet, deadline, attempt < attempts)
                .await
            {
                Sequel::None => {}
                Sequel::Relaunch(driver) => next = Some(driver),
                Sequel::Retry(cause) => {
                    attempt += 1;
                    let (title, level) = (launch.agent.title(), Level::Warning);
                    let text = format!(
                        "Cannot reach {title}; attempt {attempt} of {attempts} follows. {cause}"
                    );
                    outlet
                        .send(vec![Report::Event(None, EventKind::Notice { level, text })])
                        .await
                        .ok();
                    tokio::select! {
                        () = sleep(retry::DELAY) => next = body(&launch).into_driver(),
                        None = instructions.recv() => {}
                    }
                    deadline = Instant::now() + launch.agent.handshake;
                }
            },
            Err(failure) => drop(outlet.send(vec![Report::Lost(failure)]).await),
        }
    }
}

async fn prepare(launch: &Launch, driver: &dyn Driver) -> Result<Prepared, Failure> {
    let unreached = |error| {
        Failure::new(
            FailureCode::AgentUnavailable,
            format!("{} was not started: {error}.", launch.agent.title()),
        )
    };
    launch.place.reach().await.map_err(unreached)?;
    if !launch.place.has(&launch.dir) {
        let message = format!("The task's directory {} is gone.", launch.dir.display());
        let failure = Failure::new(FailureCode::AgentUnavailable, message);
        return Err(failure.remedied_by("Put it back, or start a new task."));
    }
    let mut invocation = launch.command()?;
    invocation
        .env
        .extend(launch.state_dir.as_deref().map(role_marker));
    driver.prepare(&mut invocation);
    project_code::enforce(launch, &mut invocation).await?;
    let files = driver.provide(&mut invocation)?;
    let arrange = |server| SideChannel::arrange(server, &launch.place, &mut invocation);
    let side = driver
        .side_server()
        .map(arrange)
        .transpose()
        .map_err(|error| {
            let message = format!("Cannot find a port for {}: {error}.", launch.agent.title());
            Failure::new(FailureCode::AgentUnavailable, message)
        })?;
    invocation.args.extend(launch.agent.extra_args.clone());
    Ok(Prepared {
        invocation,
        files,
        side,
    })
}

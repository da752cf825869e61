//! Our end of a running agent: instructions go in, and masked reports come out.

mod attempts;
mod capture;
mod diagnostics;
mod link;

use std::sync::Arc;

use tokio::sync::mpsc;

use super::masking::Veil;
use super::{Body, Instruction, Launch, Outfit, Report, resident};
use crate::model::Failure;

/// A flood fills this and then waits in the pipe, which holds up only its own agent.
const REPORT_BATCHES: usize = 16;

pub struct Connection {
    instructions: Option<mpsc::UnboundedSender<Instruction>>,
    reports: mpsc::Receiver<Vec<Report>>,
    veil: Veil,
}

pub fn connect(launch: Launch) -> Connection {
    drive(launch, Body::of)
}

/// With a driver other than the agent's usual one.
pub(super) fn drive(launch: Launch, body: fn(&Launch) -> Body) -> Connection {
    open(std::future::ready(Ok((launch, Vec::new()))), body)
}

/// Equips the launch first, which may have to wait for a secret.
pub fn connect_with(outfit: Arc<Outfit>, launch: Launch) -> Connection {
    open(async move { outfit.equip(launch).await }, Body::of)
}

fn open(
    launch: impl Future<Output = Result<(Launch, Vec<Report>), Failure>> + Send + 'static,
    body: fn(&Launch) -> Body,
) -> Connection {
    let (instructions, mut inbox) = mpsc::unbounded_channel();
    let (outlet, reports) = mpsc::channel(REPORT_BATCHES);
    tokio::spawn(async move {
        let equipped = tokio::select! {
            biased;
            equipped = launch => equipped,
            None = inbox.recv() => return,
        };
        let (launch, news) = match equipped {
            Ok(equipped) => equipped,
            Err(failure) => return drop(outlet.send(vec![Report::Lost(failure)]).await),
        };
        if !news.is_empty() {
            outlet.send(news).await.ok();
        }
        match body(&launch) {
            Body::Process(driver) => attempts::run(launch, driver, body, inbox, outlet).await,
            Body::Resident(resident) => resident::serve(resident, inbox, outlet).await,
        }
    });
    Connection {
        instructions: Some(instructions),
        reports,
        veil: Veil::default(),
    }
}

impl Connection {
    pub fn instruct(&self, instruction: Instruction) {
        if let Some(instructions) = &self.instructions {
            // If the agent has just been lost, the report that says so is on its way.
            instructions.send(instruction).ok();
        }
    }

    /// Ends the agent once the instructions given so far have been written to it.
    pub fn stop(&mut self) {
        self.instructions = None;
    }

    /// `None` once the agent and all its children are gone.
    pub async fn reports(&mut self) -> Option<Vec<Report>> {
        let reports = self.reports.recv().await?;
        Some(self.veil.cover(reports))
    }
}

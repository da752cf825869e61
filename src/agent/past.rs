//! The conversations that an agent keeps for itself: listed, and told again as our events.

use std::collections::HashSet;

use jiff::Timestamp;
use serde_json::Value;
use tokio::task::block_in_place;

use super::{Body, Launch, Outbox, Report, acp, claude, codex, connection};
use crate::config::Agent;
use crate::model::{
    Checkpoint, Conversation, Delivery, EventKind, Failure, Message, Outcome, Protocol, Refusal,
    RefusalCode, text,
};
use crate::runner::Invocation;

/// Of one agent's conversations, so many are listed.
pub(super) const LISTED: usize = 1000;

/// `None` if only launching it would tell.
pub fn is_kept(agent: &Agent) -> Option<bool> {
    agent.kind().lists_conversations
}

/// Those of `launch.dir`, the latest first.
pub async fn list(launch: Launch) -> Result<Vec<Conversation>, Refusal> {
    let mut found = Vec::new();
    if launch.agent.protocol == Protocol::Claude {
        found = block_in_place(|| claude::past::list(&launch));
    } else {
        ask(launch, |report| {
            if let Report::Conversations(page) = report {
                found.extend(page);
            }
            Ok(())
        })
        .await?;
    }
    // Pages overlap if a conversation moves up meanwhile.
    let mut ids = HashSet::new();
    found.retain(|conversation| ids.insert(conversation.id.clone()));
    found.sort_by_key(|conversation| std::cmp::Reverse(conversation.updated));
    Ok(found)
}

/// Tells `launch.conversation` from its start, piece by piece, with the times that are known.
pub async fn recount(
    launch: Launch,
    mut hear: impl FnMut(Option<Timestamp>, EventKind) -> Result<(), Refusal>,
) -> Result<(), Refusal> {
    let mut checkpoint = Checkpoint {
        protocol: launch.agent.protocol,
        conversation: launch.conversation.clone().unwrap_or_default(),
        position: None,
        is_borrowed: false,
    };
    let mut at = None;
    let mut on_report = |report| match report {
        Report::Event(None, EventKind::AgentLaunched { .. }) => Ok(()),
        Report::Event(None, kind) => {
            if let EventKind::MessageSending { message, .. } = &kind {
                at = Some(message.at);
            }
            hear(at, kind)
        }
        Report::Position(position) => {
            checkpoint.position = Some(position);
            let checkpoint = checkpoint.clone();
            hear(at, EventKind::CheckpointSaved { checkpoint })
        }
        _ => Ok(()),
    };
    match launch.agent.protocol {
        Protocol::Claude => block_in_place(|| claude::past::recount(&launch, &mut on_report))?,
        _ => ask(launch, on_report).await?,
    }
    hear(at, EventKind::CheckpointSaved { checkpoint })
}

/// The agent's own TUI, on `launch.conversation`.
pub fn own_tui(launch: &Launch) -> Result<Invocation, Refusal> {
    let id = launch.conversation.as_deref().unwrap_or_default();

    let args = launch.agent.kind().own_tui;
    if args.is_empty() {
        let message = format!(
            "{} has no TUI that we know how to open.",
            launch.agent.title()
        );
        return Err(RefusalCode::Unsupported.because(message));
    }
    launch
        .plain_command(args.iter().map(|arg| arg.replace("{id}", id)))
        .map_err(Failure::into_refusal)
}

/// The driver reports `Ready` when it has told all.
async fn ask(
    launch: Launch,
    mut on_report: impl FnMut(Report) -> Result<(), Refusal>,
) -> Result<(), Refusal> {
    let body: fn(&Launch) -> Body = match launch.agent.protocol {
        Protocol::Codex => |it| Body::Process(Box::new(codex::past::Reader::new(it.clone()))),
        Protocol::Acp => |it| Body::Process(Box::new(acp::past::Reader::new(it.clone()))),
        _ => {
            let message = format!(
                "{} keeps no conversations of its own.",
                launch.agent.title()
            );
            return Err(RefusalCode::Unsupported.because(message));
        }
    };
    let (mut connection, mut result) = (connection::drive(launch, body), Ok(()));
    while let Some(reports) = connection.reports().await {
        for report in reports {
            match report {
                Report::Ready => connection.stop(),
                Report::Lost(failure) => result = result.and(Err(failure.into_refusal())),
                report => on_report(report)?,
            }
        }
    }
    result
}

impl Launch {
    pub(super) fn past(&self, id: &str, title: &str, updated: Option<Timestamp>) -> Conversation {
        Conversation {
            agent: self.agent.name.clone(),
            id: id.to_owned(),
            title: text::headline(title),
            updated,
        }
    }
}

/// Follows a list of conversations from page to page.
#[derive(Default)]
pub(super) struct Pages {
    listed: usize,
    cursors: HashSet<String>,
}

impl Pages {
    /// Reports a page. True if the one at `cursor` is to be asked for, which it is only once.
    pub fn turn(&mut self, page: Vec<Conversation>, cursor: &Value, out: &mut Outbox) -> bool {
        // So that empty pages end too.
        self.listed += page.len().max(1);
        out.report(Report::Conversations(page));
        let is_new = |cursor: &str| self.cursors.insert(cursor.to_owned());
        self.listed < LISTED && cursor.as_str().is_some_and(is_new)
    }
}

/// Puts the turns around what an agent has recorded.
#[derive(Default)]
pub(super) struct Turns {
    is_open: bool,
}

impl Turns {
    /// A steer joins the open turn, if there is one.
    pub fn hear_user(
        &mut self,
        words: &str,
        at: Option<Timestamp>,
        is_steer: bool,
        out: &mut Outbox,
    ) {
        let steer = is_steer && self.is_open;
        if !steer {
            self.end(Outcome::DONE, out);
            self.is_open = true;
            out.event(EventKind::TurnStarted);
        }
        let words = &words[..words.floor_char_boundary(Message::MAX_BYTES)];
        let message = Message::new(words, at.unwrap_or_else(Timestamp::now));
        let (id, delivery) = (message.id.clone(), Delivery::Accepted);
        out.event(EventKind::MessageSending { message, steer });
        out.event(EventKind::MessageSettled { id, delivery });
    }

    pub fn end(&mut self, outcome: Outcome, out: &mut Outbox) {
        if std::mem::take(&mut self.is_open) {
            out.end_texts();
            out.event(EventKind::TurnFinished { outcome });
        }
    }
}

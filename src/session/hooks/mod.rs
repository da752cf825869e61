//! The user's hooks. They run on our own events, and so are alike for every agent.
//!
//! A prompt or a request is held here while hooks decide on it. All other hooks only observe, one
//! after another, and nothing waits for them.

mod handlers;
mod occasion;

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::future::BoxFuture;
use futures_util::stream::{FuturesOrdered, FuturesUnordered};
use serde_json::json;

pub(super) use self::handlers::{Handlers, Ruling};
use self::occasion::Occasion;
use super::prompts;
use crate::agent::{Instruction, Report};
use crate::config::Moment;
use crate::model::{
    Ask, Event, EventKind, ItemId, MessageId, Outcome, RequestId, Resolution, Spawn, SubagentId,
    Tool, ToolStatus,
};

/// Observers that are slower than the agent are skipped from here on.
const BACKLOG: usize = 200;
const OUTPUT_BYTES: usize = 64 * 1024;

/// What was held, if anything.
pub(super) enum Held {
    Nothing,
    Message(Instruction),
    Request(Box<Report>),
}

type Pending = BoxFuture<'static, (Held, Ruling)>;

#[derive(Default)]
pub(super) struct Hooks {
    /// `None` if the latest launch has no hooks.
    handlers: Option<Arc<Handlers>>,
    /// How the conversation began, until its first message has been seen to.
    beginning: Option<&'static str>,
    messages: FuturesOrdered<Pending>,
    /// Of those, with whether each is the prompt of its turn.
    held_messages: VecDeque<(MessageId, bool)>,
    requests: FuturesUnordered<Pending>,
    held_requests: HashSet<RequestId>,
    observers: VecDeque<Pending>,
    has_skipped: bool,
    calls: HashMap<ItemId, (Tool, String)>,
    /// Calls whose before hooks have run. An agent may put one call to us twice.
    vetted: HashSet<ItemId>,
    subagents: HashMap<SubagentId, Spawn>,
}

impl Hooks {
    pub fn on_launch(&mut self, handlers: Handlers, is_resumed: bool) {
        let has_hooks = handlers.hooks().next().is_some();
        self.handlers = has_hooks.then(|| Arc::new(handlers));
        self.beginning = Some(if is_resumed { "resume" } else { "startup" });
    }

    pub fn is_busy(&self) -> bool {
        !self.observers.is_empty()
    }

    /// Gives it back unless it is held.
    pub fn hold_message(&mut self, instruction: Instruction) -> Option<Instruction> {
        let (Some(handlers), Instruction::Prompt { message, .. } | Instruction::Steer(message)) =
            (&self.handlers, &instruction)
        else {
            return Some(instruction);
        };
        let is_prompt = matches!(instruction, Instruction::Prompt { .. });
        self.held_messages
            .push_back((message.id.clone(), is_prompt));
        let command =
            prompts::command_in(&handlers.outfit, &message.text).map(|(skill, _)| &skill.name);
        let moments = command
            .map(|_| Moment::PromptExpand)
            .into_iter()
            .chain([Moment::PromptSubmit]);
        let submitted = Occasion::new(moments, json!({"prompt": message.text, "command": command}));
        let begun = self
            .beginning
            .take()
            .map(|source| Occasion::new([Moment::ConversationStart], json!({ "source": source })));
        let occasions = begun
            .map(|begun| (begun, false))
            .into_iter()
            .chain([(submitted, true)]);
        self.messages.push_back(pending(
            handlers,
            occasions.collect(),
            Held::Message(instruction),
        ));
        None
    }

    /// Gives it back unless it is held. `needs_user` tells whether a person would have to answer.
    pub fn hold_request(
        &mut self,
        report: Report,
        needs_user: impl Fn(&Tool) -> bool,
    ) -> Option<Report> {
        let (handlers, id, call, tool, is_asked) = match (&self.handlers, &report) {
            (
                Some(handlers),
                Report::Asked {
                    id,
                    call,
                    ask: Ask::Permission { tool, .. },
                    ..
                },
            ) => (handlers, id, call, tool, true),
            (Some(handlers), Report::Screen { id, call, tool, .. }) => {
                (handlers, id, call, tool, false)
            }
            (_, Report::Withdrawn(id)) => {
                self.held_requests.remove(id);
                return Some(report);
            }
            _ => return Some(report),
        };
        let is_new = call.clone().is_none_or(|call| self.vetted.insert(call));
        let before = is_new.then(|| Occasion::before(tool, &handlers.dir));
        let request =
            (is_asked && needs_user(tool)).then(|| Occasion::request(tool, &handlers.dir));
        let occasions = before
            .into_iter()
            .chain(request)
            .filter(|occasion| is_wanted(handlers, occasion));
        let occasions: Vec<_> = occasions.map(|occasion| (occasion, true)).collect();
        if occasions.is_empty() {
            return Some(report);
        }
        self.held_requests.insert(id.clone());
        self.requests.push(pending(
            handlers,
            occasions,
            Held::Request(Box::new(report)),
        ));
        None
    }

    /// Ends the hooks that hold something. Returns the messages, with whether each is a prompt.
    pub fn let_go(&mut self) -> VecDeque<(MessageId, bool)> {
        (self.messages, self.requests) = Default::default();
        self.held_requests.clear();
        std::mem::take(&mut self.held_messages)
    }

    pub async fn next(&mut self) -> (Held, Ruling) {
        tokio::select! {
            Some(released) = self.messages.next() => {
                self.held_messages.pop_front();
                released
            }
            Some((held, ruling)) = self.requests.next() => match &held {
                Held::Request(report) if let Report::Asked { id, .. } | Report::Screen { id, .. } = &**report && self.held_requests.remove(id) => (held, ruling),
                _ => (Held::Nothing, Ruling::default()),
            },
            Some((held, mut ruling)) = async { Some(self.observers.front_mut()?.await) } => {
                self.observers.pop_front();
                if std::mem::take(&mut self.has_skipped) {
                    ruling.notices.push("Some hooks were skipped, as they cannot keep up with the agent.".to_owned());
                }
                (held, ruling)
            }
            else => std::future::pending().await,
        }
    }

    pub fn observe(&mut self, events: &[Event]) {
        let Some(handlers) = self.handlers.clone() else {
            return;
        };
        for event in events {
            for occasion in self.occasions(&event.kind, &handlers) {
                match is_wanted(&handlers, &occasion) {
                    true if self.observers.len() == BACKLOG => self.has_skipped = true,
                    true => self.observers.push_back(pending(
                        &handlers,
                        vec![(occasion, false)],
                        Held::Nothing,
                    )),
                    false => {}
                }
            }
        }
    }

    fn occasions(&mut self, kind: &EventKind, handlers: &Handlers) -> Vec<Occasion> {
        let one = |moment, facts| vec![Occasion::new([moment], facts)];
        let subagent =
            |spawn: &Spawn| json!({"subagent": spawn.role, "description": spawn.description});
        match kind {
            EventKind::ToolStarted { id, tool } | EventKind::ToolUpdated { id, tool } => {
                self.calls.entry(id.clone()).or_default().0 = tool.clone();
            }
            EventKind::TextDelta { id, text } => {
                if let Some((_, output)) = self
                    .calls
                    .get_mut(id)
                    .filter(|(_, output)| output.len() < OUTPUT_BYTES)
                {
                    output.push_str(text);
                }
            }
            EventKind::ToolStatus { id, status } if !status.is_open() => {
                let was_vetted = self.vetted.remove(id);
                let has_run = matches!(status, ToolStatus::Completed | ToolStatus::Failed);
                if let Some((tool, output)) = self.calls.remove(id).filter(|_| has_run) {
                    let before = (!was_vetted).then(|| Occasion::before(&tool, &handlers.dir));
                    return before
                        .into_iter()
                        .chain([Occasion::after(&tool, &handlers.dir, *status, &output)])
                        .collect();
                }
            }
            // Agents report a denied call as one that failed.
            EventKind::RequestResolved {
                call: Some(id),
                resolution: Resolution::Rejected { .. } | Resolution::TimedOut,
                ..
            } => {
                self.calls.remove(id);
            }
            EventKind::SubagentStarted { spawn }
                if self
                    .subagents
                    .insert(spawn.id.clone(), spawn.clone())
                    .is_none() =>
            {
                return one(Moment::SubagentStart, subagent(spawn));
            }
            EventKind::SubagentEnded { id, status, result }
                if let Some(spawn) = self.subagents.remove(id) =>
            {
                let mut facts = subagent(&spawn);
                (facts["status"], facts["result"]) = (json!(status), json!(result));
                return one(Moment::SubagentStop, facts);
            }
            EventKind::CompactionStarted => return one(Moment::BeforeCompaction, json!({})),
            EventKind::CompactionFinished => return one(Moment::AfterCompaction, json!({})),
            EventKind::TurnFinished { outcome } => {
                let mut facts = json!(outcome);
                facts["source"] = facts["outcome"].clone();
                let failure =
                    matches!(outcome, Outcome::Failed { .. }).then_some(Moment::TurnFailure);
                return vec![Occasion::new(
                    failure.into_iter().chain([Moment::TurnEnd]),
                    facts,
                )];
            }
            EventKind::AgentExited if self.beginning.is_none() => {
                (self.calls, self.vetted, self.subagents) = Default::default();
                return one(Moment::ConversationEnd, json!({}));
            }
            _ => {}
        }
        Vec::new()
    }
}

fn is_wanted(handlers: &Handlers, occasion: &Occasion) -> bool {
    handlers.hooks().any(|hook| occasion.calls_for(hook))
}

/// Each occasion comes with whether it can be blocked.
fn pending(handlers: &Arc<Handlers>, occasions: Vec<(Occasion, bool)>, held: Held) -> Pending {
    let handlers = Arc::clone(handlers);
    Box::pin(async move {
        let mut ruling = Ruling::default();
        for (occasion, can_block) in occasions {
            handlers.run(&occasion, can_block, &mut ruling).await;
        }
        (held, ruling)
    })
}

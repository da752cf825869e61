//! What a profile and the hooks decide beside the rules: limits, blocks, and unattended answers.

use jiff::{SignedDuration, Timestamp};

use super::Machine;
use crate::agent::{Instruction, Report};
use crate::config::{Aftermath, Permissions, Stance};
use crate::model::{
    Access, Answer, Ask, Decider, Delivery, EventKind, Failure, FailureCode, Isolation, Level,
    Mode, Request, Resolution, Standing, Supply, SupplyKind, Tool, ToolKind,
};
use crate::session::permissions::{Finding, Judge};

const RETRIES: u8 = 3;
const BROWSERS: &[&str] = &["browser", "chrome", "playwright", "puppeteer"];

impl Machine {
    pub fn needs_user(&self, tool: &Tool) -> bool {
        self.breach(tool).is_none() && self.ruling(tool, &self.judge().judge(tool)).is_none()
    }

    /// Whether they differ from those of the last launch.
    pub fn on_equipped(&mut self, supplies: Vec<Supply>, is_resumed: bool) -> bool {
        let changes = Supply::differences(&self.task.supplies, &supplies);
        let is_upgraded = std::mem::take(&mut self.is_upgraded);
        if is_resumed && !changes.is_empty() && !is_upgraded {
            self.notice(
                Level::Info,
                format!("Changed since the last launch: {}.", changes.join(", ")),
            );
        }
        let is_news = |supply: &&Supply| !supply.required && !self.task.supplies.contains(supply);
        let complaints: Vec<_> = supplies
            .iter()
            .filter(is_news)
            .filter_map(Supply::complaint)
            .collect();
        complaints
            .into_iter()
            .for_each(|complaint| self.notice(Level::Warning, complaint));
        if supplies != self.task.supplies {
            self.emit(EventKind::Equipped { supplies });
        }
        !changes.is_empty()
    }

    /// The agent's own servers are its own business.
    pub(super) fn on_server(&mut self, name: &str, state: Result<Option<usize>, String>) {
        let mut supplies = self.task.supplies.clone();
        let is_it = |it: &&mut Supply| {
            (it.kind, it.name.as_str(), it.standing)
                == (SupplyKind::McpServer, name, Standing::Active)
        };
        let Some(server) = supplies.iter_mut().find(is_it) else {
            return;
        };
        let means = server.detail.split(';').next().unwrap_or_default();
        (server.standing, server.detail) = match state {
            Ok(Some(tools)) => (
                Standing::Active,
                format!("{means}; connected, with {tools} tools"),
            ),
            Ok(None) => (Standing::Active, format!("{means}; connected")),
            Err(fault) => (Standing::Faulty, fault),
        };
        let (complaint, is_required) = (server.complaint(), server.required);
        if supplies != self.task.supplies {
            self.emit(EventKind::Equipped { supplies });
        }
        match complaint {
            Some(complaint) if is_required => {
                let failure = Failure::new(FailureCode::AgentUnavailable, complaint);
                self.abandon(
                    failure
                        .remedied_by("It is required. `agent-tui doctor` tries it.")
                        .into(),
                );
            }
            Some(complaint) => self.notice(Level::Warning, complaint),
            None => {}
        }
    }

    /// It concerns that message alone, so the queue goes on.
    pub fn block_message(&mut self, instruction: Instruction, reason: String) {
        let delivery = Delivery::Rejected {
            reason: reason.clone(),
        };
        match instruction {
            Instruction::Prompt { message, .. } => {
                self.settle(message.id, delivery);
                let outcome = Failure::new(FailureCode::Rejected, reason).into();
                self.emit(EventKind::TurnFinished { outcome });
            }
            Instruction::Steer(message) => {
                self.settle(message.id, delivery);
                self.notice(Level::Warning, reason);
            }
            _ => {}
        }
        self.advance();
    }

    pub fn block_call(&mut self, report: Report, reason: String, by: Decider) {
        match report {
            Report::Asked {
                id,
                call,
                subagent,
                ask,
            } => {
                let request = self.new_request(id, call, subagent.clone(), ask);
                self.emit_for(
                    subagent,
                    EventKind::RequestRaised {
                        request: request.clone(),
                    },
                );
                self.decide(
                    request,
                    Answer::Deny {
                        reason: Some(reason),
                    },
                    by,
                );
            }
            Report::Screen {
                id,
                call,
                subagent,
                tool,
            } => {
                let request =
                    self.new_request(id, call, subagent, Ask::Permission { tool, note: None });
                self.refuse_screened(request, reason, by);
            }
            _ => {}
        }
    }

    /// Why the task's profile or its own limits forbid the call that a report is about, if it does.
    pub(super) fn breach_in(&self, report: &Report) -> Option<String> {
        match report {
            Report::Asked {
                ask: Ask::Permission { tool, .. },
                ..
            }
            | Report::Screen { tool, .. } => {
                Some(format!("This task's set-up {}.", self.breach(tool)?))
            }
            _ => None,
        }
    }

    fn breach(&self, tool: &Tool) -> Option<&'static str> {
        let conduct = &self.surroundings.conduct;
        let only_reads = || {
            let rules = &Permissions::default();
            Judge {
                rules,
                grants: &[],
                ..self.judge()
            }
            .judge(tool)
                == Finding::ReadOnly
        };
        let is_named = |given: &String| {
            serde_json::json!(tool.kind) == **given
                || given.eq_ignore_ascii_case(&tool.name)
                || (tool.kind == ToolKind::Mcp
                    && (tool.subject == *given || tool.subject.starts_with(&format!("{given}/"))))
        };
        let drives_browser = || {
            let name = if tool.kind == ToolKind::Mcp {
                &tool.subject
            } else {
                &tool.name
            };
            BROWSERS
                .iter()
                .any(|word| name.to_lowercase().contains(word))
        };
        Some(match (conduct.isolation, tool.kind) {
            (Isolation::ReadOnly, ToolKind::Edit | ToolKind::Mcp) => "is read-only",
            (Isolation::ReadOnly, ToolKind::Shell) if !only_reads() => "is read-only",
            // In its sandbox, an agent asks only in order to leave it.
            (Isolation::WorkspaceWrite, ToolKind::Shell | ToolKind::Edit | ToolKind::Other) => {
                "keeps it in its sandbox"
            }
            (_, ToolKind::Fetch) if conduct.web_search == Access::Deny => "keeps it off the web",
            _ if conduct.browser == Access::Deny && drives_browser() => "allows no browser",
            _ if conduct
                .tools
                .as_ref()
                .is_some_and(|tools| !tools.iter().any(is_named)) =>
            {
                "does not allow that tool"
            }
            _ => return None,
        })
    }

    /// For a request that the rules and the mode have left open.
    pub(super) fn apply_policy(&mut self, request: Request) {
        let policy = self.surroundings.conduct.policy;
        let working = [Mode::Safe, Mode::Edits, Mode::Auto]
            .into_iter()
            .find(|&mode| self.check_mode(mode).is_ok());
        match (&request.ask, working) {
            (Ask::Permission { .. }, _)
                if policy.permissions == Stance::Approve
                    && request.appraisal.insistence.is_none() =>
            {
                self.decide(request, Answer::Allow, Decider::Policy);
            }
            (Ask::Plan { .. }, Some(mode)) if policy.plans == Stance::Approve => {
                self.answer(&request.id, Answer::Proceed { mode }, Decider::Policy)
                    .ok();
            }
            (Ask::Permission { .. }, _) if policy.permissions != Stance::Reject => {}
            (Ask::Plan { .. }, _) if policy.plans != Stance::Reject => {}
            (Ask::Question { .. }, _) if policy.questions != Stance::Reject => {}
            (Ask::Trust { .. }, _) => {}
            _ => self.reject(request),
        }
    }

    fn reject(&mut self, request: Request) {
        let reason = "This task's profile rejects such requests.";
        let denial = Answer::Deny {
            reason: Some(reason.to_owned()),
        };
        self.decide(request.clone(), denial, Decider::Policy);
        let (turn, before) = self.rejections;
        let before = if turn == self.task.turns { before } else { 0 };
        self.rejections = (self.task.turns, before.saturating_add(1));
        if !self.may_ask_again(before) {
            self.abort_unless_told_to_go_on(&request, reason);
        }
    }

    fn may_ask_again(&self, repeats: u8) -> bool {
        self.surroundings.conduct.policy.then == Aftermath::Retry && repeats < RETRIES
    }

    fn abort_unless_told_to_go_on(&mut self, request: &Request, reason: &str) {
        if self.surroundings.conduct.policy.then != Aftermath::Continue {
            let headline = request.ask.headline(&self.task.identity.dir);
            let failure = Failure::new(FailureCode::PolicyError, reason).caused_by(&headline);
            self.abandon(failure.into());
        }
    }

    fn next_to_expire(&self) -> Option<(&Request, Timestamp)> {
        let seconds = self.surroundings.conduct.policy.timeout_seconds?;
        let deadline = |request: &Request| {
            let waits = 1 + i32::from(request.appraisal.repeats);
            request
                .at
                .checked_add(SignedDuration::from_secs(seconds.into()) * waits)
                .ok()
        };
        (self.task.requests.iter())
            .filter(|request| !matches!(request.ask, Ask::Trust { .. }))
            .filter_map(|request| Some((request, deadline(request)?)))
            .min_by_key(|(_, deadline)| *deadline)
    }

    pub fn request_deadline(&self) -> Option<Timestamp> {
        self.next_to_expire().map(|(_, deadline)| deadline)
    }

    pub fn expire_requests(&mut self) {
        while let Some((request, _)) = self
            .next_to_expire()
            .filter(|(_, deadline)| *deadline <= self.now)
        {
            match request.clone() {
                request if self.may_ask_again(request.appraisal.repeats) => self.ask_again(request),
                request => self.time_out(request),
            }
        }
        self.advance();
    }

    /// It keeps its id, so an answer that is being typed still reaches it.
    fn ask_again(&mut self, request: Request) {
        let headline = request.ask.headline(&self.task.identity.dir);
        let count = request.appraisal.repeats + 1;
        self.emit(EventKind::RequestRepeated { id: request.id });
        self.notice(
            Level::Warning,
            format!("Asking again, {count} of {RETRIES}: {headline}"),
        );
    }

    fn time_out(&mut self, request: Request) {
        let reason = format!("{}.", Resolution::TimedOut);
        self.resolve(&request.id, Resolution::TimedOut);
        self.instruct(Instruction::Answer {
            request: request.id.clone(),
            answer: Answer::Deny {
                reason: Some(reason.clone()),
            },
        });
        self.abort_unless_told_to_go_on(&request, &reason);
    }
}

//! The permissions and questions of every session, from their asking to their answer.

use serde_json::{Value, json};

use super::parts::{Parts, call_id};
use super::rules::OUTSIDE;
use super::tools;
use crate::agent::json::{self, Lenient};
use crate::agent::{Outbox, Report, Screening, SideCall};
use crate::model::{Answer, Ask, ItemId, RequestId, SubagentId, Tool, ToolKind};

/// They touch nothing by themselves, so only a rule of the user's makes them ask.
const HARMLESS: &[&str] = &["task", "todowrite"];

#[derive(Default)]
pub(super) struct Requests(Vec<Open>);

struct Open {
    /// As OpenCode sent it.
    asked: Value,
    speaker: Option<SubagentId>,
    call: Option<ItemId>,
    tool: Tool,
    stage: Stage,
}

#[derive(PartialEq)]
enum Stage {
    /// It can come before the arguments of its call, which say what it is about.
    Early,
    Screening(RequestId),
    Raised(RequestId),
    /// OpenCode takes a denial for all the session's open requests, so it waits for the others.
    Denied(Option<String>),
}

impl Requests {
    pub fn on_asked(&mut self, asked: Value, out: &Outbox) {
        self.0.push(Open {
            speaker: out.speaker.clone(),
            call: asked["tool"]
                .is_object()
                .then(|| call_id(&asked, &asked["tool"])),
            asked,
            tool: Tool::default(),
            stage: Stage::Early,
        });
    }

    /// Raises those whose calls are known by now. With `is_overdue`, nothing waits any longer.
    pub fn raise(&mut self, parts: &mut Parts, is_overdue: bool, out: &mut Outbox) {
        self.0.retain_mut(|open| {
            if open.stage != Stage::Early {
                return true;
            }
            let call = open.call.as_ref().and_then(|id| parts.asking(id, out));
            let call = call.cloned();
            if call.is_none() && open.call.is_some() && !is_overdue {
                return true;
            }
            // The call's own request shows the place, so this one would only double it.
            let asks_by_itself = call
                .as_ref()
                .is_some_and(|call| call.kind != ToolKind::Other);
            if open.asked["permission"] == OUTSIDE && asks_by_itself {
                open.allow(out);
                return false;
            }
            open.tool = tools::requested(&open.asked, call.as_ref());
            open.raise(call.as_ref(), out);
            true
        });
        if is_overdue {
            self.send_denials(out);
        }
    }

    pub fn on_verdict(&mut self, id: RequestId, verdict: Screening, out: &mut Outbox) {
        let Some(index) = self.find(&Stage::Screening(id)) else {
            return;
        };
        match verdict {
            Screening::Pass => self.settle(index, Answer::Allow, out),
            Screening::Ask => self.0[index].ask(out),
            Screening::Deny { reason } => {
                let reason = Some(reason);
                self.settle(index, Answer::Deny { reason }, out);
            }
        }
    }

    pub fn answer(&mut self, id: RequestId, answer: Answer, out: &mut Outbox) {
        if let Some(index) = self.find(&Stage::Raised(id)) {
            self.settle(index, answer, out);
        }
    }

    /// Most will end with the turn. Those that do not are denied then.
    pub fn on_interrupt(&mut self, out: &mut Outbox) {
        for open in &mut self.0 {
            if let Stage::Raised(id) = std::mem::replace(&mut open.stage, Stage::Denied(None)) {
                out.report(Report::Withdrawn(id));
            }
        }
    }

    pub fn on_settled(&mut self, id: &Value, out: &mut Outbox) {
        self.withdraw(|open| open.asked["id"] == *id, out);
    }

    pub fn on_call_ended(&mut self, id: &ItemId, out: &mut Outbox) {
        self.withdraw(|open| open.call.as_ref() == Some(id), out);
    }

    /// A session that is stopped says nothing of its requests.
    pub fn on_idle(&mut self, out: &mut Outbox) {
        let speaker = out.speaker.clone();
        self.withdraw(|open| open.speaker == speaker, out);
    }

    fn find(&self, stage: &Stage) -> Option<usize> {
        self.0.iter().position(|open| open.stage == *stage)
    }

    fn withdraw(&mut self, is_gone: impl Fn(&Open) -> bool, out: &mut Outbox) {
        for open in self.0.extract_if(.., |open| is_gone(open)) {
            if let Stage::Raised(id) = open.stage {
                out.report(Report::Withdrawn(id));
            }
        }
        self.send_denials(out);
    }

    fn settle(&mut self, index: usize, answer: Answer, out: &mut Outbox) {
        match answer {
            Answer::Allow => self.0.remove(index).allow(out),
            Answer::Choose { answers } => {
                let open = self.0.remove(index);
                open.post("reply", json!({"answers": answers}), out);
            }
            Answer::Deny { reason } => self.0[index].stage = Stage::Denied(reason),
            Answer::Proceed { .. } => self.0[index].stage = Stage::Denied(None),
        }
        self.send_denials(out);
    }

    fn send_denials(&mut self, out: &mut Outbox) {
        let is_decided = |speaker: &Option<SubagentId>, all: &[Open]| {
            let mut own = all.iter().filter(|open| open.speaker == *speaker);
            own.all(|open| matches!(open.stage, Stage::Denied(_)))
        };
        while let Some(open) = self
            .0
            .iter()
            .find(|open| is_decided(&open.speaker, &self.0))
        {
            let speaker = open.speaker.clone();
            let denied = self.0.extract_if(.., |open| open.speaker == speaker);
            deny(denied.collect(), out);
        }
    }
}

/// All that one session has open.
fn deny(denied: Vec<Open>, out: &mut Outbox) {
    let (questions, permissions): (Vec<_>, Vec<_>) = denied.iter().partition(|o| o.is_question());
    for open in questions {
        match open.reason() {
            // A refusal has no room for words, but an answer has.
            Some(reason) => {
                let words = [format!("(The user declined to answer: {reason})")];
                let answers = vec![words; open.asked["questions"].list().len()];
                open.post("reply", json!({"answers": answers}), out);
            }
            None => open.post("reject", json!({}), out),
        }
    }
    let Some(first) = permissions.first() else {
        return;
    };
    let reason = |open: &&Open| match permissions.len() {
        1 => open.reason().map(str::to_owned),
        _ => Some(format!(
            "`{}`: {}",
            open.tool.headline("".as_ref()),
            open.reason()?
        )),
    };
    let reasons: Vec<_> = permissions.iter().filter_map(reason).collect();
    let reply = json!({"reply": "reject", "message": reasons.join("\n")});
    first.post("reply", reply, out);
}

impl Open {
    fn is_question(&self) -> bool {
        self.asked["questions"].is_array()
    }

    fn reason(&self) -> Option<&str> {
        match &self.stage {
            Stage::Denied(reason) => reason.as_deref(),
            _ => None,
        }
    }

    fn raise(&mut self, call: Option<&Tool>, out: &mut Outbox) {
        out.speaker.clone_from(&self.speaker);
        // From here on, the transcript shows the edit that will really be made.
        if let (Some(id), Some(ToolKind::Edit)) = (&self.call, call.map(|call| call.kind)) {
            out.describe_tool(id, self.tool.clone());
        }
        if !HARMLESS.contains(&self.asked["permission"].text()) {
            return self.ask(out);
        }
        self.stage = Stage::Screening(out.screen(self.call.clone(), self.tool.clone()));
    }

    fn ask(&mut self, out: &mut Outbox) {
        let ask = match self.asked["questions"].as_array() {
            Some(questions) => Ask::Question {
                questions: questions.iter().map(json::question).collect(),
                by_message: false,
            },
            None => Ask::Permission {
                tool: self.tool.clone(),
                note: (self.asked["permission"] == "doom_loop")
                    .then(|| "It has made this very call three times in a row.".to_owned()),
            },
        };
        out.speaker.clone_from(&self.speaker);
        self.stage = Stage::Raised(out.ask(self.call.clone(), ask));
    }

    /// Never "always": OpenCode would then stop asking us.
    fn allow(&self, out: &mut Outbox) {
        self.post("reply", json!({"reply": "once"}), out);
    }

    fn post(&self, verb: &str, body: Value, out: &mut Outbox) {
        let kind = if self.is_question() {
            "question"
        } else {
            "permission"
        };
        let id = super::escape(self.asked["id"].text());
        out.call_aside(SideCall::Post(format!("/{kind}/{id}/{verb}"), body));
    }
}

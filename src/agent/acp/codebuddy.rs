//! CodeBuddy says most of what it has to say in `_meta`, and asks its questions as permissions.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::{Value, json};

use super::call_update::{CallUpdate, Output};
use super::dialect::{Dialect, Habits, Reply, Speaker, Steering};
use super::{requests, updates};
use crate::agent::json::{self, Lenient};
use crate::agent::{Launch, Outbox};
use crate::model::{
    Answer, Ask, Capabilities, EventKind, ModelInfo, Spawn, SubagentId, SubagentKind,
    SubagentStatus, ToolKind, ToolStatus, Usage, text,
};
use crate::runner::Invocation;

#[derive(Default)]
pub(super) struct CodeBuddy {
    /// Subagents in the background, by name. They outlive the calls that start them.
    team: BTreeMap<String, Member>,
}

struct Member {
    id: SubagentId,
    status: SubagentStatus,
}

impl Dialect for CodeBuddy {
    fn habits(&self) -> Habits {
        Habits {
            // They move the conversation to a process that we cannot see.
            unasking_commands: &["background", "bg", "fork-bg"],
            client_meta: Some(json!({"codebuddy.ai": {"question": true}})),
            loads_any_session: true,
            steering: Steering::Request,
            cancel_lingers: Some(Duration::from_millis(600)),
            ..Habits::default()
        }
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities {
            resume: true,
            steer: true,
            images: true,
            questions: true,
            plan_mode: true,
            subagent_transcripts: true,
            ..Capabilities::default()
        }
    }

    fn prepare(&self, _: &Launch, invocation: &mut Invocation) {
        let asking = ["--permission-mode", "default"];
        invocation.args.extend(asking.map(str::to_owned));
    }

    fn model(&self, entry: &Value, model: &mut ModelInfo) {
        let about = &entry["_meta"];
        model.takes_images &= about["supportsImages"] != false;
        if about["supportsReasoning"] == false {
            model.efforts.clear();
        } else if let Some(efforts) = about["effortOptions"].as_array() {
            let is_listed = |id: &String| efforts.iter().any(|effort| effort["value"] == *id);
            model.efforts.retain(is_listed);
        }
    }

    fn speaker(&mut self, update: &Value) -> Speaker {
        let parent = meta(update, "parentToolCallId").some_text();
        let member = self.team.get(meta(update, "memberEvent").text());
        let id = parent
            .map(Into::into)
            .or(member.map(|member| member.id.clone()));
        id.map_or(Speaker::Main, Speaker::Subagent)
    }

    fn call(&mut self, raw: &Value, call: &mut CallUpdate, out: &mut Outbox) {
        let (name, response) = (meta(raw, "toolName").text(), meta(raw, "rawResponse"));
        if let Some((server, tool)) = name.strip_prefix("mcp__").and_then(|n| n.split_once("__")) {
            call.classify(ToolKind::Mcp, &format!("{server}/{tool}"));
        } else if meta(raw, "isSubagent").is_true() {
            call.kind = ToolKind::Subagent;
            if !meta(raw, "isBackground").is_true() {
                call.subagent_role = Some(meta(raw, "subagentType").text().to_owned());
            }
        } else if name == "Monitor" && raw["rawInput"]["command"].is_string() {
            call.kind = ToolKind::Shell;
        }
        // Until then it is the arguments that stream in, as if they were the call's work.
        let text = call.take_text();
        if !call.is_over() {
            call.status = None;
            return;
        }
        let text = raw["rawOutput"]["text"].some_text().or(text.as_deref());
        let text = text.filter(|text| !text.starts_with("Spawned successfully."));
        call.output = text.map(|text| Output::SoFar(without_framing(text)));
        call.exit_code = response["exitCode"].as_i64();
        if let Some(todos) = response["todos"].as_array() {
            updates::report_steps(todos, out);
        }
        if name == "EnterPlanMode" && call.status == Some(ToolStatus::Completed) {
            call.enters_mode = Some("plan");
        }
    }

    fn info(&mut self, update: &Value, out: &mut Outbox) {
        let Some(members) = meta(update, "teamUpdate")["members"].as_array() else {
            return;
        };
        for (name, member) in &mut self.team {
            if members.iter().all(|listed| listed["name"] != *name) {
                member.end(SubagentStatus::Cancelled, out);
            }
        }
        for listed in members {
            self.on_member(listed, out);
        }
    }

    fn ask(&self, _: &str, params: &Value) -> Option<Ask> {
        let call = &params["toolCall"];
        match meta(call, "toolName").text() {
            "AskUserQuestion" => Some(Ask::Question {
                questions: (call["rawInput"]["questions"].list().iter())
                    .map(json::question)
                    .collect(),
                by_message: false,
            }),
            "ExitPlanMode" => {
                let plan = meta(call, "plan").some_text();
                let plan = plan.unwrap_or("It has written no plan.").to_owned();
                Some(Ask::Plan { plan })
            }
            _ => None,
        }
    }

    /// Allowing a question without giving the answers first hangs the turn.
    fn reply(&self, _: &str, params: &Value, answer: Option<&Answer>) -> Option<Reply> {
        let Some(Answer::Choose { answers }) = answer else {
            return None;
        };
        let keyed = |(index, chosen): (_, &Vec<_>)| (format!("q_{index}"), chosen.join(", "));
        let resolution = json!({
            "toolCallId": params["toolCall"]["toolCallId"],
            "decision": "allow",
            "answers": answers.iter().enumerate().map(keyed).collect::<Value>(),
        });
        Some(Reply {
            first: Some(("_codebuddy.ai/resolveInterruption", resolution)),
            result: requests::selection(requests::option_for(&Answer::Allow, params)),
        })
    }
}

impl CodeBuddy {
    fn on_member(&mut self, listed: &Value, out: &mut Outbox) {
        let (name, call) = (
            listed["name"].text(),
            listed["parentToolCallId"].some_text(),
        );
        let id = SubagentId::from(call.unwrap_or(name));
        let status = match listed["status"].text() {
            "running" | "pending" => SubagentStatus::Running,
            "failed" => SubagentStatus::Failed,
            "cancelled" | "killed" => SubagentStatus::Cancelled,
            _ => SubagentStatus::Completed,
        };
        // A message can wake one that had finished.
        let is_stale = |known: &Member| {
            known.id != id || (status == SubagentStatus::Running && known.status != status)
        };
        if self.team.get(name).is_none_or(is_stale) {
            let spawn = Spawn {
                id: id.clone(),
                kind: SubagentKind::Agent,
                call: call.map(Into::into),
                role: listed["agentType"].some_text().map(str::to_owned),
                description: text::headline(listed["description"].text()),
            };
            out.event(EventKind::SubagentStarted { spawn });
            let (id, status) = (id.clone(), SubagentStatus::Running);
            self.team.insert(name.to_owned(), Member { id, status });
        }
        out.speaker = Some(id);
        out.usage(Usage {
            context_tokens: listed["tokenUsage"]["lastContextWindow"].count(),
            ..Usage::default()
        });
        out.speaker = None;
        if let Some(member) = self.team.get_mut(name) {
            member.end(status, out);
        }
    }
}

impl Member {
    /// Does nothing unless it was running, and `status` says that it no longer is.
    fn end(&mut self, status: SubagentStatus, out: &mut Outbox) {
        if self.status == SubagentStatus::Running && status != self.status {
            self.status = status;
            let (id, result) = (self.id.clone(), None);
            out.event(EventKind::SubagentEnded { id, status, result });
        }
    }
}

fn meta<'a>(holder: &'a Value, key: &str) -> &'a Value {
    &holder["_meta"][format!("codebuddy.ai/{key}")]
}

/// A result is worded for the model, with labels and ids around what the user wants to see.
fn without_framing(text: &str) -> String {
    let streams = || {
        let (streams, _) = text
            .strip_prefix("Stdout: ")?
            .rsplit_once("\nExit Code: ")?;
        let (stdout, stderr) = streams.rsplit_once("\nStderr: ")?;
        let printed = [stdout, stderr].into_iter().filter(|s| *s != "(empty)");
        Some(printed.collect::<String>().replace("\r\n", "\n"))
    };
    let trailers = ["\n\n[Agent ID: ", "\n<system-reminder"];
    let end = trailers.iter().find_map(|trailer| text.rfind(trailer));
    streams().unwrap_or_else(|| text[..end.unwrap_or(text.len())].to_owned())
}

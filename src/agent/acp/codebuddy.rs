//! CodeBuddy says most of what it has to say in `_meta`, and asks its questions as permissions.

use std::time::Duration;

use serde_json::{Value, json};

use super::call_update::{CallUpdate, Output};
use super::dialect::{Dialect, Habits, Reply, Speaker, Steering};
use super::{requests, updates};
use crate::agent::json::Lenient;
use crate::agent::{Launch, Outbox};
use crate::model::{Answer, Ask, Capabilities, Choice, ModelInfo, Question, ToolKind, ToolStatus};
use crate::runner::Invocation;

pub(super) struct CodeBuddy;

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
        if let Some(efforts) = about["effortOptions"].as_array() {
            let is_listed = |id: &String| efforts.iter().any(|effort| effort["value"] == *id);
            model.efforts.retain(is_listed);
        }
    }

    fn speaker(&mut self, update: &Value) -> Speaker {
        let parent = meta(update, "parentToolCallId").some_text();
        parent.map_or(Speaker::Main, |call| Speaker::Subagent(call.into()))
    }

    fn call(&mut self, raw: &Value, call: &mut CallUpdate, out: &mut Outbox) {
        let (name, response) = (meta(raw, "toolName").text(), meta(raw, "rawResponse"));
        if let Some((server, tool)) = name.strip_prefix("mcp__").and_then(|n| n.split_once("__")) {
            call.classify(ToolKind::Mcp, &format!("{server}/{tool}"));
        } else if meta(raw, "isSubagent").is_true() {
            call.kind = ToolKind::Subagent;
            call.subagent_role = Some(meta(raw, "subagentType").text().to_owned());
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
        call.output = text.map(|text| Output::SoFar(without_framing(text)));
        call.exit_code = response["exitCode"].as_i64();
        if let Some(todos) = response["todos"].as_array() {
            updates::report_steps(todos, out);
        }
        if name == "EnterPlanMode" && call.status == Some(ToolStatus::Completed) {
            call.enters_mode = Some("plan");
        }
    }

    fn ask(&self, _: &str, params: &Value) -> Option<Ask> {
        let call = &params["toolCall"];
        match meta(call, "toolName").text() {
            "AskUserQuestion" => Some(Ask::Question {
                questions: (call["rawInput"]["questions"].list().iter())
                    .map(question)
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

fn meta<'a>(holder: &'a Value, key: &str) -> &'a Value {
    &holder["_meta"][format!("codebuddy.ai/{key}")]
}

fn question(asked: &Value) -> Question {
    let choice = |option: &Value| Choice {
        label: option["label"].text().to_owned(),
        description: option["description"].text().to_owned(),
    };
    Question {
        text: asked["question"].text().to_owned(),
        choices: asked["options"].list().iter().map(choice).collect(),
        multiple: asked["multiSelect"].is_true(),
        free_text: true,
    }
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

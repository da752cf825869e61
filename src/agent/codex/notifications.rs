//! What Codex tells us, about our thread and those of its subagents.

use serde_json::{Value, json};

use super::{Call, Codex, Turn, items, usage};
use crate::agent::json::{self, Lenient};
use crate::agent::{Outbox, Receipt, Report};
use crate::model::{EventKind, Failure, FailureCode, ItemId, Level, Mode, Outcome, Voice};

impl Codex {
    pub(super) fn on_notification(&mut self, method: &str, params: &Value, out: &mut Outbox) {
        let is_ours = out.speaker.is_none();
        let (thread, item) = (params["threadId"].text(), &params["item"]);
        match method {
            "turn/started" => {
                let turn = params["turn"]["id"].text().to_owned();
                self.running.insert(thread.to_owned(), turn);
                if !is_ours {
                    self.on_subagent_working(thread.into(), out);
                } else if self.turn.is_none() {
                    self.turn = Some(Turn::default());
                    out.report(Report::TurnStarted);
                }
            }
            "turn/completed" => self.on_turn_completed(thread, &params["turn"], out),
            "item/started" if item["type"] == "userMessage" => {
                // Text that a steer cuts short never completes.
                out.end_texts();
                self.settle_steer(&item["clientId"].text().into(), Receipt::Delivered, out);
            }
            "item/started" if item["type"] == "contextCompaction" => {
                out.event(EventKind::CompactionStarted)
            }
            "item/started" => {
                items::on_started(item, out);
                self.subagents.on_item_started(thread, item, out);
            }
            "item/completed" => self.on_item_completed(item, out),
            "mcpServer/startupStatus/updated" => super::kit::report_server(params, out),
            "serverRequest/resolved" => self.requests.withdraw(&params["requestId"], out),
            "turn/plan/updated" => {
                let steps = params["plan"].list().iter();
                let steps = steps.map(|step| json::step(step, "step")).collect();
                out.event(EventKind::PlanUpdated { steps });
            }
            "thread/tokenUsage/updated" => {
                self.meter.on_reading(params, self.running.get(thread), out)
            }
            "account/rateLimits/updated" => usage::on_rate_limits(params, out),
            "thread/settings/updated" if is_ours && self.turn.is_some() => {
                self.check_policy(&params["threadSettings"]["approvalPolicy"], out);
            }
            "thread/name/updated" if is_ours => {
                if let Some(title) = params["threadName"].some_text().map(str::to_owned) {
                    out.event(EventKind::Titled { title });
                }
            }
            "model/rerouted" if is_ours => {
                if let Some(model) = params["toModel"].some_text().map(str::to_owned) {
                    out.event(EventKind::ModelUsed { model });
                }
            }
            // One that it will not retry comes again with the turn's end.
            "error" if params["willRetry"].is_true() => {
                let error = &params["error"];
                let (message, details) =
                    (error["message"].text(), error["additionalDetails"].text());
                out.notice(Level::Warning, format!("{message} {details}").trim());
            }
            "warning" => out.notice(Level::Warning, params["message"].text()),
            "configWarning" | "deprecationNotice" => out.diagnose(params["summary"].text()),
            _ => items::on_delta(method, params, out),
        }
    }

    fn on_item_completed(&mut self, item: &Value, out: &mut Outbox) {
        match (item["type"].text(), &mut self.turn) {
            ("plan", Some(turn)) if out.speaker.is_none() => {
                turn.plan = item["text"].some_text().map(str::to_owned)
            }
            ("agentMessage", _) if !item["questions"].list().is_empty() => {
                self.requests.ask_in_passing(&item["questions"], out);
            }
            (_, turn) => {
                if let Some(turn) = turn {
                    turn.declined.remove(&item["id"].text().into());
                }
                let has_sandbox =
                    |mode: &Mode| *mode != Mode::Yolo && !self.launch.place.is_sandbox();
                items::on_completed(item, self.mode.filter(has_sandbox), out);
                self.subagents.on_item_completed(item, out);
            }
        }
    }

    fn on_turn_completed(&mut self, thread: &str, turn: &Value, out: &mut Outbox) {
        self.running.remove(thread);
        let outcome = match turn["status"].text() {
            "interrupted" => {
                let (method, params) = (
                    "thread/backgroundTerminals/clean",
                    json!({"threadId": thread}),
                );
                self.rpc.request(Call::Unheeded, method, params, out);
                Outcome::Cancelled
            }
            "failed" => self.turn_failure(&turn["error"]).into(),
            _ => Outcome::DONE,
        };
        self.subagents.leave_commands_behind(thread, &outcome, out);
        if out.speaker.is_some() {
            out.end_texts();
            return self.on_subagent_done(&thread.into(), &outcome, out);
        }
        match self.turn.as_mut().and_then(|turn| turn.plan.take()) {
            Some(plan) if outcome.is_completed() => self.requests.review(plan, out),
            Some(plan) => out.finish_text(&ItemId::random(), Voice::Reply, &plan),
            None => {}
        }
        out.report(Report::Position(turn["id"].text().to_owned()));
        self.end_turn(outcome, out);
    }

    fn turn_failure(&self, error: &Value) -> Failure {
        // A string, or an object whose one key holds the details.
        let info = &error["codexErrorInfo"];
        let details = info.as_object().and_then(|info| info.values().next());
        let code = match (
            info.text(),
            details.map(|details| details["httpStatusCode"].as_u64()),
        ) {
            ("usageLimitExceeded", _) => FailureCode::Quota,
            ("unauthorized", _) => FailureCode::Auth,
            ("serverOverloaded", _) => FailureCode::UpstreamOverloaded,
            (_, Some(Some(status))) => FailureCode::from_http_status(status),
            ("internalServerError", _) | (_, Some(None)) => FailureCode::UpstreamError,
            _ => FailureCode::AgentError,
        };
        self.launch.failure(code, error["message"].text())
    }
}

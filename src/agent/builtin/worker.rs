//! The loop of the agent and of each subagent: ask the model, run what it calls, and again.

use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::stream::FuturesOrdered;
use genai::chat::{
    Binary, ChatMessage, ContentPart, MessageContent, StopReason, StreamEnd, ToolCall,
};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::history::History;
use super::model::{self, Fault, Kind, Model, Speech};
use super::tools::Bench;
use super::{Team, is_compact, prompt, text_calls};
use crate::agent::{Receipt, Report, Reporter};
use crate::config::Role;
use crate::model::{Failure, FailureCode, Level, Message, MessageId, Mode, Outcome, Usage};

const MOST_ROUNDS: u32 = 100;
/// Of the same calls with the same results.
const MOST_REPEATS: u32 = 3;
const COMPACT_AT_PERCENT: usize = 80;

pub(super) struct Worker {
    pub bench: Bench,
    system: String,
    pub history: History,
    /// Whether the model knows that it is in plan mode. A resumed one might think either.
    knows_planning: Option<bool>,
}

/// Why a turn ends before the model is done.
pub(super) enum Halt {
    Cancelled,
    Failed(Failure),
    Limit(&'static str),
}

impl From<Failure> for Halt {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

impl Worker {
    pub fn new(
        team: &Arc<Team>,
        reporter: Reporter,
        model: Arc<Model>,
        history: History,
        role: Option<&Role>,
    ) -> Self {
        let has_planned = |message: &ChatMessage| {
            message.content.first_text() == Some(&prompt::note(prompt::PLANNING))
        };
        Self {
            system: prompt::system(&team.launch, role),
            bench: Bench::new(team, reporter, model, role),
            knows_planning: (!history.messages().iter().any(has_planned)).then_some(false),
            history,
        }
    }

    pub async fn turn(&mut self, message: Message, cancel: &CancellationToken) {
        let reporter = self.bench.reporter.clone();
        let ending = if is_compact(&message) {
            self.acknowledge(message.id);
            if message.text.split_whitespace().nth(1).is_some() {
                self.tell(
                    Level::Info,
                    "The built-in agent takes no instructions for compacting.",
                );
            }
            self.compact(0, cancel).await.map(drop)
        } else {
            self.bench.team.state().steers.insert(0, message);
            self.work(cancel).await.map(drop)
        };
        let outcome = match ending {
            Ok(()) => Outcome::DONE,
            Err(Halt::Cancelled) => match self.note(prompt::INTERRUPTED) {
                Ok(()) => Outcome::Cancelled,
                Err(failure) => failure.into(),
            },
            Err(Halt::Failed(failure)) => failure.into(),
            Err(Halt::Limit(reason)) => Outcome::Completed {
                stop_reason: Some(reason.to_owned()),
            },
        };
        reporter.say(|out| match outcome {
            // A call may be left without its result, which only reading the journal again mends.
            Outcome::Failed { failure } if failure.code == FailureCode::Storage => {
                out.report(Report::Lost(failure))
            }
            outcome => {
                out.report(Report::Position(self.history.position()));
                out.report(Report::TurnEnded(outcome));
            }
        });
    }

    /// For a subagent. Returns its report.
    pub async fn run_errand(
        mut self,
        prompt: &str,
        cancel: &CancellationToken,
    ) -> Result<String, Halt> {
        self.history.push(ChatMessage::user(prompt))?;
        self.work(cancel).await
    }

    async fn work(&mut self, cancel: &CancellationToken) -> Result<String, Halt> {
        let (mut last_round, mut repeats) = (String::new(), 0);
        let limits = &self.bench.team.launch.agent.limits;
        for _ in 0..limits.steps.unwrap_or(MOST_ROUNDS) {
            self.listen()?;
            let reply = self.think(cancel).await?;
            let calls = reply.tool_calls();
            if calls.is_empty() {
                if self.bench.is_subagent || self.bench.team.state().steers.is_empty() {
                    return Ok(reply.joined_texts().unwrap_or_default());
                }
                continue;
            }
            let round = self.act(&calls, cancel).await?;
            repeats = if round == last_round { repeats + 1 } else { 1 };
            last_round = round;
            if repeats == MOST_REPEATS {
                return Err(Halt::Limit("it_kept_making_the_same_call"));
            }
        }
        Err(Halt::Limit("max_turn_requests"))
    }

    /// Tells the model what has happened since it last spoke.
    fn listen(&mut self) -> Result<(), Failure> {
        if self.bench.is_subagent {
            return Ok(());
        }
        let team = Arc::clone(&self.bench.team);
        let is_planning = team.state().mode == Mode::Plan;
        if self.knows_planning.replace(is_planning) != Some(is_planning) {
            self.note(if is_planning {
                prompt::PLANNING
            } else {
                prompt::NOT_PLANNING
            })?;
        }
        for news in team.jobs.news() {
            self.note(&news)?;
        }
        let messages = std::mem::take(&mut team.state().steers);
        for message in messages {
            let images = message.images.into_iter();
            let images =
                images.map(|image| Binary::from_base64(image.media_type, image.data, None));
            self.show(message.text, images.collect())?;
            self.acknowledge(message.id);
        }
        Ok(())
    }

    fn acknowledge(&self, message: MessageId) {
        self.bench.reporter.say(|out| {
            if let Some(id) = self.history.conversation() {
                out.report(Report::Conversation(id));
            }
            out.report(Report::Receipt(message, Receipt::Delivered));
        });
    }

    /// Gets the model's next reply into the history.
    async fn think(&mut self, cancel: &CancellationToken) -> Result<MessageContent, Halt> {
        let model = Arc::clone(&self.bench.model);
        let window = model.context_window().map(|tokens| tokens as usize);
        if let Some(window) =
            window.filter(|window| self.history.tokens() * 100 >= window * COMPACT_AT_PERCENT)
        {
            self.compact(window / 5, cancel).await?;
        }
        let reporter = self.bench.reporter.clone();
        let (mut has_compacted, mut was_empty) = (false, false);
        loop {
            let request = model.request(
                &self.system,
                &self.bench.definitions,
                self.history.messages(),
            );
            let mut speech = Speech::new(&reporter, true);
            let fault = match cancel
                .run_until_cancelled(model.reply(&request, &mut speech))
                .await
            {
                Some(Ok(end)) => match self.accept(end, &mut speech)? {
                    Some(reply) => return Ok(reply),
                    None if std::mem::replace(&mut was_empty, true) => {
                        return Err(Halt::Limit("the_model_said_nothing"));
                    }
                    None => continue,
                },
                Some(Err(fault)) => Some(fault),
                None => None,
            };
            if !speech.text.trim().is_empty() {
                self.history.push(ChatMessage::assistant(&speech.text))?;
            }
            let fault = fault.ok_or(Halt::Cancelled)?;
            match fault.kind {
                Kind::Overflow if !has_compacted && self.compact(0, cancel).await? => {
                    has_compacted = true
                }
                // Or every later request would be refused too.
                Kind::Refused | Kind::Overflow | Kind::Broken(_)
                    if self.history.has_images() && blames_image(&fault) =>
                {
                    self.history.drop_images()?;
                    self.tell(
                        Level::Warning,
                        &format!("The model goes on without images. {}", fault.cause),
                    );
                }
                Kind::Overflow => {
                    self.shorten_all()?;
                    return Err(model.failure(&fault).into());
                }
                _ => return Err(model.failure(&fault).into()),
            }
        }
    }

    /// `None` for a reply with neither words nor calls, which no model would take back.
    fn accept(
        &mut self,
        end: StreamEnd,
        speech: &mut Speech,
    ) -> Result<Option<MessageContent>, Halt> {
        let mut reply = end.captured_content.unwrap_or_default();
        if self.bench.model.writes_calls_as_text()
            && !reply.contains_tool_call()
            && let Some(calls) = text_calls::parse(&speech.text, |name| self.bench.offers(name))
        {
            speech.retract();
            reply = MessageContent::from_tool_calls(calls);
        }
        // Some servers want the reasoning behind a call back with its result.
        if reply.contains_tool_call() && !reply.contains_reasoning_content() {
            reply.extend(
                end.captured_reasoning_content
                    .map(ContentPart::ReasoningContent),
            );
        }
        let is_blank =
            |part: &ContentPart| part.as_text().is_some_and(|text| text.trim().is_empty());
        let reply = MessageContent::from_parts(
            reply
                .into_iter()
                .filter(|part| !is_blank(part))
                .collect::<Vec<_>>(),
        );
        let is_empty = !reply.contains_text() && !reply.contains_tool_call();
        if !is_empty {
            let mut kept = reply.clone();
            for part in kept.iter_mut() {
                // A server refuses a history with arguments that are no object.
                if let ContentPart::ToolCall(call) = part
                    && !call.fn_arguments.is_object()
                {
                    call.fn_arguments = json!({});
                }
            }
            self.history.push(ChatMessage::assistant(kept))?;
        }
        self.account(&end.captured_usage.unwrap_or_default(), true)?;
        match end.captured_stop_reason {
            _ if reply.contains_tool_call() => Ok(Some(reply)),
            Some(StopReason::MaxTokens(_)) => Err(Halt::Limit("max_tokens")),
            Some(StopReason::ContentFilter(_)) => Err(Halt::Limit("refusal")),
            _ => Ok((!is_empty).then_some(reply)),
        }
    }

    /// Neighbouring calls that only look, or only delegate, run at once. Returns all that was asked
    /// and answered, to compare with the next round.
    async fn act(
        &mut self,
        calls: &[&ToolCall],
        cancel: &CancellationToken,
    ) -> Result<String, Halt> {
        let (mut round, mut images) = (String::new(), Vec::new());
        let bench = &self.bench;
        for batch in calls.chunk_by(|one, next| bench.is_parallel(one) && bench.is_parallel(next)) {
            let mut running: FuturesOrdered<_> = batch
                .iter()
                .map(|call| bench.perform(call, cancel))
                .collect();
            for call in batch {
                let output = running.next().await.unwrap_or_default();
                self.history.answer(call, &output.text)?;
                round += &format!("{}{}{}", call.fn_name, call.fn_arguments, output.text);
                images.extend(output.images);
            }
        }
        // Few wires take an image as a result.
        if !images.is_empty() {
            self.show(
                prompt::note("These are the images from the results above."),
                images,
            )?;
        }
        match cancel.is_cancelled() {
            true => Err(Halt::Cancelled),
            false => Ok(round),
        }
    }

    pub fn account(
        &mut self,
        usage: &genai::chat::Usage,
        is_of_history: bool,
    ) -> Result<(), Failure> {
        let Bench {
            team,
            model,
            reporter,
            is_subagent,
            ..
        } = &self.bench;
        let spent = {
            let mut state = team.state();
            state.spent = model
                .cost(usage)
                .into_iter()
                .chain(state.spent)
                .reduce(|a, b| a + b);
            state.spent
        };
        let context = (usage.prompt_tokens.filter(|_| is_of_history)).map(|prompt| {
            prompt
                .saturating_add(usage.completion_tokens.unwrap_or(0))
                .unsigned_abs()
        });
        reporter.say(|out| {
            out.tokens(model::tokens(usage));
            out.usage(Usage {
                context_tokens: context,
                context_window: model.context_window(),
                cost_usd: spent.filter(|_| !is_subagent),
            });
        });
        self.history.measure(context, spent)
    }

    fn show(&mut self, text: String, images: Vec<Binary>) -> Result<(), Failure> {
        let images = images.into_iter().map(ContentPart::Binary);
        self.history.push(ChatMessage::user(
            MessageContent::from_text(text).extended(images),
        ))
    }

    pub fn note(&mut self, text: &str) -> Result<(), Failure> {
        self.show(prompt::note(text), Vec::new())
    }

    pub fn tell(&self, level: Level, text: &str) {
        self.bench.reporter.say(|out| out.notice(level, text));
    }
}

fn blames_image(fault: &Fault) -> bool {
    let cause = fault.cause.to_lowercase();
    ["image", "vision", "multimodal"]
        .iter()
        .any(|word| cause.contains(word))
}

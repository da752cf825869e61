//! Calls a model on any of the wires, streams what it says, and tries again when that can help.

mod catalogue;
mod fault;
mod server;

use std::sync::OnceLock;
use std::time::Duration;

use futures_util::StreamExt;
use genai::chat::{
    CacheControl, ChatMessage, ChatOptions, ChatRequest, ChatStreamEvent, ReasoningEffort,
    StreamEnd, Tool, Usage,
};
use tokio::time::{sleep, timeout};

pub(super) use self::catalogue::Catalogue;
use self::catalogue::Choice;
pub(super) use self::fault::{Fault, Kind};
use self::server::Server;
use crate::agent::{Launch, Reporter};
use crate::config::Api;
use crate::model::{Failure, FailureCode, ItemId, Level, Tokens, Voice};

const EFFORTS: &[&str] = &["low", "medium", "high"];
const ATTEMPTS: u32 = 10;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(3);
/// A server that asks for more has a limit that the user should hear about.
const LONGEST_WAIT: Duration = Duration::from_secs(300);
/// A local model on a CPU can take minutes over a long prompt.
const SILENCE: Duration = Duration::from_secs(600);
/// In less, the prompt and a file or two leave no room for work.
const USEFUL_CONTEXT: u32 = 16_000;

pub(super) struct Model {
    choice: Choice,
    server: Server,
    options: ChatOptions,
    context_window: OnceLock<u32>,
    /// The task's choice, which can only make the window smaller.
    context_size: Option<u32>,
}

/// Shows a reply as it arrives.
pub(super) struct Speech<'a> {
    reporter: &'a Reporter,
    is_shown: bool,
    shown: Vec<(ItemId, Voice)>,
    /// What has come so far, without the reasoning.
    pub text: String,
}

impl Model {
    pub async fn open(choice: Choice, launch: &Launch) -> Result<Self, Failure> {
        let source = &choice.source;
        let server = Server::open(source, &launch.agent.env).await?;
        let mut options = ChatOptions::default()
            .with_capture_usage(true)
            .with_capture_content(true)
            .with_capture_tool_calls(true)
            .with_capture_reasoning_content(source.reasoning);
        if let Some(effort) = &launch.settings.effort {
            options.reasoning_effort =
                Some(ReasoningEffort::from_keyword(effort).ok_or_else(|| {
                    Failure::new(
                        FailureCode::Rejected,
                        format!("There is no effort `{effort}`."),
                    )
                    .remedied_by(format!("Use {}.", EFFORTS.join(", ")))
                })?);
        }
        match source.api {
            Api::Ollama => {
                // The library sends no key on this wire by itself.
                options.extra_headers = server
                    .bearer()
                    .map(|bearer| ("Authorization", bearer).into());
            }
            // Requests with one key go to one cache.
            Api::OpenaiResponses => {
                options.prompt_cache_key = Some(uuid::Uuid::new_v4().to_string())
            }
            Api::Openai | Api::Anthropic | Api::Gemini => {}
        }
        Ok(Self {
            server,
            context_window: source
                .context_window
                .map(OnceLock::from)
                .unwrap_or_default(),
            context_size: launch.settings.context,
            choice,
            options,
        })
    }

    pub fn id(&self) -> String {
        self.choice.id()
    }

    pub fn context_window(&self) -> Option<u32> {
        self.context_window
            .get()
            .copied()
            .into_iter()
            .chain(self.context_size)
            .min()
    }

    pub fn writes_calls_as_text(&self) -> bool {
        self.choice.source.text_tool_calls
    }

    pub fn failure(&self, fault: &Fault) -> Failure {
        self.server.failure(fault)
    }

    pub fn cost(&self, usage: &Usage) -> Option<f64> {
        let mut tokens = tokens(usage);
        if self.choice.source.api == Api::Anthropic {
            // Writing to its cache costs a quarter more.
            let details = usage.prompt_tokens_details.as_ref();
            let written = details.and_then(|details| details.cache_creation_tokens);
            tokens.input = Some(tokens.input? + i64::from(written.unwrap_or(0)) / 4);
        }
        self.choice.source.price?.of(&tokens)
    }

    /// Only the end of a request differs from the last, so a server's cache serves the rest.
    pub fn request(&self, system: &str, tools: &[Tool], history: &[ChatMessage]) -> ChatRequest {
        let mut messages = vec![ChatMessage::system(system)];
        messages.extend_from_slice(history);
        // The others cache without being told where.
        if self.choice.source.api == Api::Anthropic {
            for index in [0, history.len()] {
                messages[index].options = Some(CacheControl::Ephemeral.into());
            }
        }
        ChatRequest {
            tools: Some(tools.to_vec()).filter(|tools| !tools.is_empty()),
            ..ChatRequest::new(messages)
        }
    }

    /// A reply counts only once it is whole, so trying again never repeats a tool call.
    pub async fn reply(
        &self,
        request: &ChatRequest,
        speech: &mut Speech<'_>,
    ) -> Result<StreamEnd, Fault> {
        let mut attempt = 1;
        loop {
            let fault = match self.stream(request.clone(), speech).await {
                Ok(end) => {
                    self.learn_context_window(speech.reporter).await;
                    return Ok(end);
                }
                Err(fault) => fault,
            };
            let (Kind::Busy(asked) | Kind::Broken(asked)) = fault.kind else {
                return Err(fault);
            };
            let pause = asked.unwrap_or(LONGEST_PAUSE.min(FIRST_PAUSE * (1 << attempt)));
            if attempt == ATTEMPTS || pause > LONGEST_WAIT {
                return Err(fault);
            }
            attempt += 1;
            let notice = format!(
                "{}: {}. Attempt {attempt} of {ATTEMPTS} in {} s.",
                self.server.host(),
                fault.cause.trim_end_matches('.'),
                pause.as_secs_f32().ceil(),
            );
            speech.retract();
            speech
                .reporter
                .say(|out| out.notice(Level::Warning, &notice));
            sleep(pause).await;
        }
    }

    /// Ollama drops what does not fit without a word, and tells how much fits once a model is loaded.
    async fn learn_context_window(&self, reporter: &Reporter) {
        if self.choice.source.api == Api::Ollama
            && self.context_window.get().is_none()
            && let Some(window) = self.server.loaded_context(&self.choice.model).await
            && self.context_window.set(window).is_ok()
            && window < USEFUL_CONTEXT
        {
            let advice = format!(
                "Ollama gives this model only {window} tokens of context. Start it with OLLAMA_CONTEXT_LENGTH=32768 or more."
            );
            reporter.say(|out| out.notice(Level::Warning, &advice));
        }
    }

    async fn stream(
        &self,
        request: ChatRequest,
        speech: &mut Speech<'_>,
    ) -> Result<StreamEnd, Fault> {
        let fault = |error| Fault::of(&error);
        let target = self.server.target(&self.choice.model);
        let opened = self
            .server
            .client
            .exec_chat_stream(target, request, Some(&self.options));
        let mut events = opened.await.map_err(fault)?.stream;
        loop {
            let next = timeout(SILENCE, events.next()).await;
            let next =
                next.map_err(|_| Fault::broken("it was silent for ten minutes".to_owned()))?;
            match next.ok_or_else(Fault::cut_short)?.map_err(fault)? {
                ChatStreamEvent::Chunk(chunk) => speech.say(Voice::Reply, &chunk.content),
                ChatStreamEvent::ReasoningChunk(chunk) => {
                    speech.say(Voice::Reasoning, &chunk.content)
                }
                // The chat wire marks its end apart from the reason; on the others, the library
                // also takes a closed connection for an end.
                ChatStreamEvent::End(end) => {
                    let is_whole =
                        end.captured_stop_reason.is_some() || self.choice.source.api == Api::Openai;
                    return is_whole.then_some(end).ok_or_else(Fault::cut_short);
                }
                _ => {}
            }
        }
    }
}

pub(super) fn tokens(usage: &Usage) -> Tokens {
    let cached = usage
        .prompt_tokens_details
        .as_ref()
        .and_then(|details| details.cached_tokens);
    let details = usage.completion_tokens_details.as_ref();
    Tokens {
        input: (usage.prompt_tokens).map(|all| i64::from(all) - i64::from(cached.unwrap_or(0))),
        cached: cached.map(i64::from),
        output: usage.completion_tokens.map(i64::from),
        reasoning: details
            .and_then(|details| details.reasoning_tokens)
            .map(i64::from),
    }
}

impl<'a> Speech<'a> {
    pub fn new(reporter: &'a Reporter, is_shown: bool) -> Self {
        Self {
            reporter,
            is_shown,
            shown: Vec::new(),
            text: String::new(),
        }
    }

    fn say(&mut self, voice: Voice, delta: &str) {
        if voice == Voice::Reply {
            self.text.push_str(delta);
        }
        let goes_on = self.shown.last().is_some_and(|(_, last)| *last == voice);
        if !self.is_shown || (!goes_on && delta.trim().is_empty()) {
            return;
        }
        if !goes_on {
            self.end();
            self.shown.push((ItemId::random(), voice));
        }
        if let Some((id, _)) = self.shown.last() {
            self.reporter.say(|out| out.append_text(id, voice, delta));
        }
    }

    /// Takes back the reply, which is about to be given again or was no reply at all.
    pub fn retract(&mut self) {
        if let Some((id, Voice::Reply)) = self.shown.last() {
            self.reporter.say(|out| out.replace(id, ""));
        }
        self.end();
        self.shown.clear();
        self.text.clear();
    }

    fn end(&self) {
        if let Some((id, _)) = self.shown.last() {
            self.reporter.say(|out| out.end_text(id));
        }
    }
}

impl Drop for Speech<'_> {
    fn drop(&mut self) {
        self.end();
    }
}

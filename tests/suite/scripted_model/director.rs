//! Picks the reply. The place in a scene is read from the history, never remembered, so retries,
//! resumed threads and several agents on one model all get the right step.

use super::conversation::{Call, Conversation, Entry, Reply};
use super::errands::{self, Errand};
use super::scene::{Scenes, Step};
use super::{prompts, tools};

/// The reply, or the HTTP status to fail with.
pub fn direct(conversation: &Conversation, scenes: &Scenes) -> Result<Reply, u16> {
    if conversation.tools.is_empty() {
        return Ok(plain("Scripted title".to_owned()));
    }
    let turn = Turn::latest(&conversation.history);
    let is_cue = |name: &&str| name.contains(' ') && turn.prompt.contains(name);
    let cued = || scenes.keys().map(String::as_str).find(is_cue);
    let Some(name) = prompts::scene_name(&turn.prompt).or_else(cued) else {
        return Ok(plain(format!("echo: {}", turn.prompt)));
    };
    // A mistake in a test is told as text, because agents retry or hide HTTP errors.
    let cannot_play = |reason: &str| Ok(plain(format!("cannot play {name}: {reason}")));

    let waits = errands::waits(&turn.errands, &conversation.tools);
    if !waits.is_empty() {
        return Ok(reply(Step::default(), waits));
    }
    let Some(steps) = scenes.get(name) else {
        return cannot_play("there is no such scene");
    };
    let Some(mut step) = steps.get(turn.steps_played).cloned() else {
        return cannot_play("the scene has no closing step");
    };
    if let Some(status) = step.error {
        return Err(status);
    }
    if step.actions.is_empty() {
        for steer in &turn.steers {
            step = step.then(None, format!("\nheard: {steer}"));
        }
    }
    let actions = step.actions.iter();
    let calls = actions.map(|action| tools::call(action, &conversation.tools));
    match calls.collect() {
        Some(calls) => Ok(reply(step, calls)),
        None => match errands::search(&step.actions, &conversation.tools) {
            Some(search) if !turn.searched => Ok(reply(Step::default(), vec![search])),
            _ => cannot_play("the agent offers no tool for this step"),
        },
    }
}

fn plain(text: String) -> Reply {
    reply(Step::say(text), Vec::new())
}

fn reply(step: Step, calls: Vec<Call>) -> Reply {
    Reply {
        thought: step.thought,
        speech: step.speech,
        calls,
    }
}

#[derive(Default)]
struct Turn {
    prompt: String,
    steers: Vec<String>,
    steps_played: usize,
    /// What the steps so far have left to wait for.
    errands: Vec<Errand>,
    /// For the tools of the next step.
    searched: bool,
    last: Last,
    start_is_known: bool,
}

#[derive(Default, PartialEq)]
enum Last {
    #[default]
    User,
    Model,
    Tool,
}

impl Turn {
    fn latest(history: &[Entry]) -> Self {
        let mut turn = Self::default();
        for entry in history {
            match entry {
                Entry::TurnStart => {
                    turn = Self::default();
                    turn.start_is_known = true;
                }
                Entry::Model => {
                    turn.steps_played += usize::from(turn.last != Last::Model);
                    turn.last = Last::Model;
                    turn.searched = false;
                }
                Entry::Errand(Errand::Search) => turn.searched = true,
                Entry::Errand(run) => turn.errands.retain(|errand| errand != run),
                Entry::ToolResult(text) => {
                    errands::note_result(&mut turn.errands, text);
                    turn.last = Last::Tool;
                    turn.listen(entry, text);
                }
                Entry::User(text) | Entry::System(text) => turn.listen(entry, text),
            }
        }
        turn
    }

    /// No API marks a steer: it is text that arrives while a scene awaits a reply.
    fn awaits_reply(&self) -> bool {
        match self.last {
            Last::Tool => true,
            // Unless both are of one turn, the earlier prompt failed or was interrupted.
            Last::User => self.start_is_known && prompts::scene_name(&self.prompt).is_some(),
            Last::Model => false,
        }
    }

    fn listen(&mut self, entry: &Entry, text: &str) {
        if prompts::reports_interruption(text) {
            self.last = Last::User;
        }
        for typed in prompts::typed(entry, text) {
            if self.awaits_reply() && prompts::scene_name(&typed).is_none() {
                self.steers.push(typed);
            } else {
                *self = Self {
                    prompt: typed,
                    start_is_known: self.start_is_known,
                    ..Self::default()
                };
            }
        }
    }
}

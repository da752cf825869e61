//! What a test writes: the steps of a scene.

use std::collections::HashMap;

use serde_json::Value;

use super::gate::Gate;

pub type Scenes = HashMap<String, Vec<Step>>;

/// One model reply. An agent asks for the next only after an action, so a step without one closes
/// the turn.
#[derive(Clone, Default)]
pub struct Step {
    pub(super) thought: String,
    pub(super) speech: Vec<Passage>,
    pub(super) actions: Vec<Action>,
    pub(super) error: Option<u16>,
}

/// Text that is streamed in one piece, once its gate, if any, is open.
#[derive(Clone)]
pub struct Passage {
    pub gate: Option<Gate>,
    pub text: String,
}

#[derive(Clone)]
pub enum Action {
    Shell {
        command: String,
    },
    Write {
        path: String,
        content: String,
    },
    Subagent {
        description: String,
        prompt: String,
    },
    Ask {
        question: String,
        options: Vec<String>,
    },
    Tool {
        name: String,
        arguments: Value,
    },
}

impl Step {
    pub fn say(text: impl Into<String>) -> Self {
        Self::default().then(None, text.into())
    }

    /// Answers with this HTTP status instead of a reply, however often the agent retries.
    pub fn error(status: u16) -> Self {
        Self {
            error: Some(status),
            ..Self::default()
        }
    }

    /// Reasoning, which comes before the text.
    pub fn think(mut self, text: impl Into<String>) -> Self {
        self.thought = text.into();
        self
    }

    pub fn shell(mut self, command: impl Into<String>) -> Self {
        let command = command.into();
        self.actions.push(Action::Shell { command });
        self
    }

    /// Creates a file. Codex does it with a patch, which always ends the file with a newline.
    pub fn write(mut self, path: impl Into<String>, content: impl Into<String>) -> Self {
        let (path, content) = (path.into(), content.into());
        self.actions.push(Action::Write { path, content });
        self
    }

    /// Starts a subagent, whose prompt can play a scene. The step ends when its subagents have.
    pub fn subagent(mut self, description: impl Into<String>, prompt: impl Into<String>) -> Self {
        let (description, prompt) = (description.into(), prompt.into());
        self.actions.push(Action::Subagent {
            description,
            prompt,
        });
        self
    }

    pub fn ask<'a>(
        mut self,
        question: impl Into<String>,
        options: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        let (question, options) = (
            question.into(),
            options.into_iter().map(str::to_owned).collect(),
        );
        self.actions.push(Action::Ask { question, options });
        self
    }

    /// Calls the tool whose name is, or else ends in, `name`.
    pub fn tool(mut self, name: impl Into<String>, arguments: Value) -> Self {
        let name = name.into();
        self.actions.push(Action::Tool { name, arguments });
        self
    }

    /// Calls a tool that need not exist.
    pub fn invented_tool(self, name: &str) -> Self {
        self.tool(name, Value::Null)
    }

    /// Holds the stream after the text so far. `more_text` and any actions follow once the gate
    /// is open.
    pub fn then_after(self, gate: &Gate, more_text: impl Into<String>) -> Self {
        self.then(Some(gate.clone()), more_text.into())
    }

    pub(super) fn then(mut self, gate: Option<Gate>, text: String) -> Self {
        if gate.is_some() || !text.is_empty() {
            self.speech.push(Passage { gate, text });
        }
        self
    }
}

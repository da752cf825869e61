//! A request and its reply, in terms that no one API owns.

use serde_json::Value;
use uuid::Uuid;

use super::scene::Passage;

pub struct Conversation {
    pub history: Vec<Entry>,
    pub tools: Vec<Tool>,
}

pub enum Entry {
    /// Where the current turn begins, if the API tells.
    TurnStart,
    User(String),
    System(String),
    /// Any part of a step that was played.
    Model,
    /// A call that is no step of the scene: it waits for this code mode script to end.
    Wait {
        cell: String,
    },
    ToolResult(String),
}

#[derive(Clone)]
pub struct Tool {
    pub name: String,
    pub namespace: Option<String>,
}

pub struct Reply {
    pub thought: String,
    pub speech: Vec<Passage>,
    pub calls: Vec<Call>,
}

impl Reply {
    pub fn text(&self) -> String {
        self.speech.iter().map(|part| part.text.as_str()).collect()
    }
}

pub struct Call {
    pub id: String,
    pub tool: Tool,
    /// An object of arguments, or a string for a tool that takes free text.
    pub input: Value,
}

pub fn new_id(prefix: &str) -> String {
    format!("{prefix}_{}", Uuid::new_v4().simple())
}

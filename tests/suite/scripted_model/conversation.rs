//! A request and its reply, in terms that no one API owns.

use serde_json::Value;
use uuid::Uuid;

use super::errands::Errand;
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
    /// This errand has been run.
    Errand(Errand),
    ToolResult(String),
}

#[derive(Clone, Default)]
pub struct Tool {
    pub name: String,
    pub namespace: Option<String>,
    pub description: String,
    /// Of its arguments. Null for a tool that takes free text.
    pub schema: Value,
    /// The tool whose script must call this one, in Codex's code mode.
    pub runner: Option<Box<Tool>>,
}

impl Tool {
    /// From a declaration that keeps its schema under `schema_field`.
    pub fn declared(declaration: &Value, schema_field: &str) -> Self {
        let text = |field: &str| declaration[field].as_str().unwrap_or_default().to_owned();
        Self {
            name: text("name"),
            description: text("description"),
            schema: declaration[schema_field].clone(),
            ..Self::default()
        }
    }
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

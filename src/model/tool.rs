use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// What a tool call does, in terms that are the same for every agent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tool {
    /// The agent's name for the tool.
    pub name: String,
    pub kind: ToolKind,
    /// The whole command, or the path, pattern or URL that it acts on.
    pub subject: String,
    /// Where a command runs or a search looks, if the agent says.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dir: Option<PathBuf>,
    /// The arguments that no other field shows, as JSON.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub arguments: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub edits: Vec<FileEdit>,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum ToolKind {
    Shell,
    Read,
    Search,
    Edit,
    Fetch,
    Mcp,
    Subagent,
    #[default]
    Other,
}

impl Tool {
    pub fn new(name: &str, kind: ToolKind, subject: &str) -> Self {
        Self {
            name: name.to_owned(),
            kind,
            subject: subject.to_owned(),
            ..Self::default()
        }
    }

    pub fn verb(&self) -> &str {
        match self.kind {
            ToolKind::Shell => "run",
            ToolKind::Read => "read",
            ToolKind::Search => "search",
            ToolKind::Edit => "edit",
            ToolKind::Fetch => "fetch",
            ToolKind::Mcp => "call",
            ToolKind::Subagent => "delegate",
            ToolKind::Other => &self.name,
        }
    }

    /// The subject, with paths under `workspace` made relative.
    pub fn subject_in(&self, workspace: &Path) -> String {
        if self.kind == ToolKind::Edit && !self.edits.is_empty() {
            let paths = self.edits.iter().map(|edit| edit.label(workspace));
            return paths.collect::<Vec<_>>().join(", ");
        }
        match self.kind {
            ToolKind::Read | ToolKind::Edit => relative(Path::new(&self.subject), workspace),
            _ => self.subject.clone(),
        }
    }

    /// One short line, such as `run npm test`.
    pub fn headline(&self, workspace: &Path) -> String {
        let headline = format!("{} {}", self.verb(), self.subject_in(workspace));
        super::text::headline(&headline)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileEdit {
    pub path: PathBuf,
    pub change: Change,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub moved_to: Option<PathBuf>,
    /// Unified hunks. A bare `@@` heads a hunk whose place in the file is unknown.
    pub patch: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    /// The file gets this content, whatever it held before.
    Write,
    Update,
    Delete,
}

impl FileEdit {
    pub fn label(&self, workspace: &Path) -> String {
        let path = relative(&self.path, workspace);
        match (&self.moved_to, self.change) {
            (Some(target), _) => format!("{path} → {}", relative(target, workspace)),
            (None, Change::Delete) => format!("{path} (delete)"),
            (None, Change::Write | Change::Update) => path,
        }
    }

    /// Lines added and removed.
    pub fn counts(&self) -> (usize, usize) {
        let count = |sign| self.patch.lines().filter(|l| l.starts_with(sign)).count();
        (count('+'), count('-'))
    }
}

fn relative(path: &Path, workspace: &Path) -> String {
    match path.strip_prefix(workspace) {
        Ok(inside) if inside.as_os_str().is_empty() => ".".to_owned(),
        Ok(inside) => inside.display().to_string(),
        Err(_) => path.display().to_string(),
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolStatus {
    Pending,
    Running,
    Completed,
    Failed,
    Denied,
    Interrupted,
}

impl ToolStatus {
    pub fn name(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Running => "running",
            Self::Completed => "done",
            Self::Failed => "failed",
            Self::Denied => "denied",
            Self::Interrupted => "interrupted",
        }
    }

    pub fn is_open(self) -> bool {
        matches!(self, Self::Pending | Self::Running)
    }
}

//! Copilot CLI tells its status and errors as text, and marks only the calls of its subagents.

use serde_json::Value;

use super::call_update::{CallUpdate, Output};
use super::calls::subagent_of;
use super::dialect::{Aside, Counting, Dialect, Habits, Speaker};
use crate::agent::json::Lenient;
use crate::agent::{Launch, Outbox, patch};
use crate::model::{Capabilities, Change, FileEdit, Level, SubagentId, ToolKind};
use crate::runner::Invocation;

#[derive(Default)]
pub(super) struct Copilot {
    running: Vec<Running>,
}

/// A subagent that its parent waits for.
struct Running {
    id: SubagentId,
    parent: Option<SubagentId>,
    /// The id on its calls, which nothing ties to the call that started it.
    mark: Option<String>,
}

impl Dialect for Copilot {
    fn habits(&self) -> Habits {
        Habits {
            asking_options: &[("allow_all", "off")],
            unasking_commands: &["allow-all", "autopilot", "permissions", "yolo"],
            counting: Counting::Process,
            drops_servers: true,
            ..Habits::default()
        }
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities {
            resume: true,
            images: true,
            plan_mode: true,
            subagent_transcripts: true,
            ..Capabilities::default()
        }
    }

    fn prepare(&self, launch: &Launch, invocation: &mut Invocation) {
        let (name, off) = ("COPILOT_ALLOW_ALL".to_owned(), "false".to_owned());
        invocation.env.insert(name, off);
        if let Some(config) = launch.kit.mcp_config(&mut invocation.env) {
            invocation
                .args
                .push(format!("--additional-mcp-config={config}"));
        }
    }

    /// Goes by elimination, and never guesses between subagents that run side by side.
    fn speaker(&mut self, update: &Value) -> Speaker {
        let mark = update["_meta"]["github.com/copilot"]["agentId"].some_text();
        let is_call = !update["toolCallId"].is_null();
        let found = match mark {
            Some(mark) => self.marked(mark),
            None if is_call || self.running.is_empty() => return Speaker::Main,
            None => {
                let is_parent = |id| self.running.iter().any(|r| r.parent.as_ref() == Some(id));
                let working = self.running.iter().filter(|one| !is_parent(&one.id));
                only(working).map(|one| one.id.clone())
            }
        };
        found.map_or(Speaker::Unknown, Speaker::Subagent)
    }

    fn aside(&self, text: &str, _: &Value) -> Option<Aside> {
        Some(match text.split_once(": ")? {
            // It follows every denial, and a bare path every file that is made.
            ("Info", "Operation cancelled by user") => Aside::Noise,
            ("Info", path) if path.starts_with('/') => Aside::Noise,
            ("Info", rest) => Aside::Notice(Level::Info, rest.to_owned()),
            ("Warning", rest) => Aside::Notice(Level::Warning, rest.to_owned()),
            ("Error", rest) => Aside::Error(rest.to_owned()),
            _ => return None,
        })
    }

    fn call(&mut self, raw: &Value, call: &mut CallUpdate, out: &mut Outbox) {
        let (input, output) = (&raw["rawInput"], &raw["rawOutput"]);
        if call.kind == ToolKind::Read && input["pattern"].is_string() {
            call.kind = ToolKind::Search;
        }
        if call.is_request {
            call.input.shift_remove("commands");
            call.edits.extend(edit(input));
        } else if let Some(tool) = mcp_tool(raw) {
            call.classify(ToolKind::Mcp, &tool);
        } else if let Some(role) = input["agent_type"].some_text() {
            call.kind = ToolKind::Subagent;
            let id = subagent_of(&call.id);
            // One in the background outlives its call, and nothing reports its end.
            if input["mode"] != "background" && self.running.iter().all(|one| one.id != id) {
                call.subagent_role = Some(role.to_owned());
                let (parent, mark) = (out.speaker.clone(), None);
                self.running.push(Running { id, parent, mark });
            }
        }
        if call.is_over() {
            self.running.retain(|one| one.id != subagent_of(&call.id));
            let mut results = output["contents"].list().iter();
            call.exit_code = results.find_map(|result| result["exitCode"].as_i64());
            let text = call.take_text();
            let text = text.as_deref().or(output["message"].some_text());
            call.output = text.map(|text| {
                let trailer = call.exit_code.and(text.rfind("<shellId: "));
                Output::SoFar(text[..trailer.unwrap_or(text.len())].to_owned())
            });
        }
    }

    fn turn_ended(&mut self) {
        self.running.clear();
    }
}

impl Copilot {
    fn marked(&mut self, mark: &str) -> Option<SubagentId> {
        let is_it = |one: &&Running| one.mark.as_deref() == Some(mark);
        if let Some(known) = self.running.iter().find(is_it) {
            return Some(known.id.clone());
        }
        let last = only(self.running.iter_mut().filter(|one| one.mark.is_none()))?;
        last.mark = Some(mark.to_owned());
        Some(last.id.clone())
    }
}

fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}

/// Its title is `server-tool`. With more hyphens than one, there is no telling which is which.
fn mcp_tool(raw: &Value) -> Option<String> {
    let title = raw["title"].text();
    let is_name = |part: &str| {
        part.chars()
            .all(|c| c.is_alphanumeric() || c == '_' || c == '-')
    };
    let (server, tool) = title.split_once('-')?;
    // For its own tools, the title is the model's description.
    let is_mcp = raw["kind"] == "other" && raw["rawInput"]["description"] != title;
    (is_mcp && is_name(title)).then(|| match tool.contains('-') {
        true => title.to_owned(),
        false => format!("{server}/{tool}"),
    })
}

/// A request has the edit as a diff in git's format.
fn edit(input: &Value) -> Option<FileEdit> {
    let (path, diff) = (input["fileName"].some_text()?, input["diff"].text());
    let (header, hunks) = diff.split_at(diff.find("\n@@")? + 1);
    let change = match header {
        _ if header.contains("\ncreate file mode") => Change::Write,
        _ if header.contains("\ndeleted file mode") => Change::Delete,
        _ => Change::Update,
    };
    Some(patch::with_hunks(path, change, hunks.to_owned()))
}

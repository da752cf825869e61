//! `log` and `export`.

use std::collections::HashSet;
use std::io::{self, BufWriter, Write};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

use tokio::io::Interest;
use tokio::net::unix::pipe;

use super::following::Follower;
use super::{Context, Exit, args, console};
use crate::model::{
    Body, Delivery, Event, EventKind, History, ItemId, Outcome, Stage, Task, ToolCall, ToolStatus,
    Voice,
};

pub fn export(context: &Context, name: &str) -> anyhow::Result<Exit> {
    let markdown = context.manager.export(&context.find(name)?.id)?;
    console::line(&mut io::stdout().lock(), markdown.trim_end())?;
    Ok(Exit::Done)
}

pub fn log(context: &Context, args: &args::Log) -> anyhow::Result<Exit> {
    if args.diagnostics {
        match context
            .manager
            .diagnostics(&context.find(&args.name)?.id)?
            .trim_end()
        {
            "" => console::note(
                "Its agent has written nothing to stderr, and nothing that was not understood.",
            ),
            text => console::line(&mut io::stdout(), text)?,
        }
        return Ok(Exit::Done);
    }
    let mut follower = Follower::from_now(&context.manager, &context.find(&args.name)?.id)?;
    let task = &follower.task;
    let mut printer = Printer {
        out: BufWriter::new(io::stdout()),
        as_json: args.json,
        workspace: task.identity.dir.clone(),
        history: History::default(),
        streaming: HashSet::new(),
        printed: HashSet::new(),
    };
    let damaged = context.manager.read_events(&task.id, |event| {
        if (args.follow && event.seq > task.seq) || Some(event.seq) <= args.after {
            return Ok(());
        }
        // Printed turn by turn, so that memory does not grow with the log.
        if event.kind == EventKind::TurnStarted {
            printer.print(false)?;
        }
        printer.take_in(&event)
    })?;
    printer.print(!args.follow)?;
    if damaged > 0 {
        console::warn(&format!(
            "skipped lines of the log that could not be read: {damaged}"
        ));
    }
    if args.follow {
        context
            .runtime
            .block_on(follow(&mut follower, &mut printer))?;
    }
    Ok(Exit::Done)
}

/// Until nobody reads us, or nothing more can happen.
async fn follow(follower: &mut Follower<'_>, printer: &mut Printer) -> anyhow::Result<()> {
    let stdout = io::stdout().as_fd().try_clone_to_owned();
    // A file cannot be watched, and has no reader to lose.
    let stdout = stdout.and_then(pipe::Sender::from_owned_fd_unchecked).ok();
    let reader_leaves = async {
        let stdout = stdout.as_ref()?;
        while !stdout
            .ready(Interest::WRITABLE)
            .await
            .ok()?
            .is_write_closed()
        {
            stdout
                .try_io(|| Err::<(), _>(io::ErrorKind::WouldBlock.into()))
                .ok();
        }
        Some(())
    };
    let following = async {
        while follower.task.stage != Stage::Archived {
            follower
                .advance(|_: &Task, event: &Event| printer.take_in(event))
                .await?;
            printer.print(false)?;
        }
        Ok(())
    };
    tokio::select! {
        result = following => result,
        Some(()) = reader_leaves => Ok(()),
    }
}

struct Printer {
    out: BufWriter<io::Stdout>,
    as_json: bool,
    workspace: PathBuf,
    history: History,
    streaming: HashSet<ItemId>,
    /// Items by key, each with whether it was waiting for the user then.
    printed: HashSet<(u64, bool)>,
}

impl Printer {
    fn take_in(&mut self, event: &Event) -> anyhow::Result<()> {
        match &event.kind {
            _ if self.as_json => return Ok(console::json(&mut self.out, event)?),
            EventKind::TextStarted { id, .. } => drop(self.streaming.insert(id.clone())),
            EventKind::TextEnded { id } => drop(self.streaming.remove(id)),
            EventKind::TurnFinished { .. } => self.streaming.clear(),
            _ => {}
        }
        self.history.apply(event);
        Ok(())
    }

    /// Prints the items that have stopped changing, or `all`.
    fn print(&mut self, all: bool) -> io::Result<()> {
        let mut is_whole = true;
        for item in self.history.main.items() {
            let (is_open, waits) = match &item.body {
                Body::Text { id, .. } => (self.streaming.contains(id), false),
                Body::Tool(call) => (call.status.is_open(), call.asking),
                Body::User { delivery, .. } => (delivery.is_none(), false),
                Body::Request { resolution, .. } => (resolution.is_none(), resolution.is_none()),
                _ => (false, false),
            };
            is_whole &= !is_open;
            if (all || waits || !is_open) && self.printed.insert((item.key, waits)) {
                let text = plain(&item.body, &self.workspace);
                if !text.is_empty() {
                    console::line(&mut self.out, &format!("{}\n", text.trim_end()))?;
                }
            }
        }
        if is_whole
            && self
                .history
                .main
                .items()
                .back()
                .is_some_and(|last| matches!(last.body, Body::TurnEnd { .. }))
        {
            (self.history, self.printed) = Default::default();
        }
        self.out.flush()
    }
}

fn plain(body: &Body, workspace: &Path) -> String {
    match body {
        Body::User {
            message,
            steer,
            delivery,
        } => {
            let fate =
                Delivery::remark(delivery.as_ref(), *steer).map(|remark| format!(" ({remark})"));
            format!(
                "{}{}",
                prefixed("> ", &message.text),
                fate.unwrap_or_default()
            )
        }
        Body::Text {
            voice: Voice::Reply,
            text,
            ..
        } => text.clone(),
        Body::Text {
            voice: Voice::Reasoning,
            text,
            ..
        } => prefixed("~ ", text),
        Body::Tool(call) => tool_call(call, workspace),
        Body::TurnEnd { outcome, .. } if *outcome == Outcome::DONE => String::new(),
        Body::TurnEnd { outcome, .. } => format!("[{outcome}]"),
        Body::Notice { text, .. } => format!("[{text}]"),
        Body::Request {
            ask, resolution, ..
        } => {
            let answer = resolution
                .as_ref()
                .map_or("Waits for you".to_owned(), ToString::to_string);
            format!(
                "{}\n{}",
                super::asking::describe(ask, workspace),
                prefixed("> ", &answer)
            )
        }
        Body::Break { text } => format!("[{text}.]"),
    }
}

fn tool_call(call: &ToolCall, workspace: &Path) -> String {
    let status = if call.asking {
        "waits for you"
    } else {
        call.status.name()
    };
    let mut text = format!(
        "[{status}] {} {}",
        call.tool.verb(),
        call.tool.subject_in(workspace)
    );
    let patches = call.tool.edits.iter().map(|edit| edit.patch.as_str());
    let details: Vec<&str> = match call.status {
        ToolStatus::Denied => call.denial_reason.as_deref().into_iter().collect(),
        ToolStatus::Completed if !call.tool.edits.is_empty() => patches.collect(),
        _ => vec![&call.output],
    };
    for detail in details.into_iter().filter(|detail| !detail.is_empty()) {
        text = format!("{text}\n{}", prefixed("    ", detail));
    }
    text
}

/// Cleaned first, or a redrawn line would take its prefix with it.
fn prefixed(prefix: &str, text: &str) -> String {
    let text = crate::model::text::clean(text);
    let lines: Vec<_> = text
        .trim_end()
        .lines()
        .map(|line| format!("{prefix}{line}"))
        .collect();
    lines.join("\n")
}

//! `log` and `export`.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use super::{Context, Exit, args, console};
use crate::model::{
    Body, Delivery, EventKind, History, Item, Outcome, ToolCall, ToolStatus, Voice,
};

pub fn export(context: &Context, name: &str) -> anyhow::Result<Exit> {
    let markdown = context.manager.export(&context.find(name)?.id)?;
    console::line(&mut io::stdout().lock(), markdown.trim_end())?;
    Ok(Exit::Done)
}

pub fn log(context: &Context, args: &args::Log) -> anyhow::Result<Exit> {
    context.report_config_warnings();
    let task = context.find(&args.name)?;
    let mut out = BufWriter::new(io::stdout().lock());
    let mut history = History::default();
    let damaged = context.manager.read_events(&task.id, |event| {
        if args.json {
            return anyhow::Ok(console::json(&mut out, &event)?);
        }
        // Printed turn by turn, so that memory does not grow with the log.
        if event.kind == EventKind::TurnStarted && !history.main.has_open_call() {
            print(
                std::mem::take(&mut history).main.items(),
                &task.identity.dir,
                &mut out,
            )?;
        }
        history.apply(&event);
        Ok(())
    })?;
    print(history.main.items(), &task.identity.dir, &mut out)?;
    out.flush()?;
    if damaged > 0 {
        console::warn(&format!(
            "skipped lines of the log that could not be read: {damaged}"
        ));
    }
    Ok(Exit::Done)
}

fn print<'a>(
    items: impl IntoIterator<Item = &'a Item>,
    workspace: &Path,
    out: &mut impl Write,
) -> io::Result<()> {
    let texts = items.into_iter().map(|item| plain(&item.body, workspace));
    for text in texts.filter(|text| !text.is_empty()) {
        console::line(out, &format!("{}\n", text.trim_end()))?;
    }
    Ok(())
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
        Body::FreshStart => "[The agent's memory begins here.]".to_owned(),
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

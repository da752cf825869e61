//! `diff`.

use std::io::{self, BufWriter, IsTerminal, Write};

use crossterm::style::{Attribute, Color, ContentStyle, Stylize};
use serde_json::json;

use super::{Context, Exit, console};
use crate::model::text::reveal;
use crate::model::{
    ChangedFile, Changes, Command, FileDiff, FileKind, ReviewCommand, Scope, Tally,
};

const CONTEXT_LINES: usize = 3;
const FILES_AT_ONCE: usize = 100;

#[derive(clap::Args)]
pub struct Args {
    name: String,
    /// task (the default), turn, unseen, workspace or branch
    #[arg(long)]
    scope: Option<Scope>,
    /// What this turn changed, counting from 1
    #[arg(long, value_name = "N")]
    turn: Option<u32>,
    /// Then mark these files as seen, for --scope unseen
    #[arg(long)]
    seen: bool,
    /// Print the list of files as JSON
    #[arg(long)]
    json: bool,
}

pub fn diff(context: &Context, args: &Args) -> anyhow::Result<Exit> {
    let (manager, task) = (&context.manager, context.find(&args.name)?);
    let scope = match (args.scope, args.turn) {
        (None | Some(Scope::Turn(_)), Some(turn)) => Scope::Turn(Some(turn)),
        (scope, None) => scope.unwrap_or_default(),
        (Some(_), Some(_)) => {
            let message = "--turn is for the scope `turn`. Leave out one of the two.";
            return Err(crate::model::RefusalCode::InvalidInput
                .because(message)
                .into());
        }
    };
    let changes = manager.changes(&task, scope)?;
    let mut out = BufWriter::new(io::stdout().lock());
    if args.json {
        console::json(&mut out, &as_json(&changes))?;
    } else if io::stdout().is_terminal() {
        console::note(&format!("{}: {}", Tally::of(&changes.files), changes.label));
        for files in changes.files.chunks(FILES_AT_ONCE) {
            for (file, diff) in files.iter().zip(manager.diffs(&task, files)?) {
                print(&mut out, file, &diff)?;
            }
        }
    } else {
        // The one output that is not cleaned: a patch has to be exact, and no terminal reads it.
        out.write_all(&manager.patch(&task, &changes)?)?;
        for file in changes
            .files
            .iter()
            .filter(|it| it.kind == FileKind::LeftOut)
        {
            console::warn(&summary(file));
        }
    }
    out.flush()?;
    if args.seen {
        let files = changes.files;
        context.send(&task.id, Command::Review(ReviewCommand::MarkSeen { files }))?;
    }
    Ok(Exit::Done)
}

fn as_json(changes: &Changes) -> serde_json::Value {
    let file = |file: &ChangedFile| {
        json!({
            "path": file.path.text(),
            "status": file.status,
            "additions": file.additions,
            "deletions": file.deletions,
            "old_path": file.old_path.as_ref().map(|path| path.text()),
            "kind": file.kind,
        })
    };
    let files: Vec<_> = changes.files.iter().map(file).collect();
    json!({"scope": changes.scope.name(), "label": changes.label, "files": files})
}

/// One line, such as `M src/a.rs  +2 −1`.
pub fn summary(file: &ChangedFile) -> String {
    let paths: Vec<_> = file
        .paths()
        .map(|it| it.text().replace('\n', "‹LF›"))
        .collect();
    let counts = || format!("+{} −{}", file.additions, file.deletions);
    let note = file.kind.note().map_or_else(counts, str::to_owned);
    let mode = file.mode_change().map(|it| format!("  mode {it}"));
    let (letter, mode) = (file.status.letter(), mode.unwrap_or_default());
    format!("{letter} {}  {note}{mode}", reveal(&paths.join(" → ")))
}

fn print(out: &mut impl Write, file: &ChangedFile, diff: &FileDiff) -> io::Result<()> {
    let plain = ContentStyle::new();
    writeln!(out)?;
    paint(out, plain.attribute(Attribute::Bold), &summary(file))?;
    for line in diff.unified(CONTEXT_LINES).lines() {
        let style = match line.as_bytes().first() {
            Some(b'@') => plain.with(Color::DarkCyan),
            Some(b'-') => plain.with(Color::DarkRed),
            Some(b'+') => plain.with(Color::DarkGreen),
            _ => plain,
        };
        paint(out, style, line)?;
    }
    if diff.is_cut {
        paint(
            out,
            plain,
            "… too large to show. Pipe the diff to get all of it.",
        )?;
    }
    Ok(())
}

fn paint(out: &mut impl Write, style: ContentStyle, text: &str) -> io::Result<()> {
    match std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty()) {
        true => writeln!(out, "{}", reveal(text)),
        false => writeln!(out, "{}", style.apply(reveal(text))),
    }
}

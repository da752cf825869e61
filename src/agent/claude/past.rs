//! Reads the conversations that Claude Code keeps: a file of JSON lines for each.
//!
//! Rows name their parents, and a rewind leaves a dead branch behind. So one pass finds the rows
//! that lead to the newest, and a second tells those. Neither holds more than a row.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use super::content::Content;
use super::tasks::Tasks;
use crate::agent::json::{self, Lenient, content_text};
use crate::agent::past::{LISTED, Turns};
use crate::agent::{Launch, Outbox, Report};
use crate::model::{Conversation, Level, Outcome, Refusal, RefusalCode};

const ROW_BYTES: u64 = 8 * 1024 * 1024;
/// A listing reads this much from each end of a file.
const GLANCE_BYTES: u64 = 256 * 1024;
/// What it writes in the user's name.
const NOT_TYPED: [&str; 5] = [
    "<command-",
    "<local-command",
    "<task-notification",
    "<bash-",
    "<system-reminder",
];
const INTERRUPTED: &str = "[Request interrupted by user";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Link {
    uuid: Option<String>,
    parent_uuid: Option<String>,
    /// Across a compaction.
    logical_parent_uuid: Option<String>,
    #[serde(default)]
    is_sidechain: bool,
}

pub(in crate::agent) fn list(launch: &Launch) -> Vec<Conversation> {
    let prefix = slug(&launch.dir);
    let is_near = |dir: &PathBuf| {
        dir.file_name()
            .is_some_and(|it| it.to_string_lossy().starts_with(&prefix))
    };
    let files = entries(&projects(launch))
        .filter(is_near)
        .flat_map(|dir| entries(&dir));
    let mut files: Vec<_> = files
        .filter(|file| file.extension().is_some_and(|it| it == "jsonl"))
        .map(|file| (fs::metadata(&file).and_then(|it| it.modified()).ok(), file))
        .collect();
    files.sort();
    let describe = |(modified, file): (Option<std::time::SystemTime>, PathBuf)| {
        let title = glance(&file, &launch.dir).ok()??;
        let updated = modified.and_then(|time| time.try_into().ok());
        Some(launch.past(file.file_stem()?.to_str()?, &title, updated))
    };
    files
        .into_iter()
        .rev()
        .filter_map(describe)
        .take(LISTED)
        .collect()
}

/// Its title, if it was had in `dir` and the user said anything in it.
fn glance(path: &Path, dir: &Path) -> io::Result<Option<String>> {
    let mut file = File::open(path)?;
    let (mut title, mut is_here) = (None, None);
    let mut rows = Rows::new((&file).take(ROW_BYTES));
    while title.is_none()
        && let Some(row) = rows.next()?
    {
        let row = json::parse(row).unwrap_or_default();
        is_here = is_here.or(row["cwd"]
            .some_text()
            .map(|cwd| Path::new(cwd).starts_with(dir)));
        title = typed(&row).map(|(words, _)| words);
    }
    let end = file.metadata()?.len().saturating_sub(GLANCE_BYTES);
    file.seek(SeekFrom::Start(end))?;
    let mut rows = Rows::new(file);
    while let Some(row) = rows.next()? {
        if memchr::memmem::find(row, b"\"custom-title\"").is_some() {
            let named = json::parse(row).unwrap_or_default()["customTitle"].take();
            title = named.some_text().map(str::to_owned).or(title);
        }
    }
    Ok(title.filter(|_| is_here == Some(true)))
}

pub(in crate::agent) fn recount(
    launch: &Launch,
    mut on_report: impl FnMut(Report) -> Result<(), Refusal>,
) -> Result<(), Refusal> {
    let id = launch.conversation.as_deref().unwrap_or_default();
    let name = format!("{id}.jsonl");
    let mut files = entries(&projects(launch)).map(|dir| dir.join(&name));
    let path = files
        .find(|file| !id.contains('/') && file.is_file())
        .ok_or_else(|| {
            RefusalCode::NotFound.because(format!("Claude Code has no conversation `{id}`."))
        })?;
    let unread =
        |error: io::Error| RefusalCode::Storage.because(format!("{}: {error}.", path.display()));
    let alive = live_rows(&path).map_err(unread)?;

    let (mut out, mut turns) = (Outbox::default(), Turns::default());
    let (mut content, mut tasks) = (Content::default(), Tasks::default());
    let (mut rows, mut skipped, mut position) =
        (Rows::new(File::open(&path).map_err(unread)?), 0, None);
    for number in 0.. {
        let Some(row) = rows.next().map_err(unread)? else {
            break;
        };
        let Some(mut row) = json::parse(row) else {
            skipped += usize::from(row.is_empty() || !row.trim_ascii().is_empty());
            continue;
        };
        let (words, is_alive) = (typed(&row), alive.contains(&number));
        match (row["type"].text(), words) {
            (_, Some((words, is_steer))) if is_alive => {
                position
                    .take()
                    .into_iter()
                    .for_each(|it| out.report(Report::Position(it)));
                let at: Option<Timestamp> = row["timestamp"].text().parse().ok();
                match words.starts_with(INTERRUPTED) {
                    true => turns.end(Outcome::Cancelled, &mut out),
                    false => turns.hear_user(&words, at, is_steer, &mut out),
                }
            }
            ("assistant", _) if is_alive => {
                position = row["uuid"].some_text().map(str::to_owned);
                content.on_assistant(&row, &mut out);
            }
            // The results of calls made at once are each on a twig of their own.
            ("user", None) => {
                row["tool_use_result"] = row.remove("toolUseResult");
                content.on_tool_results(&row, &mut tasks, &mut out);
            }
            _ => {}
        }
        out.take_reports()
            .into_iter()
            .try_for_each(&mut on_report)?;
    }
    position
        .into_iter()
        .for_each(|it| out.report(Report::Position(it)));
    turns.end(Outcome::DONE, &mut out);
    if skipped > 0 {
        let text = format!(
            "Skipped lines of the conversation that were damaged or over 8 MiB: {skipped}."
        );
        out.notice(Level::Warning, &text);
    }
    out.take_reports().into_iter().try_for_each(on_report)
}

/// The numbers of the rows that lead to the newest.
fn live_rows(path: &Path) -> io::Result<HashSet<usize>> {
    let (mut rows, mut numbers) = (Rows::new(File::open(path)?), HashMap::new());
    let (mut parents, mut last) = (HashMap::new(), None);
    for number in 0.. {
        let Some(row) = rows.next()? else { break };
        if let Ok(
            link @ Link {
                is_sidechain: false,
                ..
            },
        ) = serde_json::from_slice(row)
            && let Some(uuid) = link.uuid
        {
            // A parent that is lost to damage was most likely the row before.
            let parent = link.parent_uuid.or(link.logical_parent_uuid);
            parents.insert(
                number,
                parent.and_then(|it| numbers.get(&it).copied().or(last)),
            );
            numbers.insert(uuid, number);
            last = Some(number);
        }
    }
    Ok(std::iter::successors(last, |number| parents.get(number).copied().flatten()).collect())
}

/// What the user said in this row, and whether it was in the middle of a turn.
fn typed(row: &Value) -> Option<(String, bool)> {
    let (said, is_steer) = match row["type"].text() {
        "user" if !row["isMeta"].is_true() && !row["isCompactSummary"].is_true() => {
            (&row["message"]["content"], false)
        }
        "attachment" if row["attachment"]["type"] == "queued_command" => {
            (&row["attachment"]["prompt"], true)
        }
        _ => return None,
    };
    if row["isSidechain"].is_true()
        || said
            .list()
            .iter()
            .any(|block| block["type"] == "tool_result")
    {
        return None;
    }
    let words = content_text(said);
    let is_typed = !words.trim().is_empty() && !NOT_TYPED.iter().any(|tag| words.starts_with(tag));
    is_typed.then_some((words, is_steer))
}

fn projects(launch: &Launch) -> PathBuf {
    let variable = |name: &str| {
        let own = launch.agent.env.get(name).map(PathBuf::from);
        own.or_else(|| std::env::var_os(name).map(PathBuf::from))
    };
    let usual = || variable("HOME").unwrap_or_default().join(".claude");
    variable("CLAUDE_CONFIG_DIR")
        .unwrap_or_else(usual)
        .join("projects")
}

/// How the names of the directories for `dir`, and for those in it, begin.
fn slug(dir: &Path) -> String {
    const KEPT: usize = 200;
    let units: Vec<_> = dir.to_string_lossy().encode_utf16().take(KEPT).collect();
    let plain = |unit| u8::try_from(unit).ok().filter(u8::is_ascii_alphanumeric);
    units
        .into_iter()
        .map(|unit| plain(unit).map_or('-', char::from))
        .collect()
}

fn entries(dir: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(dir)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
}

struct Rows<R> {
    source: BufReader<R>,
    row: Vec<u8>,
}

impl<R: Read> Rows<R> {
    fn new(source: R) -> Self {
        Self {
            source: BufReader::new(source),
            row: Vec::new(),
        }
    }

    /// With its ending. One that is too long comes out empty.
    fn next(&mut self) -> io::Result<Option<&[u8]>> {
        self.row.clear();
        let length = (&mut self.source)
            .take(ROW_BYTES)
            .read_until(b'\n', &mut self.row)?;
        if length as u64 == ROW_BYTES && !self.row.ends_with(b"\n") {
            self.source.skip_until(b'\n')?;
            self.row.clear();
        }
        Ok((length > 0).then(|| {
            self.row
                .strip_prefix("\u{feff}".as_bytes())
                .unwrap_or(&self.row)
        }))
    }
}

//! Whole transcripts, to search and to export. These read every line of a log, and block.

use std::path::Path;

use regex::{Regex, RegexBuilder};

use super::Manager;
use crate::model::text::clean;
use crate::model::{History, Item, Refusal, RefusalCode, TaskId, export};
use crate::store::Reach;

const BYTES_BEFORE: usize = 30;
const BYTES_AFTER: usize = 200;

/// Words to find as they are typed. Case counts only if they hold a capital.
#[derive(Clone, Debug)]
pub struct Needle(Regex);

impl Needle {
    pub fn new(words: &str) -> Option<Self> {
        let mut pattern = RegexBuilder::new(&regex::escape(words));
        let pattern = pattern.case_insensitive(!words.contains(char::is_uppercase));
        pattern
            .build()
            .ok()
            .filter(|_| !words.trim().is_empty())
            .map(Self)
    }

    pub fn find_in<'a>(
        &'a self,
        text: &'a str,
    ) -> impl Iterator<Item = std::ops::Range<usize>> + 'a {
        self.0.find_iter(text).map(|found| found.range())
    }

    pub fn is_in(&self, text: &str) -> bool {
        self.0.is_match(text)
    }

    /// What comes before the first match on its line, the match, and what follows.
    pub fn excerpt(&self, text: &str) -> Option<[String; 3]> {
        let found = self.find_in(text).next()?;
        let start = text.floor_char_boundary(found.start.saturating_sub(BYTES_BEFORE));
        let before = match text[start..found.start].rsplit_once('\n') {
            Some((_, line)) => line.trim_start().to_owned(),
            None => format!(
                "{}{}",
                if start > 0 { "…" } else { "" },
                &text[start..found.start]
            ),
        };
        let after = &text[found.end..text.floor_char_boundary(found.end + BYTES_AFTER)];
        Some([
            before,
            text[found].replace('\n', " "),
            after.lines().next().unwrap_or_default().to_owned(),
        ])
    }
}

impl PartialEq for Needle {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_str() == other.0.as_str()
    }
}

/// An item that holds the needle.
#[derive(Clone, Debug)]
pub struct Hit {
    pub task: TaskId,
    /// The item's key, or for a subagent's item that of the call that started it.
    pub key: u64,
    pub source: String,
    pub excerpt: [String; 3],
    /// All of a subagent's item, which the task's own transcript does not hold.
    pub aside: Option<String>,
}

impl Manager {
    /// Many times quicker than [`Self::find`], but it misses words that were streamed in pieces.
    pub fn is_likely_in(&self, task: &TaskId, needle: &Needle) -> bool {
        needle.is_in(&self.shared.store.task(task).log_text())
    }

    /// The latest first. It gives up as soon as the result is no longer wanted.
    pub fn find(
        &self,
        task: &TaskId,
        workspace: &Path,
        needle: &Needle,
        is_wanted: impl Fn() -> bool,
    ) -> Result<Vec<Hit>, Refusal> {
        let mut history = History::default();
        self.read_events(task, |event| {
            history.apply(&event);
            is_wanted()
                .then_some(())
                .ok_or_else(|| RefusalCode::Busy.because("Another search has begun."))
        })?;
        let hit = |item: &Item, call: Option<u64>| {
            let text = item.body.text(workspace);
            let text = clean(&text);
            Some(Hit {
                excerpt: needle.excerpt(&text)?,
                task: task.clone(),
                key: call.unwrap_or(item.key),
                source: call.map_or(item.body.source(), |_| "subagent").to_owned(),
                aside: call.map(|_| text.into_owned()),
            })
        };
        let mut hits: Vec<_> = history
            .main
            .items()
            .iter()
            .filter_map(|item| hit(item, None))
            .collect();
        for (id, transcript) in &history.subagents {
            let call = history.call_for(id).map_or(0, |call| call.key);
            hits.extend(
                transcript
                    .items()
                    .iter()
                    .filter_map(|item| hit(item, Some(call))),
            );
        }
        hits.sort_by_key(|hit| hit.key);
        hits.reverse();
        Ok(hits)
    }

    /// As Markdown.
    pub fn export(&self, task: &TaskId) -> Result<String, Refusal> {
        let snapshot = self.snapshot(task, Reach::After(0))?;
        Ok(export::markdown(&snapshot.task, &snapshot.history))
    }

    /// It never writes over a file.
    pub fn export_to(&self, task: &TaskId, file: &Path) -> Result<(), Refusal> {
        let markdown = self.export(task)?;
        let written = std::fs::File::create_new(file)
            .and_then(|mut file| std::io::Write::write_all(&mut file, markdown.as_bytes()));
        written.map_err(|error| match error.kind() {
            std::io::ErrorKind::AlreadyExists => RefusalCode::AlreadyExists.because(format!(
                "{} is there already. Name another file.",
                file.display()
            )),
            _ => RefusalCode::Storage.because(format!("Cannot write {}: {error}.", file.display())),
        })
    }
}

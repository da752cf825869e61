//! Tells what the user typed from what an agent adds around it.

use std::sync::LazyLock;

use regex::Regex;

use super::conversation::Entry;

static PLAY: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\bplay ([\w-]+)").unwrap());

/// Opens an agent's own context. Requiring two words spares a prompt's plain HTML.
static CONTEXT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"<(\w+[-_][\w-]+|INSTRUCTIONS)(?: [^>]*)?>").unwrap());

static NOTICE: LazyLock<Regex> = LazyLock::new(|| {
    let notices = r"\[Request interrupted by user[^\]]*\]|^# AGENTS\.md instructions.*";
    // CodeBuddy wraps the prompt itself.
    Regex::new(&format!("{notices}|</?(user_query|teammate-message)[^>]*>")).unwrap()
});

/// Claude Code and CodeBuddy quote a steer in a reminder instead of sending it as a message.
static QUOTED_STEER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?s)The user sent a new message while you were working:\n(.*?)\n(?:\n|Address)")
        .unwrap()
});

const INTERRUPTIONS: &[&str] = &[
    "[Request interrupted by user",    // Claude Code
    "<turn_aborted>",                  // Codex
    "User aborted the command",        // OpenCode
    "Tool execution aborted",          // OpenCode
    "Command was cancelled by user",   // Gemini CLI
    "Command aborted",                 // pi
    "a previous tool was interrupted", // Copilot CLI
    "The user interrupted that turn",  // the built-in agent
];

pub fn scene_name(prompt: &str) -> Option<&str> {
    let last = PLAY.captures_iter(prompt).last()?;
    Some(last.get(1)?.as_str())
}

pub fn reports_interruption(text: &str) -> bool {
    INTERRUPTIONS.iter().any(|marker| text.contains(marker))
}

/// The prompts and steers within an entry whose text is `text`.
pub fn typed(entry: &Entry, text: &str) -> Vec<String> {
    let quoted = QUOTED_STEER.captures_iter(text);
    let mut found: Vec<_> = quoted.map(|steer| steer[1].to_owned()).collect();
    if found.is_empty() && matches!(entry, Entry::User(_)) {
        let own = without_context(&NOTICE.replace_all(text, ""));
        found.push(own.trim().to_owned());
    }
    found.retain(|text| !text.is_empty());
    found
}

fn without_context(mut text: &str) -> String {
    let mut kept = String::new();
    while let Some(opening) = CONTEXT.captures(text) {
        let tag = opening.get(0).unwrap();
        let inside = &text[tag.end()..];
        let (keep, rest) = match inside.split_once(&format!("</{}>", &opening[1])) {
            Some((_, after)) => (tag.start(), after),
            None => (tag.end(), inside),
        };
        kept += &text[..keep];
        text = rest;
    }
    kept + text
}

//! Keeps the secrets that have been looked up out of all that an agent reports.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::{PoisonError, RwLock, RwLockReadGuard};

use serde_json::Value;

use super::{Receipt, Report};
use crate::model::{Ask, EventKind, ItemId, Outcome, SubagentId, Tool};

pub(super) const MASK: &str = "[secret]";
/// A shorter value cannot be told from ordinary text.
const SHORTEST: usize = 4;
/// A shorter secret may be part of a word by chance, so it is masked only where it stands alone.
const DISTINCTIVE: usize = 8;
/// Switches, and what people give a server that checks no key, or a database for development.
const PLACEHOLDERS: &[&str] = &[
    "admin", "dummy", "empty", "false", "local", "mysql", "none", "null", "ollama", "password",
    "postgres", "root", "test", "true", "unused",
];

/// What follows a text whose rest was left out, by us or by an agent, and what precedes such a rest.
const BEFORE_A_CUT: [&str; 5] = ["\n[", "[line cut]", "…", " …", "\n\n..."];
const AFTER_A_CUT: [&str; 3] = ["]\n", "…", "...\n\n"];

static KNOWN: RwLock<Secrets> = RwLock::new(Secrets(BTreeSet::new()));

fn known() -> RwLockReadGuard<'static, Secrets> {
    KNOWN.read().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn remember(secret: &str) -> String {
    let mut known = KNOWN.write().unwrap_or_else(PoisonError::into_inner);
    known.add(secret);
    secret.to_owned()
}

pub(super) fn has_secrets() -> bool {
    !known().0.is_empty()
}

pub fn mask(text: &str) -> Cow<'_, str> {
    known().mask(text)
}

/// For a text that may start or end in the middle of one.
pub fn mask_excerpt(text: &str) -> String {
    let marked = format!("…{text}…");
    mask(&marked)
        .replacen('…', "", 1)
        .strip_suffix('…')
        .unwrap_or(MASK)
        .to_owned()
}

pub(super) fn mask_json(value: &mut Value) {
    match value {
        Value::String(text) => known().mask_all(vec![text]),
        Value::Array(items) => items.iter_mut().for_each(mask_json),
        Value::Object(fields) => fields.values_mut().for_each(mask_json),
        _ => {}
    }
}

/// A request as it may be shown and recorded.
pub fn mask_ask(ask: &mut Ask) {
    known().mask_all(texts_of_ask(ask));
}

#[derive(Default)]
struct Secrets(BTreeSet<String>);

impl Secrets {
    fn add(&mut self, secret: &str) {
        // Output is often numbered or indented a line at a time.
        for line in secret.lines().map(str::trim) {
            let token = ["Bearer ", "Basic "]
                .iter()
                .find_map(|scheme| line.strip_prefix(scheme))
                .unwrap_or(line);
            if token.len() >= SHORTEST && !PLACEHOLDERS.contains(&&*token.to_lowercase()) {
                let quoted = Value::from(token).to_string();
                let in_json = &quoted[1..quoted.len() - 1];
                self.0.extend([token, in_json].map(str::to_owned));
            }
        }
    }

    /// In order. Those that overlap are joined.
    fn spans(&self, text: &str) -> Vec<Range<usize>> {
        let stands_alone = |span: &Range<usize>| {
            !text[..span.start].ends_with(char::is_alphanumeric)
                && !text[span.end..].starts_with(char::is_alphanumeric)
        };
        let mut spans: Vec<_> = (self.0.iter())
            .flat_map(|secret| text.match_indices(secret))
            .map(|(start, secret)| start..start + secret.len())
            .filter(|span| span.len() >= DISTINCTIVE || stands_alone(span))
            .chain(self.0.iter().flat_map(|secret| stumps(secret, text)))
            .collect();
        spans.sort_by_key(|span| span.start);
        spans.dedup_by(|next, span| {
            let overlaps = next.start < span.end;
            if overlaps {
                span.end = span.end.max(next.end);
            }
            overlaps
        });
        spans
    }

    fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let mut masked = Cow::Borrowed(text);
        for span in self.spans(text).into_iter().rev() {
            masked.to_mut().replace_range(span, MASK);
        }
        masked
    }

    fn mask_all(&self, texts: Vec<&mut String>) {
        for text in texts {
            if let Cow::Owned(masked) = self.mask(text) {
                *text = masked;
            }
        }
    }

    /// How much of a text reads the same whatever follows it.
    fn settled(&self, text: &str) -> usize {
        let longest = self.0.iter().map(String::len).max().unwrap_or(0);
        let may_begin_one = |&start: &usize| {
            let rest = text.get(start..);
            rest.is_some_and(|rest| self.0.iter().any(|secret| secret.starts_with(rest)))
        };
        let mut starts = text.len().saturating_sub(longest)..text.len();
        let end = starts.find(may_begin_one).unwrap_or(text.len());
        let mut spans = self.spans(text).into_iter();
        spans
            .find(|span| span.contains(&end))
            .map_or(end, |span| span.start)
    }
}

/// What the cuts in a text have left of a secret.
fn stumps<'a>(secret: &'a str, text: &'a str) -> impl Iterator<Item = Range<usize>> {
    let marks = |marks: &'a [&str]| marks.iter().flat_map(|mark| text.match_indices(mark));
    let lengths = || (SHORTEST..secret.len()).rev();
    let starts = marks(&BEFORE_A_CUT).filter_map(move |(end, _)| {
        let mut starts = lengths().filter_map(|length| secret.get(..length));
        Some(end - starts.find(|start| text[..end].ends_with(start))?.len()..end)
    });
    let ends = marks(&AFTER_A_CUT).filter_map(move |(at, mark)| {
        let start = at + mark.len();
        let mut ends = lengths().filter_map(|length| secret.get(secret.len() - length..));
        Some(start..start + ends.find(|end| text[start..].starts_with(end))?.len())
    });
    starts.chain(ends)
}

/// Masks one agent's reports. A secret can come in pieces, so the end of a stream that may be the
/// start of one is held back until more follows or the stream ends.
#[derive(Default)]
pub(super) struct Veil {
    held: BTreeMap<ItemId, (Option<SubagentId>, String)>,
}

impl Veil {
    pub fn cover(&mut self, reports: Vec<Report>) -> Vec<Report> {
        match known() {
            secrets if secrets.0.is_empty() => reports,
            secrets => self.cover_with(&secrets, reports),
        }
    }

    fn cover_with(&mut self, secrets: &Secrets, reports: Vec<Report>) -> Vec<Report> {
        let mut covered = Vec::new();
        for mut report in reports {
            match &mut report {
                Report::Event(
                    speaker,
                    kind @ (EventKind::TextDelta { .. } | EventKind::TextReplaced { .. }),
                ) => self.hold_back(secrets, speaker, kind),
                Report::Event(_, EventKind::TextEnded { id }) => {
                    covered.extend(self.release(|held, _| held == id));
                }
                Report::Event(_, EventKind::ToolStatus { id, status }) if !status.is_open() => {
                    covered.extend(self.release(|held, _| held == id));
                }
                Report::TurnEnded(_) | Report::Lost(_) => {
                    covered.extend(self.release(|_, speaker| speaker.is_none()));
                }
                _ => {}
            }
            covered.push(report);
        }
        secrets.mask_all(covered.iter_mut().flat_map(texts_of).collect());
        covered
    }

    fn hold_back(&mut self, secrets: &Secrets, speaker: &Option<SubagentId>, kind: &mut EventKind) {
        let goes_on = matches!(kind, EventKind::TextDelta { .. });
        if let EventKind::TextDelta { id, text } | EventKind::TextReplaced { id, text } = kind {
            if let Some((_, before)) = self.held.remove(id).filter(|_| goes_on) {
                text.insert_str(0, &before);
            }
            let rest = text.split_off(secrets.settled(text));
            if !rest.is_empty() {
                self.held.insert(id.clone(), (speaker.clone(), rest));
            }
        }
    }

    fn release(&mut self, has_ended: impl Fn(&ItemId, &Option<SubagentId>) -> bool) -> Vec<Report> {
        self.held
            .extract_if(.., |id, (speaker, _)| has_ended(id, speaker))
            .map(|(id, (speaker, text))| Report::Event(speaker, EventKind::TextDelta { id, text }))
            .collect()
    }
}

/// A request is not among them: it stays exact until the rules have judged it.
fn texts_of(report: &mut Report) -> Vec<&mut String> {
    match report {
        Report::Diagnostics(text)
        | Report::Server(_, Err(text))
        | Report::Receipt(_, Receipt::Rejected(text)) => vec![text],
        Report::Lost(failure) | Report::TurnEnded(Outcome::Failed { failure }) => failure
            .cause
            .iter_mut()
            .chain([&mut failure.message])
            .collect(),
        Report::Event(_, kind) => match kind {
            EventKind::TextDelta { text, .. }
            | EventKind::TextReplaced { text, .. }
            | EventKind::Notice { text, .. }
            | EventKind::Titled { title: text } => vec![text],
            EventKind::ToolStarted { tool, .. } | EventKind::ToolUpdated { tool, .. } => {
                texts_of_tool(tool)
            }
            EventKind::SubagentStarted { spawn } => vec![&mut spawn.description],
            EventKind::SubagentEnded { result, .. } => result.iter_mut().collect(),
            EventKind::PlanUpdated { steps } => steps.iter_mut().map(|it| &mut it.text).collect(),
            EventKind::AgentLaunched { command, .. } => command.iter_mut().collect(),
            _ => Vec::new(),
        },
        _ => Vec::new(),
    }
}

fn texts_of_ask(ask: &mut Ask) -> Vec<&mut String> {
    match ask {
        Ask::Permission { tool, note } => texts_of_tool(tool).into_iter().chain(note).collect(),
        Ask::Question { questions, .. } => (questions.iter_mut())
            .flat_map(|question| {
                let choices = question.choices.iter_mut();
                let choices = choices.flat_map(|it| [&mut it.label, &mut it.description]);
                choices.chain([&mut question.text])
            })
            .collect(),
        Ask::Plan { plan } => vec![plan],
        Ask::Trust { .. } => Vec::new(),
    }
}

fn texts_of_tool(tool: &mut Tool) -> Vec<&mut String> {
    let patches = tool.edits.iter_mut().map(|edit| &mut edit.patch);
    let own = [&mut tool.name, &mut tool.subject];
    patches.chain(&mut tool.arguments).chain(own).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn secrets(all: &[&str]) -> Secrets {
        let mut secrets = Secrets::default();
        all.iter().for_each(|secret| secrets.add(secret));
        secrets
    }

    #[test]
    fn a_secret_is_masked_in_each_form_and_other_words_stay() {
        let secrets = secrets(&["4821", "Bearer tok-12345", "a\"quoted\"one", "ollama", "1"]);
        assert_eq!(
            secrets.mask(r#"pin=4821, line 48210, xtok-12345, "a\"quoted\"one", ollama 1"#),
            r#"pin=[secret], line 48210, x[secret], "[secret]", ollama 1"#
        );
    }

    #[test]
    fn a_development_databases_password_does_not_garble_the_code_that_names_it() {
        let code = "import postgres from 'postgresql://root@localhost'; check(password)";
        assert_eq!(secrets(&["postgres", "root", "password"]).mask(code), code);
    }

    #[test]
    fn what_a_cut_leaves_of_a_secret_is_masked() {
        let secrets = secrets(&["open-sésame-seed"]);
        assert_eq!(
            secrets.mask("a open-sé\n[3 bytes cut]\ne-seed b, open-sésa …, open-source"),
            "a [secret]\n[3 bytes cut]\n[secret] b, [secret] …, open-source"
        );
        let (mut veil, mut shown) = (Veil::default(), String::new());
        for text in ["a open-s", "ésam", "\n[cut: the whole output was 99 bytes]"] {
            let (id, text) = (ItemId::from("a"), text.to_owned());
            let delta = Report::Event(None, EventKind::TextDelta { id, text });
            let mut covered = veil.cover_with(&secrets, vec![delta]);
            shown.extend(covered.iter_mut().flat_map(texts_of).map(|it| it.as_str()));
        }
        assert_eq!(shown, "a [secret]\n[cut: the whole output was 99 bytes]");
    }

    #[test]
    fn a_stream_reads_the_same_wherever_it_is_cut() {
        let secrets = secrets(&["open-sésame", "sésame-seed", "4821"]);
        let (whole, id) = ("open-sésame-seed, 4821 or 48210; open", ItemId::from("a"));
        let cuts = || whole.char_indices().map(|(at, _)| at);
        for (first, second) in cuts().flat_map(|at| cuts().map(move |to| (at.min(to), to))) {
            let deltas = [&whole[..first], &whole[first..second], &whole[second..]].map(|text| {
                let (id, text) = (id.clone(), text.to_owned());
                EventKind::TextDelta { id, text }
            });
            let (mut veil, end) = (Veil::default(), EventKind::TextEnded { id: id.clone() });
            let shown: String = (deltas.into_iter().chain([end]))
                .flat_map(|kind| veil.cover_with(&secrets, vec![Report::Event(None, kind)]))
                .flat_map(|mut report| texts_of(&mut report).pop().cloned())
                .collect();
            assert_eq!(shown, "[secret], [secret] or 48210; open");
        }
    }
}

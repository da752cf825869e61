//! All of one text, however long, at the cost of what is in view.

use std::ops::Range;

use crossterm::event::KeyEvent;

use super::{App, Choice, Composer, Overlay};
use crate::model::Body;
use crate::session::Needle;
use crate::tui::keymap::{Action, KeyScope};

/// A longer line is wrapped in pieces of this size.
const PIECE_BYTES: usize = 16 * 1024;

pub struct Reader {
    pub title: String,
    pub text: String,
    /// Never empty.
    pub pieces: Vec<Range<usize>>,
    /// A piece, and a row of it.
    pub top: (usize, usize),
    /// Moves that take a width, and so wait for the next frame: to a byte, and then by rows.
    pub pending: (Option<usize>, isize),
    pub needle: Option<Needle>,
    /// While the needle is typed.
    pub query: Option<Box<Composer>>,
    /// Where the match that was last gone to begins.
    found: Option<usize>,
    returns_to_browsing: bool,
}

impl Reader {
    /// It opens at the first match, if there is one.
    pub fn new(title: &str, text: String, needle: Option<Needle>) -> Self {
        let text = crate::model::text::clean(&text).into_owned();
        let (mut pieces, mut start) = (Vec::new(), 0);
        for end in memchr::memchr_iter(b'\n', text.as_bytes()).chain([text.len()]) {
            while end - start > PIECE_BYTES {
                let cut = text.floor_char_boundary(start + PIECE_BYTES);
                pieces.push(std::mem::replace(&mut start, cut)..cut);
            }
            pieces.push(std::mem::replace(&mut start, end + 1)..end);
        }
        let mut reader = Self {
            title: crate::model::text::headline(title),
            text,
            pieces,
            top: (0, 0),
            pending: (None, 0),
            needle,
            query: None,
            found: None,
            returns_to_browsing: false,
        };
        reader.find(true);
        reader
    }

    pub fn over_browsing(self) -> Self {
        Self {
            returns_to_browsing: true,
            ..self
        }
    }

    /// From the last match, or else from the top of the view. Wraps round.
    fn find(&mut self, is_forward: bool) {
        let Some(needle) = &self.needle else {
            return;
        };
        let top = self.pieces[self.top.0].start;
        let after = self
            .found
            .map_or(top, |found| self.text.ceil_char_boundary(found + 1));
        let starts = |within: Range<usize>| {
            needle
                .find_in(&self.text[within.clone()])
                .map(move |found| within.start + found.start)
        };
        let all = 0..self.text.len();
        self.found = match is_forward {
            true => starts(after..all.end).chain(starts(all)).next(),
            false => starts(0..self.found.unwrap_or(top))
                .last()
                .or_else(|| starts(all).last()),
        };
        self.pending = (self.found, if self.found.is_some() { -2 } else { 0 });
    }

    pub fn has_no_match(&self) -> bool {
        self.needle.is_some() && self.found.is_none()
    }
}

impl App {
    /// Returns what is open afterwards.
    pub(super) fn on_reader_key(&mut self, mut reader: Reader, key: KeyEvent) -> Option<Overlay> {
        let keymap = &self.keymap;
        if let Some(query) = &mut reader.query {
            match keymap
                .action(KeyScope::Composer, key)
                .or(keymap.action(KeyScope::Anywhere, key))
            {
                Some(Action::Escape) => reader.query = None,
                Some(Action::Send) => {
                    (reader.needle, reader.found) = (Needle::new(query.field.text()), None);
                    reader.query = None;
                    reader.find(true);
                }
                _ => query.edit(key, keymap),
            }
            return Some(Overlay::Reader(reader));
        }
        match keymap
            .action(KeyScope::Browse, key)
            .or(keymap.action(KeyScope::List, key))
        {
            Some(Action::Back) => return reader.returns_to_browsing.then_some(Overlay::Browse),
            Some(Action::First) => reader.pending = (Some(0), 0),
            Some(Action::Last) => reader.pending = (Some(reader.text.len()), 0),
            Some(Action::Filter) => reader.query = Some(Box::default()),
            Some(Action::NextMatch) => reader.find(true),
            Some(Action::PreviousMatch) => reader.find(false),
            Some(Action::Copy) => self.copy(&reader.text),
            action => reader.pending.1 += action.map_or(0, Action::step),
        }
        Some(Overlay::Reader(reader))
    }
}

impl App {
    /// Of the subagent that is selected, else of the user's own command, else of the agent's last call.
    pub(super) fn read_last_output(&self) -> Option<Overlay> {
        let history = self.entry().and_then(|entry| entry.history.as_ref());
        let (title, text) =
            if let Some(Choice::Subagent(id)) = self.menu().and_then(|menu| self.selection(menu)) {
                let own = history?
                    .subagents
                    .get(&id)
                    .into_iter()
                    .flat_map(|own| own.items());
                let texts = own
                    .chain(history?.call_for(&id))
                    .map(|item| item.body.text(self.dir()));
                ("subagent", texts.collect::<Vec<_>>().join("\n\n"))
            } else if let Some(run) = self.shell_runs().next_back() {
                (run.line.as_str(), run.end(usize::MAX))
            } else {
                let mut bodies = history?.main.items().iter().map(|item| &item.body);
                let call = bodies.rfind(|body| matches!(body, Body::Tool(_)))?;
                (call.source(), call.text(self.dir()).into_owned())
            };
        Some(Overlay::Reader(Reader::new(title, text, None)))
    }
}

//! Going through the transcript item by item.

use crossterm::event::KeyEvent;

use super::{App, Overlay, Reader};
use crate::model::{Body, Item, Outcome};
use crate::tui::keymap::{Action, KeyScope};

impl App {
    /// It begins at the last item in view.
    pub(super) fn browse(&mut self) -> Option<Overlay> {
        self.restart_search(None);
        self.entry_mut()?.reviews.clear();
        let last_in_view = self.entry()?.viewport.last_in_view().unwrap_or(u64::MAX);
        let last = self.stops().rfind(|item| item.key <= last_in_view)?.key;
        self.entry_mut()?.viewport.point_at(last);
        Some(Overlay::Browse)
    }

    /// Returns what is open afterwards.
    pub(super) fn on_browse_key(&mut self, key: KeyEvent) -> Option<Overlay> {
        let action = self.keymap.action(KeyScope::Browse, key);
        let is_prompt = |item: &Item| matches!(item.body, Body::User { .. });
        match action.or(self.keymap.action(KeyScope::List, key)) {
            Some(Action::Back) => return None,
            Some(action @ (Action::Up | Action::Down)) => {
                self.move_cursor(action == Action::Up, |_| true)
            }
            Some(Action::PreviousPrompt) => self.move_cursor(true, is_prompt),
            Some(Action::NextPrompt) => self.move_cursor(false, is_prompt),
            Some(Action::First) => self.entry_mut()?.viewport.point_at(0),
            Some(Action::Last) => {
                let last = self.stops().next_back()?.key;
                self.entry_mut()?.viewport.point_at(last);
            }
            Some(Action::Filter) => return self.open_search(false, ""),
            Some(Action::NextMatch) => return self.go_to_next_hit(1),
            Some(Action::PreviousMatch) => return self.go_to_next_hit(-1),
            Some(action) => return self.on_item_action(action).or(Some(Overlay::Browse)),
            None => {}
        }
        Some(Overlay::Browse)
    }

    /// Returns what opens over the transcript, if anything.
    fn on_item_action(&mut self, action: Action) -> Option<Overlay> {
        let cursor = self.entry()?.viewport.cursor()?;
        let Item { key, body, .. } = self.stops().find(|item| item.key >= cursor)?;
        let (key, text) = (*key, body.text(self.dir()).into_owned());
        match (action, body) {
            (Action::Open, _) => self.entry_mut()?.viewport.toggle(key),
            (Action::ReadWhole, _) => {
                let reader = Reader::new(body.source(), text, self.search.needle.clone());
                return Some(Overlay::Reader(reader.over_browsing()));
            }
            (Action::Copy, Body::Tool(call)) if !call.output.is_empty() => {
                self.copy(&call.output.clone())
            }
            (Action::Copy, _) => self.copy(&text),
            (Action::CopyCode, Body::Tool(call)) => self.copy(&call.tool.subject.clone()),
            (Action::CopyCode, _) => return self.copy_code(&text),
            (Action::Edit, _) => self.composer().field.paste(&text),
            _ => {}
        }
        None
    }

    fn move_cursor(&mut self, is_up: bool, is_wanted: impl Fn(&Item) -> bool) {
        let cursor = self
            .entry()
            .and_then(|entry| entry.viewport.cursor())
            .unwrap_or(u64::MAX);
        let mut keys = self
            .stops()
            .filter(|item| is_wanted(item))
            .map(|item| item.key);
        let next = match is_up {
            true => keys.rfind(|&key| key < cursor),
            false => keys.find(|&key| key > cursor),
        };
        drop(keys);
        match (next, self.entry_mut()) {
            (Some(key), Some(entry)) => entry.viewport.point_at(key),
            _ if is_up => self.load_older(),
            _ => {}
        }
    }

    /// The items that the cursor can be on.
    fn stops(&self) -> impl DoubleEndedIterator<Item = &Item> {
        let history = self.entry().and_then(|entry| entry.history.as_ref());
        history
            .into_iter()
            .flat_map(|history| history.main.items())
            .filter(|item| match &item.body {
                Body::Text { text, .. } => !text.trim().is_empty(),
                Body::TurnEnd { outcome, .. } => *outcome != Outcome::DONE,
                _ => true,
            })
    }
}

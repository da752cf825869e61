//! A field that takes keys, and the ways back to earlier text.

use crossterm::event::KeyEvent;

use crate::tui::field::{Field, Vim};
use crate::tui::keymap::{Action, Key, KeyScope, Keymap};

#[derive(Default)]
pub struct Composer {
    pub field: Field,
    pub vim: Vim,
    saved_revision: u64,
    /// The draft on disk, as far as this window knows.
    pub stored: String,
    /// Drafts that were cleared, the latest last.
    cleared: Vec<String>,
    recall: Option<Recall>,
}

/// A walk through history, the latest first. Edits stay in `texts`, so no step loses any.
struct Recall {
    texts: Vec<String>,
    originals: Vec<String>,
    index: usize,
}

impl Composer {
    pub fn text(&self) -> String {
        self.field.text().to_owned()
    }

    pub fn is_empty(&self) -> bool {
        self.field.text().is_empty()
    }

    pub fn is_unsaved(&self) -> bool {
        self.saved_revision != self.field.revision()
    }

    /// Returns what was stored before.
    pub fn mark_saved(&mut self) -> String {
        self.saved_revision = self.field.revision();
        std::mem::replace(&mut self.stored, self.field.text().to_owned())
    }

    pub fn load(&mut self, stored: String) {
        let was_saved = !self.is_unsaved();
        self.prepend(&stored);
        if was_saved {
            self.mark_saved();
        }
        self.stored = stored;
    }

    /// Takes on what another window has made of the draft, unless there has been typing here since `known`.
    pub fn follow(&mut self, known: &str, stored: String) {
        if stored != known && self.stored == known && !self.is_unsaved() {
            self.clear();
            self.field.set(&stored);
            self.mark_saved();
        }
    }

    /// Puts text that comes back to the user before whatever was typed since.
    pub fn prepend(&mut self, text: &str) {
        if !text.is_empty() {
            let gap = if self.is_empty() { "" } else { "\n" };
            self.field.replace(0..0, &format!("{text}{gap}"));
            self.field.move_to_end();
        }
    }

    pub fn take(&mut self) -> String {
        let text = self.text();
        self.field.set("");
        self.vim.start_over();
        if let Some(Recall {
            texts,
            originals,
            index,
        }) = self.recall.take()
        {
            let others = texts
                .into_iter()
                .zip(originals)
                .enumerate()
                .filter(|&(other, _)| other != index);
            others
                .filter(|(_, (text, original))| text != original)
                .for_each(|(_, (text, _))| self.set_aside(text));
        }
        text
    }

    pub fn clear(&mut self) {
        let text = self.take();
        self.set_aside(text);
    }

    /// Keeps text that was dropped somewhere else, for the next recall.
    pub fn set_aside(&mut self, text: String) {
        self.cleared.extend((!text.is_empty()).then_some(text));
    }

    pub fn has_cleared(&self) -> bool {
        !self.cleared.is_empty()
    }

    pub fn take_cleared(&mut self) -> Vec<String> {
        std::mem::take(&mut self.cleared)
    }

    pub fn insert(&mut self, text: &str) {
        self.field.insert(text);
    }

    pub fn edit(&mut self, key: KeyEvent, keymap: &Keymap) {
        match (
            Key::from(key).typed(),
            keymap
                .action(KeyScope::Editing, key)
                .or(keymap.action(KeyScope::Composer, key)),
        ) {
            (Some(c), _) => self.field.type_char(c),
            (None, Some(action)) => self.field.edit(action),
            (None, None) => {}
        }
    }

    /// Moves a row, or from the first or last to another text if history is being walked.
    pub fn go(&mut self, direction: Action) {
        if !self.field.move_by_row(direction.step()) {
            self.step(-direction.step());
        }
    }

    pub fn is_recalling(&self) -> bool {
        self.recall.is_some()
    }

    /// The walk goes through what was cleared, and then through `history`.
    pub fn begin_recall(&mut self, history: Vec<String>) {
        self.clear();
        let cleared = self.take_cleared().into_iter().rev();
        let texts: Vec<_> = std::iter::once(String::new()).chain(cleared).collect();
        // They count as edits, so those that are passed over are set aside again.
        let originals = vec![String::new(); texts.len()];
        self.recall = Some(Recall {
            texts,
            originals,
            index: 0,
        });
        self.step(1);
        self.recall_further(history);
    }

    /// Adds what the walk lacks of `history`, which has the latest first.
    pub fn recall_further(&mut self, history: Vec<String>) {
        let is_empty = self.is_empty();
        let Some(recall) = &mut self.recall else {
            return;
        };
        let has_not_moved = recall.texts.len() == 1 && is_empty;
        let known = recall.originals.iter().chain(&recall.texts);
        let mut known: std::collections::HashSet<_> = known.cloned().collect();
        for text in history
            .into_iter()
            .filter(|text| known.insert(text.clone()))
        {
            recall.texts.push(text.clone());
            recall.originals.push(text);
        }
        if has_not_moved {
            self.step(1);
        }
    }

    fn step(&mut self, by: isize) {
        let Some(recall) = &mut self.recall else {
            return;
        };
        if let Some(index) = recall
            .index
            .checked_add_signed(by)
            .filter(|&index| index < recall.texts.len())
        {
            recall.texts[recall.index] = self.field.text().to_owned();
            recall.index = index;
            self.field.set(&recall.texts[index]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_to_a_recalled_text_survives_a_walk_through_history() {
        let mut composer = Composer::default();
        composer.begin_recall(vec!["second".to_owned(), "first".to_owned()]);
        composer.insert("\r\nmore\rlines");
        for _ in 0..5 {
            composer.go(Action::Up);
        }
        assert_eq!(composer.text(), "first");
        composer.go(Action::Down);
        assert_eq!(composer.text(), "second\nmore\nlines");
    }

    #[test]
    fn leaving_history_on_another_text_keeps_what_was_typed() {
        let mut composer = Composer::default();
        composer.begin_recall(vec!["old".to_owned()]);
        composer.go(Action::Down);
        composer.insert("typed");
        composer.go(Action::Up);
        assert_eq!(composer.take(), "old");
        composer.begin_recall(Vec::new());
        assert_eq!(composer.text(), "typed");
    }
}

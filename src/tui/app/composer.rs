//! The draft, and the ways back to earlier text.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::style::Style;
use tui_textarea::{CursorMove, CursorRenderMode, TextArea, WrapMode};

use crate::tui::keymap::{Action, Keymap, Scope};

pub struct Composer {
    pub area: TextArea<'static>,
    pub is_unsaved: bool,
    /// Drafts that were cleared, the latest last.
    cleared: Vec<String>,
    recall: Option<Recall>,
}

/// A walk through history. Edits stay in `texts`, so no step loses any.
struct Recall {
    texts: Vec<String>,
    originals: Vec<String>,
    index: usize,
}

impl Default for Composer {
    fn default() -> Self {
        let mut area = TextArea::default();
        area.set_wrap_mode(WrapMode::WordOrGlyph);
        area.set_cursor_line_style(Style::new());
        area.set_cursor_render_mode(CursorRenderMode::Hidden);
        Self {
            area,
            is_unsaved: false,
            cleared: Vec::new(),
            recall: None,
        }
    }
}

impl Composer {
    pub fn text(&self) -> String {
        self.area.lines().join("\n")
    }

    pub fn is_empty(&self) -> bool {
        self.area.is_empty()
    }

    pub fn is_at_start_of_word(&self) -> bool {
        let (row, column) = self.area.cursor();
        self.area.lines()[row]
            .chars()
            .take(column)
            .last()
            .is_none_or(char::is_whitespace)
    }

    pub fn load(&mut self, saved: &str) {
        let was_unsaved = self.is_unsaved;
        self.prepend(saved);
        self.is_unsaved = was_unsaved;
    }

    /// Puts text that comes back to the user before whatever was typed since.
    pub fn prepend(&mut self, text: &str) {
        match self.text() {
            _ if text.is_empty() => {}
            typed if typed.is_empty() => self.set(text),
            typed => self.set(&format!("{text}\n{typed}")),
        }
    }

    pub fn take(&mut self) -> String {
        let text = self.text();
        self.set("");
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

    /// False if nothing was cleared.
    pub fn bring_back_cleared(&mut self) -> bool {
        self.cleared.pop().map(|text| self.set(&text)).is_some()
    }

    pub fn insert(&mut self, text: &str) {
        self.is_unsaved |= self
            .area
            .insert_str(text.replace("\r\n", "\n").replace('\r', "\n"));
    }

    pub fn edit(&mut self, key: KeyEvent, keymap: &Keymap) {
        self.is_unsaved |= match (key.modifiers, key.code) {
            // The widget's own meanings for these are not readline's.
            (KeyModifiers::CONTROL, KeyCode::Char('u')) => self.area.delete_line_by_head(),
            (KeyModifiers::CONTROL, KeyCode::Char('7' | '_' | '/')) => self.area.undo(),
            (_, KeyCode::BackTab) => false,
            _ if keymap.action(Scope::Composer, key) == Some(Action::NewLine) => {
                self.area.insert_str("\n")
            }
            _ => self.area.input(key),
        };
    }

    /// Moves up a row, or from the top row of an empty or recalled draft to an earlier text.
    pub fn earlier(&mut self, history: impl FnOnce() -> Vec<String>) {
        if self.moved(CursorMove::Up) {
            return;
        }
        if self.is_empty() && self.recall.is_none() {
            let mut texts = history();
            texts.dedup();
            let index = texts.len();
            texts.push(String::new());
            self.recall = Some(Recall {
                originals: texts.clone(),
                texts,
                index,
            });
        }
        self.step(-1);
    }

    pub fn later(&mut self) {
        if !self.moved(CursorMove::Down) {
            self.step(1);
        }
    }

    fn moved(&mut self, direction: CursorMove) -> bool {
        let before = self.area.cursor();
        self.area.move_cursor(direction);
        self.area.cursor() != before
    }

    fn step(&mut self, by: isize) {
        let shown = self.text();
        let Some(recall) = &mut self.recall else {
            return;
        };
        if let Some(index) = recall
            .index
            .checked_add_signed(by)
            .filter(|&index| index < recall.texts.len())
        {
            recall.texts[recall.index] = shown;
            recall.index = index;
            let text = recall.texts[index].clone();
            self.set(&text);
        }
    }

    fn set(&mut self, text: &str) {
        let lines: Vec<String> = text.split('\n').map(str::to_owned).collect();
        let end = (
            lines.len() - 1,
            lines.last().map_or(0, |line| line.chars().count()),
        );
        self.area.set_lines(lines, end);
        self.is_unsaved = true;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_to_a_recalled_text_survives_a_walk_through_history() {
        let mut composer = Composer::default();
        let history = || vec!["first".to_owned(), "second".to_owned()];
        composer.earlier(history);
        composer.insert("\r\nmore\rlines");
        for _ in 0..5 {
            composer.earlier(history);
        }
        assert_eq!(composer.text(), "first");
        composer.later();
        assert_eq!(composer.text(), "second\nmore\nlines");
    }

    #[test]
    fn leaving_history_on_another_text_keeps_what_was_typed() {
        let mut composer = Composer::default();
        let history = || vec!["old".to_owned()];
        composer.earlier(history);
        composer.later();
        composer.insert("typed");
        composer.earlier(history);
        assert_eq!(composer.take(), "old");
        assert!(composer.bring_back_cleared());
        assert_eq!(composer.text(), "typed");
    }
}

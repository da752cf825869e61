//! Keys and pastes on their way into a field.

use crossterm::event::{KeyCode, KeyEvent};
use percent_encoding::percent_decode_str;

use super::{App, Armed, Completion, Composer, Damage, Overlay};
use crate::model::Image;
use crate::tui::keymap::KeyScope;

impl App {
    /// An overlay's field borrows the composer's box, so the cursor is always in one place.
    pub fn field(&mut self) -> &mut Composer {
        let owner = self.draft_owner();
        match self.overlay.as_mut().and_then(Overlay::field) {
            Some((field, _)) => field,
            None => self.composers.entry(owner).or_default(),
        }
    }

    /// Whether the list of completions or Vim has taken a key that would otherwise do something else.
    pub(super) fn intercepts(
        &mut self,
        key: KeyEvent,
        completion: &mut Option<Completion>,
    ) -> bool {
        if let Some(action) = self.keymap.action(KeyScope::Completion, key)
            && let Some(open) = completion.take()
        {
            return self.on_completion_action(open, action);
        }
        let uses_vim = self.config.vim;
        let draft = self.composer();
        let is_taken = uses_vim
            && draft.vim.as_arrow(key).is_none()
            && draft.vim.on_key(&mut draft.field, key);
        // With nothing to edit, two escapes still stop the turn.
        is_taken && !(key.code == KeyCode::Esc && draft.is_empty())
    }

    pub(super) fn on_draft_key(
        &mut self,
        key: KeyEvent,
        armed: Option<Armed>,
        completion: Option<Completion>,
    ) -> Damage {
        let key = self.composer().vim.as_arrow(key).unwrap_or(key);
        let action = self.keymap.action(KeyScope::Composer, key);
        if action.is_some_and(|action| self.on_composer_action(action, armed)) {
            return Damage::All;
        }
        let revision = self.composer().field.revision();
        self.edit_draft(key);
        if self.composer().field.revision() != revision {
            self.complete(completion);
        }
        match self.completion.is_some() {
            true => Damage::All,
            false => Damage::Composer,
        }
    }

    pub(super) fn edit_draft(&mut self, key: KeyEvent) {
        let composer = self.composers.entry(self.draft_owner()).or_default();
        composer.edit(key, &self.keymap);
    }

    /// Pasted text is only ever text.
    pub(super) fn on_paste(&mut self, text: &str) {
        (self.armed, self.completion) = (None, None);
        if let Some((composer, _)) = self.overlay.as_mut().and_then(Overlay::field) {
            return composer.field.paste(text);
        }
        self.overlay = None;
        self.entry_mut()
            .into_iter()
            .for_each(|entry| entry.reviews.clear());
        match dropped_images(text) {
            Some(paths) => paths
                .iter()
                .for_each(|path| self.attach(self.draft_owner(), path)),
            None => self.composer().field.paste(text),
        }
    }
}

/// The paths in a paste that is nothing but absolute paths of images, as a terminal writes a drop.
fn dropped_images(text: &str) -> Option<Vec<String>> {
    let text = text.trim();
    let is_image = |path: &String| {
        (path.starts_with('/') || path.starts_with("~/")) && Image::mention(path).is_some()
    };
    let local = |path: String| match path.strip_prefix("file://") {
        Some(encoded) => percent_decode_str(encoded).decode_utf8_lossy().into_owned(),
        None => path,
    };
    let readings = [
        shlex::split(text).unwrap_or_default(),
        vec![text.to_owned()],
    ];
    let mut readings = readings
        .into_iter()
        .map(|paths| paths.into_iter().map(local).collect::<Vec<_>>());
    readings.find(|paths| !paths.is_empty() && paths.iter().all(is_image))
}

//! Taking text out: to the clipboard, or to a file.

use super::{App, Effect, Overlay, Topic};
use crate::model::export::{CodeBlock, code_blocks};
use crate::model::text::clean;
use crate::model::{Body, Voice};

const NO_REPLY: &str = "There is no reply to copy yet.";

impl App {
    /// Cleaned, as it may well be pasted into a terminal. A last line break would run a command there.
    pub fn copy(&mut self, text: &str) {
        match clean(text).trim_end_matches('\n') {
            "" => {}
            text => self.effects.push(Effect::Copy(text.to_owned())),
        }
    }

    pub(super) fn copy_reply(&mut self) {
        match self.last_reply() {
            Some(reply) => self.copy(&reply),
            None => self.notices.push(NO_REPLY.to_owned()),
        }
    }

    /// Offers the reply and each of its code blocks, if it has any.
    pub(super) fn choose_what_to_copy(&mut self) -> Result<(), String> {
        let reply = self.last_reply().ok_or(NO_REPLY)?;
        let blocks = code_blocks(&reply);
        let whole = CodeBlock {
            language: "whole reply".to_owned(),
            code: reply,
        };
        self.overlay = self.copy_one_of([whole].into_iter().chain(blocks).collect());
        Ok(())
    }

    pub(super) fn copy_code(&mut self, markdown: &str) -> Option<Overlay> {
        self.copy_one_of(code_blocks(markdown))
    }

    fn copy_one_of(&mut self, blocks: Vec<CodeBlock>) -> Option<Overlay> {
        match blocks.as_slice() {
            [] => self
                .notices
                .push("There is no code block in this.".to_owned()),
            [only] => self.copy(&only.code),
            _ => return self.open_menu(Topic::Copy(blocks)),
        }
        None
    }

    fn last_reply(&self) -> Option<String> {
        let items = self.entry()?.history.as_ref()?.main.items();
        items.iter().rev().find_map(|item| match &item.body {
            Body::Text {
                voice: Voice::Reply,
                text,
                ..
            } if !text.trim().is_empty() => Some(text.clone()),
            _ => None,
        })
    }

    /// With no file, to the clipboard.
    pub(super) fn export(&mut self, file: &str) -> Result<(), String> {
        let task = self.current.clone().ok_or(super::slash::NOT_STARTED)?;
        let file = (!file.is_empty()).then(|| {
            self.local_dir()
                .join(self.config.places.expand(file.as_ref()))
        });
        self.effects.push(Effect::Export(task, file));
        Ok(())
    }
}

//! Which theme is in use, and how much moves.

use std::time::Duration;

use super::{App, Choice, Effect, Entry, Topic};
use crate::config::ThemeFiles;
use crate::tui::terminal::Pen;
use crate::tui::theme::{Rgb, Theme};

const QUICKEST_FRAME: Duration = Duration::from_millis(8);
const CALM_FRAME: Duration = Duration::from_millis(500);
const SPIN: Duration = Duration::from_millis(125);
const SPINNER: [&str; 8] = ["⠋", "⠙", "⠹", "⠸", "⠴", "⠦", "⠧", "⠇"];

/// A theme's name, and why it cannot be used if it cannot.
#[derive(Default)]
pub struct Shown {
    pub name: String,
    pub fault: Option<String>,
}

impl App {
    pub fn pen(&self) -> Pen {
        Pen {
            colors: self.themes.colors,
            glyphs: self.config.looks.glyphs.unwrap_or_default(),
            base: self.theme.base,
        }
    }

    /// The least time between two frames of streamed output.
    pub fn frame_time(&self) -> Duration {
        match self.config.looks.reduced_motion {
            true => CALM_FRAME,
            false => QUICKEST_FRAME,
        }
    }

    /// Its glyph now, and how soon that changes. It turns only in the composer, which is cheap to draw.
    pub fn spinner(&self) -> Option<(&'static str, Duration)> {
        let is_still =
            self.config.looks.reduced_motion || self.overlay.is_some() || self.review().is_some();
        self.entry()
            .filter(|entry| !is_still && entry.task.state().is_working())?;
        let (now, step) = (
            self.now.as_millisecond().unsigned_abs(),
            SPIN.as_millis() as u64,
        );
        let glyph = SPINNER[(now / step) as usize % SPINNER.len()];
        Some((glyph, Duration::from_millis(step - now % step)))
    }

    pub(super) fn on_background(&mut self, background: Rgb) {
        if self.themes.background.replace(background) != Some(background) {
            self.load_theme();
        }
    }

    pub(super) fn on_themes(&mut self, own: ThemeFiles) {
        self.themes.own = own;
        self.load_theme();
        if self.menu().is_none() {
            self.notices.extend(self.shown_theme.fault.clone());
        }
    }

    pub(super) fn choose_theme(&mut self, name: &str) -> Result<(), String> {
        self.themes.load(name)?;
        name.clone_into(&mut self.config.looks.theme);
        self.effects.push(Effect::SaveTheme(name.to_owned()));
        Ok(())
    }

    /// However the picker was moved or closed, the next frame is in the right theme.
    pub fn keep_theme_current(&mut self) {
        if self.wanted_theme() != self.shown_theme.name {
            self.load_theme();
        }
    }

    fn wanted_theme(&self) -> String {
        let picker = self.menu().filter(|menu| menu.topic == Topic::Themes);
        match picker.and_then(|menu| self.selection(menu)) {
            Some(Choice::Theme(name)) => name,
            _ => self.config.looks.theme.clone(),
        }
    }

    fn load_theme(&mut self) {
        let name = self.wanted_theme();
        let loaded = self.themes.load(&name);
        let fault = loaded.as_ref().err().cloned();
        self.shown_theme = Shown { name, fault };
        self.theme = loaded.unwrap_or_else(|_| Theme::safe());
        self.board.entries_mut().for_each(Entry::forget_layout);
        self.drawn.forget_layout();
    }
}

//! Content to rows of a given width. Nothing here knows where on the screen they go.

mod blocks;
mod code;
mod diff;
pub mod highlight;
mod item;
mod markdown;
mod request;
mod table;
mod text;
mod tool;

use std::path::Path;

use ratatui::text::Line;

pub use blocks::{Blocks, Part};
pub use item::{is_compact, item_rows};
pub use markdown::part_rows;
pub use request::request_rows;
pub use text::{Breaks, Styled, duration, fit, indent, plural, tokens, width_of};

use super::keymap::Keymap;
use super::theme::Theme;
use highlight::Highlights;

pub type Row = Line<'static>;

/// What rendering draws on, apart from the content and the width.
pub struct Palette<'a> {
    pub theme: &'a Theme,
    pub keymap: &'a Keymap,
    pub highlights: &'a mut Highlights,
    /// Paths under it are shown relative to it.
    pub workspace: &'a Path,
    /// Tool calls show all they have.
    pub unfolded: bool,
}

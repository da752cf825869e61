//! Content to rows of a given width. Nothing here knows where on the screen they go.

mod blocks;
mod code;
mod diff;
pub mod highlight;
mod item;
mod links;
pub mod mark;
mod markdown;
mod outline;
mod request;
mod run;
pub mod sheet;
mod table;
mod text;
mod tool;
mod unfinished;

use std::path::Path;

use ratatui::text::Line;

pub use blocks::Part;
pub use diff::{counted, rows as diff_rows};
pub use item::{is_compact, item_rows};
pub use links::Links;
pub use markdown::{part_rows, rows as markdown_rows};
pub use outline::{Outline, PartId};
pub use request::{Answering, request_rows};
pub use run::{foldable, run_row};
pub use text::{
    Breaks, Styled, band, duration, fit, gutter, indent, plural, ruled, short_name, short_path,
    tokens, width_of,
};

use super::keymap::Keymap;
use super::theme::Theme;
use crate::model::ToolKind;
use highlight::Highlights;

pub type Row = Line<'static>;

/// What rendering draws on, apart from the content and the width.
pub struct Context<'a> {
    pub theme: &'a Theme,
    pub keymap: &'a Keymap,
    pub highlights: &'a mut Highlights,
    pub links: &'a mut Links,
    /// The kinds of call of which a run is one line.
    pub fold: &'a [ToolKind],
    /// Paths under it are shown relative to it.
    pub workspace: &'a Path,
    /// Tool calls show all they have.
    pub unfolded: bool,
    /// A request waits, so the key that would unfold them opens that.
    pub has_request: bool,
}

impl<'a> Context<'a> {
    /// For content of no task, shown in full.
    pub fn new(
        theme: &'a Theme,
        keymap: &'a Keymap,
        highlights: &'a mut Highlights,
        links: &'a mut Links,
    ) -> Self {
        Self {
            theme,
            keymap,
            highlights,
            links,
            fold: &[],
            workspace: Path::new(""),
            unfolded: true,
            has_request: false,
        }
    }

    pub fn within(self, workspace: &'a Path) -> Self {
        Self { workspace, ..self }
    }

    pub fn beside_request(self, has_request: bool) -> Self {
        Self {
            has_request,
            ..self
        }
    }

    pub fn folding(self, fold: &'a [ToolKind], unfolded: bool) -> Self {
        Self {
            fold,
            unfolded,
            ..self
        }
    }
}

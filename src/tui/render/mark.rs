//! What copying needs to know of a cell. These travel in bits of its style that draw nothing.

use ratatui::style::Modifier;

/// On the start of a row that goes on from the one above, where a space was dropped.
pub const WRAPPED_AT_SPACE: Modifier = Modifier::from_bits_retain(1 << 13);
/// The same, where nothing was dropped.
pub const WRAPPED_IN_WORD: Modifier = Modifier::from_bits_retain(1 << 14);
/// Decoration, which is no part of the text.
pub const GUTTER: Modifier = Modifier::from_bits_retain(1 << 15);

//! The real terminal: its modes, what it sends, and what we write to it.

mod backlog;
mod burst;
pub mod colour;
mod glyphs;
mod input;
mod keyboard;
mod modes;
mod pen;
mod screen;
mod tile;

pub use backlog::Backlog;
pub use input::{Decoder, Gesture, Input};
pub use keyboard::Keyboard;
pub use modes::Modes;
pub use pen::Pen;
pub use screen::{Frame, Screen};

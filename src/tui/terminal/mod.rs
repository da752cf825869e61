//! The real terminal: its modes, what it sends, and what we write to it.

pub mod colour;
mod glyphs;
mod input;
mod modes;
mod pen;
mod screen;

pub use input::{Decoder, Gesture, Input, Keyboard};
pub use modes::Modes;
pub use pen::Pen;
pub use screen::{Frame, Screen};

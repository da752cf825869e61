//! The real terminal: its modes, what it sends, and what we write to it.

mod input;
mod modes;
mod screen;

pub use input::{Decoder, Gesture, Input, Keyboard};
pub use modes::Modes;
pub use screen::{Frame, Screen};

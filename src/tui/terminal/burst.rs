//! Tells typing from a paste that came with no markers, whose line ends would each be an Enter.
//!
//! Keys that arrive together are a paste if text goes on after an Enter or a Tab among them. A line
//! with only an Enter at its end is typing, as a script or a slow link delivers it.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::Input;

const BREAKS: [char; 3] = ['\r', '\n', '\t'];
/// Nobody types this far ahead.
const MOST_TYPED_BYTES: usize = 1000;

/// The keys since the last pause that could be text.
#[derive(Default)]
pub(super) struct Burst {
    held: String,
    /// Text has come, whether or not it is still held.
    has_text: bool,
    /// An Enter or a Tab has come after text.
    has_break: bool,
    is_paste: bool,
}

impl Burst {
    /// False for a key that no paste could hold.
    pub fn push(&mut self, key: KeyEvent) -> bool {
        let c = match (key.modifiers.difference(KeyModifiers::SHIFT), key.code) {
            (KeyModifiers::NONE, KeyCode::Char(c)) => c,
            (KeyModifiers::CONTROL, KeyCode::Char('j')) => '\n',
            (_, KeyCode::Enter) if key.modifiers.is_empty() => '\r',
            (_, KeyCode::Tab) if key.modifiers.is_empty() => '\t',
            _ => return false,
        };
        self.held.push(c);
        if BREAKS.contains(&c) {
            self.has_break = self.has_text;
        } else {
            self.has_text = true;
            self.is_paste |= self.has_break || self.held.len() > MOST_TYPED_BYTES;
        }
        true
    }

    /// Whether what it holds depends on what comes next.
    pub fn is_open(&self) -> bool {
        self.has_break || self.is_paste
    }

    pub fn is_paste(&self) -> bool {
        self.is_paste
    }

    /// Hands over what it holds, as more of the same burst may follow.
    pub fn release(&mut self, inputs: &mut Vec<Input>) {
        let held = std::mem::take(&mut self.held);
        if self.is_paste {
            return inputs.push(Input::Paste(held));
        }
        inputs.extend(held.chars().map(|c| {
            Input::Key(match c {
                '\r' => KeyCode::Enter.into(),
                '\t' => KeyCode::Tab.into(),
                '\n' => KeyEvent::new(KeyCode::Char('j'), KeyModifiers::CONTROL),
                c => KeyCode::Char(c).into(),
            })
        }));
    }

    pub fn end(&mut self, inputs: &mut Vec<Input>) {
        std::mem::take(self).release(inputs);
    }
}

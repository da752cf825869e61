//! Bytes from the terminal to keys.
//!
//! We read them ourselves because crossterm's reader takes `Esc Esc` for one key when both arrive
//! together, as they do through tmux and ssh, and types a late colour report into the draft.

use std::io;
use std::os::fd::AsFd;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::layout::Position;
use termina::escape::osc::{ColorOrQuery, Osc};
use termina::event::{self as raw, KeyEventKind, Modifiers, MouseButton, MouseEventKind};
use tokio::io::Interest;
use tokio::net::unix::pipe;

use crate::tui::theme::Rgb;

const ESC: u8 = 0x1b;
const READ_BYTES: usize = 4096;

#[derive(Clone, Debug, PartialEq)]
pub enum Input {
    Key(KeyEvent),
    Paste(String),
    Mouse(Gesture, Position),
    Focus(bool),
    Background(Rgb),
}

/// Of the left button, or the wheel.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Gesture {
    Press,
    Drag,
    Release,
    /// Notches; up is negative.
    Wheel(isize),
}

pub struct Keyboard {
    stdin: pipe::Receiver,
    decoder: Decoder,
}

impl Keyboard {
    pub fn new() -> io::Result<Self> {
        let stdin = io::stdin().as_fd().try_clone_to_owned()?;
        Ok(Self {
            stdin: pipe::Receiver::from_owned_fd_unchecked(stdin)?,
            decoder: Decoder::default(),
        })
    }

    /// An error means that the terminal is gone. Dropping the future loses nothing.
    pub async fn read(&mut self) -> io::Result<Vec<Input>> {
        let mut bytes = [0; READ_BYTES];
        loop {
            let readiness = self.stdin.ready(Interest::READABLE).await?;
            // Stdin stays blocking, as the shell shares it, so we read only what is there.
            let read = self
                .stdin
                .try_io(|| match rustix::io::ioctl_fionread(&self.stdin)? {
                    0 if readiness.is_read_closed() => Err(io::ErrorKind::UnexpectedEof.into()),
                    0 => Err(io::ErrorKind::WouldBlock.into()),
                    _ => Ok(rustix::io::read(&self.stdin, &mut bytes)?),
                });
            match read {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                read => return Ok(self.decoder.decode(&bytes[..read?])),
            }
        }
    }
}

#[derive(Default)]
pub struct Decoder(termina::Parser);

impl Decoder {
    pub fn decode(&mut self, bytes: &[u8]) -> Vec<Input> {
        let mut start = 0;
        for escape in memchr::memchr_iter(ESC, bytes) {
            if stands_alone(&bytes[escape + 1..]) {
                self.0.parse(&bytes[start..=escape], false);
                start = escape + 1;
            }
        }
        self.0.parse(&bytes[start..], bytes.len() == READ_BYTES);
        std::iter::from_fn(|| self.0.pop())
            .filter_map(translate)
            .collect()
    }
}

/// Whether an `Esc` before these bytes is a key of its own. `P` and `]` would otherwise open a
/// string that swallows all typing; the only one we ask for is `]11`.
fn stands_alone(following: &[u8]) -> bool {
    match following {
        [b'\r' | 0x08, ..] | [b']', b'1', ..] => false,
        [next, ..] => *next < b' ' || matches!(next, b'P' | b']'),
        [] => false,
    }
}

fn translate(event: termina::Event) -> Option<Input> {
    match event {
        termina::Event::Key(key) if key.kind != KeyEventKind::Release => {
            key_of(key).map(Input::Key)
        }
        termina::Event::FocusIn => Some(Input::Focus(true)),
        termina::Event::FocusOut => Some(Input::Focus(false)),
        termina::Event::Paste(text) => Some(Input::Paste(text)),
        termina::Event::Mouse(mouse) => {
            let gesture = match mouse.kind {
                MouseEventKind::Down(MouseButton::Left) => Gesture::Press,
                MouseEventKind::Drag(MouseButton::Left) => Gesture::Drag,
                MouseEventKind::Up(MouseButton::Left) => Gesture::Release,
                MouseEventKind::ScrollUp => Gesture::Wheel(-1),
                MouseEventKind::ScrollDown => Gesture::Wheel(1),
                _ => return None,
            };
            Some(Input::Mouse(
                gesture,
                Position::new(mouse.column, mouse.row),
            ))
        }
        termina::Event::Osc(Osc::ChangeDynamicColors(_, colours)) => match colours.first()? {
            ColorOrQuery::Color(rgb) => Some(Input::Background([rgb.red, rgb.green, rgb.blue])),
            ColorOrQuery::Query => None,
        },
        _ => None,
    }
}

fn key_of(key: raw::KeyEvent) -> Option<KeyEvent> {
    let code = match key.code {
        raw::KeyCode::Char(c) => KeyCode::Char(c),
        raw::KeyCode::Enter => KeyCode::Enter,
        raw::KeyCode::Backspace => KeyCode::Backspace,
        raw::KeyCode::Tab => KeyCode::Tab,
        raw::KeyCode::BackTab => KeyCode::BackTab,
        raw::KeyCode::Escape => KeyCode::Esc,
        raw::KeyCode::Left => KeyCode::Left,
        raw::KeyCode::Right => KeyCode::Right,
        raw::KeyCode::Up => KeyCode::Up,
        raw::KeyCode::Down => KeyCode::Down,
        raw::KeyCode::Home => KeyCode::Home,
        raw::KeyCode::End => KeyCode::End,
        raw::KeyCode::PageUp => KeyCode::PageUp,
        raw::KeyCode::PageDown => KeyCode::PageDown,
        raw::KeyCode::Delete => KeyCode::Delete,
        raw::KeyCode::Function(number) => KeyCode::F(number),
        _ => return None,
    };
    if key
        .modifiers
        .intersects(Modifiers::SUPER | Modifiers::HYPER)
    {
        return None;
    }
    let mut modifiers = KeyModifiers::NONE;
    modifiers.set(
        KeyModifiers::SHIFT,
        key.modifiers.contains(Modifiers::SHIFT),
    );
    modifiers.set(
        KeyModifiers::CONTROL,
        key.modifiers.contains(Modifiers::CONTROL),
    );
    modifiers.set(
        KeyModifiers::ALT,
        key.modifiers.intersects(Modifiers::ALT | Modifiers::META),
    );
    Some(KeyEvent::new(code, modifiers))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key(code: KeyCode) -> Input {
        Input::Key(code.into())
    }

    #[test]
    fn two_escapes_in_one_read_are_two_keys() {
        let inputs = Decoder::default().decode(b"\x1b\x1b\x1b[A");
        assert_eq!(
            inputs,
            [key(KeyCode::Esc), key(KeyCode::Esc), key(KeyCode::Up)]
        );
    }

    #[test]
    fn a_colour_report_in_pieces_types_nothing() {
        let mut decoder = Decoder::default();
        assert_eq!(
            decoder.decode(b"a\x1b]11;rgb:ffff/ff"),
            [key(KeyCode::Char('a'))]
        );
        assert_eq!(
            decoder.decode(b"ff/ffff\x1b\\"),
            [Input::Background([255; 3])]
        );
    }

    #[test]
    fn alt_and_a_bracket_does_not_swallow_what_follows() {
        let inputs = Decoder::default().decode(b"\x1b]x");
        assert_eq!(inputs.last(), Some(&key(KeyCode::Char('x'))));
    }
}

//! Bytes from the terminal to keys.
//!
//! We read them ourselves because crossterm's reader takes `Esc Esc` for one key when both arrive
//! together, as they do through tmux and ssh, and types a late colour report into the draft.

use std::time::Duration;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::layout::Position;
use termina::escape::osc::{ColorOrQuery, Osc};
use termina::event::{self as raw, KeyEventKind, Modifiers, MouseButton, MouseEventKind};

use super::burst::Burst;
use crate::tui::theme::Rgb;

const ESC: u8 = 0x1b;
/// Bytes closer together than this were not typed by hand.
const PAUSE: Duration = Duration::from_millis(20);
const PAUSE_IN_PASTE: Duration = Duration::from_millis(60);
const COLOUR_REPORT: &[u8] = b"\x1b]1";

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

#[derive(Default)]
pub struct Decoder {
    parser: termina::Parser,
    /// The end of the last read, which may be keys or the start of a sequence.
    undecided: Vec<u8>,
    /// The last thing read was an `Esc`, given out as a key after a pause.
    gave_escape: bool,
    burst: Burst,
}

impl Decoder {
    /// Bytes that came together, with a pause after them.
    pub fn decode(&mut self, bytes: &[u8]) -> Vec<Input> {
        [self.feed(bytes), self.pause()].concat()
    }

    pub(super) fn feed(&mut self, new: &[u8]) -> Vec<Input> {
        let mut bytes = std::mem::take(&mut self.undecided);
        // It was the start of a slow answer after all, which must not be typed.
        if std::mem::take(&mut self.gave_escape) && new.starts_with(&COLOUR_REPORT[1..]) {
            bytes.push(ESC);
        }
        bytes.extend(new);
        if let Some(length) =
            (1..COLOUR_REPORT.len()).find(|&length| bytes.ends_with(&COLOUR_REPORT[..length]))
        {
            self.undecided = bytes.split_off(bytes.len() - length);
        }
        let mut start = 0;
        for escape in memchr::memchr_iter(ESC, &bytes) {
            if stands_alone(&bytes[escape + 1..]) {
                self.parser.parse(&bytes[start..=escape], false);
                start = escape + 1;
            }
        }
        if start < bytes.len() {
            self.parser.parse(&bytes[start..], false);
        }
        self.parsed()
    }

    /// Nothing more has come for a while.
    pub(super) fn pause(&mut self) -> Vec<Input> {
        if self.undecided == [ESC] {
            self.parser
                .parse(&std::mem::take(&mut self.undecided), false);
            self.gave_escape = true;
        }
        let mut inputs = self.parsed();
        self.burst.end(&mut inputs);
        inputs
    }

    /// Whether it holds input back until more comes or there is a pause.
    pub(super) fn awaits_more(&self) -> bool {
        self.undecided == [ESC] || self.burst.is_open()
    }

    /// How long a pause is.
    pub(super) fn patience(&self) -> Duration {
        if self.burst.is_paste() {
            PAUSE_IN_PASTE
        } else {
            PAUSE
        }
    }

    fn parsed(&mut self) -> Vec<Input> {
        let mut inputs = Vec::new();
        while let Some(event) = self.parser.pop() {
            match translate(event) {
                Some(Input::Key(key)) if self.burst.push(key) => {}
                other => {
                    self.burst.end(&mut inputs);
                    inputs.extend(other);
                }
            }
        }
        if !self.burst.is_open() {
            self.burst.release(&mut inputs);
        }
        inputs
    }
}

/// Whether an `Esc` before these bytes is a key of its own. `P` and `]` would otherwise open a
/// string that swallows all typing; the only one we ask for is `]11`.
fn stands_alone(following: &[u8]) -> bool {
    match following {
        [b'\r' | 0x08, ..] | [b']', b'1', ..] => false,
        [next, ..] => *next < b' ' || matches!(next, b'P' | b']'),
        [] => true,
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
    fn a_colour_report_types_nothing_wherever_a_pause_cuts_it() {
        let report = b"\x1b]11;rgb:ffff/ffff/ffff\x1b\\";
        for cut in 1..report.len() {
            let mut decoder = Decoder::default();
            let mut inputs = [
                decoder.decode(&report[..cut]),
                decoder.decode(&report[cut..]),
            ]
            .concat();
            inputs.retain(|input| cut > 1 || *input != key(KeyCode::Esc));
            assert_eq!(inputs, [Input::Background([255; 3])], "cut at {cut}");
        }
    }

    #[test]
    fn sequences_and_characters_may_come_a_byte_at_a_time() {
        let mut decoder = Decoder::default();
        let bytes = "\x1b[A\x1b]11;rgb:00/00/00\x07日\x1b[97;1:3u".bytes();
        let inputs: Vec<_> = bytes.flat_map(|byte| decoder.feed(&[byte])).collect();
        assert_eq!(
            inputs,
            [
                key(KeyCode::Up),
                Input::Background([0; 3]),
                key(KeyCode::Char('日'))
            ]
        );
    }

    #[test]
    fn lines_in_one_burst_are_a_paste_however_it_is_read() {
        let lines = "one\ttwo\rthree\r";
        for size in 1..=lines.len() {
            let mut decoder = Decoder::default();
            let mut inputs: Vec<_> = lines
                .as_bytes()
                .chunks(size)
                .flat_map(|read| decoder.feed(read))
                .collect();
            inputs.extend(decoder.pause());
            let text = |input: &Input| match input {
                Input::Key(key) => key.code.as_char().unwrap().to_string(),
                Input::Paste(text) => text.clone(),
                other => panic!("{other:?}"),
            };
            assert_eq!(inputs.iter().map(text).collect::<String>(), lines);
            assert_eq!(decoder.feed(b"\r"), [key(KeyCode::Enter)]);
        }
    }

    #[test]
    fn one_line_and_its_enter_are_typing() {
        assert_eq!(
            Decoder::default().decode(b"a\r"),
            [key(KeyCode::Char('a')), key(KeyCode::Enter)]
        );
    }

    #[test]
    fn alt_and_a_bracket_does_not_swallow_what_follows() {
        let inputs = Decoder::default().decode(b"\x1b]x");
        assert_eq!(inputs.last(), Some(&key(KeyCode::Char('x'))));
    }
}

//! One key with its modifiers, spelt the same in the config, the hints and the manual.

use std::fmt;
use std::str::FromStr;

use crokey::{KeyCombination, KeyCombinationFormat};
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key {
    code: KeyCode,
    modifiers: KeyModifiers,
}

impl Key {
    /// The character that it types, if it is no more than that.
    pub fn typed(self) -> Option<char> {
        let is_plain = self.modifiers.difference(KeyModifiers::SHIFT).is_empty();
        self.code.as_char().filter(|_| is_plain)
    }

    pub(super) fn is_enter(self) -> bool {
        self.code == KeyCode::Enter
    }

    /// Whether a terminal without the kitty keyboard protocol can tell it from other keys.
    pub(super) fn is_portable(self) -> bool {
        let [control, shift] =
            [KeyModifiers::CONTROL, KeyModifiers::SHIFT].map(|held| self.modifiers.contains(held));
        match self.code {
            KeyCode::Enter | KeyCode::Esc | KeyCode::Backspace => !control && !shift,
            KeyCode::Tab => !control,
            KeyCode::Char('h' | 'i' | 'm') => !control,
            KeyCode::Char(c) => !control || c.is_ascii_lowercase() || " _]\\".contains(c),
            _ => true,
        }
    }
}

/// Terminals disagree on whether a capital, a symbol or a back tab comes with Shift, and on which
/// key made the bytes that several keys share.
impl From<KeyEvent> for Key {
    fn from(
        KeyEvent {
            mut code,
            mut modifiers,
            ..
        }: KeyEvent,
    ) -> Self {
        match code {
            KeyCode::BackTab => (code, modifiers) = (KeyCode::Tab, modifiers | KeyModifiers::SHIFT),
            KeyCode::Char(c) => {
                let has_control = modifiers.contains(KeyModifiers::CONTROL);
                code = KeyCode::Char(match c {
                    '7' | '/' | '-' if has_control => '_',
                    '4' if has_control => '\\',
                    '5' if has_control => ']',
                    _ if modifiers.contains(KeyModifiers::SHIFT) => c.to_ascii_uppercase(),
                    _ => c,
                });
                modifiers.remove(KeyModifiers::SHIFT);
            }
            _ => {}
        }
        Self { code, modifiers }
    }
}

impl FromStr for Key {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let mistake = || {
            format!(
                "`{name}` is not a key. Keys look like `x`, `X`, `ctrl+x`, `alt+enter` or `f2`."
            )
        };
        let spelling = [
            ("ctrl+", "ctrl-"),
            ("alt+", "alt-"),
            ("shift+", "shift-"),
            ("pgup", "pageup"),
            ("pgdn", "pagedown"),
        ]
        .iter()
        .fold(name.to_lowercase(), |name, (ours, theirs)| {
            name.replace(ours, theirs)
        });
        let parsed = crokey::parse(&spelling).map_err(|_| mistake())?;
        if !parsed.is_ansi_compatible() || parsed.modifiers.contains(KeyModifiers::SUPER) {
            return Err(mistake());
        }
        let mut event: KeyEvent = parsed.into();
        // `Ctrl+X` is how everyone writes `ctrl+x`, so with Control only `shift+` makes a capital.
        if event
            .code
            .as_char()
            .is_some_and(|c| name.ends_with(c.to_ascii_uppercase()))
            && !event.modifiers.contains(KeyModifiers::CONTROL)
        {
            event.modifiers.insert(KeyModifiers::SHIFT);
        }
        Ok(event.into())
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_capital = self.code.as_char().is_some_and(char::is_uppercase);
        let has = |held| self.modifiers.contains(held);
        let held = [
            (has(KeyModifiers::CONTROL), "ctrl+"),
            (has(KeyModifiers::ALT), "alt+"),
            (
                has(KeyModifiers::SHIFT) || is_capital && has(KeyModifiers::CONTROL),
                "shift+",
            ),
        ];
        for (_, name) in held.into_iter().filter(|&(is_held, _)| is_held) {
            f.write_str(name)?;
        }
        match self.code {
            KeyCode::PageUp => f.write_str("pgup"),
            KeyCode::PageDown => f.write_str("pgdn"),
            KeyCode::Char(c) if c != ' ' => write!(f, "{c}"),
            code => {
                let name = KeyCombinationFormat::default().to_string(KeyCombination::from(code));
                f.write_str(&name.to_lowercase())
            }
        }
    }
}

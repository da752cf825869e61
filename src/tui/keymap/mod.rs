//! Which key does what: the table of actions, as the user's config changes it.

mod key;
mod rebind;
mod table;
#[cfg(test)]
mod tests;

use crossterm::event::KeyEvent;

pub use key::Key;
pub use table::{Action, KeyScope};

pub struct Keymap(Vec<Binding>);

pub struct Binding {
    pub scope: KeyScope,
    pub action: Action,
    pub help: &'static str,
    keys: Vec<Key>,
}

impl Default for Keymap {
    fn default() -> Self {
        let binding = |row: &table::Row| Binding {
            scope: row.scope,
            action: row.action,
            help: row.help,
            keys: row.keys.iter().filter_map(|key| key.parse().ok()).collect(),
        };
        Self(table::ROWS.iter().map(binding).collect())
    }
}

impl Keymap {
    pub fn bindings(&self, scope: KeyScope) -> impl Iterator<Item = &Binding> {
        self.0.iter().filter(move |binding| binding.scope == scope)
    }

    /// The action, and which of its keys was pressed.
    pub fn lookup(&self, scope: KeyScope, key: KeyEvent) -> Option<(Action, usize)> {
        let pressed = Key::from(key);
        self.bindings(scope).find_map(|binding| {
            let index = binding.keys.iter().position(|&key| key == pressed)?;
            Some((binding.action, index))
        })
    }

    pub fn action(&self, scope: KeyScope, key: KeyEvent) -> Option<Action> {
        self.lookup(scope, key).map(|(action, _)| action)
    }

    /// What a hint tells someone in `scope` to press. It is empty if the action has no key.
    pub fn key(&self, scope: KeyScope, action: Action) -> String {
        let binding = scope.and_below().find_map(|scope| {
            self.bindings(scope)
                .find(|binding| binding.action == action)
        });
        match binding.and_then(Binding::hinted_key) {
            Some(key) if scope == KeyScope::Leader => {
                format!("{} {key}", self.key(KeyScope::Anywhere, Action::Leader))
            }
            Some(key) => key.to_string(),
            None => String::new(),
        }
    }

    pub fn title(&self, scope: KeyScope) -> String {
        match scope {
            KeyScope::Leader => format!("After {}", self.key(KeyScope::Anywhere, Action::Leader)),
            _ => scope.title().to_owned(),
        }
    }
}

impl KeyScope {
    pub fn and_below(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |scope| scope.below())
    }
}

impl Binding {
    /// Its key in a list of bindings, or the range of them where each has a number.
    pub fn label(&self) -> String {
        match (self.action, self.keys.as_slice()) {
            (Action::GoToTask | Action::Choose, [first, .., last]) => {
                let last = last.to_string();
                format!("{first}–{}", last.rsplit('+').next().unwrap_or_default())
            }
            _ => self.hinted_key().map(Key::to_string).unwrap_or_default(),
        }
    }

    fn hinted_key(&self) -> Option<&Key> {
        let portable = self.keys.iter().find(|key| key.is_portable());
        portable.or(self.keys.first())
    }
}

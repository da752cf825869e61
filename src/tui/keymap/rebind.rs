//! Applies the config's `[keys]` tables to the defaults.

use std::fmt::Debug;

use super::{Action, Key, KeyScope, Keymap};
use crate::config::Rebindings;
use crate::model::name;

impl Keymap {
    /// Also returns each mistake and conflict, and what was done about it.
    pub fn new(rebindings: &Rebindings) -> (Self, Vec<String>) {
        let (mut keymap, mut problems) = (Self::default(), Vec::new());
        let mut chosen = Vec::new();
        for (scope, action, keys) in rebindings.iter() {
            match keymap.rebind(scope, action, keys) {
                Ok(index) => chosen.push(index),
                Err(mistake) => {
                    problems.push(format!("keys.{scope}.{action} is ignored: {mistake}"))
                }
            }
        }
        // Only now, so that two actions can swap their keys.
        for index in chosen {
            problems.extend(keymap.take_keys_for(index, &Self::default().0[index].keys));
        }
        (keymap, problems)
    }

    /// Returns the index of the binding.
    fn rebind(&mut self, scope: &str, action: &str, keys: &[String]) -> Result<usize, String> {
        let scope = named(scope, KeyScope::ALL.iter().map(|&scope| (scope, scope)))?;
        let in_scope = self
            .0
            .iter()
            .enumerate()
            .filter(|(_, binding)| binding.scope == scope);
        let index = named(
            action,
            in_scope.map(|(index, binding)| (binding.action, index)),
        )?;
        let binding = &mut self.0[index];
        let check = |name: &String| checked(name.parse()?, scope, binding.action);
        binding.keys = keys.iter().map(check).collect::<Result<_, _>>()?;
        Ok(index)
    }

    /// Takes a binding's new keys from every other that works in the same place. Some defaults
    /// share a key on purpose.
    fn take_keys_for(&mut self, index: usize, defaults: &[Key]) -> Vec<String> {
        let winner = &self.0[index];
        let (scope, action, keys) = (winner.scope, winner.action, winner.keys.clone());
        let rivals = self.0.iter_mut().filter(|other| {
            let meets = scope.and_below().any(|below| below == other.scope)
                || other.scope.and_below().any(|below| below == scope);
            // Escape is whatever goes back, where something does.
            let agrees = |a, b| (a, b) == (Action::Escape, Action::Back);
            meets
                && other.action != action
                && !agrees(action, other.action)
                && !agrees(other.action, action)
        });
        let mut conflicts = Vec::new();
        for rival in rivals {
            for key in rival
                .keys
                .extract_if(.., |key| keys.contains(key) && !defaults.contains(key))
            {
                conflicts.push(format!(
                    "keys.{}.{} takes `{key}` from keys.{}.{}. Give that other keys, or [].",
                    config_name(scope),
                    config_name(action),
                    config_name(rival.scope),
                    config_name(rival.action),
                ));
            }
        }
        conflicts
    }
}

/// No config may take a letter from the draft, or make Enter approve.
fn checked(key: Key, scope: KeyScope, action: Action) -> Result<Key, String> {
    let is_while_typing =
        scope == KeyScope::Completion || KeyScope::Composer.and_below().any(|below| below == scope);
    let answers =
        scope.and_below().any(|below| below == KeyScope::Request) && action != Action::Back;
    if is_while_typing && key.typed().is_some() {
        Err(format!(
            "`{key}` could no longer be typed. Add `ctrl+` or `alt+`."
        ))
    } else if answers && key.is_enter() {
        Err("Enter never answers a request.".to_owned())
    } else {
        Ok(key)
    }
}

fn named<T>(typed: &str, known: impl Iterator<Item = (impl Debug, T)>) -> Result<T, String> {
    let mut names = Vec::new();
    for (variant, value) in known {
        let name = config_name(variant);
        if name == typed {
            return Ok(value);
        }
        names.push(name);
    }
    Err(
        match name::likely_meant(typed, names.iter().map(String::as_str)) {
            Some(meant) => format!("there is no `{typed}`. Did you mean `{meant}`?"),
            None => format!("`{typed}` is not one of {}.", names.join(", ")),
        },
    )
}

/// A scope or an action is called in the config what it is in the code, in snake case.
pub(super) fn config_name(variant: impl Debug) -> String {
    let mut name = String::new();
    for letter in format!("{variant:?}").chars() {
        name.extend((letter.is_uppercase() && !name.is_empty()).then_some('_'));
        name.push(letter.to_ascii_lowercase());
    }
    name
}

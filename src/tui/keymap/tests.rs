use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::rebind::config_name;
use super::*;
use crate::tui::app::slash::COMMANDS;

fn rebound(config: &str) -> (Keymap, String) {
    let (keymap, problems) = Keymap::new(&toml::from_str(config).unwrap());
    (keymap, problems.join("\n"))
}

fn control(letter: char) -> KeyEvent {
    KeyEvent::new(KeyCode::Char(letter), KeyModifiers::CONTROL)
}

#[test]
fn every_default_key_is_spelt_as_it_is_shown_and_has_one_meaning_in_its_scope() {
    for &scope in KeyScope::ALL {
        let rows = table::ROWS.iter().filter(|row| row.scope == scope);
        let mut seen = Vec::new();
        for &name in rows.flat_map(|row| row.keys) {
            assert_eq!(name.parse::<Key>().unwrap().to_string(), name);
            assert!(!seen.contains(&name), "{name} twice in {scope:?}");
            seen.push(name);
        }
    }
}

#[test]
fn two_actions_can_swap_their_keys() {
    let (keymap, problems) = rebound("[anywhere]\nleader = 'Ctrl+O'\nopen_request = ['ctrl-x']");
    assert_eq!(problems, "");
    assert_eq!(
        keymap.action(KeyScope::Anywhere, control('x')),
        Some(Action::OpenRequest)
    );
    assert_eq!(keymap.key(KeyScope::Leader, Action::Help), "ctrl+o ?");
}

#[test]
fn a_conflict_is_reported_and_the_config_wins() {
    let (keymap, problems) = rebound("composer.new_line = 'ctrl+o'");
    assert!(
        problems.contains("keys.composer.new_line takes `ctrl+o` from keys.anywhere.open_request")
    );
    assert_eq!(keymap.action(KeyScope::Anywhere, control('o')), None);
    assert_eq!(
        keymap.action(KeyScope::Composer, control('o')),
        Some(Action::NewLine)
    );
    assert_eq!(rebound("leader.help = 'ctrl+o'").1, "");
    assert_eq!(rebound("editing.left = ['left', 'alt+h']").1, "");
}

#[test]
fn a_mistake_keeps_the_default_and_says_why() {
    for (config, reason) in [
        ("request.allow = 'enter'", "Enter never answers"),
        ("request.alow = 'o'", "Did you mean `allow`?"),
        ("requests.allow = 'o'", "Did you mean `request`?"),
        ("request.allow = 'hyper+o'", "`hyper+o` is not a key"),
        ("anywhere.leader = 'y'", "could no longer be typed"),
    ] {
        let (keymap, problems) = rebound(config);
        assert!(problems.contains(reason), "{problems}");
        assert_eq!(keymap.key(KeyScope::Request, Action::Allow), "y");
    }
}

#[test]
fn a_hint_names_a_key_that_every_terminal_can_send() {
    let (keymap, _) = rebound("composer.new_line = ['shift+enter', 'alt+enter']");
    assert_eq!(keymap.key(KeyScope::Composer, Action::NewLine), "alt+enter");
    for binding in Keymap::default().0 {
        assert!(binding.hinted_key().is_none_or(|key| key.is_portable()));
    }
}

#[test]
fn the_manuals_example_has_no_conflict() {
    let example = include_str!("../../../docs/keys.md")
        .split("```")
        .nth(1)
        .unwrap();
    let (keymap, problems) = rebound(&example["toml".len()..].replace("keys.", ""));
    assert_eq!(
        (
            keymap.key(KeyScope::Leader, Action::Quit).as_str(),
            problems.as_str()
        ),
        ("ctrl+space q", "")
    );
}

/// `UPDATE_DOCS=1` writes the tables instead of comparing them.
#[test]
fn the_manual_lists_every_key() {
    let keymap = Keymap::default();
    let mut tables = String::new();
    for &scope in KeyScope::ALL {
        let (title, table) = (keymap.title(scope), config_name(scope));
        tables += &format!("## {title}\n\n| Key | Does | In `[keys.{table}]` |\n|---|---|---|\n");
        for binding in keymap.bindings(scope) {
            let keys = match binding.action {
                Action::GoToTask | Action::Choose => vec![binding.label()],
                _ => binding.keys.iter().map(Key::to_string).collect(),
            };
            let keys: Vec<_> = keys.iter().map(|key| format!("`{key}`")).collect();
            let name = config_name(binding.action);
            tables += &format!("| {} | {} | `{name}` |\n", keys.join(" "), binding.help);
        }
        tables += "\n";
    }
    tables += "## Commands\n\n| Command | Does |\n|---|---|\n";
    for slash in COMMANDS {
        let usage = format!("/{} {}", slash.name, slash.argument);
        tables += &format!("| `{}` | {} |\n", usage.trim(), slash.help);
    }

    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/keys.md");
    let manual = std::fs::read_to_string(path).unwrap();
    let (prose, written) = manual.split_at(manual.find("## Composer").unwrap());
    match std::env::var_os("UPDATE_DOCS") {
        Some(_) => std::fs::write(path, format!("{prose}{tables}")).unwrap(),
        None => assert!(
            written == tables,
            "docs/keys.md is stale: run this test with UPDATE_DOCS=1"
        ),
    }
}

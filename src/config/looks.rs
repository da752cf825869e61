//! How the TUI looks: the settings, what the environment says of the terminal, and theme files.

use std::collections::BTreeMap;
use std::fs;

use serde::Deserialize;
use toml_edit::{Item, Value};

use super::Places;
use super::editing::edit;
use super::file::read_text;
use crate::model::{Refusal, ToolKind};

#[derive(Clone, Debug)]
pub struct Looks {
    pub theme: String,
    /// `None` leaves it to the environment, and so for `glyphs`.
    pub colors: Option<Colors>,
    pub glyphs: Option<Glyphs>,
    pub reduced_motion: bool,
    /// The kinds of call of which a run folds into one line.
    pub fold: Vec<ToolKind>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, schemars::JsonSchema)]
pub enum Colors {
    #[default]
    #[serde(rename = "truecolor")]
    True,
    #[serde(rename = "256")]
    Indexed,
    #[serde(rename = "16")]
    Ansi,
    #[serde(rename = "none")]
    None,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Glyphs {
    #[default]
    Unicode,
    Ascii,
}

impl Looks {
    /// The theme that follows the terminal's background.
    pub const AUTO: &str = "auto";
    pub(super) const FOLD: [ToolKind; 2] = [ToolKind::Read, ToolKind::Search];

    /// Decides what the file left open. `variable` reads the environment.
    pub fn suit(&mut self, variable: impl Fn(&str) -> Option<String>) {
        let set = |name: &str| variable(name).filter(|value| !value.is_empty());
        let term = set("TERM").unwrap_or_default();
        let is_any = |names: &[&str]| names.iter().any(|name| term.contains(name));
        let is_bare = term == "dumb" || term.starts_with("vt");
        // `COLORTERM` does not cross ssh, so the terminals that have a name of their own are listed.
        let is_true = matches!(set("COLORTERM").as_deref(), Some("truecolor" | "24bit"))
            || is_any(&["direct", "kitty", "ghostty", "alacritty", "wezterm", "foot"]);
        self.colors.get_or_insert(match () {
            () if set("NO_COLOR").is_some() || is_bare => Colors::None,
            () if is_true => Colors::True,
            () if is_any(&["256"]) => Colors::Indexed,
            () => Colors::Ansi,
        });
        let locale = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().find_map(set);
        let is_utf8 = locale.is_none_or(|locale| locale.to_lowercase().contains("utf"));
        self.glyphs
            .get_or_insert(match is_utf8 && !is_bare && term != "linux" {
                true => Glyphs::Unicode,
                false => Glyphs::Ascii,
            });
    }
}

/// The text of each of the user's themes by name, or why it cannot be read.
pub type ThemeFiles = BTreeMap<String, Result<String, String>>;

/// Leaves the rest of the file as it is, and a comment on the line too.
pub fn save_theme(places: &Places, name: &str) -> Result<(), Refusal> {
    edit(&places.config_file(), "the theme", |document| {
        let mut new = Value::from(name);
        if let Some(old) = document.get("theme").and_then(Item::as_value) {
            new.decor_mut().clone_from(old.decor());
        }
        document["theme"] = new.into();
    })
}

pub fn read_themes(places: &Places) -> ThemeFiles {
    let entries = fs::read_dir(places.themes_dir());
    let theme = |entry: fs::DirEntry| {
        let name = entry
            .file_name()
            .to_str()?
            .strip_suffix(".toml")?
            .to_owned();
        let text = read_text(&entry.path()).map_err(|refusal| refusal.message);
        Some((name, text))
    };
    entries
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(theme)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_environment_decides_what_the_file_leaves_open() {
        use {Colors::*, Glyphs::*};
        let suited = |colors, environment: &str| {
            let mut looks = Looks {
                theme: String::new(),
                colors,
                glyphs: Option::None,
                reduced_motion: false,
                fold: Vec::new(),
            };
            looks.suit(|wanted| {
                let mut pairs = environment
                    .split(' ')
                    .filter_map(|pair| pair.split_once('='));
                Some(pairs.find(|(name, _)| *name == wanted)?.1.to_owned())
            });
            (looks.colors.unwrap(), looks.glyphs.unwrap())
        };
        for (environment, expected) in [
            ("TERM=xterm COLORTERM=truecolor", (True, Unicode)),
            ("TERM=xterm-kitty LANG=de_DE.utf8", (True, Unicode)),
            ("TERM=tmux-256color NO_COLOR=", (Indexed, Unicode)),
            ("TERM=xterm LC_ALL=C LANG=C.UTF-8", (Ansi, Ascii)),
            ("TERM=linux", (Ansi, Ascii)),
            ("TERM=foot NO_COLOR=1", (None, Unicode)),
            ("TERM=vt100", (None, Ascii)),
        ] {
            assert_eq!(suited(Option::None, environment), expected, "{environment}");
        }
        assert_eq!(suited(Some(Ansi), "NO_COLOR=1").0, Ansi);
    }
}

//! The only place that knows a colour. Themes are TOML files, embedded at build time.

use ratatui::style::{Color, Modifier, Style};
use serde::{Deserialize, Deserializer, de};

use crate::config::ThemeChoice;

const DARK: &str = include_str!("../../themes/dark.toml");
const LIGHT: &str = include_str!("../../themes/light.toml");

macro_rules! styles {
    ($name:ident { $($field:ident),* $(; $table:ident: $kind:ty)? }) => {
        #[derive(Clone, Debug, Default, PartialEq, Deserialize)]
        #[serde(deny_unknown_fields)]
        pub struct $name {
            $(#[serde(deserialize_with = "style")] pub $field: Style,)*
            $(pub $table: $kind,)?
        }
    };
}

styles!(Theme {
    muted, border, accent, strong, selected, working, attention, success, failure,
    user, reasoning, heading, link, code, code_block, added, removed,
    added_line, removed_line, added_word, removed_word, cursor_line, found;
    syntax: Syntax
});
styles!(Syntax {
    comment,
    string,
    constant,
    keyword,
    function,
    r#type
});

impl Theme {
    pub fn pick(choice: ThemeChoice, background_is_light: bool) -> Self {
        let source = match choice {
            ThemeChoice::Auto if background_is_light => LIGHT,
            ThemeChoice::Light => LIGHT,
            ThemeChoice::Auto | ThemeChoice::Dark => DARK,
        };
        // A test loads each embedded theme.
        toml::from_str(source).unwrap_or_default()
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Written {
    fg: Option<String>,
    bg: Option<String>,
    bold: bool,
    italic: bool,
    underline: bool,
}

fn style<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Style, D::Error> {
    let written = Written::deserialize(deserializer)?;
    let colour = |name: Option<String>| {
        let colour = name.map(|name| name.parse::<Color>());
        colour.transpose().map_err(de::Error::custom)
    };
    let mut style = Style {
        fg: colour(written.fg)?,
        bg: colour(written.bg)?,
        ..Style::new()
    };
    style.add_modifier.set(Modifier::BOLD, written.bold);
    style.add_modifier.set(Modifier::ITALIC, written.italic);
    style
        .add_modifier
        .set(Modifier::UNDERLINED, written.underline);
    Ok(style)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_embedded_theme_loads() {
        let [dark, light] = [DARK, LIGHT].map(|source| toml::from_str::<Theme>(source).unwrap());
        assert_eq!(Theme::pick(ThemeChoice::Auto, false), dark);
        assert_eq!(Theme::pick(ThemeChoice::Auto, true), light);
        assert_eq!(Theme::pick(ThemeChoice::Dark, true), dark);
    }
}

//! The only place that knows a colour. Themes are TOML files; ours are embedded at build time.

mod file;
#[cfg(test)]
mod tests;

use ratatui::style::{Color, Style};

use crate::config::{Colors, Looks, ThemeFiles};
use crate::model::name;
use file::{File, Table};

macro_rules! styles {
    ($name:ident { $($field:ident),* $(; $nested:ident: $kind:ty)? }) => {
        #[derive(Clone, Debug, Default, PartialEq)]
        pub struct $name {
            $(pub $field: Style,)*
            $(pub $nested: $kind,)?
        }

        impl $name {
            fn of(table: &Table $(, $nested: $kind)?) -> Self {
                let style = |field: &str| table.get(field.trim_start_matches("r#")).copied();
                Self {
                    $($field: style(stringify!($field)).unwrap_or_default(),)*
                    $($nested,)?
                }
            }
        }
    };
}

// `base` stands in for the terminal's own text and background, which is all that views draw with.
styles!(Theme {
    base, muted, border, accent, strong, selected, working, attention, success, failure,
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

macro_rules! embed {
    ($($name:literal),*) => {
        &[$(($name, include_str!(concat!("../../../themes/", $name, ".toml")))),*]
    };
}

const EMBEDDED: &[(&str, &str)] = embed![
    "dark",
    "light",
    "terminal",
    "high-contrast",
    "high-contrast-light",
    "colorblind",
    "colorblind-light",
    "catppuccin-mocha",
    "catppuccin-latte",
    "dracula",
    "gruvbox",
    "nord",
    "solarized-dark",
    "solarized-light",
    "tokyo-night"
];

/// It suits any background, and any number of colours.
const SAFE: &str = "terminal";

/// Red, green and blue.
pub type Rgb = [u8; 3];

/// The themes to choose from, and what is known of the terminal that they are for.
#[derive(Default)]
pub struct Themes {
    pub colors: Colors,
    /// Once the terminal has said.
    pub background: Option<Rgb>,
    /// They hide ours of the same name.
    pub own: ThemeFiles,
}

impl Themes {
    pub fn names(&self) -> Vec<&str> {
        let ours = EMBEDDED.iter().map(|&(name, _)| name);
        let ours = ours.filter(|name| !self.own.contains_key(*name));
        let own = self.own.keys().map(String::as_str);
        [Looks::AUTO].into_iter().chain(own).chain(ours).collect()
    }

    /// The theme of that name, or the nearest that this terminal can show.
    pub fn load(&self, name: &str) -> Result<Theme, String> {
        let file = match (name, self.background) {
            (Looks::AUTO, None) => self.file(SAFE)?,
            (Looks::AUTO, Some(background)) => {
                let name = if is_light(background) {
                    "light"
                } else {
                    "dark"
                };
                self.file(name)?.on(background)
            }
            _ => self.file(name)?,
        };
        let (styles, syntax) = file.resolve().map_err(|fault| faulty(name, &fault))?;
        let mut colours = styles
            .values()
            .chain(syntax.values())
            .flat_map(|style| [style.fg, style.bg]);
        let fits = match self.colors {
            Colors::True | Colors::Indexed => true,
            Colors::Ansi => {
                !colours.any(|colour| matches!(colour, Some(Color::Rgb(..) | Color::Indexed(16..))))
            }
            Colors::None => false,
        };
        let mut theme = match fits {
            true => Theme::of(&styles, Syntax::of(&syntax)),
            false => Theme::safe(),
        };
        // With fewer colours a faint tint is grey or nothing, so the text must tell the sides apart.
        if self.colors != Colors::True || theme.added_line.bg.is_none() {
            theme.added_line = theme.added.patch(theme.added_line);
            theme.removed_line = theme.removed.patch(theme.removed_line);
        }
        Ok(theme)
    }

    fn file(&self, name: &str) -> Result<File, String> {
        let file = match self.own.get(name) {
            Some(text) => File::of_user(text.as_ref()?),
            None if self.names().contains(&name) => File::embedded(name),
            None => {
                let advice = match name::likely_meant(name, self.names()) {
                    Some(meant) => format!("Did you mean `{meant}`?"),
                    None => "/theme lists them.".to_owned(),
                };
                return Err(format!("There is no theme `{name}`. {advice}"));
            }
        };
        file.map_err(|fault| faulty(name, &fault))
    }
}

impl Theme {
    pub fn safe() -> Self {
        // A test loads each embedded theme.
        let tables = File::embedded(SAFE).and_then(|file| file.resolve());
        let (styles, syntax) = tables.unwrap_or_default();
        Self::of(&styles, Syntax::of(&syntax))
    }
}

fn faulty(name: &str, fault: &str) -> String {
    format!("The theme `{name}` cannot be used: {}", fault.trim_end())
}

fn is_light(background: Rgb) -> bool {
    let [red, green, blue] = background.map(f32::from);
    0.299 * red + 0.587 * green + 0.114 * blue > 127.5
}

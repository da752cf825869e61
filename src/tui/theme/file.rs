//! A theme as it is written: a palette, and styles that name its colours.

use std::collections::BTreeMap;

use ratatui::style::{Color, Modifier, Style};
use serde::Deserialize;

use super::{EMBEDDED, Rgb};
use crate::model::name;
use crate::tui::terminal::colour::rgb_of;

const STYLES: &str = include_str!("styles.toml");

pub type Table = BTreeMap<String, Style>;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct File {
    inherits: Option<String>,
    palette: BTreeMap<String, String>,
    styles: BTreeMap<String, Written>,
    syntax: BTreeMap<String, Written>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Written {
    fg: Option<String>,
    bg: Option<String>,
    bold: bool,
    dim: bool,
    italic: bool,
    underline: bool,
    reverse: bool,
}

impl File {
    pub fn embedded(name: &str) -> Result<Self, String> {
        let found = EMBEDDED.iter().find(|(embedded, _)| *embedded == name);
        let (_, text) = found.ok_or_else(|| format!("`{name}` is not a built-in theme."))?;
        Self::parse(STYLES)?.under(Self::parse(text)?)
    }

    pub fn of_user(text: &str) -> Result<Self, String> {
        let file = Self::parse(text)?;
        Self::embedded(file.inherits.as_deref().unwrap_or("dark"))?.under(file)
    }

    /// Leaves the terminal its own text and background, and mixes tints to suit that background.
    pub fn on(mut self, [red, green, blue]: Rgb) -> Self {
        let background = Color::Rgb(red, green, blue).to_string();
        self.palette.insert("background".to_owned(), background);
        self.styles.remove("base");
        self
    }

    /// The styles of the interface, and those of code.
    pub fn resolve(&self) -> Result<(Table, Table), String> {
        let table = |written: &BTreeMap<String, Written>| {
            let style = |(name, written): (&String, _)| Ok((name.clone(), self.style(written)?));
            written.iter().map(style).collect::<Result<Table, String>>()
        };
        Ok((table(&self.styles)?, table(&self.syntax)?))
    }

    fn parse(text: &str) -> Result<Self, String> {
        toml::from_str(text).map_err(|error| error.to_string())
    }

    fn under(mut self, above: Self) -> Result<Self, String> {
        self.palette.extend(above.palette);
        for (known, new) in [
            (&mut self.styles, above.styles),
            (&mut self.syntax, above.syntax),
        ] {
            if let Some(unknown) = new.keys().find(|name| !known.contains_key(*name)) {
                let names: Vec<_> = known.keys().map(String::as_str).collect();
                let advice = match name::likely_meant(unknown, names.iter().copied()) {
                    Some(meant) => format!("Did you mean `{meant}`?"),
                    None => format!("The styles there are {}.", names.join(", ")),
                };
                return Err(format!("`{unknown}` is not a style. {advice}"));
            }
            known.extend(new);
        }
        Ok(self)
    }

    fn style(&self, written: &Written) -> Result<Style, String> {
        let colour = |text: &Option<String>| text.as_ref().map_or(Ok(None), |text| self.mix(text));
        let mut style = Style {
            fg: colour(&written.fg)?,
            bg: colour(&written.bg)?,
            ..Style::new()
        };
        for (modifier, is_set) in [
            (Modifier::BOLD, written.bold),
            (Modifier::DIM, written.dim),
            (Modifier::ITALIC, written.italic),
            (Modifier::UNDERLINED, written.underline),
            (Modifier::REVERSED, written.reverse),
        ] {
            style.add_modifier.set(modifier, is_set);
        }
        Ok(style)
    }

    /// A tint is no colour at all if only the terminal knows what it is mixed from.
    fn mix(&self, text: &str) -> Result<Option<Color>, String> {
        let Some((name, share)) = text
            .strip_suffix('%')
            .and_then(|text| text.rsplit_once(' '))
        else {
            return self.colour(text).map(Some);
        };
        let share = share.parse::<u16>().ok().filter(|&share| share <= 100);
        let share = share.ok_or_else(|| format!("`{text}` needs a share from 0% to 100%."))?;
        let (over, under) = (self.colour(name)?, self.colour("background")?);
        Ok(rgb_of(over).zip(rgb_of(under)).map(|(over, under)| {
            let mixed = |channel: usize| {
                let (over, under) = (u16::from(over[channel]), u16::from(under[channel]));
                ((over * share + under * (100 - share)) / 100) as u8
            };
            Color::Rgb(mixed(0), mixed(1), mixed(2))
        }))
    }

    fn colour(&self, name: &str) -> Result<Color, String> {
        let text = self.palette.get(name).map_or(name, String::as_str);
        text.parse().map_err(|_| {
            format!(
                "`{text}` is not a colour. Use a name in the palette, \"#rrggbb\", \
                 a number up to 255, or one of the terminal's, such as \"red\"."
            )
        })
    }
}

//! Writes cells. All that views draw passes here, and leaves in the colours and glyphs that the
//! terminal has.

use std::io::{self, Write};

use ratatui::buffer::{Cell, CellWidth};
use ratatui::layout::Position;
use ratatui::style::{Color, Modifier};

use super::{colour, glyphs};
use crate::config::{Colors, Glyphs};
use crate::tui::render::Links;

/// From this many blanks, erasing them and moving on is shorter than writing them.
const ERASED_FROM: u16 = 14;

const ATTRIBUTES: [(Modifier, u8); 6] = [
    (Modifier::BOLD, 1),
    (Modifier::DIM, 2),
    (Modifier::ITALIC, 3),
    (Modifier::UNDERLINED, 4),
    (Modifier::REVERSED, 7),
    (Modifier::CROSSED_OUT, 9),
];

/// In the order of their codes.
const ANSI: [Color; 16] = [
    Color::Black,
    Color::Red,
    Color::Green,
    Color::Yellow,
    Color::Blue,
    Color::Magenta,
    Color::Cyan,
    Color::Gray,
    Color::DarkGray,
    Color::LightRed,
    Color::LightGreen,
    Color::LightYellow,
    Color::LightBlue,
    Color::LightMagenta,
    Color::LightCyan,
    Color::White,
];

#[derive(Clone, Copy, Default)]
pub struct Pen {
    pub colors: Colors,
    pub glyphs: Glyphs,
}

#[derive(Clone, Copy, Default, PartialEq)]
struct Ink {
    fg: Color,
    bg: Color,
    modifier: Modifier,
}

impl Ink {
    /// Reversed, each shade of text would be a background, and a selected row a patchwork.
    fn of(cell: &Cell) -> Self {
        let modifier = cell.modifier & Modifier::all();
        match (modifier.contains(Modifier::REVERSED), cell.bg) {
            (true, Color::Reset) => Self {
                modifier: modifier - Modifier::DIM,
                ..Self::default()
            },
            (_, bg) => Self {
                fg: cell.fg,
                bg,
                modifier,
            },
        }
    }
}

impl Pen {
    /// Finds the terminal with no style or link set, and leaves it so.
    pub fn write<'a>(
        self,
        cells: impl IntoIterator<Item = (Position, &'a Cell)>,
        links: &Links,
        out: &mut impl Write,
    ) -> io::Result<()> {
        let (mut cursor, mut ink, mut link) = (None, Ink::default(), None);
        let mut cells = cells.into_iter().peekable();
        while let Some((place, cell)) = cells.next() {
            if cursor != Some(place) {
                write!(out, "\x1b[{};{}H", place.y + 1, place.x + 1)?;
            }
            let next = Ink::of(cell);
            self.change_ink(std::mem::replace(&mut ink, next), next, out)?;
            let next = links.at(cell);
            change_link(std::mem::replace(&mut link, next), next, out)?;
            if cell.symbol() == " " && ink.modifier.is_empty() && link.is_none() {
                let mut end = Position::new(place.x + 1, place.y);
                while cells
                    .next_if(|&(at, next)| at == end && next == cell)
                    .is_some()
                {
                    end.x += 1;
                }
                cursor = Some(if blank(end.x - place.x, out)? {
                    end
                } else {
                    place
                });
                continue;
            }
            let symbol = match self.glyphs {
                Glyphs::Unicode => cell.symbol(),
                Glyphs::Ascii => glyphs::to_ascii(cell.symbol()),
            };
            out.write_all(symbol.as_bytes())?;
            // Terminals disagree on the width of wide and joined glyphs. Placing the next cell
            // afresh keeps the rest of the row straight.
            let is_plain = symbol.chars().nth(1).is_none() && cell.cell_width() == 1;
            cursor = is_plain.then(|| Position::new(place.x + 1, place.y));
        }
        change_link(link, None, out)?;
        self.change_ink(ink, Ink::default(), out)
    }

    fn change_ink(self, mut from: Ink, to: Ink, out: &mut impl Write) -> io::Result<()> {
        if from == to {
            return Ok(());
        }
        let mut codes = Vec::new();
        if !to.modifier.contains(from.modifier) || to == Ink::default() {
            from = Ink::default();
            codes.push("0".to_owned());
        }
        let added = to.modifier - from.modifier;
        let attributes = ATTRIBUTES
            .iter()
            .filter(|(which, _)| added.contains(*which));
        codes.extend(attributes.map(|(_, code)| code.to_string()));
        for (old, new, first_code) in [(from.fg, to.fg, 30), (from.bg, to.bg, 40)] {
            let [old, new] = [old, new].map(|colour| colour::reduce(colour, self.colors));
            codes.extend((old != new).then(|| colour_code(new, first_code)));
        }
        match codes.is_empty() {
            true => Ok(()),
            false => write!(out, "\x1b[{}m", codes.join(";")),
        }
    }
}

/// In the present background. True if the cursor has moved past them.
fn blank(cells: u16, out: &mut impl Write) -> io::Result<bool> {
    let is_few = cells < ERASED_FROM;
    match is_few {
        true => write!(out, "{:1$}", "", usize::from(cells))?,
        false => write!(out, "\x1b[{cells}X")?,
    }
    Ok(is_few)
}

fn colour_code(colour: Color, first_code: usize) -> String {
    let index = match colour {
        Color::Rgb(red, green, blue) => {
            return format!("{};2;{red};{green};{blue}", first_code + 8);
        }
        Color::Indexed(index) => Some(index.into()),
        named => ANSI.iter().position(|&ansi| ansi == named),
    };
    match index {
        None => (first_code + 9).to_string(),
        Some(index @ ..8) => (first_code + index).to_string(),
        Some(index @ ..16) => (first_code + 52 + index).to_string(),
        Some(index) => format!("{};5;{index}", first_code + 8),
    }
}

/// The id joins the rows of a link that wraps.
fn change_link(
    from: Option<(usize, &str)>,
    to: Option<(usize, &str)>,
    out: &mut impl Write,
) -> io::Result<()> {
    match to {
        _ if from == to => Ok(()),
        Some((id, target)) => write!(out, "\x1b]8;id={id};{target}\x1b\\"),
        None => write!(out, "\x1b]8;;\x1b\\"),
    }
}

#[cfg(test)]
mod tests {
    use ratatui::buffer::Buffer;
    use ratatui::layout::Rect;
    use ratatui::style::Style;

    use super::*;

    fn written(colors: Colors, glyphs: Glyphs, text: &str, style: Style, links: &Links) -> String {
        let mut cells = Buffer::empty(Rect::new(0, 0, 2, 1));
        cells.set_string(0, 0, text, style);
        let (mut out, placed) = (Vec::new(), cells.area.positions().zip(&cells.content));
        Pen { colors, glyphs }
            .write(placed, links, &mut out)
            .unwrap();
        let out = String::from_utf8(out).unwrap().replace('\x1b', "^");
        out.strip_prefix("^[1;1H").unwrap().to_owned()
    }

    #[test]
    fn only_what_the_terminal_has_is_written() {
        let style = Style::new().bold().light_blue().bg(Color::Rgb(0, 94, 0));
        for (colors, glyphs, expected) in [
            (Colors::True, Glyphs::Unicode, "^[1;94;48;2;0;94;0m✓é^[0m"),
            (Colors::Indexed, Glyphs::Unicode, "^[1;94;48;5;22m✓é^[0m"),
            (Colors::Ansi, Glyphs::Ascii, "^[1;94m+é^[0m"),
            (Colors::None, Glyphs::Ascii, "^[1m+é^[0m"),
        ] {
            assert_eq!(
                written(colors, glyphs, "✓é", style, &Links::default()),
                expected
            );
        }
    }

    #[test]
    fn a_link_opens_and_closes_around_its_cells() {
        let mut links = Links::default();
        let style = links.to("https://example.com/é\x07");
        assert_eq!(
            written(Colors::True, Glyphs::Unicode, "a", style, &links),
            "^]8;id=0;https://example.com/%C3%A9%07^\\a^]8;;^\\ "
        );
    }
}

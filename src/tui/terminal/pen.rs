//! Writes cells. All that views draw passes here, and leaves in the colours and glyphs that the
//! terminal has.

use std::io::{self, Write};

use ratatui::buffer::{Cell, CellWidth};
use ratatui::layout::Position;
use ratatui::style::{Color, Modifier, Style};

use super::tile::Ink;
use super::{colour, glyphs};
use crate::config::{Colors, Glyphs};
use crate::tui::render::Links;

/// From this many blanks, erasing them and moving on is shorter than writing them.
const ERASED_FROM: u16 = 12;

/// The code that ends some attributes, and those that begin each.
const ATTRIBUTES: [(u8, &[(Modifier, u8)]); 5] = [
    (22, &[(Modifier::BOLD, 1), (Modifier::DIM, 2)]),
    (23, &[(Modifier::ITALIC, 3)]),
    (24, &[(Modifier::UNDERLINED, 4)]),
    (27, &[(Modifier::REVERSED, 7)]),
    (29, &[(Modifier::CROSSED_OUT, 9)]),
];

#[derive(Clone, Copy, Default)]
pub struct Pen {
    pub colors: Colors,
    pub glyphs: Glyphs,
    /// The colours of cells that have none of their own.
    pub base: Style,
}

/// One symbol to be written.
struct Dab<'a> {
    place: Position,
    symbol: &'a str,
    ink: Ink,
    link: Option<(usize, &'a str)>,
}

impl Dab<'_> {
    fn is_background(&self) -> bool {
        self.symbol == " " && self.ink.is_bare() && self.link.is_none()
    }
}

impl Pen {
    /// Finds the terminal with no style or link set, and leaves it so.
    pub fn write<'a>(
        self,
        cells: impl IntoIterator<Item = (Position, &'a Cell)>,
        links: &'a Links,
        out: &mut impl Write,
    ) -> io::Result<()> {
        let (mut cursor, mut ink, mut link) = (None, Ink::default(), None);
        let mut dabs = self.by_colour(cells, links).into_iter().peekable();
        while let Some(dab) = dabs.next() {
            move_cursor(cursor, dab.place, out)?;
            self.change_ink(std::mem::replace(&mut ink, dab.ink), dab.ink, out)?;
            change_link(std::mem::replace(&mut link, dab.link), dab.link, out)?;
            let mut end = Position::new(dab.place.x + 1, dab.place.y);
            if dab.is_background() {
                while dabs
                    .next_if(|next| next.place == end && next.ink == ink && next.is_background())
                    .is_some()
                {
                    end.x += 1;
                }
                let has_moved = blank(end.x - dab.place.x, out)?;
                cursor = Some(if has_moved { end } else { dab.place });
                continue;
            }
            out.write_all(dab.symbol.as_bytes())?;
            // Terminals disagree on the width of wide and joined glyphs. Placing the next cell
            // afresh keeps the rest of the row straight.
            let is_plain = dab.symbol.chars().nth(1).is_none() && dab.symbol.cell_width() == 1;
            cursor = is_plain.then_some(end);
        }
        change_link(link, None, out)?;
        self.change_ink(ink, Ink::default(), out)
    }

    /// A colour takes three times the bytes of a move, so each is chosen once.
    fn by_colour<'a>(
        self,
        cells: impl IntoIterator<Item = (Position, &'a Cell)>,
        links: &'a Links,
    ) -> Vec<Dab<'a>> {
        let mut dabs: Vec<Dab> = Vec::new();
        for (place, cell) in cells {
            let mut dab = Dab {
                place,
                symbol: match self.glyphs {
                    Glyphs::Unicode => cell.symbol(),
                    Glyphs::Ascii => glyphs::to_ascii(cell.symbol()),
                },
                ink: Ink::of(cell, self.base),
                link: links.at(cell),
            };
            // A blank is the same in any ink, so it stays with the text before it.
            if let Some(last) = dabs.last().filter(|_| dab.is_background())
                && (last.place.y, last.ink.bg) == (place.y, dab.ink.bg)
                && last.ink.is_bare()
            {
                dab.ink = last.ink;
            }
            // Blanks go under a wide glyph first, for a terminal that draws it narrow.
            dabs.extend((1..cell.cell_width()).map(|offset| Dab {
                place: Position::new(place.x + offset, place.y),
                symbol: " ",
                ..dab
            }));
            dabs.push(dab);
        }
        dabs.sort_by_cached_key(|dab| dab.ink.colours());
        dabs
    }

    fn change_ink(self, from: Ink, to: Ink, out: &mut impl Write) -> io::Result<()> {
        if from == to {
            return Ok(());
        } else if to == Ink::default() {
            return out.write_all(b"\x1b[m");
        }
        let mut codes = Vec::new();
        for (end, attributes) in ATTRIBUTES {
            let ended = from.modifier - to.modifier;
            let is_ended = attributes.iter().any(|(it, _)| ended.contains(*it));
            let is_new = |it| to.modifier.contains(it) && (is_ended || !from.modifier.contains(it));
            let begun = attributes.iter().filter(|(it, _)| is_new(*it));
            let changes = is_ended
                .then_some(end)
                .into_iter()
                .chain(begun.map(|it| it.1));
            codes.extend(changes.map(|code| code.to_string()));
        }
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

fn move_cursor(from: Option<Position>, to: Position, out: &mut impl Write) -> io::Result<()> {
    let (column, row) = (to.x + 1, to.y + 1);
    match from.and_then(|from| to.y.checked_sub(from.y)) {
        _ if from == Some(to) => Ok(()),
        Some(0) => write!(out, "\x1b[{column}G"),
        Some(1) => write!(out, "\n\x1b[{column}G"),
        _ => write!(out, "\x1b[{row};{column}H"),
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

fn colour_code(colour: Color, first_code: u8) -> String {
    if let Color::Rgb(red, green, blue) = colour {
        return format!("{};2;{red};{green};{blue}", first_code + 8);
    }
    match colour::index_of(colour) {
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

    use super::*;

    fn written(colors: Colors, glyphs: Glyphs, text: &str, style: Style, links: &Links) -> String {
        let mut cells = Buffer::empty(Rect::new(0, 0, 2, 1));
        cells.set_string(0, 0, text, style);
        let (mut out, placed) = (Vec::new(), cells.area.positions().zip(&cells.content));
        Pen {
            colors,
            glyphs,
            base: Style::new(),
        }
        .write(placed, links, &mut out)
        .unwrap();
        let out = String::from_utf8(out).unwrap().replace('\x1b', "^");
        out.strip_prefix("^[1;1H").unwrap().to_owned()
    }

    #[test]
    fn only_what_the_terminal_has_is_written() {
        let style = Style::new().bold().light_blue().bg(Color::Rgb(0, 94, 0));
        for (colors, glyphs, expected) in [
            (Colors::True, Glyphs::Unicode, "^[1;94;48;2;0;94;0m✓é^[m"),
            (Colors::Indexed, Glyphs::Unicode, "^[1;94;48;5;22m✓é^[m"),
            (Colors::Ansi, Glyphs::Ascii, "^[1;94m+é^[m"),
            (Colors::None, Glyphs::Ascii, "^[1m+é^[m"),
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

//! A cell as the terminal shows it, in numbers that are quick to compare.

use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;

use ratatui::buffer::{Cell, CellWidth};
use ratatui::style::{Color, Modifier, Style};

/// What can be seen on a blank.
const LINES_AND_FILLS: Modifier = Modifier::UNDERLINED
    .union(Modifier::REVERSED)
    .union(Modifier::CROSSED_OUT);

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Ink {
    pub fg: Color,
    pub bg: Color,
    pub modifier: Modifier,
}

impl Ink {
    /// `base` takes the place of the terminal's own text and background colours.
    pub fn of(cell: &Cell, base: Style) -> Self {
        let or_base = |colour, base: Option<Color>| match colour {
            Color::Reset => base.unwrap_or_default(),
            own => own,
        };
        let modifier = cell.modifier & Modifier::all();
        match (
            modifier.contains(Modifier::REVERSED),
            or_base(cell.bg, base.bg),
        ) {
            // Reversed, each shade of text would be a background, and a selected row a patchwork.
            (true, Color::Reset) => Self {
                modifier: modifier - Modifier::DIM,
                ..Self::default()
            },
            (_, bg) => Self {
                fg: or_base(cell.fg, base.fg),
                bg,
                modifier,
            },
        }
    }

    /// With it, a blank shows its background and nothing else.
    pub fn is_bare(self) -> bool {
        !self.modifier.intersects(LINES_AND_FILLS)
    }

    /// Equal for equal colours.
    pub fn colours(self) -> u64 {
        u64::from(number(self.bg)) << 32 | u64::from(number(self.fg))
    }
}

/// Two are equal if the terminal would show the same for them.
#[derive(Clone, Copy, PartialEq)]
pub struct Tile {
    symbol: u64,
    pub colours: u64,
    link: u32,
    modifier: Modifier,
    pub width: u16,
}

impl Tile {
    /// What a terminal has where nothing was written.
    pub const ERASED: Self = Self {
        symbol: b' ' as u64,
        colours: 0,
        link: 0,
        modifier: Modifier::empty(),
        width: 1,
    };

    pub fn of(cell: &Cell, base: Style) -> Self {
        let (mut ink, link) = (Ink::of(cell, base), number(cell.underline_color));
        let (symbol, width) = match cell.symbol().as_bytes() {
            &[byte] => (byte.into(), 1),
            bytes => (long_symbol(bytes), cell.cell_width().max(1)),
        };
        if symbol == Self::ERASED.symbol && ink.is_bare() {
            (ink.fg, ink.modifier) = Default::default();
        }
        Self {
            symbol,
            colours: ink.colours(),
            link,
            modifier: ink.modifier,
            width,
        }
    }

    pub fn is_blank(&self) -> bool {
        self.symbol == Self::ERASED.symbol
    }

    pub fn is_ascii(&self) -> bool {
        self.symbol < 128
    }
}

/// The bytes themselves if they fit. The key of the hash is secret, so no text can pose as another.
fn long_symbol(bytes: &[u8]) -> u64 {
    static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::new);
    match bytes.len() {
        ..=8 => (bytes.iter()).fold(0, |number, &byte| number << 8 | u64::from(byte)),
        _ => HASHER.hash_one(bytes),
    }
}

fn number(colour: Color) -> u32 {
    match colour {
        Color::Reset => 0,
        Color::Rgb(red, green, blue) => u32::from_be_bytes([1, red, green, blue]),
        indexed => u32::from_be_bytes([2, 0, 0, super::colour::index_of(indexed).unwrap_or(0)]),
    }
}

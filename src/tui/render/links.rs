//! The targets of links. A cell has no room for one, so it holds the target's number in the place
//! of an underline colour, which nothing else uses. Links thus wrap, scroll and diff as styles do.

use std::collections::HashMap;

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use ratatui::buffer::Cell;
use ratatui::style::{Color, Style};

/// Other schemes can start programs on a click.
const SCHEMES: [&str; 3] = ["https://", "http://", "mailto:"];
/// Terminals drop or cut longer targets.
const TARGET_BYTES: usize = 2_000;
const ESCAPED: &AsciiSet = &CONTROLS.add(b' ');

#[derive(Default)]
pub struct Links {
    targets: Vec<String>,
    numbers: HashMap<String, usize>,
}

impl Links {
    /// What makes text open `target`, if that is safe to open.
    pub fn to(&mut self, target: &str) -> Style {
        let target = utf8_percent_encode(target, ESCAPED).to_string();
        if target.len() > TARGET_BYTES || !is_address(&target) {
            return Style::new();
        }
        let number = *self.numbers.entry(target).or_insert_with_key(|target| {
            self.targets.push(target.clone());
            self.targets.len() - 1
        });
        match u32::try_from(number).map(u32::to_be_bytes) {
            Ok([0, high, middle, low]) => {
                Style::new().underline_color(Color::Rgb(high, middle, low))
            }
            _ => Style::new(),
        }
    }

    /// The number and the target of the link that a cell is part of.
    pub fn at(&self, cell: &Cell) -> Option<(usize, &str)> {
        let Color::Rgb(high, middle, low) = cell.underline_color else {
            return None;
        };
        let number = u32::from_be_bytes([0, high, middle, low]) as usize;
        Some((number, self.targets.get(number)?))
    }
}

pub(super) fn is_address(target: &str) -> bool {
    SCHEMES.iter().any(|scheme| target.starts_with(scheme))
}

/// Splits prose around its first web address. Punctuation that ends a sentence is not part of one.
pub(super) fn split_at_address(text: &str) -> Option<(&str, &str, &str)> {
    let mut starts = text.match_indices("http").map(|(start, _)| start);
    let (before, rest) = text.split_at(starts.find(|&start| is_address(&text[start..]))?);
    let ends_it = |c: char| c.is_whitespace() || "<>\"，。、；）".contains(c);
    let mut address = rest.split(ends_it).next()?;
    let closes_its_own = address.contains('(');
    address = address.trim_end_matches(|c| ".,;!?'".contains(c) || (c == ')' && !closes_its_own));
    Some((before, address, &rest[address.len()..]))
}

//! Finds a line again after its file has been laid out anew.

use super::file::{File, Line};
use crate::model::Side;

/// A common line, such as a lone brace, is believed to be the same one only this near.
const NEAR: usize = 50;

pub struct Bookmark {
    index: usize,
    line: Line,
    /// Where it is in the old version, which edits leave alone.
    old: usize,
    /// Its text between those of its neighbours.
    texts: [Option<String>; 3],
}

impl Bookmark {
    pub fn at(file: &File, index: usize) -> Self {
        Self {
            index,
            line: file.lines[index],
            old: old_places(file).nth(index).unwrap_or(0),
            texts: around(file, index).map(|text| text.map(str::to_owned)),
        }
    }

    pub fn find(&self, file: &File) -> usize {
        let wanted = self.texts.each_ref().map(Option::as_deref);
        let unlikeness = |&(index, old): &(usize, usize)| {
            let (texts, distance) = (around(file, index), old.abs_diff(self.old));
            let is_same_kind =
                std::mem::discriminant(&file.lines[index]) == std::mem::discriminant(&self.line);
            let rank = match is_same_kind
                && file
                    .texts(index)
                    .map(Some)
                    .chain([texts[1]])
                    .any(|text| text == wanted[1])
            {
                true if texts == wanted && wanted[1].is_some() => 0,
                true if distance == 0 || (distance <= NEAR && wanted[1].is_some()) => 1,
                _ => 2,
            };
            (rank, distance, index == 0, index.abs_diff(self.index))
        };
        old_places(file)
            .enumerate()
            .min_by_key(unlikeness)
            .map_or(0, |(index, _)| index)
    }
}

fn around(file: &File, index: usize) -> [Option<&str>; 3] {
    [index.wrapping_sub(1), index, index + 1].map(|index| file.texts(index).next())
}

fn old_places(file: &File) -> impl Iterator<Item = usize> {
    file.lines.iter().scan(0, |place, line| {
        *place = match line {
            Line::Fold { old, .. } => *old,
            line => line.on(Side::Old).unwrap_or(*place),
        };
        Some(*place)
    })
}

//! Moving by rows through content that is laid out a piece at a time.

use std::rc::Rc;

use crate::tui::render::Row;

/// A position is a piece and one of its rows.
pub trait Pieces {
    type Place: Copy;

    fn previous(&mut self, place: Self::Place) -> Option<Self::Place>;
    fn next(&mut self, place: Self::Place) -> Option<Self::Place>;
    fn rows(&mut self, place: Self::Place) -> Rc<[Row]>;

    /// Also returns how many rows too far up that would have been.
    fn moved(
        &mut self,
        (mut place, row): (Self::Place, usize),
        by: isize,
    ) -> ((Self::Place, usize), usize) {
        let mut row = row as isize + by;
        while row < 0 {
            let Some(previous) = self.previous(place) else {
                return ((place, 0), row.unsigned_abs());
            };
            place = previous;
            row += self.rows(place).len() as isize;
        }
        let mut row = row.unsigned_abs();
        loop {
            let length = self.rows(place).len();
            match self.next(place).filter(|_| row >= length) {
                Some(next) => (place, row) = (next, row - length),
                None => return ((place, row.min(length)), 0),
            }
        }
    }

    /// At least `height` rows if there are as many, as pieces and how much of each to skip.
    fn page(
        &mut self,
        (place, mut skip): (Self::Place, usize),
        height: usize,
    ) -> Vec<(Self::Place, Rc<[Row]>, usize)> {
        let (mut page, mut count, mut next) = (Vec::new(), 0, Some(place));
        while let Some(place) = next.filter(|_| count < height) {
            let rows = self.rows(place);
            count += rows.len() - skip;
            page.push((place, rows, std::mem::take(&mut skip)));
            next = self.next(place);
        }
        page
    }
}

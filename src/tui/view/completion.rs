//! The list above the composer while a command or a file is typed.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;

use super::paint::{self, cut_bottom};
use crate::model::text::headline;
use crate::tui::app::{App, Completion, Offer, Target};
use crate::tui::render::{Styled, width_of};

const OFFERS_SHOWN: u16 = 8;
const MOST_NAME_CELLS: usize = 28;

/// Over the bottom of `area`, so that nothing moves when it opens.
pub fn draw(
    app: &App,
    Completion {
        offers, selected, ..
    }: &Completion,
    mut area: Rect,
    cells: &mut Buffer,
) -> super::Targets {
    if offers.is_empty() && !app.is_listing_files() {
        return Vec::new();
    }
    let theme = &app.theme;
    if offers.is_empty() {
        paint::remark(Styled::default(), "Listing files…", theme, area, cells);
        return Vec::new();
    }
    let name_cells = |offer: &Offer| width_of(&offer.text) + offer.argument.len();
    let column = offers
        .iter()
        .map(name_cells)
        .max()
        .unwrap_or(0)
        .min(MOST_NAME_CELLS);
    let row = |index: usize| {
        let offer = &offers[index];
        let (parents, name) = offer.text.split_at(
            offer
                .text
                .trim_end_matches('/')
                .rfind('/')
                .filter(|&slash| slash > 0)
                .map_or(0, |slash| slash + 1),
        );
        let gap = " ".repeat(column.saturating_sub(name_cells(offer)));
        let line = Styled::of(parents, theme.muted)
            .and(name, Style::new())
            .and(
                &format!(" {}{gap}  {}", offer.argument, headline(&offer.help)),
                theme.muted,
            );
        (line, Styled::default())
    };
    let (place, selection) = (
        cut_bottom(&mut area, OFFERS_SHOWN + 2),
        (*selected, offers.len()),
    );
    paint::choices(Styled::default(), selection, row, theme, place, cells)
        .map(|(place, index)| (place, Target::Offer(index)))
        .collect()
}

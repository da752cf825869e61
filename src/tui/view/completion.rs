//! The list above the composer while a command or a file is typed.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::widgets::{Clear, Widget};

use super::paint::{self, cut_bottom, height_of};
use crate::model::text::headline;
use crate::tui::app::{App, Completion, Offer, Target};
use crate::tui::render::{Styled, fit, width_of};

const OFFERS_SHOWN: usize = 8;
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
    let theme = &app.theme;
    let mut place = cut_bottom(
        &mut area,
        height_of(offers.len().clamp(1, OFFERS_SHOWN) + 1),
    );
    Clear.render(place, cells);
    paint::cut_top(&mut place, 1);
    let place = super::inset(place);
    let name_cells = |offer: &Offer| width_of(&offer.text) + offer.argument.len();
    let column = offers
        .iter()
        .map(name_cells)
        .max()
        .unwrap_or(0)
        .min(MOST_NAME_CELLS);
    let row = |(index, offer): (usize, &Offer)| {
        let is_selected = index == *selected;
        let (parents, name) = offer.text.split_at(
            offer
                .text
                .trim_end_matches('/')
                .rfind('/')
                .filter(|&slash| slash > 0)
                .map_or(0, |slash| slash + 1),
        );
        let gap = " ".repeat(column.saturating_sub(name_cells(offer)));
        let line = Styled::of(if is_selected { "› " } else { "  " }, theme.accent)
            .and(parents, theme.muted)
            .and(name, Style::new())
            .and(
                &format!(" {}{gap}  {}", offer.argument, headline(&offer.help)),
                theme.muted,
            );
        let count = match is_selected && offers.len() > place.height.into() {
            true => format!("{} of {}", index + 1, offers.len()),
            false => String::new(),
        };
        let row = fit(&line, &Styled::of(&count, theme.muted), place.width.into());
        row.style(if is_selected {
            theme.selected
        } else {
            Style::new()
        })
    };
    let first = paint::scroll_to_show(selected + 1, place.height);
    let mut rows: Vec<_> = offers
        .iter()
        .enumerate()
        .skip(first)
        .take(OFFERS_SHOWN)
        .map(row)
        .collect();
    if rows.is_empty() {
        rows.push(Styled::of("  Listing files…", theme.muted).cut(place.width.into()));
    }
    paint::rows(&rows, place, cells);
    place.rows().zip((first..).map(Target::Offer)).collect()
}

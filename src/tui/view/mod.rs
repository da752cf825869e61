//! State and an area in, cells out. One file for each pane; this one lays them out.

mod across;
mod completion;
mod composer;
mod form;
mod header;
mod help;
mod hints;
mod inquiries;
mod menu;
mod paging;
mod paint;
mod race;
mod reader;
mod request;
mod resources;
mod review;
mod selection;
mod services;
mod sheet;
mod shell;
mod side;
mod status;
mod strip;
mod tasks;
mod themes;
mod tour;
mod transcript;
mod tray;
mod welcome;

use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Rect};

pub use header::cost;
pub use selection::Selection;
pub use transcript::Viewport;

use super::app::{App, Armed, Menu, Overlay, Page, Target, Topic};
use super::render::Context;
use super::terminal::Frame;
use crate::model::RequestId;
use paint::{cut_bottom, cut_top};

/// From this width the task list stands beside the transcript; below it, it is a strip.
const WIDE: u16 = 120;
const LIST_WIDTH: u16 = 30;
const SIDE_WIDTH: u16 = 64;

type Targets = Vec<(Rect, Target)>;

/// What the last frame showed, which the next key and the next frame depend on.
#[derive(Default)]
pub struct Drawn {
    pub request: Option<RequestId>,
    /// Whether any task has one, shown or not.
    has_request: bool,
    /// How far a page key scrolls.
    pub page_rows: usize,
    page_has_more: bool,
    /// What a click would hit, the topmost last.
    pub targets: Targets,
    /// What a selection stays within, the topmost last.
    pub panes: Vec<Rect>,
    /// The composer's place, and the most rows that it may grow to.
    composer: (Rect, u16),
    card: request::Layout,
    pub review: review::Shown,
}

impl Drawn {
    pub fn forget_layout(&mut self) {
        self.card = request::Layout::default();
    }
}

pub fn draw(app: &mut App, mut area: Rect) -> Frame {
    app.keep_theme_current();
    app.annotate_review();
    // A diff needs the width more than the list does.
    let is_wide = area.width >= WIDE
        && app.review().is_none()
        && !matches!(app.overlay, Some(Overlay::Race(_)));
    let mut frame = Frame {
        cells: Buffer::empty(area),
        cursor: None,
        scrolling: Rect::ZERO,
    };
    tour::draw(app, &mut area, &mut frame.cells);
    let mut rest = area;
    (app.drawn.targets, app.drawn.panes) = (Vec::new(), Vec::new());
    if is_wide {
        app.drawn.targets = tasks::list(
            app,
            Rect {
                width: LIST_WIDTH,
                ..area
            },
            &mut frame.cells,
        );
        paint::divider(
            Rect {
                x: LIST_WIDTH,
                width: 1,
                ..area
            },
            app.theme.border,
            &mut frame.cells,
        );
        rest = Rect {
            x: LIST_WIDTH + 1,
            width: area.width - LIST_WIDTH - 1,
            ..area
        };
    } else if area.height >= 8 {
        app.drawn.targets = strip::draw(app, inset(cut_top(&mut rest, 1)), &mut frame.cells);
    }
    if area.height >= 6 {
        header::draw(app, inset(cut_top(&mut rest, 1)), &mut frame.cells);
    }
    if area.height >= 30 && app.review().is_none() {
        cut_top(&mut rest, 1);
    }
    if app.current.is_none() && area.height >= 10 {
        form::draw(app, inset(cut_bottom(&mut rest, 2)), &mut frame.cells);
    }

    let most_rows = composer::most_rows(app, rest.height);
    let composer_height = composer::height(app, rest.width, most_rows);
    app.drawn.composer = (cut_bottom(&mut rest, composer_height), most_rows);
    let field = app
        .drawn
        .composer
        .0
        .inner(Margin::new(paint::BOX_COLUMNS / 2, 1));
    app.drawn.targets.push((field, Target::Field));
    tray::draw(app, is_wide, &mut rest, &mut frame.cells);
    if app.overlay.is_none() && app.review().is_none() {
        shell::draw(app, &mut rest, &mut frame.cells);
    }
    app.drawn.page_rows = usize::from(rest.height.saturating_sub(2));
    request::draw(app, &mut rest, &mut frame.cells);
    let above_tray = rest;
    if rest.height >= 10 && app.review().is_none() {
        cut_bottom(&mut rest, 1);
    }
    frame.scrolling = draw_body(app, is_wide, rest, &mut frame.cells);
    app.drawn.panes.push(frame.scrolling);
    selection::draw(app, &mut frame.cells);
    let above_composer = Rect {
        height: app.drawn.composer.0.y - rest.y,
        ..rest
    };
    let choices = match app.menu().map(|menu| (menu, &menu.topic)) {
        None | Some((_, Topic::TaskList | Topic::Subagents { .. })) => Targets::new(),
        Some((_, Topic::Themes)) => themes::draw(app, above_tray, &mut frame.cells),
        Some((menu, _)) => menu::draw(app, menu, above_tray, &mut frame.cells),
    };
    app.drawn.targets.extend(choices);
    if let Some(open) = &app.completion {
        let offers = completion::draw(app, open, above_composer, &mut frame.cells);
        app.drawn.targets.extend(offers);
    }
    if app.armed == Some(Armed::Leader) {
        help::leader_menu(app, above_composer, &mut frame.cells);
    }
    frame.cursor = composer::draw(app, app.drawn.composer.0, &mut frame.cells);
    frame
}

/// The transcript, with the side pane if it fits, or whatever has taken their place. Returns the
/// area that scrolls.
fn draw_body(app: &mut App, is_wide: bool, mut area: Rect, cells: &mut Buffer) -> Rect {
    let has_side = is_wide
        && app
            .entry()
            .is_some_and(|entry| side::has_content(&entry.task));
    if let Some(Overlay::Reader(open)) = &mut app.overlay {
        reader::draw(open, &app.theme, inset(area), cells);
        cut_top(&mut area, 1);
        selection::mark_matches(open.needle.as_ref(), app.theme.found, inset(area), cells);
        return inset(area);
    }
    let mut choices = Vec::new();
    match (&app.overlay, side::selected(app)) {
        (Some(Overlay::Race(_)), _) => race::draw(app, inset(area), cells),
        (Some(Overlay::Page { page, .. }), _) => {
            let width = inset(area).width.into();
            let rows = match page {
                Page::Agents => inquiries::agents(app, width),
                Page::Diagnostics => inquiries::diagnostics(app, width),
                Page::Help => help::rows(app, width),
                Page::Resources => resources::rows(app, width),
                Page::Status => status::rows(app, width),
                Page::Aside => across::aside_rows(app, width),
            };
            if let Some(Overlay::Page { scroll, .. }) = &mut app.overlay {
                *scroll = (*scroll).min(rows.len().saturating_sub(area.height.into()));
                paint::rows(&rows[*scroll..], inset(area), cells);
                app.drawn.page_has_more = rows.len() - *scroll > area.height.into();
            }
        }
        (
            Some(Overlay::Menu(Menu {
                topic: Topic::Subagents { is_zoomed: true },
                ..
            })),
            Some(id),
        ) => side::zoomed(app, &id, inset(area), cells),
        (
            Some(Overlay::Menu(Menu {
                topic: Topic::Subagents { .. },
                ..
            })),
            _,
        ) if !has_side => side::draw(app, inset(area), cells),
        (
            Some(Overlay::Menu(Menu {
                topic: Topic::TaskList,
                ..
            })),
            _,
        ) if !is_wide => choices = tasks::list(app, area, cells),

        _ if app.review().is_some() => return review::draw(app, area, cells),
        _ if app.current.is_none() => welcome::draw(app, inset(area), cells),
        _ => {
            if has_side {
                let width = SIDE_WIDTH.min(area.width / 5 * 2);
                area.width -= width + 1;
                paint::divider(
                    Rect {
                        x: area.right(),
                        width: 1,
                        ..area
                    },
                    app.theme.border,
                    cells,
                );
                let side = inset(Rect {
                    x: area.right() + 1,
                    width,
                    ..area
                });
                side::draw(app, side, cells);
                app.drawn.panes.push(side);
            }
            draw_transcript(app, inset(area), cells);
        }
    }
    app.drawn.targets.extend(choices);
    inset(area)
}

/// Just the composer, unless it has to change its size.
pub fn draw_composer(app: &mut App) -> Option<Frame> {
    let (area, most_rows) = app.drawn.composer;
    if composer::height(app, area.width, most_rows) != area.height {
        return None;
    }
    let mut cells = Buffer::empty(area);
    let cursor = composer::draw(app, area, &mut cells);
    Some(Frame {
        cells,
        cursor,
        scrolling: Rect::ZERO,
    })
}

fn draw_transcript(app: &mut App, area: Rect, cells: &mut Buffer) {
    let Some(entry) = app.current.as_ref().and_then(|id| app.board.get_mut(id)) else {
        return;
    };
    let is_browsing = matches!(app.overlay, Some(Overlay::Browse));
    if !is_browsing {
        entry.viewport.drop_cursor();
    }
    app.drawn.targets.push((area, Target::Transcript));
    let Some(history) = &entry.history else {
        return;
    };
    let mut context = Context::new(&app.theme, &app.keymap, &mut app.highlights, &mut app.links)
        .within(&entry.task.identity.dir)
        .beside_request(app.drawn.has_request)
        .folding(&app.config.looks.fold, app.unfolded);
    if entry.viewport.draw(
        &history.main,
        history.older_than.is_some(),
        &mut context,
        area,
        cells,
    ) {
        app.load_older();
    }
    selection::mark_matches(
        app.search.needle.as_ref().filter(|_| is_browsing),
        app.theme.found,
        area,
        cells,
    );
}

fn inset(area: Rect) -> Rect {
    area.inner(Margin::new(1, 0))
}

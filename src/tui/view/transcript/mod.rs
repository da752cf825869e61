//! A window onto a transcript.
//!
//! The reading position names a part of an item, not a row of the whole. So only the parts in view
//! are ever laid out, and what is being read stays put when things above it change height.

mod cursor;

use std::collections::{HashMap, VecDeque};
use std::ops::Range;
use std::rc::Rc;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;

use super::paging::Pieces;
use super::paint;
use crate::model::{Body, Item, Transcript, Voice};
use crate::tui::render::{
    Context, Outline, Part, PartId, Row, Styled, foldable, gutter, indent, is_compact, item_rows,
    part_rows, run_row,
};
use cursor::Marks;

#[derive(Default)]
pub struct Viewport {
    /// `None` follows the end.
    top: Option<Anchor>,
    /// Rows still to move by, which takes a width and so waits for the next frame.
    pending_scroll: isize,
    /// The `seq` at which the reader last looked away. A rule marks what has come since.
    pub last_seen: Option<u64>,
    cache: Cache,
    drawn_top: Option<Anchor>,
    marks: Marks,
}

#[derive(Clone, Copy)]
struct Anchor {
    item_key: u64,
    part: PartId,
    row: usize,
}

/// Holds only what the last frame used.
#[derive(Default)]
struct Cache {
    outlines: HashMap<(u64, u64), Outline>,
    laid: HashMap<(u64, PartId), Laid>,
}

struct Laid {
    stamp: Stamp,
    /// The generation of highlights that it lacked colours from.
    lacked: Option<u64>,
    rows: Rc<[Row]>,
}

/// All that a part's rows depend on.
#[derive(PartialEq)]
struct Stamp {
    revision: u64,
    part: Option<Part>,
    is_arriving: bool,
    /// The items that it stands for.
    run: usize,
    width: usize,
    has_gap: bool,
    is_first_new: bool,
    unfolded: bool,
    has_request: bool,
}

/// An item's index, and one of its parts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Place(usize, PartId);

impl Place {
    fn start_of(item: usize) -> Self {
        Self(item, PartId::default())
    }
}

impl Viewport {
    pub fn is_following(&self) -> bool {
        self.top.is_none()
    }

    pub fn top_item(&self) -> Option<u64> {
        self.top.map(|top| top.item_key)
    }

    pub fn follow(&mut self) {
        (self.top, self.pending_scroll) = (None, 0);
    }

    pub fn scroll(&mut self, rows: isize) {
        // Turning back forgets a move that is still waiting for older items.
        let same_way = self.pending_scroll.signum() == rows.signum();
        self.pending_scroll = rows + if same_way { self.pending_scroll } else { 0 };
    }

    pub fn forget_layout(&mut self) {
        self.cache = Cache::default();
    }

    /// Returns whether older items are wanted.
    pub fn draw(
        &mut self,
        transcript: &Transcript,
        has_older: bool,
        context: &mut Context,
        area: Rect,
        cells: &mut Buffer,
    ) -> bool {
        let (items, height) = (transcript.items(), usize::from(area.height));
        if area.is_empty() || items.is_empty() {
            return has_older && !area.is_empty();
        }
        let awaits_cursor = has_older && self.marks.cursor.is_some_and(|key| key < items[0].key);
        let cursor = self.marks.cursor.filter(|_| !awaits_cursor);
        let cursor = cursor.map(|key| {
            items
                .partition_point(|item| item.key < key)
                .min(items.len() - 1)
        });
        self.marks.cursor = cursor.map(|index| items[index].key).or(self.marks.cursor);
        let mut walk = Walk {
            items,
            marks: &self.marks,
            is_writing: transcript.is_writing(),
            context,
            width: area.width.into(),
            last_seen: self.last_seen,
            old: std::mem::take(&mut self.cache),
            new: Cache::default(),
        };
        let scroll = std::mem::take(&mut self.pending_scroll);
        let anchored = self.top.map(|anchor| walk.find(anchor));
        let start = anchored.unwrap_or_else(|| walk.last_page(height).0);
        let (mut top, mut overshoot) = walk.moved(start, scroll);
        if let (Some(index), 0) = (cursor, scroll) {
            top = walk.showing(index, top, height);
        }
        let mut page = walk.page(top, height + 1);
        let reaches_end = page
            .iter()
            .map(|(_, rows, skip)| rows.len() - skip)
            .sum::<usize>()
            <= height;
        if reaches_end {
            let short_by;
            (top, short_by) = walk.last_page(height);
            overshoot = overshoot.max(short_by);
            page = walk.page(top, height);
        }
        let (Place(item, part), row) = top;
        self.drawn_top = Some(Anchor {
            item_key: items[item].key,
            part,
            row,
        });
        self.top = self.drawn_top.filter(|_| !reaches_end);
        (self.marks.shown, self.cache) = (walk.shown(&page, area), walk.new);
        if !awaits_cursor {
            self.marks.wish = None;
            self.marks.keep_cursor_in_view();
        }
        self.marks.draw_cursor(context.theme, area, cells);
        paint::rows(
            page.iter().flat_map(|(_, rows, skip)| &rows[*skip..]),
            area,
            cells,
        );

        let wants_older = has_older && overshoot > 0;
        if wants_older && scroll < 0 {
            self.pending_scroll = -(overshoot.min(scroll.unsigned_abs()) as isize);
        }
        wants_older || awaits_cursor
    }
}

/// One frame's walk over the parts, laying out those it touches.
struct Walk<'a, 'p> {
    items: &'a VecDeque<Item>,
    marks: &'a Marks,
    is_writing: bool,
    context: &'a mut Context<'p>,
    width: usize,
    last_seen: Option<u64>,
    old: Cache,
    new: Cache,
}

/// A row of a part.
type Top = (Place, usize);

impl Walk<'_, '_> {
    fn find(&mut self, anchor: Anchor) -> Top {
        let index = self
            .items
            .partition_point(|item| item.key < anchor.item_key);
        let index = self.run_at(index.min(self.items.len() - 1)).start;
        let (outline, text) = self.outline(index);
        let place = Place(index, outline.nearest(text, anchor.part));
        (
            place,
            anchor.row.min(self.rows(place).len().saturating_sub(1)),
        )
    }

    fn last_page(&mut self, height: usize) -> (Top, usize) {
        let place = self.end_of(self.run_at(self.items.len() - 1).start);
        let end = self.rows(place).len();
        self.moved((place, end), -(height as isize))
    }

    /// The items that are drawn as one with this: a run of calls that fold, or else itself alone.
    fn run_at(&self, index: usize) -> Range<usize> {
        let folds = |item: &&Item| foldable(&item.body, self.context).is_some();
        let after = self.items.range(index..).take_while(folds).count();
        if after == 0 {
            return index..index + 1;
        }
        let run = index - self.items.range(..index).rev().take_while(folds).count()..index + after;
        match self
            .marks
            .touch(self.items[run.start].key..=self.items[run.end - 1].key)
        {
            true => index..index + 1,
            false => run,
        }
    }

    fn end_of(&mut self, index: usize) -> Place {
        let (outline, text) = self.outline(index);
        Place(index, outline.last(text))
    }

    /// With the item's Markdown, which is empty if it has none.
    fn outline(&mut self, index: usize) -> (&mut Outline, &str) {
        let item = &self.items[index];
        let text = match &item.body {
            Body::Text { text, .. } => text,
            _ => "",
        };
        let key = (item.key, item.rewritten);
        let of_last_frame = || self.old.outlines.remove(&key).unwrap_or_default();
        (
            self.new.outlines.entry(key).or_insert_with(of_last_frame),
            text,
        )
    }
}

impl Pieces for Walk<'_, '_> {
    type Place = Place;

    fn previous(&mut self, Place(item, part): Place) -> Option<Place> {
        let (outline, text) = self.outline(item);
        match outline.before(text, part) {
            Some(part) => Some(Place(item, part)),
            None => Some(self.end_of(self.run_at(item.checked_sub(1)?).start)),
        }
    }

    fn next(&mut self, Place(item, part): Place) -> Option<Place> {
        let (outline, text) = self.outline(item);
        match outline.after(text, part) {
            Some(part) => Some(Place(item, part)),
            None => {
                let next = self.run_at(item).end;
                (next < self.items.len()).then_some(Place::start_of(next))
            }
        }
    }

    fn rows(&mut self, place @ Place(index, id): Place) -> Rc<[Row]> {
        let (outline, text) = self.outline(index);
        let part = outline.part(text, id).cloned();
        let is_first = place == Place::start_of(index);
        let item = &self.items[index];
        let has_gap = match (&part, index.checked_sub(1)) {
            (Some(part), _) if !is_first => !part.continues,
            (_, Some(previous)) => {
                !(is_compact(&item.body) && is_compact(&self.items[previous].body))
            }
            (_, None) => false,
        };
        let is_new = |item: &Item| self.last_seen.is_some_and(|seen| item.key > seen);
        let is_first_new = is_first && index > 0 && is_new(item) && !is_new(&self.items[index - 1]);
        let run = self.items.range(self.run_at(index));
        let is_arriving =
            self.is_writing && index + 1 == self.items.len() && place == self.end_of(index);
        let unfolded = self.context.unfolded || self.marks.opened.contains(&item.key);
        let stamp = Stamp {
            is_first_new,
            revision: match part {
                Some(_) => item.rewritten,
                None => run.clone().map(|item| item.revision).max().unwrap_or(0),
            },
            part: part.clone(),
            is_arriving,
            run: run.len(),
            width: self.width,
            has_gap,
            unfolded,
            has_request: self.context.has_request && part.is_none(),
        };
        let (key, generation) = ((item.key, id), self.context.highlights.generation());
        let cached = self
            .new
            .laid
            .remove(&key)
            .or_else(|| self.old.laid.remove(&key));
        let is_fresh = |laid: &Laid| {
            laid.stamp == stamp && laid.lacked.is_none_or(|lacked| lacked == generation)
        };
        let laid = cached.filter(is_fresh).unwrap_or_else(|| {
            let misses = self.context.highlights.misses();
            let mut rows = match (&item.body, &part) {
                (Body::Text { voice, text, .. }, Some(part)) => {
                    let style = match voice {
                        Voice::Reply => Style::new(),
                        Voice::Reasoning => self.context.theme.reasoning,
                    };
                    let rows = part_rows(
                        text,
                        part,
                        is_arriving,
                        style,
                        self.width.saturating_sub(2),
                        self.context,
                    );
                    indent(rows, gutter("  ", Style::new())).collect()
                }
                _ if run.len() > 1 => {
                    let calls = run.filter_map(|item| foldable(&item.body, self.context));
                    vec![run_row(
                        &calls.collect::<Vec<_>>(),
                        self.width,
                        self.context,
                    )]
                }
                (body, _) => {
                    let for_all = std::mem::replace(&mut self.context.unfolded, unfolded);
                    let rows = item_rows(body, self.width, self.context);
                    self.context.unfolded = for_all;
                    rows
                }
            };
            if is_first_new && !rows.is_empty() {
                rows.insert(
                    0,
                    Styled::of("── new since you last looked ──", self.context.theme.accent)
                        .cut(self.width),
                );
            }
            if has_gap && !rows.is_empty() {
                rows.insert(0, Row::default());
            }
            let lacked = (self.context.highlights.misses() > misses).then_some(generation);
            Laid {
                stamp,
                lacked,
                rows: rows.into(),
            }
        });
        self.new
            .laid
            .entry(key)
            .insert_entry(laid)
            .get()
            .rows
            .clone()
    }
}

//! A review in the transcript's place: what it is of, its files, and its sheet.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;

use super::hints::Hint;
use super::paint::{self, cut_top, height_of};
use super::{inset, sheet};
use crate::model::{ChangedFile, FilePath, LandPreview, Landing, RewindPreview, Scope, Task};
use crate::tui::app::{App, Review, Subject, Summary};
use crate::tui::keymap::Action;
use crate::tui::render::sheet::Writer;
use crate::tui::render::{Breaks, Row, Styled, counted, fit, plural};
use crate::tui::sheet::{Line, Place};
use crate::tui::theme::Theme;

/// From this width the tree stands beside the sheet. Below it, it takes its place while it has the focus.
const TREE_FROM: u16 = 120;
const TREE_WIDTH: u16 = 34;

/// What each row of the last frame showed, for the mouse.
#[derive(Default)]
pub struct Shown {
    tree: (Rect, Vec<Option<usize>>),
    sheet: (Rect, Vec<Place>),
}

impl Shown {
    /// Also whether that is in the tree.
    pub fn at(&self, position: ratatui::layout::Position) -> Option<(Place, bool)> {
        let row = |area: Rect| {
            area.contains(position)
                .then(|| usize::from(position.y - area.y))
        };
        match (row(self.tree.0), row(self.sheet.0)) {
            (Some(row), _) => Some((
                Place {
                    file: (*self.tree.1.get(row)?)?,
                    line: 0,
                },
                true,
            )),
            (_, row) => Some((*self.sheet.1.get(row?)?, false)),
        }
    }
}

/// Returns the area that scrolls.
pub fn draw(app: &mut App, mut area: Rect, cells: &mut Buffer) -> Rect {
    let Some(entry) = app.current.as_ref().and_then(|id| app.board.get_mut(id)) else {
        return area;
    };
    let (theme, Some(review)) = (&app.theme, entry.reviews.last_mut()) else {
        return area;
    };
    let banner = banner(review, &entry.task, theme, inset(area).width.into());
    let most = area.height / 2;
    paint::rows(
        &banner,
        inset(cut_top(&mut area, height_of(banner.len()).min(most))),
        cells,
    );

    let is_roomy = area.width >= TREE_FROM;
    let width = match review.sheet.files.len() {
        _ if review.tree_has_focus && !is_roomy => area.width,
        1.. if is_roomy
            && (review.tree_has_focus || !review.is_zoomed && !review.sheet.shows_all) =>
        {
            TREE_WIDTH
        }
        _ => 0,
    };
    let tree = Rect {
        width: width.saturating_sub(1),
        ..area
    };
    let files = sheet::tree(&review.sheet, theme, review.tree_has_focus, tree, cells);
    (area.x, area.width) = (area.x + width, area.width - width);
    if width > 0 && area.width > 0 {
        paint::divider(Rect { width: 1, ..area }, theme.border, cells);
        (area.x, area.width) = (area.x + 1, area.width - 1);
    }
    area.width = area.width.saturating_sub(1);
    let writer = Writer {
        theme,
        highlights: &mut app.highlights,
        sought: review.sought.as_ref(),
        width: area.width.saturating_sub(1).into(),
        is_split: review.sheet.is_split(),
    };
    let places = sheet::draw(
        &mut review.sheet,
        writer,
        !review.tree_has_focus,
        area,
        cells,
    );
    app.drawn.review = Shown {
        tree: (tree, files),
        sheet: (area, places),
    };
    app.fetch_for_review();
    area
}

fn banner(review: &Review, task: &Task, theme: &Theme, width: usize) -> Vec<Row> {
    let title = match (&review.subject, review.summary()) {
        (Subject::Changes(_), Some(Summary::Changes(changes))) => scopes(changes.scope, theme),
        (Subject::Changes(scope), _) => scopes(*scope, theme),
        (Subject::File(_), _) => return Vec::new(),
        (Subject::Rewind(turn), _) => {
            Styled::of(&format!("Rewind to before turn {turn}"), theme.heading)
        }
        (_, Some(Summary::Landing(preview))) => ways(preview, theme),
        (Subject::Landing, _) => Styled::of("Land", theme.heading),
    };
    let lines = match &review.summary {
        None => vec![Styled::of("Reading the files…", theme.muted)],
        Some(Err(refusal)) => vec![Styled::of(&refusal.message, theme.attention)],
        Some(Ok(Summary::Changes(changes))) if changes.files.is_empty() => {
            vec![
                Styled::of(&changes.label, theme.muted),
                Styled::of("\nNo changes.", Style::new()),
            ]
        }
        Some(Ok(Summary::Changes(changes))) => {
            return vec![
                fit(&title, &totals(review, task, theme), width),
                Styled::of(&changes.label, theme.muted).cut(width),
            ];
        }
        Some(Ok(Summary::Rewind(preview))) => rewinding(preview, theme),
        Some(Ok(Summary::Landing(preview))) => landing(preview, theme),
        Some(Ok(Summary::File)) => Vec::new(),
    };
    let lines = lines
        .iter()
        .flat_map(|line| line.wrap(width, Breaks::Words));
    [fit(&title, &totals(review, task, theme), width)]
        .into_iter()
        .chain(lines)
        .chain([Row::default()])
        .collect()
}

fn tabs<'a>(names: impl IntoIterator<Item = (&'a str, bool)>, theme: &Theme) -> Styled {
    names.into_iter().fold(
        Styled::default(),
        |tabs, (name, is_chosen)| match is_chosen {
            true => tabs.and(&format!("[{name}]"), theme.accent.bold()),
            false => tabs.and(&format!(" {name} "), theme.muted),
        },
    )
}

fn scopes(shown: Scope, theme: &Theme) -> Styled {
    let name = |scope: Scope| match shown {
        Scope::Turn(Some(turn)) if scope.name() == shown.name() => format!("turn {turn}"),
        _ => scope.name().to_owned(),
    };
    let names = Scope::ALL.map(|scope| (name(scope), scope.name() == shown.name()));
    tabs(
        names
            .iter()
            .map(|(name, is_shown)| (name.as_str(), *is_shown)),
        theme,
    )
}

fn ways(preview: &LandPreview, theme: &Theme) -> Styled {
    let mut title = Styled::of(&format!("Land on {}  ", preview.base), theme.heading);
    let all = [
        (Landing::Squash, "squash"),
        (Landing::Merge, "merge"),
        (Landing::Rebase, "rebase"),
        (Landing::PullRequest, "pull request"),
    ];
    let offered = all
        .iter()
        .filter(|(way, _)| preview.ways.len() > 1 && preview.ways.contains(way));
    title.append(tabs(
        offered.map(|(way, name)| (*name, preview.ways.first() == Some(way))),
        theme,
    ));
    title
}

fn totals(review: &Review, task: &Task, theme: &Theme) -> Styled {
    let files = review.summary().map(Summary::files).unwrap_or_default();
    let mut totals = Styled::default();
    if let (count @ 1.., false) = (task.work.comments.len(), review.is_preview()) {
        totals.push(&format!("{}  ", plural(count, "comment")), theme.accent);
    }
    if !files.is_empty() {
        let seen = review
            .sheet
            .files
            .iter()
            .filter(|file| file.is_seen)
            .count();
        totals.push(
            &if seen > 0 {
                format!("{seen}/{} seen", files.len())
            } else {
                plural(files.len(), "file")
            },
            theme.muted,
        );
        let sum = |count: fn(&ChangedFile) -> usize| files.iter().map(count).sum();
        totals.append(counted(
            sum(|file| file.additions),
            sum(|file| file.deletions),
            theme,
        ));
    }
    totals
}

fn rewinding(preview: &RewindPreview, theme: &Theme) -> Vec<Styled> {
    let mut lines = vec![
        Styled::of("› ", theme.accent)
            .and(&crate::model::text::headline(&preview.prompt), theme.strong),
    ];
    lines.push(match &preview.files {
        Ok(files) if files.is_empty() => Styled::of("No file would change.", theme.muted),
        Ok(_) => Styled::of("Rewinding the code makes the changes below.", theme.muted),
        Err(reason) => Styled::of(reason, theme.attention),
    });
    if !preview.spared.is_empty() {
        let spared = format!(
            "Left as they are, as others have since edited the same lines: {}.",
            FilePath::list(&preview.spared)
        );
        lines.push(Styled::of(&spared, theme.attention));
    }
    if preview.is_primed {
        lines.push(Styled::of("This agent cannot go back by itself, so a new conversation is primed from the transcript.", theme.muted));
    }
    lines
}

fn landing(preview: &LandPreview, theme: &Theme) -> Vec<Styled> {
    let warnings = preview
        .warnings
        .iter()
        .map(|warning| Styled::of(warning, theme.attention));
    warnings
        .chain([Styled::of(preview.message.trim(), theme.strong)])
        .collect()
}

pub fn hints(app: &App, review: &Review) -> Vec<Hint> {
    use Action::*;
    let (sheet, line) = (&review.sheet, review.sheet.line(review.sheet.cursor));
    let is_diff = matches!(review.subject, Subject::Changes(_));
    let has_comments = app
        .entry()
        .is_some_and(|entry| !entry.task.work.comments.is_empty());
    let is_code =
        matches!(line, Some(Line::Same { .. } | Line::Change { .. })) || sheet.is_selecting();
    let is_on_comment = matches!(line, Some(Line::Comment { .. }));
    let is_ready = app.now >= review.answerable_from;
    let has_files = !sheet.files.is_empty();
    let offers: &[(bool, Action, &str)] = &match review.summary() {
        _ if review.is_underway => return vec![("…".to_owned(), "working")],
        _ if review.sought.is_some() => vec![
            (true, NextFile, "next hit"),
            (true, PreviousFile, "previous"),
            (true, Back, "end the search"),
        ],
        Some(Summary::Rewind(preview)) => vec![
            (is_ready && preview.files.is_ok(), RewindBoth, "rewind both"),
            (has_files, RewindCode, "code"),
            (true, RewindConversation, "conversation"),
            (true, Back, "back"),
            (true, Fork, "fork"),
            (preview.files.is_ok(), ForkInWorktree, "in a worktree"),
        ],
        Some(Summary::Landing(preview)) => vec![
            (is_ready, Land, "land"),
            (true, Edit, "edit the message"),
            (preview.ways.len() > 1, NextWay, "another way"),
            (true, Back, "back"),
        ],
        _ if review.is_preview() => vec![(true, Back, "back")],
        _ if review.tree_has_focus => vec![
            (true, Open, "open"),
            (true, MarkSeen, "seen"),
            (true, UndoChange, "undo"),
            (true, Back, "back"),
        ],
        _ => vec![
            (true, Back, "close"),
            (true, Help, "help"),
            (has_comments, SendComments, "send comments"),
            (is_code || line == Some(Line::Name), Comment, "comment"),
            (is_on_comment, Comment, "edit"),
            (is_on_comment, Stop, "remove"),
            (matches!(line, Some(Line::Fold { .. })), Open, "unfold"),
            (is_diff && has_files && !is_on_comment, NextHunk, "hunk"),
            (is_diff && has_files, MarkSeen, "seen"),
            (
                is_diff && (line == Some(Line::Name) || !sheet.selected_hunks().is_empty()),
                UndoChange,
                "undo",
            ),
            (is_diff && has_files, Land, "land"),
            (is_diff, NextScope, "scope"),
            (is_diff && has_files, FileTree, "files"),
            (
                is_diff && has_files,
                SideBySide,
                if sheet.is_split() {
                    "unified"
                } else {
                    "side by side"
                },
            ),
            (has_files, Edit, "edit"),
            (has_files, Filter, "find"),
            (true, OpenFile, "open a file"),
        ],
    };
    let offered = offers.iter().filter(|(is_offered, ..)| *is_offered);
    offered
        .map(|&(_, action, meaning)| (app.keymap.key(review.keys(), action), meaning))
        .collect()
}

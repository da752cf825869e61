//! The card of the user's latest `!` command.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;

use super::hints;
use super::paint::{self, BOX_COLUMNS, Labels, cut_bottom, height_of};
use crate::model::text::headline;
use crate::tui::app::{App, RunState};
use crate::tui::keymap::{Action, KeyScope};
use crate::tui::render::{Breaks, Styled};

pub fn draw(app: &App, area: &mut Rect, cells: &mut Buffer) {
    let Some(run) = app.shell_runs().next_back().filter(|_| area.height >= 6) else {
        return;
    };
    let (theme, width) = (
        &app.theme,
        usize::from(area.width.saturating_sub(BOX_COLUMNS)),
    );
    let most = usize::from(area.height / 2 - 2);
    let output = match run.end(4 * width * (most + 1)) {
        nothing if nothing.is_empty() => Styled::of("no output", theme.muted),
        output => Styled::of(&output, Style::new()),
    };
    let rows: Vec<_> = output.wrap(width, Breaks::Anywhere).collect();
    let shown = &rows[rows.len().saturating_sub(most)..];

    let (state, dismissal) = match &run.state {
        RunState::Running => (Styled::of("● running", theme.working), "stop"),
        RunState::Done => (Styled::of("✓ done", theme.success), "drop"),
        RunState::Failed(fault) => (Styled::of(&format!("✗ {fault}"), theme.failure), "drop"),
    };
    let mut bottom_left = match app.shell_runs().count() - 1 {
        0 => Styled::of("goes with your next message · ", theme.muted),
        earlier => Styled::of(
            &format!("this and {earlier} more go with your next message · "),
            theme.muted,
        ),
    };
    let keys = [(
        app.keymap.key(KeyScope::Anywhere, Action::Escape),
        dismissal,
    )];
    bottom_left.append(hints::line(
        keys,
        width.saturating_sub(bottom_left.width()),
        theme,
    ));
    let labels = Labels {
        top_left: Styled::of("! ", theme.accent).and(&headline(&run.line), Style::new()),
        top_right: state,
        bottom_left,
    };
    let inner = paint::boxed(
        &labels,
        theme.border,
        cut_bottom(area, height_of(shown.len() + 2)),
        cells,
    );
    paint::rows(shown, inner, cells);
}

//! A task's services, each with its state, its address and the end of its output.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;

use super::paint::{self, cut_top, height_of};
use crate::model::text::{clean, headline};
use crate::model::{Health, Service, ServiceOwner, ServiceStatus};
use crate::tui::app::{App, Choice, Target};
use crate::tui::render::{Links, Row, Styled, ruled};
use crate::tui::theme::Theme;

const MOST_OUTPUT_ROWS: usize = 12;

/// Takes what it needs from the top of `area`, and at most `most` rows.
pub fn draw(app: &mut App, area: &mut Rect, most: u16, cells: &mut Buffer) {
    let selected = app.selected_service().map(|it| it.name.clone());
    let has_keys = app.is_in_side_pane();
    let Some(entry) = app.current.as_ref().and_then(|id| app.board.get(id)) else {
        return;
    };
    let (theme, services, width) = (&app.theme, &entry.task.services, usize::from(area.width));
    if services.is_empty() {
        return;
    }
    let live = services.iter().filter(|it| it.condition.is_live()).count();
    let title =
        Styled::of("Services", theme.heading).and(&format!("  {live} running"), theme.muted);
    let room = usize::from(most.min(area.height)).saturating_sub(1);
    paint::rows([&title.cut(width)], cut_top(area, 1), cells);

    let each = (room / services.len()).max(1);
    let position = services
        .iter()
        .position(|it| Some(&it.name) == selected.as_ref());
    let first = paint::scroll_to_show(position.unwrap_or(0) + 1, height_of(room / each));
    for service in services.iter().skip(first).take(room / each) {
        let is_selected = Some(&service.name) == selected.as_ref();
        let mark = super::side::mark(app, is_selected);
        let head = head(service, mark, width, theme, &mut app.links);
        let mut rows = vec![head.style(if is_selected {
            theme.selected
        } else {
            Style::new()
        })];
        let below = |text: &str, style| {
            Styled::of(if has_keys { "    " } else { "  " }, Style::new())
                .and(&headline(&clean(text)), style)
                .cut(width)
        };
        rows.extend(
            service
                .condition
                .fault
                .iter()
                .map(|fault| below(fault, theme.failure)),
        );
        let output = app
            .service_outputs
            .get(&service.output)
            .map_or("", String::as_str);
        let lines = output.lines().rev().filter(|line| !line.trim().is_empty());
        let lines: Vec<_> = lines
            .take(each.saturating_sub(rows.len()).min(MOST_OUTPUT_ROWS))
            .collect();
        rows.extend(lines.iter().rev().map(|line| below(line, theme.muted)));
        let place = cut_top(area, height_of(rows.len().min(each)));
        paint::rows(&rows, place, cells);
        app.drawn
            .targets
            .push((place, Target::from(Choice::Service(service.name.clone()))));
    }
    cut_top(area, 1);
}

/// For where there is no room for the pane. Those that want the user's eye come first.
pub fn summary(app: &mut App) -> Styled {
    let entry = app.current.as_ref().and_then(|id| app.board.get(id));
    let services = entry.iter().flat_map(|entry| &entry.task.services);
    let mut services: Vec<_> = services.collect();
    services.sort_by_key(|it| (it.condition.fault.is_none(), !it.preview));
    let (mut line, mut has_link) = (Styled::default(), false);
    for service in services {
        let (glyph, style) = glyph(service, &app.theme);
        line.push(
            &format!("{}{glyph} ", if line.is_empty() { "" } else { "  " }),
            style,
        );
        line.push(&format!("{} ", service.name), app.theme.muted);
        match service.link() {
            Some(url) if service.condition.fault.is_none() && !has_link => {
                line.push(url, app.theme.link.patch(app.links.to(url)));
                has_link = true;
            }
            _ => line.push(service.standing(), app.theme.muted),
        }
    }
    line
}

fn head(service: &Service, mark: &str, width: usize, theme: &Theme, links: &mut Links) -> Row {
    let (glyph, style) = glyph(service, theme);
    let mut left = Styled::of(mark, theme.accent)
        .and(glyph, style)
        .and(&format!(" {}", service.name), theme.strong);
    if let Some(url) = service.link() {
        left = left
            .and(" ", Style::new())
            .and(url, theme.link.patch(links.to(url)));
    }
    let kind = match service.owner {
        _ if service.preview => " preview",
        ServiceOwner::Project => " shared",
        ServiceOwner::External => " external",
        ServiceOwner::Task => "",
    };
    let right = Styled::of(service.standing(), style);
    if left.width() + kind.len() + right.width() + 3 <= width {
        left.push(kind, theme.muted);
    }
    ruled(&left, &right, width, theme.border)
}

fn glyph(service: &Service, theme: &Theme) -> (&'static str, Style) {
    match (service.condition.status, service.condition.health) {
        (ServiceStatus::Starting, _) => ("○", theme.working),
        (ServiceStatus::Running, Health::Unhealthy) => ("!", theme.attention),
        (ServiceStatus::Running, _) => ("●", theme.success),
        (ServiceStatus::Stopped, _) => ("■", theme.muted),
        (ServiceStatus::Failed, _) => ("✗", theme.failure),
    }
}

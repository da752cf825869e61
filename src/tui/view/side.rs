//! The services, the plan, and the subagents and background commands with what each is doing.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;

use super::paint::{self, cut_top, height_of};
use crate::model::text::headline;
use crate::model::{
    Step, StepStatus, Subagent, SubagentId, SubagentKind, SubagentStatus, Task, Transcript,
};
use crate::tui::app::{App, Choice, Target};
use crate::tui::render::{Context, Row, Styled, duration, plural, ruled, tokens, width_of};
use crate::tui::theme::Theme;

/// Fewer rows than this say too little to be worth a live transcript.
const LEAST_TAIL: u16 = 2;

pub fn has_content(task: &Task) -> bool {
    has_agents_work(task) || !task.services.is_empty()
}

fn has_agents_work(task: &Task) -> bool {
    !(task.subagents.is_empty() && task.plan.is_empty())
}

/// Such as `2 subagents running · plan 2/5`, for where there is no room for the pane.
pub fn summary(task: &Task) -> String {
    let count = |kind, is_running| {
        task.subagents
            .iter()
            .filter(|one| one.spawn.kind == kind && one.is_running() == is_running)
            .count()
    };
    let is_running = task.running_subagents() > 0;
    let counts = [
        (SubagentKind::Agent, "subagent"),
        (SubagentKind::Command, "command"),
    ]
    .map(|(kind, noun)| (count(kind, is_running), noun));
    let work = counts
        .into_iter()
        .filter(|&(count, _)| count > 0)
        .map(|(count, noun)| plural(count, noun))
        .reduce(|a, b| format!("{a} and {b}"));
    let parts = work
        .map(|work| work + if is_running { " running" } else { " finished" })
        .into_iter();
    let plan = (!task.plan.is_empty()).then(|| format!("plan {}", progress(&task.plan)));
    parts.chain(plan).collect::<Vec<_>>().join(" · ")
}

fn progress(plan: &[Step]) -> String {
    format!(
        "{}/{}",
        plan.iter()
            .filter(|step| step.status == StepStatus::Completed)
            .count(),
        plan.len()
    )
}

/// The subagent that the keys are for, if the pane has them.
pub fn selected(app: &App) -> Option<SubagentId> {
    let menu = app.menu()?;
    match app.selection(menu)? {
        Choice::Subagent(id) => Some(id),
        _ => None,
    }
}

pub fn draw(app: &mut App, mut area: Rect, cells: &mut Buffer) {
    let is_crowded = app
        .entry()
        .is_some_and(|entry| has_agents_work(&entry.task));
    let most = if is_crowded {
        area.height / 3
    } else {
        area.height
    };
    super::services::draw(app, &mut area, most, cells);
    let Some(task) = app.entry().map(|entry| &entry.task) else {
        return;
    };
    let (theme, width, selected) = (&app.theme, usize::from(area.width), selected(app));
    if !has_content(task) {
        return paint::rows(
            [&Styled::of(
                "No subagents, background commands, services or plan.",
                theme.muted,
            )
            .cut(width)],
            area,
            cells,
        );
    }
    if !task.plan.is_empty() {
        let most = if task.subagents.is_empty() {
            area.height
        } else {
            area.height / 3
        };
        plan(
            &task.plan,
            theme,
            cut_top(&mut area, height_of(task.plan.len() + 1).min(most)),
            cells,
        );
        cut_top(&mut area, 1);
    }
    if task.subagents.is_empty() {
        return;
    }
    let has = |kind| task.subagents.iter().any(|one| one.spawn.kind == kind);
    let title = match (has(SubagentKind::Agent), has(SubagentKind::Command)) {
        (true, true) => "Subagents and commands",
        (true, false) => "Subagents",
        (false, _) => "Background commands",
    };
    let count = match task.running_subagents() {
        0 => format!("  {} finished", task.subagents.len()),
        running => format!("  {running} running"),
    };
    let title = Styled::of(title, theme.heading).and(&count, theme.muted);
    paint::rows([&title.cut(width)], cut_top(&mut area, 1), cells);

    // All get a live tail if there is room, else those that run, else none.
    let tree = task.subagent_tree();
    let spare = area.height.saturating_sub(height_of(tree.len()));
    let share = |count: usize| {
        spare
            .checked_div(height_of(count))
            .filter(|&rows| rows > LEAST_TAIL)
    };
    let (for_all, for_running) = (share(tree.len()), share(task.running_subagents()));
    let position = tree
        .iter()
        .position(|(_, subagent)| Some(&subagent.spawn.id) == selected.as_ref());
    let (mut tails, mut targets) = (Vec::new(), Vec::new());
    for (depth, subagent) in tree.into_iter().skip(paint::scroll_to_show(
        position.unwrap_or(0) + 1,
        area.height,
    )) {
        let is_selected = Some(&subagent.spawn.id) == selected.as_ref();
        targets.push((
            area,
            Target::from(Choice::Subagent(subagent.spawn.id.clone())),
        ));
        let mark = mark(app, is_selected);
        let row = head(app, task, subagent, depth, mark, width);
        paint::rows(
            [&row.style(if is_selected {
                theme.selected
            } else {
                Style::new()
            })],
            cut_top(&mut area, 1),
            cells,
        );
        if let Some(rows) = for_all.or(for_running.filter(|_| subagent.is_running())) {
            let margin = height_of(2 * depth + 2 + width_of(mark)).min(area.width / 2);
            let place = cut_top(&mut area, rows);
            tails.push((
                subagent.spawn.id.clone(),
                Rect {
                    x: place.x + margin,
                    width: place.width - margin,
                    height: rows - 1,
                    ..place
                },
            ));
        }
    }
    app.drawn.targets.extend(targets);
    for (id, place) in tails {
        transcript(app, &id, false, place, cells);
    }
}

/// What a row begins with.
pub fn mark(app: &App, is_selected: bool) -> &'static str {
    match (app.is_in_side_pane(), is_selected) {
        (false, _) => "",
        (true, true) => "› ",
        (true, false) => "  ",
    }
}

/// One subagent, with all the room there is.
pub fn zoomed(app: &mut App, id: &SubagentId, mut area: Rect, cells: &mut Buffer) {
    let Some((task, subagent)) = app
        .entry()
        .and_then(|entry| Some((&entry.task, entry.task.subagent(id)?)))
    else {
        return;
    };
    let row = head(app, task, subagent, 0, "", area.width.into()).style(app.theme.selected);
    paint::rows([&row], cut_top(&mut area, 1), cells);
    transcript(app, id, true, area, cells);
}

fn head(
    app: &App,
    task: &Task,
    subagent: &Subagent,
    depth: usize,
    mark: &str,
    width: usize,
) -> Row {
    let theme = &app.theme;
    let is_waiting = task
        .requests
        .iter()
        .any(|request| request.subagent.as_ref() == Some(&subagent.spawn.id));
    let (glyph, style, word) = match subagent.status {
        SubagentStatus::Running if is_waiting => ("◆", theme.attention, "waits "),
        SubagentStatus::Running if subagent.stopping => ("●", theme.muted, "stopping "),
        SubagentStatus::Running => ("●", theme.working, ""),
        SubagentStatus::Completed => ("✓", theme.success, ""),
        SubagentStatus::Failed => ("✗", theme.failure, "failed "),
        SubagentStatus::Cancelled => ("■", theme.muted, "stopped "),
        SubagentStatus::Interrupted => ("■", theme.muted, "interrupted "),
    };
    let branch = if depth > 0 {
        format!("{}└ ", "  ".repeat(depth - 1))
    } else {
        String::new()
    };
    let prompt = if subagent.spawn.kind == SubagentKind::Command {
        "$ "
    } else {
        ""
    };
    let role = subagent.spawn.role.as_ref().map(|role| format!("  {role}"));
    let left = Styled::of(mark, theme.accent)
        .and(&branch, theme.border)
        .and(glyph, style)
        .and(
            &format!(" {prompt}{}", headline(&subagent.spawn.description)),
            theme.strong,
        )
        .and(&role.unwrap_or_default(), theme.muted);
    let used = subagent
        .usage
        .context_tokens
        .map(|count| format!("{} · ", tokens(count.into())));
    let time = duration(
        subagent
            .ended
            .unwrap_or(app.now)
            .duration_since(subagent.started),
    );
    ruled(
        &left,
        &Styled::of(word, style).and(&format!("{}{time}", used.unwrap_or_default()), theme.muted),
        width,
        theme.border,
    )
}

fn transcript(app: &mut App, id: &SubagentId, is_zoomed: bool, area: Rect, cells: &mut Buffer) {
    let Some(entry) = app
        .current
        .as_ref()
        .and_then(|task| app.board.get_mut(task))
    else {
        return;
    };
    let Some(history) = &entry.history else {
        return;
    };
    // A command, or a subagent that reports only its result, has just the call that started it.
    let (own, call) = (
        history
            .subagents
            .get(id)
            .filter(|own| !own.items().is_empty()),
        history.call_for(id),
    );
    let stand_in = call
        .filter(|_| own.is_none())
        .cloned()
        .map(Transcript::from)
        .unwrap_or_default();
    let mut context = Context::new(&app.theme, &app.keymap, &mut app.highlights, &mut app.links)
        .within(&entry.task.identity.dir)
        .beside_request(app.drawn.has_request)
        .folding(
            &app.config.looks.fold,
            app.unfolded || (is_zoomed && own.is_none()),
        );
    let viewport = entry.subagent_viewports.entry(id.clone()).or_default();
    if !is_zoomed {
        viewport.follow();
    }
    let has_older = is_zoomed && history.older_than.is_some() && call.is_none();
    if viewport.draw(
        own.unwrap_or(&stand_in),
        has_older,
        &mut context,
        area,
        cells,
    ) {
        app.load_older();
    }
}

fn plan(steps: &[Step], theme: &Theme, mut area: Rect, cells: &mut Buffer) {
    let width = usize::from(area.width);
    let title =
        Styled::of("Plan", theme.heading).and(&format!("  {}", progress(steps)), theme.muted);
    paint::rows([&title.cut(width)], cut_top(&mut area, 1), cells);
    let current = steps
        .iter()
        .position(|step| step.status != StepStatus::Completed)
        .unwrap_or(0);
    let visible = steps.iter().skip(paint::scroll_to_show(
        (current + 2).min(steps.len()),
        area.height,
    ));
    let row = |step: &Step| {
        let (glyph, style, text) = match step.status {
            StepStatus::Pending => ("○ ", theme.muted, Style::new()),
            StepStatus::InProgress => ("● ", theme.working, theme.strong),
            StepStatus::Completed => ("✓ ", theme.success, theme.muted),
            StepStatus::Failed => ("✗ ", theme.failure, Style::new()),
        };
        Styled::of(glyph, style)
            .and(&headline(&step.text), text)
            .cut(width)
    };
    paint::rows(
        &visible
            .take(area.height.into())
            .map(row)
            .collect::<Vec<_>>(),
        area,
        cells,
    );
}

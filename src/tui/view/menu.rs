//! A list to choose from, above the composer.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;

use super::Targets;
use super::paint::{self, cut_bottom};
use crate::config::ProjectConfig;
use crate::model::text::{headline, reveal};
use crate::model::{RuleList, Settings};
use crate::session::Origin;
use crate::tui::app::slash::COMMANDS;
use crate::tui::app::{App, Choice, Menu, Role, Topic, TurnFor};
use crate::tui::app::{Search, Target};
use crate::tui::keymap::{Action, KeyScope};
use crate::tui::render::{Styled, duration, plural, short_name};

/// A longer list scrolls, unless the screen is so tall that this would be under half of it.
const ROWS: u16 = 18;
const NO_AGENT: &str = "No agent that is installed matches.";
const NAME_CELLS: usize = 18;

pub fn draw(app: &App, menu: &Menu, mut area: Rect, cells: &mut Buffer) -> Targets {
    let theme = &app.theme;
    let (title, remark, when_empty) = words(app, &menu.topic);
    let mut title = Styled::of(title, theme.heading);
    if !remark.is_empty() {
        title.push(&format!("  {}", headline(&remark)), theme.muted);
    }
    let choices = app.choices(menu);
    let Some(last) = choices.len().checked_sub(1) else {
        let next = next_step(&menu.topic)
            .map(|(scope, action, does)| format!(" {} {does}.", app.keymap.key(scope, action)));
        paint::remark(
            title,
            &format!("{when_empty}{}", next.unwrap_or_default()),
            theme,
            area,
            cells,
        );
        return Targets::new();
    };
    let row = |index: usize| {
        let (label, detail) = describe(app, &choices[index]).unwrap_or_default();
        (label, Styled::of(&detail, theme.muted))
    };
    let (selection, rows) = (
        (menu.selected.min(last), choices.len()),
        ROWS.max(area.height / 2),
    );
    paint::choices(
        title,
        selection,
        row,
        theme,
        cut_bottom(&mut area, rows),
        cells,
    )
    .map(|(place, index)| (place, Target::from(choices[index].clone())))
    .collect()
}

/// What would fill a list that is empty.
fn next_step(topic: &Topic) -> Option<(KeyScope, Action, &'static str)> {
    match topic {
        Topic::AllTasks => Some((KeyScope::Leader, Action::NewTask, "starts a new one")),
        Topic::Queue => Some((
            KeyScope::Composer,
            Action::Queue,
            "queues the draft while a turn runs",
        )),
        Topic::Palette | Topic::History => Some((
            KeyScope::Leader,
            Action::Find,
            "searches what was said in every task",
        )),
        _ => None,
    }
}

/// The title, a remark beside it, and what to say when there is nothing to choose.
fn words(app: &App, topic: &Topic) -> (&'static str, String, &'static str) {
    let none = String::new;
    match topic {
        Topic::TaskList | Topic::AllTasks | Topic::Subagents { .. } => {
            ("Tasks", none(), "No task matches.")
        }
        Topic::FindSubagent => ("Subagents, commands and services", none(), "None matches."),
        Topic::Queue => {
            let is_paused = app.entry().is_some_and(|entry| entry.task.queue_paused);
            (
                "Queue",
                if is_paused {
                    "paused".to_owned()
                } else {
                    none()
                },
                "Nothing is queued.",
            )
        }
        Topic::Rules => (
            "Rules",
            "deny wins, in every mode".to_owned(),
            "No rules yet. Answering a request for this task, or always, makes one.",
        ),
        Topic::Models => {
            let remark = app
                .models
                .get(app.agent())
                .and_then(|catalogue| catalogue.remark.clone());
            ("Model", remark.unwrap_or_default(), "")
        }
        Topic::Efforts(model) => (
            "Effort",
            format!("for {}", model.name),
            "No effort matches.",
        ),
        Topic::Conversations => (
            "Import",
            "from your agents' own history of this project".to_owned(),
            "None found so far. Each agent is asked in turn.",
        ),
        Topic::Files => ("Files", none(), "No file matches."),
        Topic::Turns(TurnFor::Diff) => ("Turns", none(), "No turn matches."),
        Topic::Turns(TurnFor::Rewind) => (
            "Rewind",
            "to before which turn? You see what would change first".to_owned(),
            "No turn matches.",
        ),
        Topic::Palette => ("Actions and tasks", none(), "No action or task matches."),
        Topic::History => ("History", none(), "Nothing that you have sent matches."),
        Topic::Copy(_) => ("Copy", none(), ""),
        Topic::Find => {
            let Search {
                needle,
                hits,
                is_running,
                is_everywhere,
                ..
            } = &app.search;
            let title = if *is_everywhere {
                "Find in all tasks"
            } else {
                "Find in this task"
            };
            match hits.len() {
                _ if needle.is_none() => (
                    title,
                    none(),
                    "Messages, replies, commands and their output are searched. Case counts only if you type a capital.",
                ),
                _ if *is_running => (title, "searching…".to_owned(), ""),
                0 => (title, none(), "Nothing matches."),
                Search::MOST_HITS => (title, format!("the latest {}", Search::MOST_HITS), ""),
                count => (title, plural(count, "hit"), ""),
            }
        }
        Topic::Agents(Role::Racer) => (
            "Race",
            "between which agents? Tick two or more".to_owned(),
            NO_AGENT,
        ),
        Topic::Agents(Role::Successor) => (
            "Hand off",
            "to which agent? You see its brief first".to_owned(),
            NO_AGENT,
        ),
        Topic::Agents(Role::Reviewer) => (
            "Second opinion",
            "from which agent? It can only read".to_owned(),
            NO_AGENT,
        ),
        Topic::Themes => ("Theme", none(), "No theme matches."),
        Topic::Projects => (
            "Project",
            none(),
            "No project matches. Start agent-tui in a directory to add it.",
        ),
    }
}

/// What stands on the left of a choice's row, and on its right.
fn describe(app: &App, choice: &Choice) -> Option<(Styled, String)> {
    let (theme, plain) = (&app.theme, |text: &str| Styled::of(text, Style::new()));
    let current_if = |is_current: bool| if is_current { "current" } else { "" }.to_owned();
    Some(match choice {
        Choice::Task(id) => {
            let task = &app.board.get(id)?.task;
            let (glyph, style) = paint::glyph(task.state(), theme);
            let label = Styled::of(glyph, style)
                .and(&format!(" {}  ", task.name()), Style::new())
                .and(task.title.as_deref().unwrap_or_default(), theme.muted);
            let age = duration(app.now.duration_since(task.updated));
            (
                label,
                format!(
                    "{} · {} · {} · {age} ago",
                    task.standing(),
                    task.identity.agent,
                    app.project_name(task)
                ),
            )
        }
        Choice::Queued(id) => {
            let mut queue = app.entry()?.task.queue.iter().zip(1..);
            let (message, position) = queue.find(|(message, _)| message.id == *id)?;
            (
                Styled::of(&format!("{position}  "), theme.muted)
                    .and(&headline(&message.text), Style::new()),
                String::new(),
            )
        }
        Choice::Rule(sourced) => {
            let style = match sourced.list {
                RuleList::Allow => theme.success,
                RuleList::Ask => theme.attention,
                RuleList::Deny => theme.failure,
            };
            let origin = match sourced.origin {
                Origin::User => "config.toml".to_owned(),
                Origin::Project => ProjectConfig::FILE.to_owned(),
                Origin::UntrustedProject => format!("{}, not trusted: off", ProjectConfig::FILE),
                Origin::Task => "this task".to_owned(),
            };
            (
                Styled::of(&format!("{:6}", sourced.list.name()), style)
                    .and(&reveal(&sourced.rule.to_string()), Style::new()),
                origin,
            )
        }
        Choice::Model(model) => {
            let id = model.as_ref().map(|model| &model.id);
            let name = model
                .as_ref()
                .filter(|model| !model.name.eq_ignore_ascii_case(&model.id))
                .map_or("", |model| &model.name);
            let label = plain(id.map_or(Settings::DEFAULT, String::as_str))
                .and(&format!("  {name}"), theme.muted);
            (label, current_if(id == app.settings().model.as_ref()))
        }
        Choice::Effort(effort) => (
            plain(effort),
            current_if(
                app.settings()
                    .effort
                    .as_deref()
                    .unwrap_or(Settings::DEFAULT)
                    == effort,
            ),
        ),
        Choice::File(path) => (plain(path), String::new()),
        Choice::Turn(number) => {
            let work = &app.entry()?.task.work;
            let turn = work.turns.iter().find(|turn| turn.number == *number)?;
            let is_quiet = work.span_of(*number).is_some_and(|span| {
                span.after
                    .as_ref()
                    .is_some_and(|after| after.id == span.before.id)
            });
            let remarks = [
                (turn.is_forgotten, "forgotten · "),
                (is_quiet, "no changes · "),
            ];
            let remarks: String = remarks
                .iter()
                .filter(|(applies, _)| *applies)
                .map(|(_, words)| *words)
                .collect();
            let label =
                Styled::of(&format!("{number}  "), theme.muted).and(&turn.prompt, Style::new());
            (
                label,
                format!("{remarks}{} ago", duration(app.now.duration_since(turn.at))),
            )
        }
        Choice::Action(scope, action, help) => (plain(help), app.keymap.key(*scope, *action)),
        Choice::Command(index) => (
            plain(COMMANDS[*index].help),
            format!("/{}", COMMANDS[*index].name),
        ),
        Choice::Sent(index) => {
            let sent = app.sent.get(*index)?;
            (
                plain(&headline(&sent.text)),
                format!("{} ago", duration(app.now.duration_since(sent.at))),
            )
        }
        Choice::Hit(position) => {
            let hit = app.search.hits.get(*position)?;
            let [before, found, after] = &hit.excerpt;
            let task = short_name(app.board.get(&hit.task)?.task.name(), NAME_CELLS);
            (
                plain(before)
                    .and(found, theme.found)
                    .and(after, Style::new()),
                format!(" {} · {task}", hit.source),
            )
        }
        Choice::Block(block) => (
            plain(&headline(&block.code)),
            format!(
                "{}  {}",
                headline(&block.language),
                plural(block.code.lines().count(), "line")
            ),
        ),
        Choice::Entrant(entrant) => {
            let tick = match app.menu()?.topic {
                Topic::Agents(Role::Racer) if app.across.racers.contains(entrant) => "[x] ",
                Topic::Agents(Role::Racer) => "[ ] ",
                _ => "",
            };
            (
                Styled::of(tick, theme.accent).and(&headline(&entrant.to_string()), Style::new()),
                String::new(),
            )
        }
        Choice::Conversation(it) => {
            let age = it
                .updated
                .map(|then| format!(" · {} ago", duration(app.now.duration_since(then))));
            (
                Styled::of("+ ", theme.muted).and(&it.title, Style::new()),
                format!("import from {}{}", it.agent, age.unwrap_or_default()),
            )
        }
        Choice::Theme(name) => (plain(name), current_if(*name == app.config.looks.theme)),
        Choice::Project(status) => (
            plain(&status.project.name),
            app.config.places.abbreviate(&status.project.path),
        ),
        Choice::Subagent(id) => {
            let spawn = &app.entry()?.task.subagent(id)?.spawn;
            (
                plain(&headline(&spawn.description)),
                spawn.role.clone().unwrap_or_default(),
            )
        }
        Choice::Service(name) => (plain(name), "service".to_owned()),
        Choice::Settled(_) => return None,
    })
}

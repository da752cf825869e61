//! Commands typed in the composer.

use super::{App, Borrower, Effect, Page, Role, Subject, Topic, TurnFor};
use crate::model::{
    Command, Retries, ReviewCommand, Scope, Settings, SlashCommand, Stage, Tuning, name,
};
use crate::tui::keymap::Action;

pub(super) const NOT_STARTED: &str = "This task has not started yet.";

/// An error keeps the draft.
type Run = fn(&mut App, &str) -> Result<(), String>;

pub struct Slash {
    pub name: &'static str,
    pub argument: &'static str,
    pub help: &'static str,
    pub(super) run: Run,
}

const fn slash(name: &'static str, argument: &'static str, help: &'static str, run: Run) -> Slash {
    Slash {
        name,
        argument,
        help,
        run,
    }
}

/// One that does what a key does has that key's help, so the palette lists the two as one.
pub const COMMANDS: &[Slash] = &[
    slash("mode", "MODE", "Set the permission mode", set_mode),
    slash("model", "NAME", "Model and effort", set_model),
    slash("effort", "NAME", "Set the effort", set_effort),
    slash(
        "context-size",
        "TOKENS",
        "Set how much context is used before compacting",
        set_context,
    ),
    slash(
        "fast",
        "",
        "Fast mode on or off; it costs more",
        toggle_fast,
    ),
    slash(
        "agents",
        "",
        "Which agents are installed, and their versions",
        |app, _| {
            app.show_roster();
            Ok(())
        },
    ),
    slash(
        "diagnostics",
        "",
        "What the agent has written to stderr",
        |app, _| app.show_diagnostics(),
    ),
    slash(
        "status",
        "",
        "Settings, tokens, cost and quota",
        show_status,
    ),
    slash("rules", "", "Rules and grants", |app, _| {
        act(app, Action::Rules)
    }),
    slash("rename", "NAME", "Rename the task", |app, name| {
        to_task(
            app,
            Command::Rename {
                name: name.to_owned(),
            },
        )
    }),
    slash(
        "settle",
        "",
        "Mark the task done and end its agent",
        |app, _| {
            to_task(
                app,
                Command::SetStage {
                    stage: Stage::Settled,
                },
            )
        },
    ),
    slash("agent", "NAME", "Agent of a new task", set_agent),
    slash(
        "profile",
        "NAME",
        "Profile of a new task",
        App::choose_profile,
    ),
    slash(
        "runner",
        "NAME",
        "Where a new task runs",
        App::choose_runner,
    ),
    slash("resources", "", "Skills, MCP and hooks", |app, _| {
        act(app, Action::Resources)
    }),
    slash("fresh", "", "Go on without the agent's memory", |app, _| {
        to_task(app, Command::StartFresh)
    }),
    slash(
        "close",
        "",
        "End the agent's process; the task stays",
        |app, _| to_task(app, Command::Close),
    ),
    slash("diff", "SCOPE", "Review the changes", show_changes),
    slash("land", "", "Commit the work and bring it home", |app, _| {
        review(app, Subject::Landing)
    }),
    slash("rewind", "", "Go back to before a turn", |app, _| {
        app.entry().ok_or(NOT_STARTED)?;
        app.overlay = app.open_menu(Topic::Turns(TurnFor::Rewind));
        Ok(())
    }),
    slash("redo", "", "Take back the last undo or rewind", |app, _| {
        to_task(app, Command::Review(ReviewCommand::Redo))
    }),
    slash("remake", "", "Make a vanished worktree again", |app, _| {
        to_task(app, Command::Review(ReviewCommand::RemakeWorktree))
    }),
    slash(
        "fork",
        "NAME",
        "Go on from here in a new task",
        |app, name| {
            app.entry().ok_or(NOT_STARTED)?;
            app.fork(None, (!name.is_empty()).then(|| name.to_owned()), false);
            Ok(())
        },
    ),
    slash("stop", "", "Stop the turn", |app, _| {
        to_task(app, Command::Cancel)
    }),
    slash("find", "WORDS", "Find in all tasks", |app, words| {
        app.overlay = app.open_search(true, words);
        Ok(())
    }),
    slash("copy", "", "Copy the last reply, or its code", |app, _| {
        app.choose_what_to_copy()
    }),
    slash(
        "export",
        "FILE",
        "Save the task as Markdown, or copy it",
        App::export,
    ),
    slash("vim", "", "Vim editing on or off, for now", |app, _| {
        app.config.vim ^= true;
        Ok(())
    }),
    slash("resume", "", "Resume by name", |app, _| {
        act(app, Action::ResumeByName)
    }),
    slash(
        "until-green",
        "TRIES",
        "Send each failed check to the agent",
        until_green,
    ),
    slash(
        "serve",
        "NAME",
        "Start the services, or restart one",
        App::serve,
    ),
    slash("race", "AGENTS", "Race agents, or compare them", App::race),
    slash("handoff", "AGENT", "Hand to another agent", |app, agent| {
        app.cast(Role::Successor, agent)
    }),
    slash(
        "review",
        "AGENT",
        "Have another agent review the changes",
        |app, agent| app.cast(Role::Reviewer, agent),
    ),
    slash(
        "btw",
        "QUESTION",
        "Ask without adding to the conversation",
        App::ask_aside,
    ),
    slash(
        "import",
        "",
        "Take over an agent's own conversation",
        |app, _| {
            app.overlay = app.open_menu(Topic::Conversations);
            Ok(())
        },
    ),
    slash("open", "", "Go on in the agent's own TUI", |app, _| {
        app.open_in_agent()
    }),
    slash("theme", "NAME", "Choose a theme", set_theme),
    slash("new", "", "New task", |app, _| act(app, Action::NewTask)),
    slash("demo", "", "Take the tour", |app, _| {
        app.effects.push(Effect::Lend(Borrower::Demo));
        Ok(())
    }),
    slash("help", "", "Help", |app, _| act(app, Action::Help)),
    slash("quit", "", "Quit", |app, _| act(app, Action::Quit)),
];

/// What other agents' TUIs call our commands. They count where the agent has no such command.
const SYNONYMS: &[(&str, &str)] = &[
    ("exit", "quit"),
    ("clear", "new"),
    ("cost", "status"),
    ("permissions", "rules"),
];

pub(super) enum Typed<'a> {
    Message,
    Command(&'static Slash, &'a str),
    /// Probably meant as a command.
    Mistake(String),
}

/// The agent's own commands are messages to us.
pub(super) fn parse<'a>(text: &'a str, theirs: &[SlashCommand]) -> Typed<'a> {
    let Some(rest) = text.strip_prefix('/') else {
        return Typed::Message;
    };
    let (word, argument) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
    let argument = argument.trim();
    let theirs = theirs.iter().map(|command| command.name.as_str());
    let is_name = word
        .chars()
        .all(|c| c.is_alphanumeric() || "-_:".contains(c));
    let synonym = SYNONYMS
        .iter()
        .find(|(other, _)| *other == word && theirs.clone().all(|name| name != word));
    let ours = synonym.map_or(word, |(_, ours)| ours);
    match COMMANDS.iter().find(|command| command.name == ours) {
        Some(command) if command.argument.is_empty() && !argument.is_empty() => {
            return Typed::Mistake(format!("/{word} takes nothing after it."));
        }
        Some(command) => return Typed::Command(command, argument),
        None if !is_name || theirs.clone().any(|name| name == word) => return Typed::Message,
        None => {}
    }
    match name::likely_meant(
        word,
        COMMANDS.iter().map(|command| command.name).chain(theirs),
    ) {
        Some(meant) => Typed::Mistake(format!(
            "There is no command /{word}. Did you mean /{meant}?"
        )),
        None if argument.is_empty() => {
            Typed::Mistake(format!("There is no command /{word}. /help lists them."))
        }
        None => Typed::Message,
    }
}

fn act(app: &mut App, action: Action) -> Result<(), String> {
    app.act(action, 0, None);
    Ok(())
}

fn to_task(app: &mut App, command: Command) -> Result<(), String> {
    app.entry().ok_or(NOT_STARTED)?;
    app.command(command);
    Ok(())
}

fn review(app: &mut App, subject: Subject) -> Result<(), String> {
    app.entry().ok_or(NOT_STARTED)?;
    app.open_review(subject);
    Ok(())
}

fn show_changes(app: &mut App, scope: &str) -> Result<(), String> {
    let scope = if scope.is_empty() {
        Scope::Task
    } else {
        scope.parse()?
    };
    review(app, Subject::Changes(scope))
}

fn until_green(app: &mut App, tries: &str) -> Result<(), String> {
    let limit = match tries {
        "" => Retries::USUAL,
        tries => tries
            .parse()
            .map_err(|_| "Put a number after /until-green, or nothing.")?,
    };
    to_task(app, Command::Review(ReviewCommand::UntilGreen { limit }))
}

fn set_mode(app: &mut App, name: &str) -> Result<(), String> {
    app.choose_mode(name.parse()?)
}

fn set_model(app: &mut App, name: &str) -> Result<(), String> {
    match name {
        "" => app.overlay = app.open_menu(Topic::Models),
        Settings::DEFAULT => app.choose_model(None, None),
        name => app.choose_model(Some(name.to_owned()), None),
    }
    Ok(())
}

fn set_theme(app: &mut App, name: &str) -> Result<(), String> {
    match name {
        "" => act(app, Action::Theme),
        name => app.choose_theme(name),
    }
}

fn set_effort(app: &mut App, name: &str) -> Result<(), String> {
    if name.is_empty() {
        return set_model(app, "");
    }
    app.choose_model(app.settings().model.clone(), Some(name.to_owned()));
    Ok(())
}

fn set_context(app: &mut App, size: &str) -> Result<(), String> {
    let context = Some(Tuning::context_size(size)?);
    app.tune(
        app.settings().model.clone(),
        Tuning {
            context,
            ..Tuning::default()
        },
    )
}

fn toggle_fast(app: &mut App, _: &str) -> Result<(), String> {
    let fast = Some(!app.settings().fast);
    app.tune(
        app.settings().model.clone(),
        Tuning {
            fast,
            ..Tuning::default()
        },
    )
}

fn show_status(app: &mut App, _: &str) -> Result<(), String> {
    app.entry().ok_or(NOT_STARTED)?;
    app.overlay = Some(Page::Status.into());
    Ok(())
}

fn set_agent(app: &mut App, name: &str) -> Result<(), String> {
    if app.current.is_some() {
        return Err("This task has started. /handoff gives it to another agent.".to_owned());
    }
    let agent = app
        .config
        .agents
        .get(name)
        .map_err(|refusal| refusal.message)?;
    app.form.set_agent(agent.name.clone());
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_exact_name_is_a_command() {
        let theirs = [SlashCommand {
            name: "compact".into(),
            description: String::new(),
        }];
        let kind = |text| match parse(text, &theirs) {
            Typed::Message => "message",
            Typed::Command(..) => "command",
            Typed::Mistake(_) => "mistake",
        };
        for text in [
            "/etc/hosts has the wrong entry",
            "/tmp is full",
            "/compact",
            " /help",
            "/a.txt",
        ] {
            assert_eq!(kind(text), "message", "{text}");
        }
        for text in [
            "/mdoe yolo",
            "/compcat",
            "/frobnicate",
            "/new page is broken",
        ] {
            assert_eq!(kind(text), "mistake", "{text}");
        }
        assert_eq!(kind("/mode yolo"), "command");
    }
}

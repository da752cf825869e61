//! The one table of actions. It feeds key handling, the hints, the help screen and the manual.

use crokey::{KeyCombination, key};
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Composer,
    Anywhere,
    Leader,
    Request,
    Question,
    List,
    Tasks,
    Queue,
    Models,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Send,
    Queue,
    NewLine,
    Earlier,
    Later,
    LeaveComposer,
    OpenRequest,
    Escape,
    Abort,
    PageUp,
    PageDown,
    GoToTask,
    Leader,
    NextTask,
    PreviousTask,
    NextNeedingYou,
    NewTask,
    ResumeByName,
    TaskList,
    Help,
    Quit,
    Allow,
    Deny,
    DenyWithReason,
    Up,
    Down,
    Open,
    Filter,
    Stop,
    Back,
    StartAndStay,
    NextMode,
    PasteImage,
    Model,
    Project,
    Subagents,
    QueuePane,
    Rules,
    Zoom,
    AllowForTask,
    AllowAlways,
    Choose,
    Pick,
    Pin,
    Rename,
    Settle,
    Archive,
    Delete,
    Edit,
    MoveUp,
    MoveDown,
    SendNow,
    Resume,
    Clear,
    Refresh,
}

impl Action {
    /// How far it moves a selection or a view.
    pub fn step(self) -> isize {
        match self {
            Self::Up => -1,
            Self::Down => 1,
            _ => 0,
        }
    }
}

pub struct Binding {
    pub scope: Scope,
    pub action: Action,
    /// Hints name the first, which every terminal can send.
    pub keys: &'static [KeyCombination],
    pub help: &'static str,
}

macro_rules! bindings {
    ($($scope:ident { $($action:ident [$($key:expr),+] $help:literal,)+ })+) => {
        &[$($(Binding {
            scope: Scope::$scope,
            action: Action::$action,
            keys: &[$($key),+],
            help: $help,
        },)+)+]
    };
}

pub const BINDINGS: &[Binding] = bindings! {
    Composer {
        Send [key!(enter)] "Send; while a turn runs, steer it",
        Queue [key!(tab)] "Queue for later; in a new task, next agent",
        NewLine [key!(ctrl-j), key!(shift-enter), key!(alt-enter)] "New line",
        Earlier [key!(up)] "Take back the last queued message, else history",
        Later [key!(down)] "Forward in history",
        LeaveComposer [key!(left)] "On an empty draft, go to the task list",
        NextMode [key!(shift-backtab), key!(shift-tab)] "Next mode: safe, edits, auto, plan",
        PasteImage [key!(ctrl-v)] "Attach the clipboard's image",
        StartAndStay [key!(ctrl-s)] "Start a new task and stay for the next",
    }
    Anywhere {
        OpenRequest [key!(ctrl-o)] "Open the next request, else unfold output",
        Escape [key!(esc)] "Twice: interrupt the turn",
        Abort [key!(ctrl-c)] "Clear the draft, else interrupt; twice: quit",
        PageUp [key!(pageup)] "Scroll up",
        PageDown [key!(pagedown)] "Scroll down",
        GoToTask [key!(alt-1), key!(alt-2), key!(alt-3), key!(alt-4), key!(alt-5), key!(alt-6), key!(alt-7), key!(alt-8), key!(alt-9)] "Go to a task",
        Leader [key!(ctrl-x)] "More keys",
    }
    Leader {
        NewTask [key!(n)] "New task",
        ResumeByName [key!(r)] "Resume by name",
        TaskList [key!(l)] "Task list",
        GoToTask [key!(1), key!(2), key!(3), key!(4), key!(5), key!(6), key!(7), key!(8), key!(9)] "Go to a task",
        NextTask [key!(j)] "Next task",
        PreviousTask [key!(k)] "Previous task",
        NextNeedingYou [key!(tab)] "Next that needs you",
        Subagents [key!(a)] "Subagents and plan",
        Zoom [key!(z)] "Zoom a subagent",
        QueuePane [key!(u)] "Queue",
        Model [key!(m)] "Model and effort",
        Project [key!(p)] "New task in a project",
        Rules [key!(g)] "Rules and grants",
        Help [key!('?')] "Help",
        Quit [key!(q)] "Quit",
    }
    Request {
        Allow [key!(y)] "Allow once",
        AllowForTask [key!(a)] "Twice: allow for this task",
        AllowAlways [key!(shift-a)] "Twice: allow always",
        Deny [key!(n)] "Deny",
        DenyWithReason [key!(r)] "Deny and say why; type an answer",
        Up [key!(up)] "Scroll up",
        Down [key!(down)] "Scroll down",
        Back [key!(esc)] "Leave it for later",
    }
    Question {
        Choose [key!(1), key!(2), key!(3), key!(4), key!(5), key!(6), key!(7), key!(8), key!(9)] "Choose",
        Pick [key!(space)] "Choose the one that up and down have marked",
    }
    List {
        Down [key!(j), key!(down)] "Down",
        Up [key!(k), key!(up)] "Up",
        Open [key!(enter), key!(right)] "Open",
        Filter [key!('/')] "Filter",
        Stop [key!(x)] "Stop, or remove",
        Back [key!(esc), key!(q)] "Back",
    }
    Tasks {
        Pin [key!(p)] "Pin or unpin",
        Rename [key!(r)] "Rename",
        Settle [key!(s)] "Settle or reopen",
        Archive [key!(a)] "Archive",
        Delete [key!(d)] "Delete",
    }
    Queue {
        Edit [key!(e)] "Edit",
        SendNow [key!(s)] "Send now",
        MoveDown [key!(shift-j)] "Move down",
        MoveUp [key!(shift-k)] "Move up",
        Resume [key!(r)] "Resume a paused queue",
        Clear [key!(shift-x)] "Remove all",
    }
    Models {
        Refresh [key!(ctrl-r)] "Ask the agent again",
    }
};

impl Scope {
    pub const ALL: [Self; 9] = [
        Self::Composer,
        Self::Anywhere,
        Self::Leader,
        Self::Request,
        Self::Question,
        Self::List,
        Self::Tasks,
        Self::Queue,
        Self::Models,
    ];

    pub fn title(self) -> String {
        match self {
            Self::Composer => "Composer".to_owned(),
            Self::Anywhere => "Anywhere".to_owned(),
            Self::Leader => format!("After {}", Self::Anywhere.key(Action::Leader)),
            Self::Request => "Request".to_owned(),
            Self::List => "Lists".to_owned(),
            Self::Question => "Question".to_owned(),
            Self::Tasks => "Task list".to_owned(),
            Self::Queue => "Queue".to_owned(),
            Self::Models => "Models".to_owned(),
        }
    }

    pub fn bindings(self) -> impl Iterator<Item = &'static Binding> {
        BINDINGS.iter().filter(move |binding| binding.scope == self)
    }

    /// The action, and which of its keys was pressed.
    pub fn lookup(self, key: KeyEvent) -> Option<(Action, usize)> {
        let pressed = combination(key);
        self.bindings().find_map(|binding| {
            let index = binding.keys.iter().position(|&key| key == pressed)?;
            Some((binding.action, index))
        })
    }

    pub fn action(self, key: KeyEvent) -> Option<Action> {
        self.lookup(key).map(|(action, _)| action)
    }

    /// The key that a hint names, with the leader before it where one is needed.
    pub fn key(self, action: Action) -> String {
        let binding = self.bindings().find(|binding| binding.action == action);
        let key = binding
            .map(|binding| name(binding.keys[0]))
            .unwrap_or_default();
        match self {
            Self::Leader => format!("{} {key}", Self::Anywhere.key(Action::Leader)),
            _ => key,
        }
    }
}

impl Binding {
    pub fn label(&self) -> String {
        match self.action {
            Action::GoToTask | Action::Choose => {
                format!("{}–{}", name(self.keys[0]), self.keys.len())
            }
            _ => name(self.keys[0]),
        }
    }
}

/// Terminals disagree on whether a symbol such as `?`, or a back tab, comes with Shift.
fn combination(mut key: KeyEvent) -> KeyCombination {
    if matches!(key.code, KeyCode::Char(c) if !c.is_alphabetic()) {
        key.modifiers.remove(KeyModifiers::SHIFT);
    }
    if key.code == KeyCode::BackTab {
        key.modifiers.insert(KeyModifiers::SHIFT);
    }
    key.into()
}

fn name(key: KeyCombination) -> String {
    let format = crokey::KeyCombinationFormat::default()
        .with_control("ctrl+")
        .with_alt("alt+")
        .with_shift("shift+")
        .with_implicit_shift();
    match format.to_string(key).as_str() {
        "PageUp" => "pgup".to_owned(),
        _ if key == key!(shift - backtab) => "shift+tab".to_owned(),
        "PageDown" => "pgdn".to_owned(),
        letter if letter.len() == 1 => letter.to_owned(),
        name => name.to_lowercase(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tui::app::slash::{COMMANDS, Slash};

    #[test]
    fn no_key_has_two_meanings_in_one_scope() {
        for binding in BINDINGS {
            for &key in binding.keys {
                assert_eq!(
                    binding.scope.action(key.into()),
                    Some(binding.action),
                    "{key}"
                );
            }
        }
    }

    #[test]
    fn the_manual_lists_every_key() {
        let manual = include_str!("../../docs/keys.md");
        let row = |binding: &Binding| format!("| `{}` | {} |\n", binding.label(), binding.help);
        let table = |scope: Scope| {
            format!(
                "## {}\n\n| Key | Does |\n|---|---|\n{}\n",
                scope.title(),
                scope.bindings().map(row).collect::<String>()
            )
        };
        let command = |slash: &Slash| {
            format!(
                "| `{}` | {} |\n",
                format!("/{} {}", slash.name, slash.argument).trim(),
                slash.help
            )
        };
        let tables = Scope::ALL.map(table).concat()
            + "## Commands\n\n| Command | Does |\n|---|---|\n"
            + &COMMANDS.iter().map(command).collect::<String>();
        assert!(
            manual.contains(&tables),
            "docs/keys.md must hold:\n{tables}"
        );
    }
}

//! The composer: completion, history, shell commands, Vim and rebound keys.

use agent_tui::agent::Report;
use agent_tui::model::*;
use agent_tui::session::Sent;
use agent_tui::tui::{Effect, Paths, RunState, Update};

use super::window::Window;
use crate::support::config;
use crate::support::keys::*;

const DOWN: &str = "\x1b[B";

impl Window {
    pub fn messages(&self) -> Vec<&str> {
        let texts = self.sent.iter().filter_map(|command| match command {
            Command::Submit { message, .. } => Some(message.text.as_str()),
            _ => None,
        });
        texts.collect()
    }

    pub fn list_files(&mut self, paths: &[&str]) -> &mut Self {
        let paths = paths.iter().map(|path| path.as_bytes().into()).collect();
        let files = FileList {
            paths,
            is_cut: false,
        };
        self.update(Update::Paths(Paths::new("/home/user/shop".into(), &files)))
    }

    pub fn shell_prints(&mut self, output: &str, state: RunState) -> &mut Self {
        let id = self
            .left_undone
            .iter()
            .rev()
            .find_map(|effect| match effect {
                Effect::RunShell(id, ..) => Some(*id),
                _ => None,
            });
        self.update(Update::Shell(id.unwrap(), output.into(), state))
    }

    #[track_caller]
    pub fn lacks(&mut self, text: &str) -> &mut Self {
        let screen = self.screen();
        assert!(!screen.contains(text), "{text:?} in\n{screen}");
        self
    }
}

#[test]
fn a_file_is_completed_and_tab_never_queues_a_half_typed_name() {
    let mut window = Window::working();
    window.press("see @login").press(TAB).shows("Listing files");
    window
        .list_files(&["README.md", "src/auth/login.ts", "docs/log in.md"])
        .snapshot("files");
    window
        .press(TAB)
        .press("and @doc")
        .press(TAB)
        .press(DOWN)
        .press(ENTER)
        .press(ENTER);
    assert_eq!(
        window.messages()[1..],
        ["see @src/auth/login.ts and @\"docs/log in.md\" "]
    );
}

#[test]
fn enter_sends_a_name_that_is_whole_or_matches_nothing() {
    let mut window = Window::working();
    window
        .list_files(&["a.rs", "a.rs.bak"])
        .press("@a.rs\r")
        .press("ask @zoe\r");
    assert_eq!(window.messages()[1..], ["@a.rs", "ask @zoe"]);
}

#[test]
fn commands_are_ours_then_the_agents_with_their_descriptions() {
    let mut window = Window::working();
    let commands = vec![SlashCommand {
        name: "compact".into(),
        description: "Summarise".into(),
    }];
    let capabilities = Capabilities {
        commands,
        ..window.task().capabilities.clone()
    };
    window.event(EventKind::CapabilitiesKnown { capabilities });
    window
        .press("/co")
        .shows("› /context-size")
        .shows("Summarise")
        .press(UP)
        .press(ENTER);
    assert_eq!(window.messages()[1..], ["/compact"]);
    window.press("/mod\r").shows("│ /mode").press("pl\r");
    assert!(window.sent.contains(&Command::SetMode { mode: Mode::Plan }));
    // What only holds the letters is completed, not run.
    window.press("/lose\r").shows("│ /close");
    assert!(!window.sent.contains(&Command::Close));
}

#[test]
fn history_has_this_task_first_and_the_search_has_every_project() {
    let mut window = Window::working();
    window
        .press("/status\r")
        .press(ESC)
        .press(UP)
        .shows("│ /status");
    let mut sent: Vec<_> = window
        .left_undone
        .iter()
        .filter_map(|effect| match effect {
            Effect::Remember(sent) => Some(sent.clone()),
            _ => None,
        })
        .collect();
    let other = Sent {
        task: None,
        text: "from another task".into(),
        ..sent[0].clone()
    };
    sent.push(Sent {
        project: "far".into(),
        text: "deploy\nto Staging".into(),
        ..other.clone()
    });
    sent.push(other);
    window
        .update(Update::Sent(sent))
        .press(UP)
        .shows("│ Fix the login");
    window.press(UP).press(UP).shows("│ from another task");
    window
        .press("\x12")
        .press("staging dep")
        .lacks("another")
        .press(ENTER)
        .shows("│ to Staging");
}

#[test]
fn a_commands_output_goes_with_the_next_message_unless_it_is_dropped() {
    let mut window = Window::working();
    window
        .press("!make")
        .shows("run this in your shell")
        .press(TAB)
        .press(ENTER);
    window
        .shell_prints(
            "\x1b[31mbroken\x1b[0m ```\n",
            RunState::Failed("exit status: 2".into()),
        )
        .snapshot("shell");
    window
        .press("!env\r")
        .shell_prints("secret", RunState::Running)
        .press(ESC)
        .shows("stopped")
        .press(ESC);
    window.press("why?\r").press("again\r");
    let report =
        "why?\n\nI ran this myself (exit status: 2):\n````console\n$ make\nbroken ```\n````";
    assert_eq!(window.messages()[1..], [report, "again"]);
    assert!(!window.sent.contains(&Command::Cancel));
}

#[test]
fn a_folded_paste_is_never_a_command_and_is_whole_wherever_it_goes() {
    let (mut window, text) = (Window::working(), "!rm -rf x\n".repeat(20));
    window
        .press(&format!("\x1b[200~{text}\x1b[201~"))
        .shows("[pasted 20 lines]")
        .press(TAB);
    assert_eq!(window.task().queue[0].text, text);
    window
        .press(UP)
        .lacks("run this in your shell")
        .press(ENTER);
    assert_eq!(window.messages()[1..], [&text, &text]);
}

#[test]
fn a_backslash_before_enter_makes_a_new_line() {
    assert_eq!(Window::working().press("a\\\rb\r").messages()[1], "a\nb");
}

#[test]
fn vims_escape_does_not_count_towards_an_interrupt_while_there_is_a_draft() {
    let mut window = Window::configured(config("vim = true"));
    window
        .start("go")
        .press("one two")
        .shows("insert")
        .press(ESC)
        .press(ESC);
    assert!(!window.sent.contains(&Command::Cancel));
    window.press("0dw\r").press(ESC).press("k").shows("│ two");
}

#[test]
fn a_rebound_key_works_and_is_the_one_named() {
    let mut window = Window::configured(config("keys.composer.send = 'ctrl+g'"));
    window
        .shows("takes `ctrl+g` from keys.composer.editor")
        .shows("ctrl+g start");
    assert!(window.press("go\r").messages().is_empty());
    assert_eq!(window.press("\x07").messages(), ["go"]);
}

#[test]
fn the_palette_runs_actions_and_commands_and_leaves_the_draft() {
    let mut window = Window::working();
    window
        .start("Add search")
        .press("half typed")
        .press("\x10rename\r")
        .press("better\r");
    window.shows("better").shows("│ half typed");
    window
        .press("\x10login")
        .shows("› ● fix-login-redirect")
        .press(ENTER)
        .shows("› Fix the login");
    window
        .press("\x10queue")
        .shows("ctrl+x u")
        .press(ENTER)
        .shows("Nothing is queued");
}

#[test]
fn a_login_that_is_missing_comes_with_the_ways_forward() {
    let failure = Failure::new(FailureCode::Auth, "Not logged in.");
    let mut window = Window::working();
    window
        .report(Report::TurnEnded(failure.into()))
        .shows("another agent")
        .shows("/demo");
}

//! Keys and events in, cells out, with no terminal and a clock that stands still.

use std::collections::HashMap;

use agent_tui::agent::{Receipt, Report};
use agent_tui::model::*;
use agent_tui::session::Machine;
use agent_tui::tui::{self, App, Decoder, Effect, Opening, Setup, Update};
use jiff::{SignedDuration, Timestamp};
use proptest::prelude::*;
use ratatui::buffer::CellWidth;
use ratatui::layout::Rect;

use crate::support::keys::*;
use crate::support::{config, created, seeded};

const SHOP: &str = "/home/user/shop";
const SIZES: [(u16, u16); 2] = [(160, 48), (80, 24)];
const MARKDOWN: &str = "## Cause\n\nThe cookie is set **after** the redirect, in `login.ts`, so the browser never \
sees it. See [the docs](https://example.com).\n\n1. Save first\n   - then redirect\n2. Test\n\n```rust\nfn main() {}\n```\n\n\
| File | Lines |\n|---|--:|\n| 日本語.ts | 12 |\n\n> Mind the logout path.";

struct Window {
    app: App,
    now: Timestamp,
    size: (u16, u16),
    machines: HashMap<String, Machine>,
    /// The task that the agent's moves are for.
    subject: String,
    sent: Vec<Command>,
    has_quit: bool,
}

impl Window {
    fn new() -> Self {
        let now = "2027-01-01T12:00:00Z".parse().unwrap();
        let missing = "OpenCode is not installed.\nInstall it.".to_owned();
        let setup = Setup {
            config: config(""),
            project_root: SHOP.into(),
            agents: vec![
                ("claude".into(), None),
                ("codex".into(), None),
                ("opencode".into(), Some(missing)),
            ],
            default_agent: "claude".into(),
            opening: Opening::NewTask,
            first_command: None,
        };
        Self {
            app: App::new(setup, now),
            now,
            size: SIZES[1],
            machines: HashMap::new(),
            subject: String::new(),
            sent: Vec::new(),
            has_quit: false,
        }
    }

    /// With one task in mid-turn, on screen.
    fn working() -> Self {
        let mut window = Self::new();
        window.start("Fix the login redirect");
        window
    }

    fn start(&mut self, prompt: &str) -> &mut Self {
        self.press(CTRL_X).press("n").press(prompt).press(ENTER);
        let capabilities = Capabilities {
            steer: true,
            denial_reason: true,
            ..Capabilities::default()
        };
        self.event(EventKind::CapabilitiesKnown { capabilities })
            .report(Report::Ready);
        let prompt = self.machines[&self.subject].task().in_flight[0].id.clone();
        self.report(Report::Receipt(prompt, Receipt::Delivered))
    }

    fn press(&mut self, keys: &str) -> &mut Self {
        for input in Decoder::default().decode(keys.as_bytes()) {
            self.app.on_input(input);
        }
        self.settle()
    }

    fn wait(&mut self, milliseconds: i64) -> &mut Self {
        self.now += SignedDuration::from_millis(milliseconds);
        self.app.set_time(self.now);
        self
    }

    fn report(&mut self, report: Report) -> &mut Self {
        self.machines
            .get_mut(&self.subject)
            .unwrap()
            .at(self.now)
            .on_report(report);
        self.settle()
    }

    fn event(&mut self, kind: EventKind) -> &mut Self {
        self.report(Report::Event(None, kind))
    }

    fn say(&mut self, voice: Voice, text: &str) -> &mut Self {
        let (id, text) = (ItemId::random(), text.to_owned());
        self.event(EventKind::TextStarted {
            id: id.clone(),
            voice,
        })
        .event(EventKind::TextDelta { id, text })
    }

    fn call(&mut self, tool: Tool, output: &str, status: ToolStatus) -> &mut Self {
        let id = ItemId::from(tool.subject.as_str());
        self.event(EventKind::ToolStarted {
            id: id.clone(),
            tool,
        });
        self.event(EventKind::TextDelta {
            id: id.clone(),
            text: output.to_owned(),
        });
        self.event(EventKind::ToolStatus { id, status })
    }

    fn ask(&mut self, tool: Tool) -> &mut Self {
        let call = Some(tool.subject.as_str().into());
        self.call(tool.clone(), "", ToolStatus::Pending);
        self.report(Report::Asked {
            id: RequestId::random(),
            call,
            subagent: None,
            ask: Ask::Permission { tool, note: None },
        })
    }

    /// Plays the manager's part, and draws as the event loop would.
    fn settle(&mut self) -> &mut Self {
        for effect in self.app.take_effects() {
            self.has_quit |= effect == Effect::Quit;
            let Effect::Send(id, command) = effect else {
                continue;
            };
            self.sent.push(command.clone());
            if let Command::Create(new) = &command {
                self.subject =
                    name::from_prompt(&new.topic, |name| self.machines.contains_key(name));
                let event = created(&id, &self.subject, &new.agent, SHOP, self.now);
                self.machines.insert(
                    self.subject.clone(),
                    Machine::new(Task::begun_by(&event).unwrap(), None, self.now),
                );
                self.app.on_update(Update::Events([event].into()));
            }
            let machine = self
                .machines
                .values_mut()
                .find(|machine| machine.task().id == id)
                .unwrap();
            let result = machine.at(self.now).on_command(command.clone());
            self.app.on_update(Update::Done(id, command, result));
        }
        for machine in self.machines.values_mut() {
            self.app.on_update(Update::Events(machine.take().0.into()));
        }
        self.screen();
        self
    }

    fn screen(&mut self) -> String {
        let cells = tui::draw(&mut self.app, Rect::new(0, 0, self.size.0, self.size.1)).cells;
        let row = |cells: &[ratatui::buffer::Cell]| {
            let (mut row, mut x) = (String::new(), 0);
            while let Some(cell) = cells.get(x) {
                row += cell.symbol();
                x += usize::from(cell.cell_width().max(1));
            }
            row.trim_end().to_owned() + "\n"
        };
        cells
            .content
            .chunks(self.size.0.max(1).into())
            .map(row)
            .collect()
    }

    fn snapshot(&mut self, name: &str) {
        for size in SIZES {
            self.size = size;
            insta::assert_snapshot!(format!("{name}_{}x{}", size.0, size.1), self.screen());
        }
    }

    #[track_caller]
    fn shows(&mut self, text: &str) -> &mut Self {
        let screen = self.screen();
        assert!(screen.contains(text), "no {text:?} in\n{screen}");
        self
    }

    fn answers(&self) -> Vec<&Answer> {
        let answers = self.sent.iter().filter_map(|command| match command {
            Command::Answer { answer, .. } => Some(answer),
            _ => None,
        });
        answers.collect()
    }
}

fn shell(command: &str) -> Tool {
    Tool::new("shell", ToolKind::Shell, command)
}

fn edit() -> Tool {
    let edit = FileEdit {
        path: format!("{SHOP}/src/login.ts").into(),
        change: Change::Update,
        moved_to: None,
        patch: "@@ -40,2 +40,3 @@\n const next = req.query.next\n-res.redirect(next)\n+await session.save()\n+res.redirect(next)\n".into(),
    };
    Tool {
        edits: vec![edit],
        ..Tool::new("edit", ToolKind::Edit, "login")
    }
}

/// Three tasks in three states, the one that needs the user on screen.
fn busy_day() -> Window {
    let mut window = Window::new();
    window
        .start("Bump deps")
        .report(Report::TurnEnded(Outcome::DONE));
    window
        .start("Add search")
        .say(Voice::Reasoning, "Where to begin");
    window
        .start("Fix the login redirect")
        .call(edit(), "", ToolStatus::Completed);
    window.ask(shell("npm test -- auth")).wait(40_000);
    window
}

#[test]
fn new_task() {
    Window::new().press(TAB).snapshot("new_task");
}

#[test]
fn markdown() {
    let mut window = Window::working();
    window
        .say(Voice::Reply, MARKDOWN)
        .report(Report::TurnEnded(Outcome::DONE));
    let usage = Usage {
        context_tokens: Some(41),
        context_window: Some(100),
        cost_usd: Some(0.38),
    };
    window
        .event(EventKind::Usage { usage })
        .snapshot("markdown");
}

#[test]
fn tool_calls() {
    let mut window = Window::working();
    window.call(
        Tool::new("read", ToolKind::Read, "/home/user/shop/src/login.ts"),
        "hidden",
        ToolStatus::Completed,
    );
    window.call(edit(), "", ToolStatus::Completed);
    window.call(
        shell("npm test"),
        "\x1b[31m1 failed\x1b[0m",
        ToolStatus::Failed,
    );
    window.call(
        shell("make"),
        "a\nb\nc\nd\n10%\r\x1b[K100%",
        ToolStatus::Running,
    );
    window
        .press("and logout")
        .press(ENTER)
        .press("then the changelog")
        .press(TAB)
        .snapshot("tool_calls");
    window.size = SIZES[0];
    window.press(CTRL_O).shows("hidden");
}

#[test]
fn requests() {
    let mut window = busy_day();
    window.press("half a sentence").snapshot("request_waiting");
    window.press(CTRL_O).snapshot("request_open");
    window
        .press("r")
        .press("use pnpm")
        .snapshot("request_reason");
    window.press(ENTER).shows("half a sentence");
    assert_eq!(
        window.answers(),
        [&Answer::Deny {
            reason: Some("use pnpm".into())
        }]
    );
}

#[test]
fn failure() {
    let mut window = Window::working();
    let failure = Failure::new(FailureCode::Auth, "Not logged in.")
        .caused_by("401")
        .remedied_by("Log in.");
    window
        .press("next")
        .press(TAB)
        .report(Report::Lost(failure))
        .snapshot("failure");
}

#[test]
fn overlays() {
    let mut window = busy_day();
    window.press("\x1b1").press(CTRL_X).snapshot("leader");
    window.press("?").snapshot("help");
    window.press(CTRL_X).press("l").snapshot("task_list");
    window.press("/").press("srch").snapshot("picker");
    window
        .press(ENTER)
        .press(CTRL_X)
        .press("q")
        .snapshot("quit");
    assert!(!window.press(ESC).has_quit);
    assert!(window.press(CTRL_X).press("q").press("x").has_quit);
}

#[test]
fn the_strip_never_cuts_off_a_task_that_needs_you() {
    let mut window = Window::new();
    for number in 1..=30 {
        window.start(&format!("job {number}"));
        match number {
            29 => window.ask(shell("make")),
            _ => window.report(Report::TurnEnded(Outcome::DONE)),
        };
    }
    window.press("\x1b1").shows("29◆").shows("1 needs you");
}

#[test]
fn only_keys_after_opening_a_request_answer_it() {
    let mut window = Window::working();
    window
        .press("sa")
        .ask(shell("rm -rf build"))
        .press("y yes and run")
        .press(ENTER);
    window.shows("steering  say yes and run");
    window
        .press(CTRL_O)
        .press(ENTER)
        .press("\x1b[200~y\x1b[201~");
    window.press(CTRL_O).press("e").press("s").shows("│ yes ");
    assert!(window.answers().is_empty());
    window.press(CTRL_O).press("y").press("y").shows("│ yesy ");
    assert_eq!(window.answers(), [&Answer::Allow]);
}

#[test]
fn a_request_that_was_out_of_sight_ignores_answers_at_first() {
    let mut window = busy_day();
    window.press("\x1b1").press(CTRL_O).wait(299).press("y");
    assert!(window.answers().is_empty());
    window.wait(1).press("y").shows("bump-deps  claude");
    assert_eq!(window.answers(), [&Answer::Allow]);
}

#[test]
fn all_of_a_long_command_can_be_read_with_the_keys_in_view() {
    let tall: String = (1..=60).map(|number| format!("step {number}\n")).collect();
    for command in [
        tall + "rm -rf ~",
        format!("echo {}; rm -rf ~", "x".repeat(2000)),
    ] {
        let mut window = Window::working();
        window.ask(shell(&command)).shows("more lines");
        window.press(CTRL_O).shows("↓ ").shows("y allow · n deny");
        window
            .press(&PAGE_DOWN.repeat(5))
            .shows("rm -rf ~")
            .shows("↑ ")
            .shows("y allow · n deny");
    }
}

#[test]
fn a_request_spells_out_what_a_terminal_would_hide() {
    Window::working()
        .ask(shell("rm -rf ~\rls\u{202e}"))
        .shows("rm -rf ~‹CR›ls‹U+202E›");
}

#[test]
fn what_is_being_read_stays_put_until_the_reader_returns_to_the_end() {
    let mut window = Window::working();
    window.call(shell("make"), "a\nb\nc", ToolStatus::Running);
    window.say(
        Voice::Reply,
        &(1..=60)
            .map(|number| format!("paragraph {number}\n\n"))
            .collect::<String>(),
    );
    let read = |window: &mut Window| window.screen().lines().skip(2).take(15).collect::<String>();
    let before = read(window.press(PAGE_UP).shows("more below"));
    window.event(EventKind::ToolStatus {
        id: "make".into(),
        status: ToolStatus::Completed,
    });
    assert_eq!(read(window.say(Voice::Reply, "the latest")), before);
    window
        .press(&PAGE_DOWN.repeat(2))
        .say(Voice::Reply, "even later")
        .shows("even later");
}

#[test]
fn no_key_loses_a_draft() {
    let mut window = Window::working();
    window
        .press("/hlep me")
        .press(ENTER)
        .shows("Did you mean /help?")
        .shows("│ /hlep me");
    window.press(CTRL_C).press(UP).shows("│ /hlep me");
    window
        .press(TAB)
        .press(TAB)
        .shows("queued 1  /hlep me")
        .press(UP)
        .shows("│ /hlep me");
    window
        .press(CTRL_X)
        .press("n")
        .press("other")
        .press("\x1b1")
        .shows("│ /hlep me");
    assert!(window.machines[&window.subject].task().queue.is_empty());
}

#[test]
fn an_escape_that_closes_something_does_not_interrupt() {
    let mut window = Window::working();
    window.press(CTRL_X).press("?").press(ESC).press(ESC);
    assert!(!window.sent.contains(&Command::Cancel));
    assert!(window.press(ESC).sent.contains(&Command::Cancel));
}

proptest! {
    #![proptest_config(seeded(60))]
    #[test]
    fn any_text_keys_and_size_draw_without_a_control_character(
        text in r"([a \n\t\r#>*`|-]|1\. |```|\x1b\[2J|&#27;|\x{9b}|日|e\x{301}|👩‍💻|\|-\|){0,60}",
        steps in prop::collection::vec((
            prop::sample::select(vec![CTRL_O, CTRL_X, ENTER, ESC, TAB, UP, PAGE_UP, PAGE_DOWN, "?", "l", "r", "n", "日"]),
            prop_oneof![0..12_u16, 0..170_u16],
            0..30_u16,
        ), 12),
    ) {
        let mut window = Window::working();
        window.say(Voice::Reply, &text).call(shell(&text), &text, ToolStatus::Failed).ask(shell(&text));
        window.event(EventKind::Titled { title: text.clone() });
        for (key, columns, rows) in steps {
            window.size = (columns, rows);
            let screen = window.press(key).screen();
            prop_assert!(!screen.contains(|c: char| c.is_control() && c != '\n'));
        }
    }
}

//! The app, with the test in the place of the terminal, the manager and the agent.

use std::collections::HashMap;
use std::path::Path;

use agent_tui::agent::{Receipt, Report};
use agent_tui::model::*;
use agent_tui::session::{AgentChoice, Machine};
use agent_tui::tui::{self, App, Decoder, Effect, Opening, Setup, Update};
use jiff::{SignedDuration, Timestamp};
use ratatui::buffer::CellWidth;
use ratatui::layout::Rect;

use crate::support::keys::*;
use crate::support::picture::{DARK, LIGHT, svg};
use crate::support::{config, created};

const SHOP: &str = "/home/user/shop";
pub const SIZES: [(u16, u16); 2] = [(160, 48), (80, 24)];

pub struct Window {
    pub app: App,
    now: Timestamp,
    pub size: (u16, u16),
    machines: HashMap<String, Machine>,
    /// The task that the agent's moves are for.
    subject: String,
    /// The subagent that they come from.
    speaker: Option<SubagentId>,
    pub log: Vec<Event>,
    pub alerts: Vec<String>,
    /// What a launch would be given.
    pub supplies: Vec<Supply>,
    pub sent: Vec<Command>,
    pub has_quit: bool,
    /// Effects that no part is played for.
    pub left_undone: Vec<Effect>,
}

impl Window {
    pub fn new() -> Self {
        Self::configured(config("prices.priced = { input = 10, output = 100 }"))
    }

    pub fn configured(config: agent_tui::config::Config) -> Self {
        let now = "2027-01-01T12:00:00Z".parse().unwrap();
        let missing = "OpenCode is not installed.\nInstall it.".to_owned();
        let choice = |name: &str, obstacle| AgentChoice {
            name: name.to_owned(),
            capabilities: Capabilities::default(),
            obstacle,
        };
        let setup = Setup {
            config,
            project_root: SHOP.into(),
            agents: vec![
                choice("claude", None),
                choice("codex", None),
                choice("opencode", Some(missing)),
            ],
            defaults: ("claude".into(), Settings::default()),
            opening: Opening::NewTask,
            first_command: None,
        };
        Self {
            app: App::new(setup, now),
            now,
            size: SIZES[1],
            machines: HashMap::new(),
            subject: String::new(),
            speaker: None,
            log: Vec::new(),
            alerts: Vec::new(),
            supplies: Vec::new(),
            sent: Vec::new(),
            has_quit: false,
            left_undone: Vec::new(),
        }
    }

    /// With one task in mid-turn, on screen.
    pub fn working() -> Self {
        let mut window = Self::new();
        window.start("Fix the login redirect");
        window
    }

    pub fn start(&mut self, prompt: &str) -> &mut Self {
        self.press(CTRL_X).press("n").press(prompt).press(ENTER);
        let capabilities = Capabilities {
            steer: true,
            denial_reason: true,
            plan_mode: true,
            stop_subagent: true,
            ..Capabilities::default()
        };
        self.event(EventKind::CapabilitiesKnown { capabilities })
            .report(Report::Ready);
        let prompt = self.machines[&self.subject].task().in_flight[0].id.clone();
        self.report(Report::Receipt(prompt, Receipt::Delivered))
    }

    pub fn press(&mut self, keys: &str) -> &mut Self {
        // With no pause after an Enter or a Tab, they would be a paste.
        let mut decoder = Decoder::default();
        let runs = keys.split_inclusive(['\r', '\n', '\t']);
        for input in runs.flat_map(|run| decoder.decode(run.as_bytes())) {
            self.app.on_input(input);
        }
        self.settle()
    }

    pub fn wait(&mut self, milliseconds: i64) -> &mut Self {
        self.now += SignedDuration::from_millis(milliseconds);
        self.app.set_time(self.now);
        self
    }

    pub fn report(&mut self, report: Report) -> &mut Self {
        self.machines
            .get_mut(&self.subject)
            .unwrap()
            .at(self.now)
            .on_report(report);
        self.settle()
    }

    pub fn event(&mut self, kind: EventKind) -> &mut Self {
        self.report(Report::Event(self.speaker.clone(), kind))
    }

    /// An empty name is the main agent.
    pub fn speaking_as(&mut self, subagent: &str) -> &mut Self {
        self.speaker = (!subagent.is_empty()).then(|| subagent.into());
        self
    }

    pub fn agent_exits(&mut self) -> &mut Self {
        self.machines
            .get_mut(&self.subject)
            .unwrap()
            .on_agent_gone();
        self.settle()
    }

    pub fn update(&mut self, update: Update) -> &mut Self {
        self.app.on_update(update);
        self.settle()
    }

    pub fn task(&self) -> &Task {
        self.machines[&self.subject].task()
    }

    pub fn say(&mut self, voice: Voice, text: &str) -> &mut Self {
        let (id, text) = (ItemId::random(), text.to_owned());
        self.event(EventKind::TextStarted {
            id: id.clone(),
            voice,
        })
        .event(EventKind::TextDelta { id, text })
    }

    pub fn call(&mut self, tool: Tool, output: &str, status: ToolStatus) -> &mut Self {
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

    pub fn ask(&mut self, tool: Tool) -> &mut Self {
        let call = Some(tool.subject.as_str().into());
        self.call(tool.clone(), "", ToolStatus::Pending);
        self.raise(call, Ask::Permission { tool, note: None })
    }

    pub fn raise(&mut self, call: Option<ItemId>, ask: Ask) -> &mut Self {
        self.report(Report::Asked {
            id: RequestId::random(),
            call,
            subagent: self.speaker.clone(),
            ask,
        })
    }

    /// Plays the manager's part, and draws as the event loop would.
    fn settle(&mut self) -> &mut Self {
        loop {
            for machine in self.machines.values_mut() {
                let (events, _) = machine.take();
                self.log.extend_from_slice(&events);
                self.app.on_update(Update::Events(events.into()));
            }
            let effects = self.app.take_effects();
            if effects.is_empty() {
                self.screen();
                return self;
            }
            for effect in effects {
                match effect {
                    Effect::Send(id, command) => self.perform(id, command),
                    Effect::MatchPaths(paths, query) => {
                        let offers = paths.offers(&query);
                        self.app.on_update(Update::Offers(query, offers));
                    }
                    Effect::LoadSupplies(of) => self
                        .app
                        .on_update(Update::Supplies(of, Ok(self.supplies.clone()))),
                    Effect::Alert(text) => self.alerts.push(text),
                    Effect::PrepareToQuit => {
                        let tasks = self
                            .machines
                            .values()
                            .map(|machine| machine.task().id.clone());
                        self.app.on_update(Update::RunsHere(tasks.collect()));
                    }
                    Effect::Quit | Effect::StopAll => self.has_quit = true,
                    other => self.left_undone.push(other),
                }
            }
        }
    }

    fn perform(&mut self, id: TaskId, command: Command) {
        self.sent.push(command.clone());
        if let Command::Create(new) = &command {
            self.subject = name::from_prompt(&new.topic, |name| self.machines.contains_key(name));
            let mut event = created(&id, &self.subject, &new.agent, SHOP, self.now);
            if let EventKind::Created { settings, .. } = &mut event.kind {
                settings.clone_from(&new.settings);
            }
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

    pub fn screen(&mut self) -> String {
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

    pub fn snapshot(&mut self, name: &str) {
        for size in SIZES {
            self.size = size;
            insta::assert_snapshot!(format!("{name}_{}x{}", size.0, size.1), self.screen());
        }
        self.picture(name);
    }

    /// With `PICTURES=DIR`, draws the screen there, dark and light, to be looked at.
    pub fn picture(&mut self, name: &str) -> &mut Self {
        let Some(dir) = std::env::var_os("PICTURES") else {
            return self;
        };
        for (width, height) in SIZES {
            for (shade, paper) in [("light", LIGHT), ("dark", DARK)] {
                self.press(&paper.report());
                let cells = tui::draw(&mut self.app, Rect::new(0, 0, width, height)).cells;
                let file = Path::new(&dir).join(format!("{name}_{width}_{shade}.svg"));
                std::fs::write(file, svg(&[cells], 0.0, paper)).unwrap();
            }
        }
        self
    }

    #[track_caller]
    pub fn shows(&mut self, text: &str) -> &mut Self {
        let screen = self.screen();
        assert!(screen.contains(text), "no {text:?} in\n{screen}");
        self
    }

    pub fn answers(&self) -> Vec<&Answer> {
        let answers = self.sent.iter().filter_map(|command| match command {
            Command::Answer { answer, .. } => Some(answer),
            _ => None,
        });
        answers.collect()
    }
}

pub fn shell(command: &str) -> Tool {
    Tool::new("shell", ToolKind::Shell, command)
}

pub fn edit() -> Tool {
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
pub fn busy_day() -> Window {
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

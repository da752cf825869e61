//! The same work in our TUI and in the vendors' own.

use std::process::Command;
use std::thread::sleep;
use std::time::Duration;

use anyhow::Result;

use crate::documents::{self, FLOOD, HELLO, OPENING, PACED, TYPED_OVER};
use crate::home::{Home, OURS};
use crate::pinned::Pinned;
use crate::scripted_model::{Gate, ScriptedModel, Step};
use crate::table::{Column, Table};
use crate::user::User;
use crate::{Options, processes};

const PEERS: &[&str] = &["claude", "codex", "opencode", "pi"];

#[derive(Clone, Copy)]
enum Subject {
    /// With this agent, or the scripted one.
    Ours(Option<Pinned>),
    /// With the arguments that reopen its last conversation.
    Peer(Pinned, &'static [&'static str]),
}

const SUBJECTS: [(&str, Subject); 7] = [
    ("agent-tui", Subject::Ours(None)),
    ("claude", Subject::Peer(Pinned::Claude, &["--continue"])),
    ("codex", Subject::Peer(Pinned::Codex, &["resume", "--last"])),
    ("opencode", Subject::Peer(Pinned::OpenCode, &["--continue"])),
    ("pi", Subject::Peer(Pinned::Pi, &["--continue"])),
    ("+claude", Subject::Ours(Some(Pinned::Claude))),
    ("+codex", Subject::Ours(Some(Pinned::Codex))),
];

pub fn measure(options: &Options) -> Result<String> {
    let model = ScriptedModel::start();
    for answer in [HELLO, PACED, TYPED_OVER, FLOOD]
        .into_iter()
        .chain(documents::history())
    {
        let pause = Gate::pause(answer.pause);
        let step = answer
            .chunks()
            .into_iter()
            .fold(Step::default(), |step, chunk| {
                step.then_after(&pause, chunk)
            });
        model.scene(&answer.scene(), [step]);
    }
    let (mut table, mut trials) = (Table::default(), Vec::new());
    for (name, subject) in SUBJECTS.into_iter().filter(|(name, _)| options.wants(name)) {
        table.run(name, |_| {
            let (live, past) = (subject.home(&model)?, subject.home(&model)?);
            // The first start's costs are paid here, unmeasured.
            subject.converse(&live, [HELLO])?;
            subject.converse(&past, documents::history())?;
            trials.push((name, subject, live, past));
            Ok(())
        });
    }
    // In turn, so that a change in the machine's load falls on all of them.
    for run in 0..options.runs {
        for (name, subject, live, past) in &trials {
            table.run(name, |column| {
                converse(
                    &subject.new_conversation(live, &format!("run-{run}")),
                    column,
                )
            });
            table.run(name, |column| resume(&subject.resume(past), column));
        }
    }
    let ratios = [
        ("best peer / agent-tui", PEERS, "agent-tui"),
        ("claude / +claude", &["claude"], "+claude"),
        ("codex / +codex", &["codex"], "+codex"),
    ];
    Ok(table.markdown(options.runs, &ratios))
}

fn converse(command: &Command, column: &mut Column) -> Result<()> {
    let user = User::open(command)?;
    column.put("Start, to the first echo (ms)", user.start(None)?);
    user.settle()?;
    user.play(HELLO)?;

    let cpu = processes::cpu_seconds();
    sleep(Duration::from_secs(5));
    column.put(
        "Idle CPU over 5 s (ms)",
        (processes::cpu_seconds() - cpu) * 1e3,
    );
    column.put_echo(", idle", user.echo(None)?);

    user.settle()?;
    user.compose(&PACED.prompt())?;
    let (cpu, written) = (processes::cpu_seconds(), user.pty.written());
    user.send(PACED)?;
    column.put(
        "Paced answer, CPU (ms)",
        (processes::cpu_seconds() - cpu) * 1e3,
    );
    column.put(
        "Paced answer, output (kB)",
        (user.pty.written() - written) as f64 / 1e3,
    );

    user.compose(&TYPED_OVER.prompt())?;
    let (offset, sent) = (user.pty.written(), user.pty.press("\r"));
    // It may scroll by undrawn.
    user.pty.wrote(OPENING, offset, Duration::from_secs(1));
    column.put_echo(", streaming", user.echo(Some(&TYPED_OVER.marker()))?);
    user.shown(&TYPED_OVER.marker(), sent, offset)?;
    user.settle()?;

    column.put("200 kB answer (ms)", user.play(FLOOD)?);
    column.put("Memory after it, UI (MB)", user.megabytes());
    column.put(
        "Memory after it, all (MB)",
        processes::megabytes(processes::of_subject()),
    );
    Ok(())
}

fn resume(command: &Command, column: &mut Column) -> Result<()> {
    let (last, user) = (
        documents::history().next_back().unwrap(),
        User::open(command)?,
    );
    column.put("Resume 1 MB (ms)", user.start(Some(last))?);
    user.settle()?;
    column.put("Resize after it (ms)", user.resize(last)?);
    Ok(())
}

impl Subject {
    fn home(self, model: &ScriptedModel) -> Result<Home> {
        match self {
            Self::Ours(None) => Home::new(),
            Self::Ours(Some(agent)) | Self::Peer(agent, _) => Home::with_agent(agent, &model.url()),
        }
    }

    fn new_conversation(self, home: &Home, name: &str) -> Command {
        match self {
            Self::Ours(agent) => home.command(&[
                OURS,
                "new",
                name,
                "--agent",
                agent.map_or("stream", Pinned::name),
            ]),
            Self::Peer(agent, _) => home.command(&[agent.name()]),
        }
    }

    fn resume(self, home: &Home) -> Command {
        match self {
            Self::Ours(_) => home.command(&[OURS, "resume", "first"]),
            Self::Peer(agent, arguments) => home.command(&[&[agent.name()], arguments].concat()),
        }
    }

    fn converse(
        self,
        home: &Home,
        answers: impl IntoIterator<Item = documents::Answer>,
    ) -> Result<()> {
        let user = User::open(&self.new_conversation(home, "first"))?;
        user.start(None)?;
        user.settle()?;
        answers
            .into_iter()
            .try_for_each(|answer| user.play(answer).map(drop))
    }
}

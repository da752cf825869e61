//! `run`: one prompt with no TUI, through the same commands and the same fold.

use std::io::{self, IsTerminal, Read};

use jiff::Timestamp;
use tokio::signal::unix::SignalKind;
use tokio::sync::{broadcast, mpsc};

use super::{Context, Exit, args, asking, console};

use crate::model::{
    Answer, Command, Decider, Event, EventKind, History, Message, Mode, Outcome, Progress, Project,
    Refusal, RefusalCode, RequestId, Settings, Submit, Task, TaskId, name,
};
use crate::session::{Manager, StopSignals};
use crate::workspace;

pub fn run(context: &Context, args: args::Run) -> anyhow::Result<Exit> {
    context.report_config_warnings();
    let from_stdin = args.prompt == "-";
    let prompt = if from_stdin {
        read_prompt()?
    } else {
        args.prompt.clone()
    };
    Message::check(&prompt)?;
    let existing = find_existing(context, &name::checked(&args.name)?)?;
    let (id, mut commands) = match &existing {
        Some(task) => (task.id.clone(), changes_to(task, &args)?),
        None => {
            let new = args
                .choices
                .new_task(context, Some(args.name.clone()), &prompt)?;
            (TaskId::random(), vec![Command::Create(new)])
        }
    };
    let message = Message::new(prompt, Timestamp::now());
    commands.push(Command::Submit {
        message,
        how: Submit::Send,
    });

    context.runtime.block_on(async {
        let mut signals = StopSignals::listen()?;
        let mut events = context.manager.subscribe();
        for command in commands {
let result = context.manager.send(&id, command).await;
// A run that is refused must not leave the task in yolo.
if let (Err(_), Some(task), Some(_)) = (&result, &existing, args.choices.mode()) {
context.manager.send(&id, Command::SetMode { mode: task.settings.mode }).await.ok();
}
result?;
}
        let can_ask = io::stdin().is_terminal() && !from_stdin;
        let mut watcher = Watcher {
            manager: &context.manager,
            id,
            task: existing,
            history: History::default(),
            as_json: args.json,
            has_started: false,
            typed: can_ask.then(read_lines),
            asked: None,
        };
        while !watcher.is_done() {
            watcher.see_to_request().await;
            tokio::select! {
                biased;
                signal = signals.recv() => match signal == SignalKind::interrupt() {
                    true => context.manager.send(&watcher.id, Command::Cancel).await?,
                    false => context.manager.shut_down().await,
                },
                batch = events.recv() => match batch {
                    Ok(batch) if watcher.is_next(&batch) => batch.iter().try_for_each(|e| watcher.on_event(e))?,
                    Ok(_) | Err(broadcast::error::RecvError::Lagged(_)) => watcher.catch_up()?,
                    Err(closed) => return Err(closed.into()),
                },
                line = next_line(&mut watcher.typed) => watcher.on_typed(line).await,
            }
        }
        let exit = watcher.finish()?;
// Whoever ran this has the answer in front of them.
context.manager.send(&watcher.id, Command::MarkSeen).await.ok();
Ok(exit)
})
}

fn read_prompt() -> anyhow::Result<String> {
    let mut bytes = Vec::new();
    io::stdin()
        .take(Message::MAX_BYTES as u64 + 1)
        .read_to_end(&mut bytes)?;
    Message::check(&String::from_utf8_lossy(&bytes))?;
    let not_text = |_| {
        RefusalCode::InvalidInput.because("The prompt on stdin is not UTF-8. Save it as UTF-8.")
    };
    let text = String::from_utf8(bytes).map_err(not_text)?;
    Ok(text
        .trim_start_matches('\u{feff}')
        .replace("\r\n", "\n")
        .trim_end()
        .to_owned())
}

/// Only an exact name continues a task, and never one of another repository from inside this one.
fn find_existing(context: &Context, name: &str) -> Result<Option<Task>, Refusal> {
    let root = context.project_root()?;
    let here = Project::id_of(&root);
    let mut tasks = context.tasks_with(name)?;
    if workspace::is_repository(&root) {
        tasks.retain(|task| task.identity.project == here || task.id.as_str() == name);
    }
    let task = name::find_exact(&tasks, name, Some(&here))?;
    let task = task.map(|listed| context.whole(listed)).transpose()?;
    if let Some(task) = task.as_ref().filter(|task| task.identity.project != here) {
        console::note(&format!(
            "Continuing `{}` in {}",
            task.name(),
            task.identity.dir.display()
        ));
    }
    Ok(task)
}

fn changes_to(task: &Task, args: &args::Run) -> Result<Vec<Command>, Refusal> {
    let (choices, agent) = (&args.choices, &task.identity.agent);
    if choices.agent.as_ref().is_some_and(|chosen| chosen != agent) {
        let name = task.name();
        let message = format!("`{name}` runs on {agent}. Leave out --agent, or use a new name.");
        return Err(RefusalCode::InvalidInput.because(message));
    }
    if task.settings.mode == Mode::Yolo && choices.mode().is_none() {
        console::note(&format!(
            "`{}` is in yolo mode. --mode safe ends that.",
            task.name()
        ));
    }
    let set_model = Command::SetModel {
        model: choices
            .model
            .clone()
            .or(task.settings.model.clone())
            .filter(|model| model != Settings::DEFAULT),
        effort: choices.effort.clone(),
    };
    let changes = [
        choices.mode().map(|mode| Command::SetMode { mode }),
        (choices.model.is_some() || choices.effort.is_some()).then_some(set_model),
        args.fresh.then_some(Command::StartFresh),
    ];
    Ok(changes.into_iter().flatten().collect())
}

/// On a thread that is never joined, since a read of the terminal cannot be cancelled.
fn read_lines() -> mpsc::UnboundedReceiver<String> {
    let (sender, lines) = mpsc::unbounded_channel();
    std::thread::spawn(move || {
        io::stdin()
            .lines()
            .map_while(Result::ok)
            .try_for_each(|line| sender.send(line))
    });
    lines
}

async fn next_line(typed: &mut Option<mpsc::UnboundedReceiver<String>>) -> Option<String> {
    match typed {
        Some(lines) => lines.recv().await,
        None => std::future::pending().await,
    }
}

struct Watcher<'a> {
    manager: &'a Manager,
    id: TaskId,
    task: Option<Task>,
    history: History,
    as_json: bool,
    has_started: bool,
    /// `None` with no terminal to ask on.
    typed: Option<mpsc::UnboundedReceiver<String>>,
    asked: Option<RequestId>,
}

impl Watcher<'_> {
    fn seq(&self) -> u64 {
        self.task.as_ref().map_or(0, |task| task.seq)
    }

    fn is_next(&self, batch: &[Event]) -> bool {
        batch
            .first()
            .is_none_or(|first| first.task != self.id || first.seq <= self.seq() + 1)
    }

    fn is_done(&self) -> bool {
        let is_quiet = |task: &Task| !task.is_busy() && task.in_flight.is_empty();
        self.has_started && self.task.as_ref().is_some_and(is_quiet)
    }

    fn catch_up(&mut self) -> anyhow::Result<()> {
        let (manager, id) = (self.manager, self.id.clone());
        manager
            .read_events(&id, |event| self.on_event(&event))
            .map(drop)
    }

    fn on_event(&mut self, event: &Event) -> anyhow::Result<()> {
        if event.task != self.id || event.seq <= self.seq() {
            return Ok(());
        }
        match &mut self.task {
            Some(task) => task.apply(event),
            None => self.task = Task::begun_by(event),
        }
        self.history.apply(event);
        self.has_started |= event.kind == EventKind::TurnStarted;
        match (&event.kind, &self.task) {
            _ if self.as_json => console::json(&mut io::stdout(), event)?,
            (EventKind::Notice { text, .. }, _) => console::note(text),
            (EventKind::ToolStatus { id, status }, Some(task))
                if !status.is_open() && io::stderr().is_terminal() =>
            {
                if let Some(call) = self.history.main.call(id) {
                    console::note(&format!(
                        "[{}] {}",
                        call.status.name(),
                        call.tool.headline(&task.identity.dir)
                    ));
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Asks about the oldest request, or denies it if there is nobody to ask.
    async fn see_to_request(&mut self) {
        let Some((task, request)) = self
            .task
            .as_ref()
            .and_then(|task| Some((task, task.requests.first()?)))
        else {
            self.asked = None;
            return;
        };
        if self.asked.replace(request.id.clone()).as_ref() == Some(&request.id) {
            return;
        }

        match &mut self.typed {
            Some(typed) => {
                // What was typed before the question was shown is no answer to it.
                while typed.try_recv().is_ok() {}
                console::note(&asking::prompt(task, request));
            }
            None => {
                console::note(&asking::unanswered(task, request));
                self.answer(Answer::Deny { reason: None }, Decider::Policy)
                    .await;
            }
        }
    }

    async fn on_typed(&mut self, line: Option<String>) {
        let Some(line) = line else {
            (self.typed, self.asked) = (None, None);
            return;
        };
        let request = self
            .task
            .iter()
            .flat_map(|task| &task.requests)
            .find(|request| Some(&request.id) == self.asked.as_ref());
        match request.map(|request| asking::answer(&request.ask, &line)) {
            Some(Some(answer)) => self.answer(answer, Decider::User).await,
            Some(None) => console::note("That is not an answer. Try again."),
            None => {}
        }
    }

    async fn answer(&self, answer: Answer, by: Decider) {
        if let Some(request) = self.asked.clone()
            && let Err(refusal) = self
                .manager
                .send(
                    &self.id,
                    Command::Answer {
                        request,
                        answer,
                        by,
                    },
                )
                .await
        {
            console::warn(&refusal.message);
        }
    }

    fn finish(&self) -> anyhow::Result<Exit> {
        if let Some(reply) = self.history.main.reply().filter(|_| !self.as_json) {
            console::line(&mut io::stdout(), reply.trim_end())?;
        }
        let Some(Progress::Finished(outcome)) = self.task.as_ref().map(|task| &task.progress)
        else {
            return Ok(Exit::Cancelled);
        };
        if *outcome != Outcome::DONE {
            console::note(&format!("agent-tui: {outcome}"));
        }
        Ok(match outcome {
            Outcome::Completed { .. } => Exit::Done,
            Outcome::Failed { .. } => Exit::Failed,
            Outcome::Cancelled | Outcome::Interrupted => Exit::Cancelled,
        })
    }
}

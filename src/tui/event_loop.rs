//! The one loop. Keys come first and are drawn at once; all else is drawn at the frame rate.

use std::io;
use std::sync::mpsc as std_mpsc;
use std::thread::JoinHandle;
use std::time::Duration;

use jiff::Timestamp;
use ratatui::layout::Rect;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{broadcast, mpsc};
use tokio::time::Instant;

use super::app::{App, Catalogue, Damage, Effect, Setup, Update};
use super::render::highlight::{Highlighter, Job};
use super::terminal::{Keyboard, Modes, Screen};
use super::view;
use crate::config::ThemeChoice;
use crate::model::Refusal;
use crate::session::{Batch, DraftOf, Manager, StopSignals, until};

const FRAME: Duration = Duration::from_millis(33);

/// The most typing that a crash can cost.
const DRAFT_DELAY: Duration = Duration::from_millis(200);

/// How a window ended.
pub enum Ending {
    Quit {
        task: Option<String>,
    },
    /// By a signal, or because the terminal went away.
    Interrupted,
    Panicked,
}

/// Runs on the calling thread with a runtime of its own, so a key never queues behind an agent
/// and a slow terminal never holds one up.
pub fn run(manager: &Manager, setup: Setup) -> io::Result<Ending> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let ending = runtime.block_on(show(manager, setup));
    runtime.shutdown_background();
    ending
}

async fn show(manager: &Manager, setup: Setup) -> io::Result<Ending> {
    // Before the terminal changes, so that no signal can leave it changed.
    let mut resized = signal(SignalKind::window_change())?;
    let mut stop_signals = StopSignals::listen()?;
    let mut keyboard = Keyboard::new()?;
    let mut events = manager.subscribe();
    let (results, mut inbox) = mpsc::unbounded_channel();
    let modes = Modes::enter(setup.config.theme == ThemeChoice::Auto)?;
    let mut window = Window::new(manager.clone(), App::new(setup, Timestamp::now()), results);
    window.resize()?;

    loop {
        if !window.perform_effects(&modes) {
            let task = window.app.current_name().map(str::to_owned);
            return Ok(Ending::Quit { task });
        }
        if window.damage > Damage::None {
            if window.draw(&modes).is_err() {
                return Ok(Ending::Interrupted);
            }
            continue;
        }
        window.set_timers();
        tokio::select! {
            biased;
            inputs = keyboard.read() => {
                let Ok(inputs) = inputs else { return Ok(Ending::Interrupted) };
                for input in inputs {
                    let damage = window.app().on_input(input);
                    window.damage = window.damage.max(damage);
                }
            }
            _ = stop_signals.recv() => return Ok(Ending::Interrupted),
            () = modes.panicked() => return Ok(Ending::Panicked),
            _ = resized.recv() => window.resize()?,
            () = until(window.frame_at) => {
                window.take_in(&mut events);
                window.damage = Damage::All;
            }
            Some(update) = inbox.recv() => window.on_update(update),
            // With a frame due, events wait for it instead of waking us one by one.
            batch = events.recv(), if window.frame_at.is_none() => {
                window.on_update(batch.map_or(Update::Lagged, Update::Events));
            }
            () = until(window.save_at) => window.save_drafts(),
            () = until(window.tick_at) => {
                window.tick_at = None;
                window.app().on_tick();
                window.want_frame();
            }
        }
    }
}

struct Window {
    app: App,
    manager: Manager,
    screen: Screen,
    title: String,
    results: mpsc::UnboundedSender<Update>,
    damage: Damage,
    /// The earliest that streamed output may be drawn again.
    next_frame: Instant,
    frame_at: Option<Instant>,
    tick_at: Option<Instant>,
    save_at: Option<Instant>,
    drafts: Worker<(DraftOf, String)>,
    highlighter: Worker<Vec<Job<String>>>,
    is_highlighting: bool,
}

impl Window {
    fn new(manager: Manager, app: App, results: mpsc::UnboundedSender<Update>) -> Self {
        Self {
            app,
            manager,
            screen: Screen::default(),
            title: String::new(),
            results,
            damage: Damage::All,
            next_frame: Instant::now(),
            frame_at: None,
            tick_at: None,
            save_at: None,
            drafts: Worker(None),
            highlighter: Worker(None),
            is_highlighting: false,
        }
    }

    fn app(&mut self) -> &mut App {
        self.app.set_time(Timestamp::now());
        &mut self.app
    }

    fn resize(&mut self) -> io::Result<()> {
        let (columns, rows) = crossterm::terminal::size()?;
        self.screen.resize(Rect::new(0, 0, columns, rows));
        self.damage = Damage::All;
        Ok(())
    }

    fn on_update(&mut self, update: Update) {
        self.is_highlighting &= !matches!(update, Update::Highlighted(_));
        // The reader is waiting for a transcript, which is worth a frame of its own.
        if matches!(update, Update::Loaded(..)) {
            self.damage = Damage::All;
        }
        self.app().on_update(update);
        self.want_frame();
    }

    fn take_in(&mut self, events: &mut broadcast::Receiver<Batch>) {
        for _ in 0..events.len() {
            match events.try_recv() {
                Ok(batch) => self.app().on_update(Update::Events(batch)),
                Err(broadcast::error::TryRecvError::Lagged(_)) => {
                    self.app().on_update(Update::Lagged)
                }
                Err(_) => break,
            }
        }
    }

    fn want_frame(&mut self) {
        self.frame_at.get_or_insert(self.next_frame);
    }

    fn set_timers(&mut self) {
        let now = Instant::now();
        self.tick_at = self
            .app
            .next_tick()
            .map(|wait| self.tick_at.map_or(now + wait, |due| due.min(now + wait)));
        self.save_at = self
            .app
            .has_unsaved_drafts()
            .then(|| self.save_at.unwrap_or(now + DRAFT_DELAY));
    }

    fn draw(&mut self, modes: &Modes) -> io::Result<()> {
        let area = self.screen.area();
        let only_typed = std::mem::replace(&mut self.damage, Damage::None) == Damage::Composer;
        let frame = only_typed
            .then(|| view::draw_composer(self.app()))
            .flatten();
        let frame = frame.unwrap_or_else(|| {
            if self.frame_at.take().is_some() {
                self.next_frame = Instant::now() + FRAME;
            }
            view::draw(self.app(), area)
        });
        modes.write(&self.screen.encode(&frame)?)?;
        self.highlight();
        let title = self.app.title();
        if title != self.title {
            modes.set_title(&title)?;
            self.title = title;
        }
        Ok(())
    }

    /// One lot at a time. What is still in view when that returns is asked for again.
    fn highlight(&mut self) {
        let jobs = self.app.take_highlight_jobs();
        if jobs.is_empty() || std::mem::replace(&mut self.is_highlighting, true) {
            return;
        }
        let results = self.results.clone();
        self.highlighter.send(jobs, move |lots| {
            let mut highlighter = Highlighter::load();
            for jobs in lots {
                results
                    .send(Update::Highlighted(highlighter.run(&jobs)))
                    .ok();
            }
        });
    }

    fn save_drafts(&mut self) {
        self.save_at = None;
        for draft in self.app.take_unsaved_drafts() {
            let (manager, results) = (self.manager.clone(), self.results.clone());
            self.drafts.send(draft, move |drafts| {
                for (owner, text) in drafts {
                    if let Err(mut refusal) = manager.save_draft(&owner, &text) {
                        refusal.message.insert_str(0, "The draft is not saved: ");
                        results.send(Update::Failed(refusal)).ok();
                    }
                }
            });
        }
    }

    /// False when it is time to quit.
    fn perform_effects(&mut self, modes: &Modes) -> bool {
        for effect in self.app.take_effects() {
            match effect {
                Effect::Send(task, command) => {
                    let (result, results) = (
                        self.manager.send(&task, command.clone()),
                        self.results.clone(),
                    );
                    tokio::spawn(async move {
                        results.send(Update::Done(task, command, result.await)).ok()
                    });
                }
                Effect::List => self.read(|manager| Update::Listed(manager.tasks())),
                Effect::Load(task, reach) => self.read(move |manager| {
                    let snapshot = manager.snapshot(&task, reach).map(Box::new);
                    Update::Loaded(task, snapshot)
                }),
                // Here and now, as it is one small file and the next key must land after it.
                Effect::LoadDraft(owner) => {
                    let draft = self.manager.draft(&owner);
                    self.app.on_update(Update::Draft(owner, draft));
                }
                Effect::Follow(task, seq) => self.read(move |manager| {
                    let events = manager.follow(&task, seq).ok().flatten();
                    Update::Followed(task, events)
                }),
                Effect::LoadProjects => {
                    self.read(|manager| or_failed(manager.projects().map(Update::Projects)))
                }
                Effect::LoadRules(dir) => {
                    self.read(move |manager| or_failed(manager.rules(&dir).map(Update::Rules)))
                }
                Effect::RemoveRule(dir, rule) => self.read(move |manager| {
                    or_failed(
                        manager
                            .remove_rule(&dir, &rule)
                            .and_then(|()| manager.rules(&dir))
                            .map(Update::Rules),
                    )
                }),
                Effect::LoadModels { agent, refresh } => drop(tokio::spawn(load_models(
                    self.manager.clone(),
                    agent,
                    refresh,
                    self.results.clone(),
                ))),
                Effect::PasteImage(owner) => {
                    let (image, results) = (self.manager.paste_image(), self.results.clone());
                    tokio::spawn(async move {
                        results
                            .send(or_failed(
                                image.await.map(|path| Update::PastedImage(owner, path)),
                            ))
                            .ok()
                    });
                }
                // A terminal that has gone is noticed at the next frame.
                Effect::Alert(text) => drop(modes.alert(&text)),
                Effect::Quit => return false,
            }
        }
        true
    }

    fn read(&self, read: impl FnOnce(&Manager) -> Update + Send + 'static) {
        let (manager, results) = (self.manager.clone(), self.results.clone());
        tokio::task::spawn_blocking(move || results.send(read(&manager)).ok());
    }
}

fn or_failed(update: Result<Update, Refusal>) -> Update {
    update.unwrap_or_else(Update::Failed)
}

/// What is known shows at once, and is replaced if the agent has to be asked.
async fn load_models(
    manager: Manager,
    agent: String,
    refresh: bool,
    results: mpsc::UnboundedSender<Update>,
) {
    let show = |models, remark| {
        results
            .send(Update::Models(agent.clone(), Catalogue { models, remark }))
            .ok()
    };
    let (reader, name) = (manager.clone(), agent.clone());
    let (known, is_stale) = tokio::task::spawn_blocking(move || reader.models(&name))
        .await
        .unwrap_or_default();
    let asks = refresh || is_stale;
    show(known.clone(), asks.then(|| format!("asking {agent}…")));
    if asks {
        match manager.refresh_models(&agent).await {
            Ok(models) => show(models, None),
            Err(refusal) => show(known, Some(refusal.message)),
        };
    }
}

impl Drop for Window {
    /// On every way out, a panic in a view too.
    fn drop(&mut self) {
        self.save_drafts();
        self.drafts.finish();
    }
}

/// A thread that does its jobs in order, started by the first.
struct Worker<T>(Option<(std_mpsc::Sender<T>, JoinHandle<()>)>);

impl<T: Send + 'static> Worker<T> {
    fn send(&mut self, job: T, work: impl FnOnce(std_mpsc::Receiver<T>) + Send + 'static) {
        let (jobs, _) = self.0.get_or_insert_with(|| {
            let (jobs, queue) = std_mpsc::channel();
            (jobs, std::thread::spawn(move || work(queue)))
        });
        jobs.send(job).ok();
    }

    fn finish(&mut self) {
        if let Some((jobs, thread)) = self.0.take() {
            drop(jobs);
            thread.join().ok();
        }
    }
}

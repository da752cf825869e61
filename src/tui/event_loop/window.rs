//! The app with its screen, its timers and its worker threads.

use std::collections::HashMap;
use std::io;
use std::time::Duration;

use jiff::Timestamp;
use ratatui::layout::Rect;
use tokio::sync::{broadcast, mpsc};
use tokio::task::AbortHandle;
use tokio::time::Instant;
use tokio_util::sync::DropGuard;

use super::in_view::InView;
use super::worker::Worker;
use crate::model::Pace;
use crate::session::{Batch, Manager};
use crate::tui::app::{App, Damage, RunId, Update};
use crate::tui::render::highlight::{Highlighter, Job};
use crate::tui::terminal::{Backlog, Input, Modes, Screen};
use crate::tui::view;

/// The most typing that a crash can cost.
const DRAFT_DELAY: Duration = Duration::from_millis(200);

type Save = Box<dyn FnOnce(&Manager) -> Option<Update> + Send>;

pub struct Window {
    pub app: App,
    pub manager: Manager,
    screen: Screen,
    pub backlog: Backlog,
    title: String,
    pub results: mpsc::UnboundedSender<Update>,
    pub damage: Damage,
    /// The earliest that streamed output may be drawn again.
    next_frame: Instant,
    pace: Pace,
    pub frame_at: Option<Instant>,
    pub tick_at: Option<Instant>,
    pub spin_at: Option<Instant>,
    pub save_at: Option<Instant>,
    saves: Worker<Save>,
    pub shells: HashMap<RunId, AbortHandle>,
    pub search: Option<DropGuard>,
    pub in_view: InView,
    highlighter: Worker<Vec<Job<String>>>,
    is_highlighting: bool,
}

impl Window {
    pub fn new(manager: Manager, app: App, results: mpsc::UnboundedSender<Update>) -> Self {
        Self {
            app,
            manager,
            screen: Screen::default(),
            backlog: Backlog::new(Instant::now()),
            title: String::new(),
            results,
            damage: Damage::All,
            next_frame: Instant::now(),
            pace: Pace::default(),
            frame_at: None,
            tick_at: None,
            spin_at: None,
            save_at: None,
            saves: Worker::default(),
            shells: HashMap::new(),
            search: None,
            in_view: InView::default(),
            highlighter: Worker::default(),
            is_highlighting: false,
        }
    }

    pub fn app(&mut self) -> &mut App {
        self.app.set_time(Timestamp::now());
        &mut self.app
    }

    pub fn resize(&mut self) -> io::Result<()> {
        let (columns, rows) = crossterm::terminal::size()?;
        self.screen.resize(Rect::new(0, 0, columns, rows));
        self.title.clear();
        self.damage = Damage::All;
        Ok(())
    }

    pub fn on_input(&mut self, input: Input) {
        if matches!(input, Input::Background(_)) {
            self.backlog.answered(Instant::now());
        }
        if matches!(input, Input::Focus(true)) {
            self.in_view.renew_vigils();
        }
        let damage = self.app().on_input(input);
        self.damage = self.damage.max(damage);
    }

    /// When the frame that is due may be drawn.
    pub fn frame_due(&self) -> Option<Instant> {
        self.frame_at
            .and(self.frame_at.max(self.backlog.holds_until()))
    }

    pub fn on_update(&mut self, update: Update) {
        self.is_highlighting &= !matches!(update, Update::Highlighted(_));
        // The reader is waiting for a transcript, a diff or a list, which is worth a frame of its own.
        if matches!(
            update,
            Update::Loaded(..) | Update::Offers(..) | Update::Review(..)
        ) {
            self.damage = Damage::All;
        }
        self.app().on_update(update);
        self.want_frame();
    }

    pub fn take_in(&mut self, events: &mut broadcast::Receiver<Batch>) {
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

    pub fn want_frame(&mut self) {
        self.frame_at.get_or_insert(self.next_frame);
    }

    pub fn set_timers(&mut self) {
        let now = Instant::now();
        self.tick_at = self
            .app
            .next_tick()
            .map(|wait| self.tick_at.map_or(now + wait, |due| due.min(now + wait)));
        // While a stream runs, its frames turn the spinner.
        let stream_is_over = self.next_frame + Pace::BEAT;
        let spinner = self.app().spinner();
        self.spin_at = spinner.map(|(_, wait)| stream_is_over.max(now + wait));
        self.save_at = self
            .app
            .has_unsaved_drafts()
            .then(|| self.save_at.unwrap_or(now + DRAFT_DELAY));
    }

    pub fn draw(&mut self, modes: &Modes) -> io::Result<()> {
        let area = self.screen.area();
        let only_typed = std::mem::replace(&mut self.damage, Damage::None) == Damage::Composer;
        let frame = only_typed
            .then(|| view::draw_composer(self.app()))
            .flatten();
        let frame = frame.unwrap_or_else(|| {
            if self.frame_at.take().is_some() {
                let now = Instant::now();
                self.next_frame = now + self.pace.step(now.into_std()).max(self.app.frame_time());
            }
            view::draw(self.app(), area)
        });

        let bytes = self
            .screen
            .encode(&frame, self.app.pen(), &self.app.links)?;
        modes.write(&bytes)?;
        if self.backlog.wrote(bytes.len(), Instant::now()) {
            modes.ask_background()?;
        }
        self.highlight();
        if !only_typed {
            self.follow_the_view();
        }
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

    pub fn save_drafts(&mut self) {
        self.save_at = None;
        for (owner, known, text) in self.app.take_unsaved_drafts() {
            self.in_order(move |manager| {
                Some(Update::Told(
                    match manager.save_draft(&owner, &known, &text) {
                        Ok(false) => return None,
                        Ok(true) => {
                            "Another window had a draft here too. It is now in the history."
                                .to_owned()
                        }
                        Err(refusal) => format!("The draft is not saved: {refusal}"),
                    },
                ))
            });
        }
    }

    /// For what is written to disk, or must see what was. It is finished before we exit.
    pub fn in_order(&mut self, save: impl FnOnce(&Manager) -> Option<Update> + Send + 'static) {
        let (manager, results) = (self.manager.clone(), self.results.clone());
        self.saves.send(Box::new(save), move |saves| {
            for update in saves.into_iter().filter_map(|save| save(&manager)) {
                results.send(update).ok();
            }
        });
    }
}

impl Drop for Window {
    /// On every way out, a panic in a view too.
    fn drop(&mut self) {
        self.save_drafts();
        self.saves.finish();
    }
}

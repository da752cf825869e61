//! Does what the app asks for, without waiting. What comes of it returns as an [`Update`].

use tokio::sync::mpsc;

use super::window::Window;
use crate::config;
use crate::model::Refusal;
use crate::session::Manager;
use crate::tui::app::{Borrower, Catalogue, Effect, Paths, Update};
use crate::tui::terminal::Modes;

/// A reason to give up the terminal.
pub enum Leave {
    For(Borrower),
    Quit { stop_all: bool },
}

impl Window {
    /// Returns what only the loop can do, if that is asked for.
    pub fn perform_effects(&mut self, modes: &Modes) -> Option<Leave> {
        let mut leave = None;
        for effect in self.app.take_effects() {
            match effect {
                Effect::Send(task, command) => {
                    let result = self.manager.send(&task, command.clone());
                    self.spawn(async move { Update::Done(task, command, result.await) });
                }
                Effect::List => self.read(|manager| {
                    let fault = manager.follow_others().err();
                    Update::Listed(manager.tasks().map(|mut listing| {
                        listing.problems.extend(fault.map(|fault| fault.message));
                        listing
                    }))
                }),
                Effect::Load(task, reach) => self.read(move |manager| {
                    // First, so that no write falls between the two. The listing reports a failure.
                    manager.follow_others().ok();
                    let snapshot = manager.snapshot(&task, reach).map(Box::new);
                    Update::Loaded(task, snapshot)
                }),
                // Here and now, as it is one small file and the next key must land after it.
                Effect::LoadDraft(owner) => {
                    let draft = self.manager.draft(&owner);
                    self.app.on_update(Update::Draft(owner, draft));
                }
                Effect::ReloadDraft(owner, known) => self.in_order(move |manager| {
                    let stored = manager
                        .draft(&owner)
                        .ok()
                        .filter(|stored| *stored != known)?;
                    Some(Update::DraftReloaded(owner, known, stored))
                }),

                // Here and now, so that the first frame is in the right colours.
                Effect::LoadThemes => {
                    let own = config::read_themes(&self.app.config.places);
                    self.app.on_update(Update::Themes(own));
                }
                Effect::SaveTheme(name) => {
                    if let Err(refusal) = config::save_theme(&self.app.config.places, &name) {
                        self.app.on_update(Update::Failed(refusal));
                    }
                }
                Effect::LoadProjects => {
                    self.read(|manager| or_failed(manager.projects().map(Update::Projects)))
                }
                Effect::LoadSupplies(of) => self.read(move |manager| {
                    let settings = crate::model::Settings {
                        profile: of.profile.clone(),
                        overrides: of.overrides.clone(),
                        ..Default::default()
                    };
                    let supplies = manager.supplies(&of.agent, &settings, &of.dir, &of.root);
                    Update::Supplies(of, supplies.map_err(|refusal| refusal.message))
                }),
                Effect::LoadRoster(root) => {
                    let roster = self.manager.roster(root);
                    self.spawn(async move { or_failed(roster.await.map(Update::Roster)) });
                }
                Effect::LoadDiagnostics(task) => self.read(move |manager| {
                    or_failed(manager.diagnostics(&task).map(Update::Diagnostics))
                }),
                Effect::LoadRules(dir) => self.read_in_order(move |manager| {
                    or_failed(manager.rules(&dir).map(Update::Rules))
                }),
                Effect::RemoveRule(dir, rule) => self.read_in_order(move |manager| {
                    or_failed(
                        manager
                            .remove_rule(&dir, &rule)
                            .and_then(|()| manager.rules(&dir))
                            .map(Update::Rules),
                    )
                }),
                Effect::LoadModels {
                    agent,
                    runner,
                    refresh,
                } => drop(tokio::spawn(load_models(
                    self.manager.clone(),
                    agent,
                    runner,
                    refresh,
                    self.results.clone(),
                ))),
                Effect::Review(task, subject, fetch) => self.read(move |manager| {
                    let fetched = super::fetching::fetch(manager, &task, &subject, fetch);
                    Update::Review(task.id, subject, fetched)
                }),
                Effect::Across(errand) => self.run_across(errand),
                Effect::PasteImage(owner) => {
                    let image = self.manager.paste_image();
                    self.spawn(async move {
                        or_failed(image.await.map(|path| Update::PastedImage(owner, path)))
                    });
                }
                Effect::LoadPaths(dir, task) => self.read(move |manager| {
                    // What cannot be listed has nothing to offer.
                    let files =
                        task.map_or_else(|| manager.project_files(&dir), |it| manager.files(&it));
                    let files = files.unwrap_or_default();
                    Update::Paths(Paths::new(dir, &files))
                }),
                Effect::MatchPaths(paths, query) => self.read(move |_| {
                    let offers = paths.offers(&query);
                    Update::Offers(query, offers)
                }),
                Effect::LoadSent => {
                    self.in_order(|manager| Some(or_failed(manager.sent().map(Update::Sent))))
                }
                Effect::Remember(sent) => {
                    self.in_order(move |manager| manager.remember(&sent).err().map(Update::Failed))
                }
                Effect::RunShell(id, line, dir, task) => {
                    self.run_shell(id, line, dir, task.as_deref())
                }
                Effect::StopShell(id) => self
                    .shells
                    .remove(&id)
                    .into_iter()
                    .for_each(|run| run.abort()),
                Effect::Find(query) => self.find(query),
                Effect::Copy(text) => self.copy(text, modes),
                Effect::Export(task, file) => self.export(task, file),
                // A terminal that has gone is noticed at the next frame.
                Effect::Alert(text) => drop(modes.alert(&text)),
                Effect::Redraw => drop(self.resize()),
                Effect::Lend(borrower) => leave = Some(Leave::For(borrower)),
                Effect::PrepareToQuit => self
                    .app
                    .on_update(Update::RunsHere(self.manager.runs_here())),
                Effect::Quit => return Some(Leave::Quit { stop_all: false }),
                Effect::StopAll => return Some(Leave::Quit { stop_all: true }),
            }
        }
        leave
    }

    pub fn spawn(&self, work: impl Future<Output = Update> + Send + 'static) {
        let results = self.results.clone();
        tokio::spawn(async move { results.send(work.await).ok() });
    }

    /// For what must not overtake, or be overtaken by, an earlier change.
    fn read_in_order(&mut self, read: impl FnOnce(&Manager) -> Update + Send + 'static) {
        self.in_order(|manager| Some(read(manager)));
    }

    pub fn read(&self, read: impl FnOnce(&Manager) -> Update + Send + 'static) {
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
    runner: String,
    refresh: bool,
    results: mpsc::UnboundedSender<Update>,
) {
    let show = |models, remark| {
        results
            .send(Update::Models(agent.clone(), Catalogue { models, remark }))
            .ok()
    };
    let (reader, name, place) = (manager.clone(), agent.clone(), runner.clone());
    let (known, is_stale) = tokio::task::spawn_blocking(move || reader.models(&name, &place))
        .await
        .unwrap_or_default();
    let asks = refresh || is_stale;
    show(known.clone(), asks.then(|| format!("asking {agent}…")));
    if asks {
        match manager.refresh_models(&agent, &runner).await {
            Ok(models) => show(models, None),
            Err(refusal) => show(known, Some(refusal.message)),
        };
    }
}

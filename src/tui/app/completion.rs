//! What is offered while a `/command` or an `@file` is typed.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::slash::COMMANDS;
use super::{App, Effect};
use crate::model::{FileList, Message, Mode};
use crate::tui::keymap::Action;

const FILES_OFFERED: usize = 50;
/// No path or command is longer.
const WORD_BYTES: usize = 256;

pub struct Completion {
    /// Where the word that is being completed begins.
    start: usize,
    /// The file name that the offers have yet to catch up with. They are matched off this thread.
    awaited: Option<String>,
    pub offers: Vec<Offer>,
    pub selected: usize,
}

#[derive(Debug)]
pub struct Offer {
    pub text: String,
    /// What may follow it, such as `NAME`.
    pub argument: &'static str,
    pub help: String,
    kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Command,
    File,
    Directory,
}

/// A workspace's files and directories, those nearest its top first.
#[derive(Debug, Default, PartialEq)]
pub struct Paths {
    dir: PathBuf,
    paths: Vec<String>,
}

impl Paths {
    /// Slow for a large workspace, so it is made off the thread that draws.
    pub fn new(dir: PathBuf, files: &FileList) -> Self {
        let files = files
            .paths
            .iter()
            .filter_map(|path| path.as_path().to_str());
        let files: Vec<_> = files
            .filter(|path| !path.contains(|c: char| c.is_control() || c == '"'))
            .collect();
        let parents = files
            .iter()
            .flat_map(|file| file.match_indices('/').map(|(end, _)| &file[..=end]));
        let parents: BTreeSet<_> = parents.collect();
        let mut paths: Vec<_> = parents
            .into_iter()
            .chain(files)
            .map(str::to_owned)
            .collect();
        paths.sort_by_cached_key(|path| {
            (
                path.trim_end_matches('/').matches('/').count(),
                path.starts_with('.'),
            )
        });
        Self { dir, paths }
    }

    /// The best matches among the files of `dir`.
    pub(super) fn files(
        &self,
        dir: &std::path::Path,
        query: &str,
    ) -> impl Iterator<Item = String> + use<> {
        let offers = if self.dir == dir {
            self.offers(query)
        } else {
            Vec::new()
        };
        offers
            .into_iter()
            .filter(|offer| offer.kind == Kind::File)
            .map(|offer| offer.text)
    }

    pub fn offers(&self, query: &str) -> Vec<Offer> {
        let best: Vec<_> = match query {
            "" => (0..self.paths.len()).take(FILES_OFFERED).collect(),
            _ => super::fuzzy(query, &self.paths)
                .take(FILES_OFFERED)
                .collect(),
        };
        let offer = |path: &String| {
            let kind = if path.ends_with('/') {
                Kind::Directory
            } else {
                Kind::File
            };
            Offer {
                text: path.clone(),
                argument: "",
                help: String::new(),
                kind,
            }
        };
        best.into_iter()
            .map(|index| offer(&self.paths[index]))
            .collect()
    }
}

impl App {
    /// After a key that has changed the draft. `open` is the list as it was before.
    pub(super) fn complete(&mut self, open: Option<Completion>) {
        let Some(field) = self
            .composers
            .get(&self.draft_owner())
            .map(|composer| &composer.field)
        else {
            return;
        };
        let before = field.before_cursor();
        let near = &before[before.ceil_char_boundary(before.len().saturating_sub(WORD_BYTES))..];
        let word = near.rsplit(char::is_whitespace).next().unwrap_or_default();
        let (earlier, start) = (
            &before[..before.len() - word.len()],
            before.len() - word.len(),
        );
        let mut awaited = None;
        let offers = match (earlier, word.split_at_checked(1)) {
            _ if field.is_folded(start) => Vec::new(),
            ("", Some(("/", name))) => {
                let offers = self.command_offers(name);
                if (open.is_none() && name.is_empty()) || self.next_supplies().is_none() {
                    self.load_supplies();
                }
                offers
            }
            ("/runner ", _) => argument_offers(word, self.config.runners.names()),
            ("/profile ", _) => argument_offers(
                word,
                self.config.profiles.usable().map(|it| it.name.as_str()),
            ),
            (_, Some(("@", query))) => {
                awaited = Some(query.to_owned());
                if open.is_none() && (query.is_empty() || self.is_listing_files()) {
                    self.effects.push(self.paths_to_load());
                }
                if !self.is_listing_files() {
                    self.effects
                        .retain(|effect| !matches!(effect, Effect::MatchPaths(..)));
                    self.effects
                        .push(Effect::MatchPaths(self.paths.clone(), query.to_owned()));
                }
                open.map(|open| open.offers).unwrap_or_default()
            }
            ("/mode ", _) => argument_offers(word, Mode::ALL.map(Mode::name)),
            ("/agent ", _) => argument_offers(
                word,
                self.form.agents.iter().map(|agent| agent.name.as_str()),
            ),
            _ => Vec::new(),
        };
        let is_open = awaited.is_some() || !offers.is_empty();
        self.completion = is_open.then_some(Completion {
            start,
            awaited,
            offers,
            selected: 0,
        });
    }

    pub fn is_listing_files(&self) -> bool {
        self.paths.dir != self.dir()
    }

    pub(super) fn paths_to_load(&self) -> Effect {
        let task = self.entry().map(|entry| Box::new(entry.task.clone()));
        Effect::LoadPaths(self.dir().to_owned(), task)
    }

    pub(super) fn on_paths(&mut self, paths: Paths) {
        self.paths = paths.into();
        // Someone who has moved the selection is choosing from the list as it is.
        if let Some(open) = self.completion.take_if(|open| open.selected == 0) {
            self.complete(Some(open));
        }
    }

    pub(super) fn on_offers(&mut self, query: String, offers: Vec<Offer>) {
        if let Some(open) = self
            .completion
            .take_if(|open| open.awaited.as_ref() == Some(&query))
        {
            self.completion = (!offers.is_empty()).then_some(Completion {
                awaited: None,
                offers,
                ..open
            });
        }
    }

    /// Ours, then the agent's. An exact name is first, then those that begin with it.
    fn command_offers(&self, typed: &str) -> Vec<Offer> {
        let ours = COMMANDS
            .iter()
            .map(|slash| (slash.name, slash.argument, slash.help));
        let theirs = self.their_commands();
        let theirs = theirs
            .iter()
            .filter(|command| COMMANDS.iter().all(|slash| slash.name != command.name));
        let theirs =
            theirs.map(|command| (command.name.as_str(), "", command.description.as_str()));
        let mut commands: Vec<_> = ours
            .chain(theirs)
            .filter(|(name, ..)| name.contains(typed))
            .collect();
        commands.sort_by_key(|&(name, ..)| (name != typed, !name.starts_with(typed)));
        let offer = |(name, argument, help): (&str, _, &str)| Offer {
            text: format!("/{name}"),
            argument,
            help: help.to_owned(),
            kind: Kind::Command,
        };
        commands.into_iter().map(offer).collect()
    }

    /// False if the key is also to do what it does without a list.
    pub(super) fn on_completion_action(&mut self, mut open: Completion, action: Action) -> bool {
        // The key acts on what has been typed, however fast that was.
        if let Some(query) = open.awaited.take_if(|_| !self.is_listing_files()) {
            open.offers = self.paths.offers(&query);
            if open.offers.is_empty() {
                return false;
            }
        }
        let (start, field) = (open.start, &mut self.composer().field);
        let typed = field.before_cursor().get(start..).unwrap_or_default();
        let offer = match (action, open.offers.get(open.selected)) {
            (Action::Back, _) => return true,
            (Action::Send, None) => return false,
            (Action::Complete | Action::Send, Some(offer)) => offer,
            _ => {
                let count = open.offers.len().max(1) as isize;
                open.selected = (open.selected as isize + action.step()).rem_euclid(count) as usize;
                self.completion = Some(open);
                return true;
            }
        };
        let word = match offer.kind {
            Kind::Command => offer.text.clone(),
            Kind::File | Kind::Directory => Message::mention(&offer.text),
        };
        if action == Action::Send && word == typed {
            return false;
        }
        let runs = action == Action::Send
            && offer.kind == Kind::Command
            && offer.argument.is_empty()
            && word.starts_with(typed);
        let goes_on = offer.kind == Kind::Directory
            && action == Action::Complete
            && word != typed
            && !word.ends_with('"');
        field.replace(
            start..field.cursor(),
            &if runs || goes_on { word } else { word + " " },
        );
        if !runs {
            self.complete(Some(open));
        }
        !runs
    }
}

fn argument_offers<'a>(typed: &str, names: impl IntoIterator<Item = &'a str>) -> Vec<Offer> {
    let names = names.into_iter().filter(|name| name.starts_with(typed));
    names
        .map(|name| Offer {
            text: name.to_owned(),
            argument: "",
            help: String::new(),
            kind: Kind::Command,
        })
        .collect()
}

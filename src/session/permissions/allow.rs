//! Whether allow rules and the read-only list cover every part of a call. Doubt covers nothing.

use std::path::Path;

use ignore::WalkBuilder;

use super::call::{Access, Call, Extent, Subject};
use super::glob::{PathGlob, Reading, matches_name};
use super::sensitive;
use super::shell::{Clarity, Command};
use super::terrain::Target;
use super::word::{Form, has};
use crate::model::{Pattern, Rule, RuleKind};

/// Where not to look for secrets that a recursive search would read.
const GENERATED: &str = ".git node_modules target .venv venv";

/// A whole is covered by rules as soon as one of its parts is.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Cover {
    ReadOnly,
    Rules,
}

pub(super) struct Allower<'a> {
    pub call: &'a Call<'a>,
    rules: Vec<&'a Rule>,
    globs: Vec<(RuleKind, PathGlob)>,
}

impl<'a> Allower<'a> {
    pub fn new(call: &'a Call, rules: Vec<&'a Rule>) -> Self {
        let kinds: Vec<_> = call.accesses().iter().map(|access| access.kind).collect();
        let globs = rules.iter().filter_map(|rule| match &rule.pattern {
            Pattern::Glob(glob) if kinds.contains(&rule.kind) => Some((
                rule.kind,
                PathGlob::new(glob, Reading::Strict, &call.terrain)?,
            )),
            _ => None,
        });
        let globs = globs.collect();
        Self { call, rules, globs }
    }

    pub fn cover(&self) -> Option<Cover> {
        let allows_all = self.allows_all(self.call.kind);
        match &self.call.subject {
            Subject::Script(script) if script.clarity != Clarity::Plain => None,
            _ if allows_all => Some(Cover::Rules),
            Subject::Unknown => None,
            Subject::Script(script) => {
                let commands = script.commands.iter().map(|command| self.command(command));
                every(commands.chain(script.redirections.iter().map(|file| self.access(file))))
            }
            Subject::Files(accesses) => every(accesses.iter().map(|access| self.access(access))),
            Subject::Name(kind, name) => {
                let names_it = |rule: &&Rule| match &rule.pattern {
                    Pattern::Glob(glob) if rule.kind == *kind => {
                        matches_name(*kind, glob, name, Reading::Strict) == Some(true)
                    }
                    _ => false,
                };
                self.rules.iter().any(names_it).then_some(Cover::Rules)
            }
        }
    }

    pub fn command(&self, command: &Command) -> Option<Cover> {
        let inner = || every(command.runs.iter().map(|inner| self.command(inner)));
        let mut is_named = false;
        for rule in &self.rules {
            if let Pattern::Command { words, is_open } = &rule.pattern
                && (*is_open || words.len() == command.words.len())
                && words.len() <= command.words.len()
                && words.iter().zip(&command.words).all(|(a, b)| b.is(a))
            {
                // `sudo apt *` says what is run, and `sudo *` leaves that to other rules.
                if !is_open || command.runs.is_empty() || words.len() > command.own_words {
                    return Some(Cover::Rules);
                }
                is_named = true;
            }
        }
        if is_named {
            inner().and(Some(Cover::Rules))
        } else if command.is_transparent {
            inner()
        } else if command.usage.only_reads && !self.could_mislead(command) {
            every(command.usage.accesses.iter().map(|file| self.access(file)))
        } else {
            None
        }
    }

    pub fn access(&self, access: &Access) -> Option<Cover> {
        if self.allows_all(access.kind) && !access.path.is_computed() {
            return Some(Cover::Rules);
        }
        let targets = self.call.targets(access)?;
        every(targets.iter().map(|target| self.target(access, target)))
    }

    pub fn target(&self, access: &Access, target: &Target) -> Option<Cover> {
        let mut globs = self.globs.iter();
        if globs.any(|(kind, glob)| *kind == access.kind && glob.matches(&target.real)) {
            return Some(Cover::Rules);
        }
        let terrain = &self.call.terrain;
        let is_secret = |path: &Path| terrain.inside(path).is_some_and(sensitive::is_secret);
        let holds_secrets = || {
            let mut walk = WalkBuilder::new(&target.real);
            walk.standard_filters(false)
                .filter_entry(|entry| !has(GENERATED, &entry.file_name().to_string_lossy()));
            terrain.finds(&target.real, &walk, is_secret) != Some(false)
        };
        let is_harmless = access.kind == RuleKind::Read
            && terrain.inside(&target.real).is_some()
            && (access.extent == Extent::Name
                || !is_secret(&target.real) && !is_secret(&target.named))
            && (access.extent != Extent::Tree || !holds_secrets());
        is_harmless.then_some(Cover::ReadOnly)
    }

    fn allows_all(&self, kind: RuleKind) -> bool {
        let mut rules = self.rules.iter();
        rules.any(|rule| rule.kind == kind && rule.pattern == Pattern::Any)
    }

    /// Whether files in the workspace turn a reading command into another: a glob that matches
    /// `--pre=sh`, or a bare repository, whose `config` git obeys though anyone could edit it.
    fn could_mislead(&self, command: &Command) -> bool {
        let is_git = command
            .words
            .first()
            .is_some_and(|word| word.text.ends_with("git"));
        let terrain = &self.call.terrain;
        command.usage.accesses.iter().any(|access| {
            let is_risky = access.path.form == Form::Glob && access.path.could_be_option();
            let misleads = |target: &Target| {
                let mut names = terrain.inside(&target.named).into_iter().flatten();
                let mut dirs = target
                    .real
                    .ancestors()
                    .filter(|dir| terrain.inside(dir).is_some());
                is_risky && names.any(|name| name.as_encoded_bytes().starts_with(b"-"))
                    || is_git
                        && access.path.is(".")
                        && dirs.any(|dir| {
                            terrain
                                .sight
                                .entry(&dir.join("HEAD"))
                                .is_none_or(|it| it.exists && !it.is_dir)
                        })
            };
            (is_risky || is_git)
                && self
                    .call
                    .targets(access)
                    .is_none_or(|all| all.iter().any(misleads))
        })
    }
}

/// Whether a call only edits ordinary files of the workspace.
pub(super) fn is_workspace_edit(call: &Call) -> bool {
    let accesses = call.accesses();
    let is_ordinary = |access: &&Access| {
        let targets = call.targets(access);
        targets.is_some_and(|all| all.iter().all(|target| is_ordinary(call, target)))
    };
    call.kind == RuleKind::Edit && !accesses.is_empty() && accesses.iter().all(is_ordinary)
}

/// Both ends of a link count, since an edit may replace the link instead of following it.
pub(super) fn is_ordinary(call: &Call, target: &Target) -> bool {
    [&target.named, &target.real].into_iter().all(|path| {
        let path = call.terrain.inside(path);
        path.is_some_and(|path| path.file_name().is_some() && !sensitive::is_configuration(path))
    })
}

fn every(mut covers: impl Iterator<Item = Option<Cover>>) -> Option<Cover> {
    covers.try_fold(Cover::ReadOnly, |most, cover| Some(most.max(cover?)))
}

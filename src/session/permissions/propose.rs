//! The rules to offer when the user wants a call allowed from now on.

use std::path::Path;

use super::allow::{self, Allower};
use super::call::{Access, Subject};
use super::shell::Command;
use super::word::{Word, has};
use crate::model::{Pattern, Rule, RuleKind};

/// Commands that do the same sort of thing whatever follows, each with the words that may come
/// next; `_` is any name. All others get an exact rule, so nothing destructive widens by omission.
const WIDENABLE: &[(&str, &str)] = &[
    (
        "cargo",
        "bench build check clippy doc fmt metadata nextest test tree",
    ),
    ("go", "build fmt list test vet"),
    ("git", "add commit"),
    ("gh issue", "list status view"),
    ("gh pr", "checks diff list status view"),
    ("gh run", "list view"),
    ("npm", "ls outdated test"),
    ("npm run", "_"),
    ("pnpm", "build lint test"),
    ("pnpm run", "_"),
    ("yarn", "build lint test"),
    ("yarn run", "_"),
    ("bun", "test"),
    ("deno", "check fmt lint test"),
    ("dotnet", "build format test"),
    ("swift", "build test"),
    ("mix", "compile format test"),
    ("ruff", "check format"),
];

/// The same, for programs without subcommands.
const WIDENABLE_PROGRAMS: &str =
    "black ctest eslint gofmt jest mkdir mypy prettier pyright pytest rspec rustfmt tsc vitest";

/// Rules for the parts that are not yet covered. `None` if some part can have none.
pub(super) fn rules(allower: &Allower) -> Option<Vec<Rule>> {
    let mut rules = Vec::new();
    match &allower.call.subject {
        Subject::Unknown => return None,
        Subject::Script(script) => {
            for command in &script.commands {
                rules.extend(for_command(command, allower)?);
            }
        }
        Subject::Files(accesses) => {
            for access in accesses {
                rules.extend(for_access(access, allower)?);
            }
        }
        Subject::Name(kind, name) => rules.push(Rule {
            kind: *kind,
            pattern: Pattern::Glob(Pattern::escape(name)),
        }),
    }
    let mut distinct = Vec::new();
    for rule in rules {
        if !distinct.contains(&rule) {
            distinct.push(rule);
        }
    }
    Some(distinct)
}

fn for_command(command: &Command, allower: &Allower) -> Option<Vec<Rule>> {
    if allower.command(command).is_some() {
        return Some(Vec::new());
    }
    if command.is_transparent {
        let inner = command.runs.iter().map(|inner| for_command(inner, allower));
        return Some(inner.collect::<Option<Vec<_>>>()?.concat());
    }
    let (words, is_open) = match widenable_length(&command.words) {
        Some(length) => (&command.words[..length], true),
        // `xargs rm` looks exact, and is not.
        None if !is_literal(command) => return None,
        None => (&command.words[..], false),
    };
    let words = words.iter().map(|word| word.text.clone()).collect();
    Some(vec![Rule {
        kind: RuleKind::Shell,
        pattern: Pattern::Command { words, is_open },
    }])
}

fn is_literal(command: &Command) -> bool {
    command.words.iter().all(|word| word.known().is_some()) && command.runs.iter().all(is_literal)
}

fn widenable_length(words: &[Word]) -> Option<usize> {
    if has(WIDENABLE_PROGRAMS, words.first()?.known()?) {
        return Some(1);
    }
    WIDENABLE.iter().find_map(|(start, choices)| {
        let length = start.split(' ').count();
        let next = words
            .get(length)
            .filter(|word| !word.is_option())?
            .known()?;
        let starts_so = start
            .split(' ')
            .zip(words)
            .all(|(part, word)| word.is(part));
        (starts_so && (*choices == "_" || has(choices, next))).then_some(length + 1)
    })
}

/// An ordinary edit below the top of the workspace widens to the files beside it.
fn for_access(access: &Access, allower: &Allower) -> Option<Vec<Rule>> {
    let call = allower.call;
    let mut targets = call.targets(access)?;
    targets.retain(|target| allower.target(access, target).is_none());
    let escape = |path: &Path| path.to_str().map(Pattern::escape);
    let rules = targets.iter().map(|target| {
        let widens = access.kind == RuleKind::Edit && allow::is_ordinary(call, target);
        let glob = match call.terrain.inside(&target.real) {
            Some(path) if widens && path.iter().count() > 1 => escape(path.parent()?)? + "/*",
            Some(path) if path.file_name().is_some() => escape(path)?,
            _ => escape(&target.real)?,
        };
        Some(Rule {
            kind: access.kind,
            pattern: Pattern::Glob(glob),
        })
    });
    rules.collect()
}

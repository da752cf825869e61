//! How git is called. Only plumbing is parsed, so no display preference changes what we see.

use std::path::{Path, PathBuf};
use std::process::Output;

use super::{Result, Site};
use crate::model::{FilePath, ObjectId, Refusal, RefusalCode};
use crate::runner::Invocation;

const STDERR_SHOWN: usize = 4000;
/// A hook, or the settings of a nested repository, would run what a confined agent has written, and
/// a replacement would show one commit for another.
const NOTHING_OF_THE_AGENTS: [&str; 5] = [
    "core.useReplaceRefs=false",
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "diff.ignoreSubmodules=dirty",
    "submodule.recurse=false",
];

#[derive(Clone)]
pub(super) struct Git<'a> {
    site: &'a Site,
    invocation: Invocation,
}

impl<'a> Git<'a> {
    /// Git as the user has set it up, with their hooks unless the site is confined.
    pub fn new(site: &'a Site, dir: &Path) -> Self {
        let invocation = Invocation::new("git", &[], dir);
        let git = Self { site, invocation }
            .env("GIT_OPTIONAL_LOCKS", "0")
            .env("GIT_TERMINAL_PROMPT", "0");
        if site.is_confined() { git.wary() } else { git }
    }

    /// For files that were written on a runner.
    pub fn wary(self) -> Self {
        self.config(&NOTHING_OF_THE_AGENTS)
    }

    pub fn dir(&self) -> &Path {
        &self.invocation.dir
    }

    pub fn env(mut self, name: &str, value: impl AsRef<Path>) -> Self {
        let value = value.as_ref().display().to_string();
        self.invocation.env.insert(name.to_owned(), value);
        self
    }

    pub fn config(mut self, settings: &[&str]) -> Self {
        let args = settings.iter().flat_map(|setting| ["-c", setting]);
        self.invocation.args.extend(args.map(str::to_owned));
        self
    }

    /// For a command whose failure is an answer.
    pub fn attempt(&self, args: &[&str], input: &[u8]) -> Result<Output> {
        let mut invocation = self.invocation.clone();
        invocation.args.extend(args.iter().map(ToString::to_string));
        self.site.run(&invocation, input).map_err(|error| {
            let (verb, dir) = (args.first().unwrap_or(&""), invocation.dir.display());
            RefusalCode::Unsupported.because(match self.site.node(&invocation.dir) {
                None => format!("{dir} is gone."),
                Some(_) => format!("Cannot run `git {verb}` in {dir}: {error}."),
            })
        })
    }

    pub fn feed(&self, args: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        let output = self.attempt(args, input)?;
        match output.status.success() {
            true => Ok(output.stdout),
            false => Err(failure(&format!("git {}", args[0]), &output)),
        }
    }

    pub fn run(&self, args: &[&str]) -> Result<Vec<u8>> {
        self.feed(args, &[])
    }

    pub fn line(&self, args: &[&str]) -> Result<String> {
        self.run(args).map(|output| line(&output))
    }

    /// `None` if git says no, which it does with status 1.
    pub fn query(&self, args: &[&str]) -> Result<Option<String>> {
        let output = self.attempt(args, &[])?;
        match output.status.code() {
            Some(0) => Ok(Some(line(&output.stdout))),
            Some(1) => Ok(None),
            _ => Err(failure(&format!("git {}", args[0]), &output)),
        }
    }

    pub fn commit_named(&self, name: &str) -> Result<Option<ObjectId>> {
        let name = format!("{name}^{{commit}}");
        let id = self.query(&["rev-parse", "-q", "--verify", "--end-of-options", &name])?;
        Ok(id.map(ObjectId::from))
    }

    pub fn tip_of(&self, branch: &str) -> Result<Option<ObjectId>> {
        self.commit_named(&format!("refs/heads/{branch}"))
    }

    /// The local branch that `name` stands for, if it does for one.
    pub fn branch_named(&self, name: &str) -> Result<Option<String>> {
        let full_name = [
            "rev-parse",
            "--verify",
            "--symbolic-full-name",
            "--end-of-options",
            name,
        ];
        Ok(self
            .line(&full_name)?
            .strip_prefix("refs/heads/")
            .map(str::to_owned))
    }

    /// Where git keeps this file of its own.
    pub fn path(&self, name: &str) -> Result<PathBuf> {
        Ok(self
            .dir()
            .join(self.line(&["rev-parse", "--git-path", name])?))
    }

    /// `None` when `HEAD` is detached.
    pub fn current_branch(&self) -> Result<Option<String>> {
        let name = self.query(&["symbolic-ref", "-q", "HEAD"])?;
        Ok(name.and_then(|name| Some(name.strip_prefix("refs/heads/")?.to_owned())))
    }
}

/// With the end of what the program said, which is where a hook gives its reason.
pub(super) fn failure(what: &str, output: &Output) -> Refusal {
    let said = match output.stderr.trim_ascii() {
        [] => output.stdout.trim_ascii(),
        stderr => stderr,
    };
    let end = String::from_utf8_lossy(&said[said.len().saturating_sub(STDERR_SHOWN)..]);
    RefusalCode::Workspace.because(format!("`{what}` failed ({}):\n{end}", output.status))
}

pub(super) fn line(output: &[u8]) -> String {
    String::from_utf8_lossy(output.strip_suffix(b"\n").unwrap_or(output)).into_owned()
}

/// The fields of output that was asked for with `-z`.
pub(super) fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    let fields = output.split_inclusive(|&byte| byte == 0);
    fields.map(|field| field.strip_suffix(b"\0").unwrap_or(field))
}

/// The input for a command that is given `-z --stdin`.
pub(super) fn path_input<'a>(paths: impl IntoIterator<Item = &'a FilePath>) -> Vec<u8> {
    let ended = paths.into_iter().flat_map(|path| [path.as_bytes(), b"\0"]);
    ended.flatten().copied().collect()
}

//! What the rules say of a tool call, whichever agent makes it and whatever the mode.
//!
//! A call is taken apart into commands, files and names. One part that a deny or ask rule names
//! decides the whole, while to be allowed every part must be covered. Whatever cannot be known,
//! or would take too long to find out, is never allowed.

mod allow;
mod call;
mod glob;
mod propose;
mod restrict;
mod sensitive;
mod shell;
mod sight;
mod terrain;
#[cfg(test)]
mod tests;
mod word;

use std::path::{Path, PathBuf};

use self::allow::{Allower, Cover};
use self::call::Call;
use self::restrict::Hit;
use self::terrain::Terrain;
use crate::config::Permissions;
use crate::model::{Rule, Tool};
use crate::runner::Place;

/// Its methods read links and directories, up to a fixed number, and change nothing.
#[derive(Clone, Copy, Debug)]
pub struct Judge<'a> {
    pub rules: &'a Permissions,
    /// Further allow rules.
    pub grants: &'a [Rule],
    /// Absolute, as is `home`.
    pub workspace: &'a Path,
    /// The user's, on this machine.
    pub home: &'a Path,
    /// Where the agent runs, and so whose files its paths name.
    pub place: &'a Place,
}

/// The first of these that holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Finding {
    Denied(Rule),
    MustAsk(Rule),
    /// It could hide something that one of the deny or ask rules names.
    Opaque,
    /// Rules and grants cover it, perhaps together with the read-only list.
    Allowed,
    /// The read-only list alone covers it.
    ReadOnly,
    /// It edits only files in the workspace, none of which configures git, an agent or us.
    WorkspaceEdit,
    Unmatched,
}

impl<'a> Judge<'a> {
    pub fn judge(&self, tool: &Tool) -> Finding {
        let call = self.call(tool);
        let denials = self.rules.deny.iter().map(|rule| (rule, true));
        let mut is_opaque = false;
        for (rule, denies) in denials.chain(self.rules.ask.iter().map(|rule| (rule, false))) {
            match restrict::hit(rule, &call) {
                Hit::Yes if denies => return Finding::Denied(rule.clone()),
                Hit::Yes => return Finding::MustAsk(rule.clone()),
                Hit::Maybe => is_opaque = true,
                Hit::No => {}
            }
        }
        if is_opaque {
            return Finding::Opaque;
        }
        match self.allower(&call).cover() {
            Some(Cover::Rules) => Finding::Allowed,
            Some(Cover::ReadOnly) => Finding::ReadOnly,
            None if allow::is_workspace_edit(&call) => Finding::WorkspaceEdit,
            None => Finding::Unmatched,
        }
    }

    /// The allow rules that would make `tool` [`Finding::Allowed`]. Empty if it needs none, or
    /// if none would.
    pub fn propose(&self, tool: &Tool) -> Vec<Rule> {
        let call = self.call(tool);
        let allower = self.allower(&call);
        if allower.cover().is_some() {
            return Vec::new();
        }
        let suffice = |proposed: &Vec<Rule>| {
            let grants = &[self.grants, proposed].concat();
            Judge { grants, ..*self }.judge(tool) == Finding::Allowed
        };
        propose::rules(&allower).filter(suffice).unwrap_or_default()
    }

    /// Each path that a symlink leads elsewhere: as it was given, and where it really is.
    pub fn real_targets(&self, tool: &Tool) -> Vec<(PathBuf, PathBuf)> {
        let call = self.call(tool);
        let mut diverted = Vec::new();
        for access in call.accesses() {
            for target in call.targets(access).unwrap_or_default() {
                let pair = (PathBuf::from(&access.path.text), target.real);
                if pair.1 != target.named && !diverted.contains(&pair) {
                    diverted.push(pair);
                }
            }
        }
        diverted
    }

    fn call(&self, tool: &Tool) -> Call<'a> {
        Call::new(tool, Terrain::new(self.place, self.workspace, self.home))
    }

    fn allower<'c>(&'c self, call: &'c Call) -> Allower<'c> {
        Allower::new(call, self.rules.allow.iter().chain(self.grants).collect())
    }
}

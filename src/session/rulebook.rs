//! Where a task's rules come from. The files are read afresh, so an edit holds from the next request.

use std::path::{Path, PathBuf};

use super::trust;
use crate::config::{self, Config, Permissions, ProjectConfig};
use crate::model::{Refusal, RefusalCode, Rule, RuleList, Task};
use crate::store::Store;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    User,
    Project,
    /// An allow rule of a repository that is not trusted. It has no effect.
    UntrustedProject,
    Task,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SourcedRule {
    pub rule: Rule,
    pub list: RuleList,
    pub origin: Origin,
}

/// Those of the user and of the repository at `dir`, the strictest first.
pub(super) fn read(
    config: &Config,
    store: &Store,
    dir: &Path,
) -> Result<Vec<SourcedRule>, Refusal> {
    let user = Config::load(config.places.clone())?.permissions;
    let project = ProjectConfig::load(dir)?;
    let is_trusted = !project.permissions.allow.is_empty()
        && trust::is_trusted(store, dir, ProjectConfig::FILE, project.text.as_bytes());
    let mut rules = Vec::new();
    for list in [RuleList::Deny, RuleList::Ask, RuleList::Allow] {
        // A repository needs no trust to make things stricter.
        let theirs = if is_trusted || list != RuleList::Allow {
            Origin::Project
        } else {
            Origin::UntrustedProject
        };
        for (permissions, origin) in [(&user, Origin::User), (&project.permissions, theirs)] {
            let listed = match list {
                RuleList::Allow => &permissions.allow,
                RuleList::Ask => &permissions.ask,
                RuleList::Deny => &permissions.deny,
            };
            rules.extend(
                listed
                    .iter()
                    .cloned()
                    .map(|rule| SourcedRule { rule, list, origin }),
            );
        }
    }
    Ok(rules)
}

pub(super) fn in_force(rules: &[SourcedRule]) -> Permissions {
    let of = |list| {
        let listed = rules
            .iter()
            .filter(|rule| rule.list == list && rule.origin != Origin::UntrustedProject);
        listed.map(|sourced| sourced.rule.clone()).collect()
    };
    Permissions {
        allow: of(RuleList::Allow),
        ask: of(RuleList::Ask),
        deny: of(RuleList::Deny),
    }
}

pub fn grants(task: &Task) -> impl Iterator<Item = SourcedRule> {
    let grant = |rule: &Rule| SourcedRule {
        rule: rule.clone(),
        list: RuleList::Allow,
        origin: Origin::Task,
    };
    task.grants.iter().map(grant)
}

pub(super) fn remove(config: &Config, dir: &Path, sourced: &SourcedRule) -> Result<(), Refusal> {
    let file: PathBuf = match sourced.origin {
        Origin::User => config.places.config_file(),
        Origin::Project | Origin::UntrustedProject => dir.join(ProjectConfig::FILE),
        Origin::Task => {
            return Err(RefusalCode::InvalidInput.because("A grant is revoked through its task."));
        }
    };
    config::remove_rule(&file, sourced.list, &sourced.rule)
}

//! Commands here are only ever judged, never run.

mod commands;
mod files;
mod properties;
mod proposals;
mod read_only;

use std::fs;
use std::os::unix::fs::symlink;

use tempfile::TempDir;

use super::Finding::{Allowed, Denied, MustAsk, Opaque, ReadOnly, Unmatched, WorkspaceEdit};
use super::*;
use crate::model::ToolKind;

const PUSH: &str = "shell(git push *)";

struct Scene {
    _dir: TempDir,
    home: PathBuf,
    place: crate::runner::Place,
    workspace: PathBuf,
    rules: Permissions,
}

impl Scene {
    /// With no files, which is quicker.
    fn empty(allow: &[&str], deny: &[&str]) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let home = dir.path().canonicalize().unwrap();
        Self {
            _dir: dir,
            place: Default::default(),
            workspace: home.join("app"),
            home,
            rules: Permissions {
                allow: allow.iter().map(|text| rule(text)).collect(),
                deny: deny.iter().map(|text| rule(text)).collect(),
                ask: Vec::new(),
            },
        }
    }

    fn new(allow: &[&str], deny: &[&str]) -> Self {
        let scene = Self::empty(allow, deny);
        let files = "app/src/main.rs app/src/lib.rs app/README.md app/.env app/.git/HEAD
            app/private/plan.txt app/odd/--pre=sh app/bare/HEAD outside/deep/notes";
        for file in files.split_whitespace().map(|file| scene.home.join(file)) {
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, "").unwrap();
        }
        fs::write(scene.workspace.join(".gitignore"), ".env").unwrap();
        for (link, target) in [
            ("vendor", "../outside/deep"),
            ("dangling", "../outside/new"),
            ("settings", ".env"),
            ("hooks", ".git/hooks"),
            ("loop", "loop"),
        ] {
            symlink(target, scene.workspace.join(link)).unwrap();
        }
        scene
    }

    fn judge(&self) -> Judge<'_> {
        Judge {
            rules: &self.rules,
            grants: &[],
            workspace: &self.workspace,
            home: &self.home,
            place: &self.place,
        }
    }

    #[track_caller]
    fn expect_of(&self, kind: ToolKind, expected: &Finding, subjects: &[&str]) {
        let found = subjects
            .iter()
            .map(|subject| (subject, self.judge().judge(&tool(kind, subject))));
        let wrong: Vec<_> = found.filter(|(_, finding)| finding != expected).collect();
        assert!(wrong.is_empty(), "not {expected:?}: {wrong:?}");
    }

    #[track_caller]
    fn expect(&self, expected: &Finding, commands: &[&str]) {
        self.expect_of(ToolKind::Shell, expected, commands);
    }

    fn proposal(&self, tool: &Tool) -> String {
        let rules: Vec<_> = self
            .judge()
            .propose(tool)
            .iter()
            .map(Rule::to_string)
            .collect();
        rules.join(" ")
    }
}

fn rule(text: &str) -> Rule {
    text.parse().unwrap()
}

fn tool(kind: ToolKind, subject: &str) -> Tool {
    Tool::new("Some", kind, subject)
}

fn shell(command: &str) -> Tool {
    tool(ToolKind::Shell, command)
}

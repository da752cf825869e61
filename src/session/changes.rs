//! Reads a task's files and what has changed in them. It needs no agent and no lock.

use std::path::{Path, PathBuf};

use super::Manager;
use super::manager::Shared;
use crate::config::ProjectConfig;
use crate::model::{
    ChangedFile, Changes, EventKind, FileContent, FileDiff, FileList, FilePath, Identity,
    LandPreview, Refusal, RefusalCode, RewindPreview, Scope, Task, TaskId,
};
use crate::workspace::{Site, Workspace};

/// All of these run git and block, so keep them off a thread that draws.
impl Manager {
    pub fn changes(&self, task: &Task, scope: Scope) -> Result<Changes, Refusal> {
        self.shared.tracked_workspace(task)?.changes(task, scope)
    }

    /// One for each of `files`, which are from [`Self::changes`] or a preview. Ask for many at once.
    pub fn diffs(&self, task: &Task, files: &[ChangedFile]) -> Result<Vec<FileDiff>, Refusal> {
        self.shared.workspace(task).shadow()?.diffs(files)
    }

    pub fn patch(&self, task: &Task, changes: &Changes) -> Result<Vec<u8>, Refusal> {
        let workspace = self.shared.workspace(task);
        workspace.shadow()?.patch(&changes.from, &changes.to)
    }

    /// What going back to before this turn would do.
    pub fn rewind_preview(&self, task: &Task, turn: u32) -> Result<RewindPreview, Refusal> {
        let checkpoint = task.find_turn(Some(turn))?.checkpoint.as_ref();
        let plan = || {
            let workspace = self.shared.tracked_workspace(task)?;
            let shadow = workspace.shadow()?;
            let plan = shadow.plan_taking_back(task.spans_from(turn)?)?;
            Ok::<_, Refusal>((plan.files()?, plan.spared))
        };
        let (files, spared) = match plan() {
            Ok((files, spared)) => (Ok(files), spared),
            Err(refusal) => (Err(refusal.message), Vec::new()),
        };
        let mut prompt = String::new();
        self.read_events(&task.id, |event| {
            if let EventKind::MessageSending {
                message,
                steer: false,
            } = event.kind
                && event.turn == Some(turn)
            {
                prompt = message.text;
            }
            Ok::<_, Refusal>(())
        })?;
        let mut earlier = task.work.turns.iter().filter(|it| it.number < turn);
        Ok(RewindPreview {
            files,
            spared,
            prompt,
            is_primed: task.branch_of(checkpoint).is_none() && earlier.any(|it| !it.is_forgotten),
        })
    }

    pub fn land_preview(&self, task: &Task) -> Result<LandPreview, Refusal> {
        // One that has lost its trust has not run either.
        let has_check = ProjectConfig::load(task.identity.root())?.check.is_some();
        self.shared
            .tracked_workspace(task)?
            .land_preview(task, has_check)
    }

    pub fn files(&self, task: &Task) -> Result<FileList, Refusal> {
        self.shared.workspace(task).files()
    }

    /// For a task that is not yet made.
    pub fn project_files(&self, root: &Path) -> Result<FileList, Refusal> {
        self.shared.project(root).files()
    }

    pub fn read_file(&self, task: &Task, path: &FilePath) -> Result<FileContent, Refusal> {
        self.shared.workspace(task).read(path)
    }
}

impl Shared {
    /// With no task, and so with no snapshots.
    pub(super) fn project(&self, root: &Path) -> Workspace {
        Workspace {
            site: Site::default(),
            dir: root.to_owned(),
            store: PathBuf::new(),
        }
    }

    pub(super) fn workspace(&self, task: &Task) -> Workspace {
        self.workspace_of(&task.id, &task.identity)
    }

    pub(super) fn workspace_of(&self, id: &TaskId, identity: &Identity) -> Workspace {
        let (site, store) = (self.site(id, identity), self.store.task(id).snapshots());
        Workspace {
            store: site.machine().path_of(&store),
            dir: identity.dir.clone(),
            site,
        }
    }

    /// For what takes a snapshot. One of a home directory would copy secrets, and our own store.
    pub(super) fn tracked_workspace(&self, task: &Task) -> Result<Workspace, Refusal> {
        let home = self.config.places.home.canonicalize();
        if home.is_ok_and(|home| home.starts_with(&task.identity.dir)) {
            return Err(RefusalCode::Unsupported.because(
                "Changes to a whole home directory are not followed. Start the task in a project.",
            ));
        }
        Ok(self.workspace(task))
    }
}

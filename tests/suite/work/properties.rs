//! Random trees and random edits, against real git.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use agent_tui::model::{FileKind, Span};
use agent_tui::workspace::{Site, Workspace};
use proptest::prelude::*;

use super::Repo;
use crate::support::{Sandbox, seeded};

const PATHS: &[&str] = &[
    "a", "a/b", "d/e f", "-x", "*", "한/글", "q\"\\\nq", ":(top)",
];
const LINES: &[&[u8]] = &[
    b"one\n",
    b"two\n",
    b"three\r\n",
    b"\n",
    b"caf\xe9\n",
    b"a\rb\n",
    b"open",
];

#[derive(Clone, Debug, PartialEq)]
enum Node {
    File { content: Vec<u8>, runs: bool },
    Link(PathBuf),
}

type Files = BTreeMap<PathBuf, Node>;

fn files() -> impl Strategy<Value = Files> {
    let text =
        || prop::collection::vec(prop::sample::select(LINES), 0..12).prop_map(|it| it.concat());
    let content = prop_oneof![6 => text(), 1 => text().prop_map(|it| [it, vec![0]].concat())];
    let node = prop_oneof![
        8 => (content, prop::bool::weighted(0.2)).prop_map(|(content, runs)| Node::File { content, runs }),
        1 => prop::sample::select(PATHS).prop_map(|path| Node::Link(path.into())),
    ];
    let path = prop::sample::select(PATHS).prop_map(PathBuf::from);
    prop::collection::btree_map(path, node, 0..7).prop_map(|mut files| {
        if files.contains_key(Path::new("a")) {
            files.remove(Path::new("a/b"));
        }
        files
    })
}

fn lay_out(dir: &Path, files: &Files) {
    for entry in fs::read_dir(dir).unwrap().flatten() {
        if entry.file_name() != ".git" {
            fs::remove_file(entry.path())
                .or_else(|_| fs::remove_dir_all(entry.path()))
                .unwrap();
        }
    }
    for (path, node) in files {
        let path = dir.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        match node {
            Node::Link(target) => symlink(target, path).unwrap(),
            Node::File { content, runs } => {
                fs::write(&path, content).unwrap();
                let mode = if *runs { 0o755 } else { 0o644 };
                fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
            }
        }
    }
}

fn found_in(dir: &Path) -> Files {
    let mut walk = ignore::WalkBuilder::new(dir);
    walk.standard_filters(false)
        .filter_entry(|entry| entry.file_name() != ".git");
    let node = |path: &Path| {
        let file = || {
            let runs = path.metadata().ok()?.permissions().mode() & 0o100 != 0;
            Some(Node::File {
                content: fs::read(path).ok()?,
                runs,
            })
        };
        let node = fs::read_link(path).map(Node::Link).ok().or_else(file)?;
        Some((path.strip_prefix(dir).unwrap().to_owned(), node))
    };
    walk.build()
        .filter_map(|entry| node(entry.unwrap().path()))
        .collect()
}

proptest! {
    #![proptest_config(ProptestConfig { max_shrink_iters: 60, ..seeded(12) })]

    #[test]
    fn the_patch_is_exact_and_undo_and_rewind_restore_every_byte(
        staged in files(), before in files(), edits in files(), moves in any::<bool>(),
    ) {
        let repo = Repo::without_commits(Sandbox::new());
        let dir = &repo.project;
        lay_out(dir, &staged);
        repo.sh("git add -A; git commit -q --allow-empty -m first");
        let mut after = edits;
        if let Some(node) = before.values().next().filter(|_| moves) {
            after.insert("moved".into(), node.clone());
        }
        lay_out(dir, &before);
        let untouched = repo.git_state();

        let workspace = Workspace { site: Site::default(), dir: dir.clone(), store: repo.home.join("store") };
        let shadow = workspace.shadow()?;
        let start = shadow.capture()?.tree;
        lay_out(dir, &after);
        let end = shadow.capture()?.tree;

        let copy = repo.home.join("copy");
        fs::create_dir(&copy)?;
        lay_out(&copy, &before);
        fs::write(repo.home.join("patch"), shadow.patch(&start.id, &end.id)?)?;
        repo.sh_in(&copy, "git apply --allow-empty --whitespace=nowarn ../patch");
        prop_assert_eq!(&found_in(&copy), &after);

        let span = Span { turn: 1, before: start.clone(), after: Some(end), foreign: Vec::new() };
        let rewound = shadow.plan_taking_back(&[span])?.apply(1)?;
        prop_assert_eq!(&found_in(dir), &before);
        shadow.plan_taking_back(rewound.as_slice())?.apply(1)?;
        prop_assert_eq!(&found_in(dir), &after);

        // One hunk at a time. What is in the way of a deleted file goes first.
        loop {
            let changed = shadow.changes(&start, &shadow.capture()?.tree)?;
            let Some(file) = changed.iter().min_by_key(|it| (it.old.is_some(), it.new.is_none())) else { break };
            let mut hunks = shadow.diffs(std::slice::from_ref(file))?.remove(0).hunks;
            hunks.truncate(usize::from(file.kind == FileKind::Text));
            prop_assert!(shadow.plan_undo(file, &hunks)?.apply(1)?.is_some());
        }
        prop_assert_eq!(&found_in(dir), &before);
        prop_assert_eq!(repo.git_state(), untouched);
    }
}

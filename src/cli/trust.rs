//! `trust`: grants, lists and revokes.

use std::io::{self, Write};
use std::path::{self, Path, PathBuf};

use super::{Context, Exit, console};
use crate::model::text::reveal;
use crate::workspace;

#[derive(clap::Args)]
pub struct Args {
    /// Anywhere in the repository
    #[arg(default_value = ".", conflicts_with = "list")]
    dir: PathBuf,
    /// List the files that are trusted, in every repository
    #[arg(long, conflicts_with = "revoke")]
    list: bool,
    /// Print the list as a JSON array
    #[arg(long, requires = "list", conflicts_with_all = ["dir", "revoke"])]
    json: bool,
    /// Forget all trust in the repository
    #[arg(long)]
    revoke: bool,
}

pub fn trust(context: &Context, args: &Args) -> anyhow::Result<Exit> {
    let out = &mut io::stdout().lock();
    let dir = context.manager.config().places.expand(&args.dir);
    if args.list {
        list(context, args.json, out)?;
    } else if args.revoke {
        revoke(context, &dir, out)?;
    } else {
        grant(context, &dir, out)?;
    }
    Ok(Exit::Done)
}

fn grant(context: &Context, dir: &Path, out: &mut impl Write) -> anyhow::Result<()> {
    let root = workspace::project_root(dir)?;
    let (code, place) = (context.manager.project_code(&root), place(context, &root));
    if code.is_empty() {
        let verdict = format!("Nothing to trust: {place} brings no code of its own.");
        return Ok(console::line(out, &verdict)?);
    }
    context.manager.grant_trust(&root, &code)?;
    for file in &code {
        console::line(out, &reveal(&file.path))?;
        for line in reveal(&file.excerpt).lines() {
            console::line(out, &format!("    {line}"))?;
        }
    }
    let verdict =
        format!("\nTrusted in {place}, until it changes. `agent-tui trust --revoke` undoes this.");
    Ok(console::line(out, &verdict)?)
}

fn list(context: &Context, as_json: bool, out: &mut impl Write) -> anyhow::Result<()> {
    let mut files = context.manager.trusted_files()?;
    files.sort_by(|a, b| (&a.dir, &a.path).cmp(&(&b.dir, &b.path)));
    if as_json {
        return Ok(console::json(out, &files)?);
    }
    if files.is_empty() {
        console::note("No repository is trusted.");
    }
    for project in files.chunk_by(|a, b| a.dir == b.dir) {
        console::line(out, &place(context, &project[0].dir))?;
        for file in project {
            console::line(out, &format!("    {}", reveal(&file.path)))?;
        }
    }
    Ok(())
}

fn revoke(context: &Context, dir: &Path, out: &mut impl Write) -> anyhow::Result<()> {
    // Trust outlives a directory, and would pass to the next one of that name.
    let root = workspace::project_root(dir).or_else(|_| former_path(dir))?;
    let place = place(context, &root);
    let verdict = match context.manager.revoke_trust(&root)? {
        true => format!("Revoked in {place}. A running agent keeps what it has loaded."),
        false => format!("Nothing was trusted in {place}."),
    };
    Ok(console::line(out, &verdict)?)
}

/// Resolves as much of the path as is still there.
fn former_path(dir: &Path) -> io::Result<PathBuf> {
    let dir = path::absolute(dir)?;
    let resolve = |above: &Path| {
        Some(
            above
                .canonicalize()
                .ok()?
                .join(dir.strip_prefix(above).ok()?),
        )
    };
    Ok(dir.ancestors().find_map(resolve).unwrap_or(dir.clone()))
}

fn place(context: &Context, dir: &Path) -> String {
    reveal(&context.manager.config().places.abbreviate(dir)).into_owned()
}

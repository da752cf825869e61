//! Takes files of this machine to a place. These calls block.

use std::io;
use std::path::{Path, PathBuf};

use super::{Place, SCRIPT_LIMIT, Way, way};
use crate::runner::brief;

impl Place {
    /// Whether a workspace's files are on this machine, at the path that they have there.
    pub fn shares_workspace(&self) -> bool {
        let way = self.destination().map(|there| &there.way);
        matches!(way, None | Some(Way::Container(_)))
    }

    /// What cannot be looked at is taken to exist: using it will say more.
    pub fn has(&self, path: &Path) -> bool {
        if self.destination().is_none() {
            return path.exists();
        }
        let absence = self.script(r#"[ -e "$1" ] || echo"#, &[path], &[]);
        absence.unwrap_or_default().is_empty()
    }

    /// Where [`Self::deliver`] puts `dir`.
    pub fn path_of(&self, dir: &Path) -> PathBuf {
        match (self.destination(), dir.file_name()) {
            (Some(there), Some(name)) => there.own_dir.join(name),
            _ => dir.to_owned(),
        }
    }

    /// Makes a directory of ours readable there, in the place of any earlier one of its name.
    pub fn deliver(&self, dir: &Path) -> io::Result<PathBuf> {
        let copy = self.path_of(dir);
        if self.destination().is_some() {
            self.script(r#"rm -rf -- "$1""#, &[&copy], &[])?;
            self.copy_in(dir, [Path::new(".")], &copy)?;
        }
        Ok(copy)
    }

    /// Copies what is at these paths under `from`, on this machine. A link stays a link.
    pub fn copy_in<'a>(
        &self,
        from: &Path,
        paths: impl IntoIterator<Item = &'a Path>,
        to: &Path,
    ) -> io::Result<()> {
        let mut names = Vec::new();
        for path in paths {
            names.extend([b"./", path.as_os_str().as_encoded_bytes(), b"\0"].concat());
        }
        if names.is_empty() {
            return Ok(());
        }
        let mut pack =
            way::installed(&["tar", "-c", "-f", "-", "--null", "-T", "-"].map(String::from))?;
        pack.dir = from.to_owned();
        // Or macOS adds a file of attributes for each.
        pack.env.insert("COPYFILE_DISABLE".into(), "1".into());
        let archive = brief::stdout_of(brief::run(&pack, &names, SCRIPT_LIMIT)?)?;
        let unpack = r#"(umask 077; mkdir -p -- "$1") && cd -- "$1" && tar -x -o -f -"#;
        self.script(unpack, &[to], &archive).map(drop)
    }
}

//! Files and drafts in the user's editor.

use std::io;

pub use crate::runner::edit as edit_file;

/// Returns the text as the editor left it.
pub async fn edit_text(text: &str) -> io::Result<String> {
    // Editors replace a file rather than write to it, and keep their swap files beside it.
    let dir = tempfile::Builder::new()
        .prefix("agent-tui-")
        .permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700))
        .tempdir()?;
    let file = dir.path().join("draft.md");
    tokio::fs::write(&file, text).await?;
    edit_file(&file, None).await?;
    let edited = tokio::fs::read(&file).await?;
    let edited = String::from_utf8_lossy(&edited);
    Ok(edited
        .trim_start_matches('\u{feff}')
        .trim_end_matches(['\r', '\n'])
        .to_owned())
}

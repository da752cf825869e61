//! The programs that are given our terminal: the user's editor, an agent's own TUI, and our demo.

use std::io;
use std::path::Path;
use std::process::Stdio;

use tokio::process::Command;

use super::Invocation;

/// Opens a file in `$VISUAL` or `$EDITOR`, and returns when the editor does.
pub async fn edit(file: &Path, line: Option<usize>) -> io::Result<()> {
    let named = |variable| {
        std::env::var(variable)
            .ok()
            .filter(|name| !name.trim().is_empty())
    };
    let editor = named("VISUAL")
        .or_else(|| named("EDITOR"))
        .unwrap_or_else(|| "vi".to_owned());
    // As with git, the variable is a shell command. That shell must outlast a Ctrl+C that the
    // editor handles. An absolute path cannot be taken for an option.
    let status = Command::new("/bin/sh")
        .args(["-c", &format!("trap : INT QUIT; {editor} \"$@\""), &editor])
        .args(arguments(&editor, &std::path::absolute(file)?, line))
        .kill_on_drop(true)
        .status()
        .await?;
    match status.code() {
        Some(0) => Ok(()),
        Some(127) => Err(io::Error::other(format!(
            "`{editor}` was not found. Set $VISUAL or $EDITOR to your editor"
        ))),
        _ => Err(io::Error::other(format!("`{editor}` failed ({status})"))),
    }
}

pub(super) async fn attend(invocation: &Invocation) -> io::Result<()> {
    let mut command = Command::from(invocation.unguarded_command());
    command
        .stdin(Stdio::inherit())
        .stdout(Stdio::inherit())
        .stderr(Stdio::inherit());
    match command.kill_on_drop(true).status().await? {
        status if status.success() => Ok(()),
        status => Err(io::Error::other(format!(
            "`{}` failed ({status})",
            invocation.program.display()
        ))),
    }
}

pub async fn run_demo() -> io::Result<()> {
    let mut demo = Command::new(std::env::current_exe()?);
    match demo.arg("demo").status().await?.code() {
        Some(1 | 2) => Err(io::Error::other(
            "The demo failed. `agent-tui demo` says why",
        )),
        _ => Ok(()),
    }
}

fn arguments(editor: &str, file: &Path, line: Option<usize>) -> Vec<std::ffi::OsString> {
    let Some(line) = line else {
        return vec![file.into()];
    };
    let mut place = file.as_os_str().to_owned();
    place.push(format!(":{line}"));
    let program = shlex::Shlex::new(editor).next().unwrap_or_default();
    match program.rsplit('/').next().unwrap_or_default() {
        "code" | "code-insiders" | "codium" | "cursor" => vec!["--goto".into(), place],
        "subl" | "zed" | "hx" | "helix" => vec![place],
        _ => vec![format!("+{line}").into(), file.into()],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_editor_is_told_the_line_in_its_own_way() {
        let at_line = |editor| arguments(editor, Path::new("/a b"), Some(7));
        assert_eq!(at_line("nvim -n"), ["+7", "/a b"]);
        assert_eq!(at_line("'/my apps/code' --wait"), ["--goto", "/a b:7"]);
        assert_eq!(at_line("hx"), ["/a b:7"]);
    }
}

//! A program in a real pseudo-terminal, with an emulator to read its screen.

use std::io::{Read, Write};
use std::num::NonZero;
use std::path::Path;
use std::sync::{Arc, Condvar, Mutex};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use super::{PATIENCE, eventually};

pub mod keys {
    pub const ENTER: &str = "\r";
    pub const TAB: &str = "\t";
    pub const ESC: &str = "\x1b";
    pub const UP: &str = "\x1b[A";
    pub const PAGE_UP: &str = "\x1b[5~";
    pub const PAGE_DOWN: &str = "\x1b[6~";
    pub const CTRL_C: &str = "\x03";
    pub const CTRL_O: &str = "\x0f";
    pub const CTRL_X: &str = "\x18";
}

pub struct Pty {
    master: Box<dyn MasterPty + Send>,
    child: Box<dyn Child + Send + Sync>,
    input: Box<dyn Write + Send>,
    output: Arc<(Mutex<Output>, Condvar)>,
    original_modes: String,
}

struct Output {
    terminal: vt100::Parser,
    bytes: Vec<u8>,
    has_ended: bool,
}

impl Pty {
    pub fn spawn(
        program: &Path,
        args: &[&str],
        environment: &[(String, String)],
        dir: &Path,
        (cols, rows): (u16, u16),
    ) -> Self {
        let pair = native_pty_system()
            .openpty(PtySize {
                rows,
                cols,
                ..PtySize::default()
            })
            .unwrap();
        let original_modes = format!("{:?}", pair.master.get_termios());
        let mut command = CommandBuilder::new(program);
        command.args(args);
        command.cwd(dir);
        command.env_clear();
        environment
            .iter()
            .for_each(|(name, value)| command.env(name, value));
        let child = pair.slave.spawn_command(command).unwrap();

        let output = Output {
            terminal: vt100::Parser::new(
                NonZero::new(rows).unwrap(),
                NonZero::new(cols).unwrap(),
                0,
            ),
            bytes: Vec::new(),
            has_ended: false,
        };
        let output = Arc::new((Mutex::new(output), Condvar::new()));
        let (mut reader, shared) = (pair.master.try_clone_reader().unwrap(), output.clone());
        std::thread::spawn(move || {
            let mut buffer = [0; 65536];
            loop {
                let count = reader.read(&mut buffer).unwrap_or(0);
                let Ok(mut output) = shared.0.lock() else {
                    return;
                };
                output.terminal.process(&buffer[..count]);
                output.bytes.extend(&buffer[..count]);
                output.has_ended = count == 0;
                shared.1.notify_all();
                if output.has_ended {
                    return;
                }
            }
        });
        Self {
            input: pair.master.take_writer().unwrap(),
            master: pair.master,
            child,
            output,
            original_modes,
        }
    }

    pub fn pid(&self) -> u32 {
        self.child.process_id().unwrap()
    }

    /// What follows an Enter, a Tab or an Esc with no pause is a paste or a chord, so a key's
    /// release stands in for the pause.
    pub fn press(&mut self, keys: &str) -> &mut Self {
        if keys.contains("\x1b[200~") || !self.is_raw() {
            return self.write(keys);
        }
        for run in keys.split_inclusive(['\r', '\n', '\t']) {
            let is_open = run.ends_with(['\r', '\n', '\t', '\x1b']);
            self.write(&format!(
                "{run}{}",
                if is_open { "\x1b[13;1:3u" } else { "" }
            ));
        }
        self
    }

    /// Exactly these bytes.
    pub fn write(&mut self, bytes: &str) -> &mut Self {
        self.input.write_all(bytes.as_bytes()).unwrap();
        self
    }

    pub fn send(&mut self, text: &str) -> &mut Self {
        self.press(text).press(keys::ENTER)
    }

    /// A request that was not on screen ignores answers for a moment, and shows its keys only after.
    pub fn answer_once_seen(&mut self, key: &str) -> &mut Self {
        self.wait_for(" · esc later").press(key)
    }

    pub fn resize(&mut self, cols: u16, rows: u16) -> &mut Self {
        let mut output = self.output.0.lock().unwrap();
        output
            .terminal
            .set_size(NonZero::new(rows).unwrap(), NonZero::new(cols).unwrap());
        self.master
            .resize(PtySize {
                rows,
                cols,
                ..PtySize::default()
            })
            .unwrap();
        drop(output);
        self
    }

    #[track_caller]
    pub fn wait_for(&mut self, text: &str) -> &mut Self {
        self.wait_until(text, |screen| text_of(screen).contains(text))
    }

    #[track_caller]
    pub fn wait_for_no(&mut self, text: &str) -> &mut Self {
        self.wait_until(&format!("no {text}"), |screen| {
            !text_of(screen).contains(text)
        })
    }

    /// Looks only at whole frames.
    #[track_caller]
    pub fn wait_until(&mut self, what: &str, holds: impl Fn(&vt100::Screen) -> bool) -> &mut Self {
        let is_met = |output: &Output| !output.is_mid_frame() && holds(output.terminal.screen());
        let (output, changed) = &*self.output;
        let waited = changed.wait_timeout_while(output.lock().unwrap(), PATIENCE, |output| {
            !is_met(output) && !output.has_ended
        });
        let output = waited.unwrap().0;
        let failure = (!is_met(&output)).then(|| text_of(output.terminal.screen()));
        drop(output);
        assert!(
            failure.is_none(),
            "waited in vain for {what:?}:\n{}",
            failure.unwrap()
        );
        self
    }

    pub fn screen(&self) -> String {
        let (output, changed) = &*self.output;
        let whole = changed.wait_while(output.lock().unwrap(), |output| {
            output.is_mid_frame() && !output.has_ended
        });
        text_of(whole.unwrap().terminal.screen())
    }

    /// Everything that the program has written.
    pub fn written(&self) -> String {
        String::from_utf8_lossy(&self.output.0.lock().unwrap().bytes).into_owned()
    }

    pub fn wait_for_written(&self, bytes: &str) {
        eventually(bytes, || self.written().contains(bytes).then_some(()));
    }

    pub fn is_raw(&self) -> bool {
        format!("{:?}", self.master.get_termios()) != self.original_modes
    }

    pub fn quit(&mut self) {
        self.press(keys::CTRL_X).press("q");
        assert_eq!(self.exit_code(), 0);
    }

    pub fn exit_code(&mut self) -> u32 {
        let status = eventually("the program to exit", || self.child.try_wait().unwrap());
        eventually("its last output", || {
            self.output.0.lock().unwrap().has_ended.then_some(())
        });
        status.exit_code()
    }

    #[track_caller]
    pub fn assert_restored(&self) {
        assert!(!self.is_raw());
        let written = self.written();
        assert_eq!(
            written.matches("\x1b[>1u").count(),
            written.matches("\x1b[<1u").count()
        );
        let output = self.output.0.lock().unwrap();
        let screen = output.terminal.screen();
        assert!(!screen.alternate_screen() && !screen.hide_cursor() && !screen.bracketed_paste());
        assert_eq!(screen.mouse_protocol_mode(), vt100::MouseProtocolMode::None);
    }
}

impl Output {
    fn is_mid_frame(&self) -> bool {
        let last = |marker| memchr::memmem::rfind(&self.bytes, marker);
        last(b"\x1b[?2026h") > last(b"\x1b[?2026l")
    }
}

fn text_of(screen: &vt100::Screen) -> String {
    screen.rows(0, u16::MAX).collect::<Vec<_>>().join("\n")
}

impl Drop for Pty {
    /// SIGTERM lets it end its agents, so a failed test leaves none behind.
    fn drop(&mut self) {
        if self.child.try_wait().is_ok_and(|status| status.is_none()) {
            super::kill(self.pid(), rustix::process::Signal::TERM);
            self.child.wait().ok();
        }
    }
}

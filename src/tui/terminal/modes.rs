//! Takes the terminal over, and gives it back on every way out.

use crate::model::text::headline;
use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crossterm::event::{
    DisableBracketedPaste, DisableFocusChange, EnableBracketedPaste, EnableFocusChange,
    KeyboardEnhancementFlags, PopKeyboardEnhancementFlags, PushKeyboardEnhancementFlags,
};
use crossterm::style::Print;
use crossterm::terminal::{self, EnterAlternateScreen, LeaveAlternateScreen};
use crossterm::{cursor, execute};
use rustix::termios::{QueueSelector, tcflush};
use tokio::sync::Notify;

// Buttons, drags and the wheel. crossterm's command also reports each movement, which would wake us.
const MOUSE_ON: &str = "\x1b[?1000h\x1b[?1002h\x1b[?1006h";
const MOUSE_OFF: &str = "\x1b[?1006l\x1b[?1002l\x1b[?1000l";
const SAVE_TITLE: &str = "\x1b[22;0t";
const RESTORE_TITLE: &str = "\x1b[23;0t";
/// The answer comes as input, if at all, so nothing waits for it.
const ASK_BACKGROUND: &str = "\x1b]11;?\x1b\\";

/// While it lives, the terminal is ours. As a writer, it falls silent once that is over.
pub struct Modes(Arc<Shared>);

struct Shared {
    is_active: AtomicBool,
    wants_mouse: bool,
    panicked: Notify,
}

impl Modes {
    pub fn enter(wants_mouse: bool) -> io::Result<Self> {
        let shared = Arc::new(Shared {
            is_active: AtomicBool::new(false),
            wants_mouse,
            panicked: Notify::new(),
        });
        let modes = Self(shared.clone());
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            shared.restore();
            report(panic);
            shared.panicked.notify_one();
        }));
        modes.take()?;
        Ok(modes)
    }

    pub fn take(&self) -> io::Result<()> {
        self.0.is_active.store(true, Ordering::SeqCst);
        terminal::enable_raw_mode()?;
        execute!(
            io::stdout(),
            EnterAlternateScreen,
            Print(SAVE_TITLE),
            EnableFocusChange,
            EnableBracketedPaste,
            PushKeyboardEnhancementFlags(KeyboardEnhancementFlags::DISAMBIGUATE_ESCAPE_CODES),
            Print(if self.0.wants_mouse { MOUSE_ON } else { "" }),
        )
    }

    /// Until the next [`Modes::take`]. What is typed ahead is left for the next reader.
    pub fn give_back(&self) {
        self.0.give_back();
    }

    pub fn ask_background(&self) -> io::Result<()> {
        self.write(ASK_BACKGROUND.as_bytes())
    }

    /// Returns once any thread has panicked, by when the terminal has been given back.
    pub async fn panicked(&self) {
        self.0.panicked.notified().await;
    }

    pub fn set_title(&self, title: &str) -> io::Result<()> {
        self.write(format!("\x1b]2;{}\x1b\\", headline(title)).as_bytes())
    }

    /// A bell, which tmux passes on, and a desktop notification where the terminal makes them.
    pub fn alert_sequence(text: &str) -> String {
        let terminal = std::env::var("TERM").unwrap_or_default();
        let wants_777 = terminal.starts_with("foot")
            || terminal.starts_with("rxvt")
            || std::env::var_os("VTE_VERSION").is_some();
        // Our name goes first: a number there would select some other function.
        let opening = if wants_777 {
            "777;notify;agent-tui;"
        } else {
            "9;agent-tui: "
        };
        format!("\x07\x1b]{opening}{}\x1b\\", headline(text))
    }

    pub fn alert(&self, text: &str) -> io::Result<()> {
        self.write(Self::alert_sequence(text).as_bytes())
    }

    /// All but raw mode, whichever process turned it on. Errors mean that the terminal is gone.
    pub fn undo() {
        execute!(
            io::stdout(),
            Print(MOUSE_OFF),
            PopKeyboardEnhancementFlags,
            DisableBracketedPaste,
            DisableFocusChange,
            Print(RESTORE_TITLE),
            LeaveAlternateScreen,
            cursor::Show,
        )
        .ok();
    }

    pub fn write(&self, bytes: &[u8]) -> io::Result<()> {
        // The lock keeps a frame from landing after a restore on another thread.
        let mut stdout = io::stdout().lock();
        if self.0.is_active.load(Ordering::SeqCst) {
            stdout.write_all(bytes)?;
        }
        stdout.flush()
    }
}

impl Shared {
    fn restore(&self) {
        if self.give_back() {
            // An unread answer or mouse report would land at the shell's prompt.
            tcflush(io::stdin(), QueueSelector::IFlush).ok();
        }
    }

    /// False if we did not have it. Errors are ignored: they mean that the terminal is gone.
    fn give_back(&self) -> bool {
        let _no_frame_meanwhile = io::stdout().lock();
        let was_active = self.is_active.swap(false, Ordering::SeqCst);
        if was_active {
            Modes::undo();
            terminal::disable_raw_mode().ok();
        }
        was_active
    }
}

impl Drop for Modes {
    fn drop(&mut self) {
        self.0.restore();
    }
}

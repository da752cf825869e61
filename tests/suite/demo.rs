//! Takes the demo's tour, as a test and to make the README's pictures.

use std::cell::RefCell;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use ratatui::buffer::Buffer;
use rustix::process::Signal;

use crate::support::keys::*;
use crate::support::picture::{DARK, cells_of, svg};
use crate::support::{Pty, Sandbox, eventually, kill};

const FRAME: Duration = Duration::from_millis(200);

struct Visitor {
    tui: Pty,
    /// With none, the tour is taken as fast as it goes.
    film: Option<Vec<Buffer>>,
    temporary: PathBuf,
}

impl Visitor {
    fn arrive(sandbox: &mut Sandbox, size: (u16, u16), film: Option<Vec<Buffer>>) -> Self {
        let temporary = sandbox.home.with_file_name("tmp");
        fs::create_dir(&temporary).unwrap();
        let variables = [
            ("TMPDIR", temporary.to_str().unwrap()),
            ("COLORTERM", "truecolor"),
        ];
        sandbox
            .environment
            .extend(variables.map(|(name, value)| (name.into(), value.into())));
        let mut tui = sandbox.tui_sized(size, &["demo"]);
        tui.wait_for("Scripted demo").press(&DARK.report());
        Self {
            tui,
            film,
            temporary,
        }
    }

    fn take_the_tour(&mut self) {
        self.until("await req.session.save()")
            .write("then update the changelog");
        self.press(TAB).until("2/6").write("cover logout too");
        self.until("1 needs you")
            .press(ENTER)
            .until("3/6")
            .linger(8);
        self.press(CTRL_O)
            .until("npm install minisearch")
            .until("y once")
            .linger(5);
        self.picture("request").press("y").until("4/6").linger(5);
        self.press(CTRL_X)
            .press("2")
            .until("5/6")
            .linger(12)
            .picture("subagents")
            .linger(10);
        self.press(CTRL_X)
            .press("1")
            .until("ready for your review")
            .until("enter send")
            .linger(8);
        self.press(CTRL_X)
            .press("d")
            .until("6/6")
            .until("res.redirect(next)")
            .linger(15);
        self.picture("diff")
            .press("L")
            .until("y land · ")
            .linger(10);
        self.press("y").until("Landed, as a real commit").linger(15);
    }

    fn press(&mut self, keys: &str) -> &mut Self {
        self.tui.press(keys);
        self.linger(1)
    }

    fn write(&mut self, text: &str) -> &mut Self {
        for word in text.split_inclusive(' ') {
            self.press(word);
        }
        self.until(&format!(" {text}  ")).linger(2)
    }

    #[track_caller]
    fn until(&mut self, text: &str) -> &mut Self {
        if self.film.is_some() {
            eventually(text, || {
                self.linger(1).tui.screen().contains(text).then_some(())
            });
        }
        self.tui.wait_for(text);
        self
    }

    fn linger(&mut self, frames: usize) -> &mut Self {
        if let Some(film) = &mut self.film {
            for _ in 0..frames {
                std::thread::sleep(FRAME);
                let frame = RefCell::default();
                self.tui.wait_until("a whole frame", |screen| {
                    frame.replace(cells_of(screen));
                    true
                });
                film.push(frame.take());
            }
        }
        self
    }

    fn picture(&mut self, name: &str) -> &mut Self {
        if let Some([.., last]) = self.film.as_deref() {
            save(name, std::slice::from_ref(last));
        }
        self
    }

    fn leftovers(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(&self.temporary).unwrap();
        entries.map(|entry| entry.unwrap().path()).collect()
    }
}

fn save(name: &str, frames: &[Buffer]) {
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("docs/pictures/{name}.svg"));
    fs::write(file, svg(frames, FRAME.as_secs_f32(), DARK)).unwrap();
}

#[test]
fn the_tour_ends_in_a_real_commit_and_leaves_nothing_behind() {
    let mut sandbox = Sandbox::new();
    let mut visitor = Visitor::arrive(&mut sandbox, (80, 24), None);
    visitor.take_the_tour();
    let mut repositories = visitor.leftovers().into_iter().map(|dir| dir.join("shop"));
    let shop = repositories.find(|shop| shop.exists()).unwrap();
    let read = |path| fs::read_to_string(shop.join(path)).unwrap();
    assert!(read("src/auth/logout.ts").contains("await") && read("CHANGELOG.md").contains("loop"));

    kill(visitor.tui.pid(), Signal::HUP);
    visitor.tui.exit_code();
    assert_eq!(visitor.leftovers(), Vec::<PathBuf>::new());
    assert!(!sandbox.data_dir().exists());
}

#[test]
fn quitting_in_the_middle_stops_everything() {
    let mut sandbox = Sandbox::new();
    let mut visitor = Visitor::arrive(&mut sandbox, (160, 48), None);
    visitor.until("3 working").press(CTRL_X).press("q");
    assert_eq!(visitor.tui.exit_code(), 0);
    visitor.tui.assert_restored();
    assert_eq!(visitor.leftovers(), Vec::<PathBuf>::new());
}

#[test]
#[ignore = "docs/pictures/make runs it"]
fn make_the_pictures() {
    let mut sandbox = Sandbox::new();
    let mut visitor = Visitor::arrive(&mut sandbox, (132, 34), Some(Vec::new()));
    visitor.take_the_tour();
    save("tour", &visitor.film.unwrap());
}

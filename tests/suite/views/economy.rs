//! What a frame costs, in things that can be counted.

use agent_tui::model::*;
use agent_tui::tui::{self, Screen};
use ratatui::layout::Rect;

use super::MARKDOWN;
use super::window::{SIZES, Window};
use crate::support::keys::*;

/// A window, and the bytes that its terminal is sent.
struct Metered {
    window: Window,
    screen: Screen,
}

impl Metered {
    fn new() -> Self {
        let (mut window, mut screen) = (Window::working(), Screen::default());
        window.size = SIZES[0];
        screen.resize(Rect::new(0, 0, SIZES[0].0, SIZES[0].1));
        let mut metered = Self { window, screen };
        metered.bytes_for(|window| window);
        metered
    }

    fn bytes_for(&mut self, change: impl FnOnce(&mut Window) -> &mut Window) -> usize {
        let app = &mut change(&mut self.window).app;
        let frame = tui::draw(app, self.screen.area());
        let bytes = self.screen.encode(&frame, app.pen(), &Default::default());
        bytes.unwrap().len()
    }
}

#[test]
fn a_streamed_answer_takes_under_three_times_its_own_bytes_and_a_key_a_few() {
    let (mut metered, id) = (Metered::new(), ItemId::random());
    let answer: Vec<_> = (0..60)
        .map(|number| format!("{MARKDOWN}\n\n{}\n\n", format!("word{number} ").repeat(40)))
        .collect();
    metered.window.event(EventKind::TextStarted {
        id: id.clone(),
        voice: Voice::Reply,
    });
    let mut written = 0;
    for text in answer.clone() {
        let id = id.clone();
        written += metered.bytes_for(|window| window.event(EventKind::TextDelta { id, text }));
    }
    assert!(written < 3 * answer.concat().len(), "{written}");

    metered.bytes_for(|window| window.press("a"));
    assert!(metered.bytes_for(|window| window.press("b")) < 40);
    assert_eq!(metered.bytes_for(|window| window), 0);
}

/// Code is sent to be highlighted when it is laid out, which shows what was.
#[test]
fn only_the_blocks_in_view_are_laid_out() {
    let mut window = Window::working();
    let blocks = (0..5_000).map(|number| format!("```rust\nlet x = {number};\n```\n\n"));
    window.say(Voice::Reply, &blocks.collect::<String>());
    for keys in ["", PAGE_UP, PAGE_UP] {
        let laid_out = window.press(keys).app.take_highlight_jobs().len();
        assert!((1..24).contains(&laid_out), "{laid_out}");
    }
}

use proptest::prelude::*;
use ratatui::layout::Size;

use super::*;
use crate::tui::app::Composer;
use crate::tui::keymap::Keymap;
use crate::tui::terminal::{Decoder, Input};
use crate::tui::theme::Theme;

const LEFT: &str = "\x1b[D";
const UP: &str = "\x1b[A";
const BACKSPACE: &str = "\x7f";
const UNDO: &str = "\x1f";

fn press(composer: &mut Composer, keys: &str) {
    let keymap = Keymap::default();
    for input in Decoder::default().decode(keys.as_bytes()) {
        match input {
            Input::Key(key) => composer.edit(key, &keymap),
            Input::Paste(text) => composer.field.paste(&text),
            _ => {}
        }
    }
}

/// `|` is the cursor.
fn field(marked: &str) -> Composer {
    let mut composer = Composer::default();
    composer.field.set(&marked.replace('|', ""));
    composer.field.move_to(marked.find('|').unwrap());
    composer
}

fn marked(field: &Field) -> String {
    format!(
        "{}|{}",
        field.before_cursor(),
        &field.text()[field.cursor()..]
    )
}

fn drawn(field: &mut Field, width: u16) -> (Vec<String>, (u16, u16)) {
    let (rows, cursor) = field.draw(Size::new(width, 9), &Theme::default());
    (
        rows.iter().map(ToString::to_string).collect(),
        cursor.into(),
    )
}

#[test]
fn readline_keys() {
    for (before, keys, after) in [
        ("one two|", "\x01>\x05<", ">one two<|"),
        ("see src/main.rs|", "\x1b\x7f", "see src/main.|"),
        ("see src/main.rs |", "\x17", "see |"),
        ("a b c|", "\x17\x17\x01\x19", "b c|a "),
        ("|a b c", "\x1bf\x1bd", "a| c"),
        ("a\nb|c\nd", "\x0b\x0b\x15\x15", "a|d"),
        ("teh|", "\x14", "the|"),
        ("|", "one two\x1f", "one|"),
        ("|", "one two\x1f\x1f\x1b_", "one|"),
        ("abc|", "\x1b[1;2D\x1b[1;2Dx", "ax|"),
        (
            "long line\nx\nlonger| line",
            "\x1b[A\x1b[A",
            "long l|ine\nx\nlonger line",
        ),
    ] {
        let mut composer = field(before);
        press(&mut composer, keys);
        assert_eq!(marked(&composer.field), after, "{before:?} {keys:?}");
    }
}

#[test]
fn arrows_move_by_grapheme_and_the_cursor_is_on_the_right_cell() {
    let mut composer = field("a\u{202f}日本👩‍💻ที่|");
    for column in [9, 8, 6, 4, 2, 1, 0] {
        assert_eq!(drawn(&mut composer.field, 20).1, (column, 0));
        press(&mut composer, LEFT);
    }
}

#[test]
fn backspace_takes_a_whole_emoji_but_one_thai_mark() {
    let mut composer = field("語👩‍💻ที่|");
    for left in ["語👩‍💻ที", "語👩‍💻ท", "語👩‍💻", "語", ""] {
        press(&mut composer, BACKSPACE);
        assert_eq!(composer.text(), left);
    }
}

#[test]
fn rows_wrap_at_words_and_the_arrows_follow_them() {
    let mut composer = field("one two three|\x1b");
    let (rows, cursor) = drawn(&mut composer.field, 7);
    assert_eq!(
        (rows, cursor),
        (
            vec!["one two ".into(), "three".into(), "‹ESC›".into()],
            (0, 2)
        )
    );
    press(&mut composer, &format!("{LEFT}{UP}"));
    assert_eq!(marked(&composer.field), "one |two three\x1b");
}

#[test]
fn a_chip_is_one_unit_and_only_a_view() {
    let lines = "line\n".repeat(20);
    let mut composer = field("see |");
    composer.field.paste(&lines.replace('\n', "\r\n"));
    press(&mut composer, &format!("{LEFT}this "));
    assert_eq!(
        drawn(&mut composer.field, 40).0,
        ["see this [pasted 20 lines]"]
    );
    press(&mut composer, &format!("\x05{BACKSPACE}"));
    assert_eq!(composer.text(), "see this ");
    press(&mut composer, UNDO);
    assert_eq!(composer.text(), format!("see this {lines}"));
    composer.field.paste(&lines);
    assert_eq!(composer.field.height(40), 21);
}

#[test]
fn a_huge_text_that_comes_back_shows_only_its_ends() {
    let mut field = Field::default();
    field.set(&format!("why? {} thanks", "é".repeat(500_000)));
    let rows = drawn(&mut field, 200).0.concat();
    assert!(rows.starts_with("why? ") && rows.contains("characters]") && rows.ends_with(" thanks"));
}

fn press_in_vim(composer: &mut Composer, keys: &str) {
    let mut vim = Vim::default();
    let at = composer.field.cursor();
    vim.on_key(&mut composer.field, crossterm::event::KeyCode::Esc.into());
    composer.field.move_to(at);
    for key in keys.chars().map(String::from) {
        let Some(Input::Key(event)) = Decoder::default().decode(key.as_bytes()).pop() else {
            continue;
        };
        if !vim.on_key(&mut composer.field, event) {
            composer.edit(event, &Keymap::default());
        }
    }
}

#[test]
fn vim_keys() {
    for (before, keys, after) in [
        ("|one two.three four", "wdw", "one |.three four"),
        ("|one two.three four", "wdW", "one |four"),
        ("|one two three", "c2wx\x1b", "|x three"),
        ("|a b c", "cwx y\x1bw.", "x y x |y c"),
        ("|a b c", "cwx y\x1bu", "|a b c"),
        ("|a b c", "xxu\x12", "|b c"),
        ("one |two\nthree", "dw", "one| \nthree"),
        ("one two|!", "bde", "one |!"),
        ("|a,b,c,d", "f,;dt,", "a,b|,d"),
        ("|a,b,c,d", "2f,,D", "|a"),
        ("f(a, (b)|, c) x", "ci(z\x1b", "f(|z) x"),
        ("|say \"hi\" now", "da\"", "say | now"),
        ("one t|wo three", "daw", "one |three"),
        ("|a\nb\nc", "ddp", "b\n|a\nc"),
        ("a\n|b\nc", "dG", "|a"),
        ("a\nb\n|c", "ggyyGP", "a\nb\n|a\nc"),
        ("|a\n  b", "JA!\x1bOx\x1b", "|x\na b!"),
        ("|abc", "2~rx", "AB|x"),
        ("|one two three", "wved", "one | three"),
        ("|a\nb\nc", "Vjcx\x1b", "|x\nc"),
    ] {
        let mut composer = field(before);
        press_in_vim(&mut composer, keys);
        assert_eq!(marked(&composer.field), after, "{before:?} {keys:?}");
    }
}

proptest! {
    #![proptest_config(crate::seeded())]
    #[test]
    fn any_edits_draw_within_the_width_and_can_all_be_undone(
        text in "([a (\")\n\t]|日|\u{301}|\u{200d}|👩‍💻|ที่){0,30}",
        keys in r#"([hjklwbe0$gGfxdcyiapPoJuvV.~2r(" é\x1b]|[\x01\x02\x04\x05\x06\x0b\x14\x15\x17\x19\x7f]|\x{301}){0,40}"#,
        width in 12..30_u16,
    ) {
        let mut composer = Composer::default();
        composer.field.paste(&"chip\n".repeat(11));
        composer.field.insert(&text);
        let before = composer.text();
        composer.field.undo.clear();
        press_in_vim(&mut composer, &keys);
        let (rows, (x, y)) = drawn(&mut composer.field, width);
        prop_assert!(x <= width && usize::from(y) < rows.len());
        press(&mut composer, &UNDO.repeat(40));
        prop_assert_eq!(composer.text(), before);
    }
}

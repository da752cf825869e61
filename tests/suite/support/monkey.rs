//! What a monkey at the terminal does.

use proptest::prelude::*;
use proptest::sample::select;

pub const TEXT: &str = "# 日本\n\n- e\u{301} 👩‍💻 ที่\t\u{202f}\u{202e}\x1b[2J\r\n\n```a\nb\n```\n\n```\nc\n```\n|a|b|\n|-|-|\n|1|2|";

/// There is no `!`, so that no command is made up.
const LETTERS: &str = "abcdefgijklmnoprstuvwxyzACDGJKLNOPTUVX019 []/@?.~$\\日\u{301}";
/// Each opens a view.
const AFTER_LEADER: &str = "nrl1jk\tdtfyoazumpwgT?";
const CONTROL: &str = "\x01\x02\x05\x06\x07\x08\t\n\x0b\x0c\r\r\r\x0e\x0f\x0f\x10\x12\x13\x14\x15\x17\x19\x1b\x1b\x1f\x7f";
const SEQUENCES: [&str; 14] = [
    "A", "B", "C", "D", "H", "F", "Z", "5~", "6~", "3~", "1;2D", "1;2A", "I", "O",
];

#[derive(Clone, Debug)]
pub enum Antic {
    Input(String),
    Resize(u16, u16),
}

pub fn antics(count: usize) -> impl Strategy<Value = Vec<Antic>> {
    let one_of = |keys: &str| select(keys.chars().map(String::from).collect::<Vec<_>>());
    let cell = || {
        (
            prop_oneof![1..12_u16, 1..170_u16],
            prop_oneof![1..8_u16, 1..50_u16],
        )
    };
    let gesture = select(vec![(0, 'M'), (0, 'm'), (32, 'M'), (64, 'M'), (65, 'M')]);
    let input = prop_oneof![
        8 => one_of(LETTERS),
        4 => one_of(CONTROL),
        3 => one_of(AFTER_LEADER).prop_map(|key| format!("\x18{key}")),
        2 => select(&SEQUENCES).prop_map(|key| format!("\x1b[{key}")),
        1 => (1..4_usize).prop_map(|times| format!("\x1b[200~{}\x1b[201~", TEXT.repeat(times))),
        2 => (gesture, cell()).prop_map(|((button, end), (x, y))| format!("\x1b[<{button};{x};{y}{end}")),
        2 => cell().prop_map(|(x, y)| format!("\x1b[<0;{x};{y}M\x1b[<0;{x};{y}m")),
    ];
    let antic = prop_oneof![
        7 => input.prop_map(Antic::Input),
        1 => cell().prop_map(|(columns, rows)| Antic::Resize(columns, rows)),
    ];
    prop::collection::vec(antic, count)
}

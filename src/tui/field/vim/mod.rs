//! Vim's modes over a field. In insert mode, the field's own keys work.

mod command;
mod reach;

use std::ops::Range;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::Field;
use super::motion::{Class, Words};
use crate::tui::keymap::Key;
use command::{Command, Motion, Operator, Target, Verb};
use reach::Extent;

#[derive(Default)]
pub struct Vim {
    mode: Mode,
    /// The keys of a command that is not yet complete.
    pending: String,
    /// What was yanked is whole lines.
    has_lines: bool,
    last_find: Option<(char, char)>,
    /// With what was typed after it.
    last_change: Option<(Command, String)>,
    /// Where typing began, and how many steps there were to undo before its command.
    insertion: Option<(usize, usize)>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Mode {
    #[default]
    Insert,
    Normal,
    Visual {
        from: usize,
        extent: Extent,
    },
}

impl Vim {
    pub fn label(&self) -> String {
        let mode = match self.mode {
            Mode::Insert => "insert",
            Mode::Normal => "normal",
            Mode::Visual { .. } => "visual",
        };
        format!("{} {mode}", self.pending).trim().to_owned()
    }

    /// For a new draft.
    pub fn start_over(&mut self) {
        (self.mode, self.insertion) = (Mode::Insert, None);
        self.pending.clear();
    }

    /// The arrow that a key stands for, so that `k` and `j` go on into history as arrows do.
    pub fn as_arrow(&self, key: KeyEvent) -> Option<KeyEvent> {
        let is_ready = self.mode == Mode::Normal && self.pending.is_empty();
        match Key::from(key).typed().filter(|_| is_ready)? {
            'k' => Some(KeyCode::Up.into()),
            'j' => Some(KeyCode::Down.into()),
            _ => None,
        }
    }

    /// False for a key that means the same as without Vim.
    pub fn on_key(&mut self, field: &mut Field, key: KeyEvent) -> bool {
        // The text has been changed by something else.
        if matches!(self.mode, Mode::Visual { .. }) && field.anchor.is_none() {
            self.mode = Mode::Normal;
        }
        let typed = match (self.mode, key.modifiers, key.code) {
            (Mode::Normal, _, KeyCode::Esc) if self.pending.is_empty() => return false,
            (_, _, KeyCode::Esc) => None,
            // Esc and a quick next key arrive as one.
            (Mode::Insert, held, KeyCode::Char(c))
                if held.contains(KeyModifiers::ALT) && !c.is_ascii_digit() =>
            {
                self.escape(field);
                Some(c)
            }
            (Mode::Insert, ..) => return false,
            (_, KeyModifiers::CONTROL, KeyCode::Char('r')) => {
                field.redo();
                None
            }
            (_, _, KeyCode::Backspace | KeyCode::Left) => Some('h'),
            (_, _, KeyCode::Right) => Some('l'),
            _ if let Some(c) = Key::from(key).typed() => Some(c),
            _ => return false,
        };
        match typed {
            Some(c) => self.push(field, c),
            None => self.escape(field),
        }
        self.settle(field);
        true
    }

    fn push(&mut self, field: &mut Field, key: char) {
        self.pending.push(key);
        let is_visual = self.mode != Mode::Normal;
        let Some(command) = command::parse(&self.pending, is_visual) else {
            return;
        };
        self.pending.clear();
        let (revision, steps) = (field.revision, field.undo.len());
        self.run(field, command);
        let is_change = field.revision != revision || self.mode == Mode::Insert;
        if is_change && !is_visual && !matches!(command.verb, Verb::Key('u' | '.')) {
            self.last_change = Some((command, String::new()));
        }
        self.insertion = (self.mode == Mode::Insert).then_some((field.cursor(), steps));
    }

    fn escape(&mut self, field: &mut Field) {
        let at = field.cursor();
        if let Some((start, steps)) = self.insertion.take() {
            field.undo.truncate(steps + 1);
            if let (Some((_, typed)), Some(text)) =
                (&mut self.last_change, field.text().get(start..at))
            {
                *typed = text.to_owned();
            }
        }
        field.move_to(match std::mem::replace(&mut self.mode, Mode::Normal) {
            Mode::Insert => field.previous(at).max(field.line_start(at)),
            _ => at,
        });
        self.pending.clear();
    }

    /// Outside insert mode the cursor is on a character, not after the last.
    fn settle(&self, field: &mut Field) {
        let at = field.cursor();
        match self.mode {
            Mode::Normal if at == field.line_end(at) && at > field.line_start(at) => {
                field.move_to(field.previous(at))
            }
            Mode::Visual { from, .. } => {
                field.anchor = Some(if from > at { field.next(from) } else { from })
            }
            _ => {}
        }
    }

    fn run(&mut self, field: &mut Field, Command { count, verb }: Command) -> Option<()> {
        let (at, times) = (field.cursor(), count.unwrap_or(1));
        let (start, end) = (field.line_start(at), field.line_end(at));
        let units = field
            .units_after(at)
            .take(times)
            .take_while(|unit| unit.end <= end && !field.is_folded(unit.start));
        let (under_cursor, unit_count) =
            units.fold((at..at, 0), |(_, count), unit| (at..unit.end, count + 1));
        match verb {
            Verb::Move(motion) => field.move_to(field.reach(self.resolve(motion)?, count)?.0),
            Verb::Select(object) => {
                let range = field.object(object)?;
                self.mode = Mode::Visual {
                    from: range.start,
                    extent: Extent::Inclusive,
                };
                field.move_to(field.previous(range.end).max(range.start));
            }
            Verb::Operate(operator, target) => {
                let (range, is_lines) = self.cover(field, operator, target, count)?;
                self.operate(field, operator, range, is_lines);
            }
            Verb::Key(key @ ('v' | 'V')) => {
                let extent = if key == 'v' {
                    Extent::Inclusive
                } else {
                    Extent::Lines
                };
                field.anchor = None;
                self.mode = if self.mode == Mode::Normal {
                    Mode::Visual { from: at, extent }
                } else {
                    Mode::Normal
                };
            }
            _ if self.mode != Mode::Normal => {}
            Verb::Replace(c) if unit_count == times => {
                field.replace(under_cursor, &c.to_string().repeat(times));
                field.move_to(field.previous(field.cursor()));
            }
            Verb::Key('~') => {
                let flip = |c: char| {
                    if c.is_lowercase() {
                        c.to_uppercase().to_string()
                    } else {
                        c.to_lowercase().to_string()
                    }
                };
                let flipped: String = field.unit(&under_cursor).chars().map(flip).collect();
                field.replace(under_cursor, &flipped);
            }
            Verb::Key(key @ ('i' | 'a' | 'I' | 'A' | 'o' | 'O')) => {
                field.move_to(match key {
                    'i' => at,
                    'a' => field.next(at).min(end),
                    'I' => field.first_word(at),
                    'O' => start,
                    _ => end,
                });
                if matches!(key, 'o' | 'O') {
                    field.insert("\n");
                    field.move_to(if key == 'O' { start } else { end + 1 });
                }
                self.mode = Mode::Insert;
            }
            Verb::Key(key @ ('p' | 'P')) => self.put(field, key == 'p'),
            Verb::Key('J') if end < field.text().len() => {
                field.replace(end..field.first_word(end + 1), " ");
                field.move_to(end);
            }
            Verb::Key('u') => (0..times).for_each(|_| field.undo()),
            Verb::Key('.') => {
                let (last, typed) = self.last_change.clone()?;
                let steps = field.undo.len();
                self.run(
                    field,
                    Command {
                        count: count.or(last.count),
                        ..last
                    },
                )?;
                if self.mode == Mode::Insert {
                    field.insert(&typed);
                    field.undo.truncate(steps + 1);
                    self.escape(field);
                }
            }
            Verb::Key(_) | Verb::Replace(_) => {}
        }
        Some(())
    }

    /// Remembers a search for a character, and turns `;` and `,` into the last one.
    fn resolve(&mut self, motion: Motion) -> Option<Motion> {
        match (motion, self.last_find) {
            (Motion::Find(how, wanted), _) => self.last_find = Some((how, wanted)),
            (Motion::Key(';'), last) => return last.map(|(how, wanted)| Motion::Find(how, wanted)),
            (Motion::Key(','), Some((how, wanted))) => {
                let reversed = if how.is_lowercase() {
                    how.to_ascii_uppercase()
                } else {
                    how.to_ascii_lowercase()
                };
                return Some(Motion::Find(reversed, wanted));
            }
            _ => {}
        }
        Some(motion)
    }

    /// What an operator acts on, and whether that is whole lines. Those lack their last line break.
    fn cover(
        &mut self,
        field: &Field,
        operator: Operator,
        target: Target,
        count: Option<usize>,
    ) -> Option<(Range<usize>, bool)> {
        let at = field.cursor();
        let (to, extent) = match (target, self.mode) {
            (Target::Selection, Mode::Visual { from, extent }) => (from, extent),
            (Target::Selection, _) => return None,
            (Target::Object(object), _) => return Some((field.object(object)?, false)),
            (Target::Lines, _) => field.reach(Motion::Key('j'), Some(count.unwrap_or(1) - 1))?,
            // A word is changed without the space after it, and taken without the line break.
            (Target::Motion(motion @ Motion::Key('w' | 'W')), _) => {
                let to = field.reach(motion, count)?.0;
                let word_end =
                    field.skip_back(to, |unit| field.class(unit, Words::Big) == Class::Space);
                let to = match word_end > at && operator == Operator::Change {
                    true => word_end,
                    false => to.min(field.line_end(word_end.max(at))),
                };
                (to, Extent::Exclusive)
            }
            (Target::Motion(motion), _) => field.reach(self.resolve(motion)?, count)?,
        };
        let (first, last) = (at.min(to), at.max(to));
        Some(match extent {
            Extent::Exclusive => (first..last, false),
            Extent::Inclusive => (first..field.next(last), false),
            Extent::Lines => (field.line_start(first)..field.line_end(last), true),
        })
    }

    fn operate(
        &mut self,
        field: &mut Field,
        operator: Operator,
        range: Range<usize>,
        is_lines: bool,
    ) {
        if is_lines || !range.is_empty() {
            (field.last_cut, self.has_lines) = (field.unit(&range).to_owned(), is_lines);
        }
        self.mode = if operator == Operator::Change {
            Mode::Insert
        } else {
            Mode::Normal
        };
        match operator {
            Operator::Yank => field.move_to(if is_lines {
                field.cursor()
            } else {
                range.start
            }),
            Operator::Delete if is_lines => {
                let with_break = match range.end < field.text().len() {
                    true => range.start..range.end + 1,
                    false => range.start.saturating_sub(1)..range.end,
                };
                field.replace(with_break, "");
                field.move_to(field.first_word(field.cursor()));
            }
            Operator::Delete | Operator::Change => {
                field.replace(range.clone(), "");
                field.move_to(range.start);
            }
        }
    }

    fn put(&self, field: &mut Field, is_after: bool) {
        let (at, yanked) = (field.cursor(), field.last_cut.clone());
        let (place, text) = match (self.has_lines, is_after) {
            (true, true) => (field.line_end(at), format!("\n{yanked}")),
            (true, false) => (field.line_start(at), format!("{yanked}\n")),
            (false, true) => (field.next(at).min(field.line_end(at)), yanked),
            (false, false) => (at, yanked),
        };
        field.replace(place..place, &text);
        field.move_to(match self.has_lines {
            true => place + usize::from(is_after),
            false => field.previous(field.cursor()),
        });
    }
}

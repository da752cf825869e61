//! The grammar of normal mode: a count, then a motion, an operator with its target, or a key of its own.

use std::iter::Peekable;
use std::str::Chars;

/// Far more than a draft has use for, and little enough to repeat anything at once.
const MOST_REPEATS: usize = 999;

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Command {
    pub count: Option<usize>,
    pub verb: Verb,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Verb {
    Move(Motion),
    Operate(Operator, Target),
    /// In visual mode.
    Select(Object),
    Replace(char),
    Key(char),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Operator {
    Delete,
    Change,
    Yank,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Target {
    Motion(Motion),
    Object(Object),
    Lines,
    Selection,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Motion {
    /// `g` stands for `gg`.
    Key(char),
    /// `f`, `F`, `t` or `T`, and what to find.
    Find(char, char),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Object {
    pub is_inner: bool,
    pub kind: char,
}

/// `None` while it is incomplete. Keys that mean nothing come out as a [`Verb::Key`].
pub(super) fn parse(keys: &str, is_visual: bool) -> Option<Command> {
    let mut keys = keys.chars().peekable();
    let mut count = number(&mut keys);
    let key = keys.next()?;
    let on = |operator, key| Verb::Operate(operator, Target::Motion(Motion::Key(key)));
    let operator = match key {
        'd' | 'x' | 'X' | 'D' => Some(Operator::Delete),
        'c' | 's' | 'S' | 'C' => Some(Operator::Change),
        'y' | 'Y' => Some(Operator::Yank),
        _ => None,
    };
    let verb = match (operator, key) {
        (Some(operator), _) if is_visual => Verb::Operate(operator, Target::Selection),
        (Some(operator), 'x' | 's') => on(operator, 'l'),
        (Some(operator), 'X') => on(operator, 'h'),
        (Some(operator), 'D' | 'C') => on(operator, '$'),
        (Some(operator), 'S' | 'Y') => Verb::Operate(operator, Target::Lines),
        (Some(operator), _) => {
            if let Some(more) = number(&mut keys) {
                count = Some((count.unwrap_or(1) * more).min(MOST_REPEATS));
            }
            let target = match keys.next()? {
                again if again == key => Target::Lines,
                scope @ ('i' | 'a') => Target::Object(object(scope, &mut keys)?),
                other => Target::Motion(motion(other, &mut keys)?),
            };
            Verb::Operate(operator, target)
        }
        (None, 'i' | 'a') if is_visual => Verb::Select(object(key, &mut keys)?),
        (None, 'r') => Verb::Replace(keys.next()?),
        (None, _) if "hjkl wWbBeE0^$gGfFtT;,".contains(key) => Verb::Move(motion(key, &mut keys)?),
        (None, _) => Verb::Key(key),
    };
    Some(Command { count, verb })
}

fn number(keys: &mut Peekable<Chars>) -> Option<usize> {
    keys.peek().filter(|&&key| key != '0')?;
    let digits = std::iter::from_fn(|| keys.next_if(char::is_ascii_digit)?.to_digit(10));
    digits
        .map(|digit| digit as usize)
        .reduce(|number, digit| (number * 10 + digit).min(MOST_REPEATS))
}

fn motion(key: char, keys: &mut Peekable<Chars>) -> Option<Motion> {
    Some(match key {
        'f' | 'F' | 't' | 'T' => Motion::Find(key, keys.next()?),
        'g' if keys.next()? != 'g' => Motion::Key('\0'),
        _ => Motion::Key(key),
    })
}

fn object(scope: char, keys: &mut Peekable<Chars>) -> Option<Object> {
    Some(Object {
        is_inner: scope == 'i',
        kind: keys.next()?,
    })
}

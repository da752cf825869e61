//! All that the CLI prints passes through here, and is cleaned. Results go to stdout, the rest to
//! stderr.

use std::io::{self, Write};

use serde::Serialize;

use crate::model::text::{clean, escape_json};

pub fn line(out: &mut impl Write, text: &str) -> io::Result<()> {
    writeln!(out, "{}", clean(text))
}

pub fn json(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    writeln!(out, "{}", escape_json(&serde_json::to_string(value)?))
}

pub fn note(text: &str) {
    // There is nowhere left to report that stderr is closed.
    line(&mut io::stderr(), text).ok();
}

pub fn warn(text: &str) {
    note(&format!("warning: {text}"));
}

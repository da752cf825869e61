//! Splits a pipe into lines of bytes, in bounded memory.

use tokio::io::{AsyncRead, AsyncReadExt};

const READ_BYTES: usize = 64 * 1024;

#[derive(Debug, PartialEq)]
pub enum Line<'a> {
    Whole(&'a [u8]),
    /// Longer than the limit, and skipped.
    TooLong,
}

pub struct LineReader<R> {
    source: R,
    limit: usize,
    /// The start of a line whose end has not arrived.
    buffer: Vec<u8>,
    skipping: bool,
}

impl<R: AsyncRead + Unpin> LineReader<R> {
    pub fn new(source: R, limit: usize) -> Self {
        Self {
            source,
            limit,
            buffer: Vec::new(),
            skipping: false,
        }
    }

    pub fn source(&mut self) -> &mut R {
        &mut self.source
    }

    /// Reads once and visits the lines that this completes. False at the end of the stream.
    ///
    /// Dropping the future loses nothing.
    pub async fn read(&mut self, mut visit: impl FnMut(Line<'_>)) -> bool {
        let searched = self.buffer.len();
        self.buffer.reserve(READ_BYTES);
        let read = self.source.read_buf(&mut self.buffer).await;
        let is_open = read.is_ok_and(|count| count > 0);
        if !is_open && !self.buffer.is_empty() {
            self.buffer.push(b'\n');
        }

        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', &self.buffer[searched..]) {
            let line = &self.buffer[start..searched + end];
            start = searched + end + 1;
            match std::mem::take(&mut self.skipping) || line.len() > self.limit {
                true => visit(Line::TooLong),
                false => visit(Line::Whole(line)),
            }
        }
        self.buffer.drain(..start);
        if self.skipping || self.buffer.len() > self.limit {
            self.skipping = true;
            self.buffer.clear();
        }
        if self.buffer.len() < READ_BYTES {
            self.buffer.shrink_to(2 * READ_BYTES);
        }
        is_open
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_line_past_the_limit_costs_only_itself() {
        let input = format!("one\n{}\ntwo\n12345\nlast", "x".repeat(5 * READ_BYTES));
        let mut reader = LineReader::new(input.as_bytes(), 4);
        let mut seen = Vec::new();
        let mut note = |line: Line<'_>| {
            seen.push(match line {
                Line::Whole(bytes) => String::from_utf8_lossy(bytes).into_owned(),
                Line::TooLong => "(skipped)".to_owned(),
            });
        };
        while reader.read(&mut note).await {}
        assert_eq!(seen, ["one", "(skipped)", "two", "(skipped)", "last"]);
    }
}

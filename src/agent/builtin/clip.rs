//! Long text cut in the middle, since its start says what it is and its end how it went.

/// How much of one tool's result the model gets.
pub(super) const RESULT_BYTES: usize = 30_000;

/// Takes any amount of text in bounded memory.
pub(super) struct Clip {
    half: usize,
    head: String,
    tail: String,
    total: usize,
}

impl Default for Clip {
    fn default() -> Self {
        Self::new(RESULT_BYTES)
    }
}

impl Clip {
    fn new(limit: usize) -> Self {
        Self {
            half: limit / 2,
            head: String::new(),
            tail: String::new(),
            total: 0,
        }
    }

    pub fn push(&mut self, text: &str) {
        let room = self.half.saturating_sub(self.total);
        let (head, tail) = text.split_at(text.floor_char_boundary(room));
        self.total += text.len();
        self.head.push_str(head);
        self.tail.push_str(tail);
        let excess = self.tail.len().saturating_sub(self.half);
        self.tail.drain(..self.tail.floor_char_boundary(excess));
    }

    pub fn finish(self) -> String {
        match self.total - self.head.len() - self.tail.len() {
            0 => self.head + &self.tail,
            cut => format!("{}\n[{cut} bytes cut]\n{}", self.head, self.tail),
        }
    }
}

pub(super) fn clip(text: &str, limit: usize) -> String {
    let mut clip = Clip::new(limit);
    clip.push(text);
    clip.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_ends_are_kept_however_the_text_arrives() {
        let mut pieces = Clip::new(8);
        "ab日本語の文yz"
            .chars()
            .for_each(|c| pieces.push(&c.to_string()));
        assert_eq!(pieces.finish(), "ab\n[12 bytes cut]\n文yz");
        assert_eq!(clip("ab日本語の文yz", 8), "ab\n[12 bytes cut]\n文yz");
        assert_eq!(clip("short", 8), "short");
    }
}

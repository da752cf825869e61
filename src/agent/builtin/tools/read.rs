//! Reading a file of any size in bounded memory, and noting which version the model saw.

use std::fmt::Write;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read as _};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use base64::Engine;
use genai::chat::Binary;
use schemars::JsonSchema;
use serde::Deserialize;
use sha2::{Digest, Sha256};

use super::{Action, Call, Mishap, Output};
use crate::agent::builtin::clip::RESULT_BYTES;
use crate::model::{Image, Tool, ToolKind};
use crate::runner::locked;

const MOST_LINES: usize = 2000;
const LINE_BYTES: usize = 2000;
/// The most that Anthropic takes, which is 5 MB once encoded.
const IMAGE_BYTES: u64 = 3_750_000;
pub(super) const EDITABLE_BYTES: u64 = 8 * 1024 * 1024;

/// Of a file's content, since a timestamp may miss a quick change and a formatter may make none.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Stamp([u8; 32]);

impl Stamp {
    pub fn of(content: &[u8]) -> Self {
        Self(Sha256::digest(content).into())
    }
}

/// Read a text file with line numbers, or look at an image.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Read {
    #[serde(alias = "file_path")]
    path: String,
    /// First line, from 1
    offset: Option<usize>,
    /// How many lines
    limit: Option<usize>,
}

impl Action for Read {
    const NAME: &str = "read";
    const IS_PARALLEL: bool = true;

    fn describe(&self, call: &Call) -> Result<Tool, String> {
        Ok(Tool::new(
            Self::NAME,
            ToolKind::Read,
            &call.path(&self.path).to_string_lossy(),
        ))
    }

    async fn run(self, call: &Call<'_>) -> Result<Output, Mishap> {
        let path = call.path(&self.path);
        let read = move || {
            let attempt = || Ok((path.canonicalize()?, self.read(&path)?));
            attempt().map_err(|error: io::Error| format!("Cannot read {}: {error}.", self.path))
        };
        let (real, (output, stamp)) = call.aside(read).await?;
        locked(&call.bench.seen).extend(stamp.map(|stamp| (real, stamp)));
        Ok(output)
    }
}

impl Read {
    fn read(&self, path: &Path) -> io::Result<(Output, Option<Stamp>)> {
        let size = regular_size(path)?;
        if size > EDITABLE_BYTES {
            return Ok((self.lines(BufReader::new(File::open(path)?))?.into(), None));
        }
        let content = fs::read(path)?;
        let output = match Image::media_type_of(&content) {
            Some(_) if size > IMAGE_BYTES => {
                return Err(io::Error::other("the image is over 3.75 MB; scale it down"));
            }
            Some(media_type) => {
                let data = base64::engine::general_purpose::STANDARD.encode(&content);
                Output {
                    text: format!("An {media_type} of {size} bytes."),
                    images: vec![Binary::from_base64(media_type, data, None)],
                }
            }
            None => self.lines(content.as_slice())?.into(),
        };
        Ok((output, Some(Stamp::of(&content))))
    }

    fn lines(&self, mut source: impl BufRead) -> io::Result<String> {
        let start = source.fill_buf()?;
        if start[..start.len().min(8192)].contains(&0) {
            return Err(io::Error::other(
                "it is binary, or UTF-16; use a shell command made for it",
            ));
        }
        let first = self.offset.unwrap_or(1).max(1);
        for number in 1..first {
            if source.skip_until(b'\n')? == 0 {
                return Ok(format!("The file has only {} lines.", number - 1));
            }
        }
        let limit = self.limit.filter(|&limit| limit > 0).unwrap_or(MOST_LINES);
        let mut text = String::new();
        for number in first.. {
            let mut line = Vec::new();
            if source
                .by_ref()
                .take(LINE_BYTES as u64)
                .read_until(b'\n', &mut line)?
                == 0
            {
                break;
            }
            if number - first == limit || text.len() + line.len() > RESULT_BYTES {
                return Ok(text + &format!("[more follows: read on with offset {number}]"));
            }
            let is_cut = !line.ends_with(b"\n") && source.skip_until(b'\n')? > 1;
            let line = String::from_utf8_lossy(&line);
            let line = line
                .trim_start_matches('\u{feff}')
                .trim_end_matches(['\r', '\n']);
            writeln!(
                text,
                "{number}\t{line}{}",
                if is_cut { "[line cut]" } else { "" }
            )
            .unwrap_or_default();
        }
        Ok(text)
    }
}

/// A pipe or a device might never end.
pub(super) fn regular_size(path: &Path) -> io::Result<u64> {
    match fs::metadata(path)? {
        file if file.is_file() => Ok(file.size()),
        dir if dir.is_dir() => Err(io::Error::other("it is a directory; list it with glob")),
        _ => Err(io::Error::other("it is not a regular file")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(content: &[u8], offset: usize, limit: usize) -> String {
        let (path, offset, limit) = (String::new(), Some(offset), Some(limit));
        let lines = Read {
            path,
            offset,
            limit,
        }
        .lines(content);
        lines.unwrap_or_else(|error| error.to_string())
    }

    #[test]
    fn a_range_says_how_to_read_on() {
        let content = "\u{feff}a\r\nb\r\nc".as_bytes();
        assert_eq!(read(content, 0, 0), "1\ta\n2\tb\n3\tc\n");
        assert_eq!(
            read(content, 2, 1),
            "2\tb\n[more follows: read on with offset 3]"
        );
        assert_eq!(read(content, 9, 1), "The file has only 3 lines.");
    }

    #[test]
    fn a_long_line_is_cut_and_a_binary_refused() {
        let lines = read(format!("{}\nnext", "x".repeat(99_999)).as_bytes(), 1, 9);
        assert!(lines.ends_with("x[line cut]\n2\tnext\n") && lines.len() < 2100);
        assert!(read(b"\x7fELF\0", 1, 9).contains("binary"));
    }
}

//! Text files as people save them: UTF-8, UTF-16 or Latin-1, with any line ending and stray NUL bytes,
//! plain or packed by gzip or zstd.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};

#[doc(hidden)]
pub use crate::notation::typography::plain;

/// The longest line that is read, in bytes. The longest possible game takes an eighth of a megabyte.
pub const MAX_LINE_BYTES: usize = 16 << 20;
const HEAD_BYTES: u64 = 1 << 16;
const BUFFER_BYTES: usize = 1 << 16;
const EXCERPT_CHARS: usize = 90;

/// The start of a user's text, short and printable enough for an error message.
pub fn excerpt(text: &str) -> String {
    let mut shown: String = text.chars().take(EXCERPT_CHARS).map(|c| if c.is_control() { '?' } else { c }).collect();
    if text.chars().nth(EXCERPT_CHARS).is_some() {
        shown.push('…');
    }
    shown
}

/// A number with its noun, as in `1 core` and `2 cores`.
#[doc(hidden)]
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Opens a file, and unpacks it on the way if its first bytes are those of gzip or zstd.
pub fn open(path: &Path) -> io::Result<Box<dyn Read + Send>> {
    let mut file = BufReader::with_capacity(BUFFER_BYTES, File::open(path)?);
    let unsupported = |name| Err(io::Error::other(format!("it is packed by {name}; unpack it, or use gzip or zstd")));
    match file.fill_buf()? {
        [0x1f, 0x8b, ..] => Ok(Box::new(flate2::bufread::MultiGzDecoder::new(file))),
        // Files packed in parallel, as Lichess's are, begin with a frame to be skipped.
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            Ok(Box::new(zstd::Decoder::with_buffer(file)?))
        }
        [b'B', b'Z', b'h', b'1'..=b'9', b'1', b'A', b'Y', ..] => unsupported("bzip2"),
        [b'P', b'K', 3, 4, ..] => unsupported("zip"),
        [0xfd, b'7', b'z', b'X', b'Z', ..] => unsupported("xz"),
        [b'7', b'z', 0xbc, 0xaf, ..] => unsupported("7-Zip"),
        _ => Ok(Box::new(file)),
    }
}

/// As [`open`], with a copy of the first bytes, which tell what kind of file it is better than its name does.
#[doc(hidden)]
pub fn open_with_head(path: &Path) -> io::Result<(Vec<u8>, impl Read + use<>)> {
    let mut file = open(path)?;
    let mut head = Vec::new();
    file.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
    Ok((head.clone(), io::Cursor::new(head).chain(file)))
}

/// A file's extension in lower case, looking past a final `.gz` or `.zst`.
pub fn extension(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let name = name.strip_suffix(".gz").or(name.strip_suffix(".zst")).unwrap_or(&name);
    name.rsplit_once('.').map(|(_, extension)| extension.to_owned()).unwrap_or_default()
}

/// The lines of a text, read as they are asked for, without their endings.
pub struct Lines<R> {
    source: BufReader<DecodeReaderBytes<R, Vec<u8>>>,
    number: usize,
    after_carriage_return: bool,
}

impl<R: Read> Lines<R> {
    /// Starts at the beginning of `source`, whose byte-order mark, if any, names its encoding.
    pub fn new(source: R) -> Self {
        let decoder = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source);
        Self { source: BufReader::with_capacity(BUFFER_BYTES, decoder), number: 0, after_carriage_return: false }
    }

    /// The number of the line last read, from 1.
    pub fn number(&self) -> usize {
        self.number
    }

    /// The rest of the text with `\n` endings. It is an error for it to be longer than `limit` bytes.
    pub fn read_all(self, limit: usize) -> io::Result<String> {
        let mut text = String::new();
        for line in self {
            text += &line?;
            text.push('\n');
            if text.len() > limit {
                return Err(io::Error::new(io::ErrorKind::InvalidData, format!("it is longer than {limit} bytes")));
            }
        }
        Ok(text)
    }

    fn read_bytes(&mut self) -> io::Result<Option<Vec<u8>>> {
        let mut line = Vec::new();
        loop {
            let buffer = self.source.fill_buf()?;
            if buffer.is_empty() {
                return Ok((!line.is_empty()).then_some(line));
            }
            // The `\n` of a `\r\n` belongs to the line before.
            let start = usize::from(self.after_carriage_return && buffer[0] == b'\n');
            let end = memchr::memchr2(b'\n', b'\r', &buffer[start..]).map(|length| start + length);
            line.extend_from_slice(&buffer[start..end.unwrap_or(buffer.len())]);
            self.after_carriage_return = end.is_some_and(|end| buffer[end] == b'\r');
            let used = end.map_or(buffer.len(), |end| end + 1);
            self.source.consume(used);
            if line.len() > MAX_LINE_BYTES {
                let message = format!("line {} is longer than {MAX_LINE_BYTES} bytes", self.number + 1);
                return Err(io::Error::new(io::ErrorKind::InvalidData, message));
            }
            if end.is_some() {
                return Ok(Some(line));
            }
        }
    }
}

impl<R: Read> Iterator for Lines<R> {
    type Item = io::Result<String>;

    fn next(&mut self) -> Option<io::Result<String>> {
        let bytes = self.read_bytes().transpose()?;
        self.number += 1;
        Some(bytes.map(decode_line))
    }
}

/// A line as UTF-8, or else as Latin-1, without stray characters.
fn decode_line(bytes: Vec<u8>) -> String {
    let line = String::from_utf8(bytes).unwrap_or_else(|error| {
        let (decoded, _) = encoding_rs::WINDOWS_1252.decode_without_bom_handling(error.as_bytes());
        decoded.into_owned()
    });
    // Files joined end to end keep their byte-order marks, and DOS ends a file with Ctrl-Z.
    let stray = ['\0', '\x1a', '\u{feff}'];
    // Their first bytes in UTF-8 are quicker to look for.
    let may_have_stray = memchr::memchr3(0, 0x1a, 0xef, line.as_bytes()).is_some();
    if may_have_stray { line.replace(stray, "") } else { line }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn encodings_and_line_endings_read_alike() {
        let utf16: Vec<u8> = "\u{feff}Réti\r\n\r\nb".encode_utf16().flat_map(u16::to_le_bytes).collect();
        let saved: [&[u8]; 5] = [
            "Réti\n\nb\n".as_bytes(),
            "\u{feff}Réti\r\n\r\nb".as_bytes(),
            b"R\xe9ti\r\rb\r",
            b"R\xe9ti\0\n\0\nb\0\n",
            &utf16,
        ];
        for bytes in saved {
            assert_eq!(Lines::new(bytes).read_all(100).unwrap(), "Réti\n\nb\n");
        }
    }

    #[test]
    fn an_endless_line_is_refused() {
        let error = Lines::new(io::repeat(b'x')).next().unwrap().unwrap_err();
        assert!(error.to_string().contains("line 1 is longer"));
    }
}

//! From a path to text: decompression, decoding and numbered lines.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use crate::limits::{MAX_TEXT_BYTES, too_long};
use crate::{Error, Result};

const BUFFER_BYTES: usize = 64 << 10;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// The contents of a file, decompressed, without a byte-order mark, and in UTF-8 if they were in UTF-16.
pub struct Input {
    path: PathBuf,
    reader: Box<dyn BufRead + Send>,
    line_number: usize,
}

impl Input {
    /// Opens a file, or standard input for `-`.
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let (path, reader): (_, Box<dyn BufRead + Send>) = if path == Path::new("-") {
            ("stdin".into(), Box::new(BufReader::new(io::stdin())))
        } else {
            (path.into(), Box::new(BufReader::new(File::open(path).map_err(|cause| Error::io(path, cause))?)))
        };
        let mut input = Self { path, reader, line_number: 0 };
        let bytes: Box<dyn Read + Send> = if input.peek(GZIP_MAGIC.len())? == GZIP_MAGIC {
            Box::new(MultiGzDecoder::new(input.reader))
        } else {
            input.reader
        };
        let decoded = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
        input.reader = Box::new(BufReader::with_capacity(BUFFER_BYTES, decoded));
        Ok(input)
    }

    /// The name that messages give this input.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The number of the line last read, counted from 1.
    pub fn line_number(&self) -> usize {
        self.line_number
    }

    /// The next line without its ending. An overlong line, or one that is not UTF-8, is an error.
    pub fn next_line(&mut self) -> Result<Option<String>> {
        let mut line = Vec::new();
        if !self.next_line_bytes(&mut line)? {
            return Ok(None);
        }
        String::from_utf8(line).map(Some).map_err(|_| self.error(NOT_UTF8))
    }

    /// The next line that is not blank, less the byte-order mark that joining two files leaves in it.
    pub(crate) fn next_filled_line(&mut self) -> Result<Option<String>> {
        while let Some(mut line) = self.next_line()? {
            if line.starts_with('\u{feff}') {
                line.remove(0);
            }
            if !line.trim().is_empty() {
                return Ok(Some(line));
            }
        }
        Ok(None)
    }

    /// Replaces `line` with the next one, without its ending; false at the end of the input.
    pub(crate) fn next_line_bytes(&mut self, line: &mut Vec<u8>) -> Result<bool> {
        line.clear();
        self.line_number += 1;
        read_line(&mut self.reader, line).map_err(|cause| self.error(cause.to_string()))
    }

    /// All of the text, line endings as they are.
    pub(crate) fn into_text(self) -> Result<String> {
        let (path, mut bytes) = (&self.path, Vec::new());
        self.reader.take(MAX_TEXT_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(|cause| Error::io(path, cause))?;
        if bytes.len() > MAX_TEXT_BYTES {
            return Err(Error::in_file(path, too_long("file")));
        }
        String::from_utf8(bytes).map_err(|error| {
            let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
            Error::on_line(path, valid.split(|&byte| byte == b'\n').count(), NOT_UTF8)
        })
    }

    /// Up to `length` bytes, which stay unread.
    pub(crate) fn peek(&mut self, length: usize) -> Result<Vec<u8>> {
        let mut head = Vec::new();
        let mut reader = std::mem::replace(&mut self.reader, Box::new(io::empty()));
        (&mut reader).take(length as u64).read_to_end(&mut head).map_err(|cause| Error::io(&self.path, cause))?;
        self.reader = Box::new(Cursor::new(head.clone()).chain(reader));
        Ok(head)
    }

    /// An error on the line last read.
    pub(crate) fn error(&self, cause: impl Into<String>) -> Error {
        Error::on_line(&self.path, self.line_number, cause)
    }
}

const NOT_UTF8: &str = "the text is not valid UTF-8; save the file as UTF-8";

impl Read for Input {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.reader.read(buffer)
    }
}

impl BufRead for Input {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.reader.fill_buf()
    }

    fn consume(&mut self, amount: usize) {
        self.reader.consume(amount);
    }
}

/// Like `read_until`, but LF, CRLF and CR all end a line, and its length is limited.
fn read_line(reader: &mut dyn BufRead, line: &mut Vec<u8>) -> io::Result<bool> {
    loop {
        let buffer = reader.fill_buf()?;
        if buffer.is_empty() {
            return Ok(!line.is_empty());
        }
        let length = memchr::memchr2(b'\n', b'\r', buffer).unwrap_or(buffer.len());
        if line.len() + length > MAX_TEXT_BYTES {
            return Err(io::Error::other(too_long("line")));
        }
        let ending = buffer.get(length).copied();
        line.extend_from_slice(&buffer[..length]);
        reader.consume(length + usize::from(ending.is_some()));
        if ending == Some(b'\r') && reader.fill_buf()?.starts_with(b"\n") {
            reader.consume(1);
        }
        if ending.is_some() {
            return Ok(true);
        }
    }
}

/// Names the kinds of file that get passed by mistake, from their first bytes.
pub(crate) fn foreign_kind(head: &[u8]) -> Option<&'static str> {
    const KINDS: [(&[u8], &str); 7] = [
        (b"PK\x03\x04", "a zip archive; unpack it first"),
        (b"\xfd7zXZ\0", "an xz archive; unpack it first"),
        (b"\x28\xb5\x2f\xfd", "a Zstandard archive; unpack it first"),
        (b"%PDF-", "a PDF; extract its text first"),
        (b"\xba\x16\x4f\x2f", "a fastText model; use the .vec file that comes with it"),
        (b"\x93NUMPY", "a NumPy array, which holds no words"),
        (b"\x80", "a Python pickle, such as a gensim model; export it with save_word2vec_format"),
    ];
    KINDS.iter().find(|(magic, _)| head.starts_with(magic)).map(|&(_, kind)| kind)
}

/// The path less a final `.gz`.
pub(crate) fn without_gz(path: &Path) -> PathBuf {
    if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz")) {
        path.with_extension("")
    } else {
        path.into()
    }
}

/// The extension before any `.gz`, in lower case; empty if there is none.
pub(crate) fn extension(path: &Path) -> String {
    without_gz(path).extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// The file's name less its extension and any `.gz`.
pub(crate) fn stem(path: &Path) -> String {
    without_gz(path).file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// The folder that holds `path`, which is `.` for a bare name.
pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

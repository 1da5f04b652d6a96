//! Scratch files, and the ways that people save them.

use std::fs;
use std::io::Write;
use std::path::PathBuf;

use flate2::Compression;
use flate2::write::GzEncoder;
use nuggets_text::{Document, DocumentWriter, OutputFormat, ReadSummary, Result, WriteSummary, read_documents};
use proptest::test_runner::{Config, RngSeed};
use tempfile::TempDir;

pub fn seeded() -> Config {
    Config { cases: 200, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

pub struct Folder(TempDir);

impl Folder {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(TempDir::new().unwrap());
        for (name, contents) in files {
            folder.write(name, contents);
        }
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    pub fn export(&self, name: &str, format: OutputFormat, documents: &[Document]) -> WriteSummary {
        let mut writer = DocumentWriter::create(self.path(name), format).unwrap();
        documents.iter().for_each(|document| writer.write(document).unwrap());
        writer.finish().unwrap()
    }

    pub fn read(&self) -> Result<(Vec<Document>, ReadSummary)> {
        read(&[self.path("")])
    }
}

pub fn read(paths: &[PathBuf]) -> Result<(Vec<Document>, ReadSummary)> {
    let mut reader = read_documents(paths);
    Ok((reader.by_ref().collect::<Result<_>>()?, reader.summary().clone()))
}

pub fn only_document(files: &[(&str, &str)]) -> Document {
    let [document] = Folder::with(files).read().unwrap().0.try_into().unwrap();
    document
}

/// Each event as `Type:trigger`.
pub fn triggers(document: &Document) -> Vec<String> {
    document.events.iter().map(|event| format!("{}:{}", event.kind, document.slice(event.span))).collect()
}

#[track_caller]
pub fn assert_fails<T>(result: Result<T>, expected: &str) {
    let message = result.err().unwrap_or_else(|| panic!("expected the error {expected:?}")).to_string();
    assert!(message.contains(expected), "{message:?} lacks {expected:?}");
}

/// The same text under other encodings, line ends and compression.
pub fn saved_forms(text: &str) -> Vec<Vec<u8>> {
    let marked = format!("\u{feff}{text}");
    let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
    gzip.write_all(marked.as_bytes()).unwrap();
    vec![
        text.into(),
        text.trim_end().into(),
        text.replace('\n', "\r\n").into(),
        text.replace('\n', "\r").into(),
        text.replace('\t', " ").into(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        marked.into(),
        gzip.finish().unwrap(),
    ]
}

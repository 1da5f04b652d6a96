//! Folders, lists, pipes and ids.

use std::path::PathBuf;

use nuggets_text::{Document, check_disjoint, read_documents};

use crate::support::{Folder, assert_fails, read};

fn ids(paths: &[PathBuf]) -> Vec<String> {
    read(paths).unwrap().0.into_iter().map(|document| document.id).collect()
}

#[test]
fn folders_are_sorted_and_strays_are_reported() {
    let folder = Folder::with(&[
        ("b.txt", "B"),
        ("a/z.v2.txt", "Z"),
        ("c/d.txt", "D"),
        ("c/d.ann", ""),
        ("c/notes.txt", "unlabelled"),
        ("README.txt", ""),
        ("photo.png", ""),
        (".git/x.txt", ""),
        ("~$b.txt", "\0"),
    ]);
    assert_eq!(ids(&[folder.path("")]), ["z.v2", "b", "d"]);
    let skipped = ["README.txt", "photo.png", "c/notes.txt"].map(|name| folder.path(name));
    assert_eq!(folder.read().unwrap().1.skipped_files, skipped);
    assert_eq!(ids(&[folder.path("c/d.ann"), folder.path("c/d.txt")]), ["d"]);
    assert_fails(Folder::with(&[("photo.png", "")]).read(), "the folder holds no");
}

#[test]
fn lists_name_files_and_folders() {
    let folder = Folder::with(&[("a.txt", "A"), ("more/b.txt", "B")]);
    let list = |entries| [format!("@{}", folder.write("list", entries).display()).into()];
    assert_eq!(ids(&list("# split\nmore\n\na.txt\r\n")), ["b", "a"]);
    assert_fails(read(&list("a.txt\ngone.txt")), "list, line 2: there is no file or folder \"gone.txt\"");
}

#[test]
fn split_lists_choose_documents_by_id() {
    let lines = ["x", "y/1", "z"].map(|id| format!("{{\"id\": \"{id}\", \"text\": \"\"}}\n")).concat();
    let folder = Folder::with(&[("c/a.1.txt", "A"), ("c/b.txt", "B"), ("c/d/all.jsonl", &lines), ("c/d/e.tsv", "E O")]);
    let split = |corpus, entries| {
        [format!("{}@{}", folder.path(corpus).display(), folder.write("ids", entries).display()).into()]
    };
    assert_eq!(ids(&split("c", "\u{feff}nw/timex2norm/a.1\r\n\r\nb.txt")), ["a.1", "b"]);
    assert_eq!(ids(&split("c", "z\ne.tsv\nb\ny/1")), ["b", "y/1", "z", "e"]);
    assert_eq!(ids(&split("c/d/all.jsonl", "x")), ["x"]);
    assert_fails(read(&split("c/b.txt", "b\nlost\ngone")), "has no document \"lost\"; it lacks 2 listed documents");
    assert_fails(read(&split("c", "x\nlost")), "ids, line 2: ");
    assert_fails(read(&split("c", "x\nx")), "ids, line 2: the id \"x\" is listed twice");
    assert_eq!(ids(&split("", "b")), ["b"]);

    let beside = |entries| [format!("@{}", folder.write("ids", entries).display()).into()];
    assert_eq!(ids(&beside("b\na.1")), ["b", "a.1"]);
    assert_fails(read(&beside("x")), "for a list of ids, write CORPUS@");
}

#[test]
fn documents_stream_until_the_first_error() {
    let folder = Folder::with(&[("a.jsonl", "{\"id\": 1, \"text\": \"\"}\nbad\n"), ("b.txt", "B")]);
    let outcomes: Vec<_> = read_documents(&[folder.path("")]).map(|document| document.is_ok()).collect();
    assert_eq!(outcomes, [true, false]);
}

#[cfg(unix)]
#[test]
fn a_pipe_loses_nothing_to_format_detection() {
    use std::io::Write;
    use std::os::fd::AsRawFd;

    let (reader, mut writer) = std::io::pipe().unwrap();
    writeln!(writer, r#"{{"id": "piped", "text": "Hello"}}"#).unwrap();
    drop(writer);
    assert_eq!(ids(&[format!("/dev/fd/{}", reader.as_raw_fd()).into()]), ["piped"]);
}

#[test]
fn an_id_belongs_to_one_file_and_one_split() {
    assert_fails(Folder::with(&[("x/1.txt", "A"), ("y/1.txt", "B")]).read(), "the id \"1\" was already used in");
    let documents = ["a", "b"].map(|id| Document::new(id, ""));
    assert!(check_disjoint(&[("train", &documents[..1]), ("dev", &documents[1..])]).is_ok());
    assert_fails(check_disjoint(&[("train", &documents), ("dev", &documents[1..])]), "\"b\" is in both train and dev");
}

//! MAVEN, TextEE, OneIE, DyGIE++ and PHEE. The samples are model-written.

use serde_json::Value;

use crate::support::{Folder, assert_fails, only_document, triggers};

pub const MAVEN: &str = concat!(
    r#"{"title": "Zoë", "id": "m", "content": [{"sentence": "\"Help!\"", "tokens": ["``", "Help", "!", "''"]}, "#,
    r#"{"sentence": "Zoë was broken into.", "tokens": ["Zoë", "was", "broken", "into", "."]}], "#,
    r#""events": [{"type": "Attack", "mention": [{"trigger_word": "broken into", "sent_id": 1, "offset": [2, 4]}]}]}"#,
    "\n",
);
pub const WINDOWS: &str = concat!(
    r#"{"doc_id": "w", "wnd_id": "w_1", "text": "Help!", "tokens": ["Help", "!"], "event_mentions": []}"#,
    "\n",
    r#"{"doc_id": "other", "sentence": "Untrue", "tokens": ["Calm", "."], "event_mentions": []}"#,
    "\n",
    r#"{"doc_id": "w", "tokens": ["Zoë", "was", "broken", "into"], "#,
    r#""event_mentions": [{"event_type": "Attack", "trigger": {"text": "broken  into", "start": 2, "end": 4}}]}"#,
    "\n",
);
pub const DYGIE: &str = concat!(
    r#"{"doc_key": "d", "sentences": [["Help", ""], ["Zoë", "was", "broken", "into"]], "#,
    r#""events": [[], [[[4, 5, "Attack"], [2, 2, "Target"]]]]}"#,
    "\n",
);
pub const PHEE: &str = concat!(
    r#"{"sentence": ["Help", "!"], "s_start": 0, "event": []}"#,
    "\n",
    r#"{"sentence": ["Zoë", "was", "broken", "into"], "s_start": 2, "event": [[[4, 5, "Attack"], [2, 2, "Target"]]]}"#,
    "\n",
    r#"{"sentence": ["Calm"], "s_start": 0, "event": [], "id": 9}"#,
    "\n",
);

fn texts(contents: &str) -> Vec<String> {
    let documents = Folder::with(&[("d.json", contents)]).read().unwrap().0;
    documents.iter().map(|document| format!("{}: {}", document.id, document.text)).collect()
}

#[test]
fn sentences_are_gathered_into_documents_and_keep_their_spelling() {
    assert_eq!(texts(MAVEN), ["m: \"Help!\"\nZoë was broken into."]);
    assert_eq!(texts(WINDOWS), ["w: Help!\nZoë was broken into", "other: Calm ."]);
    assert_eq!(texts(DYGIE), ["d: Help\nZoë was broken into"]);
    assert_eq!(texts(PHEE), ["d-1: Help !\nZoë was broken into", "9: Calm"]);
    let lengths: Vec<_> = only_document(&[("d.jsonl", MAVEN)]).sentences().iter().map(Vec::len).collect();
    assert_eq!(lengths, [4, 5]);
}

#[test]
fn a_trigger_may_be_one_token_and_a_test_file_has_none() {
    assert_eq!(triggers(&only_document(&[("d.json", &DYGIE.replace("4, 5,", "4,"))])), ["Attack:broken"]);
    assert_eq!(only_document(&[("d.jsonl", &MAVEN.replace("events", "candidates"))]).events, []);
}

#[test]
fn a_trigger_that_disagrees_with_its_words_is_realigned() {
    let (documents, summary) = Folder::with(&[("d.jsonl", &MAVEN.replace("[2, 4]", "[2, 3]"))]).read().unwrap();
    assert_eq!((triggers(&documents[0]), summary.realigned), (vec!["Attack:broken into".into()], 1));
}

#[test]
fn objects_may_be_indented_or_stand_in_an_array() {
    let objects: Vec<Value> = WINDOWS.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let indented: String = objects.iter().map(|object| format!("{object:#}\n")).collect();
    let array = Value::from(objects);
    for contents in [&indented, &array.to_string(), &format!("{array:#}")] {
        assert_eq!(texts(contents), texts(WINDOWS));
    }
    let line = indented.lines().position(|line| line.contains("\"other\"")).unwrap() + 1;
    let broken = Folder::with(&[("d.json", &indented.replace("\"other\"", "1.5"))]);
    assert_fails(broken.read(), &format!("line {line}: the id must be"));
}

#[test]
fn errors_name_the_line_and_the_cause() {
    for (contents, expected) in [
        (MAVEN.replace("\"sent_id\": 1", "\"sent_id\": 2"), "line 1: there is no sentence 2"),
        (MAVEN.replace("[2, 4]", "[4, 6]"), "line 1: the trigger at tokens 4..6 is empty or outside the 5 tokens"),
        (MAVEN.replace("d\": \"broken into", "d\": \"fled"), "\"fled\" is not at one clear place"),
        (MAVEN.repeat(2), "line 2: the id \"m\" was already used"),
        (WINDOWS.replace("\"end\": 4", "\"end\": 2"), "line 3: the trigger at tokens 2..2 is empty"),
        (DYGIE.replace("4, 5,", ""), "line 1: expected an event that starts with"),
        (DYGIE.replace("4, 5,", &format!("{}4{},", "[".repeat(200), "]".repeat(200))), "recursion limit"),
        (PHEE.replace("4, 5,", "1, 1,"), "line 2: the trigger at token 1 lies before s_start"),
    ] {
        assert_fails(Folder::with(&[("d.json", &contents)]).read(), expected);
    }
}

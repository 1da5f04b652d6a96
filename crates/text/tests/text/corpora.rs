//! Each corpus format, with its traps.

use nuggets_text::{Document, Event, OutputFormat, Span, read_documents};
use proptest::prelude::*;

use crate::support::{Folder, assert_fails, only_document, read, saved_forms, seeded, triggers};
use crate::{json_corpora, releases};

const TEXT: &str = "Zoë was\nbroken into.\n";
const BRAT: &str = "T1\tAttack 8 19\tbroken into\nT2\tPerson 0 3\tZoë\nE1\tAttack:T1 Target:T2\n";
const COLUMNS: &str = "Zoë\tNNP\tO\nwas\tVBD\tO\nbroken\tVBN\tB-Attack\ninto\tIN\tI-Attack\n\nHelp\tVB\tO\n";
const TBF: &str =
    "#BeginOfDocument d\nrun\td\tE1\t8,14;15,19\tbroken into\tAttack\tActual\n@Coreference\tC1\tE1\n#EndOfDocument\n";
const NATIVE: &str = r#"{"id": 7, "text": "Zoë was broken into.", "events": [{"start": 8, "end": 19, "type": "Attack"}]}
"#;

fn casie(content: &str, nuggets: &[(usize, usize, &str)]) -> String {
    let events = nuggets.iter().map(|(start, end, text)| {
        serde_json::json!({"subtype": "Attack", "nugget": {"startOffset": start, "endOffset": end, "text": text}})
    });
    let hopper = serde_json::json!([{"events": events.collect::<Vec<_>>()}]);
    format!("{:#}", serde_json::json!({"content": content, "cyberevent": {"hopper": hopper}}))
}

fn round_trip(document: &Document) -> Document {
    let folder = Folder::with(&[]);
    folder.export("d.jsonl", OutputFormat::Jsonl, std::slice::from_ref(document));
    folder.read().unwrap().0.remove(0)
}

#[test]
fn every_format_reads_the_same_however_it_was_saved() {
    let casie = casie(TEXT, &[(8, 19, "broken into")]);
    for (name, contents, companions) in [
        ("d.jsonl", NATIVE, &[][..]),
        ("d.jsonl", &NATIVE.replace("7,", r#"7, "doc_id": 1, "tokens": [], "doc_key": 2,"#), &[]),
        ("d.json", &NATIVE.replace("19", "19.0"), &[]),
        ("d.json.gz", &casie, &[]),
        ("d.conll", COLUMNS, &[]),
        ("d.txt", COLUMNS, &[]),
        ("d.ann", BRAT, &[("d.txt", TEXT)]),
        ("d.txt.gz", TEXT, &[("d.ann", BRAT)]),
        ("d.jsonl", json_corpora::MAVEN, &[]),
        ("d.json", json_corpora::MAVEN, &[]),
        ("d.json", json_corpora::WINDOWS, &[]),
        ("d.json", json_corpora::DYGIE, &[]),
        ("d.json", json_corpora::PHEE, &[]),
        ("d.sgm", releases::SGM, &[("d.apf.xml", releases::APF)]),
        ("d.apf.xml", releases::APF, &[("d.sgm", releases::SGM)]),
        ("d.txt", releases::POST, &[("d.rich_ere.xml", releases::ERE)]),
        ("d.rich_ere.xml", releases::ERE, &[("d.txt", releases::POST)]),
    ] {
        for bytes in saved_forms(contents) {
            let folder = Folder::with(companions);
            folder.write(name, &bytes);
            let found: Vec<_> = folder.read().unwrap().0.iter().flat_map(triggers).collect();
            let kind =
                if contents == releases::POST || contents == releases::ERE { "conflict_attack" } else { "Attack" };
            assert_eq!(found, [format!("{kind}:broken into")], "{name}: {bytes:?}");
        }
    }
}

#[test]
fn wrong_offsets_are_realigned_only_where_that_is_unambiguous() {
    let nuggets = [(6, 11, "stole"), (5, 10, "stole"), (19, 22, "hit"), (0, 4, "gone")];
    let (documents, summary) =
        Folder::with(&[("9.json", &casie("They stole it; hit and hit.", &nuggets))]).read().unwrap();
    assert_eq!(documents[0].events, [Event::new(Span::new(5, 10), "Attack")]);
    let line = summary.to_string();
    assert!(
        line.starts_with("1 document, 1 event; 1 label realigned; 1 repeated label merged; 2 labels dropped"),
        "{line}"
    );
    assert!(line.contains("9.json: the span 19..22 holds \"and\""), "{line}");
}

#[test]
fn offsets_in_other_units_are_recounted() {
    for (line, units) in [("🙂\n", 3), ("é\n", 3), ("a\r\n", 2), ("a\n", 3), ("🙂\r\n", 3)] {
        let (text, start) = (line.repeat(100) + "hit", 100 * units);
        let document = only_document(&[("d.txt", &text), ("d.ann", &format!("T1\tAttack {start} {}\thit", start + 3))]);
        assert_eq!(triggers(&document), ["Attack:hit"]);
    }
}

#[test]
fn standoff_triggers_are_the_spans_that_events_name() {
    let document = only_document(&[
        ("d.txt", "Cells shut it down"),
        ("d.a1", "T1\tCell 0 5\tCells\n"),
        (
            "d.a2",
            "E1\tStop:T2\nE2\tStop:T2\nE3\tDeath:T2\n*\tEquiv T1 T1\nT2\tStop 6 10;14 18\tshut down\nM1\tNegation E1",
        ),
    ]);
    assert_eq!(triggers(&document), ["Death:shut it down", "Stop:shut it down"]);
    assert_eq!(document.events[0].fragments, [Span::new(6, 10), Span::new(14, 18)]);
    assert_eq!(round_trip(&document), document);
}

#[test]
fn spans_alone_are_triggers_only_in_a_corpus_without_event_lines() {
    let folder = Folder::with(&[("a.txt", "Ann ran"), ("a.ann", "T1\tEVENT 4 7\tran")]);
    assert_eq!(triggers(&folder.read().unwrap().0[0]), ["EVENT:ran"]);
    folder.write("b.txt", TEXT);
    folder.write("b.ann", BRAT);
    assert_eq!(read(&[folder.path("a.txt")]).unwrap().0[0].events, []);
}

#[test]
fn all_tagging_schemes_decode() {
    for (tags, expected) in [
        ("B-End-Position I-End-Position B-End-Position O", "End-Position:a b, End-Position:c"),
        ("B-X L-X U-X U-Y", "X:a b, X:c, Y:d"),
        ("S-X B-X I-X E-X", "X:a, X:b c d"),
        ("o - B-X _", "X:c"),
        ("O I-X I-X I-Y", "X:b c, Y:d"),
        ("EVENT EVENT O End-Org", "EVENT:a, EVENT:b, End-Org:d"),
    ] {
        let rows: String = ('a'..).zip(tags.split(' ')).map(|(token, tag)| format!("{token} {tag}\n")).collect();
        assert_eq!(triggers(&only_document(&[("d.conll", &rows)])).join(", "), expected);
    }
}

#[test]
fn columns_tell_tokens_from_markup() {
    let rows = "# made up\ntoken tag\n-DOCSTART- -X- O\n\n# O\n\" O\n\"\"\"\" O\nran B-X\n\n\"on\" \"I-X\"\n-DOCSTART-\nEnd O\n";
    let (documents, summary) = Folder::with(&[("d.conll", rows)]).read().unwrap();
    let texts: Vec<_> = documents.iter().map(|document| (&*document.id, &*document.text)).collect();
    assert_eq!(texts, [("d-1", "# \" \" ran\non"), ("d-2", "End")]);
    assert_eq!(triggers(&documents[0]), ["X:ran", "X:on"]);
    assert_eq!(summary.repaired_tags, 1);
}

#[test]
fn given_tokens_survive_the_native_format() {
    let document = round_trip(&only_document(&[("d.tsv", "New York\tNNP\tO\nco-op\tNN\tO\n.\t.\tO\nOpen\t_\tO\n")]));
    let [sentence] = document.sentences().try_into().unwrap();
    let tokens: Vec<_> = sentence.iter().map(|token| (token.text, token.part_of_speech)).collect();
    assert_eq!(tokens, [("New York", Some("NNP")), ("co-op", Some("NN")), (".", Some(".")), ("Open", None)]);
}

#[test]
fn nuggets_keep_their_offsets_and_take_a_text_from_elsewhere() {
    let fragments = vec![Span::new(8, 14), Span::new(15, 19)];
    let expected = Document {
        events: vec![Event { fragments, ..Event::new(Span::new(8, 19), "Attack") }],
        ..Document::new("d", "")
    };
    for (name, bytes) in ["d.tbf", "d.txt"].into_iter().cycle().zip(saved_forms(TBF)) {
        assert_eq!(read(&[Folder::with(&[]).write(name, bytes)]).unwrap().0, std::slice::from_ref(&expected));
    }
    assert_eq!(round_trip(&expected), expected);

    let folder = Folder::with(&[("d.tbf", TBF)]);
    let with_text =
        |id, text| read_documents(&[folder.path("d.tbf")]).with_texts(vec![Document::new(id, text)]).next().unwrap();
    assert_eq!(triggers(&with_text("d", "Zoë was  broken into.").unwrap()), ["Attack:broken into"]);
    assert_fails(with_text("d", "Zoë was not at home."), "d.tbf, line 2: the span 8..19 holds");
    assert_fails(with_text("e", TEXT), "d.tbf, line 1: no text has the id \"d\"");
}

#[test]
fn errors_name_the_file_the_line_and_the_cause() {
    let tokens = r#"{"id": "a", "text": "x", "sentence_tokens": [[{"start": 0, "end": 2}]]}"#;
    for (name, contents, expected) in [
        ("e.jsonl", "\n{\"id\": \"a\"}", "e.jsonl, line 2: missing field `text`"),
        ("e.jsonl", &format!("{{\"id\": \"cut\n{NATIVE}"), "e.jsonl, line 1: EOF while parsing a string"),
        ("e.jsonl", "[1]", "e.jsonl, line 1: expected a whole document"),
        ("e.jsonl", &NATIVE.repeat(2), "e.jsonl, line 2: the id \"7\" was already used in"),
        ("e.jsonl", &NATIVE.replace("19", "99"), "line 1: the span 8..99 is outside the text"),
        ("e.jsonl", &NATIVE.replace("19", "2"), "line 1: the span 8..2 ends before it starts"),
        ("e.jsonl", tokens, "line 1: the token at 0..2"),
        ("e.json", "{\"cyberevent\":\n3}", "e.json, line 2: not CASIE JSON: invalid type"),
        ("e.jsonl", r#"{"id": "a", "text": null}"#, "line 1: the text is null"),
        ("e.jsonl", &NATIVE.replace("19", "99999999999"), "is longer than the limit of 10000 code points"),
        ("e.tbf", &TBF.replace("#End", "#"), "the document \"d\" has no #EndOfDocument"),
        ("e.tbf", &TBF.replace("8,14;15,19", "t3,t4"), "e.tbf, line 2: expected character offsets"),
        ("e.tbf", &TBF.replace("8,14", &["8,9"; 100].join(";")), "line 2: a trigger has more than the limit of 100"),
        ("e.tbf", &TBF.replace("\tActual", ""), "e.tbf, line 2: expected system, document"),
        ("e.tbf", &TBF.replace("#Begin", ""), "e.tbf, line 1: expected #BeginOfDocument"),
        ("e.conll", "a B-X\nb i-X", "e.conll, line 2: \"b i-X\" does not end in a tag"),
        ("e.tsv", "Weekly report\na\tEVENT\nb\tO", "e.tsv, line 1: \"Weekly report\" does not end in a tag"),
        ("e.jsonl", &NATIVE.replace("19", "18.5"), "line 1: 18.5 is not an offset"),
        ("e.conll", "a O\nb", "e.conll, line 2: expected a token and its tag"),
        ("e.conll", "a O\nb c O", "e.conll, line 2: \"b c O\" has 3 columns"),
        ("e.tsv", "O\tThey\nO\tran", "e.tsv: the last column should hold tags"),
        ("e.txt", "PK\u{3}\u{4}", "e.txt: this is not text but a zip archive"),
        ("e.ann", "", "e.ann: its text, e.txt, is missing"),
        ("d.ann", "\nE1\tAttack:T9", "d.ann, line 2: the trigger T9 is not defined"),
        ("d.ann", "T1\tAttack eight 19", "d.ann, line 1: expected a type, start and end"),
        ("d.ann", "T1\tAttack 0 3\tfled", "d.ann, line 1: the span 0..3 holds \"Zoë\""),
    ] {
        assert_fails(Folder::with(&[("d.txt", TEXT), (name, contents)]).read(), expected);
    }
    let folder = Folder::with(&[]);
    assert_fails(
        read(&[folder.write("latin.txt", b"fine\ncaf\xe9")]),
        "latin.txt, line 2: the text is not valid UTF-8",
    );
    let gzip = saved_forms(NATIVE).pop().unwrap();
    assert_fails(read(&[folder.write("cut.jsonl.gz", &gzip[..gzip.len() - 9])]), "cut.jsonl.gz");
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn the_native_format_round_trips(id in ".*", before in "(?s).*", trigger in "\\w+", score in 0f32..1.0) {
        let mut document = Document::new(id, format!("{before}{trigger}"));
        let span = Span::new(before.chars().count(), document.text.chars().count());
        document.events.push(Event { score: Some(score), ..Event::new(span, "Attack") });
        prop_assert_eq!(round_trip(&document), document);
    }

    #[test]
    fn damaged_files_give_sound_events_or_an_error(
        (name, contents, companion) in proptest::sample::select(vec![
            ("e.ann", BRAT, ("e.txt", TEXT)),
            ("e.conll", COLUMNS, ("d.txt", TEXT)),
            ("e.jsonl", NATIVE, ("d.txt", TEXT)),
            ("e.tbf", TBF, ("d.txt", TEXT)),
            ("e.json", json_corpora::MAVEN, ("d.txt", TEXT)),
            ("e.json", json_corpora::WINDOWS, ("d.txt", TEXT)),
            ("e.json", json_corpora::DYGIE, ("d.txt", TEXT)),
            ("e.json", json_corpora::PHEE, ("d.txt", TEXT)),
            ("e.apf.xml", releases::APF, ("e.sgm", releases::SGM)),
            ("e.sgm", releases::SGM, ("e.apf.xml", releases::APF)),
            ("e.rich_ere.xml", releases::ERE, ("e.txt", releases::POST)),
        ]),
        cuts in proptest::collection::vec((any::<proptest::sample::Index>(), "[0-9 \t\n;:#é\"<>&\\[\\]-]{0,3}|9{19}"), 20),
    ) {
        let folder = Folder::with(&[companion]);
        for (place, junk) in cuts {
            let at = place.index(contents.chars().count());
            let damaged: String = contents.chars().take(at).chain(junk.chars()).chain(contents.chars().skip(at + 1)).collect();
            match read(&[folder.write(name, &damaged)]) {
                Err(error) => prop_assert!(error.to_string().contains(&name[..2]), "{error}"),
                Ok((documents, _)) => for document in documents {
                    let length = if document.lacks_text() { usize::MAX } else { document.text.chars().count() };
                    prop_assert!(document.events.iter().all(|event| !event.span.is_empty() && event.span.end <= length));
                },
            }
        }
    }
}

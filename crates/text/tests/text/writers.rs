//! The output formats: what they hold, and what they say when they cannot.

use std::fs;
use std::time::{Duration, SystemTime};

use nuggets_text::{Document, DocumentWriter, Event, OutputFormat, Span, score_exact};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::support::{Folder, assert_fails, read, seeded};

/// Triggers with two types, in two pieces, inside a word and across lines.
fn hard_document() -> Document {
    let event = |start, end, kind| Event::new(Span::new(start, end), kind);
    let broken = Event { fragments: vec![Span::new(10, 14), Span::new(18, 22)], ..event(10, 22, "End Org") };
    let events =
        vec![Event { score: Some(0.5), ..event(4, 8, "Attack") }, event(4, 8, "Die"), broken, event(26, 36, "Move")];
    Document { events, ..Document::new("a", "Zoë shot, shut\tit down, unload\n\nthem") }
}

fn written(format: OutputFormat, document: Document) -> (String, String) {
    let folder = Folder::with(&[]);
    let summary = folder.export("out", format, &[document]);
    let path = folder.path(if format == OutputFormat::Brat { "out/a.ann" } else { "out" });
    (fs::read_to_string(path).unwrap(), summary.to_string())
}

#[test]
fn brat_and_tbf_hold_every_trigger() {
    let (annotations, summary) = written(OutputFormat::Brat, hard_document());
    let expected = "\
        T1\tAttack 4 8\tshot\nE1\tAttack:T1\n#1\tAnnotatorNotes E1\tscore 0.5\n\
        T2\tDie 4 8\tshot\nE2\tDie:T2\n\
        T3\tEnd_Org 10 14;18 22\tshut down\nE3\tEnd_Org:T3\n\
        T4\tMove 26 30;32 36\tload them\nE4\tMove:T4\n";
    assert_eq!(annotations, expected);
    assert_eq!(summary, "1 document, 4 events; 1 label renamed (\"End Org\" to \"End_Org\")");

    let expected = "\
        #BeginOfDocument a\n\
        nuggets\ta\tE1\t4,8\tshot\tAttack\tNOT_ANNOTATED\n\
        nuggets\ta\tE2\t4,8\tshot\tDie\tNOT_ANNOTATED\n\
        nuggets\ta\tE3\t10,14;18,22\tshut down\tEnd Org\tNOT_ANNOTATED\n\
        nuggets\ta\tE4\t26,36\tload  them\tMove\tNOT_ANNOTATED\n\
        #EndOfDocument\n";
    assert_eq!(written(OutputFormat::Tbf, hard_document()), (expected.into(), "1 document, 4 events".into()));
}

#[test]
fn columns_cut_tokens_and_count_what_they_cannot_hold() {
    let (columns, summary) = written(OutputFormat::Conll, hard_document());
    let expected = "\
        -DOCSTART-|id=a|_|_|O\n\nZoë|_|0|3|O\nshot|_|4|8|B-Attack\n,|_|8|9|O\n\
        shut|_|10|14|B-End Org\nit|_|15|17|I-End Org\ndown|_|18|22|I-End Org\n,|_|22|23|O\n\
        un|_|24|26|O\nload|_|26|30|B-Move\nthem|_|32|36|I-Move\n\n";
    assert_eq!(columns.replace('\t', "|"), expected);
    let expected = "1 document, 3 events; \
        1 overlapping label dropped, as a token has one tag (\"Die\" at 4..8 in \"a\"); \
        1 discontinuous label widened to one span (\"End Org\" at 10..22 in \"a\")";
    assert_eq!(summary, expected);
}

#[test]
fn the_page_marks_every_trigger_and_keeps_text_as_text() {
    let (page, _) = written(OutputFormat::Html, hard_document());
    assert!(page.contains(r#"<mark class="t0 lane0"><mark class="t1 lane1">shot</mark></mark>"#), "{page}");
    let names: Vec<_> = page.split("data-type=\"").skip(1).map(|rest| rest.split('"').next().unwrap()).collect();
    assert_eq!(names, ["Attack", "Die", "End Org 1/2", "End Org 2/2", "Move"]);

    let markup = "\"><script>&";
    let document = Document { events: vec![Event::new(Span::new(0, 11), markup)], ..Document::new(markup, markup) };
    let (page, _) = written(OutputFormat::Html, document);
    assert!(!page.contains("<script"), "{page}");
    assert_eq!(page.matches("&quot;&gt;&lt;script&gt;&amp;").count(), 5, "heading, text, name, tooltip and legend");
}

#[test]
fn an_id_cannot_leave_the_folder_or_overwrite_another() {
    let folder = Folder::with(&[]);
    let (outside, long) = (folder.path("outside").display().to_string(), "é".repeat(300));
    let ids = ["../up", "..\\up", "a/b", "a_b", "", "..", &outside, &long, "README"];
    let summary = folder.export("out", OutputFormat::Brat, &ids.map(|id| Document::new(id, id)));
    assert_eq!(summary.renamed_documents.count, 8);
    assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 1);
    let (documents, summary) = folder.read().unwrap();
    assert_eq!(summary.to_string(), "9 documents, 0 events");
    assert!(ids.iter().all(|id| documents.iter().any(|document| document.text == *id)));
}

#[test]
fn a_folder_replaces_only_an_untouched_earlier_result_and_only_when_finished() {
    let folder = Folder::with(&[("gold/a.txt", "A"), ("gold/a.ann", "")]);
    let create = |name| DocumentWriter::create(folder.path(name), OutputFormat::Brat);
    let ids = || read(&[folder.path("out")]).unwrap().0.into_iter().map(|document| document.id).collect::<Vec<_>>();
    assert_fails(create("gold"), "holds files that nuggets did not write");
    assert_fails(create("gold/a.txt"), "a.txt");

    fs::create_dir(folder.path("out")).unwrap();
    folder.export("out/", OutputFormat::Brat, &[Document::new("first", "")]);
    create("out").unwrap().write(&Document::new("abandoned", "")).unwrap();
    assert_eq!(ids(), ["first"]);
    folder.export("out", OutputFormat::Brat, &[Document::new("second", "")]);
    assert_eq!(ids(), ["second"]);
    assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 2);

    let corrected = fs::File::options().append(true).open(folder.path("out/second.ann")).unwrap();
    corrected.set_modified(SystemTime::now() + Duration::from_secs(60)).unwrap();
    assert_fails(create("out"), "edited since");
}

#[cfg(unix)]
#[test]
fn a_new_folder_has_the_permissions_of_any_other() {
    let folder = Folder::with(&[("plain/file", "")]);
    folder.export("out", OutputFormat::Brat, &[]);
    let [ours, plain] = ["out", "plain"].map(|name| folder.path(name).metadata().unwrap().permissions());
    assert_eq!(ours, plain);
}

#[test]
fn events_must_point_into_a_text() {
    let folder = Folder::with(&[]);
    let write = |text: &str| {
        let document = Document { text: text.into(), ..hard_document() };
        DocumentWriter::create(folder.path("out"), OutputFormat::Html).unwrap().write(&document)
    };
    assert_fails(write(""), "has offsets but no text");
    assert_fails(write("short"), "has a trigger at 4..8, which is empty or outside");
}

/// Awkward texts, with triggers that start and end on any visible character.
fn documents() -> impl Strategy<Value = Vec<Document>> {
    let text = "([ab#\"é🙂<\\.\t\n\r\u{2028}\u{a0} -]|\r\n|-DOCSTART-|The | O\n){0,30}";
    let labels = vec((any::<prop::sample::Index>(), 0..6usize, "[AB]|I-J"), 0..4);
    let document = (text, labels).prop_map(|(text, labels)| {
        let visible: Vec<_> = text.chars().enumerate().filter(|(_, c)| !c.is_whitespace()).map(|(at, _)| at).collect();
        let events = labels.into_iter().filter(|_| !visible.is_empty()).map(|(place, length, kind)| {
            let rest = &visible[place.index(visible.len())..];
            Event::new(Span::new(rest[0], rest[length.min(rest.len() - 1)] + 1), kind)
        });
        Document { events: events.collect(), ..Document::new("", text) }
    });
    let named = |(number, document)| Document { id: format!("d.{number}"), ..document };
    vec(document, 1..4).prop_map(move |documents| documents.into_iter().enumerate().map(named).collect())
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn whatever_is_not_reported_reads_back_at_its_offsets(
        documents in documents(),
        format in prop::sample::select(&[OutputFormat::Brat, OutputFormat::Conll, OutputFormat::Tbf]),
    ) {
        let (folder, name) = (Folder::with(&[]), format!("out.{format}"));
        let dropped = folder.export(&name, format, &documents).dropped_labels.count;
        let (copies, summary) = read(&[folder.path(&name)]).unwrap();
        prop_assert_eq!((copies.len(), summary.realigned), (documents.len(), 0));
        let events: usize = documents.iter().map(|document| document.events.len()).sum();
        prop_assert_eq!(summary.events + summary.merged + dropped, events);
        for (document, copy) in documents.iter().zip(&copies) {
            prop_assert_eq!(&document.id, &copy.id);
            prop_assert!(copy.events.iter().all(|event| document.events.contains(event)), "{copy:?}");
        }
        let counts = score_exact(&documents, &copies).unwrap().classification;
        prop_assert_eq!(counts.correct, counts.predicted as f64);
    }
}

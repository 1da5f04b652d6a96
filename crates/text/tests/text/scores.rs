//! The exact scorer, on cases small enough to count by eye.

use nuggets_text::{Counts, Document, Event, Span, score_exact};

use crate::support::assert_fails;

fn document(id: &str, events: &[(usize, usize, &str)]) -> Document {
    let events = events.iter().map(|&(start, end, kind)| Event::new(Span::new(start, end), kind)).collect();
    Document { events, ..Document::new(id, "shot, ran, hid") }
}

#[test]
fn scores_count_distinct_spans_and_distinct_typed_spans() {
    let gold = [document("a", &[(0, 4, "Attack"), (0, 4, "Die"), (6, 9, "Move")]), document("b", &[(6, 9, "Move")])];
    let predicted =
        [document("c", &[(0, 4, "Die")]), document("a", &[(0, 4, "Attack"), (0, 4, "Attack"), (6, 9, "Die")])];
    let report = score_exact(&gold, &predicted).unwrap();
    assert_eq!(report.identification, Counts { correct: 2, predicted: 3, gold: 3 });
    assert_eq!(report.classification, Counts { correct: 1, predicted: 3, gold: 4 });
    let json = serde_json::to_value(&report).unwrap();
    assert_eq!([&json["classification"]["recall"], &json["types"]["Attack"]["f1"]], [0.25, 1.0]);
    let table = "\
type            precision  recall     F1     gold  predicted
Attack              100.0   100.0  100.0        1          1
Die                   0.0     0.0    0.0        1          2
Move                  0.0     0.0    0.0        2          0

identification       66.7    66.7   66.7        3          3
classification       33.3    25.0   28.6        4          3
1 document without predictions, such as \"b\"
1 document without gold labels, such as \"c\"";
    assert_eq!(report.to_string(), table);
}

#[test]
fn a_discontinuous_trigger_needs_its_fragments() {
    let whole = document("a", &[(0, 14, "Move")]);
    let mut broken = whole.clone();
    broken.events[0].fragments = vec![Span::new(0, 4), Span::new(11, 14)];
    assert_eq!(score_exact(&[broken], &[whole]).unwrap().identification.correct, 0);
}

#[test]
fn contradictory_documents_are_errors() {
    let gold = [document("a", &[])];
    assert_fails(score_exact(&gold, &[Document::new("a", "shot; ran")]), "\"a\" has two texts: from offset 4");
    assert_fails(score_exact(&gold, &[gold[0].clone(), gold[0].clone()]), "occurs twice on the predicted side");
}

//! Both scorers, on cases small enough to count by eye.

use nuggets_text::{Counts, Document, Event, Span, score_exact, score_kbp};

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
    assert_eq!(report.identification, Counts { correct: 2.0, predicted: 3, gold: 3 });
    assert_eq!(report.classification, Counts { correct: 1.0, predicted: 3, gold: 4 });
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
    assert_eq!(score_exact(&[broken], &[whole]).unwrap().identification.correct, 0.0);
}

#[test]
fn contradictory_documents_are_errors() {
    let gold = [document("a", &[])];
    assert_fails(score_exact(&gold, &[Document::new("a", "shot; ran")]), "\"a\" has two texts: from offset 4");
    assert_fails(score_exact(&gold, &[gold[0].clone(), gold[0].clone()]), "occurs twice on the predicted side");
}

#[test]
fn texts_may_differ_in_spacing_or_be_absent() {
    let gold = [document("a", &[(6, 9, "Move")])];
    for (text, start) in [("shot , ran ,\nhid", 7), ("\r\nshot,ran,hid", 7), ("", 6)] {
        let predicted = Document { text: text.into(), ..document("a", &[(start, start + 3, "Move")]) };
        assert_eq!(score_exact(&gold, &[predicted]).unwrap().classification.f1(), 1.0, "{text}");
    }
}

#[test]
fn kbp_matches_greedily_and_credits_overlap() {
    let credits = |gold: &[_], predicted: &[_]| {
        let report = score_kbp(&[document("a", gold)], &[document("a", predicted)]).unwrap();
        [report.identification.correct, report.classification.correct]
    };
    assert_eq!(credits(&[(0, 6, "Life_Die")], &[(0, 2, "life.die")]), [0.5, 0.5]);
    assert_eq!(credits(&[(0, 6, "A")], &[(6, 9, "A")]), [0.0, 0.0]);
    // A mention is matched once, and the types have a matching of their own.
    assert_eq!(credits(&[(0, 6, "A")], &[(0, 6, "B"), (0, 2, "A"), (0, 2, "A")]), [1.0, 0.5]);
    // The best pair is taken first, though the other two would earn more.
    assert_eq!(credits(&[(0, 5, "A"), (5, 8, "A")], &[(0, 3, "A"), (0, 7, "A")]), [10.0 / 12.0; 2]);
    // The first prediction ties on both gold mentions and takes the first, which leaves the second prediction none.
    assert_eq!(credits(&[(2, 6, "A"), (6, 10, "A")], &[(4, 8, "A"), (0, 4, "A")]), [0.5; 2]);
    assert_eq!(credits(&[(2, 6, "A"), (6, 10, "A")], &[(0, 4, "A"), (4, 8, "A")]), [1.0; 2]);

    let mut broken = document("a", &[(0, 14, "Move")]);
    broken.events[0].fragments = vec![Span::new(0, 4), Span::new(12, 14)];
    assert_eq!(score_kbp(&[broken], &[document("a", &[(2, 12, "Move")])]).unwrap().identification.correct, 0.25);
}

#[test]
fn kbp_ignores_false_alarms_where_gold_has_no_mention() {
    let shot = |id| document(id, &[(0, 4, "Conflict_Attack")]);
    let report =
        score_kbp(&[shot("both"), shot("missed"), document("empty", &[])], &["both", "empty", "extra"].map(shot))
            .unwrap();
    assert_eq!(report.classification, Counts { correct: 1.0, predicted: 1, gold: 2 });
    assert_eq!(report.types["conflictattack"], Counts { correct: 1.0, predicted: 2, gold: 2 });
    assert_eq!([report.only_gold, report.only_predicted], [["missed"], ["extra"]]);
}

#[test]
fn kbp_refuses_a_heap_of_mentions_on_one_word() {
    let heap = [document("a", &[(0, 4, "A"); 2001])];
    assert_fails(score_kbp(&heap, &heap), "more than the limit of 4000000 overlaps");
}

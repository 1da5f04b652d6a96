//! ACE 2005 and Rich ERE, laid out as they are released. The samples are model-written.

use nuggets_text::{OutputFormat, Span, score_exact};

use crate::support::{Folder, assert_fails, only_document, read, triggers};

pub const SGM: &str = "<DOC>\n<DOCID> N.1 </DOCID>\n<TEXT>\nZoë &amp; Co was broken into.\n</TEXT>\n</DOC>\n";
pub const APF: &str = r#"<?xml version="1.0"?>
<!DOCTYPE source_file SYSTEM "apf.v5.1.1.dtd">
<source_file URI="N.1.sgm"><document DOCID="N.1">
<entity TYPE="ORG"><entity_mention><head><charseq START="8" END="10">Zoë</charseq></head></entity_mention></entity>
<event TYPE="Conflict" SUBTYPE="Attack">
  <event_mention>
    <extent><charseq START="8" END="35">Zoë &amp; Co was broken into</charseq></extent>
    <anchor><charseq START="25" END="35">broken into</charseq></anchor>
  </event_mention>
</event>
</document></source_file>
"#;
const ANCHOR: &str = r#"START="25" END="35">broken into"#;

pub const POST: &str =
    "<post author=\"Zoë\">\nOur <a href=\"x\">R&amp;D</a> was broken into\n</post><post>so sad</post>\n";
pub const ERE: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<deft_ere doc_id="d"><relations><relation><relation_mention>
  <trigger offset="20" length="3">Our</trigger>
</relation_mention></relation></relations>
<hoppers><hopper id="h1">
  <event_mention type="conflict" subtype="attack" realis="actual">
    <trigger source="d" offset="52" length="11">broken into</trigger>
    <em_arg role="target">R&amp;amp;D</em_arg>
  </event_mention>
</hopper></hoppers></deft_ere>
"#;

#[test]
fn ace_offsets_are_inclusive_and_skip_tags_but_not_entities() {
    for (anchor, expected, realigned) in [
        (ANCHOR, "broken into", 0),
        (r#"START="24" END="35"> broken into"#, "broken into", 1),
        (r#"START="26" END="36">broken into"#, "broken into", 1),
        (r#"START="12" END="19">&amp; Co"#, "&amp; Co", 0),
        (r#"START="12" END="19">&amp;amp; Co"#, "&amp; Co", 0),
    ] {
        let folder = Folder::with(&[("N.1.sgm", SGM), ("N.1.apf.xml", &APF.replace(ANCHOR, anchor))]);
        let (documents, summary) = folder.read().unwrap();
        assert_eq!((&*documents[0].id, &*documents[0].text), ("N.1", "\n N.1 \n\nZoë &amp; Co was broken into.\n\n\n"));
        assert_eq!((triggers(&documents[0]), summary.realigned), (vec![format!("Attack:{expected}")], realigned));
    }
}

#[test]
fn only_the_last_annotation_pass_of_ace_is_read() {
    let folder = Folder::with(&[
        ("docs/notes.txt", "Notes"),
        ("nw/fp1/N.2.sgm", SGM),
        ("nw/fp1/N.2.apf.xml", APF),
        ("ids", "N.1"),
    ]);
    for pass in ["adj", "fp1", "fp2", "timex2norm"] {
        folder.write(&format!("nw/{pass}/N.1.sgm"), SGM);
        folder.write(&format!("nw/{pass}/N.1.apf.xml"), APF.replace("Attack", pass));
        folder.write(&format!("nw/{pass}/N.1.ag.xml"), "<AGSet/>");
    }
    let list = format!("@{}", folder.path("ids").display());
    for (path, pass) in [
        (folder.path(""), "timex2norm"),
        (format!("{}{list}", folder.path("nw").display()).into(), "timex2norm"),
        (list.into(), "timex2norm"),
        (folder.path("nw/adj"), "adj"),
        (folder.path("nw/fp2/N.1.sgm"), "fp2"),
    ] {
        let found: Vec<_> = read(&[path]).unwrap().0.iter().flat_map(triggers).collect();
        assert_eq!(found, [format!("{pass}:broken into")]);
    }
}

#[test]
fn ere_offsets_count_tags_but_tags_are_no_tokens() {
    let second = r#"<hopper><event_mention type="life" subtype="die"><trigger offset="52" length="11"/></event_mention></hopper>"#;
    let labels = ERE.replace("</hoppers>", &format!("{second}</hoppers>"));
    let folder = Folder::with(&[("d.cmp.txt", POST), ("d.rich_ere.xml", &labels)]);
    let (documents, summary) = folder.read().unwrap();
    assert_eq!(summary.to_string(), "1 document, 2 events");
    assert_eq!((&*documents[0].text, documents[0].events[0].span), (POST, Span::new(52, 63)));
    assert_eq!(triggers(&documents[0]), ["conflict_attack:broken into", "life_die:broken into"]);
    let words = |tokens: &Vec<nuggets_text::Token>| tokens.iter().map(|token| token.text).collect::<Vec<_>>().join(" ");
    assert_eq!(documents[0].sentences().iter().map(words).collect::<Vec<_>>(), ["Our R & D was broken into", "so sad"]);

    folder.export("d.conll", OutputFormat::Conll, &documents);
    let columns = read(&[folder.path("d.conll")]).unwrap().0;
    assert_eq!(score_exact(&documents, &columns).unwrap().identification.f1(), 1.0);
}

#[test]
fn ere_texts_are_found_where_the_releases_keep_them() {
    for (text, labels) in [
        ("source/d.1.txt", "event_hopper/d.1.event_hoppers.xml"),
        ("source/d.1.xml", "ere/d.1.rich_ere.xml"),
        ("source/mpdfxml/d.1.mpdf.xml", "ere/mpdfxml/d.1.rich_ere.xml"),
        ("d.1.txt", "d.1.xml"),
    ] {
        let document = only_document(&[(text, POST), (labels, ERE), ("docs/notes.txt", "Notes"), ("tbf/gold.tbf", "")]);
        assert_eq!((&*document.id, document.events.len()), ("d.1", 1), "{labels}");
    }
    let twice = [("source/d.txt", POST), ("hopper/d.event_hoppers.xml", ERE), ("nugget/d.event_nuggets.xml", ERE)];
    let line = Folder::with(&twice).read().unwrap().1.to_string();
    assert!(line.starts_with("1 document, 1 event; 1 file skipped") && line.contains("event_nuggets"), "{line}");
}

#[test]
fn errors_name_the_file_the_line_and_the_cause() {
    for (name, contents, expected) in [
        ("e.apf.xml", APF, "e.apf.xml: its text, e.sgm, is missing"),
        ("e.rich_ere.xml", ERE, "e.rich_ere.xml: its text, e.txt or e.xml, is not beside it"),
        ("d.apf.xml", &APF.replace("START=\"25\"", "START=\"x\""), "d.apf.xml, line 8: START should be an offset"),
        ("d.apf.xml", &APF.replace("SUBTYPE", "KIND"), "line 8: <event> has no attribute SUBTYPE"),
        ("d.apf.xml", &APF.replace(">broken", ">burst"), "line 8: the span 25..36 holds \"broken into\""),
        ("d.apf.xml", &APF[..APF.find("</event>").unwrap()], "the file ends inside <event>"),
        ("d.apf.xml", "", "holds no XML element"),
        ("d.apf.xml", &"<a>".repeat(129), "nest deeper than the limit of 128"),
        ("d.apf.xml", &APF.replace(">broken", ">&declared;"), "declared"),
    ] {
        assert_fails(Folder::with(&[("d.sgm", SGM), (name, contents)]).read(), expected);
    }
}

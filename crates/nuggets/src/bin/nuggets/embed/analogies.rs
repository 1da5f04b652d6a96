//! Analogies, answered by the word nearest to `b - a + c`.

use std::path::Path;

use anyhow::Result;
use ndarray::Array2;

use super::score::{Known, read_test};

/// How many neighbours gensim looks at for one that is not another spelling of a word in the question.
const CANDIDATES: usize = 5;

pub struct Section {
    name: String,
    questions: Vec<[String; 4]>,
}

#[derive(serde::Serialize)]
pub struct Score<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    section: Option<&'a str>,
    /// The share of right answers, among the questions whose words are all known.
    pub accuracy: f64,
    right: usize,
    pub known: usize,
    pub questions: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    sections: Vec<Score<'a>>,
}

pub fn read(path: &Path) -> Result<Vec<Section>> {
    let mut sections = vec![Section { name: String::new(), questions: Vec::new() }];
    read_test(path, "four words", |line| {
        if let Some(name) = line.strip_prefix(": ") {
            sections.push(Section { name: name.trim().into(), questions: Vec::new() });
            return true;
        }
        let question = line.split_whitespace().map(String::from).collect::<Vec<_>>().try_into();
        question.map(|question| sections.last_mut().expect("there is a first section").questions.push(question)).is_ok()
    })?;
    sections.retain(|section| !section.questions.is_empty());
    Ok(sections)
}

pub fn score<'a>(known: &Known, sections: &'a [Section]) -> Score<'a> {
    let tally = |section, [right, known, questions]: [usize; 3], sections| Score {
        section,
        accuracy: right as f64 / known as f64,
        right,
        known,
        questions,
        sections,
    };
    let ids = |[a, b, c, d]: &[String; 4]| Some([known.id(a)?, known.id(b)?, known.id(c)?, known.id(d)?]);
    let (mut scores, mut total) = (Vec::new(), [0; 3]);
    for Section { name, questions } in sections {
        let asked: Vec<_> = questions.iter().filter_map(ids).collect();
        let counts = [right_answers(known, &asked), asked.len(), questions.len()];
        total = std::array::from_fn(|index| total[index] + counts[index]);
        scores.push(tally(Some(name.as_str()), counts, Vec::new()));
    }
    tally(None, total, scores)
}

fn right_answers(known @ &Known { space, rows, .. }: &Known, questions: &[[u32; 4]]) -> usize {
    let mut queries = Array2::zeros([questions.len(), space.rows.ncols()]);
    for (query, &[a, b, c, _]) in queries.rows_mut().into_iter().zip(questions) {
        space.combine(&[b, c], &[a], query);
    }
    let found = space.nearest(queries.view(), rows, CANDIDATES, |question, id| questions[question][..3].contains(&id));
    let is_right = |([given @ .., expected], found): &(&[u32; 4], Vec<_>)| {
        let mut answers = found.iter().filter_map(|&(id, _)| known.id(space.keys.word(id)));
        answers.find(|answer| !given.contains(answer)) == Some(*expected)
    };
    questions.iter().zip(found).filter(is_right).count()
}

//! What makes two training runs the same run.

use std::collections::BTreeMap;
use std::io::BufWriter;

use nuggets_core::Precision;
use nuggets_text::Vectors;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

use crate::tokenised::Tokenised;
use crate::{Paraphrases, Settings};

#[derive(Clone, Serialize, Deserialize)]
pub struct Identity {
    settings: Map<String, Value>,
    /// A digest of each input as training sees it, so a file may be moved or saved in another format.
    inputs: BTreeMap<String, String>,
}

impl Identity {
    pub fn new(
        settings: &Settings,
        precision: Option<Precision>,
        [train, dev]: [&[Tokenised]; 2],
        vectors: Option<&Vectors>,
        paraphrases: Option<&Paraphrases>,
    ) -> Self {
        // Going through text keeps an f32's digits as the user gave them.
        let settings = serde_json::to_string(settings).and_then(|text| serde_json::from_str(&text));
        let mut settings: Map<_, _> = settings.expect("settings are plain data");
        settings.insert("precision".into(), json!(precision));
        let words = vectors.map(|vectors| Vec::from_iter(vectors.words.words()));
        let values = vectors.map(|vectors| {
            let values = vectors.values.as_standard_layout();
            format!("{:x}", Sha256::digest(bytemuck::cast_slice::<_, u8>(values.as_slice().expect("standard layout"))))
        });
        let inputs = [
            ("training documents", digest(train.iter().map(labelled_tokens))),
            ("development documents", digest(dev.iter().map(labelled_tokens))),
            ("word vectors", digest(words.zip(values))),
            ("paraphrases", digest(paraphrases.map(Paraphrases::pairs))),
        ];
        Self { settings, inputs: inputs.into_iter().map(|(name, digest)| (name.into(), digest)).collect() }
    }

    pub fn digest(&self) -> String {
        digest([self])
    }

    /// What an `earlier` run had that this one has not, in words.
    pub fn differences(&self, earlier: &Self) -> Vec<String> {
        let settings = self.settings.iter().filter_map(|(name, now)| {
            let then = earlier.settings.get(name).unwrap_or(&Value::Null);
            let shown =
                |value: &Value| if value.is_null() { "unset".into() } else { value.to_string().replace('"', "") };
            (then != now).then(|| format!("{} {} (now {})", name.replace('_', "-"), shown(then), shown(now)))
        });
        let inputs = self.inputs.iter().filter(|&(name, digest)| earlier.inputs.get(name) != Some(digest));
        settings.chain(inputs.map(|(name, _)| format!("other {name}"))).collect()
    }
}

fn labelled_tokens(document: &Tokenised) -> impl Serialize {
    let sentences = document
        .sentences
        .iter()
        .map(|tokens| Vec::from_iter(tokens.iter().map(|token| (token.text, token.span.start, token.part_of_speech))));
    let events = document.events.iter().map(|event| (event.pieces(), &event.kind));
    (Vec::from_iter(sentences), Vec::from_iter(events))
}

fn digest(items: impl IntoIterator<Item: Serialize>) -> String {
    let mut hasher = BufWriter::new(Sha256::new());
    items.into_iter().for_each(|item| serde_json::to_writer(&mut hasher, &item).expect("it is plain data"));
    format!("{:x}", hasher.into_inner().expect("a hasher takes any write").finalize())
}

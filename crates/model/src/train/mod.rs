//! From labelled documents to a checkpoint.

mod learner;
mod selection;
mod words;

use std::io::Write;

use ndarray::Axis;
use nuggets_core::{Module, require};
use nuggets_text::{Document, Vectors, check_disjoint};
use serde::Serialize;

use crate::checkpoint::{Header, WORD_TABLE};
use crate::documents::{self, DocumentModel};
use crate::examples::Reader;
use crate::scheme::{Candidates, Scheme, neighbours};
use crate::{
    Architecture, Checkpoint, Coverage, Error, Examples, FORMAT_VERSION, Kernels, Network, Paraphrases, Result,
    Settings, Sizes, from_f32, to_f32,
};
use learner::Learner;
use selection::{Judge, fit};
use words::WordTable;
pub(crate) use words::sample_rate;

/// What a model learns from.
pub struct Data<'a> {
    /// The labelled documents.
    pub train: &'a [Document],
    /// Labelled documents that choose the best epoch and the threshold. With none, all epochs run and the last is kept.
    pub dev: &'a [Document],
    /// Pretrained word vectors. With none, skip-gram makes them from the training text.
    pub vectors: Option<Vectors>,
    /// FBRNN: more candidate words.
    pub paraphrases: Option<Paraphrases>,
    /// Receives the encoded training sentences as JSON Lines, so that a peer can be timed on the same work.
    pub export: Option<&'a mut (dyn Write + Send)>,
}

impl<'a> Data<'a> {
    /// Documents alone.
    pub fn new(train: &'a [Document], dev: &'a [Document]) -> Self {
        Self { train, dev, vectors: None, paraphrases: None, export: None }
    }
}

/// How training is going.
#[derive(Clone, Copy, Debug)]
pub enum Progress<'a> {
    /// A stage of preparation has begun.
    Preparing(&'static str),
    /// A pass over the training data has begun.
    EpochStarted {
        /// From 1.
        number: usize,
        /// How many it will read.
        tokens: usize,
    },
    /// A batch is done.
    Learned {
        /// Its size.
        tokens: usize,
    },
    /// A pass and its evaluation are done.
    EpochEnded(&'a Epoch),
}

/// One pass over the training data.
#[derive(Clone, Debug, Serialize)]
pub struct Epoch {
    /// From 1.
    pub number: usize,
    /// The mean loss of a token or a candidate.
    pub loss: f64,
    /// Tokens read.
    pub tokens: usize,
    /// Time spent learning, without the evaluation.
    pub seconds: f64,
    /// F1 for span and type on the development set.
    pub dev_f1: Option<f64>,
}

impl std::fmt::Display for Epoch {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(
            f,
            "epoch {:>2}  loss {:.4}  {:>7.0} tokens/s",
            self.number,
            self.loss,
            self.tokens as f64 / self.seconds
        )?;
        self.dev_f1.map_or(Ok(()), |f1| write!(f, "  dev F1 {:.1}", 100.0 * f1))
    }
}

/// The result of training.
pub struct Trained {
    /// The best model.
    pub checkpoint: Checkpoint,
    /// Every epoch that ran.
    pub epochs: Vec<Epoch>,
    /// The number of the epoch that the model is from.
    pub best_epoch: usize,
    /// FBRNN: how the candidates cover the development set, or with none the training set.
    pub coverage: Option<Coverage>,
}

/// Trains a detector. With one seed, device and thread count, the result repeats bit for bit.
pub fn train<D: Kernels>(
    device: &D,
    data: Data,
    settings: &Settings,
    mut report: impl FnMut(Progress) + Send,
) -> Result<Trained> {
    settings.validate()?;
    check_disjoint(&[("train", data.train), ("dev", data.dev)])?;
    let has_events = |documents: &[Document]| documents.iter().any(|document| !document.events.is_empty());
    require!(has_events(data.train), "the training documents have no labelled events");
    require!(data.dev.is_empty() || has_events(data.dev), "the development documents have no labelled events");
    require!(
        data.paraphrases.is_none() || settings.model == Architecture::Fbrnn,
        "paraphrases are for FBRNN's candidates"
    );
    device.enter(|| prepare_and_fit(device, data, settings, &mut report))
}

fn prepare_and_fit<D: Kernels>(
    device: &D,
    data: Data,
    settings: &Settings,
    report: &mut impl FnMut(Progress),
) -> Result<Trained> {
    let Data { train, dev, vectors, paraphrases, export } = data;
    let pretrained = vectors.map(Ok).unwrap_or_else(|| {
        report(Progress::Preparing("word vectors"));
        words::learn_vectors(device, settings, train)
    })?;
    let pretrained = words::standardise(pretrained);
    let settings = &Settings { word_dim: pretrained.dimensions(), ..settings.clone() };
    settings.validate()?;
    let mut scheme = Scheme::new(settings, train);
    if settings.model == Architecture::Fbrnn {
        report(Progress::Preparing("candidates"));
        let mut candidates = Candidates::learn(train, settings.every_word);
        let near = neighbours(device, &pretrained, &candidates.anchors, settings.neighbours)?;
        let rephrased = paraphrases.unwrap_or_default().of(&candidates.anchors);
        candidates.anchors.extend(near.into_iter().chain(rephrased));
        scheme.candidates = Some(candidates);
    }

    report(Progress::Preparing("documents"));
    let stored_documents = documents::learn(device, settings, train, &pretrained)?;
    let document_model = DocumentModel::new(device, settings.document_vector, stored_documents.clone())?;
    let table = WordTable::new(settings, &pretrained, train, dev)?;
    let reader = Reader { device, settings, scheme: &scheme, document_model: &document_model };
    let examples = reader.read(train, true, |token| table.row(token))?;
    require!(!examples.sentences.is_empty(), "no labelled event of the training documents covers a token");
    let sizes = Sizes { words: table.len(), document: document_model.dim(), classes: scheme.classes() };
    if let Some(out) = export {
        examples.export(sizes, out).map_err(|cause| Error::file("the exported examples", cause))?;
    }

    let network = starting_network(&reader, sizes, &table, &pretrained, &examples)?;
    let average = settings.averaging.then(|| Network::new(device, settings, sizes)).transpose()?;
    let judge = Judge { reader: &reader, gold: dev, examples: reader.read(dev, false, |token| table.row(token))? };
    let (epochs, mut best) = fit(Learner::new(device, settings, network, average), &examples, &judge, report)?;

    let words = best.weights.iter().position(|(name, _)| name == WORD_TABLE).expect("a network has words");
    let words = table.join(best.weights.remove(words).1, pretrained);
    let coverage = scheme.coverage(if dev.is_empty() { train } else { dev });
    let header =
        Header { format_version: FORMAT_VERSION, settings: settings.clone(), scheme, threshold: best.threshold };
    let checkpoint = Checkpoint::new(&header, &best.weights, &words, &stored_documents)?;
    Ok(Trained { checkpoint, epochs, best_epoch: best.epoch, coverage })
}

/// A random network that already has the pretrained vectors, and already knows how rare events are.
fn starting_network<D: Kernels>(
    reader: &Reader<D>,
    sizes: Sizes,
    table: &WordTable,
    pretrained: &Vectors,
    examples: &Examples<D>,
) -> Result<Network<D>> {
    let (device, mut network) = (reader.device, Network::new(reader.device, reader.settings, sizes)?);
    for parameter in network.parameters_mut() {
        let values = match parameter.name.as_str() {
            WORD_TABLE => table.with_pretrained(pretrained, to_f32(parameter.value.to_array(device)?)),
            "output.bias" => reader.scheme.prior_logits(&examples.sentences).insert_axis(Axis(0)),
            _ => continue,
        };
        parameter.value.assign(device, from_f32(values).view())?;
    }
    Ok(network)
}

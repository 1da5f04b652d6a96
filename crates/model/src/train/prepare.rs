//! All that comes before the first step: word vectors, labels, candidates, document vectors and a starting network.

use ndarray::Axis;
use nuggets_core::{Module, require};
use nuggets_text::Vectors;

use super::Progress;
use super::words::{self, WordTable};
use crate::checkpoint::{Header, WORD_TABLE};
use crate::documents::DocumentModel;
use crate::examples::Reader;
use crate::scheme::{Candidates, Scheme, neighbours};
use crate::tensors::Tensor;
use crate::tokenised::Tokenised;
use crate::{Architecture, Coverage, Examples, Kernels, Network, Paraphrases, Result, Settings, from_f32, to_f32};

/// It follows from the data and the settings alone, so a resumed run makes it again.
pub struct Prepared<D: Kernels> {
    pub header: Header,
    pub words: WordTable,
    pub document_model: Vec<Tensor>,
    pub train: Examples<D>,
    pub dev: Examples<D>,
    pub coverage: Option<Coverage>,
    pub network: Network<D>,
}

pub fn prepare<D: Kernels>(
    device: &D,
    settings: &Settings,
    [train, dev]: [Vec<Tokenised>; 2],
    vectors: Option<Vectors>,
    paraphrases: Option<Paraphrases>,
    report: &mut impl FnMut(Progress),
) -> Result<Prepared<D>> {
    let mut scheme = Scheme::new(settings, &train)?;
    let pretrained = words::standardise(vectors.map(Ok).unwrap_or_else(|| {
        report(Progress::Preparing("word vectors"));
        words::learn_vectors(device, settings, &train)
    })?);
    if settings.model == Architecture::Fbrnn {
        report(Progress::Preparing("candidates"));
        let mut candidates = Candidates::learn(&train, settings.every_word);
        let anchors = candidates.anchors.0.iter().cloned().collect();
        let near = neighbours(device, &pretrained, &anchors, settings.neighbours)?;
        let rephrased = paraphrases.unwrap_or_default().of(&anchors);
        candidates.anchors.0.extend(near.into_iter().chain(rephrased));
        scheme.candidates = Some(candidates);
    }
    let coverage = scheme.coverage(if dev.is_empty() { &train } else { &dev });
    let header = Header::new(settings.clone(), scheme)?;

    report(Progress::Preparing("documents"));
    let document_model = DocumentModel::learn(device, settings, &train, &pretrained)?;
    let words = WordTable::new(settings, pretrained, &train, &dev)?;
    let reader = Reader { device, settings, scheme: &header.scheme, document_model: &document_model };
    let train = reader.read(train, true, |token| words.row(token))?;
    require!(!train.sentences.is_empty(), "no labelled event of the training documents covers a token");
    let dev = reader.read(dev, false, |token| words.row(token))?;
    let document_model = document_model.into_tensors(device)?;
    let network = starting_network(device, &header, &words, &train)?;
    Ok(Prepared { header, words, document_model, train, dev, coverage, network })
}

/// A random network that already has the pretrained vectors, and already knows how rare events are.
fn starting_network<D: Kernels>(
    device: &D,
    header: &Header,
    words: &WordTable,
    examples: &Examples<D>,
) -> Result<Network<D>> {
    let mut network = Network::new(device, &header.settings, header.sizes(words.len()))?;
    for parameter in network.parameters_mut() {
        let values = match parameter.name.as_str() {
            WORD_TABLE => words.with_pretrained(to_f32(parameter.value.to_array(device)?)),
            "output.bias" => header.scheme.prior_logits(&examples.sentences).insert_axis(Axis(0)),
            _ => continue,
        };
        parameter.value.assign(device, from_f32(values).view())?;
    }
    Ok(network)
}

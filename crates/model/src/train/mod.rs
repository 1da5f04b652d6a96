//! From labelled documents to a checkpoint.

mod identity;
mod journal;
mod learner;
mod prepare;
mod progress;
mod selection;
mod words;

use std::io::Write;
use std::path::Path;
use std::sync::atomic::AtomicBool;

use nuggets_core::{Precision, require};
use nuggets_text::{Document, Vectors, check_disjoint};

use crate::checkpoint::{Unfinished, WORD_TABLE};
use crate::predictor::Predictor;
use crate::tokenised::Tokenised;
use crate::{Architecture, Checkpoint, Coverage, Error, Kernels, Network, Paraphrases, Result, Settings, to_f32};
use identity::Identity;
use journal::{Journal, Saved};
use learner::Learner;
use prepare::{Prepared, prepare};
pub use progress::{Epoch, Progress};
use selection::{Judge, Selection};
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
    #[doc(hidden)]
    pub export: Option<&'a mut (dyn Write + Send)>,
}

impl<'a> Data<'a> {
    /// Documents alone.
    pub fn new(train: &'a [Document], dev: &'a [Document]) -> Self {
        Self { train, dev, vectors: None, paraphrases: None, export: None }
    }
}

/// How a run is stopped and continued. The default does neither.
#[derive(Clone, Copy, Debug, Default)]
pub struct Recovery<'a> {
    /// Once this is set, training stops after the current batch and returns the best model so far.
    pub stop: Option<&'a AtomicBool>,
    /// Where the state of the run is saved, after epochs and on a stop. Delete it once the model is safely written.
    pub state: Option<&'a Path>,
    /// Whether to go on from `state`, which must be from a run with the same data, settings and precision.
    pub resume: bool,
    /// The device's precision.
    pub precision: Option<Precision>,
    /// What else decides the rounding, such as the instruction set and the thread count. It is only recorded.
    pub hardware: &'a str,
}

/// The result of training.
#[non_exhaustive]
pub struct Trained {
    /// The best model.
    pub checkpoint: Checkpoint,
    /// Every epoch that was finished, those before a resume included.
    pub epochs: Vec<Epoch>,
    /// The number of the epoch that the model is from.
    pub best_epoch: usize,
    /// FBRNN: how the candidates cover the development set, or with none the training set.
    pub coverage: Option<Coverage>,
    run: String,
}

impl Trained {
    /// Whether training ran to its end, and was not stopped.
    pub fn is_finished(&self) -> bool {
        self.checkpoint.header.unfinished.is_none()
    }

    /// Whether `other` is what this same run left when it was stopped, at this epoch or before.
    pub fn supersedes(&self, other: &Checkpoint) -> bool {
        other.header.unfinished.as_ref().is_some_and(|other| other.run == self.run && other.epochs <= self.epochs.len())
    }
}

/// Trains a detector. With one seed, device and thread count, the result repeats bit for bit.
pub fn train<D: Kernels>(
    device: &D,
    data: Data,
    settings: &Settings,
    report: impl FnMut(Progress) + Send,
) -> Result<Trained> {
    train_resumably(device, data, settings, Recovery::default(), report)
}

/// As [`train`], in a run that can be stopped or killed. Resumed, it ends on the same bits as if it never had been.
///
/// ```
/// # use std::sync::atomic::{AtomicBool, Ordering};
/// # use nuggets_core::Reference;
/// # use nuggets_model::{Architecture, Data, Progress, Recovery, Settings, train_resumably};
/// # use nuggets_text::{Document, Event, Span};
/// # let mut documents = [Document::new("one", "Rebels attacked the town.")];
/// # documents[0].events.push(Event::new(Span::new(7, 15), "Attack"));
/// # let folder = tempfile::tempdir()?;
/// # let settings = Settings { hidden: 4, word_dim: 4, epochs: 3, ..Settings::paper(Architecture::Dlrnn) };
/// let (stop, state) = (AtomicBool::new(false), folder.path().join("state"));
/// let first = Recovery { stop: Some(&stop), state: Some(&state), ..Recovery::default() };
/// let stopped = train_resumably(&Reference, Data::new(&documents, &[]), &settings, first, |progress| {
///     stop.fetch_or(matches!(progress, Progress::EpochEnded(_)), Ordering::Relaxed);
/// })?;
/// assert!(!stopped.is_finished() && stopped.epochs.len() == 1);
///
/// let second = Recovery { stop: None, resume: true, ..first };
/// let trained = train_resumably(&Reference, Data::new(&documents, &[]), &settings, second, |_| {})?;
/// assert!(trained.is_finished() && trained.epochs.len() == 3);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn train_resumably<D: Kernels>(
    device: &D,
    data: Data,
    settings: &Settings,
    recovery: Recovery,
    mut report: impl FnMut(Progress) + Send,
) -> Result<Trained> {
    let word_dim = data.vectors.as_ref().map_or(settings.word_dim, Vectors::dimensions);
    let settings = &Settings { word_dim, ..settings.clone() };
    settings.validate()?;
    check_disjoint(&[("train", data.train), ("dev", data.dev)])?;
    let has_events = |documents: &[Document]| documents.iter().any(|document| !document.events.is_empty());
    require!(has_events(data.train), "the training documents have no labelled events");
    require!(data.dev.is_empty() || has_events(data.dev), "the development documents have no labelled events");
    require!(
        data.paraphrases.is_none() || settings.model == Architecture::Fbrnn,
        "paraphrases are for FBRNN's candidates"
    );
    require!(recovery.state.is_some() || !recovery.resume, "resuming needs the path of a saved state");
    device.enter(|| run(device, data, settings, recovery, &mut report))
}

fn run<D: Kernels>(
    device: &D,
    data: Data,
    settings: &Settings,
    recovery: Recovery,
    report: &mut impl FnMut(Progress),
) -> Result<Trained> {
    let Data { vectors, paraphrases, export, .. } = data;
    let splits = [data.train, data.dev].map(|split| Vec::from_iter(split.iter().map(Tokenised::new)));
    let identity =
        Identity::new(settings, recovery.precision, [&splits[0], &splits[1]], vectors.as_ref(), paraphrases.as_ref());
    let saved =
        recovery.state.filter(|_| recovery.resume).map(|path| Saved::open(path, &identity, report)).transpose()?;
    let journal = recovery.state.map(|path| Journal::new(path, &identity, &recovery)).transpose()?;

    let Prepared { mut header, words, document_model: mut tensors, train, dev, coverage, network } =
        prepare(device, settings, splits, vectors, paraphrases, report)?;
    let sizes = header.sizes(words.len());
    if let Some(out) = export {
        train.export(sizes, out).map_err(|cause| Error::file("the exported examples", cause))?;
    }
    let average = settings.averaging.then(|| Network::new(device, settings, sizes)).transpose()?;
    let mut selection = Selection::new(&network);
    let mut learner = Learner::new(device, settings, &train, network, average);
    if let Some(saved) = saved {
        saved.restore(&mut learner, &mut selection)?;
    }
    let judge = Judge::new(Predictor { device, settings, scheme: &header.scheme }, data.dev, dev);
    let never = AtomicBool::new(false);
    let fitting = Fitting { device, settings, learner, judge, journal, stop: recovery.stop.unwrap_or(&never) };
    let is_finished = fitting.run(&mut selection, report)?;

    let Selection { history, weights } = selection;
    if history.epochs.is_empty() {
        return Err(Error::Stopped);
    }
    let mut weights: Vec<_> = weights.into_iter().map(|(name, values)| (name, to_f32(values))).collect();
    let table = weights.iter().position(|(name, _)| name == WORD_TABLE).expect("a network has words");
    tensors.extend(words.into_tensors(weights.remove(table).1));
    let run = identity.digest();
    header.threshold = history.threshold;
    header.unfinished = (!is_finished).then(|| Unfinished { run: run.clone(), epochs: history.epochs.len() });
    let checkpoint = Checkpoint::new(header, weights, tensors);
    Ok(Trained { checkpoint, best_epoch: history.best().0, epochs: history.epochs, coverage, run })
}

/// All that is needed only while the epochs run.
struct Fitting<'a, D: Kernels> {
    device: &'a D,
    settings: &'a Settings,
    learner: Learner<'a, D>,
    judge: Judge<'a, D>,
    journal: Option<Journal<'a>>,
    stop: &'a AtomicBool,
}

impl<D: Kernels> Fitting<'_, D> {
    /// Returns whether the run is finished. However it ends, no save is left under way.
    fn run(mut self, selection: &mut Selection<D>, report: &mut impl FnMut(Progress)) -> Result<bool> {
        let outcome = self.epochs(selection, report);
        if let Some(mut journal) = self.journal {
            journal.settle(report);
            if matches!(outcome, Err(Error::Diverged { .. })) {
                journal.discard();
            }
        }
        outcome
    }

    fn epochs(&mut self, selection: &mut Selection<D>, report: &mut impl FnMut(Progress)) -> Result<bool> {
        let Self { device, settings, learner, judge, journal, stop } = self;
        let steps_per_epoch = learner.steps_per_epoch();
        let is_complete = |selection: &Selection<D>| selection.history.is_complete(settings, steps_per_epoch);
        while !is_complete(selection) {
            let Some(epoch) = learner.epoch(stop, report)? else {
                if let Some(journal) = journal.as_mut().filter(|_| learner.position.steps > 0) {
                    journal.save(*device, learner, selection, report);
                }
                return Ok(false);
            };
            selection.add(epoch, learner, judge)?;
            if let Some(journal) = journal.as_mut().filter(|journal| journal.is_due() && !is_complete(selection)) {
                journal.save(*device, learner, selection, report);
            }
            report(Progress::EpochEnded(selection.history.epochs.last().expect("one was just added")));
        }
        Ok(true)
    }
}

//! A run may be stopped after any batch.

use std::sync::atomic::{AtomicBool, Ordering};

use nuggets_core::Reference;
use nuggets_model::{Architecture, Data, Error, Progress, Recovery, Settings, Trained, train, train_resumably};
use nuggets_text::{Document, Event, Span};

fn labelled(id: &str, repeats: usize) -> [Document; 1] {
    let text = "Rebels attacked the town. The town slept. ";
    let starts = (0..repeats).map(|repeat| repeat * text.len() + 7);
    let events = starts.map(|start| Event::new(Span::new(start, start + 8), "Attack")).collect();
    [Document { events, ..Document::new(id, text.repeat(repeats)) }]
}

/// The bits of each epoch's loss, and the model.
fn outcome(trained: &Trained) -> (Vec<u64>, Vec<u8>) {
    let mut model = Vec::new();
    trained.checkpoint.write(&mut model).unwrap();
    (trained.epochs.iter().map(|epoch| epoch.loss.to_bits()).collect(), model)
}

#[test]
fn a_run_that_is_stopped_again_and_again_chooses_the_same_model_and_ends_at_the_same_epoch() {
    let (training, dev) = (labelled("train", 5), labelled("dev", 1));
    let small =
        Settings { hidden: 3, word_dim: 3, spelling_dim: 0, document_dim: 2, ..Settings::new(Architecture::Dlrnn) };
    let settings = Settings { batch: 1, learning_rate: 0.05, ..small };
    let unbroken = train(&Reference, Data::new(&training, &dev), &settings, |_| {}).unwrap();
    assert!(unbroken.best_epoch < unbroken.epochs.len() && unbroken.epochs.len() < settings.epochs);

    // Seven batches at a time, of ten in an epoch, reach every place in one.
    let folder = tempfile::tempdir().unwrap();
    let (state, mut sittings) = (folder.path().join("state"), 0);
    let resumed = loop {
        let (stop, mut batches) = (AtomicBool::new(false), 0);
        let recovery = Recovery { stop: Some(&stop), state: Some(&state), resume: sittings > 0, ..Recovery::default() };
        let result = train_resumably(&Reference, Data::new(&training, &dev), &settings, recovery, |progress| {
            batches += usize::from(matches!(progress, Progress::Learned { .. }));
            stop.store(batches == 7, Ordering::Relaxed);
        });
        sittings += 1;
        match result {
            Ok(trained) if trained.is_finished() => break trained,
            Ok(trained) => assert_eq!(trained.epochs.len(), 7 * sittings / 10),
            Err(error) => assert!(matches!(error, Error::Stopped) && sittings == 1, "{error}"),
        }
    };
    assert_eq!(sittings, (10 * unbroken.epochs.len()).div_ceil(7));
    assert!(outcome(&resumed) == outcome(&unbroken));
}

//! Warps in lock step. In a round each takes one window, and sees nothing that the others write in that round.
//!
//! As in the kernels, a warp keeps an input row to itself while the word is in reach, and a document's row throughout.

use std::array::from_fn;
use std::iter::once;

use nuggets_core::Random;
use nuggets_sgns::{Chunk, Crowd, Draws, Loss, Plan, Window};
use nuggets_simd::{Cpu, LANES};

pub const DIM: usize = 64;
const INPUTS: usize = 0;
const OUTPUTS: usize = 1;

type Row = [f32; DIM];
/// Changes that have not landed: the table, the word, the learning rate and what to add.
type Pending = Vec<(usize, u32, f32, Row)>;

pub struct Model {
    pub inputs: Vec<Row>,
    outputs: Vec<Row>,
    /// Skip-gram has none.
    documents: Option<Vec<Row>>,
}

impl Model {
    pub fn new(words: usize, documents: Option<usize>) -> Self {
        let table = |rows, seed| {
            let values = Random::new(seed).uniform([rows, DIM], 1.0 / DIM as f64);
            values.outer_iter().map(|row| from_fn(|column| row[column] as f32)).collect()
        };
        Self { inputs: table(words, 1), outputs: vec![[0.0; DIM]; words], documents: documents.map(|n| table(n, 2)) }
    }

    /// Goes through a chunk, and returns the mean loss if the rate is zero.
    #[inline(always)]
    pub fn run(&mut self, chunk: Chunk, draws: Draws<Cpu>, crowd: Crowd) -> f64 {
        let longest = if self.documents.is_some() { usize::MAX } else { Crowd::PIECE };
        let mut pieces = chunk.pieces(longest).map(|(_, piece)| piece);
        let mut warps: Vec<_> = (0..crowd.warps).map(|_| Warp::default()).collect();
        let (mut pending, mut loss) = (Pending::new(), Loss::default());
        while !warps.is_empty() {
            warps.retain_mut(|warp| warp.find_work(&mut pieces, |plan, piece| plan.draw(draws, chunk, piece)));
            for warp in &mut warps {
                warp.step(self, draws.settings.window, &mut pending, &mut loss);
            }
            for (table, word, rate, change) in &pending {
                let share = crowd.shares(draws.sampler.usage.as_slice()[*word as usize], *rate)[*table];
                add(&mut [&mut self.inputs, &mut self.outputs][*table][*word as usize], share, change);
            }
            pending.clear();
        }
        loss.mean()
    }

    /// Adds to the `changes` of the window's targets, and returns the change of `hidden`.
    #[inline(always)]
    fn predict(&self, hidden: &Row, window: Window, changes: &mut Pending, loss: &mut Loss) -> Row {
        let (mut hidden_change, first) = ([0.0; DIM], changes.len() - 1 - window.noise.len());
        for (place, (_, target, rate, change)) in changes[first..].iter_mut().enumerate() {
            let (y, output) = (if place == 0 { 1.0 } else { -1.0 }, &self.outputs[*target as usize]);
            let odds = (y * dot(hidden, output)).exp();
            add(&mut hidden_change, *rate * y / (1.0 + odds), output);
            add(change, *rate * y / (1.0 + odds), hidden);
            if *rate == 0.0 {
                loss.total += f64::from(odds).recip().ln_1p();
            }
        }
        loss.predictions += 1;
        hidden_change
    }
}

/// A warp's own copy of an input row.
struct Held {
    word: u32,
    last_window: usize,
    now: Row,
    change: Row,
}

#[derive(Default)]
struct Warp {
    plan: Plan,
    next: usize,
    held: Vec<Held>,
}

impl Warp {
    /// Takes new pieces until it has a window to do. Returns false if there are no more.
    fn find_work<P>(&mut self, mut pieces: impl Iterator<Item = P>, draw: impl Fn(&mut Plan, P)) -> bool {
        while self.plan.get(self.next).is_none() {
            let Some(piece) = pieces.next() else { return false };
            draw(&mut self.plan, piece);
            self.next = 0;
        }
        true
    }

    #[inline(always)]
    fn step(&mut self, model: &mut Model, reach: usize, pending: &mut Pending, loss: &mut Loss) {
        let Self { plan, next, held } = self;
        let window = plan.get(*next).expect("the warp has found work");
        let rate = window.rate as f32;
        let entering = if *next == 0 { 0 } else { *next + reach }..=*next + reach;
        for (place, word) in entering.filter_map(|place| Some((place, plan.get(place)?.word))) {
            let mut now = model.inputs[word as usize];
            if let Some(earlier) = held.iter().position(|row| row.word == word) {
                let Held { change, .. } = held.swap_remove(earlier);
                add(&mut now, 1.0, &change);
                pending.push((INPUTS, word, rate, change));
            }
            held.push(Held { word, last_window: place + reach, now, change: [0.0; DIM] });
        }
        // The others are words of the neighbouring pieces.
        let hold = |word| {
            held.iter().position(|row| row.word == word).unwrap_or_else(|| {
                let now = model.inputs[word as usize];
                held.push(Held { word, last_window: *next + reach, now, change: [0.0; DIM] });
                held.len() - 1
            })
        };
        let context: Vec<_> = window.context().map(hold).collect();

        pending.extend(once(&window.word).chain(window.noise).map(|&word| (OUTPUTS, word, rate, [0.0; DIM])));
        let mut changes = Vec::with_capacity(context.len());
        if let Some(documents) = &model.documents {
            let mut sum = documents[window.document];
            context.iter().for_each(|&row| add(&mut sum, 1.0, &held[row].now));
            let change = model.predict(&sum.map(|sum| sum / (1 + context.len()) as f32), window, pending, loss);
            model.documents.iter_mut().for_each(|documents| add(&mut documents[window.document], 1.0, &change));
            changes.resize(context.len(), change);
        } else {
            for &row in &context {
                changes.push(model.predict(&held[row].now, window, pending, loss));
            }
        }
        for (&row, change) in context.iter().zip(&changes) {
            add(&mut held[row].now, 1.0, change);
            add(&mut held[row].change, 1.0, change);
        }

        *next += 1;
        let leaving = held.extract_if(.., |row| row.last_window < *next || plan.get(*next).is_none());
        pending.extend(leaving.map(|row| (INPUTS, row.word, rate, row.change)));
    }
}

#[inline(always)]
fn dot(a: &Row, b: &Row) -> f32 {
    let mut sums = [0.0; LANES];
    for (a, b) in a.as_chunks::<LANES>().0.iter().zip(b.as_chunks::<LANES>().0) {
        sums = from_fn(|lane| sums[lane] + a[lane] * b[lane]);
    }
    sums.iter().sum()
}

#[inline(always)]
fn add(target: &mut Row, scale: f32, source: &Row) {
    target.iter_mut().zip(source).for_each(|(target, source)| *target += scale * source);
}

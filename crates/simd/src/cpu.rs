use std::num::NonZero;
use std::sync::{Arc, Mutex, PoisonError};

use nuggets_core::{Error, Precision, Result, require};
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::{Isa, RowsMut, Simd, Token};

const MAX_THREADS: usize = 1024;
/// The multiplies that take about as long as handing work to another thread and waiting for it.
const MIN_SHARE: usize = 250_000;

/// The CPU as a device: an instruction set, a precision and a pool of threads.
#[derive(Clone, Debug)]
pub struct Cpu {
    isa: Isa,
    precision: Precision,
    token: Token,
    pool: Arc<ThreadPool>,
    threads: usize,
}

nuggets_core::host_device!(
    Cpu,
    f32,
    fn enter<R: Send>(&self, work: impl FnOnce() -> R + Send) -> R {
        if self.threads == 1 { work() } else { self.pool.install(work) }
    },
    fn shares(&self) -> usize {
        self.threads
    },
    fn side_by_side<T: Send>(&self, parts: &mut [T], work: impl Fn(&Self, &mut T) + Sync) {
        let share = self.at_most(self.threads / parts.len().max(1));
        self.fan_out(parts, &|part| work(&share, part));
    }
);

impl Cpu {
    /// All cores, with the best instruction set that they have.
    pub fn new(precision: Precision) -> Result<Self> {
        Self::with(Isa::best(), precision, Self::cores())
    }

    /// A chosen instruction set and thread count. Fails if this CPU lacks the instructions.
    pub fn with(isa: Isa, precision: Precision, threads: usize) -> Result<Self> {
        require!((1..=MAX_THREADS).contains(&threads), "the thread count must be 1 to {MAX_THREADS}, not {threads}");
        let token = Token::new(isa, precision)
            .ok_or_else(|| Error::Device(format!("this CPU lacks {isa}; the best that it has is {}", Isa::best())))?;
        let pool =
            ThreadPoolBuilder::new().num_threads(threads).thread_name(|index| format!("nuggets-{index}")).build();
        let pool = pool.map_err(|cause| Error::Device(format!("cannot start {threads} threads: {cause}")))?;
        Ok(Self { isa, precision, token, pool: Arc::new(pool), threads })
    }

    /// How many threads this process can run at once.
    pub fn cores() -> usize {
        std::thread::available_parallelism().map_or(1, NonZero::get)
    }

    /// The instruction set in use.
    pub fn isa(&self) -> Isa {
        self.isa
    }

    /// The precision of matrix products.
    pub fn precision(&self) -> Precision {
        self.precision
    }

    /// How many operands of a matrix product share 32 bits, and so one multiply: 2 where bf16 is in the hardware.
    pub fn operands_per_word(&self) -> usize {
        if self.isa.fastest_precision() == Precision::Bf16 && self.precision == Precision::Bf16 { 2 } else { 1 }
    }

    /// The number of threads.
    pub fn threads(&self) -> usize {
        self.threads
    }

    /// How many threads work of so many multiplies would repay, on any machine.
    #[inline(always)]
    pub fn threads_worth(multiplies: usize) -> usize {
        (multiplies / MIN_SHARE).max(1)
    }

    /// The same device, with only the threads that work of so many multiplies repays.
    #[must_use]
    pub fn for_work(&self, multiplies: usize) -> Self {
        self.at_most(Self::threads_worth(multiplies))
    }

    /// The same device, using no more than so many of its threads.
    #[must_use]
    pub fn at_most(&self, threads: usize) -> Self {
        Self { threads: threads.clamp(1, self.threads), ..self.clone() }
    }

    #[doc(hidden)]
    pub fn token(&self) -> Token {
        self.token
    }

    /// Runs `work`, which must be `#[inline(always)]`, on every task, with the instructions of `s` enabled.
    ///
    /// Each thread takes the next task when it is free. A lone task runs on the calling thread.
    pub fn for_each<S: Simd, T>(
        &self,
        s: S,
        tasks: impl IntoIterator<Item = T, IntoIter: Send>,
        work: impl Fn(T) + Sync,
    ) {
        self.for_each_with(
            s,
            &mut [(); MAX_THREADS],
            tasks,
            #[inline(always)]
            |(), task| work(task),
        );
    }

    /// Like [`for_each`](Self::for_each), and each thread has one element of `scratch` to itself.
    pub fn for_each_with<S: Simd, W: Send, T>(
        &self,
        s: S,
        scratch: &mut [W],
        tasks: impl IntoIterator<Item = T, IntoIter: Send>,
        work: impl Fn(&mut W, T) + Sync,
    ) {
        let tasks = tasks.into_iter();
        let workers = self.threads().min(tasks.size_hint().1.unwrap_or(usize::MAX));
        let run = |scratch: &mut W, task| {
            s.vectorized(
                #[inline(always)]
                || work(scratch, task),
            );
        };
        if workers == 1 {
            return tasks.for_each(|task| run(&mut scratch[0], task));
        }
        let queue = Mutex::new(tasks);
        let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
        self.fan_out(&mut scratch[..workers], &|scratch| {
            while let Some(task) = next() {
                run(scratch, task);
            }
        });
    }

    /// Runs `work`, which must be `#[inline(always)]` and do little with each value, on every row and its index.
    pub fn for_each_row<S: Simd>(&self, s: S, rows: RowsMut, work: impl Fn(usize, &mut [f32]) + Sync) {
        self.for_each(
            s,
            rows.light_bands(),
            #[inline(always)]
            |(top, mut band)| {
                for row in 0..band.height() {
                    work(top + row, band.row_mut(row));
                }
            },
        );
    }

    /// Runs `drain` on a thread for each worker. Joins keep their jobs on the stack, so nothing is allocated.
    fn fan_out<W: Send>(&self, workers: &mut [W], drain: &(dyn Fn(&mut W) + Sync)) {
        match workers {
            [] => {}
            [only] => drain(only),
            _ => {
                let (first, second) = workers.split_at_mut(workers.len() / 2);
                self.pool.join(|| self.fan_out(first, drain), || self.fan_out(second, drain));
            }
        }
    }
}

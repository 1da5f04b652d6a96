//! Ctrl-C, and the SIGTERM with which a scheduler ends a job.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::{flag, low_level};

/// Puts these signals off while there is work to lose. At other times they end the process at once, as usual.
pub struct Interrupt {
    is_fatal: Arc<AtomicBool>,
    is_pending: Arc<AtomicBool>,
    signal: Arc<AtomicUsize>,
}

impl Interrupt {
    pub fn new() -> io::Result<Self> {
        let this = Self { is_fatal: Arc::new(true.into()), is_pending: Arc::default(), signal: Arc::default() };
        for signal in [SIGINT, SIGTERM] {
            flag::register_conditional_default(signal, this.is_fatal.clone())?;
            flag::register_usize(signal, this.signal.clone(), signal as usize)?;
            flag::register(signal, this.is_pending.clone())?;
        }
        Ok(this)
    }

    /// From now on a signal only sets [`pending`](Self::pending). So does a second: `timeout` sends each one twice.
    pub fn defer(&self) {
        self.is_fatal.store(false, Ordering::SeqCst);
    }

    pub fn pending(&self) -> &AtomicBool {
        &self.is_pending
    }

    /// Lets a signal that was put off end the process, so that a calling script stops too.
    pub fn deliver(&self) -> io::Result<()> {
        self.is_fatal.store(true, Ordering::SeqCst);
        match self.signal.load(Ordering::SeqCst) {
            0 => Ok(()),
            signal => low_level::emulate_default_handler(signal as i32),
        }
    }
}

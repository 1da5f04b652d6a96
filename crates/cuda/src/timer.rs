use std::time::Duration;

use cudarc::driver::sys::{self, CUevent_flags};
use nuggets_core::Result;

use crate::Cuda;
use crate::status::Status;
use crate::stream::Event;

/// A stopwatch on the GPU's own clock.
pub struct Timer {
    start: Event,
    end: Event,
}

impl Timer {
    /// A timer for work on this device.
    pub fn new(cuda: &Cuda) -> Result<Self> {
        let event = || Event::new(&cuda.0.stream, CUevent_flags::CU_EVENT_DEFAULT);
        Ok(Self { start: event()?, end: event()? })
    }

    /// How long the GPU takes over what `work` queues. Waits for it.
    pub fn time(&mut self, work: impl FnOnce() -> Result<()>) -> Result<Duration> {
        self.start.record()?;
        work()?;
        self.end.record()?;
        self.end.wait()?;
        let mut milliseconds = 0.0;
        // SAFETY: both events are alive and complete.
        unsafe { sys::cuEventElapsedTime_v2(&mut milliseconds, self.start.raw.0, self.end.raw.0) }
            .or_cannot("read the GPU's clock")?;
        Ok(Duration::from_secs_f32(milliseconds.max(0.0) / 1e3))
    }
}

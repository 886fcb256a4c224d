//! Brings a stream of samples to one rate, without shifting it in time.

use rubato::audioadapter_buffers::direct::InterleavedSlice;
use rubato::{Fft, FixedSync, Resampler as _, WindowFunction};

use super::damaged;
use crate::AudioError;

/// The input that is transformed at once. A longer one gives a steeper filter.
const CHUNKS_A_SECOND: usize = 10;

pub(super) struct Resampler {
    to: u32,
    /// For the rate of the latest samples, if that is another.
    stage: Option<Stage>,
}

struct Stage {
    from: u32,
    filter: Fft<f32>,
    waiting: Vec<f32>,
    /// The output that is still to be dropped, because the filter delays what it is given.
    delay: usize,
    taken: u64,
    given: u64,
}

impl Resampler {
    pub fn new(to: u32) -> Self {
        Self { to, stage: None }
    }

    /// Takes samples of the rate `from`, and appends to `out` what is ready.
    pub fn push(&mut self, from: u32, samples: &[f32], out: &mut Vec<f32>) -> Result<(), AudioError> {
        if self.stage.as_ref().is_some_and(|stage| stage.from != from) {
            self.flush(out)?;
        }
        if from == self.to {
            out.extend_from_slice(samples);
            return Ok(());
        }
        let stage = match &mut self.stage {
            Some(stage) => stage,
            unset => unset.insert(Stage::new(from, self.to)?),
        };
        stage.taken += samples.len() as u64;
        stage.waiting.extend_from_slice(samples);
        stage.run(out)
    }

    /// Appends the rest.
    pub fn flush(&mut self, out: &mut Vec<f32>) -> Result<(), AudioError> {
        let Some(mut stage) = self.stage.take() else { return Ok(()) };
        let owed = (stage.taken * u64::from(self.to) / u64::from(stage.from)).saturating_sub(stage.given);
        let end = out.len() + owed as usize;
        while out.len() < end {
            stage.waiting.resize(stage.filter.input_frames_next(), 0.0);
            stage.run(out)?;
        }
        out.truncate(end);
        Ok(())
    }
}

impl Stage {
    fn new(from: u32, to: u32) -> Result<Self, AudioError> {
        let (chunk, window) = (from as usize / CHUNKS_A_SECOND, WindowFunction::BlackmanHarris2);
        let filter = Fft::new_custom(from as usize, to as usize, chunk, 1, 1, window, FixedSync::Both);
        let filter = filter.map_err(damaged)?;
        Ok(Self { from, delay: filter.output_delay(), filter, waiting: Vec::new(), taken: 0, given: 0 })
    }

    fn run(&mut self, out: &mut Vec<f32>) -> Result<(), AudioError> {
        let length = self.filter.input_frames_next();
        for chunk in self.waiting.chunks_exact(length) {
            let chunk = InterleavedSlice::new(chunk, 1, length).map_err(damaged)?;
            let made = self.filter.process(&chunk, None).map_err(damaged)?.take_data();
            let early = self.delay.min(made.len());
            self.delay -= early;
            self.given += (made.len() - early) as u64;
            out.extend_from_slice(&made[early..]);
        }
        self.waiting.drain(..self.waiting.len() / length * length);
        Ok(())
    }
}

//! Cuts a recording at its pauses into stretches that a model can take, and tells sound from silence.

use std::ops::Range;
use std::path::Path;

use crate::{AudioError, Recording, SPEECH_RATE, Segment};

pub(crate) const SECOND: usize = SPEECH_RATE as usize;
/// Loudness is measured over this many samples.
const FRAME: usize = SECOND / 10;
/// The level of the last two bits of a 16-bit sample. Nothing below it is sound.
const SILENT: f32 = 4e-9;
/// Sound is this many times louder than the quietest frame. A steady hiss, hum or tone never varies so much.
const CONTRAST: f32 = 1.6;
/// The frames that are kept on either side of sound.
const MARGIN: usize = 3;
/// How many seconds a model's times may be off.
const SLACK: f64 = 1.0;

/// Consecutive samples of a recording.
#[derive(Clone)]
pub(crate) struct Stretch {
    /// The samples that come before it.
    offset: u64,
    pub samples: Vec<f32>,
}

impl Stretch {
    /// In seconds from the start of the recording.
    pub fn start(&self) -> f64 {
        self.offset as f64 / SECOND as f64
    }

    pub fn seconds(&self) -> f64 {
        self.samples.len() as f64 / SECOND as f64
    }

    pub fn part(&self, range: Range<usize>) -> Self {
        Self { offset: self.offset + range.start as u64, samples: self.samples[range].to_vec() }
    }

    /// The middle of the quietest moment within `range`, and the latest of equally quiet ones.
    pub fn pause(&self, range: Range<usize>) -> usize {
        const STEP: usize = FRAME / 5;
        const STEPS: usize = 15;
        let levels = Vec::from_iter(self.samples[range.clone()].chunks_exact(STEP).map(level));
        let moments = levels.windows(STEPS).map(|levels| levels.iter().sum::<f32>()).enumerate().rev();
        let quietest = moments.min_by(|a, b| a.1.total_cmp(&b.1));
        quietest.map_or(range.end, |(step, _)| range.start + (step + STEPS / 2) * STEP)
    }

    /// Without the silence at its ends; `None` if it is all silence.
    pub fn trimmed(&self) -> Option<Self> {
        let sound = self.sound().frames(0.0..self.seconds())?;
        Some(
            self.part(sound.start.saturating_sub(MARGIN) * FRAME..self.samples.len().min((sound.end + MARGIN) * FRAME)),
        )
    }

    /// Takes segments whose times count from the stretch's start, and gives them with the recording's times, which
    /// are drawn in to their sound. One that lies in silence is invented, and is dropped.
    pub fn place(&self, segments: impl IntoIterator<Item = Segment>) -> Vec<Segment> {
        let sound = self.sound();
        let absolute = |seconds: f64| ((self.start() + seconds.clamp(0.0, self.seconds())) * 100.0).round() / 100.0;
        let place = |Segment { start, end, text }| {
            let end = f64::max(start, end);
            sound.frames(start - SLACK..end + SLACK).filter(|_| text.chars().any(char::is_alphanumeric))?;
            let (start, end) = sound.frames(start..end).map_or((start, end), |frames| {
                (start.max(seconds(frames.start.saturating_sub(1))), end.min(seconds(frames.end + 1)))
            });
            Some(Segment { start: absolute(start), end: absolute(end), text: String::from(text.trim()) })
        };
        segments.into_iter().filter_map(place).collect()
    }

    fn sound(&self) -> Sound {
        let levels = Vec::from_iter(self.samples.chunks_exact(FRAME).map(level));
        let threshold = (CONTRAST * levels.iter().copied().fold(f32::MAX, f32::min)).max(SILENT);
        Sound(levels.iter().map(|&level| level > threshold).collect())
    }
}

/// For each frame of a stretch, whether it has sound.
struct Sound(Vec<bool>);

impl Sound {
    /// From the first to the last frame with sound during these seconds.
    fn frames(&self, during: Range<f64>) -> Option<Range<usize>> {
        let [first, end] = [during.start, during.end].map(|at| at / seconds(1));
        let mut loud = (first as usize..self.0.len().min(end.ceil() as usize)).filter(|&frame| self.0[frame]);
        let first = loud.next()?;
        Some(first..loud.next_back().unwrap_or(first) + 1)
    }
}

fn seconds(frames: usize) -> f64 {
    (frames * FRAME) as f64 / SECOND as f64
}

/// The mean square of the steps between samples, in which an offset, hum and rumble count for little.
fn level(samples: &[f32]) -> f32 {
    samples.windows(2).map(|pair| (pair[1] - pair[0]).powi(2)).sum::<f32>() / samples.len() as f32
}

/// The stretches of a recording that have sound, in order.
pub(crate) struct Stretches {
    recording: Recording,
    /// What has been read and not yet given.
    rest: Stretch,
    longest: usize,
}

impl Stretches {
    /// No stretch is longer than `longest` samples.
    pub fn open(path: &Path, longest: usize) -> Result<Self, AudioError> {
        let rest = Stretch { offset: 0, samples: Vec::new() };
        Ok(Self { recording: Recording::open(path, SPEECH_RATE)?, rest, longest })
    }

    pub fn read(&mut self) -> Result<Option<Stretch>, AudioError> {
        loop {
            while self.rest.samples.len() <= self.longest && self.recording.read(&mut self.rest.samples)? {}
            let cut = match self.rest.samples.len() {
                0 => return Ok(None),
                length if length <= self.longest => length,
                _ => self.rest.pause(self.longest - (self.longest / 4).min(30 * SECOND)..self.longest),
            };
            let rest = self.rest.part(cut..self.rest.samples.len());
            let mut stretch = std::mem::replace(&mut self.rest, rest);
            stretch.samples.truncate(cut);
            if let Some(stretch) = stretch.trimmed() {
                return Ok(Some(stretch));
            }
        }
    }

    /// As [`Recording::finish`].
    pub fn finish(&self) -> Result<f64, AudioError> {
        self.recording.finish()
    }
}

//! The picture of 30 s of sound that the encoder reads: the logarithm of its power in each band, every 10 ms.

use std::f32::consts::PI;
use std::sync::Arc;

use rayon::prelude::*;
use realfft::{RealFftPlanner, RealToComplex};

use super::checkpoint::STATES;
use crate::SPEECH_RATE;

const FRAMES: usize = 2 * STATES;
const WINDOW: usize = 400;
const HOP: usize = 160;
/// The powers of ten that are kept below the peak.
const RANGE: f32 = 8.0;
const LEAST_LOGARITHM: f32 = -10.0;

pub(super) struct Mel {
    transform: Arc<dyn RealToComplex<f32>>,
    hann: Vec<f32>,
    /// For each band, its first frequency and the weights from there on.
    bands: Vec<(usize, Vec<f32>)>,
}

impl Mel {
    pub fn new(bands: usize) -> Self {
        let hann = (0..WINDOW).map(|at| (PI * at as f32 / WINDOW as f32).sin().powi(2)).collect();
        // Slaney's scale is linear up to 1 kHz, which is 15, and grows by a factor of 6.4 in each 27 above.
        let top = 15.0 + 27.0 * (SPEECH_RATE as f32 / 2000.0).log(6.4);
        let hertz =
            |mel: f32| if mel < 15.0 { mel * 1000.0 / 15.0 } else { 1000.0 * 6.4_f32.powf((mel - 15.0) / 27.0) };
        let spacing = SPEECH_RATE as f32 / WINDOW as f32;
        let triangle = |band: usize| {
            let [low, middle, high] = [0, 1, 2].map(|edge| hertz(top * (band + edge) as f32 / (bands + 1) as f32));
            let first = (low / spacing).ceil() as usize;
            let inside = (first..=WINDOW / 2).map(|bin| bin as f32 * spacing).take_while(|&at| at < high);
            let height = |at: f32| f32::min((at - low) / (middle - low), (high - at) / (high - middle));
            (first, inside.map(|at| height(at) * 2.0 / (high - low)).collect())
        };
        Self {
            transform: RealFftPlanner::new().plan_fft_forward(WINDOW),
            hann,
            bands: (0..bands).map(triangle).collect(),
        }
    }

    /// A row of bands for each frame. Silence fills the time after `samples`.
    pub fn picture(&self, samples: &[f32]) -> Vec<f32> {
        let (bands, transform) = (self.bands.len(), &self.transform);
        let mut picture = vec![LEAST_LOGARITHM; FRAMES * bands];
        let sounding = (samples.len() + WINDOW / 2).div_ceil(HOP).min(FRAMES);
        picture[..sounding * bands].par_chunks_mut(bands).enumerate().for_each_init(
            || (transform.make_input_vec(), transform.make_output_vec(), transform.make_scratch_vec()),
            |(input, spectrum, scratch), (frame, row)| {
                for (at, (input, weight)) in input.iter_mut().zip(&self.hann).enumerate() {
                    // A frame is centred on its time, and the sound is mirrored at its start.
                    *input = samples.get((frame * HOP + at).abs_diff(WINDOW / 2)).map_or(0.0, |sample| sample * weight);
                }
                // It fails only for buffers of other lengths than it has made.
                let _ = transform.process_with_scratch(input, spectrum, scratch);
                for (value, (first, weights)) in row.iter_mut().zip(&self.bands) {
                    let powers = spectrum[*first..].iter().zip(weights).map(|(bin, weight)| bin.norm_sqr() * weight);
                    *value = powers.sum::<f32>().log10().max(LEAST_LOGARITHM);
                }
            },
        );
        let floor = picture.iter().copied().fold(f32::MIN, f32::max) - RANGE;
        picture.iter_mut().for_each(|value| *value = (value.max(floor) + 4.0) / 4.0);
        picture
    }
}

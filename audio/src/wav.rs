//! Writes WAV files of one channel and 16 bits.

use std::fs::File;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};

use crate::{AudioError, write_unique};

const HEADER_BYTES: usize = 44;

/// Writes `pieces` of samples from -1 to 1, as they come, to a WAV file with a [new name](write_unique) in `folder`.
pub fn write_wav(
    folder: &Path,
    rate: u32,
    pieces: impl IntoIterator<Item = Result<Vec<f32>, AudioError>>,
) -> Result<PathBuf, AudioError> {
    write_unique(folder, "wav", |path| {
        let failed = |cause| AudioError::io("write", path)(cause);
        let (mut file, mut count) = (File::create(path).map_err(failed)?, 0);
        file.write_all(&[0; HEADER_BYTES]).map_err(failed)?;
        for samples in pieces {
            let samples = samples?;
            file.write_all(&Vec::from_iter(bytes(&samples))).map_err(failed)?;
            count += samples.len() as u64;
        }
        file.rewind().and_then(|()| file.write_all(&header(rate, count))).map_err(failed)
    })
}

/// What goes before this many samples. Past 4 GiB it states the greatest length, which readers take as "to the end".
pub(crate) fn header(rate: u32, samples: u64) -> Vec<u8> {
    let length = |more: u64| u32::try_from(2 * samples + more).unwrap_or(u32::MAX).to_le_bytes();
    let (pcm_and_mono, frame_bytes_and_bits) = ([1, 0, 1, 0], [2, 0, 16, 0]);
    let format =
        [16_u32.to_le_bytes(), pcm_and_mono, rate.to_le_bytes(), (2 * rate).to_le_bytes(), frame_bytes_and_bits];
    [&b"RIFF"[..], &length(HEADER_BYTES as u64 - 8), b"WAVEfmt ", format.as_flattened(), b"data", &length(0)].concat()
}

pub(crate) fn bytes(samples: &[f32]) -> impl Iterator<Item = u8> {
    samples.iter().flat_map(|sample| ((sample * 32_768.0).round() as i16).to_le_bytes())
}

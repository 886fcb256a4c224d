//! Writes WAV files of one channel and 16 bits, and mends the headers of those that are read.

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

/// Rewrites the start of a file whose sound runs to its end though its header does not say so, and tells if it is one:
/// RF64, the form for over 4 GiB, or what a recorder leaves that is stopped before it has filled in the lengths.
pub(crate) fn mend(head: &mut [u8]) -> bool {
    const ENDLESS: [u8; 4] = [0xFF; 4];
    let length = |at: usize| Some(u32::from_le_bytes(*head.get(at + 4..)?.first_chunk()?) as usize);
    let mut chunks = std::iter::successors(Some(12_usize), |&at| {
        at.checked_add(8)?.checked_add(length(at)?.checked_next_multiple_of(2)?)
    });
    let Some(data) = chunks.find(|&at| length(at).is_some() && head[at..].starts_with(b"data")) else { return false };
    let is_endless = match &head[..4] {
        b"RF64" | b"BW64" => true,
        b"RIFF" => length(data) == Some(0) && length(0) <= Some(data),
        _ => false,
    };
    if is_endless {
        head[..8].copy_from_slice([*b"RIFF", ENDLESS].as_flattened());
        head[data + 4..][..4].copy_from_slice(&ENDLESS);
    }
    is_endless
}

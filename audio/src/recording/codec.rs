//! Turns a track's packets into one channel of samples.

use std::ops::RangeInclusive;

use opus_rs::OpusDecoder;
use opus_rs::multistream::{ChannelMappingTable, MultistreamDecoder};
use symphonia::core::codecs::audio::well_known::*;
use symphonia::core::codecs::audio::{AudioCodecId, AudioCodecParameters, AudioDecoder, AudioDecoderOptions};
use symphonia::core::errors::Error as MediaError;
use symphonia::core::formats::Track;
use symphonia::core::packet::Packet;
use symphonia::core::units::TimeBase;

use super::damaged;
use crate::AudioError;

pub(super) const RARE: &str = "a rare codec";
/// A header that states another is damaged, and would make a small file last for days.
const RATES: RangeInclusive<u32> = 2_000..=768_000;
const OPUS_RATE: u32 = 48_000;
/// The longest packet, of 120 ms.
const OPUS_FRAMES: usize = 5_760;

pub(super) struct Codec {
    pub track: u32,
    /// Of the latest packet.
    pub rate: u32,
    pub clock: Option<TimeBase>,
    /// What the clock would show at the start of the recording.
    pub origin: Option<f64>,
    decoder: Decoder,
    interleaved: Vec<f32>,
    /// The frames in the latest packet that was sound.
    frames: usize,
}

enum Decoder {
    Symphonia(Box<dyn AudioDecoder>),
    Opus(Box<OpusDecoder>),
    /// With the number of channels.
    Surround(MultistreamDecoder, usize),
}

impl Codec {
    pub fn new(track: &Track) -> Result<Self, AudioError> {
        let sound = track.codec_params.as_ref().and_then(|codec| codec.audio()).ok_or(AudioError::NoSound)?;
        let decoder = match sound.codec {
            CODEC_ID_OPUS => opus(sound).map_err(damaged)?,
            codec => match decoder(sound) {
                Ok(decoder) => Decoder::Symphonia(decoder),
                Err(MediaError::Unsupported(_)) => return Err(AudioError::Codec(name(codec))),
                Err(cause) => return Err(damaged(cause)),
            },
        };
        let rate = sound.sample_rate.filter(|rate| sound.codec != CODEC_ID_OPUS && RATES.contains(rate));
        // The times of an MP3's packets are only counted, at the rate of the first.
        let (rate, clock) = (rate.unwrap_or(OPUS_RATE), track.time_base.filter(|_| sound.codec != CODEC_ID_MP3));
        Ok(Self { track: track.id, rate, clock, origin: None, decoder, interleaved: Vec::new(), frames: 0 })
    }

    /// Replaces `mono` by the packet's sound. If the packet is damaged it gives false, and about as much silence.
    pub fn decode(&mut self, packet: &Packet, mono: &mut Vec<f32>) -> Result<bool, AudioError> {
        let all = &mut self.interleaved;
        let shape = match &mut self.decoder {
            Decoder::Symphonia(decoder) => decoder.decode(packet).ok().map(|sound| {
                sound.copy_to_vec_interleaved(all);
                self.rate = sound.spec().rate();
                (sound.frames(), sound.num_planes())
            }),
            Decoder::Opus(decoder) => {
                all.resize(OPUS_FRAMES, 0.0);
                decoder.decode(&packet.data, OPUS_FRAMES, all).ok().map(|frames| (frames, 1))
            }
            Decoder::Surround(decoder, channels) => {
                all.resize(OPUS_FRAMES * *channels, 0.0);
                decoder.decode(&packet.data, OPUS_FRAMES, all).ok().map(|frames| (frames, *channels))
            }
        };
        if !RATES.contains(&self.rate) {
            return Err(damaged(format_args!("it states {} samples a second", self.rate)));
        }
        // The MP3 that follows may have another rate, which its decoder would refuse for good.
        if let (None, Decoder::Symphonia(old)) = (shape, &mut self.decoder)
            && old.codec_params().codec == CODEC_ID_MP3
        {
            *old = decoder(old.codec_params()).map_err(damaged)?;
        }
        mono.clear();
        match shape {
            Some((frames, channels)) => {
                self.frames = frames;
                mix(&mut all[..frames * channels], channels.max(1), mono);
            }
            None => mono.resize(self.frames.max(self.rate as usize / 100), 0.0),
        }
        Ok(shape.is_some())
    }
}

fn decoder(sound: &AudioCodecParameters) -> Result<Box<dyn AudioDecoder>, MediaError> {
    // MP3 files are often joined end to end, and trimming to the first one's length would drop the others.
    let options = AudioDecoderOptions::default().gapless(sound.codec != CODEC_ID_MP3);
    symphonia::default::get_codecs().make_audio_decoder(sound, &options)
}

fn opus(sound: &AudioCodecParameters) -> Result<Decoder, &'static str> {
    // RFC 7845: the header has the number of channels at byte 9, and their mapping from byte 18 on.
    let header = sound.extra_data.as_deref().and_then(|header| Some((header.get(9)?, header.get(18..)?)));
    match header {
        Some((&channels, [family @ 1..=255, mapping @ ..])) => {
            let table = ChannelMappingTable::parse(*family, channels, mapping).ok_or("its Opus header is cut short")?;
            Ok(Decoder::Surround(MultistreamDecoder::new(OPUS_RATE as i32, table)?, channels.into()))
        }
        _ => Ok(Decoder::Opus(Box::new(OpusDecoder::new(OPUS_RATE as i32, 1)?))),
    }
}

/// Appends the mean of the channels.
fn mix(interleaved: &mut [f32], channels: usize, mono: &mut Vec<f32>) {
    for sample in &mut *interleaved {
        *sample = if sample.is_finite() { sample.clamp(-1.0, 1.0) } else { 0.0 };
    }
    let frames = interleaved.chunks_exact(channels);
    mono.extend(frames.clone().map(|frame| frame.iter().sum::<f32>() / channels as f32));
    // A balanced microphone on a stereo input gives two channels that cancel.
    let energy = |samples: &[f32]| samples.iter().map(|sample| sample * sample).sum::<f32>();
    if channels == 2 && energy(mono) * 100.0 < energy(interleaved) {
        mono.iter_mut().zip(frames).for_each(|(sample, frame)| *sample = frame[0]);
    }
}

fn name(codec: AudioCodecId) -> &'static str {
    match codec {
        CODEC_ID_AAC => "HE-AAC, or AAC with more than two channels",
        CODEC_ID_AC3 | CODEC_ID_EAC3 | CODEC_ID_AC4 | CODEC_ID_TRUEHD => "Dolby Digital",
        CODEC_ID_DCA => "DTS",
        CODEC_ID_MP1 | CODEC_ID_MP2 => "MPEG layer 1 or 2",
        CODEC_ID_SPEEX => "Speex",
        CODEC_ID_WMA => "WMA",
        _ => RARE,
    }
}

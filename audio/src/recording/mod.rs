//! Reads a file of sound as one channel at one rate, a packet at a time.

mod codec;
mod endless;
mod resampler;
mod tags;

use std::fs::File;
use std::io::{self, Cursor, ErrorKind, Read, Seek};
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use ragstone_engine::still_working;
use symphonia::core::errors::Error as MediaError;
use symphonia::core::formats::probe::Hint;
use symphonia::core::formats::well_known::{FORMAT_ID_FLAC, FORMAT_ID_ISOMP4, FORMAT_ID_MKV, FORMAT_ID_WAVE};
use symphonia::core::formats::{FormatReader, Track, TrackType};
use symphonia::core::io::{MediaSource, MediaSourceStream, ReadOnlySource};
use symphonia::core::packet::Packet;

use self::codec::Codec;
use self::resampler::Resampler;
pub(crate) use self::tags::Tags;
use crate::AudioError;

/// The samples in a second of what speech models hear.
pub const SPEECH_RATE: u32 = 16_000;
/// A loss of fewer seconds is a glitch, such as the first frame of an MP3 that was cut from a stream.
const LEAST_LOSS: f64 = 1.0;
/// A damaged time could otherwise ask for any amount of silence.
const LONGEST_GAP: f64 = 60.0;
/// A WAV file that was written to a pipe states about this many bytes, or more, whatever it holds.
const ENDLESS_BYTES: u64 = 0x7F00_0000;
/// Enough for the chunks that come before the sound in a WAV file.
const HEAD_BYTES: u64 = 8192;

static PARSING: AtomicUsize = AtomicUsize::new(0);

/// The sound of a WAV, AIFF, MP3, FLAC, Ogg, MP4 or Matroska file, whose content tells its format.
pub struct Recording {
    format: Box<dyn FormatReader>,
    codec: Codec,
    resampler: Resampler,
    /// Of the latest packet, at the codec's rate.
    mono: Vec<f32>,
    stated_seconds: Option<f64>,
    seconds: f64,
    lost_seconds: f64,
    has_ended: bool,
    /// Its container could not be read to its end.
    is_broken: bool,
}

impl Recording {
    /// Opens it, to be read at `rate` samples a second.
    pub fn open(path: &Path, rate: u32) -> Result<Self, AudioError> {
        let _parsing = Parsing::start();
        let (format, is_broken) = open_demuxer(path)?;
        Ok(Self { is_broken, ..Self::new(format, rate)? })
    }

    pub(crate) fn from_source(source: Box<dyn MediaSource>, rate: u32) -> Result<Self, AudioError> {
        let _parsing = Parsing::start();
        Self::new(demuxer(source)?, rate)
    }

    fn new(format: Box<dyn FormatReader>, rate: u32) -> Result<Self, AudioError> {
        let (codec, stated_seconds) = (Codec::new(track(&*format)?)?, stated_seconds(&*format));
        let (resampler, mono) = (Resampler::new(rate), Vec::new());
        Ok(Self {
            format,
            codec,
            resampler,
            mono,
            stated_seconds,
            seconds: 0.0,
            lost_seconds: 0.0,
            has_ended: false,
            is_broken: false,
        })
    }

    /// Appends the next samples to `out`. It is false once there are no more.
    ///
    /// A damaged packet becomes silence, so that later times hold.
    pub fn read(&mut self, out: &mut Vec<f32>) -> Result<bool, AudioError> {
        let _parsing = Parsing::start();
        if self.has_ended {
            return Ok(false);
        }
        match self.format.next_packet() {
            Ok(Some(packet)) if packet.track_id == self.codec.track => {
                self.fill_gap(&packet, out)?;
                let is_sound = self.codec.decode(&packet, &mut self.mono)?;
                let seconds = self.mono.len() as f64 / f64::from(self.codec.rate);
                self.seconds += seconds;
                self.lost_seconds += if is_sound { 0.0 } else { seconds };
                self.resampler.push(self.codec.rate, &self.mono, out)?;
            }
            Ok(Some(_)) => {}
            // Ogg files may be chained, each with its own codec.
            Err(MediaError::ResetRequired) => self.codec = Codec::new(track(&*self.format)?)?,
            Ok(None) => self.has_ended = true,
            Err(MediaError::IoError(cause)) if cause.kind() == ErrorKind::UnexpectedEof => self.has_ended = true,
            Err(cause) if self.seconds == 0.0 || matches!(cause, MediaError::IoError(_)) => return Err(damaged(cause)),
            Err(_) => (self.has_ended, self.is_broken) = (true, true),
        }
        if self.has_ended {
            self.resampler.flush(out)?;
        }
        Ok(true)
    }

    /// Puts silence where packets are missing before this one.
    fn fill_gap(&mut self, packet: &Packet, out: &mut Vec<f32>) -> Result<(), AudioError> {
        let Some(time) = self.codec.clock.map(|clock| clock.calc_time_saturating(packet.pts).as_secs_f64()) else {
            return Ok(());
        };
        let gap = time - *self.codec.origin.get_or_insert(time - self.seconds) - self.seconds;
        if gap >= LEAST_LOSS {
            let filled = gap.min(LONGEST_GAP);
            self.resampler.push(self.codec.rate, &vec![0.0; (filled * f64::from(self.codec.rate)) as usize], out)?;
            (self.seconds, self.codec.origin) = (self.seconds + filled, None);
            // In these a gap is a pause of the recorder; in the others, pages or frames that were passed over as damaged.
            let is_pause = [FORMAT_ID_MKV, FORMAT_ID_ISOMP4].contains(&self.format.format_info().format);
            self.lost_seconds += if is_pause { 0.0 } else { gap };
        }
        Ok(())
    }

    /// Once it has been read, its length in seconds; an error if a part was damaged or cut off.
    pub fn finish(&self) -> Result<f64, AudioError> {
        let lost = self.lost_seconds + self.stated_seconds.map_or(0.0, |stated| (stated - self.seconds).max(0.0));
        let milliseconds = (self.seconds * 1000.0).round();
        match lost {
            LEAST_LOSS.. => Err(AudioError::Incomplete { seconds: lost }),
            _ if self.is_broken => Err(AudioError::BrokeOff { seconds: self.seconds }),
            _ => Ok(milliseconds / 1000.0),
        }
    }
}

/// Marks the time in which a stranger's bytes are parsed, which a loader's time limit must cover.
pub(crate) struct Parsing(());

impl Parsing {
    fn start() -> Self {
        still_working();
        PARSING.fetch_add(1, Relaxed);
        Self(())
    }

    pub fn is_under_way() -> bool {
        PARSING.load(Relaxed) > 0
    }
}

impl Drop for Parsing {
    fn drop(&mut self) {
        PARSING.fetch_sub(1, Relaxed);
    }
}

/// With whether the file is broken. A demuxer that can seek looks at the end first, and refuses a file that is cut off.
fn open_demuxer(path: &Path) -> Result<(Box<dyn FormatReader>, bool), AudioError> {
    let first = || demuxer(open(path, true)?)?.next_packet().map_err(damaged);
    // A pipe can be opened only once.
    let is_broken = path.is_file() && matches!(first(), Err(AudioError::Damaged(_)));
    Ok((demuxer(open(path, !is_broken)?)?, is_broken))
}

fn open(path: &Path, may_seek: bool) -> Result<Box<dyn MediaSource>, AudioError> {
    let opened = || -> io::Result<Box<dyn MediaSource>> {
        let (mut file, mut head) = (File::open(path)?, Vec::new());
        (&mut file).take(HEAD_BYTES).read_to_end(&mut head)?;
        if endless::mend(&mut head) || !(may_seek && file.is_seekable()) {
            return Ok(Box::new(ReadOnlySource::new(Cursor::new(head).chain(file))));
        }
        file.rewind()?;
        Ok(Box::new(file))
    };
    opened().map_err(AudioError::io("read", path))
}

fn demuxer(source: Box<dyn MediaSource>) -> Result<Box<dyn FormatReader>, AudioError> {
    let (probe, stream) = (symphonia::default::get_probe(), MediaSourceStream::new(source, Default::default()));
    probe.probe(&Hint::new(), stream, Default::default(), Default::default()).map_err(|cause| match cause {
        MediaError::Unsupported(what) if what.ends_with("wave format") => AudioError::Codec(codec::RARE),
        MediaError::Unsupported(what) if what.contains("(probe)") => damaged("it starts like none of them"),
        cause => damaged(cause),
    })
}

fn track(format: &dyn FormatReader) -> Result<&Track, AudioError> {
    let track = format.default_track(TrackType::Audio).or_else(|| format.first_track(TrackType::Audio));
    track.ok_or(AudioError::NoSound)
}

/// Only from the formats that know it; the others estimate.
fn stated_seconds(format: &dyn FormatReader) -> Option<f64> {
    let track = track(format).ok()?;
    let sound = track.codec_params.as_ref()?.audio()?;
    let is_exact = match format.format_info().format {
        FORMAT_ID_WAVE => {
            let frame_bits = u64::from(sound.bits_per_coded_sample.or(sound.bits_per_sample).unwrap_or(8))
                * sound.channels.as_ref()?.count() as u64;
            track.num_frames?.saturating_mul(frame_bits) / 8 < ENDLESS_BYTES
        }
        other => [FORMAT_ID_FLAC, FORMAT_ID_ISOMP4].contains(&other),
    };
    seconds_of(track).filter(|_| is_exact)
}

fn seconds_of(track: &Track) -> Option<f64> {
    Some(track.time_base?.calc_duration_saturating(track.duration?).as_secs_f64())
}

fn damaged(cause: impl ToString) -> AudioError {
    AudioError::Damaged(cause.to_string())
}

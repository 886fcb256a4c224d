//! A folder in which recordings are made.

use std::path::{Path, PathBuf};
use std::process::Command;

use ragstone_audio::{AudioError, Recording, SPEECH_RATE};
use tempfile::TempDir;

pub const SECOND: usize = SPEECH_RATE as usize;

pub struct Studio(TempDir);

impl Studio {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        std::fs::write(self.path(name), bytes).unwrap();
        self.path(name)
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    /// Speaks into the WAV file `name`.
    pub fn say(&self, name: &str, voice: &str, text: &str) -> PathBuf {
        self.run(Command::new("espeak-ng").args(["-v", voice, "-s", "140", "-w", name, text]), name)
    }

    /// Runs ffmpeg with `arguments`, which are split at spaces, to make the file `name`.
    pub fn convert(&self, arguments: &str, name: &str) -> PathBuf {
        self.run(Command::new("ffmpeg").args(["-v", "error", "-y"]).args(arguments.split_whitespace()).arg(name), name)
    }

    /// A WAV file of `seconds` of faint hiss, in which each of `sounds` starts at its second.
    pub fn arrange(&self, name: &str, seconds: usize, sounds: &[(usize, &Path)]) -> PathBuf {
        let mut random = fastrand::Rng::with_seed(1);
        let mut all = Vec::from_iter((0..seconds * SECOND).map(|_| (random.f32() - 0.5) / 500.0));
        for (start, sound) in sounds {
            all[start * SECOND..].iter_mut().zip(samples(sound).unwrap()).for_each(|(sum, sample)| *sum += sample);
        }
        let raw = self.write("raw", Vec::from_iter(all.iter().flat_map(|sample| sample.to_le_bytes())));
        let made = self.convert("-f f32le -ar 16000 -i raw", name);
        std::fs::remove_file(raw).unwrap();
        made
    }

    fn run(&self, command: &mut Command, name: &str) -> PathBuf {
        let ran = command.current_dir(self.0.path()).output();
        assert!(ran.as_ref().is_ok_and(|ran| ran.status.success()), "{command:?} is needed and failed: {ran:?}");
        self.path(name)
    }
}

/// All of a file's sound, as a speech model hears it.
pub fn samples(path: &Path) -> Result<Vec<f32>, AudioError> {
    let (mut recording, mut samples) = (Recording::open(path, SPEECH_RATE)?, Vec::new());
    while recording.read(&mut samples)? {}
    recording.finish().map(|_| samples)
}

pub fn seconds(path: &Path) -> f64 {
    samples(path).unwrap().len() as f64 / SECOND as f64
}

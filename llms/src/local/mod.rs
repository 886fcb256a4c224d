//! Models of the Llama family that run on this machine's processor. candle reads their files, and the kernels do the sums.

mod checkpoint;
mod decoder;
mod error;
mod gguf;
mod linear;
mod prompt;
mod safetensors;
mod sampler;
mod shape;

use std::mem;
use std::sync::Arc;

use parking_lot::Mutex;
use ragstone_engine::{Error, Provider, Registry};
use ragstone_kernels::Isa;
use ragstone_support::hub::{FilesError, ModelFiles};

use self::checkpoint::Checkpoint;
use self::decoder::{Decoder, Memory};
pub use self::error::LocalLlmError;
use self::error::Result;
use self::prompt::Prompter;
use self::shape::Shape;
use crate::{BaseLLM, Cancel, Delta, Finish, Limits, LlmError, LlmRequest, Reason, Request, Usage};

/// A longer request takes a processor minutes to read. An entry's `context` raises it, up to the model's own.
const USUAL: Limits = Limits { context: 4096, output: 512, tools: false };

/// A model from Hugging Face, a folder or a GGUF file.
pub struct LocalLlm {
    decoder: Decoder,
    prompter: Prompter,
    limits: Limits,
    /// Of the last request, with which the next often begins.
    memory: Mutex<Memory>,
}

struct Parts {
    shape: Shape,
    prompter: Prompter,
    checkpoint: Box<dyn Checkpoint>,
}

impl LocalLlm {
    /// Loads the model, fetching it first if it is not in the cache. The name is `owner/name`, `owner/name/FILE.gguf`,
    /// or a path that is absolute or starts with a dot.
    pub fn load(request: &LlmRequest) -> Result<Self, Error> {
        Self::from_files(request).map_err(|cause| Error::model(&request.entry.name, cause))
    }

    fn from_files(LlmRequest { entry, on_download }: &LlmRequest) -> Result<Self> {
        let files = |name: &str| ModelFiles::find(name, true, on_download.clone());
        let Parts { shape, prompter, checkpoint } = match entry.name.rsplit_once(['/', '\\']) {
            _ if !entry.name.to_lowercase().ends_with(".gguf") => safetensors::open(&files(&entry.name)?)?,
            split => {
                let (place, file) = split.unwrap_or((".", &entry.name));
                let beside = files(if place.is_empty() { "/" } else { place })?;
                let missing = || FilesError::unreadable(entry.name.as_ref())("there is no such file");
                gguf::open(&beside.optional(file)?.ok_or_else(missing)?, &beside)?
            }
        };
        let limits = entry.limits(Limits { context: USUAL.context.min(shape.context), ..USUAL });
        let limits = Limits { context: limits.context.min(shape.context), tools: false, ..limits };
        let decoder = Decoder::load(shape, &*checkpoint, Isa::configured()?)?;
        Ok(Self { decoder, prompter, limits, memory: Mutex::default() })
    }

    fn reply(
        &self,
        memory: &mut Memory,
        prompt: &[u32],
        request: &Request,
        cancel: &Cancel,
        sink: &mut dyn FnMut(Delta),
    ) -> Result<Finish, LlmError> {
        let known = memory.tokens.iter().zip(prompt).take_while(|(a, b)| a == b).count().min(prompt.len() - 1);
        memory.tokens.truncate(known);
        let most =
            request.max_tokens.unwrap_or(usize::MAX).min(self.limits.output).min(self.limits.context - prompt.len());
        let (mut unread, mut random) = (prompt[known..].to_vec(), fastrand::Rng::new());
        let (mut text, mut usage) =
            (self.prompter.tokenizer.decode_stream(true), Usage { input: prompt.len() as u64, output: 0 });
        for _ in 0..most {
            let scores = self.decoder.read(memory, &unread, cancel)?;
            let token = sampler::pick(&scores, request.temperature.unwrap_or(0.0), &mut random)?;
            usage.output += 1;
            if self.prompter.ends.contains(&token) {
                return Ok(Finish { reason: Reason::Done, usage });
            }
            text.step(token).map_err(LocalLlmError::Tokenize)?.into_iter().for_each(|text| sink(Delta::Text(text)));
            unread = vec![token];
        }
        Ok(Finish { reason: Reason::Length, usage })
    }
}

impl BaseLLM for LocalLlm {
    fn limits(&self) -> Limits {
        self.limits
    }

    fn generate(&self, request: &Request, cancel: &Cancel, sink: &mut dyn FnMut(Delta)) -> Result<Finish, LlmError> {
        if !request.tools.is_empty() {
            return Err(LlmError::Unsupported("tools"));
        }
        if request.messages.iter().any(|message| !message.attachments.is_empty()) {
            return Err(LlmError::Unsupported("images"));
        }
        let prompt = self.prompter.conversation(&request.messages)?;
        if prompt.len() >= self.limits.context {
            return Err(LlmError::ContextFull(format!("{} tokens of {}", prompt.len(), self.limits.context)));
        }
        if prompt.is_empty() || prompt.iter().any(|&token| token as usize >= self.decoder.shape.vocabulary) {
            return Err(LocalLlmError::Part("tokenizer".to_owned()).into());
        }
        // Taken out, so that a call from another thread starts anew and does not wait.
        let kept = || self.memory.lock();
        let mut memory = mem::take(&mut *kept());
        let finish = self.reply(&mut memory, &prompt, request, cancel, sink);
        *kept() = memory;
        finish
    }

    fn count_tokens(&self, text: &str) -> usize {
        self.prompter.tokens(text).map_or(text.len(), |tokens| tokens.len())
    }
}

pub(crate) fn register(registry: &mut Registry) {
    let provider = Provider::<dyn BaseLLM>::plain("candle", |request| Ok(Arc::new(LocalLlm::load(request)?)));
    registry.register(provider.claiming(["*"]));
}

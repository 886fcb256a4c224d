//! A reply as a stream for async code, on any runtime.

use std::sync::Arc;
use std::thread;

use futures::channel::mpsc;
use futures::{Stream, StreamExt};

use crate::{BaseLLM, Cancel, Delta, Finish, LlmError, Request};

/// An item of [`stream`].
#[derive(Clone, Debug, PartialEq)]
pub enum Streamed {
    /// A piece of the reply.
    Delta(Delta),
    /// The last item of a whole reply.
    Finish(Finish),
}

struct CancelOnDrop(Cancel);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

/// Runs `llm` on a thread of its own. The stream ends with a [`Streamed::Finish`] or an error, and dropping it cancels.
pub fn stream(
    llm: Arc<dyn BaseLLM>,
    request: Request,
) -> impl Stream<Item = Result<Streamed, LlmError>> + Send + Unpin {
    let ((items, queue), cancel) = (mpsc::unbounded(), Cancel::default());
    let guard = CancelOnDrop(cancel.clone());
    thread::spawn(move || {
        let generate =
            || llm.generate(&request, &cancel, &mut |delta| _ = items.unbounded_send(Ok(Streamed::Delta(delta))));
        let finish = ragstone_engine::caught(generate);
        let finish = finish.unwrap_or_else(|_| Err(LlmError::Other("the model's provider panicked".into())));
        _ = items.unbounded_send(finish.map(Streamed::Finish));
    });
    queue.inspect(move |_| _ = &guard)
}

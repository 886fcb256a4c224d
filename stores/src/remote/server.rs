//! Talking to a database server: connections that are kept between calls, pages of sources, and the format's version.

use parking_lot::Mutex;
use ragstone_engine::{Error, Result, SourceEntry, SourceStream};

/// Of the tables and keys on a server.
pub(crate) const FORMAT: u32 = 1;
/// More than this many idle connections are closed, as a server allows only so many.
const MOST_IDLE: usize = 16;

pub(crate) struct Pool<C>(Mutex<Vec<C>>);

impl<C> Default for Pool<C> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<C> Pool<C> {
    /// Runs `work`, which must be safe to repeat, on a kept connection or else a new one, and gives that back with
    /// the result. The server may have closed a kept one, so after a failure on that a new one is tried.
    pub fn lease<T, E>(
        &self,
        connect: impl Fn() -> Result<C, E>,
        work: impl Fn(&mut C) -> Result<T, E>,
    ) -> Result<(C, T), E> {
        let run = |mut connection| work(&mut connection).map(|result| (connection, result));
        let kept = self.0.lock().pop();
        kept.and_then(|connection| run(connection).ok()).map_or_else(|| run(connect()?), Ok)
    }

    pub fn give_back(&self, connection: C) {
        let mut idle = self.0.lock();
        if idle.len() < MOST_IDLE {
            idle.push(connection);
        }
    }
}

/// Refuses what a later ragstone has written.
pub(crate) fn check_format(found: u32) -> Result<()> {
    if found <= FORMAT { Ok(()) } else { Err(Error::NewerFormat { found, supported: FORMAT }) }
}

/// The sources of each page that `next` gives.
pub(crate) fn paged<'a>(next: impl FnMut() -> Option<Result<Vec<SourceEntry>>> + 'a) -> SourceStream<'a> {
    Box::new(
        std::iter::from_fn(next)
            .flat_map(|page| page.map_or_else(|error| vec![Err(error)], |page| page.into_iter().map(Ok).collect())),
    )
}

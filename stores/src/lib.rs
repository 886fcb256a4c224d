//! Where ragstone keeps chunks and vectors.

#[cfg(feature = "arrow")]
pub mod arrow;
pub mod bench;
pub mod conformance;
mod filtering;
mod keyword;
#[cfg(feature = "lance")]
mod lance;
mod local;
mod memory;
pub mod pending;
#[cfg(feature = "postgres")]
mod postgres;
#[cfg(feature = "redis")]
mod redis;
#[cfg(any(feature = "lance", feature = "postgres", feature = "redis"))]
mod remote;
mod validate;
mod vector_index;

use std::sync::{Arc, OnceLock};

use ragstone_engine::{BaseStore, Provider, Registry, Result, StoreRequest};

pub use keyword::matching_spans;
pub use local::LocalStore;
pub use memory::MemoryStore;
#[cfg(any(feature = "lance", feature = "postgres", feature = "redis"))]
pub use remote::RemoteError;

#[cfg(feature = "lance")]
pub use self::lance::LanceStore;
#[cfg(feature = "postgres")]
pub use self::postgres::PostgresStore;
#[cfg(feature = "redis")]
pub use self::redis::RedisStore;

/// The provider of a store that is a cargo feature. Without the feature, it says how to build it.
macro_rules! on_server {
    ($feature:literal, $open:expr) => {
        Provider::<dyn BaseStore>::plain($feature, |_request| {
            #[cfg(feature = $feature)]
            return Ok(Arc::new($open(_request)?));
            #[cfg(not(feature = $feature))]
            return Err(ragstone_engine::Error::NotBuilt { feature: $feature });
        })
    };
}

/// Registers this crate's providers.
pub fn register(registry: &mut Registry) {
    let store =
        |id, open: fn(&StoreRequest) -> Arc<dyn BaseStore>| Provider::plain(id, move |request| Ok(open(request)));
    registry
        .register(store("local", |request| Arc::new(LocalStore::new(&request.folder))))
        .register(store("hnsw", |request| Arc::new(LocalStore::with_hnsw(&request.folder))))
        .register(store("memory", |_| Arc::new(MemoryStore::new())));
    registry
        .register(on_server!("lance", LanceStore::for_request).claiming(["lance", "s3"]))
        .register(
            on_server!("postgres", |request: &StoreRequest| PostgresStore::new(&request.address))
                .claiming(["postgres", "postgresql"]),
        )
        .register(on_server!("redis", |request: &StoreRequest| RedisStore::new(&request.address)).claiming([
            "redis",
            "rediss",
            "redis+cluster",
            "rediss+cluster",
        ]));
}

/// A failure is not remembered. Threads that race may each make the value, and none waits for another.
fn get_or_try_init<T>(cell: &OnceLock<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(value) => Ok(value),
        None => make().map(|value| cell.get_or_init(|| value)),
    }
}

//! Listens, serves, and drains.

use std::net::{SocketAddr, TcpListener};
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use axum::serve::Listener;
use axum::{Router, middleware};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use ragstone_engine::{BoxError, Index};
use tokio::net::TcpStream;
use tokio::sync::watch;

use crate::state::State;
use crate::{Options, ServerError, api, guard, mcp, metrics, page};

const SHORTEST_TOKEN: usize = 16;
const GLANCE: Duration = Duration::from_millis(50);
/// It is also how long an idle connection stays open.
const SLOWEST_HEAD: Duration = Duration::from_secs(20);
/// Below the time that Kubernetes allows between SIGTERM and SIGKILL.
const LONGEST_DRAIN: Duration = Duration::from_secs(25);

/// An HTTP server that has its port. Connections wait until it [runs](Self::run_until).
pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
    router: Router,
}

impl Server {
    /// Also loads the index's model, so that the first search is as fast as any.
    pub fn bind(index: &Index, options: Options) -> Result<Self, ServerError> {
        let address = options.address;
        match &options.token {
            None if !address.ip().to_canonical().is_loopback() => return Err(ServerError::NeedsToken(address)),
            Some(token) if token.len() < SHORTEST_TOKEN || !token.bytes().all(|byte| byte.is_ascii_graphic()) => {
                return Err(ServerError::WeakToken(SHORTEST_TOKEN));
            }
            _ => {}
        }
        let bound = TcpListener::bind(address).and_then(|listener| Ok((listener.local_addr()?, listener)));
        let (address, listener) = bound.map_err(|cause| ServerError::Bind { address, cause })?;
        if index.snapshot()?.model().is_some() {
            index.embedder()?;
        }
        let state = Arc::new(State::new(index, options));
        let private = api::routes().merge(mcp::routes(&state)?).merge(metrics::routes());
        let router = private
            .route_layer(middleware::from_fn_with_state(Arc::clone(&state), guard::check_token))
            .merge(page::routes())
            .merge(api::public_routes())
            .fallback(api::no_route)
            .method_not_allowed_fallback(api::no_method)
            .layer(middleware::from_fn_with_state(Arc::clone(&state), guard::admit))
            .with_state(state);
        Ok(Self { listener, address, router })
    }

    /// With the port that the system chose, if 0 was asked for.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Serves until `stop` is set. It then takes no new connection, and gives those in flight 25 seconds to finish.
    pub fn run_until(self, stop: &AtomicBool) -> Result<(), ServerError> {
        block_on(async {
            self.listener.set_nonblocking(true)?;
            let mut listener = tokio::net::TcpListener::from_std(self.listener)?;
            let (mut glance, (drain, _)) = (tokio::time::interval(GLANCE), watch::channel(()));
            while !stop.load(Ordering::Relaxed) {
                tokio::select! {
                    (stream, _) = Listener::accept(&mut listener) => drop(tokio::spawn(converse(stream, self.router.clone(), drain.subscribe()))),
                    _ = glance.tick() => {}
                }
            }
            drop(listener);
            drain.send_replace(());
            Ok(tokio::time::timeout(LONGEST_DRAIN, drain.closed())
                .await
                .map_err(|_| "some requests were still in flight when it stopped")?)
        })
    }
}

/// Serves one connection. Once `draining` changes, its request in flight is its last.
async fn converse(stream: TcpStream, router: Router, mut draining: watch::Receiver<()>) {
    _ = stream.set_nodelay(true);
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(SLOWEST_HEAD);
    let mut connection = pin!(http.serve_connection(TokioIo::new(stream), TowerToHyperService::new(router)));
    tokio::select! {
        _ = connection.as_mut() => return,
        _ = draining.changed() => connection.as_mut().graceful_shutdown(),
    }
    // A client that breaks off has nobody to tell.
    _ = connection.await;
}

/// On a thread and a runtime of its own, since the caller may be inside another.
pub(crate) fn block_on(work: impl Future<Output = Result<(), BoxError>> + Send) -> Result<(), ServerError> {
    let run = || {
        // Its threads only move bytes, so one serves several cores.
        let threads = thread::available_parallelism().map_or(1, |cores| cores.get().div_ceil(4));
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(threads).enable_all().build()?;
        (runtime.block_on(work), runtime.shutdown_background()).0
    };
    thread::scope(|scope| scope.spawn(run).join())
        .unwrap_or_else(|_| Err("it crashed".into()))
        .map_err(ServerError::Failed)
}

//! Real NATS servers, and stores and nodes that use them.

use crate::harness::{Pairs, Service};
use async_nats::jetstream::stream::Config;
use portent::store::{JetStreamOptions, JetStreamStore, StoreError};
use prometheus::Registry;
use std::fs;
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::time::{Duration, Instant};
use tempfile::TempDir;

pub struct Nats {
    pub addresses: Vec<SocketAddr>,
    folder: TempDir,
    processes: Vec<Child>,
}

/// The first answer that is something.
#[track_caller]
pub fn eventually<T>(mut ask: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(120);
    loop {
        if let Some(answer) = ask() {
            return answer;
        }
        assert!(Instant::now() < deadline, "it did not happen in time");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// On a loopback address of its own, so that no other test takes the port while its server is down.
fn free_address() -> SocketAddr {
    let host = Ipv4Addr::new(127, fastrand::u8(1..), fastrand::u8(..), fastrand::u8(1..255));
    TcpListener::bind((host, 0)).unwrap().local_addr().unwrap()
}

/// On a thread of its own, as the caller's may have a runtime already.
fn block_on<T: Send>(work: impl Future<Output = T> + Send) -> T {
    let run = || tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(work);
    std::thread::scope(|scope| scope.spawn(run).join().unwrap())
}

pub fn node(url: &str, variables: Pairs) -> Service {
    Service::with(&[&[("PORTENT_NATS_URL", url)], variables].concat())
}

pub async fn open(options: &JetStreamOptions, folder: &Path) -> Result<JetStreamStore, StoreError> {
    JetStreamStore::open(options, folder, &Registry::new()).await
}

pub fn options(url: &str) -> JetStreamOptions {
    JetStreamOptions::new(url.parse().unwrap())
}

impl Nats {
    /// A server that never fails need not sync.
    pub fn lone() -> Self {
        Self::start(1, "", "")
    }

    /// A server on a copy of another's files.
    pub fn with_files(files: &Path) -> Self {
        let mut nats = Self::lone();
        nats.kill(0);
        crate::formats::copy_folder(files, &nats.folder.path().join("0"));
        nats.resume(0);
        nats
    }

    /// Of new NATS 2.10 servers that start at the same moment, one now and then never joins the others.
    pub fn cluster() -> Self {
        eventually(|| Some(Self::start(3, "sync_interval: always", "")).filter(Self::can_place_three_replicas))
    }

    fn can_place_three_replicas(&self) -> bool {
        let probe = Config { name: "probe".into(), num_replicas: 3, ..Config::default() };
        block_on(async {
            let jetstream = self.jetstream().await;
            let placed = async {
                while jetstream.create_stream(&probe).await.is_err() {
                    tokio::time::sleep(Duration::from_millis(100)).await;
                }
            };
            tokio::time::timeout(Duration::from_secs(15), placed).await.is_ok()
        })
    }

    /// With more settings, for JetStream and for the server.
    pub fn start(count: usize, jetstream: &str, server: &str) -> Self {
        let [addresses, routes] = [(); 2].map(|()| Vec::from_iter((0..count).map(|_| free_address())));
        let mut nats = Self { addresses, folder: tempfile::tempdir().unwrap(), processes: Vec::new() };
        let urls = Vec::from_iter(routes.iter().map(|route| format!("nats://{route}")));
        for (at, (address, route)) in nats.addresses.iter().zip(&routes).enumerate() {
            let store = nats.folder.path().join(at.to_string());
            let mut config = format!(
                "server_name: s{at}\nlisten: \"{address}\"\nlog_file: {:?}\n{server}\n\
                 jetstream {{\nstore_dir: {store:?}\n{jetstream}\n}}\n",
                nats.file(at, "log")
            );
            if count > 1 {
                // A node that was told of the other servers would go round its relay.
                config += &format!("cluster {{ name: c, listen: \"{route}\", routes: {urls:?}, no_advertise: true }}");
            }
            fs::write(nats.file(at, "conf"), config).unwrap();
        }
        nats.processes = (0..count).map(|at| nats.launch(at)).collect();
        nats
    }

    pub fn url(&self) -> String {
        Vec::from_iter(self.addresses.iter().map(|address| format!("nats://{address}"))).join(",")
    }

    pub fn kill(&mut self, at: usize) {
        self.processes[at].kill().unwrap();
        self.processes[at].wait().unwrap();
    }

    pub fn resume(&mut self, at: usize) {
        self.processes[at] = self.launch(at);
    }

    pub async fn jetstream(&self) -> async_nats::jetstream::Context {
        async_nats::jetstream::new(async_nats::connect(Vec::from_iter(self.url().split(','))).await.unwrap())
    }

    /// Which server leads the log, once all that run are up to date.
    pub fn leader(&self) -> usize {
        eventually(|| {
            let log = block_on(async { self.jetstream().await.get_stream("portent").await }).ok()?;
            let cluster = log.cached_info().cluster.as_ref()?;
            assert_eq!(log.cached_info().config.num_replicas, self.addresses.len());
            cluster.replicas.iter().all(|replica| replica.current).then_some(())?;
            cluster.leader.as_ref()?[1..].parse().ok()
        })
    }

    fn launch(&self, at: usize) -> Child {
        let program = std::env::var_os("NATS_SERVER").expect("NATS_SERVER names the program; see .ci/install-nats");
        let mut process = Command::new(program).arg("--config").arg(self.file(at, "conf")).spawn().unwrap();
        eventually(|| {
            assert_eq!(process.try_wait().unwrap(), None, "nats-server has stopped");
            TcpStream::connect(self.addresses[at]).ok()
        });
        process
    }

    fn file(&self, at: usize, extension: &str) -> PathBuf {
        self.folder.path().join(format!("{at}.{extension}"))
    }
}

impl Drop for Nats {
    fn drop(&mut self) {
        for process in &mut self.processes {
            let _ = process.kill().and_then(|()| process.wait());
        }
        for at in (0..self.processes.len()).filter(|_| std::thread::panicking()) {
            let log = fs::read_to_string(self.file(at, "log")).unwrap_or_default();
            log.lines().filter(|line| !line.contains("[INF]")).for_each(|line| println!("s{at}: {line}"));
        }
    }
}

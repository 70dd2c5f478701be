//! A TCP proxy between a node and NATS, through which a test simulates failures of the network.

use std::io::{Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex};
use std::thread;

const EXPECTATION: &[u8] = b"Nats-Expected-Last-Subject-Sequence";

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Open,
    /// Nothing gets through, and no connection is closed. What is held back is delivered later.
    Blocked,
    /// Requests get through, and answers are held back.
    RequestsOnly,
    /// The server is not told what sequence number a write expects, so it lets every writer through.
    NoSequenceCheck,
}

type SharedMode = Arc<(Mutex<Mode>, Condvar)>;

pub struct Relay {
    pub url: String,
    switch: SharedMode,
}

impl Relay {
    pub fn to(servers: &[SocketAddr], mode: Mode) -> Self {
        let switch = Arc::new((Mutex::new(mode), Condvar::new()));
        let listen = |&server: &SocketAddr| {
            let (listener, switch) = (TcpListener::bind("127.0.0.1:0").unwrap(), switch.clone());
            let url = format!("nats://{}", listener.local_addr().unwrap());
            thread::spawn(move || {
                for client in listener.incoming().flatten() {
                    if let Ok(server) = TcpStream::connect(server) {
                        forward(&client, &server, &switch, &[Mode::Blocked]);
                        forward(&server, &client, &switch, &[Mode::Blocked, Mode::RequestsOnly]);
                    }
                }
            });
            url
        };
        Self { url: Vec::from_iter(servers.iter().map(listen)).join(","), switch }
    }

    pub fn set(&self, mode: Mode) {
        *self.switch.0.lock().unwrap() = mode;
        self.switch.1.notify_all();
    }
}

fn forward(from: &TcpStream, to: &TcpStream, switch: &SharedMode, held_in: &'static [Mode]) {
    let (mut from, mut to, switch) = (from.try_clone().unwrap(), to.try_clone().unwrap(), switch.clone());
    let _ = to.set_nodelay(true);
    thread::spawn(move || {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(len @ 1..) = from.read(&mut buffer) {
            let mode = *switch.1.wait_while(switch.0.lock().unwrap(), |mode| held_in.contains(mode)).unwrap();
            while mode == Mode::NoSequenceCheck
                && let Some(at) = buffer[..len].windows(EXPECTATION.len()).position(|bytes| bytes == EXPECTATION)
            {
                buffer[at] = b'X';
            }
            if to.write_all(&buffer[..len]).is_err() {
                break;
            }
        }
        let _ = to.shutdown(Shutdown::Write);
    });
}

//! The idempotency keys that a stream remembers.

use crate::observation::Name;
use hashlink::LinkedHashMap;
use serde::{Deserialize, Serialize};
use std::hash::RandomState;

const REMEMBERED: usize = 10_000;

/// A client's name for a write, and a digest of its observations.
#[derive(Clone)]
pub struct Key {
    pub name: Name,
    pub digest: [u8; 16],
}

/// By name, oldest first: the digest, and the stream's `seq` after that write.
#[derive(Default, Serialize, Deserialize)]
pub struct Keys(LinkedHashMap<Name, ([u8; 16], u64), RandomState>);

impl Keys {
    pub fn remember(&mut self, key: &Key, seq: u64) {
        self.0.insert(key.name.clone(), (key.digest, seq));
        if self.0.len() > REMEMBERED {
            self.0.pop_front();
        }
    }

    /// Whether the key was used for the same observations, and the `seq` that it was answered with.
    pub fn recall(&self, key: &Key) -> Option<(bool, u64)> {
        self.0.get(&key.name).map(|&(digest, seq)| (digest == key.digest, seq))
    }
}

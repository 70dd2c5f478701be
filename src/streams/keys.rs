//! The idempotency keys that a stream remembers.

use crate::observation::Name;
use compact_str::format_compact;
use hashlink::LinkedHashMap;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use std::hash::RandomState;

const REMEMBERED: usize = 10_000;

/// A client's name for a write, and a digest of its observations.
#[derive(Clone)]
pub struct Key {
    pub name: Name,
    pub digest: [u8; 16],
}

/// What became of the write that first had a key.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct FirstUse {
    pub digest: [u8; 16],
    /// The stream's `seq` after it.
    pub seq: u64,
}

/// By name, oldest first.
#[derive(Default, Serialize, Deserialize)]
pub struct Keys(LinkedHashMap<Name, FirstUse, RandomState>);

impl Key {
    /// Two writes of one name are the same write if they have the same `content`.
    pub fn new(name: Name, content: &[u8]) -> Self {
        let digest = Sha256::digest(content);
        Self { name, digest: std::array::from_fn(|at| digest[at]) }
    }
}

impl Keys {
    pub fn remember(&mut self, key: &Key, seq: u64) {
        self.0.insert(key.name.clone(), FirstUse { digest: key.digest, seq });
        if self.0.len() > REMEMBERED {
            self.0.pop_front();
        }
    }

    pub fn recall(&self, key: &Key) -> Option<FirstUse> {
        // Logs of format 3 have a header's key with its quotes.
        self.0.get(&key.name).or_else(|| self.0.get(&format_compact!("\"{}\"", key.name))).copied()
    }
}

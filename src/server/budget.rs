//! Sharing out memory and cores among requests, so that overload is refused and nobody crowds out the rest.

use super::extract::INLINE_BYTES;
use super::limits::Bound;
use super::problem::{Code, Problem};
use super::tokens::Rights;
use crate::streams::blocking;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use tokio::sync::Semaphore;

/// Streams are told apart by a hash of their names, so that a request adds to no map. Few will have one share in common.
const SHARES: usize = 16_384;

/// The bytes that may be held for requests at once. A quarter is kept for small ones.
pub struct Budget {
    small: Room,
    large: Room,
    most_small_bytes: usize,
    hasher: RandomState,
}

/// One stream may take half of it.
struct Room {
    size: usize,
    used: AtomicUsize,
    shares: Box<[AtomicUsize]>,
}

/// What one request holds, until this is dropped.
pub struct Claim {
    budget: Arc<Budget>,
    share: usize,
    bytes: usize,
}

/// Turns at work that leaves the async threads. Small work does not wait behind large.
pub struct Turns {
    small: Semaphore,
    large: Semaphore,
}

impl Budget {
    pub fn new(bytes: usize) -> Self {
        let small = bytes / 4;
        Self {
            small: Room::new(small),
            large: Room::new(bytes - small),
            most_small_bytes: INLINE_BYTES.min(small / 8),
            hasher: RandomState::new(),
        }
    }

    /// A claim of no bytes so far.
    fn claim(self: &Arc<Self>, stream: &str) -> Claim {
        Claim { budget: self.clone(), share: self.hasher.hash_one(stream) as usize % SHARES, bytes: 0 }
    }

    /// Readers have one share among them, so that they cannot take a stream's from its writers.
    pub fn claim_for(self: &Arc<Self>, rights: Rights, stream: &str) -> Claim {
        self.claim(if rights == Rights::ReadOnly { "" } else { stream })
    }

    pub fn used(&self) -> usize {
        self.small.used.load(Relaxed) + self.large.used.load(Relaxed)
    }

    /// Where a claim of this size counts, and for how much. None counts for more than a share, so any fits when alone.
    fn place(&self, bytes: usize) -> (&Room, usize) {
        let room = if bytes <= self.most_small_bytes { &self.small } else { &self.large };
        (room, bytes.min(room.size / 2))
    }
}

impl Room {
    fn new(size: usize) -> Self {
        Self { size, used: 0.into(), shares: (0..SHARES).map(|_| 0.into()).collect() }
    }

    fn take(&self, share: usize, bytes: usize) -> Result<(), Problem> {
        let add = |used: &AtomicUsize, most| {
            used.fetch_update(Relaxed, Relaxed, |used| Some(used + bytes).filter(|&used| used <= most)).is_ok()
        };
        let (code, whose) = if !add(&self.shares[share], self.size / 2) {
            (Code::Busy, "this stream has its share of")
        } else if !add(&self.used, self.size) {
            self.shares[share].fetch_sub(bytes, Relaxed);
            (Code::Unavailable, "the service is at")
        } else {
            return Ok(());
        };
        let detail = format!("{whose} `max_bytes_in_flight`; try again shortly, with fewer requests at once");
        Err(Problem::new(code, detail).past(Bound::MaxBytesInFlight))
    }

    fn give_back(&self, share: usize, bytes: usize) {
        self.shares[share].fetch_sub(bytes, Relaxed);
        self.used.fetch_sub(bytes, Relaxed);
    }
}

impl Claim {
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// If there is no room, the claim stays as it was.
    pub fn grow(&mut self, more: usize) -> Result<(), Problem> {
        let ((from, before), (to, after)) = (self.budget.place(self.bytes), self.budget.place(self.bytes + more));
        if std::ptr::eq(from, to) {
            to.take(self.share, after - before)?;
        } else {
            to.take(self.share, after)?;
            from.give_back(self.share, before);
        }
        self.bytes += more;
        Ok(())
    }

    /// Hands over all that it holds.
    pub fn split_off(&mut self) -> Self {
        Self { budget: self.budget.clone(), share: self.share, bytes: std::mem::take(&mut self.bytes) }
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let (room, bytes) = self.budget.place(self.bytes);
        room.give_back(self.share, bytes);
    }
}

impl Turns {
    pub fn new() -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Self { small: Semaphore::new(cores), large: Semaphore::new(cores) }
    }

    /// Does work on so many bytes: at once if they are few and it is not slow by its nature, and else in its turn.
    pub async fn run<T>(&self, bytes: usize, is_slow: bool, work: impl FnOnce() -> T) -> T {
        let turns = match (bytes > INLINE_BYTES, is_slow) {
            (true, _) => &self.large,
            (false, true) => &self.small,
            (false, false) => return work(),
        };
        let _turn = turns.acquire().await;
        blocking(true, work)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn claims_stay_within_the_budget_and_all_comes_back() {
        let (budget, mut random, mut claims) =
            (Arc::new(Budget::new(1 << 20)), fastrand::Rng::with_seed(1), Vec::new());
        let mut refused = 0;
        for _ in 0..20_000 {
            if claims.len() < 40 {
                claims.push(budget.claim(&random.u8(..5).to_string()));
            }
            let (at, scale) = (random.usize(..claims.len()), random.u32(1..21));
            match random.u8(..8) {
                0 => drop(claims.swap_remove(at)),
                _ => refused += usize::from(claims[at].grow(random.usize(..1 << scale)).is_err()),
            }
            assert!(budget.used() <= 1 << 20);
        }
        drop(claims);
        assert!(refused > 0 && budget.used() == 0);
        assert!((0..5).all(|stream| budget.claim(&stream.to_string()).grow(1 << 30).is_ok()));
    }
}

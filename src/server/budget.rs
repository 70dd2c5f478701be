//! The memory that requests may hold, so that overload is refused and no stream starves the others.

use super::extract::INLINE_BYTES;
use super::limits::Bound;
use super::problem::{Code, Problem};
use super::tokens::Rights;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Streams are told apart by a hash of their names, so that a request adds to no map. Few will have one share in common.
const SHARES: usize = 16_384;

/// The bytes that may be held for requests at once. A quarter is kept for small ones.
pub struct Budget {
    small: Pool,
    large: Pool,
    most_small_bytes: usize,
    hasher: RandomState,
}

/// One stream may take half of it.
struct Pool {
    size: usize,
    used: AtomicUsize,
    shares: Box<[AtomicUsize]>,
}

/// Where some bytes are counted, and for how much.
struct Charge<'a> {
    pool: &'a Pool,
    bytes: usize,
}

/// What one request holds, until this is dropped.
pub struct Reservation {
    budget: Arc<Budget>,
    share: usize,
    bytes: usize,
}

impl Budget {
    pub fn new(bytes: usize) -> Self {
        let small = bytes / 4;
        Self {
            small: Pool::new(small),
            large: Pool::new(bytes - small),
            most_small_bytes: INLINE_BYTES.min(small / 8),
            hasher: RandomState::new(),
        }
    }

    /// A reservation of no bytes so far.
    fn reserve(self: &Arc<Self>, stream: &str) -> Reservation {
        Reservation { budget: self.clone(), share: self.hasher.hash_one(stream) as usize % SHARES, bytes: 0 }
    }

    /// Readers have one share among them, so that they cannot take a stream's from its writers.
    pub fn reserve_for(self: &Arc<Self>, rights: Rights, stream: &str) -> Reservation {
        self.reserve(if rights == Rights::ReadOnly { "" } else { stream })
    }

    pub fn used(&self) -> usize {
        self.small.used.load(Relaxed) + self.large.used.load(Relaxed)
    }

    /// No request is charged more than a share, so any fits when alone.
    fn charge(&self, bytes: usize) -> Charge<'_> {
        let pool = if bytes <= self.most_small_bytes { &self.small } else { &self.large };
        Charge { pool, bytes: bytes.min(pool.size / 2) }
    }
}

impl Pool {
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

    fn release(&self, share: usize, bytes: usize) {
        self.shares[share].fetch_sub(bytes, Relaxed);
        self.used.fetch_sub(bytes, Relaxed);
    }
}

impl Reservation {
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// If there is no space, the reservation stays as it was.
    pub fn grow(&mut self, more: usize) -> Result<(), Problem> {
        let (old, new) = (self.budget.charge(self.bytes), self.budget.charge(self.bytes + more));
        if std::ptr::eq(old.pool, new.pool) {
            new.pool.take(self.share, new.bytes - old.bytes)?;
        } else {
            new.pool.take(self.share, new.bytes)?;
            old.pool.release(self.share, old.bytes);
        }
        self.bytes += more;
        Ok(())
    }

    /// Hands over all that it holds.
    pub fn split_off(&mut self) -> Self {
        Self { budget: self.budget.clone(), share: self.share, bytes: std::mem::take(&mut self.bytes) }
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        let Charge { pool, bytes } = self.budget.charge(self.bytes);
        pool.release(self.share, bytes);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reservations_stay_within_the_budget_and_all_are_released() {
        let (budget, mut random, mut reservations) =
            (Arc::new(Budget::new(1 << 20)), fastrand::Rng::with_seed(1), Vec::new());
        let mut refused = 0;
        for _ in 0..20_000 {
            if reservations.len() < 40 {
                reservations.push(budget.reserve(&random.u8(..5).to_string()));
            }
            let (at, scale) = (random.usize(..reservations.len()), random.u32(1..21));
            match random.u8(..8) {
                0 => drop(reservations.swap_remove(at)),
                _ => refused += usize::from(reservations[at].grow(random.usize(..1 << scale)).is_err()),
            }
            assert!(budget.used() <= 1 << 20);
        }
        drop(reservations);
        assert!(refused > 0 && budget.used() == 0);
        assert!((0..5).all(|stream| budget.reserve(&stream.to_string()).grow(1 << 30).is_ok()));
    }
}

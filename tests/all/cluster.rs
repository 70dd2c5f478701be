//! Both stores, and several nodes on real NATS servers. The tests with `nats` in their path need that program:
//!
//!     NATS_SERVER=$(.ci/install-nats) cargo test --test all -- --ignored nats

mod nats_failures;
mod nats_nodes;
mod nats_store;
mod relay;
mod servers;
mod stores;

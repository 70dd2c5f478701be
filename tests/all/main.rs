//! All integration tests, in one binary so that they link once. Most run the real program on a loopback port.

mod access;
mod alerts;
mod api;
mod backtests;
mod backups;
mod chances;
mod cluster;
mod decisions;
mod durability;
mod equivalence;
mod explanations;
mod fluents;
mod formats;
mod frames;
mod harness;
mod layers;
mod learning;
mod limits;
mod paper;
mod projections;
mod reference;
mod socket;
mod tls;
mod upkeep;
mod vectors;

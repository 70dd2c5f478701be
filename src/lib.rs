//! Portent learns each stream of events from its first one, and says what comes next. In on/off sensors it
//! also finds [`fluent`]s and episodes.
//!
//! [`input`] turns bytes into [`observation`]s, and a [`model::Model`] learns from them. That is all there is to
//! embed. The service adds [`store`] for durability, [`streams`] for order and subscribers, and [`server`] for HTTP.
//! [`backtest`] replays a recording through a model and scores it.
//!
//! ```
//! use portent::model::{Model, Settings};
//!
//! let mut model = Model::new(&Settings::default());
//! let foxes = "(loc+ Ed road) (loc+ Fox1 road) (goE Fox1 east) (loc- Fox1 road) (loc+ Fox2 road) (goE Fox2 east)";
//! for observation in portent::input::records(foxes)? {
//!     model.observe(&observation, 0);
//! }
//! let next = model.outlook("").predictions(1, None);
//! assert_eq!(next[0].percept.to_string(), "(loc- Fox2 road)");
//! # Ok::<(), portent::input::InputError>(())
//! ```

pub mod backtest;
mod bit_set;
#[cfg(feature = "service")]
pub mod cli;
pub mod clock;
pub mod fluent;
mod hash;
#[cfg(feature = "service")]
mod ingest;
pub mod input;
pub mod mapping;
mod math;
#[cfg(feature = "service")]
mod metrics;
pub mod model;
mod moment_log;
pub mod observation;
pub mod percept;
pub mod projection;
#[cfg(feature = "service")]
pub mod server;
mod snapshot;
#[cfg(feature = "service")]
pub mod store;
#[cfg(feature = "service")]
pub mod streams;
mod table;
pub mod worlds;

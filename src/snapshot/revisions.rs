//! Every revision of every section, and how each is migrated from the one before.
//!
//! When a section is saved differently, or its learner learns differently, add a revision to its list, with an empty
//! file in `layouts/`. `UPDATE_LAYOUTS=1 cargo test --lib sections` fills that file in, names each field that needs a
//! move, and gives the new hash. Never change a revision that has been released.

use super::conversion::Source::{Empty, Old, Surplus};
use super::conversion::{Conversion, Moves};
use super::layout::Layout;
use std::borrow::Cow;

/// A part of a snapshot.
#[derive(Clone, Copy, Debug, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Section {
    /// What the service keeps beside the model: keys, schema, dialect and last events.
    Stream,
    /// The live tracks and the clocks.
    Tracks,
    Percepts,
    Fluents,
    Frames,
    /// With their alerts.
    Watches,
}

pub struct Revision {
    pub number: u32,
    pub layout: &'static str,
    /// What cannot be matched by name with the revision before.
    pub moves: Moves<'static>,
}

/// Of what a seeded model saves in today's revisions. One changes if its learner does.
#[cfg(test)]
pub const GOLDEN_HASHES: &[(Section, u64)] = &[
    (Section::Tracks, 0x4653_5d1c_ed3d_1f85),
    (Section::Percepts, 0xc206_7fe2_2c0a_e667),
    (Section::Fluents, 0x094f_0e64_3681_3cfa),
    (Section::Frames, 0xf2d8_75aa_7ce2_a944),
    (Section::Watches, 0x0fe3_ca73_1a5c_27ea),
];

/// Revision 4 saved all sections as one value.
pub const WHOLE: Revision = Revision { number: 4, layout: include_str!("layouts/whole-4.txt"), moves: &[] };

const STREAM: &[Revision] =
    &[WHOLE, Revision { number: 5, layout: include_str!("layouts/stream-5.txt"), moves: &[("dialect", Empty)] }];

const TRACKS: &[Revision] = &[
    WHOLE,
    Revision {
        number: 5,
        layout: include_str!("layouts/tracks-5.txt"),
        moves: &[
            ("", Old("model.item")),
            ("provenance", Empty),
            ("tracks", Old("")),
            ("tracks.live", Old("tracks.live")),
            ("tracks.live.item.1.clock", Old("0")),
            ("tracks.live.item.1.clock.last", Old("clock.last")),
            ("tracks.live.item.1.clock.present", Old("clock.last.item")),
            ("tracks.live.item.1.clock.first", Empty),
            ("tracks.live.item.1.clock.gaps", Old("sensing.item.pauses")),
            ("tracks.live.item.1.clock.jump", Empty),
            ("tracks.live.item.1.clock.late", Empty),
            ("tracks.live.item.1.seen", Old("1")),
            ("tracks.live.item.1.seq", Old("0.seq")),
            ("tracks.live.item.1.count", Old("0.count")),
            ("tracks.settings", Old("tracks.settings")),
            ("tracks.limit", Old("tracks.limit")),
            ("tracks.forgotten", Old("tracks.forgotten")),
            ("tracks.clock", Old("tracks.time")),
            ("tracks.clock.voters", Empty),
            ("tracks.clock.median", Empty),
            ("tracks.clock.steps", Empty),
            ("tracks.clock.time", Old("latest")),
            ("tracks.clock.ticked", Empty),
            ("tracks.clock.ahead", Empty),
        ],
    },
];

const PERCEPTS: &[Revision] = &[
    WHOLE,
    Revision {
        number: 5,
        layout: include_str!("layouts/percepts-5.txt"),
        moves: &[
            ("", Old("model.item")),
            ("provenance", Empty),
            ("learner", Old("percepts")),
            ("learner.journal.learned.log", Old("")),
            ("learner.journal.learned.log.forgotten", Surplus { number: "count", list: "entries" }),
            ("learner.journal.followed.log", Old("")),
            ("learner.journal.followed.log.forgotten", Surplus { number: "count", list: "entries" }),
            ("tracks", Old("tracks.live")),
            ("tracks.item", Old("1.0")),
            ("tracks.item.time", Old("sensing.item.clock.last")),
        ],
    },
];

const FLUENTS: &[Revision] = &[
    WHOLE,
    Revision {
        number: 5,
        layout: include_str!("layouts/fluents-5.txt"),
        moves: &[
            ("", Old("model.item")),
            ("provenance", Empty),
            ("learner", Old("fluents")),
            ("tracks", Old("tracks.live")),
            ("tracks.item", Old("1.0.sensing")),
            ("tracks.item.item.vector_time", Empty),
            ("tracks.item.item.complete_time", Empty),
            ("tracks.item.item.change_time", Old("clock.last")),
        ],
    },
];

const FRAMES: &[Revision] = &[
    WHOLE,
    Revision {
        number: 5,
        layout: include_str!("layouts/frames-5.txt"),
        moves: &[
            ("", Old("model.item")),
            ("provenance", Empty),
            ("learner", Old("frames")),
            ("tracks", Old("tracks.live")),
            ("tracks.item", Old("1.0.framing")),
            ("tracks.item.item.time", Old("clock.last")),
            ("tracks.item.item.jump", Empty),
        ],
    },
];

const WATCHES: &[Revision] = &[
    WHOLE,
    Revision {
        number: 5,
        layout: include_str!("layouts/watches-5.txt"),
        moves: &[
            ("", Old("model.item")),
            ("watches", Old("vigil")),
            ("watches.states", Old("sentries")),
            // It is fitted again from the remembered percepts.
            ("watches.states.item.chances", Empty),
            ("tracks", Old("tracks.live")),
            ("tracks.item", Old("1.0.raised")),
        ],
    },
];

impl Section {
    /// Oldest first.
    pub(super) fn revisions(self) -> &'static [Revision] {
        match self {
            Self::Stream => STREAM,
            Self::Tracks => TRACKS,
            Self::Percepts => PERCEPTS,
            Self::Fluents => FLUENTS,
            Self::Frames => FRAMES,
            Self::Watches => WATCHES,
        }
    }

    /// Today's.
    pub(super) fn revision(self) -> &'static Revision {
        self.revisions().last().expect("no list is empty")
    }

    /// Takes bytes through each later revision in turn. None if they are not of this revision.
    pub(super) fn migrate(self, revision: u32, bytes: &[u8]) -> Option<Cow<'_, [u8]>> {
        let first = self.revisions().iter().position(|known| known.number == revision)?;
        self.revisions()[first..].array_windows().try_fold(bytes.into(), |bytes: Cow<_>, [old, new]| {
            let old = Layout::parse(old.layout)?;
            let conversion = Conversion::new(&old, &Layout::parse(new.layout)?, new.moves).ok()?;
            conversion.apply(&old, &bytes).map(Cow::Owned)
        })
    }
}

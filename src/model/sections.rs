//! What each section of a snapshot holds. A learner is saved with its settings and with its share of each live track.

use super::accuracy::Accuracy;
use super::frame_track::FrameTrack;
use super::learners::Learners;
use super::live_track::{LiveTrack, PerceptTrack, Raised, SensorTrack};
use super::parts::{Part, Provenance, Provenances};
use super::tracks::Tracks;
use super::watches::Watches;
use crate::snapshot::{Reader, Section, SnapshotError, Writer};
use crate::{fluent, percept, projection};
use serde::Deserialize;

// Postcard writes a struct as it does a tuple, so each of these is saved as a tuple of references, with no copy. Their
// `tracks` are in the order of the live ones.

#[derive(Deserialize)]
pub struct SavedTracks {
    provenance: Provenance,
    tracks: Tracks<LiveTrack>,
    frozen: bool,
}

#[derive(Deserialize)]
pub struct SavedPercepts {
    provenance: Provenance,
    learner: percept::Learner,
    accuracy: Accuracy,
    tracks: Vec<PerceptTrack>,
}

#[derive(Deserialize)]
pub struct SavedFluents {
    provenance: Provenance,
    learner: fluent::Learner,
    tracks: Vec<Option<Box<SensorTrack>>>,
}

#[derive(Deserialize)]
pub struct SavedFrames {
    provenance: Provenance,
    learner: projection::Learner,
    tracks: Vec<Option<Box<FrameTrack>>>,
}

#[derive(Deserialize)]
pub struct SavedWatches {
    watches: Watches,
    tracks: Vec<Raised>,
}

pub fn save(
    out: &mut Writer,
    learners: &Learners,
    tracks: &Tracks<LiveTrack>,
    watches: &Watches,
    learned: &Provenances,
) {
    fn each<T>(tracks: &Tracks<LiveTrack>, share: fn(&LiveTrack) -> &T) -> Vec<&T> {
        tracks.iter().map(|(_, entry)| share(&entry.state)).collect()
    }
    out.add(Section::Tracks, &(learned[Part::Tracks], tracks, !learners.learns()));
    let percepts = each(tracks, |live| &live.percepts);
    out.add(Section::Percepts, &(learned[Part::Percepts], learners.percepts(), learners.accuracy(), percepts));
    out.add(Section::Fluents, &(learned[Part::Vectors], learners.fluents(), each(tracks, |live| &live.sensors)));
    out.add(Section::Frames, &(learned[Part::Frames], learners.frames(), each(tracks, |live| &live.frames)));
    out.add(Section::Watches, &(watches, each(tracks, |live| &live.raised)));
}

pub fn restore(reader: &Reader) -> Result<(Learners, Tracks<LiveTrack>, Watches, Provenances), SnapshotError> {
    let SavedTracks { provenance, mut tracks, frozen } = reader.read(Section::Tracks)?;
    let percepts: SavedPercepts = reader.read(Section::Percepts)?;
    let fluents: SavedFluents = reader.read(Section::Fluents)?;
    let frames: SavedFrames = reader.read(Section::Frames)?;
    let watches: SavedWatches = reader.read(Section::Watches)?;

    let (mut learned, has_names) = (Provenances::default(), percepts.learner.sizes().iter().any(|&(_, size)| size > 0));
    for (part, sections, provenance, has_learned) in [
        (Part::Tracks, &[Section::Tracks][..], provenance, tracks.seq() > 0),
        (Part::Percepts, &[Section::Percepts, Section::Watches], percepts.provenance, has_names),
        (Part::Vectors, &[Section::Fluents], fluents.provenance, fluents.learner.sensor_count() > 0),
        (Part::Frames, &[Section::Frames], frames.provenance, frames.learner.feature_count() > 0),
    ] {
        let is_migrated = sections.iter().any(|&section| reader.is_migrated(section));
        learned[part] = if is_migrated { provenance.migrated(has_learned) } else { provenance };
    }
    if reader.is_migrated(Section::Tracks) {
        tracks.restore_votes();
    }
    let shares = percepts.tracks.into_iter().zip(fluents.tracks).zip(frames.tracks).zip(watches.tracks);
    for (live, (((percepts, sensors), frames), raised)) in tracks.states_mut().zip(shares) {
        *live = LiveTrack { percepts, sensors, frames, raised };
    }
    let learners = Learners::of(percepts.learner, percepts.accuracy, fluents.learner, frames.learner, frozen);
    Ok((learners, tracks, watches.watches, learned))
}

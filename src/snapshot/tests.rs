//! The checks that keep each section true to its revision, and tests of migration itself.

use super::conversion::Source::{Empty, Old, Surplus};
use super::conversion::{Conversion, Moves};
use super::layout::Layout;
use super::revisions::{GOLDEN_HASHES, Section};
use super::sections::{Reader, SnapshotError, VERSION, Writer};
use super::tracer::layout_of;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// The sections of a seeded model that do not have their golden hash.
pub fn learning_faults(seeded: &[u8]) -> Vec<String> {
    let reader = Reader::new(VERSION, seeded).unwrap();
    let fault = |&(section, golden): &(Section, u64)| {
        let hash = crate::hash::fold(0, &reader.bytes(section).unwrap());
        (hash != golden).then(|| format!("{section:?} now has the hash {hash:#018x}; see src/snapshot/revisions.rs"))
    };
    GOLDEN_HASHES.iter().filter_map(fault).collect()
}

/// What is wrong with the layout and the migrations of a section that is saved as a `T`.
pub fn layout_faults<T: DeserializeOwned>(section: Section) -> Vec<String> {
    let (name, revision, layout) = (<&str>::from(section), section.revision(), layout_of::<T>().to_string());
    let file = format!("{}/src/snapshot/layouts/{name}-{}.txt", env!("CARGO_MANIFEST_DIR"), revision.number);
    let mut faults = Vec::new();
    if std::env::var_os("UPDATE_LAYOUTS").is_some() {
        std::fs::write(file, &layout).unwrap();
    } else if layout != revision.layout {
        faults.push(format!("{name} is saved differently; see src/snapshot/revisions.rs"));
    }
    for [old, new] in section.revisions().array_windows() {
        let text = if new.number == revision.number { &layout } else { new.layout };
        let (old, layout) = (Layout::parse(old.layout).unwrap(), Layout::parse(text).unwrap());
        let unmatched = Conversion::new(&old, &layout, new.moves).err();
        faults.extend(unmatched.map(|path| format!("`{path}` in revision {} of {name} needs a move", new.number)));
    }
    faults
}

#[derive(Serialize, Deserialize)]
struct Before {
    name: String,
    cells: Vec<(u32, Option<Cell>)>,
    low: f32,
    high: f32,
    unused: [f64; 3],
}

#[derive(Serialize, Deserialize)]
enum Cell {
    Count(u16),
    Pair { first: i32, second: i32 },
}

#[derive(Debug, PartialEq, Deserialize)]
struct After {
    range: Range,
    added: (f64, Vec<u8>, Option<bool>),
    cells: Vec<Entry>,
    label: String,
}

#[derive(Debug, PartialEq, Deserialize)]
struct Range {
    high: f32,
    low: f32,
}

#[derive(Debug, PartialEq, Deserialize)]
struct Entry {
    cell: WiderCell,
    key: u64,
}

#[derive(Debug, PartialEq, Deserialize)]
enum WiderCell {
    Nothing,
    Pair { renamed: i32, second: i32 },
    Count(u64),
}

const MOVES: Moves = &[
    ("range", Old("")),
    ("added", Empty),
    ("cells.item.cell", Old("1.item")),
    ("cells.item.key", Old("0")),
    ("label", Old("name")),
];

fn before() -> Vec<u8> {
    let cells = vec![(300, Some(Cell::Count(7))), (2, None), (3, Some(Cell::Pair { first: -1, second: 900 }))];
    postcard::to_stdvec(&Before { name: "é".into(), cells, low: 1.0, high: 2.0, unused: [0.5; 3] }).unwrap()
}

#[test]
fn fields_are_added_dropped_renamed_reordered_and_grouped() {
    let old = Layout::parse(&layout_of::<Before>().to_string()).unwrap();
    let conversion = Conversion::new(&old, &layout_of::<After>(), MOVES).unwrap();
    let cells =
        [(WiderCell::Count(7), 300), (WiderCell::Nothing, 2), (WiderCell::Pair { renamed: -1, second: 900 }, 3)];
    let expected = After {
        range: Range { high: 2.0, low: 1.0 },
        added: Default::default(),
        cells: cells.map(|(cell, key)| Entry { cell, key }).into(),
        label: "é".into(),
    };
    assert_eq!(postcard::from_bytes(&conversion.apply(&old, &before()).unwrap()), Ok(expected));
    assert!((0..before().len()).all(|len| conversion.apply(&old, &before()[..len]).is_none()));
}

#[test]
fn a_field_with_no_source_is_named_and_never_left_empty() {
    for missing in 0..MOVES.len() {
        let moves = [&MOVES[..missing], &MOVES[missing + 1..]].concat();
        let unmatched = Conversion::new(&layout_of::<Before>(), &layout_of::<After>(), &moves).err();
        assert_eq!(unmatched.as_deref(), Some(MOVES[missing].0));
    }
}

#[test]
fn a_count_of_all_entries_becomes_one_of_those_no_longer_listed() {
    let layout = layout_of::<(Vec<u8>, u64)>();
    let conversion = Conversion::new(&layout, &layout, &[("1", Surplus { number: "1", list: "0" })]).unwrap();
    let saved = |count: u64| postcard::to_stdvec(&(vec![7_u8; 3], count)).unwrap();
    assert_eq!(conversion.apply(&layout, &saved(130)), Some(saved(127)));
    assert_eq!(conversion.apply(&layout, &saved(2)), None);
}

#[test]
fn a_newer_section_is_refused_and_the_others_are_read() {
    let mut writer = Writer(postcard::to_stdvec(&("frames", 99_u32, [0_u8; 8])).unwrap());
    writer.add(Section::Tracks, &"whole");
    let reader = Reader::new(VERSION, &writer.0).unwrap();
    assert_eq!(reader.read::<()>(Section::Frames), Err(SnapshotError::Newer));
    assert_eq!(reader.read(Section::Tracks), Ok("whole".to_owned()));
}

//! One page of a list.

use serde::Serialize;
use serde_json::value::RawValue;
use std::marker::PhantomData;

/// A page ends once it has so many bytes.
const PAGE_BYTES: usize = 4 << 20;

/// An item of a page, already as JSON.
#[derive(Serialize)]
#[serde(transparent, bound = "")]
pub struct Item<T>(Box<RawValue>, #[serde(skip)] PhantomData<T>);

/// Of items that each come with their cursor: up to `limit`, or fewer if they are large, and the cursor of the last if
/// more follow it.
pub fn page<T: Serialize>(items: impl Iterator<Item = (String, T)>, limit: usize) -> (Vec<Item<T>>, Option<String>) {
    let (mut page, mut bytes, mut last_cursor) = (Vec::new(), 0, None);
    for (cursor, item) in items {
        if page.len() == limit || bytes > PAGE_BYTES {
            return (page, last_cursor);
        }
        let json = serde_json::value::to_raw_value(&item).expect("a reply has only plain data");
        (bytes, last_cursor) = (bytes + json.get().len(), Some(cursor));
        page.push(Item(json, PhantomData));
    }
    (page, None)
}

//! Records with their checksums, one by one and packed into segments. This layout is part of the data format.

use crate::store::{Payload, StoreError, StreamId};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct StoredRecord {
    pub number: u64,
    pub checksum: u32,
    #[serde(with = "serde_bytes")]
    pub payload: Vec<u8>,
}

/// Covers where the record belongs as well as what it holds.
pub fn checksum(id: StreamId, number: u64, payload: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(&id.0.to_le_bytes());
    hasher.update(&number.to_le_bytes());
    hasher.update(payload);
    hasher.finalize()
}

/// The payloads of the records that follow `after`, up to the first that is damaged or missing. If that is the very
/// next one, it is an error.
pub fn verified_payloads(id: StreamId, after: u64, records: Vec<StoredRecord>) -> Result<Vec<Payload>, StoreError> {
    let payloads: Vec<Payload> = (records.into_iter().skip_while(|record| record.number <= after).zip(after + 1..))
        .take_while(|(record, number)| record.checksum == checksum(id, *number, &record.payload))
        .map(|(record, _)| record.payload.into())
        .collect();
    if payloads.is_empty() {
        return Err(StoreError::Damaged(format!("record {} is missing or fails its checksum", after + 1)));
    }
    Ok(payloads)
}

pub fn pack(records: &[StoredRecord]) -> Result<Vec<u8>, StoreError> {
    let plain = postcard::to_stdvec(records).map_err(|error| StoreError::Failed(error.to_string()))?;
    zstd::bulk::compress(&plain, 1).map_err(|error| StoreError::Failed(error.to_string()))
}

/// None of the records if the segment is damaged, which [`verified_payloads`] then reports.
pub fn unpack(segment: &[u8]) -> Vec<StoredRecord> {
    zstd::decode_all(segment).ok().and_then(|plain| postcard::from_bytes(&plain).ok()).unwrap_or_default()
}

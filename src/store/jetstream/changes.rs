//! Hearing that a stream has changed. The leader announces each message that it has stored, so this needs no consumer,
//! and nothing has to be set up again when a server fails.

use super::connection::Connection;
use futures_util::stream::{self, BoxStream, StreamExt};
use std::time::Duration;

/// An announcement is sent once, and is lost if its leader falls just then. This is the longest that such news is late.
const LOOK_EVERY: Duration = Duration::from_secs(10);
/// So many announcements that are waiting count as one.
const MERGED: usize = 1024;

pub fn listen(Connection { client, changed, .. }: Connection, subject: String) -> BoxStream<'static, ()> {
    let subscribed = async move {
        // Subscribing fails only once the store is closed.
        let heard = stream::iter(client.subscribe(subject).await).flatten().map(drop).ready_chunks(MERGED);
        let sources = (heard.chain(stream::pending()).boxed(), changed);
        let later = stream::unfold(sources, |(mut heard, mut changed)| async move {
            tokio::select! {
                _ = heard.next() => {}
                Ok(()) = changed.changed() => {}
                () = tokio::time::sleep(LOOK_EVERY) => {}
            }
            Some(((), (heard, changed)))
        });
        stream::iter([()]).chain(later)
    };
    stream::once(subscribed).flatten().boxed()
}

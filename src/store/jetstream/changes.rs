//! Hearing that a stream has changed. The leader announces each message that it has stored, so this needs no consumer,
//! and nothing has to be set up again when a server fails. One that falls in between announces nothing, so a listener
//! must also look for itself now and then.

use super::connection::Connection;
use futures_util::stream::{self, BoxStream, StreamExt};

/// So many announcements that are waiting count as one.
const MERGED: usize = 1024;

/// What is announced while the connection is down is missed, so its return counts as a change.
pub fn listen(Connection { client, mut changed, .. }: Connection, subject: String) -> BoxStream<'static, ()> {
    let subscribed = async move {
        changed.mark_unchanged();
        // Subscribing fails only once the store is closed.
        let heard = stream::iter(client.subscribe(subject).await).flatten().map(drop).ready_chunks(MERGED);
        let sources = (heard.chain(stream::pending()).boxed(), changed);
        let later = stream::unfold(sources, |(mut heard, mut changed)| async move {
            tokio::select! {
                _ = heard.next() => {}
                Ok(()) = changed.changed() => {}
            }
            Some(((), (heard, changed)))
        });
        stream::iter([()]).chain(later)
    };
    stream::once(subscribed).flatten().boxed()
}

//! Notifications that a stream has changed. The leader republishes each message that it has stored, so this needs no consumer,
//! and nothing has to be set up again when a server fails. A leader that fails in between sends none, so a listener
//! must also poll now and then.

use super::connection::Connection;
use futures_util::stream::{self, BoxStream, StreamExt};

/// So many notifications that are waiting count as one.
const MERGED: usize = 1024;

/// Notifications are missed while the connection is down, so reconnecting counts as a change.
pub fn listen(Connection { client, mut changed, .. }: Connection, subject: String) -> BoxStream<'static, ()> {
    let subscribed = async move {
        changed.mark_unchanged();
        // Subscribing fails only once the store is closed.
        let received = stream::iter(client.subscribe(subject).await).flatten().map(drop).ready_chunks(MERGED);
        let sources = (received.chain(stream::pending()).boxed(), changed);
        let later = stream::unfold(sources, |(mut received, mut changed)| async move {
            tokio::select! {
                _ = received.next() => {}
                Ok(()) = changed.changed() => {}
            }
            Some(((), (received, changed)))
        });
        stream::iter([()]).chain(later)
    };
    stream::once(subscribed).flatten().boxed()
}

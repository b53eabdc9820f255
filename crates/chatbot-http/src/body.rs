//! Reading a request's body whole.

use axum::body::{Body, HttpBody};
use http_body_util::BodyExt;
use std::time::Duration;
use tokio::{
    sync::{Semaphore, SemaphorePermit},
    time::timeout,
};

/// For all of a body.
pub const BODY_TIME: Duration = Duration::from_secs(60);
/// How much one user's bodies may hold at once.
pub const OPEN_BODY_BYTES: usize = 128 << 20;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum BodyError {
    #[error("the request is larger than its limit; split it")]
    TooLarge,
    #[error("the request did not arrive within {} seconds; send it again", BODY_TIME.as_secs())]
    TooSlow,
    #[error("the request broke off; send it again")]
    CutOff,
    /// The same user's other bodies take all the room.
    #[error("too many large requests are open at once; wait for one to end")]
    NoRoom,
}

/// A body, and the share of its user's room that it takes up.
pub struct HeldBody<'a> {
    /// All of it.
    pub bytes: Vec<u8>,
    /// Dropping it gives the room back.
    pub room: SemaphorePermit<'a>,
}

/// Counts bytes against `room` as they arrive, which axum's `Bytes` extractor cannot. So a client
/// that only promises many takes nothing.
pub async fn read_body(
    mut body: Body,
    limit: usize,
    room: &Semaphore,
) -> Result<HeldBody<'_>, BodyError> {
    if body.size_hint().lower() > limit as u64 {
        return Err(BodyError::TooLarge);
    }
    let take = |bytes: usize| room.try_acquire_many(bytes as u32).map_err(|_| BodyError::NoRoom);
    let reading = async {
        let mut held = HeldBody { bytes: Vec::new(), room: take(0)? };
        while let Some(frame) = body.frame().await {
            let Ok(data) = frame.map_err(|_| BodyError::CutOff)?.into_data() else { continue };
            if held.bytes.len() + data.len() > limit {
                return Err(BodyError::TooLarge);
            }
            held.room.merge(take(data.len())?);
            held.bytes.extend_from_slice(&data);
        }
        Ok(held)
    };
    timeout(BODY_TIME, reading).await.map_err(|_| BodyError::TooSlow)?
}

#[cfg(test)]
mod tests {
    use super::*;
    use futures::{StreamExt, stream};

    fn chunks(count: usize) -> impl futures::Stream<Item = std::io::Result<&'static str>> {
        stream::iter(std::iter::repeat_n("four", count)).map(Ok)
    }

    #[tokio::test(start_paused = true)]
    async fn a_body_keeps_to_its_size_its_time_and_its_users_room() {
        let room = Semaphore::new(12);
        let failure_of = async |body| read_body(body, 8, &room).await.err();

        assert_eq!(failure_of(Body::from_stream(chunks(3))).await, Some(BodyError::TooLarge));
        let half_sent = Body::from_stream(chunks(1).chain(stream::pending()));
        assert_eq!(failure_of(half_sent).await, Some(BodyError::TooSlow));

        let held = read_body(Body::from_stream(chunks(2)), 8, &room).await.unwrap();
        assert_eq!(held.bytes, b"fourfour");
        assert_eq!(failure_of(Body::from("12345")).await, Some(BodyError::NoRoom));
        drop(held);
        assert_eq!(failure_of(Body::from("12345")).await, None);
    }
}

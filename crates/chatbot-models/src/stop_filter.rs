//! Ends a reply before the first of a program's stop texts. The Responses format and many models have no
//! such field.

use crate::event::ModelEvent;
use tokio_util::sync::CancellationToken;

pub(crate) struct StopFilter<'a> {
    stops: Vec<&'a str>,
    /// The end of the text so far, if a stop text may begin so.
    held: String,
    /// It is cancelled once one has come.
    pub stopped: CancellationToken,
}

impl<'a> StopFilter<'a> {
    pub fn new(stops: Vec<&'a str>) -> Self {
        Self { stops, held: String::new(), stopped: CancellationToken::new() }
    }

    pub fn pass(&mut self, event: ModelEvent) -> Option<ModelEvent> {
        match event {
            event if self.stops.is_empty() => Some(event),
            event @ (ModelEvent::Usage(_) | ModelEvent::UsageDetails(_)) => Some(event),
            _ if self.stopped.is_cancelled() => None,
            ModelEvent::Text(piece) => self.add(&piece),
            event => Some(event),
        }
    }

    /// What is still held at the reply's end.
    pub fn finish(&mut self) -> Option<ModelEvent> {
        self.release(self.held.len())
    }

    fn add(&mut self, piece: &str) -> Option<ModelEvent> {
        self.held += piece;
        if let Some(start) = self.stops.iter().filter_map(|stop| self.held.find(stop)).min() {
            self.held.truncate(start);
            self.stopped.cancel();
            return self.finish();
        }
        let may_begin_one =
            |start: &usize| self.stops.iter().any(|stop| stop.starts_with(&self.held[*start..]));
        let open = self.held.char_indices().map(|(start, _)| start).find(may_begin_one);
        self.release(open.unwrap_or(self.held.len()))
    }

    fn release(&mut self, bytes: usize) -> Option<ModelEvent> {
        (bytes > 0).then(|| ModelEvent::Text(self.held.drain(..bytes).collect()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stop_text_is_found_however_the_reply_is_cut_up() {
        for (reply, expected) in
            [("né ENé END more", "né ENé "), ("all EN", "all EN"), ("\n\nx", "")]
        {
            for size in 1..8 {
                let mut filter = StopFilter::new(vec!["END", "\n\n"]);
                let letters = Vec::from_iter(reply.chars());
                let pieces =
                    letters.chunks(size).map(|piece| ModelEvent::Text(String::from_iter(piece)));
                let mut events = Vec::from_iter(pieces.filter_map(|piece| filter.pass(piece)));
                events.extend(filter.finish());

                let mut kept = crate::Reply::default();
                events.iter().for_each(|event| kept.record(event));
                assert_eq!(kept.text, expected, "{size}");
            }
        }
    }
}

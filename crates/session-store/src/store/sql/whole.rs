//! Fills a session in the transaction that has made it.

use super::{append::NewRow, database::Run, row::Cell};
use crate::error::Result;
use session_core::{Message, view};

const ROWS_AT_ONCE: usize = 100;
const ADD_ROWS: &str = "INSERT INTO chatbot_messages (session, idx, id, kind, size, body) VALUES ";
const SET_EXTENT: &str = "UPDATE chatbot_sessions SET count = $2, first_line = $3 WHERE no = $1";

/// `number` is the session's key in the tables. Returns how many bytes were written.
pub(super) fn fill(run: Run, number: i64, messages: &[Message]) -> Result<usize> {
    let mut count: i64 = 0;
    let mut bytes = 0;
    for batch in messages.chunks(ROWS_AT_ONCE) {
        let mut rows = Vec::new();
        let mut values: Vec<Cell> = Vec::new();
        for NewRow { id, kind, body, .. } in batch.iter().map(NewRow::of) {
            bytes += body.len();
            let size = body.len() as i64;
            let row = [
                number.into(),
                count.into(),
                id.into(),
                kind.into(),
                size.into(),
                Some(body).into(),
            ];
            let places = values.len() + 1..=values.len() + row.len();
            rows.push(format!(
                "({})",
                Vec::from_iter(places.map(|place| format!("${place}"))).join(",")
            ));
            values.extend(row);
            count += 1;
        }
        run(&format!("{ADD_ROWS}{}", rows.join(",")), &values)?;
    }

    let first_line = messages.iter().find_map(view::title_from);
    run(SET_EXTENT, &[number.into(), count.into(), first_line.into()])?;
    Ok(bytes)
}

//! A Jupyter notebook's cells, with their output as text.

use crate::{
    content::{Content, counted},
    html,
};
use serde_json::Value;
use session_core::text;

const NOT_A_NOTEBOOK: &str = "it is damaged, or a notebook from before Jupyter 4; \
    open it in Jupyter, and save it anew";

pub(crate) fn read(bytes: &[u8]) -> Result<Content, String> {
    let notebook: Value = text::parse_json(text::without_bom(bytes)).map_err(|_| NOT_A_NOTEBOOK)?;
    let cells = notebook["cells"].as_array().ok_or(NOT_A_NOTEBOOK)?;
    let language = notebook["metadata"]["language_info"]["name"].as_str().unwrap_or_default();

    let mut parts = Vec::new();
    let mut missing = Vec::new();
    let mut pictures = 0;
    for cell in cells {
        let source = joined(&cell["source"]);
        if cell["cell_type"] == "code" {
            parts.push(format!("```{language}\n{}\n```", source.trim_end()));
        } else {
            parts.push(without_inline_data(&source, &mut pictures));
            pictures += cell["attachments"].as_object().map_or(0, |all| all.len());
        }
        for output in cell["outputs"].as_array().into_iter().flatten() {
            let text = output_text(output, &mut pictures, &mut missing)?;
            parts.push(format!("Output:\n{}", text.trim_end()));
        }
    }
    missing.extend(counted(pictures, "picture"));
    Content::from_text(parts.join("\n\n") + "\n", &missing)
}

fn output_text(
    output: &Value,
    pictures: &mut usize,
    missing: &mut Vec<String>,
) -> Result<String, String> {
    if output["output_type"] == "error" {
        let traceback = output["traceback"].as_array().into_iter().flatten();
        let lines = Vec::from_iter(traceback.filter_map(Value::as_str)).join("\n");
        let error = format!("{}: {}", joined(&output["ename"]), joined(&output["evalue"]));
        return Ok(format!("{error}\n{}", console::strip_ansi_codes(&lines)));
    }
    let Some(data) = output["data"].as_object() else {
        return Ok(console::strip_ansi_codes(&joined(&output["text"])).into_owned());
    };

    let plain = joined(&output["data"]["text/plain"]);
    if data
        .keys()
        .any(|media_type| media_type.starts_with("image/") || media_type.contains("plotly"))
    {
        *pictures += 1;
        return Ok(format!("[Picture] {plain}"));
    }
    if let Some(richer) = data.get("text/markdown").or(data.get("text/latex")) {
        return Ok(joined(richer));
    }
    match data.get("text/html") {
        // Beside HTML, plain text in angle brackets only names an object's class.
        Some(page) if plain.is_empty() || plain.starts_with('<') => {
            html::to_markdown(&joined(page), missing)
        }
        _ => Ok(plain),
    }
}

/// A text may be saved as a list of its lines.
fn joined(text: &Value) -> String {
    match text {
        Value::Array(lines) => lines.iter().filter_map(Value::as_str).collect(),
        other => other.as_str().unwrap_or_default().to_owned(),
    }
}

/// Colab writes a pasted picture into the cell's text.
fn without_inline_data(markdown: &str, pictures: &mut usize) -> String {
    let mut pieces = markdown.split("data:image/");
    let mut kept = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        *pictures += 1;
        kept += &piece[piece.find([')', '"', '\'', ' ']).unwrap_or(piece.len())..];
    }
    kept
}

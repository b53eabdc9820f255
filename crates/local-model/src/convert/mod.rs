//! Quantises a Llama model's safetensors into a GGUF file that llama.cpp reads too.

mod config;
mod tokenizer;
mod weights;

use crate::{
    capacity,
    error::{Result, file_error},
    progress::Watcher,
    source::Source,
};
use candle_core::quantized::gguf_file;
use config::{Config, Metadata};
use std::{
    fs::{self, File},
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
};
use weights::NamedTensor;

/// `name` is a repository on the hub, or a folder.
pub fn to_gguf(name: &str, target: &Path, watcher: Watcher) -> Result<()> {
    let source = Source { name, watcher: Some(watcher) };

    // All that can rule the model out is looked at before its weights are downloaded.
    let config = Config::read(&source.json("config.json")?)?;
    let mut metadata = config.metadata();
    metadata.extend(tokenizer::metadata(&source, config.vocabulary_size as usize)?);

    let weight_files = source.weights()?;
    make_room(target, &weight_files)?;
    let tensors = weights::quantise(&weight_files, &config, watcher)?;

    chatbot_env::files::replace_with(target, |file| write(file, &metadata, &tensors))
        .map_err(file_error(target))
}

fn make_room(target: &Path, weight_files: &[PathBuf]) -> Result<()> {
    let readable = weight_files.iter().filter_map(|path| path.metadata().ok());
    let weight_bytes: u64 = readable.map(|file| file.len()).sum();

    let folder = target.parent().unwrap_or(target);
    fs::create_dir_all(folder).map_err(file_error(folder))?;
    capacity::require_disk(folder, weight_bytes / 2)?;
    capacity::require_ram(weight_bytes * 2 / 3)
}

fn write(file: &mut File, metadata: &Metadata, tensors: &[NamedTensor]) -> io::Result<()> {
    let metadata: Vec<_> = metadata.iter().map(|(key, value)| (key.as_str(), value)).collect();
    let tensors: Vec<_> =
        tensors.iter().map(|named| (named.name.as_str(), &named.tensor)).collect();

    let mut file = BufWriter::new(file);
    gguf_file::write(&mut file, &metadata, &tensors).map_err(io::Error::other)?;
    file.flush()
}

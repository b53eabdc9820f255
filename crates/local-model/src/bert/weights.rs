//! A BERT model's parameters, taken one by one from its file and checked for their sizes.

use crate::error::{Result, unsupported};
use candle_core::{DType, Device, Tensor};
use std::{collections::HashMap, path::Path};

/// What `config.json` says of the model.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub layers: usize,
    pub heads: usize,
    pub width: usize,
    pub epsilon: f32,
}

pub(super) struct Weights(HashMap<String, Tensor>);

impl Weights {
    pub fn load(path: &Path) -> Result<Self> {
        let mut tensors = HashMap::new();
        for (name, tensor) in candle_core::safetensors::load(path, &Device::Cpu)? {
            tensors.insert(name.trim_start_matches("bert.").to_owned(), tensor);
        }
        Ok(Self(tensors))
    }

    /// One or more rows of `width` numbers, end to end.
    pub fn take_rows(&mut self, name: &str, width: usize) -> Result<Vec<f32>> {
        let Some(tensor) = self.0.remove(name) else {
            return Err(unsupported(format!("it lacks {name}")));
        };
        if tensor.dims().last() != Some(&width) || tensor.elem_count() == 0 {
            return Err(wrong_size(name));
        }
        Ok(tensor.to_dtype(DType::F32)?.flatten_all()?.to_vec1()?)
    }

    pub fn take_vector(&mut self, name: &str, width: usize) -> Result<Vec<f32>> {
        let vector = self.take_rows(name, width)?;
        if vector.len() != width {
            return Err(wrong_size(name));
        }
        Ok(vector)
    }
}

pub(super) fn wrong_size(name: &str) -> crate::Error {
    unsupported(format!("its {name} does not have the size that config.json implies"))
}

//! An encoder's parameters, which stay in their mapped file.

use super::matrix::{Encoding, Rows};
use crate::error::{Error, Result, unsupported};
use candle_core::{DType, safetensors::MmapedSafetensors};
use std::path::Path;

pub(super) struct Weights {
    file: MmapedSafetensors,
    /// What the names begin with in this file.
    prefix: &'static str,
}

/// A matrix of the file, whose size has been checked.
pub(super) struct Table {
    name: String,
    encoding: Encoding,
    pub count: usize,
    pub width: usize,
}

impl Weights {
    pub fn open(path: &Path) -> Result<Self> {
        #[allow(
            unsafe_code,
            reason = "mapping is sound unless the file is changed, and the hub's are only replaced"
        )]
        let file = unsafe { MmapedSafetensors::new(path) }?;
        let names = file.tensors();
        let prefix = ["bert.", "model."]
            .into_iter()
            .find(|start| names.iter().any(|(name, _)| name.starts_with(start)));

        Ok(Self { prefix: prefix.unwrap_or_default(), file })
    }

    /// One or more rows of `width` numbers.
    pub fn table(&self, name: &str, width: usize) -> Result<Table> {
        let name = format!("{}{name}", self.prefix);
        let tensor = self.file.get(&name).map_err(|_| unsupported(format!("it lacks {name}")))?;
        let encoding = match DType::try_from(tensor.dtype())? {
            DType::F32 => Encoding::F32,
            DType::F16 => Encoding::F16,
            DType::BF16 => Encoding::Bf16,
            other => {
                return Err(unsupported(format!("its {name} holds numbers of type {other:?}")));
            }
        };
        let length: usize = tensor.shape().iter().product();
        if tensor.shape().last() != Some(&width) || length == 0 {
            return Err(wrong_size(&name));
        }

        Ok(Table { name, encoding, count: length / width, width })
    }

    pub fn vector(&self, name: &str, width: usize) -> Result<Vec<f32>> {
        let table = self.table(name, width)?;
        if table.count != 1 {
            return Err(wrong_size(name));
        }
        self.look_up(&table, [0])
    }

    pub fn rows(&self, table: &Table) -> Result<Rows<'_>> {
        let Table { name, encoding, count, width } = table;

        Ok(Rows {
            bytes: self.file.get(name)?.data(),
            encoding: *encoding,
            count: *count,
            stride: *width,
        })
    }

    /// The rows at these places, end to end.
    pub fn look_up(
        &self,
        table: &Table,
        places: impl IntoIterator<Item = usize>,
    ) -> Result<Vec<f32>> {
        let rows = self.rows(table)?;
        let mut numbers = Vec::new();

        for place in places {
            if place >= table.count {
                return Err(unsupported("its tokenizer does not fit its weights"));
            }
            let start = numbers.len();
            numbers.resize(start + table.width, 0.0);
            rows.read(place, &mut numbers[start..]);
        }
        Ok(numbers)
    }
}

pub(super) fn wrong_size(name: &str) -> Error {
    unsupported(format!("its {name} does not have the size that config.json implies"))
}

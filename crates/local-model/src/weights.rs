//! A matrix of weights in the mapped file, and products with it: by our kernels where they serve,
//! and otherwise by candle, on a copy.

use crate::error::{Result, unsupported};
#[cfg(target_arch = "x86_64")]
use crate::kernels::{Inputs, Kernels, Kind};
use candle_core::{
    Device, Module, Tensor,
    quantized::{GgmlDType, QMatMul, QTensor, ggml_file::qtensor_from_ggml},
};
use memmap2::Mmap;
#[cfg(target_arch = "x86_64")]
use std::cell::OnceCell;
use std::{ops::Range, sync::Arc};

/// A tensor where it lies in the file. One of a single dimension is one row.
pub struct Stored {
    pub file: Arc<Mmap>,
    pub bytes: Range<usize>,
    pub kind: GgmlDType,
    pub rows: usize,
    pub width: usize,
}

impl Stored {
    pub fn row(&self, index: usize) -> Result<Vec<f32>> {
        if index >= self.rows {
            return Err(unsupported("its tokenizer has more tokens than its embeddings"));
        }
        Ok(self.copy(index..index + 1)?.dequantize(&Device::Cpu)?.flatten_all()?.to_vec1()?)
    }

    /// Whether a product with it needs no copy of it.
    pub fn is_used_in_place(&self) -> bool {
        #[cfg(target_arch = "x86_64")]
        return self.kernels().is_some();
        #[cfg(not(target_arch = "x86_64"))]
        false
    }

    fn copy(&self, rows: Range<usize>) -> Result<QTensor> {
        let row_bytes = self.bytes.len() / self.rows;
        let bytes = &self.file[self.bytes.clone()][rows.start * row_bytes..rows.end * row_bytes];
        Ok(qtensor_from_ggml(self.kind, bytes, vec![rows.len(), self.width], &Device::Cpu)?)
    }

    #[cfg(target_arch = "x86_64")]
    fn kernels(&self) -> Option<(Kernels, Kind)> {
        let kind = match self.kind {
            GgmlDType::Q4K => Kind::Q4K,
            GgmlDType::Q6K => Kind::Q6K,
            _ => return None,
        };
        Some((Kernels::for_shape(self.rows, self.width)?, kind))
    }
}

pub enum Matrix {
    #[cfg(target_arch = "x86_64")]
    InPlace(Stored, Kernels, Kind),
    Copied(QMatMul),
}

/// A row for each token, which is rounded for our kernels once, however many matrices take it.
pub struct Rows {
    numbers: Vec<f32>,
    width: usize,
    #[cfg(target_arch = "x86_64")]
    rounded: OnceCell<Inputs>,
}

impl Rows {
    pub fn new(numbers: Vec<f32>, width: usize) -> Self {
        Self {
            numbers,
            width,
            #[cfg(target_arch = "x86_64")]
            rounded: OnceCell::new(),
        }
    }
}

impl Matrix {
    pub fn new(stored: Stored) -> Result<Self> {
        #[cfg(target_arch = "x86_64")]
        if let Some((kernels, kind)) = stored.kernels() {
            return Ok(Self::InPlace(stored, kernels, kind));
        }
        Ok(Self::Copied(QMatMul::from_qtensor(stored.copy(0..stored.rows)?)?))
    }

    pub fn multiply(&self, rows: &Rows) -> Result<Vec<f32>> {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::InPlace(stored, kernels, kind) => {
                let inputs = rows.rounded.get_or_init(|| Inputs::new(&rows.numbers, rows.width));
                Ok(kernels.multiply(*kind, &stored.file[stored.bytes.clone()], inputs))
            }
            Self::Copied(matrix) => {
                let tensor = Tensor::from_slice(&rows.numbers, ((), rows.width), &Device::Cpu)?;
                Ok(matrix.forward(&tensor)?.flatten_all()?.to_vec1()?)
            }
        }
    }
}

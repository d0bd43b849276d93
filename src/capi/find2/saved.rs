//! Solutions as bytes. `docs/settings.md` gives the format, which every later release must go on reading.

use std::ffi::c_int;

use super::miopenSolution;
use crate::capi::argument::as_enum;
use crate::capi::convolution::{AnyConvolution, Offer};
use crate::capi::{
    miopenConvolutionDescriptor, miopenProblemDirection_t, miopenTensorDescriptor, miopenTensorLayout_t,
};
use crate::conv::{Direction, Window};
use crate::error::{Error, Result};
use crate::require;
use crate::runtime::stored_file::digest;
use crate::solver::Request;

const MAGIC: &[u8] = b"MIOCLSOL";
const VERSION: u64 = 1;
const CHECKSUM_BYTES: usize = 32;

/// Stands for any layout that strides can describe.
const STRIDED: miopenTensorLayout_t = miopenTensorLayout_t::miopenTensorNCHW;

impl miopenSolution {
    pub(super) fn save(&self) -> Vec<u8> {
        let Self { descriptor, direction, tensors, offer } = self;
        let mut words = vec![VERSION, *direction as u64, descriptor.transposed.into(), descriptor.groups];
        words.push(descriptor.windows.len() as u64);
        words.extend(descriptor.windows.iter().flat_map(|window| [window.pad, window.stride, window.dilation]));
        for tensor in tensors {
            words.extend([tensor.data_type() as u64, tensor.vector_layout().unwrap_or(STRIDED) as u64]);
            words.extend(tensor.lengths().iter().chain(tensor.reported().strides()));
        }
        words.extend([offer.solver(), offer.workspace, offer.milliseconds.to_bits().into()]);

        let mut bytes = MAGIC.to_vec();
        bytes.extend(words.into_iter().flat_map(u64::to_le_bytes));
        bytes.extend(offer.request.variant.iter().flat_map(|variant| variant.bytes()));
        bytes.extend(digest(&bytes).into_bytes());
        bytes
    }

    pub(super) fn load(bytes: &[u8]) -> Result<Self> {
        let Some(rest) = bytes.strip_prefix(MAGIC) else {
            return Err(Error::InvalidValue("data is not a solution that miopen-cl saved".into()));
        };
        let damaged = |why: Error| Error::Other(format!("the saved solution is damaged: {why}"));
        let version = Words(rest).next().map_err(damaged)?;
        if version != VERSION {
            let message = format!("the solution was saved in format {version}, but this release reads {VERSION}");
            return Err(Error::VersionMismatch(message));
        }
        Self::parse(bytes).map_err(damaged)
    }

    fn parse(bytes: &[u8]) -> Result<Self> {
        let (checked, checksum) = bytes.split_at(bytes.len().saturating_sub(CHECKSUM_BYTES));
        require!(checksum == digest(checked).as_bytes(), "its checksum is wrong")?;
        let mut words = Words(checked);
        words.list(2)?;

        let direction = Direction::ALL[as_enum::<miopenProblemDirection_t>("the direction", words.int()?)? as usize];
        let (transposed, groups, axes) = (words.int()? != 0, words.next()?, words.int()? as usize);
        require!(matches!(axes, 2 | 3), "it has {axes} spatial axes")?;
        let window = |it: &[u64]| Window { pad: it[0], stride: it[1], dilation: it[2] };
        let windows = words.list(3 * axes)?.chunks(3).map(window).collect();
        let descriptor = miopenConvolutionDescriptor::new(transposed, windows, groups);
        let tensors = [words.tensor(axes + 2)?, words.tensor(axes + 2)?, words.tensor(axes + 2)?];
        AnyConvolution::new(&descriptor, direction, tensors.each_ref())?;

        let (solver, workspace, milliseconds) = (words.next()?, words.next()?, f32::from_bits(words.next()? as u32));
        let request = Request { solver: Some(solver), variant: Some(String::from_utf8_lossy(words.0).into()) };
        Ok(Self { descriptor, direction, tensors, offer: Offer { request, milliseconds, workspace } })
    }
}

/// The bytes that are still to be read.
struct Words<'a>(&'a [u8]);

impl Words<'_> {
    fn next(&mut self) -> Result<u64> {
        let (word, rest) = self.0.split_first_chunk().ok_or_else(|| Error::BadParm("it ends too soon".into()))?;
        self.0 = rest;
        Ok(u64::from_le_bytes(*word))
    }

    fn int(&mut self) -> Result<c_int> {
        let word = self.next()?;
        word.try_into().map_err(|_| Error::BadParm(format!("{word} is out of range")))
    }

    fn list(&mut self, length: usize) -> Result<Vec<u64>> {
        (0..length).map(|_| self.next()).collect()
    }

    fn tensor(&mut self, rank: usize) -> Result<miopenTensorDescriptor> {
        let (data_type, layout) = (as_enum("a type", self.int()?)?, as_enum("a layout", self.int()?)?);
        let (lengths, strides) = (self.list(rank)?, self.list(rank)?);
        match layout {
            STRIDED => miopenTensorDescriptor::strided(data_type, &lengths, Some(&strides)),
            layout => miopenTensorDescriptor::with_layout(data_type, layout, &lengths),
        }
    }
}

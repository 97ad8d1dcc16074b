//! Hill climbing: choosing a size by trying larger or smaller ones for as long as that pays.

use crate::RunError;

/// A value, and the speed that it gave.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Best {
    pub value: usize,
    pub rate: f64,
}

type Rate = Result<f64, RunError>;

impl Best {
    /// `value`, halved for as long as the device has no memory for it.
    pub fn fitting(mut value: usize, measure: &mut impl FnMut(usize) -> Rate) -> Result<Self, RunError> {
        loop {
            match measure(value) {
                Err(error) if error.is_out_of_memory() && value > 1 => value /= 2,
                rate => return Ok(Self { value, rate: rate? }),
            }
        }
    }

    /// Goes on through `values` while each gives at least `min_ratio` times the best speed so far.
    pub fn improved(
        mut self,
        values: impl IntoIterator<Item = usize>,
        min_ratio: f64,
        measure: &mut impl FnMut(usize) -> Rate,
    ) -> Result<Self, RunError> {
        for value in values {
            match measure(value) {
                Ok(rate) if rate >= min_ratio * self.rate => self = Self { value, rate: rate.max(self.rate) },
                Err(error) if !error.is_out_of_memory() => return Err(error),
                _ => break,
            }
        }
        Ok(self)
    }

    pub fn doublings(self, max: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(self.value), |value| Some(value * 2)).skip(1).take_while(move |&value| value <= max)
    }

    pub fn halvings(self) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(self.value), |&value| (value > 1).then(|| value.div_ceil(2))).skip(1)
    }
}

#[cfg(test)]
mod tests {
    use lojfer_learn::LearnError;

    use super::*;

    fn device(memory: usize) -> impl FnMut(usize) -> Rate {
        // It saturates: a batch of 512 gets half of its speed.
        move |size| {
            if size > memory {
                return Err(LearnError::OutOfMemory { key: "" }.into());
            }
            Ok(size as f64 / (size as f64 + 512.0))
        }
    }

    #[test]
    fn a_batch_grows_while_that_pays_and_fits() {
        let chosen = |memory| {
            let first = Best::fitting(256, &mut device(memory)).unwrap();
            first.improved(first.doublings(1 << 20), 1.1, &mut device(memory)).unwrap().value
        };
        assert_eq!([usize::MAX, 1500, 100].map(chosen), [4096, 1024, 64]);
        assert!(Best::fitting(256, &mut device(0)).unwrap_err().is_out_of_memory());
    }

    #[test]
    fn workers_are_halved_until_the_speed_falls_from_its_best() {
        let first = Best { value: 24, rate: 100.0 };
        let rates = std::collections::HashMap::from([(12, 98.0), (6, 96.0), (3, 94.0)]);
        let mut speed = |workers| Ok(rates[&workers]);
        assert_eq!(first.improved(first.halvings(), 0.95, &mut speed).unwrap().value, 6);
    }
}

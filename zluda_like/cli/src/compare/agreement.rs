//! Whether two copies of an allocation agree. Memory has no types, and bytes or integers that are far
//! apart can read as floats that are close. So only what is known to be floats gets a tolerance.

use anywarp_record::Allocation;
use half::{bf16, f16};

/// An `f64` has this many more bits of precision than an `f32`.
const EXTRA_F64_BITS: i32 = 29;

#[derive(clap::Args)]
#[group(requires = "check_memory")]
pub struct Tolerance {
    /// How far floats may differ, as a share of the larger
    #[arg(long = "tolerance", value_name = "SHARE", default_value = "1e-5", value_parser = non_negative)]
    relative: f64,
    /// How far floats may differ besides, which matters near zero
    #[arg(long = "absolute-tolerance", value_name = "AMOUNT", default_value = "0", value_parser = non_negative)]
    absolute: f64,
    /// What device memory holds
    #[arg(long, value_name = "TYPE", default_value = "mixed")]
    elements: Elements,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Elements {
    /// What each kernel stores: f32 within the tolerance, f64 within as many last places, and all else equal
    Mixed,
    F16,
    Bf16,
    F32,
    F64,
}

fn non_negative(text: &str) -> Result<f64, &'static str> {
    let number = text.trim().parse().ok().filter(|number| (0.0..f64::INFINITY).contains(number));
    number.ok_or("expected a number from 0 up, such as 0.001 or 1e-3")
}

/// An allocation around one launch, on one side.
pub struct Contents<'a> {
    pub before: Vec<u8>,
    pub after: Vec<u8>,
    pub allocations: &'a [Allocation],
}

impl Contents<'_> {
    /// The aligned element around a byte, unless the allocation ends within it.
    fn element<const N: usize>(&self, byte: usize) -> Option<[u8; N]> {
        self.after[byte / N * N..].first_chunk().copied()
    }

    /// The allocation and the offset that the word around a byte points to.
    fn pointer(&self, byte: usize) -> Option<(&str, u64)> {
        let address = u64::from_le_bytes(self.element(byte)?);
        let places = self.allocations.iter().filter(|it| it.address != 0).filter_map(|it| {
            Some((&*it.name, address.checked_sub(it.address).filter(|&offset| offset <= it.bytes)?))
        });
        // The end of one allocation may be the start of the next.
        places.min_by_key(|&(_, offset)| offset)
    }

    fn float(&self, byte: usize, elements: Elements) -> Option<f64> {
        Some(match elements {
            Elements::F16 => f16::from_le_bytes(self.element(byte)?).into(),
            Elements::Bf16 => bf16::from_le_bytes(self.element(byte)?).into(),
            Elements::F32 => f32::from_le_bytes(self.element(byte)?).into(),
            Elements::Mixed => return None,
            Elements::F64 => f64::from_le_bytes(self.element(byte)?),
        })
    }
}

impl Tolerance {
    /// Says how many elements differ, and what the first is. Bytes that the launch changed on
    /// neither side do not count: they may never have been initialised. `written` is the kind of
    /// float that the launch stores there, if it stores nothing else.
    pub fn mismatch(&self, sides: &[Contents; 2], written: Option<Elements>) -> Option<String> {
        let [a, b] = sides;
        let (elements, scale) = match (self.elements, written) {
            (Elements::Mixed, Some(Elements::F64)) => (Elements::F64, 0.5f64.powi(EXTRA_F64_BITS)),
            (Elements::Mixed, Some(floats)) => (floats, 1.0),
            (named, _) => (named, 1.0),
        };
        let width = match elements {
            Elements::F16 | Elements::Bf16 => 2,
            Elements::F32 | Elements::Mixed => 4,
            Elements::F64 => 8,
        };
        let is_news = |byte: usize| {
            a.after[byte] != b.after[byte]
                && sides.iter().any(|side| side.before[byte] != side.after[byte])
        };
        let length = a.after.len();
        let mut differing = (0..length).step_by(width).filter(|&start| {
            (start..length.min(start + width)).any(is_news)
                && !self.tolerates(sides, start, elements, scale)
        });
        let first = differing.next()?;
        let [a, b] = sides.each_ref().map(|side| {
            let bytes = side.after[first..length.min(first + width)].iter().rev();
            let digits: String = bytes.map(|byte| format!("{byte:02x}")).collect();
            match side.float(first, elements) {
                Some(float) if width == 8 => format!("{float:?} (0x{digits})"),
                Some(float) => format!("{:?} (0x{digits})", float as f32),
                None => format!("0x{digits}"),
            }
        });
        let (count, all) = (1 + differing.count(), length.div_ceil(width));
        let hint =
            if elements == Elements::Mixed { " (if they are floats, give --elements)" } else { "" };
        Some(format!(
            "{count} of {all} elements differ, the first at byte {first}: {a} against {b}{hint}"
        ))
    }

    fn tolerates(
        &self,
        [a, b]: &[Contents; 2],
        byte: usize,
        elements: Elements,
        scale: f64,
    ) -> bool {
        let floats_agree =
            a.float(byte, elements).zip(b.float(byte, elements)).is_some_and(|(x, y)| {
                let (distance, larger) = ((x - y).abs(), x.abs().max(y.abs()));
                let is_close = distance <= scale * (self.absolute + self.relative * larger);
                x.is_nan() && y.is_nan() || distance.is_finite() && is_close
            });
        floats_agree || a.pointer(byte).is_some_and(|target| b.pointer(byte) == Some(target))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `types` are what the user names, and what the launch stores.
    fn agree<const N: usize>(types: (Elements, Option<Elements>), a: [u8; N], b: [u8; N]) -> bool {
        let written = |after: [u8; N]| Contents {
            before: vec![0xa5; N],
            after: after.into(),
            allocations: &[],
        };
        let tolerance = Tolerance { relative: 1e-5, absolute: 0.0, elements: types.0 };
        tolerance.mismatch(&[written(a), written(b)], types.1).is_none()
    }

    #[test]
    fn integers_and_bytes_must_be_equal() {
        let pixels = (0x6464_640a, 0x6464_643c);
        for (a, b) in [(1_000_000_000, 1_000_000_001), pixels, (-1, -2), (0, 1), (0, i32::MIN)] {
            let [x, y] = [a, b].map(i32::to_le_bytes);
            assert!(!agree((Elements::Mixed, None), x, y), "{a} and {b}");
        }
    }

    #[test]
    fn floats_may_differ_in_their_last_places() {
        for singles in [(Elements::Mixed, Some(Elements::F32)), (Elements::F32, None)] {
            let agree = |a: f32, b: f32| agree(singles, a.to_le_bytes(), b.to_le_bytes());
            assert!(agree(1.0, 1.000005) && agree(f32::NAN, f32::from_bits(0x7fff_ffff)));
            assert!(!agree(1.0, 1.0001) && !agree(1.0, f32::INFINITY));
        }
        let agree = |types, other: f64| agree(types, 1f64.to_le_bytes(), other.to_le_bytes());
        assert!(agree((Elements::Mixed, Some(Elements::F64)), 1f64.next_down()));
        assert!(!agree((Elements::Mixed, Some(Elements::F64)), 1.0 + 1e-9));
        assert!(agree((Elements::F64, None), 1.0 + 1e-9));
    }
}

//! What a texture or a surface is to a kernel: a handle is the address of [`Descriptor::to_bytes`],
//! aligned to 16 bytes. The instructions read it as they run, so one compiled kernel serves every
//! format and mode.

use half::f16;

/// A texture, or with the default sampler a surface.
#[derive(Clone, Debug, PartialEq)]
pub struct Descriptor {
    pub format: Format,
    pub shape: Shape,
    /// At least one, the finest first.
    pub levels: Vec<Level>,
    pub sampler: Sampler,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    pub kind: ChannelKind,
    /// 8, 16 or 32, for each channel.
    pub bits: u32,
    /// 1, 2 or 4.
    pub channels: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChannelKind {
    Unsigned,
    Signed,
    Float,
}

/// What the program made, which only `txq` and `suq` ask about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Buffer,
    Line,
    Lines,
    Plane,
    /// Layers, or a volume.
    Planes,
    Cube,
    Cubes,
}

/// Pitched memory, aligned to its texels. Kernels read whole aligned words of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Level {
    pub address: u64,
    /// The width, the height, and the number of slices, none of them zero. A slice is a plane of a
    /// volume, a layer, or a face of a cube.
    pub size: [u32; 3],
    pub row_pitch: u32,
    pub slice_pitch: u64,
}

/// As the program asked for it. What does not apply is ignored here, as it is by hardware.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Sampler {
    pub address_modes: [AddressMode; 3],
    pub filters: bool,
    pub normalized_coordinates: bool,
    /// Otherwise integers of 8 or 16 bits are read as floats, from -1 or 0 to 1.
    pub reads_integers: bool,
    pub srgb: bool,
    /// For an integer format that is read as such, these are the integers' bits.
    pub border: [f32; 4],
    pub blends_levels: bool,
    pub level_bias: f32,
    pub level_range: [f32; 2],
    pub max_anisotropy: u32,
    /// Whether an anisotropic texture reads one level alone where that has most of the weight.
    pub favours_one_level: bool,
}

/// Numbered as PTX does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum AddressMode {
    #[default]
    Wrap = 0,
    Mirror = 1,
    Clamp = 3,
    Border = 4,
}

/// The words of the header. Levels of detail, and logarithms, count 256ths.
#[derive(Clone, Copy)]
pub(crate) enum Field {
    ChannelBytes,
    Channels,
    IsSigned,
    IsFloat,
    /// The number of channels that are filtered as floats: all, none, or the colours of sRGB.
    FloatChannels,
    /// The lowest biased exponent of such a channel, as a single.
    LowestExponent,
    /// How many bits fewer than singles they keep while they are filtered.
    DroppedBits,
    /// A mean of integers is multiplied by this, and then `Rounding` 1024ths are added.
    Widening,
    Rounding,
    /// The floats that a texel and such a result are divided by, or zero if they are read as integers.
    Full,
    WidenedFull,
    /// Whether a result can come from more than one texel.
    Blends,
    Filters,
    IsNormalized,
    BlendsLevels,
    /// The fraction of a level is multiplied by this many quarters, up to a whole.
    BlendSlope,
    /// The logarithm of the largest anisotropy.
    Anisotropy,
    LevelBias,
    LowestLevel,
    HighestLevel,
    LastLevel,
    /// The offset of the table that [`srgb_entry`] fills, or zero.
    SrgbTable,
    /// Three words.
    AddressModes,
    /// Four words, each as a texel would hold it.
    Border = 25,
}

pub(crate) const HEADER_BYTES: u32 = 128;

/// The [`Field::Widening`] of signed bytes. It falls short of 32767 / 127, and filtering adds more.
pub(crate) const SIGNED_BYTE_WIDENING: u32 = 258;

/// The offsets in the record of a level.
#[derive(Clone, Copy)]
pub(crate) enum LevelField {
    Address = 0,
    SlicePitch = 8,
    RowPitch = 16,
    /// Three words.
    Size = 20,
    /// The height and the depth as `txq` gives them, and as `suq` does.
    TextureQuery = 32,
    SurfaceQuery = 40,
    /// The bits that count in the fraction of a coordinate, from the top of a word.
    FractionMask = 48,
}

pub(crate) const LEVEL_BYTES: u32 = 64;

impl Descriptor {
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut words = self.header().to_vec();
        for level in &self.levels {
            let [address, slice_pitch] =
                [level.address, level.slice_pitch].map(|it| [it as u32, (it >> 32) as u32]);
            words.extend(address.into_iter().chain(slice_pitch).chain([level.row_pitch]));
            words.extend(level.size.into_iter().chain(self.shape.queries(level.size)));
            words.extend([u32::MAX << (32 - self.fraction_bits(level)), 0, 0, 0]);
        }
        if self.srgb_channels() > 0 {
            words[Field::SrgbTable as usize] = 4 * words.len() as u32;
            words.extend((0..=u8::MAX).map(srgb_entry));
        }
        words.into_iter().flat_map(u32::to_le_bytes).collect()
    }

    /// Coordinates are finer in a large level. A lone plane can be larger still before they are.
    fn fraction_bits(&self, level: &Level) -> u32 {
        let is_lone = self.levels.len() == 1 && matches!(self.shape, Shape::Line | Shape::Plane);
        let limits = [8192, if is_lone { 65536 } else { 16384 }];
        let exceeded = limits.iter().filter(|&limit| level.size.iter().any(|size| size > limit));
        21 + exceeded.count() as u32
    }

    /// Whether integers are read as floats.
    fn is_unit(&self) -> bool {
        let Format { kind, bits, .. } = self.format;
        kind != ChannelKind::Float && bits < 32 && !self.sampler.reads_integers
    }

    /// The last of several channels is alpha, which stays linear.
    fn srgb_channels(&self) -> u32 {
        let Format { kind, bits, channels } = self.format;
        let applies =
            self.sampler.srgb && self.is_unit() && (kind, bits) == (ChannelKind::Unsigned, 8);
        if applies { (channels - 1).max(1) } else { 0 }
    }

    fn header(&self) -> [u32; HEADER_BYTES as usize / 4] {
        let mut words = [0; HEADER_BYTES as usize / 4];
        for (field, value) in self.format_fields().into_iter().chain(self.sampler_fields()) {
            words[field as usize] = value;
        }
        let repeats = self.sampler.normalized_coordinates;
        words[Field::AddressModes as usize..][..3].copy_from_slice(
            &self.sampler.address_modes.map(|mode| match mode {
                AddressMode::Wrap | AddressMode::Mirror if !repeats => AddressMode::Clamp as u32,
                mode => mode as u32,
            }),
        );
        words[Field::Border as usize..][..4]
            .copy_from_slice(&[0, 1, 2, 3].map(|it| self.border(it)));
        words
    }

    fn format_fields(&self) -> [(Field, u32); 11] {
        let Format { kind, bits, channels } = self.format;
        let (is_signed, is_float) = (kind == ChannelKind::Signed, kind == ChannelKind::Float);
        let (float_channels, lowest_exponent, dropped_bits) = match bits {
            32 if is_float => (4, 1, 0),
            _ if is_float => (4, 113, 13),
            _ => (self.srgb_channels(), SRGB_LOWEST_EXPONENT, 20),
        };
        // Hardware filters bytes with 16 bits.
        let widens = self.is_unit() && bits == 8;
        let widening = if is_signed { SIGNED_BYTE_WIDENING } else { 257 };
        let full = |bits| if self.is_unit() { self.format.largest(bits).to_bits() } else { 0 };
        [
            (Field::ChannelBytes, bits / 8),
            (Field::Channels, channels),
            (Field::IsSigned, is_signed.into()),
            (Field::IsFloat, is_float.into()),
            (Field::FloatChannels, float_channels),
            (Field::LowestExponent, lowest_exponent),
            (Field::DroppedBits, dropped_bits),
            (Field::Widening, if widens { widening } else { 1 }),
            (Field::Rounding, if bits < 32 { 512 } else { 0 }),
            (Field::Full, full(bits)),
            (Field::WidenedFull, full(16)),
        ]
    }

    fn sampler_fields(&self) -> [(Field, u32); 10] {
        let sampler = &self.sampler;
        let last_level = self.levels.len().saturating_sub(1) as u32;
        let [lowest, highest] =
            sampler.level_range.map(|it| ((it * 256.0) as u32).min(last_level * 256));
        let (anisotropy, steepest) = match sampler.max_anisotropy {
            0..2 => (0, 4),
            2..4 => (256, 6),
            4..6 => (512, 7),
            6..8 => (656, 7),
            8..10 => (768, 8),
            10..12 => (848, 8),
            12..16 => (912, 8),
            16.. => (1024, 8),
        };
        // The bias keeps a steeper blend midway between the levels.
        let blend_slope = if sampler.favours_one_level { steepest } else { 4 };
        let bias = sampler.level_bias.clamp(-15.0, 15.0) - (0.5 - 2.0 / blend_slope as f32);
        [
            (Field::Blends, (sampler.filters || sampler.blends_levels || anisotropy > 0).into()),
            (Field::Filters, sampler.filters.into()),
            // With several levels, coordinates are normalised whatever the program asks.
            (Field::IsNormalized, (sampler.normalized_coordinates || last_level > 0).into()),
            (Field::BlendsLevels, sampler.blends_levels.into()),
            (Field::BlendSlope, blend_slope),
            (Field::Anisotropy, anisotropy),
            (Field::LevelBias, (bias * 256.0) as i16 as u32),
            (Field::LowestLevel, lowest),
            (Field::HighestLevel, highest.max(lowest)),
            (Field::LastLevel, last_level),
        ]
    }

    fn border(&self, channel: u32) -> u32 {
        let (value, format) = (self.sampler.border[channel as usize], self.format);
        if channel < self.srgb_channels() {
            // The nearest code is the number of midpoints between codes that lie below the value.
            let midpoints = (0..u8::MAX).map(|code| srgb_to_linear(f64::from(code) + 0.5));
            return midpoints.filter(|&midpoint| midpoint < value.into()).count() as u32;
        }
        let lowest_unit = if format.kind == ChannelKind::Signed { -1.0 } else { 0.0 };
        match (self.is_unit(), format.kind, format.bits) {
            (true, _, bits) => {
                (value.clamp(lowest_unit, 1.0) * format.largest(bits) - 0.5).ceil() as i32 as u32
            }
            (_, ChannelKind::Float, 16) => {
                // Rounded toward zero.
                let nearest = f16::from_f32(value);
                u32::from(nearest.to_bits()) - u32::from(nearest.to_f32().abs() > value.abs())
            }
            _ => value.to_bits(),
        }
    }
}

impl Format {
    fn largest(self, bits: u32) -> f32 {
        ((1u64 << (bits - u32::from(self.kind == ChannelKind::Signed))) - 1) as f32
    }
}

impl Shape {
    /// What `txq` gives as the height and the depth, and what `suq` gives.
    fn queries(self, [_, height, slices]: [u32; 3]) -> [u32; 4] {
        match self {
            Shape::Buffer => [0, 0, 0, 0],
            Shape::Line => [1, 0, 0, 0],
            Shape::Lines => [slices, 0, slices, 0],
            Shape::Plane => [height, 0, height, 0],
            Shape::Planes => [height, slices, height, slices],
            Shape::Cube => [height, 0, height, slices],
            Shape::Cubes => [height, slices / 6, height, slices],
        }
    }
}

const SRGB_LOWEST_EXPONENT: u32 = 120;

/// The standard's curve, from a code of 0 to 255.
fn srgb_to_linear(code: f64) -> f64 {
    let x = code / 255.0;
    if x <= 0.04045 { x / 12.92 } else { ((x + 0.055) / 1.055).powf(2.4) }
}

/// Hardware's value for a code has eight bits, under an exponent that each run of eight codes
/// shares. The entry is that value as a single, with the shared exponent in its low byte.
fn srgb_entry(code: u8) -> u32 {
    let highest = srgb_to_linear((code | 7).into()) as f32;
    let exponent = (highest.to_bits() >> 23).max(SRGB_LOWEST_EXPONENT);
    let unit = f64::from(f32::from_bits((exponent - 7) << 23));
    (((srgb_to_linear(code.into()) / unit).round() * unit) as f32).to_bits() | exponent
}

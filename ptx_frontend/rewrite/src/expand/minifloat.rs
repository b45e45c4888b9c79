//! Conversions to and from pairs of the floating-point types of eight bits and fewer.

use ptx_frontend::syntax::Operand;

use super::Site;

struct Minifloat {
    name: &'static str,
    exponent_bits: u32,
    fraction_bits: u32,
    largest: f32,
    /// The lowest code that is a NaN. Codes between it and the largest number are infinite.
    first_nan: u32,
}

/// Above every code.
const NO_NAN: u32 = 0x80;

#[rustfmt::skip]
const FORMATS: [Minifloat; 5] = [
    Minifloat { name: "e5m2x2", exponent_bits: 5, fraction_bits: 2, largest: 57344.0, first_nan: 0x7d },
    Minifloat { name: "e4m3x2", exponent_bits: 4, fraction_bits: 3, largest: 448.0, first_nan: 0x7f },
    Minifloat { name: "e3m2x2", exponent_bits: 3, fraction_bits: 2, largest: 28.0, first_nan: NO_NAN },
    Minifloat { name: "e2m3x2", exponent_bits: 2, fraction_bits: 3, largest: 7.5, first_nan: NO_NAN },
    Minifloat { name: "e2m1x2", exponent_bits: 2, fraction_bits: 1, largest: 6.0, first_nan: NO_NAN },
];

/// Sets `#r_0` and `#r_1` to the low and the high input in single precision.
fn read_singles(inputs: &[Operand<'_>], ty: &str) -> Option<String> {
    match (inputs, ty) {
        ([high, low], "f32") => Some(format!("mov.f32 #r_1, {high}; mov.f32 #r_0, {low};")),
        ([pair], "f16x2" | "bf16x2") => {
            let widen = format!("cvt.f32.{}", ty.trim_end_matches("x2"));
            Some(format!("mov.b32 {{#h_0, #h_1}}, {pair}; {widen} #r_0, #h_0; {widen} #r_1, #h_1;"))
        }
        _ => None,
    }
}

/// Packs the codes in `#r_0` and `#r_1`, each into `bits` bits.
fn write_codes(result: &Operand<'_>, bits: u32) -> String {
    format!("bfi.b32 #r_0, #r_1, #r_0, {bits}, {bits}; cvt.u{}.u32 {result}, #r_0;", 2 * bits)
}

pub fn convert(site: &Site<'_>) -> Option<String> {
    let [to, from] = site.types()[..] else { return None };
    let (result, inputs) = site.operands().split_first()?;
    let format = FORMATS.iter().find(|format| site.has(format.name))?;
    let rounding = site.one_of(&["rn", "rz"])?;
    if to == format.name {
        let halves = [0, 1].map(|half| format.narrow(half, rounding, site.has("relu"))).concat();
        return Some(read_singles(inputs, from)? + &halves + &write_codes(result, format.slot()));
    }
    let ([pair], "f16x2" | "bf16x2") = (inputs, to) else { return None };
    let (bits, halves) = (2 * format.slot(), format.widen(0) + &format.widen(1));
    let clamps = site.only(&["relu", "satfinite"]);
    Some(format!(
        "cvt.u32.u{bits} #r_pair, {pair}; {halves} cvt.rn{clamps}.{to}.f32 {result}, #r_1, #r_0;"
    ))
}

impl Minifloat {
    fn bias(&self) -> u32 {
        (1 << (self.exponent_bits - 1)) - 1
    }

    fn sign_bit(&self) -> u32 {
        self.exponent_bits + self.fraction_bits
    }

    /// The bits that each half of a pair takes.
    fn slot(&self) -> u32 {
        (self.sign_bit() + 1).next_power_of_two()
    }

    /// Turns the f32 in `#r_{half}` into a code. Adding and subtracting a power of two rounds it to
    /// the type's precision; scaling then lines up the two exponents, subnormal numbers included.
    fn narrow(&self, half: u32, rounding: &str, relu: bool) -> String {
        let dropped_bits = 23 - self.fraction_bits;
        let (largest, smallest_normal) = (self.largest.to_bits(), (128 - self.bias()) << 23);
        let (scale, step, sign) = (self.bias() << 23, dropped_bits << 23, 1 << self.sign_bit());
        let negative = if relu {
            "and.b32 #r_size, #r_size, 0".into()
        } else {
            format!("or.b32 #r_size, #r_size, {sign}")
        };
        format!(
            "abs.f32 #r_size, #r_{half};
             min.f32 #r_size, #r_size, 0f{largest:08X};
             and.b32 #r_power, #r_size, 0x7f800000;
             max.u32 #r_power, #r_power, {smallest_normal};
             add.u32 #r_power, #r_power, {step};
             add.{rounding}.f32 #r_size, #r_size, #r_power;
             sub.rn.f32 #r_size, #r_size, #r_power;
             mul.rn.f32 #r_size, #r_size, 0f{scale:08X};
             shr.u32 #r_size, #r_size, {dropped_bits};
             setp.lt.s32 #p_negative, #r_{half}, 0;
             @#p_negative {negative};
             setp.nan.f32 #p_nan, #r_{half}, #r_{half};
             selp.b32 #r_{half}, {sign} - 1, #r_size, #p_nan;"
        )
    }

    /// Sets `#r_{half}` to that half of `#r_pair` as an f32.
    fn widen(&self, half: u32) -> String {
        let (shift, scale) = (23 - self.fraction_bits, (254 - self.bias()) << 23);
        let (start, sign_bit) = (half * self.slot(), self.sign_bit());
        let (largest, first_nan) = (self.largest.to_bits(), self.first_nan);
        format!(
            "bfe.u32 #r_code, #r_pair, {start}, {sign_bit};
             shl.b32 #r_{half}, #r_code, {shift};
             mul.rn.f32 #r_{half}, #r_{half}, 0f{scale:08X};
             setp.gt.f32 #p_special, #r_{half}, 0f{largest:08X};
             @#p_special mov.b32 #r_{half}, 0x7f800000;
             setp.ge.u32 #p_special, #r_code, {first_nan};
             @#p_special mov.b32 #r_{half}, 0x7fffffff;
             bfe.u32 #r_sign, #r_pair, {start} + {sign_bit}, 1;
             bfi.b32 #r_{half}, #r_sign, #r_{half}, 31, 1;"
        )
    }
}

/// `ue8m0x2` holds only exponents. Code 0 is 2^-127, and 255 a NaN.
pub fn scale(site: &Site<'_>) -> Option<String> {
    let (result, inputs) = site.operands().split_first()?;
    if let [pair] = inputs
        && site.has("rn")
    {
        let widen = |half| {
            format!(
                "bfe.u32 #r_code, #r_pair, 8 * {half}, 8;
                 shl.b32 #r_{half}, #r_code, 7;
                 max.u32 #r_{half}, #r_{half}, 0x40;
                 setp.eq.u32 #p_nan, #r_code, 0xff;
                 @#p_nan mov.b32 #r_{half}, 0x7fff;"
            )
        };
        let halves = [0, 1].map(widen).concat();
        return Some(format!(
            "cvt.u32.u16 #r_pair, {pair}; {halves} bfi.b32 {result}, #r_1, #r_0, 16, 16;"
        ));
    }
    let carry = if site.one_of(&["rz", "rp"])? == "rp" { (1 << 23) - 1 } else { 0 };
    let highest = if site.has("satfinite") { 0xfe } else { 0xff };
    let narrow = |half| {
        format!(
            "setp.nan.f32 #p_nan, #r_{half}, #r_{half};
             and.b32 #r_{half}, #r_{half}, 0x7fffffff;
             setp.le.u32 #p_tiny, #r_{half}, 0x400000;
             add.u32 #r_{half}, #r_{half}, {carry};
             shr.u32 #r_{half}, #r_{half}, 23;
             min.u32 #r_{half}, #r_{half}, {highest};
             @#p_tiny mov.b32 #r_{half}, 0;
             @#p_nan mov.b32 #r_{half}, 0xff;"
        )
    };
    let singles = read_singles(inputs, site.one_of(&["f32", "bf16x2"])?)?;
    Some(singles + &[0, 1].map(narrow).concat() + &write_codes(result, 8))
}

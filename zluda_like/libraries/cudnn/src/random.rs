//! Which elements dropout keeps. Each is decided by a hash of a key and its index, in any order.
//! Keys stay on the device, so that each run of a captured graph drops other elements.

use anywarp_base::{Element, Inside, Recipe, Result, Stream};
use anywarp_builder::{Int, Number, Pointer};
use anywarp_tensor::{Elementwise, Places, Tensor};

/// How a word of 64 bits travels.
pub const WORD: Element = Element::F64;
/// The constants are SplitMix64's.
const STEP: u64 = 0x9e37_79b9_7f4a_7c15;
const FRACTION_BITS: u32 = 24;

fn top_bits(word: Int, count: u32) -> Int {
    (word >> (64 - count)) & ((1u64 << count) - 1)
}

fn mix(word: Int) -> Int {
    let word = (word ^ top_bits(word, 34)) * 0xbf58_476d_1ce4_e5b9u64;
    let word = (word ^ top_bits(word, 37)) * 0x94d0_49bb_1331_11ebu64;
    word ^ top_bits(word, 33)
}

/// Sets each element to 1 with this probability, and else to 0. The keys are two words.
pub fn draw(stream: &Stream, to: Tensor, probability: f64, keys: [u64; 2]) -> Result {
    let bound = (probability * f64::from(1 << FRACTION_BITS)).round() as u32;
    Draw.run(stream, (bound, keys), [to, Tensor::dense(0, Element::I8, &to.shape())])
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Draw;

impl Elementwise<2> for Draw {
    const NAME: &str = "draw";
    type Arguments = (u32, [u64; 2]);

    fn build(self, (bound, keys): Inside<Self::Arguments>, places: Places<2>) {
        let [seed, count] = keys.map(|key| key.load_wide(0));
        let key = mix(mix(seed + STEP) + count);
        places.each(|[to, index]| {
            let fraction = top_bits(mix(key + index.address() * STEP), FRACTION_BITS);
            to.store(fraction.lt(bound).to_int().to_number(Element::I32));
        });
    }
}

/// A seed, and how many draws it has made.
#[derive(Clone, Copy)]
pub struct Generator(pub u64);

impl Generator {
    pub const BYTES: usize = 16;

    fn words(self) -> [u64; 2] {
        [self.0, self.0 + 8]
    }

    pub fn seed(self, stream: &Stream, seed: u64) -> Result {
        let [first, second] = self.words().map(|it| Tensor::scalar(it, WORD));
        Update.run(stream, (false, seed), [first])?;
        Update.run(stream, (false, 0), [second])
    }

    pub fn draw(self, stream: &Stream, to: Tensor, probability: f64) -> Result {
        draw(stream, to, probability, self.words())?;
        Update.run(stream, (true, 1), [Tensor::scalar(self.words()[1], WORD)])
    }
}

/// Adds to a word, or sets it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Update;

impl Elementwise<1> for Update {
    const NAME: &str = "update_key";
    type Arguments = (bool, u64);

    fn build(self, (adds, value): Inside<Self::Arguments>, places: Places<1>) {
        places.each(|[word]: [Pointer; 1]| {
            word.store(Number::from_bits(WORD, word.load_if(adds).bits() + value));
        });
    }
}

pub fn kernels(element: Element) -> Vec<Recipe> {
    let update = (element == WORD).then(|| Update.recipe([WORD]));
    [Draw.recipe([element, Element::I8])].into_iter().chain(update).collect()
}

//! The C functions.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use anywarp_base::Element::{F32, F64};
use anywarp_base::{Out, Registry, Stream, functions, unsupported};
use cuda_driver_sys::CUstream;
use parking_lot::Mutex;

use crate::generator::Generator;
use crate::law::{Law, Shape};
use crate::memory::Allocation;
use crate::poisson::{self, Discrete};
use crate::sobol::{MAX_DIMENSIONS, Width};
use crate::status::{Failure, Outcome, Status};

/// That of the release whose answers we give.
const VERSION: [i32; 3] = [10, 4, 0];

static GENERATORS: Registry<Mutex<Generator>> = Registry::new();
/// By their addresses on the device, which are what programs hold.
static DISTRIBUTIONS: Mutex<BTreeMap<u64, Allocation>> = Mutex::new(BTreeMap::new());

functions! { Status, Failure;
    curandGetVersion(version: *mut i32) = get_version;
    curandGetProperty(property: i32, value: *mut i32) = get_property;

    curandCreateGenerator(generator: *mut usize, kind: i32) = create(false);
    curandCreateGeneratorHost(generator: *mut usize, kind: i32) = create(true);
    curandDestroyGenerator(generator: usize) = destroy;
    curandSetStream(generator: usize, stream: CUstream) = set(Generator::set_stream);
    curandSetPseudoRandomGeneratorSeed(generator: usize, seed: u64) = set(Generator::set_seed);
    curandSetGeneratorOffset(generator: usize, offset: u64) = set(Generator::set_offset);
    curandSetGeneratorOrdering(generator: usize, order: i32) = set(Generator::set_ordering);
    curandSetQuasiRandomGeneratorDimensions(generator: usize, count: u32) =
        set(Generator::set_dimensions);
    curandGenerateSeeds(generator: usize) = |it| with(it, Generator::make_seeds);

    curandGenerate(generator: usize, output: u64, count: u64) = plain(Law::Bits);
    curandGenerateLongLong(generator: usize, output: u64, count: u64) = plain(Law::Bits64);
    curandGenerateUniform(generator: usize, output: u64, count: u64) = plain(Law::Uniform(F32));
    curandGenerateUniformDouble(generator: usize, output: u64, count: u64) =
        plain(Law::Uniform(F64));
    curandGenerateNormal(generator: usize, output: u64, count: u64, mean: f32, deviation: f32) =
        normal::<f32>(Law::Normal(F32));
    curandGenerateNormalDouble(generator: usize, output: u64, count: u64, mean: f64, deviation: f64) =
        normal::<f64>(Law::Normal(F64));
    curandGenerateLogNormal(generator: usize, output: u64, count: u64, mean: f32, deviation: f32) =
        normal::<f32>(Law::LogNormal(F32));
    curandGenerateLogNormalDouble(
        generator: usize, output: u64, count: u64, mean: f64, deviation: f64
    ) = normal::<f64>(Law::LogNormal(F64));
    curandGeneratePoisson(generator: usize, output: u64, count: u64, mean: f64) =
        |it, output, count, mean| with(it, |it| it.generate_poisson(output, count, mean));

    curandCreatePoissonDistribution(mean: f64, distribution: *mut u64) = create_distribution;
    curandDestroyDistribution(distribution: u64) = destroy_distribution;
    curandGetDirectionVectors32(vectors: *mut *const u64, set: i32) = directions(Width::Narrow);
    curandGetDirectionVectors64(vectors: *mut *const u64, set: i32) = directions(Width::Wide);
}

fn get_version(out: Out<i32>) -> Outcome {
    let [major, minor, patch] = VERSION;
    Ok(out.set(major * 1000 + minor * 100 + patch)?)
}

fn get_property(property: i32, out: Out<i32>) -> Outcome {
    Ok(out.set(*VERSION.get(property as usize).ok_or(Failure::OutOfRange)?)?)
}

fn create(is_on_host: bool) -> impl Fn(Out<usize>, i32) -> Outcome {
    move |out, code| Ok(out.set(GENERATORS.insert(Generator::new(code, is_on_host)?.into()))?)
}

fn destroy(generator: usize) -> Outcome {
    Failure::NoSuchObject.unless(GENERATORS.remove(generator).is_some())
}

fn with(generator: usize, act: impl FnOnce(&mut Generator) -> Outcome) -> Outcome {
    act(&mut GENERATORS.get(generator).ok_or(Failure::NoSuchObject)?.lock())
}

fn set<T>(setter: fn(&mut Generator, T) -> Outcome) -> impl Fn(usize, T) -> Outcome {
    move |generator, value| with(generator, |it| setter(it, value))
}

fn plain(law: Law) -> impl Fn(usize, u64, u64) -> Outcome {
    move |it, output, count| with(it, |it| it.generate(law, output, count, Shape::default()))
}

fn normal<T: Into<f64>>(law: Law) -> impl Fn(usize, u64, u64, T, T) -> Outcome {
    move |generator, output, count, mean, deviation| {
        let shape = Shape::normal(mean.into(), deviation.into());
        with(generator, |it| it.generate(law, output, count, shape))
    }
}

fn create_distribution(mean: f64, out: Out<u64>) -> Outcome {
    poisson::check(mean)?;
    let discrete = Discrete::new(mean);
    let memory = Stream::aside(|stream| {
        let memory = Allocation::new(stream, discrete.size() as u64)?;
        let bytes = discrete.bytes_at(memory.address);
        // SAFETY: they last until the copy is done.
        unsafe { stream.copy(memory.address, bytes.as_ptr() as u64, memory.bytes) }?;
        stream.synchronize().map(|()| memory)
    })?;
    out.set(memory.address)?;
    DISTRIBUTIONS.lock().insert(memory.address, memory);
    Ok(())
}

fn destroy_distribution(address: u64) -> Outcome {
    let memory = DISTRIBUTIONS.lock().remove(&address);
    Failure::NoSuchObject.unless(memory.is_some())
}

/// Of a `curandDirectionVectorSet_t`.
fn directions(width: Width) -> impl Fn(Out<*const u64>, i32) -> Outcome {
    static TABLES: [OnceLock<Vec<u64>>; 2] = [const { OnceLock::new() }; 2];
    move |out, set| {
        let table = match (width, set) {
            (Width::Narrow, 101) => &TABLES[0],
            (Width::Wide, 103) => &TABLES[1],
            (Width::Narrow, 102) | (Width::Wide, 104) => unsupported(format_args!(
                "CURAND_SCRAMBLED_DIRECTION_VECTORS_{}_JOEKUO6",
                width as u32
            ))?,
            _ => return Err(Failure::OutOfRange),
        };
        Ok(out.set(table.get_or_init(|| width.directions(MAX_DIMENSIONS)).as_ptr())?)
    }
}

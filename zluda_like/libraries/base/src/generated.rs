//! Kernels that are built at their first launch, and loaded as PTX like any program's.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;

use cuda_driver_sys::CUkernel;
use once_cell::sync::OnceCell;
use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::{Argument, Inside, Parameters, Result, Stream};

/// What every device gives a block unasked.
const MAX_SHARED_BYTES: u32 = 48 << 10;

/// A family of kernels. Each value is the key of one, and holds all that its code depends on.
pub trait Generated: Clone + Eq + Hash + Send + 'static {
    type Arguments: Argument;

    /// For profiles: letters, digits and underscores.
    fn name(&self) -> String;

    fn block(&self) -> [u32; 3];

    /// How many blocks a multiprocessor should have registers for.
    fn resident_blocks(&self) -> u32 {
        1
    }

    /// Describes one thread, with the functions of [`anywarp_builder`].
    fn build(&self, arguments: Inside<Self::Arguments>);
}

/// A kernel of any family.
pub struct Recipe {
    pub name: String,
    pub block: [u32; 3],
    resident_blocks: u32,
    body: Box<dyn Fn() + Send>,
}

impl Recipe {
    pub fn new<K: Generated>(key: K) -> Recipe {
        let (name, block) = (format!("anywarp_{}", key.name()), key.block());
        let resident_blocks = key.resident_blocks();
        let body = Box::new(move || key.build(Parameters::default().read::<K::Arguments>()));
        Recipe { name, block, resident_blocks, body }
    }

    /// Its PTX, and the dynamic shared memory that a launch needs.
    pub fn write(&self) -> (String, u32) {
        let kernel = anywarp_builder::kernel(&self.name, self.block, &self.body);
        assert!(kernel.shared_bytes <= MAX_SHARED_BYTES, "{} shares too much", self.name);
        let module = anywarp_ptx_writer::resident_kernel(&kernel, self.resident_blocks);
        (module.expect("the builder makes only what can be written").text, kernel.shared_bytes)
    }
}

/// A kernel, once it is loaded, and its shared memory.
pub type Slot = Arc<OnceCell<(CUkernel, u32)>>;

/// Threads that want different kernels do not wait for each other's.
pub fn slot_of<K: Clone + Eq + Hash + Send + 'static>(key: &K) -> Slot {
    static FAMILIES: Mutex<FxHashMap<TypeId, Box<dyn Any + Send>>> =
        Mutex::new(HashMap::with_hasher(FxBuildHasher));
    let mut families = FAMILIES.lock();
    let new_family = || Box::new(FxHashMap::<K, Slot>::default()) as _;
    let family = families.entry(TypeId::of::<K>()).or_insert_with(new_family);
    let family: &mut FxHashMap<K, Slot> = family.downcast_mut().expect("its key is its type");
    family.entry(key.clone()).or_default().clone()
}

impl Stream {
    /// An empty grid does nothing. It can have 65,535 blocks at most along y and z.
    pub fn launch<K: Generated>(
        &self,
        key: &K,
        grid: [u32; 3],
        arguments: &K::Arguments,
    ) -> Result {
        if grid.contains(&0) {
            return Ok(());
        }
        let mut words = Vec::with_capacity(64);
        arguments.write(&mut words);
        let slot = slot_of(key);
        let &(kernel, shared) = slot.get_or_try_init(|| self.load(&Recipe::new(key.clone())))?;
        // SAFETY: the kernel reads the words that its arguments wrote.
        unsafe { self.launch_loaded(kernel, [grid, key.block()], shared, words.as_ptr().cast()) }
    }

    fn load(&self, recipe: &Recipe) -> Result<(CUkernel, u32)> {
        let (ptx, shared_bytes) = recipe.write();
        Ok((self.driver.load(&recipe.name, ptx)?, shared_bytes))
    }

    /// A grid for [`anywarp_builder::for_each_in_grid`], with blocks of this many threads. It depends
    /// on nothing else, so that sums are in the same order on every device.
    pub fn grid_for(count: u64, threads: u32) -> [u32; 3] {
        const MOST_BLOCKS: u64 = 4096;
        [count.div_ceil(threads.into()).min(MOST_BLOCKS) as u32, 1, 1]
    }
}

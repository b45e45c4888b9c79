//! What the kernel driver knows of each product. Intel's driver finds the rest by the PCI id.

use std::env;
use std::sync::LazyLock;

pub struct Card {
    name: &'static str,
    pub pci_id: u16,
    pub revision: u8,
    /// Zero where the hardware has no register that tells it.
    pub ip_version: [u16; 3],
    pub slices: u32,
    /// The Xe cores of the whole chip, and those that this product has left on.
    pub all_cores: u32,
    pub cores: u32,
    pub units_per_core: u32,
    /// Zero for an integrated GPU.
    pub memory_bytes: u64,
    pub renders: bool,
}

const B580: Card = Card {
    name: "b580",
    pci_id: 0xe20b,
    revision: 0,
    ip_version: [20, 1, 0],
    slices: 5,
    all_cores: 20,
    cores: 20,
    units_per_core: 8,
    memory_bytes: 12216 << 20,
    renders: true,
};

const A770: Card = Card {
    name: "a770",
    pci_id: 0x56a0,
    revision: 8,
    ip_version: [0; 3],
    slices: 8,
    all_cores: 32,
    cores: 32,
    units_per_core: 16,
    memory_bytes: 16288 << 20,
    renders: true,
};

const LUNAR_LAKE: Card = Card {
    name: "lnl",
    pci_id: 0x64a0,
    revision: 4,
    ip_version: [20, 4, 4],
    slices: 2,
    all_cores: 8,
    cores: 8,
    units_per_core: 8,
    memory_bytes: 0,
    renders: true,
};

static CARDS: [Card; 6] = [
    B580,
    Card { name: "b570", pci_id: 0xe20c, cores: 18, memory_bytes: 10172 << 20, ..B580 },
    A770,
    LUNAR_LAKE,
    Card {
        name: "mtl",
        pci_id: 0x7d55,
        revision: 8,
        ip_version: [12, 71, 4],
        units_per_core: 16,
        ..LUNAR_LAKE
    },
    Card {
        name: "max1100",
        pci_id: 0x0bda,
        revision: 0x2f,
        ip_version: [0; 3],
        slices: 4,
        all_cores: 64,
        cores: 56,
        units_per_core: 8,
        memory_bytes: 49136 << 20,
        renders: false,
    },
];

pub static CARD: LazyLock<&Card> = LazyLock::new(|| {
    let name = env::var("MOCK_GPU_CARD").unwrap_or_default();
    CARDS.iter().find(|card| card.name == name).expect("a known card in MOCK_GPU_CARD")
});

impl Card {
    pub fn is_discrete(&self) -> bool {
        self.memory_bytes > 0
    }

    /// From Xe2 on.
    pub fn has_wide_timestamps(&self) -> bool {
        self.ip_version[0] >= 20
    }
}

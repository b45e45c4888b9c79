//! Lays an object's code and constants side by side and resolves the references between them.
//!
//! All of those are relative, so the result runs at any page boundary with no more work.

use object::elf;
use object::{
    Object, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget, SectionIndex,
    SectionKind,
};
use rustc_hash::FxHashMap;

type Failure = Box<dyn std::error::Error>;

/// The image, and the offset of `entry` in it.
pub fn link(object: &[u8], entry: &str) -> Result<(Vec<u8>, u32), Failure> {
    let file = object::File::parse(object)?;
    let sections = || {
        file.sections().filter(|section| {
            matches!(section.kind(), SectionKind::Text | SectionKind::ReadOnlyData)
        })
    };
    let mut image = Vec::new();
    let mut starts = FxHashMap::<SectionIndex, i64>::default();
    for section in sections() {
        image.resize(image.len().next_multiple_of(section.align().max(1) as usize), 0);
        starts.insert(section.index(), image.len() as i64);
        image.extend(section.data()?);
    }
    let address = |symbol: object::Symbol| -> Result<i64, Failure> {
        match symbol.section_index().and_then(|section| starts.get(&section)) {
            Some(start) => Ok(start + symbol.address() as i64),
            None => Err(format!("the code needs the outside symbol {}", symbol.name()?).into()),
        }
    };

    for section in sections() {
        for (offset, relocation) in section.relocations() {
            let (RelocationTarget::Symbol(symbol), RelocationFlags::Elf { r_type }) =
                (relocation.target(), relocation.flags())
            else {
                return Err("a relocation names no symbol".into());
            };
            let target = address(file.symbol_by_index(symbol)?)? + relocation.addend();
            let place = starts[&section.index()] + offset as i64;
            if !matches!(r_type, elf::R_X86_64_PC32 | elf::R_X86_64_PLT32) {
                return Err(format!("relocation type {r_type} is not handled").into());
            }
            image[place as usize..][..4].copy_from_slice(&((target - place) as u32).to_le_bytes());
        }
    }
    let entry = address(file.symbol_by_name(entry).ok_or("the object has no entry point")?)?;
    Ok((image, entry.try_into()?))
}

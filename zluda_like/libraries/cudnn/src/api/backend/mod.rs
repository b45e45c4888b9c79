//! The graph interface, whose few functions take descriptors of many kinds.

mod meanings;
mod names;
mod record;

use std::ffi::c_void;
use std::sync::Arc;

use anywarp_base::{Error, Items, OptionalOut, Out, Registry, Result, Stream, unsupported, valid};
use parking_lot::Mutex;

use super::edge::{calls, size};
use names::{ADDRESSES, IDS, Kind, Type, type_of};
use record::{Attribute, Meaning, Record};

/// Beyond the last `cudnnBackendDescriptorType_t`, with room for those to come.
const KINDS: i32 = 100;

static RECORDS: Registry<Mutex<Arc<Record>>> = Registry::new();

fn slot(handle: usize) -> Result<Arc<Mutex<Arc<Record>>>> {
    RECORDS.get(handle).ok_or(Error::InvalidValue)
}

fn finalised(handle: usize) -> Result<Arc<Record>> {
    let record = slot(handle)?.lock().clone();
    valid(record.meaning.is_some()).map(|()| record)
}

/// An attribute that we do not know might change the result.
fn check_attribute(kind: Kind, name: i32, given: Type) -> Result {
    valid(kind.attributes().contains(&name))?;
    match type_of(name) {
        Some(known) => valid(given == known || (given, known) == (Type::FLOAT, Type::DOUBLE)),
        None => unsupported(format_args!("attribute {name} of a descriptor in a cuDNN graph")),
    }
}

calls! {
    cudnnBackendCreateDescriptor(code: i32, out: Out<usize>) {
        let Some(kind) = Kind::of(code) else {
            let is_named = (0..KINDS).contains(&code);
            let feature = format_args!("a descriptor of type {code} in a cuDNN graph");
            return if is_named { unsupported(feature) } else { Err(Error::NotSupported) };
        };
        out.set(RECORDS.insert(Mutex::new(Arc::new(Record::new(kind, [])))))
    }

    cudnnBackendDestroyDescriptor(handle: usize) {
        valid(handle == 0 || RECORDS.remove(handle).is_some())
    }

    cudnnBackendSetAttribute(handle: usize, name: i32, code: i32, count: i64,
        items: Items<c_void>) {
        let (slot, ty) = (slot(handle)?, Type(code));
        let kind = slot.lock().kind;
        check_attribute(kind, name, ty)?;
        let count = size(count)? as usize;
        let attribute = match ty {
            Type::DESCRIPTOR => {
                let handles = items.cast::<usize>();
                let records = handles.first(count)?.iter().map(|&it| finalised(it));
                Attribute::Records(records.collect::<Result<_>>()?)
            }
            _ => {
                let bytes = count.saturating_mul(ty.bytes());
                Attribute::Numbers(ty, items.cast().first(bytes)?.into())
            }
        };
        let mut record = slot.lock();
        valid(record.meaning.is_none())?;
        Arc::make_mut(&mut record).attributes.insert(name, attribute);
        Ok(())
    }

    cudnnBackendFinalize(handle: usize) {
        let slot = slot(handle)?;
        let mut record = slot.lock();
        *record = Arc::new(Record::clone(&record).finalised()?);
        Ok(())
    }

    // Descriptors are given by overwriting those that the program has created for them.
    cudnnBackendGetAttribute(handle: usize, name: i32, code: i32, room: i64,
        count: Option<Out<i64>>, items: Items<c_void>) {
        let (record, ty) = (finalised(handle)?, Type(code));
        check_attribute(record.kind, name, ty)?;
        valid(room >= 0)?;
        let room = if items.is_null() { 0 } else { room as usize };
        let length = match record.attributes.get(&name) {
            Some(Attribute::Numbers(stored, bytes)) => {
                valid(*stored == ty)?;
                items.cast().fill(bytes.iter().copied().take(room.saturating_mul(ty.bytes())))?;
                bytes.len() / ty.bytes()
            }
            Some(Attribute::Records(records)) => {
                let handles = items.cast::<usize>();
                let handles = handles.first(room.min(records.len()))?;
                for (&handle, record) in handles.iter().zip(records) {
                    let slot = slot(handle)?;
                    let mut place = slot.lock();
                    valid(place.kind == record.kind)?;
                    *place = record.clone();
                }
                records.len()
            }
            None => 0,
        };
        count.offer(if room == 0 { length } else { length.min(room) } as i64);
        Ok(())
    }

    cudnnBackendExecute(stream: Stream, plan: usize, pointers: usize) {
        let (plan, pointers) = (finalised(plan)?, finalised(pointers)?);
        let (Kind::Plan, Some(Meaning::Graph(graph))) = (plan.kind, &plan.meaning) else {
            return Err(Error::InvalidValue);
        };
        let addresses = pointers.integers(ADDRESSES)?.into_iter().map(|it| it as u64);
        graph.run(&stream, &pointers.integers(IDS)?.into_iter().zip(addresses).collect())
    }
}

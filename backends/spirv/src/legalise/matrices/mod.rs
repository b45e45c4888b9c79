//! Gives matrix products to the GPU's matrix units.
//!
//! A product becomes steps of [`Matrix::Systolic`], which want the elements in other lanes than
//! CUDA's fragments have them. [`twins`] gets them there with as few shuffles as it can.

mod addresses;
mod layout;
mod memory;
mod site;
mod twins;
mod whole_warps;
mod zeros;

use anywarp_analysis::{Cfg, Dominators, Frontiers, Loops, Schedule, WarpUniformity};
use anywarp_ir::edit::{Aliases, Definitions, Values};
use anywarp_ir::{
    Block, Element, Function, Inst, Kernel, Matrix, Op, Product, Rows, Terminator, Type, WARP_SIZE,
};
use anywarp_passes::{simplify, structure};
use cranelift_entity::EntitySet;
use smallvec::smallvec;

use crate::FastPaths;
use layout::{Layout, in_lanes};
use memory::Transfer;
use site::{Place, Site};
use twins::Twins;

/// Leaves the other products, and the loads and stores of tiles that are still needed.
pub fn use_units(kernel: &mut Kernel, paths: FastPaths) {
    let has_unit =
        |inst: &Inst| paths.intersects(FastPaths::for_operation(inst.op) & FastPaths::MATRICES);
    let function = &mut kernel.function;
    if !function.insts().any(has_unit) {
        return;
    }
    structure::run(function);
    let structured = function.clone();
    let (cfg, definitions) = (Cfg::new(&structured), Definitions::new(&structured));
    let mut uniformity = WarpUniformity::new(&structured, &cfg, &definitions);
    Frontiers::solve(&structured, &Schedule::new(&structured, &cfg), &mut uniformity);
    split_edges(function, &cfg);

    let (old, cfg) = (function.clone(), Cfg::new(function));
    let dominators = Dominators::new(&cfg);
    let graph = (&cfg, &dominators, &Loops::new(&cfg, &dominators));
    let starts_whole = kernel.shape.threads().is_some_and(|it| it.is_multiple_of(WARP_SIZE));
    let whole = whole_warps::find(&old, graph, &uniformity, starts_whole);
    let mut twins = Twins::new(Site::new(&old, function, graph, &uniformity, whole));

    let mut replaced = Aliases::default();
    for &block in &cfg.order {
        for (index, inst) in old.blocks[block].insts.iter().enumerate() {
            if let (Op::Matrix(Matrix::Product(product)), true) = (inst.op, has_unit(inst)) {
                multiply(&mut twins, product, inst, Place { block, index }, &mut replaced);
            }
        }
        store_sums(&mut twins, block);
    }
    twins.finish(replaced);
    sweep(function);
    zeros::leave_signs_open(function);
}

/// Gives a block of its own to each way out of a branch that has arguments or meets another.
fn split_edges(function: &mut Function, cfg: &Cfg) {
    for &block in &cfg.order {
        if let Terminator::Branch(_, edges) = function.blocks[block].terminator.clone() {
            for (index, edge) in edges.iter().enumerate() {
                if !edge.args.is_empty() || cfg.predecessors(edge.target).len() > 1 {
                    structure::split_edge(function, block, index);
                }
            }
        }
    }
}

/// A product with too few rows is done twice over, and one with too short a k is filled with zeros.
fn multiply(twins: &mut Twins, product: Product, inst: &Inst, at: Place, replaced: &mut Aliases) {
    let [a, b, c] = product.operands(&inst.args);
    let (rows, columns) = (product.row_tiles(), product.column_tiles());
    let depth = b.len() / columns;
    let two_from = |first: usize, count: usize| [first, (first + 1).min(count - 1)];
    let narrow = if product.b == Element::Tf32 { Layout::NarrowTf32 } else { Layout::Narrow };
    let factor = |twins: &mut Twins, layout: Layout, group: Values| {
        let twin = twins.of(layout, &group, at.block);
        if depth > 1 {
            return twin;
        }
        twins.site.build(at, |b| {
            let tiles = group.len() as u32;
            let is_first = in_lanes(b, |lane| layout.source(lane, 0).1 % tiles < tiles / 2);
            twin.iter().map(|&register| b.select(is_first, register, 0)).collect()
        })
    };

    for (row, column) in (0..rows).step_by(2).flat_map(|it| (0..columns).map(move |c| (it, c))) {
        let tiles = two_from(row, rows);
        let pairs = [0, 1].map(|side| tiles.map(|row| (column * rows + row) * 2 + side));
        let [even, odd] = pairs.map(|it| twins.of(Layout::Sums, &it.map(|it| c[it]), at.block));
        let mut sums: Values = smallvec![even[0], odd[0], even[1], odd[1]];
        for steps in (0..depth).step_by(2).map(|k| two_from(k, depth)) {
            let of_a = steps.iter().flat_map(|k| tiles.map(|row| a[k * rows + row])).collect();
            let of_b = steps.iter().map(|k| b[column * depth + k]).collect();
            let args = [factor(twins, narrow, of_b), factor(twins, Layout::Wide, of_a), sums];
            let op = Op::Matrix(Matrix::Systolic(product.b, product.a));
            sums = twins.site.build(at, |b| b.emit(op, &args.concat(), &[Type::B32; 4]));
        }
        for (side, pair) in pairs.into_iter().enumerate() {
            let (twin, restored) = twins.site.build(at, |b| {
                let mut twin: Values = smallvec![sums[side], sums[2 + side]];
                if product.a.sum() == Element::F32 {
                    twin.iter_mut().for_each(|sum| *sum = b.fadd(*sum, 0.0));
                }
                (twin.clone(), Layout::sums_from_unit(b, &twin))
            });
            let pair = pair.map(|it| inst.results[it]);
            twins.introduce(pair, twin);
            replaced.set_all(&pair, &restored);
        }
    }
    twins.site.remove(at);
}

/// Takes the stores of tiles two by two, as `wmma` makes them: an upper tile, and then the lower.
fn store_sums(twins: &mut Twins, block: Block) {
    let insts = twins.site.old.blocks[block].insts.iter().enumerate();
    let mut others = insts.filter(|(_, inst)| !inst.op.is_pure()).peekable();
    while let (Some((first, upper)), Some(&(index, lower))) = (others.next(), others.peek()) {
        let Op::Matrix(Matrix::Store(tiles, _)) = upper.op else { continue };
        let place = Place { block, index };
        let transfers = (0..tiles.registers() as u32)
            .map(|it| Transfer::new(Layout::Sums, &[(upper, it), (lower, it)], place));
        let Some(transfers) = transfers.collect::<Option<Vec<_>>>() else { continue };
        let pairs = upper.args.iter().zip(&lower.args).skip(2).map(|it| [*it.0, *it.1]);
        let are_sums = pairs.clone().flatten().all(|it| twins.from_matrices.contains(it));
        if tiles.rows != Rows::Strided || !are_sums {
            continue;
        }
        for (transfer, pair) in transfers.iter().zip(pairs) {
            let twin = twins.of(Layout::Sums, &pair, block);
            transfer.store(&mut twins.site, &mut twins.row_addresses, &twin);
        }
        twins.site.remove(Place { block, index: first });
        twins.site.remove(place);
        others.next();
    }
}

/// Removes what nothing uses. That includes shuffles and votes, as lanes in lockstep need not meet.
fn sweep(function: &mut Function) {
    simplify::run(function);
    loop {
        let mut used = EntitySet::new();
        used.extend(function.blocks.values().flat_map(|data| data.uses()));
        let is_idle = |inst: &Inst| {
            matches!(inst.op, Op::Shuffle | Op::Ballot) && !used.contains(inst.results[0])
        };
        if !function.insts().any(is_idle) {
            return;
        }
        function.blocks.values_mut().for_each(|data| data.insts.retain(|inst| !is_idle(inst)));
        simplify::remove_dead_code(function);
    }
}

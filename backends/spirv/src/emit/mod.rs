//! Writes a legal kernel as a SPIR-V module: the entry point, its blocks and their edges.

mod approximate;
mod arithmetic;
mod coherent;
mod fences;
mod memory;
mod native;
mod packed;
mod pressure;
mod races;
mod reductions;
mod stretches;
mod threads;
mod writer;

use anywarp_analysis::{Cfg, Dominators, Loops};
use anywarp_ir::edit::Definitions;
use anywarp_ir::{self as ir, Block, Edge, Function, Inst, Terminator, Type, Value, WARP_SIZE};
use cranelift_entity::{EntitySet, SecondaryMap};
use rspirv::binary::Assemble;
use rspirv::dr::{self, Instruction};
use rspirv::spirv::{
    AddressingModel, Capability, ExecutionMode, ExecutionModel, FunctionControl, LoopControl,
    MemoryModel, Op, Word,
};
use rustc_hash::FxHashMap;

use crate::legalise::Legal;
use crate::{FastPaths, Module, Target};
use writer::{Ty, Writer, ids};

/// The compiler that wrote the PTX has unrolled loops already, and Intel's would do it again.
const MAX_LENGTH_TO_UNROLL: usize = 48;
/// Unrolling one loop has it visit all the code that follows, which for many takes quadratic time.
const MAX_LOOPS_TO_UNROLL: usize = 64;

/// The IR's values are only bits, and SPIR-V's are integers or floats. A value is held as what
/// its instruction gave, and cast where it is used as the other.
#[derive(Clone, Copy)]
enum Held {
    Constant(u64),
    Int(Word),
    Float(Word),
    Both { int: Word, float: Word },
}

struct Emitter<'k> {
    w: Writer,
    target: Target,
    function: &'k Function,
    definitions: Definitions<'k>,
    /// The fast paths that it has taken.
    taken: FastPaths,
    /// Whether arithmetic on doubles goes into functions.
    outlines_doubles: bool,
    racy: EntitySet<Value>,
    has_wide_shared_updates: bool,
    values: SecondaryMap<Value, Option<Held>>,
    labels: SecondaryMap<Block, Word>,
    /// For each block parameter, the pairs of a value and the label that it comes from.
    incoming: FxHashMap<Word, Vec<Word>>,
    blocks: Vec<dr::Block>,
    areas: memory::Areas,
    built_ins: Vec<(rspirv::spirv::BuiltIn, Word)>,
}

pub fn module(Legal { kernel, interface, needs_whole_warps }: Legal, target: Target) -> Module {
    let function = &kernel.function;
    let mut w = Writer::new(target.version);
    [Capability::Addresses, Capability::Kernel].into_iter().for_each(|it| w.require(it));
    w.builder.memory_model(AddressingModel::Physical64, MemoryModel::OpenCL);

    let parameters: Vec<Instruction> = (interface.arguments.iter())
        .map(|argument| {
            let ty = argument.ty().map_or_else(|| memory::shared_argument(&mut w), Ty::Int);
            w.parameter(ty)
        })
        .collect();
    let mut parameter_ids = parameters.iter().filter_map(|parameter| parameter.result_id);
    let mut values = SecondaryMap::new();
    for &param in &function.blocks[function.entry()].params {
        values[param] = parameter_ids.next().map(Held::Int);
    }
    let areas = memory::Areas::declare(&mut w, &kernel, parameter_ids.next());
    let (labels, incoming, blocks, built_ins) = Default::default();
    let definitions = Definitions::new(function);
    // Narrower sub-groups spill less, but fewer threads then fit in a work-group.
    let has_fixed_width = needs_whole_warps || kernel.shape.threads().is_none();
    let mut emitter = Emitter {
        w,
        target,
        function,
        definitions,
        taken: FastPaths::empty(),
        outlines_doubles: !target.has_f64 && !has_fixed_width,
        racy: races::racy_values(function),
        has_wide_shared_updates: coherent::has_wide_shared_updates(function),
        values,
        labels,
        incoming,
        blocks,
        areas,
        built_ins,
    };
    emitter.body();

    let Emitter { mut w, blocks, built_ins, taken, .. } = emitter;
    let void = w.builder.type_void();
    let id = w.function(void, FunctionControl::NONE, parameters, blocks);

    let uses_f64 = w.has(Capability::Float64);
    let globals: Vec<Word> = built_ins.iter().map(|it| it.1).collect();
    w.builder.entry_point(ExecutionModel::Kernel, id, interface.entry_point(), globals);
    w.builder.execution_mode(id, ExecutionMode::ContractionOff, []);
    if let Some(threads) = kernel.shape.threads() {
        w.builder.execution_mode(id, ExecutionMode::LocalSize, [threads, 1, 1]);
    }
    if has_fixed_width {
        w.require(Capability::SubgroupDispatch);
        w.builder.execution_mode(id, ExecutionMode::SubgroupSize, [WARP_SIZE]);
    }

    let spirv = w.builder.module().assemble().into_iter().flat_map(u32::to_le_bytes).collect();
    Module {
        spirv,
        interface,
        paths: taken,
        uses_f64,
        has_fixed_width,
        live_bytes: pressure::live_bytes(function),
    }
}

/// For each loop's header, the instructions in the loop.
fn loop_lengths(function: &Function, cfg: &Cfg) -> SecondaryMap<Block, usize> {
    let (loops, mut lengths) = (Loops::new(cfg, &Dominators::new(cfg)), SecondaryMap::new());
    for &block in &cfg.order {
        loops
            .around(block)
            .for_each(|header| lengths[header] += function.blocks[block].insts.len());
    }
    lengths
}

impl Emitter<'_> {
    fn body(&mut self) {
        let function = self.function;
        let cfg = Cfg::new(function);
        let memories = fences::memories(function, &cfg);
        let reductions = match self.target.paths.contains(FastPaths::REDUCTIONS) {
            true => reductions::find(function, &self.definitions),
            false => FxHashMap::default(),
        };
        let (loop_lengths, order) = (loop_lengths(function, &cfg), cfg.order);
        let loops = loop_lengths.values().filter(|&&length| length > 0).count();
        let longest_unrolled = if loops > MAX_LOOPS_TO_UNROLL { 0 } else { MAX_LENGTH_TO_UNROLL };
        for &block in &order {
            self.labels[block] = self.w.builder.id();
        }
        for &param in order[1..].iter().flat_map(|&block| &function.blocks[block].params) {
            self.values[param] = Some(Held::Int(self.w.builder.id()));
        }
        for &block in &order {
            let data = &function.blocks[block];
            for &param in data.params.iter().filter(|_| block != function.entry()) {
                let (ty, id) = (self.w.ty(Ty::Int(self.ty(param))), self.int(param));
                self.w.code.push(Instruction::new(Op::Phi, Some(ty), Some(id), vec![]));
            }
            for (index, inst) in data.insts.iter().enumerate() {
                match inst.op {
                    _ if let Some(&part) =
                        inst.results.first().and_then(|it| reductions.get(it)) =>
                    {
                        self.reduction(part)
                    }
                    ir::Op::BlockBarrier => self.block_barrier(memories[&(block, index)]),
                    ir::Op::WarpBarrier => self.warp_barrier(memories[&(block, index)]),
                    _ => self.instruction(inst),
                }
            }
            self.terminator(self.labels[block], &data.terminator);
            if loop_lengths[block] > longest_unrolled {
                self.forbid_unrolling();
            }
        }
        for inst in self.blocks.iter_mut().flat_map(|block| &mut block.instructions) {
            if let Some(pairs) = inst.result_id.and_then(|id| self.incoming.get(&id)) {
                inst.operands.extend(ids(pairs));
            }
        }
    }

    fn instruction(&mut self, inst: &Inst) {
        use ir::Op::*;
        let args = &inst.args[..];
        let path = self.target.paths & FastPaths::for_operation(inst.op);
        if matches!(inst.op, Compound(_) | Matrix(_)) {
            self.taken |= path;
        }
        let result = match inst.op {
            Compound(op) if path == FastPaths::APPROXIMATIONS => self.native(op, args[0]),
            Const(bits) => Held::Constant(bits),
            Unary(op) => self.unary(op, args[0]),
            Binary(op) => self.binary(op, args[0], args[1]),
            Fma => self.fma(args),
            Compound(ir::Compound::Half(op, _)) => self.half(op, args),
            Compound(ir::Compound::DotBytes(a, b)) => self.dot_bytes([a, b], args),
            Matrix(ir::Matrix::Systolic(a, b)) => {
                return self.systolic([a, b], args, &inst.results);
            }
            Compound(op) => self.approximate(op, args),
            Compare(op) => self.compare(op, args[0], args[1]),
            Select => self.select(args[0], args[1], args[2]),
            Convert(op) => self.convert(op, args[0], self.ty(inst.results[0])),
            Special(special) => self.special(special),
            Clock => self.clock(),
            Load(access) => return self.load(access, args[0], &inst.results),
            Store(access) => return self.store(access, args[0], &args[1..]),
            Atomic(op, access) => self.atomic(op, access, args[0], &args[1..]),
            Fence(scope) => return self.fence(scope),
            Shuffle => self.shuffle(args[1], args[2]),
            Ballot => self.ballot(args[0], args[1]),
            ActiveMask => self.active_mask(),
            op => unreachable!("the passes remove {op}"),
        };
        self.values[inst.results[0]] = Some(result);
    }

    fn terminator(&mut self, label: Word, terminator: &Terminator) {
        match terminator {
            Terminator::Jump(edge) => {
                let target = self.follow(label, edge);
                self.w.effect(Op::Branch, &[target]);
            }
            Terminator::Branch(condition, edges) => {
                let [if_set, if_clear] = edges.each_ref().map(|edge| self.follow(label, edge));
                let condition = self.int(*condition);
                self.w.effect(Op::BranchConditional, &[condition, if_set, if_clear]);
            }
            Terminator::Exit => self.w.effect(Op::Return, &[]),
            Terminator::Return(_) | Terminator::Trap(_) => unreachable!("not in a legal kernel"),
        }
        let label = Some(Instruction::new(Op::Label, None, Some(label), vec![]));
        self.blocks.push(dr::Block { label, instructions: std::mem::take(&mut self.w.code) });
    }

    /// Marks the loop whose header was written last.
    fn forbid_unrolling(&mut self) {
        self.w.require(Capability::UnstructuredLoopControlsINTEL);
        let control = vec![LoopControl::DONT_UNROLL.into()];
        let code = &mut self.blocks.last_mut().expect("a header").instructions;
        code.insert(code.len() - 1, Instruction::new(Op::LoopControlINTEL, None, None, control));
    }

    /// Hands the edge's arguments to the phis of its target, whose label it gives.
    fn follow(&mut self, from: Word, edge: &Edge) -> Word {
        for (&param, &arg) in self.function.blocks[edge.target].params.iter().zip(&edge.args) {
            let (phi, value) = (self.int(param), self.int(arg));
            self.incoming.entry(phi).or_default().extend([value, from]);
        }
        self.labels[edge.target]
    }

    /// Whether the target has the path, which then counts as taken.
    fn takes(&mut self, path: FastPaths) -> bool {
        self.taken |= self.target.paths & path;
        self.target.paths.contains(path)
    }

    fn ty(&self, value: Value) -> Type {
        self.function.types[value]
    }

    fn held(&self, value: Value) -> Held {
        self.values[value].expect("a definition comes before its uses")
    }

    fn int(&mut self, value: Value) -> Word {
        let ty = Ty::Int(self.ty(value));
        match self.held(value) {
            Held::Constant(bits) => self.w.constant(ty, bits),
            Held::Int(int) | Held::Both { int, .. } => int,
            Held::Float(float) => self.w.value(Op::Bitcast, ty, &[float]),
        }
    }

    fn float(&mut self, value: Value) -> Word {
        let ty = Ty::Float(self.ty(value));
        match self.held(value) {
            Held::Constant(bits) => self.w.constant(ty, bits),
            Held::Float(float) | Held::Both { float, .. } => float,
            Held::Int(int) => self.w.value(Op::Bitcast, ty, &[int]),
        }
    }
}
